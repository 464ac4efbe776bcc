"""What all drivers share: their interface, and wheels that hold a speed."""

import math
from typing import Protocol

from lexbridge.decoder import Samples
from lexbridge.description import Description
from lexbridge.link import clipped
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
LONGEST_INTERVAL = 0.5
"""Seconds. The motors do not run for longer without the host."""


class Driver(Protocol):
    def steer(self, samples: Samples) -> Efforts | None:
        """Given one or more new samples. None ends the recording."""

    def restart(self) -> None:
        """The robot was out of reach, and now stands still."""


class _Wheel:
    """Its trim is the effort that it needs beyond its share of the top speed."""

    def __init__(self, top_speed: float) -> None:
        self._top_speed = top_speed
        self._most_trim = min(MAX_TRIM, FRICTION + MAX_EXTRA_SPEED / top_speed)
        self.speed = self._trim = self._dead_for = 0.0

    def effort(self, speed: float) -> float:
        self.speed, effort = speed, abs(speed) / self._top_speed + self._trim
        return math.copysign(effort, speed) if speed and effort > 0 else 0.0

    def adjust(self, asked: float, rolled: float, seconds: float) -> None:
        """Given the metres that it should have rolled in that time, and those that it did."""
        trim = self._trim + GAIN * (math.copysign(1, asked) * (asked - rolled)) / self._top_speed
        if rolled:
            self._dead_for = 0.0
        elif trim > self._most_trim:
            self._dead_for += seconds
        most = FRICTION if self._dead_for > DEAD_SECONDS else self._most_trim
        self._trim = clipped(trim, -MAX_TRIM, most)


class SpeedController:
    """Turns speeds into efforts. With encoders it makes up for friction and unequal motors.

    Without them, `heading` and `travel` are what the speeds that were asked for would give.
    """

    def __init__(self, description: Description) -> None:
        if not description.has_motors or not description.wheels:
            raise LexcoreError(
                f"{description.board} cannot drive: it describes no motors or no wheels"
            )
        self._top_speed, self._track = description.wheels.top_speed, description.wheels.track
        self.odometer = Odometer.of(description.model_dump())
        self.heading = self.travel = self.seconds = 0.0
        self.restart()

    def cruising(self, speed: float) -> float:
        """`speed`, or as much of it as leaves the motors room to steer."""
        return min(speed, 0.8 * self._top_speed)

    def restart(self) -> None:
        self._left, self._right = _Wheel(self._top_speed), _Wheel(self._top_speed)
        self._counts = (math.nan, math.nan)
        self.stalled_for = 0.0
        """Seconds in which the wheels have been driven, and have hardly turned."""

    def follow(self, seconds: float, row: list[float]) -> None:
        """Take in the latest sample."""
        elapsed, self.seconds = clipped(seconds - self.seconds, 0.0, LONGEST_INTERVAL), seconds
        left = asked_left = self._left.speed * elapsed
        right = asked_right = self._right.speed * elapsed
        if odometer := self.odometer:
            before, counts = self._counts, (row[odometer.columns[0]], row[odometer.columns[1]])
            left = (counts[0] - before[0]) * odometer.metres_per_count
            right = (counts[1] - before[1]) * odometer.metres_per_count
            self._counts = counts
            if math.isfinite(left + right):
                self._left.adjust(asked_left, left, elapsed)
                self._right.adjust(asked_right, right, elapsed)
            else:
                left = right = 0.0
        self.travel += abs(left + right) / 2
        self.heading += (right - left) / self._track
        # Motion the wrong way is a stall too: a motor or an encoder is wired backwards.
        along = left * asked_left + right * asked_right
        stalled = along < 0.25 * (asked_left * asked_left + asked_right * asked_right)
        self.stalled_for = self.stalled_for + elapsed if stalled else 0.0

    def efforts(self, forward: float, turn: float) -> Efforts:
        """For metres and radians a second."""
        around = turn * self._track / 2
        return self._left.effort(forward - around), self._right.effort(forward + around)
