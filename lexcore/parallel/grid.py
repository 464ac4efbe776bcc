"""What a worker is given. Trials are numbered through the grid, condition after condition."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Array
from lexcore._utils.progress import Watcher, unwatched
from lexcore.errors import LexcoreError
from lexcore.result import Condition, Trial

TrialFunction = Callable[[SeedSequence, bool, Watcher], Trial]
"""Takes its seed, whether to keep its arrays, and a watcher, through which a pool can stop it.
Keeping the arrays must not change the measures."""

MAX_WITH_ARRAYS = 100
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


def trial_number(seed: SeedSequence) -> int:
    """The inverse of `trial_seed`."""
    return int(seed.spawn_key[0])


class Grid(NamedTuple):
    functions: tuple[TrialFunction, ...]
    """One for each condition. They share their data, also when pickled together."""
    trials: int
    seed: int
    tolerated: tuple[type[Exception], ...] = ()
    """The errors that fail one trial. Any other ends the run."""

    def run(self, numbers: range, seconds: float, watcher: Watcher = unwatched) -> Batch:
        """Run trials until one ends after `seconds`, so that a slow one comes back at once."""
        _keep_freed_memory()
        start, tried = time.perf_counter(), {}
        for number in numbers:
            tried[number] = self._try(number, watcher)
            if time.perf_counter() - start > seconds:
                break
        outcomes: list[Finished | Failed] = []
        for _, alike in groupby(tried.items(), lambda at: (at[0] // self.trials, type(at[1]))):
            at, results = zip(*alike, strict=True)
            outcomes += results if isinstance(results[0], Failed) else [self._merge(at[0], results)]
        return Batch(outcomes, len(tried), time.perf_counter() - start)

    def _merge(self, first: int, trials: Sequence[Trial]) -> Finished:
        """Trials of one condition, from number `first` on."""
        names = dict.fromkeys(name for each in trials for name in each.measures)
        measures = {n: np.array([t.measures.get(n, np.nan) for t in trials], float) for n in names}
        with_curves = max(MAX_CURVES // len(self.functions), 1)
        curves = [
            _numbered(each.curves, number)
            for number, each in enumerate(trials, first % self.trials)
            if each.curves and number < with_curves
        ]
        return Finished(first, Condition({}, measures, trials[0].arrays, joined(curves)))

    def _try(self, number: int, watcher: Watcher) -> Trial | Failed:
        condition, trial = divmod(number, self.trials)
        keep = trial == 0 and condition < MAX_WITH_ARRAYS
        try:
            return self.functions[condition](trial_seed(self.seed, trial), keep, watcher)
        except self.tolerated as error:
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


def _keep_freed_memory() -> None:
    """glibc keeps freed memory up to twice the largest block so far, so show it a large one.

    Otherwise each trial hands its arrays back to the system, and the next waits for new pages.
    """
    np.empty(16 << 20, np.uint8)


def _numbered(curves: Mapping[str, Array], trial: int) -> dict[str, Array]:
    return {"trial": np.full(len(next(iter(curves.values()))), trial), **curves}
