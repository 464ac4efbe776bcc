"""What a worker is given. Trials are numbered through the sweep, condition after condition."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import lexcore
from lexcore.errors import LexcoreError
from lexcore.parallel.trials import TrialFunction, gather, trial_seed
from lexcore.result import Condition, Trial

KEEPING = 100
"""So many conditions keep their first trial's arrays. Those of a huge grid would dwarf its run."""


class Finished(NamedTuple):
    """Trials of one condition that follow each other."""

    first: int
    part: Condition


class Failed(NamedTuple):
    number: int
    cause: str


Outcomes = list[Finished | Failed]


@dataclass(frozen=True)
class Grid:
    functions: tuple[TrialFunction, ...]
    """One for each condition. They share their data, also when pickled together."""
    trials: int
    seed: int
    version: str

    def __call__(self, numbers: Iterator[int]) -> Outcomes:
        if self.version != lexcore.__version__:
            raise LexcoreError(f"a worker has lexcore {lexcore.__version__}, not {self.version}")
        outcomes: Outcomes = []
        tried = [(number, self._try(number)) for number in numbers]
        for _, alike in groupby(tried, lambda at: (at[0] // self.trials, type(at[1]))):
            row, results = zip(*alike, strict=True)
            if isinstance(results[0], Trial):
                outcomes.append(Finished(row[0], gather({}, results)))
            else:
                outcomes.extend(results)
        return outcomes

    def _try(self, number: int) -> Trial | Failed:
        condition, trial = divmod(number, self.trials)
        keep = trial == 0 and condition < KEEPING
        try:
            return self.functions[condition](trial_seed(self.seed, trial), keep)
        except LexcoreError as error:
            return Failed(number, str(error))
        except Exception as error:
            return Failed(number, " ".join(f"{type(error).__name__}: {error}".split()))
