"""What a place looks like on a course: the floor to the left and right, ahead and behind.

A view is read from the robot's own grid, square to its course and without furniture. So it has one
form for any sensor, and does not depend on how the robot happens to stand. Left and right are
measured from their own walls, so it hardly matters where in a corridor the robot is.

Each of the four sides of a view has words of its own. So a door that has been shut on the left
spoils only what was said of the left.

The grid's layers are indexed [x, y], in cells of 0.05 m. `log_odds` is below 0 for floor, and
`LIKELY_WALL` or more for an obstacle. `marks` flags the furniture, and `clearance` holds the
squared cells to the nearest wall. Places (x, y) are in metres from the robot's start, and a
`course` is a direction in radians.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32
from lexcore._utils.jit import kernel
from lexcore.navigation.grid import CELL, FURNITURE, LIKELY_WALL, MAX_CLEARANCE, SIGHT, index

ROW = 0.1
"""The metres between the lines that are measured out to the left and the right."""
STRIP_EDGES = np.array([-20, -14, -9, -5, -2, 1, 4, 8, 13])
"""Those lines are averaged in strips, whose edges are so many rows ahead of the place."""
STRIPS = len(STRIP_EDGES) - 1
WALL_ROWS = 23
"""A side's wall is found from its first so many lines, which end beside the place."""
WALL_RANK = 5
"""The wall is as far away as the line of this rank among them, where 0 is the shortest."""
MAX_WALL_METRES = 2.0
"""A wall that is further away counts as this far."""
MIN_RECESS_METRES = -0.5
"""A line's *recess* is how far it reaches beyond that wall. It counts as no less than this."""
MAX_RECESS_METRES = 1.0
"""A recess counts as no more than this."""
LINES = 9
"""So many parallel lines are measured ahead, and as many behind."""
LINES_ASIDE_METRES = 0.5
"""Those lines start up to this far to either side."""
NEARER_RANK = 3
"""The rank of the first of those lines that a view keeps, where 0 is the shortest."""
FURTHER_RANK = 5
"""The rank of the second that it keeps."""
METRES_A_UNIT = 4.0
"""Lengths ahead and behind are divided by this, to be about as large as a strip's value."""

NEARBY_CELLS = 40
"""The walls' direction is found within this distance of the place, in x and in y."""
GRADIENT_CELLS = 4
"""The gradient of the clearance is taken over this distance to either side."""
MIN_AGREEMENT = 0.3
"""A view is not turned if the mean of the walls' fourfold unit normals is shorter than this."""
FULL_AGREEMENT = 0.45
"""It is fully turned if that mean is at least this long."""
FULL_TURN_RADIANS = math.radians(32)
"""It is fully turned if the walls run within this angle of the course."""
NO_TURN_RADIANS = math.radians(40)
"""From this angle on it is not turned, since the course is then meant to be diagonal."""
SQUARE_ROOTS = np.sqrt(np.arange(256))
"""A table that converts a clearance from squared cells to cells."""

LEFT, RIGHT, AHEAD, BEHIND = range(4)
STARTS = np.cumsum([0, STRIPS + 1, STRIPS + 1, 2, 2])
"""Where each side's values start in a view, and where the last end."""
SIZE = int(STARTS[-1])
MIRROR = np.r_[STARTS[RIGHT] : STARTS[AHEAD], : STARTS[RIGHT], STARTS[AHEAD] : SIZE]
"""The order of the values in a view's mirror image."""


@kernel()
def along_walls(clearance: Array, x: float, y: float, course: float) -> float:
    """Return the direction, in radians, in which to take a view at (x, y) metres.

    It is the `course`, turned to run along the nearby walls as far as those agree on a direction.
    In a slanting corridor a view square to the course would show nothing but its side. The walls'
    normals are the gradient of `clearance`. They are averaged modulo a right angle, as unit vectors
    at four times their angle.
    """
    total, count, step = 0j, 1.0, GRADIENT_CELLS
    here_i, here_j = int(index(x)), int(index(y))
    for i in range(here_i - NEARBY_CELLS, here_i + NEARBY_CELLS + 1, step):
        for j in range(here_j - NEARBY_CELLS, here_j + NEARBY_CELLS + 1, step):
            if (step + 2) ** 2 <= clearance[i, j] <= (MAX_CLEARANCE - step) ** 2:
                east = SQUARE_ROOTS[clearance[i + step, j]] - SQUARE_ROOTS[clearance[i - step, j]]
                north = SQUARE_ROOTS[clearance[i, j + step]] - SQUARE_ROOTS[clearance[i, j - step]]
                normal = complex(east, north) / (2 * step)
                total += (normal * normal) * (normal * normal)
                count += 1
    total *= complex(math.cos(4 * course), -math.sin(4 * course))
    angle_to_walls = math.atan2(total.imag, total.real) / 4
    # Both limits are soft, so that two robots seldom fall on different sides of one.
    agreement = (abs(total) / count - MIN_AGREEMENT) / (FULL_AGREEMENT - MIN_AGREEMENT)
    nearness = (NO_TURN_RADIANS - abs(angle_to_walls)) / (NO_TURN_RADIANS - FULL_TURN_RADIANS)
    return course + angle_to_walls * min(max(min(agreement, nearness), 0.0), 1.0)


