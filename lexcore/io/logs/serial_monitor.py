"""What a board prints to a serial monitor: stamped lines, brackets, and `left: 1, right: 3`.

In this file, `data` is the whole file as UTF-8, and `name` is the file's name for messages.
`Columns` maps each title to its values, of shape (rows,), and its unit, which is "text" for text. A
serial monitor is a terminal that shows what a microcontroller prints. A stamp is the time that it
puts before each line, and a banner is a start-up message. A line is labelled if it names its
numbers, and a field is one such value with its name.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.io.tables.body import read_columns
from lexcore.io.tables.cells import Columns, Mark, check_size
from lexcore.io.tables.names import distinct
from lexcore.io.tables.rows import rows_of

log = logging.getLogger(__name__)

SAMPLE_BYTES = 1 << 14
_CLOCK = r"(?:\d{4}[-/]\d\d[-/]\d\d[ T])?\d\d?:\d\d:\d\d(?:[.:,]\d+)?"
_TIME = rf"(?:[A-Z][a-z]{{2}} [ \d]\d )?({_CLOCK})"  # Perhaps after "May 01".
_COMMA_ROW = r"(?!-[01]\d[03]0,)(?=.*(?:\.|, |,.*,))[-\d.]+(?:[,;] ?[-\d.]+)+\s*$"
"""A row of numbers: not a time zone and further cells, nor one number with a decimal comma."""
# The time that a monitor or a logger puts before a line. The group that matches is the time.
_STAMP = re.compile(
    rf"(?:\[ ?[A-Z]+\] )?\[({_CLOCK}|\s*\d+\.\d+)(?:, [\d.]+)?\](?: \[[\w./]+\])?:? "  # Also ROS's.
    rf"|\[(?:\w{{3}}|\d+) {_TIME}(?: \d{{4}})?\] "  # After a weekday, or a count of days.
    rf"|{_TIME}(?: ?-?> ?|[\w .:\[-]{{0,40}}?\b(?:INFO|DEBUG)\b\]?(?: - |:? ))"
    rf"|{_TIME}:?\s(?:- )?(?=[^\d\s]+ ?[:=]|{_COMMA_ROW})"  # Before other cells, it is a column.
    rf"|(?=[A-Z]){_TIME} "
    r"|[IWED] \((?P<ms>\d+)\) [\w-]+: "  # An ESP32's.
)
_ANY_STAMP = re.compile(rf"{_STAMP.pattern}|{_TIME}\s")
"""For the other lines of a file whose lines mostly have a stamp."""
_NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?(?!x[\da-fA-F])|(?:nan|inf)\b)"
_LABEL = r"(?<!\w)[^\W\d][\w./()\[\]%° -]{0,40}?"
_UNIT = (
    r"%|[°*]\w?|(?:m/s[\^²]?2?|rad/s|[ckm]?m|[mk]?[VAWg]|[mu]?s|[hk]?Pa|lu?x|[CF]|deg\w*|in\w*)\b"
)
# The groups: a label, if any; then a time of day, or a number and its unit, or a word.
_FIELD = re.compile(
    rf"""(?:({_LABEL})["']? *[:=][\s"'\[(]*+|(?<![\w.]))"""
    rf"""(?:({_CLOCK})|({_NUMBER}) ?(?:({_UNIT})(?! *[:=]))?|(?(1)(\w++)(?!["']? *[:=])|(?!)))"""
)
_LABELLED = re.compile(rf"""[\s>{{"']*{_LABEL}["']? *[:=](?<!\d\d:(?=\d\d:))[\s\[(]*{_NUMBER}""")
_BRACKETED = re.compile(r"""\s*(?:[\[(<].*[\])>],?|b'.*')\s*$""")
_ENDED = re.compile(r"[^;]*,[^;]*\d;\s*$")
_BANNER = re.compile(  # An ESP32 that starts, MicroPython when it stops, and terminals.
    rb"(?m)^(?:ets \w{3} |ESP-ROM|rst:0x|configsip:|SPIWP:|clk_drv:|mode:[DQ]\w+, clock|load:0x"
    rb'|entry 0x|Traceback \(most|  File ".*", line |KeyboardInterrupt|MicroPython v|Type "help'
    rb"|--- [A-Z]|=~=~).*"
)
_DECIMAL = re.compile(r"(?<![\w.:])\d+\.\d+(?![\w.])")
_ARRAY = re.compile(rf"[\[(] *{_NUMBER}(?:[ ,;]+{_NUMBER})+ *[\])]")


def read_printed(name: str, data: bytes, mark: Mark | None) -> Columns:
    """Read text as a table, after removing a terminal's colours, banners, stamps and brackets.

    A plain table has none of these, and passes as it is. The stamps become the column "monitor
    time". `mark` is the decimal mark, if the user named one.

    Lines such as "left: 1, right: 3" give a column for each name. Any others are read as rows of
    cells with a separator.
    """
    if b"\x1b[" in data[:SAMPLE_BYTES]:
        data = re.sub(rb"\x1b\[[\d;]*m", b"", data)  # A terminal's colours.
    if _BANNER.search(data[:2000] + data[-2000:]):
        data = _BANNER.sub(b"", data)
    start = list(filter(str.strip, data[:SAMPLE_BYTES].decode(errors="replace").split("\n")))
    sample = start[len(start) // 2 :][:15]
    stamps = None
    # Under a header with tabs, the time is an ordinary column.
    if _mostly(_STAMP, sample) and not re.match(r"\D*\t", start[0]):
        stamps, data = _split_stamps(data)
        sample = [_ANY_STAMP.sub("", line, count=1) for line in sample]
    are_labelled = 3 * sum(map(_is_labelled, sample)) > len(sample)
    if are_labelled and not _is_header_of(start[0], sample):
        text = data.decode()
        if mark == "comma":
            text = re.sub(r"(?<=\d),(?=\d)", ".", text)
        columns, lines = _read_labelled(name, text.split("\n"))
    else:
        columns, lines = read_columns(name, _as_rows(data, sample), mark)
    if stamps is None:
        return columns
    times = stamps[lines - 1]
    if ":" in "".join(times):
        return {"monitor time": Quantity(times, "text")} | columns
    seconds = np.where(times == "", "nan", times).astype(float)
    return {"monitor time": Quantity(seconds, "s")} | columns


def _mostly(pattern: re.Pattern[str], lines: list[str]) -> bool:
    """Return whether `pattern` matches at the start of over half of the `lines`.

    For speed, only the first 500 and the last 9 characters of a long line are looked at.
    """
    ends = (line[:500] + line[500:][-9:] for line in lines)
    return 2 * sum(bool(pattern.match(line)) for line in ends) > len(lines)


def _split_stamps(data: bytes) -> tuple[Array, bytes]:
    """Take the time off the start of each line: return the times, and `data` without them.

    The times are text, of shape (lines,): a time of day, a number of seconds, or "" for none.
    """
    stamps, lines = [], []
    for line in data.decode().split("\n"):
        stamp = _ANY_STAMP.match(line)
        time = next(filter(None, stamp.groups())).strip() if stamp else ""
        stamps.append(f"{time}e-3" if stamp and stamp["ms"] else time)
        lines.append(line[stamp.end() :] if stamp else line)
    return np.array(stamps, object), "\n".join(lines).encode()


def _as_rows(data: bytes, sample: list[str]) -> bytes:
    """Return `data` with what surrounds its rows removed, so that it reads as a plain table.

    `sample` holds some of the file's lines, which show what is needed. Brackets around whole rows
    are stripped, or a semicolon at their ends. Otherwise arrays such as [1, 2] are quoted, so that
    each stays one cell. If none of these applies, `data` is returned as it is.
    """
    if _mostly(_BRACKETED, sample):
        data = re.sub(rb"[\])] +[\[(]", b", ", data)
        return re.sub(rb"(?m)^b'|(\\[rn])*'$|[][()<>]", b"", data)
    if _mostly(_ENDED, sample):
        return re.sub(rb"(?m);\s*?$", b"", data)
    if 2 * sum('"' not in line and bool(_ARRAY.search(line)) for line in sample) > len(sample):
        return _ARRAY.sub(r'"\g<0>"', data.decode()).encode()
    return data


def _is_header_of(first: str, lines: list[str]) -> bool:
    """Return whether the line `first` is the header of a table whose rows are `lines`.

    It is if it has no ":" or "=", if a comma, semicolon or tab splits it and the rows into equally
    many cells, and if the first row has a cell that is not a labelled number.
    """
    if re.search(r"[:=]", first):
        return False
    for mark in {*",;\t"} & {*first}:
        header, *rows = (row.cells for row in rows_of("\n".join([first, *lines[:-1]]), mark))
        if {*map(len, rows)} == {len(header)} and not all(map(_is_labelled, rows[0])):
            return True
    return False


def _is_labelled(line: str) -> bool:
    """Return whether a line begins with a named number, as "left: 1", after any time or tags."""
    lead = r"^([\d.]+[\s,;]+|\[\w+\] *|(\w+: ?)+(?=[^\W\d]\w*[:=])|\[(?=\{))"
    return bool(_LABELLED.match(re.sub(lead, "", line[:200])))


def _fields(line: str) -> Iterator[tuple[str, float | str, str]]:
    """Yield the name, value and unit of each field in a line such as "acc: 1 2, range: 3 cm".

    Further numbers after a name count on from it: here they are "acc" and "acc 2".
    """
    label = ""
    count = 0
    for named, clock, number, unit, word in _FIELD.findall(line):
        if named:
            label = named.strip(" -")
            count = 0
        count += 1
        key = f"{label or 'column'} {count}" if count > 1 or not label else label
        yield key, float(number) if number else clock or word, unit


def _named_fields(line: str) -> dict[str, tuple[float | str, str]]:
    """Return the value and unit of each field in a line, under distinct names.

    In "Gyro X: 1, Y: 2" the Y is named "Gyro Y". A line without ":" or "=" has no fields.
    """
    fields = list(_fields(line)) if ":" in line or "=" in line else []
    if not fields:
        return {}
    tag = re.match(r"\s*(?!INFO|DEBUG)(\w+): *\w+ ?[:=]", line)
    group = ""
    if tag:
        group = tag[1]
    elif len(fields) > 1:
        group = fields[0][0].rpartition(" ")[0]
    keys = [f"{group} {key}" if len(key) == 1 and group.isalpha() else key for key, *_ in fields]
    if len({*keys}) < len(keys):
        keys = distinct(keys, len(keys))
    return {key: field[1:] for key, field in zip(keys, fields, strict=True)}


def _read_labelled(name: str, lines: list[str]) -> tuple[Columns, Ints]:
    """Read lines such as "left: 1, right: 3": return the columns, and each row's first line number.

    A row may span several lines, and the next begins when a name comes again. Rare names are
    dropped.
    """
    found = list(map(_named_fields, lines))
    counts = Counter(key for fields in found for key in fields)
    rare = min(max(counts.values()) / 4, 3)
    kept = [key for key, count in counts.items() if count > rare]
    units = {key: unit for fields in found for key, (_, unit) in fields.items() if unit}
    rows: list[dict[str, float | str]] = []
    starts = []
    used_lines = 0
    for number, fields in enumerate(found, 1):
        row = {key: value for key, (value, _) in fields.items() if counts[key] > rare}
        if row and (not rows or row.keys() & rows[-1].keys()):
            rows.append({})
            starts.append(number)
        if row:
            rows[-1] |= row
            used_lines += 1
    if len(rows) == 1 and sum(key.endswith(" (3)") for key in kept) > 1:
        raise LexcoreError(
            f"{name}: line {starts[0]} holds many records, but is not JSON; give each its own line"
        )
    others = sum(bool(line.strip()) for line in lines) - used_lines
    if others:
        log.info("%s: left out %d lines that name no regular reading", name, others)
    check_size(name, len(rows), len(kept))
    columns = {}
    for key in kept:
        values = [row.get(key, "") for row in rows]
        if any(isinstance(value, float) for value in values):  # A word among them is no reading.
            numbers = [value if isinstance(value, float) else np.nan for value in values]
            columns[key] = Quantity(np.array(numbers), units.get(key, ""))
        else:
            columns[key] = Quantity(np.array(values, object), "text")
    return columns, np.array(starts)


def _numbers_by_name(cell: str) -> dict[str, float]:
    """Return the numbers in a cell such as "x: 1, y: 2", under distinct names."""
    found = [(key, value) for key, value, _ in _fields(cell) if isinstance(value, float)]
    keys = distinct([key for key, _ in found], len(found))
    return {key: value for key, (_, value) in zip(keys, found, strict=True)}


def labelled_cells(name: str, columns: Columns) -> Columns:
    """Spread each column whose cells are like "x: 1, y: 2" into the columns TITLE.x and TITLE.y.

    Other columns stay as they are, with a warning if their text seems to hold readings.
    """
    spread = {}
    for title, column in columns.items():
        some = [cell for cell in column.values[:50] if cell] if column.unit == "text" else []
        if some and all(map(_is_labelled, some)):
            rows = list(map(_numbers_by_name, column.values))
            keys = dict.fromkeys(key for row in rows for key in row)
            check_size(name, len(rows), len(keys))
            for key in keys:
                values = np.array([row.get(key, np.nan) for row in rows])
                spread[f"{title}.{key}"] = Quantity(values, "")
            continue
        if len({*some}) > 5 and all(map(_DECIMAL.search, some)):
            place = f"{name}, column {title!r}"
            log.warning("%s: numbers within text, as in %r, are not read", place, some[0][:40])
        spread[title] = column
    return spread
