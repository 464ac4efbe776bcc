"""Where the table is in a file of text: its separator, its header, and its first row."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import accumulate, groupby, islice, zip_longest
from statistics import median_low
from typing import NamedTuple

import numpy as np
import pandas as pd

from lexcore._utils.arrays import Array
from lexcore.errors import LexcoreError
from lexcore.io.tables.cells import array, check_size, is_empty, is_number, is_truth, number
from lexcore.io.tables.text_layout import are_numbered_words, text_table_start

NO_KNOWN_KIND = "is not a format that lexcore reads"
SEPARATORS = "\t;|, "
SAMPLE_ROWS, SAMPLE_BYTES = 300, 1 << 20
TOP_ROWS = 10


class Row(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    separator: str
    width: int
    header: list[str]
    """Empty if there is none."""
    units: list[str]
    rows: list[Row]
    """The first rows of data."""
    text_columns: set[int]


def rows_of(text: str, separator: str, line: int = 1) -> Iterator[Row]:
    """The rows that hold anything, with the lines on which they begin. The first is `line`.

    pandas makes all rows equally long. So it gets each cell as a line, and each line end as a cell.
    """
    end = f"{separator}\n{separator}"
    text = text.replace("\t", " ") if separator == " " else text
    cells = pd.read_csv(
        io.StringIO(f'{text}\n\f"\n'.replace("\n", end)),  # The last line closes any open quote.
        sep="\0",
        lineterminator=separator,
        names=["cell"],
        dtype=object,
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=separator == " ",
    )["cell"].tolist()
    start = 0
    for _ in range(cells.count("\n")):
        row = cells[start : (stop := cells.index("\n", start))]
        breaks = "".join(row).count("\n")
        row = [*map(str.strip, [cell.replace(end, "\n") for cell in row] if breaks else row)]
        if any(row) and row != ['"']:
            yield Row(line, row)
        line, start = line + 1 + breaks, stop + 1


def find_layout(name: str, data: bytes, separators: str = SEPARATORS) -> Layout:
    """Judged from the first rows or, if those have no numbers, from the top and the last rows.

    A sensor may give no value for long, while it warms up or looks for satellites. Failing both,
    the table may be all text.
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
        if text_layout := _layout_of_text(name, data, separators):
            return text_layout
        raise
    # Split at their spaces, values such as "size 2" look like a column of numbers.
    text = layout.separator == " " and _layout_of_text(name, data, separators.replace(" ", ""))
    if text and are_numbered_words(text.header, [row.cells for row in text.rows]):
        return text
    return layout


