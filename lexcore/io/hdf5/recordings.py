"""A Recording in HDF5. It can be written piece by piece, so its length is not bound by memory.

A `Recording` is what a robot sensed, with a row for each moment: times in seconds, poses (x and y
in metres, and theta in radians), scans of ranges in metres, named channels of numbers and labels of
text. Each part is optional. Its gaps are the rows that do not continue from the row before. A
`Quantity` is an array, `values`, with its `unit`.
"""

import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, unquote

import h5py
import numpy as np

from lexcore._utils.arrays import Array, Quantity
from lexcore.errors import LexcoreError
from lexcore.io.hdf5.file import create, opened, read_array, write_array
from lexcore.io.output import PathLike
from lexcore.recording import Recording, Scans

CHUNK_BYTES = 1 << 18
POSE_UNIT = "m, m, rad"


def save_recording(recording: Recording, path: PathLike, force: bool = False) -> None:
    """Store a recording as HDF5, which `read` opens again. The file appears whole or not at all.

    Parameters
    ----------
    recording : Recording
    path : str or Path
    force : bool
        Whether to replace a file that exists.

    Examples
    --------
    >>> lexcore.save_recording(lexcore.Recording(times=[0.0, 0.5]), "short.h5")
    >>> lexcore.read("short.h5").times
    array([0. , 0.5])
    """
    with create(path, force) as file:
        write_recording(file.create_group("recording"), [recording])


def load_recording(path: PathLike) -> Recording:
    """Read the recording in one of lexcore's HDF5 files, or refuse a file that has none."""
    with opened(path) as file:
        if "recording" not in file:
            raise LexcoreError(f"{path} holds results, not a recording")
        return read_recording(file["recording"])


def write_recording(group: h5py.Group, pieces: Iterable[Recording]) -> None:
    """Write `pieces` one after another into an empty `group`, as one recording.

    The pieces have the same parts and beam layouts, and the last one's metadata is kept. A piece
    counts its gaps from its own first row: 0 says that it does not continue the one before.
    """
    channels = group.create_group("channels", track_order=True)
    labels = group.create_group("labels", track_order=True)
    rows = 0
    for piece in pieces:
        columns: dict[str, tuple[Array | None, str]] = {
            "times": (piece.times, "s"),
            "poses": (piece.poses, POSE_UNIT),
            "corrected_poses": (piece.corrected_poses, POSE_UNIT),
            "true_poses": (piece.true_poses, POSE_UNIT),
            "gaps": (piece.gaps + rows, "row"),
        }
        if piece.scans:
            columns["scans/ranges"] = (piece.scans.ranges, "m")
            columns["scans/layout"] = (piece.scans.layout, "1")
            if "scans" not in group:
                write_array(group, "scans/layouts", Quantity(piece.scans.layouts, POSE_UNIT))
        for name, (values, unit) in columns.items():
            if values is not None:
                append(group, name, Quantity(values, unit))
        for name, channel in piece.channels.items():
            append(channels, escaped(name), channel)
        for name, texts in piece.labels.items():
            append(labels, escaped(name), Quantity(texts.astype(object), "text"))
        group.attrs["metadata"] = json.dumps(dict(piece.metadata))
        rows += len(piece)


def read_recording(group: h5py.Group) -> Recording:
    """Read the whole recording that an HDF5 `group` holds."""
    parts = ("times", "poses", "corrected_poses", "true_poses", "gaps")
    scans = group.get("scans")
    return Recording(
        **{name: group[name][()] for name in parts if name in group},
        scans=scans and Scans(**{name: dataset[()] for name, dataset in scans.items()}),
        channels={unquote(n): read_array(d) for n, d in group["channels"].items()},
        labels={unquote(n): read_array(d).values for n, d in group["labels"].items()},
        metadata=json.loads(group.attrs["metadata"]),
    )


def recording_facts(group: h5py.Group) -> dict[str, Any]:
    """Return the summary and metadata of the recording in `group`, without reading its readings.

    The summary has the counts of frames and gaps and, where they apply, the scans and beams, the
    metres driven, the seconds, and the names of the channels and labels.
    """
    small_parts = {name: group[name][()] for name in ("times", "poses", "gaps") if name in group}
    columns = [*group["channels"].values(), *group["labels"].values()]
    columns += [group[name] for name in ("scans/ranges", "true_poses") if name in group]
    # A stand-in for each channel and label, which has the right length and takes no memory.
    blank = Quantity(np.broadcast_to(0.0, max(map(len, columns), default=0)), "1")
    outline = Recording(
        **small_parts,
        channels=dict.fromkeys(map(unquote, group["channels"]), blank),
        labels=dict.fromkeys(map(unquote, group["labels"]), blank.values),
    )
    facts: dict[str, Any] = {"frames": max(len(outline), len(blank.values))}
    if "scans" in group:
        facts["scans"], facts["beams"] = group["scans/ranges"].shape
    for key, value in [*outline.summary().items(), *json.loads(group.attrs["metadata"]).items()]:
        facts.setdefault(key, value)
    return facts


def append(group: h5py.Group, name: str, rows: Quantity) -> None:
    """Add `rows` to the end of the dataset `name` in `group`, which is made on first use.

    `rows` is an array with its unit. It is added along the first axis, and its other axes must
    match.
    """
    values = rows.values
    if name in group:
        dataset = group[name]
        start = len(dataset)
        dataset.resize(start + len(values), axis=0)
        dataset[start:] = values
    else:
        shape = values.shape[1:]
        length = min(CHUNK_BYTES * len(values) // max(values.nbytes, 1), len(values))
        chunks = (max(length, 64), *shape)
        write_array(group, name, rows, maxshape=(None, *shape), chunks=chunks)


def escaped(name: str) -> str:
    """Percent-encode a channel's name, since HDF5 would read "km/h" or "." as a path."""
    return quote(name, safe=" ()[]").replace(".", "%2E")
