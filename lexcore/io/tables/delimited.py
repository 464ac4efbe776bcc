"""A table in a file of text, as named columns of numbers or of text."""

import logging
import re
from typing import Any

import numpy as np
import pandas as pd

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.io.tables import cells
from lexcore.io.tables.body import read_body
from lexcore.io.tables.cells import Mark
from lexcore.io.tables.layout import SEPARATORS, Layout, check_size, find_layout
from lexcore.io.tables.names import distinct

log = logging.getLogger(__name__)

Columns = dict[str, Quantity]
"""Text has the unit "text"; numbers have the unit that the file gives, or an empty one."""
MAX_SLIPS = 10
"""With more different words than this among its numbers, a column holds codes, as of invoices."""


def read_columns(name: str, data: bytes, mark: Mark | None) -> tuple[Columns, Ints]:
    """`data` is UTF-8, and `mark` the decimal mark if the user named one. Also each row's line."""
    layout = _layout(name, data, mark)
    first_mark = mark or cells.decimal_mark(layout.cells, layout.separator)[0]
    body, lines = read_body(name, data, layout, first_mark)
    if not mark:
        spread = (each[:: len(each) // 200 + 1] for each in body if each.dtype == object)
        evidence = [*layout.cells, *(cell for column in spread for cell in column)]
        mark, doubt = cells.decimal_mark(evidence, layout.separator)
        if doubt:
            line = data.count(b"\n", 0, data.find(doubt.encode())) + 1
            raise LexcoreError(
                f"{name}: {doubt!r} on line {line} may hold decimals or thousands; "
                "name the decimal mark with --decimal point or --decimal comma"
            )
    header = ["#", *layout.header[1:]] if layout.header[:1] == [""] else layout.header
    columns: Columns = {}
    for at, title in enumerate(distinct(header, layout.width)):
        for key, (values, unit) in interpreted(name, title, body[at], lines, mark).items():
            columns[key] = Quantity(values, unit or "".join(layout.units[at : at + 1]))
    return columns, lines


def _layout(name: str, data: bytes, mark: Mark | None) -> Layout:
    """Only a lone column of decimal commas can pass for two columns."""
    layout = find_layout(name, data)
    is_pair = (layout.separator, layout.width, layout.first_line) == (",", 2, 2)
    if not is_pair or re.match(b".*,", data) or b"." in data or mark == "point":
        return layout
    if mark is None:
        raise LexcoreError(
            f"{name}: line 2 may be two columns, or one number with a decimal comma; "
            "say which with --decimal point or --decimal comma"
        )
    return find_layout(name, data, SEPARATORS.replace(",", ""))


def interpreted(name: str, title: str, column: Array, lines: Ints, mark: Mark) -> Columns:
    """The column as numbers, as a column for each place in its arrays, or else as text."""
    if column.dtype != object:
        return {title: Quantity(column, "")}
    place = f"{name}, column {title!r}"
    some = [cell for cell in {*column[:: len(column) // 500 + 1]} if not cells.is_empty(cell)]
    if some and not re.search(r"\d", "".join(some)):
        return {title: Quantity(column, "text")}
    different = pd.unique(column)
    filled = [cell for cell in different if not cells.is_empty(cell)]
    some = filled[:: len(filled) // 100 + 1]
    if (
        2 * sum(cells.array(c) is not None for c in some)
        > len(some)
        > sum(map(cells.is_number, some))
    ):
        return _spread(place, title, column, lines)
    if not filled or any(map(cells.is_number, some)):
        bare = {cell: cells.without_unit(cell) for cell in different}
        units = {bare[cell][1] for cell in filled}
        unit = units.pop() if len(units) == 1 else ""
        values = {cell: cells.number(bare[cell][0] if unit else cell, mark) for cell in bare}
        if not (texts := {cell for cell, value in values.items() if value is None}):
            return {title: Quantity(np.array([values[cell] for cell in column], float), unit)}
        strays = [at for at, cell in enumerate(column) if cell in texts]
        numbers = sum(not cells.is_empty(cell) for cell in column) - len(strays)
        stray = f"{place}: {column[strays[0]][:40]!r} on line {lines[strays[0]]} is not a number"
        if numbers >= (2 if len(strays) <= 2 else 9) * len(strays) and len(texts) <= MAX_SLIPS:
            raise LexcoreError(f"{stray}; mend the cell, or leave it empty")
        if numbers:
            log.warning("%s, so the column is read as labels", stray)
    return {title: Quantity(column, "text")}


def _spread(place: str, title: str, column: Array, lines: Ints) -> Columns:
    rows = [
        cells.array(cell) or ([] if cells.is_empty(cell.strip("[]()")) else None) for cell in column
    ]
    if None in rows:
        raise LexcoreError(
            f"{place}: the cell on line {lines[rows.index(None)]} is not an array of numbers"
        )
    if any("..." in cell for cell in column):
        log.warning("%s: its arrays were saved cut short with '...'; read up to there", place)
    return {f"{title}[{at}]": Quantity(each, "") for at, each in enumerate(padded(place, rows).T)}


def padded(name: str, rows: list[Any]) -> Array:
    """Rows of unequal length as one array, filled up with NaN."""
    check_size(name, len(rows), width := max(map(len, rows)))
    table = np.full((len(rows), width), np.nan)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return table
