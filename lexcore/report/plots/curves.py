"""The curves of a run of games, for a page or a picture.

A `Result` is a whole run of an experiment. It has a `Condition` for each choice of settings, which
holds those `settings`, each trial's `measures`, and their `curves`. A curve is a measure's value at
points along the games, and a `Plot` is a figure with its title.
"""

import math

import numpy as np
from matplotlib.figure import Figure

from lexcore.plotting.entries import entries_of, measures_of
from lexcore.plotting.glossary import term
from lexcore.plotting.paper import CURVES, SIZE, plot
from lexcore.report.plots.style import Plot, new_figure
from lexcore.result import Condition, Result

MAX_ON_A_PAGE = 8
MAX_OWN_MEASURES = 6
"""So many measures of a user's own game are drawn."""


def curve_plots(result: Result) -> list[Plot]:
    """Return a list with one plot: the main curve of the run `result`, averaged over its trials.

    The main curve is the first in `CURVES` that the run has, such as communicative success. The
    list is empty if there is none, only one trial, or more than `MAX_ON_A_PAGE` conditions.
    """
    curves = [each.curves for each in result.conditions if "game" in each.curves]
    measure = next((name for name in CURVES if any(name in each for each in curves)), None)
    several = any(each["trial"].any() for each in curves)
    if not (measure and several) or len(result.conditions) > MAX_ON_A_PAGE:
        return []
    step = "generation" if all("generation" in each for each in curves) else "game"
    return [_curve_plot(result, measure, step)]


def every_curve(result: Result) -> list[Plot]:
    """Return a plot of the mean curve of each of the first few measures of a user's own game.

    `result` is a run of that game. The list is empty if it has more than `MAX_ON_A_PAGE`
    conditions.
    """
    if len(result.conditions) > MAX_ON_A_PAGE:
        return []
    return [_curve_plot(result, measure) for measure in _measures_with_curves(result)]


def curves_figure(*conditions: Condition) -> Figure:
    """Return one figure with a panel for each of the first few measures of a user's own game.

    A panel has each condition's mean curve along the games, and a dashed line at the first
    condition's chance level, if the measure has one.
    """
    result = Result(experiment="", conditions=conditions, seed=0)
    measures = _measures_with_curves(result)
    columns = min(max(len(measures), 1), 3)
    rows = max(math.ceil(len(measures) / columns), 1)
    figure = new_figure(4.4 * columns, 3.4 * rows)
    for place, measure in enumerate(measures, 1):
        axes = figure.add_subplot(rows, columns, place)
        chance = entries_of(result)[0].chance(measure)
        if not math.isnan(chance):
            axes.axhline(chance, color="0.5", linestyle="--", label="chance, at the end")
        plot(result, measure, against="game", ax=axes)
    return figure


def _measures_with_curves(result: Result) -> list[str]:
    """Return the names of the first few measures that have a curve, without the chance levels."""
    names = measures_of(entries_of(result), ())
    curves = [each.curves for each in result.conditions]
    drawable = [n for n in names if any(np.isfinite(c.get(n, np.nan)).any() for c in curves)]
    return drawable[:MAX_OWN_MEASURES]


def _curve_plot(result: Result, measure: str, step: str = "game") -> Plot:
    """Return a plot of a measure's mean curve in each condition of `result`, with its 95% band.

    `step` is what the x axis counts: "game" or "generation".
    """
    figure = new_figure(*SIZE)
    plot(result, measure, against=step, ax=figure.subplots())
    return Plot(f"{term(measure).label}, along the {step}s", figure)
