"""CARMEN logs: which lines to trust, which pose is the robot's, and what "no return" is.

CARMEN is the Carnegie Mellon Robot Navigation Toolkit. Its logs are text with a message on each
line, which begins with a tag such as FLASER or ROBOTLASER1. A pose is (x, y, theta), in metres and
radians.

The `path` that the private functions take only names the file in messages.
"""

import logging
import re
from itertools import chain
from pathlib import Path

import numpy as np

from lexcore._utils.arrays import Array, Bools, Floats
from lexcore.errors import LexcoreError, ReadOption
from lexcore.io import compressed
from lexcore.io.logs import scans
from lexcore.io.output import PathLike
from lexcore.io.settings import ReadSettings
from lexcore.io.text import as_utf8_blocks
from lexcore.motion.poses import relative, wrap
from lexcore.recording import Recording

log = logging.getLogger(__name__)

MAX_BYTES = 8192 * compressed.MB
MOUNT_TOLERANCE = 0.02
"""Metres and radians by which rounding may seem to move the laser on the robot."""


def read_carmen(path: PathLike, settings: ReadSettings = ReadSettings()) -> Recording:
    """Read a CARMEN log, which may be compressed, as a Recording with a row for each laser scan.

    `settings.scan_topic` may name the tag of the lines to read.

    The Recording has the robot's poses, the ranges in metres with infinity for no return, the
    beams' directions, and any times in seconds. A jump of the pose is marked as a gap. Damaged
    lines are left out with a warning. A log that has no laser lines, or mostly damaged ones, is
    refused.
    """
    path = Path(path)
    with compressed.blocks(path, MAX_BYTES) as blocks:
        from lexcore.io.logs import carmen_lines  # Numba loads while the log is being unpacked.

        texts = as_utf8_blocks(blocks)
        head = next(texts, b"")
        found, unfinished_line = carmen_lines.read_lasers(str(path), chain([head], texts))
    counts = {tag: sum(map(len, found[tag].rows)) for tag in carmen_lines.TAGS if tag in found}
    tag = _chosen_tag(path, counts, settings.scan_topic)
    rows = np.concatenate(found[tag].rows)
    readings = found[tag].readings
    found.clear()
    kept = _undamaged_lines(path, tag, rows, unfinished_line)
    ranges = scans.range_table(str(path), readings, rows["beams"], kept)
    rows = rows[kept]
    times = rows["time"] if np.isfinite(rows["time"]).all() else None
    no_return = scans.mark_no_return(ranges)
    if not tag.startswith("ROBOT"):  # FLASER and RLASER lines do not state their angles.
        side = "front" if tag == "FLASER" else "rear"
        parameters = _laser_parameters(head.decode(errors="replace"), side)
        for beams in np.unique(rows["beams"]).tolist():
            alike = rows["beams"] == beams
            rows["start"][alike], rows["step"][alike] = np.radians(
                _beam_angles(beams, **parameters)
            )
    poses, mount = _robot_poses(path, rows["laser"], rows["robot"])
    fans = np.column_stack([np.tile(mount, (len(rows), 1)), rows["step"]])
    fans[:, 2] += rows["start"]
    return Recording(
        times=times,
        poses=poses,
        scans=scans.fan_scans(str(path), ranges, fans),
        gaps=scans.jump_rows(path.name, poses, times),
        metadata={"format": "CARMEN log", "laser": tag, "no_return": no_return},
    )


def _chosen_tag(path: Path, counts: dict[str, int], wanted: str | None) -> str:
    """Choose the one tag whose lines are read, since a log may hold the same scans under two.

    `counts` has the number of lines of each tag, in order of preference. `wanted` is the user's
    choice, if any. Otherwise the front laser comes first.

    A log without laser lines, or without the wanted tag, is refused.
    """
    if not counts:
        raise LexcoreError(
            f"{path} has no laser scans: no FLASER or ROBOTLASER1 line (RAWLASER has no pose)"
        )
    if wanted:
        if wanted not in counts:
            raise LexcoreError(f"{path} has no {wanted} lines; it has {', '.join(counts)}")
        return wanted
    front = {tag: n for tag, n in counts.items() if tag not in ("RLASER", "ROBOTLASER2")} or counts
    # Take the first tag that has nearly as many lines as any.
    tag = next(tag for tag, count in front.items() if count >= 0.9 * max(front.values()) - 1)
    others = [other for other in counts if other != tag]
    if others:
        log.info(
            "%s: read %s, not %s (see %s)",
            path.name,
            tag,
            " or ".join(others),
            ReadOption("scan_topic"),
        )
    return tag


