"""Means with their confidence bands, drawn into given axes. Lines differ in print, too.

An `Entry` is one condition of a run, that is one choice of settings with all its trials, under a
short `label`. A `measure` is the name of a number that each trial gives, such as "symbol_mi".
`lines` maps each line's name in the legend to its entries, and `levels` are the distinct values of
one setting. A `look` holds Matplotlib's keywords for a line's style. `Fits` has, by the line's
name, any fitted exponent or threshold as a mean and its margin.
"""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, StrMethodFormatter

from lexcore._utils.arrays import Array, Floats
from lexcore.condition import STEPS, Condition
from lexcore.measures.confidence import Interval, bands, exponent
from lexcore.measures.tipping import threshold_step
from lexcore.plotting.entries import Entry, by_trial, spoken
from lexcore.plotting.events import mark_events
from lexcore.plotting.figures import as_percentages, count_along, fitted
from lexcore.plotting.glossary import heading, is_share, may_be_yes_or_no, term
from lexcore.settings import Value

logger = logging.getLogger(__name__)

Lines = Mapping[str, Sequence[Entry]]
Points = Sequence[Sequence[Entry]]
"""The conditions behind each point of a line."""
Fits = dict[str, Interval]
Look = dict[str, Any]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which the colour-blind can tell apart."""
DASHES, MARKERS = ("-", "--", "-.", ":"), "osD^v"
NO_MARKER: Look = {"marker": ""}
HOLLOW: Look = {"linestyle": "", "mfc": "white"}
SIZES = ("agents", "objects")
TIPPING = ("tipped", "committed")
AXES = {
    "committed": "Committed share of the agents",
    "contact": "Share of the games that are between groups",
    "bottleneck": "Games that each pupil hears",
}
XIE_THRESHOLD = 0.098
"""Of the minimal naming game on a complete graph: Xie and others (2011)."""
MAX_INSIDE, MAX_TICKS, MAX_NAMES, MAX_MARKERS = 4, 8, 20, 30
LOGARITHMIC_SPAN = 20
MAX_HALF_WIDTH = 40
"""Characters of a name in a legend of two columns."""


def draw_curves(axes: Axes, lines: Lines, measure: str, log: bool | None, along: str) -> Fits:
    """Draw each line's mean curve of a measure, with its 95% band. Nothing is fitted.

    `along` is "game", "step" or "generation"; curves that lack it use the one that they have. `log`
    makes the x axis logarithmic, as steps of learning are unless it is False.
    """
    counts, steps, played = [], set(), []
    for (label, entries), look in zip(lines.items(), _looks(), strict=False):
        for condition in (e.condition for e in entries if measure in e.condition.all_curves()):
            step, x, table = _on_one_axis(condition, measure, along)
            mean, low, high = bands(table, may_be_yes_or_no(measure))
            axes.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
            axes.plot(x, mean, label=fitted(label, 48), **look | NO_MARKER)
            if step != "step":
                played.append((condition, x))
            counts.append(len(table))
            steps.add(step)
    for condition, x in played:
        mark_events(axes, condition, x)
    count_along(axes, "Steps of learning" if "step" in steps else f"{min(steps).capitalize()}s")
    if "step" not in steps and log:
        axes.set_xscale("log")
    elif steps == {"step"} and log is not False:  # One learner takes ten steps, and another 1,000.
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.margins(x=0)
    _finish(axes, measure, counts)
    return {}


def draw_against(
    axes: Axes, lines: Lines, measure: str, setting: str, log: bool | None, below: bool = False
) -> Fits:
    """Draw each line's final means of a measure against a setting, and return any fits by line.

    A line's conditions with one value of the setting are averaged. A hollow marker is a mean of
    only some trials, which flatters, so no fit uses it. `below` puts the legend below the axes.

    `log` asks for log-log axes and a power law, and None leaves that to the data. If it is True and
    an axis has a value of 0 or less, that axis is linear near 0, and a warning says that no power
    law is fitted.

    For the share of trials tipped against the committed share, the fit is the threshold at which
    half of the trials tip.
    """
    everyone = [each for entries in lines.values() for each in entries if each.has(measure)]
    levels = levels_of(everyone, setting)
    means = [e.interval(measure).mean for e in everyone]
    ordered = numeric(levels)
    places: dict[Any, Any] = {level: level if ordered else n for n, level in enumerate(levels)}
    positive = ordered and places[levels[0]] > 0 and min(means) > 0
    is_count_against_size = setting in SIZES and max(means) > 1
    fitting = positive and (is_count_against_size if log is None else log)
    is_log_log = fitting or (ordered and bool(log))
    if is_log_log and not fitting:
        logger.warning(
            "%s is 0 or less at some point, so its axis is linear near 0 and logarithmic beyond, "
            "and no exponent is fitted",
            setting if places[levels[0]] <= 0 else measure,
        )
    fits, lacking = {}, False
    for number, ((label, entries), look) in enumerate(zip(lines.items(), _looks(), strict=False)):
        at: dict[Any, list[Entry]] = {}
        for each in entries:
            at.setdefault(places.get(each.condition.settings.get(setting)), []).append(each)
        x = np.array(sorted(place for place in at if any(e.has(measure) for e in at[place])), float)
        if not len(x):
            continue
        points = [at[place] for place in x]
        table = pooled(points, measure)
        mean, low, high = bands(table, may_be_yes_or_no(measure))
        whole = np.array([all(_is_whole(e, measure) for e in point) for point in points])
        lacking |= not whole.all()

        # What the means add up to, and its words for the legend.
        found = ""
        if fitting and whole.sum() > 1:
            fits[label], found = _draw_power_law(axes, x, table, whole, look)
        elif (measure, setting) == TIPPING and ordered and (step := threshold_step(mean)):
            fits[label], found = _draw_threshold(axes, x, mean, step, look)

        # The means themselves. At a name, those of the lines stand side by side.
        if not ordered:
            x += 0.5 * ((number + 0.5) / len(lines) - 0.5)
        if fitting or not ordered:
            look["linestyle"] = ""
            axes.vlines(x, low, high, color=look["color"])
        else:
            axes.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
        drawn = look | NO_MARKER if look["linestyle"] and len(x) > MAX_MARKERS else look
        axes.plot(x, mean, label=": ".join(filter(None, [fitted(label, 48), found])), **drawn)
        _mark_chance(axes, x, points, measure, look["color"])
        axes.plot(x[~whole], mean[~whole], **look | HOLLOW)
    _mark_published(axes, setting, everyone)
    if is_log_log:
        _set_log_scale(axes, "y", np.array(means))
    _draw_scale(axes, setting, levels, is_log_log or (log is None and _spans_far(levels)))
    if lacking:
        axes.plot([], [], "o", color="0.3", mfc="white", ms=4, label="some trials have no value")
    # A threshold's line would cross a legend wherever it stood.
    _finish(axes, measure, [e.condition.trials for e in everyone], below or setting == "committed")
    return fits


def draw_conditions(axes: Axes, lines: Lines, measure: str) -> Fits:
    """Draw each condition's mean of a measure and its 95% interval, above the line's name."""
    named = [(label, each) for label, entries in lines.items() for each in entries]
    table = by_trial([each for _, each in named], measure)
    mean, low, high = bands(table, may_be_yes_or_no(measure))
    axes.vlines(range(len(named)), low, high, color=COLOURS[0])
    axes.plot(mean, "o", color=COLOURS[0])
    _mark_chance(axes, np.arange(len(named)), [[each] for _, each in named], measure, COLOURS[0])
    _draw_names(axes, [fitted(label, 32) for label, _ in named])
    _finish(axes, measure, [each.condition.trials for _, each in named])
    return {}


def pooled(points: Points, measure: str) -> Floats:
    """A measure's mean over each point's conditions, trial by trial: shape (trials, points).

    The conditions share their seeds, so only the trials are independent.
    """
    table = by_trial([each for point in points for each in point], measure)
    starts = np.cumsum([0, *map(len, points[:-1])])
    known = np.isfinite(table)
    sums = np.add.reduceat(np.where(known, table, 0), starts, axis=1)
    counts = np.add.reduceat(known, starts, axis=1, dtype=int)
    means: Floats = sums / np.where(counts, counts, np.nan)
    return means


def levels_of(entries: Sequence[Entry], name: str) -> list[Value]:
    """The distinct values that the setting `name` takes, in rising order if they are numbers."""
    levels = list(dict.fromkeys(each.condition.settings.get(name) for each in entries))
    return sorted(levels, key=lambda level: float(level or 0)) if numeric(levels) else levels


def numeric(levels: Sequence[Value]) -> bool:
    """Whether all of a setting's values are finite numbers. True and False do not count."""
    return all(
        isinstance(level, int | float) and not isinstance(level, bool) and math.isfinite(level)
        for level in levels
    )


