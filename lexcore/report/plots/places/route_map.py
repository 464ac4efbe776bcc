"""One route: the words said, where they led the hearer, and the true place.

Agent a tells a route as its words for ten views along the way, and agent b, the hearer, picks the
way that fits them best. The `condition` holds one learner's settings and, in its `arrays`, the
first trial's routes. "routes/told" and "routes/taken" have shape (routes, 10), and hold the numbers
of views, with the end first. A view is what an agent senses at one place. A route is found if the
hearer's way ends within 1 m of the true end. The routes lie on a part of the drive that was held
out, that is, not trained on.
"""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from lexcore._utils.arrays import Bools, Floats, Ints
from lexcore.games.features import spell
from lexcore.report.plots.style import colours, draw_walls, new_figure
from lexcore.result import Condition

TOLD_COLOUR, TAKEN_COLOUR = "#d1495b", "#00798c"


class Route(NamedTuple):
    """The numbers of the views along the way that a `told` and the way `taken` by b, in order."""

    told: Ints
    taken: Ints


def route_figure(condition: Condition, *baselines: Condition) -> Figure:
    """Return a figure with a map of where the `condition`'s routes end, beside one typical route.

    `baselines` are the run's other conditions, which are accepted but not drawn.
    """
    figure = new_figure(11, 5.4)
    whole, close = figure.subfigures(1, 2, width_ratios=[1.4, 1], squeeze=False)[0]
    draw_ends(whole.subplots(), condition)
    draw_route(close, condition)
    title = f"{condition.settings['learner']}: {route_caption(condition)}"
    figure.suptitle(title, fontweight="bold", parse_math=False)
    return figure


def usual_route(condition: Condition) -> Route | None:
    """Return a typical route, or None if there are no routes.

    It is one that was found if at least half were, and else a missed one. Of all such routes, it is
    the one in the middle of the log.
    """
    arrived = _arrived(condition)
    if not len(arrived):
        return None
    usual = np.flatnonzero(arrived == (arrived.mean() >= 0.5))
    route = usual[len(usual) // 2]
    return Route(*(condition.arrays[f"routes/{way}"].values[route, ::-1] for way in Route._fields))


def route_caption(condition: Condition) -> str:
    """Return sentences on the share of routes found, and on how far off the typical one ends."""
    route = usual_route(condition)
    if not route:
        return "No way was driven twice for long enough to give a route."
    places, arrived = _places(condition), _arrived(condition)
    miss = np.hypot(*(places[route.told[-1]] - places[route.taken[-1]]))
    return (
        f"{arrived.mean():.0%} of {len(arrived):,} routes end within 1 m (first trial). "
        f"This one ends {miss:.1f} m from the true place."
    )


def draw_ends(axes: Axes, condition: Condition) -> None:
    """Draw a map, in metres, with a dot at the end of each route found and a cross at each missed.

    Beneath them are the walls, the path that was held out, and the typical route of `usual_route`.
    """
    places, arrived = _places(condition), _arrived(condition)
    route = usual_route(condition)
    _draw_ways(axes, condition, route)
    axes.set_aspect("equal", "datalim")
    if route:
        ends = places[condition.arrays["routes/told"].values[:, 0]]
        axes.plot(*ends[arrived].T, ".", color="#66a182", markersize=3, label="routes found")
        axes.plot(*ends[~arrived].T, "x", color="0.3", markersize=3, label="routes missed")
        axes.legend(fontsize=8, frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))


def draw_route(figure: Figure | SubFigure, condition: Condition) -> None:
    """Draw into `figure` a close map of the typical route, above both agents' words along it.

    Nothing is drawn if there are no routes.
    """
    route = usual_route(condition)
    if not route:
        return
    above, below = figure.subplots(2, height_ratios=[3.4, 1])
    places = _places(condition)
    _draw_ways(above, condition, route)
    centre = places[route.told].mean(axis=0)
    above.set(xlim=centre[0] + [-5, 5], ylim=centre[1] + [-3.2, 3.2], aspect="equal")
    said, own = (condition.arrays[f"views/word_{who}"].values for who in "ab")
    _draw_words(below, said[route.told], own[route.taken])


def _places(condition: Condition) -> Floats:
    """Return where each view lies: shape (views, 2), in metres."""
    return condition.arrays["views/place"].values


def _arrived(condition: Condition) -> Bools:
    """Return, for each route, whether the hearer found its end to within 1 m: shape (routes,)."""
    return condition.arrays["routes/arrived"].values


def _draw_ways(axes: Axes, condition: Condition, route: Route | None) -> None:
    """Draw the walls and the path that was held out, in metres, with a `route` over them.

    The route shows the way that agent a told and the way that b chose. None leaves it out.
    """
    places, stretch = _places(condition), condition.arrays.get("views/stretch")
    breaks = np.flatnonzero(np.diff(stretch.values)) + 1 if stretch else np.empty(0, int)
    draw_walls(axes, condition)
    axes.plot(
        *np.insert(places, breaks, np.nan, axis=0).T, color="0.8", linewidth=1, rasterized=True
    )
    axes.set(xlabel="m", ylabel="m")
    axes.spines[["top", "right"]].set_visible(False)
    if route:
        told, taken = places[route.told], places[route.taken]
        axes.plot(
            *told.T, "o-", color=TOLD_COLOUR, markersize=3, zorder=3, label="the way that a told"
        )
        axes.plot(
            *taken.T, "s-", color=TAKEN_COLOUR, markersize=3, zorder=3, label="the way that b chose"
        )
        axes.plot(
            *told[-1], "*", color=TOLD_COLOUR, markersize=15, zorder=3, label="the true place"
        )
        axes.plot(*taken[-1], "o", color=TAKEN_COLOUR, markersize=15, zorder=3, fillstyle="none")


def _draw_words(axes: Axes, said: Ints, own: Ints) -> None:
    """Draw two rows of coloured words along a route: those that a `said`, and b's `own` on its way.

    Each array has the number of a word for each step of the route.
    """
    words = np.unique([said, own]).tolist()
    palette = dict(zip(words, colours(len(words)), strict=True))
    axes.imshow([[palette[word] for word in row] for row in (said, own)], alpha=0.55)
    for line, row in enumerate((said, own)):
        for step, word in enumerate(row):
            axes.text(step, line, spell(int(word)), ha="center", va="center", fontsize=8)
    axes.set_yticks([0, 1], ["a said", "b's words"])
    axes.set_xticks([0, len(said) - 1], ["4.5 m before", "the end"])
    axes.spines[:].set_visible(False)
