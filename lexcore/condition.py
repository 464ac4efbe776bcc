"""The parts of a `Result`: one trial's numbers, and all trials of one choice of settings.

A *trial* is one repeat of an experiment, with its own seed. A *measure* is a number that each trial
gives, such as its share of successful games, and a *curve* is a measure's course during the trial.
A `Quantity` is an array, `values`, with its `unit` as text.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Quantity
from lexcore.settings import Value, unknown

STEPS = ("game", "step", "generation")
"""What a curve runs along: games; a learner's epochs, turns or proposals; or generations."""


class Estimate(NamedTuple):
    """A mean over trials and its standard error; NaN where too few trials gave a value."""

    mean: float
    sem: float

    @classmethod
    def of(cls, values: Floats) -> "Estimate":
        """The mean and standard error of `values`, one for each trial, leaving out NaN."""
        known = values[~np.isnan(values)]
        mean = float(known.mean()) if len(known) else math.nan
        sem = float(known.std(ddof=1) / math.sqrt(len(known))) if len(known) > 1 else math.nan
        return cls(mean, sem)

    def __str__(self) -> str:
        """Short text such as "2.50 ± 0.12", with fewer decimals for larger means."""
        if math.isnan(self.mean):
            return "-"
        if self.mean.is_integer() and not self.sem > 0:
            return f"{self.mean:,.0f}"
        digits = 3
        if abs(self.mean) >= 1000:
            digits = 0
        elif abs(self.mean) >= 1:
            digits = 2
        error = "" if math.isnan(self.sem) else f" ± {self.sem:,.{digits}f}"
        return f"{self.mean:,.{digits}f}{error}"


@dataclass(frozen=True, eq=False)
class Trial:
    """One trial's numbers. NaN means that a measure has no value in this trial."""

    measures: Mapping[str, float]
    arrays: Mapping[str, Quantity] = field(default_factory=dict)
    curves: Mapping[str, Array] = field(default_factory=dict)
    """Short columns of one length: one of `STEPS`, then measures."""


@dataclass(frozen=True, eq=False, repr=False)
class Condition:
    """All trials of one choice of settings. `condition[measure]` is a mean with its error.

    Parameters
    ----------
    settings : mapping of str to bool, int, float, str or None
    measures : mapping of str to ndarray, each of shape (trials,)
        NaN where a trial has no value.
    arrays : mapping of str to Quantity
        The first trial's curves and agents. A slash in a name makes a group in the file.
    curves : mapping of str to ndarray, each of shape (points of all trials,)
        `trial`, then `game` or `step`, then measures. A run of generations also has `generation`.

    Examples
    --------
    >>> Condition({"agents": 5}, {"words": np.array([3.0, 5.0])})["words"]
    Estimate(mean=4.0, sem=1.0)
    """

    settings: Mapping[str, Value]
    measures: Mapping[str, Floats]
    arrays: Mapping[str, Quantity] = field(default_factory=dict)
    curves: Mapping[str, Array] = field(default_factory=dict)

    def __getitem__(self, measure: str) -> Estimate:
        """Return the mean and standard error of the named `measure`, or refuse an unknown name."""
        if measure not in self.measures:
            raise unknown("measure", measure, self.measures)
        return Estimate.of(self.measures[measure])

    def __repr__(self) -> str:
        """Show the number of trials, each measure's mean and error, and the number of arrays."""
        means = "".join(f", {name}={self[name]}" for name in self.measures)
        return f"Condition({self.trials:,} trials{means}, {len(self.arrays)} arrays)"

    @property
    def trials(self) -> int:
        """The number of trials, counting those in which a measure has no value."""
        return max(map(len, self.measures.values()), default=0)

    def all_curves(self) -> Mapping[str, Array]:
        """The fullest curves at hand, as columns in the form of `curves`.

        A lone trial, or a run stored in format 1, has fuller ones among its `arrays`.

        The result maps "trial", "game" and each measure's name to an array of shape (points,). The
        `arrays` hold the first trial's curve of every measure, where `curves` may have only a few
        measures for all trials. Format 1 is the oldest layout of lexcore's files.
        """
        if "curves/games" not in self.arrays or (self.curves and self.trials > 1):
            return self.curves
        names = sorted(name for name in self.arrays if name.startswith("curves/"))
        kept = {name.removeprefix("curves/"): self.arrays[name].values for name in names}
        games = kept.pop("games").astype(np.int64)
        return {"trial": np.zeros(len(games), np.int64), "game": games, **kept}


def unit_of(measure: str) -> str:
    """Return the unit of the named `measure`, such as "bit" or "m", from how its name ends.

    A time is counted in games. A count or a share has the unit "1".
    """
    endings = {"_mi": "bit", "_bits": "bit", "_time": "game", "metres": "m", "seconds": "s"}
    return next((unit for ending, unit in endings.items() if measure.endswith(ending)), "1")
