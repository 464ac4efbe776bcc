"""Where the table is in a file of text: its separator, its header, and its first row."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice, zip_longest
from statistics import median_low
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array
from lexcore.errors import LexcoreError
from lexcore.io.tables.cells import is_empty, is_number, number

NO_KNOWN_KIND = "is not a CARMEN log, a ROS bag, an HDF5 recording or a table"
SEPARATORS = "\t;|, "
SAMPLE_ROWS, SAMPLE_CHARACTERS = 300, 1 << 20
MAX_COLUMNS = 20_000


class Row(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    separator: str
    header: list[str]
    """Empty if there is none."""
    units: list[str]
    width: int
    first_line: int
    numeric: list[int]
    """The columns that begin with numbers."""

    @property
    def kinds(self) -> list[type]:
        numeric = set(self.numeric)
        return [float if at in numeric else object for at in range(self.width)]


def rows_of(name: str, text: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything, with the lines on which they begin."""
    # A StringIO would take four bytes a character.
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise LexcoreError(f"{name}: line {line} is not a row of a table: {error}") from error


def find_layout(name: str, text: str, separators: str = SEPARATORS) -> Layout:
    """Judged from the first rows: the body is where columns of numbers are, whatever is above."""
    separator, sample = _split(name, text[:SAMPLE_CHARACTERS], separators)
    width = _usual_width(sample)
    if width > MAX_COLUMNS:
        raise LexcoreError(f"{name} has {width:,} columns; the limit is {MAX_COLUMNS:,}")
    kinds = np.array([_kinds(row.cells, width) for row in sample])
    numeric = _numeric_columns(sample, kinds)
    numbers, texts = ((kinds[:, numeric] == kind).sum(axis=1) for kind in ("number", "text"))
    if not numeric.any() or 4 * np.count_nonzero(numbers) < len(sample) - 20:
        raise LexcoreError(f"{name} {NO_KNOWN_KIND}: it has no rows of numbers")
    plain = (texts == 0) & (numbers > 0)
    solid = plain & (2 * numbers > median_low(numbers[numbers > 0]))
    above = int(solid.argmax() if solid.any() else numbers.argmax())
    filled = (kinds != "empty").sum(axis=1)
    wordy = (texts > 0) | ((numbers == 0) & (filled > 1))
    wordy &= [_fits(row.cells, width, separator) for row in sample] & (2 * filled > filled[above])
    headers = np.flatnonzero(wordy[:above]).tolist()
    if not headers and _numbers_are_names(sample[above:], numeric):
        headers, above = [above], above + 1
    elif headers == [above - 1] and _is_mostly_measured(sample[above - 1].cells):
        headers, above = [], above - 1
    header: list[str] = []
    units: list[str] = []
    if headers:
        at = max(headers, key=lambda at: (filled[at], sample[at].line - at, -at))
        holds_data = (numbers > 0) | ((texts == 0) & (filled > 0))
        first = next(row for row in range(at + 1, len(sample)) if holds_data[row] or row >= above)
        header, units = _names(sample, at, first, width)
    else:
        first = next((at for at in range(above) if plain[at] and filled[at] > 1), above)
        if _counts_columns(sample[first:]):
            header, first = sample[first].cells, first + 1
    width, columns = max(width, len(header)), np.flatnonzero(numeric).tolist()
    return Layout(separator, header, units, width, sample[first].line, columns)


