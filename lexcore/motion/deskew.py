"""Undoing a scan's sweep, which is also called deskewing or motion compensation.

A spinning lidar takes its beams one after another, while the robot moves on. At 5 turns a second
and 1 rad/s, the first and last beams are 11° further apart than the scan says. Here the robot is
taken to keep its velocity for the length of a sweep, so that it drives along an arc.

A velocity is (forward, leftward, turn) in the robot's own frame, in metres and radians a second.

A pose is (x, y, theta), in metres and radians.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore._utils.jit import kernel
from lexcore.motion.poses import beam_rays, relative


@kernel()
def deskewed_rays(rays: Floats, ages: Array, velocity: Array) -> Floats:
    """Return the (beams, 4) ray of each beam when it was taken, in the robot's present frame.

    `rays`, of shape (beams, 4), has the beams' origins in metres and their unit vectors, on the
    robot. `ages`, of shape (beams,), are the seconds since each was taken, and are negative for
    beams that came later. `velocity` has the shape (3,). Each range stays as it is, along its new
    ray.
    """
    # Vectors are complex numbers x + iy here, so that a rotation is a product.
    speed, moved = complex(velocity[0], velocity[1]), np.empty((len(rays), 4))
    for n in range(len(rays)):
        half_angle = -0.5 * velocity[2] * ages[n]
        half_turn = complex(math.cos(half_angle), math.sin(half_angle))
        # An arc's chord is shorter than the arc, and points halfway through the turn.
        shortening = half_turn.imag / half_angle if half_angle else 1.0
        robot_then = -speed * half_turn * (shortening * ages[n])
        turn = half_turn * half_turn
        origin = robot_then + complex(rays[n, 0], rays[n, 1]) * turn
        direction = complex(rays[n, 2], rays[n, 3]) * turn
        moved[n, 0], moved[n, 1] = origin.real, origin.imag
        moved[n, 2], moved[n, 3] = direction.real, direction.imag
    return moved


def deskewed_beams(beams: Array, ages: Array, velocity: Array) -> Floats:
    """Return the (..., beams, 3) pose that each beam had when taken, in the robot's present frame.

    `beams`, of shape (..., beams, 3), are their poses on the robot. `ages`, (..., beams), are the
    seconds since each was taken, and `velocity` has the shape (..., 3).
    """
    for_each_scan = np.vectorize(deskewed_rays, signature="(n,4),(n),(3)->(n,4)")
    origins = for_each_scan(beam_rays(beams), ages, velocity)[..., :2]
    directions = beams[..., 2] - ages * velocity[..., 2:3]
    return np.concatenate([origins, directions[..., np.newaxis]], axis=-1)


def deskewed_points(beams: Array, ranges: Array, ages: Array, velocity: Array) -> Floats:
    """Return the (beams, 2) points, in the robot's present frame, from which the echoes came.

    It takes one scan: the `beams`' poses on the robot, (beams, 3), their `ranges` in metres, their
    `ages` in seconds, and the robot's `velocity`. A range that is not finite gives such a point.
    """
    rays = deskewed_rays(beam_rays(beams), np.ascontiguousarray(ages), velocity)
    with np.errstate(invalid="ignore"):  # Infinity times zero.
        return np.asarray(rays[..., :2] + ranges[..., np.newaxis] * rays[..., 2:])


def velocity_between(before: Array, after: Array, seconds: Array | float) -> Floats:
    """Return the steady (..., 3) velocity that leads from `before` to `after` in `seconds`.

    The two poses have the shape (..., 3), and differ by less than half a turn.
    """
    ahead, aside, turn = np.moveaxis(relative(before, after), -1, 0)
    shortening = np.sinc(turn / (2 * np.pi))
    cos, sin = np.cos(turn / 2) / shortening, np.sin(turn / 2) / shortening
    arc = np.stack([cos * ahead + sin * aside, cos * aside - sin * ahead, turn], axis=-1)
    return np.asarray(arc / np.asarray(seconds)[..., np.newaxis])
