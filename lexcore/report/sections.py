"""What a page says of one run, and of several side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from lexcore.experiments.papers import published
from lexcore.report.command import Repeat, repeat
from lexcore.report.conditions import (
    Entry,
    entries_of,
    heading,
    headlines,
    measures_of,
    telling_settings,
)
from lexcore.report.panels import Panel, exhibits
from lexcore.report.plots.comparisons import interval_plot, setting_plots
from lexcore.report.plots.lexicon_size import sizes_figure
from lexcore.report.plots.style import Plot
from lexcore.result import Result
from lexcore.settings import Value

MAX_COLUMNS = 6
"""A run of more conditions is shown as a grid."""
MAX_EXHIBITED = 4
MAX_COMPARED = 40
PAPERS = ("table1", "table2", "figure1")


@dataclass(frozen=True, eq=False, kw_only=True)
class Section:
    name: str
    result: Result
    entries: list[Entry]
    measures: list[str]
    headlines: list[str]
    grid: list[str]
    """The settings that it spans, if the run is one."""
    verdict: list[str]
    plots: list[Plot]
    beside_paper: str
    exhibited: list[tuple[Entry, list[Panel]]]
    repeat: Repeat

    @property
    def trials(self) -> int:
        return sum(each.trials for each in self.result.conditions)

    @property
    def settings(self) -> dict[str, list[Value]]:
        """The values that each setting takes. One that is never set is left out."""
        taken: dict[str, dict[Value, None]] = {}
        for condition in self.result.conditions:
            for name, value in condition.settings.items():
                taken.setdefault(name, {})[value] = None
        return {name: list(values) for name, values in taken.items() if list(values) != [None]}

    @property
    def failures(self) -> list[tuple[str, int, str]]:
        return [
            (label, trial, cause)
            for label, condition, _ in self.entries
            if "failures/cause" in condition.arrays
            for trial, cause in zip(
                condition.arrays["failures/trial"].values,
                condition.arrays["failures/cause"].values,
                strict=True,
            )
        ]

    def first_with(self, measure: str) -> Entry:
        return next(each for each in self.entries if each.has(measure))

    def all_plots(self) -> Iterator[tuple[str, Plot]]:
        """Each with the label of the condition that it shows, if it shows just one."""
        yield from (("", plot) for plot in self.plots)
        for entry, shown in self.exhibited:
            yield from ((entry.label, plot) for exhibit in shown for plot in exhibit.plots)


class Comparison(NamedTuple):
    """One measure in several runs."""

    measure: str
    entries: list[Entry]
    plot: Plot


def chapter(name: str, result: Result) -> Section:
    entries = entries_of(result)
    measures = measures_of(entries)
    main = headlines(measures)
    is_grid = len(entries) > MAX_COLUMNS or result.experiment == "sweep"
    grid = telling_settings(result) if is_grid else []
    if result.experiment == "figure1":
        plots = [Plot("Information against the size of the lexicon", sizes_figure(result))]
    elif grid:
        plots = [plot for measure in main for plot in setting_plots(entries, measure, grid)]
    else:
        plots = [interval_plot(entries, each) for each in main if 1 < len(entries) <= MAX_COMPARED]
    shown = ((entry, exhibits(entry.condition)) for entry in entries)
    return Section(
        name=name,
        result=result,
        entries=entries,
        measures=measures,
        headlines=main,
        grid=grid,
        verdict=list(result.verdict or (_extremes(entries, main[0]) if grid and main else ())),
        plots=plots,
        beside_paper=(
            published.comparison(replace(result, verdict=())) if result.experiment in PAPERS else ""
        ),
        exhibited=list(islice((pair for pair in shown if pair[1]), 1 if grid else MAX_EXHIBITED)),
        repeat=repeat(result),
    )


def contests(chapters: Sequence[Section]) -> Iterator[Comparison]:
    """The headline measures that several runs have. Grids are too large to list."""
    listed = [each for each in chapters if not each.grid]
    for measure in dict.fromkeys(name for each in listed for name in each.headlines):
        rivals = [each for each in listed if measure in each.headlines]
        entries = [
            entry._replace(label=" · ".join(filter(None, [each.name, entry.label])))
            for each in rivals
            for entry in each.entries
            if entry.has(measure)
        ][:MAX_COMPARED]
        if len(rivals) > 1:
            yield Comparison(measure, entries, interval_plot(entries, measure))


def _extremes(entries: Sequence[Entry], measure: str) -> Iterator[str]:
    known = [each for each in entries if each.has(measure)]
    low, high = (end(known, key=lambda each: each.interval(measure).mean) for end in (min, max))
    yield (
        f"{heading(measure)}: from {low.condition[measure]} with {low.label}, "
        f"to {high.condition[measure]} with {high.label}."
    )
