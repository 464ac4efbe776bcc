"""Pose-graph optimisation: the poses that agree best with measurements of one from another.

Each edge says where pose j lies as seen from pose i, with an error e and an information matrix Ω.
Gauss-Newton minimises the sum of eᵀ Ω e over the edges (Lu and Milios, 1997), with a Cauchy loss on
edges that may be false. Pose 0 stays where it is. A pose is (x, y, theta), in metres and radians.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from lexcore._utils.arrays import Floats
from lexcore.motion.poses import relative

MAX_ITERATIONS = 12
CONVERGED_STEP = 0.01
"""The iterations end once no pose moves by so many metres or radians."""
CAUCHY_SIGMAS = 3.0
"""Standard deviations at which a doubtful edge has half its weight."""


class Edge(NamedTuple):
    """A measurement of the pose with index `second` from the pose with index `first`."""

    first: int
    second: int
    pose: Floats
    """The second, as seen from the first."""
    information: Floats
    """(3, 3): the inverse covariance of `pose`, in the second's frame. It may be singular."""
    doubtful: bool
    """Whether it may be false, as a loop closure may. It then gets the Cauchy loss."""


def solve(
    poses: Floats, edges: list[Edge], random: np.random.Generator, samples: int
) -> tuple[Floats, Floats]:
    """Optimise the graph from the first guess `poses`, of shape (poses, 3).

    `edges` are the measurements between them. Returns the best poses, and `samples` draws of the
    error that is left in them, of shape (poses, samples, 3). `random` makes the draws, from the
    Gaussian approximation at the optimum.
    """
    first, second, measured, information, doubtful = map(np.array, zip(*edges, strict=True))
    # A square root of each information matrix turns errors into standard deviations.
    values, vectors = np.linalg.eigh(information)
    whiten = np.sqrt(np.maximum(values, 0))[..., np.newaxis] * vectors.transpose(0, 2, 1)
    # Each edge has three rows in the sparse Jacobian, with entries for its two poses' six numbers.
    columns = 3 * np.column_stack([first, second]).repeat(3, axis=1) + np.tile(np.arange(3), 2)
    pattern = (columns.repeat(3, axis=0).ravel(), np.arange(0, 18 * len(edges) + 1, 6))
    poses = poses.copy()
    for _ in range(MAX_ITERATIONS):
        seen = relative(poses[first], poses[second])
        errors = np.einsum("lij,lj->li", whiten, relative(measured, seen))
        weights = 1 / np.sqrt(1 + doubtful * (errors**2).sum(axis=1) / CAUCHY_SIGMAS**2)
        unweighted = _edge_jacobians(poses[first], poses[second], measured)
        blocks = weights[:, None, None] * whiten @ unweighted
        jacobian = sparse.csr_array((blocks.ravel(), *pattern), (errors.size, poses.size))[:, 3:]
        factors = splu(
            (jacobian.T @ jacobian).tocsc(),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        step = factors.solve(jacobian.T @ (weights[:, np.newaxis] * errors).ravel())
        poses[1:] -= step.reshape(-1, 3)
        if np.abs(step).max() < CONVERGED_STEP:
            break
    draws = factors.solve(jacobian.T @ random.standard_normal((errors.size, samples)))
    draws = np.vstack([np.zeros((3, samples)), draws])  # Pose 0 has no error.
    return poses, draws.reshape(-1, 3, samples).swapaxes(1, 2)


def _edge_jacobians(first: Floats, second: Floats, measured: Floats) -> Floats:
    """Return the (edges, 3, 6) derivatives of each edge's error by its first and second pose.

    `first` and `second` are those poses, and `measured` the edges' measurements, each (edges, 3).
    """
    heading = first[:, 2] + measured[:, 2]
    cos, sin, zero = np.cos(heading), np.sin(heading), np.zeros(len(first))
    x, y = (second - first)[:, :2].T
    rows = [
        [-cos, -sin, cos * y - sin * x, cos, sin, zero],
        [sin, -cos, -cos * x - sin * y, -sin, cos, zero],
        [zero, zero, zero - 1, zero, zero, zero + 1],
    ]
    return np.array(rows).transpose(2, 0, 1)
