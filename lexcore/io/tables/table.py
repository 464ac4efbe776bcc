"""A table as people save it: numbers become channels, and text becomes labels."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from lexcore._utils.arrays import Array, Floats, Quantity
from lexcore.errors import LexcoreError
from lexcore.io import compressed
from lexcore.io.output import PathLike
from lexcore.io.settings import ReadSettings
from lexcore.io.tables import columns
from lexcore.io.tables.body import TEXT, TableBody, read_body
from lexcore.io.tables.cells import Mark, decimal_mark, is_empty, is_number, number, without_unit
from lexcore.io.tables.layout import NO_KNOWN_KIND, SEPARATORS, Layout, find_layout
from lexcore.io.text import decode
from lexcore.recording import Recording

log = logging.getLogger(__name__)

MAX_BYTES = 512 * compressed.MB
MAX_SLIPS = 10
"""With more different words than this among its numbers, a column holds codes, as of invoices."""


def read_table(path: PathLike, settings: ReadSettings = ReadSettings()) -> Recording:
    """Channels come in the file's order and unscaled, with NaN for an empty cell."""
    path = Path(path)
    text = _text(path)
    layout = _layout(path, text, settings.decimal)
    body = read_body(path.name, text, layout, settings.decimal)
    mark = settings.decimal or _decimal_mark(path, body, layout.separator)
    header, units = ([*row, *[""] * layout.width] for row in (layout.header, layout.units))
    channels, labels, clocks, ids = {}, {}, {}, []
    for at, name in enumerate(columns.distinct(layout.header, layout.width)):
        column = body.columns[at]
        numbers = _numbers(f"{path.name}, column {name!r}", column, body.lines, mark)
        if (seconds := _clock(f"{name} {units[at]}", column, numbers)) is not None:
            clocks[name] = seconds
        elif numbers is None:
            labels[name] = column.astype(object)
        elif np.isnan(numbers.values).all():
            continue
        elif columns.is_id(header[at] if layout.header else name, numbers.values, at == 0):
            ids.append(name)
        else:
            channels[name] = Quantity(numbers.values, numbers.unit or units[at] or "1")
    if not channels:
        raise LexcoreError(f"{path} has no column of numbers, other than times and ids")
    channels = dict(zip(columns.paired(list(channels)), channels.values(), strict=True))
    timed = list(clocks)
    roles = {"channels": list(channels), "labels": list(labels), "time": timed[:1]}
    roles["left out"] = ids + timed[1:]
    used = "; ".join(f"{role}: {_listed(names)}" for role, names in roles.items() if names)
    log.info("%s: %s rows; %s", path.name, f"{len(body.lines):,}", used)
    times = next(iter(clocks.values()), None)
    return Recording(times=times, channels=channels, labels=labels, metadata={"format": "table"})


def scaled_columns(recording: Recording) -> tuple[Floats, list[str]]:
    """(rows, channels) with each channel stretched over 0..1, and their names.

    NaN stays NaN. A channel that never changes is 0.5.
    """
    if not recording.channels:
        raise LexcoreError(f"{recording.name} has no columns of numbers")
    values = np.column_stack([each.values for each in recording.channels.values()]).astype(float)
    values[np.isinf(values)] = np.nan
    values /= 2  # So that no span overflows.
    low = np.fmin.reduce(values, initial=np.nan)
    span = np.fmax.reduce(values, initial=np.nan) - low
    values -= low
    values /= np.where(span > 0, span, 1)
    values[:, span == 0] += 0.5
    return values, list(recording.channels)


