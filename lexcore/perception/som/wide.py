"""The online rule for a few nodes of many features. A vector holds 16 features of one node.

So each node can be moved by itself, and the many that the winner does not pull are only read.
A lane adds up its own features, so no result depends on how wide the processor's vectors are.

Each row x moves every node w by pull · (x - w), where the pull falls off with the distance on the
`lattice` from the *winner*, the node nearest to x. `schedule` has the radius and rate of each
phase, and `scaling` fits the values into single precision. `rows` is (rows, features), and
`weights` holds the scaled nodes, one in each row.
"""

from typing import Any

import numpy as np

from lexcore._utils import simd
from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.simd import LANES, aligned_zeros, store, total
from lexcore.perception.nearest import tiles
from lexcore.perception.nearest.scaling import INFINITY, ZERO, Scaling
from lexcore.perception.nearest.tiles import HEAD, NUDGE, load_head, splat_head
from lexcore.perception.som.lattice import Lattice
from lexcore.perception.som.schedule import Schedule

BAND = 4
"""Nodes that are measured together, so that no sum waits for the one before it."""
FAR_AWAY = 2.0**100
"""Where the nodes that fill up the last band lie. The square of that is infinite."""


class WideMap:
    """A map in training. `nodes` are the first ones, of shape (nodes, features)."""

    def __init__(
        self, nodes: Floats, scaling: Scaling, lattice: Lattice, schedule: Schedule
    ) -> None:
        self._count, self._features = nodes.shape
        centre = np.pad(scaling.centre, (0, -len(scaling.centre) % HEAD))
        self._scaling, self._steps = Scaling(centre, scaling.scale), schedule.steps
        self._weights = aligned_zeros(-(-self._count // BAND) * BAND, len(centre))
        places = (nodes - centre[: self._features]) * scaling.scale
        self._weights[: self._count, : self._features] = places
        self._weights += NUDGE
        self._weights[self._count :] = FAR_AWAY
        down, across = (factor.astype(np.float32) for factor in schedule.pulls(lattice))
        self._working = down, across, aligned_zeros(2, len(centre))

    def train(self, rows: Array, order: Ints, step: int) -> None:
        """Learn from `rows[order]`, of which the first is this step of the schedule."""
        _train(rows, order, step, self._steps, *self._scaling, self._weights, *self._working)

    def nodes(self) -> Floats:
        """Return the nodes as they are now, (nodes, features), in the data's units."""
        places = self._weights[: self._count, : self._features].astype(float) - NUDGE
        centre, scale = self._scaling
        return np.asarray(places / scale + centre[: self._features])


@kernel()
def _train(
    rows: Array, order: Ints, step: int, steps: int, centre: Array, scale: float,
    weights: Floats32, down: Floats32, across: Floats32, staged: Floats32,
) -> None:  # fmt: skip
    """Learn from `rows[order]`, from `step` on in a schedule of `steps`.

    `weights` holds the nodes as (value - `centre`) · `scale`. `down` and `across` are the pulls of
    `Schedule.pulls`. Scaled rows take turns in the two lines of `staged`, so that the next is ready
    in time.
    """
    height, width = (down.shape[1] + 1) // 2, (across.shape[1] - LANES + 1) // 2
    tiles.stage(rows, order[0], centre, scale, staged, 0)
    for index in range(len(order)):
        now, phase = (index & 1) * len(centre), (step + index) * len(down) // steps
        wanted = order[index + 2 if index + 2 < len(order) else index] * rows.shape[1]
        winner = _nearest(weights, staged, now, rows, wanted)
        if index + 1 < len(order):
            tiles.stage(rows, order[index + 1], centre, scale, staged, ~index & 1)

        top = np.intp(np.uint32(winner) // np.uint32(width))
        left = winner - top * width
        for i in range(height):
            row_pull = down[phase, np.uintp(height - 1 + i - top)]
            for j in range(width if row_pull > 0 else 0):
                pull = row_pull * across[phase, np.uintp(width - 1 + j - left)]
                if pull > 0:
                    _move(weights, i * width + j, pull, staged, now)


@kernel(forceinline=True)
def _nearest(weights: Floats32, staged: Floats32, now: int, rows: Array, wanted: int) -> int:
    """Return the node that is nearest to the row at the flat offset `now` of `staged`.

    Meanwhile, fetch into the cache the row at the flat offset `wanted` of `rows`.
    """
    length = weights.shape[1]
    winner, shortest = 0, INFINITY
    for node in range(0, len(weights), BAND):
        a = b = c = d = splat_head(ZERO)
        for j in range(0, length, HEAD):
            if node == 0:
                simd.prefetch(rows, wanted + j)
            x, at = load_head(staged, now + j), node * length + j
            a = a + _squared(x - load_head(weights, at))
            b = b + _squared(x - load_head(weights, at + length))
            c = c + _squared(x - load_head(weights, at + 2 * length))
            d = d + _squared(x - load_head(weights, at + 3 * length))
        squares = total(a), total(b), total(c), total(d)
        for k in range(BAND):
            winner = node + k if squares[k] < shortest else winner
            shortest = squares[k] if squares[k] < shortest else shortest
    return winner


@kernel(forceinline=True)
def _squared(gaps: Any) -> Any:
    """Square each lane of a vector."""
    return gaps * gaps


@kernel(forceinline=True)
def _move(weights: Floats32, node: int, pull: Any, staged: Floats32, now: int) -> None:
    """Move a node the share `pull` of the way to the row at the flat offset `now` of `staged`."""
    length = weights.shape[1]
    for j in range(0, length, HEAD):
        weight = load_head(weights, node * length + j)
        store(weights, node * length + j, weight + pull * (load_head(staged, now + j) - weight))
