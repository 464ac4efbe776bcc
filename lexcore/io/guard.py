"""Keeps a command from writing over any file that it reads, however it came to read it.

Python reports each file that is opened to its audit hooks. So no command lists its inputs, and
those that only another input names, such as a sweep's logs or a map's image, are covered too.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lexcore.errors import LexcoreError

PathLike = str | os.PathLike[str]
Identity = tuple[int, int | str]


@dataclass
class _Files:
    """Those that the running command has met, and that existed then."""

    inputs: set[Identity] = field(default_factory=set)
    outputs: dict[Identity, PathLike] = field(default_factory=dict)
    released: set[Identity] = field(default_factory=set)

    def check(self, file: Identity) -> None:
        if file in self.inputs and file in self.outputs and file not in self.released:
            raise _refusal(self.outputs[file])


_guards: list[_Files] = []


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """In this block, a file that is both read and claimed is refused at the second of the two."""
    _listen()
    _guards.append(_Files())
    try:
        yield
    finally:
        _guards.pop()


def claim(output: PathLike) -> None:
    """This file is going to be replaced."""
    if _guards and (file := _identity(output)):
        _guards[-1].outputs[file] = output
        _guards[-1].check(file)


def release(path: PathLike) -> None:
    """This file may be both read and replaced: the command made it, or goes on with it."""
    if _guards and (file := _identity(path)):
        files = _guards[-1]
        files.released.add(file)
        # The number of the file that it replaced may now be given to another.
        files.outputs = {each: name for each, name in files.outputs.items() if name != path}


def spare_inputs(output: PathLike, *inputs: PathLike) -> None:
    """For a Python function that is given its inputs and its output, and so has no guard."""
    if (file := _identity(output)) and file in map(_identity, inputs):
        raise _refusal(output)


@cache
def _listen() -> None:
    sys.addaudithook(_audit)  # A hook cannot be removed.


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _guards:
        path, _, flags = arguments
        reading = not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR)
        if reading and (file := _identity(path)):
            _guards[-1].inputs.add(file)
            _guards[-1].check(file)


def _identity(path: PathLike) -> Identity | None:
    """The same for all of a file's names. Some network drives give no file numbers."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino or os.path.realpath(path)


def _refusal(output: PathLike) -> LexcoreError:
    return LexcoreError(f"{output} is the input itself; choose another name")
