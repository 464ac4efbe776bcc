"""From a journal to its HDF5 recording: the one way in which that is made, at a stop or a crash."""

import errno
import glob
import logging
import os
import shutil
import sys
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import h5py

from lexbridge.decoder import Decoder, Samples
from lexbridge.description import Description
from lexbridge.guiding import notes as guiding
from lexbridge.live.game_log import KEY, GameNotes
from lexbridge.recorder.journal import SUFFIX, Note, journal_of, partner_of, read_journal
from lexcore._utils import progress
from lexcore.errors import LexcoreError
from lexcore.io.hdf5.file import create, opened
from lexcore.io.hdf5.guide_logs import RECORDINGS
from lexcore.io.hdf5.live_games import robot_group
from lexcore.io.hdf5.recordings import CHUNK_BYTES, write_recording
from lexcore.io.output import NO_ROOM, PathLike, check_output
from lexcore.io.robot import Assembler
from lexcore.recording import Recording

log = logging.getLogger(__name__)

MAX_EVENTS = 1000
OPENING_BYTES = 1 << 14
"""Of a journal: as a rule, they hold the notes that say what it is, and their copies."""
SPARE_BYTES = 1 << 20
CHECKED_ROWS = 1 << 17


class Summary(NamedTuple):
    path: Path
    frames: int
    lost_frames: int
    gaps: int
    seconds: float
    games: int | None = None
    """Of a live log. Its `frames` and `seconds` are its first robot's; its losses are both's."""
    partner_lost_frames: int | None = None
    routes: int | None = None
    """Of a log of told routes, which counts its frames and losses as a live log does."""

    def __str__(self) -> str:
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
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def recover(path: PathLike, output: PathLike | None = None, force: bool = False) -> Summary:
    """Finish the recording `path` (or that of the journal `path`), there or at `output`."""
    intended = Path(str(path).removesuffix(SUFFIX))
    journal, output = journal_of(intended), Path(output or intended)
    if not journal.is_file():
        finished = f": the recording {intended} is finished" if intended.is_file() else ""
        raise LexcoreError(f"there is no {journal}{finished}")
    if output.resolve() == journal.resolve():
        raise LexcoreError(f"{output} is the journal itself; name another file")
    force = force or _is_from(output, _first_note(journal, "started").get("started"))
    check_output(output, force)
    for unfinished in output.parent.glob(f".{'[0-9a-f]' * 8}.{glob.escape(output.name)}"):
        unfinished.unlink()
    return finish(journal, output, force)


def finish(journal: Path, output: Path, force: bool = False) -> Summary:
    """Write the recording or the live log, read it back, and only then delete the journal."""
    checksums: dict[str, int] = defaultdict(int)
    decoders: dict[str, Decoder] = {}

    def watched(transcript: Transcript, group: str) -> Iterator[Recording]:
        for piece in transcript.pieces():
            chunks = min(8 * len(piece), CHUNK_BYTES) * (len(piece.channels) + 8)
            _check_room(output, journal, len(piece) * (48 + 12 * len(piece.channels)) + chunks)
            for name, (values, _) in piece.channels.items():
                path = f"{group}/channels/{name}"
                checksums[path] = zlib.crc32(values.data, checksums[path])
            yield piece
        decoders[group] = transcript.decoder

    first, games, routes = Transcript(journal), None, None
    _check_room(output, journal, 0)
    with create(output, force, streamed=True) as file:
        write_recording(file.create_group(robot_group(0)), watched(first, robot_group(0)))
        if first.games.robots > 1 or first.routes.robots:
            group = RECORDINGS[1] if first.routes.robots else robot_group(1)
            write_recording(
                file.create_group(group), watched(Transcript(partner_of(journal)), group)
            )
        if first.routes.robots:
            _check_room(output, journal, first.routes.most_bytes)
            routes = first.routes.write(file)
        if first.games.robots:
            _check_room(output, journal, first.games.most_bytes)
            games = first.games.write(file)
    with h5py.File(output) as file:
        stored = {path: _checksum(file[path]) for path in checksums}
        whole = all(len(file[group]["times"]) == each.frames for group, each in decoders.items())
        if stored != checksums or not whole:
            raise LexcoreError(f"{output} did not read back as written; {journal} is kept")
        gaps = sum(len(file[group]["gaps"]) for group in decoders)
    if first.games.unusable:
        log.warning("the games' set-up is damaged, so %s has none; %s is kept", output, journal)
    elif first.routes.unusable:
        log.warning("the routes' set-up is damaged, so %s has none; %s is kept", output, journal)
    else:
        journal.unlink()
        partner_of(journal).unlink(missing_ok=True)
    decoder, lost = first.decoder, [each.lost_frames for each in decoders.values()]
    summary = Summary(output, decoder.frames, sum(lost), gaps, decoder.seconds, games, *lost[1:])
    return summary._replace(routes=routes)


