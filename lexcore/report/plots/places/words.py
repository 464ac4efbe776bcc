"""A lexicon of places: the path over the walls, coloured by word, beside the dictionary.

A `Condition` is one choice of settings with all its trials. Its `settings` are by name, its
`measures` have a value for each trial, and its `arrays` hold what the first trial left, each with
`values` and a `unit`. Those under "views/" have a row for each view, which is what an agent senses
at one place: agent a's word for it, its recording and row, and any pose as x and y in metres and a
heading in radians.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from lexcore.games.features import spell
from lexcore.report.plots.places.dictionary import (
    CARDS,
    draw_dictionary,
    view_caption,
    word_colours,
)
from lexcore.report.plots.style import draw_walls, laid_out, new_figure
from lexcore.result import Condition

MAX_TICKS = 30


def words_figure(condition: Condition, *baselines: Condition) -> Figure:
    """Return a figure of the `condition`'s path, coloured by word, beside a picture of each word.

    `baselines` are the run's other conditions, which are accepted but not drawn.
    """
    figure = new_figure(15, 6.6)
    halves = figure.add_gridspec(1, 2, width_ratios=[1, 1.6])
    path, dictionary = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    draw_path(path.add_subplot(), condition)
    path.suptitle(path_title(condition), fontsize=10)
    draw_dictionary(dictionary, condition)
    dictionary.suptitle(view_caption(condition), fontsize=9)
    count = len(condition.arrays["dictionary/word"].values)
    shown = f"the commonest {CARDS} of {count} words" if count > CARDS else f"{count} words"
    figure.suptitle(
        f"{condition.settings['learner']}: {shown}", fontweight="bold", parse_math=False
    )
    return laid_out(figure)


def draw_path(axes: Axes, condition: Condition) -> None:
    """Draw the first recording's path, coloured by agent a's word for each view.

    For an input without poses, it draws the word for each row.
    """
    arrays, palette = condition.arrays, word_colours(condition)
    first = arrays["views/recording"].values == 0
    words = arrays["views/word_a"].values[first]
    black = (0, 0, 0, 1)
    colour_of_word = np.array([palette.get(word, black) for word in range(words.max() + 1)])
    shades = colour_of_word[words]
    if "views/pose" in arrays:
        places, stretch = (arrays[f"views/{name}"].values[first] for name in ("pose", "stretch"))
        # A line for each run of one word, from the view before it unless a gap lies between.
        joined = np.diff(stretch, prepend=-1) == 0
        starts = np.flatnonzero(~joined | (np.diff(words, prepend=-1) != 0))
        bounds = zip(starts - joined[starts], [*starts[1:], len(words)], strict=True)
        runs = [places[start:stop, :2] for start, stop in bounds]
        lines = LineCollection(runs, colors=shades[starts], linewidths=3)
        lines.set_capstyle("round")
        lines.set_rasterized(True)
        axes.add_collection(lines)
        draw_walls(axes, condition)
        axes.autoscale()
        axes.set_aspect("equal", "datalim")
        axes.set(xlabel="m", ylabel="m")
    else:
        rows = arrays["views/row"].values[first]
        axes.scatter(rows, words, c=shades, marker="|", rasterized=True)
        axes.set(xlabel="row", ylabel="word")
        ticks = sorted(palette)[:: len(palette) // MAX_TICKS + 1]
        axes.set_yticks(ticks, [spell(word) for word in ticks])
    axes.spines[["top", "right"]].set_visible(False)


def path_title(condition: Condition) -> str:
    """Return the title for what `draw_path` draws of this condition."""
    posed = "views/pose" in condition.arrays
    return "The path, coloured by word" if posed else "The word for each row"
