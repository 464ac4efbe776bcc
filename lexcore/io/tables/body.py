"""A table's rows, without the comments, repeated headers and totals that come among them."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Ints
from lexcore.errors import LexcoreError
from lexcore.io.tables.cells import Mark, is_empty, is_number
from lexcore.io.tables.layout import Layout, Row, rows_of

log = logging.getLogger(__name__)

MAX_CELLS = 1 << 27
LARGE = 1 << 22
"""Characters from which pandas saves more time than it takes to load."""
NO_VALUES = ["", "NA", "N/A", "NaN", "nan", "null", "?", "-"]
TEXT = np.dtypes.StringDType()
_SUMMARY = re.compile(r"\s*(grand )?(totals?|sum|mean|average)\W*", re.IGNORECASE)


class TableBody(NamedTuple):
    columns: list[Array]
    """Of TEXT, or of numbers if there was nothing to interpret."""
    lines: Ints


def read_body(name: str, text: str, layout: Layout, mark: Mark | None) -> TableBody:
    """`mark` is the decimal mark, if the user named one."""
    return _regular_body(text, layout, mark) or _any_body(name, text, layout)


def _regular_body(text: str, layout: Layout, mark: Mark | None) -> TableBody | None:
    """What `_any_body` would give, but many times as fast, if each line is a whole row."""
    body = text.split("\n", layout.first_line - 1)[-1].rstrip("\r\n").encode()
    lines = layout.first_line + np.arange(body.count(b"\n") + 1)
    if len(lines) * layout.width > MAX_CELLS or len(layout.header) not in (0, layout.width):
        return None
    last_line = text[-9999:].rstrip().split("\n")[-1]
    if b"\r" in body[body.rfind(b"\n") + 1 :] or _SUMMARY.search(last_line):
        return None
    parse = _by_pandas if len(body) >= LARGE else _by_numpy
    for decimal in [mark] if mark else ["point", "comma"] if layout.separator == ";" else ["point"]:
        with suppress(ValueError):
            columns = parse(body, layout, "." if decimal == "point" else ",")
            if columns and len(columns[0]) == len(lines):
                tidy = [np.strings.strip(c.astype(TEXT)) if c.dtype == "O" else c for c in columns]
                return TableBody(tidy, lines)
    return None


def _by_numpy(body: bytes, layout: Layout, decimal: str) -> list[Array] | None:
    if decimal != "." or f'{layout.separator} "'.encode() in body:
        return None  # NumPy would keep a quote that follows a space.
    fields = [(str(at), kind) for at, kind in enumerate(layout.kinds)]
    options = {"delimiter": layout.separator.strip(" ") or None, "quotechar": '"', "comments": None}
    rows = np.loadtxt(io.BytesIO(body), fields, encoding="utf-8", ndmin=1, **options)  # type: ignore[call-overload]
    return [rows[name] for name, _ in fields]


def _by_pandas(body: bytes, layout: Layout, decimal: str) -> list[Array] | None:
    import pandas as pd

    separator, numeric = layout.separator, layout.numeric
    frame = pd.read_csv(
        io.BytesIO(body),
        sep=separator.replace(" ", r"\s+"),
        decimal=decimal,
        header=None,
        dtype=dict(enumerate(layout.kinds)),
        na_values=dict.fromkeys(numeric, NO_VALUES),
        keep_default_na=False,
        skipinitialspace=True,
    )
    if separator == decimal or frame.shape[1] != layout.width:
        return None
    last = frame[layout.width - 1]
    if (last.isna() | (last == "")).any():  # That is also how pandas fills a row that is too short.
        texts = "".join(frame.drop(columns=numeric).to_numpy().ravel())
        separators = body.count(separator.encode()) - texts.count(separator)
        if separator == " " or separators != len(frame) * (layout.width - 1):
            return None
    has_blank_rows = frame[numeric].isna().all(axis=1).any()
    return None if has_blank_rows else [column.to_numpy() for _, column in frame.items()]


def _any_body(name: str, text: str, layout: Layout) -> TableBody:
    width = layout.width
    rows = _whole_rows(name, text, layout)
    pieces, lines = [], []
    while batch := list(islice(rows, 2**16 // width + 1)):
        pieces.append(np.array([row.cells for row in batch], TEXT))
        lines.append(np.array([row.line for row in batch]))
        if len(pieces) * 2**16 > MAX_CELLS:
            raise LexcoreError(f"{name} has more than {MAX_CELLS:,} cells, which is the limit")
    if not pieces:
        raise LexcoreError(f"{name} has no rows of data")
    cells, numbers = np.concatenate(pieces), np.concatenate(lines)
    end = len(cells)
    while end > 1 and _is_footer(cells[:end]):
        end -= 1
        log.info("%s: left out line %d, a total or a note below the table", name, numbers[end])
    return TableBody([np.strings.strip(column) for column in cells[:end].T], numbers[:end])


def _whole_rows(name: str, text: str, layout: Layout) -> Iterator[Row]:
    """The body's rows, all of one width."""
    width, header, short, remarks = layout.width, layout.header, [], []
    named = len(header) or width
    for row in rows_of(name, text, layout.separator):
        line, cells = row
        if line < layout.first_line or cells == header:
            continue
        if cells[0].startswith("#") and _is_comment(cells, layout):
            continue
        if len(cells) > named and any(map(str.strip, cells[named:])):
            raise LexcoreError(
                f"{name}: line {line} has {len(cells)} cells, but the table has {named} columns; "
                f"is there a {layout.separator!r} in a number, or in text without quotes?"
            )
        if "\n" in "".join(cells) and any(_swallows_a_row(cell, layout) for cell in cells):
            raise LexcoreError(f"{name}: a quote that opens on line {line} is not closed")
        if len(cells) < named and not any(map(is_number, cells)):
            remarks.append(line)
            continue
        if len(cells) < named:
            short.append(line)
        yield row if len(cells) == width else Row(line, (cells + [""] * width)[:width])
    if remarks:
        log.info("%s: left out %d lines of remarks, from line %d", name, len(remarks), remarks[0])
    if short:
        log.warning(
            "%s: line %d has too few cells (as %d lines do); its last columns count as empty",
            *(name, short[0], len(short)),
        )


def _is_comment(cells: list[str], layout: Layout) -> bool:
    """A whole row is data even if it begins with #, as a colour or a rank can."""
    if len(cells) != layout.width:
        return True
    return not any(map(is_number, cells)) and not all(is_empty(cells[at]) for at in layout.numeric)


def _swallows_a_row(cell: str, layout: Layout) -> bool:
    """Whether a quoted cell holds more of the table, and not just some lines of prose."""
    parts = cell.partition("\n")[2].replace("\n", layout.separator).split(layout.separator)
    return len(parts) >= layout.width - 1 and any(map(is_number, parts))


def _is_footer(cells: Array) -> bool:
    """Whether the last row is a total, or a lone remark."""
    (column, word), *others = ((at, cell) for at, cell in enumerate(cells[-1]) if cell.strip())
    if _SUMMARY.fullmatch(word):
        return not (cells[:-1, column] == word).any()
    is_alone = not others and cells.shape[1] > 1 and not is_number(word) and not is_empty(word)
    return is_alone and (is_number(cells[0, column]) or " " in word)
