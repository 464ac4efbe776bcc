"""Lanes: how a route goes on along a course, clear of the walls and through any gap.

A *course* is a direction in radians. A *lane* is the line that a robot drives when it holds a
course, and steps sideways only where walls make it. Its places are a *stride* of 0.2 m apart.

The rule depends on nothing but the walls, the place and the course. So the leader can work out, on
its own grid, where the follower's route will run.

It is receding-horizon control. Dynamic programming finds the cheapest way over the next 1.6 m, on a
lattice of rows across the course, and only the step to the first row is taken. Moving sideways
costs, and so does being near a wall. Stopping costs most. Costs are counted in metres of sideways
movement.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array
from lexcore._utils.jit import kernel
from lexcore.navigation.grid import CELL, MAX_CLEARANCE, index, squared_cells

STRIDE_METRES = 0.2
"""The distance along the course from one place of a route to the next, and between rows."""
ROWS_AHEAD = 8
"""The number of rows that are looked ahead."""
COLUMNS_ASIDE = 24
"""The lattice has this many columns to either side, each one cell of the grid wide."""
SIDEWAYS_COST_METRES = 1.0 * CELL
"""The cost of moving sideways by one column."""
STOPPING_COST_METRES = 0.25
"""The cost of each row that is not reached."""
NEARNESS_COSTS_METRES = 0.2 * (1 - np.sqrt(np.minimum(np.arange(256) / MAX_CLEARANCE**2, 1))) ** 2
"""The cost of a row, indexed by the squared cells to the nearest wall. It is 0 from 0.75 m on."""
SIDE_WALL_SHARE = 0.8
"""A row costs at least this share of what it would, if the walls beside the start went on to it."""
DISCOUNT_PER_ROW = 0.97
"""Each row further ahead counts less by this factor, so that a swerve comes as late as it can."""
GAP_METRES = 0.03
"""A lane leaves at least this between a wall and the robot's rim."""


def least_for_lane(radius: float) -> int:
    """Return the least value of a clearance layer at which a robot of `radius` metres can pass.

    A clearance layer holds the squared distance from each cell to the nearest wall, in cells.
    """
    return squared_cells(radius + GAP_METRES)


@kernel()
def next_place(
    clearance: Array, min_clearance: int, x: float, y: float, course: float
) -> tuple[float, float, float]:
    """Return the x and y a stride further along the lane, and the metres swerved to get there.

    The lane runs from (x, y), in metres, on a `course` in radians. If the way is shut, the place is
    unchanged and the swerve is NaN. `clearance` is the grid's layer of squared cells to the nearest
    wall, and `min_clearance` is its least passable value.
    """
    east, north = math.cos(course), math.sin(course)
    is_open = True
    for row in range(ROWS_AHEAD + 1):
        ahead = index(x + row * STRIDE_METRES * east), index(y + row * STRIDE_METRES * north)
        is_open &= clearance[ahead] == MAX_CLEARANCE**2
    aside = 0.0 if is_open else _best_swerve(clearance, min_clearance, x, y, east, north)
    if math.isnan(aside):
        return x, y, aside
    return (
        x + STRIDE_METRES * east - aside * north,
        y + STRIDE_METRES * north + aside * east,
        abs(aside),
    )


@kernel()
def _best_swerve(
    clearance: Array, min_clearance: int, x: float, y: float, east: float, north: float
) -> float:
    """Return how many metres to the left the cheapest way first steps, or NaN to stop.

    The way starts at (x, y), in metres, along the unit vector (east, north). `clearance` is the
    grid's layer of squared cells to the nearest wall, and `min_clearance` is its least passable
    value.
    """
    width = 2 * COLUMNS_ASIDE + 1
    cost_to_go, nearness = np.zeros(width), np.empty(width)
    # A place that is itself too near a wall may still be left.
    passable = max(min(min_clearance, clearance[index(x), index(y)]), 1)
    beside = np.empty(width, np.uint8)
    for column in range(width):
        aside = (column - COLUMNS_ASIDE) * CELL
        beside[column] = clearance[index(x - aside * north), index(y + aside * east)]

    for row in range(ROWS_AHEAD, 0, -1):
        for column in range(width):
            aside = (column - COLUMNS_ASIDE) * CELL
            at_x = x + row * STRIDE_METRES * east - aside * north
            at_y = y + row * STRIDE_METRES * north + aside * east
            value = clearance[index(at_x), index(at_y)]
            # A few sonars see no wall until it is beside them, so those walls are taken to go on.
            cost = max(
                NEARNESS_COSTS_METRES[value],
                SIDE_WALL_SHARE * NEARNESS_COSTS_METRES[beside[column]],
            )
            nearness[column] = cost if value >= min_clearance else np.inf
        # From a cell of this row: go on or stop, perhaps after moving sideways within the row.
        stopping = (ROWS_AHEAD - row) * STOPPING_COST_METRES
        for column in range(width):
            is_free = nearness[column] < np.inf
            cost_to_go[column] = (
                min(DISCOUNT_PER_ROW * cost_to_go[column], stopping) if is_free else np.inf
            )
        for column in range(1, width):
            if nearness[column] < np.inf:
                cost_to_go[column] = min(
                    cost_to_go[column], cost_to_go[column - 1] + SIDEWAYS_COST_METRES
                )
        for column in range(width - 2, -1, -1):
            if nearness[column] < np.inf:
                cost_to_go[column] = min(
                    cost_to_go[column], cost_to_go[column + 1] + SIDEWAYS_COST_METRES
                )
        for column in range(width):
            cost_to_go[column] += nearness[column]

    # Choose the column in which to leave the first row.
    best, least_cost = np.nan, ROWS_AHEAD * STOPPING_COST_METRES
    for side in (1, -1):
        for columns in range(COLUMNS_ASIDE + 1):
            column = COLUMNS_ASIDE + side * columns
            if columns and beside[column] < passable:
                break
            cost = columns * SIDEWAYS_COST_METRES + DISCOUNT_PER_ROW * cost_to_go[column]
            if cost < least_cost:
                best, least_cost = side * columns * CELL, cost
    return best
