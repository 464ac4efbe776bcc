"""What comes back to a lidar and to a sonar from real walls, by ray casting.

A lidar's beam is lost beyond reach * cos(incidence) ** slant_power, with a shorter reach on dark
walls. To a sonar a flat wall is a mirror (specular reflection), so it hears only walls that face
it, corners, near edges, and sound that has bounced between walls.

Places are metres on the floor plan, and (east, north) is the unit vector of a ray. A `Scenery`, or
the `Grid` inside it, holds the plan's walls and the *things* on it: boxes, chairs and people.
"""

from libc.math cimport INFINITY, M_PI, atan, cos, fabs, floor, hypot, sin, sqrt
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from lexcore._ext.robots.rays cimport Grid, Scenery, Thing, ray

cdef double DEGREE = M_PI / 180

cdef double PANEL = 1.0  # Metres. Walls are dark or light in squares of this size.
cdef double DARK_REACH = 3.0  # Metres at which a lidar sees a dark panel that faces it.

cdef double SOUND_STEP = 3 * DEGREE  # Between the rays that stand for a ping.
cdef double SQUARE_ON = 8 * DEGREE  # A flat wall echoes a ray that meets it within this.
cdef double MAIN_LOBE = 12 * DEGREE  # Corners and edges are heard only this near to the axis.
cdef double BOUNCE_SQUARE_ON = 15 * DEGREE  # Sound has spread by the time it meets a second wall.
cdef double EDGE_REACH = 2.5  # Metres. An edge or a post scatters sound, so its echo is weak.
cdef double PATCH = 0.15  # Metres to either side over which a surface's shape is judged.
cdef double FLATNESS = 0.06  # Metres. The steps of a slanting wall on a fine grid are less.

cdef enum:
    BOUNCES = 2
    BUNDLE = 15  # So many neighbouring beams of a lidar share one list of the things in their way.

cdef struct Ray:
    double x, y  # Its origin, in metres.
    double east, north

cdef enum:  # The shapes of a surface.
    FLAT, CORNER, EDGE

cdef struct Surface:
    int shape
    double normal_x, normal_y  # Of a flat one: a unit vector, toward the sensor's side.


def sweep(
    Scenery scenery,
    const double[:, :] poses,
    const double[:, :] velocities,
    const double[:, ::1] beams,
    const double[::1] ages,
    double reach,
    double dark_share,
    double slant_power,
    float[:, ::1] ranges,
):
    """Fill `ranges`, (rows, beams), with a spinning lidar's exact readings in metres.

    In each row the robot is at `poses` (x, y, theta) and has `velocities` (metres and radians a
    second). Each of the `beams` (x, y and a unit vector on the robot) was taken `ages` seconds
    before. A beam is lost, as infinity, beyond `reach` metres, and sooner on the share `dark_share`
    of the walls that is dark. On a slanting wall its reach shrinks by
    cos(incidence) ** `slant_power`.
    """
    cdef Py_ssize_t count = beams.shape[0], row, beam
    cdef vector[double] hit_x = vector[double](count), hit_y = vector[double](count)
    cdef vector[Ray] rays = vector[Ray](count)
    cdef vector[Thing] in_way = vector[Thing](scenery.grid.count)
    cdef Grid grid = scenery.grid
    cdef double step = 2 * M_PI / count, spacing, limit
    grid.things = in_way.data()
    with nogil:
        for row in range(poses.shape[0]):
            # Each beam starts from where the robot was at its moment.
            for beam in range(count):
                heading = poses[row, 2] - velocities[row, 1] * ages[beam]
                cosine, sine = cos(heading), sin(heading)
                ahead = beams[beam, 0] - velocities[row, 0] * ages[beam]
                rays[beam].x = poses[row, 0] + cosine * ahead - sine * beams[beam, 1]
                rays[beam].y = poses[row, 1] + sine * ahead + cosine * beams[beam, 1]
                rays[beam].east = cosine * beams[beam, 2] - sine * beams[beam, 3]
                rays[beam].north = sine * beams[beam, 2] + cosine * beams[beam, 3]

            # Cast them. Testing every beam against every thing would take most of the time.
            for beam in range(count):
                if beam % BUNDLE == 0:
                    grid.count = things_in_way(
                        scenery.grid, &rays[beam], min(BUNDLE, count - beam), in_way.data()
                    )
                x, y, east, north = rays[beam].x, rays[beam].y, rays[beam].east, rays[beam].north
                metres = ray(grid, x, y, east, north, reach)
                ranges[row, beam] = <float>metres
                metres = min(metres, 10 * reach) + 0.001  # Just inside the wall.
                hit_x[beam], hit_y[beam] = x + metres * east, y + metres * north

            # Lose those whose light is too weak. On a slanting wall, hits lie further apart.
            for beam in range(count):
                before, after = (beam + count - 1) % count, (beam + 1) % count
                spacing = min(
                    (hit_x[beam] - hit_x[before]) ** 2 + (hit_y[beam] - hit_y[before]) ** 2,
                    (hit_x[beam] - hit_x[after]) ** 2 + (hit_y[beam] - hit_y[after]) ** 2,
                )
                facing = min(ranges[row, beam] * step / sqrt(spacing), 1.0)
                limit = DARK_REACH if is_dark(hit_x[beam], hit_y[beam], dark_share) else reach
                if facing < 1 and ranges[row, beam] > limit * facing:  # Spares most powers.
                    limit *= facing ** slant_power
                if ranges[row, beam] > limit:
                    ranges[row, beam] = INFINITY


