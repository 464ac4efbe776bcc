"""The journal: a file to which finished trials are appended, so that a killed run can resume.

After a line that names the format, each line is a CRC-32 and JSON: first the fingerprint of the
plan or command, then runs of trials. A torn or damaged line is passed over, and its trials rerun.
The *fingerprint* holds all that decides the run's numbers, such as its settings and seed.

A `Finished` is some consecutive trials of one condition: the number of the first, and their
measures, arrays and curves. `output` is the path at which the whole run is to be stored.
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
"""The least time between two flushes to the disk."""


def journal_path(output: PathLike) -> Path:
    """Return the path of the journal for a run that will be saved as `output`."""
    return Path(f"{os.fspath(output)}.trials")


class Checkpoint:
    """The journal beside `output`, locked. It is removed again if it ends up without trials."""

    def __init__(self, output: PathLike) -> None:
        """Note the journal's path, beside the run's file `output`. Only `with` opens it."""
        self.path = journal_path(output)
        self._synced = time.monotonic()
        self._removable = False

    def __enter__(self) -> Self:
        """Open or create the journal and lock it, or refuse if another run holds it."""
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
        """Close the journal, and delete it if it holds no trials that are still needed."""
        if self._removable and os.name == "posix":  # Before the lock is given up.
            self.path.unlink(missing_ok=True)
        with suppress(OSError):  # A full disk has been reported already.
            self._file.close()
        if self._removable and os.name != "posix":
            self.path.unlink(missing_ok=True)

    def read(self) -> tuple[dict[str, Any], list[Finished]]:
        """Return the stored fingerprint, and the finished trials. Both are empty in a new journal.

        Damaged lines are skipped. A file that does not begin as a journal does is refused.
        """
        self._file.seek(0)
        if not FORMAT.startswith(self._file.read(len(FORMAT))):
            raise LexcoreError(f"{self.path} is not the journal of a run; move it away")
        records = filter(None, map(_parse_line, self._file))
        return next(records, {}), list(map(_from_record, records))

    def start(self, fingerprint: Mapping[str, Any]) -> None:
        """Empty the journal, and begin it anew for the run with this `fingerprint`."""
        self._removable = True
        self._file.truncate(0)
        self._write(FORMAT + _checked_line(fingerprint))

    def resume(self) -> None:
        """Prepare to append to an existing journal, by ending any line that a crash cut short."""
        self._write(b"\n")

    def append(self, finished: Finished) -> None:
        """Add some finished trials to the journal, as one line."""
        self._removable = False
        self._write(_checked_line(_to_record(finished)))

    def retire(self) -> None:
        """Mark the journal for deletion when it is closed, since its trials are saved elsewhere."""
        self._removable = True

    def leave_to_parent(self) -> None:
        """In a forked worker, close the inherited copy of the journal's file, without flushing it.

        That copy would otherwise keep the file locked if the parent process died.
        """
        self._file.raw.close()

    def _write(self, data: bytes) -> None:
        """Append `data`, and force it onto the disk if that was last done over a second ago."""
        try:
            self._file.write(data)
            self._file.flush()
            if time.monotonic() - self._synced > SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            raise LexcoreError(f"cannot write {self.path}: {error.strerror}") from error


def _checked_line(record: Mapping[str, Any]) -> bytes:
    """Return `record` as one line of the journal: its CRC-32 in hex, a space, and its JSON."""
    text = json.dumps(record).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def _parse_line(line: bytes) -> Any:
    """Return the record in one line of the journal, or None if its checksum does not match."""
    checksum, _, text = line.removesuffix(b"\n").partition(b" ")
    return json.loads(text) if text and checksum == b"%08x" % zlib.crc32(text) else None


def _to_record(finished: Finished) -> dict[str, Any]:
    """Return the `finished` trials as a dict that JSON can hold, with the arrays in base64.

    Its "values" are the measures, as little-endian float64 of shape (measures, trials).
    """
    first, part = finished
    return {
        "first": first,
        "measures": list(part.measures),
        "values": base64.b64encode(np.array(list(part.measures.values()), "<f8").data).decode(),
        "arrays": {
            name: [_array_to_text(values), unit] for name, (values, unit) in part.arrays.items()
        },
        "curves": {name: _array_to_text(values) for name, values in part.curves.items()},
        "settings": dict(part.settings),
    }


def _from_record(record: Mapping[str, Any]) -> Finished:
    """Return the finished trials that `_to_record` encoded in the dict `record`."""
    names = record["measures"]
    values = np.frombuffer(base64.b64decode(record["values"]), "<f8").reshape(len(names), -1)
    measures = dict(zip(names, values, strict=True))
    arrays = {
        n: Quantity(_array_from_text(text), unit) for n, (text, unit) in record["arrays"].items()
    }
    curves = {name: _array_from_text(text) for name, text in record.get("curves", {}).items()}
    return Finished(
        record["first"], Condition(record.get("settings", {}), measures, arrays, curves)
    )


def _array_from_text(text: str) -> Array:
    """Decode an array from the base64 text of a NumPy .npy file."""
    return np.asarray(np.load(io.BytesIO(base64.b64decode(text))))


def _array_to_text(values: Array) -> str:
    """Return the array `values` as the base64 text of a NumPy .npy file, without any pickle."""
    values, file = np.asarray(values), io.BytesIO()
    np.save(file, values.astype(str) if values.dtype == object else values, allow_pickle=False)
    return base64.b64encode(file.getbuffer()).decode()
