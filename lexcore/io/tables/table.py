"""A table as a Recording: each column becomes a channel, a label, the time, or part of a scan."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lexcore._utils.arrays import Quantity
from lexcore.errors import LexcoreError
from lexcore.io import compressed, containers
from lexcore.io.logs import ros_exports, serial_monitor
from lexcore.io.settings import ReadSettings
from lexcore.io.tables import names, roles
from lexcore.io.tables.delimited import Columns
from lexcore.io.tables.layout import NO_KNOWN_KIND
from lexcore.io.text import as_utf8
from lexcore.recording import Recording

log = logging.getLogger(__name__)

DOUBTS = {
    "likely count": "%s: left out %s, which may only count or keep time; --columns keeps it",
    "likely sensor": "%s: kept %s, which rises or falls steadily; if it is no sensor, --ignore it",
}


def read_table(path: Path, settings: ReadSettings = ReadSettings()) -> Recording:
    """Channels come in the file's order and unscaled, with NaN for an empty cell."""
    name, data = path.name, compressed.whole(path, containers.MAX_BYTES)
    if data.startswith(containers.MAGIC):
        return as_table(name, containers.read_binary(name, data, settings), settings)
    data = as_utf8(data)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (at := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, at) + 1
        raise LexcoreError(f"{name} {NO_KNOWN_KIND}: line {line} holds a zero byte")
    columns = containers.read_json(name, data, settings) or ros_exports.read_echoed_scans(
        name, data
    )
    return as_table(
        name, columns or serial_monitor.read_printed(name, data, settings.decimal), settings
    )


def as_table(name: str, columns: Columns, settings: ReadSettings) -> Recording:
    written = serial_monitor.labelled_cells(name, columns)
    columns = ros_exports.with_stamps(written)
    known = columns | written
    chosen, ignored = (names.named(each, known) for each in (settings.columns, settings.ignore))
    used = {title: column for title, column in columns.items() if title not in ignored}
    numeric = [title for title, column in used.items() if column.unit != "text"]
    beams, of_scans = ros_exports.scan_columns(name, [] if chosen else numeric, settings.scan_topic)
    unwanted = ignored | (columns.keys() - chosen if chosen else set())
    judged = _judged({t: c for t, c in columns.items() if t not in of_scans}, chosen, unwanted)
    if doubtful := [title for title in judged["open"] if title not in unwanted]:
        raise LexcoreError(
            f"{name}: {doubtful[0]} is ambiguous: it rises evenly, and may be the time or a "
            f"temperature; --ignore {doubtful[0]} makes it the time, and --columns '*' a sensor"
        )
    for role in filter(judged.get, DOUBTS):
        log.warning(DOUBTS[role], name, _listed(judged[role]))
    clocks = judged["time"] | judged["open"]
    clock = _best_clock(clocks, ignored)
    times = (
        roles.as_seconds(f"{clocks[clock].unit} {clock}", clocks[clock].values) if clock else None
    )
    labels = {t: c for t, c in used.items() if c.unit == "text" and t != clock}
    channels = {
        t: c for t, c in used.items() if t in judged["sensor"] or t in judged["likely sensor"]
    }
    left_out = [
        t for t in columns if t != clock and not any(t in e for e in (channels, labels, of_scans))
    ]
    if clock or judged["likely count"]:
        channels = ros_exports.joined(name, channels, labels | judged["likely count"])
    if not channels and not beams:
        hint = f" ({_listed(numeric)}); --columns names the sensors" if numeric else ""
        raise LexcoreError(f"{name} has no column of numbers, other than times and counts{hint}")
    table = Recording(
        times=times,
        channels=dict(
            zip(names.paired(list(channels)), map(_finite, channels.values()), strict=True)
        ),
        labels={title: each.values for title, each in labels.items()},
        metadata={"format": "table"},
    )
    table = ros_exports.with_scans(name, table, used, beams) if beams else table
    told = {
        "scans": [f"{len(beams)} beams from {beams[0]} on"] if beams else [],
        "channels": table.channels,
    }
    told |= {"labels": labels, "time": [clock] if clock else [], "left out": left_out}
    parts = "; ".join(f"{role}: {_listed(each)}" for role, each in told.items() if each)
    log.info("%s: %s rows; %s", name, f"{len(table):,}", parts)
    return table


def _judged(columns: Columns, chosen: set[str], unwanted: set[str]) -> dict[str, Columns]:
    """The columns of each role. What is `unwanted` can still be the time."""
    found: dict[str, Columns] = defaultdict(dict)
    held = list(columns.values())
    for at, (title, (values, unit)) in enumerate(columns.items()):
        if unit == "text":
            if (seconds := roles.written_times(values)) is not None:
                found["time"][title] = Quantity(seconds, "s")
        elif np.isfinite(values[0]) or not np.isnan(values).all():
            given = "" if re.fullmatch(r"column \d+", title) else title
            is_chosen = title in chosen and title not in unwanted
            role = "sensor" if is_chosen else roles.role_of(given, unit, values, at == 0)
            if at and not is_chosen and roles.is_carried(held[at - 1].values, values):
                role = "count"
            is_reading = is_chosen or not (title in unwanted or ros_exports.is_about_message(title))
            if is_reading or role in ("time", "open"):
                found[role][title] = Quantity(values, unit)
    if found["time"]:
        found["sensor"] |= {t: c for t, c in found.pop("open", {}).items() if t not in unwanted}
    return found


def _best_clock(clocks: Columns, ignored: set[str]) -> str:
    """The first of those that tick most often."""
    ticks = {title: np.count_nonzero(np.diff(each.values)) for title, each in clocks.items()}
    often = 0.9 * max(ticks.values(), default=0)
    return max(clocks, key=lambda title: (title not in ignored, ticks[title] >= often), default="")


def _finite(column: Quantity) -> Quantity:
    endless = np.isinf(column.values)
    values = np.where(endless, np.nan, column.values) if endless.any() else column.values
    return Quantity(values, column.unit or "1")


def _listed(titles: Iterable[str]) -> str:
    if len(some := list(titles)) > 30:
        return f"{', '.join(some[:10])} ... {some[-1]} ({len(some):,} in all)"
    return ", ".join(some)
