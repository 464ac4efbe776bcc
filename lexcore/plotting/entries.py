"""Conditions as plots and pages list them: each with a short name, and its intervals."""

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
    label: str
    condition: Condition
    seed: int

    def values(self, measure: str) -> Floats:
        return self.condition.measures.get(measure, np.empty(0))

    def has(self, measure: str) -> bool:
        return not np.isnan(self.values(measure)).all()

    def interval(self, measure: str) -> Interval:
        return Interval.of(self.values(measure))

    def chance(self, measure: str) -> float:
        return self.interval(term(measure).chance).mean

    def minus(self, baseline: "Entry", measure: str) -> Interval:
        return difference(
            self.values(measure), baseline.values(measure), self.seed == baseline.seed
        )

    def known(self, measure: str) -> int:
        """The trials in which the measure has a value."""
        return int(np.count_nonzero(~np.isnan(self.values(measure))))


def entries_of(result: Run) -> list[Entry]:
    names = independent_settings(result)
    labels = [
        ", ".join(phrase(name, each.settings.get(name)) for name in names)
        for each in result.conditions
    ]
    if len(set(labels)) < len(labels):
        labels = [f"{label} #{number}".strip() for number, label in enumerate(labels, 1)]
    return [Entry(*pair, result.seed) for pair in zip(labels, result.conditions, strict=True)]


def independent_settings(result: Run, first: str | None = None) -> list[str]:
    """The varied settings, less those that merely follow from earlier ones, or from `first`."""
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
    """Those with any value, headlines first. Chance levels go beside their measures, not here."""
    names = dict.fromkeys(name for each in entries for name in each.condition.measures)
    chances = {term(name).chance for name in names}
    ordered = dict.fromkeys([*(name for name in headlines if name in names), *names])
    return [n for n in ordered if n not in chances and any(each.has(n) for each in entries)]


def by_trial(entries: Sequence[Entry], measure: str) -> Floats:
    """(trials, conditions), with NaN where there is no value."""
    table = np.full((max(each.condition.trials for each in entries), len(entries)), np.nan)
    for column, each in zip(table.T, entries, strict=True):
        column[: len(each.values(measure))] = each.values(measure)
    return table


def phrase(name: str, value: Value) -> str:
    return spoken(value) if name in SELF_EXPLAINING else f"{name} {spoken(value)}"


def spoken(value: Value) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "unset" if value is None else str(value)
