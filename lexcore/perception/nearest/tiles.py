"""Nodes in single precision, laid out for SIMD instructions, which work on several at once.

Nodes are the prototypes to which rows are compared. A SIMD *vector* holds several numbers, one in
each *lane*, and here each lane follows one node. A *tile* has 24 nodes: a *head* of sixteen and a
*tail* of eight. A lane adds up its own features, so no result depends on how wide the processor's
vectors are.

A `scaling` has a centre and a scale, and a *scaled* value is (value - centre) · scale.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from lexcore._utils import simd
from lexcore._utils.arrays import Array, Floats, Floats32
from lexcore._utils.jit import kernel
from lexcore._utils.simd import LANES, aligned_zeros
from lexcore.perception.nearest.scaling import ZERO, Scaling

HEAD, TAIL = 2 * LANES, LANES
TILE = HEAD + TAIL
NUDGE = np.float32(2**-30)
"""Added to each scaled value, so that one which decays to the centre never becomes denormal."""

load_head, load_tail = simd.loader(range(HEAD)), simd.load
splat_head, splat_tail = simd.splatter(HEAD), simd.splat
_load_features = simd.block_loader(1, LANES)


class Tiles(NamedTuple):
    """Scaled nodes, in tiles of 24."""

    heads: Floats32
    """(tiles, features, HEAD)"""
    tails: Floats32
    """(tiles, features, TAIL)"""

    @classmethod
    def of(cls, nodes: Floats, scaling: Scaling) -> Self:
        """Scale `nodes`, (nodes, features), into tiles. The last is padded with zeros."""
        count, features = -(-len(nodes) // TILE), nodes.shape[1]
        scaled = np.zeros((count * TILE, features), np.float32)
        scaled[: len(nodes)] = (nodes - scaling.centre[:features]) * scaling.scale + NUDGE
        tiles = scaled.reshape(count, TILE, features).swapaxes(1, 2)
        heads, tails = aligned_zeros(count, features, HEAD), aligned_zeros(count, features, TAIL)
        heads[:], tails[:] = tiles[..., :HEAD], tiles[..., HEAD:]
        return cls(heads, tails)

    def nodes(self, count: int, scaling: Scaling) -> Floats:
        """Return the first `count` nodes, (count, features), with `scaling` undone."""
        features = self.heads.shape[1]
        scaled = np.hstack([part.swapaxes(1, 2) for part in self]).reshape(-1, features)[:count]
        return np.asarray(
            (scaled.astype(float) - NUDGE) / scaling.scale + scaling.centre[:features]
        )


@kernel(forceinline=True)
def scale_row(
    rows: Array, row: int, centre: Array, scale: float, scaled_rows: Floats32, slot: int
) -> Any:
    """Scale one row of the data into `scaled_rows[slot]`, and return its squared length there.

    `rows` is (rows, features), and `row` is an index into it. Each value becomes (value - `centre`)
    · `scale`, in single precision. `centre` is padded with zeros to whole vectors, and each row of
    `scaled_rows` is as long.
    """
    squares = simd.splat(ZERO)
    for j in range(0, len(centre), LANES):
        scaled = simd.single((_load_features(rows, row, j) - simd.load(centre, j)) * scale) + NUDGE
        simd.store(scaled_rows, slot * len(centre) + j, scaled)
        squares = squares + scaled * scaled
    return simd.total(squares)


@kernel(forceinline=True)
def first_index(scores: Array, score: float) -> int:
    """Return the first index at which the array `scores` equals `score`, or 0 if it nowhere does.

    `scores` has one number for each node, in whole tiles. All are read, since the processor could
    not predict an early exit.
    """
    index = 0
    for head in range(len(scores) - TILE, -1, -TILE):
        in_tail = simd.find(load_tail(scores, head + HEAD), score)
        in_head = simd.find(load_head(scores, head), score)
        index = index if in_tail < 0 else head + HEAD + in_tail
        index = index if in_head < 0 else head + in_head
    return index
