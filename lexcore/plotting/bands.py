"""Means with their confidence bands, drawn into given axes. Lines differ in print, too.

An `Entry` is one condition of a run, that is one choice of settings with all its trials, under a
short `label`. A `measure` is the name of a number that each trial gives, such as "symbol_mi".
`lines` maps each line's name in the legend to its entries, and `levels` are the distinct values of
one setting. A `style` holds Matplotlib's keywords for a line's style. `Fits` has, by the line's
name, any fitted exponent or threshold as a mean and its margin. Every function draws into `axes`,
which are Matplotlib's. A measure's chance level is what it gives when the words say nothing. A
"committed" agent only ever says its own name for an object, and a trial has "tipped" if all the
others took that name over.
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
from lexcore.plotting.figures import as_percentages, count_along, shortened
from lexcore.plotting.glossary import heading, is_share, may_be_yes_or_no, term
from lexcore.settings import Value

logger = logging.getLogger(__name__)

Lines = Mapping[str, Sequence[Entry]]
Points = Sequence[Sequence[Entry]]
"""The conditions behind each point of a line."""
Fits = dict[str, Interval]
Style = dict[str, Any]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which the colour-blind can tell apart."""
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^v"
### draw_curves
NO_MARKER: Style = {"marker": ""}
HOLLOW: Style = {"linestyle": "", "mfc": "white"}
SIZE_SETTINGS = ("agents", "objects")
TIPPING = ("tipped", "committed")
AXIS_LABELS = {
    "committed": "Committed share of the agents",
    "contact": "Share of the games that are between groups",
    "bottleneck": "Games that each pupil hears",
}
XIE_THRESHOLD = 0.098
"""Of the minimal naming game on a complete graph: Xie and others (2011)."""
MAX_LEGEND_INSIDE = 4  # A legend with more entries goes below the axes.
MAX_TICKS = 8  # Up to so many values of a setting each get a tick on a log axis.
MAX_NAMES = 20  # The most names that are written along an x axis.
MAX_MARKERS = 30  # A line through more points has no markers.
MIN_LOG_RATIO = 20  # A setting's largest value over its smallest, from which a log axis may suit.
MAX_TWO_COLUMN_CHARACTERS = 40
"""Characters of a name in a legend of two columns."""


def draw_curves(axes: Axes, lines: Lines, measure: str, log: bool | None, along: str) -> Fits:
    """Draw the mean curve of `measure` for each of the `lines`, with its 95% band.

    `along` is what the x axis counts: "game", "step" (of a learner) or "generation". Curves that
    lack it use the one that they have. `log` makes the x axis logarithmic. If it is None, only
    steps of learning get such an axis. Nothing is fitted, so the returned dict is empty.
    """
    counts, steps, played = [], set(), []
    for (label, entries), style in zip(lines.items(), _line_styles(), strict=False):
        for condition in (e.condition for e in entries if measure in e.condition.all_curves()):
            step, x, table = _on_one_axis(condition, measure, along)
            mean, low, high = bands(table, may_be_yes_or_no(measure))
            axes.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0)
            axes.plot(x, mean, label=shortened(label, 48), **style | NO_MARKER)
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
    _add_label_and_legend(axes, measure, counts)
    return {}


