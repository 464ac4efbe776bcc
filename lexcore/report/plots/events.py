"""What happened to a population, such as sensors that fail, as lines across a plot of its games."""

import math

from matplotlib.axes import Axes

from lexcore._utils.arrays import Array
from lexcore.games.settings import GameSettings
from lexcore.result import Condition

DASHES = {"sensors fail": "-.", "the world changes": ":"}


def mark_events(axes: Axes, condition: Condition, games: Array, until: float = math.inf) -> None:
    """`games` are the points of its curves. A legend gets each kind of event once."""
    settings = GameSettings.among(condition.settings)
    for event, game in settings.events.items():
        first = games[-1] - settings.length  # A resumed run does not begin at 0.
        if first <= game <= min(games[-1], until):
            label = "" if event in axes.get_legend_handles_labels()[1] else event
            axes.axvline(game, color="0.2", linewidth=1, linestyle=DASHES[event], label=label)
