"""The steady errors of cheap wheels, which a robot does not know (Borenstein and Feng, 1996).

For each metre that its encoder counts, a wheel truly rolls `gain` metres. The wheels truly stand
`track` metres apart, and not as far as the robot believes. So

    forward = (left_gain × left + right_gain × right) / 2
    turn = (right_gain × right - left_gain × left) / track

Unequal gains bend a straight drive: 1.5% on a track of 0.14 m is 0.1 rad in each metre.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lexcore._utils.arrays import Floats
from lexcore.sim.settings import FaultSettings

TRACK_SHARE = 0.7
"""A simulated robot's wheels span this share of its width."""
TRACK_SPREAD = 0.25
"""The track's error lies within this share of the setting: by default 3% to 5%."""


class Wheels(NamedTuple):
    """A robot's two wheels, with the errors that this module's equations describe."""

    believed_track: float
    """Metres between the wheels, as the robot's odometry takes it."""
    track: float
    """The true metres between the wheels."""
    left_gain: float = 1.0
    right_gain: float = 1.0

    @classmethod
    def drawn(cls, believed_track: float, faults: FaultSettings, random: Generator) -> "Wheels":
        """Draw wheels whose errors have the sizes that `faults` gives, and random signs.

        `believed_track` is the metres between the wheels, as the robot takes it.
        """
        signs = random.choice([-1.0, 1.0], 3)
        sizes = [faults.level(name) for name in ("wheel_mismatch", "scale_error", "track_error")]
        mismatch, scale, track_error = (signs * sizes).tolist()
        track_error *= random.uniform(1 - TRACK_SPREAD, 1 + TRACK_SPREAD)
        left, right = ((1 + scale) * (1 + side * mismatch / 2) for side in (1, -1))
        return cls(believed_track, believed_track * (1 + track_error), left, right)

    def counting(self, times: float) -> "Wheels":
        """Return these wheels with encoders that count so many `times` as much."""
        return self._replace(left_gain=self.left_gain / times, right_gain=self.right_gain / times)

    def counted(self, moves: Floats) -> Floats:
        """Return what the odometry would count for these true `moves`.

        Both are (moves, 2): metres forward, and radians to the left.
        """
        if self == Wheels(self.track, self.track):
            return moves
        forward, around = moves[:, 0], moves[:, 1] * self.track / 2
        left, right = (forward - around) / self.left_gain, (forward + around) / self.right_gain
        return np.column_stack([(left + right) / 2, (right - left) / self.believed_track])
