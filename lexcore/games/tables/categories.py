"""Text attributes as channels: one for each value, which is 1 in the objects that have the value.

Such a one-hot code puts no value between two others, so that no order of the values, whether by
the alphabet or by the rows, can reach the agents.

A `table` is a `Recording` with a row for each object. Its columns of numbers are in `channels`, and
those of text in `labels`, both by name. `column` is such a name.
"""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore.recording import Recording

log = logging.getLogger(__name__)

NO_VALUE = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL"}
"""Unlike among numbers, "none" and "-" are values, as in a pattern that is none or a sign."""


class Category(NamedTuple):
    """One value of a text attribute."""

    column: str
    value: str

    @property
    def channel_name(self) -> str:
        """The name of the channel that stands for this value, such as "colour=red"."""
        return f"{self.column}={self.value}"


def categories_of(tables: Sequence[Recording], column: str) -> list[Category]:
    """The values that a column has in any of the tables, in the order in which they first occur.

    Empty cells give no value. Values that differ only in case or in final punctuation stay apart,
    with a warning.
    """
    values = dict.fromkeys(value for table in tables for value in _values(table, column))
    values.pop("", None)
    # "Red" beside "red" may be a slip, but genotypes Aa and aa are not the same.
    spellings = defaultdict(list)
    for value in values:
        spellings[value.casefold().rstrip(".,;")].append(value)
    alike = next((each for each in spellings.values() if len(each) > 1), None)
    if alike:
        log.warning("in column %r, %r and %r count as different values", column, *alike[:2])
    return [Category(column, value) for value in values]


def one_hot(table: Recording, column: str, values: Sequence[str]) -> Floats:
    """A table's `column` of text as channels, of shape (rows, values).

    A row has 1 for its own value and 0 for the other `values`, or NaN if its cell is empty.

    A cell that is none of the `values` gives all 0, with a warning.
    """
    places = {value: place for place, value in enumerate(values)}
    cells = _values(table, column)
    codes = np.array([places.get(cell, -1) for cell in cells])
    channels: Floats = (codes[:, np.newaxis] == np.arange(len(values))).astype(float)
    channels[cells == ""] = np.nan
    new = cells[(codes < 0) & (cells != "")]
    if len(new):
        log.warning(
            "%s: in %d of its rows, %s has a value that the agents have never met, such as %r",
            *(table.name, len(new), column, new[0]),
        )
    return channels


def as_texts(channels: Floats, values: Iterable[str]) -> Array:
    """Undo `one_hot`: return each row's text value, or None where it has none.

    `channels` has shape (rows, values), with a column for each of the texts in `values`. A row's
    value is that of its first column above 0.5. The result has shape (rows,).
    """
    chosen = np.column_stack([channels > 0.5, np.ones(len(channels), bool)]).argmax(axis=1)
    return np.asarray(np.array([*values, None], object)[chosen])


def _values(table: Recording, column: str) -> Array:
    """Return each row's cell in this `column` as text, in an array of shape (rows,).

    Spaces and Unicode forms are normalised. The text is empty where the cell is one of `NO_VALUE`,
    or the table lacks the column.
    """
    if column in table.channels:  # Sizes of 1, 2 and "huge" are numbers in a table without "huge".
        cells = [f"{number:.15g}" for number in table.channels[column].values.tolist()]
    else:
        cells = table.labels.get(column, np.full(len(table), "")).tolist()
    tidy = {cell: " ".join(unicodedata.normalize("NFKC", str(cell)).split()) for cell in set(cells)}
    return np.array(["" if tidy[cell] in NO_VALUE else tidy[cell] for cell in cells], object)
