"""Which row of a partner's recording goes with each row of the first robot's.

`a` is the first robot's recording, and `b` the partner's. Poses have shape (rows, 3): x and y in
metres, and heading in radians. Times are in seconds. A `Mapper` corrects one recording's poses by
its range scans.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore.errors import LexcoreError
from lexcore.experiments.places.partners.copies import find_copy, refuse_exact_copy
from lexcore.mapping.mapper import Mapper
from lexcore.measures.revisits import NEAR_METRES, PARALLEL_RADIANS, view_rows
from lexcore.motion.poses import cumulative_motion, wrap
from lexcore.perception.views.channels import clock
from lexcore.recording import Recording

UNPAIRED = -1
"""In place of the number of a row or a view: there is none to go with this one."""
MIN_OVERLAP_SHARE = 0.5
"""Two recordings of one drive both cover at least this share of the shorter one's time."""
MAX_STEP_BACK_SECONDS = 5.0
"""A row is behind if an earlier row's time is later than its own by more than this."""
MAX_BEHIND_SHARE = 0.02
"""A clock has been reset if a greater share of its rows is behind."""
VIEWS_A_STRIDE = 10
"""Two robots' motions are compared over strides of so many views, which is about a metre."""


class Pairing(NamedTuple):
    """How the rows of a partner's recording, b, go with those of the input, a."""

    rows: Ints
    """The number of b's row for each row of a, or `UNPAIRED`."""
    poses: tuple[Floats, Floats] | None = None
    """Both robots' poses on one map, if they were paired by place."""
    copied: tuple[str, str] | None = None
    """The names of a sensor of a and of one of b that only copies it."""


def pairing(a: Recording, b: Recording, maps: Sequence[Mapper] = ()) -> Pairing:
    """Pair two recordings by moment if they are of one drive, and otherwise by place.

    `maps` has the mapper of each, if those exist already.

    Pairing by place needs range scans in both; otherwise the reason why time would not do is
    raised. Of one drive, a partner with the very readings of `a` is refused, and a rounded or
    rescaled copy is noted in the result.
    """
    try:
        rows = partner_rows(a, b)
        refuse_other_drive(a, b, rows)
    except LexcoreError as error:
        if a.scans is None or b.scans is None:
            raise
        return _by_place(maps or [Mapper(a), Mapper(b)], error)
    paired = np.flatnonzero(rows != UNPAIRED)
    refuse_exact_copy(a, b, paired, rows[paired])
    return Pairing(rows, copied=find_copy(a, b, paired, rows[paired]))


def _by_place(maps: Sequence[Mapper], not_by_moment: LexcoreError) -> Pairing:
    """Pair two drives by where the robots stood. `not_by_moment` says why time would not do.

    `maps` has the mapper of a and of b. The result has both robots' poses on one map, and for each
    row of a the nearest row of b that faces the same way, or `UNPAIRED`. It raises an error with
    both reasons if the drives cannot be put on one map.
    """
    from lexcore.mapping.alignment import on_one_map

    try:
        poses = on_one_map(*maps)
    except LexcoreError as error:
        raise LexcoreError(f"{not_by_moment}. Nor can they be paired by place: {error}") from None
    # One row of b for each 5 cm of motion, in which a radian of turning counts as a metre.
    moved = view_rows(2 * cumulative_motion(poses[1], 1.0))
    _, nearest = _nearest_in_place(poses[0], poses[1][moved])
    return Pairing(np.append(moved, UNPAIRED)[nearest], poses)


def matched_by_place(poses: Floats, others: Floats) -> Ints:
    """For each pose, one of `others` that no other pose gets, or `UNPAIRED`. The nearest win.

    The result has an index into `others` for each of the `poses`. A match lies within about 0.3 m
    and 15°.
    """
    partners = np.full(len(poses), UNPAIRED)
    waiting, free = np.arange(len(poses)), np.arange(len(others))
    while len(waiting) and len(free):
        distances, nearest = _nearest_in_place(poses[waiting], others[free])
        near = np.argsort(distances, kind="stable")[: np.count_nonzero(nearest != UNPAIRED)]
        taken, winners = np.unique(nearest[near], return_index=True)
        partners[waiting[near[winners]]] = free[taken]
        waiting, free = waiting[np.delete(near, winners)], np.delete(free, taken)
    return partners


