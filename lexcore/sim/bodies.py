"""The range sensors that a simulated robot, or a partner made from a laser log, can carry."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lexcore._utils.arrays import Floats, Floats32
from lexcore.motion.poses import wrap
from lexcore.recording import Scans
from lexcore.sim.settings import BodyName

RAY_STEP = math.radians(2.5)
"""Between the rays that stand for a cone."""


def fan(beams: int, degrees: float) -> Floats:
    """Directions from right to left. A full circle has no beam twice."""
    angles = np.linspace(0, np.radians(degrees), beams, endpoint=degrees < 360)
    return np.asarray(angles - angles.mean())


def spread(cone: float) -> Floats:
    """The angles from its axis of the rays that stand for a cone."""
    return np.asarray(np.linspace(-0.5, 0.5, math.ceil(cone / RAY_STEP - 1e-6) + 1) * cone)


class RangeSensor(NamedTuple):
    angles: Floats
    """(beams,): radians to the left of ahead."""
    reach: float
    cone: float = 0.0
    """Radians. A beam reads the least range within its cone."""
    noise: float = 0.0
    """Standard deviation of a reading, as a share of it."""
    lost: float = 0.0
    """The share of pings whose echo is missed."""

    def rays(self) -> Floats:
        """(beams * n, 3): n thin rays for each beam, as poses in the robot's frame."""
        return np.pad(np.add.outer(self.angles, spread(self.cone)).reshape(-1, 1), ((0, 0), (2, 0)))

    def read(self, exact: Floats32, random: Generator) -> Floats32:
        """(rows, beams) readings, from the exact ranges along `rays`."""
        ranges: Floats32 = exact.reshape(len(exact), len(self.angles), -1).min(axis=2)
        if self.lost:
            ranges[random.random(ranges.shape, np.float32) < self.lost] = np.inf
        return self._blurred(ranges, random)

    def imitate(self, laser: Scans, random: Generator) -> Scans:
        """What it would have read in place of `laser`, in the directions which that covers."""
        angles = wrap(laser.layouts[..., 2])
        if not self.cone:
            within = np.abs(angles) <= self.angles.max() + 1e-3
            ranges = np.where(within[laser.layout], laser.ranges, np.float32(np.nan))
            kept = within.any(axis=0)
            return Scans(
                self._blurred(ranges[:, kept], random), laser.layouts[:, kept], laser.layout
            )
        cones = np.abs(wrap(angles - self.angles[:, None, None])) <= self.cone / 2
        covered = cones.any(axis=(1, 2))
        valid = np.where(laser.ranges > 0, laser.ranges, np.float32(np.nan))
        ranges = np.empty((len(valid), covered.sum()), np.float32)
        for beam, cone in enumerate(cones[covered]):
            some = cone.any(axis=0)
            inside = cone[:, some][laser.layout]
            ranges[:, beam] = np.fmin.reduce(valid[:, some], 1, where=inside, initial=np.nan)
        return Scans.fixed(self._blurred(ranges, random), self.angles[covered])

    def _blurred(self, ranges: Floats32, random: Generator) -> Floats32:
        if self.noise:
            ranges *= 1 + self.noise * random.standard_normal(ranges.shape, np.float32)
        ranges[ranges > self.reach] = np.inf
        return ranges


def _sonars(degrees: Floats) -> RangeSensor:
    return RangeSensor(np.radians(degrees), 4.0, cone=math.radians(15), noise=0.02, lost=0.03)


BODIES: dict[BodyName, RangeSensor] = {
    "laser": RangeSensor(fan(180, 180), 12.0),
    "short": RangeSensor(fan(120, 120), 4.0, noise=0.02),
    "sonar5": _sonars(np.arange(-80.0, 81, 40)),
    "sonar16": _sonars(np.arange(-157.5, 181, 22.5)),
}
