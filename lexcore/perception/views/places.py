"""Views that look the same on a second visit, when the robot stands a little aside or askew.

A place view is a wide, coarse map of the floor that the sensors show to be free: 1 where all of a
cell is. It is drawn from a pose that is square to the walls, and each patch of floor is shared
among the four nearest cells, so that a small move makes a small change. Nothing in it depends on
where the robot is on the map.

A `recording` has a pose and a range scan for each row, and `rows` are the numbers of some of them.
A pose is x and y in metres, and a heading in radians.
"""

import math

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.motion.poses import compose, relative, wrap
from lexcore.perception.views.scan_history import aim, beam_vectors, posed_scans, scan_histories
from lexcore.perception.views.sectors import even_offsets
from lexcore.perception.views.wall_alignment import Fans, align_to_walls
from lexcore.recording import Recording

WIDEST_BEAM = math.radians(15)
MEMORY_STEP, MEMORY_RADIUS = 0.2, 1.0
SHAKE = (0.15, 0.1, math.radians(2))
"""Standard deviations, ahead, aside and in heading, of what squaring up leaves."""
NEIGHBOUR_METRES, NEIGHBOUR_TURN = 0.2, math.radians(25)


def place_views(
    recording: Recording, rows: Ints, cells: int, width: float, memory: float, shaken: bool = False
) -> Floats32:
    """Return a place view, (cells, cells) with ahead up, for each of `rows`.

    A view is `width` metres across, and has the scans of the last `memory` metres of travel.
    `shaken` shows the places as another visit might.
    """
    poses, scans = posed_scans(recording)
    seen = _neighbours(recording, rows) if shaken else rows
    fans = Fans.of(scans)
    spots = align_to_walls(scans, fans, seen, relative(poses[seen], poses[rows]))
    if shaken:
        spots = compose(spots, even_offsets(len(rows), SHAKE))
    # A half circle of beams puts the robot on the map's edge, and a whole one at its centre.
    facing = fans.facing[scans.layout[seen]] * math.pi / 2
    facing *= width / 2 / np.maximum(np.hypot(*facing.T), 1)[:, np.newaxis]
    frames = compose(compose(poses[seen], spots), np.pad(facing, ((0, 0), (0, 1))))
    beams, wedges = beam_vectors(scans), np.minimum(fans.spacing, WIDEST_BEAM)
    floors = np.zeros((len(rows), cells + 2, cells + 2), np.float32)
    rays = np.empty((5, beams.shape[-1]), np.float32)
    for part, found in scan_histories(recording, seen, frames, memory, MEMORY_STEP, MEMORY_RADIUS):
        _sweep(scans.ranges, beams, scans.layout, *found, cells / width, wedges, rays, floors[part])
    return np.minimum(floors[:, 1:-1, 1:-1], 1)


def _neighbours(recording: Recording, rows: Ints) -> Ints:
    """For each of `rows`, choose a scan from a moment earlier, or itself if none faces alike.

    That has other noise, and sees round other corners.
    """
    assert recording.poses is not None
    travel, headings = recording.travel, recording.poses[:, 2]
    earlier = np.searchsorted(travel, travel[rows] - NEIGHBOUR_METRES)
    alike = np.abs(wrap(headings[earlier] - headings[rows])) < NEIGHBOUR_TURN
    return np.where(alike & (recording.stretch[earlier] == recording.stretch[rows]), earlier, rows)


@kernel(fastmath={"contract"})
def _sweep(
    ranges: Floats32, beams: Floats, layout: Ints, starts: Ints, rows: Ints, poses: Floats,
    scale: float, wedges: Floats, rays: Floats32, floors: Floats32,
) -> None:  # fmt: skip
    """Add each beam's wedge of free floor to `floors`, (views, cells + 2, cells + 2).

    View n is made of the scans `rows[starts[n]:starts[n + 1]]`, each taken at its entry of `poses`
    in the view's frame. `ranges`, in metres, and `layout` are the recording's, `beams` is from
    `beam_vectors`, and `scale` is in cells a metre. `wedges` has the radians that a beam of each
    layout spans, and `rays` is room to work in.
    """
    edge = floors.shape[1] - 1
    for view, floor in enumerate(floors):
        for scan in range(starts[view], starts[view + 1]):
            row = rows[scan]
            wedge = wedges[layout[row]]
            steps = aim(ranges[row], beams[layout[row]], poses[scan], scale, edge, rays)
            for beam in range(ranges.shape[1]):
                for step in range(steps):
                    if not step < rays[4, beam]:
                        break
                    depth = min(rays[4, beam] - step, 1.0)
                    reach = step + depth / 2
                    i = rays[0, beam] + reach * rays[2, beam]
                    j = rays[1, beam] + reach * rays[3, beam]
                    if 0 <= i < edge and 0 <= j < edge:
                        _share(floor, i, j, reach * wedge * depth)


@kernel(forceinline=True, fastmath={"contract"})
def _share(floor: Floats32, i: float, j: float, area: float) -> None:
    """Share `area`, in cells, among the four cells of `floor` around (i, j), bilinearly."""
    above, before, one = np.uintp(int(i)), np.uintp(int(j)), np.uintp(1)
    lower, later = area * (i - int(i)), j - int(j)
    floor[above, before] += (area - lower) * (1 - later)
    floor[above, before + one] += (area - lower) * later
    floor[above + one, before] += lower * (1 - later)
    floor[above + one, before + one] += lower * later
