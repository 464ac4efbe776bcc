"""Pictures of Steels' games, and their dictionary, from a stored condition alone.

A `Condition` is one choice of settings with all its trials. Its `settings` are by name, its
`measures` have a value for each trial, and its `arrays` hold what the first trial left, each with
`values` and a `unit`. A `Population` is that trial's agents, rebuilt from the arrays, and an
`agent` is a number from 0. A channel is one thing that agents sense, and a feature is a range of
its values. A discrimination tree divides one channel into halves, quarters and so on, and each
piece is a feature. A word's sense is its meaning to one agent. Rival words are those that compete
for one meaning. An event is a change during the run, such as sensors that fail, and is drawn as an
upright line.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from lexcore._utils.arrays import Array
from lexcore.games.concepts.dictionary import Definition
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.features import Feature, Trait, describe, spell
from lexcore.games.population import GroupDefinition, Population
from lexcore.games.settings import GameSettings
from lexcore.plotting.events import mark_events
from lexcore.plotting.figures import as_percentages, count_along, shortened
from lexcore.report.plots.style import colours, legend_below, new_figure
from lexcore.result import Condition

MAX_CHANNELS = 12  # In a picture of one agent's trees.
MAX_AGENTS = 3  # Those whose trees are drawn.
MAX_WORDS = 40  # Columns in the picture of the words' senses.
MAX_ROWS = 16  # Channels in that picture.
NAME_LENGTH = 24  # The most characters of a channel's name.
TREES_NOTE = (
    "Each row is a channel, with its root at the left. A split halves a range of its values, and a "
    "branch is thicker the more it is used."
)
CURVES = {
    "communicative_success": ("communicative success", "-"),
    "discriminative_success": ("failure in discrimination", "-"),
    "coherence": ("coherence", "-"),
    "chance_success": ("success with random words", "--"),
    "tree_agreement": ("agreement between trees", ":"),
    "within_success": ("success within groups", "-."),
    "between_success": ("success between groups", "-."),
    "teacher_success": ("success with teachers", "--"),
    "bosdis": ("compositionality (bosdis)", ":"),
}


def population_of(condition: Condition) -> Population:
    """Return the agents at the end of a condition's first trial."""
    return Population.from_arrays(condition.settings, condition.arrays)


def dictionary(condition: Condition, most: int = 100) -> list[Definition | GroupDefinition]:
    """Return up to `most` words of the first trial, those that most agents share first.

    Each is a named tuple with the word, its meaning, and how widely it is known.
    """
    return population_of(condition).dictionary()[:most]


def shown_agents(population: Population) -> list[int]:
    """Return the numbers of the few agents whose trees are drawn.

    They are the first agents or, if the `population` is divided into groups, the first of each
    group.
    """
    if population.settings.groups == 1:
        return list(range(min(MAX_AGENTS, len(population))))
    numbers = population.group_numbers.tolist()
    return [numbers.index(group) for group in range(min(MAX_AGENTS, population.settings.groups))]


def overview_figure(condition: Condition) -> Figure:
    """Return one figure that sums up the first trial of a `condition`.

    Above are the curves of success and of any rival words. Below, if the agents have sensors, are a
    few agents' trees or, for continuous concepts, the senses of agent 0's words.
    """
    population = population_of(condition)
    rivals = "competition/shares" in condition.arrays
    agents = shown_agents(population) if population.settings.game_type.sensing else []
    figure = new_figure(11, 9 if agents else 4)
    rows = figure.subfigures(2 if agents else 1, 1, squeeze=False)[:, 0]
    above = rows[0].subplots(1, 1 + rivals, squeeze=False)[0]
    draw_success(above[0], condition)
    if rivals:
        draw_competition(above[1], condition)
        title = f"Words competing for one meaning:\n{_contested_meaning(condition)}"
        above[1].set_title(title, fontsize="medium", parse_math=False)
    if population.settings.concept_type.continuous:
        draw_senses(rows[1].subplots(), population)
    elif agents:
        _draw_trees_side_by_side(rows[1], population, agents)
        rows[1].supxlabel(TREES_NOTE, fontsize="medium")
    return figure


