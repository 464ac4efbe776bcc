"""From a robot's decoded samples to a Recording: encoders become poses, and range sensors scans.

A robot's description is the JSON that it sends about itself, which its recordings keep.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Quantity
from lexcore.motion.odometry import Odometer
from lexcore.recording import Recording, Scans


def pairs_among(names: Sequence[str]) -> list[str]:
    stems = [name.removesuffix("_left") for name in names if name.endswith("_left")]
    return [stem for stem in stems if f"{stem}_right" in names]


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
