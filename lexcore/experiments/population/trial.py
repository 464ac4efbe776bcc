"""Plays one trial of a built-in language game, and measures it along the way and at the end.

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
from dataclasses import dataclass, replace
from functools import lru_cache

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
from lexcore.experiments.population.tracing import games_to_trace, play_script, play_until
from lexcore.games.log import Log
from lexcore.games.population import Population
from lexcore.games.settings import GameSettings
from lexcore.result import Trial


@dataclass(frozen=True)
class MeasuringConfig:
    """How closely a trial's games are looked at. Up to twice as many may get a record."""

    even_points: int = 50  # The evenly spaced points on a curve.
    final_records: int = 50_000  # The games of the last tenth, or the last test, that get a record.
    point_records: int = 2000  # The games that get one, or are tested, at each earlier point.
    test_stride_games: int = 2  # In an earlier point's test, one game in so many gets a record.
    learned_success: float = 0.99  # The share of successful test games that ends `learning_time`.


CONFIG = MeasuringConfig()


def trial(
    settings: GameSettings,
    data: Stage | None,
    seed: SeedSequence,
    keep: bool,
    watcher: Watcher = progress.unwatched,
) -> Trial:
    """Play one population's games under `settings`, and return its measures and curves of success.

    `data` has any given world, network or stored agents, and None means a generated world. `seed`
    decides all that is random, and `watcher` is told how many games are done. With `keep`, the
    trial also has a curve of every measure, the agents, and some games' stories.

    The measures are of the last tenth of the games or, if objects are held out, of frozen games on
    those. A naming game may stop once it has settled. Where there are groups, they are compared
    too. A run of generations is handed to `_trial_of_generations`.
    """
    stage = data or Stage()
    population = _population(settings, stage, seed)
    if settings.generations:
        return _trial_of_generations(population, stage, keep, watcher)
    run = _MeasuredRun(population, stage, keep, watcher)
    run.play()
    return run.as_trial()


