"""What a page says of one run, and of several side by side.

A `Result` is a whole run of an experiment. It has a `Condition` for each choice of settings, which
holds those `settings`, each trial's `measures`, and their `curves`. An `Entry` is one condition of
a run, that is one choice of settings with all its trials, under a short `label`. A `measure` is the
name of a number that each trial gives, such as "symbol_mi". A run's headlines are its main
measures. A run with many conditions, or a sweep, is shown as a grid: its measures are plotted
against the settings, and not condition by condition. A `Plot` is a figure with its title and
caption.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, get_args

from lexcore.experiments.registry import beside_paper, experiment_of
from lexcore.games.networks import idle_parameters
from lexcore.games.settings import Network
from lexcore.plotting.entries import Entry, entries_of, independent_settings, measures_of
from lexcore.plotting.glossary import CANNOT_TELL, heading, learners_in, written
from lexcore.report.command import repeat
from lexcore.report.panels import panels_of
from lexcore.report.plots.comparisons import interval_plot, setting_plots
from lexcore.report.plots.curves import MAX_OWN_MEASURES, curve_plots, every_curve
from lexcore.report.plots.style import Plot, picture_of
from lexcore.result import Condition, Result
from lexcore.settings import Value

MAX_COLUMNS = 6
"""A run of more conditions is shown as a grid."""
MAX_PICTURED = 4
"""The conditions of one run that get a closer look."""
MAX_COMPARED = 40
"""The conditions in one plot of intervals."""
MAX_HEADLINES = 3
"""The main measures of a run, which get large figures and plots."""


class Section:
    """One run's part of the page, under the given `name`. The templates read its attributes."""

    def __init__(self, name: str, result: Result) -> None:
        """Gather the verdict, main measures, plots and repeating command of the run `result`.

        `name` is the section's heading.
        """
        experiment = experiment_of(result)
        self.name = name
        self.result = result
        self.entries = entries_of(result)
        self.repeat = repeat(result)
        self.paper = experiment.paper
        self.beside_paper = "\n\n".join(beside_paper(result))
        self.learners = learners_in(result.conditions)
        self.in_doubt = any(CANNOT_TELL in opening for opening in result.verdict[:1])
        """Whether the verdict is "cannot tell". Figures in bits would then only mislead."""

        self.measures = measures_of(self.entries, experiment.headlines)
        main = [each for each in self.measures if each in experiment.headlines] or self.measures
        most = MAX_OWN_MEASURES if experiment.open_ended else MAX_HEADLINES
        self.headlines = [] if self.in_doubt else main[:most]

        is_grid = len(self.entries) > MAX_COLUMNS or result.swept
        self.grid = independent_settings(result) if is_grid else []
        """The settings that the run spans, if it is shown as a grid."""
        self.verdict = result.verdict
        if not self.verdict and self.grid and self.headlines:
            self.verdict = (_extremes(self.entries, self.headlines[0]),)

        if experiment.chart:
            self.plots = [Plot(experiment.chart, picture_of(result))]
        else:
            self.plots = list(self._headline_plots())
        if experiment.open_ended:
            self.curves = every_curve(result)
        else:
            self.curves = [] if experiment.chart else curve_plots(result)

        # Panels are slow to draw, so only those that are shown are made.
        with_panels = ((entry, panels_of(entry.condition)) for entry in self.entries)
        shown = ((entry, panels) for entry, panels in with_panels if panels)
        self.pictured = list(islice(shown, 1 if self.grid else MAX_PICTURED))

    def _headline_plots(self) -> Iterator[Plot]:
        """Yield plots of each main measure: against a grid's settings, or else by condition."""
        for measure in self.headlines:
            if self.grid:
                yield from setting_plots(self.entries, measure, self.grid)
            elif 1 < len(self.entries) <= MAX_COMPARED:
                yield interval_plot(self.entries, measure)

    @property
    def trials(self) -> int:
        """The number of trials in all conditions together."""
        return sum(each.trials for each in self.result.conditions)

    @property
    def settings(self) -> dict[str, list[Value]]:
        """The distinct values that each setting takes in the run, by the setting's name.

        Settings that are never set are left out, as are those of kinds of network that are not
        used.
        """
        taken: dict[str, dict[Value, None]] = {}
        for condition in self.result.conditions:
            idle = _unused_settings(condition)
            for name, value in condition.settings.items():
                if name not in idle:
                    taken.setdefault(name, {})[value] = None
        if any(source.role == "graph" for source in self.result.inputs):
            taken.pop("network", None)  # The file took its place.
        return {name: list(values) for name, values in taken.items() if list(values) != [None]}

    @property
    def failures(self) -> list[tuple[object, ...]]:
        """A row for each cause of failed trials: the condition's label, a trial, and the cause."""
        found: list[tuple[object, ...]] = []
        for label, condition, _ in self.entries:
            if "failures/cause" in condition.arrays:
                columns = (condition.arrays[f"failures/{n}"].values for n in ("trial", "cause"))
                found += [(label, *pair) for pair in zip(*columns, strict=True)]
        return found

    def first_with(self, measure: str) -> Entry:
        """Return the first condition that has any value of the measure."""
        return next(each for each in self.entries if each.has(measure))

    def all_plots(self) -> Iterator[tuple[str, Plot]]:
        """Yield each plot of the section as a pair: its condition's label, and the plot.

        The label is "" for a plot of the whole run.
        """
        yield from (("", plot) for plot in [*self.plots, *self.curves])
        for entry, shown in self.pictured:
            yield from ((entry.label, plot) for panel in shown for plot in panel.plots)


class Comparison(NamedTuple):
    """One measure in several runs."""

    measure: str
    entries: list[Entry]
    plot: Plot


def comparisons_of(sections: Sequence[Section]) -> Iterator[Comparison]:
    """Yield a comparison, with a plot of intervals, for each main measure that runs share.

    Each of the `sections` is one run. Those that are shown as grids are too large, and are left
    out.
    """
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


def _unused_settings(condition: Condition) -> set[str]:
    """Return the names of the settings that only apply to other networks than the condition's.

    A network says which agents can talk to each other. Without one, the set is empty.
    """
    network: Any = condition.settings.get("network")
    return set(idle_parameters(network)) if network in get_args(Network) else set()


def _extremes(entries: Sequence[Entry], measure: str) -> str:
    """Return a sentence that names the `entries` with the lowest and highest mean of `measure`."""
    known = [each for each in entries if each.has(measure)]
    low = min(known, key=lambda each: each.interval(measure).mean)
    high = max(known, key=lambda each: each.interval(measure).mean)
    return (
        f"{heading(measure)}: from {written(measure, low.condition[measure])} with {low.label}, "
        f"to {written(measure, high.condition[measure])} with {high.label}."
    )
