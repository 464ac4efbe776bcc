"""A table in a file of text as named columns, without the comments and totals among its rows.

In this file, `data` is the whole file as UTF-8, and `name` is the file's name for messages. A
`layout` gives the table's separator, header, number of columns (`width`) and first rows. Lines are
numbered from 1. The layout's `text_columns` are the indices of the columns that hold text. A `Row`
is its `line` and its `cells` as text. A decimal mark is "point" or "comma". `Columns` maps each
title to its values, of shape (rows,), and its unit.
"""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

import numpy as np
import pandas as pd

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.errors import LexcoreError, ReadOption
from lexcore.io.tables import cells
from lexcore.io.tables.cells import MAX_CELLS, Columns, Mark, array, check_size, is_empty, is_number
from lexcore.io.tables.layout import Layout, find_layout
from lexcore.io.tables.names import distinct
from lexcore.io.tables.rows import SEPARATORS, Row, rows_of

log = logging.getLogger(__name__)

MAX_FOOTER_ROWS = 50
NO_VALUES = ["", "NA", "N/A", "NaN", "nan", "null", "?", "-"]
_ASK_MARK = (
    "name the decimal mark with ",
    ReadOption("decimal", "point"),
    " or ",
    ReadOption("decimal", "comma"),
)
_FOOTER = re.compile(
    r"(?i)\W*(?:(?P<total>(grand |overall )?(totals?|sum(me)?|means?|averages?|avg|median|variance"
    r"|Σ|gesamt|mittelwert|moyenne|promedio|(std?|standard)\W*(dev\w*|err\w*|abweichung)?)"
    r"(\W+(sd|values?|\(.*))?)"
    r"|(?P<statistic>s\.?[de]m?|min(imum)?|max(imum)?|n|count|range|mode|var|cv|q[13]|iqr))\W*"
)


def read_columns(name: str, data: bytes, mark: Mark | None) -> tuple[Columns, Ints]:
    """Return the table's columns by name, and the line of the file that each row is on.

    `mark` is the decimal mark if the user named one. Otherwise the cells must show it.

    Each column has its values, (rows,), and a unit, which is "text" for text. A file that holds no
    table is refused, and so is one whose decimal mark stays in doubt.
    """
    layout = find_layout(name, data)
    # Below a single name, "1,5" may be two columns or one number with a decimal comma.
    is_pair = (layout.separator, layout.width, layout.rows[0].line) == (",", 2, 2)
    if is_pair and mark != "point" and not (re.match(b".*,", data) or re.search(rb"\.|, ", data)):
        if mark is None:
            raise LexcoreError(f"{name}: line 2 may be two columns, or one number; ", *_ASK_MARK)
        layout = find_layout(name, data, SEPARATORS.replace(",", ""))
    seen = [cell for row in layout.rows for cell in row.cells]
    likely_mark = mark or cells.decimal_mark(seen, layout.separator)[0]
    columns, lines = _read_body(name, data, layout, likely_mark)
    seen += [cell for each in columns if each.dtype == object for cell in cells.some_of(each)]
    doubt = None
    if not mark:
        mark, doubt = cells.decimal_mark(seen, layout.separator)
    if doubt:
        line = data.count(b"\n", 0, data.find(doubt.encode())) + 1
        place = f"{name}: {doubt!r} on line {line}"
        raise LexcoreError(f"{place} may hold decimals or thousands; ", *_ASK_MARK)
    found: Columns = {}
    header = ["#", *layout.header[1:]] if layout.header[:1] == [""] else layout.header
    width = _width_without_notes(name, columns, header)
    for at, title in enumerate(distinct(header, width)):
        for key, (values, unit) in cells.converted(name, title, columns[at], lines, mark).items():
            found[key] = Quantity(values, unit or "".join(layout.units[at : at + 1]))
    return found, lines


