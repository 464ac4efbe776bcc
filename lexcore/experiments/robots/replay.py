"""Robots' games without the robots: the same ones again, as a check, or any number of new ones.

In a round, each robot turns on the spot once, and one game is played. A percept is the objects that
one robot saw in its turn: their bearings in radians, their values on each pair of left and right
sensors, and their referents, which are the true sources or `NONE`. A panorama is what a turn
showed, before it is made a percept.

`stored` is a live log's set-up, rounds and games, and `file` is the open HDF5 file, which also has
the raw samples. `given` has the settings that the user chose, by name. `rules` are the settings of
the new games. A `ledger` keeps the trials as they finish, so that an interrupted run does not lose
them.

A *scene* is what one game shows its speaker and its hearer, and `Scenes` are many of them packed
into arrays, from which the engine draws.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from lexcore._utils.arrays import Quantity
from lexcore.errors import LexcoreError, OptionName
from lexcore.experiments.inputs import result_of
from lexcore.experiments.population import play
from lexcore.experiments.population.stage import Stage
from lexcore.experiments.robots import result as live
from lexcore.experiments.robots.scenes import Referee, as_topics, topics_among
from lexcore.experiments.robots.settings import Changes, LiveSettings
from lexcore.experiments.robots.verify import checked, perceived
from lexcore.games.worlds import NONE, Scenes
from lexcore.io.hdf5 import file as hdf5
from lexcore.io.hdf5 import guide_logs
from lexcore.io.hdf5.live_games import LiveLog, Percept, Round, read_live
from lexcore.io.output import PathLike
from lexcore.io.read import kind_of, read, source_meanwhile
from lexcore.io.settings import ReadSettings
from lexcore.parallel.ledger import Ledger
from lexcore.perception.panorama.from_recording import sensing_pairs, turns_of
from lexcore.perception.panorama.objects import common_pairs, values_of
from lexcore.perception.panorama.pointing import nearest, seen_by_partner
from lexcore.recording import Recording
from lexcore.result import Result
from lexcore.settings import Trials, Value

Given = Mapping[str, Value]


class PossibleGame(NamedTuple):
    """One game that could be played on what the robots saw.

    `speaker` and `hearer` are the indices of their percepts in a list. `topic` is an object's index
    in the speaker's percept. `pointed` is the object in the hearer's that it takes to be pointed
    at, or `NONE`.
    """

    speaker: int
    topic: int
    hearer: int
    pointed: int


class ReplayInputs(NamedTuple):
    """What new games need: their rules and scenes, the arrays to plot, and any logged rounds."""

    settings: LiveSettings
    scenes: Scenes
    streams: Mapping[str, Quantity]
    rounds: Sequence[Round] = ()


def replay(
    source: PathLike | Recording,
    reading: ReadSettings = ReadSettings(),
    *,
    ledger: Ledger | None = None,
    **changes: Value,
) -> Result:
    """Check a live log, or with any `changes` play new games on its panoramas or on a stream's.

    Parameters
    ----------
    source : path or Recording
        A log of `lexbridge play`, or any stream with pairs of left and right channels. A log of
        `lexbridge guide` can only be checked.
    reading : ReadSettings
    ledger : Ledger, optional
        Where a command keeps the finished trials.
    **changes
        Any fields of `LiveSettings` and `Trials`. The rest stay as they were recorded.

    Returns
    -------
    Result

    Raises
    ------
    LexcoreError
        If a game or a route that is checked comes out differently.

    Examples
    --------
    >>> import lexcore
    >>> turned = np.linspace(0, 1.25 * 2 * np.pi, 500)  # On the spot, with one light in view.
    >>> left, right = (np.exp(4 * np.cos(turned - 2 + side)) for side in (0.4, -0.4))
    >>> pair = {"light_left": Quantity(left, "1"), "light_right": Quantity(right, "1")}
    >>> turn = lexcore.Recording(poses=np.outer(turned, [0, 0, 1]), channels=pair)
    >>> replay(turn, game="discrimination", games=50).verdict[0]
    'Turns: 1, with 1.0 objects each, on the pairs light.'
    """
    given = {n: value for n, value in Changes.of(changes).as_dict().items() if value is not None}
    if isinstance(source, Recording):
        return _play_on_recording(source, given, ledger)
    path = Path(source)
    if kind_of(path) != "hdf5":
        return _play_on_recording(read(path, reading), given, ledger)
    inputs = None
    # Inside the block, parts of the log that do not fit together are damage too.
    with hdf5.opened(path) as file, source_meanwhile(path) as origin:
        if guide_logs.GROUP in file:
            return replace(_check_route_log(file, path, given), inputs=(origin(),))
        if "live" in file:
            stored = read_live(file)
            if not stored.rounds:
                raise LexcoreError(f"{path} holds no finished game")
            if given.keys() <= {"jobs"}:
                return replace(checked(stored, file), inputs=(origin(),))
            inputs = _inputs_from_log(stored, file, given)
    if inputs is None:
        return _play_on_recording(read(path, reading), given, ledger)
    trials = Trials.among({"seed": stored.setup.seed, **given})
    return replace(_play_trials(inputs, trials, ledger), inputs=(origin(),))


def _check_route_log(file: h5py.File, path: Path, given: Given) -> Result:
    """Check the open log `file` of `lexbridge guide`, and return its recomputed result.

    Each route is told and heard again from the samples, and any difference is an error. Its
    settings cannot be changed, so none but `jobs` may be `given`. `path` names the file in
    messages.
    """
    from lexcore.experiments.guiding import logged

    changed = given.keys() - {"jobs"}
    if changed:
        raise LexcoreError(f"{path} is a log of told routes, which has no {min(changed)} to change")
    return logged.checked(guide_logs.read_guide(file), file)


def _settings_for_new_games(stored: LiveLog, given: Given) -> LiveSettings:
    """Return the settings of the live log `stored`, with the `given` ones in their place.

    A setting that depended on one that is now changed goes back to its default. A game with a
    hearer is refused on the log of one robot, and so is pointing by gesture if no gestures were
    logged.
    """
    setup, robots = stored.setup, len(stored.setup.robots)
    rules = LiveSettings.stored(setup.settings).as_dict()
    rules["games"] = len(stored.games["game"]) or None
    # What followed from a rule that is now changed goes back to its default.
    if given.get("game", rules["game"]) != rules["game"]:
        rules["concepts"] = None
    if "agents" in given:
        rules["games"] = None
    if "pairs" in given:
        rules["values"] = None
    settings = LiveSettings.among(rules | dict(given))
    named = {f"robot {number}": robot for number, robot in enumerate(setup.robots, 1)}
    settings = settings.settled(robots, common_pairs(named, settings.pairs))
    if robots == 1 and settings.game_type.talking:
        raise LexcoreError(f"the {settings.game} game needs the log of two robots; this has one")
    if settings.gestures and not any(each.gesture[1] for each in stored.rounds):
        raise LexcoreError("these robots made no gestures; use ", OptionName("pointing", "bearing"))
    return settings


def _inputs_from_log(stored: LiveLog, file: h5py.File, given: Given) -> ReplayInputs:
    """Return the settings and scenes for new games on all turns in the live log `stored`.

    The objects are found anew in the raw samples of the open `file`, under the log's settings with
    the `given` ones in their place. The result also has the first turn's arrays for a plot, and the
    recomputed rounds.
    """
    setup, settings = stored.setup, _settings_for_new_games(stored, given)
    seeing = {name: getattr(settings, name) for name in ("pairs", "values", "resolve")}
    referee = Referee(replace(setup, settings=dict(setup.settings) | seeing))
    rounds = list(perceived(referee, stored, file))
    percepts = [percept for each in rounds for percept in each.percepts]
    if settings.gestures:
        games = [
            m for n, now in enumerate(rounds) for m in _game_by_gesture(n, stored.rounds[n], now)
        ]
    else:
        alone = len(setup.robots) == 1
        partners = [(n, n if alone else _partner(n)) for n in range(len(percepts))]
        games = _games_by_bearing(percepts, partners, settings, facing=True)
    scenes = _scenes(percepts, games, settings, sources=rounds[0].truth.shape[1])
    return ReplayInputs(settings, scenes, live.first_turn(referee, stored, file), rounds)


def _play_on_recording(recording: Recording, given: Given, ledger: Ledger | None) -> Result:
    """Play games on a `recording` of one robot that turns on the spot, and return the result.

    Each turn gives one agent's percept, and the next turn on the same spot gives its partner's. If
    no spot has two turns, both agents get the same percept. `given` are the user's settings, of
    which pointing by gesture is refused. `ledger` records the trials as they finish, or is None.
    """
    settings = LiveSettings.among(given)
    if settings.pointing == "gesture":
        raise LexcoreError(
            f"{recording.name} holds no gestures; use ", OptionName("pointing", "bearing")
        )
    pairs = sensing_pairs(recording, settings.pairs)
    settings = settings.settled(2, pairs)
    turns = turns_of(recording, pairs, settings.resolve)
    percepts = [
        Percept(bearings, values_of(levels, settings.values or "share"), np.full(len(levels), NONE))
        for _, (bearings, levels, *_), _ in turns
    ]
    count = len(turns)
    objects = np.mean([len(each.bearings) for each in percepts])
    found = f"Turns: {count:,}, with {objects:.1f} objects each, on the pairs {', '.join(pairs)}."
    partners = [(n, n + 1) for n in range(count - 1) if turns[n].spot == turns[n + 1].spot]
    if not partners and settings.game_type.talking:
        found += " With one turn on a spot, both agents see the very same, so agreeing is easy."
    partners += [(b, a) for a, b in partners] or [(n, n) for n in range(count)]
    scenes = _scenes(
        percepts, _games_by_bearing(percepts, partners, settings, facing=False), settings
    )
    clock = "row" if recording.times is None else "s"
    streams = live.stream_arrays(turns[0].stream, turns[0].panorama, pairs, clock)
    trials = Trials.among(given)
    result = _play_trials(ReplayInputs(settings, scenes, streams), trials, ledger)
    return result_of("replay", result.conditions, trials, (found, *result.verdict), [recording])


def _games_by_bearing(
    percepts: Sequence[Percept],
    partners: Sequence[tuple[int, int]],
    rules: LiveSettings,
    facing: bool,
) -> list[PossibleGame]:
    """Return a game for every topic of every speaker, in which the hearer is told its bearing.

    Each of the `partners` is a pair of indices in `percepts`: a speaker's and a hearer's. The
    hearer takes its object nearest to that bearing, or none if none is near. If the two were
    `facing` each other, the bearing is first converted to the hearer's view. `rules` say how far
    from other objects a topic must be.
    """
    games = []
    for speaker, hearer in partners:
        bearings = percepts[speaker].bearings
        found = nearest(
            percepts[hearer].bearings, seen_by_partner(bearings) if facing else bearings
        )
        games += [PossibleGame(speaker, n, hearer, found[n]) for n in topics_among(bearings, rules)]
    return games


def _game_by_gesture(number: int, before: Round, now: Round) -> Iterator[PossibleGame]:
    """Yield the game of round `number`, from 0, about the object that the speaker gestured at.

    `before` is the round as it was logged, and `now` as the present settings perceive it. Nothing
    is yielded if the round had no topic, or if no object is now found at its bearing. The game's
    indices are into the list of all rounds' percepts, which has two for each round.
    """
    if before.topic == NONE:
        return
    logged_bearing = before.percepts[before.speaker].bearings[[before.topic]]
    (topic,) = nearest(now.percepts[before.speaker].bearings, logged_bearing)
    if topic != NONE:
        speaker = 2 * number + before.speaker
        yield PossibleGame(speaker, topic, _partner(speaker), now.pointed)


def _partner(percept: int) -> int:
    """Return the index of the other robot's percept in the same round as the index `percept`.

    The list has two percepts for each round, so 0 goes with 1, 2 with 3, and so on.
    """
    return percept ^ 1


def _scenes(
    percepts: Sequence[Percept],
    games: Sequence[PossibleGame],
    rules: LiveSettings,
    sources: int = 0,
) -> Scenes:
    """Pack the possible `games`, which refer to `percepts` by index, into `Scenes` for the engine.

    If `rules.pointing` is "random", each game is repeated with each of the hearer's objects as the
    one pointed at. `sources` is the number of true sources, or 0 if that is unknown. It is an error
    if there are no games.

    Each percept is stored twice, as a speaker's and as a hearer's. In the speaker's copy, an object
    that is no true source gets the referent `sources`, so that a game about it counts as a miss.
    """
    if not games:
        raise LexcoreError(f"the robots saw no object on the pairs {rules.pairs}")
    counts = np.array([len(each.bearings) for each in percepts])
    # Both have shape (games, 2), with the speaker's index and then the hearer's.
    percept_indices, objects = np.reshape(games, (-1, 2, 2)).transpose(2, 0, 1)
    if rules.pointing == "random":  # Each scene once with each object, so that none is learnt.
        choices = counts[percept_indices[:, 1]]
        percept_indices, objects = (
            np.repeat(each, choices, axis=0) for each in (percept_indices, objects)
        )
        objects[:, 1] = np.arange(len(percept_indices)) - np.repeat(
            np.cumsum(choices) - choices, choices
        )
    # A side of a scene is its first row, its count of objects, its topic, and any agent.
    firsts = (np.cumsum(counts) - counts)[percept_indices] + (0, counts.sum())
    sides = np.stack(
        [firsts, counts[percept_indices], objects, np.full(percept_indices.shape, NONE)], axis=2
    )
    _, values, referents = map(np.concatenate, zip(*percepts, strict=True))
    return Scenes(
        np.tile(values, (2, 1)), np.append(as_topics(referents, sources), referents), sides
    )


def _play_trials(inputs: ReplayInputs, trials: Trials, ledger: Ledger | None) -> Result:
    """Let new agents play on the scenes in `inputs`, and return the result of the replay.

    `trials` has their number and seed. `ledger` records them as they finish, or is None.
    """
    settings, scenes, streams, rounds = inputs
    stage = Stage(scenes=scenes, channel_names=settings.pair_names)
    result = play.play(settings.for_engine(), trials, stage, ledger=ledger)
    return live.completed(result, "replay", settings, streams, rounds)
