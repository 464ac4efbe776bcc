"""Following corridors with whatever sensors a robot has.

It cruises, between the walls if it can see them, until the way is shut or it has gone far. Then it
looks to both sides and takes an open way. It swerves from a wall that comes too near at its side,
since a sonar cannot hear one that lies ahead at a slant. With no range sensor it glances off what
it touches.

Now and then it turns round: what a robot senses depends on the way that it faces, so two recordings
of one building have little in common unless each has driven its corridors both ways.

A velocity is metres a second forward, and radians a second to the left. An `observation` has a
time, the pose by the wheels, each beam's range in metres, and the other channels. `spec` gives the
robot's size, top speeds and sensors. `motion` has its seconds, heading and metres of travel so far.
"""

import logging
import math
import random
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore._utils.numbers import clipped
from lexcore.driving.loop import STILL, Motion, Velocity
from lexcore.driving.proximity import FAR, Bumpers, Proximity
from lexcore.errors import LexcoreError
from lexcore.robot import Observation, RobotSpec

log = logging.getLogger(__name__)

Velocities = Generator[Velocity, None, None]
"""A manoeuvre: it yields one velocity for each observation."""

GLANCE_RADIANS = math.radians(100)
"""How far the robot looks to either side when it seeks a way on."""
WAYS_RADIANS = np.linspace(-GLANCE_RADIANS, GLANCE_RADIANS, 41)
"""The directions among which it chooses, in radians to the left."""


@dataclass(frozen=True)
class CorridorConfig:
    """The distances, angles and limits by which a robot follows corridors."""

    stop_gap_metres: float = 0.25  # The way is shut if something is this near to the robot's rim.
    side_gap_metres: float = 0.15  # A way is open if it leaves this much on either side.
    swerve_radians: float = 0.35  # It turns so far on the spot, away from a side that is too near.
    same_view_metres: float = 0.7  # After this far with an unchanged view, the wheels are spinning.
    longest_run_metres: float = 12.0  # A run is a drive between two looks for an open way.
    longest_blind_run_metres: float = 4.0  # For a robot that cannot see doors at its sides.
    one_way_metres: float = 60.0  # After this travel it turns round, in the next corridor.
    corridor_metres: float = 5.0  # A run this long was in a corridor, and not in a room.
    stall_seconds: float = 0.8  # A run ends when the wheels have stalled for this long.
    max_failures: int = 12  # Runs in a row that get nowhere, before it stops for good.


CONFIG = CorridorConfig()