class _MeasuredRun:
    """One generation's games, played in stretches between which the agents can be measured.

    A *point* is a game after which the curves get a value. The compiled engine keeps the curves of
    success by itself, so the games are interrupted there only if more is to be measured.
    """

    def __init__(self, population: Population, stage: Stage, keep: bool, watcher: Watcher) -> None:
        """Prepare to let `population` play the games that its settings ask for, on `stage`.

        With `keep`, the trial will have its arrays too. `watcher` is told how many games are done.
        """
        settings = population.settings
        self._population = population
        self._settings = settings
        self._stage = stage
        self._keep = keep
        self._watcher = watcher
        self._detailed = keep or settings.all_curves  # Whether each point has every measure.

        self._first = population.games  # The games that stored agents have played already.
        self._games = settings.length
        self._tail_start = self._first + self._games * 9 // 10  # The last tenth is measured.
        self._end = self._first + self._games

        self._groups: contact.GroupTests | None = None
        if contact.can_compare(population, stage.scenes) and not stage.script:
            self._groups = contact.GroupTests(population, stage.scenes)
        self._tests: _HeldOutTests | None = None
        if settings.holdout and settings.game_type.sensing:
            self._tests = _HeldOutTests(population, stage, self._end, self._detailed)
        self._traced = games_to_trace(stage.trace, self._first, self._end) if keep else set()

        self._stories: list[str] = []
        self._point_measures: list[dict[str, float]] = []
        self._early_logs: list[Log] = []  # A log for each stretch before the last tenth.
        self._tail_logs: list[Log] = []  # A log for each stretch of the last tenth.

    def play(self) -> None:
        """Play all games, or until a naming game has settled, and keep what is measured."""
        population, tests, groups = self._population, self._tests, self._groups
        earliest_stop = settling.earliest_stop(self._settings, self._stage.trace)
        points = self._points(may_stop_early=earliest_stop is not None)
        population.watch(points, earliest_stop)
        if self._detailed or tests or groups:
            stops = points.tolist()
        else:
            stops = sorted({self._tail_start, self._end} - {self._first})

        for stop in stops:
            log = self._play_stretch(stop)
            if tests:
                tests.run(self._progress(stop, stop))
                log = tests.logs[-1]
            if groups:
                groups.run(is_last=stop == self._end or population.halted)
            if self._detailed:
                self._point_measures.append(_measures(population, log, self._stage))
            if population.halted:
                break

    def as_trial(self) -> Trial:
        """Return the final measures, the curves and any arrays to keep. Call it after `play`."""
        population, settings = self._population, self._settings
        logs = self._early_logs + self._tail_logs
        measures = self._final_measures()
        success_curves = population.watched()
        if self._tests:
            success_curves = _training_curve(success_curves)
        if settings.committed is not None:
            measures["converted"] = success_curves["converted"][-1]
        elif not settings.game_type.sensing:
            measures["converged"] = float(not math.isnan(measures["convergence_time"]))
        elif not settings.concept_type.continuous:
            measures["bounded_games"] = sum(log.bounded for log in logs)

        all_curves = success_curves | self._curves_of_points()
        if self._groups:  # Their coherence takes the place of that of the games played.
            measures |= self._groups.points[-1]
            success_curves = success_curves | self._groups.curves()
            all_curves |= self._groups.curves()
        arrays = {}
        if self._keep:
            measured_logs = self._tests.logs if self._tests else logs
            arrays = _arrays(population, measured_logs, all_curves, self._stories)
        return Trial(measures, arrays, all_curves if settings.all_curves else success_curves)

    def _points(self, may_stop_early: bool) -> Ints:
        """Return the rising numbers of the games after which the curves get a value.

        If the run `may_stop_early`, the steps between them grow, since its length is not known.
        """
        if may_stop_early:
            inventories = len(self._population) * (self._settings.objects or 1)
            points = settling.open_ended_points(self._games, inventories)
        else:
            points = curve_points(self._games)
        return contact.with_contact_points(self._first + points, self._settings, self._first)

    def _play_stretch(self, stop: int) -> Log:
        """Play up to and including game number `stop`. Keep those games' log, and return it."""
        population, stage = self._population, self._stage
        start = population.games
        watcher = self._progress(start, stop)
        script = stage.script[start - self._first : stop - self._first]
        if script:
            log = play_script(population, script, self._traced, self._stories, watcher)
        else:
            stride = self._record_stride(start, stop)
            log = play_until(
                population, stage.scenes, stop, stride, self._traced, self._stories, watcher
            )
        if start >= self._tail_start:
            self._tail_logs.append(log)
        else:
            self._early_logs.append(log)
        return log

    def _record_stride(self, start: int, stop: int) -> int:
        """Return n, such that every nth game after game `start` and up to `stop` gets a record.

        If no measure will be taken from those games, n is too large for any to get one.
        """
        in_tail = start >= self._tail_start
        if self._tests or not (self._detailed or in_tail):
            return self._end + 1
        if in_tail:
            wanted = max(CONFIG.final_records, self._settings.sample)
            return max((self._end - self._tail_start) // wanted, 1)
        return max((stop - start) // CONFIG.point_records, 1)

    def _progress(self, start: int, stop: int) -> Watcher:
        """Return a watcher that reports some work as the run's games from `start` to `stop`."""
        first = self._first
        return progress.part(self._watcher, "games", start - first, stop - first, self._games)

    def _last_tenth(self) -> Log:
        """Return the log of the last tenth of the games.

        A naming game that stopped early never played those, so it plays frozen games instead.
        """
        if self._population.halted:
            wanted = max(CONFIG.final_records, self._settings.sample)
            records = min(self._end - self._tail_start, wanted)
            return settling.settled_games(self._population, records)
        if len(self._tail_logs) == 1:
            return self._tail_logs[0]
        return Log.join(self._tail_logs)

    def _final_measures(self) -> dict[str, float]:
        """Return the measures of the last tenth of the games, and of the agents, by name.

        If objects are held out, they are those of the last test instead. The last tenth then gives
        `training_success`, and `learning_time` and any measures of compositionality are added.
        """
        population, tests = self._population, self._tests
        last_tenth = self._last_tenth()
        if not tests:
            return _measures(population, last_tenth, self._stage)
        if self._detailed:  # The last point is of the last test.
            measures = dict(self._point_measures[-1])
        else:
            measures = _measures(population, tests.logs[-1], self._stage)
        measures |= {"training_success": last_tenth.success, "learning_time": tests.learning_time}
        if self._settings.game_type.talking:
            measures |= population.utterance_measures(self._progress(self._end, self._end))
        return measures

    def _curves_of_points(self) -> dict[str, Array]:
        """Return an array of shape (points,) for each measure that was taken at every point.

        Times, such as the games to consensus, have no curve. The result is empty if the run did not
        stop to take every measure.
        """
        points = self._point_measures
        if not points:
            return {}
        names = [name for name in points[0] if not name.endswith("_time")]
        return {name: np.array([point[name] for point in points], float) for name in names}


def _trial_of_generations(
    population: Population, stage: Stage, keep: bool, watcher: Watcher
) -> Trial:
    """Let `population` and its descendants play on `stage`, and return the trial's numbers.

    Each generation learns from the one before. The curves have a point for each, and the measures
    are the last one's. The first generation, the founders, plays the number of games in the
    settings, unless its agents are stored ones, which have done so already.

    With `keep`, the trial also has the last agents, and the stories of some of the founders' games.
    `watcher` is told how many games are done.
    """
    settings, first = population.settings, population.games
    founder_games = settings.length if stage.start is None else 0
    later_generations = (settings.generations or 1) - bool(founder_games)
    games = founder_games + later_generations * settings.generation_length
    if any(not first < number <= first + founder_games for number in stage.trace):
        raise LexcoreError(
            f"only the first generation's games can be traced: it plays {founder_games:,}"
        )
    stories: list[str] = []
    generations = []
    if founder_games:
        traced = games_to_trace(stage.trace, first, founder_games) if keep else set()
        stretch = progress.part(watcher, "games", 0, founder_games, games)
        play_until(
            population, stage.scenes, founder_games, founder_games + 1, traced, stories, stretch
        )
        generations.append(lineage.measure_generation(population, None, stage.scenes))
    stretch = progress.part(watcher, "games", founder_games, games, games)
    # The records that are kept of each generation's test are bounded, however long the chain is.
    kept_records = 0
    if keep:
        kept_records = (
            CONFIG.even_points * CONFIG.point_records // max(later_generations, CONFIG.even_points)
        )
    for generation in lineage.descendants(population, later_generations, stage.scenes, stretch):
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


def _training_curve(curves: dict[str, Array]) -> dict[str, Array]:
    """Return a table with just the columns `game` and `training_success`, from the engine's curves.

    `curves` has an array of shape (points,) for "game" and for each measure. The success is that in
    communication, or in discrimination if there is no hearer. It is renamed because, where objects
    are held out, the plain names are for games on those.
    """
    success = curves.get("communicative_success", curves["discriminative_success"])
    return {"game": curves["game"], "training_success": success}


class _HeldOutTests:
    """Frozen games on the objects held out: a few at each point, and many after game `end`.

    Without `keep`, earlier points are tested only until `learning_time` is known.
    """

    def __init__(self, population: Population, stage: Stage, end: int, keep: bool) -> None:
        """Prepare to test `population`, whose run ends after game number `end`.

        With `keep`, every point is tested and keeps records of its games. A resumed run's `stage`
        may already hold the `learning_time`: the games played when a test first reached 99%
        success.
        """
        self._population = population
        self._end = end
        self._keep = keep
        self.logs: list[Log] = []
        known = (stage.start or {}).get("learning_time")  # From before a run was resumed.
        self.learning_time: float = known.values.item() if known else math.nan

    def run(self, watcher: Watcher) -> None:
        """Test the agents as they are now, if that is needed, and add the games to `logs`.

        The first test that reaches 99% success sets `learning_time`. `watcher` is told of the
        progress.
        """
        population, settings = self._population, self._population.settings
        learning = math.isnan(self.learning_time)
        if population.games == self._end:
            games = min(
                max(CONFIG.final_records, settings.sample),
                max(settings.length, CONFIG.point_records),
            )
            self.logs.append(population.test(games, stride=1, watcher=watcher))
        elif self._keep or learning:
            stride = (
                CONFIG.test_stride_games if self._keep else self._end + CONFIG.point_records + 1
            )
            self.logs.append(population.test(CONFIG.point_records, stride=stride, watcher=watcher))
        if learning and self.logs[-1].success >= CONFIG.learned_success:
            self.learning_time = population.games


@lru_cache(64)
def curve_points(games: int) -> Ints:
    """Return the rising game numbers at which the curves of a run of so many `games` get a point.

    Up to 50 are evenly spaced, and more lie toward the start, where most happens. The start of the
    last tenth and the last game are always among them.
    """
    points = min(CONFIG.even_points, math.ceil(games / 20))
    even = {games * point // points for point in range(1, points)}
    step = games // points
    halvings = range(1, (step // 10).bit_length())  # The first step is halved, down to 10 games.
    early = {step // 2**n for n in halvings}
    return np.array(sorted((even | early | {games * 9 // 10, games}) - {0}))


def _population(settings: GameSettings, stage: Stage, seed: SeedSequence) -> Population:
    """Return the agents stored in `stage`, or else new ones from `seed`, with these `settings`."""
    if stage.start is not None:
        return Population.from_arrays(settings.as_dict(), stage.start)
    return stage.newborns(settings, seed)


def _measures(population: Population, log: Log, stage: Stage) -> dict[str, float]:
    """Return the measures of the games in `log`, and of what the population knows now, by name.

    The games give the shares of success (0 to 1) with their chance level, and measures such as
    coherence and the information in the words. The agents give a census, such as their numbers of
    words and features. If the `stage` has recorded scenes, `same_object` and `true_success` are
    added: the shares of games in which the pointing, and the words, led the hearer to the true
    topic.
    """
    return log.measures() | (log.truth() if stage.scenes else {}) | population.census()
