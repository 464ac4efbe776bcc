"""The trials that a worker is given, and what it sends back.

A *condition* is one combination of settings, and a *grid* is several conditions with the same
number of trials each. Trials are numbered through the grid, condition after condition.

A `watcher` is a function that is told of the progress, and may stop the work by raising. A `Trial`
is what one trial returns: its measures by name, any arrays, and its curves, which are a table with
a column for each measure.
"""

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
    """The number in the grid of the first of them."""
    part: Condition
    """Their measures, arrays and curves."""


class Failed(NamedTuple):
    """A trial that raised an error: its number in the grid, and the error in one line."""

    number: int
    cause: str


class Batch(NamedTuple):
    """What a worker sends back: the outcomes, how many trials it ran, and how long they took."""

    outcomes: list[Finished | Failed]
    trials: int
    seconds: float


def trial_seed(seed: int, trial: int) -> SeedSequence:
    """Return the seed of trial number `trial` within a condition, from the run's `seed`.

    It is the same in every condition, so that comparisons are paired.
    """
    return SeedSequence(seed, spawn_key=(trial,))


def trial_number(seed: SeedSequence) -> int:
    """Return a trial's number within its condition, from the `seed` that `trial_seed` made."""
    return int(seed.spawn_key[0])


class Grid(NamedTuple):
    """All that a worker needs to run any trial. `trials` is the number in each condition."""

    functions: tuple[TrialFunction, ...]
    """One for each condition. They share their data, also when pickled together."""
    trials: int
    seed: int
    tolerated: tuple[type[Exception], ...] = ()
    """The errors that fail one trial. Any other ends the run."""

    def run(self, numbers: range, seconds: float, watcher: Watcher = unwatched) -> Batch:
        """Run the trials with these `numbers` in order, and return their outcomes.

        It stops after the first trial that ends later than `seconds` from now, so that a slow one
        comes back at once. The caller must send the rest again.

        `watcher` is handed to each trial. The `Batch` has the outcomes, the number of trials that
        were run, and the seconds that they took.
        """
        _keep_freed_memory()
        start = time.perf_counter()
        tried = {}
        for number in numbers:
            tried[number] = self._try(number, watcher)
            if time.perf_counter() - start > seconds:
                break

        def condition_and_kind(item: tuple[int, Trial | Failed]) -> tuple[int, type]:
            """Return the condition and the type of result of an `item` (trial's number, result)."""
            number, result = item
            return number // self.trials, type(result)

        # Neighbouring trials of one condition that all finished travel as one outcome.
        outcomes: list[Finished | Failed] = []
        for _, alike in groupby(tried.items(), condition_and_kind):
            their_numbers, results = zip(*alike, strict=True)
            if isinstance(results[0], Failed):
                outcomes += results
            else:
                outcomes.append(self._merge(their_numbers[0], results))
        return Batch(outcomes, len(tried), time.perf_counter() - start)

    def _merge(self, first: int, trials: Sequence[Trial]) -> Finished:
        """Join the results of consecutive `trials` of one condition into one `Finished`.

        `first` is the first one's number in the grid. Each measure becomes an array of shape
        (trials,), with NaN where a trial lacks it. The arrays are those of the first trial, and the
        curves are stacked, as far as `MAX_CURVES` allows.
        """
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
        """Run the trial with this `number` in the grid, reporting to `watcher`, and return it.

        An error of a `tolerated` type gives a `Failed` with its message. Only a condition's first
        trial is asked to keep its arrays.
        """
        condition, trial = divmod(number, self.trials)
        keep = trial == 0 and condition < MAX_WITH_ARRAYS
        try:
            return self.functions[condition](trial_seed(self.seed, trial), keep, watcher)
        except self.tolerated as error:
            kind = "" if isinstance(error, LexcoreError) else f"{type(error).__name__}: "
            return Failed(number, " ".join(f"{kind}{error}".split()))


def joined(tables: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    """Stack `tables` of curves, each a dict of equally long columns, and return the one table.

    Where a table lacks a column, it gets NaN for as many rows as its column "trial" has.
    """
    return {
        name: np.concatenate(
            [each[name] if name in each else each["trial"] * np.nan for each in tables]
        )
        for name in dict.fromkeys(name for each in tables for name in each)
    }


def _keep_freed_memory() -> None:
    """Make the C allocator reuse freed memory, by allocating and freeing one block of 16 MiB.

    That raises glibc's thresholds, so that it keeps freed memory of up to twice this size.
    Otherwise each trial hands its arrays back to the system, and the next waits for new pages.
    """
    np.empty(16 << 20, np.uint8)


def _numbered(curves: Mapping[str, Array], trial: int) -> dict[str, Array]:
    """Return one trial's table of curves with a column "trial" added, which holds its number."""
    return {"trial": np.full(len(next(iter(curves.values()))), trial), **curves}
