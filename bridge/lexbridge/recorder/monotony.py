"""Noticing a robot that is driven while all that it senses stays the same.

It is stuck, or its wheels are off the ground, or its sensors are loose. Encoders cannot show all of
that, and not every robot has them.

A robot's `description` lists its channels, each with its `kind` of sensor and, for a range sensor,
its `reach` in metres. `Samples` is a batch of readings, with `times` in seconds, (rows,), and
`values`, (rows, channels), in the channels' own units.
"""

import math
from collections import deque
from dataclasses import dataclass
from itertools import islice

import numpy as np

from lexbridge.decoder import Samples
from lexbridge.description import Channel, Description

FAR_KINDS = ("range", "light", "infrared")
"""The kinds of channel that sense things at a distance."""


@dataclass(frozen=True)
class MonotonyConfig:
    """How long, and how nearly, a driven robot's readings must stay the same."""

    steady_seconds: int = 20  # Longer than a corridor's driver goes straight on at its usual speed.
    no_echo_seconds: int = 60  # Used if most sonars get no echo, as along a plain wall.
    readings_per_second: int = 5  # Their median is proof against a lost echo.
    relative_noise: float = 0.1  # Noise may change a value by this share of itself,
    absolute_noise: float = 0.02  # and by this much more, in the channel's unit.


CONFIG = MonotonyConfig()


class _ChannelHistory:
    """One channel's median in each of the latest seconds. `column` is its place in a sample."""

    def __init__(self, column: int, channel: Channel) -> None:
        self.column = column
        self.reach = channel.reach or math.inf
        self.medians: deque[float] = deque(maxlen=CONFIG.no_echo_seconds)
        """The newest first."""
        self._share = 0.0 if channel.kind == "encoder" else CONFIG.relative_noise

    def add(self, median: float) -> None:
        """Store one second's median. No echo counts as the sensor's reach, and no reading as 0."""
        median = self.reach if median > self.reach else median
        self.medians.appendleft(median if math.isfinite(median) else 0.0)

    def is_steady(self, seconds: int) -> bool:
        """Return whether the medians of the last so many `seconds` differ by no more than noise."""
        seen = list(islice(self.medians, seconds))
        if len(seen) < seconds:
            return False
        return max(seen) - min(seen) <= self._share * max(seen) + CONFIG.absolute_noise


class Monotony:
    """Watches the channels of a robot that is being driven for readings that do not change."""

    def __init__(self, description: Description) -> None:
        channels = list(enumerate(description.channels))
        far = [(n, channel) for n, channel in channels if channel.kind in FAR_KINDS]
        # A plain floor and a bumper rightly stay the same, so without far senses encoders count.
        watched = far or [(n, channel) for n, channel in channels if channel.kind != "motor"]
        self._senses = [_ChannelHistory(n, channel) for n, channel in watched]
        self._readings = np.empty((CONFIG.readings_per_second, len(channels)))
        self._taken = 0
        self._due = 0.0
        self._monotonous = False

    def begins(self, samples: Samples) -> bool:
        """Take in `samples` of a robot that is being driven, and return whether to warn of it now.

        The result is True once for each spell, at the moment when all watched channels have stayed
        steady for the seconds in `CONFIG`. Only the batch's last sample is used.
        """
        now = samples.times.item(-1)
        if now < self._due:
            return False
        self._due = now + 0.99 / CONFIG.readings_per_second
        self._readings[self._taken] = samples.values[-1]
        self._taken = (self._taken + 1) % CONFIG.readings_per_second
        if self._taken:
            return False

        self._readings.sort(axis=0)
        medians = self._readings[CONFIG.readings_per_second // 2].tolist()
        without_echo = 0
        for sense in self._senses:
            sense.add(medians[sense.column])
            without_echo += sense.reach in islice(sense.medians, CONFIG.steady_seconds)
        most_lack_echo = 2 * without_echo > len(self._senses)
        seconds = CONFIG.no_echo_seconds if most_lack_echo else CONFIG.steady_seconds
        was_monotonous = self._monotonous
        self._monotonous = all(sense.is_steady(seconds) for sense in self._senses)
        return self._monotonous and not was_monotonous
