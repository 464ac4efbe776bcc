"""Laser odometry: each scan is matched to a local map, made of the last few keyframes.

A keyframe is a scan that is kept, about every quarter of a metre. The wheels, or else the last
step, give a guess of each pose, and ICP corrects it. Where ICP fits poorly, a wider search follows.
A pose or a step is an array of x, y and a heading, in metres and radians.

A *cloud* is (points, 4): the x and y in metres of the surfaces that a scan hit, and their unit
normals. A `Match` holds the `pose` at which a cloud lies on the local map, and its `fit`, the share
of the cloud that then lies on it. It is `firm` if the surfaces fix the position in both directions.

A match's `information` is the (3, 3) inverse covariance of its pose. `deviations` are the three
standard deviations of a guessed step: metres ahead, metres aside, and radians. A `recording` holds
a robot's odometry, if any, and its `scans`: the ranges in metres of each row, and the pose of each
beam on the robot.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.progress import Watcher
from lexcore.mapping.hough import search
from lexcore.mapping.matching import PARTNER_METRES, Match, match
from lexcore.mapping.surfaces import gather, noise_of, trace
from lexcore.mapping.track import (
    CLOUD_CELL_METRES,
    KEY_STEP_METRES,
    LOST_COVARIANCE,
    MAX_STEP_METRES,
    METRES_PER_RADIAN,
    Track,
    leaps,
    spaced,
)
from lexcore.motion.poses import beam_rays, compose, pinned, relative, wrap
from lexcore.recording import Recording, Scans


@dataclass(frozen=True)
class LaserConfig:
    """The thresholds of laser odometry. A fit is the share of a scan that lies on the local map."""

    recent_keyframes: int = 20  # So many make up the local map.
    span_metres: float = 1.5  # The scans within so much travel of a keyframe show its place.
    min_points: int = 8  # A cloud with fewer is not matched.
    min_fit: float = 0.25  # Below this a match is dropped, and the guess stands.
    poor_fit_share: float = 0.8  # Below this share of the usual fit, other guesses are tried.
    long_step_metres: float = 0.5  # Without odometry, scans this far apart are always searched for.
    fit_per_radian: float = 0.08  # What a turn must gain, since a corridor looks alike both ways.
    fit_per_step: float = 0.03  # What a leap must gain, so that no passer-by is followed.
    sectors: int = 120  # Directions in which two scans' depths are compared.
    blind_scan_metres: float = 0.1  # The travel of a scan that neither a match nor wheels place.
    straight_metres: float = 2.0  # The prior: the wheels have driven so far without bending.


CONFIG = LaserConfig()
STEP_ERROR = np.diag([0.004, 0.004, 0.002]) ** 2
"""The covariance that even a perfect match has."""
ORIGIN = np.zeros(3)


class _StepEvidence(NamedTuple):
    """What is known of one step from a scan to the next."""

    information: Floats
    """(3, 3): the inverse covariance that its match gives."""
    deviations: Floats
    """(3,): the standard deviations of its guess."""


NO_EVIDENCE = _StepEvidence(np.zeros((3, 3)), np.sqrt(LOST_COVARIANCE.diagonal()))


def follow_laser(recording: Recording, scans: Scans, watcher: Watcher | None = None) -> Track:
    """Follow a recording's laser `scans` by matching each to those before it.

    The track that is returned has a pose for every row, and each keyframe's cloud and uncertainty.
    With odometry, only keyframes are matched. Without it every scan is, and the guess is that the
    robot went on as before. `watcher` is told of the progress.
    """
    odometry, gaps = recording.poses, recording.gaps
    rays = beam_rays(scans.layouts)
    noise = noise_of(scans)
    rows: Ints = np.arange(len(recording))
    if odometry is not None:
        gaps = np.union1d(gaps, leaps(odometry, lever=0.0))
        rows = spaced(odometry, KEY_STEP_METRES, gaps)
        steps = relative(odometry[np.roll(rows, 1)], odometry[rows])
    after_gap = np.isin(rows, gaps)
    poses = np.zeros((len(rows), 3))
    tracker = _Tracker(np.zeros(3) if odometry is None else odometry[0], len(rows))
    for start, stop in progress.slices("matching scans", len(rows), 64, watcher):
        for n, row in enumerate(rows[start:stop], start):
            cloud, _ = trace(rays[scans.layout[row]], scans.ranges[row], noise, False, 0.0)
            step = None if odometry is None else steps[n]
            poses[n] = tracker.place(row, cloud, step, after_gap[n])
    if odometry is not None:
        poses = pinned(odometry, rows, poses)
    return tracker.track(poses)


class _Keyframes:
    """The keyframes so far: their rows, clouds and poses. `most` is how many there is room for."""

    def __init__(self, most: int) -> None:
        self.rows: list[int] = []
        self.clouds: list[Floats] = []
        self.poses = np.empty((most, 3))
        self.starts = np.zeros(most + 1, np.int64)
        """Where each cloud would start, if they lay end to end."""

    def add(self, row: int, pose: Floats, cloud: Floats) -> None:
        """Append a keyframe: the scan in the recording's `row`, taken at `pose`, which saw `cloud`.

        `pose` is in the track's frame, and `cloud` is in the frame of `pose`.
        """
        key = len(self.rows)
        self.rows.append(row)
        self.clouds.append(cloud)
        self.poses[key] = pose
        self.starts[key + 1] = self.starts[key] + len(cloud)

    def local_map(self) -> Floats:
        """Return one thinned cloud of what the latest keyframes saw, in the track's frame."""
        end = len(self.rows)
        first = max(end - CONFIG.recent_keyframes, 0)
        points = np.concatenate(self.clouds[first:])
        starts = self.starts[first : end + 1] - self.starts[first]
        return gather(points, starts, self.poses[first:end], ORIGIN, CLOUD_CELL_METRES)


