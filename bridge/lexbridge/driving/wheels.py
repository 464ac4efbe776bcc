"""What all drivers share: their interface, and wheels that hold a speed."""

import math
from typing import Protocol

from lexbridge.decoder import Samples
from lexbridge.description import Description
from lexcore.errors import LexcoreError
from lexcore.motion.odometry import Odometer

Efforts = tuple[float, float]
STILL = (0.0, 0.0)
SPIN = 1.5
"""Radians a second, when a driver turns on the spot."""

GAIN = 3.0
"""Effort gained each second by a wheel that is a whole top speed too slow."""
MAX_TRIM = 0.35
FRICTION, MAX_EXTRA_SPEED = 0.08, 0.2
"""An effort, and metres a second: all that trim may add to a fast robot with dead encoders."""
DEAD_SECONDS = 1.0
"""A wheel that stands this long at the most trim has no power, or is held. Its trim is let go, so
that it does not lurch when it is switched on or freed."""


class Driver(Protocol):
    def steer(self, samples: Samples) -> Efforts | None:
        """Given one or more new samples. None ends the recording."""

    def restart(self) -> None:
        """The robot was out of reach, and now stands still."""


class SpeedController:
    """Turns speeds into efforts. With encoders it makes up for friction and unequal motors.

    Without them, `heading` and `travel` are what the speeds that were asked for would give.
    """

    def __init__(self, description: Description) -> None:
        if not description.has_motors or not description.wheels:
            raise LexcoreError(
                f"{description.board} cannot drive: it describes no motors or no wheels"
            )
        self.top_speed, self._track = description.wheels.top_speed, description.wheels.track
        self._most_trim = min(MAX_TRIM, FRICTION + MAX_EXTRA_SPEED / self.top_speed)
        self.odometer = Odometer.of(description.model_dump())
        self.heading = self.travel = self.seconds = 0.0
        self.stalled_for = 0.0
        """Seconds in which the wheels have been driven, and have hardly turned."""
        self._counts = [math.nan, math.nan]
        self._speeds, self._trims, self._dead_for = STILL, [0.0, 0.0], [0.0, 0.0]

    def restart(self) -> None:
        self._counts = [math.nan, math.nan]
        self._speeds, self._trims, self._dead_for = STILL, [0.0, 0.0], [0.0, 0.0]
        self.stalled_for = 0.0

    def follow(self, seconds: float, row: list[float]) -> None:
        """Take in the latest sample."""
        elapsed, self.seconds = min(seconds - self.seconds, 0.5), seconds
        asked = rolled = [speed * elapsed for speed in self._speeds]
        if self.odometer:
            counts = [row[column] for column in self.odometer.columns]
            steps = [now - then for now, then in zip(counts, self._counts, strict=True)]
            self._counts = counts
            known = math.isfinite(sum(steps))
            rolled = [step * self.odometer.metres_per_count if known else 0.0 for step in steps]
            for side in (0, 1):
                short = math.copysign(1, asked[side]) * (asked[side] - rolled[side])
                trim = self._trims[side] + GAIN * short / self.top_speed * known
                if rolled[side]:
                    self._dead_for[side] = 0.0
                elif trim > self._most_trim:
                    self._dead_for[side] += elapsed
                most = FRICTION if self._dead_for[side] > DEAD_SECONDS else self._most_trim
                self._trims[side] = min(max(trim, -MAX_TRIM), most)
        self.travel += abs(rolled[0] + rolled[1]) / 2
        self.heading += (rolled[1] - rolled[0]) / self._track
        # Motion the wrong way is a stall too: a motor or an encoder is wired backwards.
        along = rolled[0] * asked[0] + rolled[1] * asked[1]
        stalled = along < 0.25 * (asked[0] ** 2 + asked[1] ** 2)
        self.stalled_for = self.stalled_for + elapsed if stalled else 0.0

    def efforts(self, forward: float, turn: float) -> Efforts:
        """For metres and radians a second."""
        self._speeds = (forward - turn * self._track / 2, forward + turn * self._track / 2)
        left, right = (
            math.copysign(max(abs(speed) / self.top_speed + trim, 0.0), speed) if speed else 0.0
            for speed, trim in zip(self._speeds, self._trims, strict=True)
        )
        return left, right
