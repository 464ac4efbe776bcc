"""What a place looks like to a robot on a course: the floor to either side, and the way ahead.

A view is read from the robot's own grid, square to its course. So it has one form for any sensor,
and does not depend on how the robot happens to stand. Each value is log(1 + metres).
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats32
from lexcore._utils.jit import kernel
from lexcore.navigation.local_map import CELL, FREE, WALL, cell_at, to_wall

STEP = 0.1
"""Metres along a course from one view to the next."""
STRIP_EDGES = np.array([-21, -15, -10, -6, -3, 0, 3, 7, 12])
"""The edges of the strips that run out to either side, in steps ahead."""
WIDTH = 3.0
"""Metres that a strip reaches."""
AHEAD = np.array([1.2, 2.4, 3.8, 6.0])
"""The way ahead is given once up to each of these metres."""
STRIPS_A_SIDE = len(STRIP_EDGES) - 1
SIZE = 2 * STRIPS_A_SIDE + len(AHEAD)
MIRROR = np.r_[STRIPS_A_SIDE : 2 * STRIPS_A_SIDE, :STRIPS_A_SIDE, 2 * STRIPS_A_SIDE : SIZE]
"""The order of the values in a view's mirror image."""
ASIDE = 0.25
"""Metres by which another robot may pass to one side."""


@kernel()
def view_at(cells: Array, x: float, y: float, course: float) -> Floats32:
    """The strips to the left, those to the right, and the way ahead."""
    east, north, view = math.cos(course), math.sin(course), np.empty(SIZE, np.float32)
    # A strip is the mean of its rows, each as long as the floor seen before a wall.
    for side in range(2):
        across, up = (CELL * north, -CELL * east) if side else (-CELL * north, CELL * east)
        for strip in range(STRIPS_A_SIDE):
            total = 0.0
            for row in range(STRIP_EDGES[strip], STRIP_EDGES[strip + 1]):
                at_x, at_y, floor = x + row * STEP * east, y + row * STEP * north, 0
                for step in range(int(WIDTH / CELL)):
                    kind = cells[cell_at(at_x + step * across, at_y + step * up)]
                    if kind == WALL:
                        break
                    floor = step + 1 if kind == FREE else floor
                total += math.log(1 + floor * CELL)
            view[side * STRIPS_A_SIDE + strip] = total / (
                STRIP_EDGES[strip + 1] - STRIP_EDGES[strip]
            )
    # The way ahead is the median of five lines, since a stray echo may lie across one or two.
    ways, most = np.empty(5, np.int64), int(AHEAD[-1] / CELL)
    for n in range(5):
        aside = (n - 2) * CELL
        way, at = to_wall(cells, x - aside * north, y + aside * east, east, north, most), n
        while at and ways[at - 1] > way:
            ways[at], at = ways[at - 1], at - 1
        ways[at] = way
    for n, far in enumerate(AHEAD):
        view[2 * STRIPS_A_SIDE + n] = math.log(1 + min(ways[2] * CELL, far))
    return view