class Corridor:
    """The behaviour that follows corridors. The `Driver` that runs it keeps `motion` up to date.

    It refuses a robot that could not tell that it had met a wall.
    """

    def __init__(self, spec: RobotSpec, motion: Motion) -> None:
        self._motion = motion
        self._ranges, self._bumpers = Proximity(spec.sensor, spec.radius), Bumpers(spec.channels)
        if not (self._ranges.front or self._bumpers.present or spec.has_odometry):
            raise LexcoreError(
                f"the robot ({spec.name}) could not tell that it had met a wall: following "
                "a corridor needs a range sensor that looks ahead, bumpers or encoders"
            )
        self._speed = spec.max_speed
        self._turn_rate = min(spec.max_turn_rate, 2 * self._speed / 0.15)
        self._stop_range = spec.radius + CONFIG.stop_gap_metres
        self._half_lane = spec.radius + CONFIG.side_gap_metres
        self._random = random.Random(0)
        self._maybe_touching = self._stuck = False
        self._velocities = self._explore()

    def step(self, observation: Observation) -> Velocity:
        """Take in the ranges and bumpers, and return the next velocity, or zero once stuck."""
        self._ranges.update(observation)
        if self._bumpers.present:
            self._bumpers.update(observation)
        return next(self._velocities, STILL)

    def restart(self) -> None:
        """Start exploring afresh after a break in the link, unless the robot is stuck."""
        if not self._stuck:
            self._velocities = self._explore()

    def _explore(self) -> Velocities:
        """Yield velocities that cruise, back off and turn to a new way, again and again.

        With a range sensor it looks for an open way, and without one it turns at random. After
        `CONFIG.max_failures` runs in a row that get nowhere, it warns that it is stuck, and ends.
        """
        motion = self._motion
        failures, turned_round_at = 0, motion.travel
        yield from self._hold(1.0, 0.0)  # A hand may still be on the cable.
        while failures < CONFIG.max_failures:
            start = motion.travel
            yield from self._cruise()
            failures = failures + 1 if motion.travel - start < 0.25 else 0
            left, right = self._bumpers.pressed
            if self._maybe_touching:
                yield from self._hold(0.1 / self._speed + 0.2, -self._speed)
            side = self._side_away_from(left, right)
            if failures and failures % 3 == 0:
                yield from self._turn(side * self._random.uniform(1.5, math.pi))
            elif self._ranges.angles:
                in_corridor = motion.travel - start > CONFIG.corridor_metres
                if in_corridor and start - turned_round_at > CONFIG.one_way_metres:
                    turned_round_at = motion.travel
                    yield from self._turn(side * math.pi)
                yield from self._take_open_way(side)
            else:
                angle = side * self._random.uniform(0.3, 0.9)
                head_on = left == right
                yield from self._turn(2 * angle if head_on else angle)
        self._stuck = True
        log.warning("the robot is stuck, or its sensors are blind, so its motors stay stopped")

    def _side_away_from(self, left_pressed: bool, right_pressed: bool) -> int:
        """Return the way to turn from the bumper that is pressed: 1 for left, and -1 for right.

        If both are pressed, or neither, the way is drawn at random.
        """
        if left_pressed == right_pressed:
            return self._random.choice((1, -1))
        return -1 if left_pressed else 1

    def _cruise(self) -> Velocities:
        """Drive on for a random length, or until something is in the way.

        It steers for the middle between the walls, and swerves from one that is too near. A bump, a
        stall, or a view that stays the same while the wheels turn also ends the run.
        """
        motion, ranges = self._motion, self._ranges
        course, travel = motion.heading, motion.travel
        sees_doors = ranges.front and (ranges.left or ranges.right)
        longest = CONFIG.longest_run_metres if sees_doors else CONFIG.longest_blind_run_metres
        deadline = motion.seconds + self._random.uniform(0.2, 1) * longest / self._speed
        seen, seen_at = [math.inf] * len(ranges.angles), travel
        swerved, swerved_at = 0, travel
        self._maybe_touching, motion.stalled_for = True, 0.0
        while not any(self._bumpers.pressed) and motion.stalled_for < CONFIG.stall_seconds:
            # Stop where the way is shut, or where the wheels turn and the view stays the same.
            ahead, view = ranges.ahead(), ranges.metres
            if ahead < self._stop_range or motion.seconds > deadline:
                self._maybe_touching = not ranges.front
                return
            if ahead > 0.9 * FAR or math.dist(view, seen) > 0.1 + 0.05 * math.hypot(*view):
                seen, seen_at = view.copy(), motion.travel
            elif motion.travel - seen_at > CONFIG.same_view_metres:
                return
            # Swerve from a side that is too near. If the other then is too, the way is shut.
            # A robot that sees nothing ahead must be left to stall, so that it backs off.
            to_left, near_left = ranges.beside(ranges.left)
            to_right, near_right = ranges.beside(ranges.right)
            if (near_left or near_right) and ranges.front:
                side = -1 if near_left else 1
                is_cornered = side == -swerved and motion.travel - swerved_at < self._stop_range
                if is_cornered or (near_left and near_right):
                    self._maybe_touching = False
                    return
                yield from self._turn(side * CONFIG.swerve_radians)
                course, swerved, swerved_at = motion.heading, side, motion.travel
                continue
            # The course yields slowly to the heading, and so learns the corridor's direction.
            course += (motion.heading - course) * clipped(motion.travel - travel, 0.0, 1.0)
            travel = motion.travel
            turn = 2 * (course + 1.2 * (to_left - to_right) - motion.heading)
            yield self._speed, clipped(turn, -self._turn_rate, self._turn_rate)

    def _take_open_way(self, side: int) -> Velocities:
        """Yield the turns that look to both sides, and then face a direction that is long and open.

        If there is none, the robot turns round. `side` is 1 to look left first, and -1 to look
        right first.
        """
        motion, start = self._motion, self._motion.heading
        seen = []
        for angle in (side * GLANCE_RADIANS, -2 * side * GLANCE_RADIANS):
            for velocity in self._turn(angle):
                seen += self._ranges.around(motion.heading - start)
                yield velocity
        best, lengths = math.pi * -side, _free_lengths(seen, self._half_lane)
        if lengths.max() > 2 * self._stop_range:
            preferred = self._random.uniform(-1, 1)
            best = WAYS_RADIANS.item((lengths * (1.5 + np.cos(WAYS_RADIANS - preferred))).argmax())
        yield from self._turn(start + best - motion.heading)

    def _turn(self, angle: float) -> Velocities:
        """Turn on the spot by so many radians, slowing near the end.

        A positive `angle` is to the left. It gives up if the turn takes far longer than it should.
        """
        motion, side = self._motion, math.copysign(1, angle)
        goal = motion.heading + angle
        deadline = motion.seconds + 2 * abs(angle) / self._turn_rate + 1
        remaining = side * (goal - motion.heading)
        while remaining > 0.04 and motion.seconds < deadline:
            yield 0.0, side * min(self._turn_rate, 0.3 + 3 * remaining)
            remaining = side * (goal - motion.heading)

    def _hold(self, seconds: float, forward: float) -> Velocities:
        """Drive straight at `forward` metres a second, for so many `seconds`."""
        until = self._motion.seconds + seconds
        while self._motion.seconds < until:
            yield forward, 0.0


def _free_lengths(seen: list[tuple[float, float]], half_lane: float) -> Floats:
    """Return the metres to the nearest thing in each direction of `WAYS_RADIANS`, as (ways,).

    `seen` has a bearing in radians and a range in metres for each reading. A reading counts for a
    direction if it lies in a strip along it that reaches `half_lane` metres to either side. A
    direction with no such reading gets 0.
    """
    bearings, ranges = np.reshape(seen, (-1, 2)).T
    cosines, sines = np.cos(bearings), np.sin(bearings)
    along = np.outer(np.cos(WAYS_RADIANS), cosines) + np.outer(np.sin(WAYS_RADIANS), sines)
    across = np.outer(np.cos(WAYS_RADIANS), sines) - np.outer(np.sin(WAYS_RADIANS), cosines)
    in_lane = (along > 0.5) & (np.abs(across) * ranges < half_lane)
    lengths = np.where(in_lane, ranges, np.inf).min(axis=1, initial=np.inf)
    return np.where(np.isinf(lengths), 0.0, lengths)
