"""ROS messages saved as a table: by `rostopic echo -p`, `ros2 topic echo --csv` or PlotJuggler.

`Columns` maps each title to its values, of shape (rows,), and its unit, which is "text" for text. A
`name` is that of the file being read, for messages. A LaserScan message is one scan of a laser, and
a Range message one reading of a sonar. A topic is a named stream of messages, and a stamp is the
time in a message's header, in whole seconds and their fraction. "No return" means that a beam met
nothing.
"""

import logging
import re

import numpy as np
import pandas as pd

from lexcore._utils.arrays import Floats, Quantity
from lexcore.errors import LexcoreError
from lexcore.io.logs import scans
from lexcore.io.tables.cells import Columns, padded
from lexcore.io.tables.layout import NO_KNOWN_KIND
from lexcore.io.tables.names import words

log = logging.getLogger(__name__)

SCAN_FIELDS = (
    *("angle_min", "angle_max", "angle_increment", "time_increment", "scan_time"),
    *("range_min", "range_max"),
)
_RANGE_FIELDS = ("radiation_type", "field_of_view", "min_range", "max_range", "range", "variance")
# The groups: two numbers of the header, ROS 1's third, the seven SCAN_FIELDS, and the readings.
_SCAN_LINE = re.compile(rb"(\d+),(\d+)(,\d+)?,[^,\n]*((?:,-?\d+\.?[\de.+-]*){7}),(.+)")
_ABOUT_MESSAGE = re.compile(
    r"(?i)(.*[./_ ])?(header[./_ ](seq|stamp.*)|(\w+_)?covariance[._\[/]?[\d;]+\]?|layout[./].*)"
)
_SPECIFICATION = re.compile(rf"(.*[./_])?({'|'.join(SCAN_FIELDS + _RANGE_FIELDS[:4])})")
# The seconds in each unit that a stamp's fraction may have.
_FRACTIONS = {"nsec": 1e-9, "nsecs": 1e-9, "nanosec": 1e-9, "usec": 1e-6, "usecs": 1e-6}
# Words in the title of a column that says which sensor wrote each row.
_SENDER_WORDS = {"frame", "topic", "sensor", "sonar", "channel", "source", "device", "column"}
MAX_SENDERS = 64
HELD_INTERVALS = 5
"""A reading holds for this many of its topic's usual intervals."""


def read_echoed_scans(name: str, data: bytes) -> Columns | None:
    """Read text with a ROS LaserScan on each line as columns, or return None for other text.

    The columns are the time in seconds, the SCAN_FIELDS and ranges[i]. The lines are as long as the
    scans, whatever a header says.

    `data` is the whole file as UTF-8. Angles are in radians and ranges in metres. Lines that are
    not whole scans are left out with a warning, and messages echoed as YAML are refused.
    """
    start = data[: 1 << 18]
    if re.search(rb"(?m)\A(?:.*\n){0,5}header: *\n +(seq|stamp):", start):
        raise LexcoreError(
            f"{name} {NO_KNOWN_KIND}: it holds ROS messages as YAML; save them with "
            "rostopic echo -p, or ros2 topic echo --csv --full-length"
        )
    first = next(filter(None, map(_SCAN_LINE.match, start.split(b"\n", 9)[:9])), None)
    is_named = start.startswith(b"%time,") and b",field.range_max,field.ranges0," in start
    if not first or not (is_named or (not first[3] and _scan_numbers(first, strictly=True))):
        return None
    lines = data.split(b"\n")
    if lines[-1].count(b",") < lines[-2:][0].count(b","):
        lines.pop()  # The echo was stopped within it.
    matches = [match for match in map(_SCAN_LINE.match, lines) if match]
    parsed = [(match, _scan_numbers(match)) for match in matches]
    found = [(match, scan) for match, scan in parsed if scan]
    if not found:
        return None
    lost = sum(line[:1].isdigit() for line in lines) - len(found)
    if lost:
        log.warning("%s: left out %d lines that are not whole scans", name, lost)
    if b"..." in first[5]:
        log.warning("%s: its scans are cut short; save them with --full-length", name)
    times = [_seconds_of(match) for match, _ in found]
    table = padded(name, [scan for _, scan in found])
    titles = [*SCAN_FIELDS, *(f"ranges[{at}]" for at in range(len(table) - len(SCAN_FIELDS)))]
    columns = dict(zip(titles, table, strict=True))
    return {"time": Quantity(np.array(times), "s")} | columns


