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
"""Metres between the lines that are measured out to the left and the right."""
STRIP_EDGES = np.array([-20, -14, -9, -5, -2, 1, 4, 8, 13])
"""Those lines are averaged in strips, whose edges are so many rows ahead of the place."""
STRIPS = len(STRIP_EDGES) - 1
WALL_ROWS, WALL_RANK = 23, 5
"""A side's wall is as far away as the sixth shortest of its first 23 lines, which end beside it."""
MOST_WALL_METRES = 2.0
"""A wall that is further away counts as this far."""
RECESS_METRES = (-0.5, 1.0)
"""A line counts by how far it reaches beyond that wall, within these limits."""
LINES, LINES_METRES = 9, 0.5
"""So many lines are measured ahead and behind, up to so far to either side."""
NEARER, FURTHER = 3, 5
"""Which of those lines are kept, counted from the shortest."""
METRES_A_UNIT = 4.0
"""Lengths ahead and behind are divided by this, to be about as large as a strip's value."""

NEARBY_CELLS, GRADIENT_CELLS = 40, 4
"""The walls' direction is found within so many cells, from slopes over so many to either side."""
AGREEMENT = (0.3, 0.45)
"""A view is not turned if the normals agree less than the first, and fully from the second on."""
MOST_ASKEW = (math.radians(32), math.radians(40))
"""It is fully turned up to the first angle. From the second on, the course is just diagonal."""
ROOTS = np.sqrt(np.arange(256))

LEFT, RIGHT, AHEAD, BEHIND = range(4)
STARTS = np.cumsum([0, STRIPS + 1, STRIPS + 1, 2, 2])
"""Where each side's values start in a view, and where the last end."""
SIZE = int(STARTS[-1])
MIRROR = np.r_[STARTS[RIGHT] : STARTS[AHEAD], : STARTS[RIGHT], STARTS[AHEAD] : SIZE]
"""The order of the values in a view's mirror image."""


@kernel()
def along_walls(clearance: Array, x: float, y: float, course: float) -> float:
    """The direction in which to take a view: the course, turned to run along the nearby walls.

    In a slanting corridor a view square to the course would show nothing but its side. The walls'
    normals are the gradient of `clearance`, and are averaged modulo a right angle.
    """
    total, count, step = 0j, 1.0, GRADIENT_CELLS
    here_i, here_j = int(index(x)), int(index(y))
    for i in range(here_i - NEARBY_CELLS, here_i + NEARBY_CELLS + 1, step):
        for j in range(here_j - NEARBY_CELLS, here_j + NEARBY_CELLS + 1, step):
            if (step + 2) ** 2 <= clearance[i, j] <= (MAX_CLEARANCE - step) ** 2:
                east = ROOTS[clearance[i + step, j]] - ROOTS[clearance[i - step, j]]
                north = ROOTS[clearance[i, j + step]] - ROOTS[clearance[i, j - step]]
                normal = complex(east, north) / (2 * step)
                total += (normal * normal) * (normal * normal)
                count += 1
    total *= complex(math.cos(4 * course), -math.sin(4 * course))
    askew = math.atan2(total.imag, total.real) / 4
    # Both limits are soft, so that two robots seldom fall on different sides of one.
    agreement = (abs(total) / count - AGREEMENT[0]) / (AGREEMENT[1] - AGREEMENT[0])
    nearness = (MOST_ASKEW[1] - abs(askew)) / (MOST_ASKEW[1] - MOST_ASKEW[0])
    return course + askew * min(max(min(agreement, nearness), 0.0), 1.0)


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
            start, most = (x + ahead * east, y + ahead * north), MOST_WALL_METRES + RECESS_METRES[1]
            lengths[line] = _floor(log_odds, marks, *start, -sign * north, sign * east, most)
        wall = min(_ranked(lengths[:WALL_ROWS], WALL_RANK, 0.0), MOST_WALL_METRES)
        width += wall
        for strip in range(STRIPS):
            total = 0.0
            for row in range(STRIP_EDGES[strip], STRIP_EDGES[strip + 1]):
                recess = lengths[row - STRIP_EDGES[0]] - wall
                total += math.log(1 + min(max(recess, RECESS_METRES[0]), RECESS_METRES[1]))
            view[STARTS[side] + strip] = total / (STRIP_EDGES[strip + 1] - STRIP_EDGES[strip])
    view[STARTS[LEFT] + STRIPS] = view[STARTS[RIGHT] + STRIPS] = math.log(1 + width)

    # The lines ahead and behind keep to the middle two thirds of the floor beside the place.
    left = min(2 / 3 * _floor(log_odds, marks, x, y, -north, east, 1.0), LINES_METRES)
    right = min(2 / 3 * _floor(log_odds, marks, x, y, north, -east, 1.0), LINES_METRES)
    for side, sign in ((AHEAD, 1), (BEHIND, -1)):
        for line in range(LINES):
            aside = (left + right) * line / (LINES - 1) - right
            start = (x - aside * north, y + aside * east)
            lengths[line] = _floor(log_odds, marks, *start, sign * east, sign * north, SIGHT)
        view[STARTS[side]] = _ranked(lengths[:LINES], NEARER, -1.0) / METRES_A_UNIT
        view[STARTS[side] + 1] = _ranked(lengths[:LINES], FURTHER, -1.0) / METRES_A_UNIT
    return view


@kernel(forceinline=True)
def _ranked(values: Floats, rank: int, above: float) -> float:
    """Return the value with `rank` smaller ones, among those `above` a limit, or else infinity."""
    found = np.inf
    for value in values:
        no_larger = 0
        for other in values:
            no_larger += above < other <= value
        if no_larger > rank:
            found = min(found, value)
    return found


@kernel(forceinline=True)
def _floor(
    log_odds: Array, marks: Array, x: float, y: float, east: float, north: float, most: float
) -> float:
    """The metres along a unit vector to the last floor that has been seen before any wall.

    The line starts at (x, y), runs along (east, north), and is at most `most` metres long.
    """
    floor = 0
    for step in range(int(most / CELL)):
        cell = index(x + step * CELL * east), index(y + step * CELL * north)
        if log_odds[cell] < 0:
            floor = step + 1
        elif log_odds[cell] >= LIKELY_WALL and not marks[cell] & FURNITURE:
            break
    return floor * CELL