cdef Py_ssize_t things_in_way(
    Grid& grid, const Ray* rays, Py_ssize_t count, Thing* found
) noexcept nogil:
    """Copy to `found` each thing that any of so many `rays` might meet, and return their number.

    The things are those of `grid`, and `found` must have room for all of them. There are `count`
    rays. The test is cautious: it may keep a thing that no ray meets.
    """
    # Bound how far the rays' origins, and their unit vectors, differ from those of the middle one.
    cdef Ray middle = rays[count // 2]
    cdef double shift = 0, spread = 0, x, y, slack
    cdef Py_ssize_t n, kept = 0
    cdef bint is_in_line
    for n in range(count):
        shift = max(shift, fabs(rays[n].x - middle.x) + fabs(rays[n].y - middle.y))
        spread = max(spread, fabs(rays[n].east - middle.east) + fabs(rays[n].north - middle.north))

    # Keep a thing unless it lies beside or behind the middle ray by more than those allow.
    for n in range(grid.count):
        x, y = grid.things[n].x - middle.x, grid.things[n].y - middle.y
        slack = grid.things[n].bound + shift + spread * (fabs(x) + fabs(y))
        is_in_line = fabs(x * middle.north - y * middle.east) < slack
        if is_in_line and x * middle.east + y * middle.north > -slack:
            found[kept] = grid.things[n]
            kept += 1
    return kept


cdef inline bint is_dark(double x, double y, double share) noexcept nogil:
    """Return whether (x, y) is on a dark panel. A fixed hash makes that `share` of them dark."""
    cdef uint64_t i = <uint64_t><long long>floor(x / PANEL)
    cdef uint64_t j = <uint64_t><long long>floor(y / PANEL)
    cdef uint64_t mixed = (i * 0x9E3779B97F4A7C15ULL + j) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ mixed >> 31) * 0x94D049BB133111EBULL
    return (mixed >> 40) < share * (1 << 24)


def ping(
    Scenery scenery,
    const double[:, :, :] sonars,
    const double[::1] critical_angles,
    double reach,
    const unsigned char[:, :] hears_edges,
    float[:, ::1] ranges,
):
    """Fill `ranges`, (rows, sonars), with the metres of each first echo, or infinity past `reach`.

    `sonars` is (rows, sonars, 3), each one's pose on the plan. A wall is heard if its normal is
    within the sonar's critical angle, in radians, of the axis. `hears_edges`, (rows, sonars), says
    which pings can hear the weak echo of an edge.
    """
    cdef Py_ssize_t row, n
    with nogil:
        for row in range(sonars.shape[0]):
            for n in range(sonars.shape[1]):
                x, y, axis = sonars[row, n, 0], sonars[row, n, 1], sonars[row, n, 2]
                metres = direct_echo(
                    scenery.grid, x, y, axis, critical_angles[n], reach, hears_edges[row, n]
                )
                if metres == INFINITY:
                    for side in range(-1, 2):
                        angle = axis + side * SQUARE_ON
                        metres = min(metres, bounced_echo(scenery.grid, x, y, angle, reach))
                ranges[row, n] = <float>metres


