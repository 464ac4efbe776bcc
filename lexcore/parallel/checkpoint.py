"""Finished trials, appended to a file as they arrive.

After a line that names the format, each line is a CRC-32 and JSON: first the fingerprint of the
plan or command, then runs of trials. A torn or damaged line is passed over, and its trials rerun.
"""

import base64
import io
import json
import math
import os
import time
import zlib
from collections.abc import Iterator, Mapping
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
        self._synced = -math.inf
        self._worthless = False

    def __enter__(self) -> Self:
        self._file = self.path.open("a+b")
        try:
            lock(self._file, "another run is writing to it")
            if not os.fstat(self._file.fileno()).st_nlink:
                raise LexcoreError(f"another run has just finished with {self.path}")
        except LexcoreError:
            self._file.close()
            raise
        self._worthless = not self.path.stat().st_size
        return self

    def __exit__(self, *_: object) -> None:
        if self._worthless and os.name == "posix":  # Before the lock is given up.
            self.path.unlink(missing_ok=True)
        with suppress(OSError):  # A full disk has been reported already.
            self._file.close()
        if self._worthless and os.name != "posix":
            self.path.unlink(missing_ok=True)

    def resume(self, fingerprint: Mapping[str, Any], force: bool) -> Iterator[Finished]:
        """The trials that are there. With `force`, those of another plan are dropped."""
        self._file.seek(0)
        if not FORMAT.startswith(self._file.read(len(FORMAT))):
            raise LexcoreError(f"{self.path} is not the journal of a run; move it away")
        records = filter(None, map(_parsed, self._file))
        earlier: dict[str, Any] = next(records, {})
        kept = 0
        changed = [name for name, value in fingerprint.items() if earlier.get(name) != value]
        for record in records:
            if changed and force:
                break
            if changed:
                raise LexcoreError(
                    f"{self.path} holds an unfinished run that differs in its "
                    f"{' and '.join(changed)}: undo the change to resume it, choose another "
                    "output to keep it, or drop its trials with --force"
                )
            kept += 1
            yield _decoded(record)
        if kept:
            self._write(b"\n")  # It ends a torn line.
        else:
            self._worthless = True
            self._file.truncate(0)
            self._write(FORMAT + _line(fingerprint))

    def append(self, finished: Finished) -> None:
        self._worthless = False
        self._write(_line(_encoded(finished)))

    def retire(self) -> None:
        """Its trials are safe elsewhere."""
        self._worthless = True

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
