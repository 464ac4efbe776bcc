"""95% confidence intervals by Student's t. A trial without a value (NaN) is left out.

mean ± t(0.975, n - 1) s / √n
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lexcore._utils.arrays import Floats
from lexcore.result import Estimate

QUANTILE = 0.975


class Interval(NamedTuple):
    mean: float
    margin: float
    """Half the width; NaN with fewer than two values."""

    @classmethod
    def of(cls, values: Floats) -> "Interval":
        mean, sem = Estimate.of(values)
        return cls(mean, sem * _critical(_count(values) - 1))

    @property
    def excludes_zero(self) -> bool:
        return abs(self.mean) > self.margin

    def __str__(self) -> str:
        return str(Estimate(*self))


def difference(values: Floats, baseline: Floats, paired: bool) -> Interval:
    """Trial by trial if the trials share their seeds, and otherwise by Welch's method."""
    if paired and len(values) == len(baseline):
        return Interval.of(values - baseline)
    ours, theirs = Estimate.of(values), Estimate.of(baseline)
    sem = math.hypot(ours.sem, theirs.sem)
    if not sem > 0:
        return Interval(ours.mean - theirs.mean, sem)
    freedom = 1 / sum(
        (each.sem / sem) ** 4 / (_count(trials) - 1)
        for each, trials in ((ours, values), (theirs, baseline))
    )
    return Interval(ours.mean - theirs.mean, sem * _critical(freedom))


def _count(values: Floats) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def _critical(freedom: float) -> float:
    return float(stdtrit(freedom, QUANTILE))