class _Tracker:
    """Finds the pose of one scan after another, and keeps some of the scans as keyframes.

    `start` is the pose of the first scan, and `scans` is the most scans that it will be given.
    """

    def __init__(self, start: Floats, scans: int) -> None:
        self._keys = _Keyframes(scans)
        self._local_map = np.empty((0, 4))
        self._key_pose, self._key_cloud = start, np.empty((0, 4))
        """The pose and the cloud of the last keyframe."""
        self._pose = start
        self._step = np.zeros(3)
        """A running mean of the steps, which is the guess where there is no odometry."""
        self._recent_step_metres = MAX_STEP_METRES
        """The longest of the recent steps, in metres."""
        self._usual_fit = 0.7
        """A running mean of the matches' fits."""
        self._evidence: list[_StepEvidence] = []
        """Of the steps whose errors add up to that of the way since the last keyframe."""
        self._key_evidence: list[list[_StepEvidence]] = []
        self._blind_metres = self._longest_blind_metres = 0.0
        """Metres of travel since a match last fixed the position, and the most of that so far."""
        self._uncounted_turn, self._matched_metres = 0.0, CONFIG.straight_metres
        """Their ratio is the curvature by which unequal wheels bend a straight drive."""

    def place(self, row: int, cloud: Floats, odometry: Floats | None, after_gap: bool) -> Floats:
        """Return the pose of the next scan, and keep the scan as a keyframe if one is due.

        The scan is the recording's `row`, and `cloud` has its surface points, in the robot's frame.
        `odometry` is the step from the previous scan as the wheels counted it, or None if there is
        no odometry. `after_gap` says that the recording has a break before this row, so that the
        step may be wrong.
        """
        if not self._keys.rows:
            self._add_keyframe(row, cloud)
            return self._pose

        # Guess the step, and how far from that guess the robot may have got.
        step = self._step if odometry is None else odometry
        if after_gap and math.hypot(*step[:2]) > MAX_STEP_METRES:
            step = np.zeros(3)
        measured = odometry is not None and not after_gap
        ahead, aside, turn = step.tolist()
        if measured:
            bend = ahead * self._uncounted_turn / self._matched_metres
            step = np.array([ahead, aside, turn + bend])
            max_metres = 0.0
        else:
            max_metres = MAX_STEP_METRES if after_gap else self._recent_step_metres + 0.01
        deviations = _guess_deviations(step, measured)

        # Match from there. Where nothing fits, the guess stands.
        found = self._locate(cloud, step, deviations, max_metres)
        poor = found.fit < CONFIG.poor_fit_share * self._usual_fit
        self._usual_fit += 0.1 * (found.fit - self._usual_fit)
        if found.fit < CONFIG.min_fit:
            found = _unmatched(compose(self._pose, step))
        if measured and found.firm and ahead > 0:
            self._uncounted_turn += float(wrap(found.pose.item(2) - self._pose.item(2) - turn))
            self._matched_metres += ahead
        self._move(found, deviations, measured)
        usable = len(cloud) >= CONFIG.min_points
        if poor and usable and not measured and not self._is_same_place(cloud, found):
            self._evidence = [NO_EVIDENCE]

        # With odometry, only keyframes come here.
        if odometry is not None or (usable and (poor or self._past_keyframe())):
            self._add_keyframe(row, cloud)
        return self._pose

    def track(self, path: Floats) -> Track:
        """Return the finished `Track`: `path`, and the keyframes' rows, clouds and covariances.

        `path` is (rows, 3), with a pose for every row of the recording.
        """
        keys = self._keys
        starts = keys.starts[: len(keys.rows) + 1]
        points = np.concatenate(keys.clouds)
        covariances = _covariances(self._key_evidence) + STEP_ERROR
        rows = np.array(keys.rows)
        span = CONFIG.span_metres
        return Track(path, rows, points, starts, covariances, span, self._longest_blind_metres)

    def _locate(self, cloud: Floats, step: Floats, deviations: Floats, max_metres: float) -> Match:
        """Return the best match of a scan's `cloud` to the local map.

        ICP starts from the present pose moved by the guessed `step`. If that fits poorly, or the
        step may be long, a wider search looks for a clearly better match. `deviations` are those of
        the guess. `max_metres` is how far the robot may have gone, or 0 if the wheels measured the
        step. With too few points, the guess is returned with a fit of 0.
        """
        guess = compose(self._pose, step)
        if min(len(cloud), len(self._local_map)) < CONFIG.min_points:
            return _unmatched(guess)
        if max_metres:
            deviations = deviations * [0.2, 0.2, 1]
        best = match(cloud, self._local_map, guess, deviations)
        if (
            best.fit >= CONFIG.poor_fit_share * self._usual_fit
            and max_metres < CONFIG.long_step_metres
        ):
            return best

        def score(found: Match) -> float:
            """Return the fit of the match `found`, less three penalties. A higher score is better.

            The penalties are for points where the other scan saw free floor, for the turn from the
            present pose, and, without wheels, for the distance from the guess.
            """
            through = self._seen_through(cloud, found.pose)
            turn = math.fabs(relative(self._pose, found.pose)[2])
            metres = math.dist(found.pose[:2], guess[:2])
            leap = min(CONFIG.fit_per_step * metres / max_metres, 0.2) if max_metres else 0
            return found.fit - through - CONFIG.fit_per_radian * turn - leap

        def better(best: Match, metres: float, radians: float, margin: float) -> Match:
            """Search within `metres` and `radians` of the guess, and return the match to keep.

            That is the highest-scoring firm match if its `score` beats that of `best` by more than
            `margin`, and otherwise `best`.
            """
            others = [m for m in search(cloud, self._local_map, guess, metres, radians) if m.firm]
            other = max(others, key=score, default=best)
            return other if score(other) > score(best) + margin else best

        # Some odometers count backing up as driving on, so the window holds that too.
        metres = 0.4 + 2 * max(
            min(math.hypot(*step[:2]), 0.5), min(max_metres, MAX_STEP_METRES / 2)
        )
        best = better(best, metres, 0.4 + max_metres, 0.1)
        if max_metres and best.fit < 2 * CONFIG.min_fit:
            margin = 0.1 if max_metres > CONFIG.long_step_metres else 0.2
            best = better(best, max(metres, MAX_STEP_METRES / 2), math.pi, margin)
        return best

    def _move(self, found: Match, deviations: Floats, measured: bool) -> None:
        """Take the pose of the match `found` as the present one, and record the step to it.

        This updates the running mean of the steps, the travel without a firm match, and the
        evidence for the step's covariance. `deviations` are those of the guessed step, and
        `measured` says that the wheels gave that guess.
        """
        ahead, aside, turn = relative(self._pose, found.pose).tolist()
        self._pose = found.pose
        metres = math.hypot(ahead, aside)
        # Where scans come fast, one step says less of the speed than the last few do.
        gain = min(0.2 + self._recent_step_metres, 1)
        x, y, _ = self._step.tolist()
        self._step = np.array([x + gain * (ahead - x), y + gain * (aside - y), turn])
        self._recent_step_metres = max(0.9 * self._recent_step_metres, metres)
        if found.firm:  # The match is to the keyframes, so the scans since do not matter.
            self._evidence = []
            self._blind_metres = 0.0
        else:
            self._blind_metres += metres if measured else max(metres, CONFIG.blind_scan_metres)
        self._evidence.append(_StepEvidence(found.information, deviations))
        self._longest_blind_metres = max(self._longest_blind_metres, self._blind_metres)

    def _past_keyframe(self) -> bool:
        """Whether the robot has moved or turned enough for a new keyframe."""
        x, y, turn = relative(self._key_pose, self._pose)
        return math.hypot(x, y, METRES_PER_RADIAN * turn) > KEY_STEP_METRES

    def _is_same_place(self, cloud: Floats, found: Match) -> bool:
        """Return whether a poorly fitting scan still shows the place of the last keyframe.

        `found` is the match of the scan's `cloud`. Its fit, less the share of points that are seen
        through, must exceed a third of the usual fit. This is asked only where there is no
        odometry.
        """
        return found.fit - self._seen_through(cloud, found.pose) > self._usual_fit / 3

    def _seen_through(self, cloud: Floats, pose: Floats) -> float:
        """Return the share of points on which a scan and the last keyframe contradict each other.

        A point counts if it lies where the other saw free floor. `cloud` is the scan's, and `pose`
        is where the scan was taken, in the track's frame.
        """
        return seen_through(cloud, self._key_cloud, relative(self._key_pose, pose))

    def _add_keyframe(self, row: int, cloud: Floats) -> None:
        """Make the scan in the recording's `row` a keyframe, and rebuild the local map.

        `cloud` has its surface points, as seen from the present pose.
        """
        self._keys.add(row, self._pose, cloud)
        self._key_pose, self._key_cloud = self._pose, cloud
        self._key_evidence.append(self._evidence)
        self._evidence = []
        self._local_map = self._keys.local_map()


