"""Conditions as plots and pages list them: each with a short name, and its intervals.

A run has a `Condition` for each choice of settings, which holds those `settings` and all its
trials. A `measure` is the name of a number that each trial gives, such as "symbol_mi", and NaN
means that a trial has no value. An `Interval` is a mean and half the width of its 95% confidence
interval, in the measure's own unit. A `result` is a whole run. Its varied settings are those in
which its conditions differ. A measure's chance level is what it gives when the words say nothing.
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
"""The settings whose values make sense in a label without the setting's name."""


@runtime_checkable
class Run(Protocol):
    """What plots need of a `Result`."""

    @property
    def conditions(self) -> Sequence[Condition]:
        """The run's conditions, one for each choice of settings."""

    @property
    def seed(self) -> int:
        """The number that decided the run's random choices."""

    def varied(self) -> list[str]:
        """Return the names of the settings in which the conditions differ."""


class Entry(NamedTuple):
    """One condition of a run, with its short name and the seed of that run."""

    label: str
    condition: Condition
    seed: int

    def values(self, measure: str) -> Floats:
        """Return a measure's value in each trial, (trials,), or an empty array if it is absent."""
        return self.condition.measures.get(measure, np.empty(0))

    def has(self, measure: str) -> bool:
        """Return whether any trial has a value of the measure."""
        return not np.isnan(self.values(measure)).all()

    def interval(self, measure: str) -> Interval:
        """Return a measure's mean over the trials, with its 95% confidence interval."""
        return Interval.of(self.values(measure))

    def chance(self, measure: str) -> float:
        """Return the mean of a measure's chance level, or NaN if it has none."""
        return self.interval(term(measure).chance).mean

    def minus(self, baseline: "Entry", measure: str) -> Interval:
        """Return this condition's mean of `measure` less that of `baseline`, with its 95% interval.

        If both runs had the same seed and number of trials, the difference is taken trial by trial.
        """
        return difference(
            self.values(measure), baseline.values(measure), self.seed == baseline.seed
        )

    def known(self, measure: str) -> int:
        """Return the number of trials in which the measure has a value."""
        return int(np.count_nonzero(~np.isnan(self.values(measure))))


def entries_of(result: Run) -> list[Entry]:
    """Return an entry for each condition of a run, named by the settings that set it apart.

    A label is like "agents 10, noise 0.1", and is empty for a lone condition. If any two are alike,
    all get a number.
    """
    names = independent_settings(result)
    labels = [
        ", ".join(phrase(name, each.settings.get(name)) for name in names)
        for each in result.conditions
    ]
    if len(set(labels)) < len(labels):
        labels = [f"{label} #{number}".strip() for number, label in enumerate(labels, 1)]
    return [Entry(*pair, result.seed) for pair in zip(labels, result.conditions, strict=True)]


def independent_settings(result: Run, first: str | None = None) -> list[str]:
    """Return the names of the varied settings, less those whose values follow from earlier ones.

    A setting is kept only if it tells apart conditions that the ones kept so far do not. The
    setting named `first`, if any, is considered before all others.
    """
    in_order = sorted(result.varied(), key=lambda n: (n != first, n not in SELF_EXPLAINING))
    kept: list[str] = []
    groups = 1
    for name in in_order:
        combinations = {tuple(map(each.settings.get, [*kept, name])) for each in result.conditions}
        if len(combinations) > groups:
            kept.append(name)
            groups = len(combinations)
    return kept


def measures_of(entries: Sequence[Entry], headlines: Sequence[str]) -> list[str]:
    """Return the names of the measures that have any value in the `entries`.

    Those named in `headlines`, an experiment's main measures, come first. Measures that only hold
    another's chance level are left out.
    """
    names = dict.fromkeys(name for each in entries for name in each.condition.measures)
    chances = {term(name).chance for name in names}
    ordered = dict.fromkeys([*(name for name in headlines if name in names), *names])
    return [n for n in ordered if n not in chances and any(each.has(n) for each in entries)]


def by_trial(entries: Sequence[Entry], measure: str) -> Floats:
    """Return a measure's values as a table of shape (trials, entries), NaN where there is none."""
    table = np.full((max(each.condition.trials for each in entries), len(entries)), np.nan)
    for column, each in zip(table.T, entries, strict=True):
        column[: len(each.values(measure))] = each.values(measure)
    return table


def phrase(name: str, value: Value) -> str:
    """Write the setting `name` and its `value` for a label, as in "agents 10".

    A value that explains itself, such as the learner "infomax", stands alone.
    """
    return spoken(value) if name in SELF_EXPLAINING else f"{name} {spoken(value)}"


def spoken(value: Value) -> str:
    """Return a setting's `value` as text for a reader.

    True, False and None become "on", "off" and "unset".
    """
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "unset" if value is None else str(value)
