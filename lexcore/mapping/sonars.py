"""Following a robot that has only a few range sensors.

One reading of theirs matches nothing, so the odometry is kept, and each sensor's hits trace the
walls as the robot drives.

`scans` holds `ranges`, (rows, sensors) in metres, and the pose of each sensor on the robot. Poses
are (rows, 3): x and y in metres, and a heading in radians. A *cloud* is (points, 4): x, y and a
unit normal. A *track* has the poses, and a cloud for each keyframe, about every 0.25 m. A `watcher`
is called with (task, done, total) as the work goes on.
"""

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.progress import Watcher
from lexcore.mapping.matching import MIN_HOLD
from lexcore.mapping.surfaces import noise_of, thinned, trace
from lexcore.mapping.track import CLOUD_CELL_METRES, KEY_STEP_METRES, Track, spaced
from lexcore.motion.poses import beam_rays, compose, cumulative_motion, relative
from lexcore.recording import Scans

SPAN_METRES = 3.0
"""Metres of travel before and after a keyframe whose traces together show its place."""
HALF_CONES_RADIANS = np.radians([0, 4, 8, 12, 16])
"""Half the width of a beam. No recording says it, so each of these is tried."""
CONE_TRIAL_KEYFRAMES = 600
"""The cones are tried on the drive up to this keyframe."""
MAX_CURVATURE = 3.0
"""Radians a metre. Readings from a sharper turn are left out: a sonar's reading is up to 0.1 s
old, and the wall that it traces while it swings round would be drawn at a wrong angle."""


def follow_sonars(
    odometry: Floats, scans: Scans, gaps: Ints, drift: float, watcher: Watcher | None = None
) -> Track:
    """Make a track that follows `odometry`, (rows, 3), with the walls that the sonars traced.

    `gaps` are the rows that follow a break. `drift` is the odometry's error after a metre, in
    metres and in radians.
    """
    rows = spaced(odometry, KEY_STEP_METRES, gaps)
    sample = slice(rows[:CONE_TRIAL_KEYFRAMES][-1] + 1)
    noise = noise_of(scans)
    cone = min(
        HALF_CONES_RADIANS,
        key=lambda cone: _occupied_cells(*_traces(odometry[sample], scans, noise, cone)),
    )
    cloud, seen_at = _traces(odometry, scans, noise, cone, watcher)
    starts = np.append(np.searchsorted(seen_at, rows), len(cloud))
    frames = odometry[rows].repeat(np.diff(starts), axis=0)
    facing = np.column_stack([cloud[:, :2], np.arctan2(cloud[:, 3], cloud[:, 2])])

    steps = relative(odometry[np.roll(rows, 1)], odometry[rows])
    metres = np.hypot(steps[:, 0], steps[:, 1])
    radians = np.abs(steps[:, 2])
    variances = drift**2 * (np.column_stack([metres, metres, metres + 2 * radians]) + 0.01)
    covariances = variances[:, np.newaxis] * np.eye(3)
    covariances[np.searchsorted(rows, gaps)] *= 10
    covariances[0] = 0
    blind = _longest_blind_metres(facing[:, 2], cumulative_motion(odometry, 0.0), seen_at)
    points = beam_rays(relative(frames, facing))
    return Track(odometry, rows, points, starts, covariances, SPAN_METRES, blind)


def _longest_blind_metres(normals: Floats, travel: Floats, rows: Ints) -> float:
    """Return the longest travel, in metres, along which no surface fixed the position.

    The drive is cut into stretches of `SPAN_METRES`. A stretch is blind if nearly all its surfaces
    are parallel, as in a bare corridor, or if it has none. Each surface point has a direction in
    `normals`, in radians, and was seen at the recording's row given in `rows`. `travel` has the
    metres driven up to every row.
    """
    stretch = (travel[rows] // SPAN_METRES).astype(np.intp)
    count = int(travel[-1] // SPAN_METRES) + 1
    # With their angles doubled, the normals of parallel walls add up, and others cancel.
    cosines = np.bincount(stretch, np.cos(2 * normals), count)
    sines = np.bincount(stretch, np.sin(2 * normals), count)
    along = np.hypot(cosines, sines)
    points = np.bincount(stretch, minlength=count)
    held = np.flatnonzero((points - along) / 2 > MIN_HOLD + 0.01 * points)
    return SPAN_METRES * float(np.diff(held, prepend=-1, append=count).max() - 1)


def _traces(
    poses: Floats, scans: Scans, noise: float, cone: float, watcher: Watcher | None = None
) -> tuple[Floats, Ints]:
    """Return a cloud of the walls that all sensors traced from `poses`, and each point's row.

    The cloud is in the frame of `poses`, and is sorted by the recording's row at which each point
    was seen. `poses` may cover only the first rows of `scans`. `noise` is a reading's standard
    deviation as a share of its range, and `cone` is half a beam's width in radians.
    """
    steps = relative(np.roll(poses, 1, axis=0), poses)
    is_turning = np.abs(steps[:, 2]) > MAX_CURVATURE * np.hypot(steps[:, 0], steps[:, 1])
    parts = []
    for beam, _ in progress.slices("tracing walls", scans.ranges.shape[1], 1, watcher):
        rays = beam_rays(compose(poses, scans.layouts[scans.layout[: len(poses)], beam]))
        ranges = np.where(is_turning, np.float32(np.nan), scans.ranges[: len(poses), beam])
        parts.append(trace(rays, ranges, noise, True, cone))
    cloud, rows = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    return cloud[order], rows[order]


def _occupied_cells(cloud: Floats, rows: Ints) -> int:
    """Count the grid cells that `cloud` fills, which are fewest if all sensors agree on each wall.

    The cloud is counted in runs of about 150 points, in which drift is small. `rows` has an entry
    for each point, and only its length is used.
    """
    return sum(
        len(thinned(part, CLOUD_CELL_METRES))
        for part in np.array_split(cloud, len(rows) // 150 + 1)
    )
