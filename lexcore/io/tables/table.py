"""A table as a Recording: each column becomes a channel, a label, the time, or part of a scan."""

import logging
import re
from collections.abc import Collection, Iterable
from pathlib import Path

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
    """The columns of a file of any kind that holds a table."""
    name, data = path.name, compressed.whole(path, containers.MAX_BYTES)
    if data.startswith(containers.MAGIC):
        return containers.read_binary(name, data, settings)
    if b"\r" in (data := as_utf8(data).strip(b"\0")):  # Serial lines and SD cards leave zeros.
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (at := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, at) + 1
        raise LexcoreError(f"{name} {NO_KNOWN_KIND}: line {line} holds a zero byte")
    return (
        containers.read_json(name, data, settings)
        or ros_exports.read_echoed_scans(name, data)
        or serial_monitor.read_printed(name, data, settings.decimal)
    )


def as_table(
    name: str, held: Columns, settings: ReadSettings, seen: set[str] | None, known: Collection[str]
) -> Recording:
    """Channels come in their order and unscaled. `seen` and `known` are as in `as_recording`."""
    held = ros_exports.in_time_order(serial_monitor.labelled_cells(name, held))
    held = tidying.without_sums(name, tidying.with_truths_as_numbers(held))
    as_known = dict(zip(names.distinct([*known], len(known)), known, strict=True))
    columns = ros_exports.with_stamps(held) | {key: held[key] for key in as_known if key in held}

    # The user or a stored run may name the sensors. Scans aside, other columns go by their values.
    chosen = names.named(settings.columns, columns | held, seen)
    ignored = names.named(settings.ignore, columns | held, seen)
    aliases = names.paired(columns if known else ())
    sure = chosen | {key for key in aliases if key in as_known or aliases[key] in as_known}
    columns = tidying.with_one_date(ros_exports.with_ranges(columns), kept=sure - ignored)
    if not sure:
        columns = table_scans.with_plain_fields(columns)
        columns = lidar_dumps.as_laser_scans(name, columns, ignored, settings)
    used = {title: column for title, column in columns.items() if title not in ignored}
    numeric = [title for title, column in used.items() if column.unit != "text"]
    beams, of_scans = table_scans.scan_columns(name, [] if sure else numeric, settings.scan_topic)
    others = {title: column for title, column in columns.items() if title not in of_scans}
    wanted = [title for title in used if title in chosen or not chosen]
    role, clocks = _roles(others, sure - ignored)

    def having(*kinds: Role) -> Columns:
        return {key: used[key] for key in wanted if role.get(key) in kinds}

    for title in () if sure else having("ambiguous"):
        raise LexcoreError(
            f"{name}: {title} is ambiguous: it rises evenly, and may be the time or a "
            "temperature; ",
            ReadOption("ignore", title),
            " makes it the time, and ",
            ReadOption("columns", "*"),
            " a sensor",
        )
    for doubt in () if sure else filter(having, DOUBTS):
        note, option = DOUBTS[doubt]
        log.warning(note, name, _listed(having(doubt)), option)

    # The parts of the recording.
    clock, times = _best_clock(clocks, ignored)
    labels = {key: each for key, each in used.items() if each.unit == "text" and key not in clock}
    channels = having("sensor", "likely sensor")
    left_out = [key for key in others if not (key in channels or key in labels or key in clock)]
    if clock or having("likely count"):
        channels = ros_exports.joined(name, channels, labels | having("likely count"))
    texts = {title: each.values for title, each in labels.items()}
    # Beside counts alone, a column of names is more likely a mistake than a world.
    has_attributes = any(
        title in sure or not numeric or may_be_attribute(cells) for title, cells in texts.items()
    )
    if not (channels or beams or has_attributes):
        hint = [f" ({_listed(numeric)}); ", ReadOption("columns"), " names the sensors"]
        raise LexcoreError(
            f"{name} has no column of numbers, other than times and counts",
            *(hint if numeric else []),
        )
    titles = names.paired(channels) | as_known
    channels = {titles[key]: _finite(each) for key, each in channels.items()}
    metadata = {"format": "table", **chosen_attributes(texts, chosen, settings, known)}
    table = Recording(times=times, channels=channels, labels=texts, metadata=metadata)
    table = table_scans.with_scans(name, table, used, beams) if beams else table
    told = {"scans": [f"{table.scans.ranges.shape[1]} beams"] if table.scans else []}
    attributes = [] if table.scans else text_attributes(table)
    told |= {"channels": [*table.channels], "text attributes": attributes}
    told |= {"labels": [title for title in texts if title not in attributes]}
    told |= {"time": clock, "left out": left_out}
    parts = "; ".join(f"{kind}: {_listed(each)}" for kind, each in told.items() if each)
    log.info("%s: %s rows; %s", name, f"{len(table):,}", parts)
    return table


def _roles(columns: Columns, sensors: set[str]) -> tuple[dict[str, Role], Columns]:
    """The role of each column of numbers, and all columns that could give the time."""
    role: dict[str, Role] = {}
    clocks, before = {}, None
    for at, (title, (values, unit)) in enumerate(columns.items()):
        if unit == "text":
            if (seconds := roles.written_times(values)) is not None:
                clocks[title] = Quantity(seconds, "s")
        elif np.isfinite(values[0]) or not np.isnan(values).all():
            given = "" if re.fullmatch(r"column \d+", title) else title
            if title in sensors:
                role[title] = "sensor"
            elif before is not None and roles.is_fraction_of(before, values):
                role[title] = "count"
            elif (found := roles.role_of(given, unit, values, at == 0)) == "time":
                clocks[title] = Quantity(values, unit)
            elif not ros_exports.is_about_message(title, values):
                role[title] = found
        before = None if unit == "text" else values
    ambiguous = {title: columns[title] for title in role if role[title] == "ambiguous"}
    return role | dict.fromkeys(ambiguous if clocks else (), "sensor"), clocks or ambiguous


def _best_clock(clocks: Columns, ignored: set[str]) -> tuple[list[str], Floats | None]:
    """The title, if any, of the first of those that tick most often; and its seconds."""
    if not clocks:
        return [], None
    ticks = {title: np.count_nonzero(np.diff(each.values)) for title, each in clocks.items()}
    often = 0.9 * max(ticks.values())
    best = max(clocks, key=lambda title: (title not in ignored, ticks[title] >= often))
    return [best], roles.as_seconds(f"{clocks[best].unit} {best}", clocks[best].values)


def _finite(column: Quantity) -> Quantity:
    endless = np.isinf(column.values)
    values = np.where(endless, np.nan, column.values) if endless.any() else column.values
    return Quantity(values, column.unit or "1")


def _listed(titles: Iterable[str]) -> str:
    if len(some := list(titles)) > 30:
        return f"{', '.join(some[:10])} ... {some[-1]} ({len(some):,} in all)"
    return ", ".join(some)
