"""One population's games: measures over the last tenth or on objects held out, curves, stories.

A `population` is the agents of one trial, with their world and their settings. A `stage` has what
the games need beside their settings: any given world or network, stored agents to go on with, the
games to trace, and any `scenes`, which are recorded percepts that take the place of a world. A
`log` holds how many games of a stretch ended in each way, and detailed records of a sample of them.
Frozen games are played with learning switched off, and a game's story tells it in words, step by
step.

Games are numbered from 1 over a population's whole life. `seed` decides all that is random in a
trial. A `watcher` is a function that is told of the progress, and may stop the work by raising.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore._utils.progress import Watcher
from lexcore.condition import unit_of
from lexcore.errors import LexcoreError
from lexcore.experiments.population import contact, lineage, settling
from lexcore.experiments.population.competition import competition
from lexcore.experiments.population.stage import Stage
from lexcore.games.log import Log
from lexcore.games.population import Population
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import Scene, Scenes
from lexcore.result import Trial

POINTS = 50  # Evenly spaced on a curve.
TAIL_RECORDS = 50_000  # Games of the last tenth that are looked at closely, and
POINT_RECORDS = 2000  # of each earlier point; up to twice as many.
POINT_STRIDE = 2  # Between the records of a point's tests.
LEARNED = 0.99  # The success that ends `learning_time`.
MAX_TRACED = 10_000


def trial(
    settings: GameSettings,
    data: Stage | None,
    seed: SeedSequence,
    keep: bool,
    watcher: Watcher = progress.unwatched,
) -> Trial:
    """Play one population's games, and return its measures and its curves of success.

    `data` is the stage that they are played on, or None for a generated world. With `keep`, the
    trial also has a curve of every measure, the agents, and some games' stories.

    The measures are of the last tenth of the games or, if objects are held out, of frozen games on
    those. A naming game may stop once it has settled. Where there are groups, they are compared
    too. A run of generations is handed to `_trial_of_generations`.
    """
    stage = data or Stage()
    population = _population(settings, stage, seed)
    if settings.generations:
        return _trial_of_generations(population, stage, keep, watcher)
    settings, first = population.settings, population.games
    games = settings.length
    detailed = keep or settings.all_curves  # Whether each point of the curves has every measure.
    tail_start = first + games * 9 // 10  # The last tenth is the one that is measured.
    end = first + games
    marks = first + curve_points(games)
    halt_from = settling.first_halt(settings, stage.trace)
    if halt_from is not None:
        marks = first + settling.open_ended_points(games, len(population) * (settings.objects or 1))
    marks = contact.with_contact_points(marks, settings, first)
    comparing = contact.can_compare(population, stage.scenes) and not stage.script
    groups = contact.GroupTests(population, stage.scenes) if comparing else None
    testing = settings.holdout and settings.game_type.sensing
    tests = _Tests(population, stage, end, detailed) if testing else None
    traced = _traced(stage.trace, first, end) if keep else set()

    # Play, and stop wherever something must be measured in Python.
    population.watch(marks, halt_from)
    stories: list[str] = []
    points: list[dict[str, float]] = []
    early: list[Log] = []
    tail: list[Log] = []
    stops = marks.tolist() if detailed or tests or groups else sorted({tail_start, end} - {first})
    for stop in stops:
        start = population.games
        if tests or not (detailed or start >= tail_start):
            stride = end + 1  # No game gets a record.
        elif start >= tail_start:
            stride = (end - tail_start) // max(TAIL_RECORDS, settings.sample)
        else:
            stride = (stop - start) // POINT_RECORDS
        stretch = progress.part(watcher, "games", start - first, stop - first, games)
        script = stage.script[start - first : stop - first]
        if script:
            log = _recite(population, script, traced, stories, stretch)
        else:
            log = _advance(population, stage.scenes, stop, max(stride, 1), traced, stories, stretch)
        if start >= tail_start:
            tail.append(log)
        else:
            early.append(log)
        if tests:
            tests.run(progress.part(watcher, "games", stop - first, stop - first, games))
        if groups:
            groups.run(is_last=stop == end or population.halted)
        if detailed:
            points.append(_measures(population, tests.logs[-1] if tests else log, stage))
        if population.halted:
            break

    # Measure the end, and gather the curves.
    if population.halted:
        records = min(end - tail_start, max(TAIL_RECORDS, settings.sample))
        last = settling.settled_games(population, records)
    else:
        last = tail[0] if len(tail) == 1 else Log.join(tail)
    if tests and detailed:  # The last point is of the last test.
        measures = dict(points[-1])
    else:
        measures = _measures(population, tests.logs[-1] if tests else last, stage)
    watched = population.watched()
    if tests:
        measures |= {"training_success": last.success, "learning_time": tests.learning_time}
        watched = _in_training(watched)
    if tests and settings.game_type.talking:
        measures |= population.utterance_measures(
            progress.part(watcher, "games", games, games, games)
        )
    if settings.committed is not None:
        measures["converted"] = watched["converted"][-1]
    elif not settings.game_type.sensing:
        measures["converged"] = float(not math.isnan(measures["convergence_time"]))
    elif not settings.concept_type.continuous:
        measures["bounded_games"] = sum(log.bounded for log in early + tail)
    names = [name for name in points[0] if not name.endswith("_time")] if points else []
    curves = watched | {name: np.array([at[name] for at in points], float) for name in names}
    if groups:  # Their coherence takes the place of that of the games played.
        measures |= groups.points[-1]
        watched, curves = watched | groups.curves(), curves | groups.curves()
    logs = tests.logs if tests else early + tail
    arrays = _arrays(population, logs, curves, stories) if keep else {}
    return Trial(measures, arrays, curves if settings.all_curves else watched)


def _trial_of_generations(
    population: Population, stage: Stage, keep: bool, watcher: Watcher
) -> Trial:
    """Play a chain of generations. The curves have a point for each, and the last is measured.

    The founders play the run's games. Agents that were stored are already such a generation. With
    `keep`, the trial also has the last agents, and the stories of some of the founders' games.
    """
    settings, first = population.settings, population.games
    founding = settings.length if stage.start is None else 0
    later = (settings.generations or 1) - bool(founding)
    games = founding + later * settings.generation_length
    if any(not first < number <= first + founding for number in stage.trace):
        raise LexcoreError(
            f"only the first generation's games can be traced: it plays {founding:,}"
        )
    stories: list[str] = []
    generations = []
    if founding:
        traced = _traced(stage.trace, first, founding) if keep else set()
        stretch = progress.part(watcher, "games", 0, founding, games)
        _advance(population, stage.scenes, founding, founding + 1, traced, stories, stretch)
        generations.append(lineage.measured(population, None, stage.scenes))
    stretch = progress.part(watcher, "games", founding, games, games)
    kept_records = keep * POINTS * POINT_RECORDS // max(later, POINTS)  # However long the chain.
    for generation in lineage.descendants(population, later, stage.scenes, stretch):
        records = generation.tests.records[:kept_records].copy()
        generations.append(generation._replace(tests=replace(generation.tests, records=records)))

    numbers, played, logs, points = zip(*generations, strict=True)
    curves = {"generation": np.array(numbers), "game": np.array(played)}
    curves |= {name: np.array([at[name] for at in points], float) for name in points[-1]}
    arrays = _arrays(population, list(logs), curves, stories) if keep else {}
    return Trial(points[-1], arrays, curves)


def _arrays(
    population: Population, logs: list[Log], curves: dict[str, Array], stories: list[str]
) -> dict[str, Quantity]:
    """Return the arrays that a run stores of its first trial, by name.

    They hold the agents, the `curves` (a column for each measure), the counts of the games'
    outcomes, and the `stories` of the traced games. Unless concepts are continuous, they also hold
    the shares of the rival words for one meaning. `logs` has the games of each point of the curves.
    """
    arrays = population.arrays()
    if not population.settings.concept_type.continuous:  # There, no two words have one meaning.
        arrays |= competition(logs)
    for name, values in curves.items():
        arrays[f"curves/{'games' if name == 'game' else name}"] = Quantity(values, unit_of(name))
    arrays["outcomes"] = Quantity(np.array([log.outcomes for log in logs]), "1")
    arrays["stories"] = Quantity(np.array(stories, object), "text")
    return arrays


def _in_training(curves: dict[str, Array]) -> dict[str, Array]:
    """Of the engine's curves, only the success, renamed as `training_success`.

    Where objects are held out, the plain names are for games on those.
    """
    success = curves.get("communicative_success", curves["discriminative_success"])
    return {"game": curves["game"], "training_success": success}


class _Tests:
    """Frozen games on the objects held out: a few at each point, and many after game `end`.

    Without `keep`, earlier points are tested only until `learning_time` is known.
    """

    def __init__(self, population: Population, stage: Stage, end: int, keep: bool) -> None:
        self._population = population
        self._end = end
        self._keep = keep
        self.logs: list[Log] = []
        known = (stage.start or {}).get("learning_time")  # From before a run was resumed.
        self.learning_time: float = known.values.item() if known else math.nan

    def run(self, watcher: Watcher) -> None:
        """Test the agents as they are now, if that is needed, and add the games to `logs`."""
        population, settings = self._population, self._population.settings
        learning = math.isnan(self.learning_time)
        if population.games == self._end:
            games = min(max(TAIL_RECORDS, settings.sample), max(settings.length, POINT_RECORDS))
            self.logs.append(population.test(games, stride=1, watcher=watcher))
        elif self._keep or learning:
            stride = POINT_STRIDE if self._keep else self._end + POINT_RECORDS + 1
            self.logs.append(population.test(POINT_RECORDS, stride=stride, watcher=watcher))
        if learning and self.logs[-1].success >= LEARNED:
            self.learning_time = population.games


@lru_cache(64)
def curve_points(games: int) -> Ints:
    """The games after which a run of so many `games` gets a point on its curves.

    They are evenly spaced, and closer toward the start, where most happens.
    """
    points = min(POINTS, math.ceil(games / 20))
    even = {games * point // points for point in range(1, points)}
    early = {games // points >> n for n in range(1, (games // points // 10).bit_length())}
    return np.array(sorted((even | early | {games * 9 // 10, games}) - {0}))


def _population(settings: GameSettings, stage: Stage, seed: SeedSequence) -> Population:
    """The stage's stored agents or, if it has none, newborns drawn from `seed`."""
    if stage.start is not None:
        return Population.from_arrays(settings.as_dict(), stage.start)
    return stage.newborns(settings, seed)


