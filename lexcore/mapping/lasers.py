"""Laser odometry: each scan is matched to a local map, made of the last few keyframes.

A keyframe is a scan that is kept, about every quarter of a metre. The wheels, or else the last
step, give a guess of each pose, and ICP corrects it. Where ICP fits poorly, a wider search follows.
A pose or a step is an array of x, y and a heading, in metres and radians.

A *cloud* is (points, 4): the x and y in metres of the surfaces that a scan hit, and their unit
normals. A `Match` holds the `pose` at which a cloud lies on the local map, and its `fit`, the share
of the cloud that then lies on it. It is `firm` if the surfaces fix the position in both directions.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.progress import Watcher
from lexcore.mapping.matching import PARTNER_METRES, Match, match, search
from lexcore.mapping.surfaces import gather, noise_of, trace
from lexcore.mapping.track import CELL, KEY_STEP, LEVER, LONGEST_STEP, LOST, Track, leaps, spaced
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
    long_pace_metres: float = 0.5  # Without odometry, scans this far apart are always searched for.
    fit_per_radian: float = 0.08  # What a turn must gain, since a corridor looks alike both ways.
    fit_per_pace: float = 0.03  # What a leap must gain, so that no passer-by is followed.
    sectors: int = 120  # Directions in which two scans' depths are compared.
    blind_scan_metres: float = 0.1  # The travel of a scan that neither a match nor wheels place.
    straight_metres: float = 2.0  # The prior: the wheels have driven so far without bending.


CONFIG = LaserConfig()
STEP_ERROR = np.diag([0.004, 0.004, 0.002]) ** 2
"""The covariance that even a perfect match has."""
ORIGIN = np.zeros(3)


class _Evidence(NamedTuple):
    """What is known of one step from a scan to the next."""

    information: Floats
    """(3, 3): the inverse covariance that its match gives."""
    spread: Floats
    """(3,): the standard deviations of its guess."""


NO_EVIDENCE = _Evidence(np.zeros((3, 3)), np.sqrt(LOST.diagonal()))


def follow_laser(recording: Recording, scans: Scans, watcher: Watcher | None = None) -> Track:
    """Follow a recording's laser `scans` by matching each to those before it.

    The track that is returned has a pose for every row, and each keyframe's cloud and uncertainty.
    With odometry, only keyframes are matched. Without it every scan is, and the guess is that the
    robot went on as before. `watcher` is told of the progress.
    """
    odometry, gaps = recording.poses, recording.gaps
    rays, noise = beam_rays(scans.layouts), noise_of(scans)
    rows: Ints = np.arange(len(recording))
    if odometry is not None:
        gaps = np.union1d(gaps, leaps(odometry, lever=0.0))
        rows = spaced(odometry, KEY_STEP, gaps)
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
    """The keyframes so far, of which there is room for `most`."""

    def __init__(self, most: int) -> None:
        self.rows: list[int] = []
        self.clouds: list[Floats] = []
        self.poses = np.empty((most, 3))
        self.starts = np.zeros(most + 1, np.int64)
        """Where each cloud would start, if they lay end to end."""

    def add(self, row: int, pose: Floats, cloud: Floats) -> None:
        """Keep the recording's scan `row`, whose `cloud` is in the frame of `pose`."""
        key = len(self.rows)
        self.rows.append(row)
        self.clouds.append(cloud)
        self.poses[key] = pose
        self.starts[key + 1] = self.starts[key] + len(cloud)

    def local_map(self) -> Floats:
        """Return one cloud of what the last few saw, in the track's frame."""
        end = len(self.rows)
        first = max(end - CONFIG.recent_keyframes, 0)
        points = np.concatenate(self.clouds[first:])
        starts = self.starts[first : end + 1] - self.starts[first]
        return gather(points, starts, self.poses[first:end], ORIGIN, CELL)