def _width_without_notes(name: str, columns: list[Array], header: list[str]) -> int:
    """Return how many of the `columns` to keep, so as to drop any notes at the table's right.

    Each column has shape (rows,), and `header` has their names, or is empty. Notes fill under half
    of the rows, and have no names or lie beyond an empty column.
    """
    names = header + [""] * len(columns)
    width = len(columns)
    has_notes = holds_any = False
    for at in range(len(columns) - 1, 0, -1):
        values = columns[at]
        filled = np.count_nonzero(values != "" if values.dtype == object else ~np.isnan(values))
        if 2 * filled >= len(values):
            break
        holds_any |= bool(filled)
        is_gap = not (names[at] or filled)
        if is_gap or (header and not any(names[at:width])):
            width, has_notes = at, holds_any
    if has_notes:
        log.info("%s: left out the notes to the right of column %d", name, width)
    return width


def _read_body(name: str, data: bytes, layout: Layout, mark: Mark) -> tuple[list[Array], Ints]:
    """Return the columns of the rows of data, each of shape (rows,), and each row's line.

    pandas parses a tidy table at once, with `mark` as its decimal mark. An untidy one is gone
    through row by row, and its cells stay text.
    """
    stream = io.BytesIO(data)
    first = layout.rows[0].line
    start = sum(map(len, islice(stream, first - 1)))  # The bytes above the first row of data.
    numeric = {*range(len(layout.rows[0].cells))} - layout.text_columns
    with suppress(ValueError):  # A word among numbers, or a row that is too long.
        frame = pd.read_csv(
            stream,
            sep=layout.separator.replace(" ", r"\s+"),
            skipinitialspace=f"{layout.separator} ".encode() in data[start : start + 2**16],
            decimal="," if mark == "comma" else ".",
            header=None,
            nrows=MAX_CELLS // layout.width + 1,
            dtype=dict.fromkeys(numeric, float) | dict.fromkeys(layout.text_columns, object),
            na_values=dict.fromkeys(numeric, NO_VALUES),
            keep_default_na=False,
            skip_blank_lines=False,
        )
        columns = [each.to_numpy() for _, each in frame.items()]
        if frame.size <= MAX_CELLS and _is_tidy(columns, data, start, layout):
            return columns, first + np.arange(len(frame))
    check_size(name, data.count(b"\n"), layout.width)
    rows = _without_footer(name, list(_data_rows(name, data, start, layout)), layout)
    if not rows:
        raise LexcoreError(f"{name} has no rows of data")
    return [*np.array([row.cells for row in rows], object).T], np.array([row.line for row in rows])


def _is_tidy(columns: list[Array], data: bytes, start: int, layout: Layout) -> bool:
    """Return whether each line that pandas parsed into `columns` was a whole row of data.

    `start` is the offset of the first such line, in bytes. pandas does not tell which rows it
    filled up, so the separators are counted.
    """
    numbers = [each for each in columns if each.dtype != object]
    last = columns[-1]
    if not numbers or {len(columns), len(layout.header) or layout.width} != {layout.width}:
        return False
    texts = {cell for at in layout.text_columns for cell in {*columns[at].tolist()}}
    is_bare = all(cell == cell.strip() and "\n" not in cell for cell in texts)
    has_blanks = np.isnan(numbers[0]).any() and np.isnan(numbers).all(axis=0).any()
    has_total = any(_FOOTER.fullmatch(columns[at][-1][:99]) for at in layout.text_columns)
    ends_empty = "" in texts if last.dtype == object else np.isnan(last).any()
    expected_separators = len(last) * (layout.width - 1)
    is_full = not ends_empty or data.count(layout.separator.encode(), start) == expected_separators
    return is_bare and is_full and not (has_blanks or has_total)


