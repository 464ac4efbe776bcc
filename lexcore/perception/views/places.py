"""Views that look the same on a second visit, when the robot stands in a slightly different pose.

A place view is a wide, coarse map of the floor that the sensors show to be free: 1 where all of a
cell is. It is drawn from a pose that is square to the walls, and each patch of floor is shared
among the four nearest cells, so that a small move makes a small change. Nothing in it depends on
where the robot is on the map.

A `recording` has a pose and a range scan for each row, and `rows` are the numbers of some of them.
A pose is x and y in metres, and a heading in radians.
"""

import math
from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.motion.poses import compose, relative, wrap
from lexcore.perception.views.scan_history import (
    beam_vectors,
    place_rays,
    posed_scans,
    scan_histories,
)
from lexcore.perception.views.sectors import even_offsets
from lexcore.perception.views.wall_alignment import Fans, align_to_walls
from lexcore.recording import Recording


@dataclass(frozen=True)
class PlaceConfig:
    """The constants by which a place view is drawn, and by which its pose is jittered."""

    widest_beam_radians: float = math.radians(15)  # The widest wedge of floor that a beam frees.
    memory_step_metres: float = 0.2  # An earlier scan is drawn for each such step of motion.
    memory_radius_metres: float = 1.0  # A turn counts as the motion of a point this far out.
    jitter_ahead_metres: float = 0.15  # The jitter's standard deviation along the heading.
    jitter_aside_metres: float = 0.1  # Its standard deviation across the heading.
    jitter_turn_radians: float = math.radians(2)  # Its standard deviation in the heading.
    earlier_scan_metres: float = 0.2  # A jittered view uses a scan from up to this far back.
    earlier_scan_radians: float = math.radians(25)  # That scan's heading must differ by less.


CONFIG = PlaceConfig()


def place_views(
    recording: Recording,
    rows: Ints,
    cells: int,
    width: float,
    memory: float,
    jittered: bool = False,
) -> Floats32:
    """Return a place view for each of `rows`, as (rows, cells, cells) with ahead up.

    A view is `cells` cells and `width` metres across, and has the scans of the last `memory` metres
    of travel. With `jittered`, each is drawn from a slightly earlier scan and a slightly different
    pose, as another visit might show the place.
    """
    poses, scans = posed_scans(recording)
    seen = _earlier_scans(recording, rows) if jittered else rows
    fans = Fans.of(scans)
    spots = align_to_walls(scans, fans, seen, relative(poses[seen], poses[rows]))
    if jittered:
        sigmas = CONFIG.jitter_ahead_metres, CONFIG.jitter_aside_metres, CONFIG.jitter_turn_radians
        spots = compose(spots, even_offsets(len(rows), sigmas))
    # A half circle of beams puts the robot on the map's edge, and a whole one at its centre.
    facing = fans.facing[scans.layout[seen]] * math.pi / 2
    facing *= width / 2 / np.maximum(np.hypot(*facing.T), 1)[:, np.newaxis]
    frames = compose(compose(poses[seen], spots), np.pad(facing, ((0, 0), (0, 1))))
    beams = beam_vectors(scans)
    wedges = np.minimum(fans.spacing, CONFIG.widest_beam_radians)
    floors = np.zeros((len(rows), cells + 2, cells + 2), np.float32)
    rays = np.empty((5, beams.shape[-1]), np.float32)
    step, radius = CONFIG.memory_step_metres, CONFIG.memory_radius_metres
    for part, found in scan_histories(recording, seen, frames, memory, step, radius):
        _add_free_floor(
            scans.ranges, beams, scans.layout, *found, cells / width, wedges, rays, floors[part]
        )
    return np.minimum(floors[:, 1:-1, 1:-1], 1)


def _earlier_scans(recording: Recording, rows: Ints) -> Ints:
    """Return, for each of `rows`, the number of a row from up to 0.2 m of travel earlier.

    That row's scan has other noise, and sees round other corners. A row gets its own number if the
    earlier one faces another way, or lies before a gap.
    """
    assert recording.poses is not None
    travel, headings = recording.travel, recording.poses[:, 2]
    earlier = np.searchsorted(travel, travel[rows] - CONFIG.earlier_scan_metres)
    alike = np.abs(wrap(headings[earlier] - headings[rows])) < CONFIG.earlier_scan_radians
    return np.where(alike & (recording.stretch[earlier] == recording.stretch[rows]), earlier, rows)


@kernel(fastmath={"contract"})
def _add_free_floor(
    ranges: Floats32, beams: Floats, layout: Ints, starts: Ints, rows: Ints, poses: Floats,
    scale: float, wedges: Floats, rays: Floats32, floors: Floats32,
) -> None:  # fmt: skip
    """Add each beam's wedge of free floor to `floors`, (views, cells + 2, cells + 2).

    View n is made of the scans `rows[starts[n]:starts[n + 1]]`. The area that is added is in cells.

        ranges  (all rows, beams): the recording's ranges, in metres
        beams   (layouts, 4, beams): each beam's origin in metres, and its unit direction
        layout  (all rows,): which arrangement of beams each row has
        poses   (len(rows), 3): the robot's pose at each scan, in the frame of its view
        scale   cells in a metre
        wedges  (layouts,): the radians that one beam spans
        rays    (5, beams): scratch for each beam's origin, direction and length in the grid
    """
    edge = floors.shape[1] - 1
    for view, floor in enumerate(floors):
        for scan in range(starts[view], starts[view + 1]):
            row = rows[scan]
            wedge = wedges[layout[row]]
            steps = place_rays(ranges[row], beams[layout[row]], poses[scan], scale, edge, rays)
            for beam in range(ranges.shape[1]):
                for step in range(steps):
                    if not step < rays[4, beam]:
                        break
                    depth = min(rays[4, beam] - step, 1.0)
                    reach = step + depth / 2
                    i = rays[0, beam] + reach * rays[2, beam]
                    j = rays[1, beam] + reach * rays[3, beam]
                    if 0 <= i < edge and 0 <= j < edge:
                        _add_bilinear(floor, i, j, reach * wedge * depth)


@kernel(forceinline=True, fastmath={"contract"})
def _add_bilinear(floor: Floats32, i: float, j: float, area: float) -> None:
    """Add `area`, in cells, to the four cells of the grid `floor` around a point, bilinearly.

    The point is at the fractional row `i` and column `j`.
    """
    above, before, one = np.uintp(int(i)), np.uintp(int(j)), np.uintp(1)
    lower, later = area * (i - int(i)), j - int(j)
    floor[above, before] += (area - lower) * (1 - later)
    floor[above, before + one] += (area - lower) * later
    floor[above + one, before] += lower * (1 - later)
    floor[above + one, before + one] += lower * later
