"""An append-only file of all that one robot sent, and of the host's notes, with the host's times.

After a line that names the format come records: a mark, the payload's size, that size inverted,
seconds since 1970, and the payload. Frames carry their own checksums. Whatever is not a record is
read as bytes from the robot, so damage costs only the frames that it touches. A note has a checksum
and a number, and is written again further on, so one damaged spot costs no note.
"""

import json
import logging
import os
import struct
import sys
import threading
import time
import zlib
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from lexbridge.description import Description
from lexcore._ext.robots.records import split_records
from lexcore.errors import LexcoreError
from lexcore.io.output import PathLike, lock

log = logging.getLogger(__name__)

FORMAT = b"lexbridge journal 2\n"
FORMAT_1 = b"lexbridge journal 1\n"
SUFFIX = ".journal"
HEADER = struct.Struct("<IIId")
MARKS = RECEIVED, NOTE, FORMAT_1_NOTE = 0x524A4CFE, 0x434A4CFE, 0x4E4A4CFE
NOTE_HEADER = struct.Struct("<II")
"""The note's checksum and number, before its JSON."""
COPY_DISTANCE_BYTES = 4096
"""The distance from a note's end to its copy, which is a disk's sector."""
MAX_BYTES = 1 << 20
"""The largest payload of one record."""
BLOCK = 1 << 22
"""The bytes of a journal that are read at a time."""
SYNC_SECONDS = 1.0
IN_USE = "its recorder is still running"


class JournalError(LexcoreError):
    """The journal can take no more. What it has taken is safe."""


class Note(NamedTuple):
    """Something that the host noted, with its `time` in seconds since 1970."""

    time: float
    facts: dict[str, Any]


class Block(NamedTuple):
    """A stretch of a journal: the bytes `received` from the robot, and the host's notes."""

    received: bytes
    notes: list[Note]


def journal_of(output: PathLike) -> Path:
    """Return the path of the journal from which the recording `output` is made."""
    return Path(f"{os.fspath(output)}{SUFFIX}")


def partner_of(journal: Path) -> Path:
    """Return the path of the second robot's journal, given that of the first robot's."""
    return journal.with_name(f"{journal.name}2")


def is_in_use(journal: Path) -> bool:
    """Whether a recorder has the journal open."""
    try:
        if sys.platform == "win32":
            journal.rename(journal)  # There, a file that is open cannot be renamed.
        with journal.open("rb") as file:
            lock(file, IN_USE)
    except (LexcoreError, PermissionError):
        return True
    return False


