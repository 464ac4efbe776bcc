"""How near the nearest thing is in each direction, faded over recent travel.

A sector is as wide as a sonar's cone, so a laser and a sonar that look the same way see much the
same. The view uses no motion but the distance driven: two agents that shared more, such as their
turns, could agree on that and sense nothing.

`scans` holds a recording's `ranges`, (all rows, beams) in metres, and its *layouts*, which are the
poses of the beams on the robot. `rows` are the numbers of the rows at which views are made.
`bearings` are the sectors' directions, in radians to the left of ahead. A range counts as at most
`reach` metres. `fading`, (rows,), is the share that each view keeps of the one before, and `pings`,
(rows, 3), are the earlier rows by which stray and lost echoes are hidden. A *ping* is one reading
of one beam.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.motion.poses import wrap
from lexcore.perception.views.channels import odometer_or_clock
from lexcore.recording import Recording, Scans
from lexcore.robot import is_scanner

SPACING_RADIANS = math.radians(5)
"""The angle between the middles of neighbouring sectors."""
CONE_RADIANS = math.radians(15)
"""The full width of a sector."""
SOFTENING_METRES = 0.6
"""Metres added to each range before it is inverted, so that a close wall does not outweigh all."""
PING_STEP_METRES = 0.055
"""Metres between the pings whose median a sector takes, if a log has any so close."""
LOST_PING_METRES = 0.2
"""Metres for which a beam that meets nothing may keep its last echo."""
SURE_ECHO_METRES = 2.0
"""Metres. An echo from so near does not vanish from one ping to the next, unless that is lost."""
JITTER_TURN_RADIANS = math.radians(14)
"""The standard deviation of a robot's heading on another visit."""
JITTER_ASIDE_METRES = 0.1
"""The standard deviation of its sideways position on another visit."""


