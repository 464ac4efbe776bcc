"""The simulator's HC-SR04s, as a board reads them: they ping, and then repeat their reading.

A `Channel` is one number in the firmware's samples: a raw integer, which times the channel's
`scale` is a value in its unit. The `body` has the robot's true pose and velocity, and the
`building` has the walls. `settings` holds the noise and the sonars' faults, and `random` draws
them.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from lexbridge.virtual.settings import VirtualSettings
from lexcore._ext.robots.body import Digitiser
from lexcore.robot import RangeSensor
from lexcore.sim.body import Body
from lexcore.sim.building import Building
from lexcore.sim.sonar import Sonars
from lexfirmware import wire
from lexfirmware.board import ANALOG_FULL, Channel

PING_SECONDS = 0.06
"""The time between two pings of a sonar, as in the firmware."""


def digitiser(channels: Iterable[Channel], noise: float, random: np.random.Generator) -> Digitiser:
    """Return a `Digitiser`, which turns exact values into these channels' raw integers.

    `noise` is the standard deviation of a reading, as a share of it.
    """
    scales = [channel.scale for channel in channels]
    codes = {"full": ANALOG_FULL, "no_echo": wire.NO_ECHO, "missing": wire.MISSING}
    return Digitiser(scales, noise, random, **codes)


class VirtualSonars:
    """The sonars of a `body` in a `building`, which miss the share `lost` of their echoes.

    `channels` has each sonar's channel by its column in a sample. `seconds` is the robot's clock.
    """

    def __init__(
        self,
        channels: dict[int, Channel],
        lost: float,
        body: Body,
        building: Building,
        settings: VirtualSettings,
        random: np.random.Generator,
        seconds: Callable[[], float],
    ) -> None:
        self._columns = list(channels)
        self._lost = lost
        self._body = body
        self._building = building
        self._random = random
        self._seconds = seconds
        mounts = np.array([channel.mount for channel in channels.values()])
        self._reach = min(channel.reach or 4.0 for channel in channels.values())
        self._sonars = Sonars(RangeSensor(mounts, self._reach), settings, random)
        self._digitiser = digitiser(channels.values(), settings.noise, random)
        self._readings = [0] * len(channels)
        self._pinged = -math.inf

    def read(self, values: list[int]) -> None:
        """Ping if that is due, and put the latest raw readings in their columns of `values`."""
        if self._seconds() - self._pinged > PING_SECONDS - 1e-3:
            self._ping()
        for column, reading in zip(self._columns, self._readings, strict=True):
            values[column] = reading

    def _ping(self) -> None:
        """Simulate all sonars from the body's present pose, and store their raw readings."""
        self._pinged = self._seconds()
        pose = np.array([self._body.pose])
        velocity = np.array([self._body.velocity])
        (ranges,) = self._sonars.read(self._building.scenery, pose, velocity, self._random)
        is_lost = self._random.random(len(ranges)) < self._lost
        ranges[is_lost | (ranges > self._reach)] = math.inf  # Crosstalk may come too late.
        self._digitiser.fill(self._readings, 0, ranges.tolist())
