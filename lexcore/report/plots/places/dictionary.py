"""A card for each word: what it looks like to each agent, how it is used, and where.

The `condition` holds one learner's settings and, in its `arrays`, what agents a and b learned in
its first trial. The arrays under "dictionary/" have a row for each word in use, and an `entry` is
the number of such a row. A view is what an agent senses at one place, and `ViewSettings` say which
kind of view it has, and how many metres wide. A channel is one quantity that a sensor measures, and
a label is text that the input gives for a place, such as the name of a room.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure, SubFigure

from lexcore._utils.arrays import Array, Floats
from lexcore.experiments.places.settings import LearnSettings, own_arrays
from lexcore.games.features import spell
from lexcore.perception.views.settings import ViewSettings
from lexcore.plotting.figures import shortened
from lexcore.report.plots.style import Colour, colours
from lexcore.result import Condition

CARDS = 20  # On one sheet.
COLUMNS = 4  # The cards in each row of a sheet.
# These three are in widths of a picture.
GAP = 0.06  # Between the pictures of one card.
ROW_PITCH = 1.62  # From one row of cards to the next.
LABEL_HEIGHT = 0.16  # What a line for the label adds to that.
SHOWN_METRES = 5.0  # The width of a picture of ranges.
HALF_CONE = math.radians(7.5)  # Half the angle of a wedge that has no near neighbour.
UNSEEN, WALL, ROBOT = "0.72", "0.1", "#d1495b"
MAX_PLACES = 500
"""Of the path, on each card's small map."""


class _Pictures(NamedTuple):
    """One agent's side of the cards. Each picture is a unit square, above and right of a corner.

    `views` has the typical view of each card's word, and `corners` has shape (cards, 2), in the
    coordinates of the axes. For views of ranges, `bearings` has each sector's radians to the left
    of ahead, and `width` is the metres across a view.
    """

    views: Array
    corners: Floats
    limits: tuple[float, float]
    """The ends of the scale."""
    bearings: Floats
    width: float


def word_colours(condition: Condition) -> dict[int, Colour]:
    """Return a colour for each word in use, by the word's number, with the commonest first."""
    words, shares = (condition.arrays[f"dictionary/{part}"].values for part in ("word", "share"))
    ranked = words[np.argsort(-shares, kind="stable")].tolist()
    return dict(zip(ranked, colours(len(ranked)), strict=True))


def view_caption(condition: Condition) -> str:
    """Return a sentence that says how to read the cards' pictures, for this run's kinds of view."""
    settings = LearnSettings.among(condition.settings)
    texts = []
    for agent in _agents(condition):
        view = settings.of_agent(agent)
        texts.append(_drawing_of(view).caption.format(width=view.width))
    seen = texts[0] if len(set(texts)) == 1 else f"for a, {texts[0]}; for b, {texts[1]}"
    whose = "a sees" if len(texts) == 1 else "agents a and b see"
    ahead = "; the robot faces up" if "floor" in seen else ""
    return f"Each word as {whose} it: {seen}{ahead}"


def draw_dictionary(figure: Figure | SubFigure, condition: Condition, first: int = 0) -> None:
    """Draw a sheet of up to `CARDS` cards, leaving out the `first` so many commonest words.

    A card has the word, its typical view for each agent, a small map if there are poses, and a
    description. All share one axes, since an axes for each picture would take seconds to draw.
    """
    arrays, settings = condition.arrays, LearnSettings.among(condition.settings)
    shown = list(word_colours(condition).items())[first : first + CARDS]
    entries = np.searchsorted(arrays["dictionary/word"].values, [word for word, _ in shown])

    # Lay out the cards, each with a picture for each agent and perhaps a small map.
    agents = _agents(condition)
    has_poses = "views/pose" in arrays
    width = (len(agents) + has_poses) * (1 + GAP) - GAP
    across = max(width, 2.6) + 0.25
    down = ROW_PITCH + LABEL_HEIGHT if "dictionary/labels" in arrays else ROW_PITCH
    rows, columns = np.divmod(np.arange(len(shown)), COLUMNS)
    corners = np.column_stack([across * columns, -down * rows - 1])
    axes = figure.add_axes((0, 0, 1, 0.96), anchor="N")
    axes.set_axis_off()
    for agent in agents:
        own = own_arrays(condition, agent)
        view = settings.of_agent(agent)
        views = own["dictionary/view"]
        at = corners + np.array([agent * (1 + GAP), 0])
        bearings = own.get("bearings", np.empty(0))
        pictures = _Pictures(views[entries], at, _scale_limits(views), bearings, view.width or 0)
        _drawing_of(view).draw(axes, pictures)
        axes.annotate("ab"[agent], at[0] + [0.04, 0.84], fontsize=8, fontweight="bold", color=ROBOT)
    if has_poses:
        _draw_places(axes, condition, shown, corners + np.array([width - 1, 0]))

    # Head each with its word's colour, and write above and below it.
    bars = [[corner + np.array([0, 1.05]), corner + np.array([width, 1.05])] for corner in corners]
    axes.add_collection(LineCollection(bars, colors=[shade for _, shade in shown], linewidths=3))
    write = partial(axes.text, parse_math=False)
    for entry, (left, bottom) in zip(entries, corners, strict=True):
        write(left, bottom + 1.13, _heading(condition, entry), fontsize=8, fontweight="bold")
        write(left, bottom - 0.04, _description(condition, entry), fontsize=7, va="top")
    axes.set(xlim=(-0.1, across * COLUMNS - 0.1), ylim=(0.2 - down * (rows[-1] + 1), 0.35))
    axes.set_aspect("equal")


