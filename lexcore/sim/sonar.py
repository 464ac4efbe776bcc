"""Cheap ultrasonic range sensors, modelled on the HC-SR04.

- To sound, a wall is a mirror. It is heard only if its normal is within a critical angle of the
  sonar's axis, and the reading is then the distance along that normal.
- Corners are heard near the axis. So are edges and posts, but only up to 2.5 m and not every time.
- Otherwise the sound goes on, and may come back by way of other walls as a longer echo.
- A sonar sometimes takes another's ping for its own echo. This is called crosstalk.
- A reading is some tens of milliseconds old, and the robot is not told so.

`scenery` is the walls and things that sound can meet. A pose is x and y in metres, and a heading in
radians. A velocity is metres a second forward, and radians a second to the left. Ranges are metres,
and infinity is no echo. `faults` gives the critical angle, the crosstalk and the delay.
"""

import numpy as np
from numpy.random import Generator

from lexcore._ext.robots.echoes import ping
from lexcore._utils.arrays import Floats, Floats32
from lexcore.motion.poses import compose
from lexcore.robot import RangeSensor
from lexcore.sim.rays import Scenery
from lexcore.sim.settings import FaultSettings

ANGLE_SPREAD = 7.5 / 27.5
"""Each sonar's critical angle lies within this share of the setting: by default 20° to 35°."""
DELAY_SPREAD = 1 / 3
"""Each reading's age lies within this share of the setting: by default 50 to 100 ms."""
EDGES_HEARD = 0.8
"""The share of pings on which an edge's weak echo is heard."""


class Sonars:
    """A robot's sonars. Their critical angles are drawn from `random`."""

    ages = None

    def __init__(self, sensor: RangeSensor, faults: FaultSettings, random: Generator) -> None:
        self._beams, self._reach = sensor.beams, sensor.reach
        spread = random.uniform(1 - ANGLE_SPREAD, 1 + ANGLE_SPREAD, len(sensor.beams))
        self._critical_angles = np.radians(faults.level("sonar_angle")) * spread
        self._delay, self._crosstalk = faults.level("sonar_delay"), faults.level("crosstalk")

    def read(
        self, scenery: Scenery, poses: Floats, velocities: Floats, random: Generator
    ) -> Floats32:
        """Return each sonar's range at each of the robot's poses, as (rows, sonars) metres.

        `poses` is (rows, 3), and `velocities` (rows, 2). `random` decides each reading's age,
        whether it hears edges, and any crosstalk.
        """
        count = len(self._beams)
        lateness, edge, crossing, other, path = random.random((5, len(poses), count))

        # Ping from where the robot was a moment ago.
        ages = self._delay * (1 + DELAY_SPREAD * (2 * lateness - 1))
        backward = np.zeros((*ages.shape, 3))
        backward[..., ::2] = -ages[..., np.newaxis] * velocities[:, np.newaxis]
        sonars = compose(compose(poses[:, np.newaxis], backward), self._beams)
        ranges = np.empty(ages.shape, np.float32)
        hears_edges = (edge < EDGES_HEARD).view(np.uint8)
        ping(scenery, sonars, self._critical_angles, self._reach, hears_edges, ranges)

        # Another sonar's sound arrives by a way that is 0.5 to 1.5 times as long as its own echo's.
        rows, listeners = np.nonzero(crossing < self._crosstalk)
        if len(rows) and count > 1:
            senders = (listeners + 1 + (other[rows, listeners] * (count - 1)).astype(int)) % count
            stray = ranges[rows, senders] * (0.5 + path[rows, listeners])
            ranges[rows, listeners] = np.minimum(ranges[rows, listeners], stray)
        return ranges