def steels_figure(*conditions: Condition) -> Figure:
    """Return the three figures of Steels' paper, and a plot of any rival words, on one sheet.

    The first three `conditions` are those of `steels`: one agent after few discrimination games,
    the same after more, and a population that plays language games.
    """
    early, late, language = conditions[:3]
    figure = new_figure(12, 8.5)
    first, second, third, fourth = figure.subfigures(2, 2, squeeze=False).flat
    first.suptitle("Figure 1: one agent's trees grow")
    for axes, each in zip(
        first.subplots(1, 2, sharex=True, sharey=True), (early, late), strict=True
    ):
        draw_trees(axes, population_of(each), 0)
        axes.set_title(f"after {each.settings['games']} games", fontsize="medium")
    second.suptitle("Figure 2: failure falls and success rises")
    draw_success(second.subplots(), language)
    third.suptitle("Figure 3: two agents in one world")
    _draw_trees_side_by_side(third, population_of(language), (0, 1))
    if "competition/shares" in language.arrays:
        draw_competition(fourth.subplots(), language)
    return figure


def points_of(condition: Condition) -> tuple[Array, str]:
    """Return the x values of the first trial's curves, shape (points,), and what they count.

    That is "generation" if the run has generations, and otherwise "game".
    """
    if "curves/generation" in condition.arrays:
        return condition.arrays["curves/generation"].values, "generation"
    return condition.arrays["curves/games"].values, "game"


def draw_success(axes: Axes, condition: Condition) -> None:
    """Draw the first trial's curves of success, failure and agreement, with any events."""
    points, step = points_of(condition)
    for colour, (name, (label, style)) in zip(colours(len(CURVES)), CURVES.items(), strict=True):
        curve = condition.arrays.get(f"curves/{name}")
        if curve is not None and not np.isnan(curve.values).all():
            values = 1 - curve.values if name == "discriminative_success" else curve.values
            axes.plot(points, values, style, color=colour, label=label)
    mark_events(axes, condition, points)
    _label_share_axes(axes, "share", step)


def draw_competition(axes: Axes, condition: Condition) -> None:
    """Draw, for one meaning, the share of its mentions that each rival word gets over time."""
    points, step = points_of(condition)
    words, shares = (condition.arrays[f"competition/{n}"].values for n in ("words", "shares"))
    # Show the contest, and not the long peace after it.
    contested = np.flatnonzero(shares[:, 0] < 1).max(initial=0)
    stop = 2 * contested + 5
    shown, shares = points[:stop], shares[:stop]
    for colour, word, share in zip(colours(len(words)), words.tolist(), shares.T, strict=True):
        said = ~np.isnan(share)  # A meaning that is seldom spoken of may have just one point.
        axes.plot(shown[said], share[said], ".-", color=colour, label=spell(word))
    axes.set_title(f"Words for {_contested_meaning(condition)}", parse_math=False)
    mark_events(axes, condition, points, until=shown[-1])
    _label_share_axes(axes, "how often each is said", step)


def _contested_meaning(condition: Condition) -> str:
    """Return the meaning whose rival words were counted, in the notation of a trace."""
    (meaning,) = condition.arrays["competition/meaning"].values
    if not GameSettings.among(condition.settings).game_type.sensing:
        return f"o{meaning}"  # Without sensors, a meaning is an object's number.
    names = condition.arrays["channel_names"].values.tolist()
    scaling = Scaling.among(condition.arrays, len(names))
    return describe((Feature.of(int(meaning)),), names, scaling)