def _text(path: Path) -> str:
    if compressed.head(path, 4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise LexcoreError(f"{path} is a workbook or a zip archive; save or unpack it as CSV")
    with compressed.blocks(path, MAX_BYTES) as blocks:
        text = decode(b"".join(blocks))
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise LexcoreError(f"{path} {NO_KNOWN_KIND}: line {line} holds a zero byte")
    return text


def _layout(path: Path, text: str, mark: Mark | None) -> Layout:
    """Only a lone column of decimal commas can pass for two columns."""
    layout = find_layout(path.name, text)
    is_pair = layout.separator == "," and layout.width == 2
    two_unnamed = is_pair and "," not in text.partition("\n")[0]
    if two_unnamed and layout.first_line == 2 and "." not in text and mark != "point":
        if mark is None:
            raise LexcoreError(
                f"{path.name}: line 2 may be two columns, or one number with a decimal comma; "
                "say which with --decimal point or --decimal comma"
            )
        return find_layout(path.name, text, SEPARATORS.replace(",", ""))
    return layout


def _decimal_mark(path: Path, body: TableBody, separator: str) -> Mark:
    texts = [column for column in body.columns if column.dtype == TEXT]
    with_comma = [column[np.strings.find(column, ",") >= 0] for column in texts]
    if not any(map(len, with_comma)):
        return "point"
    with_point = [column[np.strings.find(column, ".") >= 0] for column in texts]
    evidence = (c for each in with_comma + with_point for c in each[:: len(each) // 200 + 1])
    mark, doubt = decimal_mark(evidence, separator)
    if doubt:
        line = body.lines[np.any([column == doubt for column in texts], axis=0).argmax()]
        raise LexcoreError(
            f"{path.name}: {doubt!r} on line {line} may hold decimals or thousands; "
            "name the decimal mark with --decimal point or --decimal comma"
        )
    return mark


def _numbers(place: str, column: Array, lines: Array, mark: Mark) -> Quantity | None:
    """The column's numbers, and the unit that its cells spell out; None if it holds text."""
    if column.dtype != TEXT:
        return Quantity(_finite(column), "")
    other_mark = "," if mark == "point" else "."
    if not any((np.strings.find(column, sign) >= 0).any() for sign in ("_", other_mark)):
        plain = np.strings.replace(column, ",", ".") if mark == "comma" else column.copy()
        plain[column == ""] = "nan"
        with suppress(ValueError):
            return Quantity(_finite(plain.astype(np.float64)), "")
    cells = column.tolist()
    filled = [cell for cell in dict.fromkeys(cells) if not is_empty(cell)]
    if filled and not any(map(is_number, filled[:: len(filled) // 100 + 1])):
        return None
    bare = {cell: without_unit(cell) for cell in filled}
    units = {unit for _, unit in bare.values()}
    unit = units.pop() if len(units) == 1 else ""
    values = {cell: number(bare[cell][0] if unit else cell, mark) for cell in filled}
    texts = {cell for cell, value in values.items() if value is None}
    if not texts:
        return Quantity(_finite(np.array([values.get(cell, np.nan) for cell in cells])), unit)
    strays = [at for at, cell in enumerate(cells) if cell in texts]
    numbers = sum(values.get(cell) is not None for cell in cells)
    stray = f"{place}: {cells[strays[0]][:40]!r} on line {lines[strays[0]]} is not a number"
    if numbers >= (2 if len(strays) <= 2 else 9) * len(strays) and len(texts) <= MAX_SLIPS:
        raise LexcoreError(f"{stray}; mend the cell, or leave it empty")
    if numbers:
        log.warning("%s, so the column is read as labels", stray)
    return None


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def _clock(name: str, column: Array, numbers: Quantity | None) -> Floats | None:
    """The column in seconds, if it is the time: as numbers, or as ISO 8601 writes it."""
    if not columns.names_time(name):
        return None
    if numbers is not None:
        return columns.as_seconds(f"{name} {numbers.unit}", numbers.values)
    with suppress(ValueError):
        day = "1970-01-01 " if ":" in column[0][:3] else ""
        moments = (datetime.fromisoformat(day + cell) for cell in column.tolist())
        return np.array([each.replace(tzinfo=each.tzinfo or UTC).timestamp() for each in moments])
    return None


def _listed(names: list[str]) -> str:
    if len(names) > 30:
        return f"{', '.join(names[:10])} ... {names[-1]} ({len(names):,} in all)"
    return ", ".join(names)
