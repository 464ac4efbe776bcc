"""A workbook's sheet as the rows that a person sees in it."""

import logging
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any, NamedTuple

import pandas as pd

from lexcore.errors import LexcoreError, ReadOption
from lexcore.io.tables.cells import MAX_CELLS
from lexcore.settings import unknown

log = logging.getLogger(__name__)

Rows = dict[int, list[Any]]
"""The rows that hold anything, by their numbers from 0. Each ends with its last filled cell."""

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


class Sheet(NamedTuple):
    """The filled rows of one sheet, and whether the workbook hides it."""

    rows: Rows
    is_hidden: bool


def read_sheet(name: str, stream: IO[bytes], wanted: str | None) -> list[list[Any]]:
    """Return the rows of cells of the `wanted` sheet, or else of the fullest visible one.

    `stream` holds the .xls or .xlsx file, and `name` is for messages. Rows are equally long, but a
    blank row has no cells.
    """
    sheets = {}
    with pd.ExcelFile(stream) as workbook:
        read_one = _read_xls if workbook.engine == "xlrd" else _read_xlsx
        for title in workbook.sheet_names:
            sheets[title] = read_one(workbook, title)
    if wanted and wanted not in sheets:
        raise unknown("sheet", wanted, sheets)
    rows = sheets[wanted or _fullest(name, sheets)].rows
    height = max(rows, default=0) + 1
    width = max(map(len, rows.values()), default=0)
    if height * width > MAX_CELLS:
        raise LexcoreError(
            f"{name} reaches to row {height:,} and column {width:,}, which is over the limit of "
            f"{MAX_CELLS:,} cells; delete any stray cell far from the table"
        )
    rows = {at: row + [""] * (width - len(row)) for at, row in rows.items()}
    return [rows.get(at, []) for at in range(height)]


def _fullest(name: str, sheets: dict[str, Sheet]) -> str:
    """Return the title of the sheet with the most filled cells, preferring visible sheets.

    A warning names the file, `name`, and any other sheets that hold something.
    """
    sizes = {
        title: sum(len(row) - row.count("") for row in sheet.rows.values())
        for title, sheet in sheets.items()
    }
    chosen = max(
        sizes, key=lambda title: (sizes[title] and not sheets[title].is_hidden, sizes[title])
    )
    others = [title for title in sizes if sizes[title] and title != chosen]
    if others:
        listed = " or ".join(others)
        log.warning(
            "%s: read the sheet %s, not %s (see %s)", name, chosen, listed, ReadOption("sheet")
        )
    return chosen


def _read_xls(workbook: Any, title: str) -> Sheet:
    """Read the sheet `title` of a `workbook`, a pandas ExcelFile in the .xls format of Excel 97.

    Sheets of that format are small, so pandas may safely fill in all cells up to the farthest.
    """
    frame = pd.read_excel(workbook, title, header=None, dtype=object, keep_default_na=False)
    is_hidden = bool(workbook.book.sheet_by_name(title).visibility)
    return Sheet(_filled_rows(frame.fillna("").to_numpy().tolist()), is_hidden)


def _read_xlsx(workbook: Any, title: str) -> Sheet:
    """Read the sheet `title` of a `workbook`, a pandas ExcelFile in the .xlsx format.

    A merged cell's value is copied into the rows of numbers that it spans. This uses openpyxl
    itself: pandas would fill in the whole rectangle up to the farthest cell, even to a blank one.
    """
    from openpyxl.utils import range_boundaries

    sheet = workbook.book[title]
    sheet.reset_dimensions()
    rows = _filled_rows(sheet.values)
    with sheet._get_source() as xml:  # openpyxl's fast reader passes over merged cells.
        merged = _MERGED.findall(xml.read())
    for cells in merged:
        left, top, _, bottom = range_boundaries(cells.decode())
        _fill_down(rows, left - 1, top - 1, min(bottom, top + len(rows)))
    return Sheet(rows, sheet.sheet_state != "visible")


def _filled_rows(rows: Iterable[Sequence[Any]]) -> Rows:
    """Return the rows that hold anything, by their numbers from 0, without trailing blank cells."""
    found = {}
    for at, row in enumerate(rows):
        end = len(row)
        while end and (row[end - 1] is None or not str(row[end - 1]).strip()):
            end -= 1
        if end:
            found[at] = ["" if cell is None else cell for cell in row[:end]]
    return found


def _fill_down(rows: Rows, column: int, top: int, stop: int) -> None:
    """Copy a merged cell's value, in place, into each row that it spans and that has a number.

    The cell is in `column`, and spans the rows from `top` up to but not including `stop`, all
    counted from 0.
    """
    first = rows.get(top, [])
    if len(first) <= column:
        return
    for at in range(top + 1, stop):
        row = rows.get(at, [])
        if any(isinstance(cell, int | float) for cell in row):
            row += [""] * (column + 1 - len(row))
            row[column] = first[column]
