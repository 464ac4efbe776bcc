"""What logs and bags share: scans that fan out from a laser, and poses that may jump."""

import logging

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Floats32, Ints
from lexcore.errors import LexcoreError
from lexcore.motion.poses import wrap
from lexcore.recording import Scans

log = logging.getLogger(__name__)

MAX_BEAMS = 1 << 14
MAX_READINGS = 1 << 30
MAX_LAYOUT_BEAMS = 1 << 25
SHORTEST_JUMP = 10.0
LONGEST_PAUSE = 600.0
"""Seconds. After a longer one, a far pose is another drive's."""
NEAREST = 0.02
"""Metres. Lasers write their error codes, and 0 for no return, below this."""


def check_size(name: str, scans: int, beams: int) -> None:
    if beams > MAX_BEAMS:
        raise LexcoreError(f"{name} has a scan of {beams:,} beams; the limit is {MAX_BEAMS:,}")
    if scans * beams > MAX_READINGS:
        raise LexcoreError(f"{name} has more than {MAX_READINGS:,} readings, which is the limit")


def table(name: str, readings: bytearray, counts: Ints, kept: Bools) -> Floats32:
    """A row for each kept scan, padded with NaN. `readings` holds all scans end to end as float32.

    If the scans are equally long, the table takes over that memory.
    """
    flat, rows = np.frombuffer(readings, np.float32), np.flatnonzero(kept)
    beams = int(counts[rows].max())
    check_size(name, len(rows), beams)
    in_place = (counts[rows] == beams).all()
    room = flat[: len(rows) * beams] if in_place else np.full(len(rows) * beams, np.nan, np.float32)
    ranges, starts = room.reshape(-1, beams), np.cumsum(counts) - counts
    if not (in_place and len(room) == len(flat)):
        for target, start, count in zip(ranges, starts[rows], counts[rows], strict=True):
            target[:count] = flat[start : start + count]
    return ranges


def fanned(name: str, ranges: Floats32, fans: Floats) -> Scans:
    """Scans whose rows of `fans` hold the laser's x and y, the first beam's angle, and the step."""
    changes = np.concatenate([[True], (fans[1:] != fans[:-1]).any(axis=1)])
    distinct, which = np.unique(fans[changes], axis=0, return_inverse=True)
    beams = ranges.shape[1]
    if len(distinct) * beams > MAX_LAYOUT_BEAMS:
        raise LexcoreError(
            f"{name} has {len(distinct):,} different sets of beam angles; the limit for "
            f"{beams:,} beams is {MAX_LAYOUT_BEAMS // beams:,}"
        )
    layouts = np.repeat(distinct[:, np.newaxis, :3], beams, axis=1)
    layouts[..., 2] = _exact(distinct[:, 2:3] + distinct[:, 3:] * np.arange(beams))
    return Scans(ranges, layouts, which.ravel()[np.cumsum(changes) - 1])


def _exact(angles: Floats) -> Floats:
    """Angles in [-pi, pi), with those that were meant as twentieths of a degree made exactly so.

    A beam straight ahead runs along the edge of a grid's cells, where float32's error picks a side.
    """
    steps = angles * (3600 / np.pi)
    whole = np.round(steps)
    meant = ((whole + 3600) % 7200 - 3600) * (np.pi / 3600)
    return np.where(np.abs(steps - whole) < 0.003, meant, wrap(angles))


def jumps(name: str, poses: Floats, times: Floats | None) -> Ints:
    """The rows at which the pose leaps, as when odometry is reset or two logs are joined.

    A long step is no leap if the log is sparse throughout, or if there was time to drive it.
    """
    steps = np.hypot(*np.diff(poses[:, :2], axis=0).T)
    moving = steps > 0.001
    if not (leaps := steps > SHORTEST_JUMP).any():
        return np.empty(0, np.int64)
    leaps &= steps > 10 * np.quantile(steps[moving], 0.9, method="lower")
    if times is not None:
        pauses = np.diff(times)
        driving = moving & ~leaps & (np.abs(pauses) < LONGEST_PAUSE)
        if (seconds := pauses[driving].sum()) > 0:
            reach = 3 * pauses * steps[driving].sum() / seconds
            leaps &= (steps > reach) | (pauses > LONGEST_PAUSE)
    if len(rows := np.flatnonzero(leaps)):
        log.warning(
            "%s: the pose jumps %.0f m at scan %d (%d such jumps); a jump is a gap, not travel",
            *(name, steps[rows[0]], rows[0] + 1, len(rows)),
        )
    return rows + 1
