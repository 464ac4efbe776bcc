"""Where one ROS frame lies in another at the moment of each scan.

This follows ROS's tf: frames form a tree, in which each has a track of poses in its parent. Between
two messages, positions and quaternions are interpolated linearly.

A moment is a row of two times in nanoseconds: a message's stamp, and its arrival at the recorder.
Arrays of moments have shape (rows, 2). A pose is x, y and z in metres and a quaternion (x, y, z,
w), or else a 4×4 homogeneous matrix.

A `message` is a decoded ROS message, whose header is flattened into `sec`, `nanosec` and `frame`.
Frames are given by their names. A track is the series of one frame's poses in another. A static
transform, from the topic /tf_static, holds at all times.
"""

from array import array
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from lexcore._utils.arrays import Array, Floats, Ints
from lexcore.errors import LexcoreError, ReadOption
from lexcore.io.logs.scans import flat_poses, steps_that_jump

SECOND = 10**9
"""In nanoseconds."""
MAX_LATENCY_NS = SECOND // 2
"""Stamps that seem to be later or earlier than this come from another clock."""
MIN_FLIP = 0.1
"""Metres or radians from which a pose that goes to and fro is no noise."""
MAX_SWAY_METRES = 0.3
"""How far one part of a robot may shift on another."""


def stamp_of(message: Any) -> int:
    """Return the time in a message's header, in nanoseconds by its publisher's clock."""
    return int(message.sec * SECOND + message.nanosec)


def frame_name(text: str) -> str:
    """Return a frame's name without the leading slash that ROS 1 allows."""
    return text.lstrip("/")


class Track:
    """The poses of one frame in another, as they arrived. `name` describes it in messages."""

    def __init__(self, name: str) -> None:
        """Start with no poses. `name` describes the track in messages, as in "of laser in odom"."""
        self.name = name
        self._moments = array("q")
        self._poses = array("d")

    def add(self, arrival: int, message: Any) -> None:
        """Keep the pose in a `message`, whose `arrival` is in nanoseconds."""
        self._moments.extend((stamp_of(message), arrival))
        self._poses.fromlist(message.pose.tolist())

    @cached_property
    def _finite_poses(self) -> tuple[Ints, Floats]:
        """The moments, (rows, 2), and poses, (rows, 7), of the messages whose pose is finite."""
        poses = np.array(self._poses).reshape(-1, 7)
        finite = (np.abs(poses) < 1e12).all(axis=1)
        return np.array(self._moments).reshape(-1, 2)[finite], poses[finite]

    @property
    def moments(self) -> Ints:
        """The stamp and arrival of each finite pose, in nanoseconds: shape (rows, 2)."""
        return self._finite_poses[0]

    @property
    def moves(self) -> bool:
        """Whether the pose ever changes."""
        poses = self._finite_poses[1]
        return bool((poses != poses[:1]).any())

    @property
    def travels(self) -> bool:
        """Whether the frame's x or y ever differs from its first by more than `MAX_SWAY_METRES`.

        A robot does so in the world, and a sensor that only turns or shakes on its robot does not.
        """
        places = self._finite_poses[1][:, :2]
        return bool((np.abs(places - places[:1]) > MAX_SWAY_METRES).any())

    def at(self, moments: Ints, is_static: bool = False) -> Floats:
        """Return the pose at each of the `moments`: (moments, 4, 4), NaN where the track has none.

        If the track `is_static`, its last pose holds at all times. Otherwise poses are interpolated
        by stamps if those can be trusted, and else by times of arrival.

        A track that jumps to and fro, as when two nodes publish it, is refused.
        """
        own, poses = self._finite_poses
        if not len(poses):
            return np.full((len(moments), 4, 4), np.nan)
        if is_static or not self.moves:
            return np.broadcast_to(_matrices(poses[-1:]), (len(moments), 4, 4))
        is_skewed = bool(clock_skew(own, moments))
        clock = 0 if _stamps_are_usable(own[:, 0], moments[:, 0]) and not is_skewed else 1
        order = np.argsort(own[:, clock], kind="stable")
        flat = flat_poses(poses[order])
        if _goes_to_and_fro(flat):
            raise LexcoreError(
                f"two nodes seem to publish the pose {self.name}, which jumps to and fro; take "
                "another with ",
                ReadOption("pose_source"),
                ", or the scans alone with ",
                ReadOption("pose_source", "none"),
            )
        if np.array_equal(own[:, 0], moments[:, 0]):
            return _matrices(poses)
        found = _interpolated(own[order, clock], poses[order], flat, moments[:, clock])
        if not is_skewed:
            matched, rows = _same_stamp(own, moments)
            found[matched] = poses[rows]
        return _matrices(found)