class _Tracker:
    """Places one scan after another, from the pose `start`. There are at most `scans` of them."""

    def __init__(self, start: Floats, scans: int) -> None:
        self._keys = _Keyframes(scans)
        self._local_map = np.empty((0, 4))
        self._key_pose, self._key_cloud = start, np.empty((0, 4))
        """The last keyframe's."""
        self._pose = start
        self._step = np.zeros(3)
        """A running mean of the steps, which is the guess where there is no odometry."""
        self._pace = LONGEST_STEP
        """The longest of the recent steps, in metres."""
        self._usual_fit = 0.7
        self._evidence: list[_Evidence] = []
        """Of the steps whose errors add up to that of the way since the last keyframe."""
        self._key_evidence: list[list[_Evidence]] = []
        self._blind = self._longest_blind = 0.0
        """Metres of travel since a match last fixed the position, and the most of that so far."""
        self._uncounted_turn, self._matched_metres = 0.0, CONFIG.straight_metres
        """Their ratio is the curvature by which unequal wheels bend a straight drive."""

    def place(self, row: int, cloud: Floats, odometry: Floats | None, after_gap: bool) -> Floats:
        """Return the pose of the next scan, which is the recording's `row` and traces `cloud`.

        `odometry` is the step to it as the wheels counted it. `after_gap` says that the recording
        has a break before it, so that this step may be wrong.
        """
        if not self._keys.rows:
            self._keep(row, cloud)
            return self._pose

        # Guess the step, and how far from that guess the robot may have got.
        step = self._step if odometry is None else odometry
        if after_gap and math.hypot(*step[:2]) > LONGEST_STEP:
            step = np.zeros(3)
        measured = odometry is not None and not after_gap
        ahead, aside, turn = step.tolist()
        if measured:
            bend = ahead * self._uncounted_turn / self._matched_metres
            step = np.array([ahead, aside, turn + bend])
            pace = 0.0
        else:
            pace = LONGEST_STEP if after_gap else self._pace + 0.01
        spread = _spread(step, measured)

        # Match from there. Where nothing fits, the guess stands.
        found = self._locate(cloud, step, spread, pace)
        poor = found.fit < CONFIG.poor_fit_share * self._usual_fit
        self._usual_fit += 0.1 * (found.fit - self._usual_fit)
        if found.fit < CONFIG.min_fit:
            found = _unmatched(compose(self._pose, step))
        if measured and found.firm and ahead > 0:
            self._uncounted_turn += float(wrap(found.pose.item(2) - self._pose.item(2) - turn))
            self._matched_metres += ahead
        self._move(found, spread, measured)
        usable = len(cloud) >= CONFIG.min_points
        if poor and usable and not measured and not self._continues(cloud, found):
            self._evidence = [NO_EVIDENCE]

        # With odometry, only keyframes come here.
        if odometry is not None or (usable and (poor or self._past_keyframe())):
            self._keep(row, cloud)
        return self._pose

    def track(self, path: Floats) -> Track:
        """Return the finished track. `path` has a pose for every row of the recording."""
        keys = self._keys
        starts = keys.starts[: len(keys.rows) + 1]
        points = np.concatenate(keys.clouds)
        covariances = _covariances(self._key_evidence) + STEP_ERROR
        rows, span = np.array(keys.rows), CONFIG.span_metres
        return Track(path, rows, points, starts, covariances, span, self._longest_blind)

    def _locate(self, cloud: Floats, step: Floats, spread: Floats, pace: float) -> Match:
        """Match a cloud from the guessed `step` or, if that fits poorly, find a clearly better one.

        `spread` holds the guess's standard deviations. `pace` is how many metres the robot may have
        gone, or 0 if the wheels measured the step.
        """
        guess = compose(self._pose, step)
        if min(len(cloud), len(self._local_map)) < CONFIG.min_points:
            return _unmatched(guess)
        if pace:
            spread = spread * [0.2, 0.2, 1]
        best = match(cloud, self._local_map, guess, spread)
        if best.fit >= CONFIG.poor_fit_share * self._usual_fit and pace < CONFIG.long_pace_metres:
            return best

        def merit(found: Match) -> float:
            """Return a match's fit, less what speaks against it."""
            through = self._seen_through(cloud, found.pose)
            turn = math.fabs(relative(self._pose, found.pose)[2])
            metres = math.dist(found.pose[:2], guess[:2])
            leap = min(CONFIG.fit_per_pace * metres / pace, 0.2) if pace else 0
            return found.fit - through - CONFIG.fit_per_radian * turn - leap

        def better(best: Match, metres: float, radians: float, margin: float) -> Match:
            """Search so far around the guess for a match whose merit beats `best` by `margin`."""
            others = [m for m in search(cloud, self._local_map, guess, metres, radians) if m.firm]
            other = max(others, key=merit, default=best)
            return other if merit(other) > merit(best) + margin else best

        # Some odometers count backing up as driving on, so the window holds that too.
        metres = 0.4 + 2 * max(min(math.hypot(*step[:2]), 0.5), min(pace, LONGEST_STEP / 2))
        best = better(best, metres, 0.4 + pace, 0.1)
        if pace and best.fit < 2 * CONFIG.min_fit:
            margin = 0.1 if pace > CONFIG.long_pace_metres else 0.2
            best = better(best, max(metres, LONGEST_STEP / 2), math.pi, margin)
        return best

    def _move(self, found: Match, spread: Floats, measured: bool) -> None:
        """Go to the match `found`, and note how well the step there is known.

        `spread` holds the guess's standard deviations, and `measured` says that the wheels gave it.
        """
        ahead, aside, turn = relative(self._pose, found.pose).tolist()
        self._pose = found.pose
        metres = math.hypot(ahead, aside)
        # Where scans come fast, one step says less of the speed than the last few do.
        gain = min(0.2 + self._pace, 1)
        x, y, _ = self._step.tolist()
        self._step = np.array([x + gain * (ahead - x), y + gain * (aside - y), turn])
        self._pace = max(0.9 * self._pace, metres)
        if found.firm:  # The match is to the keyframes, so the scans since do not matter.
            self._evidence = []
            self._blind = 0.0
        else:
            self._blind += metres if measured else max(metres, CONFIG.blind_scan_metres)
        self._evidence.append(_Evidence(found.information, spread))
        self._longest_blind = max(self._longest_blind, self._blind)

    def _past_keyframe(self) -> bool:
        """Whether the robot has moved or turned enough for a new keyframe."""
        x, y, turn = relative(self._key_pose, self._pose)
        return math.hypot(x, y, LEVER * turn) > KEY_STEP

    def _continues(self, cloud: Floats, found: Match) -> bool:
        """Whether a poor match is still of the same place, when no odometry says so."""
        return found.fit - self._seen_through(cloud, found.pose) > self._usual_fit / 3

    def _seen_through(self, cloud: Floats, pose: Floats) -> float:
        """Return how much a cloud at `pose` and the last keyframe see through each other."""
        return seen_through(cloud, self._key_cloud, relative(self._key_pose, pose))

    def _keep(self, row: int, cloud: Floats) -> None:
        """Make the scan `row`, which traces `cloud` from the present pose, a keyframe."""
        self._keys.add(row, self._pose, cloud)
        self._key_pose, self._key_cloud = self._pose, cloud
        self._key_evidence.append(self._evidence)
        self._evidence = []
        self._local_map = self._keys.local_map()


