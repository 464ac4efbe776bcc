"""Cutting a drive into legs: the fewest courses on which a hearer would keep near the same path.

A *leg* is a stretch on one course, and the *hearer* is the robot that will follow the route. It
will keep to a *lane*: the line that holds a course while staying clear of the walls. To *swerve* is
to move sideways from that course.

The leader imagines a robot that keeps its lane on the leader's own grid, and two more that set out
a little to either side. A leg has a price, and costs more if they spread out or must swerve. Costs
have no unit: a plain leg usually costs 1. `prices` has the cost of a leg, and the extra for a
diagonal one. The cheapest chain of legs is found by dynamic programming. Its states are the points
of the path, each with the course on which it is reached.

`path` is the drive, as (points, 2) in metres, with its points a stride of 0.2 m apart. `clearance`
is the grid's layer of squared cells to the nearest wall, and `min_clearance` is its least value at
which a robot can pass. `walls` is the direction of the building's walls in radians. A course is
given as `course` in radians, or as `eighths` of a circle to the left of `walls`. State number n is
the path's point n // 8, reached on the course n % 8.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints
from lexcore._utils.jit import kernel
from lexcore.navigation.grid import CELL, index
from lexcore.navigation.lanes import STRIDE_METRES, next_place
from lexcore.navigation.sentences import EIGHTH

COURSES = 8
"""The number of directions that a leg may have."""
MIN_STRIDES = 3
"""The length of the shortest leg."""
MAX_STRIDES = 250
"""Every leg is shorter than this."""
ASIDE_METRES = 0.3
"""The two other imagined robots set out this far to either side."""
MAX_STRAY_METRES = 1.1
"""A leg may be this far from the path."""
SLANT_COST = 0.5
"""The extra cost of a leg that is diagonal to the walls, if both robots have scanners."""
FEW_BEAMS_SLANT_COST = 1.3
"""That extra cost if either has only sonars, which hear next to nothing of walls at a slant."""
SWERVE_COST_PER_METRE = 0.6
"""The cost of moving sideways."""
SWERVE_COST_PER_SQUARE_METRE = 3.0
"""The cost of the square of one stride's swerve, since a hearer may not find a gap far aside."""
SPREAD_COST_PER_METRE = 3.0
"""The cost of the distance by which the imagined robots have spread out at a leg's end."""
MAX_SPREAD_COST = 2.0
"""Their spreading out costs no more than this."""
STRAY_COST_PER_SQUARE_METRE = 0.3
"""The cost of the squared distance from a turn to the path."""
MISS_LEGS_PER_SQUARE_METRE = 7.0
"""The cost of the squared distance from the last leg's end to the goal. It is counted in prices of
a leg, so that dear legs are never saved by stopping short."""
PRUNING_MARGIN_LEGS = 1.2
"""A chain is dropped if it costs so many legs more than another that has got as far."""

CHAIN = np.dtype(
    [("cost", "f8"), ("x", "f8"), ("y", "f8"), ("eighths", "i8"), ("strides", "i8"), ("from", "i8")]
)
"""The cheapest chain to a state: where it ends, its last leg, and the state that this left."""


class Prices(NamedTuple):
    """What a leg costs before any swerving."""

    leg: float
    """Usually 1. At a higher price, a route has fewer legs, which keep less near to the path."""
    slant: float
    """The extra cost of a course that is diagonal to the walls."""


class Segment(NamedTuple):
    """Where a leg lies on the leader's grid. It starts at (x, y), in metres."""

    x: float
    y: float
    point: int
    """The number of the path's point beside that start."""
    eighths: int
    """Its course, to the left of the walls' direction."""
    strides: int


