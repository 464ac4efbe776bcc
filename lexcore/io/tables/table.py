"""A table as a Recording: each column becomes a channel, a label, the time, or part of a scan.

A channel is a sensor's column of numbers, and a label is a column of text. `Columns` maps each
title to its values, of shape (rows,), and its unit, which is "text" for text.

`settings` holds the user's choices for reading, such as the `columns` that are sensors, those to
`ignore`, and the `decimal` mark. A column's `Role` says whether it is a sensor, a time or a mere
count, or is only likely to be one, or is ambiguous.
"""

import logging
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import get_args

import numpy as np

from lexcore._utils.arrays import Floats, Quantity
from lexcore.errors import LexcoreError, ReadOption
from lexcore.io import compressed, containers
from lexcore.io.logs import lidar_dumps, ros_exports, serial_monitor, table_scans
from lexcore.io.settings import ReadSettings
from lexcore.io.tables import names, roles, tidying
from lexcore.io.tables.attributes import chosen_attributes, may_be_attribute, text_attributes
from lexcore.io.tables.cells import Columns
from lexcore.io.tables.layout import NO_KNOWN_KIND
from lexcore.io.tables.roles import Role
from lexcore.io.text import as_utf8
from lexcore.recording import Recording

log = logging.getLogger(__name__)

# For each doubtful role, the warning, and the option that overrules the guess.
DOUBTS: dict[Role, tuple[str, ReadOption]] = {
    "likely count": (
        "%s: left out %s, which may only count or keep time; %s keeps it",
        ReadOption("columns"),
    ),
    "likely sensor": (
        "%s: kept %s, which rises or falls steadily; if no sensor, use %s",
        ReadOption("ignore"),
    ),
}


def read_table(path: Path, settings: ReadSettings) -> Columns:
    """Read the columns of a table in any format: a workbook, Parquet, NumPy, JSON or text.

    The file may be compressed. Text may also be echoed ROS scans or a serial monitor's output. A
    file that is too large, or holds no table, is refused.
    """
    name = path.name
    data = compressed.whole(path, containers.MAX_BYTES)
    if data.startswith(containers.MAGIC):
        return containers.read_binary(name, data, settings)
    data = as_utf8(data).strip(b"\0")  # Serial lines and SD cards leave zeros.
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    zero_at = data.find(b"\0")
    if zero_at >= 0:
        line = data.count(b"\n", 0, zero_at) + 1
        raise LexcoreError(f"{name} {NO_KNOWN_KIND}: line {line} holds a zero byte")
    return (
        containers.read_json(name, data, settings)
        or ros_exports.read_echoed_scans(name, data)
        or serial_monitor.read_printed(name, data, settings.decimal)
    )


def as_table(
    name: str,
    as_read: Columns,
    settings: ReadSettings,
    seen: set[str] | None,
    known: Collection[str],
) -> Recording:
    """Sort the columns `as_read` into a Recording's channels, labels, times and scans.

    Channels keep their order and are not scaled. `name` is the file's, for messages. `known` are
    the channels of a stored run: columns of those names are channels, and keep the names. If
    several inputs share the settings, the set `seen` gains this table's titles, and a column that
    the settings name may be missing here.

    Counts and rows of sums are left out. A table is refused if it has no sensors, scans or
    attributes of text, or has a column that may be either the time or a temperature.
    """
    as_read = ros_exports.in_time_order(serial_monitor.labelled_cells(name, as_read))
    as_read = tidying.without_sums(name, tidying.with_truths_as_numbers(as_read))
    as_known = dict(zip(names.distinct([*known], len(known)), known, strict=True))
    columns = ros_exports.with_stamps(as_read)
    columns |= {key: as_read[key] for key in as_known if key in as_read}

    # The user or a stored run may name the sensors. Scans aside, other columns go by their values.
    chosen = names.named(settings.columns, columns | as_read, seen)
    ignored = names.named(settings.ignore, columns | as_read, seen)
    aliases = names.paired(columns if known else ())
    named_sensors = chosen | {key for key in aliases if key in as_known or aliases[key] in as_known}
    columns = tidying.with_one_date(ros_exports.with_ranges(columns), kept=named_sensors - ignored)
    if not named_sensors:
        columns = table_scans.with_plain_fields(columns)
        columns = lidar_dumps.as_laser_scans(name, columns, ignored, settings)
    used = {title: column for title, column in columns.items() if title not in ignored}
    numeric = [title for title, column in used.items() if column.unit != "text"]
    may_be_beams = [] if named_sensors else numeric
    beams, scan_titles = table_scans.scan_columns(name, may_be_beams, settings.scan_topic)
    others = {title: column for title, column in columns.items() if title not in scan_titles}
    wanted = [title for title in used if title in chosen or not chosen]
    role, clocks = _roles(others, named_sensors - ignored)

    def with_role(*kinds: Role) -> Columns:
        """Return the columns whose role is one of `kinds`, less those that the user excluded."""
        return {key: used[key] for key in wanted if role.get(key) in kinds}

    if not named_sensors:
        _report_doubts(name, {kind: list(with_role(kind)) for kind in get_args(Role)})

    # The parts of the recording.
    clock, times = _best_clock(clocks, ignored)
    labels = {key: each for key, each in used.items() if each.unit == "text" and key not in clock}
    channels = with_role("sensor", "likely sensor")
    left_out = [key for key in others if not (key in channels or key in labels or key in clock)]
    if clock or with_role("likely count"):
        channels = ros_exports.with_latest_readings(
            name, channels, labels | with_role("likely count")
        )
    texts = {title: each.values for title, each in labels.items()}
    # Beside counts alone, a column of names is more likely a mistake than a world.
    has_attributes = any(
        title in named_sensors or not numeric or may_be_attribute(cells)
        for title, cells in texts.items()
    )
    if not (channels or beams or has_attributes):
        hint = [f" ({_listed(numeric)}); ", ReadOption("columns"), " names the sensors"]
        raise LexcoreError(
            f"{name} has no column of numbers, other than times and counts",
            *(hint if numeric else []),
        )
    titles = names.paired(channels) | as_known
    channels = {titles[key]: _as_channel(each) for key, each in channels.items()}
    metadata = {"format": "table", **chosen_attributes(texts, chosen, settings, known)}
    table = Recording(times=times, channels=channels, labels=texts, metadata=metadata)
    if beams:
        table = table_scans.with_scans(name, table, used, beams)
    _log_parts(name, table, list(texts), clock, left_out)
    return table