def _agents(condition: Condition) -> range:
    """Return the agents with pictures of their own: 0 for a, and 1 for b if its views differ."""
    return range(2 if "partner/dictionary/view" in condition.arrays else 1)


def _heading(condition: Condition, entry: int) -> str:
    """Return the line above the card of a dictionary's `entry`.

    It has the word and its number, the share of views for which it is said and, if known, how often
    the two agents agree on it.
    """
    arrays = condition.arrays
    word, share = (arrays[f"dictionary/{part}"].values[entry] for part in ("word", "share"))
    text = f"{spell(int(word))} ({word}) · said {share:.0%}"
    agreement = arrays.get("dictionary/agreement")
    if not agreement or np.isnan(agreement.values[entry]):
        return text
    return f"{text} · agreed {agreement.values[entry]:.0%}"


def _description(condition: Condition, entry: int) -> str:
    """Return agent a's typical view in a few words, and the label that mostly goes with it.

    The first line gives the metres to the left, ahead and right or, for views of channels, the
    channels that stand out. The second is there only if the input has labels.
    """
    own = own_arrays(condition, 0)
    arrays = condition.arrays
    lines = []
    view = own["dictionary/view"][entry]
    if "dictionary/sides" in arrays:
        lines.append(_distances(arrays["dictionary/sides"].values[entry]))
    elif len(own["channels"]):
        levels = view.reshape(len(own["channels"]), -1).mean(axis=1)
        lines.append(_extreme_channels(levels, own["channels"].tolist()))
    if "dictionary/labels" in arrays:
        met = arrays["dictionary/labels"].values[entry]
        label = shortened(arrays["label/classes"].values[met.argmax()], 24)
        lines.append(f"{met.max() / met.sum():.0%} {label}")
    return "\n".join(lines)


def _distances(ranges: Array) -> str:
    """Write three `ranges` in metres as text, such as "left 1.2 m, ahead open, right 0.8 m".

    Infinity is "open", and NaN is left out.
    """
    texts = {
        side: "open" if np.isinf(far) else f"{far:.1f} m"
        for side, far in zip(("left", "ahead", "right"), ranges, strict=True)
        if not np.isnan(far)
    }
    return ", ".join(f"{side} {far}" for side, far in texts.items())


def _extreme_channels(levels: Array, names: Sequence[str]) -> str:
    """Name up to two channels that are far from their means, as in "light high, sound low".

    `levels`, (channels,), are in standard deviations from each mean, and `names` are the channels'.
    Only levels beyond 0.5 count.
    """
    strongest = [n for n in np.argsort(-np.abs(levels))[:2] if abs(levels[n]) > 0.5]
    texts = [f"{shortened(names[n], 14)} {'high' if levels[n] > 0 else 'low'}" for n in strongest]
    return ", ".join(texts) or "all near their means"


def _draw_sectors(axes: Axes, pictures: _Pictures) -> None:
    """Draw views of ranges as white floor with black walls, a wedge for each direction.

    `pictures.views` has shape (cards, sectors), and holds the metres to the wall in each direction.
    """
    views, corners, _, bearings, width = pictures
    # The two edges of each sector, and how far each runs before it leaves the picture.
    apart = np.diff(bearings, prepend=-np.inf, append=np.inf)
    halves = np.where(np.minimum(apart[:-1], apart[1:]) > HALF_CONE, HALF_CONE, HALF_CONE / 3)
    edges = bearings[:, np.newaxis] + halves[:, np.newaxis] * [-1, 1]
    directions = np.stack([-np.sin(edges), np.cos(edges)], axis=-1)
    robot = np.array([0.5, 0.5 if np.abs(bearings).max() > 2 else 0.08])
    with np.errstate(divide="ignore"):
        room = np.abs(((directions > 0) - robot) / directions).min(axis=-1)
    # A range near the view's own limit shows no wall.
    floors, walls = [], []
    for view, corner in zip(views, corners, strict=True):
        lengths = view[:, np.newaxis] / SHOWN_METRES
        ends = corner + robot + np.minimum(lengths, room)[..., np.newaxis] * directions
        floors += [[corner + robot, *pair] for pair in ends if not np.isnan(pair).any()]
        walls += list(ends[(view < 0.8 * width / 2) & (lengths <= room).all(axis=1)])
    squares = corners[:, np.newaxis] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    axes.add_collection(PolyCollection(list(squares), facecolors=UNSEEN, linewidths=0))
    axes.add_collection(PolyCollection(floors, color="white", linewidths=0.5, rasterized=True))
    axes.add_collection(LineCollection(walls, colors=WALL, linewidths=1.6, capstyle="round"))
    axes.plot(*(corners + robot).T, "^", color=ROBOT, markersize=4)


