"""What logs and bags share: scans that fan out from a laser, and poses that may jump.

Ranges are in metres, in arrays of shape (scans, beams). Infinity means "no return": the beam met
nothing. NaN means no reading. Poses are rows of (x, y, theta), in metres and radians. A `name` is
that of the file being read, for messages. An echo is a reading of something that the beam met. Many
lasers write no return as a special large reading, their code, and SICK is a make of laser whose
codes are known.
"""

import logging
from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Array, Bools, Floats, Floats32, Ints
from lexcore.errors import LexcoreError
from lexcore.motion.poses import wrap
from lexcore.recording import Scans

log = logging.getLogger(__name__)

MAX_BEAMS = 1 << 14  # In one scan.
MAX_READINGS = 1 << 30  # In all scans together.
MAX_LAYOUT_BEAMS = 1 << 25  # In all different sets of beam angles together.
NEAREST = 0.02
"""Metres. Lasers write their error codes, and 0 for no return, below this."""


@dataclass(frozen=True)
class NoReturnConfig:
    """How the reading that a log writes for "no return" is told from a wall."""

    sick_ceilings_metres: tuple[float, ...] = (8.191, 16.383, 32.767, 81.91)  # SICK's top readings.
    code_share: float = 0.0012  # A SICK laser's nine codes span this share of the top of its range.
    min_reach_metres: float = 4.0  # Readings that pile up any nearer are taken for a wall.
    stray_readings: int = 10  # So many readings may lie above the code for no return.


@dataclass(frozen=True)
class JumpConfig:
    """How a jump of the pose is told from travel."""

    min_jump_metres: float = 1.0
    min_reset_metres: float = 0.3  # A step back to the origin needs only this to be a jump.
    max_hop_metres: float = 5.0  # A hop is one of many long steps, in a log written now and then.
    nearby_steps: int = 10  # A long step is compared with so many before and after it.
    max_pause_seconds: float = 600.0  # After a longer pause, a far pose is another drive's.
    standstill: float = 0.001  # A step of up to so many metres or radians is no motion.
    jump_ratio: float = 10.0  # A jump is also over so many times the usual step,
    reset_ratio: float = 3.0  # and a step back to the origin over so many.
    min_reset_radians: float = 1.0  # A turn back to the origin is a jump if it is larger,
    reset_turn_ratio: float = 5.0  # and over so many times the usual turn.
    max_speed_ratio: float = 3.0  # Up to so many times its mean speed, the robot may have driven.


NO_RETURN = NoReturnConfig()
JUMP = JumpConfig()


def check_size(name: str, scans: int, beams: int) -> None:
    """Refuse a file whose `scans` scans of `beams` beams each are over the limits of size."""
    if beams > MAX_BEAMS:
        raise LexcoreError(f"{name} has a scan of {beams:,} beams; the limit is {MAX_BEAMS:,}")
    if scans * beams > MAX_READINGS:
        raise LexcoreError(f"{name} has more than {MAX_READINGS:,} readings, which is the limit")


def range_table(name: str, readings: bytearray, counts: Ints, kept: Bools) -> Floats32:
    """Return the ranges of the kept scans, (kept scans, beams), with short scans padded with NaN.

    `readings` holds all scans end to end as float32. `counts` has each scan's number of readings,
    and `kept` whether it is wanted. If the scans are equally long, the result takes over that
    memory.
    """
    flat = np.frombuffer(readings, np.float32)
    rows = np.flatnonzero(kept)
    beams = int(counts[rows].max())
    check_size(name, len(rows), beams)
    in_place = (counts[rows] == beams).all()
    room = flat[: len(rows) * beams] if in_place else np.full(len(rows) * beams, np.nan, np.float32)
    ranges = room.reshape(-1, beams)
    starts = np.cumsum(counts) - counts
    if not (in_place and len(room) == len(flat)):
        for target, start, count in zip(ranges, starts[rows], counts[rows], strict=True):
            target[:count] = flat[start : start + count]
    return ranges


