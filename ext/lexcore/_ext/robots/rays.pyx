"""What a beam, a disc or a small robot's sensor meets on a floor plan.

A beam walks from one cell boundary to the next, so its cost does not depend on the plan's size.
"""

from libc.math cimport INFINITY, cos, fabs, floor, hypot, sin, sqrt
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

cdef enum:
    FLOOR, WALL, POST

cdef enum:  # Kinds of sensor.
    RANGE, LIGHT, INFRARED, BUMP, TILES

cdef double POST_RADIUS = 0.4  # In cells.
cdef double TILE = 0.3, SIGHT = 4.0, BUMPER = 0.06  # Metres.

CELLS = FLOOR, WALL, POST  # For those who make a grid.
SENSORS = {"range": RANGE, "light": LIGHT, "infrared": INFRARED, "bump": BUMP, "floor": TILES}

cdef struct Grid:
    const unsigned char* cells  # Indexed [x, y].
    Py_ssize_t width
    Py_ssize_t height
    double cell  # Metres.

cdef struct Sensor:
    int kind
    double ahead  # Where it sits and looks, in the body's frame.
    double aside
    double angle
    double reach


cdef inline Grid grid_of(const unsigned char[:, ::1] cells, double cell) noexcept:
    return Grid(&cells[0, 0], cells.shape[0], cells.shape[1], cell)


cdef inline int kind_at(Grid& grid, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    if <size_t>i < <size_t>grid.width and <size_t>j < <size_t>grid.height:
        return grid.cells[i * grid.height + j]
    return WALL


cdef inline double ray(
    Grid& grid, double x, double y, double east, double north, double reach
) noexcept nogil:
    """Metres from (x, y) along a unit vector to the first obstacle; infinity past `reach`."""
    # In cells: the lengths between two boundaries of each kind, and to the first of each.
    x, y = x / grid.cell, y / grid.cell
    cdef Py_ssize_t i = <Py_ssize_t>floor(x), j = <Py_ssize_t>floor(y)
    cdef int across = 1 if east > 0 else -1, up = 1 if north > 0 else -1
    cdef double column = 1 / fabs(east), row = 1 / fabs(north)
    cdef double next_column = fabs(i + (east > 0) - x) * column if east else INFINITY
    cdef double next_row = fabs(j + (north > 0) - y) * row if north else INFINITY
    cdef double length = 0, limit = reach / grid.cell
    while length <= limit:
        # Stop at what is in this cell.
        kind = kind_at(grid, i, j)
        if kind == WALL:
            return length * grid.cell
        if kind == POST:
            along = (i + 0.5 - x) * east + (j + 0.5 - y) * north
            aside = (i + 0.5 - x) * north - (j + 0.5 - y) * east
            if along > 0 and fabs(aside) < POST_RADIUS:
                length = max(along - sqrt(POST_RADIUS * POST_RADIUS - aside * aside), 0.0)
                return length * grid.cell if length <= limit else INFINITY
        # Cross the nearer boundary.
        if next_column < next_row:
            i, length, next_column = i + across, next_column, next_column + column
        else:
            j, length, next_row = j + up, next_row, next_row + row
    return INFINITY


cdef bint overlaps(Grid& grid, double x, double y, double radius) noexcept nogil:
    cdef Py_ssize_t i, j
    x, y, radius = x / grid.cell, y / grid.cell, radius / grid.cell
    for i in range(<Py_ssize_t>floor(x - radius), <Py_ssize_t>floor(x + radius) + 1):
        for j in range(<Py_ssize_t>floor(y - radius), <Py_ssize_t>floor(y + radius) + 1):
            kind, east, north = kind_at(grid, i, j), fabs(i + 0.5 - x), fabs(j + 0.5 - y)
            if kind == POST and hypot(east, north) - POST_RADIUS < radius:
                return True
            if kind == WALL and hypot(max(east - 0.5, 0.0), max(north - 0.5, 0.0)) < radius:
                return True
    return False


def touches(const unsigned char[:, ::1] cells, double cell, double x, double y, double radius):
    """Whether a disc overlaps an obstacle."""
    cdef Grid grid = grid_of(cells, cell)
    return overlaps(grid, x, y, radius)


def cast_into(
    const unsigned char[:, ::1] cells,
    double cell,
    const double[:, :] poses,
    const double[:, :] mounts,
    double reach,
    float[:, :] ranges,
):
    """`mounts` has each beam's origin and unit vector, and `ranges` is (poses, beams)."""
    cdef Grid grid = grid_of(cells, cell)
    with nogil:
        for row in range(poses.shape[0]):
            cosine, sine = cos(poses[row, 2]), sin(poses[row, 2])
            for beam in range(mounts.shape[0]):
                x = poses[row, 0] + cosine * mounts[beam, 0] - sine * mounts[beam, 1]
                y = poses[row, 1] + sine * mounts[beam, 0] + cosine * mounts[beam, 1]
                east = cosine * mounts[beam, 2] - sine * mounts[beam, 3]
                north = sine * mounts[beam, 2] + cosine * mounts[beam, 3]
                ranges[row, beam] = <float>ray(grid, x, y, east, north, reach)


cdef class PlanSensors:
    """A body's `sensors`, each a kind, a mount and a reach."""

    cdef object body
    cdef object cells  # Keeps the grid's memory alive.
    cdef Grid grid
    cdef vector[Sensor] sensors

    def __init__(self, cells, double cell, body, sensors):
        self.body, self.cells, self.grid = body, cells, grid_of(cells, cell)
        for kind, (ahead, aside, angle), reach in sensors:
            self.sensors.push_back(Sensor(SENSORS[kind], ahead, aside, angle, reach))

    def read(self):
        """Their exact values, where the body is now."""
        cdef double x, y, theta
        x, y, theta = self.body.pose
        cosine, sine = cos(theta), sin(theta)
        return [
            reading(
                self.grid,
                sensor,
                x + cosine * sensor.ahead - sine * sensor.aside,
                y + sine * sensor.ahead + cosine * sensor.aside,
                theta + sensor.angle,
            )
            for sensor in self.sensors
        ]


cdef double reading(Grid& grid, Sensor& sensor, double x, double y, double angle) noexcept nogil:
    if sensor.kind == BUMP:
        return 0.9 if overlaps(grid, x, y, BUMPER) else 0.3
    if sensor.kind == TILES:  # Of five shades.
        i, j = <Py_ssize_t>floor(x / TILE), <Py_ssize_t>floor(y / TILE)
        return 0.15 + 0.15 * ((<uint64_t>i * 73856093 ^ <uint64_t>j * 19349663) % 5)
    reach = sensor.reach if sensor.kind == RANGE else SIGHT
    metres = ray(grid, x, y, cos(angle), sin(angle), reach)
    if sensor.kind == LIGHT:  # Open space is brighter, and so is the space under a lamp.
        return 0.3 + 0.4 * (min(metres, SIGHT) / SIGHT) + 0.15 * cos(2 * x) * cos(2 * y)
    if sensor.kind == INFRARED:  # The robot's own beam, thrown back.
        return 0.02 + 0.9 / (1 + (metres / 0.3) * (metres / 0.3))
    return metres
