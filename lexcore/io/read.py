"""Any file of users' data as a Recording. What a file is shows in its content, not in its name.

A `Recording` has a row for each moment, with any of times, poses, range scans, channels of numbers
and labels of text. `settings` holds the user's choices for reading, such as the `columns` to keep
and those to `ignore`. A `Source` is a file's name and checksum.
"""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lexcore._utils.arrays import Array, Quantity
from lexcore.errors import LexcoreError
from lexcore.io import compressed
from lexcore.io.output import PathLike
from lexcore.io.settings import ReadSettings
from lexcore.io.tables.attributes import ATTRIBUTES, chosen_attributes
from lexcore.io.tables.names import named
from lexcore.io.text import as_utf8
from lexcore.recording import Recording, Source

Input = Recording | PathLike | Array
Kind = Literal["hdf5", "bag", "carmen", "table"]

MAX_HASHED_BESIDE = 1024 * compressed.MB
"""Up to this size, a thread takes the checksum during the reading. A refusal has to wait for it."""
_BAG_MAGIC = (
    b"#ROSBAG",
    b"#ROSRECORD",
    b"#ROSLOG",
    b"\x89MCAP",
    b"SQLite format 3",
    b"rosbag2_bagfile_information",
)
_CARMEN_LINE = re.compile(
    rb"\n[ \t]*(?:# CARMEN|PARAM [a-z]+_|"
    rb"(?:[FR]LASER|ROBOTLASER\d|RAWLASER\d|ODOM|TRUEPOS|VERTEX\w*|EDGE\w*)[ \t]+-?\d)",
)


def read(path: PathLike, settings: ReadSettings = ReadSettings(), **options: Any) -> Recording:
    r"""Read a CARMEN log, a ROS bag, a table or one of lexcore's own recordings.

    Parameters
    ----------
    path : str or Path
        A file, or a ROS 2 bag's folder. Its content tells what it is. Logs and tables may be
        compressed with gzip, bzip2 or xz.
    settings : ReadSettings
        The choices that the file leaves open.
    **options
        Any fields of `ReadSettings`, as in `decimal="comma"`.

    Returns
    -------
    Recording
        With a row for each scan of a log or bag, or for each row of a table.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("fruit.csv").write_text("kind;grams\nplum;40,5\npear;170\n")
    >>> fruit = lexcore.read("fruit.csv")
    >>> fruit.channels["grams"].values, list(fruit.labels["kind"])
    (array([ 40.5, 170. ]), ['plum', 'pear'])
    """
    return as_recording(Path(path), ReadSettings.of(settings.as_dict() | options))


def _read_file(
    path: Path, settings: ReadSettings, seen: set[str] | None, known: Collection[str]
) -> Recording:
    """Read a file with the reader for its kind, and note its name and checksum as the source.

    `known` are the channels of a stored run, which a table's columns of those names become. The set
    `seen`, if given, gains the file's column names, for a check over several inputs.
    """
    kind = kind_of(path)
    with source_meanwhile(path) as source:
        match kind:
            case "hdf5":
                from lexcore.io.hdf5.recordings import load_recording

                recording = _chosen_channels(load_recording(path), settings, seen)
            case "carmen":
                from lexcore.io.logs.carmen import read_carmen

                recording = read_carmen(path, settings)
            case "bag":
                from lexcore.io.logs.rosbag import read_bag

                recording = _chosen_channels(read_bag(path, settings), settings, seen)
            case "table":
                from lexcore.io.tables.table import as_table, read_table

                recording = as_table(path.name, read_table(path, settings), settings, seen, known)
    chosen = {name: value for name, value in settings.as_dict().items() if value is not None}
    return replace(recording, source=source()._replace(reading=chosen))


