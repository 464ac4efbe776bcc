"""From a robot's decoded samples to a Recording: encoders become poses, and range sensors scans.

A robot's description is the JSON that it sends about itself, which its recordings keep.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Quantity
from lexcore.motion.odometry import dead_reckon
from lexcore.motion.poses import wrap
from lexcore.recording import Recording, Scans

ENCODERS = ("encoder_left", "encoder_right")


def pairs_among(names: Sequence[str]) -> list[str]:
    stems = [name.removesuffix("_left") for name in names if name.endswith("_left")]
    return [stem for stem in stems if f"{stem}_right" in names]


class Odometer:
    """Follows a robot's encoders from one batch of samples to the next."""

    def __init__(self, columns: list[int], metres_per_count: float, track: float) -> None:
        self.columns = columns
        self.metres_per_count = metres_per_count
        self.track = track
        self._counts = np.full(2, np.nan)
        self._pose = np.zeros(3)

    @classmethod
    def of(cls, description: Mapping[str, Any]) -> "Odometer | None":
        """None for a robot that cannot measure its travel."""
        names = [channel["name"] for channel in description["channels"]]
        wheels = description["wheels"]
        if not (wheels and wheels["counts_per_turn"] and set(ENCODERS) <= set(names)):
            return None
        metres_per_count = math.pi * wheels["diameter"] / wheels["counts_per_turn"]
        return cls([names.index(name) for name in ENCODERS], metres_per_count, wheels["track"])

    def poses(self, values: Floats, reset: Bools) -> Floats:
        """A pose for each row. Counts are totals, so lost frames lose no distance."""
        left, right = (self._rolled(side, values, reset) for side in (0, 1))
        poses = dead_reckon(self._pose, (left + right) / 2, (right - left) / self.track)
        poses[:, 2] = wrap(poses[:, 2])
        if len(poses):
            self._pose = poses[-1].copy()
        return poses

    def _rolled(self, side: int, values: Floats, reset: Bools) -> Floats:
        """Metres since the row before. A missing count is made up for by the next."""
        counts = np.append(self._counts[side], values[:, self.columns[side]])
        known = np.isfinite(counts) | np.append(True, reset)
        counts = counts[np.maximum.accumulate(np.arange(len(counts)) * known)]
        self._counts[side] = counts[-1]
        steps = np.diff(counts)
        return np.where(np.isfinite(steps) & ~reset, steps, 0.0) * self.metres_per_count


class Assembler:
    """Makes the pieces of one recording, as `write_recording` takes them."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        self._channels = description["channels"]
        self._odometer = Odometer.of(description)
        self._beams = {
            column: channel["mount"]
            for column, channel in enumerate(self._channels)
            if channel["kind"] == "range" and channel["mount"]
        }

    def piece(self, times: Floats, values: Floats, gap: Bools, reset: Bools) -> Recording:
        """`values` is (rows, channels). After a `reset`, the encoders count from a new zero."""
        beams = np.array(list(self._beams.values()))
        return Recording(
            times=times,
            poses=self._odometer.poses(values, reset) if self._odometer else None,
            scans=Scans.fixed(values[:, list(self._beams)], beams) if self._beams else None,
            channels={
                channel["name"]: Quantity(column, channel["unit"])
                for channel, column in zip(self._channels, values.T.copy(), strict=True)
            },
            gaps=np.flatnonzero(gap),
        )
