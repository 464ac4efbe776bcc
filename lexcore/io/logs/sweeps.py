"""Motion compensation (deskewing) of logged laser scans.

A laser takes its beams one after another, in a sweep, while the robot moves on. Assuming a constant
velocity between scans, beam i of n is taken i / n of the way through the sweep's motion, and is
placed there. A beam's age is -i / n: how long before the scan's stamp it was taken, in sweeps.
Poses and motions are (x, y, theta), in metres and radians.

`Scans` holds `ranges` in metres, (scans, beams); `layouts`, (layouts, beams, 3), which are sets of
the beams' poses on the robot; and `layout`, (scans,), the number of each scan's set. A `name` is
that of the scans' source, for messages.
"""

import logging
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from lexcore._utils.arrays import Floats, Ints
from lexcore.io.logs.scans import MAX_LAYOUT_BEAMS
from lexcore.motion.poses import relative
from lexcore.recording import Scans

log = logging.getLogger(__name__)

ROUNDING = np.array([0.02, 0.02, np.radians(0.5)])
"""The motion in a sweep is rounded to these metres and radians, so that scans share layouts."""
HEADING_ERRORS = np.radians(np.arange(-12, 12.1, 1))
"""The errors of odometry, in radians, that are tried when two scans are compared."""


@dataclass(frozen=True)
class BeamOrderConfig:
    """How scans of a turning robot are compared, to find the order in which beams were taken."""

    min_turn_degrees: float = 2.0  # With less turning in every sweep, the stated order stands.
    pairs: int = 12  # At most so many pairs of scans are compared,
    rows_apart: int = 6  # which are so far apart,
    points: int = 120  # by at most so many points each.
    max_miss_metres: float = 0.15  # From here on, a point counts as seen in only one of the scans.
    clearly_better_ratio: float = 0.9  # Another order must shrink the distances to this share.


CONFIG = BeamOrderConfig()


def sweep_shares(seconds: Floats, times: Floats | None) -> Floats:
    """Return each sweep's duration, given in `seconds`, as a share of the usual time between scans.

    `times` are the scans' stamps, in seconds. The share is 0 where it is unknown or implausible.
    Both arguments and the result have shape (scans,). `times` may be None if there are no stamps.
    """
    period = 0.0
    if times is not None and len(times) > 1:
        period = float(np.median(np.diff(times)))
    if not period > 0:
        return np.zeros(len(seconds))
    shares = np.abs(seconds) / period
    return np.where(shares < 1.5, shares, 0)


def deskewed_scans(name: str, scans: Scans, poses: Floats, gaps: Ints, shares: Floats) -> Scans:
    """Return `scans` with each beam placed where the moving robot took it. The ranges stay.

    `poses`, (scans, 3), are the robot's at each scan's first beam. `gaps` are the rows that do not
    continue from the row before. `shares`, (scans,), are the parts of the time up to the next scan
    that each sweep took. `name` is the file's, for messages.

    The scans come back unchanged if the robot hardly moved, if they turn out to be taken at one
    instant, or if they would need too many layouts.
    """
    from lexcore.motion.deskew import deskewed_beams, velocity_between  # Numba is slow to import.

    motions = np.zeros_like(poses)
    motions[:-1] = velocity_between(poses[:-1], poses[1:], 1.0) * shares[:-1, np.newaxis]
    motions[gaps - 1] = 0
    steps = np.round(motions / ROUNDING) + 0.0
    if not steps.any():
        return scans
    ages = likeliest_ages(name, scans, poses, motions)
    kinds, layout = np.unique(np.column_stack([scans.layout, steps]), axis=0, return_inverse=True)
    if not ages.any():
        return scans
    if len(kinds) * len(ages) > MAX_LAYOUT_BEAMS:
        log.warning("%s has too many sets of beam angles to undo its scans' sweep", name)
        return scans
    layouts = deskewed_beams(scans.layouts[kinds[:, 0].astype(int)], ages, kinds[:, 1:] * ROUNDING)
    return Scans(scans.ranges, layouts, layout.ravel())


def likeliest_ages(name: str, scans: Scans, poses: Floats, motions: Floats) -> Floats:
    """Return each beam's age at the scan's stamp, in sweeps from 0 down to -1: shape (beams,).

    `poses` and `motions`, each (scans, 3), are the robot's pose at each scan and its motion during
    the sweep. Some drivers list the last beam first, and some simulators state a sweep that they do
    not make. So the stated order stands unless another makes a turning robot's scans fit clearly
    better.
    """
    stated = np.linspace(0, -1, scans.ranges.shape[1], endpoint=False)
    turning = np.flatnonzero(np.abs(motions[:, 2]) > np.abs(motions[:, 2]).max() / 2)
    turning = turning[turning >= CONFIG.rows_apart]
    if not len(turning) or np.abs(motions[:, 2]).max() < np.radians(CONFIG.min_turn_degrees):
        return stated
    rows = turning[:: len(turning) // CONFIG.pairs + 1]
    ages_by_order = {
        "": stated,
        "from the last beam on": stated[::-1],
        "at one instant": 0 * stated,
    }
    mismatches = {
        order: sum(_mismatch_metres(scans, poses, motions, ages, row) for row in rows)
        for order, ages in ages_by_order.items()
    }
    best = min(mismatches, key=lambda order: mismatches[order])
    if mismatches[best] >= CONFIG.clearly_better_ratio * mismatches[""]:
        return stated
    log.info("%s: its walls show that each scan was taken %s", name, best)
    return ages_by_order[best]


def _mismatch_metres(scans: Scans, poses: Floats, motions: Floats, ages: Floats, row: int) -> float:
    """Return the mean metres from the points of the scan at `row` to those of an earlier scan.

    Both are deskewed with the beams' `ages`, (beams,), and the sweeps' `motions`, (scans, 3). They
    are aligned by the robot's `poses`, (scans, 3), and the heading error that fits best.
    """
    from lexcore.motion.deskew import deskewed_points

    clouds = []
    for at in (row - CONFIG.rows_apart, row):
        points = deskewed_points(
            scans.layouts[scans.layout[at]], scans.ranges[at], ages, motions[at]
        )
        clouds.append(points[(np.abs(points) < 1e6).all(axis=1)])
    earlier, later = clouds
    later = later[:: len(later) // CONFIG.points + 1]
    if not (len(earlier) and len(later)):
        return 0.0
    x, y, turn = relative(poses[row - CONFIG.rows_apart], poses[row])
    moved = np.outer(np.exp(1j * (turn + HEADING_ERRORS)), later @ [1, 1j]) + complex(x, y)
    distances, _ = KDTree(earlier).query(np.stack([moved.real, moved.imag], axis=-1))
    return float(np.minimum(distances, CONFIG.max_miss_metres).mean(axis=1).min())
