"""From a board's decoded samples to a Recording or to observations.

Encoders become poses, and range sensors scans. A board's description is the JSON that it
sends about itself, which its recordings keep. A mount is a sensor's pose on the robot: x and y in
metres, and theta in radians.

The description has `channels`, each with a name, kind, unit, mount and reach in metres; any
`wheels`, with their `track` in metres and `top_speed` in metres a second; and any `lidar`. A sample
has one value for each channel. A `RangeSensor` holds the beams' poses on the robot, (beams, 3), and
their reach. A board is the microcontroller on a robot. An `Observation` is what the robot senses at
one moment: the time, its pose by odometry, its ranges in metres and its channels' values.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Floats32, Quantity
from lexcore.motion.odometry import Odometer, advanced
from lexcore.recording import Recording, Scans
from lexcore.robot import Observation, RangeSensor, RobotSpec

Description = Mapping[str, Any]

LIDAR_BEAMS = 360
USUAL_REACH = 4.0
"""Metres, for a range sensor that does not say."""
TRACK_SHARE = 0.8
"""A board does not say how wide its robot is. The wheels are taken to span this share of it."""
STEERING_RESERVE = 0.2
"""The share of the wheels' top speed that is kept for steering."""


def range_columns(description: Description) -> list[int]:
    """Return the indices of the board's channels that are range sensors with a known mount."""
    channels = enumerate(description["channels"])
    return [n for n, channel in channels if channel["kind"] == "range" and channel["mount"]]


def lidar_beams(mount: Sequence[float]) -> Floats:
    """Return the 360 beams of a spinning lidar as poses on the robot: shape (360, 3).

    `mount` is the lidar's own pose on the robot. The beams all start at its x and y, one for each
    degree counter-clockwise from straight behind, whichever way the lidar itself is turned.
    """
    beams = np.empty((LIDAR_BEAMS, 3))
    beams[:, :2] = mount[:2]
    beams[:, 2] = np.radians(np.linspace(-180, 180, LIDAR_BEAMS, endpoint=False))
    return beams


def range_sensor(description: Description, cone: float = 0.0) -> RangeSensor | None:
    """Return the robot's lidar, or else its sonars with beams `cone` radians wide, or else None."""
    if lidar := description.get("lidar"):
        return RangeSensor(lidar_beams(lidar["mount"]), lidar["reach"])
    sonars = [description["channels"][column] for column in range_columns(description)]
    if not sonars:
        return None
    reach = min(each.get("reach") or USUAL_REACH for each in sonars)
    return RangeSensor(np.array([each["mount"] for each in sonars]), reach, cone)


def spec_of(description: Description, cone: float = 0.0) -> RobotSpec:
    """Return the size, speed and sensors of the robot that a board describes.

    `cone` is the width of its sonars' beams, in radians.
    """
    usual = RobotSpec()
    width = usual.width
    max_speed = usual.max_speed
    if wheels := description["wheels"]:
        width = max(width, wheels["track"] / TRACK_SHARE)
        max_speed = (1 - STEERING_RESERVE) * wheels["top_speed"]
    return RobotSpec(
        name=description["board"],
        width=width,
        max_speed=max_speed,
        sensor=range_sensor(description, cone),
        channels=tuple(channel["name"] for channel in description["channels"]),
        has_odometry=Odometer.of(description) is not None,
    )


class ObservationReader:
    """Makes an observation of each sample in turn, alike for a live robot and for its log."""

    def __init__(self, description: Description) -> None:
        """Start at the pose (0, 0, 0), for the robot whose board gave this `description`."""
        self.rolled: tuple[float, float] | None = None
        """The metres that the left and the right wheel rolled up to the latest sample, if known."""
        self._columns = np.array(range_columns(description), np.intp)
        self._odometer = Odometer.of(description)
        self._pose = (0.0, 0.0, 0.0)
        self._left_count = self._right_count = math.nan

    def restart(self) -> None:
        """Forget the encoders' last counts, since they may now count from a new zero."""
        self._left_count = self._right_count = math.nan

    def read(self, time: float, values: Floats, scan: Floats32 | None = None) -> Observation:
        """Advance the pose by the encoders' counts in one sample, and return the observation.

        `time` is in seconds. `values` has one number for each of the board's channels, and a
        lidar's `scan` the metres of each beam. With None, the ranges are the sonars' channels. A
        scan has already been corrected for the robot's motion, so all its beams count as taken now.
        """
        channels = values.tolist()
        if odometer := self._odometer:
            left_column, right_column = odometer.columns
            left_count, right_count = channels[left_column], channels[right_column]
            left = (left_count - self._left_count) * odometer.metres_per_count
            right = (right_count - self._right_count) * odometer.metres_per_count
            self.rolled = None
            if math.isfinite(left + right):
                self.rolled = (left, right)
                turn = (right - left) / odometer.track
                self._pose = advanced(self._pose, (left + right) / 2, turn)
            if math.isfinite(left_count + right_count):  # The next makes up for a missing count.
                self._left_count, self._right_count = left_count, right_count
        ranges = values[self._columns] if scan is None else scan
        return Observation(time, self._pose, ranges, None, channels)


def pairs_among(names: Sequence[str]) -> list[str]:
    """Return the names of the pairs of sensors among channels' `names`.

    "light" is such a name if both "light_left" and "light_right" are there.
    """
    stems = [name.removesuffix("_left") for name in names if name.endswith("_left")]
    return [stem for stem in stems if f"{stem}_right" in names]


class Assembler:
    """Turns batches of a board's samples into successive pieces of one Recording."""

    def __init__(self, description: Description) -> None:
        """Prepare for the samples of the robot whose board gave this `description`."""
        self._channels = description["channels"]
        self._odometer = Odometer.of(description)
        self._range_columns = range_columns(description)
        self._sensor = range_sensor(description)

    def piece(
        self, times: Floats, values: Floats, gap: Bools, reset: Bools, scans: Floats32 | None = None
    ) -> Recording:
        """Return the next batch of samples as a Recording, with poses that go on from the last.

        `times` is (rows,), in seconds, and `values` is (rows, channels). `gap` marks the rows that
        do not continue from the one before, and `reset` those from which the encoders count from a
        new zero. A robot with a lidar gives its `scans`, (rows, beams), in metres. Its sonars are
        then channels only.
        """
        ranges = values[:, self._range_columns] if scans is None else scans
        return Recording(
            times=times,
            poses=self._odometer.poses(values, reset) if self._odometer else None,
            scans=Scans.fixed(ranges, self._sensor.beams) if self._sensor else None,
            channels={
                channel["name"]: Quantity(column, channel["unit"])
                for channel, column in zip(self._channels, values.T.copy(), strict=True)
            },
            gaps=np.flatnonzero(gap),
        )