def _unmatched(guess: Floats) -> Match:
    """Return a match that leaves the pose at `guess`, and adds nothing to what is known of it."""
    return Match(guess, 0.0, np.zeros((3, 3)), False)


def _spread(step: Floats, measured: bool) -> Floats:
    """Return the standard deviations of a guessed step. They are less if the wheels measured it."""
    ahead, aside, turn = step.tolist()
    metres = math.hypot(ahead, aside)
    if not measured:
        return np.array([0.1 + 2 * metres] * 2 + [0.2])
    return np.array([0.02 + 0.1 * metres] * 2 + [0.02 + 0.1 * abs(turn) + 0.05 * metres])


def _covariances(evidence: list[list[_Evidence]]) -> Floats:
    """Return (keyframes, 3, 3): for each keyframe, the summed covariances of the steps to it.

    `evidence` has a list for each keyframe, with what is known of each of those steps.
    """
    covariances = np.zeros((len(evidence), 3, 3))
    steps = [step for steps in evidence for step in steps]
    if steps:
        information, spread = map(np.array, zip(*steps, strict=True))
        keys = np.arange(len(evidence)).repeat([len(steps) for steps in evidence])
        prior = spread[:, np.newaxis] ** -2 * np.eye(3)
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
    """Return the sector around the origin in which each point x + iy lies."""
    turns = np.angle(points) / math.tau % 1
    return np.asarray((turns * CONFIG.sectors).astype(np.int64) % CONFIG.sectors)
