"""One robot in a match: it turns on the spot to a heading, and keeps its recent samples."""

import math
from contextlib import suppress

from lexbridge.decoder import Samples
from lexbridge.driving.wheels import STILL, SpeedController
from lexbridge.link import Link, LinkError, LinkLostError
from lexcore.errors import LexcoreError
from lexcore.io.hdf5.live_games import Rows
from lexfirmware import wire

COASTING = 0.08
"""Seconds for which a robot goes on after it should have stopped, as are the next three."""
STALL_SECONDS = 1.5
SILENT_SECONDS = 1.0
SPARE_SECONDS = 2.0
SLOWEST = 1.5
"""A turn may take this many times as long as it should. On one wheel it takes twice."""
SMALLEST_CHANGE = 0.01
"""Of effort, that is worth a command."""


class Player:
    """`number` is its place among the robots, and `speed` is radians a second.

    It adds a row to `commands` for each one that acts.
    """

    def __init__(self, link: Link, number: int, speed: float, commands: list[int]) -> None:
        self.link, self.wheels = link, SpeedController(link.description)
        self.rows = 0
        """Samples so far: the number of the next row in its recording."""
        self._number, self._speed, self._commands = number, speed, commands
        self._kept: list[Samples] | None = None
        self._efforts, self._heard = STILL, math.inf
        self._goal = self._way = self._deadline = 0.0

    def has_turned(self) -> bool:
        return not self._way

    def start(self, rate: int) -> None:
        self.link.start(rate)
        self._note(wire.START, 1, rate)

    def turn_to(self, heading: float) -> None:
        """In the wheels' reckoning. It turns while it is polled."""
        angle = heading - self.wheels.heading
        if abs(angle) > COASTING * self._speed:
            self._goal, self._way = heading, math.copysign(1, angle)
            allowed = SPARE_SECONDS + SLOWEST * abs(angle) / self._speed
            self._deadline = self.wheels.seconds + allowed

    def beacon(self, on: bool) -> None:
        self.link.beacon(on)
        self._note(wire.BEACON, int(on), 0)

    def keep(self) -> None:
        """Begin to keep samples."""
        self._kept = []

    def kept(self) -> tuple[tuple[int, int], Rows]:
        """Those since `keep`, and where they are in its recording."""
        samples, self._kept = Samples.join(self._kept or []), None
        return (self.rows - len(samples.times), self.rows), Rows(samples.times, samples.values)

    def poll(self) -> None:
        samples, now = self.link.poll(), self.link.clock()
        if len(samples.times):
            self.rows, self._heard = self.rows + len(samples.times), now
            if self._kept is not None:
                self._kept.append(samples)
            before = self.wheels.seconds
            self.wheels.follow(samples.times.item(-1), samples.values[-1].tolist())
            if self._way:
                self._steer(self.wheels.seconds - before)
        elif now - self._heard > SILENT_SECONDS:
            raise LinkLostError(f"the robot on {self.link.name} has stopped sending samples")
        else:
            self._heard = min(self._heard, now)

    def halt(self) -> None:
        """At once, without waiting for an answer that may not come."""
        self._way = 0.0
        with suppress(LinkError):
            self._drive(0.0)

    def _steer(self, interval: float) -> None:
        """It stops at the poll that is nearest to the right moment."""
        wheels = self.wheels
        if wheels.stalled_for > STALL_SECONDS or wheels.seconds > self._deadline:
            raise LexcoreError(
                f"the robot on {self.link.name} stalled in mid-turn: free its wheels, and check "
                "its battery and its encoders"
            )
        if self._way * (self._goal - wheels.heading) < (COASTING + interval / 2) * self._speed:
            self._way = 0.0
        self._drive(self._way * self._speed)

    def _drive(self, turn: float) -> None:
        left, right = self.wheels.efforts(0.0, turn)
        was_left, was_right = self._efforts
        changed = abs(left - was_left) > SMALLEST_CHANGE or abs(right - was_right) > SMALLEST_CHANGE
        if changed or not turn:
            self._efforts = left, right
            self.link.drive(left, right, wait=False)
            self._note(wire.DRIVE, *self.link.efforts)

    def _note(self, command: int, first: int, second: int) -> None:
        self._commands += self._number, self.rows, command, first, second
