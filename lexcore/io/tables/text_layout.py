"""Where the table is in a file that holds no numbers, such as a list of shapes and colours.

Numbers tell a table's rows from its header, and a table from prose. Without them, both are told by
words that recur down a column, as the values of an attribute do and its name does not.

In this file, `rows` are the file's first rows, each a sequence of its cells as text.
"""

import re
from collections.abc import Sequence

EVEN_ROWS = 0.8  # The least share of a table's rows that have its usual number of cells.

Cells = Sequence[str]


def text_table_start(rows: Sequence[Cells], width: int) -> tuple[int, bool] | None:
    """Return the index of the row at which a table of text begins, and whether that is a header.

    `width` is the table's number of columns. Returns None if the rows are no such table.
    """
    whole = [cells for cells in rows if len(cells) == width]
    filled = [sum(map(bool, cells)) for cells in whole]
    if max(filled, default=0) < 2:
        return None
    # A title or a note above the table fills fewer cells than its first row.
    first = whole[filled.index(max(filled))]
    start = rows.index(first)
    below = [cells for cells in rows[start:] if cells != first and len(cells) == width]
    uneven = sum(len(cells) != width for cells in rows[start:])
    columns = [[cell for cell in column if cell] for column in zip(*below, strict=True)]
    recurring = [at for at, column in enumerate(columns) if len(set(column)) < len(column)]
    if not recurring or len(below) < EVEN_ROWS * (len(below) + uneven):
        return None
    if 2 * sum(first[at] in columns[at] for at in recurring) > len(recurring):
        return rows.index(whole[0]), False
    return start, True


def are_numbered_words(header: Cells, rows: Sequence[Cells]) -> bool:
    """Return whether a table's cells are categories that hold a number, such as "size 2".

    The alternative is that they are a sensor's named readings, such as "temp 21". Those have no
    header, so that their first row looks like the others, and they often have fractions.

    `header` has the columns' names, and `rows` the rows below it. Without a header, the answer is
    False.
    """

    def without_digits(cells: Cells) -> list[str]:
        """Return the cells with their digits and minus signs removed."""
        return [re.sub(r"[\d-]", "", cell) for cell in cells]

    if not header or without_digits(header) == without_digits(rows[0]):
        return False
    return not any(re.search(r"^[-+]?\d|\d[.,]\d", cell) for cells in rows for cell in cells)