def _nearest_in_place(poses: Floats, others: Floats) -> tuple[Floats, Ints]:
    """For each of `poses`, find the nearest of `others` within about 0.3 m and 15°.

    Returns two arrays with an entry for each pose: the distance, in units of those limits, and the
    index into `others`. With none so near, they are infinity and `UNPAIRED`.
    """
    from scipy.spatial import KDTree

    def points(at: Floats) -> Floats:
        """Turn the poses `at` into (rows, 4) points: x, y, and the heading's cosine and sine.

        They are scaled so that 0.3 m and 15° are each a distance of about 1.
        """
        facing = np.column_stack([np.cos(at[:, 2]), np.sin(at[:, 2])])
        return np.column_stack([at[:, :2] / NEAR_METRES, facing / PARALLEL_RADIANS])

    distances, nearest = KDTree(points(others)).query(points(poses), distance_upper_bound=2**0.5)
    return np.asarray(distances), np.where(np.isfinite(distances), nearest, UNPAIRED)


def partner_rows(a: Recording, b: Recording) -> Ints:
    """Return b's row for each row of a, or `UNPAIRED` where b sensed nothing then.

    They are paired by time, or row by row where either has no clock.

    It refuses recordings of unequal length that have no clock, a clock that was reset, and clocks
    that overlap too little.
    """
    if a.times is None or b.times is None or clock(a) is None or clock(b) is None:
        if len(a) != len(b):
            raise LexcoreError(
                f"{a.name} has {len(a):,} rows and its partner {b.name} has {len(b):,}; without a "
                "clock in both, partners need a row each for the same moments"
            )
        return np.arange(len(a))
    if len(a) == len(b) and np.allclose(a.times - a.times[0], b.times - b.times[0], 0, 1e-4):
        same_start = abs(a.times[0] - b.times[0]) <= 1e-4
        from_zero = abs(a.times[0]) <= 1e-4 or abs(b.times[0]) <= 1e-4
        if same_start or (from_zero and _overlap(a.times, b.times) <= 0):
            return np.arange(len(a))  # The same ticks, though one clock may count from its start.
    for name, times in ((a.name, a.times), (b.name, b.times)):
        behind = np.fmax.accumulate(times) - times > MAX_STEP_BACK_SECONDS
        if behind.mean() > MAX_BEHIND_SHARE:
            raise LexcoreError(
                f"the clock of {name} jumps back at row {behind.argmax():,}, so its rows cannot be "
                "paired by time"
            )
    if _overlap(a.times, b.times) < MIN_OVERLAP_SHARE:
        raise LexcoreError(
            f"{a.name} and {b.name} are not of one drive, or their clocks differ: one runs from "
            f"{_span(a.times)}, and the other from {_span(b.times)}"
        )
    return _nearest_in_time(a.times, b.times)


def refuse_other_drive(a: Recording, b: Recording, rows: Ints) -> None:
    """Raise an error if the robots drive or turn differently at the same moments.

    `rows` has b's row for each row of a. It takes poses in both to tell.
    """
    if a.poses is None or b.poses is None:
        return
    marks = view_rows(a.travel)
    marks = marks[rows[marks] != UNPAIRED][::VIEWS_A_STRIDE]
    turn_a, turn_b = (wrap(np.diff(at[:, 2])) for at in (a.poses[marks], b.poses[rows[marks]]))
    far_a, far_b = np.diff(a.travel[marks]), np.diff(b.travel[rows[marks]])
    for own, other, slack in ((turn_a, turn_b, 0.05), (far_a, far_b, 0)):
        apart = np.abs(own - other) - slack
        if apart.sum() > (np.abs(own) + np.abs(other)).sum() / 3:
            raise LexcoreError(
                f"{a.name} and {b.name} are not of one drive: at the same moments, the robots "
                "move differently"
            )


def _overlap(a: Floats, b: Floats) -> float:
    """Return the share of the shorter time span that both arrays of seconds, `a` and `b`, cover.

    It is negative if one ends before the other begins.
    """
    both = min(np.nanmax(a), np.nanmax(b)) - max(np.nanmin(a), np.nanmin(b))
    return float(both / min(np.nanmax(each) - np.nanmin(each) for each in (a, b)))


def _span(times: Floats) -> str:
    """Describe the first and last of some times, in seconds, for a message."""
    return f"{np.nanmin(times):,.1f} to {np.nanmax(times):,.1f} s"


def _nearest_in_time(wanted: Floats, times: Floats) -> Ints:
    """Return, for each of the `wanted` times, the index of the nearest of `times`, all in seconds.

    It is `UNPAIRED` if none is within twice the usual interval of `times`, or 0.1 s if that is
    more.
    """
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    ticks = times[order]
    nearest = np.searchsorted((ticks[1:] + ticks[:-1]) / 2, wanted)
    # A robot that logs only while it moves has long pauses, so the usual tick sets the limit.
    close = np.abs(ticks[nearest] - wanted) <= max(2 * np.median(np.diff(np.unique(ticks))), 0.1)
    return np.where(close, order[nearest], UNPAIRED)
