"""A table in a file of text, as named columns of numbers or of text."""

import logging
import re
from itertools import filterfalse, islice

import numpy as np

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.io.tables import cells
from lexcore.io.tables.body import read_body
from lexcore.io.tables.cells import Mark, is_number
from lexcore.io.tables.layout import SEPARATORS, check_size, find_layout
from lexcore.io.tables.names import distinct

log = logging.getLogger(__name__)

Columns = dict[str, Quantity]
"""Text has the unit "text"; numbers have the unit that the file gives, or an empty one."""
MAX_SLIPS = 10
"""With more different words than this among its numbers, a column holds codes, as of invoices."""
_ASK_MARK = "name the decimal mark with --decimal point or --decimal comma"


def read_columns(name: str, data: bytes, mark: Mark | None) -> tuple[Columns, Ints]:
    """`data` is UTF-8, and `mark` the decimal mark if the user named one. Also each row's line."""
    layout = find_layout(name, data)
    is_pair = (layout.separator, layout.width, layout.first_line) == (",", 2, 2)
    if is_pair and not (re.match(b".*,", data) or re.search(rb"\.|, ", data) or mark == "point"):
        if mark is None:
            raise LexcoreError(f"{name}: line 2 may be two columns, or one number; {_ASK_MARK}")
        layout = find_layout(name, data, SEPARATORS.replace(",", ""))
    first_mark = mark or cells.decimal_mark(layout.cells, layout.separator)[0]
    body, lines = read_body(name, data, layout, first_mark)
    if not mark:
        spread = (each[:: len(each) // 200 + 1] for each in body if each.dtype == object)
        evidence = [*layout.cells, *(cell for column in spread for cell in column)]
        mark, doubt = cells.decimal_mark(evidence, layout.separator)
        if doubt:
            line = data.count(b"\n", 0, data.find(doubt.encode())) + 1
            place = f"{name}: {doubt!r} on line {line}"
            raise LexcoreError(f"{place} may hold decimals or thousands; {_ASK_MARK}")
    header = ["#", *layout.header[1:]] if layout.header[:1] == [""] else layout.header
    columns: Columns = {}
    for at, title in enumerate(distinct(header, layout.width)):
        for key, (values, unit) in interpreted(name, title, body[at], lines, mark).items():
            columns[key] = Quantity(values, unit or "".join(layout.units[at : at + 1]))
    return columns, lines


def interpreted(name: str, title: str, column: Array, lines: Ints, mark: Mark) -> Columns:
    """The column as numbers, as a column for each place in its arrays, or else as text."""
    if column.dtype != object:
        return {title: Quantity(column, "")}
    place, text = f"{name}, column {title!r}", {title: Quantity(column, "text")}
    some = [*filterfalse(cells.is_empty, {*column[:: len(column) // 200 + 1]})]
    some = some or [*islice(filterfalse(cells.is_empty, column), 200)]
    if 2 * sum(cells.array(c) is not None for c in some) > len(some) > sum(map(is_number, some)):
        return {f"{title}[{at}]": each for at, each in enumerate(_spread(place, column, lines))}
    if some and not any(map(is_number, some)):
        return text
    bare = {cell: cells.without_unit(cell) for cell in {*column}}
    units = {unit for cell, (_, unit) in bare.items() if not cells.is_empty(cell)}
    unit = units.pop() if len(units) == 1 else ""
    values = {cell: cells.number(bare[cell][0] if unit else cell, mark) for cell in bare}
    if not (strays := [at for at, cell in enumerate(column) if values[cell] is None]):
        return {title: Quantity(np.array([*map(values.get, column)], float), unit)}
    sound = sum(not cells.is_empty(cell) for cell in column) - len(strays)
    stray = f"{place}: {column[strays[0]][:40]!r} on line {lines[strays[0]]} is not a number"
    are_few = sound >= (2 if len(strays) <= 2 else 9) * len(strays)
    if are_few and len({*column[strays]}) <= MAX_SLIPS:
        raise LexcoreError(f"{stray}; mend the cell, or leave it empty")
    if sound:
        log.warning("%s, so the column is read as labels", stray)
    return text


def _spread(place: str, column: Array, lines: Ints) -> list[Quantity]:
    rows = [cells.array(cell) or [] for cell in column]
    for line, cell, row in zip(lines, column, rows, strict=True):
        if not (row or cells.is_empty(cell.strip("[]()"))):
            raise LexcoreError(f"{place}: the cell on line {line} is not an array of numbers")
    if any("..." in cell for cell in column):
        log.warning("%s: its arrays were saved cut short with '...'; read up to there", place)
    return padded(place, rows)


def padded(name: str, rows: list[list[float]]) -> list[Quantity]:
    """The columns of rows of unequal length, filled up with NaN."""
    check_size(name, len(rows), width := max(map(len, rows)))
    table = np.array([row + [np.nan] * (width - len(row)) for row in rows])
    return [Quantity(column, "") for column in table.T]
