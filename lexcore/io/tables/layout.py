"""Where the table is in a file of text: its separator, its header, and its first row.

The layout is judged from a sample of the file's first rows. In this file, `data` is the whole file
as UTF-8, `name` is the file's name for messages, `separators` has one character for each separator
that may be tried, and a `width` is a number of columns.

A `Row` is the `line` of the file on which it begins, from 1, and its `cells` as text. `cell_kind`
calls a cell "number", "text", "empty" or, if it holds several values or a named one, "packed".
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, groupby, islice, zip_longest
from statistics import median_low
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Bools, Ints
from lexcore.errors import LexcoreError
from lexcore.io.tables.cells import check_size, is_number, number
from lexcore.io.tables.rows import (
    SAMPLE_BYTES,
    SAMPLE_ROWS,
    SEPARATORS,
    Row,
    cell_kind,
    choose_separator,
    rows_of,
    usual_width,
)
from lexcore.io.tables.text_layout import are_numbered_words, text_table_start

NO_KNOWN_KIND = "is not a format that lexcore reads"
TOP_ROWS = 10  # Where the last rows are sampled, the header is looked for in so many first ones.


class Layout(NamedTuple):
    """How a file of text holds its table. A `separator` of " " stands for any white space."""

    separator: str
    width: int
    header: list[str]
    """The columns' names. It is empty if the file gives none."""
    units: list[str]
    """The cells of a row of units below the header. It is empty if there is no such row."""
    rows: list[Row]
    """The first rows of data."""
    text_columns: set[int]
    """The indices of the columns that hold text rather than numbers."""


class _CellCounts(NamedTuple):
    """How many cells of each kind the sampled rows have. Each field has shape (rows,)."""

    numbers: Ints
    """Numbers in the columns that mostly hold numbers."""
    texts: Ints
    """Cells of text in those same columns."""
    filled: Ints
    """Cells that are not empty, in any column."""

    def only_numbers(self) -> Bools:
        """Return, for each row, whether its numeric columns hold numbers and no text."""
        return np.asarray((self.texts == 0) & (self.numbers > 0))

    def usual_numbers(self) -> int:
        """Return the median count of numbers among the rows that have any."""
        return int(median_low(self.numbers[self.numbers > 0]))

    def first_row_of_numbers(self) -> int:
        """Return the index of the row at which the data seems to begin.

        It is the first with no text in its numeric columns, and over half the usual count of
        numbers. If there is none, it is the row with the most numbers.
        """
        is_data = self.only_numbers() & (2 * self.numbers > self.usual_numbers())
        return int(is_data.argmax() if is_data.any() else self.numbers.argmax())

    def rows_of_words(self, body_start: int, allowed: list[bool]) -> list[int]:
        """Return the indices of the rows above the data that could be its header.

        `body_start` is the index of the first row of data. A header has words, and over half as
        many filled cells as that row. `allowed` says, for each row, whether it may be considered at
        all.
        """
        filled = self.filled
        has_words = (self.texts > 0) | ((self.numbers == 0) & (filled > 1))
        is_wide = 2 * filled > filled[body_start]
        # Too few names make a header only right above the rows, and not among a board's greetings.
        above = filled[body_start - 1]
        fits = (filled >= filled[body_start]) | (above > 1) | (filled == above)
        may_be_header = has_words & is_wide & fits & np.array(allowed)
        return np.flatnonzero(may_be_header[:body_start]).tolist()


