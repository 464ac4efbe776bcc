"""The way round what stands between a robot and a place: A* on its grid (Hart et al., 1968).

The grid's layers are indexed [x, y], in cells of 0.05 m. `log_odds` is below 0 where floor has been
seen. `clearance` holds the squared cells to the nearest obstacle, and `wall_clearance` the same
without furniture. `least` and `ample` are in squared cells too. Points and ways are (x, y) in
metres from the robot's start.
"""

import heapq
import math

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore._utils.jit import kernel
from lexcore.navigation.grid import CELL, SIDE, index, least_clearance, middle

Point = tuple[float, float]

NEARNESS_COST = 6.0
"""A step right beside an obstacle costs this many steps more than one in the open."""
UNKNOWN_COST = 1.0
"""And one on floor that has not been seen, this many."""
SHORTFALL_COST = 3.0
"""A way that ends short of its goal costs this many steps for each that it lacks."""
PARTS_OF_A_STEP = 1024
"""Estimates of a way's cost are kept to one part in so many of a step."""
NEIGHBOURS = np.array([(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j])


@kernel()
def find_way(
    log_odds: Array, clearance: Array, wall_clearance: Array, least: int, ample: int,
    start: Point, goal: Point, tolerance: float, margin: float,
) -> Floats:  # fmt: skip
    """The middles of the cells on the cheapest way, (cells, 2). There are none if there is no way.

    The way ends within `tolerance` metres of `goal`, with no wall between. It keeps within
    `margin` metres of the rectangle that `start` and `goal` span. It uses cells whose clearance is
    `least` or more, and prefers those with `ample`. From a tighter place it may only get clearer.
    """
    cells = int(margin / CELL)
    west = max(int(index(min(start[0], goal[0]))) - cells, 0)
    south = max(int(index(min(start[1], goal[1]))) - cells, 0)
    width = min(int(index(max(start[0], goal[0]))) + cells, SIDE) - west
    height = min(int(index(max(start[1], goal[1]))) + cells, SIDE) - south
    costs = np.full((width, height), np.inf, np.float32)
    came_by = np.full((width, height), -1, np.int8)
    goal_i, goal_j = int(index(goal[0])) - west, int(index(goal[1])) - south
    i, j = int(index(start[0])) - west, int(index(start[1])) - south
    costs[i, j] = 0
    frontier = [_entry(0.0, i, j)]
    step_costs = np.ones(256)  # For each value of the clearance.
    for value in range(ample):
        step_costs[value] += NEARNESS_COST * (1 - value / ample) ** 2
    best, best_cost = (-1, -1), np.inf
    while frontier:
        estimate, i, j = _unpacked(heapq.heappop(frontier))
        if estimate >= best_cost:
            break
        to_goal = math.sqrt((i - goal_i) ** 2 + (j - goal_j) ** 2)
        if estimate > costs[i, j] + to_goal + 1e-3:
            continue  # It has been reached more cheaply since.
        ending = costs[i, j] + SHORTFALL_COST * to_goal
        if to_goal * CELL <= tolerance and ending < best_cost:
            here = middle(west + i), middle(south + j)
            if least_clearance(wall_clearance, *here, *goal) or to_goal < 2:
                best, best_cost = (i, j), ending

        passable = min(least, clearance[west + i, south + j] + 1)
        for n in range(len(NEIGHBOURS)):
            to_i, to_j = i + NEIGHBOURS[n, 0], j + NEIGHBOURS[n, 1]
            if not (0 <= to_i < width and 0 <= to_j < height):
                continue
            # Unsigned indices spare Numba its check for negative ones.
            in_window = np.uintp(to_i), np.uintp(to_j)
            on_grid = np.uintp(west + to_i), np.uintp(south + to_j)
            value = clearance[on_grid]
            if value < passable:
                continue
            step = step_costs[value] + UNKNOWN_COST * (log_odds[on_grid] >= 0)
            is_diagonal = to_i != i and to_j != j
            cost = np.float32(costs[i, j] + step * (math.sqrt(2) if is_diagonal else 1.0))
            if cost < costs[in_window]:
                costs[in_window], came_by[in_window] = cost, n
                to_goal = math.sqrt((to_i - goal_i) ** 2 + (to_j - goal_j) ** 2)
                heapq.heappush(frontier, _entry(float(cost) + to_goal, to_i, to_j))
    return _traced_back(came_by, best[0], best[1], west, south)


@kernel(forceinline=True)
def _entry(estimate: float, i: int, j: int) -> int:
    """Pack an estimated cost and its cell (i, j) into one number, which sorts by the estimate.

    A heap of numbers is much quicker than one of tuples. The estimate, in steps, is rounded
    down a little.
    """
    return (int(estimate * PARTS_OF_A_STEP) << 32) + (i << 16) + j


@kernel(forceinline=True)
def _unpacked(entry: int) -> tuple[float, int, int]:
    """Return the estimated cost, and the cell's i and j, that `_entry` packed into a number."""
    return (entry >> 32) / PARTS_OF_A_STEP, (entry >> 16) & 0xFFFF, entry & 0xFFFF


@kernel()
def _traced_back(came_by: Array, i: int, j: int, west: int, south: int) -> Floats:
    """Return the way that ends in cell (i, j), as (cells, 2) metres. It is empty if i is -1.

    `came_by` covers a window of the grid whose corner is cell (west, south). It has the number of
    the move in `NEIGHBOURS` that reached each cell, or -1 at the start.
    """
    count, at_i, at_j = int(i >= 0), i, j
    while count and came_by[at_i, at_j] >= 0:
        move = NEIGHBOURS[came_by[at_i, at_j]]
        count, at_i, at_j = count + 1, at_i - move[0], at_j - move[1]
    way = np.empty((count, 2))
    for step in range(count - 1, -1, -1):
        way[step, 0], way[step, 1] = middle(west + i), middle(south + j)
        n = came_by[i, j]
        i, j = i - NEIGHBOURS[n, 0], j - NEIGHBOURS[n, 1]
    return way


@kernel()
def aim_on(way: Floats, clearance: Array, ample: int, x: float, y: float, ahead: int) -> int:
    """Return the number of the cell of `way`, (cells, 2) metres, to steer for from (x, y).

    It is the furthest of the first `ahead` cells to which a straight line is nearly as clear as the
    way itself. A `clearance` above `ample`, in squared cells, counts as no better.
    """
    aim, tightest = min(2, len(way) - 1), ample
    for n in range(min(ahead, len(way))):
        tightest = min(tightest, clearance[index(way[n, 0]), index(way[n, 1])])
        if n > aim and least_clearance(clearance, x, y, way[n, 0], way[n, 1]) >= 0.85 * tightest:
            aim = n
    return aim
