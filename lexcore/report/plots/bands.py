"""Means with their confidence bands, drawn into given axes. Lines differ in print, too."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, StrMethodFormatter

from lexcore._utils.arrays import Array, Floats
from lexcore.measures.confidence import Interval, bands, exponent
from lexcore.report.conditions import Entry, by_trial, heading, spoken
from lexcore.report.plots.comparisons import levels_of, mark_published, numeric
from lexcore.report.plots.events import mark_events
from lexcore.report.plots.style import count_along, fitted
from lexcore.result import STEPS, Condition

Lines = Mapping[str, Sequence[Entry]]
Fits = dict[str, Interval]
Look = dict[str, Any]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which the colour-blind can tell apart."""
DASHES, MARKERS = ("-", "--", "-.", ":"), "osD^v"
NO_MARKER: Look = {"marker": ""}
HOLLOW: Look = {"linestyle": "", "mfc": "white"}
SIZES = ("agents", "objects")
TIPPING = ("tipped", "committed")
AXES = {"committed": "Committed share of the agents"}
MAX_INSIDE, MAX_TICKS = 4, 8
MAX_HALF_WIDTH = 40
"""Characters of a name in a legend of two columns."""


def draw_curves(axes: Axes, lines: Lines, measure: str, log: bool | None) -> Fits:
    counts, steps, played = [], set(), []
    for (label, entries), look in zip(lines.items(), _looks(), strict=False):
        for condition in (e.condition for e in entries if measure in e.condition.all_curves()):
            step, x, table = _on_one_axis(condition, measure)
            mean, low, high = bands(table)
            axes.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
            axes.plot(x, mean, label=fitted(label, 48), **look | NO_MARKER)
            if step == "game":
                played.append((condition, x))
            counts.append(len(table))
            steps.add(step)
    for condition, games in played:
        mark_events(axes, condition, games)
    count_along(axes, "Games" if steps == {"game"} else "Steps of learning")
    if steps == {"game"} and log:
        axes.set_xscale("log")
    elif steps == {"step"} and log is not False:  # One learner takes ten steps, and another 1,000.
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.margins(x=0)
    _finish(axes, measure, counts)
    return {}


def draw_against(axes: Axes, lines: Lines, measure: str, setting: str, log: bool | None) -> Fits:
    """A hollow marker is a mean of only some trials. It flatters, so no fit uses it."""
    everyone = [each for entries in lines.values() for each in entries if each.has(measure)]
    levels, means = levels_of(everyone, setting), [e.interval(measure).mean for e in everyone]
    places: dict[Any, Any] = dict(
        zip(levels, levels if numeric(levels) else range(len(levels)), strict=True)
    )
    positive = numeric(levels) and min(np.array(levels, float)) > 0 and min(means) > 0
    log = positive and (setting in SIZES and max(means) > 1 if log is None else log)
    fits = {}
    for (label, entries), look in zip(lines.items(), _looks(), strict=False):
        at = {places[e.condition.settings.get(setting)]: e for e in entries if e.has(measure)}
        if not at:
            continue
        x, points = np.array(sorted(at), float), [at[place] for place in sorted(at)]
        mean, low, high = bands(table := by_trial(points, measure))
        whole = np.array([each.known(measure) == each.condition.trials for each in points])

        # What the means add up to, and its words for the legend.
        found = ""
        if log and whole.sum() > 1:
            fits[label], found = _draw_power_law(axes, x, table, whole, look)
        elif (measure, setting) == TIPPING and numeric(levels) and mean[0] < 0.5 <= mean.max():
            fits[label], found = _draw_threshold(axes, x, mean, look)

        # The means themselves.
        if log or not numeric(levels):
            look["linestyle"] = ""
            axes.vlines(x, low, high, color=look["color"])
        else:
            axes.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
        axes.plot(x, mean, label=": ".join(filter(None, [fitted(label, 48), found])), **look)
        _mark_chance(axes, x, points, measure, look["color"])
        axes.plot(x[~whole], mean[~whole], **look | HOLLOW)
    mark_published(axes, setting, everyone)
    _draw_scale(axes, setting, places, log)
    if any(each.known(measure) < each.condition.trials for each in everyone):
        axes.plot([], [], "o", color="0.3", mfc="white", ms=4, label="some trials have no value")
    # A threshold's line would cross a legend wherever it stood.
    _finish(axes, measure, [e.condition.trials for e in everyone], below=setting == "committed")
    return fits


