"""Collects trials as they come in, in any order. A measure takes eight bytes for each trial.

A *condition* is one choice of settings, and a *grid* is several with the same number of trials
each. An `outcome` is either `Finished`, which is some consecutive trials of one condition with
their measures, or `Failed`, which is one trial with its error. Both begin with a trial's number in
the grid.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lexcore._utils.arrays import Array, Floats, Quantity
from lexcore.parallel.grid import Failed, Finished, joined
from lexcore.result import Condition
from lexcore.settings import Value

MAX_CAUSES = 10
"""The most causes of failure that a condition keeps. Further trials still count as failed."""


class Tally:
    """The outcomes so far of a grid of so many `conditions`, with so many `trials` each.

    `finished` is a (conditions, trials) mask. Trials are numbered through the grid, condition after
    condition.
    """

    def __init__(self, conditions: int, trials: int) -> None:
        """Begin with none of the `trials` of any of the `conditions` finished. Both are counts."""
        self.finished = np.zeros((conditions, trials), bool)
        self._measures: list[dict[str, Floats]] = [{} for _ in range(conditions)]
        self._arrays: list[dict[str, Quantity]] = [{} for _ in range(conditions)]
        self._curves: list[dict[int, Mapping[str, Array]]] = [{} for _ in range(conditions)]
        self._causes: list[dict[str, int]] = [{} for _ in range(conditions)]

    def add(self, outcome: Finished | Failed) -> None:
        """Record an `outcome`: the measures of some finished trials, or why one trial failed.

        For each cause of failure, only the number of the earliest trial with that cause is kept.
        """
        trials = self.finished.shape[1]
        condition, trial = divmod(outcome[0], trials)
        if isinstance(outcome, Failed):
            causes = self._causes[condition]
            if outcome.cause in causes or len(causes) < MAX_CAUSES:
                causes[outcome.cause] = min(causes.get(outcome.cause, trial), trial)
            return
        span = slice(trial, trial + outcome.part.trials)
        columns = self._measures[condition]
        for name, values in outcome.part.measures.items():
            if name not in columns:
                columns[name] = np.full(trials, math.nan)
            columns[name][span] = values
        self._arrays[condition] |= outcome.part.arrays
        if outcome.part.curves:
            self._curves[condition][trial] = outcome.part.curves
        self.finished[condition, span] = True

    def missing(self) -> list[range]:
        """Return the numbers of the trials that have not finished, as ranges."""
        edges = np.flatnonzero(np.diff(self.finished.ravel(), prepend=True, append=True))
        return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]

    def causes(self, condition: int) -> list[tuple[int, str]]:
        """Return the causes of failure in the condition with the index `condition`.

        Each is a pair: the earliest trial that failed in this way, counted from 0 within the
        condition, and the error's message. They are in order of trial.
        """
        return sorted((trial, cause) for cause, trial in self._causes[condition].items())

    def conditions(self, labels: Sequence[Mapping[str, Value]]) -> tuple[Condition, ...]:
        """Return every condition of an ended run. `labels` has each one's settings.

        A trial that failed has NaN for its measures, and 1 in the added measure `failed`.
        """
        conditions = []
        all_finished = self.finished.all()
        for number, label in enumerate(labels):
            measures, arrays = dict(self._measures[number]), dict(self._arrays[number])
            if not all_finished:
                measures["failed"] = 1.0 - self.finished[number]
            causes = self.causes(number)
            if causes:
                trials, messages = zip(*causes, strict=True)
                arrays["failures/trial"] = Quantity(np.array(trials), "1")
                arrays["failures/cause"] = Quantity(np.array(messages, object), "text")
            conditions.append(Condition(label, measures, arrays, self._curves_of(number)))
        return tuple(conditions)

    def so_far(self, labels: Sequence[Mapping[str, Value]]) -> list[Condition]:
        """Return the conditions of an interrupted run, each up to its last finished trial.

        `labels` has each one's settings. Unfinished trials before that one have NaN, and a
        condition without any finished trial is left out.
        """
        conditions = []
        for number in np.flatnonzero(self.finished.any(axis=1)).tolist():
            end = np.flatnonzero(self.finished[number])[-1] + 1
            measures = {name: values[:end] for name, values in self._measures[number].items()}
            arrays, curves = self._arrays[number], self._curves_of(number)
            conditions.append(Condition(labels[number], measures, arrays, curves))
        return conditions

    def _curves_of(self, condition: int) -> dict[str, Array]:
        """Return the curves of the condition with this index as one table, in order of trial."""
        parts = self._curves[condition]
        return joined([parts[first] for first in sorted(parts)])
