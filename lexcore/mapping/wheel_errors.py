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
from lexcore.mapping.compass import with_headings_turned
from lexcore.mapping.surfaces import noise_of
from lexcore.mapping.track import Track
from lexcore.motion.directions import fourfold
from lexcore.motion.poses import cumulative_motion, relative, wrap
from lexcore.recording import Scans

CURVATURES_PER_METRE = np.linspace(-0.3, 0.3, 241)
"""The curvatures that are tried, in radians a metre. Wheels that differ by 1.5% give about 0.1."""
TURN_ERRORS = np.linspace(-0.2, 0.2, 41)
"""The turn errors that are tried, as shares of a turn."""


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
    """Return the odometry, (rows, 3), corrected for the wheels' curvature, turn error and scale.

    `track` follows that odometry. A drive shorter than `CONFIG.min_drive_metres` is returned as it
    is.
    """
    odometry = track.path
    if track.travel[-1] < CONFIG.min_drive_metres:
        return odometry
    steps = relative(odometry[:-1], odometry[1:])
    driven, turned = (np.append(0, np.cumsum(steps[:, column])) for column in (0, 2))

    walls = _wall_directions(track)
    curvature, turn_error = _fit_heading_errors(
        walls, track.travel, driven[track.rows], turned[track.rows]
    )
    turns = curvature * driven + turn_error * turned
    poses = with_headings_turned(odometry, turns)

    window = np.ones(min(CONFIG.nearby_keyframes, len(walls)))
    nearby = np.convolve(walls * fourfold(turns[track.rows]), window, "same")
    keyframe = np.searchsorted(track.rows, np.arange(len(poses)))
    scale = _fit_scale(poses, scans, np.angle(nearby[keyframe]) / 4)
    poses[:, :2] = poses[0, :2] + scale * (poses[:, :2] - poses[0, :2])
    return poses


def _wall_directions(track: Track) -> Array:
    """Return, for each keyframe of `track`, the sum of the `fourfold` directions of its surfaces.

    The result is (keyframes,), and complex. A quarter of each angle is the walls' direction, and
    the magnitude says how many points agree on it.
    """
    keys = np.arange(len(track.rows)).repeat(np.diff(track.starts))
    walls = np.zeros(len(track.rows), complex)
    np.add.at(walls, keys, fourfold(track.normals))
    return walls


def _fit_heading_errors(
    walls: Array, travel: Floats, driven: Floats, turned: Floats
) -> tuple[float, float]:
    """Return the curvature and the turn error with which the walls' directions agree best.

    All pairs on a grid are tried, and the agreement is summed over stretches of the drive. The
    results are in radians a metre, and as a share of a turn.

    Each argument is (keyframes,). `walls` has the summed `fourfold` directions of each keyframe's
    surfaces. `travel` is the metres travelled so far, whether forwards or backwards. `driven` and
    `turned` are the signed metres and radians that the wheels have counted from the start.
    """
    agreement = np.zeros((len(CURVATURES_PER_METRE), len(TURN_ERRORS)))
    starts = np.flatnonzero(np.diff(travel // CONFIG.stretch_metres)) + 1
    for keys in np.split(np.arange(len(walls)), starts):
        bends = fourfold(np.outer(CURVATURES_PER_METRE, driven[keys]))
        turns = fourfold(np.outer(turned[keys], TURN_ERRORS))
        agreement += np.abs((bends * walls[keys]) @ turns)
    row, column = np.unravel_index(agreement.argmax(), agreement.shape)
    return CURVATURES_PER_METRE.item(row), TURN_ERRORS.item(column)


def _fit_scale(poses: Floats, scans: Scans, walls: Floats) -> float:
    """Return the true metres for each metre counted in `poses`, or 1 if the drive does not show it.

    The scale is the slope at which a range in `scans` falls as the robot drives towards a wall.
    `walls` is (rows,): the walls' direction near each pose, in radians modulo a right angle.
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
    residuals = ((nearing - scales[:, np.newaxis] * counted) / ranges).std(axis=1)
    is_one_wall = (residuals < 1.5 * noise_of(scans)) & (
        np.abs(scales - 1) < CONFIG.max_scale_error
    )
    if is_one_wall.any():
        is_one_wall &= np.abs(scales - np.median(scales[is_one_wall])) < CONFIG.max_scale_spread

    metres = is_one_wall.sum() * CONFIG.approach_metres / CONFIG.approach_overlap
    if metres < CONFIG.min_approach_metres:
        return 1.0
    return float(np.average(scales[is_one_wall], weights=precisions[is_one_wall]))


def _approaches(poses: Floats, scans: Scans, walls: Floats) -> tuple[Floats, Floats]:
    """Find the stretches on which the robot drove to or from a wall that one beam met squarely.

    `walls` is (rows,): the walls' direction near each pose, in radians modulo a right angle.
    Returns two arrays of shape (stretches, readings), in metres: the robot's position along the
    wall's normal according to `poses`, and the range that the beam read there.
    """
    travel, length = cumulative_motion(poses, 0.0), CONFIG.approach_metres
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
