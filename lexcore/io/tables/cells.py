"""What a table's cells mean: numbers with either decimal mark, several numbers, none, or text."""

import logging
import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.errors import LexcoreError

log = logging.getLogger(__name__)

Mark = Literal["point", "comma"]
"""A decimal mark."""
Columns = dict[str, Quantity]
"""A table's columns by their titles, each with values of shape (rows,) and a unit.

Text has the unit "text"; numbers have the unit that the file gives, or an empty one.
"""

MAX_COLUMNS = 20_000
MAX_CELLS = 1 << 27
MAX_TYPOS = 10
"""With more different words than this among its numbers, a column holds codes, as of invoices."""
TRUTHS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0, "vrai": 1.0, "faux": 0.0}
_NO_VALUE = re.compile(
    r"|[-\u2013\u2014?.]+|n/?a|n\.a\.|[+-]?(nan|inf|infinity|ovf)|null|none|<na>|#n/a|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"-?\d+([.,]\d+)?")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)([{point}]\d*)?|[{point}]\d+)"
        r"([eE][+-]?\d+)?"
    )
    for mark, point, group in (("point", ".", ","), ("comma", ",", "."))
}
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2019": "'"})
_ACCOUNTANTS_MINUS = re.compile(r"^\((.+)\)$|^(.+)-$")
_TO_PYTHON = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}
_WITH_UNIT = re.compile(r"([$€£]?)\s?([^\sa-zA-Z$€£]*\d)\s?([%°$€£]|°?[^\W\d_]{1,4}(?:/\w+)?|)")
_WRAPPING = re.compile(r"(array|tensor)\(('\w',)?|np\.\w+|dtype=\w+|[][(){},;|']")


def check_size(name: str, rows: int, columns: int) -> None:
    """Raise an error if a table of so many `rows` and `columns` is over the limits of size.

    `name` is its file's, for the message.
    """
    if columns > MAX_COLUMNS:
        raise LexcoreError(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise LexcoreError(f"{name} has more than {MAX_CELLS:,} cells, which is the limit")


def is_empty(cell: str) -> bool:
    """Return whether a cell is blank or stands for no value, as "NA", "-" and "inf" do."""
    return bool(_NO_VALUE.fullmatch(cell.strip()))


def is_truth(cell: str) -> bool:
    """Return whether a cell says true or false, in English, German or French."""
    return cell.lower() in TRUTHS


def values_by_mark(cell: str) -> dict[str, float]:
    """Return the cell's value under each decimal mark that makes it a number.

    "1,234" gives {"point": 1234.0, "comma": 1.234}, and text gives an empty dict.
    """
    cell = unicodedata.normalize("NFKC", cell).strip().translate(_TYPOGRAPHY)
    if cell.endswith((")", "-")):
        cell = _ACCOUNTANTS_MINUS.sub(r"-\1\2", cell)
    fitting = (mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell))
    return {mark: float(cell.translate(_TO_PYTHON[mark])) for mark in fitting}


def number(cell: str, mark: Mark) -> float | None:
    """Return a cell's number, NaN if it has no value, or None if it is text.

    `mark` is the table's decimal mark. It settles only what the cell leaves open.
    """
    values = values_by_mark(cell)
    if values:
        return values.get(mark, next(iter(values.values())))
    if not is_empty(cell):
        return None
    return float(cell) if "inf" in cell.lower() else math.nan


def array(cell: str) -> list[float] | None:
    """Return the numbers in a cell such as "[1, 2]" or "1 2", or None if it is no array.

    If "..." cuts the array short, only the numbers before that are returned.
    """
    parts = _WRAPPING.sub(" ", cell.partition("...")[0]).split()
    try:
        values = [math.nan if part in ("None", "null") else float(part) for part in parts]
    except ValueError:
        return None
    return values if len(values) > 1 or cell.endswith(("]", ")")) else None


def without_unit(cell: str) -> tuple[str, str]:
    """Split "1.5 m" into "1.5" and "m". Any other kind of cell comes back whole, with no unit."""
    match = _WITH_UNIT.fullmatch(cell.strip())
    return (match[2], match[1] + match[3]) if match else (cell, "")


def is_number(cell: str) -> bool:
    """Return whether a cell is a number under either decimal mark, with or without a unit."""
    return bool(_PLAIN.fullmatch(cell) or values_by_mark(without_unit(cell)[0]))


