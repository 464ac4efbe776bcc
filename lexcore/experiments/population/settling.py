"""A naming game that stops once it has settled, which is when no game can change any name.

That is so when all agents who can meet hold the same one name for each object. The engine looks
at each point of the curves, and halts at the first one whose games have all succeeded. The length
in the settings is then only a limit.

A `population` is the agents of one trial, with their world and their settings. Frozen games are
played with learning switched off. A `condition` holds all trials of one choice of settings, and its
`curves` are a table with a row for each point of each trial.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from lexcore._utils.arrays import Ints
from lexcore._utils.progress import unwatched
from lexcore.condition import Condition
from lexcore.games.concepts.names import RECENT
from lexcore.games.log import Log
from lexcore.games.population import Population
from lexcore.games.settings import GAMES_AN_OBJECT, GameSettings
from lexcore.settings import names_a_function

MIN_STEP_GAMES = 10
"""The fewest games in a step, which is the distance between two points of a curve."""
STEPS_SO_FAR = 6
"""After the first few, a step is at most the games so far divided by this."""
STEPS_IN_ALL = 50
"""A step is at most the run's limit of games divided by this."""


def with_length(settings: GameSettings) -> GameSettings:
    """Return `settings` with their defaults for `games` and `stop_early` made explicit.

    `games` becomes the run's length. If the run may end at consensus, `stop_early` becomes True,
    and that length is only a limit.
    """
    stop_early = True if settings.stops_early else settings.stop_early
    return replace(settings, games=settings.length, stop_early=stop_early)


def earliest_stop(settings: GameSettings, traced: Sequence[int]) -> int | None:
    """Return the number of the game from which a run with these `settings` may stop at consensus.

    It must first play the games whose numbers, from 1, are in `traced`, and go on until its groups
    have met. Without either, the result is 0.

    The result is None if it must play all its games: if stopping early is off, if new agents or
    objects arrive, or if a user's own rule might drop a winning name.
    """
    newcomers = settings.turnover or settings.object_turnover or settings.generations
    may_drop_winners = names_a_function(settings.alignment)
    if not settings.stops_early or newcomers or may_drop_winners:
        return None
    return max([0, *traced, *(game + 1 for game in settings.events.values())])


@lru_cache(64)
def open_ended_points(limit: int, inventories: int) -> Ints:
    """Return the rising numbers of the games after which curves get a point, up to game `limit`.

    This is for a run that may stop at any time. The points are the same in every trial. Their steps
    grow, so that a run has a few dozen whether it takes a thousandth of the limit or all of it.

    `inventories` is the number of lists of names, agents × objects. Little happens in the first
    half as many games, so that is the first step.
    """
    shortest = max(inventories // 2, MIN_STEP_GAMES)
    longest = max(limit // STEPS_IN_ALL, MIN_STEP_GAMES)
    points, game = {limit * 9 // 10, limit}, 0
    while game < limit:
        points.add(game)
        step = _round_number(min(max(game // STEPS_SO_FAR, shortest), longest))
        game += step - game % step
    return np.array(sorted(points - {0}))


def _round_number(most: int) -> int:
    """The largest of 1, 2, 5, 10, 20, 50 and so on that is no more than `most`."""
    power: int = 10 ** (len(str(most)) - 1)
    return max(digit * power for digit in (1, 2, 5) if digit * power <= most)


def settled_games(population: Population, records: int) -> Log:
    """Play frozen games with a `population` that has settled, and return their log.

    They are measured in place of the last tenth of the run, which was never played. `records` is
    the number of games to log. If there is only one object and one word, fewer are played, since
    they tell as much.
    """
    if records > RECENT and population.settings.objects == 1 and population.census()["words"] == 1:
        records = GAMES_AN_OBJECT
    # The chance level is drawn from recent utterances, so those from before must first pass.
    log = population.test(RECENT + records, stride=1, watcher=unwatched)
    return Log.of(log.game, log.records[RECENT:])


def with_settled_ends(condition: Condition) -> Condition:
    """Continue each trial's curves with its final values, as far as those of the longest trial.

    Otherwise a mean over trials at a late game would be that of the slow trials alone.

    The condition of a run that cannot stop early is returned unchanged.
    """
    if not (condition.settings.get("stop_early") and condition.curves):
        return condition
    trials, games = condition.curves["trial"], condition.curves["game"]
    points, places = np.unique(games, return_inverse=True)

    # Each trial's last row is repeated for each later point.
    is_last = np.append(trials[1:] != trials[:-1], True)
    copies = np.where(is_last, len(points) - places, 1)
    rows = np.repeat(np.arange(len(games)), copies)
    steps_beyond = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
    curves = {name: values[rows] for name, values in condition.curves.items()}
    curves["game"] = points[places[rows] + steps_beyond]

    # The last row is of the last games played, but the measures are of the settled agents.
    added = steps_beyond > 0
    for name in curves.keys() & condition.measures.keys():
        curves[name][added] = condition.measures[name][curves["trial"][added]]
    return replace(condition, curves=curves)
