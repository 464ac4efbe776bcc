"""A lexicon of places: each word's typical view, and the path coloured by word."""

import math
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle

from lexcore._utils.arrays import Array
from lexcore.report.plots.style import Colour, colours, new_figure
from lexcore.result import Condition

MAX_WORDS = 30
ACROSS, DOWN = 1.2, 1.42
"""From one picture of the dictionary to the next, in widths of a picture."""


def words_figure(condition: Condition, *baselines: Condition) -> Figure:
    figure = new_figure(12.5, 5.8)
    halves = figure.add_gridspec(1, 2, width_ratios=[1.15, 1])
    path, dictionary = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    draw_path(path.add_subplot(), condition)
    path.suptitle(path_title(condition), fontsize=10)
    draw_dictionary(dictionary, condition)
    dictionary.suptitle(view_caption(condition), fontsize=10)
    figure.suptitle(
        f"{condition.settings['learner']}: the first trial's "
        f"{len(condition.arrays['dictionary/word'].values)} words",
        fontweight="bold",
        parse_math=False,
    )
    return figure


def word_colours(condition: Condition) -> dict[int, Colour]:
    """The words in use, the commonest first."""
    words, shares = (condition.arrays[f"dictionary/{part}"].values for part in ("word", "share"))
    ranked = words[np.argsort(-shares, kind="stable")].tolist()
    return dict(zip(ranked, colours(len(ranked)), strict=True))


def draw_path(axes: Axes, condition: Condition) -> None:
    """Of several recordings, the first. Without poses, the words in the order of the rows."""
    arrays, palette = condition.arrays, word_colours(condition)
    first = arrays["views/recording"].values == 0
    words = arrays["views/word_a"].values[first]
    shades = np.array([palette.get(word, (0, 0, 0, 1)) for word in range(words.max() + 1)])[words]
    if "views/pose" in arrays:
        places = arrays["views/pose"].values[first, :2]
        steps = np.stack([places[:-1], places[1:]], axis=1)
        driven = np.diff(arrays["views/stretch"].values[first]) == 0
        lines = LineCollection(list(steps[driven]), colors=shades[1:][driven], linewidths=3)
        lines.set_capstyle("round")
        lines.set_rasterized(True)
        axes.add_collection(lines)
        axes.autoscale()
        axes.set_aspect("equal", "datalim")
        axes.set(xlabel="m", ylabel="m")
    else:
        rows = arrays["views/row"].values[first]
        axes.scatter(rows, words, c=shades, marker="|", rasterized=True)
        axes.set(xlabel="row", ylabel="word")
        axes.set_yticks(sorted(palette)[:: len(palette) // MAX_WORDS + 1])
    axes.spines[["top", "right"]].set_visible(False)


def draw_dictionary(figure: Figure | SubFigure, condition: Condition) -> None:
    """All pictures share one axes, since an axes for each would take a second to build and draw."""
    words, shares, views = (
        condition.arrays[f"dictionary/{part}"].values for part in ("word", "share", "view")
    )
    shown = list(word_colours(condition).items())[:MAX_WORDS]
    columns = max(math.ceil(math.sqrt(len(shown) * 1.2)), 4)
    axes = figure.add_axes((0, 0, 1, 0.95), anchor="N")
    axes.set_axis_off()
    reach = _reach(views)
    limits = max(min(views.min(), 0), -reach), min(max(views.max(), 1e-9), reach)
    for number, (word, colour) in enumerate(shown):
        row, column = divmod(number, columns)
        left, top, entry = ACROSS * column, -DOWN * row, words.tolist().index(word)
        _draw_view(axes, views[entry], (left, top), str(condition.settings["view"]), limits)
        axes.add_patch(Rectangle((left, top), 1, -1, fill=False, color=colour, linewidth=3.5))
        label = f"{word} · {shares[entry]:.0%}"
        axes.text(left + 0.5, top + 0.07, label, fontsize=9, ha="center", va="bottom")
    rows = math.ceil(len(shown) / columns)
    axes.set(xlim=(-0.1, ACROSS * columns - 0.1), ylim=(0.3 - DOWN * rows, 0.35), aspect="equal")


def _reach(views: Array) -> float:
    """The end of the scale. A word for a rare bump must not wash out all the others."""
    peaks = np.abs(views).reshape(len(views), -1).max(axis=1)
    return float(min(peaks.max(), 2 * np.median(peaks) or math.inf) or 1)


def _draw_view(
    axes: Axes, view: Array, corner: tuple[float, float], kind: str, limits: tuple[float, float]
) -> None:
    """In the unit square to the right of `corner` and below it."""
    (left, top), (low, high) = corner, limits
    show = partial(axes.imshow, view, extent=(left, left + 1, top - 1, top))
    if kind == "grid":
        show(cmap="gray_r", vmin=0, vmax=1)
    elif kind == "place":
        show(cmap="gray", vmin=-0.4, vmax=0.9, interpolation="bicubic")
    elif view.ndim == 2:
        show(cmap="RdBu_r", vmin=-max(-low, high), vmax=max(-low, high))
    else:
        base, *heights = np.interp([0, *view.ravel()], limits, [top - 1, top])
        edges = np.linspace(left, left + 1, len(heights) + 1)
        axes.stairs(heights, edges, baseline=base, fill=True, color="0.35")


def path_title(condition: Condition) -> str:
    posed = "views/pose" in condition.arrays
    return "The path, coloured by word" if posed else "The word for each row"


def view_caption(condition: Condition) -> str:
    settings = condition.settings
    match settings["view"]:
        case "grid" | "place":
            return f"Each word's typical view, {settings['width']:g} m across; free floor is white"
        case "window":
            return (
                "Each word's typical view: a row for each channel, red above its mean, now at right"
            )
    return "Each word's typical view: a bar for each column"
