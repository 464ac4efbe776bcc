"""What hobby lidars' programs write: a row for each reading, or a scan on each line.

Such a dump seldom says that it is one, so its values must: walls are straight only if the
readings are ranges, and are given their true angles. A dump becomes the columns that a ROS
LaserScan has, in metres and radians, and is then read as one.

In this file, `columns` maps each title of the table to its values, of shape (rows,), and its unit.
`numeric` are those of them that hold numbers and are not ignored. `name` is the file's name, for
messages.

Of the user's `settings`, three apply here, and each may be None: `field_of_view` in degrees,
`range_unit`, and `beam_order`, which is clockwise or counterclockwise. A sweep is one pass of the
sensor through its angles, and an echo is a reading that met something.
"""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints, Quantity
from lexcore.errors import ReadOption
from lexcore.io.logs import scans
from lexcore.io.settings import ReadSettings
from lexcore.io.tables import roles
from lexcore.io.tables.cells import Columns
from lexcore.io.tables.names import words

log = logging.getLogger(__name__)

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001}
FIELDS_OF_VIEW_DEGREES = (360.0, 270.0, 240.0, 180.0)
"""Degrees that lidars' scans span."""
_ANGLE = r"(?i).*(?<![a-z])(ang|theta|deg|azimuth|bearing|winkel).*"
_DISTANCE = r"(?i).*(?<![a-z])(dist|range|radius|abstand|entfernung|(r|rho|d|[cm]m)\b).*"
_NUMBERED = re.compile(r"(\D*)(\d{1,5})(\D*)")


@dataclass(frozen=True)
class DumpConfig:
    """The thresholds by which a table is recognised as a lidar's dump, and its unit guessed."""

    # A dump with a row for each reading.
    min_sweep_readings: int = 20
    min_sweep_degrees: float = 80.0
    max_row_columns: int = 10
    max_degrees: float = 365.0  # A larger value is no angle.
    max_radians: float = 7.0  # If all angles are smaller, they are taken as radians.
    min_circle_degrees: float = 300.0  # A scan that spans more is from a lidar that spins.
    phases: int = 8  # A scan's first angle is rounded to 1 / phases of the step between beams.

    # A dump with a scan on each line.
    min_line_beams: int = 60  # It may have fewer if the user says that it holds scans.
    max_extra_columns: int = 8  # Such as a time, before or after a line's beams.

    # Walls. Two successive chords of a scan's outline are straight if they bend little.
    chord_degrees: float = 15.0
    bend_degrees: float = 4.0
    room_straightness: float = 0.3  # The least share of straight chords in a bare room.
    cluttered_straightness: float = 0.12  # The least share in a room that has edges.
    edge_share: float = 0.003  # It has if this share of beams differ from the next by a quarter.

    # The unit.
    max_metres: float = 22.0  # The median echo is below this if ranges are in metres,
    max_centimetres: float = 700.0  # and below this if they are in centimetres.


CONFIG = DumpConfig()


def as_laser_scans(
    name: str, columns: Columns, ignored: set[str], settings: ReadSettings
) -> Columns:
    """Return the columns of a ROS LaserScan if the table is a lidar's dump, or else `columns`.

    `ignored` are the titles that the user has excluded.
    """
    if any(title.endswith("angle_min") for title in columns):
        return columns
    numeric = {t: each for t, each in columns.items() if each.unit != "text" and t not in ignored}
    unrolled = _with_a_row_per_reading(columns, numeric)
    return (
        _from_readings(name, *unrolled, settings)
        or _from_lines(name, columns, numeric, settings)
        or columns
    )


