"""The poses that agree best with many measurements of one from another (Lu and Milios, 1997).

Each edge says where pose j lies as seen from pose i. Gauss-Newton minimises the sum of the squared,
weighted errors, with a Cauchy loss on edges that may be false. Pose 0 stays where it is.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from lexcore._utils.arrays import Floats
from lexcore.motion.poses import relative

MAX_ITERATIONS = 12
SETTLED = 0.01
"""Metres or radians: the largest move of the last iteration."""
CAUCHY = 3.0
"""Standard deviations at which a doubtful edge has half its weight."""


class Edge(NamedTuple):
    first: int
    second: int
    pose: Floats
    """The second, as seen from the first."""
    information: Floats
    """(3, 3): the inverse covariance of `pose`, in the second's frame. It may be singular."""
    doubtful: bool


def solve(
    poses: Floats, edges: list[Edge], random: np.random.Generator, samples: int
) -> tuple[Floats, Floats]:
    """The best poses near `poses`, and (poses, samples, 3) draws of the error that is left."""
    first, second, measured, information, doubtful = map(np.array, zip(*edges, strict=True))
    values, vectors = np.linalg.eigh(information)
    whiten = np.sqrt(np.maximum(values, 0))[..., np.newaxis] * vectors.transpose(0, 2, 1)
    columns = 3 * np.column_stack([first, second]).repeat(3, axis=1) + np.tile(np.arange(3), 2)
    pattern = (columns.repeat(3, axis=0).ravel(), np.arange(0, 18 * len(edges) + 1, 6))
    poses = poses.copy()
    for _ in range(MAX_ITERATIONS):
        seen = relative(poses[first], poses[second])
        errors = np.einsum("lij,lj->li", whiten, relative(measured, seen))
        weights = 1 / np.sqrt(1 + doubtful * (errors**2).sum(axis=1) / CAUCHY**2)
        slopes = weights[:, None, None] * whiten @ _slopes(poses[first], poses[second], measured)
        jacobian = sparse.csr_array((slopes.ravel(), *pattern), (errors.size, poses.size))[:, 3:]
        factors = splu(
            (jacobian.T @ jacobian).tocsc(),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        step = factors.solve(jacobian.T @ (weights[:, np.newaxis] * errors).ravel())
        poses[1:] -= step.reshape(-1, 3)
        if np.abs(step).max() < SETTLED:
            break
    draws = factors.solve(jacobian.T @ random.standard_normal((errors.size, samples)))
    return poses, np.vstack([np.zeros((3, samples)), draws]).reshape(-1, 3, samples).swapaxes(1, 2)


def _slopes(first: Floats, second: Floats, measured: Floats) -> Floats:
    """(edges, 3, 6): how each edge's error changes with its two poses."""
    heading = first[:, 2] + measured[:, 2]
    cos, sin, zero = np.cos(heading), np.sin(heading), np.zeros(len(first))
    x, y = (second - first)[:, :2].T
    rows = [
        [-cos, -sin, cos * y - sin * x, cos, sin, zero],
        [sin, -cos, -cos * x - sin * y, -sin, cos, zero],
        [zero, zero, zero - 1, zero, zero, zero + 1],
    ]
    return np.array(rows).transpose(2, 0, 1)