def _is_whole(entry: Entry, measure: str) -> bool:
    """Whether every trial of a condition has a value of the measure."""
    return entry.known(measure) >= max(entry.condition.trials, 1)


def _mark_chance(axes: Axes, x: Any, points: Points, measure: str, colour: str) -> None:
    """Draw a cross at the measure's chance level for each of the `points`, which lie at `x`."""
    chances = [Interval.of(column).mean for column in pooled(points, term(measure).chance).T]
    if not np.isnan(chances).all():
        named = "chance" in axes.get_legend_handles_labels()[1]
        axes.plot(x, chances, "x", color=colour, markersize=5, label="" if named else "chance")


def _mark_published(axes: Axes, setting: str, entries: Sequence[Entry]) -> None:
    """Mark the published tipping point, if any condition plays the game that it is for.

    That is an upright line at `XIE_THRESHOLD`, drawn only if the `setting` on the x axis is
    "committed".
    """
    as_published = {"alignment": "minimal", "network": "complete"}.items()
    if setting == "committed" and any(
        as_published <= e.condition.settings.items() for e in entries
    ):
        label = f"published: {XIE_THRESHOLD} (Xie et al. 2011)"
        axes.axvline(XIE_THRESHOLD, color="0.3", linestyle=":", linewidth=1.2, label=label)


