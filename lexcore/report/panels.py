"""What a page shows of one trial. It is chosen by the arrays at hand, not by the experiment.

A `Condition` is one choice of settings with all its trials. Its `settings` are by name, its
`measures` have a value for each trial, and its `arrays` hold what the first trial left, each with
`values` and a `unit`. A function that makes a `Panel` returns an empty one if there is nothing to
show. A `Plot` is a figure with its title and caption. Every `condition` here is such a Condition,
and a channel is one quantity that its agents sense.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lexcore._utils.arrays import Array, Quantity
from lexcore.games.log import Outcome
from lexcore.plotting.events import mark_events
from lexcore.plotting.figures import as_percentages, count_along, shortened
from lexcore.plotting.glossary import term
from lexcore.report.plots import floor, games
from lexcore.report.plots.places import dictionary, route_map, words
from lexcore.report.plots.style import INK, Plot, legend_below, new_figure
from lexcore.result import Condition

MAX_STORIES = 6  # Sample games.
MAX_DEFINITIONS = 24  # Words in the table of meanings.
MAX_UTTERANCES = 8  # Objects in the table of whole utterances.
MAX_OWN_COLUMNS = 6  # Columns that describe each of those objects.
ENDINGS = {
    Outcome.SUCCESS: ("success", "#5aa17f"),
    Outcome.NO_DISTINCTION: ("speaker has no distinction", "#64748b"),
    Outcome.NO_WORD: ("speaker has no word", "#e9b949"),
    Outcome.UNKNOWN_WORD: ("word unknown to hearer", "#e8833a"),
    Outcome.MISMATCH: ("mismatch", "#d1495b"),
    Outcome.HEARER_NO_DISTINCTION: ("hearer has no distinction", "#a5b4c8"),
    Outcome.POINTING_LOST: ("pointing lost", "#8e6bbf"),
}


class Panel(NamedTuple):
    """Plots that stand side by side, a table with its header first, or texts."""

    title: str = ""
    note: str = ""
    plots: tuple[Plot, ...] = ()
    table: tuple[tuple[object, ...], ...] = ()
    texts: tuple[str, ...] = ()


def panels_of(condition: Condition) -> list[Panel]:
    """Return the panels for which a condition has the arrays, in the order of the page."""
    found = (
        show(condition)
        for start, show in SHOWN_FOR.items()
        if any(name.startswith(start) for name in condition.arrays)
    )
    return [each for each in found if each != Panel()]


def _curves_panel(condition: Condition) -> Panel:
    """Return a panel of the first trial's curves, along its games or else a learner's steps.

    A learner's curve that never moves becomes a sentence in the panel's note.
    """
    if "curves/games" in condition.arrays:
        return Panel(plots=tuple(_game_curves(condition)))
    plots, notes = [], []
    for name, (values, unit) in condition.arrays.items():
        if name.startswith("curves/") and values.ndim == 1 and len(values):
            what, _, step = unit.partition(", by ")
            title = f"Learning curve: {term(name.removeprefix('curves/')).label}"
            if (values == values[0]).all():
                notes.append(f"{title} stayed at {values[0]:.3g} ({unit}).")
            else:
                figure = _line_figure(
                    np.arange(len(values)), values, step or "step", what, (6, 2.1)
                )
                if what.startswith("share"):
                    as_percentages(figure.axes[0].yaxis)
                plots.append(Plot(title, figure))
    return Panel(note=" ".join(notes), plots=tuple(plots))


def _game_curves(condition: Condition) -> Iterator[Plot]:
    """Yield plots along the games: of success, how games ended, rival words and vocabulary size.

    Each is made only if its arrays were stored, and none if the curves have under three points.
    """
    arrays = condition.arrays
    played, step = games.points_of(condition)
    if len(played) < 3:
        return
    yield Plot("Failure and success", _half_page_figure(games.draw_success, condition))
    if "outcomes" in arrays and arrays["outcomes"].values.shape == (len(played), len(Outcome)):
        yield Plot("How the games ended", _half_page_figure(_draw_endings, condition))
    if "competition/shares" in arrays:
        rivals = _half_page_figure(games.draw_competition, _with_short_names(condition))
        yield Plot("Words competing for one meaning", rivals)
    if size := next((n for n in ("words", "features") if f"curves/{n}" in arrays), None):
        figure = _line_figure(played, arrays[f"curves/{size}"].values, f"{step}s", size, (4.8, 3.4))
        axes = figure.axes[0]
        mark_events(axes, condition, played)
        if axes.get_legend_handles_labels()[1]:
            legend_below(axes)
        yield Plot(term(size).label, figure)


def _place_words_panel(condition: Condition) -> Panel:
    """Return a panel of the words that two agents learnt for the places along a robot's drive.

    It has a dictionary with a picture of each word, on as many sheets as it needs, and the robot's
    path coloured by word.
    """
    plots = []
    count = len(condition.arrays["dictionary/word"].values)
    for first in range(0, count, dictionary.CARDS):
        rows = math.ceil(min(count - first, dictionary.CARDS) / dictionary.COLUMNS)
        sheet = new_figure(9.6, 0.2 + 1.2 * rows)
        sheet.set_layout_engine("none")
        dictionary.draw_dictionary(sheet, condition, first)
        plots.append(Plot("The dictionary, continued" if first else "The dictionary", sheet))
    plots[0] = plots[0]._replace(
        caption=f"{dictionary.view_caption(condition)}. A card shows agent a's view, b's if it has "
        "its own, and where the word is said. The number in brackets stands for the word in files. "
        "Agreement is from views that were held out."
    )
    path = new_figure(9.6, 5.6)
    words.draw_path(path.subplots(), condition)
    several_recordings = condition.arrays["views/recording"].values.any()
    which = ", for the first recording" if several_recordings else ""
    whose = f"Agent a's words, in the dictionary's colours{which}."
    return Panel(plots=(*plots, Plot(words.path_title(condition), path, whose)))


def _found_routes_panel(condition: Condition) -> Panel:
    """Return a panel for `lexcore routes`, in which one agent finds places by another's words.

    It has a map of where routes were found and missed and, if there are any, one from close by.
    """
    plots = [Plot("Where routes end", _half_page_figure(route_map.draw_ends, condition, height=4))]
    if route_map.usual_route(condition):
        close = new_figure(4.8, 4)
        route_map.draw_route(close, condition)
        plots.append(Plot("One route, and its words", close, route_map.route_caption(condition)))
    return Panel(plots=tuple(plots))


def _told_routes_panel(condition: Condition) -> Panel:
    """Return a panel for `lexcore guide`, in which one robot tells another the way to a goal.

    It has a picture of each route that was stored, and bars for the share of arrivals by words and
    by the control methods.
    """
    from lexcore.report.plots.told_routes import plots_of

    return Panel(plots=tuple(plots_of(condition)))


def _map_panel(condition: Condition) -> Panel:
    """Return a panel with the map that was built from a recording, and the robot's path on it."""
    caption = "Black is wall, white is free floor, and grey was never seen."
    return Panel(plots=(Plot("The map", floor.map_figure(condition), caption),))