def draw_against(
    axes: Axes, lines: Lines, measure: str, setting: str, log: bool | None, below: bool = False
) -> Fits:
    """Draw each line's final means of a measure against a setting, and return any fits by line.

    A line's conditions with one value of the `setting` are averaged. A hollow marker is a mean of
    only some trials, which is biased, so no fit uses it. `below` puts the legend below the axes.

    `log` asks for log-log axes and a power law, and None leaves that to the data. If it is True and
    an axis has a value of 0 or less, that axis is linear near 0, and a warning says that no power
    law is fitted.

    For the share of trials tipped against the committed share, the fit is the threshold at which
    half of the trials tip.
    """
    measured = [each for entries in lines.values() for each in entries if each.has(measure)]
    levels = levels_of(measured, setting)
    means = [each.interval(measure).mean for each in measured]
    is_numeric = numeric(levels)
    x_of: dict[Any, Any] = {level: level if is_numeric else n for n, level in enumerate(levels)}

    # Choose the scales, and whether to fit a power law.
    is_positive = is_numeric and x_of[levels[0]] > 0 and min(means) > 0
    is_count_against_size = setting in SIZE_SETTINGS and max(means) > 1
    fitting = is_positive and (is_count_against_size if log is None else log)
    is_log_log = fitting or (is_numeric and bool(log))
    if is_log_log and not fitting:
        logger.warning(
            "%s is 0 or less at some point, so its axis is linear near 0 and logarithmic beyond, "
            "and no exponent is fitted",
            setting if x_of[levels[0]] <= 0 else measure,
        )

    fits = {}
    lacks_trials = False
    styled_lines = zip(lines.items(), _line_styles(), strict=False)
    for number, ((label, entries), style) in enumerate(styled_lines):
        x, points = _points_of(entries, measure, setting, x_of)
        if not len(x):
            continue
        table = pooled(points, measure)
        mean, low, high = bands(table, may_be_yes_or_no(measure))
        complete = np.array([all(_has_all_trials(e, measure) for e in point) for point in points])
        lacks_trials |= not complete.all()

        # Fit an exponent or a threshold.
        fit_text = ""
        if fitting and complete.sum() > 1:
            fits[label], fit_text = _draw_power_law(axes, x, table, complete, style)
        elif (measure, setting) == TIPPING and is_numeric:
            first_tipped = threshold_step(mean)
            if first_tipped:
                fits[label], fit_text = _draw_threshold(axes, x, mean, first_tipped, style)

        # Draw the means. Above a name, those of the different lines stand side by side.
        if not is_numeric:
            x += 0.5 * ((number + 0.5) / len(lines) - 0.5)
        if fitting or not is_numeric:
            style["linestyle"] = ""
            axes.vlines(x, low, high, color=style["color"])
        else:
            axes.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0)
        is_dense = style["linestyle"] and len(x) > MAX_MARKERS
        mean_style = style | NO_MARKER if is_dense else style
        legend_text = ": ".join(filter(None, [shortened(label, 48), fit_text]))
        axes.plot(x, mean, label=legend_text, **mean_style)
        _mark_chance(axes, x, points, measure, style["color"])
        axes.plot(x[~complete], mean[~complete], **style | HOLLOW)

    _mark_published(axes, setting, measured)
    if is_log_log:
        _set_log_scale(axes, "y", np.array(means))
    _label_x_axis(axes, setting, levels, is_log_log or (log is None and _suits_log_axis(levels)))
    if lacks_trials:
        axes.plot([], [], "o", color="0.3", mfc="white", ms=4, label="some trials have no value")
    trials = [each.condition.trials for each in measured]
    # A threshold's line would cross a legend wherever it stood.
    _add_label_and_legend(axes, measure, trials, below or setting == "committed")
    return fits


def _points_of(
    entries: Sequence[Entry], measure: str, setting: str, x_of: Mapping[Any, Any]
) -> tuple[Floats, Points]:
    """Group one line's `entries` by their value of `setting`, into the points of that line.

    `x_of` gives each value's place on the x axis. Returns the rising x of the points at which the
    `measure` has a value, shape (points,), and the entries behind each of them.
    """
    entries_at: dict[Any, list[Entry]] = {}
    for each in entries:
        place = x_of.get(each.condition.settings.get(setting))
        entries_at.setdefault(place, []).append(each)
    places = [place for place, point in entries_at.items() if any(e.has(measure) for e in point)]
    x = np.array(sorted(places), float)
    return x, [entries_at[place] for place in x]


