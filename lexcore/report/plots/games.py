"""Pictures of Steels' games, and their dictionary, from a stored condition alone."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from lexcore.games.features import Feature, describe, spell
from lexcore.games.population import Population
from lexcore.report.plots.style import colours, count_along, legend_below, new_figure
from lexcore.result import Condition

MAX_CHANNELS = 12
CURVES = {
    "communicative_success": ("communicative success", "-"),
    "discriminative_success": ("failure in discrimination", "-"),
    "coherence": ("coherence", "-"),
    "chance_success": ("success with random words", "--"),
    "tree_agreement": ("agreement between trees", ":"),
}


class Definition(NamedTuple):
    word: str
    meaning: str
    """The strongest sense of the most agents."""
    agents: int
    """How many have that as the word's strongest sense."""
    uses: int
    """In that sense, summed over those agents. The naming game counts none."""


def population_of(condition: Condition) -> Population:
    return Population.from_arrays(condition.settings, condition.arrays)


def dictionary(condition: Condition, most: int = 100, agents: int = 100) -> list[Definition]:
    """The words that are best shared among the first `agents`."""
    population = population_of(condition)
    uses: dict[tuple[str, str], list[int]] = defaultdict(list)
    state = population.state()
    for agent in range(min(agents, len(population))):
        lexicon = population.kind.lexicon(state, agent)
        strongest = {each.word: each for each in sorted(lexicon, key=lambda e: -e.score)[::-1]}
        for word, meaning, _, count, _ in strongest.values():
            names = population.channel_names
            text = f"o{meaning}" if isinstance(meaning, int) else describe(meaning, names)
            uses[word, text].append(count)
    senses = [Definition(*sense, len(counts), sum(counts)) for sense, counts in uses.items()]
    words: dict[str, Definition] = {}
    for sense in sorted(senses, key=lambda each: (-each.agents, -each.uses)):
        words.setdefault(sense.word, sense)
    return list(words.values())[:most]


def overview_figure(condition: Condition) -> Figure:
    """The curves, the rival words and the trees on one sheet."""
    population, rivals = population_of(condition), "competition/shares" in condition.arrays
    agents = min(3, len(population)) if population.settings.game_type.sensing else 0
    figure = new_figure(11, 9 if agents else 4)
    rows = figure.subfigures(2 if agents else 1, 1, squeeze=False)[:, 0]
    above = rows[0].subplots(1, 1 + rivals, squeeze=False)[0]
    draw_success(above[0], condition)
    if rivals:
        draw_competition(above[1], condition)
    if agents:
        _draw_agents(rows[1], population, range(agents))
    return figure


def steels_figure(*conditions: Condition) -> Figure:
    """The paper's three figures, from the conditions of `steels`."""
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
    _draw_agents(third, population_of(language), (0, 1))
    if "competition/shares" in language.arrays:
        draw_competition(fourth.subplots(), language)
    return figure


def draw_success(axes: Axes, condition: Condition) -> None:
    games = condition.arrays["curves/games"].values
    for colour, (name, (label, style)) in zip(colours(len(CURVES)), CURVES.items(), strict=True):
        curve = condition.arrays.get(f"curves/{name}")
        if curve is not None and not np.isnan(curve.values).all():
            values = 1 - curve.values if name == "discriminative_success" else curve.values
            axes.plot(games, values, style, color=colour, label=label)
    _finish(axes, "share")


def draw_competition(axes: Axes, condition: Condition) -> None:
    games = condition.arrays["curves/games"].values
    (meaning,), words, shares = (
        condition.arrays[f"competition/{name}"].values for name in ("meaning", "words", "shares")
    )
    # Show the contest, and not the long peace after it.
    contested = np.flatnonzero(shares[:, 0] < 1).max(initial=0)
    games, shares = games[: 2 * contested + 5], shares[: 2 * contested + 5]
    for colour, word, share in zip(colours(len(words)), words.tolist(), shares.T, strict=True):
        said = ~np.isnan(share)
        axes.plot(games[said], share[said], color=colour, label=spell(word))
    names = condition.arrays["channel_names"].values.tolist()
    naming = condition.settings["game"] == "naming"
    text = f"o{meaning}" if naming else describe((Feature.of(int(meaning)),), names)
    axes.set_title(f"Words for {text}", parse_math=False)
    _finish(axes, "share of its mentions")


def draw_trees(axes: Axes, population: Population, agent: int) -> None:
    """Roots are at the left, as in the paper. A branch lies at its values, and use thickens it."""
    names = population.channel_names[:MAX_CHANNELS]
    uses = {f: count for f, count in population.features(agent).items() if f.channel < len(names)}

    def point(feature: Feature) -> tuple[float, float]:
        return feature.depth, feature.channel + 0.5 - (feature.low + feature.high) / 2

    branches = [(point(Feature(f.channel, f.depth - 1, f.place // 2)), point(f)) for f in uses]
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
    axes.set_title(f"agent {agent}{hidden}", fontsize="medium")
    axes.set_xlabel("depth")


def _draw_agents(figure: Figure | SubFigure, population: Population, agents: Sequence[int]) -> None:
    panels = figure.subplots(1, len(agents), sharex=True, sharey=True, squeeze=False)[0]
    for axes, agent in zip(panels, agents, strict=True):
        draw_trees(axes, population, agent)


def _finish(axes: Axes, label: str) -> None:
    axes.set(ylabel=label, ylim=(-0.02, 1.02))
    count_along(axes, "games")
    legend_below(axes)
