"""Which scans a view remembers, and where the odometry says that each was taken.

A `recording` has a pose and a range scan for each row, and `rows` are the numbers of some of them.
A pose is x and y in metres, and a heading in radians. A *layout* is one arrangement of the beams on
the robot, of which `scans` may have several.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.errors import LexcoreError
from lexcore.motion.poses import relative, wrap
from lexcore.recording import Recording, Scans

MAX_SCANS = 128
"""Earlier scans in one view. By default, only a robot that spins on the spot gathers more."""
BEAMS_AT_ONCE = 2**23
"""About so many beams are drawn between two reports of progress."""


class ScanHistory(NamedTuple):
    """View n is made of the scans `rows[starts[n]:starts[n + 1]]`."""

    starts: Ints
    rows: Ints
    poses: Floats
    """Of the robot at each of those scans, in the frame of its view."""


def posed_scans(recording: Recording) -> tuple[Floats, Scans]:
    """Return the recording's poses and scans, or raise an error if it lacks either."""
    if recording.poses is None or recording.scans is None:
        raise LexcoreError(f"{recording.name} lacks the range scans and poses that this view needs")
    return recording.poses, recording.scans


def beam_vectors(scans: Scans) -> Floats:
    """Return where each beam of `scans` starts and points on the robot, as (layouts, 4, beams).

    The four are the x and y of its origin, in metres ahead and to the left, and the x and y of its
    unit direction.
    """
    x, y, angle = np.moveaxis(scans.layouts, -1, 0)
    return np.stack([x, y, np.cos(angle), np.sin(angle)], axis=1)


def scan_histories(
    recording: Recording, rows: Ints, frames: Floats, memory: float, step: float, radius: float
) -> Iterator[tuple[slice, ScanHistory]]:
    """Yield slices of `rows`, each with the scans that make up the views at those rows.

    `frames`, (rows, 3), has the pose of each view's centre, in the recording's coordinates. A view
    has its own scan and earlier ones within `memory` metres of travel. An earlier scan counts each
    time that a point `radius` metres from the robot has moved another `step` metres. So the work
    does not grow with the scan rate, nor while the robot stands still. No view reaches over a gap.
    """
    poses, scans = posed_scans(recording)
    travel, stretch = recording.travel, recording.stretch
    turns = np.abs(wrap(np.diff(poses[:, 2], prepend=poses[:1, 2])))
    steps = np.floor((travel + radius * np.cumsum(turns)) / step)
    kept = np.flatnonzero(np.diff(steps + stretch, prepend=-1))
    last = np.searchsorted(kept, rows)
    in_memory = np.searchsorted(travel[kept], travel[rows] - memory) if memory else last
    in_stretch = np.searchsorted(stretch[kept], stretch[rows])
    counts = np.minimum(last - np.maximum(in_memory, in_stretch), MAX_SCANS) + 1
    beams = (scans.ranges.shape[1] + 8) * counts.max(initial=1)
    for start, stop in progress.slices("views", len(rows), BEAMS_AT_ONCE // beams):
        part = slice(start, stop)
        starts = np.append(0, np.cumsum(counts[part]))
        view = np.repeat(np.arange(start, stop), counts[part])
        age = np.arange(len(view)) - starts[view - start]
        seen = np.where(age, kept[last[view] - np.maximum(age, 1)], rows[view])
        yield part, ScanHistory(starts, seen, relative(frames[view], poses[seen]))


@kernel(fastmath={"contract"})
def place_rays(
    ranges: Floats32, beams: Floats, pose: Floats, scale: float, size: int, rays: Floats32
) -> int:
    """Put one scan on a picture `size` cells across, at `scale` cells a metre, with ahead up.

    `ranges` is (beams,), in metres, and `beams` is one layout of `beam_vectors`, (4, beams). `pose`
    is the robot's, in the frame of the picture's middle. `rays`, (5, beams), gets each beam's
    origin (down, right), direction (down, right) and length, in cells: NaN for a beam with no
    reading. Returns a length in cells past which no beam is in the picture.
    """
    top, left = size / 2 - pose[0] * scale, size / 2 - pose[1] * scale
    c, s, longest = -math.cos(pose[2]), -math.sin(pose[2]), np.int32(0)
    for beam in range(len(ranges)):
        x, y = beams[0, beam] * scale, beams[1, beam] * scale
        rays[0, beam], rays[1, beam] = top + c * x - s * y, left + s * x + c * y
    for beam in range(len(ranges)):
        ahead, aside = beams[2, beam], beams[3, beam]
        rays[2, beam], rays[3, beam] = c * ahead - s * aside, s * ahead + c * aside
    for beam in range(len(ranges)):
        rays[4, beam] = ranges[beam] * scale if ranges[beam] > 0 else math.nan
    for beam in range(len(ranges)):
        down, right, length = rays[2, beam], rays[3, beam], rays[4, beam]
        far_corner = (size * (down > 0) - rays[0, beam]) * down
        far_corner += (size * (right > 0) - rays[1, beam]) * right
        longest = max(longest, np.int32(length if length < far_corner else far_corner))
    return int(longest) + 1
