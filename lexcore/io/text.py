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
    return data.decode(_encoding(data), "replace")


def as_utf8(data: bytes) -> bytes:
    """For a parser that takes bytes."""
    return data if _is_ascii(data) else decode(data).encode()


def as_utf8_blocks(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """For a log, which may not fit in memory, and whose data is all ASCII. Its start decides."""
    start = (first := next(blocks, b""))[:START_BYTES]
    if _is_ascii(start):
        return chain([first], blocks)
    return map(str.encode, codecs.iterdecode(chain([first], blocks), _encoding(start), "replace"))


def printable(text: str) -> str:
    """With the codes that steer a terminal spelt out. Line ends and tabs stay."""
    return _CONTROL.sub(lambda code: ascii(code[0])[1:-1], text)


def read_text(path: Path, max_bytes: int, what: str) -> str:
    """A small file that a person typed. `what` it is goes into the error, as in "a pin map"."""
    with path.open("rb") as file:
        if len(data := file.read(max_bytes + 1)) > max_bytes:
            raise LexcoreError(f"{path} is too long: {what} has at most {max_bytes:,} bytes")
    return decode(data)


def _is_ascii(data: bytes) -> bool:
    """Large files mostly are, and then need no copy. UTF-16 has zero bytes."""
    return data.isascii() and b"\0" not in data


def _encoding(data: bytes) -> str:
    """What is no text at all has none, and its reader then names the line at fault."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    return found["encoding"] or "utf-8"