class Journal:
    """Writes a new journal at `path`, where no file may exist yet.

    Each record is with the operating system before its method returns.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.failed = False
        self._file = self.path.open("xb", buffering=0)
        lock(self._file, IN_USE)
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._sync, daemon=True)
        self._syncer.start()
        self._size = self._notes = 0
        self._copies: deque[tuple[int, bytes]] = deque()
        """Records to write again, each when the journal has reached that size."""

    def __enter__(self) -> Self:
        """Return this journal, which is already open."""
        return self

    def __exit__(self, *_: object) -> None:
        """Write the copies of notes that are still due, sync the file to the disk, and close it."""
        with suppress(JournalError):
            self._write(b"".join(record for _, record in self._copies))
        self._closing.set()
        self._syncer.join()
        self._file.close()

    def received(self, data: bytes) -> None:
        """Append bytes that came from the robot, and then any copies of notes that are due."""
        self._write(_record(RECEIVED, time.time(), data))
        while self._copies and self._copies[0][0] <= self._size:
            self._write(self._copies.popleft()[1])

    def note(self, **facts: Any) -> None:
        """Append a note of the keyword arguments as JSON, and queue a copy to be written later."""
        when = time.time()
        text = json.dumps(facts).encode()
        check = _checksum(when, self._notes, text)
        record = _record(NOTE, when, NOTE_HEADER.pack(check, self._notes) + text)
        self._write(record)
        self._notes += 1
        self._copies.append((self._size + COPY_DISTANCE_BYTES, record))

    def note_robot(self, description: Description) -> None:
        """Note the robot's description and where the handshake ended, straight after it.

        No frame can be read without the description, so it gets the protection of a note.

        The `description` is the board's list of its channels, with their scales, and of its wheels.
        """
        self.note(robot=description.model_dump(), handshake_end=self._size)

    def _write(self, records: bytes) -> None:
        """Append bytes to the file.

        The first failure raises `JournalError`, and ends all writing.
        """
        if self.failed:  # It is said once, so that the robot can still be stopped.
            return
        if not self._size:
            records = FORMAT + records
        self._size += len(records)
        try:
            while records:
                records = records[self._file.write(records) :]
        except OSError as error:
            self.failed = True
            raise JournalError(f"cannot write {self.path}: {error.strerror}") from error

    def _sync(self) -> None:
        """Force the file onto the disk every SYNC_SECONDS until it is closed, against a power cut.

        This runs in a thread, because a slow disk must not hold up the port.
        """
        closing = False
        while not closing:
            closing = self._closing.wait(SYNC_SECONDS)
            with suppress(OSError):
                os.fsync(self._file.fileno())


def _record(mark: int, when: float, payload: bytes) -> bytes:
    """Return the bytes of one record: its header, and then `payload`.

    `mark` is the kind of record, `RECEIVED` or `NOTE`, and `when` is in seconds since 1970. A
    payload of over `MAX_BYTES` is refused.
    """
    size = len(payload)
    if size > MAX_BYTES:
        raise LexcoreError(f"a journal's record is limited to {MAX_BYTES:,} bytes")
    return HEADER.pack(mark, size, size ^ 0xFFFFFFFF, when) + payload


def _checksum(when: float, number: int, text: bytes) -> int:
    """Return the CRC-32 of a note: of its time `when`, its serial `number` and its JSON `text`.

    It covers the format's line too, so a note shows its format even if that line is damaged.
    """
    return zlib.crc32(FORMAT + struct.pack("<dI", when, number) + text)


def read_journal(path: PathLike, first: int = 0, size: int | None = None) -> Generator[Block]:
    """Yield the journal at `path` in blocks, including a last record that was cut off.

    Each block has the robot's bytes and the host's notes in about `size` bytes of the file, or in
    `BLOCK` bytes if that is None. The robot's bytes before the offset `first` in the file are left
    out, but the notes there are not.

    A journal that is still being written, or is of an unknown format, is refused. Lost notes cause
    a warning.
    """
    with Path(path).open("rb") as file:
        lock(file, IN_USE)
        line = file.read(len(FORMAT))
        known = FORMAT.startswith(line) or line == FORMAT_1
        notes = _Notes()
        rest = b""
        ended = False
        size = size or BLOCK
        while not ended:
            place = file.tell() - len(rest)
            more = file.read(size)
            data = rest + more
            ended = len(more) < size
            received, starts, used = split_records(data, first - place, ended, MARKS, MAX_BYTES)
            for start in starts:
                notes.add(data, start)
            known = known or bool(notes.waiting)  # A note's checksum vouches for the format.
            if not known:
                raise LexcoreError(
                    f"{path} is not a journal that this version of lexbridge can read"
                )
            yield Block(received, notes.take(ended))
            rest = data[used:]
    if notes.lost:
        log.warning("%s is damaged in several places: %d of its notes are lost", path, notes.lost)


class _Notes:
    """Gives each note once and in order, from whichever of its copies is whole."""

    def __init__(self) -> None:
        self.waiting: dict[int, Note] = {}
        self.lost = self._next = 0

    def add(self, data: bytes, start: int) -> None:
        """Store the note whose record is at offset `start` of `data`, if it is whole and new."""
        mark, size, _, when = HEADER.unpack_from(data, start)
        payload = data[start + HEADER.size : start + HEADER.size + size]
        if mark == FORMAT_1_NOTE:
            with suppress(ValueError):  # Cut off, or damaged.
                self.waiting[self._next + len(self.waiting)] = Note(when, json.loads(payload))
        elif len(payload) > NOTE_HEADER.size:
            (check, number) = NOTE_HEADER.unpack_from(payload)
            text = payload[NOTE_HEADER.size :]
            new = number >= self._next and number not in self.waiting
            if new and check == _checksum(when, number, text):
                self.waiting[number] = Note(when, json.loads(text))

    def take(self, ended: bool) -> list[Note]:
        """Remove and return the notes that are next in order.

        Until the journal has `ended`, those after a missing note wait, since its copy may yet come.
        """
        taken = []
        for number in sorted(self.waiting):
            if number > self._next and not ended:
                break
            self.lost += number - self._next
            self._next = number + 1
            taken.append(self.waiting.pop(number))
        return taken