def _split(name: str, start: str, separators: str) -> tuple[str, list[Row]]:
    """The separator that gives equal rows, or else the most numbers, and the first rows."""
    separators = "".join(mark for mark in separators if mark in start or mark.isspace())
    samples = {mark: list(islice(rows_of(name, start, mark), SAMPLE_ROWS)) for mark in separators}
    if not all(samples.values()):
        raise LexcoreError(f"{name} is empty")

    def merit(separator: str) -> tuple[bool, bool, int, float, int]:
        rows = samples[separator]
        cells = [cell for row in rows[-10:] for cell in row.cells if cell]
        numbers, width = sum(map(is_number, cells)), _usual_width(rows)
        regular = sum(len(row.cells) == width for row in rows)
        is_table, share = width > 1 and numbers > 0, numbers / len(cells)
        return is_table, regular == len(rows), numbers, share, regular

    best = max(separators, key=merit)
    return best, samples[best][: max(2**20 // _usual_width(samples[best]), 3)]


def _usual_width(rows: list[Row]) -> int:
    widths = [len(row.cells) for row in rows]
    late, overall = Counter(widths[len(rows) // 2 :]), Counter(widths)
    return max(late, key=lambda width: (late[width], overall[width], width))


def _kinds(cells: list[str], width: int) -> list[str]:
    kinds = [
        "number" if is_number(c) else "empty" if is_empty(c) else "text" for c in cells[:width]
    ]
    return kinds + ["empty"] * (width - len(kinds))


def _numeric_columns(sample: list[Row], kinds: Array) -> Array:
    """Those that hold mostly numbers, and no word that recurs among them as a category does."""
    body = np.flatnonzero((kinds == "number").any(axis=1))
    late = kinds[body[-100:]]
    numeric: Array = (late == "number").sum(axis=0) > (late == "text").sum(axis=0)
    places = np.argwhere((kinds[body] == "text") & numeric).tolist()
    words = Counter((column, sample[body[row]].cells[column]) for row, column in places)
    plain = numeric.copy()
    plain[[column for (column, _), count in words.items() if count > 2]] = False
    return plain if plain.any() else numeric


def _fits(cells: list[str], width: int, separator: str) -> bool:
    """Whether these could name the columns. Split at spaces, any title has many cells."""
    names = len(cells) - (cells[0] in ("#", "%"))
    is_arff = cells[0].lower().startswith("@attribute")
    return not is_arff and (separator != " " or width - 1 <= names <= width)


def _is_mostly_measured(cells: list[str]) -> bool:
    """Fractions in no order are data with a stray word among them, and not names."""
    values = [value for cell in cells if "." in cell and (value := number(cell, "point"))]
    values = [value for value in values if not np.isnan(value)]
    return 2 * len(values) > len(cells) and sorted(values) not in (values, values[::-1])


def _numbers_are_names(rows: list[Row], numeric: Array) -> bool:
    """Whether the first row is years, wavelengths or angles: a series, unlike the rows below."""
    columns = np.flatnonzero(numeric)[:: np.count_nonzero(numeric) // 50 + 1].tolist()
    whole = [row.cells for row in rows[:30] if len(row.cells) > columns[-1]]
    if len(whole) < 10 or whole[0] is not rows[0].cells:
        return False
    values = np.array([[number(cells[at], "point") for at in columns] for cells in whole], float)
    values = values[:, ~np.isnan(values[0])].clip(-1e100, 1e100)
    steps, names = np.diff(values), values[0]
    if len(names) < 2 or not ((steps[0] > 0).all() or (steps[0] < 0).all()):
        return False
    low, high = np.fmin.reduce(values[1:]), np.fmax.reduce(values[1:])
    apart = (np.maximum(low - names, names - high) > 2 * (high - low)).all() and (high > low).any()
    even = np.flatnonzero(np.isclose(steps, steps[:, :1]).all(axis=1)).tolist()
    are_years = np.isin(names, range(1900, 2100)).all()
    if len(names) >= (3 if are_years else 6) and even == [0]:
        return True
    return bool(apart and (len(names) >= 3 or are_years))


def _counts_columns(rows: list[Row]) -> bool:
    """Whether the first row is 0, 1, 2..., as pandas heads columns that have no names."""
    cells = rows[0].cells
    named = cells[1:] if not cells[0] else cells
    counting = len(rows) > 1 and named == [str(at) for at in range(max(len(named), 2))]
    return counting and (not cells[0] or not all(map(str.isdigit, rows[1].cells)))


def _names(sample: list[Row], at: int, first: int, width: int) -> tuple[list[str], list[str]]:
    """The header at row `at`, and the units below it. A second row tells like names apart."""
    header = [cell.strip() for cell in sample[at].cells]
    if header[0][:1] in ("#", "%") and (len(header[0]) > 1 or len(header) > width):
        header[:1] = header[0][1:].strip().splitlines()
    below = [cell.strip() for cell in sample[at + 1].cells] if first > at + 1 else []
    named = list(filter(None, header))
    if len(set(named)) < len(named) and (below or at):
        top, bottom = (header, below) if below else (sample[at - 1].cells, header)
        spread: Iterator[str] = accumulate(top, lambda last, cell: cell or last)
        return [" ".join(pair).strip() for pair in zip_longest(spread, bottom, fillvalue="")], []
    if len(header) == width - 1 and _has_row_names(sample[first:]):
        header.insert(0, "")
    return header, below


def _has_row_names(rows: list[Row]) -> bool:
    """R puts no name above the first column, if that names or counts the rows."""
    names = [row.cells[0] for row in rows[:20]]
    start = int(names[0][:18]) if names[0].isdecimal() else 0
    counts = len(names) > 1 and names == [str(start + at) for at in range(len(names))]
    filled = any(row.cells[-1].strip() for row in rows if len(row.cells) == len(rows[0].cells))
    return filled and (counts or not any(map(is_number, names)))