def _looks() -> Iterator[Look]:
    """An endless series of line styles, each with a colour, dashes and a marker."""
    for colour, dashes, marker in zip(*map(cycle, (COLOURS, DASHES, MARKERS)), strict=False):
        yield {"color": colour, "linestyle": dashes, "marker": marker, "markersize": 4}


def _on_one_axis(condition: Condition, measure: str, along: str) -> tuple[str, Floats, Floats]:
    """All trials' curves of a measure, interpolated to the points of the longest trial.

    Returns what the x axis counts (`along`, if the curves have it), the x values, and a table of
    shape (trials, points). A trial that stopped early keeps its last value.
    """
    curves = condition.all_curves()
    step = next(name for name in (along, *STEPS) if name in curves)
    starts = np.flatnonzero(np.diff(curves["trial"])) + 1
    xs, ys = (np.split(curves[name].astype(float), starts) for name in (step, measure))
    x = max(xs, key=lambda each: each[-1])
    return step, x, np.array([np.interp(x, *trial) for trial in zip(xs, ys, strict=True)])


def _draw_power_law(
    axes: Axes, x: Floats, table: Floats, whole: Array, look: Look
) -> tuple[Interval, str]:
    """Fit and draw mean = c x^k. Returns the exponent k with its interval, and words for it.

    `table` has shape (trials, points), and only the points where `whole` is true are fitted.
    """
    fit = exponent(x[whole], table[:, whole])
    centre = np.log(np.nanmean(table[:, whole], axis=0)).mean() - fit.mean * np.log(x[whole]).mean()
    axes.plot(x, np.exp(centre) * x**fit.mean, look["linestyle"], color=look["color"], lw=1)
    return fit, f"exponent {fit}"


def _draw_threshold(
    axes: Axes, x: Floats, shares: Floats, after: int, look: Look
) -> tuple[Interval, str]:
    """Mark the x at which the `shares` of tipped trials reach a half, by interpolation.

    It lies between the point numbered `after` and the one before. Returns it, with the distance
    between those points as its margin, and words for a legend.
    """
    low, high = around = x[after - 1 : after + 1]
    half = float(np.interp(0.5, shares[after - 1 : after + 1], around))
    axes.axvline(half, color=look["color"], linestyle=look["linestyle"], linewidth=0.8)
    told = f"half of the trials tip at {half:.3f}, between {low:g} and {high:g}"
    return Interval(half, float(high - low)), told