def find_layout(name: str, data: bytes, separators: str = SEPARATORS) -> Layout:
    """Find the separator, header and first rows of the table in `data`, or refuse the file.

    The first rows decide. If they have no numbers, the top and the last rows do, since a sensor may
    give no value while it warms up or looks for satellites. Failing both, the table may be all
    text.
    """
    try:
        layout = _layout_of_start(name, data, separators)
    except LexcoreError:
        if data.count(b"\n") > SAMPLE_ROWS:
            top = data[:SAMPLE_BYTES].split(b"\n", TOP_ROWS)[:TOP_ROWS]
            last = data[-SAMPLE_BYTES:].split(b"\n")[1:][TOP_ROWS - SAMPLE_ROWS :]
            with suppress(LexcoreError):
                layout = _layout_of_start(name, b"\n".join(top + last), separators)
                if layout.header and layout.rows[0].line <= TOP_ROWS:
                    return layout
        text_layout = _layout_of_text(name, data, separators)
        if text_layout:
            return text_layout
        raise
    # Split at their spaces, values such as "size 2" look like a column of numbers.
    if layout.separator == " ":
        text = _layout_of_text(name, data, separators.replace(" ", ""))
        if text and are_numbered_words(text.header, [row.cells for row in text.rows]):
            return text
    return layout


def _layout_of_start(name: str, data: bytes, separators: str) -> Layout:
    """Find the layout of a table of numbers from the file's first rows, or refuse the file.

    The body is where the columns of numbers begin. The rows above it may hold a title, an
    instrument's settings, the header and a row of units.
    """
    separator, sample = choose_separator(name, data, separators)
    width = usual_width(sample)
    check_size(name, 1, width)
    _refuse_tagged_lines(name, sample, separator)

    # The kind of each cell, (rows, width), and for each row its counts in the numeric columns.
    padded = [[*map(cell_kind, row.cells), *["empty"] * width][:width] for row in sample]
    kinds = np.array(padded, "U6")
    has_numbers = (kinds == "number").any(axis=1).mean() > 0.2
    kinds[kinds == "packed"] = "text" if has_numbers else "number"
    numeric = _numeric_columns(sample, kinds)
    number_counts = (kinds[:, numeric] == "number").sum(axis=1)
    text_counts = (kinds[:, numeric] == "text").sum(axis=1)
    if not numeric.any() or 4 * np.count_nonzero(number_counts) < len(sample) - 20:
        raise LexcoreError(
            f"{name} {NO_KNOWN_KIND}: it has no rows of numbers, nor several columns of text in "
            "which values recur"
        )

    counts = _CellCounts(number_counts, text_counts, (kinds != "empty").sum(axis=1))
    body_start = counts.first_row_of_numbers()
    if width == 2 and body_start == 1 and kinds[0].tolist() == ["empty", "text"]:
        counts.filled[0] = 2  # pandas gives its index no name.
    could_be_names = [_could_be_names(row.cells, width, separator) for row in sample]
    headers = counts.rows_of_words(body_start, could_be_names)

    # A header may hold numbers, and a row of data a stray word.
    above = body_start - 1
    if not headers and _numbers_are_names(sample[body_start:], numeric):
        headers = [body_start]
        body_start += 1
    elif headers == [above] and _is_data(sample[above].cells):
        headers = []
        body_start -= 1
    elif headers[-2:] == [above - 1, above]:
        is_below_names = counts.texts[above - 1] >= counts.usual_numbers()
        if is_below_names and counts.numbers[above] > counts.texts[above]:
            headers.pop()

    if headers:
        header_row = _best_header(headers, sample, counts)
        holds_data = (counts.numbers > 0) | ((counts.texts == 0) & (counts.filled > 0))
        below = range(header_row + 1, len(sample))
        first = next(row for row in below if holds_data[row] or row >= body_start)
        header, units = _header_and_units(sample, header_row, first, width)
    else:
        holds_data = counts.only_numbers() & (counts.filled > 1)
        first = next((row for row in range(body_start) if holds_data[row]), body_start)
        header, units = [], []
    text_columns = set(np.flatnonzero((kinds[first:] == "text").any(axis=0) & ~numeric).tolist())
    return Layout(separator, max(width, len(header)), header, units, sample[first:], text_columns)


def _best_header(headers: list[int], sample: list[Row], counts: _CellCounts) -> int:
    """Return the one of the candidate `headers` that has the most filled cells.

    `headers` and the result are indices into `sample`, the file's first rows, and `counts` has
    those rows' counts of cells. Among equals, it is the first after any rows of an instrument's
    settings or blank lines.
    """
    numeric_rows_above = np.cumsum(counts.numbers > 0)
    after_settings = np.where(counts.numbers, 0, numeric_rows_above - 1).clip(min=0)
    return max(
        headers, key=lambda at: (counts.filled[at], after_settings[at], sample[at].line - at, -at)
    )


