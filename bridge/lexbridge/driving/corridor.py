"""Following corridors with whatever sensors a robot has.

It cruises, between the walls if it can see them, until the way is shut or it has gone far. Then it
looks to both sides and takes an open way. With no range sensor it glances off what it touches.
Now and then it turns round: what a robot senses depends on the way that it faces, so two recordings
of one building have little in common unless each has driven its corridors both ways.
"""

import logging
import math
import random
from collections.abc import Generator

import numpy as np

from lexbridge.decoder import Samples
from lexbridge.description import Description
from lexbridge.driving.wheels import SPIN, STILL, Driver, Efforts, SpeedController
from lexbridge.link import clipped
from lexcore._utils.arrays import Floats
from lexcore.errors import LexcoreError
from lexcore.motion.poses import wrap

log = logging.getLogger(__name__)

Moves = Generator[tuple[float, float], None, None]
"""Metres and radians a second, for one sample after another."""

GLANCE = math.radians(100)
WAYS = np.linspace(-GLANCE, GLANCE, 41)
AHEAD = math.radians(20)
SHUT = 0.35
"""Metres, as are the next six."""
HALF_LANE = 0.25
SAME_VIEW = 0.7
BESIDE = 0.8
FAR = 4.0
LONGEST_RUN = 12.0
LONGEST_BLIND_RUN = 4.0
ONE_WAY = 60.0
"""Metres after which it turns round, at the end of the next run that shows a corridor."""
CORRIDOR = 5.0
"""Metres of such a run. In a room, turning round would not choose the way on."""
STALL_SECONDS = 0.8
STALE_SECONDS = 1.0
MAX_FAILURES = 12
"""Tries in a row that get nowhere, before the motors are stopped for good."""


class _Ranges:
    """The latest reading of each range sensor, and how fresh it is."""

    def __init__(self, description: Description) -> None:
        mounts = {n: c.mount for n, c in enumerate(description.channels) if c.kind == "range"}
        angles = {column: float(wrap(mount[2])) for column, mount in mounts.items() if mount}
        self._columns, self.angles = list(angles), list(angles.values())
        self.front = [n for n, angle in enumerate(self.angles) if abs(angle) < AHEAD]
        self.left, self.right = (
            [(n, abs(math.sin(a))) for n, a in enumerate(self.angles) if AHEAD <= side * a < 2]
            for side in (1, -1)
        )
        """The sensors that look to that side, each with the share of its range that lies across."""
        self.metres, self._read_at = [0.0] * len(angles), [-math.inf] * len(angles)
        self.fresh = [False] * len(angles)

    def follow(self, seconds: float, row: list[float]) -> None:
        for n, column in enumerate(self._columns):
            if (metres := row[column]) >= 0:
                self.metres[n], self._read_at[n] = metres if metres < FAR else FAR, seconds
            self.fresh[n] = seconds - self._read_at[n] < STALE_SECONDS

    def ahead(self) -> float:
        """A sensor that has fallen silent counts as a wall."""
        nearest = FAR
        for n in self.front:
            nearest = min(nearest, self.metres[n] if self.fresh[n] else 0.0)
        return nearest

    def beside(self, side: list[tuple[int, float]]) -> float:
        """Metres to the wall on the `left` or the `right`, up to BESIDE."""
        nearest = BESIDE
        for n, across in side:
            if self.fresh[n] and self.metres[n] * across < nearest:
                nearest = self.metres[n] * across
        return nearest

    def around(self, heading: float) -> list[tuple[float, float]]:
        """Each one's bearing and range. A silent one counts as a wall."""
        readings = zip(self.angles, self.metres, self.fresh, strict=True)
        return [(heading + angle, metres if fresh else 0.0) for angle, metres, fresh in readings]


