"""Turning on the spot at a steady rate, as a robot does to look round in a live game.

Headings are in radians to the left, and do not wrap. `motion` has the robot's present heading and
time, which its driver keeps up to date. A velocity is metres a second forward, and radians a second
to the left. Of an `observation`, only its time in seconds is used.
"""

import math

from lexcore.driving.loop import Motion, Velocity
from lexcore.robot import Observation

COASTING_SECONDS = 0.08
"""For how long a robot goes on turning after it should have stopped."""
MAX_TIME_FACTOR = 1.5
"""A turn may take this many times as long as it should. On one wheel it takes twice."""
SPARE_SECONDS = 2.0
"""A turn may take this much longer than `MAX_TIME_FACTOR` allows."""


class SteadyTurn:
    """The behaviour that turns to `heading`, as `motion` counts it, at `rate` radians a second."""

    def __init__(self, motion: Motion, heading: float, rate: float) -> None:
        angle = heading - motion.heading
        self.is_needed = abs(angle) > COASTING_SECONDS * rate
        """False if the robot would coast past the goal."""
        self._motion, self._goal, self._rate = motion, heading, rate
        self._side = math.copysign(1, angle)
        self._deadline = motion.seconds + SPARE_SECONDS + MAX_TIME_FACTOR * abs(angle) / rate
        self._last_time = motion.seconds

    @property
    def is_overdue(self) -> bool:
        """Whether the turn has taken much longer than it should."""
        return self._motion.seconds > self._deadline

    def step(self, observation: Observation) -> Velocity | None:
        """Return the turn's velocity, or None once the robot would coast to the goal."""
        interval = observation.time - self._last_time
        self._last_time = observation.time
        remaining = self._side * (self._goal - self._motion.heading)
        if remaining < (COASTING_SECONDS + interval / 2) * self._rate:
            return None
        return 0.0, self._side * self._rate