def bearings_of(scans: Scans) -> Floats:
    """Return the sectors' rising directions in radians: the multiples of 5° nearest to beams."""
    layout = np.bincount(scans.layout, minlength=1).argmax()
    sample = np.flatnonzero(scans.layout == layout)[:: len(scans.layout) // 500 + 1]
    read = ~np.isnan(scans.ranges[sample]).all(axis=0)
    angles = scans.layouts[layout, read if read.any() else ..., 2]
    bearings = np.unique(
        wrap(np.round(np.round(wrap(angles) / SPACING_RADIANS, 6)) * SPACING_RADIANS).round(9)
    )
    # At the ends of a laser's fan, half of a sector would be blind.
    within = np.sum(np.abs(wrap(np.subtract.outer(bearings, bearings))) < CONE_RADIANS / 2, axis=1)
    return np.asarray(bearings[within != 2] if (within > 2).any() else bearings)


def mirror_of(bearings: Floats) -> Ints | None:
    """Return, for each of the `bearings`, the index of its mirror image, left for right.

    The result is None if any sector has no mirror image, as for a sensor that looks to one side.
    """
    apart = np.abs(wrap(np.add.outer(bearings, bearings)))
    return apart.argmin(axis=1) if apart.min(axis=1).max() < 1.5 * SPACING_RADIANS else None


def earlier_pings(recording: Recording, rows: Ints, beams: int) -> Ints:
    """Return the numbers of three earlier rows of `recording` for each of `rows`, as (rows, 3).

    A beam's range is taken as the median of the row itself and the first two. The third stands in
    for a missing echo. `beams` is the sensor's number of beams: a scanner has so many that it needs
    no stand-in, and gets the row itself. So do all three if there are neither poses nor times.
    """
    if (along := odometer_or_clock(recording)) is None:
        return np.column_stack([rows] * 3)
    earlier = np.searchsorted(
        along, along[rows, np.newaxis] - [PING_STEP_METRES, 2 * PING_STEP_METRES, LOST_PING_METRES]
    )
    if not is_scanner(beams):
        earlier[:, 2] = np.maximum(earlier[:, 2], np.minimum(earlier[:, 1], rows - 1))
    else:  # A laser's neighbouring beams suffice.
        earlier[:, 2] = rows
    since_gap = np.searchsorted(recording.stretch, recording.stretch[rows])
    return np.maximum(earlier, since_gap[:, np.newaxis])


def sector_views(
    scans: Scans, rows: Ints, bearings: Floats, reach: float, fading: Floats, pings: Ints
) -> Floats32:
    """Return the nearness of the nearest thing in each sector, as (rows, bearings).

    Nearness is 1 / (least range in metres + `SOFTENING_METRES`). Each view is blended with the one
    before, by `fading`. The module's docstring explains all of the arguments.
    """
    within = np.abs(wrap(scans.layouts[:, np.newaxis, :, 2] - bearings[:, np.newaxis]))
    cones, beams = np.divmod(
        np.flatnonzero(within <= CONE_RADIANS / 2 + 1e-9), scans.ranges.shape[1]
    )
    starts = np.searchsorted(cones, np.arange(len(scans.layouts) * len(bearings) + 1))
    views = np.empty((len(rows), len(bearings)), np.float32)
    scan, held = np.empty(scans.ranges.shape[1], np.float32), np.zeros(len(bearings))
    _fill_sectors(
        scans.ranges, scans.layout, rows, pings, starts, beams, reach, fading, scan, held, views
    )
    return views


def beam_views(ranges: Floats32, rows: Ints, reach: float, fading: Floats, pings: Ints) -> Floats32:
    """Return each beam's nearness at `rows`, as (rows, beams), for beams of unknown direction.

    `ranges` is (all rows, beams), in metres. The values are as in `sector_views`, with each beam as
    a sector of its own.
    """
    count = ranges.shape[1]
    layout, starts = np.zeros(len(ranges), np.int32), np.arange(count + 1)
    views = np.empty((len(rows), count), np.float32)
    scan, held = np.empty(count, np.float32), np.zeros(count)
    _fill_sectors(
        ranges, layout, rows, pings, starts, starts[:-1], reach, fading, scan, held, views
    )
    return views


def ranges_of(views: Array) -> Array:
    """Turn the nearness values of sector `views`, of any shape, back into ranges in metres."""
    return np.asarray(1 / views - SOFTENING_METRES)


def even_offsets(count: int, deviations: tuple[float, ...]) -> Floats:
    """Return `count` quasi-random offsets, as (count, len(deviations)), for jittering poses.

    Each column is spread uniformly, with mean zero and its standard deviation from `deviations`, of
    which there may be up to three. The columns advance by irrational steps, and so need no seed.
    """
    phases = np.outer(np.arange(count), np.sqrt([2.0, 3.0, 5.0][: len(deviations)])) % 1 - 0.5
    return np.asarray(phases * math.sqrt(12) * deviations)


def jittered(views: Floats32, bearings: Floats) -> Floats32:
    """Return sector `views`, (views, bearings), as seen after a small turn and a sideways shift.

    Each view gets another quasi-random turn and shift, and is interpolated from its own sectors.
    """
    turn, aside = even_offsets(len(views), (JITTER_TURN_RADIANS, JITTER_ASIDE_METRES)).T[
        ..., np.newaxis
    ]
    # Each sector now looks where another did, and finds its surface a little nearer or farther.
    looks = bearings + turn + aside * np.cos(bearings) / np.maximum(ranges_of(views), 0.1)
    places = np.interp(looks, bearings, np.arange(len(bearings)))
    places += len(bearings) * np.arange(len(views))[:, np.newaxis]
    ranges = ranges_of(np.interp(places, np.arange(views.size), views.ravel()))
    return np.asarray(
        1 / (np.maximum(ranges - aside * np.sin(bearings), 0) + SOFTENING_METRES), np.float32
    )


@kernel()
def _fill_sectors(
    ranges: Floats32, layout: Ints, rows: Ints, pings: Ints, starts: Ints, beams: Ints,
    reach: float, fading: Floats, scan: Floats32, held: Floats, views: Floats32,
) -> None:  # fmt: skip
    """Fill `views`, (rows, sectors), with each sector's nearness, blended with the view before.

    `layout` has the number of each row's layout. Sector s of layout l has the beams
    `beams[starts[n]:starts[n + 1]]`, where n = l · sectors + s. `scan`, (beams,), is scratch for
    one scan. `held`, (sectors,), starts at zero, and carries each view over to the next. The
    module's docstring explains the other arguments.
    """
    for view in range(len(rows)):
        row = rows[view]
        # Hide stray and lost pings.
        for beam in range(len(scan)):
            now = ranges[row, beam]
            last, before = ranges[pings[view, 0], beam], ranges[pings[view, 1], beam]
            known = now > 0 and last > 0 and before > 0
            scan[beam] = max(min(now, last), min(max(now, last), before)) if known else now
            if scan[beam] == np.inf and 0 < ranges[pings[view, 2], beam] < SURE_ECHO_METRES:
                scan[beam] = ranges[pings[view, 2], beam]
        # Each sector's least range. One with no reading keeps what it had.
        for sector in range(views.shape[1]):
            cone, least, read = layout[row] * views.shape[1] + sector, reach, False
            for at in range(starts[cone], starts[cone + 1]):
                if scan[beams[at]] > 0:
                    least, read = min(least, scan[beams[at]]), True
            if read or not fading[view]:
                nearness = 1 / (least + SOFTENING_METRES)
                held[sector] = nearness + fading[view] * (held[sector] - nearness)
            views[view, sector] = held[sector]
