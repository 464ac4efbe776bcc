"""Bytes as text, the same for every reader: UTF-8, UTF-16 or Windows-1252."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from lexcore.errors import LexcoreError

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
"""A few names and units are too little to tell further code pages apart by."""
START_BYTES = 1 << 12
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def decode(data: bytes) -> str:
    """Decode `data` in the encoding that it seems to have, and replace any invalid bytes."""
    return data.decode(_encoding(data), "replace")


def as_utf8(data: bytes) -> bytes:
    """Return text in any of the ENCODINGS as UTF-8, for a parser that takes bytes."""
    return data if _is_ascii(data) else decode(data).encode()


def as_utf8_blocks(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Convert a log's successive `blocks` to UTF-8, since the whole may not fit in memory.

    The log's start decides its encoding. That is enough, as the data in a log is all ASCII.
    """
    first = next(blocks, b"")
    start = first[:START_BYTES]
    if _is_ascii(start):
        return chain([first], blocks)
    return map(str.encode, codecs.iterdecode(chain([first], blocks), _encoding(start), "replace"))


def printable(text: str) -> str:
    """Return `text` with its control codes written as escapes, so that it is safe to print.

    Such codes could move a terminal's cursor or change its colours. Line ends and tabs stay.
    """
    return _CONTROL.sub(lambda code: ascii(code[0])[1:-1], text)


def read_text(path: Path, max_bytes: int, what: str) -> str:
    """Read and decode a small file that a person typed, and refuse one of over `max_bytes`.

    `what` names the kind of file in that error, as in "a pin map".
    """
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise LexcoreError(f"{path} is too long: {what} has at most {max_bytes:,} bytes")
    return decode(data)


def _is_ascii(data: bytes) -> bool:
    """Return whether `data` is plain ASCII, and so needs no decoding. UTF-16 has zero bytes."""
    return data.isascii() and b"\0" not in data


def _encoding(data: bytes) -> str:
    """Guess the name of the encoding of `data`, among ENCODINGS.

    What is no text at all counts as UTF-8, and its reader then names the line at fault.
    """
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    return found["encoding"] or "utf-8"
