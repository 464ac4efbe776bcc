"""What a place looks like to a robot on a course: the floor to either side, and what lies ahead.

A view is read from the robot's own grid, square to its course. So it has one form for any sensor,
and does not depend on how the robot happens to stand. A near value is log(1 + metres). The vista is
what sets places apart in a plain corridor or a hall, for a sensor that reaches so far.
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
VISTA = np.arange(3.0, 12.0)
"""Metres ahead at which bands begin, each a metre deep."""
FAN_STEP, FAN_RAYS = math.radians(3), 21
"""Of the lines of sight that cross them."""
OPEN = 1.5
"""Metres of floor across a band, from which on it counts as wholly open."""
STRIPS_A_SIDE = len(STRIP_EDGES) - 1
NEAR = 2 * STRIPS_A_SIDE + len(AHEAD)
SIZE = NEAR + len(VISTA)
MIRROR = np.r_[STRIPS_A_SIDE : 2 * STRIPS_A_SIDE, :STRIPS_A_SIDE, 2 * STRIPS_A_SIDE : SIZE]
"""The order of the values in a view's mirror image."""
ASIDE = 0.25
"""Metres by which another robot may pass to one side."""


@kernel()
def view_at(cells: Array, x: float, y: float, course: float) -> Floats32:
    """The strips to the left, those to the right, the way ahead, and the vista."""
    east, north, view = math.cos(course), math.sin(course), np.empty(SIZE, np.float32)
    # A strip is the mean of its rows, each as long as the floor seen before a wall.
    for side in range(2):
        across, up = (north, -east) if side else (-north, east)
        for strip in range(STRIPS_A_SIDE):
            total = 0.0
            for row in range(STRIP_EDGES[strip], STRIP_EDGES[strip + 1]):
                at_x, at_y = x + row * STEP * east, y + row * STEP * north
                total += math.log(1 + _floor_seen(cells, at_x, at_y, across, up, WIDTH))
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
    # The vista is how open each band is, from 0 to 1. A glimpse through a gap counts for little.
    view[NEAR:] = 0
    for ray in range(FAN_RAYS):
        bearing = course + (ray - FAN_RAYS // 2) * FAN_STEP
        floor = _floor_seen(cells, x, y, math.cos(bearing), math.sin(bearing), VISTA[-1] + 1)
        for n, far in enumerate(VISTA):
            width = min(max(floor - far, 0.0), 1.0) * far * FAN_STEP
            view[NEAR + n] = min(view[NEAR + n] + width / OPEN, 1.0)
    return view


@kernel(inline="always")
def _floor_seen(cells: Array, x: float, y: float, east: float, north: float, most: float) -> float:
    """The metres along a unit vector to the last floor that was seen before any wall."""
    floor, east, north = 0, CELL * east, CELL * north
    for step in range(int(most / CELL)):
        kind = cells[cell_at(x + step * east, y + step * north)]
        if kind == WALL:
            break
        floor = step + 1 if kind == FREE else floor
    return floor * CELL
