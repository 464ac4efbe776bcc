"""One robot's journal, read back as its samples and the host's notes.

A journal is the append-only file of all that the robot sent, and of the host's notes. A `Note` has
a `time` in seconds since 1970, and a dictionary of `facts`. `Samples` is a batch of decoded
readings, and a `Recording` holds them as times, poses, scans and named channels.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lexbridge.decoder import Decoder, Samples
from lexbridge.description import Description
from lexbridge.guiding import notes as guiding
from lexbridge.live import game_log
from lexbridge.recorder.journal import Block, Note, read_journal
from lexcore._utils import progress
from lexcore.errors import LexcoreError
from lexcore.io.robot import Assembler
from lexcore.recording import Recording

MAX_EVENTS = 1000
OPENING_BYTES = 1 << 14
"""The start of a journal, which as a rule holds the notes that say what it is, and their copies."""


class Transcript:
    """Reads the file `journal` as consecutive pieces of a recording, and collects its notes.

    Once `pieces` has been run through, `games` and `routes` hold the notes of any live games or
    told routes, and `decoder` has the counts of frames and losses.
    """

    def __init__(self, journal: Path) -> None:
        noted = first_note(journal, "robot")
        self.decoder = Decoder(Description.model_validate(noted["robot"]) if noted else None)
        self.games = game_log.GameNotes()
        self.routes = guiding.RouteNotes()
        self._journal = journal
        self._handshake_end = noted.get("handshake_end", 0)
        self._facts: dict[str, Any] = {}
        self._events: list[dict[str, Any]] = []
        self._refusal: LexcoreError | None = None

    def pieces(self) -> Iterator[Recording]:
        """Yield the journal's samples as consecutive recordings, and collect its notes.

        A journal without any frame that can be read is refused.
        """
        assembler = None
        for received, notes in self._blocks():
            for note in notes:
                self._sort_note(note)
            for samples in self._decoded(received):
                if self.decoder.frames and self.decoder.description:
                    robot = self.decoder.description.model_dump()
                    assembler = assembler or Assembler(robot)
                    yield replace(assembler.piece(*samples), metadata=self._metadata(robot))
        if not assembler:
            cause = self._refusal or (
                "delete it, and record again"
                if self.decoder.description
                else "the robot's description, at its start, is missing or damaged"
            )
            raise LexcoreError(f"{self._journal} holds no frames that can be read: {cause}")

    def _metadata(self, robot: dict[str, Any]) -> dict[str, Any]:
        """Return the metadata so far: notes, losses, events and the `robot`'s description."""
        counts = {"lost_frames": self.decoder.lost_frames, "resets": self.decoder.resets}
        if self.decoder.scanner:
            counts["lost_lidar_bytes"] = self.decoder.scanner.lost_bytes
        return self._facts | counts | {"robot": robot, "events": self._events}

    def _blocks(self) -> Iterator[Block]:
        """Yield the journal's bytes and notes block by block, with a progress bar."""
        done = 0
        size = self._journal.stat().st_size
        with progress.shown() as bar:
            for block in read_journal(self._journal, self._handshake_end):
                done += len(block.received)
                bar("writing", done, size)
                yield block

    def _sort_note(self, note: Note) -> None:
        """File a note with the games, the routes, the events or the recording's general facts."""
        if game_log.KEY in note.facts:
            self.games.take(note.facts)
        elif guiding.KEY in note.facts:
            self.routes.take(note.facts)
        elif "event" in note.facts:
            if len(self._events) < MAX_EVENTS:
                with suppress(ValueError, OverflowError, OSError):  # Its time is damaged.
                    self._events.append({"time": timestamp(note.time)} | note.facts)
        elif "robot" not in note.facts:
            self._facts |= note.facts

    def _decoded(self, received: bytes) -> Iterator[Samples]:
        """Yield the samples in the bytes `received`, up to any description that is refused.

        That happens if another robot was plugged in. Bisection finds the place, so that all samples
        before it are kept.
        """
        if self._refusal:
            return
        description = self.decoder.description  # Frozen, and slow to copy.
        before = deepcopy(self.decoder, {id(description): description})
        try:
            yield self.decoder.feed(received).samples
        except LexcoreError as error:
            self.decoder = before
            half = len(received) // 2
            if half:
                yield from self._decoded(received[:half])
                yield from self._decoded(received[half:])
            else:
                self._refusal = error


def timestamp(seconds: float) -> str:
    """Write a time, given in seconds since 1970, in ISO 8601 and UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def first_note(journal: Path, fact: str) -> dict[str, Any]:
    """Return the facts of the journal's first note with the key `fact`, or an empty dictionary."""
    with closing(read_journal(journal, size=OPENING_BYTES)) as blocks:
        notes = (note.facts for block in blocks for note in block.notes)
        return next((facts for facts in notes if fact in facts), {})
