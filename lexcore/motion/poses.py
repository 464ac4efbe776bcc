"""Rigid motions of the plane, on arrays whose last axis is (x, y, theta)."""

import numpy as np

from lexcore._utils.arrays import Array, Floats


def wrap(angles: Array | float) -> Floats:
    """The same directions, in [-pi, pi)."""
    wrapped: Floats = np.mod(np.add(angles, np.pi), 2 * np.pi) - np.pi
    return wrapped


def compose(frame: Array, local: Array) -> Floats:
    """Where `local`, which is given in `frame`, lies in the frame's own surroundings."""
    cos, sin = np.cos(frame[..., 2]), np.sin(frame[..., 2])
    x = frame[..., 0] + cos * local[..., 0] - sin * local[..., 1]
    y = frame[..., 1] + sin * local[..., 0] + cos * local[..., 1]
    return np.stack([x, y, frame[..., 2] + local[..., 2]], axis=-1)


def relative(frame: Array, pose: Array) -> Floats:
    """`pose` as seen from `frame`: the inverse of `compose`."""
    cos, sin = np.cos(frame[..., 2]), np.sin(frame[..., 2])
    x, y, turn = np.moveaxis(pose - frame, -1, 0)
    return np.stack([cos * x + sin * y, cos * y - sin * x, wrap(turn)], axis=-1)
