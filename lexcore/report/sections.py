"""What a page says of one run, and of several side by side."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from lexcore.experiments.registry import beside_paper, experiment_of
from lexcore.plotting.entries import Entry, entries_of, heading, independent_settings, measures_of
from lexcore.report.command import repeat
from lexcore.report.panels import panels_of
from lexcore.report.plots.comparisons import interval_plot, setting_plots
from lexcore.report.plots.curves import MAX_OWN_MEASURES, curve_plots, every_curve
from lexcore.report.plots.style import Plot, picture_of
from lexcore.result import Result
from lexcore.settings import Value

MAX_COLUMNS = 6
"""A run of more conditions is shown as a grid."""
MAX_PICTURED = 4
MAX_COMPARED = 40
MAX_HEADLINES = 3


class Section:
    """One run's part of the page."""

    def __init__(self, name: str, result: Result) -> None:
        row, entries = experiment_of(result), entries_of(result)
        self.name, self.result, self.entries, self.repeat = name, result, entries, repeat(result)
        self.paper, self.beside_paper = row.paper, "\n\n".join(beside_paper(result))
        self.measures = measures_of(entries, row.headlines)
        main = [each for each in self.measures if each in row.headlines] or self.measures
        self.headlines = main = main[: MAX_OWN_MEASURES if row.open_ended else MAX_HEADLINES]
        is_grid = len(entries) > MAX_COLUMNS or result.swept
        self.grid = grid = independent_settings(result) if is_grid else []
        """The settings that it spans, if the run is one."""
        self.verdict = result.verdict or ([_extremes(entries, main[0])] if grid and main else [])
        if row.chart:
            self.plots = [Plot(row.chart, picture_of(result))]
        elif grid:
            self.plots = [plot for each in main for plot in setting_plots(entries, each, grid)]
        else:
            compared = main if 1 < len(entries) <= MAX_COMPARED else []
            self.plots = [interval_plot(entries, each) for each in compared]
        if row.open_ended:
            self.curves = every_curve(result)
        else:
            self.curves = [] if row.chart else curve_plots(result)
        shown = ((entry, panels) for entry in entries if (panels := panels_of(entry.condition)))
        self.pictured = list(islice(shown, 1 if grid else MAX_PICTURED))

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
    def failures(self) -> list[tuple[object, ...]]:
        """Rows of a condition's label, a trial and a cause."""
        found: list[tuple[object, ...]] = []
        for label, condition, _ in self.entries:
            if "failures/cause" in condition.arrays:
                columns = (condition.arrays[f"failures/{n}"].values for n in ("trial", "cause"))
                found += [(label, *pair) for pair in zip(*columns, strict=True)]
        return found

    def first_with(self, measure: str) -> Entry:
        return next(each for each in self.entries if each.has(measure))

    def all_plots(self) -> Iterator[tuple[str, Plot]]:
        """Each with the label of the condition that it shows, if it shows just one."""
        yield from (("", plot) for plot in [*self.plots, *self.curves])
        for entry, shown in self.pictured:
            yield from ((entry.label, plot) for panel in shown for plot in panel.plots)


class Comparison(NamedTuple):
    """One measure in several runs."""

    measure: str
    entries: list[Entry]
    plot: Plot


def comparisons_of(sections: Sequence[Section]) -> Iterator[Comparison]:
    """The headline measures that several runs have. Grids are too large to list."""
    listed = [each for each in sections if not each.grid]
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


def _extremes(entries: Sequence[Entry], measure: str) -> str:
    known = [each for each in entries if each.has(measure)]
    low, high = (end(known, key=lambda each: each.interval(measure).mean) for end in (min, max))
    return (
        f"{heading(measure)}: from {low.condition[measure]} with {low.label}, "
        f"to {high.condition[measure]} with {high.label}."
    )
