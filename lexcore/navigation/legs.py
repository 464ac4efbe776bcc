"""Cutting a drive into legs: the fewest courses on which a hearer would keep near the same way.

The speaker imagines a robot that keeps its lane on the speaker's own grid, and two more that set
out a little to either side. A leg is dear if they part company, or must swerve much. The cheapest
chain of legs is found by dynamic programming along the drive.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints
from lexcore._utils.jit import kernel
from lexcore.navigation.lanes import NARROW, imagine_step
from lexcore.navigation.surroundings import CELL, WALL, cell_at, to_wall
from lexcore.navigation.views import ASIDE

COURSES = 8
EIGHTH = math.tau / COURSES
STRIDE = 0.2
"""Metres between the places where a leg may end, and between the points of the way."""
MIN_STRIDES, MAX_STRIDES = 3, 250
MAX_STRAY = 1.1
"""Metres from the way."""
SLANT_PRICE, SWERVE_PRICE, STRAY_PRICE, PARTING_PRICE, MISS_PRICE = 0.5, 0.6, 0.3, 3.0, 5.0
"""In legs: for a course askew to the walls, for each metre swerved, for a turn a metre off the way,
for each metre between the imagined robots, and for ending a metre from the goal."""
LURCH_PRICE = 4.0
"""For a metre swerved at once, and by its square: a hearer with few beams may not see that gap."""
HOPELESS = 1.2
"""Legs by which a chain may be dearer than another that has got as far."""


@kernel()
def cut(cells: Array, way: Floats, walls: float) -> Floats:
    """(legs, 5): x, y, course in eighths from `walls`, metres, and first point of `way`."""
    # A state is a point of the way and the course on which it was reached.
    costs, cheapest = np.full(len(way) * COURSES, np.inf), np.full(len(way), np.inf)
    states = np.zeros((len(costs) + 1, 4))  # x, y, the state before, and the metres from there.
    costs[0], states[0, 0], states[0, 1] = 0.0, way[0, 0], way[0, 1]
    goal, goal_cost, goal_course = len(costs), np.inf, 0
    robots = np.empty((3, 2))
    for state in range(len(costs)):
        point = state // COURSES
        if not costs[state] <= min(cheapest[point] + HOPELESS, goal_cost - 1, 1e9):
            continue
        x, y, onward = states[state, 0], states[state, 1], min(point + 6, len(way) - 1)
        bearing = math.atan2(way[onward, 1] - y, way[onward, 0] - x)
        for eighths in range(COURSES):
            course = walls + eighths * EIGHTH
            if math.cos(course - bearing) < 0.2 or (state and eighths == state % COURSES):
                continue
            # Drive this course for as long as it keeps near the way.
            set_out(cells, x, y, course, robots)
            spent, near = costs[state] + 1 + SLANT_PRICE * (eighths % 2), point
            for strides in range(1, MAX_STRIDES):
                swerved = advance(cells, course, STRIDE, robots)
                near, stray = nearest_on(way, near, robots[0, 0], robots[0, 1])
                spent += swerved * (SWERVE_PRICE + LURCH_PRICE * swerved)
                if not (stray < MAX_STRAY and spent < cheapest[near] + HOPELESS + 1):
                    break
                cost = spent + min(PARTING_PRICE * max(_parting(robots) - ASIDE - 0.05, 0), 2)
                miss = math.hypot(robots[0, 0] - way[-1, 0], robots[0, 1] - way[-1, 1])
                miss = max(miss, (len(way) - near) * STRIDE - 2)
                reached = near * COURSES + eighths
                if strides < MIN_STRIDES:
                    continue
                if cost + MISS_PRICE * miss**2 < goal_cost:
                    goal_cost, goal_course = cost + MISS_PRICE * miss**2, eighths
                    _note(states[goal], robots, state, strides)
                cost += STRAY_PRICE * stray**2
                if near > point and cost < costs[reached]:
                    costs[reached], cheapest[near] = cost, min(cheapest[near], cost)
                    _note(states[reached], robots, state, strides)
    # Trace the cheapest chain back.
    legs, count, state, eighths = np.empty((len(way) + 1, 5)), 0, goal, goal_course
    while state and goal_cost < np.inf:
        before, count = int(states[state, 2]), count + 1
        leg = legs[len(legs) - count]
        leg[0], leg[1], leg[2] = states[before, 0], states[before, 1], eighths
        leg[3], leg[4] = states[state, 3], before // COURSES
        state, eighths = before, before % COURSES
    return legs[len(legs) - count :]


@kernel()
def imagine(
    cells: Array, way: Floats, near: int, x: float, y: float, course: float, stride: float,
    places: Floats, points: Ints,
) -> None:  # fmt: skip
    """Fills in three robots' `places`, (steps, 3, 2), and the `points` of the way beside them."""
    robots = np.empty((3, 2))
    set_out(cells, x, y, course, robots)
    for step in range(len(places)):
        near, _ = nearest_on(way, near, robots[0, 0], robots[0, 1])
        points[step] = near
        for robot in range(3):
            places[step, robot, 0], places[step, robot, 1] = robots[robot, 0], robots[robot, 1]
        advance(cells, course, stride, robots)


@kernel()
def set_out(cells: Array, x: float, y: float, course: float, robots: Floats) -> None:
    """One robot at the place itself, and one to each side as far as there is room."""
    for robot, side in enumerate((0.0, 1.0, -1.0)):
        east, north = -side * math.sin(course), side * math.cos(course)
        room = to_wall(cells, x, y, east, north, round(ASIDE / CELL) + NARROW + 1) - NARROW - 1
        robots[robot, 0] = x + max(room, 0) * CELL * east
        robots[robot, 1] = y + max(room, 0) * CELL * north


@kernel()
def advance(cells: Array, course: float, stride: float, robots: Floats) -> float:
    """Moves all three on, and says how far the first swerved: NaN if it was stopped."""
    swerved = 0.0
    for robot in range(2, -1, -1):
        x, y, swerved = imagine_step(cells, robots[robot, 0], robots[robot, 1], course, stride)
        robots[robot, 0], robots[robot, 1] = x, y
    return np.nan if cells[cell_at(robots[0, 0], robots[0, 1])] == WALL else swerved


@kernel()
def nearest_on(way: Floats, near: int, x: float, y: float) -> tuple[int, float]:
    """The nearest of the way's next few points from `near` on, and the metres to it."""
    best, least = near, np.inf
    for point in range(near, min(near + 8, len(way))):
        square = (way[point, 0] - x) ** 2 + (way[point, 1] - y) ** 2
        if square < least:
            best, least = point, square
    return best, math.sqrt(least)


@kernel()
def _parting(robots: Floats) -> float:
    left = math.hypot(robots[1, 0] - robots[0, 0], robots[1, 1] - robots[0, 1])
    return max(left, math.hypot(robots[2, 0] - robots[0, 0], robots[2, 1] - robots[0, 1]))


@kernel()
def _note(state: Floats, robots: Floats, before: int, strides: int) -> None:
    state[0], state[1], state[2], state[3] = robots[0, 0], robots[0, 1], before, strides * STRIDE
