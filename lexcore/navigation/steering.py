"""The last line of defence against collisions: how far a round robot can drive in a direction."""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32
from lexcore._utils.jit import kernel
from lexcore.motion.poses import Pose
from lexcore.navigation.grid import CELL, OCCUPIED, index, middle

NEAR_METRES = 0.45
"""Obstacles are looked for within this distance of the robot's rim."""
DODGE_STEP_RADIANS = math.radians(10)
"""A direction that is blocked is changed in steps of this angle."""
DODGE_STEPS = 9
"""So many of those steps are tried to either side."""
MIN_TRAVEL_METRES = 0.1
"""A direction is blocked unless this much of it is free."""


@kernel()
def obstacles_near(
    log_odds: Array, body: Pose, radius: float, frame: Pose, rays: Floats, ranges: Floats32
) -> Floats:
    """Return the obstacles near a robot, (points, 2) metres from its centre along the grid's axes.

    They are the occupied cells of the grid `log_odds`, and the latest `ranges`, in metres, along
    `rays`, which are (beams, 4) origins and unit vectors in `frame`. `body` is the robot's pose and
    `frame` its sensor's, each x and y in metres and a heading in radians. `radius` is the robot's,
    in metres.
    """
    cells = int((radius + NEAR_METRES) / CELL)
    points, count = np.empty(((2 * cells + 1) ** 2 + len(ranges), 2)), 0
    here_i, here_j = int(index(body[0])), int(index(body[1]))
    for i in range(here_i - cells, here_i + cells + 1):
        for j in range(here_j - cells, here_j + cells + 1):
            if log_odds[i, j] >= OCCUPIED:
                points[count, 0], points[count, 1] = middle(i) - body[0], middle(j) - body[1]
                count += 1
    cos, sin = math.cos(frame[2]), math.sin(frame[2])
    for beam in range(len(ranges)):
        if 0 < ranges[beam] < radius + NEAR_METRES:
            ahead = rays[beam, 0] + ranges[beam] * rays[beam, 2]
            aside = rays[beam, 1] + ranges[beam] * rays[beam, 3]
            points[count, 0] = frame[0] + cos * ahead - sin * aside - body[0]
            points[count, 1] = frame[1] + sin * ahead + cos * aside - body[1]
            count += 1
    return points[:count]


@kernel()
def free_travel(obstacles: Floats, radius: float, direction: float) -> float:
    """Return the metres that a disc of `radius` metres can move before it meets an obstacle.

    `obstacles` is (points, 2), in metres from the disc's centre, and `direction` is in radians. The
    result is at most `NEAR_METRES`.
    """
    east, north, free = math.cos(direction), math.sin(direction), NEAR_METRES
    for n in range(len(obstacles)):
        along = obstacles[n, 0] * east + obstacles[n, 1] * north
        across = obstacles[n, 1] * east - obstacles[n, 0] * north
        if along > 0 and abs(across) < radius:
            free = min(free, along - math.sqrt(radius**2 - across**2))
    return max(free, 0.0)


@kernel()
def free_direction(obstacles: Floats, radius: float, wanted: float) -> float:
    """Return the direction nearest to `wanted` in which a disc can move, or NaN if none is free.

    Directions are radians. `radius` is metres, as are `obstacles`, (points, 2), from its centre.
    """
    for step in range(DODGE_STEPS + 1):
        for side in (1, -1):
            direction = wanted + side * step * DODGE_STEP_RADIANS
            if free_travel(obstacles, radius, direction) >= MIN_TRAVEL_METRES:
                return direction
    return np.nan
