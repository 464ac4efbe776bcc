"""Games between robots as an ordinary Result.

In a round, each robot turns on the spot once, and one game is played. A percept is the objects that
one robot saw in its turn: their bearings in radians, their values on each pair of left and right
sensors, and their referents, which are the true sources or `NONE`.

A `log` has the set-up, rounds and games of live robots, and `file` is the open HDF5 file with their
raw samples. A `referee` turns samples into percepts. A `turn` has the times in seconds, the
headings in radians and the sensors' readings of one turn, and a `panorama` the objects found in it.
A `condition` holds all trials of one choice of settings: each measure's value in each trial, and
the first trial's arrays. `condition[name]` is a measure's mean over the trials, with its standard
error.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import h5py
import numpy as np

from lexcore._utils.arrays import Quantity
from lexcore.experiments.population import play
from lexcore.experiments.population.stage import Stage
from lexcore.experiments.robots.scenes import Referee
from lexcore.experiments.robots.settings import LiveSettings
from lexcore.games.legend import utterances_of
from lexcore.games.log import Log
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import NONE, Scenes
from lexcore.io.hdf5.live_games import LiveLog, Round, read_rows
from lexcore.perception.panorama.objects import Panorama, Stream
from lexcore.result import Condition, Result
from lexcore.settings import Trials

NEED_HEARER = {"same_object", "true_success"}
NEED_TRUTH = {"word_referent_mi", "distinctiveness", "parsimony", "specificity", "consistency"}
OWN_RULES = ("pointing", "pairs", "values", "resolve", "topic_gap")
MAX_DRAWN_SAMPLES = 5000
"""The most samples of a turn that are kept for its plot."""
MAX_LAPS = 6
"""The most full circles of a turn in which its crossings are marked."""
MIN_MEASURED_GAMES = 50
"""A success that was measured over fewer games is called too few to judge by."""


def live_result(log: LiveLog, file: h5py.File) -> Result:
    """The Result of a log's games, which are played again from its percepts.

    `file` is the open log, which gives the samples of the first turn.
    """
    referee = Referee(log.setup)
    script = [referee.scene(each) for each in log.rounds if each.topic != NONE]
    settings = replace(referee.settings, games=len(script))
    scenes = Scenes.of(script)
    stage = Stage(scenes=scenes, script=script, start=log.setup.start)
    result = play.play(settings.for_engine(), Trials(seed=log.setup.seed), stage)
    arrays = first_turn(referee, log, file)
    if settings.game_type.talking:
        arrays["utterances"] = _utterances(referee.population.replay(scenes))
    return completed(result, "live", settings, arrays, log.rounds)


def _utterances(games: Log) -> Quantity:
    """Return the words of each of the logged `games` as an array of text, of shape (games,).

    The games' own records have only a hash where several words were said.
    """
    texts = utterances_of(games.records["expression"], games.sets)
    return Quantity(np.array(texts, object), "text")


def first_turn(referee: Referee, log: LiveLog, file: h5py.File) -> dict[str, Quantity]:
    """Return the arrays for a plot of the first robot's first turn on the spot, by name.

    `log` says which rows of the samples in `file` that turn covers, and `referee` finds the objects
    in them. The arrays are those of `stream_arrays`.
    """
    turn = referee.senses[0].stream(*read_rows(file, 0, log.rounds[0].turns[0]))
    return stream_arrays(turn, referee.panorama(0, turn), referee.settings.pair_names)


def stream_arrays(
    turn: Stream, panorama: Panorama, pairs: Sequence[str], clock: str = "s"
) -> dict[str, Quantity]:
    """The arrays for a plot of one turn on the spot and its crossings, as in Steels' Figure 4.

    A crossing is where a pair's left and right sensors read the same, and marks an object of the
    `panorama`. `pairs` are the names of the sensors' pairs, and `clock` is the unit of time.

    The result has the `turn`'s times, its headings in radians from the start, and its readings, of
    shape (samples, pairs, 2), all thinned if there are many. It also has the names of the pairs,
    the time of each crossing, and the index of that crossing's object.
    """
    circle = math.tau if math.isnan(panorama.circle) else panorama.circle
    direction = math.copysign(1, circle)
    # A crossing is passed once in each lap.
    turned = (turn.headings - turn.headings[0]) * math.tau / abs(circle)
    reached = np.maximum.accumulate(direction * turned)
    passes = np.add.outer(math.tau * np.arange(MAX_LAPS), direction * panorama.bearings % math.tau)
    times = np.interp(passes, reached, turn.times, right=math.nan)
    laps, objects = np.nonzero(~np.isnan(times))
    drawn = slice(None, None, 1 + len(turned) // MAX_DRAWN_SAMPLES)
    return {
        "streams/times": Quantity(turn.times[drawn], clock),
        "streams/headings": Quantity(turned[drawn], "rad"),
        "streams/readings": Quantity(turn.readings[drawn], "1"),
        "streams/pairs": Quantity(np.array(pairs, object), "text"),
        "streams/crossings": Quantity(times[laps, objects], clock),
        "streams/objects": Quantity(objects, "1"),
    }


def completed(
    result: Result,
    experiment: str,
    settings: LiveSettings,
    streams: Mapping[str, Quantity],
    rounds: Sequence[Round] = (),
) -> Result:
    """Return the `result` of `play` on robots' scenes, made into a result of games between robots.

    It is renamed as `experiment`, "live" or "replay". It gains the robots' own rules from
    `settings`, the arrays for a plot in `streams`, and sentences on what the robots saw. If a
    simulator noted the true sources in the `rounds`, it also gains the share of them that was
    found. Otherwise it loses the measures that need them.
    """
    played = result.conditions[0]
    detection = _detection_measures(rounds)
    unknown = set() if detection else NEED_TRUTH | NEED_HEARER
    if not settings.game_type.talking:
        unknown |= NEED_HEARER
    robots_rules = {name: getattr(settings, name) for name in OWN_RULES}
    measures = {name: values for name, values in played.measures.items() if name not in unknown}
    measures |= {name: np.full(played.trials, value) for name, value in detection.items()}
    arrays = {n: a for n, a in played.arrays.items() if n.removeprefix("curves/") not in unknown}
    arrays |= streams
    condition = Condition({**played.settings, **robots_rules}, measures, arrays, played.curves)
    verdict = (*result.verdict, *_verdict(condition), _sample_size_sentence(condition))
    return replace(
        result, experiment=experiment, conditions=(condition,), verdict=verdict, from_python=()
    )


def _detection_measures(rounds: Sequence[Round]) -> dict[str, float]:
    """Return how well the robots detected the true sources, such as lamps, over all `rounds`.

    `sources_found` is the share of the sources that were seen, and `false_sources` the share of the
    objects seen that were no source. A source that was found twice is once false. Only a simulator
    knows the truth, and without it the result is empty.
    """
    sources = sum(each.truth.size for each in rounds)
    if not sources:
        return {}
    seen = [percept.referents.tolist() for each in rounds for percept in each.percepts]
    found = sum(len(set(each) - {NONE}) for each in seen)
    objects = sum(map(len, seen))
    return {"sources_found": found / sources, "false_sources": 1 - found / max(objects, 1)}


def _verdict(condition: Condition) -> Iterable[str]:
    """Yield sentences on what the robots saw and where pointing led, from the means in `condition`.

    Both need the true sources, so nothing is yielded for real robots.
    """
    mean = {name: condition[name].mean for name in condition.measures}
    if "sources_found" in mean:
        yield (
            f"The robots found {mean['sources_found']:.1%} of the sources, and "
            f"{mean['false_sources']:.1%} of the objects that they saw were false."
        )
    if not math.isnan(mean.get("same_object", math.nan)):
        # In the language game the hearer reads the words with the pointing in mind.
        shown = GameSettings.among(condition.settings).game_type.points_first
        words = "it then also accepted the words" if shown else "the words did"
        yield (
            f"Pointing led the hearer to the speaker's source in {mean['same_object']:.1%} of "
            f"games, and {words} in {mean['true_success']:.1%}."
        )


def _sample_size_sentence(condition: Condition) -> str:
    """Return a sentence on how many of the games of `condition` were measured: the last tenth."""
    games = GameSettings.among(condition.settings).length
    measured = math.ceil(games / 10)
    doubt = ": too few to judge by" if measured < MIN_MEASURED_GAMES else ""
    return f"Success is measured over the last {measured:,} of {games:,} games{doubt}."
