"""Undoing a scan's sweep, which is also called deskewing or motion compensation.

A spinning lidar takes its beams one after another, while the robot moves on. At 5 turns a second
and 1 rad/s, the first and last beams are 11° further apart than the scan says. Here the robot is
taken to keep its velocity for the length of a sweep, so that it drives along an arc.

A velocity is (forward, leftward, turn) in the robot's own frame, in metres and radians a second.

A pose is (x, y, theta), in metres and radians.
"""

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore.motion.poses import compose, relative


def deskewed_beams(beams: Array, ages: Array, velocity: Array) -> Floats:
    """Return the (..., beams, 3) pose that each beam had when taken, in the robot's present frame.

    `beams`, of shape (..., beams, 3), are their origins and directions on the robot. `ages`, of
    shape (..., beams), are the seconds since each was taken, and are negative for beams that came
    later. `velocity` has the shape (..., 3). Each range stays as it is, along its new beam.
    """
    robot_then = displacement(velocity[..., np.newaxis, :], -ages)
    return compose(robot_then, beams)


def deskewed_points(beams: Array, ranges: Array, ages: Array, velocity: Array) -> Floats:
    """Return the (..., beams, 2) points, in the robot's present frame, from which the echoes came.

    `ranges` are metres, of shape (..., beams); the rest is as in `deskewed_beams`. A range that is
    not finite gives a point that is not finite.
    """
    moved = deskewed_beams(beams, ages, velocity)
    directions = np.stack([np.cos(moved[..., 2]), np.sin(moved[..., 2])], axis=-1)
    with np.errstate(invalid="ignore"):  # Infinity times zero.
        return np.asarray(moved[..., :2] + ranges[..., np.newaxis] * directions)


def displacement(velocity: Array, seconds: Array) -> Floats:
    """Return the (..., 3) pose that a robot reaches by keeping `velocity` for `seconds`.

    The pose is in the robot's present frame. `velocity` is (..., 3), and `seconds` broadcasts
    against its leading axes. Negative seconds give a pose in the past.
    """
    forward, leftward, turn = np.moveaxis(velocity * seconds[..., np.newaxis], -1, 0)
    # An arc's chord is shorter than the arc, and points halfway through the turn.
    shortening = np.sinc(turn / (2 * np.pi))
    cos, sin = shortening * np.cos(turn / 2), shortening * np.sin(turn / 2)
    return np.stack([cos * forward - sin * leftward, sin * forward + cos * leftward, turn], axis=-1)


def velocity_between(before: Array, after: Array, seconds: Array | float) -> Floats:
    """Return the steady (..., 3) velocity that leads from `before` to `after` in `seconds`.

    The two poses have the shape (..., 3), and differ by less than half a turn. This is the inverse
    of `displacement`.
    """
    ahead, aside, turn = np.moveaxis(relative(before, after), -1, 0)
    shortening = np.sinc(turn / (2 * np.pi))
    cos, sin = np.cos(turn / 2) / shortening, np.sin(turn / 2) / shortening
    arc = np.stack([cos * ahead + sin * aside, cos * aside - sin * ahead, turn], axis=-1)
    return np.asarray(arc / np.asarray(seconds)[..., np.newaxis])
