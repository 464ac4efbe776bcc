"""From a journal to its HDF5 recording: the one way in which that is made, at a stop or a crash.

A journal is the append-only file of all that a robot sent, and of the host's notes. A `transcript`
reads it back as pieces, each a `Recording` of some successive samples. `output` is the HDF5 file to
be made, and `force` allows it to replace one that exists.
"""

import errno
import glob
import logging
import os
import shutil
import sys
import tempfile
import zlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import h5py

from lexbridge.guiding.notes import RouteNotes
from lexbridge.live.game_log import GameNotes
from lexbridge.recorder.journal import SUFFIX, journal_of, partner_of
from lexbridge.recorder.transcript import Transcript, first_note
from lexcore.errors import LexcoreError
from lexcore.io.guard import spare_inputs
from lexcore.io.hdf5.file import create, opened
from lexcore.io.hdf5.guide_logs import RECORDINGS
from lexcore.io.hdf5.live_games import robot_group
from lexcore.io.hdf5.recordings import CHUNK_BYTES, write_recording
from lexcore.io.output import NO_ROOM, PathLike, check_output
from lexcore.recording import Recording

log = logging.getLogger(__name__)

SPARE_BYTES = 1 << 20
CHECKED_ROWS = 1 << 17


class Summary(NamedTuple):
    """What a finished file holds. A gap is a place where the samples do not follow on."""

    path: Path
    frames: int
    lost_frames: int
    gaps: int
    seconds: float
    games: int | None = None
    """The games in a live log. Its frames and seconds are the first robot's, its losses both's."""
    partner_lost_frames: int | None = None
    routes: int | None = None
    """The routes in a log of told routes, which counts frames and losses as a live log does."""

    def __str__(self) -> str:
        """Return one line with the file's path and its counts, as the commands print it."""
        games = "" if self.games is None else f"{_counted(self.games, 'game')}, "
        routes = "" if self.routes is None else f"{_counted(self.routes, 'route')}, "
        lost = f"{self.lost_frames:,} lost"
        if self.partner_lost_frames:
            lost += f" ({self.partner_lost_frames:,} by the second robot)"
        return (
            f"{self.path}: {games}{routes}{self.frames:,} frames over {self.seconds:,.1f} s, "
            f"{lost}, {_counted(self.gaps, 'gap')}"
        )


def _counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 gap" or "2 gaps"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def recover(path: PathLike, output: PathLike | None = None, force: bool = False) -> Summary:
    """Make the HDF5 file from the journal that an interrupted run has left.

    `path` names the recording or its journal. The file is written at `output`, by default where it
    was meant to be, and `force` allows it to replace another.
    """
    intended = Path(str(path).removesuffix(SUFFIX))
    journal = journal_of(intended)
    output = Path(output or intended)
    if not journal.is_file():
        finished = f": the recording {intended} is finished" if intended.is_file() else ""
        raise LexcoreError(f"there is no {journal}{finished}")
    if output.resolve() == journal.resolve():
        raise LexcoreError(f"{output} is the journal itself; name another file")
    spare_inputs(output, journal, partner_of(journal))
    force = force or _is_from(output, first_note(journal, "started").get("started"))
    check_output(output, force)
    for unfinished in output.parent.glob(f".{'[0-9a-f]' * 8}.{glob.escape(output.name)}"):
        unfinished.unlink()
    return finish(journal, output, force)


def finish(journal: Path, output: Path, force: bool = False) -> Summary:
    """Write the file `output` from a `journal`, read it back, and only then delete the journal.

    The file gets the robot's recording and, if games were played or routes told, those and any
    second robot's recording. The journal is kept if their set-up is damaged, with a warning, or if
    the disk is full or the file does not read back, with an error. Returns the file's counts.
    """
    first = Transcript(journal)
    counts: dict[str, int] = {}
    _check_room(output, journal, 0)
    with create(output, force, streamed=True) as file:
        # Only once the first robot's journal has been read is it known what else there is.
        robots = [_WrittenRecording(first, file, robot_group(0), output, journal)]
        if first.games.robots > 1 or first.routes.robots:
            group = RECORDINGS[1] if first.routes.robots else robot_group(1)
            robots.append(
                _WrittenRecording(Transcript(partner_of(journal)), file, group, output, journal)
            )
        noted: dict[str, GameNotes | RouteNotes] = {"games": first.games, "routes": first.routes}
        for what, notes in noted.items():
            if notes.robots:
                _check_room(output, journal, notes.most_bytes)
                counts[what] = notes.write(file)
    with h5py.File(output) as file:
        if not all(robot.reads_back(file) for robot in robots):
            raise LexcoreError(f"{output} did not read back as written; {journal} is kept")
    damaged = [what for what, notes in noted.items() if notes.unusable]
    if damaged:
        log.warning(
            "the %s' set-up is damaged, so %s has none; %s is kept", damaged[0], output, journal
        )
    else:
        journal.unlink()
        partner_of(journal).unlink(missing_ok=True)
    return Summary(
        output,
        frames=first.decoder.frames,
        lost_frames=sum(robot.lost_frames for robot in robots),
        gaps=sum(robot.gaps for robot in robots),
        seconds=first.decoder.seconds,
        partner_lost_frames=robots[1].lost_frames if robots[1:] else None,
        **counts,
    )