def draw_trees(axes: Axes, population: Population, agent: int) -> None:
    """Draw one agent's discrimination trees, a row for each channel, with roots at the left.

    A branch lies at the height of its range of values, and is thicker the more it is used.
    """
    names = population.channel_names[:MAX_CHANNELS]
    uses = {f: count for f, count in population.features(agent).items() if f.channel < len(names)}

    def point(feature: Feature) -> tuple[float, float]:
        """Return the x and y at which a `feature`'s node is drawn.

        x is its depth in the tree. y is its channel's number, offset by up to 0.5 for the middle of
        its range, whose ends `low` and `high` lie from 0 to 1.
        """
        return feature.depth, feature.channel + 0.5 - (feature.low + feature.high) / 2

    branches = []
    for feature in uses:
        parent = Feature(feature.channel, feature.depth - 1, feature.place // 2)
        branches.append((point(parent), point(feature)))
    counts = np.array(list(uses.values()), float)
    palette = colours(len(names))
    axes.add_collection(
        LineCollection(
            branches,
            linewidths=0.6 + 2.4 * np.sqrt(counts / counts.max(initial=1)),
            colors=[palette[feature.channel] for feature in uses],
            capstyle="round",
        )
    )
    axes.scatter(np.zeros(len(names)), range(len(names)), s=18, color=palette, zorder=3)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    hidden = f", first {len(names)} channels" if len(names) < len(population.channel_names) else ""
    group = f" of group {population.group_numbers[agent]}" if population.settings.groups > 1 else ""
    axes.set_title(f"agent {agent}{group}{hidden}", fontsize="medium")
    axes.set_xlabel("depth")


def draw_senses(axes: Axes, population: Population) -> None:
    """Draw agent 0's commonest words as columns of dots, with a row for each channel.

    This is for continuous concepts, in which a word has a value from 0 to 1 and a weight on each
    channel. A dot's area is the weight, and its colour the value. Only the heaviest channels are
    shown.
    """
    used = sorted(population.lexicon(0), key=lambda each: -each.uses)[:MAX_WORDS]
    senses = {
        each.word: [trait for trait in each.meaning if isinstance(trait, Trait)]
        for each in used
        if not isinstance(each.meaning, int)
    }
    words = sorted(senses, key=lambda word: senses[word][:1])
    dots = np.array([(x, *t[:3]) for x, word in enumerate(words) for t in senses[word]])
    places, channels, values, weights = dots.reshape(-1, 4).T
    totals = np.bincount(channels.astype(int), weights, len(population.channel_names))
    shown = np.sort(np.argsort(-totals, kind="stable")[:MAX_ROWS])
    kept = np.isin(channels, shown)
    drawn = axes.scatter(
        places[kept],
        np.searchsorted(shown, channels[kept]),
        s=170 * weights[kept],
        c=values[kept],
        cmap="viridis",
        vmin=0,
        vmax=1,
        linewidths=0,
    )
    axes.figure.colorbar(drawn, ax=axes, pad=0.01, aspect=30, label="value, within its range")
    names = [shortened(population.channel_names[channel], NAME_LENGTH) for channel in shown]
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_xticks(range(len(words)), words, rotation=90)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(
        "Agent 0's commonest words. A larger dot is a heavier channel", fontsize="medium"
    )


def concepts_figure(*conditions: Condition) -> Figure:
    """Plot success on the objects held out, along the games, for each kind of concept.

    Each of the `conditions` is one kind of concept in one part of the experiment, as its settings
    "concepts" and "part" say. Each part gets a panel, with a dashed line at the chance level.
    """
    parts = list(dict.fromkeys(each.settings["part"] for each in conditions))
    figure = new_figure(12, 6)
    panels = figure.subplots(2, (len(parts) + 1) // 2, sharex=True, sharey=True, squeeze=False)
    for axes, part in zip(panels.flat, parts, strict=False):
        kinds = [each for each in conditions if each.settings["part"] == part]
        for colour, each in zip(colours(len(kinds)), kinds, strict=True):
            curves = (each.arrays[f"curves/{n}"].values for n in ("games", "communicative_success"))
            axes.plot(*curves, color=colour, label=each.settings["concepts"])
        chance = max(each["chance_success"].mean for each in kinds)
        axes.axhline(chance, color="0.6", linestyle="--", label="chance")
        mark_events(axes, kinds[0], kinds[0].arrays["curves/games"].values)
        axes.set_title(str(part), fontsize="medium")
        axes.set(ylim=(0, 1.02), ylabel="success on objects held out")
        as_percentages(axes.yaxis)
        count_along(axes, "games")
        axes.label_outer()
    for axes in panels.flat[len(parts) :]:
        axes.set_visible(False)
    lines = {line.get_label(): line for axes in panels.flat for line in axes.lines}
    figure.legend(handles=lines.values(), loc="outside lower center", ncols=6, frameon=False)
    return figure


def _draw_trees_side_by_side(
    figure: Figure | SubFigure, population: Population, agents: Sequence[int]
) -> None:
    """Draw the trees of the `agents` with these numbers side by side."""
    panels = figure.subplots(1, len(agents), sharex=True, sharey=True, squeeze=False)[0]
    for axes, agent in zip(panels, agents, strict=True):
        draw_trees(axes, population, agent)


def _label_share_axes(axes: Axes, label: str, step: str) -> None:
    """Label the y axis `label`, from 0 to 100%, and put a legend below the axes.

    `step` is what the x axis counts: "game" or "generation".
    """
    axes.set(ylabel=label, ylim=(-0.02, 1.02))
    as_percentages(axes.yaxis)
    count_along(axes, f"{step}s")
    legend_below(axes)
