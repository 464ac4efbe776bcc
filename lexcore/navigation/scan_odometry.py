"""Where a robot with a scanner is: scan matching as odometry, and its wheels' errors on the side.

Every 0.2 m, a scan is matched to all surfaces seen so far, by point-to-line ICP. Between matches
the wheels carry the pose on. Each match also shows how the robot truly moved while the wheels
counted a step, so recursive least squares fits the `Calibration` to those pairs.

A pose is x and y in metres and a heading in radians. An `observation` has a time in seconds, a
range in metres for each beam and, for a spinning lidar, the age of each range. A `Calibration` has
a (3, 2) matrix that turns counted metres and radians into the true step ahead, leftward and round.
"""

import math
from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore._utils.jit import kernel
from lexcore.mapping.matching import match
from lexcore.mapping.surfaces import thinned, trace
from lexcore.motion.deskew import deskewed_rays
from lexcore.motion.directions import common_directions
from lexcore.motion.poses import Pose, beam_rays, placed
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.grid import SIDE, index
from lexcore.robot import Observation, RangeSensor


@dataclass(frozen=True)
class ScanConfig:
    """The thresholds for matching scans, and for calibrating the wheels by them."""

    key_metres: float = 0.18  # A scan is matched and drawn after so much travel,
    key_radians: float = 0.35  # or so much turning,
    key_seconds: float = 1.1  # or so long, so that a person who has passed is rubbed out.
    range_noise: float = 0.006  # As a share of a range.
    cloud_metres: float = 0.15  # Between the points of a scan that are matched.
    min_points: int = 8
    min_fit: float = 0.3  # The share of a scan that must lie on known surfaces.
    guess_error: tuple[float, ...] = (0.04, 0.04, 0.06)  # Of the wheels' step: metres and radians.
    match_error: float = 0.01  # Of a matched step, in metres and radians.
    max_surprise: float = 0.12  # A step that is off by more was a slip, and teaches nothing.
    wear: float = 1e-6  # The variance by which the wheels' errors may change in a step.
    told_radians: float = math.radians(25)  # How far off a told direction of the walls may be.


CONFIG = ScanConfig()
SURFACE_REACH = 7.0
"""Metres. Further off, hits lie too far apart to give a surface a good normal."""
MAX_POINTS = 1 << 16


