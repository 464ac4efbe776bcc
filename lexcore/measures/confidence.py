"""95% confidence intervals by Student's t. A trial without a value (NaN) is left out.

mean ± t(0.975, n - 1) s / √n
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from lexcore._utils.arrays import Floats
from lexcore.condition import Estimate

LEVEL = 0.95


class Interval(NamedTuple):
    """A mean and its 95% confidence interval, in the unit of the values."""

    mean: float
    margin: float
    """Half the width; NaN with fewer than two values."""

    @classmethod
    def of(cls, values: Floats) -> "Interval":
        """Return the interval for the mean of `values`, which has one number for each trial."""
        mean, sem = Estimate.of(values)
        freedom = np.count_nonzero(~np.isnan(values)) - 1
        return cls(mean, sem * float(stdtrit(freedom, (1 + LEVEL) / 2)))

    @property
    def excludes_zero(self) -> bool:
        """Whether the whole interval lies on one side of 0."""
        return abs(self.mean) > self.margin

    def __str__(self) -> str:
        """Return the mean and the margin as rounded text, with ± between them."""
        return str(Estimate(*self))


def difference(values: Floats, baseline: Floats, paired: bool) -> Interval:
    """Return the interval for the mean of `values` less that of `baseline`, each one a trial.

    If they are `paired`, because the trials share their seeds, the difference is taken trial by
    trial. Otherwise it is by Welch's method.
    """
    if paired and len(values) == len(baseline):
        return Interval.of(values - baseline)
    from scipy.stats import ttest_ind  # Slow to load, and most comparisons are paired.

    with warnings.catch_warnings(action="ignore"):  # Of trials that are all alike, or too few.
        welch = ttest_ind(values, baseline, equal_var=False, nan_policy="omit")
        low, high = welch.confidence_interval(LEVEL)
    return Interval(Estimate.of(values).mean - Estimate.of(baseline).mean, float(high - low) / 2)


def bands(table: Floats, yes_or_no: bool = True) -> tuple[Floats, Floats, Floats]:
    """Return the mean and the interval's ends for each column of the (trials, points) `table`.

    The ends stay above 0 if no value is negative, and then also below 1 if none is greater.
    Trials that only say yes or no get Wilson's interval, which has a width even if all agree.
    `yes_or_no` is false for a measure that may be anything, though these trials have only 0 or 1.
    """
    known = table[~np.isnan(table)]
    counts = np.count_nonzero(~np.isnan(table), axis=0)
    mean, margin = np.array([Interval.of(column) for column in table.T]).T
    centre = mean
    if yes_or_no and len(table) > 1 and np.isin(known, (0, 1)).all():
        weight = ndtri((1 + LEVEL) / 2) ** 2 / np.maximum(counts, 1)
        centre = (mean + weight / 2) / (1 + weight)
        margin = np.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
    floor = 0 if (known >= 0).all() else -np.inf
    ceiling = 1 if not floor and (known <= 1).all() else np.inf
    return mean, np.maximum(centre - margin, floor), np.minimum(centre + margin, ceiling)


def exponent(sizes: Floats, table: Floats) -> Interval:
    """Fit a power law, mean ∝ size^k, and return k: the slope of log mean against log size.

    `table` is (trials, sizes). A trial has one seed at all `sizes`, so the interval comes from each
    trial's influence on the slope (the delta method).
    """
    centred = np.log(sizes) - np.log(sizes).mean()
    means = np.nanmean(table, axis=0)
    weights = centred / (centred @ centred)
    influences = np.nan_to_num(table / means - 1) * len(table) / (~np.isnan(table)).sum(axis=0)
    return Interval(float(weights @ np.log(means)), Interval.of(influences @ weights).margin)