def decimal_mark(cells: Iterable[str], separator: str) -> tuple[Mark, str | None]:
    """Return the decimal mark that `cells` show, and a cell that leaves it in doubt, or None.

    `cells` are a sample of the table's, as text. "1,234" leaves it in doubt, unless another cell
    such as "1,5" settles it. `separator` is the table's: a semicolon speaks for decimal commas.
    """
    cells = list(cells)
    text = "\n".join(cells)
    has_commas = "," in text
    if not has_commas and not re.search(r"\.\d{3}\.\d{3}$", text, re.MULTILINE):
        return "point", None
    values = {cell: values_by_mark(without_unit(cell)[0]) for cell in cells}
    proven_marks = {mark for each in values.values() if len(each) == 1 for mark in each}
    open_cells = [cell for cell, each in values.items() if len(set(each.values())) == 2]
    if len(proven_marks) == 1:
        return "comma" if "comma" in proven_marks else "point", None
    if not has_commas:
        return "point", None
    with_comma = [cell for cell in open_cells if "," in cell]
    if separator == ";" and not proven_marks and with_comma and with_comma == open_cells:
        return "comma", None
    doubtful = open_cells if proven_marks else with_comma
    return "point", next(iter(doubtful), None)


def some_of(column: Array) -> list[str]:
    """Return a sample of a text column's distinct, filled cells, from its start and all over."""
    some = [*islice(filter(None, column), 20), *column[:: len(column) // 200 + 1]]
    return [cell for cell in dict.fromkeys(some) if not is_empty(cell)]


def converted(name: str, title: str, column: Array, lines: Ints, mark: Mark) -> Columns:
    """Convert a `column` of cells, (rows,), to numbers if it holds them, and return it by title.

    Cells such as "[1, 2]" give several columns, TITLE[0] and TITLE[1]. A unit that all cells share,
    as in "3 cm", becomes the column's. Text stays text, but a few words among numbers are refused
    as typing errors.

    `title` is the column's, and `mark` the decimal mark. For messages, `name` is the file's name,
    and `lines` has the line of the file that each cell is on.
    """
    if column.dtype != object or mark == "point":
        with suppress(ValueError):
            return {title: Quantity(np.asarray(pd.to_numeric(column), float), "")}
    place = f"{name}, column {title!r}"
    text = {title: Quantity(column, "text")}
    some = some_of(column)
    numbers = sum(map(is_number, some))
    arrays = sum(array(cell) is not None for cell in some)
    if numbers < len(some) < 2 * arrays:
        return {
            f"{title}[{at}]": each for at, each in enumerate(_array_columns(place, column, lines))
        }
    if some and not numbers:
        return text

    # A unit in the cells is taken off only if all of them have the same.
    bare = {cell: without_unit(cell) for cell in {*column}}
    units = {unit for cell, (_, unit) in bare.items() if not is_empty(cell)}
    unit = units.pop() if len(units) == 1 else ""
    values = {cell: number(bare[cell][0] if unit else cell, mark) for cell in bare}
    words = [at for at, cell in enumerate(column) if values[cell] is None]
    if not words:
        return {title: Quantity(np.array([*map(values.get, column)], float), unit)}

    # A few words among numbers are typing errors. With many, the numbers are codes.
    numbers = sum(not is_empty(cell) for cell in column) - len(words)
    fault = f"{place}: {column[words[0]][:40]!r} on line {lines[words[0]]} is not a number"
    are_few = numbers >= (2 if len(words) <= 2 else 9) * len(words)
    if are_few and len({*column[words]}) <= MAX_TYPOS:
        raise LexcoreError(f"{fault}; mend the cell, or leave it empty")
    if numbers:
        log.warning("%s, so the column is read as labels", fault)
    return text


def _array_columns(place: str, column: Array, lines: Ints) -> list[Quantity]:
    """Spread a column of cells such as "[1, 2]" into a column of numbers for each index.

    For messages, `place` names the file and the column, and `lines` has each cell's line.

    Short arrays are filled up with NaN, and a cell that holds other text is refused.
    """
    rows = [array(cell) or [] for cell in column]
    for line, cell, row in zip(lines, column, rows, strict=True):
        if not (row or is_empty(cell.strip("[]()"))):
            raise LexcoreError(f"{place}: the cell on line {line} is not an array of numbers")
    if any("..." in cell for cell in column):
        log.warning("%s: its arrays were saved cut short with '...'; read up to there", place)
    return padded(place, rows)


def padded(name: str, rows: list[list[float]]) -> list[Quantity]:
    """Turn `rows` of numbers into a list of columns without units, each of shape (rows,).

    Short rows are filled up with NaN. `name` is the file's, for the error if the table is too
    large.
    """
    width = max(map(len, rows))
    check_size(name, len(rows), width)
    table = np.array([row + [np.nan] * (width - len(row)) for row in rows])
    return [Quantity(column, "") for column in table.T]
