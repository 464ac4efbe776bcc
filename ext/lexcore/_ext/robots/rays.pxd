"""What a beam or a disc meets on a floor plan, and among the things that stand on it.

A beam walks from one cell boundary to the next (Amanatides and Woo, 1987), so its cost does not
depend on the plan's size. Places are metres on the plan, and (east, north) is a ray's unit vector.
A *thing* is a box, a chair or a person. A `Grid` holds the plan's cells and its things.
"""

from libc.math cimport INFINITY, fabs, floor, hypot, sqrt
from libcpp.vector cimport vector

cdef enum:  # What a cell holds.
    FLOOR, WALL, POST

cdef enum:  # The shapes of things. A chair is four thin legs at its corners.
    BOX, CHAIR, PERSON

cdef struct Thing:
    int shape
    double x, y  # Its centre, in metres.
    double cosine, sine  # Of the direction of its length.
    double half_length, half_width  # Metres. A person is a disc whose radius is `half_length`.
    double bound  # The radius of a circle that holds it.

cdef struct Grid:
    const unsigned char* cells  # Indexed [x, y].
    Py_ssize_t width
    Py_ssize_t height
    double cell  # Metres.
    const Thing* things
    Py_ssize_t count  # Of things.


cdef class Scenery:
    cdef Grid grid
    cdef object cells  # Keeps the grid's memory alive.
    cdef vector[Thing] things


cdef inline double post_radius() noexcept nogil:
    """Return the radius, in cells, of the post that stands in a POST cell."""
    return 0.4


cdef inline double leg_radius() noexcept nogil:
    """Return the radius of a chair's leg, in metres."""
    return 0.02


