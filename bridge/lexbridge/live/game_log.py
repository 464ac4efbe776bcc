"""Live games as notes in the first robot's journal, and from there into the log."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from lexbridge.recorder.journal import Journal
from lexbridge.recorder.pieces import arrays_from, pieces_of
from lexcore._utils.arrays import Array, Quantity
from lexcore.io.hdf5.live_games import (
    COMMAND_COLUMNS,
    LiveLog,
    Percept,
    Round,
    Setup,
    robot_group,
    write_live,
)
from lexcore.io.hdf5.results import write_result

KEY = "live"


def note_setup(journal: Journal, setup: Setup, command: str) -> None:
    """In pieces, since a population may be larger than a note. The last note makes it count."""
    for piece in pieces_of(setup.start):
        journal.note(live="start", text=piece)
    journal.note(live="setup", command=command, setup=setup.facts())


def note_commands(journal: Journal, commands: list[int]) -> None:
    """Rows of COMMAND_COLUMNS, end to end. The list is emptied."""
    if commands:
        journal.note(live="command", command=commands)
        commands.clear()


def note_round(
    journal: Journal,
    number: int,
    round_: Round,
    records: Array,
    latest: Sequence[tuple[int, float]],
) -> None:
    """`latest` has each robot's rows so far, and the time of the last: see `_Renumbering`."""
    percepts = [[part.tolist() for part in percept] for percept in round_.percepts]
    plain = round_._asdict() | {"truth": round_.truth.tolist(), "percepts": percepts}
    journal.note(live="round", number=number, round=plain, games=records.tolist(), latest=latest)


class GameNotes:
    """Gathers those notes again."""

    def __init__(self) -> None:
        self._start = ""
        self._arrays: Mapping[str, Quantity] = {}
        self._opening: Mapping[str, Any] = {}
        self._commands: list[int] = []
        self._rounds: list[Mapping[str, Any]] = []

    @property
    def robots(self) -> int:
        """None played, if the journal is a plain recording's."""
        return len(self._opening["setup"]["robots"]) if self._opening else 0

    @property
    def unusable(self) -> bool:
        """Rounds were played, but damage has taken their set-up."""
        return bool(self._rounds) and not self._opening

    @property
    def most_bytes(self) -> int:
        return 32 * len(self._start) + 8 * len(self._commands) + 8192 * len(self._rounds)

    def take(self, facts: Mapping[str, Any]) -> None:
        match facts[KEY]:
            case "start":
                self._start += facts["text"]
            case "setup":
                with suppress(ValueError):  # A piece is lost.
                    self._arrays, self._opening = arrays_from(self._start), facts
            case "command":
                self._commands += facts["command"]
            case "round" if facts["number"] == len(self._rounds):
                self._rounds.append(facts)

    def write(self, file: h5py.File) -> int:
        """Beside the robots' recordings. Returns the games kept."""
        from lexcore.experiments.robots.result import live_result
        from lexcore.games.log import FIELDS

        start = self._arrays
        setup = Setup(**self._opening["setup"], start=start)
        marks = [facts["latest"] for facts in self._rounds if "latest" in facts]
        rows = [
            _Renumbering(file[robot_group(robot)]["times"][()], [each[robot] for each in marks])
            for robot in range(self.robots)
        ]
        pairs, rounds, records = len(start["channel_names"].values), [], []
        for facts in self._rounds:
            round_ = _round(facts["round"], pairs)
            round_ = round_._replace(
                turns=[kept(turn).tolist() for kept, turn in zip(rows, round_.turns, strict=True)],
                gesture=rows[round_.speaker - 1](round_.gesture).tolist(),
            )
            if any(round_.last_row(robot) > kept.count for robot, kept in enumerate(rows)):
                break  # A power cut can leave one journal shorter.
            rounds.append(round_)
            records += facts["games"]
        commands = np.array(self._commands, np.int64).reshape(-1, len(COMMAND_COLUMNS))
        for robot, kept in enumerate(rows):
            own = commands[:, 0] == robot
            commands[own, 1] = kept(commands[own, 1])
        columns = np.array(records, np.int64).reshape(-1, len(FIELDS)).T
        log = LiveLog(setup, rounds, dict(zip(FIELDS, columns, strict=True)))
        write_live(file, log, commands)
        if records:
            result = replace(live_result(log, file), command=self._opening["command"])
            write_result(file.create_group("run"), result)
        return len(records)


class _Renumbering:
    """From a robot's rows as they were played to its rows as they are stored.

    They differ after frames that damage to the journal has cost. Each mark, a count of rows with
    the time of the last, shows how many are missing by then.
    """

    def __init__(self, times: Array, marks: Sequence[Sequence[float]]) -> None:
        self.count = len(times)
        rows, seconds = np.array([(0, -1.0), *(each for each in marks if each[1] <= times[-1])]).T
        self._rows = rows.astype(np.int64)
        self._missing = self._rows - np.searchsorted(times, seconds, "right")

    def __call__(self, rows: Sequence[int] | Array) -> Array:
        return np.asarray(rows - self._missing[np.searchsorted(self._rows, rows, "right") - 1])


def _round(plain: Mapping[str, Any], pairs: int) -> Round:
    percepts = [
        Percept(np.array(bearings), np.reshape(values, (-1, pairs)), np.array(referents, np.int64))
        for bearings, values, referents in plain["percepts"]
    ]
    return Round(**{**plain, "truth": np.array(plain["truth"]), "percepts": percepts})
