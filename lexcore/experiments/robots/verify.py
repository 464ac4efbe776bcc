"""A live log, recomputed from its samples and compared with what was noted.

In a round, each robot turns on the spot once, and one game is played. A percept is the objects that
one robot saw in its turn: their bearings in radians, their values on each pair of left and right
sensors, and their referents, which are the true sources or `NONE`.

`stored` is the log's set-up, rounds and games, and `file` is the open HDF5 file, which also has the
raw samples. A `referee` turns samples into percepts, and chooses each game's speaker and topic.
`before` is always as it was logged, and `now` as it is recomputed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import h5py
import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array
from lexcore.errors import LexcoreError
from lexcore.experiments.robots.result import live_result
from lexcore.experiments.robots.scenes import Referee
from lexcore.games.log import FIELDS, Outcome
from lexcore.games.population import GROUP
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import NONE, Scenes
from lexcore.io.hdf5.live_games import LiveLog, Percept, Round, Rows, read_rows
from lexcore.io.hdf5.results import read_result
from lexcore.result import Condition, Result

ROUNDS_AT_ONCE = 250
ROUNDING = 1e-9
"""Percepts and measures may differ by this much from one machine to another."""


def perceived(referee: Referee, stored: LiveLog, file: h5py.File) -> Iterator[Round]:
    """Yield each round of the log `stored`, with its percepts, topic and pointing found anew.

    `referee` works them out from the raw samples in `file`, which are read a few hundred rounds at
    a time.
    """
    for start, stop in progress.slices("panoramas", len(stored.rounds), ROUNDS_AT_ONCE):
        rounds = stored.rounds[start:stop]
        firsts = [row for row, _ in rounds[0].turns]
        samples = [
            read_rows(file, n, (row, rounds[-1].last_row(n))) for n, row in enumerate(firsts)
        ]
        for before in rounds:
            now = referee.look(before, list(map(Rows.part, samples, before.turns, firsts)))
            if referee.wants_gesture(now):
                hearer = now.speaker - 1
                now = referee.watch(now, samples[hearer].part(before.gesture, firsts[hearer]))
            yield now


def checked(stored: LiveLog, file: h5py.File) -> Result:
    """Recompute the live log `stored` from the raw samples in `file`, and return its result.

    The percepts, the choices, the games, the measures and the final agents are compared with the
    logged ones, and any difference raises a `LexcoreError`. Games that an earlier version played by
    other rules are returned as they were stored, with a note that they cannot be checked.
    """
    referee, path = Referee(stored.setup), file.filename
    reason = _why_outdated(referee.population.settings, file.attrs["version"])
    if reason:
        result = read_result(file["run"])
        unchecked = f"These games cannot be checked, since {reason}."
        return replace(result, verdict=(unchecked, *result.verdict))
    first = referee.population.games
    rounds = list(perceived(referee, stored, file))
    # First what the robots saw and chose. A difference is kept under its game's number.
    differences: dict[int, str] = {}
    number = first + 1
    same_percepts = all(map(_alike, _percept_arrays(stored.rounds), _percept_arrays(rounds)))
    for before, now in zip(stored.rounds, rounds, strict=True):
        difference = None if same_percepts else _percept_difference(before, now)
        difference = difference or _choice_difference(before, now)
        if difference:
            differences.setdefault(number, difference)
        if before.topic != NONE:
            number += 1
    # Then the games.
    scenes = [referee.scene(each) for each in rounds if each.topic != NONE]
    if not scenes and not differences:
        raise LexcoreError(f"{path} holds no finished game")
    if scenes:
        records = referee.population.replay(Scenes.of(scenes)).records
        for at, difference in _game_differences(stored.games, records):
            cause = differences.get(first + 1 + at)
            differences[first + 1 + at] = f"{cause}, and {difference}" if cause else difference
    if differences:
        earliest = min(differences)
        raise LexcoreError(
            f"game {earliest} of {path} does not replay as it was played: {differences[earliest]} "
            f"({len(differences):,} of {number - first - 1:,} games differ)"
        )
    # Last, the measures and the agents at the end.
    result = live_result(stored._replace(rounds=rounds), file)
    for difference in _run_differences(
        read_result(file["run"]).conditions[0], result.conditions[0]
    ):
        raise LexcoreError(f"the games of {path} replay, but its results do not: {difference}")
    same = f"All {len(scenes):,} games came out as they were played, recomputed from the samples."
    return replace(result, verdict=(same, *result.verdict))


def _why_outdated(rules: GameSettings, version: str) -> str | None:
    """Return why a log's games would now go differently, or None if they would not.

    `rules` are the games' settings, and `version` is that of the lexcore that logged them.
    """
    if rules.noise and rules.concepts == "trees" and version == "0.1.0":
        return "their noise was drawn in an older way"
    if rules.concepts == "gaussian" and version in ("0.1.0", "0.2.0"):
        return "their Gaussian concepts were scored by older rules"
    return None


def _percept_arrays(rounds: Sequence[Round]) -> Iterator[Array]:
    """Yield all percepts of the `rounds` as four arrays, which are far quicker to compare.

    The first has the number of objects in each percept. The others have all objects' bearings,
    values and referents, one percept after another.
    """
    percepts = [percept for each in rounds for percept in each.percepts]
    yield np.array([len(percept.bearings) for percept in percepts])
    yield from map(np.concatenate, zip(*percepts, strict=True))


def _percept_difference(before: Round, now: Round) -> str | None:
    """Return the first difference between the percepts of one round, in words, or None.

    `before` is the round as it was logged, and `now` as it is recomputed.
    """
    for robot, (then, seen) in enumerate(zip(before.percepts, now.percepts, strict=True), 1):
        if len(then.bearings) != len(seen.bearings):
            return f"robot {robot} saw {len(then.bearings)} objects, and now {len(seen.bearings)}"
        for name, old, new in zip(Percept._fields, then, seen, strict=True):
            if not _alike(old, new):
                return f"the {name} of robot {robot}'s objects have changed"
    return None


def _choice_difference(before: Round, now: Round) -> str | None:
    """Return the first difference in a round's speaker, topic or pointing, in words, or None.

    `before` is the round as it was logged, and `now` as it is recomputed.
    """
    for name in ("speaker", "topic", "pointed"):
        old, new = getattr(before, name), getattr(now, name)
        if old != new:
            return f"its {name} was {old}, and is now {new}"
    return None


def _game_differences(games: Mapping[str, Array], records: Array) -> Iterator[tuple[int, str]]:
    """Yield the index, from 0, of each game that differs, with its first difference in words.

    `games` has the log's columns by name, such as "outcome". `records` is a structured array with
    the same fields, and a row for each game that was played again. If their numbers of games
    differ, a last item says so.
    """
    names = ["outcome", *(name for name in FIELDS if name != "outcome")]
    if (records["hearer"] == NONE).all():
        names.remove("chance")  # Logs of format 1 have none for games without a hearer.
    both = min(len(records), len(games["game"]))
    old, new = (np.column_stack([each[n][:both] for n in names]) for each in (games, records))
    for at in np.flatnonzero((old != new).any(axis=1)).tolist():
        column = int((old[at] != new[at]).argmax())
        words = {} if column else {each: each.name.lower().replace("_", " ") for each in Outcome}
        then, now = (words.get(value, value) for value in (old[at, column], new[at, column]))
        yield at, f"its {names[column]} was {then}, and is now {now}"
    if len(records) != len(games["game"]):
        yield both, f"there were {len(games['game']):,} games, and are now {len(records):,}"


def _run_differences(before: Condition, now: Condition) -> Iterator[str]:
    """Yield each difference in the final agents and the measures of a run, in words.

    `before` holds the run's arrays and measures as they were stored, and `now` as they are
    recomputed.
    """
    for name, (values, _) in now.arrays.items():
        stored = name.startswith(GROUP) and (name in before.arrays or len(values))
        if stored and not _alike(before.arrays[name].values, values):
            yield f"the agents at the end differ, in {name}"
    for name, values in now.measures.items():
        if name in before.measures and not _alike(before.measures[name], values):
            yield f"{name} was {before[name].mean:g}, and is now {now[name].mean:g}"


def _alike(old: Array, new: Array) -> bool:
    """Return whether the arrays `old` and `new` have the same shape and values.

    Floats may differ by `ROUNDING`, and NaN equals NaN.
    """
    if old.shape != new.shape or new.dtype.kind != "f":
        return np.array_equal(old, new)
    return np.allclose(old, new, rtol=0, atol=ROUNDING, equal_nan=True)