def _with_a_row_per_reading(columns: Columns, numeric: Columns) -> tuple[Columns, Columns]:
    """Return `columns` and `numeric` with a row for each reading, if rows hold lists of readings.

    Such lists are columns like angle[0], angle[1] and distance[0], distance[1]. Any other table is
    returned as it is.
    """
    lists: dict[str, list[Array]] = defaultdict(list)
    for title in numeric:
        if title.endswith("]"):
            lists[title.rpartition("[")[0]].append(numeric[title].values)
    lengths = {len(each) for each in lists.values()}
    if len(lengths) != 1 or len(lists) < 2:
        return columns, numeric
    if not any(re.fullmatch(_ANGLE, stem) for stem in lists):
        return columns, numeric
    found = {stem: Quantity(np.column_stack(each).ravel(), "") for stem, each in lists.items()}
    for title, (values, unit) in columns.items():
        if not title.endswith("]"):
            found[title] = Quantity(values.repeat(max(lengths)), unit)
    return found, {title: found[title] for title in found if title in lists or title in numeric}


def _from_readings(
    name: str, columns: Columns, numeric: Columns, settings: ReadSettings
) -> Columns | None:
    """Convert a dump with an angle and a distance in each row to a LaserScan's columns.

    The result has a row for each scan. It is None if the table is no such dump.
    """
    if not 2 <= len(numeric) <= CONFIG.max_row_columns:
        return None
    for angle, distance, is_named in _candidate_pairs(numeric):
        angles = numeric[angle].values
        if not _moves_in_small_steps(angles[:1000]):
            continue
        in_radians = bool(np.abs(angles[np.isfinite(angles)]).max() < CONFIG.max_radians)
        degrees = np.degrees(angles) if in_radians else angles
        swept = _split_into_scans(degrees)
        if swept is None:
            continue
        scan_of, step = swept
        rows = np.flatnonzero(np.isfinite(degrees))
        ranges, first = _on_a_grid(
            name, scan_of, degrees[rows], numeric[distance].values[rows], step
        )
        if not (is_named or _shows_walls(ranges, step * ranges.shape[1])):
            continue
        is_circle = step * ranges.shape[1] > CONFIG.min_circle_degrees
        scale, direction = _unit_and_direction(
            name, ranges, distance, numeric[distance].unit, is_circle and not in_radians, settings
        )
        found = _scan_columns(ranges * scale, direction * first, direction * step)
        if is_circle:  # A lidar spins on without a pause, so each sweep lasts until the next.
            found["sweep_share"] = Quantity(np.ones(len(ranges)), "")
        others = {title: each for title, each in columns.items() if title not in (angle, distance)}
        first_rows = rows[np.flatnonzero(np.diff(scan_of, prepend=-1))]
        return _times_and_poses(others, first_rows) | found
    return None


def _candidate_pairs(numeric: Columns) -> list[tuple[str, str, bool]]:
    """List the titles that may be the angle's and the distance's, and whether names say so.

    Each entry is (angle's title, distance's title, whether they were found by name). If names do
    not tell, every ordered pair of unnamed columns is a candidate.
    """
    angles = [title for title in numeric if re.fullmatch(_ANGLE, " ".join(words(title)))]
    distances = [title for title in numeric if re.fullmatch(_DISTANCE, " ".join(words(title)))]
    has_sides = any(title.lower().endswith(("left", "right")) for title in numeric)
    if len(distances) == 1 and not has_sides:
        return [(angle, distances[0], True) for angle in angles if angle != distances[0]]
    unnamed = [title for title in numeric if re.fullmatch(r"(column )?\d+", title)]
    return [(angle, other, False) for angle in unnamed for other in unnamed if other != angle]


def _moves_in_small_steps(angles: Floats) -> bool:
    """Return whether most steps of `angles` are small beside their whole range, as in a sweep.

    `angles`, of shape (rows,), may be degrees or radians. Too few of them give False.
    """
    angles = angles[np.abs(angles) <= CONFIG.max_degrees]
    if len(angles) < 2 * CONFIG.min_sweep_readings:
        return False
    is_small = np.abs(np.diff(angles)) * CONFIG.min_sweep_readings < np.ptp(angles)
    return bool(is_small.mean() > 0.5)


