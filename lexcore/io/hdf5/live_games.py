"""The log of games between robots: what was sensed, perceived, commanded and played.

The two robots are numbered 0 and 1. A row is the index of a sample in a robot's recording.

A `file` is an open HDF5 log of `lexbridge play`. A `Quantity` is an array with its unit. In each
round both robots turn once on the spot and perceive objects, such as lamps. The speaker then names
one, the topic, and points at it by facing it, while the hearer watches.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import h5py
import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints, Quantity
from lexcore.io.hdf5.file import read_arrays, write_array, write_arrays
from lexcore.io.hdf5.recordings import escaped

COMMAND_COLUMNS = ("robot", "row", "command", "first", "second")


class Percept(NamedTuple):
    """The objects that one robot perceived as it turned on the spot."""

    bearings: Floats
    """Radians to the left of its partner."""
    values: Floats
    """What each pair of sensors measured of each object: shape (objects, pairs)."""
    referents: Ints
    """Which source each truly is, or -1."""


class Round(NamedTuple):
    """A turn of each robot, and the game that follows unless the speaker saw nothing."""

    placed: bool
    """The robots had just been put down face to face."""
    turns: Sequence[Sequence[int]]
    """For each robot, the first row of its turn and the row after the last."""
    truth: Floats
    """(robots, sources): bearings from each robot's heading at the start, if a simulator knows."""
    percepts: Sequence[Percept] = ()
    speaker: int = 0
    """The number of the robot that spoke."""
    topic: int = -1
    """The index of the speaker's object that the game was about, or -1 if there was no game."""
    pointed: int = -1
    """The index of the hearer's object that it took the speaker to point at, or -1."""
    gesture: Sequence[int] = (0, 0)
    """The hearer's rows while it watched the speaker point."""

    def last_row(self, robot: int) -> int:
        """Return the number of rows of that robot's recording up to the end of this round.

        `robot` is 0 or 1. The speaker's round ends with its turn on the spot, and the hearer's may
        go on while it watches the speaker point.
        """
        return max(self.turns[robot][1], 0 if robot == self.speaker else self.gesture[1])


class Rows(NamedTuple):
    """Successive samples of one robot, with their `times` in seconds."""

    times: Floats
    values: Floats
    """(rows, channels), in the order of its description."""

    def part(self, span: Sequence[int], first: int = 0) -> "Rows":
        """Return the samples from row `span[0]` of the recording up to but not including `span[1]`.

        `first` is the row of the recording at which these samples begin.
        """
        rows = slice(max(span[0] - first, 0), max(span[1] - first, 0))
        return Rows(self.times[rows], self.values[rows])


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup:
    """All that is fixed before the first game."""

    settings: Mapping[str, Any]
    seed: int
    robots: Sequence[Mapping[str, Any]]
    """What each robot's board said about itself."""
    arena: Mapping[str, Any] | None
    start: Mapping[str, Quantity]
    """The agents' arrays before the first game."""

    def facts(self) -> dict[str, Any]:
        """Return the fields that are stored as JSON, which are all but `start`."""
        return {name: value for name, value in vars(self).items() if name != "start"}


class LiveLog(NamedTuple):
    """All that the log of games between robots holds, but for their recordings and commands."""

    setup: Setup
    rounds: Sequence[Round]
    games: Mapping[str, Array]
    """Columns, with a row for each round that had a topic."""


def robot_group(robot: int) -> str:
    """Return the path of the HDF5 group that holds the recording of robot 0 or 1."""
    return "live/partner" if robot else "recording"


def write_live(file: h5py.File, log: LiveLog, commands: Ints) -> None:
    """Store `log` in the file's group "live". The robots' recordings are written separately.

    `commands` has a row for each command sent to a robot, with the columns in COMMAND_COLUMNS.
    """
    setup, rounds = log.setup, log.rounds
    group = file.require_group("live")
    write_array(group, "setup", Quantity(np.array([json.dumps(setup.facts())]), "JSON"))
    tables = {f"start/{name}": array for name, array in setup.start.items()}
    for name, column in zip(COMMAND_COLUMNS, commands.T, strict=True):
        tables[f"commands/{name}"] = Quantity(column, "row" if name == "row" else "1")
    if rounds:
        units = {"turns": "row", "gesture": "row", "truth": "rad", "bearings": "rad"}
        for name in set(Round._fields) - {"percepts"}:
            column = np.array([getattr(each, name) for each in rounds])
            tables[f"rounds/{name}"] = Quantity(column, units.get(name, "1"))
        counts = [[len(seen.bearings) for seen in each.percepts] for each in rounds]
        tables["rounds/objects"] = Quantity(np.array(counts), "1")
        for name in Percept._fields:
            column = np.concatenate([getattr(p, name) for each in rounds for p in each.percepts])
            tables[f"percepts/{name}"] = Quantity(column, units.get(name, "1"))
    tables |= {f"games/{name}": Quantity(column, "1") for name, column in log.games.items()}
    write_arrays(group, tables)


def read_setup(file: h5py.File) -> Setup:
    """Read only the settings, seed, robots and starting agents of a log of games."""
    return Setup(**json.loads(file["live/setup"][0]), start=read_arrays(file["live/start"]))


def read_live(file: h5py.File) -> LiveLog:
    """Read a log's setup, rounds and games, without the robots' recordings."""
    group = file["live"]
    rounds = []
    if "rounds" in group:
        columns = {name: dataset[()] for name, dataset in group["rounds"].items()}
        counts = columns.pop("objects")  # (rounds, robots). The objects are stored end to end.
        truth = columns.pop("truth")
        seen = [group["percepts"][name][()] for name in Percept._fields]
        ends = np.append(0, np.cumsum(counts)).tolist()
        percepts = (Percept(*(part[start:stop] for part in seen)) for start, stop in pairwise(ends))
        plain = {name: column.tolist() for name, column in columns.items()}
        rounds = [
            Round(
                truth=truth[number],
                percepts=[next(percepts) for _ in range(counts.shape[1])],
                **{name: column[number] for name, column in plain.items()},
            )
            for number in range(len(counts))
        ]
    games = {name: dataset[()] for name, dataset in group["games"].items()}
    return LiveLog(read_setup(file), rounds, games)


def read_rows(file: h5py.File, robot: int, span: Sequence[int]) -> Rows:
    """Read the samples of robot 0 or 1, from row `span[0]` up to but not including `span[1]`.

    The result has their times in seconds, (rows,), and the channels' values, (rows, channels).
    """
    group = file[robot_group(robot)]
    start, stop = span
    channels = json.loads(group.attrs["metadata"])["robot"]["channels"]
    times = group["times"][start:stop]
    values = np.empty((len(times), len(channels)), order="F")
    for column, channel in enumerate(channels):
        values[:, column] = group["channels"][escaped(channel["name"])][start:stop]
    return Rows(times, values)
