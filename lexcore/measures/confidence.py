"""95% confidence intervals by Student's t. A trial without a value (NaN) is left out.

mean ± t(0.975, n - 1) s / √n
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lexcore._utils.arrays import Floats
from lexcore.result import Estimate

LEVEL = 0.95


class Interval(NamedTuple):
    mean: float
    margin: float
    """Half the width; NaN with fewer than two values."""

    @classmethod
    def of(cls, values: Floats) -> "Interval":
        mean, sem = Estimate.of(values)
        freedom = np.count_nonzero(~np.isnan(values)) - 1
        return cls(mean, sem * float(stdtrit(freedom, (1 + LEVEL) / 2)))

    @property
    def excludes_zero(self) -> bool:
        return abs(self.mean) > self.margin

    def __str__(self) -> str:
        return str(Estimate(*self))


def difference(values: Floats, baseline: Floats, paired: bool) -> Interval:
    """Trial by trial if the trials share their seeds, and otherwise by Welch's method."""
    if paired and len(values) == len(baseline):
        return Interval.of(values - baseline)
    from scipy.stats import ttest_ind  # Slow to load, and most comparisons are paired.

    with warnings.catch_warnings(action="ignore"):  # Of trials that are all alike, or too few.
        welch = ttest_ind(values, baseline, equal_var=False, nan_policy="omit")
        low, high = welch.confidence_interval(LEVEL)
    return Interval(Estimate.of(values).mean - Estimate.of(baseline).mean, float(high - low) / 2)