@kernel()
def view_at(log_odds: Array, marks: Array, x: float, y: float, course: float) -> Floats32:
    """Return the view, (SIZE,), from (x, y) metres on a `course` in radians, given a grid.

    Left and right each have every strip's mean of log(1 + metres of recess), and then
    log(1 + metres between the two walls). Ahead and behind each have two lengths of floor, in units
    of 4 m. They differ where the way ends at a slant, or in a doorway.
    """
    east, north, view = math.cos(course), math.sin(course), np.empty(SIZE, np.float32)
    lengths, width = np.empty(STRIP_EDGES[-1] - STRIP_EDGES[0]), 0.0
    for side, sign in ((LEFT, 1), (RIGHT, -1)):
        for line in range(len(lengths)):
            ahead = (STRIP_EDGES[0] + line) * ROW
            start = (x + ahead * east, y + ahead * north)
            most = MAX_WALL_METRES + MAX_RECESS_METRES
            lengths[line] = _floor_metres(log_odds, marks, *start, -sign * north, sign * east, most)
        wall = min(_kth_smallest(lengths[:WALL_ROWS], WALL_RANK, 0.0), MAX_WALL_METRES)
        width += wall
        for strip in range(STRIPS):
            total = 0.0
            for row in range(STRIP_EDGES[strip], STRIP_EDGES[strip + 1]):
                recess = lengths[row - STRIP_EDGES[0]] - wall
                total += math.log(1 + min(max(recess, MIN_RECESS_METRES), MAX_RECESS_METRES))
            view[STARTS[side] + strip] = total / (STRIP_EDGES[strip + 1] - STRIP_EDGES[strip])
    view[STARTS[LEFT] + STRIPS] = view[STARTS[RIGHT] + STRIPS] = math.log(1 + width)

    # The lines ahead and behind keep to the middle two thirds of the floor beside the place.
    left = min(2 / 3 * _floor_metres(log_odds, marks, x, y, -north, east, 1.0), LINES_ASIDE_METRES)
    right = min(2 / 3 * _floor_metres(log_odds, marks, x, y, north, -east, 1.0), LINES_ASIDE_METRES)
    for side, sign in ((AHEAD, 1), (BEHIND, -1)):
        for line in range(LINES):
            aside = (left + right) * line / (LINES - 1) - right
            start = (x - aside * north, y + aside * east)
            lengths[line] = _floor_metres(log_odds, marks, *start, sign * east, sign * north, SIGHT)
        view[STARTS[side]] = _kth_smallest(lengths[:LINES], NEARER_RANK, -1.0) / METRES_A_UNIT
        view[STARTS[side] + 1] = _kth_smallest(lengths[:LINES], FURTHER_RANK, -1.0) / METRES_A_UNIT
    return view


@kernel(forceinline=True)
def _kth_smallest(values: Floats, rank: int, above: float) -> float:
    """Return the value of this `rank` among the `values` that exceed `above`.

    Rank 0 is the smallest. The result is infinity if there are too few such values.
    """
    found = np.inf
    for value in values:
        no_larger = 0
        for other in values:
            no_larger += above < other <= value
        if no_larger > rank:
            found = min(found, value)
    return found


@kernel(forceinline=True)
def _floor_metres(
    log_odds: Array, marks: Array, x: float, y: float, east: float, north: float, most: float
) -> float:
    """Return the metres along a line to the last floor that has been seen before any wall.

    The line starts at (x, y), runs along the unit vector (east, north), and is at most `most`
    metres long. It passes through furniture.
    """
    floor = 0
    for step in range(int(most / CELL)):
        cell = index(x + step * CELL * east), index(y + step * CELL * north)
        if log_odds[cell] < 0:
            floor = step + 1
        elif log_odds[cell] >= LIKELY_WALL and not marks[cell] & FURNITURE:
            break
    return floor * CELL