def _scale_limits(views: Array) -> tuple[float, float]:
    """Return the low and high ends of one scale for all `views`, which have a row for each word.

    The scale includes 0. It reaches no further than twice the median of the words' peaks, so that
    one extreme word does not flatten the others.
    """
    views = np.nan_to_num(views)
    peaks = np.abs(views).reshape(len(views), -1).max(axis=1)
    cap = 2 * np.median(peaks) or math.inf
    reach = float(min(peaks.max(), cap) or 1)
    return max(min(views.min(), 0), -reach), min(max(views.max(), 1e-9), reach)


def _draw_images(axes: Axes, pictures: _Pictures, **look: Any) -> None:
    """Draw each view as an image in its square. `look` goes to Matplotlib's `imshow`."""
    for view, (left, bottom) in zip(pictures.views, pictures.corners, strict=True):
        axes.imshow(view, extent=(left, left + 1, bottom, bottom + 1), **look)


def _draw_numbers(axes: Axes, pictures: _Pictures) -> None:
    """Draw each word's mean view, on the scale of `pictures.limits`, in the view's own units.

    Views of shape (cards, rows, columns) become tables in red and blue, and any others bars.
    """
    low, high = pictures.limits
    if pictures.views.ndim == 3:
        _draw_images(axes, pictures, cmap="RdBu_r", vmin=-max(-low, high), vmax=max(-low, high))
        return
    for view, (left, bottom) in zip(pictures.views, pictures.corners, strict=True):
        base, *heights = bottom + np.interp([0, *np.nan_to_num(view).ravel()], [low, high], [0, 1])
        edges = np.linspace(left, left + 1, len(heights) + 1)
        axes.stairs(heights, edges, baseline=base, fill=True, color="0.35")


def _draw_places(
    axes: Axes, condition: Condition, shown: list[tuple[int, Colour]], corners: Array
) -> None:
    """Draw a small map at each of the `corners`, with dots where agent a said that card's word.

    `shown` has each card's word and colour. `corners` has shape (cards, 2): the lower left corner
    of each map's unit square. The maps show the first recording's path in grey.
    """
    first = condition.arrays["views/recording"].values == 0
    places, said = (condition.arrays[f"views/{n}"].values[first] for n in ("pose", "word_a"))
    low, high = places[:, :2].min(axis=0), places[:, :2].max(axis=0)
    places = 0.5 + 0.96 * (places[:, :2] - (low + high) / 2) / max((high - low).max(), 1e-9)
    path = corners[:, np.newaxis] + places[:: len(places) // MAX_PLACES + 1]
    dots = partial(axes.plot, linestyle="", marker="o", markeredgewidth=0, rasterized=True)
    dots(*path.reshape(-1, 2).T, color="0.8", markersize=1)
    here = [corner + places[said == word] for (word, _), corner in zip(shown, corners, strict=True)]
    dots(*np.concatenate(here).T, color=WALL, markersize=1.7)


class _Drawing(NamedTuple):
    """How one kind of view is drawn, and the words that explain the picture."""

    caption: str
    draw: Callable[[Axes, _Pictures], None] = _draw_numbers


FLOOR = "the free floor in white, {width:g} m across"
DRAWINGS = {
    "sectors": _Drawing(f"{FLOOR.format(width=SHOWN_METRES)}, and walls in black", _draw_sectors),
    "place": _Drawing(
        FLOOR, partial(_draw_images, cmap="gray", vmin=-0.4, vmax=0.9, interpolation="bilinear")
    ),
    "grid": _Drawing(FLOOR, partial(_draw_images, cmap="gray_r", vmin=0, vmax=1)),
    "ranges": _Drawing("bars of nearness"),
    "window": _Drawing("a row for each channel, red above its mean, with now at the right"),
}


def _drawing_of(view: ViewSettings) -> _Drawing:
    """Return the caption and the drawing function for the kind of view that `view` sets.

    A kind that is not in `DRAWINGS` is drawn as bars.
    """
    return DRAWINGS.get(str(view.view), _Drawing("a bar for each column"))