class Tree:
    """The frames of /tf and /tf_static, each with the track of its poses in its parent."""

    def __init__(self) -> None:
        """Start with no frames. A link is a pair of names: a child frame, and its parent."""
        self._links: dict[tuple[str, str], Track] = {}
        self._static_links: set[tuple[str, str]] = set()
        self._parents: dict[str, str] = {}

    def add(self, topic: str, arrival: int, message: Any) -> None:
        """Keep the transforms in a tf `message` from `topic`. Its `arrival` is in nanoseconds."""
        for each in message.transforms:
            child = frame_name(each.child)
            parent = frame_name(each.frame)
            link = child, parent
            if link not in self._links:
                self._links[link] = Track(f"of {child} in {parent}")
                self._parents.setdefault(child, parent)
                if topic.endswith("tf_static"):
                    self._static_links.add(link)
            self._links[link].add(arrival, each)

    @property
    def frames(self) -> list[str]:
        """The names of the frames that have a parent."""
        return list(self._parents)

    def ancestry(self, frame: str) -> list[str]:
        """Return `frame`, its parent, and so on up to the root."""
        line: dict[str, None] = {}
        while frame not in line:  # This ends at the root, or where a faulty tree has a loop.
            line[frame] = None
            frame = self._parents.get(frame, frame)
        return list(line)

    def moves(self, frame: str) -> bool:
        """Return whether `frame` moves in its parent."""
        link = frame, self._parents.get(frame, "")
        return link in self._links and link not in self._static_links and self._links[link].moves

    def travels(self, frame: str) -> bool:
        """Return whether `frame` goes somewhere in its parent, and does not just turn or sway."""
        return self.moves(frame) and self.track(frame).travels

    def track(self, frame: str) -> Track:
        """Return the track of the poses of `frame` in its parent."""
        return self._links[frame, self._parents[frame]]

    def between(self, frame: str, other: str) -> set[str]:
        """Return the frames on the path through the tree from `frame` to `other`.

        Their nearest shared ancestor is left out, so each frame stands for the link to its parent.
        """
        return set(self.ancestry(frame)) ^ set(self.ancestry(other))

    def joins(self, frame: str, other: str) -> bool:
        """Return whether a chain of transforms connects the two frames."""
        return not set(self.ancestry(frame)).isdisjoint(self.ancestry(other))

    def place(self, frame: str, within: str, moments: Ints) -> Floats:
        """Return the pose of `frame` in the frame `within` at each moment: (moments, 4, 4).

        It is NaN where a transform is unknown. The tree must join the two frames.
        """
        up, down = self.ancestry(frame), self.ancestry(within)
        shared = next(each for each in up if each in down)
        inner, outer = (self._chain(line[: line.index(shared)], moments) for line in (up, down))
        # This is inverse(outer) @ inner, for rigid transforms.
        inner[:, :3, 3] -= outer[:, :3, 3]
        inner[:, :3] = outer[:, :3, :3].mT @ inner[:, :3]
        return inner

    def _chain(self, frames: list[str], moments: Ints) -> Floats:
        """Return the pose of the first of `frames` in the parent of the last: (moments, 4, 4).

        Each of the frames is the child of the next. With none, the result is the identity.
        """
        matrices = np.tile(np.eye(4), (len(moments), 1, 1))
        for frame in frames:
            link = frame, self._parents[frame]
            matrices = self._links[link].at(moments, link in self._static_links) @ matrices
        return matrices


def planar(matrices: Floats) -> Floats:
    """Flatten `matrices`, (rows, 4, 4), to x and y in metres and theta in radians: (rows, 3)."""
    heading = np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0])
    return np.column_stack([matrices[:, 0, 3], matrices[:, 1, 3], heading])


def on_clock_of(own: Ints, moments: Ints) -> Floats:
    """Return the nanoseconds that another topic's clock showed when each of `moments` arrived.

    `own` are the moments of that topic, which give the lag of its stamps behind their arrivals.
    """
    lags = np.interp(moments[:, 1], own[:, 1], own[:, 1] - own[:, 0])
    return np.asarray(moments[:, 1] - lags)


def clock_skew(own: Ints, moments: Ints) -> float:
    """Return the seconds by which one topic's clock lags another's, or 0 if they share a clock.

    `moments` are the first topic's, and `own` the other's, each (rows, 2). The recorder's one clock
    of arrivals shows the lag, if both topics arrived side by side. A negative lag is a clock that
    is ahead. A lag that is unsteady, or small enough to be a delay in delivery, counts as 0.
    """
    within = moments[(own[0, 1] <= moments[:, 1]) & (moments[:, 1] <= own[-1, 1])]
    are_stamped = own[:, 0].any() and moments[:, 0].any()
    if len(within) < max(len(moments) / 2, 3) or not are_stamped:
        return 0
    low, behind, high = np.quantile(on_clock_of(own, within) - within[:, 0], [0.25, 0.5, 0.75])
    is_steady = high - low < abs(behind) / 2
    if not is_steady or abs(behind) <= max(MAX_LATENCY_NS, np.median(np.diff(own[:, 0]))):
        return 0
    # A pose that is computed from a scan comes late, but bears its stamp to the nanosecond.
    is_uneven = np.ptp(np.quantile(np.diff(within[:, 0]), [0.25, 0.75])) > SECOND / 10**5
    if is_uneven and np.isin(within[:, 0], own[:, 0]).mean() > 0.5:
        return 0
    return float(behind / SECOND)


