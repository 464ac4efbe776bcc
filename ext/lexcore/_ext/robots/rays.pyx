"""A floor plan with things on it, and what a small robot's simple sensors read there."""

cimport cython
from libc.math cimport cos, floor, hypot, sin
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

cdef enum:  # Kinds of sensor.
    RANGE, LIGHT, INFRARED, BUMP, TILES

cdef double TILE_METRES = 0.3  # The side of a floor tile.
cdef double SIGHT_METRES = 4.0  # How far walls affect light and infrared sensors.
cdef double BUMPER_METRES = 0.06  # An obstacle this near presses a bumper.

CELLS = FLOOR, WALL, POST  # For those who make a grid.
SHAPES = BOX, CHAIR, PERSON
SENSORS = {"range": RANGE, "light": LIGHT, "infrared": INFRARED, "bump": BUMP, "floor": TILES}

cdef struct Sensor:
    int kind
    double ahead  # Where it sits and looks, in the body's frame.
    double aside
    double angle
    double reach


cdef class Scenery:
    """A floor plan, and the furniture and people ("things") on it, of which it starts with none.

    `cells`, indexed [x, y], are squares of `cell` metres that each hold FLOOR, WALL or POST.
    """

    def __init__(self, const unsigned char[:, ::1] cells, double cell):
        self.cells = cells
        self.grid = Grid(&cells[0, 0], cells.shape[0], cells.shape[1], cell, NULL, 0)

    def arrange(self, things):
        """Replace all things.

        Each is a shape, x, y, heading, length and width (metres, radians).
        """
        self.things.clear()
        for thing in things:
            self.things.push_back(thing_of(thing))
        self.grid.things, self.grid.count = self.things.data(), self.things.size()

    def move_last(self, double x, double y):
        """Move the last of the things to (x, y), in metres."""
        cdef Thing* thing = &self.things.at(self.things.size() - 1)
        thing.x, thing.y = x, y

    def touches(self, double x, double y, double radius):
        """Return whether a disc at (x, y) overlaps an obstacle. All are in metres."""
        return overlaps(self.grid, x, y, radius)

    def cast(
        self, const double[:, :] poses, const double[:, :] mounts, double reach, float[:, :] ranges
    ):
        """Fill `ranges`, (poses, beams), with the metres to an obstacle, or infinity past `reach`.

        `poses`, (poses, 3), is the robot's x, y and heading. `mounts`, (beams, 4), has each beam's
        origin in metres and its unit vector, in the robot's frame.
        """
        with nogil:
            for row in range(poses.shape[0]):
                cosine, sine = cos(poses[row, 2]), sin(poses[row, 2])
                for beam in range(mounts.shape[0]):
                    x = poses[row, 0] + cosine * mounts[beam, 0] - sine * mounts[beam, 1]
                    y = poses[row, 1] + sine * mounts[beam, 0] + cosine * mounts[beam, 1]
                    east = cosine * mounts[beam, 2] - sine * mounts[beam, 3]
                    north = sine * mounts[beam, 2] + cosine * mounts[beam, 3]
                    ranges[row, beam] = <float>ray(self.grid, x, y, east, north, reach)


cdef Thing thing_of(described) except *:
    """Convert a sequence of shape, x, y, heading, length and width to a `Thing`."""
    cdef double x, y, heading, length, width
    cdef int shape
    shape, x, y, heading, length, width = described
    bound = hypot(length, width) / 2 + leg_radius()
    return Thing(shape, x, y, cos(heading), sin(heading), length / 2, width / 2, bound)


@cython.final
cdef class PlanSensors:
    """The simple sensors of a `body` that moves in the `scenery`.

    Each of `sensors` is a kind, a mount (metres ahead, metres left, radians) and a reach in metres.
    """

    cdef object body
    cdef Scenery scenery
    cdef vector[Sensor] sensors

    def __init__(self, Scenery scenery, body, sensors):
        self.body, self.scenery = body, scenery
        for kind, (ahead, aside, angle), reach in sensors:
            self.sensors.push_back(Sensor(SENSORS[kind], ahead, aside, angle, reach))

    def read(self):
        """Return each sensor's exact value, from where the body is now."""
        cdef double x, y, theta
        x, y, theta = self.body.pose
        cosine, sine = cos(theta), sin(theta)
        return [
            reading(
                self.scenery.grid,
                sensor,
                x + cosine * sensor.ahead - sine * sensor.aside,
                y + sine * sensor.ahead + cosine * sensor.aside,
                theta + sensor.angle,
            )
            for sensor in self.sensors
        ]


cdef double reading(Grid& grid, Sensor& sensor, double x, double y, double angle) noexcept nogil:
    """Return the exact value of a sensor at (x, y) metres that looks along `angle` radians.

    A range is in metres. Every other kind gives a level from 0 to 1.
    """
    if sensor.kind == BUMP:
        return 0.9 if overlaps(grid, x, y, BUMPER_METRES) else 0.3
    if sensor.kind == TILES:  # Of five shades.
        i, j = <Py_ssize_t>floor(x / TILE_METRES), <Py_ssize_t>floor(y / TILE_METRES)
        return 0.15 + 0.15 * ((<uint64_t>i * 73856093 ^ <uint64_t>j * 19349663) % 5)
    reach = sensor.reach if sensor.kind == RANGE else SIGHT_METRES
    metres = ray(grid, x, y, cos(angle), sin(angle), reach)
    if sensor.kind == LIGHT:  # Open space is brighter, and so is the space under a lamp.
        return (
            0.3 + 0.4 * (min(metres, SIGHT_METRES) / SIGHT_METRES) + 0.15 * cos(2 * x) * cos(2 * y)
        )
    if sensor.kind == INFRARED:  # The robot's own beam, thrown back.
        return 0.02 + 0.9 / (1 + (metres / 0.3) * (metres / 0.3))
    return metres
