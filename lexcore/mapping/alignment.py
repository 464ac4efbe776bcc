"""Two drives from one start, at any headings, on one map.

A *path* is (rows, 3): x and y in metres and a heading in radians, for every row of a recording. A
*track* holds that drive's keyframes, which are some of its rows, each with the cloud of surfaces
seen from there. A *cloud* is (points, 4): x and y in metres, and a unit normal.
"""

import math

import numpy as np
from scipy.spatial import KDTree

from lexcore._utils import progress
from lexcore._utils.arrays import Floats
from lexcore.errors import LexcoreError
from lexcore.mapping.loops import LOOPS
from lexcore.mapping.mapper import Mapper
from lexcore.mapping.matching import VOTE_CELL_METRES, match, same, search
from lexcore.mapping.surfaces import gather, thinned
from lexcore.mapping.track import CELL, Track, spaced
from lexcore.mapping.trust import TRUST
from lexcore.motion.poses import compose, pinned, relative

SAME_START = 2.0
"""Metres by which the two starts may differ."""
RADII = (10.0, 20.0, 40.0, math.inf)
"""The walls near the start are matched first, since a small turn moves far ones a long way."""
MIN_FIT = 0.35
"""The share of one drive's walls that must lie on the other's."""
MIN_SHARE_ALIKE = 0.8


def on_one_map(first: Mapper, second: Mapper) -> tuple[Floats, Floats]:
    """Return the corrected poses of both drives, each (rows, 3), in the frame of the first one's.

    `first` and `second` each hold a recording, and map it when asked. The second drive is turned,
    shifted and slightly bent to fit the first. It is an error if either map cannot be trusted, or
    if their walls do not fit in just one way.
    """
    path, other = first.trusted_poses(), second.trusted_poses()
    track, other_track = first.track(), second.track()
    start = _start(_walls(other_track, other), _walls(track, path))
    if start is not None:
        other = compose(compose(path[0], start), relative(other[0], other))
        if (bent := _bent(other_track, other, track, path)) is not None:
            return path, bent
    raise LexcoreError(
        f"the maps of {first.recording.name} and {second.recording.name} do not fit together in "
        "just one way, as those of the same corridors from the same start would"
    )


def _walls(track: Track, path: Floats) -> Floats:
    """Return one cloud of all that a track saw along `path`, in the frame of its first pose."""
    return gather(track.points, track.starts, path[track.rows], path[0], 2 * CELL)


def _start(cloud: Floats, reference: Floats) -> Floats | None:
    """Find the pose of the frame of `cloud` in that of `reference`; None unless just one fits.

    Either drive may have covered only a part of the other.
    """

    def within(points: Floats, radius: float) -> Floats:
        """Return the points within `radius` metres of the drive's start."""
        return points[np.hypot(points[:, 0], points[:, 1]) < radius]

    near = [within(each, RADII[0]) for each in (cloud, reference)]
    loose = np.ones(3)
    found = []
    if min(map(len, near)) < LOOPS.min_points:
        return None
    few, few_of_reference = (
        thinned(cloud, 2 * VOTE_CELL_METRES),
        thinned(reference, 2 * VOTE_CELL_METRES),
    )
    for pose, *_ in search(near[0], near[1], np.zeros(3), SAME_START, math.pi):
        for radius in RADII[1:]:
            pose, fit, *_ = match(within(few, radius), reference, pose, loose)
        back = match(few_of_reference, cloud, relative(pose, np.zeros(3)), loose)
        found.append(
            (fit, pose) if fit > back.fit else (back.fit, relative(back.pose, np.zeros(3)))
        )
    fit, pose = max(found, key=lambda each: each[0])
    rivalled = any(
        other > LOOPS.rival_fit_share * fit and not same(pose, there) for other, there in found
    )
    return None if fit < MIN_FIT or rivalled else pose


def _bent(track: Track, path: Floats, fixed: Track, fixed_path: Floats) -> Floats | None:
    """Move `path` a little wherever it meets `fixed_path`, so that their walls agree there.

    The paths, each (rows, 3), belong to `track` and `fixed`. Returns None if too many of the
    meetings do not look alike.
    """
    keys = spaced(track.poses, LOOPS.node_step_metres, np.empty(0, np.int64))
    poses, anchors = path[track.rows[keys]], fixed_path[fixed.rows]
    distances, nearest = KDTree(anchors[:, :2]).query(poses[:, :2])
    meetings, alike = np.flatnonzero(np.asarray(distances) < TRUST.meeting_metres), 0
    for start, stop in progress.slices("joining maps", len(meetings), 64):
        for node in meetings[start:stop]:
            other = int(np.asarray(nearest)[node])
            cloud, guess = (
                track.around(keys[node], track.span),
                relative(anchors[other], poses[node]),
            )
            found = match(
                cloud,
                fixed.around(other, fixed.span + LOOPS.nearby_metres),
                guess,
                np.full(3, 0.05),
            )
            if found.fit >= TRUST.min_alike_fit and same(found.pose, guess):
                poses[node], alike = compose(anchors[other], found.pose), alike + 1
    return (
        pinned(path, track.rows[keys], poses) if alike > MIN_SHARE_ALIKE * len(meetings) else None
    )
