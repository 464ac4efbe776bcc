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
MAX_DRAWN = 5000  # Samples of a turn that are kept for its plot.
MAX_LAPS = 6  # Of a turn, in which its crossings are marked.
MIN_MEASURED = 50  # Games. Fewer are too few to judge by.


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
    """The words of each game as text. The games' own records have only a hash for several."""
    texts = utterances_of(games.records["expression"], games.sets)
    return Quantity(np.array(texts, object), "text")


def first_turn(referee: Referee, log: LiveLog, file: h5py.File) -> dict[str, Quantity]:
    """The arrays for a plot of the first robot's first turn on the spot, from the log's `file`."""
    turn = referee.senses[0].stream(*read_rows(file, 0, log.rounds[0].turns[0]))
    return stream_arrays(turn, referee.panorama(0, turn), referee.settings.pair_names)


def stream_arrays(
    turn: Stream, panorama: Panorama, pairs: Sequence[str], clock: str = "s"
) -> dict[str, Quantity]:
    """The arrays for a plot of one turn on the spot and its crossings, as in Steels' Figure 4.

    A crossing is where a pair's left and right sensors read the same, and marks an object of the
    `panorama`. `pairs` are the names of the sensors' pairs, and `clock` is the unit of time.
    """
    circle = math.tau if math.isnan(panorama.circle) else panorama.circle
    way = math.copysign(1, circle)
    # A crossing is passed once in each lap.
    turned = (turn.headings - turn.headings[0]) * math.tau / abs(circle)
    reached = np.maximum.accumulate(way * turned)
    passes = np.add.outer(math.tau * np.arange(MAX_LAPS), way * panorama.bearings % math.tau)
    times = np.interp(passes, reached, turn.times, right=math.nan)
    laps, objects = np.nonzero(~np.isnan(times))
    drawn = slice(None, None, 1 + len(turned) // MAX_DRAWN)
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
    """A result of `play`, with what only robots have, and without what they cannot know.

    It is renamed as `experiment`, and gains the arrays in `streams`. Measures that need the true
    sources stay only if a simulator noted those in the `rounds`.
    """
    played = result.conditions[0]
    sight = _sight(rounds)
    unknown = set() if sight else NEED_TRUTH | NEED_HEARER
    if not settings.game_type.talking:
        unknown |= NEED_HEARER
    own = {name: getattr(settings, name) for name in OWN_RULES}
    condition = Condition(
        {**played.settings, **own},
        {name: values for name, values in played.measures.items() if name not in unknown}
        | {name: np.full(played.trials, value) for name, value in sight.items()},
        {n: a for n, a in played.arrays.items() if n.removeprefix("curves/") not in unknown}
        | dict(streams),
        played.curves,
    )
    verdict = (*result.verdict, *_verdict(condition), _basis(condition))
    return replace(
        result, experiment=experiment, conditions=(condition,), verdict=verdict, from_python=()
    )


def _sight(rounds: Sequence[Round]) -> dict[str, float]:
    """The share of the true sources that were found, and of the objects seen that were false.

    Only a simulator knows the truth; without it the result is empty. A source that was found twice
    is once false.
    """
    sources = sum(each.truth.size for each in rounds)
    if not sources:
        return {}
    seen = [percept.referents.tolist() for each in rounds for percept in each.percepts]
    found = sum(len(set(each) - {NONE}) for each in seen)
    objects = sum(map(len, seen))
    return {"sources_found": found / sources, "false_sources": 1 - found / max(objects, 1)}


def _verdict(condition: Condition) -> Iterable[str]:
    """Sentences on what the robots saw and where pointing led, if the truth is known."""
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


def _basis(condition: Condition) -> str:
    """A sentence on how many games the success rests on."""
    games = GameSettings.among(condition.settings).length
    measured = math.ceil(games / 10)
    doubt = ": too few to judge by" if measured < MIN_MEASURED else ""
    return f"Success is measured over the last {measured:,} of {games:,} games{doubt}."