def _seconds_of(line: re.Match[bytes]) -> float:
    """Return the time of a line that matched _SCAN_LINE, in seconds."""
    if line[3]:  # ROS 1 begins with the nanoseconds, and ROS 2 with seconds and nanoseconds.
        return int(line[1]) / 1e9
    return int(line[1]) + int(line[2]) / 1e9


def _scan_numbers(line: re.Match[bytes], strictly: bool = False) -> list[float] | None:
    """Return the seven SCAN_FIELDS and then the ranges of a line that matched _SCAN_LINE.

    As many intensities may follow the ranges, and are dropped. Returns None if the fields are not
    numbers or, with `strictly`, if the angles do not fit the number of ranges.
    """
    readings, cut, _ = line[5].partition(b",...")
    try:
        fields = list(map(float, line[4][1:].split(b",")))
        values = list(map(float, readings.rstrip(b",").split(b",")))
    except ValueError:
        return None
    angle_min, angle_max, angle_increment = fields[:3]
    beams = abs((angle_max - angle_min) / (angle_increment or np.inf)) + 1
    slack = 2 + beams / 10
    has_intensities = abs(len(values) / 2 - beams) < min(abs(len(values) - beams), slack)
    if has_intensities and not cut:
        values = values[: len(values) // 2]
    fits = bool(cut) or abs(len(values) - beams) < slack
    are_radians = 0 < abs(angle_increment) < 1.6 and abs(angle_max - angle_min) < 7
    is_scan = fits and are_radians and beams > 2
    return fields + values if is_scan or not strictly else None


def in_time_order(columns: Columns) -> Columns:
    """Sort the rows of a Foxglove export, which has a block of rows for each topic, by time.

    Foxglove is a viewer of ROS data, and its "receive time" is in seconds. Any other table is
    returned as it is.
    """
    if not {"receive time", "topic", "value"} <= columns.keys():
        return columns
    order = np.argsort(columns["receive time"].values, kind="stable")
    return {title: Quantity(values[order], unit) for title, (values, unit) in columns.items()}


def with_stamps(columns: Columns) -> Columns:
    """Join each stamp's columns of seconds and of their fractions into one, in seconds.

    The columns that `ros2 topic echo --csv` leaves unnamed get the names of their fields.

    The `time` column of `rostopic echo -p` gets the unit "ns".
    """
    titles = list(columns)
    parts = list(columns.values())
    if titles[:3] == ["column 1", "column 2", "column 3"] and _is_header(*parts[:3]):
        is_range = (
            len(titles) in (8, 9) and parts[3].unit != "text" and {*parts[3].values} <= {0, 1}
        )
        given = ["stamp.sec", "stamp.nanosec", "frame_id", *(_RANGE_FIELDS if is_range else ())]
        titles = [*given, *titles[len(given) :]][: len(titles)]
    if titles[0] == "time" and titles[-1].startswith("field") and not parts[0].unit:
        parts[0] = Quantity(parts[0].values, "ns")
    joined = dict(zip(titles, parts, strict=True))
    for title in titles:
        stem, last = re.findall(r"(?s)(.*?)([a-z]{0,7})$", title)[0]
        whole = next((stem + each for each in ("sec", "secs") if stem + each in joined), None)
        if last in _FRACTIONS and whole and "text" not in (joined[whole].unit, joined[title].unit):
            seconds = joined[whole].values + joined.pop(title).values * _FRACTIONS[last]
            joined[whole] = Quantity(seconds, "s")
    return joined


def _is_header(seconds: Quantity, nanoseconds: Quantity, frame: Quantity) -> bool:
    """Return whether three unnamed columns look like the header of a ROS 2 message.

    `seconds` must be whole numbers and `nanoseconds` their fractions, which together run forward.
    `frame` must hold a few names of coordinate frames, or be empty.
    """
    if "text" in (seconds.unit, nanoseconds.unit):
        return False
    if (seconds.values != seconds.values.round()).any():
        return False
    names = frame.values
    is_frame = len({*names}) <= MAX_SENDERS if frame.unit == "text" else np.isnan(names).all()
    steps = np.diff(seconds.values + nanoseconds.values / 1e9)
    return bool(is_frame and 1e6 <= nanoseconds.values.max() < 1e9 and np.sum(steps < -1) <= 1)


def with_ranges(columns: Columns) -> Columns:
    """Return the table with the readings of any ROS Range messages cleaned, in metres.

    No return becomes the sensor's max_range, and an invalid reading NaN. The variance is dropped.
    """
    found = dict(columns)
    stems = [title.removesuffix("max_range") for title in columns if title.endswith("max_range")]
    for stem in stems:
        fields = [columns.get(stem + field) for field in ("range", "min_range", "max_range")]
        numbers = [each.values for each in fields if each and each.unit != "text"]
        if len(numbers) < 3 or not is_about_message(f"{stem}max_range", numbers[2]):
            continue
        values, low, high = numbers
        marked = scans.ranger_readings(values, low, high)
        is_echo = np.isfinite(marked) & np.isfinite(values)  # These keep all their digits.
        found[f"{stem}range"] = Quantity(
            np.where(is_echo, values, scans.within_reach(marked, high)), "m"
        )
        found.pop(f"{stem}variance", None)
    return found


def is_about_message(title: str, values: Floats) -> bool:
    """Return whether a column describes the message or its sensor, and is no reading.

    Headers and covariances do, and so does a specification, such as range_max, that hardly varies.

    `title` is the column's name, and `values`, (rows,), are its numbers.
    """
    if _SPECIFICATION.fullmatch(title):
        return len(np.unique(values)) <= min(3, len(values) // 2)
    return bool(_ABOUT_MESSAGE.fullmatch(title))


def _split_by_sender(channels: Columns, others: Columns) -> Columns:
    """Give each sender its own copy of the `channels`, if senders take turns to write rows.

    A sender is a topic or a sensor, and one of the `others`, the table's labels and counts, names
    it in each row. Its columns are titled "SENDER TITLE", and are NaN in the rows of other senders.
    Without such a column, the `channels` are returned as they are.
    """
    for title, (senders, _) in others.items():
        if not _SENDER_WORDS & {*words(title)}:
            continue
        senders = senders if senders.dtype == object else np.char.mod("%g", senders)
        names = list(filter(None, dict.fromkeys(senders)))
        changes = np.count_nonzero(senders[1:] != senders[:-1])
        # A ROS topic may be much slower than the rest. Other senders could be mere labels.
        are_topics = all(sender.startswith("/") for sender in names)
        min_changes = 4 * len(names) if are_topics else 0.7 * len(senders)
        take_turns = len(names) > 1 and changes > min_changes
        if take_turns and len(names) <= min(MAX_SENDERS, len(senders) / 4):
            return {
                f"{sender} {key}": Quantity(np.where(senders == sender, values, np.nan), unit)
                for sender in names
                for key, (values, unit) in channels.items()
            }
    return channels


def with_latest_readings(name: str, channels: Columns, others: Columns) -> Columns:
    """Where topics take turns to write a row, fill each row with every topic's latest reading.

    This is a zero-order hold. `channels` are the sensors' columns, and are returned as they are if
    they do not take turns. Topics have columns of their own, or share them while one of the
    `others`, the table's labels and counts, names the sender.
    """
    channels = _split_by_sender(channels, others)

    # A column is sparse if most of its readings are followed by rows without one.
    written = {key: np.flatnonzero(~np.isnan(each.values)) for key, each in channels.items()}
    pauses = {key: np.diff(rows) for key, rows in written.items() if len(rows)}
    sparse = [each for each in pauses.values() if len(each) > 2 and np.mean(each > 1) > 0.5]
    if any(len(rows) == len(channels[key].values) for key, rows in written.items()):
        # Beside a full column, a slower topic has even pauses, and mere blanks have not.
        sparse = [
            each for each in sparse if np.ptp(np.quantile(each, [0.1, 0.9])) <= np.median(each) / 2
        ]
    if not sparse:
        return channels
    log.info("%s: its columns take turns, so each row holds the latest reading of each", name)
    limits = {
        key: int(HELD_INTERVALS * np.quantile(each, 0.9)) if len(each) else None
        for key, each in pauses.items()
    }
    return {
        key: Quantity(forward_filled(channels[key].values, limits[key]), channels[key].unit)
        for key in pauses
    }


def forward_filled(values: Floats, rows: int | None = None) -> Floats:
    """Return a column's `values`, (rows,), with each NaN replaced by the last value before it.

    A value fills at most `rows` rows, or any number if that is None. The first value likewise fills
    the rows before it.
    """
    filled: Floats = (
        pd.Series(values).ffill(limit=rows).bfill(limit=rows, limit_area="outside").to_numpy()
    )
    return filled
