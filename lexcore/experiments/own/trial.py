"""One trial of a user's own game, and what all trials of a run or a sweep are given.

A `game` is an instance of the user's class, with both its rules and its settings. A `population` is
the agents who play it in one trial. `seed` decides all that is random in a trial. A `watcher` is a
function that is told of the progress, and may stop the work by raising. A `TrialData` has the step
that prepares each choice of settings for its trials. `inputs` has a list of paths, or of objects
made in Python, under the name of each role; here the only role is "graph".
"""

import logging
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import Inputs, TrialData, stand_in
from lexcore.experiments.population.stage import staged
from lexcore.experiments.population.trial import curve_points
from lexcore.games.networks import idle_parameters, links_of
from lexcore.games.own.game import Game
from lexcore.games.own.population import CompiledCodeError, OwnPopulation
from lexcore.io.settings import ReadSettings
from lexcore.result import Trial

SUCCESS = "communicative_success"


class Setup(NamedTuple):
    """What a trial needs beside its settings."""

    links: Ints | None = None
    """Rows of (speaker, hearer), from a given graph."""
    start: Mapping[str, Array] | None = None
    """The arrays of a stored population to go on with."""

    def population(self, game: Game, seed: SeedSequence) -> OwnPopulation:
        """The agents of one trial: newborns drawn from `seed`, or the stored ones."""
        population = OwnPopulation(game, seed, self.links)
        if self.start is not None:
            population.restore(self.start)
        return population


def trial(
    game: Game, setup: Setup, seed: SeedSequence, keep: bool, watcher: Watcher = progress.unwatched
) -> Trial:
    """Play one trial, and return its measures and curves, and with `keep` its agents too.

    The success is that of the last tenth, and the other measures are taken at the end.
    """
    population = setup.population(game, seed)
    try:
        return _played(population, keep, watcher)
    except CompiledCodeError as error:
        # The failed game has left the agents half changed. So play up to it again, and let the
        # interpreter meet the error, since it knows the line.
        again = setup.population(game, seed)
        again.play_until(population.games, watcher)
        again.interpret_next_game()
        raise LexcoreError(f"game {population.games + 1:,} failed in interact: {error}") from None


def _played(population: OwnPopulation, keep: bool, watcher: Watcher) -> Trial:
    """Play the rest of the run's games, and measure along the way. `keep` stores the agents."""
    game, first = population.game, population.games
    end = game.total_games
    tail_start = max(end * 9 // 10, first)  # A resumed run has the last tenth of an unbroken one.
    stops = sorted({*(first + curve_points(end - first)).tolist(), tail_start} - {first})

    successes = {first: population.successes}
    points = []
    for start, stop in zip([first, *stops], stops, strict=False):
        population.play_until(stop, lambda task, done, _: watcher(task, done - first, end - first))
        successes[stop] = population.successes
        point = _success_between(start, stop, successes)
        measured = population.measures() if keep or game.all_curves or stop == end else {}
        points.append(point | measured)
    measures = _success_between(tail_start, end, successes) | measured
    if not measures:
        raise LexcoreError("nothing is measured: return the success from interact, or add measures")

    curves = {"game": np.array(stops)}
    for name in measures:
        curves[name] = np.array([point.get(name, math.nan) for point in points])
    arrays = population.arrays() if keep else {}
    return Trial(measures, {name: Quantity(each, "1") for name, each in arrays.items()}, curves)


def _success_between(start: int, stop: int, successes: Mapping[int, float]) -> dict[str, float]:
    """The mean success from game `start` to `stop`, or nothing if the game reports none.

    `successes` has the running total after each of those games.
    """
    share = (successes[stop] - successes[start]) / (stop - start)
    return {} if math.isnan(share) else {SUCCESS: share}


def trial_data(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    """What the trials of a run are given: the links of any graph among the `inputs`.

    `reading` and `seed` are not needed here, but every experiment is offered them.
    """
    (given,) = inputs["graph"] or [None]
    stage = staged(graph=given)
    if stage.graph is None:
        return with_setup(Setup())
    agents, links = len(stage.graph), links_of(stage.graph)
    sources = stage.inputs or (stand_in("graph", (agents, links.tolist()), "graph"),)
    return with_setup(Setup(links), agents)._replace(sources=sources, from_python=stage.from_python)


def with_setup(setup: Setup, graph_size: int | None = None) -> TrialData:
    """What the trials of a run with this setup are given. `graph_size` is any graph's nodes.

    Each condition gets the setup, and its settings with the size and length of its run.
    """
    warn_once = cache(logging.getLogger(__name__).warning)

    def prepare(game: Game) -> tuple[Game, Setup]:
        """Warn of idle settings, fill in the agents and the games, and compile the game."""
        reason, idle = f"on a {game.network} network", idle_parameters(game.network)
        if graph_size:
            reason, idle = "with a given graph", ("agents", "network", *idle_parameters("complete"))
        defaults = {name: spec.default for name, spec in game.__dataclass_fields__.items()}
        if changed := [name for name in idle if getattr(game, name) != defaults[name]]:
            warn_once(f"no effect {reason}: {', '.join(changed)}")
        game = replace(game, agents=graph_size or game.agents)
        game = replace(game, games=game.total_games)
        OwnPopulation.compile(game)  # Any mistake shows at once, and forks inherit the code.
        return game, setup

    return TrialData(prepare)
