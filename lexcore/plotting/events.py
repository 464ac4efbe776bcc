"""What happened to a population, such as sensors that fail, as lines across a plot of its games.

A `condition` is one choice of settings with all its trials. Its `settings` say after how many games
each event happens.
"""

import math

import numpy as np
from matplotlib.axes import Axes

from lexcore._utils.arrays import Array
from lexcore.condition import Condition

EVENTS = {
    "fail_at": ("sensors fail", "-.", "discriminative_success"),
    "change_at": ("the world changes", ":", "discriminative_success"),
    "contact_at": ("the groups meet", "--", "between_success"),
}
"""By the setting that holds its game: each event's name in a legend, its dashes, and a measure
that only the runs which it can affect have."""


def mark_events(axes: Axes, condition: Condition, points: Array, until: float = math.inf) -> None:
    """Draw an upright line at each event of a condition, up to the x value `until`.

    `points` are the x values of its curves: games or generations. A legend gets each event once.
    The events are those in EVENTS. One that does not happen within the curves is left out.
    """
    for setting, (event, dashes, measure) in EVENTS.items():
        game = int(condition.settings.get(setting) or 0)
        if not game or measure not in condition.measures:
            continue
        if setting == "contact_at" and condition.settings.get("contact") == 0:
            continue
        place = _place_of(game, condition, points)
        if place <= until:
            label = "" if event in axes.get_legend_handles_labels()[1] else event
            axes.axvline(place, color="0.2", linewidth=1, linestyle=dashes, label=label)


def _place_of(game: int, condition: Condition, points: Array) -> float:
    """Return where on the x axis the `game` with this number lies, or NaN if outside the curves.

    `points`, of shape (points,), are the x values of the `condition`'s curves. They count games or,
    in a run with generations, generations, and then the game is converted by interpolation.
    """
    if condition.settings.get("generations"):
        games = condition.all_curves()["game"][: len(points)]
        return float(np.interp(game, games, points, math.nan, math.nan))
    first = points[-1] - condition.settings["games"]  # A resumed run does not begin at 0.
    return game if first <= game <= points[-1] else math.nan
