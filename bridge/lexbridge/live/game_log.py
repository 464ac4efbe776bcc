"""Live games as notes in the first robot's journal, and from there into the log.

A `journal` is the append-only file that is kept during a run, and a note is a dictionary of `facts`
in it, in which `facts["live"]` names its kind. The log is the HDF5 file that is made from the
journal afterwards. A `Setup` holds the rules, the seed, the robots' descriptions and the agents'
first state. A `Round` is one turn of each robot on the spot and the game that follows: the objects
that each saw, the speaker, the topic, and the rows of their samples. A game's record is a row of
integers, such as its speaker and its outcome.
"""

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
    """Write a match's set-up, and the `command` line that started it, into the journal.

    The agents' arrays go in pieces, since they may be larger than a note. They count only once the
    last note has been written.
    """
    for piece in pieces_of(setup.start):
        journal.note(live="start", text=piece)
    journal.note(live="setup", command=command, setup=setup.facts())


def note_commands(journal: Journal, commands: list[int]) -> None:
    """Write the `commands` that were sent to the robots into the journal, and empty that list.

    `commands` is flat, with five integers for each: the robot's number (0 or 1), how many samples
    it had sent by then, the command's code on the wire, and its two arguments.
    """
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
    """Write the round with this `number`, and the `records` of its games, into the journal.

    `latest` has a pair for each robot: its samples so far, and the last one's time in seconds.
    These let the round find its samples even if damage to the journal loses earlier ones.
    """
    percepts = [[part.tolist() for part in percept] for percept in round_.percepts]
    plain = round_._asdict() | {"truth": round_.truth.tolist(), "percepts": percepts}
    journal.note(live="round", number=number, round=plain, games=records.tolist(), latest=latest)


class GameNotes:
    """Collects a journal's notes about live games, and writes them into the HDF5 log."""

    def __init__(self) -> None:
        self._start = ""
        self._arrays: Mapping[str, Quantity] = {}
        self._opening: Mapping[str, Any] = {}
        self._commands: list[int] = []
        self._rounds: list[Mapping[str, Any]] = []

    @property
    def robots(self) -> int:
        """The number of robots that played. It is 0 if the journal is a plain recording's."""
        return len(self._opening["setup"]["robots"]) if self._opening else 0

    @property
    def unusable(self) -> bool:
        """Whether rounds were played whose set-up has been lost to damage."""
        return bool(self._rounds) and not self._opening

    @property
    def most_bytes(self) -> int:
        """An upper bound on the bytes that `write` adds to the file."""
        return 32 * len(self._start) + 8 * len(self._commands) + 8192 * len(self._rounds)

    def take(self, facts: Mapping[str, Any]) -> None:
        """Store the `facts` of one note. Rounds that follow a missing round are dropped."""
        match facts[KEY]:
            case "start":
                self._start += facts["text"]
            case "setup":
                with suppress(ValueError):  # A piece is lost.
                    self._arrays = arrays_from(self._start)
                    self._opening = facts
            case "command":
                self._commands += facts["command"]
            case "round" if facts["number"] == len(self._rounds):
                self._rounds.append(facts)

    def write(self, file: h5py.File) -> int:
        """Add the games to a `file` that has the robots' recordings, and return their count.

        The games' measures are stored as a result in the group "run". Rounds whose samples are not
        all in the recordings are left out.
        """
        from lexcore.experiments.robots.result import live_result
        from lexcore.games.log import FIELDS

        start = self._arrays
        setup = Setup(**self._opening["setup"], start=start)
        marks = [facts["latest"] for facts in self._rounds if "latest" in facts]
        renumberings = [
            _Renumbering(file[robot_group(robot)]["times"][()], [each[robot] for each in marks])
            for robot in range(self.robots)
        ]
        pairs = len(start["channel_names"].values)
        rounds = []
        records = []
        for facts in self._rounds:
            round_ = _round_from_json(facts["round"], pairs)
            # From the rows that were counted during play to the rows of the stored recordings.
            round_ = round_._replace(
                turns=[
                    renumber(turn).tolist()
                    for renumber, turn in zip(renumberings, round_.turns, strict=True)
                ],
                gesture=renumberings[round_.speaker - 1](round_.gesture).tolist(),
            )
            if any(
                round_.last_row(robot) > renumber.count
                for robot, renumber in enumerate(renumberings)
            ):
                break  # A power cut can leave one journal shorter.
            rounds.append(round_)
            records += facts["games"]
        commands = np.array(self._commands, np.int64).reshape(-1, len(COMMAND_COLUMNS))
        for robot, renumber in enumerate(renumberings):
            own = commands[:, 0] == robot
            commands[own, 1] = renumber(commands[own, 1])
        columns = np.array(records, np.int64).reshape(-1, len(FIELDS)).T
        log = LiveLog(setup, rounds, dict(zip(FIELDS, columns, strict=True)))
        write_live(file, log, commands)
        if records:
            result = replace(live_result(log, file), command=self._opening["command"])
            write_result(file.create_group("run"), result)
        return len(records)


class _Renumbering:
    """Converts the numbers that a robot's samples had during play to their rows in the file.

    They differ after frames that damage to the journal has cost. `times` is the seconds of the
    stored samples. Each of the `marks` is a count of samples during play with the last one's time,
    and so shows how many are missing by then.
    """

    def __init__(self, times: Array, marks: Sequence[Sequence[float]]) -> None:
        self.count = len(times)
        stored_marks = [mark for mark in marks if mark[1] <= times[-1]]
        rows, seconds = np.array([(0, -1.0), *stored_marks]).T
        self._rows = rows.astype(np.int64)
        self._missing = self._rows - np.searchsorted(times, seconds, "right")

    def __call__(self, rows: Sequence[int] | Array) -> Array:
        """Return the rows in the file of the samples that had the numbers `rows` during play."""
        latest_mark = np.searchsorted(self._rows, rows, "right") - 1
        return np.asarray(rows - self._missing[latest_mark])


def _round_from_json(plain: Mapping[str, Any], pairs: int) -> Round:
    """Rebuild a round from `plain`, its fields as a note's JSON holds them.

    `pairs` is the number of values that describe an object: one from each pair of a left and a
    right sensor.
    """
    percepts = [
        Percept(np.array(bearings), np.reshape(values, (-1, pairs)), np.array(referents, np.int64))
        for bearings, values, referents in plain["percepts"]
    ]
    return Round(**{**plain, "truth": np.array(plain["truth"]), "percepts": percepts})
