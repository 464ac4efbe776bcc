"""The columns of a table that hold ROS LaserScans, as scans, with any poses beside them.

`Columns` maps each title to its values, of shape (rows,), and its unit, which is "text" for text. A
laser's columns share a prefix, its stem, as in scan.ranges[0] and scan.angle_min. `beams` maps the
number of each beam to its column's title. A `name` is the file's, for messages. A `Recording` has a
row for each moment, with any of times in seconds, poses, scans, channels of numbers and labels of
text. PlotJuggler is a viewer that exports ROS messages as such tables.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Quantity
from lexcore.errors import LexcoreError, ReadOption
from lexcore.io.logs import scans, sweeps
from lexcore.io.logs.ros_exports import SCAN_FIELDS, forward_filled
from lexcore.io.tables.cells import Columns
from lexcore.io.tables.layout import NO_KNOWN_KIND
from lexcore.io.tables.names import words
from lexcore.recording import Recording

log = logging.getLogger(__name__)

FIELDS = (*SCAN_FIELDS, "sweep_share")
"""The last is not ROS's. It is the share of the time between two scans that a sweep takes."""
_BEAM = re.compile(r"(.*?)ranges[._\[/]?(\d+)\]?", re.IGNORECASE)


def with_plain_fields(columns: Columns) -> Columns:
    """Rename the columns of a scan's fields as ROS names them: "Angle Min" becomes angle_min."""
    stems = {beam[1] for beam in map(_BEAM.fullmatch, columns) if beam}
    plain = {tuple(words(stem + field)): stem + field for stem in stems for field in SCAN_FIELDS}
    if not plain:
        return columns
    return {plain.get(tuple(words(title)), title): column for title, column in columns.items()}


def scan_columns(
    name: str, titles: Collection[str], wanted: str | None
) -> tuple[dict[int, str], set[str]]:
    """Find the columns of laser scans among a table's `titles`.

    Returns the titles of one laser's beams by their numbers, and the titles of all columns that
    belong to any laser's scans. Both are empty if there are no scans. `wanted` is the stem of the
    laser that the user chose, or None. Several lasers without such a choice are refused.
    """
    lasers: dict[str, dict[int, str]] = defaultdict(dict)
    for beam in filter(None, map(_BEAM.fullmatch, titles)):
        lasers[beam[1]][int(beam[2])] = beam[0]
    lasers = {
        stem: beams
        for stem, beams in lasers.items()
        if len(beams) > 1 and (min(beams) <= 1 or f"{stem}angle_min" in titles)
    }
    chosen = [stem for stem in lasers if not wanted or stem.strip("./_") == wanted.strip("./_")]
    if lasers and len(chosen) != 1:
        listed = ", ".join(stem.rstrip("./_") for stem in lasers)
        raise LexcoreError(
            f"{name} has scans of {listed}; choose one with ", ReadOption("scan_topic")
        )
    starts = tuple(stem + field for stem in lasers for field in ("intensities", "beams", *FIELDS))
    parts = {title for title in titles if title.startswith(starts)}
    parts |= {title for beams in lasers.values() for title in beams.values()}
    if not chosen:
        return {}, parts
    return lasers[chosen[0]], parts


def with_scans(name: str, table: Recording, columns: Columns, beams: dict[int, str]) -> Recording:
    """Return the rows of `table` that hold a scan, with that scan, and with poses if it has them.

    `table` is the Recording made of the table's other columns, and `columns` are all of them.

    Ranges are in metres, and jumps of the pose become gaps. Scans that give no angles are taken to
    span 180°, with a warning, but are refused if the table has poses. With poses, the beams are
    corrected for the robot's motion during each sweep.
    """
    stem = _BEAM.findall(beams[min(beams)])[0][0]
    blank = Quantity(np.full(len(columns[beams[min(beams)]].values), np.nan), "")
    fields = [columns.get(stem + field, blank) for field in FIELDS]
    if any(each.unit == "text" for each in fields):
        raise LexcoreError(f"{name}: the angles or limits of its scans are not all numbers")
    numbers = np.array([forward_filled(each.values) for each in fields])
    ranges = _ranges_by_beam(name, columns, beams, _stated_beams(*numbers[:3]))
    rows = np.flatnonzero(~np.isnan(ranges).all(axis=1))
    if not len(rows):
        raise LexcoreError(f"{name}: its scans hold no readings")
    ranges = ranges[rows]
    count = ranges.shape[1]
    start, end, step, time_step, _, low, high, shares = numbers[:, rows]
    scans.mark_ros_readings(ranges, low, high)

    # The angles.
    step = np.where(np.nan_to_num(step) != 0, step, (end - start) / (count - 1))
    poses, pose_columns = _poses(name, table, columns)
    if not np.isfinite(start + step * count).all():
        option = ReadOption("field_of_view")
        if poses is not None:
            raise LexcoreError(
                f"{name} {NO_KNOWN_KIND}: it has scans and poses, but no angle_min and "
                "angle_increment; give ",
                option,
                " or, to read the scans alone, ",
                ReadOption("ignore", ",".join(pose_columns)),
            )
        log.warning(
            "%s gives no angles; taking its %d beams to span 180° (see %s)", name, count, option
        )
        start = np.full(len(rows), -np.pi / 2)
        step = np.full(len(rows), np.pi / (count - 1))
    found = scans.fan_scans(name, ranges, np.column_stack([np.zeros((len(rows), 2)), start, step]))

    # The robot's motion.
    times = None if table.times is None else table.times[rows]
    gaps = np.empty(0, int)
    if poses is not None:
        log.warning("%s has no tf; taking the laser as central, and facing ahead", name)
        poses = poses[rows]
        gaps = scans.jump_rows(name, poses, times)
        shares = np.where(np.isnan(shares), sweeps.sweep_shares(time_step * count, times), shares)
        found = sweeps.deskewed_scans(name, found, poses, gaps, shares)
    channels = {key: each for key, each in table.channels.items() if key not in pose_columns}
    return replace(
        table,
        times=times,
        poses=poses,
        scans=found,
        channels={key: Quantity(each.values[rows], each.unit) for key, each in channels.items()},
        labels={key: each[rows] for key, each in table.labels.items()},
        gaps=gaps,
    )