def mark_no_return(ranges: Floats32) -> float | None:
    """Replace the log's own code for "no return" with infinity, in place, and return the code.

    Headers do not tell it. It is the largest reading, or the largest but for a few strays, in
    metres. Returns None if the log has no such code.
    """
    parts = np.array_split(ranges, ranges.size // 2**18 + 1)
    for rank in (1, NO_RETURN.stray_readings):
        top = _largest(np.concatenate([_largest(part, rank) for part in parts]), rank)
        if not len(top):
            continue
        low = _no_return_threshold(parts, float(top[0]))
        if low:
            for part in parts:
                part[part >= low] = np.inf
            return round(float(top[0]), 3)
    return None


def _largest(readings: Floats32, count: int) -> Floats32:
    """Return the `count` largest finite readings, in rising order."""
    finite = readings[readings < np.inf]
    is_single = count == 1 and len(finite) > 0  # Then there is no need to sort.
    return finite.max(keepdims=True) if is_single else np.sort(finite)[-count:]


def _no_return_threshold(parts: list[Floats32], top: float) -> float | None:
    """Return the metres from which readings mean no return, or None if `top` is a true echo.

    `top` is the largest reading, in metres, and `parts` are the ranges in blocks of shape
    (scans, beams). `top` is a code for no return if it is one of SICK's, or if far more readings
    equal it than lie just below it, on at least five beams. No wall gives that.
    """
    from_sick_codes = np.abs(top / np.array(NO_RETURN.sick_ceilings_metres) - 1)
    if (from_sick_codes < NO_RETURN.code_share).any():
        return top * (1 - NO_RETURN.code_share)
    for low in (top * (1 - NO_RETURN.code_share), top * (1 - 4 * NO_RETURN.code_share)):
        pile = sum(((part >= low) & (part <= top)).sum(axis=0) for part in parts)
        below = sum(np.count_nonzero((part >= 0.98 * top) & (part < low)) for part in parts)
        piles_up = np.count_nonzero(pile) >= 5 and np.sum(pile) > 2 * below
        if piles_up and top >= NO_RETURN.min_reach_metres:
            return low
    return None


def mark_ros_readings(ranges: Floats32, low: Array, high: Array) -> None:
    """Mark ROS ranges in place: no return becomes infinity, and an invalid or too near one NaN.

    `low` and `high`, (scans,), are each scan's range_min and range_max in metres, or NaN. ROS's
    convention is REP 117. Drivers from before it write no return as 0, as range_max or more, or as
    a code of their own.
    """
    low, high = (each.astype(np.float32)[:, np.newaxis] for each in (low, high))
    high[~(high > 0)] = np.inf
    nearest = np.minimum(NEAREST, high / 100)
    top = _ros_no_return_thresholds(ranges, high)
    pieces = (
        np.array_split(each, ranges.size // 2**16 + 1) for each in (ranges, low, top, nearest)
    )
    for part, least, code, zero in zip(*pieces, strict=True):
        is_open = (part >= code) | ((part >= 0) & (part < zero))
        part[(part < least) | (part < 0)] = np.nan
        part[is_open] = np.inf
    if not np.isposinf(ranges).any() and (ranges[0] != ranges[-1]).any():
        mark_no_return(ranges)


def ranger_readings(values: Floats, low: Floats, high: Floats) -> Floats32:
    """Return one sonar's or infrared ranger's ranges, infinite for no return and NaN if invalid.

    `values`, `low` and `high` are each message's range, min_range and max_range, in metres.
    """
    # A ranger with a fixed distance says only whether something is within it.
    is_hit = (low == high) & (high > 0) & (values == -np.inf)
    ranges = np.where(is_hit, high, values).astype(np.float32)
    mark_ros_readings(
        ranges[:, np.newaxis], np.where(is_hit, 0, low), np.where(is_hit, np.inf, high)
    )
    return ranges


def within_reach(ranges: Array, reach: Floats | float) -> Floats:
    """Return a sonar's `ranges`, in metres, with infinity (no return) replaced by `reach`.

    `reach` is the sensor's max_range in metres: one number, or one for each reading. Where it is
    not positive and finite, no return becomes NaN. This suits a channel, which may hold no
    infinity.
    """
    farthest = np.where((reach > 0) & (reach < np.inf), reach, np.nan)
    return np.where(np.isinf(ranges), farthest, ranges.astype(float))


def _ros_no_return_thresholds(ranges: Floats32, high: Floats32) -> Floats32:
    """Return, for each scan, the least reading that means no return: metres, shape (scans, 1).

    `high`, (scans, 1), is each scan's range_max. Some drivers' code lies just below it, and shows
    as a pile of readings there.
    """
    some = slice(None, None, ranges.size // 2**16 + 1)
    with np.errstate(invalid="ignore"):
        shares = ranges[some] / high[some]
    varies = len(np.unique(high)) > min(max(len(high) / 2, 1), 10)
    if varies and (shares == 1).any(axis=1).mean() > 0.9:  # It is just the scan's farthest echo.
        return np.nextafter(high, np.float32(np.inf))
    is_near = (shares >= 0.98) & (shares < 1)
    pile = shares[is_near]
    if len(pile) < 5 or len(pile) <= 2 * np.count_nonzero((shares >= 0.94) & (shares < 0.98)):
        return high
    if np.median(pile) == pile.max():
        return high * np.float32(pile.max() - 1e-6)
    # Noise may blur the code. But a wall there is known by its echoes, which change smoothly from
    # one beam to the next, or by a driver that has another way to write no return.
    steps = np.abs(np.diff(np.where(is_near, shares, np.nan), 2))
    steps = steps[~np.isnan(steps)]
    is_wall = len(steps) and np.median(steps) < np.std(pile)
    has_other_code = np.isposinf(shares).any() or np.mean(shares == 0) > 0.01
    return high if is_wall or has_other_code else high * np.float32(0.98)


def fan_scans(name: str, ranges: Floats32, fans: Floats) -> Scans:
    """Return `ranges` as Scans whose beams fan out at even angles from a laser.

    `fans` is (scans, 4): the laser's x and y on the robot in metres, then the first beam's angle
    and the step between beams in radians. Scans with the same fan share a layout.

    `Scans` holds the ranges, the different layouts of beams as poses on the robot,
    (layouts, beams, 3), and the number of each scan's layout.
    """
    changes = np.concatenate([[True], (fans[1:] != fans[:-1]).any(axis=1)])
    distinct, which = np.unique(fans[changes], axis=0, return_inverse=True)
    beams = ranges.shape[1]
    if len(distinct) * beams > MAX_LAYOUT_BEAMS:
        raise LexcoreError(
            f"{name} has {len(distinct):,} different sets of beam angles; the limit for "
            f"{beams:,} beams is {MAX_LAYOUT_BEAMS // beams:,}"
        )
    layouts = np.repeat(distinct[:, np.newaxis, :3], beams, axis=1)
    layouts[..., 2] = snapped_angles(distinct[:, 2:3] + distinct[:, 3:] * np.arange(beams))
    return Scans(ranges, layouts, which.ravel()[np.cumsum(changes) - 1])


def snapped_angles(angles: Floats) -> Floats:
    """Return `angles`, in radians, wrapped into [-pi, pi) and rid of float32's rounding error.

    An angle that is very near a multiple of 0.05° becomes that multiple. Otherwise a beam that
    should run straight along the edge of a grid's cells would fall to either side by chance.
    """
    steps = angles * (3600 / np.pi)
    whole = np.round(steps)
    meant = ((whole + 3600) % 7200 - 3600) * (np.pi / 3600)
    return np.where(np.abs(steps - whole) < 0.003, meant, wrap(angles))


def flat_poses(poses: Floats) -> Floats:
    """Project poses in space onto the floor: return x and y in metres and theta in radians.

    Each row of `poses` begins with x and y, and ends with a quaternion in the order x, y, z, w. The
    result has shape (rows, 3).
    """
    x, y, z, w = poses[:, -4:].T
    heading = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return np.column_stack([poses[:, :2], heading])


def steps_that_jump(poses: Floats, times: Floats | None) -> Bools:
    """Return, for each step from one pose to the next, whether it is a jump and not travel.

    `poses` is (rows, 3), and the result (rows - 1,). `times` are the poses' in seconds, or None if
    unknown. Poses jump when odometry is reset or two logs are joined. A long step is no jump where
    the log is sparse, or if there was time to drive it.
    """
    steps = np.hypot(*np.diff(poses[:, :2], axis=0).T)
    turns = np.abs(wrap(np.diff(poses[:, 2])))
    usual_step = _usual_motion(steps)
    usual_turn = _usual_motion(turns)

    # A reset is a large step or turn that ends at the origin.
    at_zero = np.hypot(*poses[1:, :2].T) <= usual_step + 0.01
    at_zero &= np.abs(wrap(poses[1:, 2])) <= usual_turn + 0.01
    steps_back = steps > max(JUMP.min_reset_metres, JUMP.reset_ratio * usual_step)
    turns_back = turns > max(JUMP.min_reset_radians, JUMP.reset_turn_ratio * usual_turn)
    resets = at_zero & (steps_back | turns_back)

    # Any other jump is a step that is far longer than those around it.
    far = steps > max(JUMP.min_jump_metres, JUMP.jump_ratio * usual_step)
    hops = far & (steps < JUMP.max_hop_metres)
    if np.count_nonzero(hops) >= JUMP.nearby_steps:
        # Unless the robot covers more ground in other steps, it goes in hops and rests.
        far &= ~hops | (steps[hops].sum() < steps[~far].sum())
    for at in np.flatnonzero(far):  # Among others as long, a step is the pace of its stretch.
        around = steps[max(at - JUMP.nearby_steps, 0) : at + JUMP.nearby_steps + 1]
        far[at] = np.count_nonzero(around > steps[at] / 3) <= 3

    # It is no jump if the robot had the time to drive it.
    if times is not None and (far | resets).any():
        pauses = np.diff(times)
        moving = steps > JUMP.standstill
        driving = moving & ~far & ~resets & (np.abs(pauses) < JUMP.max_pause_seconds)
        seconds = pauses[driving].sum()
        if seconds > 0:
            reach = JUMP.max_speed_ratio * pauses * steps[driving].sum() / seconds
            far &= (steps > reach) | (pauses > JUMP.max_pause_seconds)
    return np.asarray(far | resets)


def _usual_motion(sizes: Floats) -> float:
    """Return the 90th percentile of step `sizes`, in metres or radians, leaving out standstill."""
    moving = sizes[sizes > JUMP.standstill]
    return float(np.quantile(moving, 0.9, method="lower")) if len(moving) else 0.0


def jump_rows(name: str, poses: Floats, times: Floats | None) -> Ints:
    """Return the indices of the `poses` that are reached by a jump, and warn if there are any.

    A jump is a step that the robot cannot have driven. `times` are the poses' in seconds, or None.
    """
    rows = np.flatnonzero(steps_that_jump(poses, times))
    if len(rows):
        metres = np.hypot(*(poses[rows[0] + 1, :2] - poses[rows[0], :2]))
        log.warning(
            "%s: the pose jumps %.0f m at scan %d (%d such jumps); a jump is a gap, not travel",
            *(name, metres, rows[0] + 1, len(rows)),
        )
    return rows + 1
