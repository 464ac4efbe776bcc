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
from lexcore.errors import LexcoreError
from lexcore.motion.poses import wrap

log = logging.getLogger(__name__)

Moves = Generator[tuple[float, float], None, None]
"""Metres and radians a second, for one sample after another."""

GLANCE = math.radians(100)
AHEAD = math.radians(20)
SHUT = 0.35
"""Metres, as are the next four."""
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


class Corridor(Driver):
    def __init__(self, description: Description, speed: float) -> None:
        self._wheels = SpeedController(description)
        self._speed = min(speed, 0.8 * self._wheels.top_speed)
        self._spin = min(SPIN, 2 * self._speed / 0.15)
        channels = list(enumerate(description.channels))
        self._beams = {
            n: float(wrap(c.mount[2])) for n, c in channels if c.kind == "range" and c.mount
        }
        self._front = [n for n, angle in self._beams.items() if abs(angle) < AHEAD]
        self._sides = [
            [(n, abs(math.sin(a))) for n, a in self._beams.items() if AHEAD <= side * a < 2]
            for side in (1, -1)
        ]
        self._bumpers = description.pairs.get("bump", ())
        if not (self._front or self._bumpers or self._wheels.odometer):
            raise LexcoreError(
                f"the robot ({description.board}) could not tell that it had met a wall: following "
                "a corridor needs a range sensor that looks ahead, bumpers or encoders"
            )
        self._random = random.Random(0)
        self._ranges = dict.fromkeys(self._beams, (0.0, -math.inf))
        self._released = [math.inf] * len(self._bumpers)
        self._pressed: list[bool] = []
        self._hit = self._stuck = False
        self._moves = self._explore()

    def steer(self, samples: Samples) -> Efforts:
        seconds, row = float(samples.times[-1]), samples.values[-1].tolist()
        self._wheels.follow(seconds, row)
        self._ranges |= {n: (min(row[n], FAR), seconds) for n in self._beams if row[n] >= 0}
        bumps = [row[n] for n in self._bumpers]
        self._released = list(map(min, self._released, bumps))
        self._pressed = [b > 1.5 * low + 0.05 for b, low in zip(bumps, self._released, strict=True)]
        return self._wheels.efforts(*next(self._moves, STILL))

    def restart(self) -> None:
        self._wheels.restart()
        if not self._stuck:
            self._moves = self._explore()

    def _range(self, column: int, if_stale: float) -> float:
        metres, when = self._ranges[column]
        return metres if self._wheels.seconds - when < STALE_SECONDS else if_stale

    def _explore(self) -> Moves:
        wheels, failures, turned_round = self._wheels, 0, self._wheels.travel
        yield from self._hold(1.0, 0.0)  # A hand may still be on the cable.
        while failures < MAX_FAILURES:
            start = wheels.travel
            yield from self._cruise()
            failures = failures + 1 if wheels.travel - start < 0.25 else 0
            left, right = self._pressed or (False, False)
            if self._hit:
                yield from self._hold(0.1 / self._speed + 0.2, -self._speed)
            side = right - left or self._random.choice((1, -1))
            if failures and failures % 3 == 0:
                yield from self._turn(side * self._random.uniform(1.5, math.pi))
            elif self._beams:
                if start - turned_round > ONE_WAY and wheels.travel - start > CORRIDOR:
                    turned_round = wheels.travel
                    yield from self._turn(side * math.pi)
                yield from self._take_open_way(side)
            else:
                yield from self._turn(side * self._random.uniform(0.3, 0.9) * (1 + (left == right)))
        self._stuck = True
        log.warning("the robot is stuck, or its sensors are blind, so its motors stay stopped")

    def _cruise(self) -> Moves:
        """Sets `_hit` if the robot may be touching something."""
        wheels = self._wheels
        course, travel = wheels.heading, wheels.travel
        sees_doors = self._front and any(self._sides)
        length = self._random.uniform(0.2, 1) * (LONGEST_RUN if sees_doors else LONGEST_BLIND_RUN)
        deadline = wheels.seconds + length / self._speed
        seen, seen_at = [math.inf] * len(self._beams), travel
        self._hit, wheels.stalled_for = True, 0.0
        while not any(self._pressed) and wheels.stalled_for < STALL_SECONDS:
            ahead = min((self._range(n, 0.0) for n in self._front), default=FAR)
            if ahead < SHUT or wheels.seconds > deadline:
                self._hit = not self._front
                return
            ranges = [metres for metres, _ in self._ranges.values()]
            if ahead > 0.9 * FAR or math.dist(ranges, seen) > 0.1 + 0.05 * math.hypot(*ranges):
                seen, seen_at = ranges, wheels.travel
            elif wheels.travel - seen_at > 0.7:  # The wheels turn, and the view stays the same.
                return
            left, right = (
                min([BESIDE, *(self._range(n, FAR) * share for n, share in side)])
                for side in self._sides
            )
            # The course yields slowly to the heading, and so learns the corridor's direction.
            course += (wheels.heading - course) * min(wheels.travel - travel, 1)
            travel = wheels.travel
            turn = 2 * (course + 1.2 * (left - right) - wheels.heading)
            yield self._speed, min(max(turn, -self._spin), self._spin)

    def _take_open_way(self, side: int) -> Moves:
        wheels, start = self._wheels, self._wheels.heading
        seen = []
        for angle in (side * GLANCE, -2 * side * GLANCE):
            for move in self._turn(angle):
                heading = wheels.heading - start
                seen += [(heading + a, self._range(n, 0.0)) for n, a in self._beams.items()]
                yield move
        best = math.pi * -side
        if seen:
            bearings, ranges = np.array(seen).T
            ways = np.linspace(-GLANCE, GLANCE, 41)
            # A way is as long as the nearest thing in a lane that is wider than the robot.
            off = bearings - ways[:, np.newaxis]
            in_lane = (np.cos(off) > 0.5) & (np.abs(np.sin(off)) * ranges < 0.25)
            lengths = np.where(in_lane, ranges, np.inf).min(axis=1)
            lengths[np.isinf(lengths)] = 0
            if lengths.max() > 2 * SHUT:
                whim = self._random.uniform(-1, 1)
                best = ways[(lengths * (1.5 + np.cos(ways - whim))).argmax()]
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
