"""Measures with their confidence intervals: condition by condition, or against a setting.

An `Entry` is one condition of a run, that is one choice of settings with all its trials, under a
short `label`. A `measure` is the name of a number that each trial gives, such as "symbol_mi". A
`Plot` is a figure with its title and caption.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from lexcore.plotting.bands import draw_against, levels_of, numeric
from lexcore.plotting.entries import Entry, phrase
from lexcore.plotting.figures import as_percentages, shortened
from lexcore.plotting.glossary import heading, is_share, term
from lexcore.report.plots.style import INK, Plot, new_figure

WIDTH_INCHES = 3.7
MAX_LINES = 8  # A setting with more values than this gets no line for each.
MAX_SETTINGS = 6  # The most settings that one measure is plotted against.
MAX_DOTS = 100  # The most trials of a condition that are marked singly.


def interval_plot(entries: Sequence[Entry], measure: str) -> Plot:
    """Return a plot of `measure` with a row for each of the `entries` that has it.

    A row has a tick for each trial, a dot and bar for the mean and its 95% interval, and a cross at
    the chance level, which is what the measure gives when the words say nothing.
    """
    entries = [each for each in entries if each.has(measure)]
    figure = new_figure(WIDTH_INCHES, 0.5 + 0.5 * len(entries))
    axes = figure.subplots()
    for row, each in enumerate(entries):
        dots, (mean, margin) = each.values(measure)[:MAX_DOTS], each.interval(measure)
        axes.plot(dots, np.full(len(dots), row + 0.17), "|", color=INK, alpha=0.35, markersize=4)
        axes.errorbar(mean, row, xerr=margin, fmt="o", color=INK, capsize=3, markersize=5)
        axes.plot(each.chance(measure), row, "x", color="#c2410c")
        # Above its line, a long name takes no width from the data.
        axes.annotate(
            shortened(each.label, 52),
            (0.01, row - 0.22),
            xycoords=("axes fraction", "data"),
            parse_math=False,
            in_layout=False,
        )
    axes.update_datalim([(0, 0)])
    axes.set(yticks=[], ylim=(len(entries) - 0.55, -0.6))
    axes.locator_params("x", nbins=5)
    if is_share(measure):
        as_percentages(axes.xaxis)
    axes.spines[["left", "top", "right"]].set_visible(False)
    return Plot(heading(measure), figure)


def setting_plots(entries: Sequence[Entry], measure: str, varied: Sequence[str]) -> Iterator[Plot]:
    """Yield a plot of the measure against each `varied` setting, with lines for one other.

    `varied` names the settings in which the `entries` differ, and each plot averages over those
    that it does not show. At most `MAX_SETTINGS` plots are made, and none if no entry has the
    measure.
    """
    if not any(each.has(measure) for each in entries):
        return
    levels = {name: levels_of(entries, name) for name in varied}
    named_first = sorted(varied, key=lambda name: (numeric(levels[name]), len(levels[name])))
    few = [name for name in named_first if len(levels[name]) <= MAX_LINES]
    for across in named_first[::-1][:MAX_SETTINGS]:
        lines = next((name for name in few if name != across), "")
        if few[:1] == [across] and len(varied) > 1 and not numeric(levels[across]):
            continue  # It tells the lines apart in every other plot.
        averaged = [name for name in varied if name not in (across, lines)]
        named: dict[str, list[Entry]] = {}
        for level in levels.get(lines, [None]):
            alike = [each for each in entries if each.condition.settings.get(lines) == level]
            named[phrase(lines, level) if lines else ""] = alike
        figure = new_figure(WIDTH_INCHES, 2.9 + 0.1 * len(named))
        draw_against(figure.subplots(), named, measure, across, log=None, below=True)
        yield Plot(
            f"{term(measure).label}, by {across}",
            figure,
            f"Averaged over {', '.join(averaged)}." if averaged else "",
        )
