"""Driving the leader as a person who knows the way would: by pure pursuit of a planned path.

The person sees where the robot truly is, so this belongs to the simulator. The robot is told
nothing but velocities.

Places are (x, y) in metres on the floor plan. A velocity is metres a second forward, and radians a
second to the left. `spec` gives the robot's top speed, and `body` is the simulated robot, with its
true pose.
"""

import math

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore._utils.numbers import clipped
from lexcore.driving.loop import Velocity
from lexcore.robot import Observation, RobotSpec
from lexcore.sim.body import Body

POINT_METRES = 0.025
"""The distance between the points of the path."""
LOOK_AHEAD_POINTS = 10
"""The person aims at the point of the path that is this far ahead of the robot."""
MAX_HEADING_ERROR_RADIANS = 0.5
"""Further off that aim, the robot is turned on the spot."""
TURN_GAIN_PER_SECOND = 2.0
"""The robot turns at so many radians a second for each radian of heading error."""
MAX_RADIANS_PER_SECOND = 1.0
"""It turns no faster than this."""
ARRIVED_METRES = 0.12
"""The drive is over when the robot is this near to the path's end."""


class Chauffeur:
    """The behaviour that turns `body` round once, and drives it along `path`, (points, 2)."""

    def __init__(self, spec: RobotSpec, body: Body, path: Floats) -> None:
        self._spec, self._body, self._path = spec, body, path
        self._nearest = 0
        self._turned_to = body.pose[2] + math.tau

    def step(self, observation: Observation) -> Velocity | None:
        """Return the velocity toward the path ahead, or None at the path's end.

        The robot first makes one whole turn on the spot. It is steered by its true pose, so the
        `observation` is not used.
        """
        x, y, heading = self._body.pose
        if heading < self._turned_to:
            return 0.0, MAX_RADIANS_PER_SECOND
        self._turned_to = -math.inf
        coming = self._path[self._nearest : self._nearest + 2 * LOOK_AHEAD_POINTS]
        self._nearest += int(np.hypot(coming[:, 0] - x, coming[:, 1] - y).argmin())
        aim = min(self._nearest + LOOK_AHEAD_POINTS, len(self._path) - 1)
        aim_x, aim_y = self._path[aim].tolist()
        if aim == len(self._path) - 1 and math.hypot(aim_x - x, aim_y - y) < ARRIVED_METRES:
            return None
        heading_error = math.remainder(math.atan2(aim_y - y, aim_x - x) - heading, math.tau)
        forward = self._spec.max_speed if abs(heading_error) < MAX_HEADING_ERROR_RADIANS else 0.0
        return forward, clipped(
            TURN_GAIN_PER_SECOND * heading_error, -MAX_RADIANS_PER_SECOND, MAX_RADIANS_PER_SECOND
        )
