"""What a worker is given. Trials are numbered through the grid, condition after condition."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Array
from lexcore.errors import LexcoreError
from lexcore.result import Condition, Trial

TrialFunction = Callable[[SeedSequence, bool], Trial]
"""Takes its seed, and whether to keep its arrays. Keeping them must not change the measures."""

KEEPING = 100
"""So many conditions keep their first trial's arrays. Those of a huge grid would dwarf its run."""
MAX_CURVES = 10_000
"""So many trials keep their curves: the first ones of each condition."""


class Finished(NamedTuple):
    """Trials of one condition that follow each other."""

    first: int
    part: Condition


class Failed(NamedTuple):
    number: int
    cause: str


class Batch(NamedTuple):
    outcomes: list[Finished | Failed]
    trials: int
    seconds: float


def trial_seed(seed: int, trial: int) -> SeedSequence:
    """Trial n has this seed in every condition, so that comparisons are paired."""
    return SeedSequence(seed, spawn_key=(trial,))


class Grid(NamedTuple):
    functions: tuple[TrialFunction, ...]
    """One for each condition. They share their data, also when pickled together."""
    trials: int
    seed: int
    forgiven: tuple[type[Exception], ...] = ()
    """The errors that fail one trial. Any other ends the run."""

    def run(self, numbers: range, seconds: float) -> Batch:
        """Run trials until one ends after `seconds`, so that a slow one comes back at once."""
        start, tried = time.perf_counter(), {}
        for number in numbers:
            tried[number] = self._try(number)
            if time.perf_counter() - start > seconds:
                break
        outcomes: list[Finished | Failed] = []
        curved = max(MAX_CURVES // len(self.functions), 1)
        for _, alike in groupby(tried.items(), lambda at: (at[0] // self.trials, type(at[1]))):
            row, results = zip(*alike, strict=True)
            if isinstance(first := results[0], Failed):
                outcomes += results
                continue
            columns = {n: np.array([r.measures[n] for r in results], float) for n in first.measures}
            numbered = enumerate(results, row[0] % self.trials)
            curves = [_numbered(r.curves, n) for n, r in numbered if r.curves and n < curved]
            outcomes.append(Finished(row[0], Condition({}, columns, first.arrays, joined(curves))))
        return Batch(outcomes, len(tried), time.perf_counter() - start)

    def _try(self, number: int) -> Trial | Failed:
        condition, trial = divmod(number, self.trials)
        keep = trial == 0 and condition < KEEPING
        try:
            return self.functions[condition](trial_seed(self.seed, trial), keep)
        except self.forgiven as error:
            kind = "" if isinstance(error, LexcoreError) else f"{type(error).__name__}: "
            return Failed(number, " ".join(f"{kind}{error}".split()))


def joined(tables: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    """Several trials' curves, one below the other."""
    return {
        name: np.concatenate(
            [each[name] if name in each else each["trial"] * np.nan for each in tables]
        )
        for name in dict.fromkeys(name for each in tables for name in each)
    }


def _numbered(curves: Mapping[str, Array], trial: int) -> dict[str, Array]:
    return {"trial": np.full(len(next(iter(curves.values()))), trial), **curves}