class ScanOdometry:
    """Tracks a scanner's pose, in the frame of the robot at its first observation."""

    def __init__(self, sensor: RangeSensor, calibration: Calibration) -> None:
        self.sensor_pose: Pose = (0.0, 0.0, 0.0)
        """The frame in which the beams are given. It is off the body's as the scanner is."""
        self.rays = beam_rays(sensor.beams)
        """(beams, 4): the latest keyframe's beams in that frame, with the sweep undone."""
        self.start_heading = 0.0
        """The heading at the start. Matching never finds it to have been otherwise."""
        self._mounted_rays = self.rays
        self._model, self._covariance = calibration.model.copy(), np.diag(calibration.variances)
        self._points, self._count = np.empty((MAX_POINTS, 4)), 0
        self._taken = np.zeros((SIDE // 2, SIDE // 2), np.uint8)
        self._since_key = np.zeros(2)  # Counted metres and radians.
        self._key_time = -math.inf

    @property
    def calibration(self) -> Calibration:
        """A copy of the wheels' errors, as they have been estimated so far."""
        return Calibration(self._model.copy(), self._covariance.diagonal().copy())

    @property
    def pose(self) -> Pose:
        """The pose of the robot's body, which differs from that of an off-centre scanner."""
        (ahead, turn_ahead), (leftward, turn_leftward), (_, turn) = self._model.tolist()
        to_body = (-turn_leftward / turn, turn_ahead / turn, math.atan2(leftward, ahead))
        return placed(self.sensor_pose, to_body)

    def update(self, observation: Observation, forward: float, turn: float, seconds: float) -> bool:
        """Move the pose by a step of the wheels, and say whether this scan became a keyframe.

        The wheels counted `forward` metres and `turn` radians in so many `seconds`. If the
        observation has `ages`, (beams,), they are the seconds since each range was measured.
        """
        step = self._model @ (forward, turn)
        self.sensor_pose = _along_arc(self.sensor_pose, *step.tolist())
        self._since_key += (forward, turn)
        metres, radians = self._since_key.tolist()
        is_due = observation.time - self._key_time >= CONFIG.key_seconds
        if not (is_due or abs(metres) >= CONFIG.key_metres or abs(radians) >= CONFIG.key_radians):
            return False

        if observation.ages is not None and seconds > 0:
            self.rays = deskewed_rays(self._mounted_rays, observation.ages, step / seconds)
        cloud, _ = trace(self.rays, observation.ranges, CONFIG.range_noise, False, 0.0)
        self._match(thinned(cloud, CONFIG.cloud_metres))
        self._count = _remember(cloud, self.sensor_pose, self._taken, self._points, self._count)
        self._since_key[:], self._key_time = 0.0, observation.time
        return True

    def find_walls(self, expected: float | None) -> list[tuple[float, float]]:
        """Return the walls' likely directions in radians, each with the nats against it.

        The likeliest comes first. `expected` is the direction that the robot was told, if any.
        """
        if not self._count:
            return [(expected or 0.0, 0.0)]
        normals = np.arctan2(self._points[: self._count, 3], self._points[: self._count, 2])
        return common_directions(normals, expected, CONFIG.told_radians)

    def _match(self, cloud: Floats) -> None:
        """Match a scan to the known surfaces, and correct the pose and calibration by it.

        `cloud` is (points, 4): x and y in metres from the scanner, and a unit normal.
        """
        if len(cloud) < CONFIG.min_points or not self._count:
            return
        guess = np.array(self.sensor_pose)
        found = match(cloud, self._points[: self._count], guess, np.array(CONFIG.guess_error))
        if found.fit < CONFIG.min_fit:
            return
        east, north, turn = (found.pose - guess).tolist()
        cos, sin = math.cos(guess[2]), math.sin(guess[2])
        surprise = np.array([cos * east + sin * north, cos * north - sin * east, turn])
        self.sensor_pose = (guess[0] + east, guess[1] + north, guess[2] + turn)
        if np.abs(surprise).max() < CONFIG.max_surprise:
            self._calibrate(surprise)

    def _calibrate(self, surprise: Floats) -> None:
        """Update the model of the wheels by one step of recursive least squares.

        `surprise` is the matched step less the predicted one: metres ahead, metres left and
        radians.
        """
        spread = self._covariance @ self._since_key
        gain = spread / (self._since_key @ spread + CONFIG.match_error**2)
        self._model += surprise[:, np.newaxis] * gain
        self._covariance += CONFIG.wear * np.eye(2) - gain[:, np.newaxis] * spread


def _along_arc(pose: Pose, ahead: float, leftward: float, turn: float) -> Pose:
    """Return the pose after a short step in metres, with a steady `turn` of so many radians."""
    x, y, _ = placed((pose[0], pose[1], pose[2] + turn / 2), (ahead, leftward, 0.0))
    return x, y, pose[2] + turn


@kernel()
def _remember(cloud: Floats, pose: Pose, taken: Array, points: Floats, count: int) -> int:
    """Add a cloud to the first `count` of `points`, and give their new count.

    A square of two cells keeps only its first point for each quarter of the directions.

    `taken` has a bit for each of those. `cloud` and `points` are (n, 4): x and y in metres, and a
    unit normal. `cloud` is in the frame `pose`, and `points` in that of the grid.
    """
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for n in range(len(cloud)):
        if math.hypot(cloud[n, 0], cloud[n, 1]) > SURFACE_REACH or count == len(points):
            continue
        x = pose[0] + cos * cloud[n, 0] - sin * cloud[n, 1]
        y = pose[1] + sin * cloud[n, 0] + cos * cloud[n, 1]
        normal_x, normal_y = (
            cos * cloud[n, 2] - sin * cloud[n, 3],
            sin * cloud[n, 2] + cos * cloud[n, 3],
        )
        quarter = 1 << (2 * (normal_x > normal_y) + (normal_x > -normal_y))
        i, j = int(index(x)) // 2, int(index(y)) // 2
        if not taken[i, j] & quarter:
            taken[i, j] |= quarter
            points[count, 0], points[count, 1] = x, y
            points[count, 2], points[count, 3] = normal_x, normal_y
            count += 1
    return count
