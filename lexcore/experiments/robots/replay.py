"""Robots' games without the robots: the same ones again, as a check, or any number of new ones.

In a round, each robot turns on the spot once, and one game is played. A percept is the objects that
one robot saw in its turn: their bearings in radians, their values on each pair of left and right
sensors, and their referents, which are the true sources or `NONE`. A panorama is what a turn
showed, before it is made a percept.

`stored` is a live log's set-up, rounds and games, and `file` is the open HDF5 file, which also has
the raw samples. `given` has the settings that the user chose, by name. `rules` are the settings of
the new games. A `ledger` keeps the trials as they finish, so that an interrupted run does not lose
them.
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


class Meeting(NamedTuple):
    """One possible game: the speaker's percept and topic, and the hearer's and what it took for it.

    `seen` and `heard` are places in a list of percepts. `topic` and `pointed` are objects of those.
    """

    seen: int
    topic: int
    heard: int
    pointed: int


class Material(NamedTuple):
    """What new games are made of."""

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
        return _on_stream(source, given, ledger)
    if kind_of(path := Path(source)) != "hdf5":
        return _on_stream(read(path, reading), given, ledger)
    material = None
    # Inside the block, parts of the log that do not fit together are damage too.
    with hdf5.opened(path) as file, source_meanwhile(path) as origin:
        if guide_logs.GROUP in file:
            return replace(_told_routes(file, path, given), inputs=(origin(),))
        if "live" in file:
            stored = read_live(file)
            if not stored.rounds:
                raise LexcoreError(f"{path} holds no finished game")
            if given.keys() <= {"jobs"}:
                return replace(checked(stored, file), inputs=(origin(),))
            material = _material(stored, file, given)
    if material is None:
        return _on_stream(read(path, reading), given, ledger)
    trials = Trials.among({"seed": stored.setup.seed, **given})
    return replace(_played(material, trials, ledger), inputs=(origin(),))


def _told_routes(file: h5py.File, path: Path, given: Given) -> Result:
    """Check a log of `lexbridge guide`. Its settings cannot be changed, so none may be `given`.

    Each route is told and heard again from the samples, and any difference is an error. `path`
    names the file in messages.
    """
    from lexcore.experiments.guiding import logged

    if changed := given.keys() - {"jobs"}:
        raise LexcoreError(f"{path} is a log of told routes, which has no {min(changed)} to change")
    return logged.checked(guide_logs.read_guide(file), file)


def _changed(stored: LiveLog, given: Given) -> LiveSettings:
    """The settings for new games: those of the log, with the `given` ones in their place.

    It refuses a game with a hearer on the log of one robot, and gestures if none were logged.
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


def _material(stored: LiveLog, file: h5py.File, given: Given) -> Material:
    """The scenes for new games, from all panoramas of a live log, under the `given` settings."""
    setup, settings = stored.setup, _changed(stored, given)
    seeing = {name: getattr(settings, name) for name in ("pairs", "values", "resolve")}
    referee = Referee(replace(setup, settings=dict(setup.settings) | seeing))
    rounds = list(perceived(referee, stored, file))
    percepts = [percept for each in rounds for percept in each.percepts]
    if settings.gestures:
        meetings = [m for n, now in enumerate(rounds) for m in _gestured(n, stored.rounds[n], now)]
    else:
        alone = len(setup.robots) == 1
        partners = [(n, n if alone else _partner(n)) for n in range(len(percepts))]
        meetings = _pointed(percepts, partners, settings, facing=True)
    scenes = _scenes(percepts, meetings, settings, sources=rounds[0].truth.shape[1])
    return Material(settings, scenes, live.first_turn(referee, stored, file), rounds)


def _on_stream(recording: Recording, given: Given, ledger: Ledger | None) -> Result:
    """Play games on a recording of one robot that turns on the spot, under the `given` settings.

    Each turn is one robot's panorama, and the next on that spot is its partner's.

    With only one turn on each spot, both agents get the same. Pointing by gesture is refused.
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
    scenes = _scenes(percepts, _pointed(percepts, partners, settings, facing=False), settings)
    clock = "row" if recording.times is None else "s"
    streams = live.stream_arrays(turns[0].stream, turns[0].panorama, pairs, clock)
    trials = Trials.among(given)
    result = _played(Material(settings, scenes, streams), trials, ledger)
    return result_of("replay", result.conditions, trials, (found, *result.verdict), [recording])


def _pointed(
    percepts: Sequence[Percept],
    partners: Sequence[tuple[int, int]],
    rules: LiveSettings,
    facing: bool,
) -> list[Meeting]:
    """A meeting for every topic of every speaker, in which the hearer is told the bearing.

    `partners` are the places of a speaker's and a hearer's percept. If the two were `facing` each
    other, the bearing is turned round.
    """
    meetings = []
    for seen, heard in partners:
        bearings = percepts[seen].bearings
        found = nearest(percepts[heard].bearings, seen_by_partner(bearings) if facing else bearings)
        meetings += [Meeting(seen, n, heard, found[n]) for n in topics_among(bearings, rules)]
    return meetings


def _gestured(number: int, before: Round, now: Round) -> Iterator[Meeting]:
    """The meeting of round `number`, about the object that the speaker turned to, if still seen.

    `before` is the round as it was logged, and `now` as the present settings perceive it.
    """
    if before.topic != NONE:
        aim = before.percepts[before.speaker].bearings[[before.topic]]
        if (topic := nearest(now.percepts[before.speaker].bearings, aim)[0]) != NONE:
            seen = 2 * number + before.speaker
            yield Meeting(seen, topic, _partner(seen), now.pointed)


def _partner(percept: int) -> int:
    """The place of the other of a round's two percepts, which are listed side by side."""
    return percept ^ 1


def _scenes(
    percepts: Sequence[Percept], meetings: Sequence[Meeting], rules: LiveSettings, sources: int = 0
) -> Scenes:
    """Pack the meetings as scenes. `sources` is the number of true sources, or 0 if unknown.

    Each percept is there twice, as a speaker's and as a hearer's, whose referents differ.
    """
    if not meetings:
        raise LexcoreError(f"the robots saw no object on the pairs {rules.pairs}")
    counts = np.array([len(each.bearings) for each in percepts])
    who, objects = np.reshape(meetings, (-1, 2, 2)).transpose(2, 0, 1)
    if rules.pointing == "random":  # Each scene once with each object, so that none is learnt.
        choices = counts[who[:, 1]]
        who, objects = (np.repeat(each, choices, axis=0) for each in (who, objects))
        objects[:, 1] = np.arange(len(who)) - np.repeat(np.cumsum(choices) - choices, choices)
    # A side of a scene is its first row, its count of objects, its topic, and any agent.
    firsts = (np.cumsum(counts) - counts)[who] + (0, counts.sum())
    sides = np.stack([firsts, counts[who], objects, np.full(who.shape, NONE)], axis=2)
    _, values, referents = map(np.concatenate, zip(*percepts, strict=True))
    return Scenes(
        np.tile(values, (2, 1)), np.append(as_topics(referents, sources), referents), sides
    )


def _played(material: Material, trials: Trials, ledger: Ledger | None) -> Result:
    """Play the trials on the material's scenes, and return them as the Result of a replay."""
    settings, scenes, streams, rounds = material
    stage = Stage(scenes=scenes, channel_names=settings.pair_names)
    result = play.play(settings.for_engine(), trials, stage, ledger=ledger)
    return live.completed(result, "replay", settings, streams, rounds)
