"""A table's columns, without the comments, repeated headers and totals among its rows."""

import csv
import io
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from lexcore._utils.arrays import Array, Ints
from lexcore.errors import LexcoreError
from lexcore.io.tables.cells import Mark, array, is_empty, is_number
from lexcore.io.tables.layout import MAX_CELLS, Layout, Row, check_size, rows_of

log = logging.getLogger(__name__)

MAX_FOOTER = 50
NO_VALUES = ["", "NA", "N/A", "NaN", "nan", "null", "?", "-"]
_TOTAL = (
    r"(grand |overall )?(totals?|sum(me)?|means?|averages?|avg|median|variance|Σ|gesamt|mittelwert"
    r"|moyenne|promedio|(std?|standard)\W*(dev\w*|err\w*|abweichung)?)(\W+(sd|values?|\(.*))?"
)
_STATISTIC = r"s\.?[de]m?|min(imum)?|max(imum)?|n|count|range|mode|var|cv|q[13]|iqr"
"""These may be a person or a country, unless they come with another of their kind."""


def read_body(name: str, data: bytes, layout: Layout, mark: Mark) -> tuple[list[Array], Ints]:
    """The columns, as numbers where all cells are plainly so, and the line of each row."""
    stream = io.BytesIO(data)
    start = sum(len(stream.readline()) for _ in range(layout.first_line - 1))
    is_spaced = f"{layout.separator} ".encode() in data[start : start + 2**16]
    with suppress(ValueError):
        most = MAX_CELLS // layout.width + 1
        columns = _parsed(stream, layout, mark, skipinitialspace=is_spaced, nrows=most)
        if len(columns[0]) < most and _is_tidy(columns, data, start, layout):
            return columns, layout.first_line + np.arange(len(columns[0]))
    # pandas cannot tell a short row from an empty cell, nor say on which line a row began.
    check_size(name, data.count(b"\n"), layout.width)
    rows = _without_footer(name, list(_whole_rows(name, data, layout)))
    if not rows:
        raise LexcoreError(f"{name} has no rows of data")
    tidy = io.StringIO()
    csv.writer(tidy, delimiter="\t").writerows(row.cells for row in rows)
    tidy.seek(0)
    columns = _parsed(tidy, layout._replace(separator="\t"), mark, low_memory=False)
    return columns, np.array([row.line for row in rows])


def _parsed(stream: io.IOBase, layout: Layout, mark: Mark, **options: Any) -> list[Array]:
    """Each column as numbers, or as text with no spaces around it."""
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            stream,
            sep=layout.separator.replace(" ", r"\s+"),
            decimal="," if mark == "comma" and layout.separator != "," else ".",
            header=None,
            dtype=dict.fromkeys(layout.worded, object),
            na_values=dict.fromkeys({*range(layout.width)} - layout.worded, NO_VALUES),
            keep_default_na=False,
            skip_blank_lines=False,
            **options,
        )
    columns = (each.to_numpy() for _, each in frame.items())
    return [np.asarray(c, float) if c.dtype.kind in "iuf" else _texts(c) for c in columns]


def _texts(column: Array) -> Array:
    codes, different = pd.factorize(column)
    return np.asarray(np.array([*(str(each).strip() for each in different), ""], object)[codes])


def _is_tidy(columns: list[Array], data: bytes, start: int, layout: Layout) -> bool:
    """Whether each line from `start` on was a whole row of data, so that none needs looking at."""
    numbers, rows, last = [c for c in columns if c.dtype != object], len(columns[0]), columns[-1]
    widths = {len(columns), len(numbers) + len(layout.worded), len(layout.header) or layout.width}
    if not numbers or widths != {layout.width}:
        return False
    has_gaps = np.isnan(numbers[0]).any() and np.isnan(numbers).all(axis=0).any()
    has_breaks = b'"' in data and data.count(b"\n", start, -1) >= rows
    has_total = any(_says(f"{_TOTAL}|{_STATISTIC}", columns[at][-1]) for at in layout.worded)
    ends_empty = not all(last) if last.dtype == object else np.isnan(last).any()
    return not (has_gaps or has_breaks or has_total) and (
        not ends_empty or data.count(layout.separator.encode(), start) == rows * (layout.width - 1)
    )


def _whole_rows(name: str, data: bytes, layout: Layout) -> Iterator[Row]:
    """The body's rows, all of one width."""
    width, header, short, remarks = layout.width, layout.header, [], []
    named = len(header) or width
    for line, cells in rows_of(name, data, layout.separator):
        if line < layout.first_line or cells == header or _is_comment(cells, layout):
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
        if len(cells) < named and line == layout.first_line and not header:
            log.warning("%s: left out line %d, which seems to lack its start", name, line)
            continue
        if len(cells) < named:
            short.append(line)
        yield Row(line, [*map(str.strip, cells), *[""] * (width - len(cells))][:width])
    if remarks:
        log.info("%s: left out %d lines of remarks, from line %d", name, len(remarks), remarks[0])
    if short:
        log.warning(
            "%s: line %d has too few cells (as %d lines do); its last columns count as empty",
            *(name, short[0], len(short)),
        )


def _is_comment(cells: list[str], layout: Layout) -> bool:
    """A whole row is data even if it begins with #, as a colour or a rank can."""
    if not cells[0].startswith("#") or len(cells) != layout.width:
        return cells[0].startswith("#")
    numeric = (cell for at, cell in enumerate(cells) if at not in layout.worded)
    return not any(map(is_number, cells)) and not all(map(is_empty, numeric))


def _swallows_a_row(cell: str, layout: Layout) -> bool:
    """Whether a quoted cell holds more of the table, and not just some lines of prose."""
    parts = cell.partition("\n")[2].replace("\n", layout.separator).split(layout.separator)
    is_array = cell.endswith(("]", ")")) and array(cell)
    return len(parts) >= layout.width - 1 and any(map(is_number, parts)) and not is_array


def _says(pattern: str, cell: str) -> bool:
    return bool(re.fullmatch(rf"\W*({pattern})\W*", cell, re.IGNORECASE))


def _without_footer(name: str, rows: list[Row]) -> list[Row]:
    """Without the totals, statistics and lone remarks at the end."""
    end, statistics, is_sure = len(rows), 0, False
    while end > max(1, len(rows) - MAX_FOOTER):
        (at, word), *others = (each for each in enumerate(rows[end - 1].cells) if each[1])
        is_alone = not others and len(rows[0].cells) > 1 and not (is_number(word) or is_empty(word))
        is_remark = is_alone and (is_number(rows[0].cells[at]) or " " in word)
        above = (row.cells[at] for row in rows[: end - 1])
        if not is_remark and (not _says(f"{_TOTAL}|{_STATISTIC}", word) or word in above):
            break
        end, statistics = end - 1, statistics + (not is_remark)
        is_sure = is_sure or statistics > 1 or _says(_TOTAL, word)
    if statistics and not is_sure:
        end += 1
    if end < len(rows):
        log.info("%s: left out the totals or notes from line %d on", name, rows[end].line)
    return rows[:end]
