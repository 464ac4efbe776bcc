"""One robot on its link, which a pilot drives for a while. Between drives it stands still."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lexbridge.decoder import Samples
from lexbridge.driving.wheels import STILL, SpeedController
from lexbridge.link import Link, LinkError, LinkLostError
from lexcore.errors import LexcoreError
from lexcore.experiments.guiding.robots import SampleReader, range_sensors, rig_of
from lexcore.navigation.pilot import MAX_FORWARD, Move, Pilot
from lexcore.navigation.speaker import Sample

RATE = 20
"""Samples a second."""
TURN_RATE = 4.5
"""Radians a second, for each radian of a move."""
SILENT_SECONDS, MUTE_SECONDS = 0.5, 3.0
"""Without a sample: after which a moving robot is stopped, and after which the run ends."""
BLIND_SECONDS = 1.0
"""Without a reading from one range sensor, after which the run ends."""
STALL_SECONDS = 1.5
"""In which the wheels do not turn as they are driven, after which the drive ends."""


class DriveRecord(NamedTuple):
    span: tuple[float, float]
    """The times of its first and last samples."""
    samples: list[Sample]
    stalled: bool


class Vehicle:
    def __init__(self, link: Link, cone: float, speed: float) -> None:
        self.link, self.robot = link, link.description.model_dump()
        self.rig = rig_of(self.robot, cone, f"the robot on {link.name}")
        self._wheels = SpeedController(link.description)
        self._speed = self._wheels.cruising(speed)
        self._read: dict[int, float] = {}
        """When each range sensor last gave a reading."""

    def drive(self, pilot: Pilot, meanwhile: Callable[[], None]) -> DriveRecord:
        """Until the pilot has done, or the wheels stall. `meanwhile` is called between samples."""
        reader, times, taken = SampleReader(self.robot), [], []
        self.link.poll()  # What was sensed while the robot was carried is no part of the drive.
        self._wheels.restart()
        self._read = dict.fromkeys(range_sensors(self.robot), math.inf)
        try:
            while self._wheels.stalled_for < STALL_SECONDS:
                meanwhile()
                batch, move = self._next(), None
                for seconds, sample in zip(batch.times, reader.samples(batch.values), strict=True):
                    times.append(float(seconds))
                    taken.append(sample)
                    if (move := pilot.step(*sample)) is None:
                        return DriveRecord((times[0], times[-1]), taken, False)
                assert move
                self._wheels.follow(times[-1], batch.values[-1].tolist())
                self._obey(move)
            return DriveRecord((times[0], times[-1]), taken, True)
        finally:
            with suppress(LinkError):
                self.link.drive(*STILL, wait=False)

    def _obey(self, move: Move) -> None:
        forward = self._speed * move.forward / MAX_FORWARD
        self.link.drive(*self._wheels.efforts(forward, TURN_RATE * move.turn), wait=False)

    def _next(self) -> Samples:
        """One or more samples. The robot does not drive on without them, or with a dead sensor."""
        link, began = self.link, self.link.clock()
        while not len((batch := link.poll()).times):
            if link.clock() - began > MUTE_SECONDS:
                raise LinkLostError(f"the robot on {link.name} has stopped sending samples")
            if link.clock() - began > SILENT_SECONDS and any(link.efforts):
                link.drive(*STILL, wait=False)
        now, missing = float(batch.times[-1]), np.isnan(batch.values[-1])
        for column, then in self._read.items():
            self._read[column] = min(then, now) if missing[column] else now
            if now - self._read[column] > BLIND_SECONDS:
                raise LexcoreError(
                    f"{link.description.names[column]} of the robot on {link.name} gives no "
                    "readings: check its wires"
                )
        return batch
