"""A run of Steels' games or the naming game: measures over its last tenth, curves and stories."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import result_of
from lexcore.experiments.population.competition import competition
from lexcore.experiments.population.stage import Stage, expected, staged, unused
from lexcore.experiments.population.verdict import verdict
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.games.log import Log
from lexcore.games.networks import Graph
from lexcore.games.own.rules import own_rules
from lexcore.games.population import Population
from lexcore.games.settings import Game, GameSettings
from lexcore.games.worlds import Scene, Scenes
from lexcore.io.output import PathLike
from lexcore.io.read import Input
from lexcore.parallel.ledger import keeping
from lexcore.parallel.trials import run_trials
from lexcore.result import Condition, Result, Trial, unit_of
from lexcore.settings import Option, Trials, configured

notes = logging.getLogger(__name__)

POINTS = 50  # Evenly spaced on a curve.
TAIL_RECORDS = 50_000  # Games of the last tenth that are looked at closely, and
POINT_RECORDS = 2000  # of each earlier point; up to twice as many.
POINT_STRIDE = 2  # Between the records of a point's tests.
LEARNED = 0.99  # The success that ends `learning_time`.
MAX_TRACED = 10_000
BRIEF_GAMES = 100_000  # A shorter trial spends much of its time outside the kernels.


@keeping("play")
def play(
    game: Game | GameSettings,
    trials: Trials | int | None = None,
    stage: Stage = Stage(),
    *,
    world: Input | None = None,
    later: Input | None = None,
    graph: "Graph | PathLike | None" = None,
    **options: Option,
) -> Result:
    """A population plays games, and is measured over the last tenth or on objects held out.

    Parameters
    ----------
    game : {"discrimination", "language", "guessing", "naming"} or GameSettings
    trials : Trials or their number, default 1
    stage : Stage
        Recorded scenes, the channels' names, or the games to trace.
    world : path, DataFrame or array, shape (objects, channels), optional
        A file or a DataFrame is scaled, and names the channels. An array must lie within 0 to 1.
    later : as `world`, optional
        The world from game `change_at` on. Two tables are scaled together, column by column.
    graph : networkx graph or its file, optional
        A node for each agent.
    **options
        Any fields of `GameSettings` and `Trials`. `alignment`, `topic` and `meeting` may be
        functions of your own.

    Returns
    -------
    Result
        With one condition, whose arrays hold the first trial's curves, agents and sample games.

    Examples
    --------
    >>> play("naming", agents=5, games=1000, trials=3)["converged"].mean
    1.0
    """
    usual = GameSettings(game=game) if isinstance(game, str) else game
    settings, trials = configured(usual, trials, options)
    stage = staged(world, graph, stage=stage, later=later)
    for note in unused(settings, stage):
        notes.warning(note)
    own_rules(settings)  # Any mistake shows before the first trial, and forks inherit the code.
    usual_trials, brief = EXPERIMENTS["play"].trials, settings.length < BRIEF_GAMES
    label = expected(settings, stage).as_dict()
    condition = run_trials(partial(trial, settings, stage), label, trials, usual_trials, brief)
    condition = as_played(condition, settings)
    result = result_of("play", [condition], trials, verdict(condition))
    own = (*stage.from_python, *result.from_python)
    return replace(result, inputs=stage.inputs, from_python=own)


def as_played(condition: Condition, settings: GameSettings) -> Condition:
    """With its settings, and in them the sizes and the length that its trials really had."""
    agents, *_ = condition.arrays["population/counters"].values.tolist()
    objects, channels = condition.arrays["population/world"].values.shape
    actual = replace(settings, agents=agents, objects=objects, channels=channels)
    return replace(condition, settings=actual.as_dict() | {"games": actual.length})


def resume(
    earlier: Result, games: int | None = None, trace: Sequence[int] = (), **own: Any
) -> Result:
    """More games for the first trial's agents, just as if they had never stopped."""
    condition = earlier.conditions[0]
    if earlier.experiment != "play" or "scenes" in earlier.from_python:
        raise LexcoreError("only a run of play in a world, not on robots or scenes, can be resumed")
    settings = Population.from_arrays(condition.settings, condition.arrays).settings
    start = dict(condition.arrays)
    if "learning_time" in condition.measures:
        start["learning_time"] = Quantity(condition.measures["learning_time"][:1], "1")
    stage = Stage(start=start, trace=trace, inputs=earlier.inputs)
    settings = replace(settings, games=games or settings.games)
    return play(settings, Trials(seed=earlier.seed), stage, **own)