def _unmatched(guess: Floats) -> Match:
    """Return a match that leaves the pose at `guess`, and adds nothing to what is known of it."""
    return Match(guess, 0.0, np.zeros((3, 3)), False)


def _guess_deviations(step: Floats, measured: bool) -> Floats:
    """Return the (3,) standard deviations of a guessed `step`, in metres, metres and radians.

    They grow with the step's length, and are smaller if the wheels `measured` it.
    """
    ahead, aside, turn = step.tolist()
    metres = math.hypot(ahead, aside)
    if not measured:
        return np.array([0.1 + 2 * metres] * 2 + [0.2])
    return np.array([0.02 + 0.1 * metres] * 2 + [0.02 + 0.1 * abs(turn) + 0.05 * metres])


def _covariances(evidence: list[list[_StepEvidence]]) -> Floats:
    """Return (keyframes, 3, 3): for each keyframe, the summed covariances of the steps to it.

    `evidence` has a list for each keyframe, with what is known of each of those steps.
    """
    covariances = np.zeros((len(evidence), 3, 3))
    steps = [step for steps in evidence for step in steps]
    if steps:
        information, deviations = map(np.array, zip(*steps, strict=True))
        keys = np.arange(len(evidence)).repeat([len(steps) for steps in evidence])
        prior = deviations[:, np.newaxis] ** -2 * np.eye(3)
        np.add.at(covariances, keys, np.linalg.inv(information + prior))
    return covariances