def draw_conditions(axes: Axes, lines: Lines, measure: str) -> Fits:
    named = [(label, each) for label, entries in lines.items() for each in entries]
    mean, low, high = bands(by_trial([each for _, each in named], measure))
    axes.vlines(range(len(named)), low, high, color=COLOURS[0])
    axes.plot(mean, "o", color=COLOURS[0])
    _mark_chance(axes, np.arange(len(named)), [each for _, each in named], measure, COLOURS[0])
    labels = [fitted(label, 32) for label, _ in named]
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len("".join(labels)) > 45 else {}
    axes.set_xticks(range(len(named)), labels, parse_math=False, **slant)
    axes.set_xlim(-0.5, len(named) - 0.5)
    _finish(axes, measure, [each.condition.trials for _, each in named])
    return {}


def _mark_chance(axes: Axes, x: Any, entries: Sequence[Entry], measure: str, colour: str) -> None:
    chances = [each.chance(measure) for each in entries]
    if not np.isnan(chances).all():
        named = "chance" in axes.get_legend_handles_labels()[1]
        axes.plot(x, chances, "x", color=colour, markersize=5, label="" if named else "chance")


def _looks() -> Iterator[Look]:
    for colour, dashes, marker in zip(*map(cycle, (COLOURS, DASHES, MARKERS)), strict=False):
        yield {"color": colour, "linestyle": dashes, "marker": marker, "markersize": 4}


def _on_one_axis(condition: Condition, measure: str) -> tuple[str, Floats, Floats]:
    """(trials, points), at the longest trial's points. A learner that stopped keeps its value."""
    curves = condition.all_curves()
    step = next(name for name in STEPS if name in curves)
    starts = np.flatnonzero(np.diff(curves["trial"])) + 1
    xs, ys = (np.split(curves[name].astype(float), starts) for name in (step, measure))
    x = max(xs, key=lambda each: each[-1])
    return step, x, np.array([np.interp(x, *trial) for trial in zip(xs, ys, strict=True)])


def _draw_power_law(
    axes: Axes, x: Floats, table: Floats, whole: Array, look: Look
) -> tuple[Interval, str]:
    fit = exponent(x[whole], table[:, whole])
    centre = np.log(np.nanmean(table[:, whole], axis=0)).mean() - fit.mean * np.log(x[whole]).mean()
    axes.plot(x, np.exp(centre) * x**fit.mean, look["linestyle"], color=look["color"], lw=1)
    return fit, f"exponent {fit}"


def _draw_threshold(axes: Axes, x: Floats, shares: Floats, look: Look) -> tuple[Interval, str]:
    """Where the shares first reach a half, to within the step between the two points around it."""
    after = int(np.argmax(shares >= 0.5))
    low, high = around = x[after - 1 : after + 1]
    half = float(np.interp(0.5, shares[after - 1 : after + 1], around))
    axes.axvline(half, color=look["color"], linestyle=look["linestyle"], linewidth=0.8)
    told = f"half of the trials tip at {half:.3f}, between {low:g} and {high:g}"
    return Interval(half, float(high - low)), told


def _draw_scale(axes: Axes, setting: str, places: Mapping[Any, Any], log: bool) -> None:
    """`places` say where each of the setting's values lies."""
    if log:
        axes.set(xscale="log", yscale="log")
        axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(0, 0)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    if not numeric(list(places)) or (log and len(places) <= MAX_TICKS):
        names = [fitted(spoken(level).removeprefix("own:"), 20) for level in places]
        axes.set_xticks(np.array(list(places.values()), float), names, parse_math=False)
    axes.set_xlabel(AXES.get(setting, setting.replace("_", " ").capitalize()), parse_math=False)


def _finish(axes: Axes, measure: str, trials: Sequence[int], below: bool = False) -> None:
    axes.set_ylabel(heading(measure), parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    count = " to ".join(f"{n:,}" for n in sorted({min(trials), max(trials)}))
    note = "One trial" if count == "1" else f"Means of {count} trials, with 95% confidence"
    axes.set_title(note, loc="right", fontsize="small", color="0.35")
    labels = axes.get_legend_handles_labels()[1]
    if labels:
        crowded = len(labels) > MAX_INSIDE
        place: Look = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2)}
        place["ncols"] = 1 if max(map(len, labels)) > MAX_HALF_WIDTH else 2
        legend = axes.legend(fontsize="small", frameon=False, **(place if crowded or below else {}))
        for text in legend.get_texts():
            text.set_parse_math(False)
