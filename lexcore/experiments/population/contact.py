"""Groups in a run: frozen games within and between them at each point, and what those show.

A `population` is the agents of one trial, with their world and their settings. Frozen games are
played with learning switched off. `scenes` are recorded percepts that take the place of a world, or
None. The `points` of a curve are the rising numbers of the games after which it is measured. A
`condition` holds all trials of one choice of settings: each measure's value in each trial, and the
first trial's arrays. `condition[name]` is a measure's mean over the trials, with its standard
error.
"""

from collections.abc import Iterator

import numpy as np

from lexcore._utils.arrays import Array, Ints
from lexcore.errors import OptionName
from lexcore.games.groups import group_labels, pieces_of
from lexcore.games.networks import Graph, idle_parameters
from lexcore.games.population import Population
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import NONE, Scenes
from lexcore.result import Condition

CURVES = ("within_success", "between_success", "coherence")
POINT_GAMES = 1000  # Frozen games within groups, and as many between, at each point of a curve.
SHORTEST_STEP = 10  # Games between two points.
SAME_LANGUAGE = 0.95  # Of the success within groups. With less between them, languages differ.
HAS_LANGUAGE = 0.5  # With less success within groups, they have no languages to compare.


def can_compare(population: Population, scenes: Scenes | None) -> bool:
    """Whether there are groups, and no scenes that decide who meets whom."""
    return population.settings.groups > 1 and (scenes is None or scenes.last_agent == NONE)


def with_contact_points(points: Ints, settings: GameSettings, first: int) -> Ints:
    """The points of a curve that begins after game `first`, and more where the groups meet.

    One is at the contact itself. Others follow closely, since most happens just after it.
    """
    contact = settings.events.get("the groups meet")
    if contact is None or not first < contact < points[-1]:
        return points
    step = int(points[points > contact][0] - contact)
    soon = [step // part for part in (16, 8, 4, 2) if step // part >= SHORTEST_STEP]
    return np.union1d(points, contact + np.array([0, *soon]))


class GroupTests:
    """The groups' measures at each point of a run."""

    def __init__(self, population: Population, scenes: Scenes | None) -> None:
        self._population, self._scenes = population, scenes
        self.points: list[dict[str, float]] = []

    def run(self, is_last: bool) -> None:
        """Add a point for the agents as they are now. The last point gets more frozen games."""
        if is_last:
            self.points.append(self._population.compare_groups(scenes=self._scenes))
        else:
            self.points.append(self._population.compare_groups(POINT_GAMES, self._scenes))

    def curves(self) -> dict[str, Array]:
        """The measures in `CURVES`, each with a value for each point so far."""
        return {name: np.array([point[name] for point in self.points]) for name in CURVES}


def idle_settings(
    settings: GameSettings, graph: "Graph | None", resumed: bool
) -> dict[str, tuple[str, ...]]:
    """The settings of networks, groups and generations that have no effect, by the reason.

    A reason completes the phrase "no effect", as "with one group" does.

    `graph` is the user's own network of agents, if any, and `resumed` says whether the run goes on
    with stored agents.
    """
    idle: dict[str, tuple[str, ...]] = {}
    groups = settings.groups
    if graph is not None:
        groups = max(groups, len(group_labels(pieces_of(graph, settings))))
        idle["on a given graph"] = idle_parameters("complete")
    else:
        idle[f"on a {settings.network} network"] = idle_parameters(settings.network)
    if groups == 1:
        idle["with one group"] = ("contact", "contact_at")
    if not settings.generations and not resumed:  # Stored agents may have had them.
        idle["without generations"] = ("bottleneck", "peer_games")
    return idle


def verdict(condition: Condition, settings: GameSettings) -> Iterator[str]:
    """Sentences on whether the groups have one language or several, if there are groups."""
    if "between_success" not in condition.measures:
        return
    games = condition.arrays["curves/games"].values
    within, between = condition["within_success"].mean, condition["between_success"].mean
    allowed = settings.contact_after(int(games[-1]) - 1)
    is_pupil = settings.generations and len(condition.arrays["population/handovers"].values)
    contact = 0 if is_pupil and not settings.peer_games else allowed  # Lessons are within groups.
    how = f"meet in {100 * contact:g}% of the games" if contact else "are not in contact"
    yield (
        f"The {settings.groups:,} groups {how}. With learning frozen, {within:.1%} of the games "
        f"within a group succeed, and {between:.1%} of those between groups"
        f"{_before_contact(condition, settings) if contact else ''}."
    )
    if within < HAS_LANGUAGE:
        return
    if between >= SAME_LANGUAGE * within:
        yield (
            "The groups understand each other. Any two agents would say the same in "
            f"{condition['coherence'].mean:.1%} of the games."
        )
    elif contact:
        yield "So the groups' languages still differ."
    else:
        cure = OptionName("peer_games" if allowed else "contact").both
        advice = "" if settings.contact_at and not allowed else f" {cure} lets them meet."
        yield f"So the groups have different languages.{advice}"


def _before_contact(condition: Condition, settings: GameSettings) -> str:
    """A remark in brackets on the success between groups when they met, or else ""."""
    at_contact = condition.curves["game"] == settings.contact_at
    if not at_contact.any():
        return ""
    before = condition.curves["between_success"][at_contact].mean()
    return f" ({before:.1%} when they met, after game {settings.contact_at:,})"