def trial(settings: GameSettings, data: Stage | None, seed: SeedSequence, keep: bool) -> Trial:
    stage = data or Stage()
    population = _population(settings, stage, seed)
    rules, first, games = population.settings, population.games, population.settings.length
    tail_start, end = first + games * 9 // 10, first + games
    detailed, marks = keep or rules.all_curves, first + _curve_points(games)
    tests = _Tests(population, end, detailed) if rules.holdout and rules.game_type.sensing else None
    if tests and stage.start and "learning_time" in stage.start:
        tests.learning_time = stage.start["learning_time"].values.item()
    stops = set(marks.tolist()) if detailed or tests else {tail_start, end}
    population.watch(marks)
    traced = _traced(stage.trace, first, end) if keep else set()

    stories: list[str] = []
    curve: list[dict[str, float]] = []
    tail: list[Log] = []
    early: list[Log] = []
    for stop in sorted(stops - {first}):
        start = population.games
        if start >= tail_start and not tests:
            stride = (end - tail_start) // max(TAIL_RECORDS, rules.sample)
        else:
            stride = (stop - start) // POINT_RECORDS if detailed and not tests else end + 1
        with progress.part("games", start - first, stop - first, games):
            if stage.script:
                log = _recite(
                    population, stage.script[start - first : stop - first], traced, stories
                )
            else:
                log = _advance(population, stage.scenes, stop, max(stride, 1), traced, stories)
        (tail if start >= tail_start else early).append(log)
        if tests:
            with progress.part("games", stop - first, stop - first, games):
                tests.run()
        if detailed:
            shown = tests.logs[-1] if tests else log
            curve.append(_measures(population, shown, stage))

    last = tail[0] if len(tail) == 1 else Log.join(tail)
    measures = _measures(population, tests.logs[-1] if tests else last, stage)
    if tests:
        measures |= {"training_success": last.success, "learning_time": tests.learning_time}
    watched = _in_training(population.watched()) if tests else population.watched()
    if rules.committed is not None:
        measures["converted"] = watched["converted"][-1]
    elif not rules.game_type.sensing:
        measures["converged"] = float(not math.isnan(measures["convergence_time"]))
    elif not rules.concept_type.continuous:
        measures["bounded_games"] = sum(log.bounded for log in early + tail)
    names = [name for name in curve[0] if not name.endswith("_time")] if curve else []
    full = watched | {name: np.array([at[name] for at in curve], float) for name in names}
    curves = full if rules.all_curves else watched
    if not keep:
        return Trial(measures, curves=curves)
    logs = tests.logs if tests else early + tail
    # A continuous word has a sense of its own, and so no rivals for it.
    arrays = population.arrays() | ({} if rules.concept_type.continuous else competition(logs))
    for name, values in full.items():
        arrays["curves/games" if name == "game" else f"curves/{name}"] = Quantity(
            values, unit_of(name)
        )
    arrays["outcomes"] = Quantity(np.array([log.outcomes for log in logs]), "1")
    arrays["stories"] = Quantity(np.array(stories, object), "text")
    return Trial(measures, arrays, curves)


def _in_training(curves: dict[str, Array]) -> dict[str, Array]:
    """Where objects are held out, the plain names are for games on those."""
    success = curves.get("communicative_success", curves["discriminative_success"])
    return {"game": curves["game"], "training_success": success}


class _Tests:
    """Frozen games on the objects held out: a few at each point, and many at the end."""

    def __init__(self, population: Population, end: int, keep: bool) -> None:
        self._population, self._end, self._keep = population, end, keep
        self.logs: list[Log] = []
        self.learning_time = math.nan

    def run(self) -> None:
        population, rules = self._population, self._population.settings
        learning = math.isnan(self.learning_time)
        if population.games == self._end:
            games = min(max(TAIL_RECORDS, rules.sample), max(rules.length, POINT_RECORDS))
            self.logs.append(population.test(games, stride=1))
        elif self._keep or learning:
            stride = POINT_STRIDE if self._keep else self._end + POINT_RECORDS + 1
            self.logs.append(population.test(POINT_RECORDS, stride=stride))
        if learning and self.logs[-1].success >= LEARNED:
            self.learning_time = population.games


@lru_cache(64)
def _curve_points(games: int) -> Ints:
    """Evenly spaced, and closer toward the start, where most happens."""
    points = min(POINTS, math.ceil(games / 20))
    even = {games * point // points for point in range(1, points)}
    early = {games // points >> n for n in range(1, (games // points // 10).bit_length())}
    return np.array(sorted((even | early | {games * 9 // 10, games}) - {0}))


def _population(settings: GameSettings, stage: Stage, seed: SeedSequence) -> Population:
    if stage.start is not None:
        return Population.from_arrays(settings.as_dict(), stage.start)
    if stage.scenes is not None:
        settings = replace(settings, channels=stage.scenes.values.shape[1])
    return stage.newborns(settings, seed)


def _traced(asked: Sequence[int], first: int, end: int) -> set[int]:
    if len(asked) > MAX_TRACED:
        raise LexcoreError(f"at most {MAX_TRACED:,} games can be traced")
    if outside := [number for number in asked if not first < number <= end]:
        raise LexcoreError(f"cannot trace game {outside[0]}: this run plays {first + 1} to {end}")
    return set(asked) or {first + math.ceil((end - first) / part) for part in (1000, 100, 10, 2, 1)}


def _advance(
    population: Population,
    scenes: Scenes | None,
    stop: int,
    stride: int,
    traced: set[int],
    stories: list[str],
) -> Log:
    """Play up to game `stop`, and add the stories of the traced games on the way."""
    logs = []
    for number in sorted(n for n in traced if population.games < n <= stop):
        logs.append(population.play(number - 1 - population.games, scenes, stride=stride))
        story = population.tell(scenes)
        stories.append(str(story))
        logs.append(replace(story.log, records=story.log.records[: int(number % stride == 0)]))
    rest = population.play(stop - population.games, scenes, stride=stride)
    return Log.join([*logs, rest]) if logs else rest


def _recite(
    population: Population, script: Sequence[Scene], traced: set[int], stories: list[str]
) -> Log:
    """Play each scene in turn, and add the stories of the traced games on the way."""
    logs, numbered = [], enumerate(script, population.games + 1)
    for telling, stretch in groupby(numbered, lambda game: game[0] in traced):
        scenes = [scene for _, scene in stretch]
        if telling:
            told = list(map(population.tell, scenes))
            stories += map(str, told)
            logs += [story.log for story in told]
        else:
            logs.append(population.replay(Scenes.of(scenes)))
    return Log.join(logs)


def _measures(population: Population, log: Log, stage: Stage) -> dict[str, float]:
    return log.measures() | (log.truth() if stage.scenes else {}) | population.census()
