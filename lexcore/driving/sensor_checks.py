"""Noticing a range sensor that has failed, before a robot drives on blind.

An `observation` has a time in seconds, the pose by the wheels, and a range in metres for each beam.
An infinite range is no echo, and NaN is no reading.
"""

import math

import numpy as np

from lexcore.errors import LexcoreError
from lexcore.robot import Observation, RangeSensor

BLIND_SECONDS = 1.0
"""A sensor that gives no reading for this long has failed."""
DEAF_METRES = 1.5
"""So has one that has had no echo at all when the robot has turned round and driven this far.
So has a scanner whose echoes stop for this far: it would see any wall within its reach."""


class SensorCheck:
    """Watches a range sensor during one drive, and raises an error when it fails.

    `who` names the robot in errors. It may drive `deaf_metres` with no echo.
    """

    def __init__(self, sensor: RangeSensor, who: str, deaf_metres: float = DEAF_METRES) -> None:
        self._sensor, self._who, self._deaf_metres = sensor, who, deaf_metres
        self._failing_since: dict[int, float] = {}
        # The metres of travel at the last echo. For sonars it is infinite after their first.
        self._heard_at = 0.0

    def checked(self, observation: Observation, travel: float) -> Observation:
        """Check an observation, and return a copy, as a robot may give lists or reuse an array.

        Raises a `LexcoreError` if the sensor has failed. `travel` is the metres of this drive.
        """
        x, y, theta = map(float, observation.odometry)
        ranges = np.array(observation.ranges, np.float32)
        ages = None if observation.ages is None else np.array(observation.ages, np.float64)
        observation = Observation(
            observation.time, (x, y, theta), ranges, ages, observation.channels
        )
        self._check(observation, travel)
        return observation

    def _check(self, observation: Observation, travel: float) -> None:
        """Raise an error if an observation is malformed, or the sensor has long sensed nothing.

        `travel` is the metres that the robot has driven so far.
        """
        ranges, now = observation.ranges, observation.time
        if ranges.shape != (len(self._sensor.beams),):
            raise LexcoreError(
                f"{self._who} gave ranges of shape {ranges.shape}, but its sensor has "
                f"{len(self._sensor.beams)} beams"
            )
        if not math.isfinite(now + sum(observation.odometry)):
            raise LexcoreError(f"{self._who} gave a time or an odometry that is not a number")
        if self._heard_at < math.inf and ((ranges > 0) & (ranges < math.inf)).any():
            # Sonars may rightly hear nothing for long, in a hall or between slanting walls.
            self._heard_at = travel if self._sensor.is_scanner else math.inf
        # A scanner counts as one sensor: the robot itself may always hide some of its beams.
        readings = [np.fmin.reduce(ranges)] if self._sensor.is_scanner else ranges.tolist()
        for beam, metres in enumerate(readings):
            if not math.isnan(metres):
                self._failing_since.pop(beam, None)
                continue
            failing_since = self._failing_since.setdefault(beam, now)
            if now - failing_since > BLIND_SECONDS:
                name = self._name(beam)
                raise LexcoreError(f"{name} of {self._who} gives no readings: check its wires")
        if travel - self._heard_at > self._deaf_metres:
            raise LexcoreError(
                f"{self._who} has had no echo from anything: check its range sensors, or keep it "
                f"within {self._sensor.reach:g} m of a wall"
            )

    def _name(self, beam: int) -> str:
        """Return what an error calls the sensor of this beam, such as "the lidar"."""
        if self._sensor.is_scanner:
            return "the lidar"
        degrees = round(math.degrees(self._sensor.beams[beam, 2]))
        side = "left" if degrees > 0 else "right"
        where = f"{abs(degrees)}° to the {side}" if degrees else "ahead"
        return f"the range sensor that looks {where}"
