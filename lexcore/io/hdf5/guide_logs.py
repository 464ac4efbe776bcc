"""The log of routes that one robot told another: their words, and the times of each drive.

A `file` is an open HDF5 log of `lexbridge guide`. A `Quantity` is an array with its unit. A leader
drives to a goal and says the way, and a follower drives by those words. Before that, in a lesson,
they coin words for landmarks on drives on which one follows the other.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import h5py
import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Quantity
from lexcore.io.hdf5.file import read_arrays, write_array, write_arrays
from lexcore.io.hdf5.recordings import escaped

GROUP = "guide"
RECORDINGS = ("recording", "guide/follower")
"""The HDF5 groups of the leader's and the follower's recordings."""


class LoggedRoute(NamedTuple):
    """One route. Its fields are the keys of its JSON in the file."""

    led: Sequence[float]
    """The times of the first and the last of the leader's samples, in seconds."""
    followed: Sequence[float]
    """The times of the first and the last of the follower's samples, in seconds."""
    sentence: Sequence[tuple[float, Sequence[int]]]
    """For each leg, its turn in eighths of a circle to the left, and its landmarks' words."""
    landmark_rows: Sequence[int]
    """Which of the leader's samples, from the first of this drive, each landmark names."""
    says: str | None
    """What the follower said of its drive, or None if it stalled or touched something first."""
    reckoned: Sequence[float]
    """Where the follower believed that it had stopped: x and y in metres, and theta in radians."""
    measures: Mapping[str, float | None]


class GuideLog(NamedTuple):
    """All that the log of a lesson and its told routes holds, but for the robots' recordings."""

    setup: Mapping[str, Any]
    """The `settings`, the `seed`, the descriptions of the `robots`, and their `cones`.

    A cone is the width of a sonar's beam, in degrees.
    """
    lessons: Sequence[Sequence[Sequence[float]]]
    """For each follow-me drive, the leader's and the follower's first and last times."""
    words: Mapping[str, Quantity]
    """The arrays that both agents learnt. It is empty if the lesson was not finished."""
    routes: Sequence[LoggedRoute]
    earlier: Mapping[str, Quantity] = {}
    """What the drives of earlier logs had given the lesson, if this one went on from them."""


def write_guide(file: h5py.File, log: GuideLog) -> None:
    """Store `log` in the file's group "guide". The robots' recordings are written separately."""
    group = file.require_group(GROUP)
    routes = [json.dumps(each._asdict()) for each in log.routes]
    write_array(group, "setup", Quantity(np.array([json.dumps(log.setup)]), "JSON"))
    write_array(group, "lessons", Quantity(np.reshape(log.lessons, (-1, 2, 2)), "s"))
    write_array(group, "routes", Quantity(np.array(routes, object), "JSON"))
    write_arrays(group.create_group("words"), log.words)
    if log.earlier:
        write_arrays(group.create_group("earlier"), log.earlier)


def read_guide(file: h5py.File) -> GuideLog:
    """Read the log in the file's group "guide", without the robots' recordings."""
    group = file[GROUP]
    return GuideLog(
        json.loads(group["setup"][0]),
        group["lessons"][()].tolist(),
        read_arrays(group["words"]),
        [LoggedRoute(**json.loads(text)) for text in group["routes"][()]],
        read_arrays(group["earlier"]) if "earlier" in group else {},
    )


def read_drive(
    file: h5py.File, log: GuideLog, robot: int, span: Sequence[float]
) -> tuple[Floats, Floats, Floats32]:
    """Return one robot's times, channels and scans for a stretch of its recording.

    `robot` is 0 for the leader and 1 for the follower. `span` has the first and the last time, in
    seconds, and both are included. The results are seconds, (rows,); the channels in the order of
    the robot's description, (rows, channels); and ranges in metres, (rows, beams).

    `log` is what `read_guide` gave for this `file`, and supplies the channels' order.
    """
    group = file[RECORDINGS[robot]]
    times = group["times"][()]
    rows = slice(np.searchsorted(times, span[0]), np.searchsorted(times, span[1], "right"))
    names = [channel["name"] for channel in log.setup["robots"][robot]["channels"]]
    values = np.column_stack([group["channels"][escaped(name)][rows] for name in names])
    return times[rows], values, group["scans/ranges"][rows]