def _goes_to_and_fro(flat: Floats) -> bool:
    """Return whether nearly each of the longest steps undoes the one before, as no robot's do.

    `flat` has the poses in order as x, y and theta, in metres and radians: shape (rows, 3).
    """
    steps = np.diff([*flat[:, :2].T, np.cos(flat[:, 2]), np.sin(flat[:, 2])]).T
    lengths = np.linalg.norm(steps, axis=1)
    if np.count_nonzero(lengths > MIN_FLIP) < 10:
        return False
    long = lengths > max(MIN_FLIP, np.sort(lengths)[-10] / 2)
    ways = steps[long] / lengths[long, np.newaxis]
    return bool(np.mean((ways[1:] * ways[:-1]).sum(axis=1) < -0.7) > 0.85)


def _stamps_are_usable(own: Ints, wanted: Ints) -> bool:
    """Return whether a track's `own` stamps can be used to look up the `wanted` stamps.

    Both are one-dimensional, in nanoseconds. The track's must run forward and overlap the wanted
    ones. They do not if they are all zero, start again, or come from the clock of another computer.
    """
    steps = np.diff(own)
    covered = (own.min() <= wanted) & (wanted <= own.max())
    overlap = min(own.max(), wanted.max()) - max(own.min(), wanted.min())
    runs = (steps > 0).mean() > 0.3 and steps.min() > -SECOND and np.ptp(wanted) > 0
    return bool(runs and (covered.mean() > 0.9 or overlap > 0.9 * np.ptp(own)))


def _same_stamp(own: Ints, moments: Ints) -> tuple[Ints, Ints]:
    """Match `moments` with a track's `own` moments that have the very same stamp.

    Returns the indices of the matched moments, and for each its index in `own`. Among equal stamps,
    the nearest arrival wins.
    """
    stamps, ranks = np.unique(own[:, 0], return_inverse=True)
    rank = np.searchsorted(stamps, moments[:, 0]).clip(max=len(stamps) - 1)
    matched = np.flatnonzero((stamps[rank] == moments[:, 0]) & (moments[:, 0] > 0))
    # One sorted key orders the track by stamp and then by row, so that one search finds both.
    keys = np.sort(ranks * len(own) + np.arange(len(own)))
    start = rank[matched] * len(own)
    midway = own[:-1, 1] + np.diff(own[:, 1]) // 2
    at = np.searchsorted(keys, start + np.searchsorted(midway, moments[matched, 1]))
    last = np.searchsorted(keys, start + len(own)) - 1
    return matched, keys[np.minimum(at, last)] % len(own)


def _interpolated(times: Ints, poses: Floats, flat: Floats, wanted: Ints) -> Floats:
    """Interpolate a track's `poses`, (rows, 7), from its rising `times` to the `wanted` times.

    Times are in nanoseconds, and `flat` has the same poses as x, y and theta. The result, (wanted,
    7), is NaN beyond the track's ends, within a jump, and within a silence that hides a move.
    """
    after = np.searchsorted(times, wanted).clip(1, len(times) - 1)
    span = times[after] - times[after - 1]
    share = ((wanted - times[after - 1]) / np.maximum(span, 1)).clip(0, 1)[:, np.newaxis]
    start, end = poses[after - 1], poses[after]
    end[(start[:, 3:] * end[:, 3:]).sum(axis=1) < 0, 3:] *= -1  # Turn the short way round.
    found: Floats = np.where(share < 1, start + share * (end - start), end)
    period = np.median(np.diff(times))
    beyond = np.maximum(times[0] - wanted, wanted - times[-1]) > max(period, SECOND / 10)
    nearest = np.minimum(wanted - times[after - 1], times[after] - wanted)
    silent = (span > max(10 * period, SECOND)) & (nearest > period)
    has_moved = np.abs(end - start).max(axis=1) > 0.1
    within_jump = steps_that_jump(flat, times / SECOND)[after - 1] & (nearest > 0)
    found[beyond | (silent & has_moved) | within_jump] = np.nan
    return found


def _matrices(poses: Floats) -> Array:
    """Convert rows of x, y, z and a quaternion, (rows, 7), to matrices of shape (rows, 4, 4).

    A quaternion that was left all zero turns nothing.
    """
    turns = np.where(np.square(poses[:, 3:]).any(axis=1, keepdims=True), poses[:, 3:], [0, 0, 0, 1])
    matrices = np.tile(np.eye(4), (len(poses), 1, 1))
    known = np.isfinite(turns).all(axis=1)
    matrices[known, :3, :3] = Rotation.from_quat(turns[known]).as_matrix()
    matrices[~known] = np.nan
    matrices[:, :3, 3] = poses[:, :3]
    return matrices
