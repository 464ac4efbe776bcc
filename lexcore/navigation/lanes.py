"""How a route goes on along a course: straight, but clear of the walls and through any gap.

The rule depends on nothing but the walls, the place and the course. So the leader can work out, on
its own grid, where the follower's route will run.

It is receding-horizon control. Dynamic programming finds the cheapest way over the next 1.6 m, on a
lattice of rows across the course, and only the step to the first row is taken. Moving sideways
costs, and so does being near a wall. Stopping costs most.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array
from lexcore._utils.jit import kernel
from lexcore.navigation.grid import CELL, MAX_CLEARANCE, index, squared_cells

STRIDE = 0.2
"""Metres along the course from one place of a route to the next, and between rows."""
ROWS = 8
"""The number of rows that are looked ahead."""
COLUMNS = 24
"""Cells to either side."""
SIDEWAYS_COST = 1.0 * CELL
"""For each column. Costs are thus in metres of swerving."""
STOPPING_COST = 0.25
"""For each row that is not reached."""
NEARNESS_COSTS = 0.2 * (1 - np.sqrt(np.minimum(np.arange(256) / MAX_CLEARANCE**2, 1))) ** 2
"""For a row, by the value of the clearance layer there. It is 0 from 0.75 m on."""
WALLS_GO_ON = 0.8
"""A row costs at least this share of what it would, if it had the walls beside the place."""
DISCOUNT = 0.97
"""For each row further ahead, so that a swerve comes as late as it can."""
GAP_METRES = 0.03
"""A lane leaves at least this between a wall and the robot's rim."""


def least_for_lane(radius: float) -> int:
    """The least value of a clearance layer at which a robot of `radius` metres has a lane.

    A clearance layer holds the squared distance from each cell to the nearest wall, in cells.
    """
    return squared_cells(radius + GAP_METRES)


@kernel()
def next_place(
    clearance: Array, least: int, x: float, y: float, course: float
) -> tuple[float, float, float]:
    """Return the x and y a stride further along the lane, and the metres swerved to get there.

    The lane runs from (x, y), in metres, on a `course` in radians. If the way is shut, the place is
    unchanged and the swerve is NaN. `clearance` is the grid's layer of squared cells to the nearest
    wall, and `least` is its least passable value.
    """
    east, north = math.cos(course), math.sin(course)
    is_open = True
    for row in range(ROWS + 1):
        ahead = index(x + row * STRIDE * east), index(y + row * STRIDE * north)
        is_open &= clearance[ahead] == MAX_CLEARANCE**2
    aside = 0.0 if is_open else _best_swerve(clearance, least, x, y, east, north)
    if math.isnan(aside):
        return x, y, aside
    return x + STRIDE * east - aside * north, y + STRIDE * north + aside * east, abs(aside)


@kernel()
def _best_swerve(
    clearance: Array, least: int, x: float, y: float, east: float, north: float
) -> float:
    """Return how many metres to the left the cheapest way first steps, or NaN to stop.

    The way starts at (x, y), in metres, along the unit vector (east, north). `clearance` is the
    grid's layer of squared cells to the nearest wall, and `least` is its least passable value.
    """
    width = 2 * COLUMNS + 1
    to_go, nearness = np.zeros(width), np.empty(width)
    # A place that is itself too near a wall may still be left.
    passable = max(min(least, clearance[index(x), index(y)]), 1)
    beside = np.empty(width, np.uint8)
    for column in range(width):
        aside = (column - COLUMNS) * CELL
        beside[column] = clearance[index(x - aside * north), index(y + aside * east)]

    for row in range(ROWS, 0, -1):
        for column in range(width):
            aside = (column - COLUMNS) * CELL
            at_x = x + row * STRIDE * east - aside * north
            at_y = y + row * STRIDE * north + aside * east
            value = clearance[index(at_x), index(at_y)]
            # A few sonars see no wall until it is beside them, so those walls are taken to go on.
            cost = max(NEARNESS_COSTS[value], WALLS_GO_ON * NEARNESS_COSTS[beside[column]])
            nearness[column] = cost if value >= least else np.inf
        # From a cell of this row: go on or stop, perhaps after moving sideways within the row.
        stopping = (ROWS - row) * STOPPING_COST
        for column in range(width):
            is_free = nearness[column] < np.inf
            to_go[column] = min(DISCOUNT * to_go[column], stopping) if is_free else np.inf
        for column in range(1, width):
            if nearness[column] < np.inf:
                to_go[column] = min(to_go[column], to_go[column - 1] + SIDEWAYS_COST)
        for column in range(width - 2, -1, -1):
            if nearness[column] < np.inf:
                to_go[column] = min(to_go[column], to_go[column + 1] + SIDEWAYS_COST)
        for column in range(width):
            to_go[column] += nearness[column]

    # Choose the column in which to leave the first row.
    best, least_cost = np.nan, ROWS * STOPPING_COST
    for side in (1, -1):
        for columns in range(COLUMNS + 1):
            column = COLUMNS + side * columns
            if columns and beside[column] < passable:
                break
            cost = columns * SIDEWAYS_COST + DISCOUNT * to_go[column]
            if cost < least_cost:
                best, least_cost = side * columns * CELL, cost
    return best
