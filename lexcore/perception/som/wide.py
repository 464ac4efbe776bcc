"""Kohonen's online rule for a self-organizing map with a few nodes of many features.

Each row x moves every node w by gain · (x - w). The *gain* is the learning rate times a Gaussian of
the distance on the `lattice` from the *winner*, the node nearest to x. `schedule` has the radius
and rate of each phase, and `scaling` fits the values into single precision. `rows` is
(rows, features). `weights` holds the scaled nodes, one in each row, and `scaled_rows` two scaled
rows of the data. Both are padded to a multiple of 16 features.

A SIMD vector holds 16 features of one node. So each node can be moved by itself, and the many with
no gain are only read. Each element of a vector adds up its own features, so no result depends on
how wide the processor's vectors are.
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
    """A map in training, which starts from `nodes`, of shape (nodes, features)."""

    def __init__(
        self, nodes: Floats, scaling: Scaling, lattice: Lattice, schedule: Schedule
    ) -> None:
        self._count, self._features = nodes.shape
        centre = np.pad(scaling.centre, (0, -len(scaling.centre) % HEAD))
        self._scaling, self._steps = Scaling(centre, scaling.scale), schedule.steps
        self._weights = aligned_zeros(-(-self._count // BAND) * BAND, len(centre))
        scaled = (nodes - centre[: self._features]) * scaling.scale
        self._weights[: self._count, : self._features] = scaled
        self._weights += NUDGE
        self._weights[self._count :] = FAR_AWAY
        down, across = (factor.astype(np.float32) for factor in schedule.neighbourhood(lattice))
        self._working = down, across, aligned_zeros(2, len(centre))

    def train(self, rows: Array, order: Ints, step: int) -> None:
        """Move the nodes toward each of the `rows` whose index is in `order`, one after another.

        `step` is the number of steps of the schedule that came before these.
        """
        _train(rows, order, step, self._steps, *self._scaling, self._weights, *self._working)

    def nodes(self) -> Floats:
        """Return the nodes as they are now, (nodes, features), in the data's units."""
        scaled = self._weights[: self._count, : self._features].astype(float) - NUDGE
        centre, scale = self._scaling
        return np.asarray(scaled / scale + centre[: self._features])


@kernel()
def _train(
    rows: Array, order: Ints, step: int, steps: int, centre: Array, scale: float,
    weights: Floats32, down: Floats32, across: Floats32, scaled_rows: Floats32,
) -> None:  # fmt: skip
    """Train the nodes in `weights`, in place, on the `rows` whose indices are in `order`.

    The first of them is step number `step`, of `steps` in the whole schedule. Values are scaled as
    (value - `centre`) · `scale`. `down` and `across`, both (phases, offsets from the winner), are
    the gain's factors for the lattice's rows and columns. Rows take turns in the two lines of the
    scratch array `scaled_rows`, so that the next is ready in time.
    """
    height, width = (down.shape[1] + 1) // 2, (across.shape[1] - LANES + 1) // 2
    tiles.scale_row(rows, order[0], centre, scale, scaled_rows, 0)
    for index in range(len(order)):
        now, phase = (index & 1) * len(centre), (step + index) * len(down) // steps
        prefetch_at = order[index + 2 if index + 2 < len(order) else index] * rows.shape[1]
        winner = _nearest(weights, scaled_rows, now, rows, prefetch_at)
        if index + 1 < len(order):
            tiles.scale_row(rows, order[index + 1], centre, scale, scaled_rows, ~index & 1)

        top = np.intp(np.uint32(winner) // np.uint32(width))
        left = winner - top * width
        for i in range(height):
            row_gain = down[phase, np.uintp(height - 1 + i - top)]
            for j in range(width if row_gain > 0 else 0):
                gain = row_gain * across[phase, np.uintp(width - 1 + j - left)]
                if gain > 0:
                    _move(weights, i * width + j, gain, scaled_rows, now)


@kernel(forceinline=True)
def _nearest(
    weights: Floats32, scaled_rows: Floats32, now: int, rows: Array, prefetch_at: int
) -> int:
    """Return the index of the node in `weights` that is nearest to one scaled row.

    That row starts at the index `now` of the flattened `scaled_rows`. Meanwhile, a later row is
    fetched into the processor's cache, from the index `prefetch_at` of the flattened `rows`.
    """
    length = weights.shape[1]
    winner, shortest = 0, INFINITY
    for node in range(0, len(weights), BAND):
        a = b = c = d = splat_head(ZERO)
        for j in range(0, length, HEAD):
            if node == 0:
                simd.prefetch(rows, prefetch_at + j)
            x, at = load_head(scaled_rows, now + j), node * length + j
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
    """Return the square of each element of the SIMD vector `gaps`."""
    return gaps * gaps


@kernel(forceinline=True)
def _move(weights: Floats32, node: int, gain: Any, scaled_rows: Floats32, now: int) -> None:
    """Move `weights[node]`, in place, the share `gain` of the way to one scaled row.

    That row starts at the index `now` of the flattened `scaled_rows`.
    """
    length = weights.shape[1]
    for j in range(0, length, HEAD):
        weight = load_head(weights, node * length + j)
        store(
            weights, node * length + j, weight + gain * (load_head(scaled_rows, now + j) - weight)
        )
