"""Finding the steady errors of cheap wheels from a drive with a few range sensors.

    true turn = (1 + turn_error) × counted turn + curvature × counted distance
    true distance = scale × counted distance

Unequal wheels give the curvature, and a misjudged wheel track the turn error. Both show in the
walls, which then seem to change direction. The scale shows when a sensor nears a wall, because its
range must fall by as much as the robot has driven.

A `track` holds the odometry as its `path`, and the wall points seen from each keyframe, which is a
row about every 0.25 m. `scans` holds each row's ranges in metres, and the pose of each sensor on
the robot. Poses are (rows, 3): x and y in metres, and a heading in radians. A `fourfold` direction
is the complex number exp(4i × angle), which is the same for walls at right angles.
"""

import math
from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore.mapping.compass import steered
from lexcore.mapping.surfaces import noise_of
from lexcore.mapping.track import Track
from lexcore.motion.directions import fourfold
from lexcore.motion.poses import effort, relative, wrap
from lexcore.recording import Scans

CURVATURES = np.linspace(-0.3, 0.3, 241)
"""Those that are tried, in radians a metre. Wheels that differ by 1.5% give about 0.1."""
TURN_ERRORS = np.linspace(-0.2, 0.2, 41)
"""Those that are tried, as shares of a turn."""


@dataclass(frozen=True)
class CalibrationConfig:
    """The thresholds by which the wheels' errors are found."""

    min_drive_metres: float = 4.0  # A shorter drive shows none of the errors.
    stretch_metres: float = 15.0  # The walls along so much travel should agree in direction.
    nearby_keyframes: int = 25  # The walls seen from so many give the direction at one place.
    approach_metres: float = 1.0  # The length of a way toward a wall, on which the scale is fitted.
    approach_readings: int = 61  # So many readings are taken along it.
    approach_overlap: int = 10  # So many ways start within the length of one.
    max_slant_radians: float = math.radians(18)  # Of a beam that is taken to meet a wall squarely.
    max_scale_error: float = 0.3  # A way that seems to have more has passed to another surface.
    max_scale_spread: float = 0.08  # So has one whose scale is this far from the others' median.
    min_approach_metres: float = 5.0  # With less travel toward walls, the scale is left alone.


CONFIG = CalibrationConfig()


def calibrated(track: Track, scans: Scans) -> Floats:
    """The odometry, (rows, 3), less the wheels' steady errors. `track` follows that odometry.

    A drive shorter than `CONFIG.min_drive_metres` is returned as it is.
    """
    odometry = track.path
    if track.travel[-1] < CONFIG.min_drive_metres:
        return odometry
    steps = relative(odometry[:-1], odometry[1:])
    driven, turned = (np.append(0, np.cumsum(steps[:, column])) for column in (0, 2))

    walls = _wall_directions(track)
    curvature, turn_error = _squarest(walls, track.travel, driven[track.rows], turned[track.rows])
    turns = curvature * driven + turn_error * turned
    poses = steered(odometry, turns)

    window = np.ones(min(CONFIG.nearby_keyframes, len(walls)))
    nearby = np.convolve(walls * fourfold(turns[track.rows]), window, "same")
    keyframe = np.searchsorted(track.rows, np.arange(len(poses)))
    scale = _scale(poses, scans, np.angle(nearby[keyframe]) / 4)
    poses[:, :2] = poses[0, :2] + scale * (poses[:, :2] - poses[0, :2])
    return poses


def _wall_directions(track: Track) -> Array:
    """(keyframes,): the sum of the `fourfold` directions of the surfaces that each one saw."""
    keys = np.arange(len(track.rows)).repeat(np.diff(track.starts))
    walls = np.zeros(len(track.rows), complex)
    np.add.at(walls, keys, fourfold(track.normals))
    return walls