class Transcript:
    """One robot's journal, read as the pieces that `write_recording` takes."""

    def __init__(self, journal: Path) -> None:
        noted = _first_note(journal, "robot")
        self.decoder = Decoder(Description.model_validate(noted["robot"]) if noted else None)
        self.games, self.routes = GameNotes(), guiding.RouteNotes()
        self._journal, self._handshake_end = journal, noted.get("handshake_end", 0)
        self._facts: dict[str, Any] = {}
        self._events: list[dict[str, Any]] = []
        self._refusal: LexcoreError | None = None

    def pieces(self) -> Iterator[Recording]:
        assembler = None
        done, size = 0, self._journal.stat().st_size
        for received, notes in read_journal(self._journal, self._handshake_end):
            progress.report("writing", done := done + len(received), size)
            for note in notes:
                self._take(note)
            for samples in self._decoded(received):
                if self.decoder.frames and self.decoder.description:
                    robot = self.decoder.description.model_dump()
                    assembler = assembler or Assembler(robot)
                    facts = self._facts | {
                        "lost_frames": self.decoder.lost_frames,
                        "resets": self.decoder.resets,
                        "robot": robot,
                        "events": self._events,
                    }
                    yield replace(assembler.piece(*samples), metadata=facts)
        progress.report("writing", size, size)
        if not assembler:
            cause = self._refusal or (
                "delete it, and record again"
                if self.decoder.description
                else "the robot's description, at its start, is missing or damaged"
            )
            raise LexcoreError(f"{self._journal} holds no frames that can be read: {cause}")

    def _take(self, note: Note) -> None:
        if KEY in note.facts:
            self.games.take(note.facts)
        elif guiding.KEY in note.facts:
            self.routes.take(note.facts)
        elif "event" not in note.facts:
            self._facts |= {} if "robot" in note.facts else note.facts
        elif len(self._events) < MAX_EVENTS:
            with suppress(ValueError, OverflowError, OSError):
                self._events.append({"time": timestamp(note.time)} | note.facts)

    def _decoded(self, received: bytes) -> Iterator[Samples]:
        """If another robot was plugged in, halving finds where; all before that is kept."""
        if self._refusal:
            return
        description = self.decoder.description  # Frozen, and slow to copy.
        before = deepcopy(self.decoder, {id(description): description})
        try:
            yield self.decoder.feed(received).samples
        except LexcoreError as error:
            self.decoder = before
            if half := len(received) // 2:
                yield from self._decoded(received[:half])
                yield from self._decoded(received[half:])
            else:
                self._refusal = error


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _first_note(journal: Path, fact: str) -> dict[str, Any]:
    """The facts of the first note that has this one, or none."""
    with closing(read_journal(journal, size=OPENING_BYTES)) as blocks:
        notes = (note.facts for block in blocks for note in block.notes)
        return next((facts for facts in notes if fact in facts), {})


def _is_from(output: Path, started: str | None) -> bool:
    """Whether the crash came after this file was written from the journal `started` then."""
    with suppress(LexcoreError, OSError), opened(output) as file:
        return bool(started) and f'"started": "{started}"' in file["recording"].attrs["metadata"]
    return False


def _check_room(output: Path, journal: Path, size: int) -> None:
    """HDF5 does not survive a full disk, so it must never meet one."""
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
            raise LexcoreError(f"{cause}; {rescue(journal)}") from None


def rescue(journal: Path) -> str:
    return f"all that was recorded is safe: make room, then run lexbridge recover {journal}"


def _checksum(rows: h5py.Dataset) -> int:
    checksum = 0
    for start in range(0, len(rows), CHECKED_ROWS):
        checksum = zlib.crc32(rows[start : start + CHECKED_ROWS], checksum)
    return checksum
