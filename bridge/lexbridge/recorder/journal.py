"""An append-only file of all that one robot sent, and of the host's notes, with the host's times.

After a line that names the format come records: a mark, the payload's size, that size inverted,
seconds since 1970, and the payload. Frames carry their own checksums. Whatever is not a record is
read as bytes from the robot, so damage costs only the frames that it touches.
"""

import json
import os
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from lexbridge.decoder import uint_at
from lexcore._utils.arrays import Array
from lexcore._utils.jit import kernel
from lexcore.errors import LexcoreError
from lexcore.io.output import PathLike, lock

FORMAT = b"lexbridge journal 1\n"
SUFFIX = ".journal"
HEADER = struct.Struct("<IIId")
HEADER_SIZE = HEADER.size
RECEIVED, NOTE = 0x524A4CFE, 0x4E4A4CFE
MAX_BYTES = 1 << 20
"""In one record."""
BLOCK = 1 << 22
SYNC_SECONDS = 1.0
IN_USE = "its recorder is still running"


class JournalError(LexcoreError):
    """The journal can take no more. What it has taken is safe."""


class Note(NamedTuple):
    time: float
    facts: dict[str, Any]


class Block(NamedTuple):
    """Some records. To place a note among the samples, put the decoder's `frames` in it."""

    received: bytes
    notes: list[Note]


def journal_of(output: PathLike) -> Path:
    return Path(f"{os.fspath(output)}{SUFFIX}")


def partner_of(journal: Path) -> Path:
    """Where two robots play, the second one's journal."""
    return journal.with_name(f"{journal.name}2")


class Journal:
    """A new journal. Each record is with the operating system before its method returns."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.failed = False
        self._file = self.path.open("xb", buffering=0)
        lock(self._file, IN_USE)
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._sync, daemon=True)
        self._syncer.start()
        self._unwritten = FORMAT

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._syncer.join()
        self._file.close()

    def received(self, data: bytes) -> None:
        self._append(RECEIVED, data)

    def note(self, **facts: Any) -> None:
        self._append(NOTE, json.dumps(facts).encode())

    def _append(self, mark: int, payload: bytes) -> None:
        if self.failed:  # It is said once, so that the robot can still be stopped.
            return
        if (size := len(payload)) > MAX_BYTES:
            raise LexcoreError(f"a journal's record is limited to {MAX_BYTES:,} bytes")
        self._unwritten += HEADER.pack(mark, size, size ^ 0xFFFFFFFF, time.time()) + payload
        try:
            while self._unwritten:
                self._unwritten = self._unwritten[self._file.write(self._unwritten) :]
        except OSError as error:
            self.failed = True
            raise JournalError(f"cannot write {self.path}: {error.strerror}") from error

    def _sync(self) -> None:
        """Against a power cut. It has a thread, because a slow disk must not hold up the port."""
        closing = False
        while not closing:
            closing = self._closing.wait(SYNC_SECONDS)
            with suppress(OSError):
                os.fsync(self._file.fileno())


def read_journal(path: PathLike) -> Iterator[Block]:
    """The journal in blocks of bounded size. A last record that was cut off counts as it is."""
    with Path(path).open("rb") as file:
        lock(file, IN_USE)
        if not FORMAT.startswith(file.read(len(FORMAT))):
            raise LexcoreError(f"{path} is not a journal that this version of lexbridge can read")
        rest, ended = b"", False
        while not ended:
            data = rest + (more := file.read(BLOCK))
            ended = not more
            received, starts, used = _split(np.frombuffer(data, np.uint8), ended)
            yield Block(received.tobytes(), list(_notes(data, starts.tolist())))
            rest = data[used:]


def _notes(data: bytes, starts: list[int]) -> Iterator[Note]:
    for start in starts:
        _, size, _, when = HEADER.unpack_from(data, start)
        with suppress(ValueError):  # Cut off, or damaged.
            yield Note(when, json.loads(data[start + HEADER_SIZE : start + HEADER_SIZE + size]))


@kernel()
def _split(data: Array, ended: bool) -> tuple[Array, Array, int]:
    """The robot's bytes, where notes start, and how much of `data` is dealt with."""
    received = np.empty(len(data), np.uint8)
    notes = np.empty(len(data) // HEADER_SIZE, np.int64)
    at = filled = count = 0
    while at + HEADER_SIZE <= len(data):
        mark, size = uint_at(data, at, 4), uint_at(data, at + 4, 4)
        if mark in (RECEIVED, NOTE) and size == uint_at(data, at + 8, 4) ^ 0xFFFFFFFF <= MAX_BYTES:
            start, end = at + HEADER_SIZE, at + HEADER_SIZE + size
            if end > len(data) and not ended:
                break
        else:
            mark, start, end = RECEIVED, at, at + 1
        if mark == NOTE:
            notes[count] = at
            count += 1
        else:
            payload, place = data[start:end], received[filled:]
            for n in range(len(payload)):
                place[n] = payload[n]
            filled += len(payload)
        at = end
    return received[:filled], notes[:count], at