def draw_conditions(axes: Axes, lines: Lines, measure: str) -> Fits:
    """Draw each condition's mean of a measure and its 95% interval, above the line's name.

    Every entry of the `lines` gets a place of its own on the x axis. Nothing is fitted, so the
    returned dict is empty.
    """
    named = [(label, each) for label, entries in lines.items() for each in entries]
    table = by_trial([each for _, each in named], measure)
    mean, low, high = bands(table, may_be_yes_or_no(measure))
    axes.vlines(range(len(named)), low, high, color=COLOURS[0])
    axes.plot(mean, "o", color=COLOURS[0])
    _mark_chance(axes, np.arange(len(named)), [[each] for _, each in named], measure, COLOURS[0])
    _draw_names(axes, [shortened(label, 32) for label, _ in named])
    _add_label_and_legend(axes, measure, [each.condition.trials for _, each in named])
    return {}


def pooled(points: Points, measure: str) -> Floats:
    """Average a measure over each point's conditions, trial by trial: shape (trials, points).

    `points` has a list of entries for each point of a line. The result is NaN where none of them
    has a value. The conditions share their seeds, so only the trials are independent.
    """
    table = by_trial([each for point in points for each in point], measure)
    starts = np.cumsum([0, *map(len, points[:-1])])
    known = np.isfinite(table)
    sums = np.add.reduceat(np.where(known, table, 0), starts, axis=1)
    counts = np.add.reduceat(known, starts, axis=1, dtype=int)
    means: Floats = sums / np.where(counts, counts, np.nan)
    return means


def levels_of(entries: Sequence[Entry], name: str) -> list[Value]:
    """Return the distinct values that the setting `name` takes in the `entries`.

    Numbers are sorted in rising order, and any other values stay in the order of the entries.
    """
    levels = list(dict.fromkeys(each.condition.settings.get(name) for each in entries))
    return sorted(levels, key=lambda level: float(level or 0)) if numeric(levels) else levels


def numeric(levels: Sequence[Value]) -> bool:
    """Return whether all of a setting's values are finite numbers. True and False do not count."""
    return all(
        isinstance(level, int | float) and not isinstance(level, bool) and math.isfinite(level)
        for level in levels
    )


def _has_all_trials(entry: Entry, measure: str) -> bool:
    """Return whether every trial of a condition has a value of the measure."""
    return entry.known(measure) >= max(entry.condition.trials, 1)


def _mark_chance(axes: Axes, x: Any, points: Points, measure: str, colour: str) -> None:
    """Draw a cross of `colour` at the measure's chance level, for each of a line's `points`.

    `x`, of shape (points,), is where they lie. A measure without a chance level gets no crosses.
    """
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
    plays_that_game = any(as_published <= each.condition.settings.items() for each in entries)
    if setting == "committed" and plays_that_game:
        label = f"published: {XIE_THRESHOLD} (Xie et al. 2011)"
        axes.axvline(XIE_THRESHOLD, color="0.3", linestyle=":", linewidth=1.2, label=label)


def _line_styles() -> Iterator[Style]:
    """Return an endless series of line styles, each with a colour, dashes and a marker."""
    for colour, dashes, marker in zip(*map(cycle, (COLOURS, DASHES, MARKERS)), strict=False):
        yield {"color": colour, "linestyle": dashes, "marker": marker, "markersize": 4}


def _on_one_axis(condition: Condition, measure: str, along: str) -> tuple[str, Floats, Floats]:
    """Interpolate all trials' curves of a measure to the x values of the longest trial.

    Returns what the x axis counts (`along`, if the `condition`'s curves have it), the x values, and
    a table of shape (trials, points). A trial that stopped early keeps its last value.
    """
    curves = condition.all_curves()
    step = next(name for name in (along, *STEPS) if name in curves)
    starts = np.flatnonzero(np.diff(curves["trial"])) + 1
    xs, ys = (np.split(curves[name].astype(float), starts) for name in (step, measure))
    x = max(xs, key=lambda each: each[-1])
    return step, x, np.array([np.interp(x, *trial) for trial in zip(xs, ys, strict=True)])


