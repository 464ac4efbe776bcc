"""Cutting a drive into legs: the fewest courses on which a hearer would keep near the same path.

The speaker imagines a robot that keeps its lane on the speaker's own grid, and two more that set
out a little to either side. A leg costs 1, and more if they spread out or must swerve. The cheapest
chain of legs is found by dynamic programming. Its states are the points of the path, each with the
course on which it is reached.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints
from lexcore._utils.jit import kernel
from lexcore.navigation.lanes import NARROW, imagine_step
from lexcore.navigation.local_map import CELL, WALL, cell_at, to_wall
from lexcore.navigation.views import ASIDE

COURSES = 8
EIGHTH = math.tau / COURSES
STRIDE = 0.2
"""Metres between the points of a path, and between the places where a leg may end."""
MIN_STRIDES, MAX_STRIDES = 3, 250
"""In a leg."""
MAX_STRAY = 1.1
"""Metres from the path."""
SLANT_PRICE = 0.5
"""For a course that is diagonal to the walls."""
SWERVE_PRICE, LURCH_PRICE = 0.6, 4.0
"""For the metres swerved in a stride, and their square: few beams may not find a gap far aside."""
SPREAD_PRICE = 3.0
"""For each metre by which the imagined robots have spread out at the leg's end."""
STRAY_PRICE, MISS_PRICE = 0.3, 3.0
"""For the squared metres from a turn to the path, and from the last leg's end to the goal."""
HOPELESS = 1.2
"""A chain is dropped if it costs so much more than another that has got as far."""

CHAIN = np.dtype(
    [("cost", "f8"), ("x", "f8"), ("y", "f8"), ("eighths", "i8"), ("strides", "i8"), ("from", "i8")]
)
"""The cheapest chain to a state: where it ends, its last leg, and the state that this left."""


class Segment(NamedTuple):
    """Where a leg lies on the speaker's grid."""

    x: float
    y: float
    point: int
    """Of the path, beside that start."""
    eighths: int
    """Its course, to the left of the walls' direction."""
    metres: float