def _layout_of_text(name: str, data: bytes, separators: str) -> Layout | None:
    """Find the layout of a table that is all text, or return None if there is no such table.

    The first separator that gives a table is taken. Fewer than a quarter of its rows may hold a
    number.
    """
    start = data[:SAMPLE_BYTES].decode(errors="replace")
    for separator in (mark for mark in separators if mark in start):
        sample = list(islice(rows_of(start, separator), SAMPLE_ROWS))
        if not sample:
            continue
        width = usual_width(sample)
        check_size(name, 1, width)
        found = text_table_start([row.cells for row in sample], width)
        if found:
            first, has_header = found
            body = sample[first + has_header :]
            if sum(any(map(is_number, row.cells)) for row in body) * 4 < len(body):
                header = sample[first].cells if has_header else []
                return Layout(separator, width, header, [], body, set(range(width)))
    return None


def _refuse_tagged_lines(name: str, sample: list[Row], separator: str) -> None:
    """Raise an error if the `sample` of rows is from a log with several kinds of line.

    In such a log, a word early in each line, its tag, says which fields follow, as in "IMU 1 2 3"
    and "GPS 4 5". They are no table's columns. `separator` is the one at which the rows were split.
    """
    rows = [cells for _, cells in sample if any(cell_kind(cell) == "number" for cell in cells[:9])]
    tags = [next((cell for cell in cells[:5] if cell_kind(cell) == "text"), "") for cells in rows]
    shapes = Counter((tag, len(cells)) for tag, cells in zip(tags, rows, strict=True) if tag)
    widths = {tag: width for (tag, width), count in shapes.most_common()[::-1] if count > 2}
    above = [row.cells for row in sample[:9] if {*map(cell_kind, row.cells)} <= {"text", "empty"}]
    is_named = any(len(cells) == max(widths.values(), default=0) for cells in above)
    tagged_rows = sum(tag in widths for tag in tags)
    if is_named or len(widths) < 2 or 5 * tagged_rows < 4 * len(rows):
        return
    in_capitals = separator == " " and all(tag.isupper() and len(tag) > 2 for tag in widths)
    tags_alternate = len(list(groupby(tags))) > 3 * len(widths)
    if len({*widths.values()}) > 1 or (in_capitals and tags_alternate):
        listed = ", ".join(sorted(widths)[:5])
        raise LexcoreError(f"{name} {NO_KNOWN_KIND}: a log with several kinds of line ({listed})")


def _numeric_columns(sample: list[Row], kinds: Array) -> Array:
    """Return, for each column, whether it holds numbers: booleans of shape (columns,).

    `kinds` is (rows, columns), and says "number", "text" or "empty" for each cell of `sample`. A
    column in which a word recurs holds categories, unless that would leave no numeric column.
    """
    body = np.flatnonzero((kinds == "number").any(axis=1))
    late = kinds[body[-100:]]
    numeric: Array = (late == "number").sum(axis=0) > (late == "text").sum(axis=0)
    places = np.argwhere((kinds[body] == "text") & numeric).tolist()
    words = Counter((column, sample[body[row]].cells[column]) for row, column in places)
    plain = numeric.copy()
    plain[[column for (column, _), count in words.items() if count > 2]] = False
    return plain if plain.any() else numeric


def _could_be_names(cells: list[str], width: int, separator: str) -> bool:
    """Return whether a row's `cells` could be the header of a table of `width` columns.

    If the `separator` is a space, any title falls into many cells, so their count must then be
    `width` or one less. An "@attribute" line of an ARFF file is never a header.
    """
    names = len(cells) - (cells[0] in ("#", "%"))
    is_arff = cells[0].lower().startswith("@attribute")
    return not is_arff and (separator != " " or width - 1 <= names <= width)