def _split_into_scans(degrees: Floats) -> tuple[Ints, float] | None:
    """Split a column of angles, `degrees`, into scans, or return None if they do not sweep.

    Returns the number of the scan, from 0, for each finite angle, and the usual step between beams
    in degrees. A lidar's angle wraps round at the end of each scan. That of a sensor on a servo
    turns back, or flies back to its start.
    """
    degrees = degrees[np.isfinite(degrees)]
    if np.abs(degrees).max() > CONFIG.max_degrees:
        return None
    steps = np.diff(degrees)
    moves = np.abs(steps[steps != 0])
    usual = float(np.median(moves))
    span = float(np.ptp(degrees))
    if span < CONFIG.min_sweep_degrees or usual < 360 / scans.MAX_BEAMS:
        return None
    ends = _new_turns(steps, span)
    if not ends.any():
        moving = np.flatnonzero(steps)
        turns_back = np.diff(np.sign(steps[moving])) != 0
        ends[moving[1:][turns_back]] = True
    if not 0 < ends.sum() < len(degrees) / CONFIG.min_sweep_readings:
        return None
    # A sweep is steady, unlike the heading of a robot that drives laps. Single angles may jitter.
    readings_per_scan = len(degrees) // (ends.sum() + 1)
    strides = np.abs(np.diff(degrees[:: readings_per_scan // 10 + 1]))
    is_usual = np.abs(strides - np.median(strides)) < np.median(strides) / 2
    if is_usual.mean() < 0.7:
        return None
    if span + 3 * usual > 360:  # A whole number of beams makes the circle.
        usual = 360 / round(360 / usual)
    return np.append(0, np.cumsum(ends)), usual


def _new_turns(steps: Floats, span: float) -> Array:
    """Return, for each step between successive angles, whether a new turn begins with it.

    `steps`, (rows - 1,), and `span`, the whole range of the angles, are in degrees. A turn begins
    with a step of over half the span against the usual direction, as from 359° to 0°. An angle that
    jitters back over that point and forth again begins no further turn.
    """
    against = -np.sign(np.median(steps[steps != 0])) * steps
    turns = np.cumsum((against > span / 2).astype(int) - (against < -0.9 * span))
    return np.diff(np.maximum.accumulate(np.append(0, turns))) > 0


def _on_a_grid(
    name: str, scan_of: Ints, degrees: Floats, distances: Floats, step: float
) -> tuple[Floats, Floats]:
    """Put single readings on beams `step` degrees apart: return the ranges and each first angle.

    `scan_of`, `degrees` and `distances` give each reading's scan, angle and range. The ranges are
    (scans, beams), in the unit of `distances`, and the first angles (scans,), in degrees. A lidar's
    readings begin at another angle in each turn, so each scan's grid is shifted to fit.
    """
    # The circular mean of the readings' fractional places on the grid is each scan's shift.
    places = (degrees - degrees.min()) / step
    turns = np.exp(2j * np.pi * places)
    mean = np.bincount(scan_of, turns.real) + 1j * np.bincount(scan_of, turns.imag)
    shifts = np.round(np.angle(mean) / (2 * np.pi) * CONFIG.phases) % CONFIG.phases / CONFIG.phases
    beam_of = np.round(places - shifts[scan_of]).astype(int)
    beams = min(int(beam_of.max()) + 1, round(360 / step))
    scans.check_size(name, len(shifts), beams)
    ranges = np.full((len(shifts), beams), np.nan)
    ranges[scan_of, beam_of % beams] = distances
    return ranges, degrees.min() + shifts * step


def _times_and_poses(columns: Columns, starts: Ints) -> Columns:
    """Return the columns of times and poses, at the rows `starts`, where the scans begin.

    Other columns, such as a quality, describe a single reading, and are dropped.
    """
    return {
        title: Quantity(values[starts], unit)
        for title, (values, unit) in columns.items()
        if title in ("x", "y", "theta", "yaw")
        or (unit == "text" and roles.written_times(values[starts]) is not None)
        or (unit != "text" and roles.role_of(title, unit, values[starts], False) == "time")
    }


def _from_lines(
    name: str, columns: Columns, numeric: Columns, settings: ReadSettings
) -> Columns | None:
    """Convert a dump with a scan on each line to a LaserScan's columns, or return None.

    The beams are columns that are numbered or have no names. Unless the user gives the field of
    view, it is the usual one that makes the walls straightest.
    """
    titles = _beam_titles(numeric)
    is_span_given = settings.field_of_view is not None
    if len(titles) < (2 if is_span_given else CONFIG.min_line_beams):
        return None
    low, high = min(titles), max(titles)
    if high - low >= min(2 * len(titles), scans.MAX_BEAMS):
        return None
    rows = len(numeric[titles[low]].values)
    blank = np.full(rows, np.nan)
    beams = [numeric[titles[at]].values if at in titles else blank for at in range(low, high + 1)]
    sample = np.column_stack([values[:: rows // 50 + 1] for values in beams])
    fan = settings.field_of_view or max(
        FIELDS_OF_VIEW_DEGREES, key=lambda fan: _straightness(sample, fan)
    )
    if not (is_span_given or _shows_walls(sample, fan)):
        if len(beams) in (180, 181, 360, 361, 720) and not titles[low].startswith("ranges"):
            hint = "%s: read its %d columns as separate sensors; if each line is a scan, give %s"
            log.info(hint, name, len(beams), ReadOption("field_of_view"))
        return None
    if not is_span_given:
        note = "%s: its lines look like scans over %g°; %s gives another span, and %s sensors"
        log.warning(note, name, fan, ReadOption("field_of_view"), ReadOption("columns", "*"))
    unit = numeric[titles[low]].unit
    clockwise = None if fan > CONFIG.min_circle_degrees else False
    scale, direction = _unit_and_direction(name, sample, titles[low], unit, clockwise, settings)
    # A circle's first beam points ahead, and a fan's middle one.
    if fan == 360:
        first, step = 0.0, 360 / len(beams)
    else:
        first, step = -fan / 2, fan / (len(beams) - 1)
    taken = set(titles.values())
    others = {title: each for title, each in columns.items() if title not in taken}
    return others | _scan_columns(
        np.column_stack(beams) * scale, direction * first, direction * step
    )


def _beam_titles(numeric: Columns) -> dict[int, str]:
    """Return the titles of the longest series of numbered columns, by their numbers.

    Any clock or counter at either end of the series is left out.
    """
    series: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for match in filter(None, map(_NUMBERED.fullmatch, numeric)):
        series[match[1], match[3]][int(match[2])] = match[0]
    titles = max(series.values(), key=len, default={})
    numbers = sorted(titles)
    if len(numbers) < CONFIG.min_line_beams:
        return titles
    for _ in ("start", "end"):
        for at in reversed(range(CONFIG.max_extra_columns)):
            outer, inner = (numeric[titles[number]].values for number in numbers[at : at + 2])
            if _is_counter_or_clock(outer, inner):
                numbers = numbers[at + 1 :]
                break
        numbers.reverse()
    return {number: titles[number] for number in numbers}


def _is_counter_or_clock(values: Floats, neighbour: Floats) -> bool:
    """Return whether a column at the end of a series is a counter or a clock, and so no beam.

    It is if its `values` run like one, and mostly differ by over 20% from those of the next column
    inwards, `neighbour`. Both have shape (rows,).
    """
    if roles.role_of("", "", values, is_first=True) == "sensor":
        return False
    return bool(np.mean(np.isclose(values, neighbour, rtol=0.2)) < 0.5)


def _shows_walls(ranges: Floats, fan: float) -> bool:
    """Return whether `ranges`, (scans, beams) over `fan` degrees, show a building's straight walls.

    Their unit does not matter. Other wide tables, such as spectra, show none.
    """
    ranges = ranges[:: len(ranges) // 50 + 1]
    if np.mean(ranges < 0) > 0.2:
        return False
    straightness = _straightness(ranges, fan)
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(np.log(ranges)))
    has_edges = np.mean(np.isfinite(steps) & (steps > np.log(1.25))) >= CONFIG.edge_share
    # In what only wanders, as many chords are straight by chance at any other angles.
    by_chance = min(_straightness(ranges, other) for other in FIELDS_OF_VIEW_DEGREES)
    least = CONFIG.cluttered_straightness if has_edges else CONFIG.room_straightness
    return straightness >= max(least, 1.4 * by_chance)


def _straightness(ranges: Floats, fan: float) -> float:
    """Return the share, from 0 to 1, of the scans' outlines that runs straight.

    `ranges` is (scans, beams), in any unit, and each scan is taken to span `fan` degrees.
    """
    step = np.radians(fan) / ranges.shape[1]
    stride = max(round(np.radians(CONFIG.chord_degrees) / step), 1)
    echoes = np.where((ranges > 0) & (ranges < 1e6), ranges, np.nan)
    points = echoes * np.exp(1j * step * np.arange(ranges.shape[1]))
    chords = points[:, stride:] - points[:, :-stride]
    bends = np.abs(np.angle(chords[:, stride:] * chords[:, :-stride].conj()))
    straight = bends < stride * step * CONFIG.bend_degrees / CONFIG.chord_degrees
    return float(straight.sum() / max(np.isfinite(bends).sum(), bends.size / 4, 1))


def _unit_and_direction(
    name: str, ranges: Floats, title: str, unit: str, clockwise: bool | None, settings: ReadSettings
) -> tuple[float, int]:
    """Return the metres in the dump's unit, and -1 if its angles run clockwise or else 1.

    `ranges` are the readings, and `title` and `unit` their column's. What neither `settings` nor
    the file tells is guessed, with a warning. `clockwise` is the guess for the direction. If it is
    None, a lidar that does not count in metres is taken for a hobby lidar, which runs clockwise.
    """
    clues = [settings.range_unit, unit, *words(title)]
    range_unit = next((clue for clue in clues if clue in METRES_PER_UNIT), None)
    if range_unit is None:
        echoes = ranges[(ranges > 0) & (ranges < np.inf)]
        usual = np.median(echoes) if len(echoes) else 0
        if usual < CONFIG.max_metres:
            range_unit = "m"
        elif usual < CONFIG.max_centimetres:
            range_unit = "cm"
        else:
            range_unit = "mm"
        note = "%s gives no unit; taking its ranges as %s, which %s changes"
        log.warning(note, name, range_unit, ReadOption("range_unit"))
    order = settings.beam_order
    if order is None:
        if clockwise is None:
            clockwise = range_unit != "m"
        order = "clockwise" if clockwise else "counterclockwise"
        other = "counterclockwise" if clockwise else "clockwise"
        note = "%s: taking its beams to run %s; if its map is mirrored, give %s"
        log.warning(note, name, order, ReadOption("beam_order", other))
    return METRES_PER_UNIT[range_unit], -1 if order == "clockwise" else 1


def _scan_columns(metres: Floats, first: Floats | float, step: float) -> Columns:
    """Return a LaserScan's columns, angle_min, angle_increment and ranges[i], for these scans.

    `metres` is (scans, beams). `first` is the first beam's angle, in all scans or in each, and
    `step` the angle between beams. Both are degrees counterclockwise, and become radians.
    """
    fields = {"angle_min": np.radians(first), "angle_increment": np.radians(step)}
    found = {title: Quantity(np.full(len(metres), each), "") for title, each in fields.items()}
    return found | {f"ranges[{at}]": Quantity(beam, "") for at, beam in enumerate(metres.T)}
