"""A cheap spinning lidar, modelled on the LD19.

- Each beam is taken at its own moment, while the robot moves on. The head turns clockwise.
- It sits off centre and slightly turned, and the robot does not know by how much.
- The light that comes back falls with cos(incidence) / range². So at a slant it reaches less far,
  and on dark panels only 3 m.
- Some beams are lost at random.

`scenery` is the walls and things that beams can meet. A pose is x and y in metres, and a heading in
radians. A velocity is metres a second forward, and radians a second to the left. Ranges are metres,
and infinity is a beam that did not return. `faults` gives the size of each fault above.
"""

import math

import numpy as np
from numpy.random import Generator

from lexcore._ext.robots.echoes import sweep
from lexcore._ext.robots.sweep import Sweep
from lexcore._utils.arrays import Floats, Floats32
from lexcore.io.robot import LIDAR_BEAMS, lidar_beams
from lexcore.motion.odometry import advanced
from lexcore.motion.poses import beam_rays, compose
from lexcore.recording import Scans
from lexcore.robot import RangeSensor
from lexcore.sim.rays import Scenery
from lexcore.sim.settings import FaultSettings

FARTHEST_METRES = 1000.0
"""Any longer range is a beam that did not return."""


class SpinningLidar:
    """One lidar, whose mounting is drawn from `random`. `sensor` is what its robot believes."""

    def __init__(self, sensor: RangeSensor, faults: FaultSettings, random: Generator) -> None:
        way, offset = random.uniform(0, math.tau), faults.level("lidar_offset")
        heading_error = random.choice([-1, 1]) * math.radians(faults.level("lidar_askew"))
        mount = np.array([offset * math.cos(way), offset * math.sin(way), heading_error])
        self._beams = beam_rays(compose(mount, sensor.beams))
        self._reach = sensor.reach
        # Beams are listed counter-clockwise, so the last of them was taken first.
        count = len(sensor.beams)
        self.ages: Floats | None = np.arange(count) * faults.level("lidar_sweep") / count
        self._dark_share = faults.level("dark_walls")
        self._slant_power = faults.level("lidar_slant")
        self._dropout = faults.level("lidar_dropout")

    def read(
        self, scenery: Scenery, poses: Floats, velocities: Floats, random: Generator
    ) -> Floats32:
        """Return one scan for each of the robot's poses, as (rows, beams) metres.

        `poses` is (rows, 3), and `velocities` (rows, 2). `random` decides which beams are lost.
        """
        assert self.ages is not None
        ranges = np.empty((len(poses), len(self._beams)), np.float32)
        optics = (self._reach, self._dark_share, self._slant_power)
        sweep(scenery, poses, velocities, self._beams, self.ages, *optics, ranges)
        ranges[random.random(ranges.shape, np.float32) < self._dropout] = np.inf
        return ranges


def recorded_scans(ranges: Floats32, angles: Floats, ages: Floats, velocities: Floats) -> Scans:
    """Return a lidar's raw scans as a recording holds them: de-skewed, on 360 even beams.

    To de-skew a scan is to undo the robot's motion while it was taken. `ranges` is (rows, beams)
    metres. Each beam has one of the `angles` in radians, and one of the `ages` in seconds.
    `velocities` (rows, 2) are forward and turn, as the robot's own wheels count them.
    """
    order = np.argsort(ages, kind="stable")[::-1]
    order = np.append(order, order[0])  # The oldest beam again, which closes the circle.
    beams = np.column_stack([angles, angles, -ages])[order]
    resampler, seconds = Sweep(0.0, 0.0, 0.0, FARTHEST_METRES, math.inf), float(ages.max())
    scans = np.empty((len(ranges), LIDAR_BEAMS), np.float32)
    for row, (forward, turn) in enumerate(velocities.tolist()):
        beams[:, 1] = ranges[row, order]
        resampler.clear()
        resampler.move(-seconds, *advanced((0.0, 0.0, 0.0), -forward * seconds, -turn * seconds))
        resampler.add(beams)
        resampler.move(0.0, 0.0, 0.0, 0.0)
        resampler.draw(scans[row])
    return Scans.fixed(scans, lidar_beams((0.0, 0.0)))