cdef inline int kind_at(Grid& grid, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """Return what the cell [i, j] holds: FLOOR, WALL or POST. Outside the grid all is WALL."""
    if <size_t>i < <size_t>grid.width and <size_t>j < <size_t>grid.height:
        return grid.cells[i * grid.height + j]
    return WALL


cdef inline double ray(
    Grid& grid, double x, double y, double east, double north, double reach
) noexcept nogil:
    """Return the metres from (x, y) to the first obstacle, or infinity past `reach` metres."""
    cdef double length = ray_to_plan(grid, x, y, east, north, reach), to_thing
    cdef const Thing* thing
    cdef Py_ssize_t n
    for n in range(grid.count):
        thing = &grid.things[n]
        if fabs((thing.x - x) * north - (thing.y - y) * east) < thing.bound:
            to_thing = ray_to_thing(thing, x, y, east, north)
            if to_thing < length and to_thing <= reach:
                length = to_thing
    return length


cdef inline double ray_to_plan(
    Grid& grid, double x, double y, double east, double north, double reach
) noexcept nogil:
    """Return the metres from (x, y) to the first wall or post, or infinity past `reach` metres."""
    # In cells: the lengths between two boundaries of each kind, and to the first of each.
    x, y = x / grid.cell, y / grid.cell
    cdef Py_ssize_t i = <Py_ssize_t>floor(x), j = <Py_ssize_t>floor(y)
    cdef int across = 1 if east > 0 else -1, up = 1 if north > 0 else -1
    cdef double column = 1 / fabs(east), row = 1 / fabs(north)
    cdef double next_column = fabs(i + (east > 0) - x) * column if east else INFINITY
    cdef double next_row = fabs(j + (north > 0) - y) * row if north else INFINITY
    cdef double length = 0, limit = reach / grid.cell, to_post
    cdef int kind
    while length <= limit:
        # Stop at what is in this cell.
        kind = kind_at(grid, i, j)
        if kind == WALL:
            return length * grid.cell
        if kind == POST:
            to_post = ray_to_disc(i + 0.5 - x, j + 0.5 - y, post_radius(), east, north)
            if to_post < INFINITY:
                return to_post * grid.cell if to_post <= limit else INFINITY
        # Cross the nearer boundary.
        if next_column < next_row:
            i, length, next_column = i + across, next_column, next_column + column
        else:
            j, length, next_row = j + up, next_row, next_row + row
    return INFINITY


cdef inline double ray_to_disc(
    double x, double y, double radius, double east, double north
) noexcept nogil:
    """Return how far a ray from the origin runs to a disc at (x, y), or infinity if it misses.

    x, y, `radius` and the result share one unit, which may be metres or cells.
    """
    cdef double along = x * east + y * north, aside = x * north - y * east
    if along > 0 and fabs(aside) < radius:
        return max(along - sqrt(radius * radius - aside * aside), 0.0)
    return INFINITY


cdef inline double ray_to_thing(
    const Thing* thing, double x, double y, double east, double north
) noexcept nogil:
    """Return the metres along a ray from (x, y) to a box, chair or person, or infinity."""
    if thing.shape == PERSON:
        return ray_to_disc(thing.x - x, thing.y - y, thing.half_length, east, north)

    # The thing's centre, and the ray's direction, along the thing's own axes.
    cdef double u = thing.cosine * (thing.x - x) + thing.sine * (thing.y - y)
    cdef double v = thing.cosine * (thing.y - y) - thing.sine * (thing.x - x)
    cdef double du = thing.cosine * east + thing.sine * north
    cdef double dv = thing.cosine * north - thing.sine * east
    cdef double length = INFINITY, leg_u, leg_v
    cdef int leg
    if thing.shape == CHAIR:
        for leg in range(4):
            leg_u = u + (2 * (leg % 2) - 1) * thing.half_length
            leg_v = v + (2 * (leg // 2) - 1) * thing.half_width
            length = min(length, ray_to_disc(leg_u, leg_v, leg_radius(), du, dv))
        return length

    # A ray is inside a box while it is between both pairs of its sides: the slab method.
    cdef double half_u = thing.half_length / fabs(du), half_v = thing.half_width / fabs(dv)
    cdef double enters = max(u / du - half_u, v / dv - half_v)
    cdef double leaves = min(u / du + half_u, v / dv + half_v)
    return max(enters, 0.0) if enters < leaves and leaves > 0 else INFINITY


cdef inline bint overlaps(Grid& grid, double x, double y, double radius) noexcept nogil:
    """Return whether a disc of `radius` metres at (x, y) overlaps a wall, a post or a thing.

    A person steps aside, and is never touched.
    """
    cdef Py_ssize_t i, j, n
    cdef double east, north
    cdef int kind
    for n in range(grid.count):
        if gap_to_thing(&grid.things[n], x, y, radius) < radius:
            return True
    x, y, radius = x / grid.cell, y / grid.cell, radius / grid.cell
    for i in range(<Py_ssize_t>floor(x - radius), <Py_ssize_t>floor(x + radius) + 1):
        for j in range(<Py_ssize_t>floor(y - radius), <Py_ssize_t>floor(y + radius) + 1):
            kind, east, north = kind_at(grid, i, j), fabs(i + 0.5 - x), fabs(j + 0.5 - y)
            if kind == POST and hypot(east, north) - post_radius() < radius:
                return True
            if kind == WALL and hypot(max(east - 0.5, 0.0), max(north - 0.5, 0.0)) < radius:
                return True
    return False


cdef inline double gap_to_thing(const Thing* thing, double x, double y, double most) noexcept nogil:
    """Return the metres from (x, y) to the outline of a box, or to a chair's nearest leg.

    It is infinity for a person, and may be so wherever the gap is more than `most` metres.
    """
    x, y = x - thing.x, y - thing.y
    if thing.shape == PERSON or max(fabs(x), fabs(y)) > thing.bound + most:
        return INFINITY
    cdef double u = fabs(thing.cosine * x + thing.sine * y) - thing.half_length
    cdef double v = fabs(thing.cosine * y - thing.sine * x) - thing.half_width
    if thing.shape == CHAIR:
        return hypot(u, v) - leg_radius()
    return hypot(max(u, 0.0), max(v, 0.0))
