"""Whether a robot stood in one place for the whole of a recording.

A `recording` has a row for each moment. It may have poses (x and y in metres, and a heading), range
scans in metres, and named channels. A *scanner* is a range sensor with many beams, such as a lidar.
"""

from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Floats32
from lexcore.perception.views.channels import OWN_MOTION, from_robot
from lexcore.recording import Recording
from lexcore.robot import is_scanner


@dataclass(frozen=True)
class StillnessConfig:
    """The thresholds by which a robot, and the scene around it, count as still."""

    spot_metres: float = 0.2  # Poses within a square of this side are one place: odometry jitters.
    sampled_scans: int = 200  # The most scans that are looked at.
    max_range_spread: float = 0.1  # A constant beam's 10th percentile is within 10% of its 90th.
    min_constant_share: float = 0.75  # Of the beams. People may walk through the others.
    max_changed_share: float = 0.005  # So many echoes may be strays where nothing moves.


CONFIG = StillnessConfig()


def never_moved(recording: Recording) -> bool:
    """Return whether the robot stood in one place for the whole recording.

    It judges by the poses, or else by a scanner's scans, or else by the encoders and motors.
    """
    if not len(recording):
        return False
    if recording.poses is not None:
        return bool(np.ptp(recording.poses[:, :2], axis=0).max() < CONFIG.spot_metres)
    if recording.scans is not None and is_scanner(recording.scans.ranges.shape[1]):
        stride = len(recording) // CONFIG.sampled_scans + 1
        return _sees_one_place(recording.scans.ranges[::stride])
    wheels = [
        channel.values
        for name, channel in recording.channels.items()
        if name.startswith(OWN_MOTION)
    ]
    return from_robot(recording) and bool(wheels) and not np.nan_to_num(wheels).any()


def sees_no_change(recording: Recording) -> bool:
    """Return whether this is a scanner without poses, standing still where nothing moves.

    Its scans differ all the same, and alike for both agents, since a spinning lidar's beams fall at
    other angles in each turn. So an echo is a change only if no beam nearby usually gives its like.
    """
    if recording.scans is None or recording.poses is not None or not never_moved(recording):
        return False
    ranges = recording.scans.ranges[:: len(recording) // CONFIG.sampled_scans + 1]
    if not is_scanner(ranges.shape[1]):
        return False
    echoes = np.isfinite(ranges) & (ranges > 0)
    is_heard = echoes.any(axis=0)
    usual = np.full(ranges.shape[1], np.nan)
    usual[is_heard] = np.nanmedian(np.where(echoes, ranges, np.nan)[:, is_heard], axis=0)
    nearby = [np.roll(usual, shift) for shift in range(-2, 3)]
    is_nearer = ranges < (1 - CONFIG.max_range_spread) * np.fmin.reduce(nearby)
    is_farther = (1 - CONFIG.max_range_spread) * ranges > np.fmax.reduce(nearby)
    return bool((is_nearer | is_farther)[echoes].mean() <= CONFIG.max_changed_share)


def _sees_one_place(ranges: Floats32) -> bool:
    """Return whether most beams keep their range, in `ranges` of (scans, beams) in metres.

    Only the beams that mostly have an echo can tell.
    """
    echoes = np.isfinite(ranges) & (ranges > 0)
    telling = echoes.mean(axis=0) > 0.5
    if not telling.any():
        return False
    near, far = np.nanquantile(np.where(echoes, ranges, np.nan)[:, telling], [0.1, 0.9], axis=0)
    return bool(np.mean(far - near < CONFIG.max_range_spread * far) >= CONFIG.min_constant_share)