def _data_rows(name: str, data: bytes, start: int, layout: Layout) -> Iterator[Row]:
    """Yield the rows of data from the byte offset `start` on, each with `layout.width` cells.

    Comments, remarks and repeated headers are left out. A row with too many cells is refused.
    """
    header = layout.header
    named_columns = len(header) or layout.width
    short_lines: list[int] = []
    remark_lines: list[int] = []
    first = layout.rows[0].line
    last_line = data.count(b"\n") + 1  # It holds a row only if the file lacks its last newline.
    for line, row in rows_of(data[start:].decode(), layout.separator, first):
        if row == header or (row[0].startswith("#") and _is_comment(row, layout)):
            continue
        if any(row[named_columns:]):
            raise LexcoreError(
                f"{name}: line {line} has {len(row)} cells, but the table has {named_columns} "
                f"columns; is there a {layout.separator!r} in a number, or in text without quotes?"
            )
        if "\n" in "".join(row) and any(_holds_a_row(cell, layout) for cell in row):
            raise LexcoreError(f"{name}: a quote that opens on line {line} is not closed")
        if len(row) < named_columns and not any(map(is_number, row)):
            remark_lines.append(line)
        elif len(row) < named_columns and line in (first, last_line) and not header:
            log.warning("%s: left out line %d, which seems to be cut off", name, line)
        else:
            if len(row) < named_columns:
                short_lines.append(line)
            yield Row(line, (row + [""] * layout.width)[: layout.width])
    if remark_lines:
        log.info(
            "%s: left out %d lines of remarks, from line %d",
            name,
            len(remark_lines),
            remark_lines[0],
        )
    if short_lines:
        fault = (
            f"{name}: line {short_lines[0]} has too few cells ({len(short_lines):,} such in all)"
        )
        log.warning("%s; its last columns count as empty", fault)


def _is_comment(row: list[str], layout: Layout) -> bool:
    """Return whether a line that begins with # is a comment. `row` has its cells.

    A colour or a rank can begin with # too. So a row of the table's full width is data if it has a
    number, or if its numeric columns are all empty.
    """
    numeric = (cell for at, cell in enumerate(row) if at not in layout.text_columns)
    return len(row) != layout.width or not (any(map(is_number, row)) or all(map(is_empty, numeric)))


def _holds_a_row(cell: str, layout: Layout) -> bool:
    """Return whether a quoted cell of several lines has swallowed rows, and is not just prose.

    It has if its later lines hold about a row's worth of cells with a number among them, and it is
    no array.
    """
    parts = cell.partition("\n")[2].replace("\n", layout.separator).split(layout.separator)
    is_array = cell.endswith(("]", ")")) and array(cell)
    return len(parts) >= layout.width - 1 and any(map(is_number, parts)) and not is_array


def _without_footer(name: str, rows: list[Row], layout: Layout) -> list[Row]:
    """Return `rows` without the totals, statistics and lone remarks at their end.

    Each of the `rows` has its `line` in the file and its `cells` as text.
    """

    def kind(index: int) -> str | None:
        """Return what the row at `index` is: "remark", "total", "statistic", or None for data.

        A remark is a lone cell of text. The other two have a word such as "Sum" or "Max", which no
        earlier row has in that column.
        """
        filled = [each for each in enumerate(rows[index].cells) if each[1]]
        # A row's name may stand to the right of its numbers.
        (at, word), *others = sorted(filled, key=lambda each: is_number(each[1]))
        is_alone = not others and layout.width > 1 and not (is_number(word) or is_empty(word))
        if is_alone and (at not in layout.text_columns or " " in word):
            return "remark"
        said = _FOOTER.fullmatch(word[:99])
        if said and all(row.cells[at] != word for row in rows[:index]):
            return said.lastgroup
        return None

    from_the_end = range(len(rows) - 1, 0, -1)[:MAX_FOOTER_ROWS]
    kinds = list(takewhile(bool, map(kind, from_the_end)))
    may_be_a_name = kinds.count("statistic") == 1 and "total" not in kinds  # As Max or SD may.
    footer_rows = kinds.index("statistic") if may_be_a_name else len(kinds)
    end = len(rows) - footer_rows
    if end < len(rows):
        log.info("%s: left out the totals or notes from line %d on", name, rows[end].line)
    return rows[:end]
