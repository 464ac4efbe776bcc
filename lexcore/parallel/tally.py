"""Trials as they come in, in any order, at eight bytes for each measure of each, and curves."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lexcore._utils.arrays import Array, Floats, Quantity
from lexcore.parallel.grid import Failed, Finished, joined
from lexcore.result import Condition
from lexcore.settings import Value

MAX_CAUSES = 10
"""Of failure, for each condition. Further trials are marked as failed all the same."""


class Tally:
    def __init__(self, conditions: int, trials: int) -> None:
        self.finished = np.zeros((conditions, trials), bool)
        self._measures: list[dict[str, Floats]] = [{} for _ in range(conditions)]
        self._arrays: list[dict[str, Quantity]] = [{} for _ in range(conditions)]
        self._curves: list[dict[int, Mapping[str, Array]]] = [{} for _ in range(conditions)]
        self._causes: list[dict[str, int]] = [{} for _ in range(conditions)]

    def add(self, outcome: Finished | Failed) -> None:
        trials = self.finished.shape[1]
        condition, trial = divmod(outcome[0], trials)
        if isinstance(outcome, Failed):
            causes = self._causes[condition]
            if outcome.cause in causes or len(causes) < MAX_CAUSES:
                causes[outcome.cause] = min(causes.get(outcome.cause, trial), trial)
            return
        span, columns = slice(trial, trial + outcome.part.trials), self._measures[condition]
        for name, values in outcome.part.measures.items():
            if name not in columns:
                columns[name] = np.full(trials, math.nan)
            columns[name][span] = values
        self._arrays[condition] |= outcome.part.arrays
        if outcome.part.curves:
            self._curves[condition][trial] = outcome.part.curves
        self.finished[condition, span] = True

    def missing(self) -> list[range]:
        edges = np.flatnonzero(np.diff(self.finished.ravel(), prepend=True, append=True))
        return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]

    def causes(self, condition: int) -> list[tuple[int, str]]:
        """Each cause of failure, after the first trial that it ended."""
        return sorted((trial, cause) for cause, trial in self._causes[condition].items())

    def conditions(self, labels: Sequence[Mapping[str, Value]]) -> tuple[Condition, ...]:
        """A trial that failed has no measures, and `failed` marks it."""
        conditions, all_finished = [], self.finished.all()
        for number, label in enumerate(labels):
            measures, arrays = dict(self._measures[number]), dict(self._arrays[number])
            if not all_finished:
                measures["failed"] = 1.0 - self.finished[number]
            if causes := self.causes(number):
                trials, messages = zip(*causes, strict=True)
                arrays["failures/trial"] = Quantity(np.array(trials), "1")
                arrays["failures/cause"] = Quantity(np.array(messages, object), "text")
            conditions.append(Condition(label, measures, arrays, self._curves_of(number)))
        return tuple(conditions)

    def so_far(self, labels: Sequence[Mapping[str, Value]]) -> list[Condition]:
        """Up to each condition's last finished trial. Earlier ones that are not have NaN."""
        conditions = []
        for number in np.flatnonzero(self.finished.any(axis=1)).tolist():
            end = np.flatnonzero(self.finished[number])[-1] + 1
            measures = {name: values[:end] for name, values in self._measures[number].items()}
            arrays, curves = self._arrays[number], self._curves_of(number)
            conditions.append(Condition(labels[number], measures, arrays, curves))
        return conditions

    def _curves_of(self, condition: int) -> dict[str, Array]:
        parts = self._curves[condition]
        return joined([parts[first] for first in sorted(parts)])