def as_recording(
    given: Input,
    settings: ReadSettings = ReadSettings(),
    seen: set[str] | None = None,
    known: Collection[str] = (),
) -> Recording:
    """Return any input as a Recording: a path, a DataFrame, or an array of (rows, channels).

    Inputs that share `columns` and `ignore` share a set `seen`, for `check_columns`. `known` are
    the channels of a stored run. A table's columns of those names are channels, and keep the names.

    A Recording may be given too, and keeps only the chosen channels. An array's channels are named
    "0", "1" and so on, and an array that is not rows of numbers is refused.
    """
    if isinstance(given, Recording):
        return _chosen_channels(given, settings, seen)
    if isinstance(given, str | os.PathLike):
        return _read_file(Path(given), settings, seen, known)
    if hasattr(given, "columns"):
        from lexcore.io.containers import read_frame
        from lexcore.io.tables.table import as_table

        return as_table("the DataFrame", read_frame(given), settings, seen, known)
    try:
        table = np.asarray(given)
    except ValueError:
        raise LexcoreError("ready-made views must all be equally long") from None
    if table.ndim < 2 or not table.size or table.dtype.kind not in "biuf":
        raise LexcoreError("ready-made views must be numbers, with one row for each view")
    if isinstance(given, np.ma.MaskedArray):
        table = np.where(given.mask, np.nan, table)
    columns = table.reshape(len(table), -1).T
    channels = {str(at): Quantity(column, "1") for at, column in enumerate(columns)}
    return _chosen_channels(Recording(channels=channels), settings, seen)


def check_columns(settings: ReadSettings, seen: set[str]) -> None:
    """Refuse a name in `settings.columns` or `settings.ignore` that none of the inputs had.

    `seen` holds the column names of all inputs. If it is empty, nothing is checked.
    """
    if seen:
        named(settings.columns, seen)
        named(settings.ignore, seen)


def _chosen_channels(
    recording: Recording, settings: ReadSettings, seen: set[str] | None
) -> Recording:
    """Return `recording` with the channels and labels that `settings.columns` and `ignore` leave.

    If the set `seen` is given, it gains this recording's names, and the settings may name columns
    that only another input has. Channels must be in `columns`, if that is set. Labels stay unless
    they are ignored, and those that `columns` names are noted in the metadata as attributes that
    agents sense.
    """
    names = [*recording.channels, *recording.labels]
    if not (names and (settings.columns or settings.ignore)):
        return recording
    ignored = named(settings.ignore, names, seen)
    wanted = (named(settings.columns, names, seen) or {*names}) - ignored
    channels = {name: each for name, each in recording.channels.items() if name in wanted}
    labels = {name: each for name, each in recording.labels.items() if name not in ignored}
    metadata = dict(recording.metadata)
    if settings.columns:
        metadata.pop(ATTRIBUTES, None)
        metadata |= chosen_attributes(labels, named(settings.columns, names, seen), settings)
    return replace(recording, channels=channels, labels=labels, metadata=metadata)


def kind_of(path: Path) -> Kind:
    """Tell from its first bytes which reader a file needs. A folder is taken for a ROS 2 bag.

    Text that is no CARMEN log, and any other unknown content, counts as a "table". An empty file, a
    pipe and a device are refused.
    """
    if path.is_dir():
        return "bag"
    if path.exists() and not path.is_file():
        raise LexcoreError(f"{path} is a pipe or a device; save its data to a file first")
    start = compressed.head(path)
    if not start.strip():
        raise LexcoreError(f"{path} is empty, or cut off before its first line")
    if start.startswith(b"\x89HDF"):
        return "hdf5"
    if start.startswith(_BAG_MAGIC) or path.name.endswith((".db3.zstd", ".mcap.zstd")):
        return "bag"
    lines = b"\n" + as_utf8(start).replace(b"\r", b"\n")
    return "carmen" if _CARMEN_LINE.search(lines) else "table"


@contextmanager
def source_meanwhile(path: Path) -> Iterator[Callable[[], Source]]:
    """Give a `with` block a function that returns the file's name and checksum, as a Source.

    Unless the file is very large, a second thread computes the checksum while the block runs.
    """
    with ThreadPoolExecutor(1) as beside:
        is_small = path.is_file() and path.stat().st_size <= MAX_HASHED_BESIDE
        if is_small:
            yield beside.submit(source_of, path).result
        else:
            yield partial(source_of, path)


def source_of(path: Path) -> Source:
    """Return a file's name and SHA-256 checksum. A folder's covers its files, sorted by name."""
    digest = hashlib.sha256()
    block = memoryview(bytearray(compressed.BLOCK_BYTES))  # Large, as each waits for the GIL.
    files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    for each in files:
        with each.open("rb") as file:
            while size := file.readinto(block):
                digest.update(block[:size])
    return Source(path.name or path.resolve().name, digest.hexdigest())