def seen_through(cloud: Floats, other: Floats, pose: Floats) -> float:
    """Return the share of two scans' points that lie where the other scan saw free floor.

    Each cloud is in its own scan's frame, and `pose` is that of `cloud` in the frame of `other`.
    """
    # As complex numbers, points are turned by multiplying.
    own, others = cloud[:, :2] @ [1, 1j], other[:, :2] @ [1, 1j]
    place, turn = complex(*pose[:2]), np.exp(1j * pose[2])
    through = 0
    for seen, points in ((others, own * turn + place), (own, (others - place) / turn)):
        depth = np.full(CONFIG.sectors, np.inf)
        np.minimum.at(depth, _sectors(seen), np.abs(seen))
        beyond = depth[_sectors(points)] - np.abs(points)
        through += int(np.count_nonzero((beyond > PARTNER_METRES) & (beyond < np.inf)))
    return 2 * through / (len(own) + len(others))


def _sectors(points: Floats) -> Ints:
    """Return the number of the angular sector around the origin in which each of `points` lies.

    `points` is a 1-D array of complex numbers x + iy. `CONFIG.sectors` equal sectors make a turn.
    """
    turns = np.angle(points) / math.tau % 1
    return np.asarray((turns * CONFIG.sectors).astype(np.int64) % CONFIG.sectors)