def _spans_far(levels: Sequence[Value]) -> bool:
    """Whether a setting's values span a wide range in widening steps, and so suit a log axis."""
    if not numeric(levels):
        return False
    x = np.array(levels, float)
    steps = np.diff(x)
    return bool(x[0] > 0 and x[-1] >= LOGARITHMIC_SPAN * x[0] and steps[-1] > 2 * steps[0])


def _set_log_scale(axes: Axes, which: Literal["x", "y"], values: Floats) -> None:
    """Make the axis `which` logarithmic, in a way that shows all of the `values` along it.

    Since 0 has no logarithm, values of 0 or less get Matplotlib's "symlog" scale. That is linear
    from 0 to the power of ten at or below the smallest other magnitude, and logarithmic beyond.
    """
    set_scale = axes.set_xscale if which == "x" else axes.set_yscale
    if values.min() > 0:
        set_scale("log")
        return
    magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
    smallest = magnitudes.min() if len(magnitudes) else 1.0
    set_scale("symlog", linthresh=10.0 ** math.floor(math.log10(smallest)), linscale=0.5)
    axes.autoscale(axis=which)  # The linear scale's margin below 0 would span several decades.


def _draw_scale(axes: Axes, setting: str, levels: Sequence[Value], log: bool) -> None:
    """Label the x axis for a setting with these values, and make it logarithmic if `log`."""
    names = [fitted(spoken(level).removeprefix("own:"), 20) for level in levels]
    if not numeric(levels):
        _draw_names(axes, names)
    elif log:
        _set_log_scale(axes, "x", np.array(levels, float))
        axes.xaxis.set_minor_formatter(LogFormatter())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        if len(levels) <= MAX_TICKS:
            axes.set_xticks(np.array(levels, float), names)
            axes.xaxis.minorticks_off()
    elif all(isinstance(level, int) for level in levels):
        axes.locator_params("x", integer=True)
    label = AXES.get(setting, fitted(setting, 40).replace("_", " ").capitalize())
    axes.set_xlabel(label, parse_math=False)


def _draw_names(axes: Axes, names: Sequence[str]) -> None:
    """Write `names` along the x axis at 0, 1, 2 and so on, leaving some out if they are many."""
    shown = slice(None, None, math.ceil(len(names) / MAX_NAMES))
    slant: Look = {"rotation": 30, "ha": "right"} if len("".join(names[shown])) > 36 else {}
    axes.set_xticks(range(len(names))[shown], names[shown], parse_math=False, **slant)
    axes.set_xlim(-0.5, len(names) - 0.5)


def _finish(axes: Axes, measure: str, trials: Sequence[int], below: bool = False) -> None:
    """Add the measure's label, the legend, and a note of the conditions' numbers of `trials`.

    The legend goes below the axes if `below`, or if it is long.
    """
    axes.set_ylabel(heading(measure), parse_math=False)
    if is_share(measure) and axes.get_yscale() == "linear":
        as_percentages(axes.yaxis)
    axes.spines[["top", "right"]].set_visible(False)
    count = " to ".join(f"{n:,}" for n in sorted({min(trials), max(trials)}))
    note = "One trial" if count == "1" else f"Means of {count} trials, with 95% confidence"
    axes.set_title(note, loc="right", fontsize="small", color="0.35")
    labels = axes.get_legend_handles_labels()[1]
    if labels:
        crowded = len(labels) > MAX_INSIDE
        place: Look = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2)}
        place["ncols"] = 1 if max(map(len, labels)) > MAX_HALF_WIDTH else 2
        if not (crowded or below):
            place = {"frameon": True}  # Among the data, a bare key would pass for a data point.
        legend = axes.legend(fontsize="small", **{"frameon": False} | place)
        for text in legend.get_texts():
            text.set_parse_math(False)
