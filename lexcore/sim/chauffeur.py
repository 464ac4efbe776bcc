"""Driving the leader as a person who knows the way would: by pure pursuit of a planned path.

The person sees where the robot truly is, so this belongs to the simulator. The robot is told
nothing but velocities.

Places are (x, y) in metres on the floor plan. A velocity is metres a second forward, and radians a
second to the left. `spec` gives the robot's top speed.
"""

import math

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore._utils.numbers import clipped
from lexcore.driving.loop import Velocity
from lexcore.robot import Observation, RobotSpec
from lexcore.sim.body import Body

POINT_METRES = 0.025
"""Between the points of the path."""
LOOK_AHEAD = 10
"""Points ahead of the robot at which the person aims."""
MAX_ASKEW = 0.5
"""Radians off that aim, beyond which the robot is turned on the spot."""
TURN_GAIN, MAX_TURN_RATE = 2.0, 1.0
"""Radians a second: for each radian off the aim, and at most."""
ARRIVED_METRES = 0.12


class Chauffeur:
    """The behaviour that turns `body` round once, and drives it along `path`, (points, 2)."""

    def __init__(self, spec: RobotSpec, body: Body, path: Floats) -> None:
        self._spec, self._body, self._path = spec, body, path
        self._nearest = 0
        self._turned_to = body.pose[2] + math.tau

    def step(self, observation: Observation) -> Velocity | None:
        """Return the velocity toward the path ahead, or None at its end. It uses the true pose."""
        x, y, heading = self._body.pose
        if heading < self._turned_to:
            return 0.0, MAX_TURN_RATE
        self._turned_to = -math.inf
        coming = self._path[self._nearest : self._nearest + 2 * LOOK_AHEAD]
        self._nearest += int(np.hypot(coming[:, 0] - x, coming[:, 1] - y).argmin())
        aim = min(self._nearest + LOOK_AHEAD, len(self._path) - 1)
        aim_x, aim_y = self._path[aim].tolist()
        if aim == len(self._path) - 1 and math.hypot(aim_x - x, aim_y - y) < ARRIVED_METRES:
            return None
        askew = math.remainder(math.atan2(aim_y - y, aim_x - x) - heading, math.tau)
        forward = self._spec.max_speed if abs(askew) < MAX_ASKEW else 0.0
        return forward, clipped(TURN_GAIN * askew, -MAX_TURN_RATE, MAX_TURN_RATE)
