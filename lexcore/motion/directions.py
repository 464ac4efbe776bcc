"""The direction of a building's walls, most of which run at right angles to each other.

Such a direction is known only modulo a right angle. Multiplied by four, directions that are square
to each other coincide, so they can be averaged as unit vectors (Mardia and Jupp, 2000).
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats

CANDIDATES_RADIANS = np.radians(np.arange(-45, 45, 1.0))
"""The directions among which the commonest is sought."""
CONCENTRATION = 12.0
"""The concentration of the von Mises kernel with which each direction votes: about ±4°."""
MAX_COST_NATS = 1.2
"""A mode is left out if the log of its votes is so far below that of the best."""


def fourfold(directions: Array | float) -> Array:
    """Return exp(4i × direction) for `directions` in radians, as an array of the same shape.

    Directions that differ by a right angle give the same complex unit vector.
    """
    return np.asarray(np.exp(4j * np.asarray(directions)))


def mean_direction(directions: Floats, weights: Floats) -> float:
    """Return the weighted mean of `directions` modulo a right angle, in radians within ±π/4."""
    return float(np.angle(weights @ fourfold(directions))) / 4


def common_directions(
    directions: Floats, expected: float | None, error: float
) -> list[tuple[float, float]]:
    """Find the modes of `directions` modulo a right angle, by kernel density estimation.

    All angles are in radians. Modes further than `error` from `expected`, if that is given, are
    penalised. Returns (direction within ±π/4, cost) for each, the best first. The cost is in nats:
    the log of the best mode's votes over this one's, with the penalties counted in.
    """
    likeness = np.outer(fourfold(CANDIDATES_RADIANS), fourfold(directions).conj()).real
    votes = np.exp(CONCENTRATION * (likeness - 1))
    totals = votes.sum(axis=1)
    modes = np.flatnonzero((totals >= np.roll(totals, 1)) & (totals >= np.roll(totals, -1)))
    costs = -np.log(totals[modes] + 1e-9)
    if expected is not None:
        off = np.abs(np.angle(fourfold(CANDIDATES_RADIANS[modes] - expected))) / 4
        costs += 10 * np.maximum(off / error - 1, 0) ** 2
    costs -= costs.min()
    return [
        (mean_direction(directions, votes[modes[n]]), float(costs[n]))
        for n in np.argsort(costs, kind="stable")
        if costs[n] < MAX_COST_NATS
    ]


def angle_from_walls(direction: float, walls: float) -> float:
    """Return the signed angle from the nearest wall direction to `direction`, within ±π/4.

    `walls` is any one of the walls' four directions. All angles are in radians.
    """
    return math.remainder(direction - walls, math.pi / 2)
