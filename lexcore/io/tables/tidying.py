"""What is mended in a table of any format: truth values, rows of sums, and dates in pieces.

`Columns` maps each title to its values, of shape (rows,), and its unit, which is "text" for text.
"""

import logging
import math
import re
from itertools import dropwhile, takewhile

import numpy as np
import pandas as pd

from lexcore._utils.arrays import Array, Floats, Quantity
from lexcore.io.tables.cells import TRUTHS, Columns, is_empty, is_truth

log = logging.getLogger(__name__)

LAST_ROWS = 5
"""A row of sums is looked for among so many rows at the end, since statistics may follow it."""
MIN_SUMMED_VALUES = 4
"""Values, other than 0, from which a sum is no accident."""
MAX_COMPARED_COLUMNS = 12
"""A row of sums is recognised by at most so many columns."""
ROUNDING_SHARE = 1e-3
"""The share by which a sum of fractions may be off, as they are shown rounded."""

_CALENDAR = {
    "year": ("years?|yr|yy(yy)?", 9999),
    "month": ("months?|mon?", 12),
    "day": ("days?|dd", 31),
    "hour": ("hours?|hr|hh?", 24),
    "minute": ("minutes?|mins?|mm?", 59),
    "second": ("seconds?|secs?|ss?", 61),
    "ms": ("milliseconds?|millis|ms|msec", 999),
}
"""Each piece of a date, with its names and its largest value."""
_PIECE = re.compile("(?i)" + "|".join(f"(?P<{key}>{each[0]})" for key, each in _CALENDAR.items()))
_OF_THE_DATE = re.compile(r"(?i)day.?(of.?(year|week)|number)|week.?(day|number)?|do[yw]|quarter")
_PERIOD_SECONDS = {"hour": 86400, "minute": 3600}
"""Seconds after which a time starts again, if this is its largest piece."""


def with_truths_as_numbers(columns: Columns) -> Columns:
    """Return the table with 1 and 0 in each column of True and False, such as a bumper's."""
    return {title: _truths(column) for title, column in columns.items()}


def _truths(column: Quantity) -> Quantity:
    """Convert a column of true and false to 1 and 0, NaN where empty. Any other stays as it is."""
    if column.unit != "text":
        return column
    first = next((cell for cell in column.values if not is_empty(cell)), "")
    if not is_truth(first) or not all(is_truth(c) or is_empty(c) for c in set(column.values)):
        return column
    numbers = [TRUTHS.get(cell.lower(), np.nan) for cell in column.values]
    return Quantity(np.array(numbers), "")


def without_sums(name: str, columns: Columns) -> Columns:
    """Return the table without a row at either end that sums the others, whatever its label.

    The rows below a closing sum are dropped too. `name` is the file's, for messages.
    """
    numeric = [values for values, unit in columns.values() if unit != "text"][:MAX_COMPARED_COLUMNS]
    rows = len(numeric[0]) if numeric else 0
    if rows <= MIN_SUMMED_VALUES:
        return columns
    last_rows = range(max(rows - LAST_ROWS, MIN_SUMMED_VALUES), rows)
    stop = next((at for at in last_rows if _is_sum(numeric, at, slice(at))), rows)
    start = int(_is_sum(numeric, 0, slice(1, stop)))
    if start:
        log.info("%s: left out the first row, which is the sum of the others", name)
    if stop < rows:
        log.info("%s: left out row %d, the sum of those above, and any below it", name, stop + 1)
    return {title: Quantity(values[start:stop], unit) for title, (values, unit) in columns.items()}


def _is_sum(columns: list[Floats], row: int, others: slice) -> bool:
    """Return whether the row with the index `row` is the sum of the rows in the slice `others`.

    `columns` are columns of numbers, each (rows,). It is enough that half of those with a number in
    that row add up.
    """
    filled = [values for values in columns if math.isfinite(values[row])]
    misses = 0
    for values in filled:
        misses += not _sums_to(values[others], values[row])
        if 2 * misses > len(filled):
            return False
    return bool(filled)


def _sums_to(parts: Floats, total: float) -> bool:
    """Return whether `parts`, a column's other values, add up to `total`.

    At least `MIN_SUMMED_VALUES` of them must be other than 0 and NaN. If any has a fraction, the
    sum may be off by `ROUNDING_SHARE` of the total.
    """
    if np.fmax.reduce(np.abs(parts[:100])) >= abs(total):  # A quick look settles most columns.
        return False
    parts = parts[np.abs(parts) > 0]
    with np.errstate(all="ignore"):
        slack = ROUNDING_SHARE * abs(total) if (parts % 1).any() else 0
        return len(parts) >= MIN_SUMMED_VALUES and bool(abs(parts.sum() - total) <= slack)


def with_one_date(columns: Columns, kept: set[str]) -> Columns:
    """Join columns such as year, month, day and hour into one of seconds, if that runs forward.

    The titles in `kept` are sensors, whatever their names, and stay as they are.
    """
    titles = {}
    for match in filter(None, map(_PIECE.fullmatch, columns)):
        piece = str(match.lastgroup)
        values, unit = columns[match[0]]
        _, largest = _CALENDAR[piece]
        if match[0] not in kept and unit != "text" and 0 <= values.min() <= values.max() <= largest:
            titles[piece] = match[0]
    # The pieces must follow one another, from the largest on.
    from_largest = dropwhile(lambda piece: piece not in titles, _CALENDAR)
    pieces = list(takewhile(lambda piece: piece in titles, from_largest))
    if len(pieces) < 2 or pieces[0] == "second":
        return columns
    seconds = _seconds({piece: columns[titles[piece]].values for piece in pieces})
    steps = np.diff(seconds)
    if np.isnan(seconds).any() or not np.sum(steps < 0) * 10 < np.sum(steps > 0):
        return columns
    used = {titles[piece] for piece in pieces}
    used |= {title for title in columns.keys() - kept if _OF_THE_DATE.fullmatch(title)}
    others = {title: column for title, column in columns.items() if title not in used}
    time_title = f"time ({', '.join(titles[piece] for piece in pieces)})"
    return {time_title: Quantity(seconds, "s")} | others


def _seconds(pieces: dict[str, Array]) -> Floats:
    """Return each row's seconds since 1970, or NaN for a date that does not exist.

    `pieces` maps "year", "month" and so on to their columns, largest first. Without a year, a leap
    year is assumed.
    """
    frame = pd.DataFrame({"year": 2004, "month": 1, "day": 1} | pieces)
    frame.loc[frame["year"] < 100, "year"] += 2000
    since = pd.to_datetime(frame, errors="coerce") - pd.Timestamp(0)
    seconds: Floats = since.dt.total_seconds().to_numpy(copy=True)
    period = _PERIOD_SECONDS.get(next(iter(pieces)))
    if period:  # Without a date, the time starts again each day or each hour.
        seconds[1:] += period * np.cumsum(np.diff(seconds) < -0.9 * period)
    return seconds
