"""Registration of two drives that began at one place, at any headings, onto one map.

A Hough search and ICP (iterative closest point) find the rigid motion between the two drives'
walls. The second drive is then bent slightly, by local matches wherever it meets the first.

A *path* is (rows, 3): x and y in metres and a heading in radians, for every row of a recording. A
*track* holds that drive's keyframes, which are some of its rows, each with the cloud of surfaces
seen from there. A *cloud* is (points, 4): x and y in metres, and a unit normal. The `fit` of a
match is the share of one cloud that lies on the other.
"""

import math

import numpy as np
from scipy.spatial import KDTree

from lexcore._utils import progress
from lexcore._utils.arrays import Floats
from lexcore.errors import LexcoreError
from lexcore.mapping.hough import VOTE_CELL_METRES, search
from lexcore.mapping.loops import LOOPS
from lexcore.mapping.mapper import Mapper
from lexcore.mapping.matching import match, same
from lexcore.mapping.surfaces import gather, thinned
from lexcore.mapping.track import CLOUD_CELL_METRES, Track, spaced
from lexcore.mapping.trust import TRUST
from lexcore.motion.poses import compose, pinned, relative

MAX_START_OFFSET_METRES = 2.0
"""Metres by which the two starts may differ."""
MATCH_RADII_METRES = (10.0, 20.0, 40.0, math.inf)
"""The walls near the start are matched first, since a small turn moves far ones a long way."""
MIN_FIT = 0.35
"""The share of one drive's walls that must lie on the other's."""
MIN_SHARE_ALIKE = 0.8
"""The walls must match at more than this share of the places where the two drives meet."""


def on_one_map(first: Mapper, second: Mapper) -> tuple[Floats, Floats]:
    """Return the corrected poses of both drives, each (rows, 3), in the frame of the first one's.

    `first` and `second` each hold a recording, and map it when asked. The second drive is turned,
    shifted and slightly bent to fit the first. It is an error if either map cannot be trusted, or
    if their walls do not fit in just one way.
    """
    path, other = first.trusted_poses(), second.trusted_poses()
    track, other_track = first.track(), second.track()
    start = _relative_start(_wall_cloud(other_track, other), _wall_cloud(track, path))
    if start is not None:
        other = compose(compose(path[0], start), relative(other[0], other))
        bent = _bend_to_fit(other_track, other, track, path)
        if bent is not None:
            return path, bent
    raise LexcoreError(
        f"the maps of {first.recording.name} and {second.recording.name} do not fit together in "
        "just one way, as those of the same corridors from the same start would"
    )


def _wall_cloud(track: Track, path: Floats) -> Floats:
    """Return one cloud of all the surfaces in `track`, placed as if the robot drove along `path`.

    The cloud is in the frame of the path's first pose.
    """
    return gather(track.points, track.starts, path[track.rows], path[0], 2 * CLOUD_CELL_METRES)


def _relative_start(cloud: Floats, reference: Floats) -> Floats | None:
    """Find where one drive began, as a pose (x, y, heading) in the frame of the other's start.

    `cloud` has the walls of the one drive and `reference` those of the other, each in the frame of
    its own start. Either drive may have covered only a part of the other. Returns None if there are
    too few walls near the start, if no pose fits, or if two different poses fit about equally.
    """

    def within(points: Floats, radius: float) -> Floats:
        """Return those rows of the cloud `points` that lie within `radius` metres of its origin."""
        return points[np.hypot(points[:, 0], points[:, 1]) < radius]

    near = [within(each, MATCH_RADII_METRES[0]) for each in (cloud, reference)]
    deviations = np.ones(3)  # Of each guess, in metres and radians: so wide that it hardly counts.
    found = []
    if min(map(len, near)) < LOOPS.min_points:
        return None
    sparse_cloud = thinned(cloud, 2 * VOTE_CELL_METRES)
    sparse_reference = thinned(reference, 2 * VOTE_CELL_METRES)
    for pose, *_ in search(near[0], near[1], np.zeros(3), MAX_START_OFFSET_METRES, math.pi):
        for radius in MATCH_RADII_METRES[1:]:
            pose, fit, *_ = match(within(sparse_cloud, radius), reference, pose, deviations)
        back = match(sparse_reference, cloud, relative(pose, np.zeros(3)), deviations)
        if fit > back.fit:
            found.append((fit, pose))
        else:
            found.append((back.fit, relative(back.pose, np.zeros(3))))
    fit, pose = max(found, key=lambda each: each[0])
    rivalled = any(
        other > LOOPS.rival_fit_share * fit and not same(pose, there) for other, there in found
    )
    return None if fit < MIN_FIT or rivalled else pose


def _bend_to_fit(track: Track, path: Floats, fixed: Track, fixed_path: Floats) -> Floats | None:
    """Return `path`, moved a little wherever it meets `fixed_path` so that their walls agree.

    The paths, each (rows, 3), are already in one frame. `track` has the surfaces seen along `path`,
    and `fixed` those seen along `fixed_path`. Returns None if the walls fail to match at too many
    of the places where the paths meet.
    """
    keys = spaced(track.poses, LOOPS.node_step_metres, np.empty(0, np.int64))
    poses, anchors = path[track.rows[keys]], fixed_path[fixed.rows]
    distances, nearest = KDTree(anchors[:, :2]).query(poses[:, :2])
    meetings = np.flatnonzero(np.asarray(distances) < TRUST.meeting_metres)
    alike = 0
    for start, stop in progress.slices("joining maps", len(meetings), 64):
        for node in meetings[start:stop]:
            other = int(np.asarray(nearest)[node])
            cloud = track.around(keys[node], track.span_metres)
            reference = fixed.around(other, fixed.span_metres + LOOPS.nearby_metres)
            guess = relative(anchors[other], poses[node])
            found = match(cloud, reference, guess, np.full(3, 0.05))
            if found.fit >= TRUST.min_alike_fit and same(found.pose, guess):
                poses[node] = compose(anchors[other], found.pose)
                alike += 1
    if alike <= MIN_SHARE_ALIKE * len(meetings):
        return None
    return pinned(path, track.rows[keys], poses)