def _traced(asked: Sequence[int], first: int, end: int) -> set[int]:
    """The numbers of the games to tell, after game `first` and up to `end`.

    They are those `asked` for or, by default, five from the start to the end.

    Too many numbers, or one outside that range, are refused with an error.
    """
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
    watcher: Watcher,
) -> Log:
    """Play up to game `stop`, and return the log, with a record of every `stride`th game.

    The story of each game whose number is in `traced` is appended to `stories`.
    """
    logs = []
    for number in sorted(n for n in traced if population.games < n <= stop):
        before = number - 1 - population.games
        logs.append(population.play(before, scenes, stride=stride, watcher=watcher))
        story = population.tell(scenes)
        stories.append(str(story))
        logs.append(replace(story.log, records=story.log.records[: int(number % stride == 0)]))
    rest = population.play(stop - population.games, scenes, stride=stride, watcher=watcher)
    return Log.join([*logs, rest]) if logs else rest


def _recite(
    population: Population,
    script: Sequence[Scene],
    traced: set[int],
    stories: list[str],
    watcher: Watcher,
) -> Log:
    """Play each scene of `script` in turn, and return the log.

    The story of each game whose number is in `traced` is appended to `stories`.
    """
    logs = []
    numbered = enumerate(script, population.games + 1)
    for telling, stretch in groupby(numbered, lambda game: game[0] in traced):
        scenes = [scene for _, scene in stretch]
        if telling:
            told = list(map(population.tell, scenes))
            stories += map(str, told)
            logs += [story.log for story in told]
        else:
            logs.append(population.replay(Scenes.of(scenes), watcher=watcher))
    return Log.join(logs)


def _measures(population: Population, log: Log, stage: Stage) -> dict[str, float]:
    """Return the measures of the games in `log`, and of what the population knows now, by name.

    The games give the shares of success (0 to 1) with their chance level, and measures such as
    coherence and the information in the words. The agents give a census, such as their numbers of
    words and features. If the `stage` has recorded scenes, `same_object` and `true_success` are
    added: the shares of games in which the pointing, and the words, led the hearer to the true
    topic.
    """
    return log.measures() | (log.truth() if stage.scenes else {}) | population.census()
