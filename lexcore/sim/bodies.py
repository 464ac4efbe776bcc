"""The range sensors that a simulated robot, or a partner made from a laser log, can carry.

`scenery` is the walls and things that beams can meet. `poses` is (rows, 3): the robot's true x and
y in metres, and its heading in radians. `velocities` is (rows, 2): metres a second forward, and
radians a second to the left. Ranges are metres, and infinity is no echo. A `RangeSensor` has the
beams' poses on the robot, their reach and their cone, and `faults` gives the size of each fault.
`random` is the generator from which all chance is drawn.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from lexcore._utils.arrays import Floats, Floats32
from lexcore.motion.poses import beam_rays, wrap
from lexcore.recording import Scans
from lexcore.robot import RangeSensor
from lexcore.sim.lidar import SpinningLidar
from lexcore.sim.rays import Scenery
from lexcore.sim.settings import BodyName, FaultSettings
from lexcore.sim.sonar import Sonars

RAY_STEP_RADIANS = math.radians(2.5)
"""The greatest angle between the rays that stand for a cone."""


def fan(beams: int, degrees: float) -> Floats:
    """Return the directions, in radians from right to left, of beams spread over `degrees`.

    They are centred on straight ahead, and a full circle has no beam twice.
    """
    angles = np.linspace(0, np.radians(degrees), beams, endpoint=degrees < 360)
    return np.asarray(angles - angles.mean())


def spread(cone: float) -> Floats:
    """Return the radians from its axis of the rays that stand for a `cone` so many radians wide."""
    return np.asarray(np.linspace(-0.5, 0.5, math.ceil(cone / RAY_STEP_RADIANS - 1e-6) + 1) * cone)


class Physics(Protocol):
    """How one sensor's beams meet the world, before noise and lost pings."""

    @property
    def ages(self) -> Floats | None:
        """(beams,): the seconds by which each reading is old, if the sensor says."""

    def read(
        self, scenery: Scenery, poses: Floats, velocities: Floats, random: Generator
    ) -> Floats32:
        """Return the ranges, (rows, beams) metres, at each of the robot's poses and velocities."""


class StraightRays:
    """The ideal physics: every surface answers, and a beam reads the least range in its cone."""

    ages = None

    def __init__(self, sensor: RangeSensor, faults: FaultSettings, random: Generator) -> None:
        offsets = spread(sensor.cone)
        rays = sensor.beams.repeat(len(offsets), axis=0)
        rays[:, 2] += np.tile(offsets, len(sensor.beams))
        self._mounts, self._sensor = beam_rays(rays), sensor

    def read(
        self, scenery: Scenery, poses: Floats, velocities: Floats, random: Generator
    ) -> Floats32:
        """Return exact ranges, (rows, beams) metres, from the robot's `poses`, (rows, 3).

        The robot's `velocities` and `random` are not used.
        """
        exact = np.empty((len(poses), len(self._mounts)), np.float32)
        scenery.cast(poses, self._mounts, self._sensor.reach, exact)
        least: Floats32 = exact.reshape(len(poses), len(self._sensor.beams), -1).min(axis=2)
        return least


def sonar_physics(sensor: RangeSensor, faults: FaultSettings, random: Generator) -> Physics:
    """Return the model of how the sonars of `sensor` meet walls.

    It is `Sonars`, with mirror-like echoes, unless `faults` sets `sonar_angle` to 90°. Sonars then
    hear a wall at any slant, and the model is `StraightRays`.
    """
    hears_every_wall = faults.level("sonar_angle") == 90
    if hears_every_wall:
        return StraightRays(sensor, faults, random)
    return Sonars(sensor, faults, random)


class SensorType(NamedTuple):
    """A make of range sensor, at the robot's centre."""

    angles: Floats
    """(beams,): radians to the left of ahead."""
    reach: float
    """Metres."""
    cone: float = 0.0
    """Radians. A beam reads the least range within its cone."""
    noise: float = 0.0
    """Standard deviation of a reading, as a share of it."""
    lost: float = 0.0
    """The share of pings whose echo is missed."""
    physics: Callable[[RangeSensor, FaultSettings, Generator], Physics] = StraightRays

    def imitate(self, laser: Scans, random: Generator) -> Scans:
        """Return what this sensor would have read in the directions that `laser` covers.

        `laser` holds recorded scans. A sensor without a cone keeps the laser's beams that lie
        within its own fan. One with a cone reads the least range in each of its cones that the
        laser covers. Both get this sensor's noise and reach.
        """
        angles = wrap(laser.layouts[..., 2])
        if not self.cone:
            within = np.abs(angles) <= self.angles.max() + 1e-3
            ranges = np.where(within[laser.layout], laser.ranges, np.float32(np.nan))
            kept = within.any(axis=0)
            return Scans(
                self.blurred(ranges[:, kept], random), laser.layouts[:, kept], laser.layout
            )
        cones = np.abs(wrap(angles - self.angles[:, None, None])) <= self.cone / 2
        covered = cones.any(axis=(1, 2))
        valid = np.where(laser.ranges > 0, laser.ranges, np.float32(np.nan))
        ranges = np.empty((len(valid), covered.sum()), np.float32)
        for beam, cone in enumerate(cones[covered]):
            some = cone.any(axis=0)
            inside = cone[:, some][laser.layout]
            ranges[:, beam] = np.fmin.reduce(valid[:, some], 1, where=inside, initial=np.nan)
        return Scans.fixed(self.blurred(ranges, random), self.angles[covered])

    def blurred(self, ranges: Floats32, random: Generator) -> Floats32:
        """Add this sensor's noise to `ranges`, in metres, in place, and return that array.

        A range that then lies beyond the sensor's reach becomes infinite.
        """
        if self.noise:
            ranges *= 1 + self.noise * random.standard_normal(ranges.shape, np.float32)
        ranges[ranges > self.reach] = np.inf
        return ranges


class FittedSensor:
    """One sensor of a type on one robot, with faults of its own that are drawn from `random`."""

    def __init__(self, kind: SensorType, faults: FaultSettings, random: Generator) -> None:
        self.believed = RangeSensor(kind.angles, kind.reach, kind.cone)
        """The sensor as its robot knows it."""
        self._kind, self._physics = kind, kind.physics(self.believed, faults, random)
        self.ages = self._physics.ages

    def read(
        self, scenery: Scenery, poses: Floats, velocities: Floats, random: Generator
    ) -> Floats32:
        """Return the readings, (rows, beams) metres, at each of the robot's poses and velocities.

        They include the sensor's noise, and a lost ping reads infinity.
        """
        ranges = self._physics.read(scenery, poses, velocities, random)
        if self._kind.lost:
            ranges[random.random(ranges.shape, np.float32) < self._kind.lost] = np.inf
        return self._kind.blurred(ranges, random)


def _sonars(degrees: Floats) -> SensorType:
    """Return a set of sonars that look in these directions, in `degrees` to the left."""
    cone = math.radians(15)
    return SensorType(np.radians(degrees), 4.0, cone, noise=0.02, lost=0.03, physics=sonar_physics)


BODIES: dict[BodyName, SensorType] = {
    "lidar": SensorType(fan(450, 360), 12.0, physics=SpinningLidar),
    "laser": SensorType(fan(180, 180), 12.0),
    "short": SensorType(fan(120, 120), 4.0, noise=0.02),
    "sonar5": _sonars(np.arange(-80.0, 81, 40)),
    "sonar16": _sonars(np.arange(-157.5, 181, 22.5)),
}
