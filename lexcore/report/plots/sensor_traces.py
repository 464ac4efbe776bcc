"""Paired sensor streams and their crossing points, as in Figure 4 of Steels' paper."""

import numpy as np
from matplotlib.figure import Figure

from lexcore.report.plots.style import colours, new_figure
from lexcore.result import Condition

MAX_PAIRS = 6  # The most pairs of sensors that are drawn.
MAX_NAMED = 20  # With more crossings than this, none is labelled.


def streams_figure(condition: Condition) -> Figure:
    """Return a figure with a panel for each pair of sensors, above one of the angle turned.

    The `condition` is the outcome of a robots' run, whose arrays under "streams/" hold one turn on
    the spot: the times, the radians turned, and readings of shape (samples, pairs, 2), left and
    then right. A crossing is a time at which the robot faces an object. Each is ringed and, if
    there are few, labelled with its object's number.
    """
    times, headings, readings, pairs, crossings, objects = (
        condition.arrays[f"streams/{name}"].values
        for name in ("times", "headings", "readings", "pairs", "crossings", "objects")
    )
    pairs = pairs[:MAX_PAIRS]
    figure = new_figure(8, 1.5 + 1.5 * len(pairs))
    *panels, turning = figure.subplots(
        len(pairs) + 1, sharex=True, height_ratios=[*[2] * len(pairs), 1]
    )
    for axes, name, pair in zip(panels, pairs, readings.transpose(1, 2, 0), strict=False):
        for side, values, colour in zip(("left", "right"), pair, colours(2), strict=True):
            axes.plot(times, values, color=colour, linewidth=1.2, label=side)
        level = np.interp(crossings, times, pair.mean(axis=0))
        axes.plot(crossings, level, "ko", fillstyle="none", label="crossing point")
        axes.set_ylabel(name[:24], parse_math=False)
    turning.plot(times, np.degrees(headings), color="0.3")
    clock = {"s": "seconds", "row": "rows"}[condition.arrays["streams/times"].unit]
    turning.set(xlabel=clock, ylabel="turned (°)", xmargin=0)
    for axes in (*panels, turning):
        axes.vlines(crossings, 0, 1, "0.8", ":", transform=axes.get_xaxis_transform(), zorder=0)
        axes.spines[["top", "right"]].set_visible(False)
    if len(crossings) <= MAX_NAMED:
        above = panels[0].get_xaxis_transform()
        for time, number in zip(crossings, objects, strict=True):
            panels[0].text(time, 1.02, f"o{number}", transform=above, ha="center", size="small")
    figure.legend(handles=panels[0].lines, loc="outside upper center", ncols=3, frameon=False)
    return figure