class _WrittenRecording:
    """Writes one robot's `transcript` into a `group` of `file`, and keeps checksums of it.

    `output` and `journal` are the paths that are named if the disk is full.
    """

    def __init__(
        self, transcript: Transcript, file: h5py.File, group: str, output: Path, journal: Path
    ) -> None:
        self._group = group
        self.gaps = 0
        self._checksums: dict[str, int] = defaultdict(int)
        pieces = (self._account_for(piece, output, journal) for piece in transcript.pieces())
        write_recording(file.create_group(group), pieces)
        self._frames = transcript.decoder.frames
        self.lost_frames = transcript.decoder.lost_frames

    def reads_back(self, file: h5py.File) -> bool:
        """Return whether the reopened `file` has all the frames and channel values written."""
        group = file[self._group]
        stored = {name: _checksum(group["channels"][name]) for name in self._checksums}
        return stored == self._checksums and len(group["times"]) == self._frames

    def _account_for(self, piece: Recording, output: Path, journal: Path) -> Recording:
        """Add `piece` to the checksums and the count of gaps, and return it unchanged.

        It first raises an error if the disk that holds `output` has no room for the piece. That
        error tells the user to recover `journal`.
        """
        # A row has a time, a pose and the like, each channel, and a scan.
        # Each dataset may also begin a chunk.
        rows = len(piece)
        channels = len(piece.channels)
        chunks = min(8 * rows, CHUNK_BYTES) * (channels + 8)
        scan_bytes = piece.scans.ranges.nbytes + CHUNK_BYTES if piece.scans else 0
        _check_room(output, journal, rows * (48 + 8 * channels) + scan_bytes + chunks)
        for name, (values, _) in piece.channels.items():
            self._checksums[name] = zlib.crc32(values.data, self._checksums[name])
        self.gaps += len(piece.gaps)
        return piece


def _is_from(output: Path, started: str | None) -> bool:
    """Return whether the file `output` was made from the journal with the timestamp `started`.

    That happens if a crash came after the file was written, and before its journal was deleted.
    """
    with suppress(LexcoreError, OSError), opened(output) as file:
        return bool(started) and f'"started": "{started}"' in file["recording"].attrs["metadata"]
    return False


def _check_room(output: Path, journal: Path, size: int) -> None:
    """Raise an error that says how to recover `journal`, unless `output` can grow by `size` bytes.

    HDF5 does not survive a full disk, so it must never meet one.
    """
    size += SPARE_BYTES
    try:
        if shutil.disk_usage(output.parent).free < size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if sys.platform == "linux":  # Only trying finds a quota.
            with tempfile.TemporaryFile(dir=output.parent) as trial:
                os.posix_fallocate(trial.fileno(), 0, size)
    except OSError as error:
        if error.errno in NO_ROOM:
            cause = f"cannot write {output}: {error.strerror}"
            raise LexcoreError(f"{cause}; {recovery_advice(journal)}") from None


def recovery_advice(journal: Path) -> str:
    """Return the advice that tells a user with a full disk how to finish the recording."""
    return f"all that was recorded is safe: make room, then run lexbridge recover {journal}"


def _checksum(rows: h5py.Dataset) -> int:
    """Return the CRC-32 of a dataset's values, which are read a block at a time."""
    checksum = 0
    for start in range(0, len(rows), CHECKED_ROWS):
        checksum = zlib.crc32(rows[start : start + CHECKED_ROWS], checksum)
    return checksum
