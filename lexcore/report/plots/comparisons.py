"""Measures with their confidence intervals: condition by condition, or against a setting."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lexcore._utils.arrays import Floats
from lexcore.measures.confidence import Interval
from lexcore.report.conditions import Entry, by_trial, heading, phrase, spoken, unit
from lexcore.report.glossary import term
from lexcore.report.plots.style import INK, Plot, colours, fitted, new_figure
from lexcore.settings import Value

WIDTH = 3.7
MAX_LINES, MAX_SETTINGS, MAX_DOTS, MAX_TICKS, MAX_MARKERS = 8, 6, 100, 7, 30
LOGARITHMIC_SPAN = 20
XIE_THRESHOLD = 0.098
"""Of the minimal naming game on a complete graph: Xie and others (2011)."""


def interval_plot(entries: Sequence[Entry], measure: str) -> Plot:
    """A line for each condition: its trials, their mean with its interval, and chance."""
    entries = [each for each in entries if each.has(measure)]
    figure = new_figure(WIDTH, 0.5 + 0.5 * len(entries))
    axes = figure.subplots()
    for row, each in enumerate(entries):
        dots, (mean, margin) = each.values(measure)[:MAX_DOTS], each.interval(measure)
        axes.plot(dots, np.full(len(dots), row + 0.17), "|", color=INK, alpha=0.35, markersize=4)
        axes.errorbar(mean, row, xerr=margin, fmt="o", color=INK, capsize=3, markersize=5)
        axes.plot(each.chance(measure), row, "x", color="#c2410c")
        # Above its line, a long name takes no width from the data.
        axes.annotate(
            fitted(each.label, 52),
            (0.01, row - 0.22),
            xycoords=("axes fraction", "data"),
            parse_math=False,
            in_layout=False,
        )
    axes.update_datalim([(0, 0)])
    axes.set(yticks=[], ylim=(len(entries) - 0.55, -0.6))
    axes.locator_params("x", nbins=5)
    axes.spines[["left", "top", "right"]].set_visible(False)
    return Plot(heading(measure), figure)


def setting_plots(entries: Sequence[Entry], measure: str, varied: Sequence[str]) -> Iterator[Plot]:
    """The measure against each setting, with a line for each value of one other."""
    levels = {name: levels_of(entries, name) for name in varied}
    named_first = sorted(varied, key=lambda name: (numeric(levels[name]), len(levels[name])))
    few = [name for name in named_first if len(levels[name]) <= MAX_LINES]
    for across in named_first[::-1][:MAX_SETTINGS]:
        lines = next((name for name in few if name != across), "")
        if few[:1] == [across] and len(varied) > 1 and not numeric(levels[across]):
            continue  # It tells the lines apart in every other plot.
        averaged = [name for name in varied if name not in (across, lines)]
        yield Plot(
            f"{term(measure).label}, by {across}",
            _setting_figure(entries, measure, across, lines),
            f"Averaged over {', '.join(averaged)}." if averaged else "",
        )


def pooled(entries: Sequence[Entry], measure: str) -> Floats:
    """Each trial's mean over conditions. They share its seed, so only trials are independent."""
    means: Floats = np.ma.masked_invalid(by_trial(entries, measure)).mean(axis=1).filled(np.nan)
    return means


def mark_published(axes: Axes, setting: str, entries: Sequence[Entry]) -> None:
    """Where some of the conditions are those for which it was published."""
    as_published = {"alignment": "minimal", "network": "complete"}.items()
    if setting == "committed" and any(
        as_published <= e.condition.settings.items() for e in entries
    ):
        label = f"published: {XIE_THRESHOLD} (Xie et al. 2011)"
        axes.axvline(XIE_THRESHOLD, color="0.3", linestyle=":", linewidth=1.2, label=label)


def _setting_figure(entries: Sequence[Entry], measure: str, across: str, lines: str) -> Figure:
    groups: dict[tuple[Value, Value], list[Entry]] = defaultdict(list)
    for each in entries:
        groups[each.condition.settings.get(lines), each.condition.settings.get(across)].append(each)
    levels, kinds = levels_of(entries, across), levels_of(entries, lines)
    figure = new_figure(WIDTH, 2.7 + 0.1 * len(kinds))
    axes = figure.subplots()
    places = _draw_scale(axes, across, levels)
    style = "-" if numeric(levels) else "none"
    marker = "o" if len(levels) <= MAX_MARKERS or style == "none" else ""
    handles = []
    for number, (kind, colour) in enumerate(zip(kinds, colours(len(kinds)), strict=True)):
        present = [(kind, level) in groups for level in levels]
        points = [groups[kind, level] for level in levels if (kind, level) in groups]
        x = places[present] + (0.5 * ((number + 0.5) / len(kinds) - 0.5) if style == "none" else 0)
        means, margins = np.array([Interval.of(pooled(at, measure)) for at in points]).T
        if marker:
            axes.errorbar(x, means, margins, fmt="none", color=colour, capsize=2)
        else:
            axes.fill_between(x, means - margins, means + margins, color=colour, alpha=0.2, lw=0)
        handles += axes.plot(x, means, color=colour, linestyle=style, marker=marker, markersize=4)
        lacking = [any(e.known(measure) < max(e.condition.trials, 1) for e in at) for at in points]
        axes.plot(x[lacking], means[lacking], "o", color=colour, mfc="white", ms=5, zorder=4)
        chances = [Interval.of(pooled(at, term(measure).chance)).mean for at in points]
        axes.plot(x, chances, "x" if style == "none" else ":", color=colour, linewidth=1.2)
    if lines:
        labels = [fitted(phrase(lines, kind), 24) for kind in kinds]
        legend = figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    mark_published(axes, across, entries)
    if axes.get_legend_handles_labels()[1]:
        axes.legend(frameon=False, fontsize="x-small", loc="lower right", bbox_to_anchor=(1, 1))
    axes.set_ylabel(unit(measure))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_scale(axes: Axes, name: str, levels: Sequence[Value]) -> Floats:
    """Mark the values that were tried, and say where each lies."""
    places = np.array(levels if numeric(levels) else range(len(levels)), float)
    steps = np.diff(places)
    if places[0] > 0 and places[-1] >= LOGARITHMIC_SPAN * places[0] and steps[-1] > 2 * steps[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
    along = axes.xaxis.get_transform().transform(places)
    marked = [0]
    for number, place in enumerate(along):
        if place - along[marked[-1]] >= np.ptp(along) / (MAX_TICKS + 2) > 0:
            marked.append(number)
    labels = [fitted(spoken(levels[number]), 16) for number in marked]
    slant = 30 if sum(map(len, labels)) > 36 else 0
    anchor = "right" if slant else "center"
    axes.set_xticks(places[marked], labels, parse_math=False, rotation=slant, ha=anchor)
    axes.set_xlabel(fitted(name, 40), parse_math=False)
    axes.margins(x=0.08)
    return places


def levels_of(entries: Sequence[Entry], name: str) -> list[Value]:
    levels = list(dict.fromkeys(each.condition.settings.get(name) for each in entries))
    return sorted(levels, key=lambda level: float(level or 0)) if numeric(levels) else levels


def numeric(levels: Sequence[Value]) -> bool:
    return all(
        isinstance(level, int | float) and not isinstance(level, bool) and math.isfinite(level)
        for level in levels
    )
