"""A track: a drive as a chain of keyframes, which is right over a few metres and drifts over many.

A keyframe is a row of the recording, with a pose (x, y, heading) and a cloud of the surfaces seen
from there. A cloud is an array (points, 4) of x, y and a unit normal. Units are metres and radians.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Ints
from lexcore.mapping.surfaces import gather
from lexcore.motion.poses import effort

KEY_STEP = 0.25
"""Metres between keyframes."""
LEVER = 1.25
"""Metres that a radian of turning counts for."""
CELL = 0.08
"""Metres between the points of a gathered cloud."""
LONGEST_STEP = 4.0
"""Metres: how far the robot is sought, when nothing says where it went."""
LOST = np.diag([1.5, 1.5, 1.0]) ** 2
"""The covariance of a step about which nothing is known."""


@dataclass(frozen=True, eq=False)
class Track:
    """A drive's keyframes, before any loop is closed."""

    path: Floats
    """(rows, 3): a pose for every row of the recording."""
    rows: Ints
    """(keyframes,): the recording's row of each keyframe."""
    points: Floats
    """The keyframes' clouds, end to end, each in its own frame."""
    starts: Ints
    """(keyframes + 1,): where each cloud starts."""
    covariances: Floats
    """(keyframes, 3, 3): of the step to each keyframe."""
    span: float
    """Metres of travel before and after a keyframe whose clouds together show its place."""
    blind: float
    """The longest travel in metres along which no surface fixed the position."""
    oriented: Bools | None = None
    """(keyframes,): where the walls' direction has given the heading."""

    @cached_property
    def poses(self) -> Floats:
        """(keyframes, 3): the pose of each keyframe."""
        return self.path[self.rows]

    @cached_property
    def travel(self) -> Floats:
        """(keyframes,): the metres driven up to each keyframe, with a little added for turns."""
        return effort(self.poses, 0.1)

    @property
    def normals(self) -> Floats:
        """(points,): the direction in which each point's surface faces, in the path's frame."""
        headings = self.poses[:, 2].repeat(np.diff(self.starts))
        return headings + np.arctan2(self.points[:, 3], self.points[:, 2])

    @cached_property
    def piece(self) -> Ints:
        """(keyframes,): how often the track has been lost before each keyframe."""
        return np.cumsum(self.covariances[:, 2, 2] >= LOST[2, 2])

    def around(self, key: int, metres: float) -> Floats:
        """Return a cloud, in keyframe `key`'s frame, of all seen within `metres` of travel."""
        travel, piece = self.travel[key], self.piece[key]
        low, high = self.travel.searchsorted([travel - metres, travel + metres])
        first, last = self.piece.searchsorted([piece, piece + 1])
        low, high = max(low, first), min(high, last)
        starts, poses = self.starts[low : high + 1], self.poses[low:high]
        return gather(self.points, starts, poses, self.poses[key], CELL)


def leaps(odometry: Floats, lever: float) -> Ints:
    """Return the rows that lie too far from the one before to have been driven to, as on a reset.

    `odometry` is (rows, 3), and a radian of turning counts as `lever` metres.
    """
    return np.flatnonzero(np.diff(effort(odometry, lever)) > LONGEST_STEP) + 1


def spaced(poses: Floats, step: float, breaks: Ints) -> Ints:
    """Choose the numbers of poses about `step` metres apart.

    `poses` is (n, 3), and a radian of turning counts as `LEVER` metres. The numbers include the
    first and the last, and both sides of each of `breaks`, the poses that follow a gap.
    """
    regular = np.flatnonzero(np.diff(effort(poses, LEVER) // step, prepend=-1))
    return np.unique(np.concatenate([regular, breaks, breaks[breaks > 0] - 1, [len(poses) - 1]]))
