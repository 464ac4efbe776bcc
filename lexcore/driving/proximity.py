"""What is near a robot now, by its range sensor and its bumpers, for driving without a map.

An `observation` has a time in seconds, the pose by the wheels, a range in metres for each beam, and
a value for each other channel. Directions are in radians to the left of ahead.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexcore._ext.robots.steps import LatestRanges
from lexcore._utils.arrays import Floats
from lexcore.motion.poses import Pose, wrap
from lexcore.robot import Observation, RangeSensor

FAR = 4.0
"""Metres. A longer range, or a missing echo, counts as this."""
BESIDE_METRES = 0.8
"""The robot steers by a wall at its side that is within this distance."""
AHEAD_RADIANS = math.radians(20)
"""A beam within this angle of straight ahead looks ahead."""
STALE_SECONDS = 1.0
"""A beam that has given no reading for this long counts as facing a wall."""
SECTOR_RADIANS = math.radians(15)
"""A scanner's beams are taken in sectors of this width, each with its least range."""
RIM_GAP_METRES = 0.04
"""A thing at the robot's side is too near if it is within this distance of the rim."""
GAP_AHEAD_METRES = 0.13
"""For a thing further ahead, that distance grows by this times the cosine of its bearing."""
MEMORY_METRES = 0.3
"""A wall at the side whose echo stops is still steered by, until the robot has driven this far."""
MEMORY_RADIANS = 0.5
"""That wall is also forgotten once the robot has turned this far."""


class SideBeam(NamedTuple):
    """One direction that looks to a side, by its `number` among those of a `Proximity`."""

    number: int
    across: float
    """The share of its range that lies across the way."""
    least: float
    """The range in metres below which something is too near."""


Side = list[SideBeam]


class Proximity:
    """The latest range in each of a few directions: one for each sonar or sector of a scanner.

    `sensor` gives the beams' poses on the robot, or is None if it has none. `radius` is the
    robot's, in metres.
    """

    def __init__(self, sensor: RangeSensor | None, radius: float) -> None:
        beams = sensor.beams if sensor else np.empty((0, 3))
        angles = wrap(beams[:, 2])
        to_rim = radius - beams[:, 0] * np.cos(angles) - beams[:, 1] * np.sin(angles)
        self._sector_starts = None
        if sensor and sensor.is_scanner:
            sectors = np.round(angles / SECTOR_RADIANS)
            self._sector_starts = np.flatnonzero(np.diff(sectors, prepend=np.inf))
            angles = sectors[self._sector_starts] * SECTOR_RADIANS
            to_rim = to_rim[self._sector_starts]
        self.angles: list[float] = angles.tolist()
        self.front = [n for n, angle in enumerate(self.angles) if abs(angle) < AHEAD_RADIANS]
        least = to_rim.clip(min=0) + RIM_GAP_METRES + GAP_AHEAD_METRES * np.cos(angles)
        self.left, self.right = self._side(1, least), self._side(-1, least)
        self._latest = LatestRanges(len(angles), FAR, STALE_SECONDS)
        self.metres = self._latest.metres
        self._remembered = LatestRanges(len(angles), FAR, STALE_SECONDS)
        self._last_echoes: dict[int, tuple[float, Pose]] = {}

    def _side(self, sign: int, least: Floats) -> Side:
        """Return the directions that look to the left if `sign` is 1, or to the right if it is -1.

        `least` has, for every direction, the range in metres below which something is too near.
        """
        return [
            SideBeam(n, abs(math.sin(angle)), least.item(n))
            for n, angle in enumerate(self.angles)
            if AHEAD_RADIANS <= sign * angle < 2
        ]

    def update(self, observation: Observation) -> None:
        """Store an observation's ranges as the latest in each direction.

        A scanner's sector takes its least range. For `beside`, a sonar that has just fallen silent
        keeps its echo.
        """
        ranges, now = observation.ranges, observation.time
        if self._sector_starts is not None:
            ranges = np.fmin.reduceat(ranges, self._sector_starts)
        metres = ranges.tolist()
        self._latest.update(now, metres)
        if self._sector_starts is None:
            self._fill_silences(metres, observation.odometry)
        self._remembered.update(now, metres)

    def _fill_silences(self, metres: list[float], pose: Pose) -> None:
        """Replace a missing echo in `metres` by the sonar's last, less the way driven toward it.

        A wall at a slant is heard only now and then. Without this, each silence would look like an
        opening, and the robot would steer into the wall. Only steering uses it: in the search for a
        way on, the echo of a door's frame would hide the door. `pose` is the robot's odometry.
        """
        for n, reading in enumerate(metres):
            if reading < math.inf:
                self._last_echoes[n] = (reading, pose)
            elif reading == math.inf and n in self._last_echoes:
                echo, heard_at = self._last_echoes[n]
                driven = math.dist(pose[:2], heard_at[:2])
                turned = abs(math.remainder(pose[2] - heard_at[2], math.tau))
                if driven < MEMORY_METRES and turned < MEMORY_RADIANS:
                    metres[n] = max(echo - driven * math.cos(self.angles[n]), RIM_GAP_METRES)
                else:
                    del self._last_echoes[n]

    def ahead(self) -> float:
        """Return the metres to the nearest thing ahead, or 0 if a beam ahead has gone stale."""
        return self._latest.least(self.front)

    def beside(self, side: Side) -> tuple[float, bool]:
        """Return the metres across to the wall on one side, and whether anything there is too near.

        `side` is `self.left` or `self.right`, and the distance is at most `BESIDE_METRES`. A sonar
        cannot hear a wall that lies ahead at a slant. So a wall that is too near to a beam at the
        side may be all the warning that the robot gets.
        """
        return self._remembered.beside(side, BESIDE_METRES)

    def around(self, heading: float) -> list[tuple[float, float]]:
        """Return each direction's bearing and latest range, for a robot with this `heading`.

        `heading` and the bearings are in radians, and ranges in metres. A stale range counts as 0.
        """
        return [
            (heading + angle, self.metres[n] if self._latest.is_fresh(n) else 0.0)
            for n, angle in enumerate(self.angles)
        ]


class Bumpers:
    """The channels bump_left and bump_right. One is pressed when it reads well above its least."""

    def __init__(self, channels: Sequence[str]) -> None:
        names = ("bump_left", "bump_right")
        self.present = all(name in channels for name in names)
        self.pressed = [False, False]
        self._columns = [channels.index(name) for name in names] if self.present else []
        self._released = [math.inf, math.inf]

    def update(self, observation: Observation) -> None:
        """Set `pressed`, for left and right, from the observation's channels.

        Each bumper's least value so far is taken as what it reads when released.
        """
        for side, column in enumerate(self._columns):
            value = observation.channels[column]
            self._released[side] = min(self._released[side], value)
            self.pressed[side] = value > 1.5 * self._released[side] + 0.05
