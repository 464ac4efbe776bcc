"""How near the nearest thing is in each direction, faded over recent travel.

A sector is as wide as a sonar's cone, so a laser and a sonar that look the same way see much the
same. The view uses no motion but the distance driven: two agents that shared more, such as their
turns, could agree on that and sense nothing.

`scans` holds a recording's `ranges`, (all rows, beams) in metres, and its *layouts*, which are the
poses of the beams on the robot. `rows` are the numbers of the rows at which views are made.
`bearings` are the sectors' directions, in radians to the left of ahead. A range counts as at most
`reach` metres. `fading`, (rows,), is the share that each view keeps of the one before, and `pings`,
(rows, 3), are the earlier rows by which stray and lost echoes are hidden.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.motion.poses import wrap
from lexcore.perception.views.channels import advance
from lexcore.recording import Recording, Scans
from lexcore.robot import is_scanner

SPACING, CONE = math.radians(5), math.radians(15)
SOFTENING = 0.6
"""Metres added to each range before it is inverted, so that a close wall does not outweigh all."""
PING = 0.055
"""Metres between the pings whose median a sector takes, if a log has any so close."""
LOST_PING = 0.2
"""Metres for which a beam that meets nothing may keep its last echo."""
SURE_ECHO = 2.0
"""Metres. An echo from so near does not vanish from one ping to the next, unless that is lost."""
SHAKE_TURN, SHAKE_ASIDE = math.radians(14), 0.1
"""Standard deviations of how a robot stands on another visit."""


def bearings_of(scans: Scans) -> Floats:
    """Return the sectors' rising directions in radians: the multiples of 5° nearest to beams."""
    layout = np.bincount(scans.layout, minlength=1).argmax()
    sample = np.flatnonzero(scans.layout == layout)[:: len(scans.layout) // 500 + 1]
    read = ~np.isnan(scans.ranges[sample]).all(axis=0)
    angles = scans.layouts[layout, read if read.any() else ..., 2]
    bearings = np.unique(wrap(np.round(np.round(wrap(angles) / SPACING, 6)) * SPACING).round(9))
    # At the ends of a laser's fan, half of a sector would be blind.
    within = np.sum(np.abs(wrap(np.subtract.outer(bearings, bearings))) < CONE / 2, axis=1)
    return np.asarray(bearings[within != 2] if (within > 2).any() else bearings)


def mirror_of(bearings: Floats) -> Ints | None:
    """Return the number of each sector's mirror image, left for right; None if one has none."""
    apart = np.abs(wrap(np.add.outer(bearings, bearings)))
    return apart.argmin(axis=1) if apart.min(axis=1).max() < 1.5 * SPACING else None


def earlier_pings(recording: Recording, rows: Ints, beams: int) -> Ints:
    """Choose three earlier rows for each of `rows`, for a sensor of so many `beams`: (rows, 3).

    The first two join it in each beam's median. The third stands in for a missing echo.
    """
    if (along := advance(recording)) is None:
        return np.column_stack([rows] * 3)
    earlier = np.searchsorted(along, along[rows, np.newaxis] - [PING, 2 * PING, LOST_PING])
    if not is_scanner(beams):
        earlier[:, 2] = np.maximum(earlier[:, 2], np.minimum(earlier[:, 1], rows - 1))
    else:  # A laser's neighbouring beams suffice.
        earlier[:, 2] = rows
    since_gap = np.searchsorted(recording.stretch, recording.stretch[rows])
    return np.maximum(earlier, since_gap[:, np.newaxis])


def sector_views(
    scans: Scans, rows: Ints, bearings: Floats, reach: float, fading: Floats, pings: Ints
) -> Floats32:
    """Return (rows, bearings): 1 / (least range + SOFTENING) in the sector around each bearing.

    Each view is blended with the one before, by `fading`. `pings` is from `earlier_pings`.
    """
    within = np.abs(wrap(scans.layouts[:, np.newaxis, :, 2] - bearings[:, np.newaxis]))
    cones, beams = np.divmod(np.flatnonzero(within <= CONE / 2 + 1e-9), scans.ranges.shape[1])
    starts = np.searchsorted(cones, np.arange(len(scans.layouts) * len(bearings) + 1))
    views = np.empty((len(rows), len(bearings)), np.float32)
    scan, held = np.empty(scans.ranges.shape[1], np.float32), np.zeros(len(bearings))
    _look(scans.ranges, scans.layout, rows, pings, starts, beams, reach, fading, scan, held, views)
    return views


def beam_views(ranges: Floats32, rows: Ints, reach: float, fading: Floats, pings: Ints) -> Floats32:
    """(rows, beams): as `sector_views`, where each beam of `ranges` is a sector of its own."""
    count = ranges.shape[1]
    layout, starts = np.zeros(len(ranges), np.int32), np.arange(count + 1)
    views = np.empty((len(rows), count), np.float32)
    scan, held = np.empty(count, np.float32), np.zeros(count)
    _look(ranges, layout, rows, pings, starts, starts[:-1], reach, fading, scan, held, views)
    return views


def ranges_of(views: Array) -> Array:
    """Turn the values of sector views back into metres."""
    return np.asarray(1 / views - SOFTENING)


def even_offsets(count: int, deviations: tuple[float, ...]) -> Floats:
    """Return `count` evenly spread offsets, with a column for each of up to three `deviations`.

    Each column has mean zero and that standard deviation. Irrational steps need no seed.
    """
    phases = np.outer(np.arange(count), np.sqrt([2.0, 3.0, 5.0][: len(deviations)])) % 1 - 0.5
    return np.asarray(phases * math.sqrt(12) * deviations)


def shaken(views: Floats32, bearings: Floats) -> Floats32:
    """Return sector `views`, (views, bearings), as if seen from a little aside and askew."""
    turn, aside = even_offsets(len(views), (SHAKE_TURN, SHAKE_ASIDE)).T[..., np.newaxis]
    # Each sector now looks where another did, and finds its surface a little nearer or farther.
    looks = bearings + turn + aside * np.cos(bearings) / np.maximum(ranges_of(views), 0.1)
    places = np.interp(looks, bearings, np.arange(len(bearings)))
    places += len(bearings) * np.arange(len(views))[:, np.newaxis]
    ranges = ranges_of(np.interp(places, np.arange(views.size), views.ravel()))
    return np.asarray(
        1 / (np.maximum(ranges - aside * np.sin(bearings), 0) + SOFTENING), np.float32
    )


@kernel()
def _look(
    ranges: Floats32, layout: Ints, rows: Ints, pings: Ints, starts: Ints, beams: Ints,
    reach: float, fading: Floats, scan: Floats32, held: Floats, views: Floats32,
) -> None:  # fmt: skip
    """Fill `views`, (rows, sectors), as `sector_views` describes.

    Sector s of layout l has the beams `beams[starts[n]:starts[n + 1]]`, where n = l · sectors + s.
    `scan` is room for one scan, and `held`, at first zero, carries each view over to the next.
    """
    for view in range(len(rows)):
        row = rows[view]
        # Hide stray and lost pings.
        for beam in range(len(scan)):
            now = ranges[row, beam]
            last, before = ranges[pings[view, 0], beam], ranges[pings[view, 1], beam]
            known = now > 0 and last > 0 and before > 0
            scan[beam] = max(min(now, last), min(max(now, last), before)) if known else now
            if scan[beam] == np.inf and 0 < ranges[pings[view, 2], beam] < SURE_ECHO:
                scan[beam] = ranges[pings[view, 2], beam]
        # Each sector's least range. One with no reading keeps what it had.
        for sector in range(views.shape[1]):
            cone, least, read = layout[row] * views.shape[1] + sector, reach, False
            for at in range(starts[cone], starts[cone + 1]):
                if scan[beams[at]] > 0:
                    least, read = min(least, scan[beams[at]]), True
            if read or not fading[view]:
                nearness = 1 / (least + SOFTENING)
                held[sector] = nearness + fading[view] * (held[sector] - nearness)
            views[view, sector] = held[sector]
