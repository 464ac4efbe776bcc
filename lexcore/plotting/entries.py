"""Conditions as plots and pages list them: each with a short name, and its intervals.

A run has a `Condition` for each choice of settings, which holds those `settings` and all its
trials. A `measure` is the name of a number that each trial gives, such as "symbol_mi", and NaN
means that a trial has no value. An `Interval` is a mean and half the width of its 95% confidence
interval, in the measure's own unit.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore.condition import Condition
from lexcore.measures.confidence import Interval, difference
from lexcore.plotting.glossary import term
from lexcore.settings import Value

SELF_EXPLAINING = ("game", "learner", "part", "concepts")


@runtime_checkable
class Run(Protocol):
    """What plots need of a `Result`."""

    @property
    def conditions(self) -> Sequence[Condition]: ...

    @property
    def seed(self) -> int: ...

    def varied(self) -> list[str]: ...


class Entry(NamedTuple):
    """One condition of a run, with its short name and the seed of that run."""

    label: str
    condition: Condition
    seed: int

    def values(self, measure: str) -> Floats:
        """A measure's value in each trial, or an empty array if the condition lacks the measure."""
        return self.condition.measures.get(measure, np.empty(0))

    def has(self, measure: str) -> bool:
        """Whether any trial has a value of the measure."""
        return not np.isnan(self.values(measure)).all()

    def interval(self, measure: str) -> Interval:
        """A measure's mean over the trials, with its 95% confidence interval."""
        return Interval.of(self.values(measure))

    def chance(self, measure: str) -> float:
        """The mean of a measure's chance level, or NaN if it has none."""
        return self.interval(term(measure).chance).mean

    def minus(self, baseline: "Entry", measure: str) -> Interval:
        """This condition's mean less that of `baseline`. Trials are paired if the seeds agree."""
        return difference(
            self.values(measure), baseline.values(measure), self.seed == baseline.seed
        )

    def known(self, measure: str) -> int:
        """The number of trials in which the measure has a value."""
        return int(np.count_nonzero(~np.isnan(self.values(measure))))


def entries_of(result: Run) -> list[Entry]:
    """An entry for each condition of a run, named by the settings that set it apart."""
    names = independent_settings(result)
    labels = [
        ", ".join(phrase(name, each.settings.get(name)) for name in names)
        for each in result.conditions
    ]
    if len(set(labels)) < len(labels):
        labels = [f"{label} #{number}".strip() for number, label in enumerate(labels, 1)]
    return [Entry(*pair, result.seed) for pair in zip(labels, result.conditions, strict=True)]


def independent_settings(result: Run, first: str | None = None) -> list[str]:
    """The names of the varied settings, less those whose values follow from earlier ones.

    The setting named `first` is considered before all others.
    """
    names: list[str] = []
    groups = 1
    for name in sorted(
        result.varied(), key=lambda name: (name != first, name not in SELF_EXPLAINING)
    ):
        finer = {tuple(map(each.settings.get, [*names, name])) for each in result.conditions}
        if len(finer) > groups:
            names, groups = [*names, name], len(finer)
    return names


def measures_of(entries: Sequence[Entry], headlines: Sequence[str]) -> list[str]:
    """The names of the measures that have any value in the `entries`, without chance levels.

    Those named in `headlines`, an experiment's main measures, come first.
    """
    names = dict.fromkeys(name for each in entries for name in each.condition.measures)
    chances = {term(name).chance for name in names}
    ordered = dict.fromkeys([*(name for name in headlines if name in names), *names])
    return [n for n in ordered if n not in chances and any(each.has(n) for each in entries)]


def by_trial(entries: Sequence[Entry], measure: str) -> Floats:
    """A measure as a table of shape (trials, conditions), with NaN where there is no value."""
    table = np.full((max(each.condition.trials for each in entries), len(entries)), np.nan)
    for column, each in zip(table.T, entries, strict=True):
        column[: len(each.values(measure))] = each.values(measure)
    return table


def phrase(name: str, value: Value) -> str:
    """A setting as part of a label: "agents 10", but just "infomax" for a learner."""
    return spoken(value) if name in SELF_EXPLAINING else f"{name} {spoken(value)}"


def spoken(value: Value) -> str:
    """A setting's value as a reader sees it, with "on", "off" and "unset" for True, False, None."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "unset" if value is None else str(value)
