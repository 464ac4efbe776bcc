"""Rigid motions of the plane, SE(2), on arrays whose last axis is (x, y, theta).

x and y are in metres, and theta in radians counter-clockwise. A pose is also a frame, in which x
points ahead and y to the left.
"""

import math
from typing import Any, cast

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints

Pose = tuple[float, float, float]
"""One pose as plain numbers: x and y in metres, and theta in radians."""


def beam_poses(beams: Array) -> Floats:
    """Return range beams as (beams, 3) poses on the robot.

    `beams` has those poses already, or else (beams,) directions in radians from the robot's centre.
    """
    beams = np.asarray(beams, np.float64)
    if beams.ndim == 1:
        return np.column_stack([np.zeros((len(beams), 2)), beams])
    return np.ascontiguousarray(beams)


def beam_rays(beams: Floats) -> Floats:
    """Turn (..., 3) poses of beams into (..., 4) rays: x, y, cos theta and sin theta."""
    return np.concatenate([beams[..., :2], np.cos(beams[..., 2:]), np.sin(beams[..., 2:])], axis=-1)


def placed(frame: Pose, local: Pose) -> Pose:
    """Return the pose `local`, given relative to `frame`, in the coordinates that `frame` is in.

    This is `compose` for one pose in plain numbers.
    """
    x, y, heading = frame
    cos, sin = math.cos(heading), math.sin(heading)
    return (
        x + cos * local[0] - sin * local[1],
        y + sin * local[0] + cos * local[1],
        heading + local[2],
    )


def wrap(angles: Array | float) -> Floats:
    """Return `angles`, in radians, wrapped into [-pi, pi)."""
    return cast("Floats", (angles + np.pi) % (2 * np.pi) - np.pi)


def compose(frame: Array, local: Array) -> Floats:
    """Return the poses `local`, given relative to `frame`, in the coordinates that `frame` is in.

    The two arrays broadcast against each other. The heading is not wrapped.
    """
    x, y, heading = _components(frame)
    ahead, aside, turn = _components(local)
    cos, sin = np.cos(heading), np.sin(heading)
    return _stacked(x + cos * ahead - sin * aside, y + sin * ahead + cos * aside, heading + turn)


def relative(frame: Array, pose: Array) -> Floats:
    """Return `pose` as seen from `frame`, with its heading wrapped: the inverse of `compose`.

    Both are (..., 3) poses in the same coordinates, and broadcast against each other.
    """
    x, y, turn = _components(pose - frame)
    _, _, heading = _components(frame)
    cos, sin = np.cos(heading), np.sin(heading)
    return _stacked(cos * x + sin * y, cos * y - sin * x, wrap(turn))


def _components(poses: Array) -> Any:
    """Split poses into x, y and theta. One pose gives plain numbers, which are far quicker."""
    return poses.tolist() if poses.ndim == 1 else (poses[..., 0], poses[..., 1], poses[..., 2])


def _stacked(x: Array, y: Array, theta: Array) -> Floats:
    """Join x, y and theta into (..., 3) poses. On a single pose, `np.stack` would be far slower."""
    poses = np.empty((*x.shape, 3))
    poses[..., 0], poses[..., 1], poses[..., 2] = x, y, theta
    return poses


def cumulative_motion(poses: Floats, lever: float) -> Floats:
    """Return the distance travelled up to each of the (rows, 3) `poses`: (rows,) metres, from 0.

    Each step counts as √(dx² + dy² + (lever × turn)²). So a radian of turning on the spot is worth
    `lever` metres, and a `lever` of 0 gives the plain length of the path.
    """
    x, y, turn = np.diff(poses, axis=0, prepend=poses[:1]).T
    return np.asarray(np.cumsum(np.hypot(np.hypot(x, y), lever * wrap(turn))))


def pinned(poses: Floats, rows: Ints, pins: Floats) -> Floats:
    """Return the path `poses`, (n, 3), bent so that `poses[rows]` land on the poses `pins`.

    `rows` are rising indices, and `pins` is (len(rows), 3). A pose between two pins is placed
    relative to each, and the two results are blended by how far the robot has moved. So small
    motions are kept.
    """
    before = np.maximum(np.searchsorted(rows, np.arange(len(poses)), side="right") - 1, 0)
    after = np.minimum(before + 1, len(rows) - 1)
    early, late = (compose(pins[k], relative(poses[rows[k]], poses)) for k in (before, after))
    moved = cumulative_motion(poses, 1.0)
    span = moved[rows[after]] - moved[rows[before]]
    share = np.clip((moved - moved[rows[before]]) / np.maximum(span, 1e-9), 0, 1)
    bent = compose(early, share[:, np.newaxis] * relative(early, late))
    bent[:, 2] = wrap(bent[:, 2])
    return bent


def radius(poses: Floats) -> float:
    """Return the root mean square metres of the (rows, 3) `poses` from their centroid."""
    return float(np.sqrt(poses[:, :2].var(axis=0).sum()))


def apart(poses: Floats, others: Floats) -> float:
    """Return the root mean square distance in metres between two paths of (rows, 3) poses.

    One is first turned and shifted to fit the other best (a rigid Procrustes alignment).
    """
    # As complex numbers about their centroid, the points are turned by one multiplication.
    first, second = ((path[:, :2] - path[:, :2].mean(axis=0)) @ [1, 1j] for path in (poses, others))
    turn = np.exp(1j * np.angle(np.vdot(first, second)))
    return float(np.sqrt(np.mean(np.abs(first * turn - second) ** 2)))