def _sensor_streams_panel(condition: Condition) -> Panel:
    """Return a panel that plots a robot's left and right sensors during one turn on the spot."""
    from lexcore.report.plots.sensor_traces import streams_figure

    caption = "Where a left and a right sensor cross, the robot faces an object."
    return Panel(plots=(Plot("The sensors in one turn", streams_figure(condition), caption),))


def _lexicon_panel(condition: Condition) -> Panel:
    """Return a panel with a table of the words that most agents share, and their meanings."""
    rows = games.dictionary(condition, MAX_DEFINITIONS)
    if not rows:
        return Panel()
    # The naming game counts no uses.
    counts_uses = any(row.uses for row in rows)
    columns = [name for name in rows[0]._fields if name != "uses" or counts_uses]
    return Panel(
        "The dictionary",
        f"The best-shared words, {MAX_DEFINITIONS} at most, among the first hundred agents. "
        "Each has the sense that is strongest in the most agents or, if it is continuous, that of "
        "the agent who uses it most. A sense such as [(s2 0.5-1)] means that channel s2 lies "
        "between 0.5 and 1.",
        table=(
            tuple(map(str.capitalize, columns)),
            *(tuple(getattr(row, name) for name in columns) for row in rows),
        ),
    )


def _utterances_panel(condition: Condition) -> Panel:
    """Return a panel with a table of what agent 0 says for objects that it was not trained on.

    The panel is empty if the run tested no such objects.
    """
    if "success_among_all" not in condition.measures:
        return Panel()
    table = games.population_of(condition).utterances(0, most=MAX_UTTERANCES)
    own = table.columns[table.columns.get_loc("held_out") + 1 :][:MAX_OWN_COLUMNS]
    shown = table.loc[table["held_out"], [*own, "utterance"]].fillna("")
    cells = shown.map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else cell)
    return Panel(
        "Whole utterances",
        "What agent 0 says to set an object that it has never met apart from all others.",
        table=((*own, "Utterance"), *cells.itertuples(index=False)),
    )


