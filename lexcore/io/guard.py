"""Keeps a run from writing over its own inputs, even with force. Each run lists them."""

import os
from contextlib import suppress
from pathlib import Path

from lexcore.errors import LexcoreError

PathLike = str | os.PathLike[str]


def spare_inputs(output: PathLike | None, *inputs: PathLike | None) -> None:
    """Raise an error if writing the path `output` would overwrite one of the paths `inputs`.

    That includes an input under another name, such as a link, and a file that belongs to one, such
    as a map's image. Any argument may be None, which stands for no file.
    """
    identity = None if output is None else _identity(output)
    if identity is None:
        return
    for each in filter(None, inputs):
        if identity in map(_identity, files_of(Path(each))):
            raise LexcoreError(f"{output} is the input itself; choose another name")


def files_of(path: Path) -> list[Path]:
    """Return the paths of all files that are read for the input at `path`.

    For a ROS 2 bag they are all of its folder, and for a ROS map its YAML file and its image. Any
    other input is just one file.
    """
    from lexcore.io import ros_maps

    if path.is_dir():
        return sorted(path.iterdir())
    if path.name == "metadata.yaml" and path.is_file():
        return files_of(path.parent)
    if path.suffix.lower() in ros_maps.SUFFIXES:
        with suppress(LexcoreError, OSError):  # Its reader will say what is wrong with it.
            return [path, ros_maps.image_of(path)]
    return [path]


def _identity(path: PathLike) -> tuple[int, int | str] | None:
    """Return a key that all names of one file share, or None if there is no such file.

    It is the device and the file's number, or its real path on a network drive that gives no
    numbers.
    """
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino or os.path.realpath(path)