def cut(
    clearance: Array, min_clearance: int, path: Floats, walls: float, prices: Prices
) -> list[Segment]:
    """Cut the drive `path`, (points, 2) metres, into its cheapest chain of legs.

    It returns them in the order of driving, or an empty list if no leg fits. `clearance` is the
    grid's layer of squared cells to the nearest wall, and `min_clearance` its least passable value.
    `walls` is the walls' direction in radians.
    """
    chains = np.zeros(len(path) * COURSES + 1, CHAIN)  # The last state is the goal.
    chains["cost"] = np.inf
    chains[0] = (0.0, *path[0], -1, 0, 0)
    _search(clearance, min_clearance, path, walls, prices, chains)
    segments, chain = [], chains[-1]
    while chain["strides"]:
        *_, eighths, strides, state = chain.item()
        chain = chains[state]
        segments.append(Segment(chain["x"], chain["y"], state // COURSES, eighths, strides))
    return segments[::-1]


def imagine(
    clearance: Array, min_clearance: int, path: Floats, leg: Segment, course: float, beyond: int
) -> tuple[Floats, Ints]:
    """Return where three imagined robots drive on a leg, and the path's point beside each step.

    The shapes are (steps, 3, 2), in metres, and (steps,). The robots keep to `course`, in radians,
    and go on for `beyond` strides after the leg's end. The first starts on the leg, the second to
    its left and the third to its right. One whose way is shut stays where it is. The other
    arguments are as for `cut`.
    """
    count = leg.strides + 1 + beyond
    places, points = np.empty((count, 3, 2)), np.empty(count, np.int64)
    robots, point = _set_out(clearance, min_clearance, leg.x, leg.y, course), leg.point
    for n in range(count):
        if n <= leg.strides:
            point, _ = _nearest_point(path, point, robots[0, 0], robots[0, 1])
        places[n], points[n] = robots, point
        _advance(clearance, min_clearance, course, robots)
    return places, points


@kernel()
def _search(
    clearance: Array, min_clearance: int, path: Floats, walls: float, prices: Prices, chains: Array
) -> None:
    """Fill in `chains` by dynamic programming, with the cheapest chain of legs to each state.

    `chains` has a `CHAIN` record for each state, and a last one for the goal. Each chain that may
    still win is extended on each new course that leads along the `path`. The module's docstring
    describes the other arguments.
    """
    cheapest = np.full(len(path), np.inf)
    for state in range(len(chains) - 1):
        chain, point = chains[state], state // COURSES
        limit = min(
            cheapest[point] + PRUNING_MARGIN_LEGS * prices.leg, chains[-1]["cost"] - prices.leg
        )
        if chain["cost"] == np.inf or chain["cost"] > limit:
            continue
        onward = min(point + 6, len(path) - 1)
        bearing = math.atan2(path[onward, 1] - chain["y"], path[onward, 0] - chain["x"])
        for eighths in range(COURSES):
            course = walls + eighths * EIGHTH
            if eighths != chain["eighths"] and math.cos(course - bearing) >= 0.2:
                _extend(
                    clearance, min_clearance, path, chains, cheapest, state, eighths, course, prices
                )


@kernel()
def _extend(
    clearance: Array, min_clearance: int, path: Floats, chains: Array, cheapest: Floats, state: int,
    eighths: int, course: float, prices: Prices,
) -> None:  # fmt: skip
    """Imagine one leg from state number `state`, and try each of its places as its end.

    Wherever that gives a cheaper chain, to a later state or to the goal, the record in `chains` is
    overwritten. The leg's direction is given twice: as `course` in radians, and as `eighths` of a
    circle from the walls.

    `cheapest`, (points,), has the least cost at which each point of the `path` has been reached,
    and is updated too. The leg is given up when it leaves the path, or costs far more than that.
    """
    robots = _set_out(clearance, min_clearance, chains[state]["x"], chains[state]["y"], course)
    spent = chains[state]["cost"] + prices.leg + prices.slant * (eighths % 2)
    most_excess = (PRUNING_MARGIN_LEGS + 1) * prices.leg
    first = point = state // COURSES
    for strides in range(1, MAX_STRIDES):
        swerved = _advance(clearance, min_clearance, course, robots)
        x, y = robots[0, 0], robots[0, 1]
        point, stray = _nearest_point(path, point, x, y)
        spent += swerved * (SWERVE_COST_PER_METRE + SWERVE_COST_PER_SQUARE_METRE * swerved)
        if not (stray < MAX_STRAY_METRES and spent < cheapest[point] + most_excess):
            return
        if strides < MIN_STRIDES:
            continue
        spread = max(_spread(robots) - ASIDE_METRES - CELL, 0)
        cost = spent + min(SPREAD_COST_PER_METRE * spread, MAX_SPREAD_COST)
        # The route may end here, unless the goal is only near through a wall.
        miss = max(
            math.hypot(x - path[-1, 0], y - path[-1, 1]), (len(path) - point) * STRIDE_METRES - 2
        )
        at_goal = cost + MISS_LEGS_PER_SQUARE_METRE * prices.leg * miss**2
        _offer(chains[-1], at_goal, x, y, eighths, strides, state)
        # Or it may turn here.
        if point > first:
            cost += STRAY_COST_PER_SQUARE_METRE * stray**2
            _offer(chains[point * COURSES + eighths], cost, x, y, eighths, strides, state)
            cheapest[point] = min(cheapest[point], cost)


@kernel(inline="always")
def _offer(
    chain: Array, cost: float, x: float, y: float, eighths: int, strides: int, state: int
) -> None:
    """Overwrite the record `chain` with these fields of a `CHAIN`, if `cost` is lower.

    The chain ends at (x, y) metres, with a leg of so many `strides` that left `state` on the course
    `eighths`.
    """
    if cost < chain["cost"]:
        chain["cost"], chain["x"], chain["y"] = cost, x, y
        chain["eighths"], chain["strides"], chain["from"] = eighths, strides, state


@kernel()
def _set_out(clearance: Array, min_clearance: int, x: float, y: float, course: float) -> Floats:
    """Return the starts of three robots, (3, 2) metres: at (x, y), to its left and to its right.

    The sides are square to `course`, in radians. They reach `ASIDE_METRES` metres, or as far as the
    `clearance` layer is at least `min_clearance`.
    """
    robots = np.empty((3, 2))
    for robot, side in enumerate((0.0, 1.0, -1.0)):
        robots[robot, 0], robots[robot, 1] = x, y
        for cells in range(1, round(ASIDE_METRES / CELL) + 1):
            aside = side * cells * CELL
            at_x, at_y = x - aside * math.sin(course), y + aside * math.cos(course)
            if clearance[index(at_x), index(at_y)] < min_clearance:
                break
            robots[robot, 0], robots[robot, 1] = at_x, at_y
    return robots


@kernel()
def _advance(clearance: Array, min_clearance: int, course: float, robots: Floats) -> float:
    """Move the three `robots`, (3, 2) metres, a stride along their lanes on `course` radians.

    Returns the metres that the first one swerved, or NaN if its way is shut. A lane needs a value
    of at least `min_clearance` in the `clearance` layer.
    """
    was_x, was_y = robots[0, 0], robots[0, 1]
    x, y, swerved = next_place(clearance, min_clearance, was_x, was_y, course)
    for robot in range(3):
        if abs(robots[robot, 0] - was_x) + abs(robots[robot, 1] - was_y) < CELL / 2:
            robots[robot, 0], robots[robot, 1] = x, y  # It has joined the first one's lane.
        else:
            moved = next_place(clearance, min_clearance, robots[robot, 0], robots[robot, 1], course)
            robots[robot, 0], robots[robot, 1] = moved[0], moved[1]
    return swerved


@kernel()
def _nearest_point(path: Floats, first: int, x: float, y: float) -> tuple[int, float]:
    """Return the nearest to (x, y) of ten points of `path` from `first` on, and its distance.

    `path` is (points, 2). The point is given by its number, and all lengths are metres.
    """
    best, least = first, np.inf
    for point in range(first, min(first + 10, len(path))):
        square = (path[point, 0] - x) ** 2 + (path[point, 1] - y) ** 2
        if square < least:
            best, least = point, square
    return best, math.sqrt(least)


@kernel()
def _spread(robots: Floats) -> float:
    """Return the metres from the first robot to the further of the other two.

    `robots` is (3, 2): the x and y of each, in metres.
    """
    left = math.hypot(robots[1, 0] - robots[0, 0], robots[1, 1] - robots[0, 1])
    return max(left, math.hypot(robots[2, 0] - robots[0, 0], robots[2, 1] - robots[0, 1]))
