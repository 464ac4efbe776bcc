"""Finished trials, appended to a file as they arrive.

After a line that names the format, each line is a CRC-32 and JSON: first the fingerprint of the
plan or command, then runs of trials. A torn or damaged line is passed over, and its trials rerun.
"""

import base64
import io
import json
import os
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from lexcore._utils.arrays import Array, Quantity
from lexcore.errors import LexcoreError
from lexcore.io.output import PathLike, lock
from lexcore.parallel.grid import Finished
from lexcore.result import Condition

FORMAT = b"lexcore sweep 1\n"
SYNC_SECONDS = 1.0


def journal_path(output: PathLike) -> Path:
    return Path(f"{os.fspath(output)}.trials")


class Checkpoint:
    """The journal beside `output`, locked. It is removed again if it ends up without trials."""

    def __init__(self, output: PathLike) -> None:
        self.path = journal_path(output)
        self._synced = time.monotonic()
        self._removable = False

    def __enter__(self) -> Self:
        self._file = self.path.open("a+b")
        try:
            lock(self._file, "another run is writing to it")
            if not os.fstat(self._file.fileno()).st_nlink:
                raise LexcoreError(f"another run has just finished with {self.path}")
        except LexcoreError:
            self._file.close()
            raise
        self._removable = not self.path.stat().st_size
        return self

    def __exit__(self, *_: object) -> None:
        if self._removable and os.name == "posix":  # Before the lock is given up.
            self.path.unlink(missing_ok=True)
        with suppress(OSError):  # A full disk has been reported already.
            self._file.close()
        if self._removable and os.name != "posix":
            self.path.unlink(missing_ok=True)

    def read(self) -> tuple[dict[str, Any], list[Finished]]:
        """The fingerprint and the trials that are there."""
        self._file.seek(0)
        if not FORMAT.startswith(self._file.read(len(FORMAT))):
            raise LexcoreError(f"{self.path} is not the journal of a run; move it away")
        records = filter(None, map(_parsed, self._file))
        return next(records, {}), list(map(_decoded, records))

    def start(self, fingerprint: Mapping[str, Any]) -> None:
        """Drop what is there."""
        self._removable = True
        self._file.truncate(0)
        self._write(FORMAT + _line(fingerprint))

    def resume(self) -> None:
        self._write(b"\n")  # It ends a torn line.

    def append(self, finished: Finished) -> None:
        self._removable = False
        self._write(_line(_encoded(finished)))

    def retire(self) -> None:
        """Its trials are safe elsewhere."""
        self._removable = True

    def leave_to_parent(self) -> None:
        """In a fork, whose copy of the file would hold the lock after the parent's death."""
        self._file.raw.close()

    def _write(self, data: bytes) -> None:
        try:
            self._file.write(data)
            self._file.flush()
            if time.monotonic() - self._synced > SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            raise LexcoreError(f"cannot write {self.path}: {error.strerror}") from error


def _line(record: Mapping[str, Any]) -> bytes:
    text = json.dumps(record).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def _parsed(line: bytes) -> Any:
    checksum, _, text = line.removesuffix(b"\n").partition(b" ")
    return json.loads(text) if text and checksum == b"%08x" % zlib.crc32(text) else None


def _encoded(finished: Finished) -> dict[str, Any]:
    first, part = finished
    return {
        "first": first,
        "measures": list(part.measures),
        "values": base64.b64encode(np.array(list(part.measures.values()), "<f8").data).decode(),
        "arrays": {name: [_packed(values), unit] for name, (values, unit) in part.arrays.items()},
        "curves": {name: _packed(values) for name, values in part.curves.items()},
        "settings": dict(part.settings),
    }


def _decoded(record: Mapping[str, Any]) -> Finished:
    names = record["measures"]
    values = np.frombuffer(base64.b64decode(record["values"]), "<f8").reshape(len(names), -1)
    measures = dict(zip(names, values, strict=True))
    arrays = {n: Quantity(_unpacked(text), unit) for n, (text, unit) in record["arrays"].items()}
    curves = {name: _unpacked(text) for name, text in record.get("curves", {}).items()}
    return Finished(
        record["first"], Condition(record.get("settings", {}), measures, arrays, curves)
    )


def _unpacked(text: str) -> Array:
    return np.asarray(np.load(io.BytesIO(base64.b64decode(text))))


def _packed(values: Array) -> str:
    values, file = np.asarray(values), io.BytesIO()
    np.save(file, values.astype(str) if values.dtype == object else values, allow_pickle=False)
    return base64.b64encode(file.getbuffer()).decode()