def _draw_power_law(
    axes: Axes, x: Floats, table: Floats, complete: Array, style: Style
) -> tuple[Interval, str]:
    """Fit and draw mean = c x^k. Return the exponent k with its interval, and text for a legend.

    `x`, (points,), has the setting's values, and `table`, (trials, points), the measure's. Only the
    points whose boolean in `complete` is true are fitted.
    """
    fit = exponent(x[complete], table[:, complete])
    log_means = np.log(np.nanmean(table[:, complete], axis=0))
    log_factor = log_means.mean() - fit.mean * np.log(x[complete]).mean()
    axes.plot(x, np.exp(log_factor) * x**fit.mean, style["linestyle"], color=style["color"], lw=1)
    return fit, f"exponent {fit}"


def _draw_threshold(
    axes: Axes, x: Floats, shares: Floats, after: int, style: Style
) -> tuple[Interval, str]:
    """Draw an upright line at the committed share at which half of the trials tip.

    `x` has the committed shares and `shares` the share of trials that tipped at each, both
    (points,). The threshold is interpolated between the point with the index `after` and the one
    before. Returns it, with the distance between those points as its margin, and text for a legend.
    """
    low, high = around = x[after - 1 : after + 1]
    half = float(np.interp(0.5, shares[after - 1 : after + 1], around))
    axes.axvline(half, color=style["color"], linestyle=style["linestyle"], linewidth=0.8)
    told = f"half of the trials tip at {half:.3f}, between {low:g} and {high:g}"
    return Interval(half, float(high - low)), told


def _suits_log_axis(levels: Sequence[Value]) -> bool:
    """Return whether a setting's `levels` are positive and span widely, in widening steps."""
    if not numeric(levels):
        return False
    x = np.array(levels, float)
    steps = np.diff(x)
    return bool(x[0] > 0 and x[-1] >= MIN_LOG_RATIO * x[0] and steps[-1] > 2 * steps[0])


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


def _label_x_axis(axes: Axes, setting: str, levels: Sequence[Value], log: bool) -> None:
    """Give the x axis ticks for a setting's `levels`, and the `setting`'s name as its label.

    `log` makes it logarithmic, if the levels are numbers. Other levels are written out as names.
    """
    names = [shortened(spoken(level).removeprefix("own:"), 20) for level in levels]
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
    label = AXIS_LABELS.get(setting, shortened(setting, 40).replace("_", " ").capitalize())
    axes.set_xlabel(label, parse_math=False)


def _draw_names(axes: Axes, names: Sequence[str]) -> None:
    """Write `names` along the x axis at 0, 1, 2 and so on, leaving some out if they are many."""
    shown = slice(None, None, math.ceil(len(names) / MAX_NAMES))
    slant: Style = {"rotation": 30, "ha": "right"} if len("".join(names[shown])) > 36 else {}
    axes.set_xticks(range(len(names))[shown], names[shown], parse_math=False, **slant)
    axes.set_xlim(-0.5, len(names) - 0.5)


def _add_label_and_legend(
    axes: Axes, measure: str, trials: Sequence[int], below: bool = False
) -> None:
    """Label the y axis with the measure, add the legend, and note the number of trials above.

    `trials` has the number of trials of each condition that was drawn. The legend goes below the
    axes if `below` is true, or if it is long.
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
        crowded = len(labels) > MAX_LEGEND_INSIDE
        place: Style = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2)}
        place["ncols"] = 1 if max(map(len, labels)) > MAX_TWO_COLUMN_CHARACTERS else 2
        if not (crowded or below):
            place = {"frameon": True}  # Among the data, a bare key would pass for a data point.
        legend = axes.legend(fontsize="small", **{"frameon": False} | place)
        for text in legend.get_texts():
            text.set_parse_math(False)