def _undamaged_lines(path: Path, tag: str, rows: Array, unfinished_line: int | None) -> Bools:
    """Return, for each line with this `tag`, whether it is undamaged and holds readings.

    `rows` has a record for each line: its number `line`, whether it parsed as `sound`, whether it
    has CARMEN's `early` layout, its number of `beams`, and the number of fields `after` the poses,
    its tail. A line whose tail or layout is unlike the others' has lost or gained a field.

    `unfinished_line` is the number of the file's last line if that lacks its newline, or else None.
    Damaged lines are reported, and a log in which most are damaged is refused.
    """
    standard = 8 if tag.startswith("ROBOT") else 3
    tail_counts = np.bincount(rows["after"][rows["sound"]], minlength=standard + 1)
    # Some loggers write another tail, but then they do so on nearly every line.
    has_other_tail = tail_counts.max() > 2 + 9 * tail_counts[standard]
    usual = tail_counts.argmax() if has_other_tail else standard
    sound = rows["sound"] & (rows["after"] == usual)
    sound &= rows["early"] == (rows["early"].mean() > 0.5)
    if not usual:
        sound &= rows["line"] != unfinished_line
    damaged = rows["line"][~sound].tolist()
    if not sound.any() or len(damaged) > sound.sum() + 1:
        raise LexcoreError(
            f"{path}: line {damaged[0]} is not a whole {tag} message "
            f"({len(damaged):,} of its {len(rows):,} such lines are damaged or cut off)"
        )
    if unfinished_line and (unfinished_line in damaged[-1:] or unfinished_line != rows["line"][-1]):
        log.warning(
            "%s ends within line %d, as if cut off; read up to there", path.name, unfinished_line
        )
        damaged = [line for line in damaged if line != unfinished_line]
    if damaged:
        listed = ", ".join(f"line {line}" for line in damaged[:10])
        more = f" and {len(damaged) - 10:,} more" if len(damaged) > 10 else ""
        log.warning("%s: damaged, and left out: %s%s", path.name, listed, more)
    kept: Bools = sound & (rows["beams"] > 0)
    if not kept.any():
        raise LexcoreError(f"{path}: its {tag} lines hold no readings")
    return kept


def _laser_parameters(head: str, side: str) -> dict[str, float]:
    """Return whichever of `fov` and `resolution` the log's PARAM lines give, in degrees.

    `head` is the start of the log's text, and `side` is the laser: "front" or "rear".
    """
    laser = f"(?:{side}_laser|laser{1 if side == 'front' else 2})"
    lines = re.findall(rf"PARAM[ \t]+laser_{laser}_(fov|resolution)[ \t]+(\d*\.?\d+)", head)
    parameters = {key: float(value) for key, value in lines if 0 < float(value) <= 360}
    if parameters.get("fov", 360) < 6.3:  # Some versions want radians.
        parameters["fov"] = round(float(np.degrees(parameters["fov"])), 1)
    return parameters


def _beam_angles(beams: int, fov: float = 0, resolution: float = 0) -> tuple[float, float]:
    """Return the first beam's angle and the step between beams, in degrees, for `beams` beams.

    `fov` is the field of view and `resolution` the step that the log states, in degrees, or 0 where
    it states none. Some lasers leave out their last beam.
    """
    if beams in (400, 401) and (not fov or (fov, resolution) == (180, 0.25)):
        fov = 100  # At 0.25°, a SICK laser sees no more, whatever it is asked for.
    elif not fov and resolution and beams not in (180, 181, 360, 361):
        fov = resolution * (beams // 2 * 2)
    fov = fov if 0 < fov <= 360 else 180
    lacks_last = fov / beams in (resolution, 0.25, 0.5, 1)
    intervals = beams if lacks_last else max(beams - 1, 1)
    return -fov / 2, fov / intervals


def _robot_poses(path: Path, laser: Floats, robot: Floats) -> tuple[Floats, Floats]:
    """Return the robot's poses, (scans, 3), and the laser's pose on the robot, (3,).

    `laser` and `robot` are the two poses in the world that each line gives, each (scans, 3).
    Usually they keep a fixed offset, which is the laser's mount. If not, a mapping program has
    corrected the laser's pose and left the other as raw odometry, so the laser's is taken as the
    robot's, unless it never changes. In both of those cases the mount is zero.
    """
    mounts = relative(robot, laser)
    middle = mounts[len(mounts) // 2, 2]
    mounts[:, 2] = middle + wrap(mounts[:, 2] - middle)
    mount = np.sort(mounts, axis=0)[len(mounts) // 2]
    is_at_mount = (np.abs(mounts - mount) < MOUNT_TOLERANCE).all(axis=1)
    if is_at_mount.mean() >= 0.95:
        return robot, np.append(mount[:2].round(5) + 0.0, mount[2])
    if not np.ptp(laser, axis=0).any():
        return robot, np.zeros(3)
    log.info("%s: the two poses of a scan drift apart; using the first, as corrected", path.name)
    return laser, np.zeros(3)