def _squarest(walls: Array, travel: Floats, driven: Floats, turned: Floats) -> tuple[float, float]:
    """The curvature and the turn error by which the walls of each stretch agree best.

    Each argument has a value for each keyframe. `walls` is from `_wall_directions`, and `travel` is
    metres either way. `driven` and `turned` are the signed metres and radians counted from the
    start. The results are in radians a metre, and as a share of a turn.
    """
    agreement = np.zeros((len(CURVATURES), len(TURN_ERRORS)))
    starts = np.flatnonzero(np.diff(travel // CONFIG.stretch_metres)) + 1
    for keys in np.split(np.arange(len(walls)), starts):
        bends = fourfold(np.outer(CURVATURES, driven[keys]))
        turns = fourfold(np.outer(turned[keys], TURN_ERRORS))
        agreement += np.abs((bends * walls[keys]) @ turns)
    row, column = np.unravel_index(agreement.argmax(), agreement.shape)
    return CURVATURES.item(row), TURN_ERRORS.item(column)


def _scale(poses: Floats, scans: Scans, walls: Floats) -> float:
    """True metres for each counted one, or 1 if the drive does not show it.

    `walls` is their direction near each pose, in radians modulo a right angle.
    """
    # Fit a line to each approach, by weighted least squares: a sonar's noise grows with its range.
    counted, ranges = _approaches(poses, scans, walls)
    weights = ranges**-2
    shares = weights / weights.sum(axis=1, keepdims=True)
    counted = counted - (shares * counted).sum(axis=1, keepdims=True)
    nearing = (shares * ranges).sum(axis=1, keepdims=True) - ranges
    precisions = (weights * counted * counted).sum(axis=1)
    scales = (weights * counted * nearing).sum(axis=1) / precisions

    # A line fits badly where the echo passed from one surface to another.
    misfits = ((nearing - scales[:, np.newaxis] * counted) / ranges).std(axis=1)
    is_one_wall = (misfits < 1.5 * noise_of(scans)) & (np.abs(scales - 1) < CONFIG.max_scale_error)
    if is_one_wall.any():
        is_one_wall &= np.abs(scales - np.median(scales[is_one_wall])) < CONFIG.max_scale_spread

    metres = is_one_wall.sum() * CONFIG.approach_metres / CONFIG.approach_overlap
    if metres < CONFIG.min_approach_metres:
        return 1.0
    return float(np.average(scales[is_one_wall], weights=precisions[is_one_wall]))


def _approaches(poses: Floats, scans: Scans, walls: Floats) -> tuple[Floats, Floats]:
    """The ways on which one beam heard a wall squarely, as the robot drove to it or from it.

    `walls` is their direction near each pose, in radians modulo a right angle. Returns the robot's
    counted places along the wall's normal, and the ranges, each (ways, readings) in metres.
    """
    travel, length = effort(poses, 0.0), CONFIG.approach_metres
    starts = np.arange(0, travel[-1] - length, length / CONFIG.approach_overlap)
    along = np.linspace(0, length, CONFIG.approach_readings)
    rows = np.searchsorted(travel, starts[:, np.newaxis] + along).clip(max=len(poses) - 1)

    # Find the walls' normal that each beam is nearest to, and how far the robot drove along that.
    first, last = rows[:, 0], rows[:, -1]
    beams = poses[first, 2:] + scans.layouts[scans.layout[first], :, 2]
    normals = beams - np.angle(fourfold(beams - walls[first, np.newaxis])) / 4
    east, north = (poses[last, :2] - poses[first, :2]).T[..., np.newaxis]
    ways, beam = np.nonzero(np.abs(east * np.cos(normals) + north * np.sin(normals)) > 0.9 * length)
    rows, normals, beam = rows[ways], normals[ways, beam, np.newaxis], beam[:, np.newaxis]

    counted = poses[rows, 0] * np.cos(normals) + poses[rows, 1] * np.sin(normals)
    slants = wrap(poses[rows, 2] + scans.layouts[scans.layout[rows], beam, 2] - normals)
    ranges = scans.ranges[rows, beam].astype(np.float64)
    is_heard = (ranges > 0) & (ranges < np.inf)
    is_square = (np.abs(slants) < CONFIG.max_slant_radians).all(axis=1)
    # A lost ping should not cost the whole way, so the reading before it stands in.
    readings = np.maximum.accumulate(np.where(is_heard, np.arange(len(along)), 0), axis=1)
    kept = is_square & is_heard[:, 0] & (is_heard.mean(axis=1) > 0.8)
    counted, ranges = (np.take_along_axis(each, readings, 1) for each in (counted, ranges))
    return counted[kept], ranges[kept]