def _trees_panel(condition: Condition) -> Panel:
    """Return a panel with a plot of the discrimination trees of each of a few agents.

    Such a tree divides one channel's range into halves, quarters and so on.
    """
    population = games.population_of(_with_short_names(condition))
    plots = []
    for agent in games.shown_agents(population):
        figure = new_figure(3.7, 1 + 0.4 * min(population.settings.channels, games.MAX_CHANNELS))
        axes = figure.subplots()
        games.draw_trees(axes, population, agent)
        plots.append(Plot(f"Trees of {axes.get_title()}", figure))
        axes.set_title("")
    return Panel("Discrimination trees", games.TREES_NOTE, tuple(plots))


def _word_meanings_panel(condition: Condition) -> Panel:
    """Return a panel that plots the value and weight on each channel of agent 0's commonest words.

    It is for agents whose concepts are continuous, and not trees of ranges.
    """
    population = games.population_of(condition)
    figure = new_figure(9.6, 1.6 + 0.25 * min(population.settings.channels, games.MAX_ROWS))
    axes = figure.subplots()
    games.draw_senses(axes, population)
    caption = f"{axes.get_title()}."
    axes.set_title("")
    return Panel(plots=(Plot("What the words mean", figure, caption),))


def _sample_games_panel(condition: Condition) -> Panel:
    """Return a panel with the transcripts of a few games, spread evenly over those stored."""
    stories = condition.arrays["stories"].values
    chosen = np.linspace(0, len(stories) - 1, min(len(stories), MAX_STORIES), dtype=int)
    if not len(chosen):
        return Panel()
    note = "Here a0 is agent 0 and o3 is object 3. What an agent says stands in round brackets."
    return Panel("Sample games", note, texts=tuple(stories[chosen]))


SHOWN_FOR: dict[str, Callable[[Condition], Panel]] = {
    "curves/": _curves_panel,
    "dictionary/view": _place_words_panel,
    "routes/arrived": _found_routes_panel,
    "told/": _told_routes_panel,
    "map/path": _map_panel,
    "streams/readings": _sensor_streams_panel,
    "population/counters": _lexicon_panel,
    "population/roles": _utterances_panel,
    "population/splits": _trees_panel,
    "population/words": _word_meanings_panel,
    "stories": _sample_games_panel,
}
"""Each function makes its panel for a condition that has an array whose name starts so."""


def _with_short_names(condition: Condition) -> Condition:
    """Return a copy of a condition whose channels' names are cut short enough for a plot."""
    names = [
        shortened(name, games.NAME_LENGTH) for name in condition.arrays["channel_names"].values
    ]
    short = Quantity(np.array(names, object), "text")
    return replace(condition, arrays={**condition.arrays, "channel_names": short})


def _half_page_figure(
    draw: Callable[[Axes, Condition], None], condition: Condition, height: float = 3.4
) -> Figure:
    """Return a figure of half the page's width and `height` inches, filled by `draw`.

    `draw` is called with the figure's axes and the `condition`.
    """
    figure = new_figure(4.8, height)
    draw(figure.subplots(), condition)
    return figure


def _line_figure(
    x: Array, y: Array, x_label: str, y_label: str, size: tuple[float, float]
) -> Figure:
    """Return a figure of `y` against `x`, each of shape (points,), whose y axis includes 0.

    `x` counts games or steps. `size` is the figure's width and height in inches.
    """
    figure = new_figure(*size)
    axes = figure.subplots()
    axes.plot(x, y, color=INK, marker="." if len(x) < 30 else "")
    axes.update_datalim([(x[0], 0), (x[0], 0 if y.any() else 1)])
    axes.set_ylabel(y_label, parse_math=False, wrap=True)
    count_along(axes, x_label)
    return figure


def _draw_endings(axes: Axes, condition: Condition) -> None:
    """Draw the share of each way in which a game can end, stacked, along the games."""
    counts = condition.arrays["outcomes"].values
    seen = counts.any(axis=0)
    shares = counts[:, seen] / counts.sum(axis=1, keepdims=True).clip(1)
    labels, shades = np.array([ENDINGS[outcome] for outcome in Outcome])[seen].T.tolist()
    played, step = games.points_of(condition)
    axes.stackplot(played, shares.T, labels=labels, colors=shades)
    mark_events(axes, condition, played)
    axes.set(ylabel="share", ylim=(0, 1), xmargin=0)
    as_percentages(axes.yaxis)
    count_along(axes, f"{step}s")
    legend_below(axes)