cdef double direct_echo(
    Grid& grid, double x, double y, double axis, double critical, double reach, bint hears_edges
) noexcept nogil:
    """Return the metres to the nearest surface that echoes straight back, or infinity.

    The sonar is at (x, y), looks along `axis` radians, and hears up to `reach` metres. A flat wall
    must face it within `critical` radians. Edges count only if it `hears_edges`.
    """
    cdef double nearest = INFINITY, widest_flat = critical - SQUARE_ON, off_axis, metres
    cdef int rays = <int>(max(widest_flat, MAIN_LOBE) / SOUND_STEP + 0.5), n
    cdef bint heard
    cdef Surface surface
    for n in range(-rays, rays + 1):
        off_axis = n * SOUND_STEP
        east, north = cos(axis + off_axis), sin(axis + off_axis)
        metres = ray(grid, x, y, east, north, min(reach, nearest))
        if metres >= nearest:
            continue
        surface = surface_at(grid, x, y, east, north, metres)
        if surface.shape == FLAT:
            heard = facing(surface, east, north) > cos(SQUARE_ON)
            heard = heard and fabs(off_axis) <= widest_flat + SOUND_STEP / 2
        else:
            heard = fabs(off_axis) <= MAIN_LOBE + 1e-9
            if surface.shape == EDGE:
                heard = heard and hears_edges and metres < EDGE_REACH
        if heard:
            nearest = metres
    return nearest


cdef double bounced_echo(Grid& grid, double x, double y, double angle, double reach) noexcept nogil:
    """Return the metres along a path that flat walls mirror until a later surface echoes it.

    The path leaves (x, y) at `angle` radians. It is infinity if no echo comes within `reach`
    metres.
    """
    cdef double east = cos(angle), north = sin(angle), total = 0.0, metres, cosine
    cdef Surface surface
    cdef int bounce
    for bounce in range(BOUNCES + 1):
        metres = ray(grid, x, y, east, north, reach - total)
        if metres == INFINITY:
            break
        total += metres
        surface = surface_at(grid, x, y, east, north, metres)
        if surface.shape != FLAT:
            return total if bounce and surface.shape == CORNER else INFINITY
        cosine = facing(surface, east, north)
        if bounce and cosine > cos(BOUNCE_SQUARE_ON):
            return total
        # Go on from just off the wall, in the mirrored direction.
        x = x + metres * east + FLATNESS * surface.normal_x
        y = y + metres * north + FLATNESS * surface.normal_y
        east, north = east + 2 * cosine * surface.normal_x, north + 2 * cosine * surface.normal_y
    return INFINITY


cdef inline double facing(Surface& surface, double east, double north) noexcept nogil:
    """Return the cosine of the angle of incidence of the ray (east, north) on a flat surface."""
    return -(surface.normal_x * east + surface.normal_y * north)


cdef Surface surface_at(
    Grid& grid, double x, double y, double east, double north, double metres
) noexcept nogil:
    """Return the shape of what a ray from (x, y) meets after `metres`: flat, a corner or an edge.

    It is judged by one more ray to either side.
    """
    cdef double spread = min(atan(PATCH / metres), 20 * DEGREE)
    cdef double cosine = cos(spread), sine = sin(spread), far = 3 * metres + 1
    cdef double left = ray(
        grid, x, y, cosine * east - sine * north, cosine * north + sine * east, far
    )
    cdef double right = ray(
        grid, x, y, cosine * east + sine * north, cosine * north - sine * east, far
    )
    if left == INFINITY or right == INFINITY:
        # Unless the other side shows a wall that is merely grazed, the surface ends here.
        if min(left, right) > 0.75 * metres:
            return Surface(EDGE, 0.0, 0.0)
        left, right = min(left, metres / cosine), min(right, metres / cosine)
        return flat_between(left, right, cosine, sine, east, north)

    # How far the middle hit lies behind the chord between the other two.
    cdef Surface flat = flat_between(left, right, cosine, sine, east, north)
    cdef double on_chord = 2 * left * right * cosine / (left + right)
    cdef double depth = (metres - on_chord) * facing(flat, east, north)
    cdef double jump = max(fabs(left - metres), fabs(right - metres))
    if fabs(depth) < FLATNESS and fabs(metres - on_chord) < 4 * FLATNESS:
        return flat
    return Surface(CORNER if depth > 0 and jump < 4 * PATCH else EDGE, 0.0, 0.0)


cdef inline Surface flat_between(
    double left, double right, double cosine, double sine, double east, double north
) noexcept nogil:
    """Return the wall through the hits of two rays, which are `left` and `right` metres long.

    They lie to either side of (east, north), at an angle with this `cosine` and `sine`.
    """
    cdef double along = (left - right) * cosine, across = (left + right) * sine
    cdef double length = hypot(along, across) + 1e-12
    return Surface(
        FLAT, (-across * east - along * north) / length, (-across * north + along * east) / length
    )