def _layout_of_start(name: str, data: bytes, separators: str) -> Layout:
    """The body is where columns of numbers are, whatever is above."""
    separator, sample = _split(name, data, separators)
    width = _usual_width(sample)
    check_size(name, 1, width)
    _refuse_tagged_lines(name, sample, separator)
    kinds = np.array([[*map(_kind, r.cells), *["empty"] * width][:width] for r in sample], "U6")
    has_numbers = (kinds == "number").any(axis=1).mean() > 0.2
    kinds[kinds == "packed"] = "text" if has_numbers else "number"
    numeric = _numeric_columns(sample, kinds)
    numbers, texts = ((kinds[:, numeric] == kind).sum(axis=1) for kind in ("number", "text"))
    if not numeric.any() or 4 * np.count_nonzero(numbers) < len(sample) - 20:
        raise LexcoreError(
            f"{name} {NO_KNOWN_KIND}: it has no rows of numbers, nor several columns of text in "
            "which values recur"
        )

    # The body begins with the first row that is mostly numbers. Rows of words above may head it.
    plain = (texts == 0) & (numbers > 0)
    usual = median_low(numbers[numbers > 0])
    solid = plain & (2 * numbers > usual)
    above = int(solid.argmax() if solid.any() else numbers.argmax())
    filled = (kinds != "empty").sum(axis=1)
    if width == 2 and above == 1 and kinds[0].tolist() == ["empty", "text"]:
        filled[0] = 2  # pandas gives its index no name.
    wordy = (texts > 0) | ((numbers == 0) & (filled > 1))
    wordy &= [_could_be_names(row.cells, width, separator) for row in sample] & (
        2 * filled > filled[above]
    )
    # Too few names make a header only right above the rows, and not among a board's greetings.
    wordy &= (filled >= filled[above]) | (filled[above - 1] > 1) | (filled == filled[above - 1])
    headers = np.flatnonzero(wordy[:above]).tolist()
    if not headers and _numbers_are_names(sample[above:], numeric):
        headers, above = [above], above + 1
    elif headers == [above - 1] and _is_data(sample[above - 1].cells):
        headers, above = [], above - 1
    elif headers[-2:] == [above - 2, above - 1] and texts[above - 2] >= usual:
        # Below a whole row of names, one that is mostly numbers has only a stray word.
        headers = headers[:-1] if numbers[above - 1] > texts[above - 1] else headers

    # The header is the fullest of them: if several are, the first after any rows of an instrument's
    # settings or blank lines. A row between it and the data holds the units.
    if headers:
        after_settings = np.where(numbers, 0, np.cumsum(numbers > 0) - 1).clip(min=0)
        at = max(
            headers, key=lambda at: (filled[at], after_settings[at], sample[at].line - at, -at)
        )
        holds_data = (numbers > 0) | ((texts == 0) & (filled > 0))
        first = next(row for row in range(at + 1, len(sample)) if holds_data[row] or row >= above)
        header, units = _names(sample, at, first, width)
    else:
        first = next((at for at in range(above) if plain[at] and filled[at] > 1), above)
        header, units = [], []
    labels = set(np.flatnonzero((kinds[first:] == "text").any(axis=0) & ~numeric).tolist())
    return Layout(separator, max(width, len(header)), header, units, sample[first:], labels)


def _layout_of_text(name: str, data: bytes, separators: str) -> Layout | None:
    """By the first separator that gives a table, if the file's first rows have no numbers."""
    start = data[:SAMPLE_BYTES].decode(errors="replace")
    for separator in (mark for mark in separators if mark in start):
        sample = list(islice(rows_of(start, separator), SAMPLE_ROWS))
        if not sample:
            continue
        check_size(name, 1, width := _usual_width(sample))
        if found := text_table_start([row.cells for row in sample], width):
            first, has_header = found
            body = sample[first + has_header :]
            if sum(any(map(is_number, row.cells)) for row in body) * 4 < len(body):
                header = sample[first].cells if has_header else []
                return Layout(separator, width, header, [], body, set(range(width)))
    return None


