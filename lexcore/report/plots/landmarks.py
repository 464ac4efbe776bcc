"""A small picture of a landmark word: the floor that a robot typically sees when it says it."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from lexcore._utils.arrays import Array, Quantity
from lexcore.navigation import views

SOLID = "#c9ced6"
CARD_METRES, BEHIND = 4.6, 2.4
"""What a picture spans, and how much of that lies behind the robot."""
LANE = 0.5
"""Metres to either side of the robot that are drawn for a word about what lies ahead or behind."""
FORMAT_2_EDGES = np.array([-2.1, -1.5, -1.0, -0.6, -0.3, 0.0, 0.3, 0.7])
"""Metres ahead at which the strips of a word begin, in a file of format 2."""

Rectangle = tuple[float, float, float, float]
"""Metres from the robot, which faces up: left, right, near and far."""


def draw_landmark(
    axes: Axes, arrays: Mapping[str, Quantity], robot: int, word: int, corner: Array, colour: str
) -> None:
    """Draw what a landmark `word` looks like to the leader (`robot` 0) or the follower (1).

    `arrays` are those of a run of `guide`. The picture fills the unit square whose lower left
    corner is `corner`, and the robot is a triangle of `colour`.

    `arrays` holds each word's typical view, and `word` is a word's number. `corner` is (x, y) in
    the coordinates of the `axes`. A word without a typical view leaves the square grey.
    """

    def placed(points: Sequence[tuple[float, float]]) -> Array:
        """Points in metres from the robot, as coordinates within the picture's square."""
        shares = (np.array(points) + np.array([CARD_METRES / 2, BEHIND])) / CARD_METRES
        return np.asarray(corner + shares.clip(0, 1))

    square = corner + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    axes.add_collection(PolyCollection([square], facecolors=SOLID, linewidths=0))
    if "words/pictures" in arrays:
        floor, wall = _whole_view(arrays["words/pictures"].values[robot, word])
    else:
        role = ("leader", "follower")[robot]
        side = arrays[f"words/{role}/sides"].values[word]
        floor, wall = _one_side(arrays[f"words/{role}/centres"].values[word], side)
    if not floor:
        return
    shapes = [placed([(l, near), (r, near), (r, far), (l, far)]) for l, r, near, far in floor]  # noqa: E741
    axes.add_collection(PolyCollection(shapes, color="white", linewidths=0.3))
    if wall is not None and -BEHIND < wall < CARD_METRES - BEHIND:
        line = placed([(-LANE, wall), (LANE, wall)])
        axes.add_collection(LineCollection([line], colors="0.15", linewidths=1.6))
    elif wall is not None and "words/pictures" not in arrays:
        x, y = placed([(0, np.sign(wall) * 1.5)])[0]
        axes.text(x, y, f"{abs(wall):.0f} m", ha="center", va="center", fontsize=8, color="0.15")
    axes.plot(*square[[0, 1, 2, 3, 0]].T, color="0.6", linewidth=0.6)
    axes.plot(*placed([(0, 0)]).T, "^", color=colour, markersize=5)


def _one_side(centre: Array, side: int) -> tuple[list[Rectangle], float | None]:
    """The floor that a word describes, and the metres ahead of any wall that ends it.

    `centre` is the word's typical view, and `side` says which part of that view the word is about.
    A wall behind the robot has a negative distance.

    `side` is `views.LEFT`, `RIGHT`, `AHEAD` or `BEHIND`. A word about the left or the right gives a
    rectangle for each strip of floor on that side, and no wall. Where the view is unknown (NaN),
    there is neither floor nor wall.
    """
    values = centre[views.STARTS[side] : views.STARTS[side + 1]]
    if np.isnan(values).all():
        return [], None
    if side in (views.AHEAD, views.BEHIND):
        wall = float(values.mean()) * views.METRES_A_UNIT * (1 if side == views.AHEAD else -1)
        return [(-LANE, LANE, min(wall, 0), max(wall, 0))], wall
    *recesses, width = np.expm1(values).tolist()
    edges, sign = (views.STRIP_EDGES * views.ROW).tolist(), -1 if side == views.LEFT else 1
    strips = zip(recesses, edges, edges[1:], strict=False)
    floor = [(0.0, sign * (width / 2 + recess), near, far) for recess, near, far in strips]
    return [strip for strip in floor if np.isfinite(strip[1])], None


def _whole_view(view: Array) -> tuple[list[Rectangle], float | None]:
    """The floor and the metres to the wall ahead, for a word in a file of format 2.

    Such a `view` holds log(1 + metres) for each strip on the left, each on the right, and ahead.
    """
    if np.isnan(view).any():
        return [], None
    metres, strips = np.expm1(view).tolist(), len(FORMAT_2_EDGES)
    edges = np.append(FORMAT_2_EDGES, metres[-1]).clip(max=metres[-1]).tolist()
    floor = [(-metres[n], metres[strips + n], edges[n], edges[n + 1]) for n in range(strips)]
    return floor, metres[-1]