def cut(cells: Array, path: Floats, walls: float) -> list[Segment]:
    """`path` is (points, 2), a stride apart. `walls` is their direction."""
    chains = np.zeros(len(path) * COURSES + 1, CHAIN)  # The last state is the goal.
    chains["cost"] = np.inf
    chains[0] = (0.0, *path[0], -1, 0, 0)
    _search(cells, path, walls, chains)
    segments, chain = [], chains[-1]
    while chain["strides"]:
        *_, eighths, strides, state = chain.item()
        chain = chains[state]
        segments.append(
            Segment(chain["x"], chain["y"], state // COURSES, eighths, strides * STRIDE)
        )
    return segments[::-1]


def imagine(
    cells: Array, path: Floats, leg: Segment, course: float, steps: int, step: float
) -> tuple[Floats, Ints]:
    """The three robots' places on a leg, (steps, 3, 2), and the point of the path beside each."""
    places, points = np.empty((steps, 3, 2)), np.empty(steps, np.int64)
    robots, point = _set_out(cells, leg.x, leg.y, course), leg.point
    for n in range(steps):
        point, _ = _nearest_point(path, point, robots[0, 0], robots[0, 1])
        places[n], points[n] = robots, point
        _advance(cells, course, step, robots)
    return places, points


@kernel()
def _search(cells: Array, path: Floats, walls: float, chains: Array) -> None:
    """Extends each chain that may still win, on each new course that leads along the path."""
    cheapest = np.full(len(path), np.inf)
    for state in range(len(chains) - 1):
        chain, point = chains[state], state // COURSES
        limit = min(cheapest[point] + HOPELESS, chains[-1]["cost"] - 1)
        if chain["cost"] == np.inf or chain["cost"] > limit:
            continue
        onward = min(point + 6, len(path) - 1)
        bearing = math.atan2(path[onward, 1] - chain["y"], path[onward, 0] - chain["x"])
        for eighths in range(COURSES):
            course = walls + eighths * EIGHTH
            if eighths != chain["eighths"] and math.cos(course - bearing) >= 0.2:
                _extend(cells, path, chains, cheapest, state, eighths, course)


@kernel()
def _extend(
    cells: Array, path: Floats, chains: Array, cheapest: Floats, state: int, eighths: int,
    course: float,
) -> None:  # fmt: skip
    """Drives one leg for as long as it keeps near the path. `cheapest` is by point of the path."""
    robots = _set_out(cells, chains[state]["x"], chains[state]["y"], course)
    spent = chains[state]["cost"] + 1 + SLANT_PRICE * (eighths % 2)
    first = point = state // COURSES
    for strides in range(1, MAX_STRIDES):
        swerved = _advance(cells, course, STRIDE, robots)
        x, y = robots[0, 0], robots[0, 1]
        point, stray = _nearest_point(path, point, x, y)
        spent += swerved * (SWERVE_PRICE + LURCH_PRICE * swerved)
        if not (stray < MAX_STRAY and spent < cheapest[point] + HOPELESS + 1):
            return
        if strides < MIN_STRIDES:
            continue
        cost = spent + min(SPREAD_PRICE * max(_spread(robots) - ASIDE - 0.05, 0), 2)
        # The route may end here, unless the goal is only near through a wall.
        miss = max(math.hypot(x - path[-1, 0], y - path[-1, 1]), (len(path) - point) * STRIDE - 2)
        _offer(chains[-1], cost + MISS_PRICE * miss**2, x, y, eighths, strides, state)
        # Or it may turn here.
        if point > first:
            cost += STRAY_PRICE * stray**2
            _offer(chains[point * COURSES + eighths], cost, x, y, eighths, strides, state)
            cheapest[point] = min(cheapest[point], cost)


@kernel(inline="always")
def _offer(
    chain: Array, cost: float, x: float, y: float, eighths: int, strides: int, state: int
) -> None:
    if cost < chain["cost"]:
        chain["cost"], chain["x"], chain["y"] = cost, x, y
        chain["eighths"], chain["strides"], chain["from"] = eighths, strides, state


@kernel()
def _set_out(cells: Array, x: float, y: float, course: float) -> Floats:
    """(3, 2): one robot at the place itself, and one to each side as far as there is room."""
    robots = np.empty((3, 2))
    for robot, side in enumerate((0.0, 1.0, -1.0)):
        east, north = -side * math.sin(course), side * math.cos(course)
        room = to_wall(cells, x, y, east, north, round(ASIDE / CELL) + NARROW + 1) - NARROW - 1
        robots[robot, 0] = x + max(room, 0) * CELL * east
        robots[robot, 1] = y + max(room, 0) * CELL * north
    return robots


@kernel()
def _advance(cells: Array, course: float, stride: float, robots: Floats) -> float:
    """Moves all three on, and says how far the first swerved: NaN if it was stopped."""
    swerved = 0.0
    for robot in range(2, -1, -1):
        x, y, swerved = imagine_step(cells, robots[robot, 0], robots[robot, 1], course, stride)
        robots[robot, 0], robots[robot, 1] = x, y
    return np.nan if cells[cell_at(robots[0, 0], robots[0, 1])] == WALL else swerved


@kernel()
def _nearest_point(path: Floats, first: int, x: float, y: float) -> tuple[int, float]:
    """The nearest of the path's next few points from `first` on, and the metres to it."""
    best, least = first, np.inf
    for point in range(first, min(first + 8, len(path))):
        square = (path[point, 0] - x) ** 2 + (path[point, 1] - y) ** 2
        if square < least:
            best, least = point, square
    return best, math.sqrt(least)


@kernel()
def _spread(robots: Floats) -> float:
    left = math.hypot(robots[1, 0] - robots[0, 0], robots[1, 1] - robots[0, 1])
    return max(left, math.hypot(robots[2, 0] - robots[0, 0], robots[2, 1] - robots[0, 1]))