def _split(name: str, data: bytes, separators: str) -> tuple[str, list[Row]]:
    """The separator that gives equal rows, or else the most numbers, and the first rows."""
    is_narrow = data.count(b"\n", 0, SAMPLE_BYTES // 16) > SAMPLE_ROWS
    start = data[: SAMPLE_BYTES // 16 if is_narrow else SAMPLE_BYTES].decode(errors="replace")

    @cache
    def sample(separator: str) -> list[Row]:
        if not (rows := list(islice(rows_of(start, separator), SAMPLE_ROWS))):
            raise LexcoreError(f"{name} is empty")
        return rows

    @cache
    def merit(separator: str) -> tuple[bool, bool, int, float, int]:
        rows = sample(separator)
        kinds = Counter(_kind(cell) for row in rows[-10:] for cell in row.cells if cell)
        arrays = (array(cell) for row in rows[-10:] for cell in row.cells if cell.endswith("]"))
        numbers = kinds["number"] + sum(len(each) - 1 for each in arrays if each)
        width = _usual_width(rows)
        uneven = [row.cells[0] for row in rows if len(row.cells) != width]
        is_table = width > 1 and (numbers > 0 or (kinds["packed"] > 0 and not uneven))
        return is_table, not uneven, numbers, numbers / kinds.total(), -sum(map(is_number, uneven))

    # Tabs may only line cells up. A separator that is absent stands for a single column.
    present = [mark for mark in separators if mark in start or (mark == " " and "\t" in start)]
    best = max(present if any(merit(mark)[0] for mark in present) else ["\t", *present], key=merit)
    return best, sample(best)


def _usual_width(rows: list[Row]) -> int:
    widths = [len(row.cells) for row in rows]
    late, overall = Counter(widths[len(rows) // 2 :]), Counter(widths)
    return max(late, key=lambda width: (late[width], overall[width], width))


@lru_cache(1 << 13)
def _kind(cell: str) -> str:
    """A "packed" cell holds several numbers or named ones, and may be a row that was not split.

    It counts as a number only in a table that has no plain ones. So do True and False.
    """
    if is_number(cell) or (cell.endswith(("]", ")")) and array(cell)):
        return "number"
    if is_truth(cell) or array(cell) or re.search(r"[^\W\d]\w* ?[:=] ?-?[\d.]+$", cell[-40:]):
        return "packed"
    return "empty" if is_empty(cell) else "text"


def _refuse_tagged_lines(name: str, sample: list[Row], separator: str) -> None:
    """In a log, a word early in each line says which fields follow. They are no table's columns."""
    rows = [cells for _, cells in sample if any(_kind(cell) == "number" for cell in cells[:9])]
    tags = [next((cell for cell in cells[:5] if _kind(cell) == "text"), "") for cells in rows]
    shapes = Counter((tag, len(cells)) for tag, cells in zip(tags, rows, strict=True) if tag)
    widths = {tag: width for (tag, width), count in shapes.most_common()[::-1] if count > 2}
    above = [row.cells for row in sample[:9] if {*map(_kind, row.cells)} <= {"text", "empty"}]
    is_named = any(len(cells) == max(widths.values(), default=0) for cells in above)
    if is_named or len(widths) < 2 or 5 * sum(map(widths.__contains__, tags)) < 4 * len(rows):
        return
    in_capitals = separator == " " and all(tag.isupper() and len(tag) > 2 for tag in widths)
    if len({*widths.values()}) > 1 or (in_capitals and len([*groupby(tags)]) > 3 * len(widths)):
        listed = ", ".join(sorted(widths)[:5])
        raise LexcoreError(f"{name} {NO_KNOWN_KIND}: a log with several kinds of line ({listed})")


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


def _could_be_names(cells: list[str], width: int, separator: str) -> bool:
    """Split at spaces, any title has many cells, so there the count must fit."""
    names = len(cells) - (cells[0] in ("#", "%"))
    is_arff = cells[0].lower().startswith("@attribute")
    return not is_arff and (separator != " " or width - 1 <= names <= width)


def _is_data(cells: list[str]) -> bool:
    """Fractions or many numbers, in no order, are data with a stray word among them, not names."""
    numbers = [cell for cell in cells if is_number(cell)]
    numbers = numbers if len(numbers) >= 6 else [cell for cell in numbers if "." in cell]
    values = [value for cell in numbers if (value := number(cell, "point")) is not None]
    return 2 * len(values) > len(cells) and sorted(values) not in (values, values[::-1])


def _numbers_are_names(rows: list[Row], numeric: Array) -> bool:
    """Whether the first row is pandas' 0, 1, 2..., or years or wavelengths, unlike those below."""
    named = list(filter(None, top := rows[0].cells))
    if rows[1:] and named == [str(at) for at in range(max(len(named), 2))]:
        return not top[0] or len(top) > 3 or not all(map(str.isdigit, rows[1].cells))
    columns = np.flatnonzero(numeric)[:: np.count_nonzero(numeric) // 50 + 1].tolist()
    whole = [row.cells for row in rows[:30] if len(row.cells) > columns[-1]]
    if len(whole) < 10 or whole[0] is not top:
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


def _names(sample: list[Row], at: int, first: int, width: int) -> tuple[list[str], list[str]]:
    """The header at row `at`, and the units below it. A second row tells like names apart."""
    header = [*sample[at].cells]
    if header[0][:1] in ("#", "%") and (len(header[0]) > 1 or len(header) > width):
        header[:1] = header[0][1:].strip().splitlines()
    below = sample[at + 1].cells if first > at + 1 else []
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
    filled = any(row.cells[-1] for row in rows if len(row.cells) == len(rows[0].cells))
    return filled and (counts or not any(map(is_number, names)))
