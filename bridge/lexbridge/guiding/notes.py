"""Told routes as notes in the leader's journal, and from there into the log.

A `journal` is the append-only file that is kept during a run, and a note is a dictionary of `facts`
in it. Here `facts["guide"]` says what a note holds: the "setup", the times of one drive of the
"lesson", a piece of the "words" or of an "earlier" lesson, or one told "route". The log is the HDF5
file that is made from the journal afterwards. A `Quantity` is an array with its unit.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import h5py

from lexbridge.recorder.journal import Journal
from lexbridge.recorder.pieces import arrays_from, pieces_of
from lexcore._utils.arrays import Quantity
from lexcore.io.hdf5.guide_logs import GuideLog, LoggedRoute, write_guide
from lexcore.io.hdf5.results import write_result

KEY = "guide"
PICTURES_BYTES = 32 << 20


def note_arrays(journal: Journal, kind: str, arrays: Mapping[str, Quantity]) -> None:
    """Write named arrays into the journal, in pieces.

    `kind` is "words" for the vocabulary, or "earlier" for the lesson that this one goes on from.
    """
    for piece in pieces_of(arrays):
        journal.note(guide=kind, text=piece)


class RouteNotes:
    """Collects a journal's notes about a lesson and told routes, and writes them into the log."""

    def __init__(self) -> None:
        self._opening: Mapping[str, Any] = {}
        self._texts = {"words": "", "earlier": ""}
        self._lessons: list[Any] = []
        self._routes: list[LoggedRoute] = []

    @property
    def robots(self) -> int:
        """The number of robots that took part: 2, or 0 if the journal is not one of told routes."""
        return 2 if self._opening else 0

    @property
    def most_bytes(self) -> int:
        """An upper bound on the bytes that `write` adds to the file."""
        return 2 * sum(map(len, self._texts.values())) + 4096 * len(self._routes) + PICTURES_BYTES

    @property
    def unusable(self) -> bool:
        """Whether routes were told whose set-up or words have been lost to damage."""
        return bool(self._routes) and not (self._opening and self._arrays("words"))

    def take(self, facts: Mapping[str, Any]) -> None:
        """Store the `facts` of one note."""
        match facts[KEY]:
            case "setup":
                self._opening = facts
            case "lesson":
                self._lessons.append(facts["spans"])
            case "words" | "earlier" as kind:
                self._texts[kind] += facts["text"]
            case "route":
                self._routes.append(LoggedRoute(**facts["told"]))

    def write(self, file: h5py.File) -> int:
        """Add the routes to a `file` that has the robots' recordings, and return their count.

        The set-up, the lesson and the words are stored too, and the routes' measures as a result in
        the group "run". If the words are lost, no routes are stored.
        """
        from lexcore.experiments.guiding.logged import result_of_log

        words = self._arrays("words")
        routes = self._routes if words else []
        log = GuideLog(
            self._opening["setup"], self._lessons, words, routes, self._arrays("earlier")
        )
        write_guide(file, log)
        if log.routes:
            result = replace(result_of_log(log, file), command=self._opening["command"])
            write_result(file.create_group("run"), result)
        return len(log.routes)

    def _arrays(self, kind: str) -> dict[str, Quantity]:
        """Return the arrays noted as "words" or as "earlier": none, if missing or damaged."""
        with suppress(ValueError):  # There were none, or a piece is lost.
            return arrays_from(self._texts[kind])
        return {}