class Corridor(Driver):
    def __init__(self, description: Description, speed: float) -> None:
        self._wheels, self._ranges = SpeedController(description), _Ranges(description)
        self._speed = self._wheels.cruising(speed)
        self._spin = min(SPIN, 2 * self._speed / 0.15)
        self._bumpers = description.pairs.get("bump", ())
        if not (self._ranges.front or self._bumpers or self._wheels.odometer):
            raise LexcoreError(
                f"the robot ({description.board}) could not tell that it had met a wall: following "
                "a corridor needs a range sensor that looks ahead, bumpers or encoders"
            )
        self._random = random.Random(0)
        self._released = [math.inf] * len(self._bumpers)
        self._pressed = [False, False]
        self._hit = self._stuck = False
        self._moves = self._explore()

    def steer(self, samples: Samples) -> Efforts:
        seconds, row = samples.times.item(-1), samples.values[-1].tolist()
        self._wheels.follow(seconds, row)
        self._ranges.follow(seconds, row)
        for side, column in enumerate(self._bumpers):
            self._released[side] = min(self._released[side], row[column])
            self._pressed[side] = row[column] > 1.5 * self._released[side] + 0.05
        forward, turn = next(self._moves, STILL)
        return self._wheels.efforts(forward, turn)

    def restart(self) -> None:
        self._wheels.restart()
        if not self._stuck:
            self._moves = self._explore()

    def _explore(self) -> Moves:
        wheels, failures, turned_round = self._wheels, 0, self._wheels.travel
        yield from self._hold(1.0, 0.0)  # A hand may still be on the cable.
        while failures < MAX_FAILURES:
            start = wheels.travel
            yield from self._cruise()
            failures = failures + 1 if wheels.travel - start < 0.25 else 0
            left, right = self._pressed
            if self._hit:
                yield from self._hold(0.1 / self._speed + 0.2, -self._speed)
            side = self._random.choice((1, -1)) if left == right else (-1 if left else 1)
            if failures and failures % 3 == 0:
                yield from self._turn(side * self._random.uniform(1.5, math.pi))
            elif self._ranges.angles:
                if start - turned_round > ONE_WAY and wheels.travel - start > CORRIDOR:
                    turned_round = wheels.travel
                    yield from self._turn(side * math.pi)
                yield from self._take_open_way(side)
            else:
                angle = side * self._random.uniform(0.3, 0.9)
                yield from self._turn(2 * angle if left == right else angle)  # Head on, or not.
        self._stuck = True
        log.warning("the robot is stuck, or its sensors are blind, so its motors stay stopped")

    def _cruise(self) -> Moves:
        """Sets `_hit` if the robot may be touching something."""
        wheels, ranges = self._wheels, self._ranges
        course, travel = wheels.heading, wheels.travel
        sees_doors = ranges.front and (ranges.left or ranges.right)
        length = self._random.uniform(0.2, 1) * (LONGEST_RUN if sees_doors else LONGEST_BLIND_RUN)
        deadline = wheels.seconds + length / self._speed
        seen, seen_at = [math.inf] * len(ranges.angles), travel
        self._hit, wheels.stalled_for = True, 0.0
        while not any(self._pressed) and wheels.stalled_for < STALL_SECONDS:
            # Stop where the way is shut, or where the wheels turn and the view stays the same.
            ahead, view = ranges.ahead(), ranges.metres
            if ahead < SHUT or wheels.seconds > deadline:
                self._hit = not ranges.front
                return
            if ahead > 0.9 * FAR or math.dist(view, seen) > 0.1 + 0.05 * math.hypot(*view):
                seen, seen_at = view.copy(), wheels.travel
            elif wheels.travel - seen_at > SAME_VIEW:
                return
            # The course yields slowly to the heading, and so learns the corridor's direction.
            course += (wheels.heading - course) * clipped(wheels.travel - travel, 0.0, 1.0)
            travel = wheels.travel
            off_middle = ranges.beside(ranges.left) - ranges.beside(ranges.right)
            turn = 2 * (course + 1.2 * off_middle - wheels.heading)
            yield self._speed, clipped(turn, -self._spin, self._spin)

    def _take_open_way(self, side: int) -> Moves:
        wheels, start = self._wheels, self._wheels.heading
        seen = []
        for angle in (side * GLANCE, -2 * side * GLANCE):
            for move in self._turn(angle):
                seen += self._ranges.around(wheels.heading - start)
                yield move
        best, lengths = math.pi * -side, _lanes(seen)
        if lengths.max() > 2 * SHUT:
            whim = self._random.uniform(-1, 1)
            best = WAYS.item((lengths * (1.5 + np.cos(WAYS - whim))).argmax())
        yield from self._turn(start + best - wheels.heading)

    def _turn(self, angle: float) -> Moves:
        wheels, side = self._wheels, math.copysign(1, angle)
        goal, deadline = wheels.heading + angle, wheels.seconds + 2 * abs(angle) / self._spin + 1
        while (left := side * (goal - wheels.heading)) > 0.04 and wheels.seconds < deadline:
            yield 0.0, side * min(self._spin, 0.3 + 3 * left)

    def _hold(self, seconds: float, forward: float) -> Moves:
        until = self._wheels.seconds + seconds
        while self._wheels.seconds < until:
            yield forward, 0.0


def _lanes(seen: list[tuple[float, float]]) -> Floats:
    """For each of the WAYS, the nearest thing in a lane that is wider than the robot, or else 0."""
    bearings, ranges = np.reshape(seen, (-1, 2)).T
    cosines, sines = np.cos(bearings), np.sin(bearings)
    along = np.outer(np.cos(WAYS), cosines) + np.outer(np.sin(WAYS), sines)
    across = np.outer(np.cos(WAYS), sines) - np.outer(np.sin(WAYS), cosines)
    in_lane = (along > 0.5) & (np.abs(across) * ranges < HALF_LANE)
    lengths = np.where(in_lane, ranges, np.inf).min(axis=1, initial=np.inf)
    return np.where(np.isinf(lengths), 0.0, lengths)
