"""What a board prints to a serial monitor: stamped lines, brackets, and `left: 1, right: 3`."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from lexcore._utils.arrays import Quantity
from lexcore.io.tables.cells import Mark
from lexcore.io.tables.delimited import Columns, read_columns
from lexcore.io.tables.layout import check_size
from lexcore.io.tables.names import distinct

log = logging.getLogger(__name__)

SAMPLE_BYTES = 1 << 14
_CLOCK = r"(?:\d{4}[-/]\d\d[-/]\d\d[ T])?\d\d?:\d\d:\d\d(?:[.:,]\d+)?"
_STAMP = re.compile(
    rf"(?:\[ ?[A-Z]+\] )?\[({_CLOCK}|\s*\d+\.\d+)(?:, [\d.]+)?\](?: \[[\w./]+\])?:? "  # Also ROS's.
    rf"|({_CLOCK})(?: ?-?> ?|[\w .:\[-]{{0,40}}?\b(?:INFO|DEBUG)\b\]?(?: - |:? )"
    r"|:? (?:- )?(?=[^\d\s]+ ?[:=]))"
    r"|[IWED] \((\d+)\) [\w-]+: "  # An ESP32's, in milliseconds.
)
_NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?(?!x[\da-fA-F])|(?:nan|inf)\b)"
_LABEL = r"(?<!\w)[^\W\d][\w./()\[\]%° -]{0,40}?"
_UNIT = (
    r"%|[°*]\w?|(?:m/s[\^²]?2?|rad/s|[ckm]?m|[mk]?[VAWg]|[mu]?s|[hk]?Pa|lu?x|[CF]|deg\w*|in\w*)\b"
)
_FIELD = re.compile(
    rf"""(?:({_LABEL})["']? *[:=][\s"'\[(]*+|(?<![\w.]))"""
    rf"""(?:({_CLOCK})|({_NUMBER}) ?(?:({_UNIT})(?! *[:=]))?|(?(1)(\w++)(?!["']? *[:=])|(?!)))"""
)
_LABELLED = re.compile(rf"""[\s>{{"']*{_LABEL}["']? *[:=](?<!\d\d:(?=\d\d:))[\s\[(]*{_NUMBER}""")
_BRACKETED = re.compile(r"""\s*(?:[\[(<].*[\])>],?|b'.*')\s*$""")
_ENDED = re.compile(r"[^;]*,[^;]*\d;\s*$")
_CHATTER = re.compile(  # An ESP32 that starts, and MicroPython when it is stopped.
    rb"(?m)^(?:ets \w{3} |ESP-ROM|rst:0x|configsip:|SPIWP:|clk_drv:|mode:[DQ]\w+, clock|load:0x"
    rb'|entry 0x|Traceback \(most|  File ".*", line |KeyboardInterrupt|MicroPython v|Type "help).*'
)
_ARRAY = re.compile(rf"[\[(] *{_NUMBER}(?:[ ,;]+{_NUMBER})+ *[\])]")


def read_printed(name: str, data: bytes, mark: Mark | None) -> Columns:
    """The columns of any text. A plain table has none of these habits, and passes as it is."""
    if b"\x1b[" in data[:SAMPLE_BYTES]:
        data = re.sub(rb"\x1b\[[\d;]*m", b"", data)
    if _CHATTER.search(data[:2000] + data[-2000:]):
        data = _CHATTER.sub(b"", data)
    start = list(filter(str.strip, data[:SAMPLE_BYTES].decode(errors="replace").split("\n")))
    sample = start[len(start) // 2 :][:15]

    def mostly(pattern: re.Pattern[str]) -> bool:
        ends = (line[:500] + line[500:][-9:] for line in sample)
        return 2 * sum(bool(pattern.match(line)) for line in ends) > len(sample)

    stamps: list[str] = []
    if mostly(_STAMP):
        found = [(_STAMP.match(line), line) for line in data.decode().split("\n")]
        stamps = [
            (stamp[1] or stamp[2] or f"{stamp[3]}e-3").strip() if stamp else ""
            for stamp, _ in found
        ]
        data = "\n".join(line[stamp.end() if stamp else 0 :] for stamp, line in found).encode()
        sample = [_STAMP.sub("", line, count=1) for line in sample]
    if 3 * sum(map(_is_labelled, sample)) > len(sample) and not _is_headed(start[0], sample):
        text = re.sub(r"(?<=\d),(?=\d)", ".", data.decode()) if mark == "comma" else data.decode()
        columns, lines = _labelled(name, text.split("\n"))
    else:
        if mostly(_BRACKETED):
            data = re.sub(rb"[\])] +[\[(]", b", ", data)
            data = re.sub(rb"(?m)^b'|(\\[rn])*'$|[][()<>]", b"", data)
        elif mostly(_ENDED):
            data = re.sub(rb"(?m);\s*?$", b"", data)
        elif 2 * sum('"' not in line and bool(_ARRAY.search(line)) for line in sample) > len(
            sample
        ):
            data = _ARRAY.sub(r'"\g<0>"', data.decode()).encode()
        columns, rows = read_columns(name, data, mark)
        lines = rows.tolist()
    if not stamps:
        return columns
    times = np.array([stamps[line - 1] for line in lines], object)
    if ":" not in "".join(times):
        return {
            "monitor time": Quantity(np.where(times == "", "nan", times).astype(float), "s")
        } | columns
    return {"monitor time": Quantity(times, "text")} | columns


def _is_headed(first: str, lines: list[str]) -> bool:
    """Whether the first line names the cells of `lines`, and not all of those name themselves."""
    for mark in () if re.search(r"[:=]", first) else {*",;\t"} & {*first}:
        header, *rows = csv.reader([first, *lines[:-1]], delimiter=mark)
        if {*map(len, rows)} == {len(header)} and not all(map(_is_labelled, rows[0])):
            return True
    return False


def _is_labelled(line: str) -> bool:
    """Whether numbers have names, from the line's start or after a time or tags."""
    lead = r"^([\d.]+[\s,;]+|\[\w+\] *|(\w+: ?)+(?=[^\W\d]\w*[:=])|\[(?=\{))"
    return bool(_LABELLED.match(re.sub(lead, "", line[:200])))


def _fields(line: str) -> Iterator[tuple[str, float | str, str]]:
    """Name, value and unit. Further numbers after a name count on from it."""
    label, count = "", 0
    for named, clock, number, unit, word in _FIELD.findall(line):
        label, count = (named.strip(" -"), 1) if named else (label, count + 1)
        key = f"{label or 'column'} {count}" if count > 1 or not label else label
        yield key, float(number) if number else clock or word, unit


def _labelled(name: str, lines: list[str]) -> tuple[Columns, list[int]]:
    """A row may take several lines: the next begins when a name comes again."""
    found = []
    for number, line in enumerate(lines, 1):
        if (":" in line or "=" in line) and (fields := list(_fields(line))):
            # In "Gyro X: 1, Y: 2", the Y is the gyro's. Like names on one line are told apart.
            tag = re.match(r"\s*(?!INFO|DEBUG)(\w+): *\w+ ?[:=]", line)
            group = tag[1] if tag else fields[0][0].rpartition(" ")[0] if fields[1:] else ""
            keys = [
                f"{group} {key}" if len(key) == 1 and group.isalpha() else key for key, *_ in fields
            ]
            found.append(
                (number, keys if len({*keys}) == len(keys) else distinct(keys, len(keys)), fields)
            )
    counts = Counter(key for _, keys, _ in found for key in keys)
    rare = min(max(counts.values()) / 4, 3)
    kept = [key for key, count in counts.items() if count > rare]
    rows: list[dict[str, float | str]] = []
    units: dict[str, str] = {}
    starts, used = [], 0
    for number, keys, fields in found:
        row = {key: field[1] for key, field in zip(keys, fields, strict=True) if counts[key] > rare}
        units |= {key: field[2] for key, field in zip(keys, fields, strict=True) if field[2]}
        if row and (not rows or row.keys() & rows[-1].keys()):
            rows.append({})
            starts.append(number)
        if row:
            rows[-1] |= row
            used += 1
    if others := sum(map(bool, map(str.strip, lines))) - used:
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
    return columns, starts


def _numbers_by_name(cell: str) -> dict[str, float]:
    found = [(key, value) for key, value, _ in _fields(cell) if isinstance(value, float)]
    keys = distinct([key for key, _ in found], len(found))
    return {key: value for key, (_, value) in zip(keys, found, strict=True)}


def labelled_cells(name: str, columns: Columns) -> Columns:
    """With a column for each name, where a column's cells are like "x: 1, y: 2"."""
    spread = {}
    for title, column in columns.items():
        some = [cell for cell in column.values[:50] if cell] if column.unit == "text" else []
        if not some or not all(map(_is_labelled, some)):
            if len({*some}) > 5 and all(
                re.search(r"(?<![\w.:])\d+\.\d+(?![\w.])", c) for c in some
            ):
                log.warning(
                    "%s, column %r: numbers within text, as in %r, are not read",
                    name,
                    title,
                    some[0][:40],
                )
            spread[title] = column
            continue
        rows = list(map(_numbers_by_name, column.values))
        keys = dict.fromkeys(key for row in rows for key in row)
        check_size(name, len(rows), len(keys))
        for key in keys:
            spread[f"{title}.{key}"] = Quantity(
                np.array([row.get(key, np.nan) for row in rows]), ""
            )
    return spread
