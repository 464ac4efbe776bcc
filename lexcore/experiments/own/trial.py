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
from lexcore.experiments.inputs import Inputs, TrialData, source_without_file
from lexcore.experiments.population.stage import read_stage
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
        """Return one trial's agents for `game`: new ones drawn from `seed`, or the stored ones."""
        population = OwnPopulation(game, seed, self.links)
        if self.start is not None:
            population.restore(self.start)
        return population


def trial(
    game: Game, setup: Setup, seed: SeedSequence, keep: bool, watcher: Watcher = progress.unwatched
) -> Trial:
    """Play one trial of `game`, and return its measures and curves, and with `keep` its agents.

    `setup` has any given network and stored agents, and `seed` decides all that is random.
    `watcher` is told how many games are done. The success is that of the last tenth of the games,
    and the other measures are taken at the end.
    """
    population = setup.population(game, seed)
    try:
        return _play_and_measure(population, keep, watcher)
    except CompiledCodeError as error:
        # The failed game has left the agents half changed. So play up to it again, and let the
        # interpreter meet the error, since it knows the line.
        again = setup.population(game, seed)
        again.play_until(population.games, watcher)
        again.interpret_next_game()
        raise LexcoreError(f"game {population.games + 1:,} failed in interact: {error}") from None


def _play_and_measure(population: OwnPopulation, keep: bool, watcher: Watcher) -> Trial:
    """Let `population` play the rest of its games, and return the trial's measures and curves.

    The curves have the success between each two of a few dozen points. The game's own measures are
    taken at the end and, with `keep` or the setting `all_curves`, at every point. With `keep`, the
    trial also has the agents' arrays. `watcher` is told how many games are done.
    """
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
    """Return what the trials of a run are given: the links of any graph among the `inputs`.

    The graph, a file or a networkx graph, also decides the number of agents, and its checksum is
    noted. `reading` and `seed` are not needed here, but every experiment is offered them.
    """
    (given,) = inputs["graph"] or [None]
    stage = read_stage(graph=given)
    if stage.graph is None:
        return with_setup(Setup())
    agents, links = len(stage.graph), links_of(stage.graph)
    sources = stage.inputs or (source_without_file("graph", (agents, links.tolist()), "graph"),)
    return with_setup(Setup(links), agents)._replace(sources=sources, from_python=stage.from_python)


def with_setup(setup: Setup, graph_size: int | None = None) -> TrialData:
    """Return a `TrialData` that hands `setup` to the trials of every choice of settings.

    It also completes those settings: see `prepare`. `graph_size` is the number of nodes in a given
    graph, which becomes the number of agents. It is None if no graph was given.
    """
    warn_once = cache(logging.getLogger(__name__).warning)

    def prepare(game: Game) -> tuple[Game, Setup]:
        """Return `game` with its numbers of agents and games filled in, and the trials' setup.

        It also compiles the game, and warns of settings of the network that were changed but have
        no effect.
        """
        reason, idle = f"on a {game.network} network", idle_parameters(game.network)
        if graph_size:
            reason, idle = "with a given graph", ("agents", "network", *idle_parameters("complete"))
        defaults = {name: spec.default for name, spec in game.__dataclass_fields__.items()}
        changed = [name for name in idle if getattr(game, name) != defaults[name]]
        if changed:
            warn_once(f"no effect {reason}: {', '.join(changed)}")
        game = replace(game, agents=graph_size or game.agents)
        game = replace(game, games=game.total_games)
        OwnPopulation.compile(game)  # Any mistake shows at once, and forks inherit the code.
        return game, setup

    return TrialData(prepare)
