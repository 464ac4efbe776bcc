"""Dead reckoning for a differential drive: from the turning of two wheels to the robot's pose.

If the wheels roll `left` and `right` metres, and are `track` metres apart, the robot drives an arc:

    forward = (left + right) / 2        turn = (right - left) / track

A pose is (x, y, theta), in metres and radians.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from lexcore._ext.robots.steps import advanced as advanced
from lexcore._ext.robots.steps import counted_step as counted_step
from lexcore._utils.arrays import Bools, Floats
from lexcore.motion.poses import wrap

ENCODERS = ("encoder_left", "encoder_right")


def dead_reckon(start: Floats, forward: Floats, turn: Floats) -> Floats:
    """Return the (steps, 3) poses after each step from the pose `start`. Headings are not wrapped.

    Step n is an arc that is `forward[n]` metres long, and turns `turn[n]` radians to the left.
    """
    headings = start[2] + np.cumsum(turn)
    # An arc's chord is shorter than the arc, and points halfway through the turn.
    chords = forward * np.sinc(turn / (2 * np.pi))
    midway = headings - turn / 2
    x = start[0] + np.cumsum(chords * np.cos(midway))
    y = start[1] + np.cumsum(chords * np.sin(midway))
    return np.column_stack([x, y, headings])


class Odometer:
    """Follows a robot's encoders from one batch of samples to the next.

    `columns` are the indices of the left and right encoder in a sample. `track` is the metres
    between the wheels.

    `metres_per_count` is how far a wheel rolls for one count of its encoder.
    """

    def __init__(self, columns: list[int], metres_per_count: float, track: float) -> None:
        self.columns = columns
        self.metres_per_count = metres_per_count
        self.track = track
        self._counts = np.full(2, np.nan)
        self._pose = np.zeros(3)

    @classmethod
    def of(cls, description: Mapping[str, Any]) -> "Odometer | None":
        """Make an odometer from a robot's own `description`, or None if it has no encoders.

        `description` is the JSON that the robot's board sends. It lists the `channels` by name, and
        gives the `wheels`: their diameter and track in metres, and the encoder's counts in one
        turn.
        """
        names = [channel["name"] for channel in description["channels"]]
        wheels = description["wheels"]
        if not (wheels and wheels["counts_per_turn"] and set(ENCODERS) <= set(names)):
            return None
        metres_per_count = math.pi * wheels["diameter"] / wheels["counts_per_turn"]
        return cls([names.index(name) for name in ENCODERS], metres_per_count, wheels["track"])

    def poses(self, values: Floats, reset: Bools) -> Floats:
        """Return the (rows, 3) poses for the next batch of samples, `values` of (rows, channels).

        `reset` marks the rows at which the counters restarted. Counts are totals, so lost frames
        lose no distance.
        """
        left, right = (self._wheel_metres(side, values, reset) for side in (0, 1))
        poses = dead_reckon(self._pose, (left + right) / 2, (right - left) / self.track)
        poses[:, 2] = wrap(poses[:, 2])
        if len(poses):
            self._pose = poses[-1].copy()
        return poses

    def _wheel_metres(self, side: int, values: Floats, reset: Bools) -> Floats:
        """Return the metres that one wheel has rolled since the row before, for each row.

        `side` is 0 for left and 1 for right, and the other arguments are those of `poses`. A
        missing count is made up for by the next. The last count is kept for the next batch.
        """
        counts = np.append(self._counts[side], values[:, self.columns[side]])
        known = np.isfinite(counts) | np.append(True, reset)
        counts = counts[np.maximum.accumulate(np.arange(len(counts)) * known)]
        self._counts[side] = counts[-1]
        steps = np.diff(counts)
        return np.where(np.isfinite(steps) & ~reset, steps, 0.0) * self.metres_per_count