def _report_doubts(name: str, titles: dict[Role, list[str]]) -> None:
    """Refuse an ambiguous column, and warn of those whose role is only likely.

    `titles` lists the columns that have each role, and `name` is their file's.
    """
    if titles["ambiguous"]:
        title = titles["ambiguous"][0]
        raise LexcoreError(
            f"{name}: {title} is ambiguous: it rises evenly, and may be the time or a "
            "temperature; ",
            ReadOption("ignore", title),
            " makes it the time, and ",
            ReadOption("columns", "*"),
            " a sensor",
        )
    for role, (note, option) in DOUBTS.items():
        if titles[role]:
            log.warning(note, name, _listed(titles[role]), option)


def _log_parts(
    name: str, table: Recording, texts: list[str], clock: list[str], left_out: list[str]
) -> None:
    """Log what became of each column of the file `name`, which was read as `table`.

    The lists hold titles: `texts` those of the columns of text, `clock` that of the time if there
    is one, and `left_out` those that were dropped.
    """
    attributes = [] if table.scans else text_attributes(table)
    titles = {
        "scans": [f"{table.scans.ranges.shape[1]} beams"] if table.scans else [],
        "channels": list(table.channels),
        "text attributes": attributes,
        "labels": [title for title in texts if title not in attributes],
        "time": clock,
        "left out": left_out,
    }
    parts = "; ".join(f"{kind}: {_listed(each)}" for kind, each in titles.items() if each)
    log.info("%s: %s rows; %s", name, f"{len(table):,}", parts)


def _roles(columns: Columns, sensors: set[str]) -> tuple[dict[str, Role], Columns]:
    """Return the role of each column of numbers, and all columns that could give the time.

    The titles in `sensors` are sensors whatever their values. Clocks, empty columns and the headers
    of ROS messages get no role.
    """
    role: dict[str, Role] = {}
    clocks = {}
    previous_values = None
    for at, (title, (values, unit)) in enumerate(columns.items()):
        if unit == "text":
            seconds = roles.written_times(values)
            if seconds is not None:
                clocks[title] = Quantity(seconds, "s")
        elif np.isfinite(values[0]) or not np.isnan(values).all():
            given = "" if re.fullmatch(r"column \d+", title) else title
            if title in sensors:
                role[title] = "sensor"
            elif previous_values is not None and roles.is_fraction_of(previous_values, values):
                role[title] = "count"
            else:
                found = roles.role_of(given, unit, values, is_first=at == 0)
                if found == "time":
                    clocks[title] = Quantity(values, unit)
                elif not ros_exports.is_about_message(title, values):
                    role[title] = found
        previous_values = None if unit == "text" else values
    ambiguous = {title: columns[title] for title in role if role[title] == "ambiguous"}
    if clocks:  # Beside a true clock, a column called T is a temperature.
        return role | dict.fromkeys(ambiguous, "sensor"), clocks
    return role, ambiguous


def _best_clock(clocks: Columns, ignored: set[str]) -> tuple[list[str], Floats | None]:
    """Choose the column that gives the time: return a list of its title, and its seconds.

    `clocks` are the columns that could give it. The first of those whose value changes most often
    is taken, and one of the `ignored` titles only if there is no other. With no clocks, the result
    is ([], None).
    """
    if not clocks:
        return [], None
    ticks = {title: np.count_nonzero(np.diff(each.values)) for title, each in clocks.items()}
    often = 0.9 * max(ticks.values())
    best = max(clocks, key=lambda title: (title not in ignored, ticks[title] >= often))
    return [best], roles.as_seconds(f"{clocks[best].unit} {best}", clocks[best].values)


def _as_channel(column: Quantity) -> Quantity:
    """Return a column as a channel: with NaN for infinity, and the unit "1" if it has none."""
    endless = np.isinf(column.values)
    values = np.where(endless, np.nan, column.values) if endless.any() else column.values
    return Quantity(values, column.unit or "1")


def _listed(titles: Iterable[str]) -> str:
    """Join titles with commas for a message, and shorten a list of more than thirty."""
    some = list(titles)
    if len(some) > 30:
        return f"{', '.join(some[:10])} ... {some[-1]} ({len(some):,} in all)"
    return ", ".join(some)
