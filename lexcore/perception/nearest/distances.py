"""Euclidean distances from rows to prototypes."""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.simd import LANES, aligned_zeros, load, prefetch, splat, store
from lexcore.perception.nearest.search import Search
from lexcore.perception.nearest.tiles import TILE, ZERO, exact_square, stage

GROUP = 12
"""Rows measured while a tile is in the cache, two at a time."""
SHORT = np.float32(2**-8)
"""A squared distance below this share of the row's squared length has lost digits in scaling."""


def distances(search: Search) -> Array:
    """(rows, prototypes), good to about six digits."""
    samples, nodes = search.samples, search.nodes
    weights = search.scaling.tiled(nodes)

    def work(part: slice, rows: Array, out: Array) -> None:
        staged = aligned_zeros(GROUP, samples.features)
        squares, lengths = aligned_zeros(GROUP, len(weights) * TILE), aligned_zeros(GROUP)
        done = _all(rows, nodes, *search.scaling, weights, staged, lengths, squares, out)
        if done < len(rows):
            raise samples.fault(part.start + done)

    return search.fill(np.empty((samples.count, len(nodes)), samples.dtype), work)


def least_distances(search: Search) -> Floats:
    """(rows,): to the nearest prototype, in double precision."""

    def work(part: slice, rows: Array, out: Floats) -> None:
        winners = np.empty((len(rows), 1), np.intp)
        search.rank(part, rows, winners)
        _least(rows, search.nodes, float(search.scaling.scale), winners, out)

    return search.fill(np.empty(search.samples.count), work)


@kernel()
def _least(rows: Array, nodes: Floats, scale: float, winners: Ints, out: Floats) -> None:
    for row in range(len(rows)):
        out[row] = math.sqrt(exact_square(rows, row, nodes, winners[row, 0], scale)) / scale


@kernel()
def _all(
    rows: Array, nodes: Floats, centre: Array, scale: float, weights: Floats32,
    staged: Floats32, lengths: Floats32, squares: Floats32, out: Array,
) -> int:  # fmt: skip
    """Returns the number of rows done: it stops at one that has no finite distance."""
    unit = 1 / np.float64(scale)
    for first in range(0, len(rows), GROUP):
        count = GROUP if first + GROUP < len(rows) else len(rows) - first
        for slot in range(count):
            lengths[slot] = stage(rows, first + slot, centre, scale, staged, slot)
        for tile in range(len(weights)):
            for slot in range(0, count, 2):
                _squares(staged, slot, weights, tile, squares, rows, first + GROUP + slot)
        for slot in range(count):
            row, short = first + slot, SHORT * lengths[slot] + np.float32(2**-40)
            for node in range(len(nodes)):
                out[row, node] = np.sqrt(squares[slot, node]) * unit
            for node in range(len(nodes)):
                if not short < squares[slot, node] < math.inf:
                    square = exact_square(rows, row, nodes, node, np.float64(scale))
                    if not square < math.inf:
                        return row
                    out[row, node] = math.sqrt(square) * unit
    return len(rows)


@kernel(forceinline=True)
def _squares(
    staged: Floats32, slot: int, weights: Floats32, tile: int, squares: Floats32,
    rows: Array, coming: int,
) -> None:  # fmt: skip
    """From two staged rows to one tile. Meanwhile fetches two rows from `coming`."""
    features, width = staged.shape[1], squares.shape[1]
    a0 = a1 = a2 = b0 = b1 = b2 = splat(ZERO)
    for j in range(features):
        prefetch(rows, coming * features + 2 * j)
        at = (tile * features + j) * TILE
        w0, w1, w2 = load(weights, at), load(weights, at + LANES), load(weights, at + 2 * LANES)
        x, y = splat(staged[slot, j]), splat(staged[slot + 1, j])
        x0, x1, x2, y0, y1, y2 = x - w0, x - w1, x - w2, y - w0, y - w1, y - w2
        a0, a1, a2 = a0 + x0 * x0, a1 + x1 * x1, a2 + x2 * x2
        b0, b1, b2 = b0 + y0 * y0, b1 + y1 * y1, b2 + y2 * y2
    to = slot * width + tile * TILE
    for at, s0, s1, s2 in ((to, a0, a1, a2), (to + width, b0, b1, b2)):
        store(squares, at, s0)
        store(squares, at + LANES, s1)
        store(squares, at + 2 * LANES, s2)
