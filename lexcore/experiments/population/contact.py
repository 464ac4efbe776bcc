"""Compares groups of agents, by frozen games within and between them in the course of a run.

Groups play apart until their *contact*, from which a share of the games is between groups.
`settings` are the run's: they give the number of groups, that share, and the game of the contact.

A `population` is the agents of one trial, with their world and their settings. Frozen games are
played with learning switched off. `scenes` are recorded percepts that take the place of a world, or
None. The `points` of a curve are the rising numbers of the games after which it is measured. A
`condition` holds all trials of one choice of settings: each measure's value in each trial, and the
first trial's arrays. `condition[name]` is a measure's mean over the trials, with its standard
error.
"""

from collections.abc import Iterator
from dataclasses import dataclass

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


@dataclass(frozen=True)
class ContactConfig:
    """How groups are compared. A success is a share of the games, from 0 to 1."""

    games_per_point: int = 1000  # Frozen games within groups, and as many between them.
    min_step_games: int = 10  # The least distance between two points of a curve.
    min_within_success: float = 0.5  # With less, the groups have no languages to compare.
    same_language_ratio: float = 0.95  # Success between groups over that within them.


CONFIG = ContactConfig()


def can_compare(population: Population, scenes: Scenes | None) -> bool:
    """Return whether games within and between the groups of `population` can be arranged.

    That needs several groups, and `scenes` that are None or do not name the agents who play them.
    """
    return population.settings.groups > 1 and (scenes is None or scenes.last_agent == NONE)


def with_contact_points(points: Ints, settings: GameSettings, first: int) -> Ints:
    """Return the rising game numbers `points` of a curve, with more added where the groups meet.

    One is added at the contact itself, whose game `settings` give. Up to four more follow closely,
    since most happens just after it. `first` is the number of games played before this run. If the
    contact does not lie between that and the last point, nothing is added.
    """
    contact = settings.events.get("the groups meet")
    if contact is None or not first < contact < points[-1]:
        return points
    step = int(points[points > contact][0] - contact)
    soon = [step // part for part in (16, 8, 4, 2) if step // part >= CONFIG.min_step_games]
    return np.union1d(points, contact + np.array([0, *soon]))


class GroupTests:
    """Collects the success within and between groups, and their coherence, along a run."""

    def __init__(self, population: Population, scenes: Scenes | None) -> None:
        """Begin with no points. `population` plays on `scenes`, or in its world if None."""
        self._population, self._scenes = population, scenes
        self.points: list[dict[str, float]] = []

    def run(self, is_last: bool) -> None:
        """Compare the groups as they are now by frozen games, and append the measures to `points`.

        If this point `is_last`, it gets the population's full number of test games, and not a small
        sample.
        """
        if is_last:
            self.points.append(self._population.compare_groups(scenes=self._scenes))
        else:
            self.points.append(
                self._population.compare_groups(CONFIG.games_per_point, self._scenes)
            )

    def curves(self) -> dict[str, Array]:
        """Return an array of shape (points so far,) for each measure in `CURVES`, by its name."""
        return {name: np.array([point[name] for point in self.points]) for name in CURVES}


def settings_without_effect(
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
    """Yield sentences on whether the groups in `condition` have one language or several.

    They give the success within and between groups, and how much contact the `settings` allow.
    Nothing is yielded for a run without groups.
    """
    if "between_success" not in condition.measures:
        return
    games = condition.arrays["curves/games"].values
    within, between = condition["within_success"].mean, condition["between_success"].mean
    allowed = settings.contact_after(int(games[-1]) - 1)
    has_had_teachers = settings.generations and len(condition.arrays["population/handovers"].values)
    contact = (
        0 if has_had_teachers and not settings.peer_games else allowed
    )  # Lessons are within groups.
    how = f"meet in {100 * contact:g}% of the games" if contact else "are not in contact"
    yield (
        f"The {settings.groups:,} groups {how}. With learning frozen, {within:.1%} of the games "
        f"within a group succeed, and {between:.1%} of those between groups"
        f"{_before_contact(condition, settings) if contact else ''}."
    )
    if within < CONFIG.min_within_success:
        return
    if between >= CONFIG.same_language_ratio * within:
        yield (
            "The groups understand each other. Any two agents would say the same in "
            f"{condition['coherence'].mean:.1%} of the games."
        )
    elif contact:
        yield "So the groups' languages still differ."
    else:
        remedy = OptionName("peer_games" if allowed else "contact").both
        advice = "" if settings.contact_at and not allowed else f" {remedy} lets them meet."
        yield f"So the groups have different languages.{advice}"


def _before_contact(condition: Condition, settings: GameSettings) -> str:
    """Return a remark in brackets on the success between groups at the moment when they met.

    That is the mean over the trials of `condition`, at the game `settings.contact_at`. If the
    curves have no point there, the result is "".
    """
    at_contact = condition.curves["game"] == settings.contact_at
    if not at_contact.any():
        return ""
    before = condition.curves["between_success"][at_contact].mean()
    return f" ({before:.1%} when they met, after game {settings.contact_at:,})"
