"""How a robot keeps a course: straight on, in the nearest lane that is long and roomy.

The rule depends on nothing but the place and the course. So a speaker can work out, on its own
grid, where a hearer would drive.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.navigation.local_map import CELL, WALL, Pose, cell_at, to_wall

LOOK_AHEAD = 24
"""Cells of the grid, as are the next three. No lane counts as longer."""
MAX_SWERVE = 20
"""To either side."""
NARROW, ROOMY = 3, 10
"""Half the width of a lane that will just do, and of an ample one."""
MIN_LANE = 6
"""A shorter lane leads nowhere."""
LENGTH_PER_SWERVE = 0.35
"""Cells of length that a lane must gain for each cell aside."""
AIM = 0.5
"""Metres ahead at which a robot joins its lane."""
CLEARANCE = 0.135
"""Metres from its centre that a robot keeps clear."""


@kernel()
def lane(cells: Array, x: float, y: float, course: float) -> tuple[float, float]:
    """Where to aim, in metres ahead and to the left. Ahead is negative if the way is shut."""
    east, north, middle = math.cos(course), math.sin(course), MAX_SWERVE + ROOMY
    lengths = np.empty(2 * middle + 1, np.int64)  # Free cells ahead, in columns from right to left.
    # Mostly, its own lane is as good as any can be.
    if _measure(cells, x, y, east, north, -ROOMY, ROOMY, lengths) == LOOK_AHEAD:
        return AIM, 0.0
    # How far it could move to either side.
    left = right = MAX_SWERVE + NARROW + 1
    for row in range(-2, 3):
        at_x, at_y = x + row * CELL * east, y + row * CELL * north
        left = to_wall(cells, at_x, at_y, -north, east, left)
        right = to_wall(cells, at_x, at_y, north, -east, right)
    left, right = max(left - NARROW - 1, 0), max(right - NARROW - 1, 0)
    _measure(cells, x, y, east, north, ROOMY + 1, ROOMY + left, lengths)
    _measure(cells, x, y, east, north, -ROOMY - right, -ROOMY - 1, lengths)
    # A lane's worth is its mean length over all widths.
    best, best_worth = 0, -np.inf
    for aside in range(-right, left + 1):
        length, total = _shortest(lengths, aside - NARROW, aside + NARROW), 0
        if length < MIN_LANE:
            continue
        for width in range(NARROW, ROOMY + 1):
            length = min(length, lengths[middle + aside - width], lengths[middle + aside + width])
            total += length
        worth = total / (ROOMY - NARROW + 1) - LENGTH_PER_SWERVE * abs(aside)
        if worth > best_worth:
            best, best_worth = aside, worth
    if best_worth == -np.inf:
        return -1.0, 0.0
    # Join that lane before whatever lies between it and the robot.
    crossed = _shortest(lengths, min(best - NARROW, -2), max(best + NARROW, 2))
    return min(max(crossed - NARROW, 1) * CELL, AIM), best * CELL


@kernel()
def imagine_step(
    cells: Array, x: float, y: float, course: float, stride: float
) -> tuple[float, float, float]:
    """Where a robot is a `stride` further on, and how far it swerved: NaN if it is stopped."""
    ahead, aside = lane(cells, x, y, course)
    if ahead < 0:
        return x, y, np.nan
    aside *= min(stride / ahead, 1.0)
    east, north = math.cos(course), math.sin(course)
    return x + stride * east - aside * north, y + stride * north + aside * east, abs(aside)


@kernel()
def room_ahead(cells: Array, pose: Pose, beams: Floats, ranges: Floats32) -> float:
    """The obstacle stop: the metres that are clear ahead, by the grid and by the latest ranges."""
    east, north, room = math.cos(pose[2]), math.sin(pose[2]), 1.0
    for column in range(-2, 3):
        for row in range(1, 7):
            ahead, aside = row * CELL, column * CELL
            x, y = pose[0] + ahead * east - aside * north, pose[1] + ahead * north + aside * east
            if cells[cell_at(x, y)] == WALL:
                room = min(room, ahead - math.sqrt(CLEARANCE**2 - aside**2))
    for beam in range(len(beams)):
        if 0 < ranges[beam] < 0.5:
            ahead = beams[beam, 0] + ranges[beam] * math.cos(beams[beam, 2])
            aside = beams[beam, 1] + ranges[beam] * math.sin(beams[beam, 2])
            if ahead > 0.02 and abs(aside) < CLEARANCE:
                room = min(room, ahead - math.sqrt(CLEARANCE**2 - aside**2))
    return max(room, 0.0)


@kernel()
def _measure(
    cells: Array, x: float, y: float, east: float, north: float, first: int, last: int,
    lengths: Ints,
) -> int:  # fmt: skip
    """Fills in the free length of these columns, counted to the left, and gives the least."""
    least = LOOK_AHEAD
    for column in range(first, last + 1):
        at_x, at_y = x - column * CELL * north, y + column * CELL * east
        lengths[MAX_SWERVE + ROOMY + column] = length = to_wall(
            cells, at_x, at_y, east, north, LOOK_AHEAD
        )
        least = min(least, length)
    return least


@kernel()
def _shortest(lengths: Ints, first: int, last: int) -> int:
    least = LOOK_AHEAD
    for column in range(first, last + 1):
        least = min(least, lengths[MAX_SWERVE + ROOMY + column])
    return least
