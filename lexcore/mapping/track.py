"""A track: a drive as a chain of keyframes, which is right over a few metres and drifts over many.

A keyframe is a row of the recording, with a pose (x, y, heading) and a cloud of the surfaces seen
from there. A cloud is an array (points, 4) of x, y and a unit normal. Units are metres and radians.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Ints
from lexcore.mapping.surfaces import gather
from lexcore.motion.poses import cumulative_motion

KEY_STEP_METRES = 0.25
"""Metres between keyframes."""
METRES_PER_RADIAN = 1.25
"""Metres that a radian of turning counts for."""
CLOUD_CELL_METRES = 0.08
"""Metres between the points of a gathered cloud."""
MAX_STEP_METRES = 4.0
"""Metres: how far the robot is sought, when nothing says where it went."""
LOST_COVARIANCE = np.diag([1.5, 1.5, 1.0]) ** 2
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
    """(keyframes, 3, 3): the covariance of the step to each keyframe from the one before."""
    span_metres: float
    """Metres of travel before and after a keyframe whose clouds together show its place."""
    blind_metres: float
    """The longest travel in metres along which no surface fixed the position."""
    oriented: Bools | None = None
    """(keyframes,): whether the walls' direction gave the heading. None if that was not tried."""

    @cached_property
    def poses(self) -> Floats:
        """(keyframes, 3): the pose of each keyframe."""
        return self.path[self.rows]

    @cached_property
    def travel(self) -> Floats:
        """(keyframes,): the metres driven up to each keyframe, with a little added for turns."""
        return cumulative_motion(self.poses, 0.1)

    @property
    def normals(self) -> Floats:
        """(points,): the direction in radians of each point's normal, in the path's frame."""
        headings = self.poses[:, 2].repeat(np.diff(self.starts))
        return headings + np.arctan2(self.points[:, 3], self.points[:, 2])

    @cached_property
    def segment(self) -> Ints:
        """(keyframes,): the number, from 0, of the unbroken segment to which each keyframe belongs.

        A new segment begins wherever the track was lost, so that nothing is known of a step.
        """
        return np.cumsum(self.covariances[:, 2, 2] >= LOST_COVARIANCE[2, 2])

    def around(self, key: int, metres: float) -> Floats:
        """Return one thinned cloud of all seen within `metres` of travel of keyframe `key`.

        The cloud is in that keyframe's frame, and leaves out the keyframes of other segments.
        """
        travel, segment = self.travel[key], self.segment[key]
        low, high = self.travel.searchsorted([travel - metres, travel + metres])
        first, last = self.segment.searchsorted([segment, segment + 1])
        low, high = max(low, first), min(high, last)
        starts, poses = self.starts[low : high + 1], self.poses[low:high]
        return gather(self.points, starts, poses, self.poses[key], CLOUD_CELL_METRES)


def leaps(odometry: Floats, lever: float) -> Ints:
    """Return the rows at which `odometry` jumps farther than a robot could drive, as on a reset.

    `odometry` is (rows, 3). A jump is over `MAX_STEP_METRES` from the row before, where a radian of
    turning counts as `lever` metres.
    """
    return np.flatnonzero(np.diff(cumulative_motion(odometry, lever)) > MAX_STEP_METRES) + 1


def spaced(poses: Floats, step: float, breaks: Ints) -> Ints:
    """Return the rising indices of some of `poses`, about `step` metres of motion apart.

    `poses` is (n, 3), and a radian of turning counts as `METRES_PER_RADIAN`. The first and the last
    pose are always chosen. So is each of `breaks`, the indices of the poses that follow a gap in
    the recording, with the pose before it.
    """
    steps_so_far = cumulative_motion(poses, METRES_PER_RADIAN) // step
    regular = np.flatnonzero(np.diff(steps_so_far, prepend=-1))
    return np.unique(np.concatenate([regular, breaks, breaks[breaks > 0] - 1, [len(poses) - 1]]))
