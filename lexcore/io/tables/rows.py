"""A file of text as rows of cells, and the choice of the separator that splits them."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

import pandas as pd

from lexcore.errors import LexcoreError
from lexcore.io.tables.cells import array, is_empty, is_number, is_truth

SEPARATORS = "\t;|, "
SAMPLE_ROWS = 300  # A table's layout is judged from at most so many rows,
SAMPLE_BYTES = 1 << 20  # which must lie within so many bytes.


class Row(NamedTuple):
    """One row of a table: the line of the file on which it begins, from 1, and its cells."""

    line: int
    cells: list[str]


def rows_of(text: str, separator: str, line: int = 1) -> Iterator[Row]:
    """Yield the rows of `text` that hold anything, split at `separator`, with their line numbers.

    `line` is the number of the text's first line. pandas would make all rows equally long, so it is
    given each cell as a line, and each line end as a cell. A `separator` of " " stands for any
    white space. Cells are stripped, and may be in quotes.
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
        stop = cells.index("\n", start)
        row = cells[start:stop]
        breaks = "".join(row).count("\n")  # Line ends within quoted cells.
        if breaks:
            row = [cell.replace(end, "\n") for cell in row]
        row = list(map(str.strip, row))
        if any(row) and row != ['"']:
            yield Row(line, row)
        line += 1 + breaks
        start = stop + 1


def choose_separator(name: str, data: bytes, separators: str) -> tuple[str, list[Row]]:
    """Choose the separator of the table in `data`: return it, and the first rows split at it.

    `data` is the whole file as UTF-8, and `name` its name for messages. Each character of
    `separators` is a candidate. The best gives equally long rows and, after that, the most numbers.
    """
    is_narrow = data.count(b"\n", 0, SAMPLE_BYTES // 16) > SAMPLE_ROWS
    start = data[: SAMPLE_BYTES // 16 if is_narrow else SAMPLE_BYTES].decode(errors="replace")

    @cache
    def sample(separator: str) -> list[Row]:
        """Return the file's first rows, split at `separator`."""
        rows = list(islice(rows_of(start, separator), SAMPLE_ROWS))
        if not rows:
            raise LexcoreError(f"{name} is empty")
        return rows

    @cache
    def score(separator: str) -> tuple[bool, bool, int, float, int]:
        """Return a tuple that is greater the better `separator` splits the file's first rows.

        Its items are, in order: whether it gives a table at all; whether all rows are equally long;
        the count and the share of numbers in the last ten rows; and minus the count of uneven rows
        that begin with a number.
        """
        rows = sample(separator)
        kinds = Counter(cell_kind(cell) for row in rows[-10:] for cell in row.cells if cell)
        arrays = (array(cell) for row in rows[-10:] for cell in row.cells if cell.endswith("]"))
        numbers = kinds["number"] + sum(len(each) - 1 for each in arrays if each)
        width = usual_width(rows)
        uneven = [row.cells[0] for row in rows if len(row.cells) != width]
        is_table = width > 1 and (numbers > 0 or (kinds["packed"] > 0 and not uneven))
        return is_table, not uneven, numbers, numbers / kinds.total(), -sum(map(is_number, uneven))

    # Tabs may only line cells up. A separator that is absent stands for a single column.
    present = [mark for mark in separators if mark in start or (mark == " " and "\t" in start)]
    gives_table = any(score(mark)[0] for mark in present)
    candidates = present if gives_table else ["\t", *present]
    best = max(candidates, key=score)
    return best, sample(best)


def usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells in the later half of `rows`, past any preamble."""
    widths = [len(row.cells) for row in rows]
    late, overall = Counter(widths[len(rows) // 2 :]), Counter(widths)
    return max(late, key=lambda width: (late[width], overall[width], width))


@lru_cache(1 << 13)
def cell_kind(cell: str) -> str:
    """Classify a cell as "number", "packed", "empty" or "text".

    A packed cell holds True or False, several numbers or a named one, and may be a row that was not
    split. It counts as a number only in a table that has no plain ones.
    """
    if is_number(cell) or (cell.endswith(("]", ")")) and array(cell)):
        return "number"
    if is_truth(cell) or array(cell) or re.search(r"[^\W\d]\w* ?[:=] ?-?[\d.]+$", cell[-40:]):
        return "packed"
    return "empty" if is_empty(cell) else "text"
