"""A small picture of a landmark word: the floor that a robot typically sees when it says it.

A landmark word is one that two robots coined for how one side of a place looks. A view is the array
of numbers in which a robot describes the free floor around it. Files of format 2 have words for
whole views, and newer ones a word for each side. `Quantity` is an array with its unit.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from lexcore._utils.arrays import Array, Quantity
from lexcore.navigation import views

SOLID = "#c9ced6"
CARD_METRES = 4.6
"""The width and the height of the floor that a picture shows."""
BEHIND_METRES = 2.4
"""How much of that height lies behind the robot."""
HALF_PATH_METRES = 0.5
"""Metres to either side of the robot that are drawn for a word about what lies ahead or behind."""
FORMAT_2_EDGES = np.array([-2.1, -1.5, -1.0, -0.6, -0.3, 0.0, 0.3, 0.7])
"""Metres ahead at which the strips of a word begin, in a file of format 2."""

Rectangle = tuple[float, float, float, float]
"""Metres from the robot, which faces up: left, right, near and far."""


def draw_landmark(
    axes: Axes, arrays: Mapping[str, Quantity], robot: int, word: int, corner: Array, colour: str
) -> None:
    """Draw what the landmark word numbered `word` looks like to a robot.

    `robot` is 0 for the leader and 1 for the follower. `arrays` are those of a run of `guide`, and
    hold each word's typical view under "words/". The picture fills the unit square whose lower left
    corner is `corner`, (x, y) in the coordinates of the `axes`. Free floor is white, and the robot
    is a triangle of `colour`. A word without a typical view leaves the square grey.
    """

    def placed(points: Sequence[tuple[float, float]]) -> Array:
        """Convert `points`, in metres right of and ahead of the robot, to the axes' coordinates.

        The result has shape (points, 2), and is clipped to the picture's square.
        """
        shares = (np.array(points) + np.array([CARD_METRES / 2, BEHIND_METRES])) / CARD_METRES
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
    shapes = [
        placed([(left, near), (right, near), (right, far), (left, far)])
        for left, right, near, far in floor
    ]
    axes.add_collection(PolyCollection(shapes, color="white", linewidths=0.3))
    if wall is not None and -BEHIND_METRES < wall < CARD_METRES - BEHIND_METRES:
        line = placed([(-HALF_PATH_METRES, wall), (HALF_PATH_METRES, wall)])
        axes.add_collection(LineCollection([line], colors="0.15", linewidths=1.6))
    elif wall is not None and "words/pictures" not in arrays:
        # The wall lies beyond the picture's edge, so its distance is written on the empty half.
        x, y = placed([(0, -np.sign(wall) * 1.25)])[0]
        label = f"wall {abs(wall):.0f} m\n{'ahead' if wall > 0 else 'behind'}"
        axes.text(x, y, label, ha="center", va="center", fontsize=7, color="0.15")
    axes.plot(*square[[0, 1, 2, 3, 0]].T, color="0.6", linewidth=0.6)
    axes.plot(*placed([(0, 0)]).T, "^", color=colour, markersize=5)


def _one_side(centre: Array, side: int) -> tuple[list[Rectangle], float | None]:
    """Return the rectangles of floor that a word describes, and the metres ahead to its wall.

    `centre` is the word's typical view, and `side` says which part of it the word is about:
    `views.LEFT`, `RIGHT`, `AHEAD` or `BEHIND`. Ahead or behind, there is one rectangle up to a
    wall, whose distance is negative if it is behind. To the left or right there is a rectangle for
    each strip of floor, and the wall is None. Where the view is unknown (NaN), there is neither
    floor nor wall.
    """
    values = centre[views.STARTS[side] : views.STARTS[side + 1]]
    if np.isnan(values).all():
        return [], None
    if side in (views.AHEAD, views.BEHIND):
        wall = float(values.mean()) * views.METRES_A_UNIT * (1 if side == views.AHEAD else -1)
        return [(-HALF_PATH_METRES, HALF_PATH_METRES, min(wall, 0), max(wall, 0))], wall
    *recesses, width = np.expm1(values).tolist()
    edges = (views.STRIP_EDGES * views.ROW).tolist()
    sign = -1 if side == views.LEFT else 1
    strips = zip(recesses, edges, edges[1:], strict=False)
    floor = [(0.0, sign * (width / 2 + recess), near, far) for recess, near, far in strips]
    return [strip for strip in floor if np.isfinite(strip[1])], None


def _whole_view(view: Array) -> tuple[list[Rectangle], float | None]:
    """Return the floor and the metres to the wall ahead, for a word in a file of format 2.

    Such a `view` holds log(1 + metres) for each strip on the left, each on the right, and ahead.
    """
    if np.isnan(view).any():
        return [], None
    metres, strips = np.expm1(view).tolist(), len(FORMAT_2_EDGES)
    edges = np.append(FORMAT_2_EDGES, metres[-1]).clip(max=metres[-1]).tolist()
    floor = [(-metres[n], metres[strips + n], edges[n], edges[n + 1]) for n in range(strips)]
    return floor, metres[-1]