def _is_data(cells: list[str]) -> bool:
    """Return whether a row that looks like a header is really data, with a stray word in it.

    It is if over half of its `cells` are numbers that are in neither rising nor falling order. In a
    row with fewer than six numbers, only those with a decimal point count.
    """
    numbers = [cell for cell in cells if is_number(cell)]
    if len(numbers) < 6:
        numbers = [cell for cell in numbers if "." in cell]
    parsed = (number(cell, "point") for cell in numbers)
    values = [value for value in parsed if value is not None]
    return 2 * len(values) > len(cells) and sorted(values) not in (values, values[::-1])


def _numbers_are_names(rows: list[Row], numeric: Array) -> bool:
    """Return whether the first of `rows` is a header, although it holds numbers.

    It is if it has pandas' 0, 1, 2..., or years or wavelengths that are unlike the rows below.
    `numeric` has a boolean for each column, which says whether it holds numbers.
    """
    top = rows[0].cells
    named = list(filter(None, top))
    if rows[1:] and named == [str(at) for at in range(max(len(named), 2))]:
        return not top[0] or len(top) > 3 or not all(map(str.isdigit, rows[1].cells))
    # Compare the first row with those below, in up to 30 rows of 50 columns. Names run one way,
    # and are either the only evenly spaced row or far outside their columns' ranges.
    columns = np.flatnonzero(numeric)[:: np.count_nonzero(numeric) // 50 + 1].tolist()
    whole = [row.cells for row in rows[:30] if len(row.cells) > columns[-1]]
    if len(whole) < 10 or whole[0] is not top:
        return False
    values = np.array([[number(cells[at], "point") for at in columns] for cells in whole], float)
    values = values[:, ~np.isnan(values[0])].clip(-1e100, 1e100)
    steps = np.diff(values)
    names = values[0]
    if len(names) < 2 or not ((steps[0] > 0).all() or (steps[0] < 0).all()):
        return False
    low, high = np.fmin.reduce(values[1:]), np.fmax.reduce(values[1:])
    apart = (np.maximum(low - names, names - high) > 2 * (high - low)).all() and (high > low).any()
    even = np.flatnonzero(np.isclose(steps, steps[:, :1]).all(axis=1)).tolist()
    are_years = np.isin(names, range(1900, 2100)).all()
    if len(names) >= (3 if are_years else 6) and even == [0]:
        return True
    return bool(apart and (len(names) >= 3 or are_years))


def _header_and_units(
    sample: list[Row], header_row: int, first_data_row: int, width: int
) -> tuple[list[str], list[str]]:
    """Return the columns' names and the cells of the row of units, which may be empty.

    `header_row` and `first_data_row` are indices into `sample`, the file's first rows. If some
    names are alike, the header has two rows, which are joined, and there are no units. A header
    that is one short of the table's `width`, above a column of row names, gets "" in front.
    """
    header = [*sample[header_row].cells]
    if header[0][:1] in ("#", "%") and (len(header[0]) > 1 or len(header) > width):
        header[:1] = header[0][1:].strip().splitlines()
    below = sample[header_row + 1].cells if first_data_row > header_row + 1 else []
    named = list(filter(None, header))
    if len(set(named)) < len(named) and (below or header_row):
        top, bottom = (header, below) if below else (sample[header_row - 1].cells, header)
        spread: Iterator[str] = accumulate(top, lambda last, cell: cell or last)
        return [" ".join(pair).strip() for pair in zip_longest(spread, bottom, fillvalue="")], []
    if len(header) == width - 1 and _has_row_names(sample[first_data_row:]):
        header.insert(0, "")
    return header, below


def _has_row_names(rows: list[Row]) -> bool:
    """Return whether the first column of these rows of data names or counts them.

    R writes no name above such a column, so that its header is one cell short.
    """
    names = [row.cells[0] for row in rows[:20]]
    start = int(names[0][:18]) if names[0].isdecimal() else 0
    counts = len(names) > 1 and names == [str(start + at) for at in range(len(names))]
    filled = any(row.cells[-1] for row in rows if len(row.cells) == len(rows[0].cells))
    return filled and (counts or not any(map(is_number, names)))