def _stated_beams(start: Floats, end: Floats, step: Floats) -> int:
    """Return how many beams the scans' angles call for, or 0 if they do not tell.

    `start`, `end` and `step` are each row's angle_min, angle_max and angle_increment, in radians
    and of shape (rows,). The result is the median over the rows.
    """
    with np.errstate(all="ignore"):
        counts = np.abs((end - start) / step) + 1
    counts = counts[counts <= scans.MAX_BEAMS]
    return round(float(np.median(counts))) if len(counts) else 0


def _ranges_by_beam(name: str, columns: Columns, beams: dict[int, str], stated: int) -> Floats32:
    """Gather the beams' columns into ranges in metres, (rows, beams), NaN where a beam has none.

    `stated` is the number of beams that the angles call for, or 0. PlotJuggler leaves out the beams
    that never had a finite value, and cuts arrays at 500.
    """
    counts_from_one = min(beams) == 1 and stated in (0, max(beams))
    count = max(beams) + 1 - counts_from_one
    if stated > count + 1:  # Some drivers' angle_max lies one step past the last beam.
        log.warning(
            "%s holds only the first %d of the %d beams that its angles call for; if it was cut "
            "short, as PlotJuggler does at 500, export it again in full",
            *(name, count, stated),
        )
        count = stated
    rows = len(columns[beams[min(beams)]].values)
    scans.check_size(name, rows, count)
    ranges = np.full((count, rows), np.nan, np.float32)
    with np.errstate(over="ignore"):
        for number, title in beams.items():
            ranges[number - counts_from_one] = columns[title].values
    return ranges.T


def _poses(name: str, table: Recording, columns: Columns) -> tuple[Floats | None, list[str]]:
    """Return a pose for each row, (rows, 3), and the titles of the columns used; or (None, []).

    Poses are in metres and radians, from a ROS pose or from x, y and theta. Rows without one are
    interpolated, by the times of `table` if those rise.

    `table` is the Recording made of the other columns. A table with several sets of poses is
    refused.
    """
    options = [["pose[0]", "pose[1]", "pose[2]"], ["x", "y", "theta"], ["x", "y", "yaw"]]
    for stem, mark in re.findall(r"(?m)^(.*)position(.)x$", "\n".join(columns)):
        fields = ("position x", "position y", *(f"orientation {axis}" for axis in "xyzw"))
        options.append([stem + field.replace(" ", mark) for field in fields])
    found = [
        each for each in options if all(t in columns and columns[t].unit != "text" for t in each)
    ]
    if len(found) > 1:
        listed = " and ".join(each[0] for each in found)
        raise LexcoreError(
            f"{name} has several poses, at {listed}; keep one by ", ReadOption("ignore")
        )
    if not found or "pose[3]" in columns:
        return None, []
    values = np.column_stack([columns[title].values for title in found[0]])
    known = np.isfinite(values).all(axis=1)
    if not known.any():
        return None, []
    has_quaternion = len(found[0]) > 3
    planar = scans.flat_poses(values[known]) if has_quaternion else values[known]
    x, y, theta = planar.T
    is_timed = table.times is not None and (np.diff(table.times) > 0).all()
    along = np.asarray(table.times if is_timed else np.arange(len(values)))
    parts = [np.interp(along, along[known], part) for part in (x, y, np.unwrap(theta))]
    return np.column_stack(parts), found[0]
