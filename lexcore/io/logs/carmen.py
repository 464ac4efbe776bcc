"""CARMEN logs: which lines to trust, which pose is the robot's, and what "no return" is."""

import logging
from pathlib import Path

import numpy as np

from lexcore._utils.arrays import Array, Bools, Floats, Floats32
from lexcore.errors import LexcoreError
from lexcore.io import compressed
from lexcore.io.logs import scans
from lexcore.io.output import PathLike
from lexcore.io.settings import ReadSettings
from lexcore.io.text import decode_blocks
from lexcore.motion.poses import relative, wrap
from lexcore.recording import Recording

log = logging.getLogger(__name__)

MAX_BYTES = 8192 * compressed.MB
SICK_CEILINGS = np.array([8.191, 16.383, 32.767, 81.91])
CEILING_WIDTH = 0.0012
"""A SICK laser has nine codes at the top of its range, which span this share of it."""
SHORTEST_REACH = 4.0
STRAYS = 10
RIGID = 0.02
"""Metres and radians by which rounding may seem to move the laser on the robot."""


def read_carmen(path: PathLike, settings: ReadSettings = ReadSettings()) -> Recording:
    path = Path(path)
    with compressed.blocks(path, MAX_BYTES) as blocks:
        from lexcore.io.logs import carmen_lines  # Numba loads while the log is being unpacked.

        found, open_line = carmen_lines.read_lasers(str(path), decode_blocks(blocks))
    counts = {tag: sum(map(len, found[tag].rows)) for tag in carmen_lines.TAGS if tag in found}
    tag = _chosen_tag(path, counts, settings.scan_topic)
    rows, readings = np.concatenate(found[tag].rows), found[tag].readings
    found.clear()
    kept = _sound(path, tag, rows, open_line)
    ranges, rows = scans.table(str(path), readings, rows["beams"], kept), rows[kept]
    times = rows["time"] if np.isfinite(rows["time"]).all() else None
    no_return = _mark_no_return(ranges)
    poses, mount = _robot_poses(path, rows["laser"], rows["robot"])
    fans = np.column_stack([np.tile(mount, (len(rows), 1)), rows["step"]])
    fans[:, 2] += rows["start"]
    return Recording(
        times=times,
        poses=poses,
        scans=scans.fanned(str(path), ranges, fans),
        gaps=scans.jumps(path.name, poses, times),
        metadata={"format": "CARMEN log", "laser": tag, "no_return": no_return},
    )


def _chosen_tag(path: Path, counts: dict[str, int], wanted: str | None) -> str:
    """One tag, since a log may hold the same scans both ways. The front laser comes first."""
    if not counts:
        raise LexcoreError(
            f"{path} has no laser scans: no FLASER or ROBOTLASER1 line (RAWLASER has no pose)"
        )
    if wanted:
        if wanted not in counts:
            raise LexcoreError(f"{path} has no {wanted} lines; it has {', '.join(counts)}")
        return wanted
    front = {tag: n for tag, n in counts.items() if tag not in ("RLASER", "ROBOTLASER2")} or counts
    tag = next(tag for tag, count in front.items() if count >= 0.9 * max(front.values()) - 1)
    if others := [other for other in counts if other != tag]:
        log.info("%s: read %s, not %s (see --scan-topic)", path.name, tag, " or ".join(others))
    return tag


def _sound(path: Path, tag: str, rows: Array, open_line: int | None) -> Bools:
    """Which lines are undamaged. A lost or added field shows in the count of those that follow."""
    standard = 8 if tag.startswith("ROBOT") else 3
    votes = np.bincount(rows["after"][rows["sound"]], minlength=standard + 1)
    # Some loggers write another tail, but then they do so on nearly every line.
    usual = votes.argmax() if votes.max() > 2 + 9 * votes[standard] else standard
    sound = rows["sound"] & (rows["after"] == usual)
    sound &= rows["early"] == (rows["early"].mean() > 0.5)
    if not usual:
        sound &= rows["line"] != open_line
    damaged = rows["line"][~sound].tolist()
    if not sound.any() or len(damaged) > sound.sum() + 1:
        raise LexcoreError(
            f"{path}: line {damaged[0]} is not a whole {tag} message "
            f"({len(damaged):,} of its {len(rows):,} such lines are damaged or cut off)"
        )
    if open_line and (open_line in damaged[-1:] or open_line != rows["line"][-1]):
        log.warning("%s ends within line %d, as if cut off; read up to there", path.name, open_line)
        damaged = [line for line in damaged if line != open_line]
    if damaged:
        listed = ", ".join(f"line {line}" for line in damaged[:10])
        more = f" and {len(damaged) - 10:,} more" if len(damaged) > 10 else ""
        log.warning("%s: damaged, and left out: %s%s", path.name, listed, more)
    kept: Bools = sound & (rows["beams"] > 0)
    if not kept.any():
        raise LexcoreError(f"{path}: its {tag} lines hold no readings")
    return kept


def _mark_no_return(ranges: Floats32) -> float | None:
    """Turn the log's own spelling of "no return" into infinity, and say what it was.

    Headers do not tell. It is the largest reading, or the largest but for a few strays.
    """
    parts = np.array_split(ranges, ranges.size // 2**18 + 1)
    for rank in (1, STRAYS):
        top = _largest(np.concatenate([_largest(part, rank) for part in parts]), rank)
        if len(top) and (low := _ceiling(parts, float(top[0]))):
            for part in parts:
                part[part >= low] = np.inf
            return round(float(top[0]), 3)
    return None


def _largest(readings: Floats32, count: int) -> Floats32:
    """The `count` largest that are finite, rising."""
    finite = readings[readings < np.inf]
    return finite.max(keepdims=True) if count == 1 and len(finite) else np.sort(finite)[-count:]


def _ceiling(parts: list[Floats32], top: float) -> float | None:
    """Where the codes begin, if `top` is one of SICK's, or many beams pile up as on no wall."""
    if (np.abs(top / SICK_CEILINGS - 1) < CEILING_WIDTH).any():
        return top * (1 - CEILING_WIDTH)
    for low in (top * (1 - CEILING_WIDTH), top * (1 - 4 * CEILING_WIDTH)):
        pile = sum(((part >= low) & (part <= top)).sum(axis=0) for part in parts)
        below = sum(np.count_nonzero((part >= 0.98 * top) & (part < low)) for part in parts)
        if top >= SHORTEST_REACH and np.count_nonzero(pile) >= 5 and np.sum(pile) > 2 * below:
            return low
    return None


def _robot_poses(path: Path, laser: Floats, robot: Floats) -> tuple[Floats, Floats]:
    """The robot's poses, and the laser's mounting on it.

    If the laser seems to wander over the robot, SLAM has corrected its pose and left the other as
    raw odometry. A pose that never changes while the other does was not logged.
    """
    mounts = relative(robot, laser)
    middle = mounts[len(mounts) // 2, 2]
    mounts[:, 2] = middle + wrap(mounts[:, 2] - middle)
    mount = np.sort(mounts, axis=0)[len(mounts) // 2]
    if (np.abs(mounts - mount) < RIGID).all(axis=1).mean() >= 0.95:
        return robot, np.append(mount[:2].round(5) + 0.0, mount[2])
    if not np.ptp(laser, axis=0).any():
        return robot, np.zeros(3)
    log.info("%s: the two poses of a scan drift apart; using the first, as corrected", path.name)
    return laser, np.zeros(3)
