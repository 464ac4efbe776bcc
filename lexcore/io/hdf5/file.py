"""What all of lexcore's HDF5 files share: a format version, and a unit on every dataset."""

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
from lexcore.io.output import PathLike, replacing

FORMAT_VERSION = 1
LIBRARY = ("v108", "v110")
SMALL_BYTES = 4096
"""Larger arrays of numbers carry HDF5's checksum, which costs about this much space."""


@contextmanager
def create(path: PathLike, force: bool = False, streamed: bool = False) -> Iterator[h5py.File]:
    """The file is built in memory, since HDF5 can crash the process when a write fails.

    A `streamed` file goes straight to the disk, and its caller must see that there is room.
    """
    image = io.BytesIO()
    with replacing(path, force) as temporary:
        # From version 1.8 on, HDF5 keeps checksums of its own structures.
        with h5py.File(temporary if streamed else image, "w", libver=LIBRARY) as file:
            file.attrs.update(format="lexcore", format_version=FORMAT_VERSION, version=__version__)
            yield file
        if not streamed:
            temporary.write_bytes(image.getvalue())


@contextmanager
def opened(path: PathLike) -> Iterator[h5py.File]:
    """A lexcore file of a format that this version knows."""
    Path(path).open("rb").close()  # Python names a missing or forbidden file better than HDF5 does.
    if not h5py.is_hdf5(path):
        raise LexcoreError(f"{path} is not an HDF5 file")
    try:
        with h5py.File(path, "r") as file:
            if file.attrs.get("format") != "lexcore":
                raise LexcoreError(f"{path} is an HDF5 file, but lexcore did not write it")
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise LexcoreError(
                    f"{path} has format version {version}, and this lexcore reads up to "
                    f"{FORMAT_VERSION}: upgrade lexcore"
                )
            yield file
    except LexcoreError:
        raise
    except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise LexcoreError(f"{path} is damaged: {error}") from error


def write_array(group: h5py.Group, name: str, quantity: Quantity, **options: Any) -> h5py.Dataset:
    values = np.asarray(quantity.values)
    if values.dtype.kind in "UOT":
        values = values.astype(h5py.string_dtype())
    elif "chunks" in options or values.nbytes > SMALL_BYTES:
        options = {"fletcher32": True} | options
    dataset = group.create_dataset(name, data=values, **options)
    dataset.attrs["unit"] = quantity.unit
    return dataset


def read_array(dataset: h5py.Dataset) -> Quantity:
    readable = dataset.asstr() if h5py.check_string_dtype(dataset.dtype) else dataset
    return Quantity(np.asarray(readable[()]), dataset.attrs["unit"])


def write_arrays(group: h5py.Group, arrays: Mapping[str, Quantity]) -> None:
    for name, quantity in arrays.items():
        write_array(group, name, quantity)


def read_arrays(group: h5py.Group) -> dict[str, Quantity]:
    """Every dataset below `group`, by its path from there."""
    paths: list[str] = []
    group.visit(paths.append)
    members = {path: group[path] for path in paths}
    return {path: read_array(m) for path, m in members.items() if isinstance(m, h5py.Dataset)}
