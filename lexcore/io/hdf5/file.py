"""What all of lexcore's HDF5 files share: a format version, checksums, and units.

A `Quantity` is an array, `values`, with the name of its `unit`. A `group` is a folder within an
open HDF5 file, and a dataset is an array in one.
"""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lexcore import __version__
from lexcore._utils.arrays import Quantity
from lexcore.errors import LexcoreError
from lexcore.io.hdf5.seal import has_endless_heap, is_intact, seal
from lexcore.io.output import PathLike, replacing

FORMAT_VERSION = 2
LIBRARY = ("v110", "v110")
"""From version 1.10 on, HDF5 keeps checksums of its own structures, but for its heaps of text."""
IN_USE = ("unable to lock file", "already open for write")
"""HDF5's words. Its error numbers differ from one system to another."""


@contextmanager
def create(path: PathLike, force: bool = False, streamed: bool = False) -> Iterator[h5py.File]:
    """Give a `with` block a new HDF5 file, which appears at `path`, with a checksum, at its end.

    `force` allows an existing file to be replaced. The file is built in memory, since HDF5 can
    crash the process when a write fails. A `streamed` file goes straight to the disk, and its
    caller must see that there is room.
    """
    image = io.BytesIO()
    with replacing(path, force) as temporary:
        with h5py.File(temporary if streamed else image, "w", libver=LIBRARY) as file:
            file.attrs.update(format="lexcore", format_version=FORMAT_VERSION, version=__version__)
            yield file
        if not streamed:
            temporary.write_bytes(image.getbuffer())
        with temporary.open("rb+") as finished:
            seal(finished)


@contextmanager
def opened(path: PathLike) -> Iterator[h5py.File]:
    """Open a lexcore file for a `with` block, after checking its format and for damage.

    The errors that reading a damaged file raises within the block become one clear line.
    """
    Path(path).open("rb").close()  # Python names a missing or forbidden file better than HDF5 does.
    try:
        with h5py.File(path, "r") as file:
            _check(file, Path(path))
            yield file
    except LexcoreError:
        raise
    except (OSError, KeyError, RuntimeError) as error:
        if any(words in str(error) for words in IN_USE):
            raise LexcoreError(
                f"{path} is in use: close it in the program that has it open for writing"
            ) from error
        if "file signature not found" in str(error):
            raise LexcoreError(f"{path} is not an HDF5 file") from error
        raise LexcoreError(f"{path} is damaged: {error}") from error
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise LexcoreError(f"{path} is damaged: its parts do not fit together") from error


def _check(file: h5py.File, path: Path) -> None:
    """Refuse the open `file`, at `path`, if it is damaged, not lexcore's, or of a newer format."""
    intact = is_intact(path)
    if intact is False:
        raise LexcoreError(f"{path} is damaged: its bytes do not match its checksum")
    if not intact and has_endless_heap(path):
        raise LexcoreError(f"{path} is damaged: its texts cannot be read")
    if file.attrs.get("format") != "lexcore":
        raise LexcoreError(f"{path} is an HDF5 file, but lexcore did not write it")
    version = file.attrs["format_version"]
    if version > FORMAT_VERSION:
        raise LexcoreError(
            f"{path} has format version {version}, and this lexcore reads up to "
            f"{FORMAT_VERSION}: upgrade lexcore"
        )
    if not intact:  # Later, h5py would take a member that it cannot open for one that is absent.
        file.visititems(lambda name, member: None)


def write_array(group: h5py.Group, name: str, quantity: Quantity, **options: Any) -> h5py.Dataset:
    """Store an array with its unit as the dataset `name` of `group`, and return the dataset.

    `options` go to h5py's `create_dataset`.
    """
    values = np.asarray(quantity.values)
    if values.dtype.kind in "UOT":
        values = values.astype(h5py.string_dtype())
    elif "chunks" in options or (values.ndim and values.size):
        # The whole file has a checksum too, but this one also serves those who use plain h5py.
        options = {"fletcher32": True} | options
    dataset = group.create_dataset(name, data=values, **options)
    dataset.attrs["unit"] = quantity.unit
    return dataset


def read_array(dataset: h5py.Dataset) -> Quantity:
    """Return a dataset's values and unit, with any text decoded."""
    readable = dataset.asstr() if h5py.check_string_dtype(dataset.dtype) else dataset
    return Quantity(np.asarray(readable[()]), dataset.attrs["unit"])


def write_arrays(group: h5py.Group, arrays: Mapping[str, Quantity]) -> None:
    """Store each array, with its unit, under its name. A name with slashes makes subgroups."""
    for name, quantity in arrays.items():
        write_array(group, name, quantity)


def read_arrays(group: h5py.Group) -> dict[str, Quantity]:
    """Return the values and unit of every dataset below `group`, by its path from there."""
    paths: list[str] = []
    group.visit(paths.append)
    members = {path: group[path] for path in paths}
    datasets = {path: each for path, each in members.items() if isinstance(each, h5py.Dataset)}
    return {path: read_array(dataset) for path, dataset in datasets.items()}
