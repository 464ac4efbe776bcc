"""Kohonen's online rule: each row x in turn moves every node w by rate · pull · (x - w).

The pull falls off with the node's distance, on the lattice, from the node nearest to x.
"""

from collections.abc import Iterator

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.simd import LANES, aligned_zeros, load, prefetch, splat, store, total
from lexcore.perception.nearest.blocks import BLOCK_VALUES, RowBlocks
from lexcore.perception.nearest.tiles import FIRST, INFINITY, TILE, ZERO, Scaling, stage, two_least
from lexcore.perception.som.lattice import Lattice

SLICE_WORK = 2**29
STRIP_VALUES = 2**22


def train_online(
    samples: RowBlocks, nodes: Floats, reach: float, lattice: Lattice,
    radii: Floats, rates: Floats, steps: int, random: np.random.Generator,
) -> Floats:  # fmt: skip
    """`radii` and `rates` each hold for an equal share of the steps. Each epoch is shuffled."""
    # A median, since an outlier would drag a mean away and cost the other rows their precision.
    few = np.sort(nodes[:: -(-len(nodes) // 32)], axis=0)
    scaling = Scaling.around(few[len(few) // 2], reach, samples.dtype)
    weights = scaling.tiled(nodes)
    padding = np.where(np.arange(len(weights) * TILE) < len(nodes), ZERO, INFINITY)
    by_row, by_column = lattice.pulls(radii)
    down = (by_row * rates[:, np.newaxis]).astype(np.float32)
    across = np.hstack([by_column, np.zeros((len(radii), LANES))]).astype(np.float32)
    staged, squares = aligned_zeros(2, samples.features), aligned_zeros(1, len(padding))
    length = (2 * lattice.rows - 1) * lattice.columns + TILE
    strips = aligned_zeros(min(lattice.columns, STRIP_VALUES // length) + 1, length)
    held = np.full(len(strips) - 1, -1)
    dense = None if samples.sparse else samples.block(slice(None))
    size = min(
        SLICE_WORK // weights.size, BLOCK_VALUES // (samples.features if samples.sparse else 4)
    )
    for step, chosen in shuffled(samples.count, steps, size, random):
        rows, order = (
            (samples.block(chosen), np.arange(len(chosen))) if dense is None else (dense, chosen)
        )
        _train(
            rows, order, step, steps, *scaling,
            weights, padding, down, across, staged, squares, strips, held,
        )  # fmt: skip
    return scaling.untiled(weights, len(nodes))


def shuffled(
    count: int, steps: int, size: int, random: np.random.Generator
) -> Iterator[tuple[int, Ints]]:
    """Slices of the run: the first step's number, and the rows to take."""
    order = np.empty(0, np.intp)
    for start, stop in progress.slices("map", steps, size):
        if (missing := stop - start - len(order)) > 0:
            fresh = np.tile(np.arange(count), (-(-missing // count), 1))
            order = np.append(order, random.permuted(fresh, axis=1, out=fresh))
        chosen, order = order[: stop - start], order[stop - start :]
        yield start, chosen


@kernel()
def _train(
    rows: Array, order: Ints, step: int, steps: int, centre: Array, scale: float,
    weights: Floats32, padding: Floats32, down: Floats32, across: Floats32,
    staged: Floats32, squares: Floats32, strips: Floats32, held: Ints,
) -> None:  # fmt: skip
    """One pass over the weights both moves them toward a row and measures them from the next.

    A strip holds the pulls of a winner in one column, on a lattice of twice the height, so each
    winner in that column finds its pulls as a window on it. `held` says which phase and column each
    strip is for. The last strip stays zero.
    """
    tiles, features = len(weights), len(centre)
    height, width = (down.shape[1] + 1) // 2, (across.shape[1] - LANES + 1) // 2
    window = len(held) * strips.shape[1]
    phase = ends = 0
    for index in range(len(order) + 1):
        # Move the nodes toward the last row, and measure them from this one.
        now = index & 1
        if index < len(order):
            stage(rows, order[index], centre, scale, staged, now)
        coming = order[index + 1] * features if index + 1 < len(order) else 0
        for turn in range(tiles):
            # Back and forth, so that a pass starts on the tiles that are still in the cache.
            tile = turn if now else tiles - 1 - turn
            _move_and_measure(
                weights, tile, strips, window, staged, now, padding, squares, rows, coming
            )
        if index == len(order):
            break
        # Find the winner, and the window of its pulls for the next pass.
        if step + index >= ends:
            phase = (step + index) * len(down) // steps
            ends = (phase + 1) * steps // len(down)
        winner = np.uint32(two_least(squares, FIRST)[0])
        top = np.intp(winner // np.uint32(width))
        left = winner - top * width
        strip = left if left < len(held) else 0
        if held[strip] != phase * width + left:
            held[strip] = phase * width + left
            start = phase * across.shape[1] + width - 1 - left
            for row in range(down.shape[1]):
                for column in range(0, width, LANES):
                    pull = splat(down[phase, row]) * load(across, start + column)
                    store(strips, strip * strips.shape[1] + row * width + column, pull)
        window = strip * strips.shape[1] + (height - 1 - top) * width


@kernel(forceinline=True)
def _move_and_measure(
    weights: Floats32, tile: int, strips: Floats32, window: int, staged: Floats32, now: int,
    padding: Floats32, squares: Floats32, rows: Array, coming: int,
) -> None:  # fmt: skip
    features = weights.shape[1]
    k0, k1, k2 = tile * TILE, tile * TILE + LANES, tile * TILE + 2 * LANES
    h0, h1, h2 = load(strips, window + k0), load(strips, window + k1), load(strips, window + k2)
    s0, s1, s2 = load(padding, k0), load(padding, k1), load(padding, k2)
    moving = features < 32 or total(h0 + h1 + h2) > 0
    for j in range(features):
        if tile == 0:
            prefetch(rows, coming + j)
        at = (tile * features + j) * TILE
        w0, w1, w2 = load(weights, at), load(weights, at + LANES), load(weights, at + 2 * LANES)
        if moving:
            x = splat(staged[now ^ 1, j])
            w0, w1, w2 = w0 + h0 * (x - w0), w1 + h1 * (x - w1), w2 + h2 * (x - w2)
            store(weights, at, w0)
            store(weights, at + LANES, w1)
            store(weights, at + 2 * LANES, w2)
        x = splat(staged[now, j])
        w0, w1, w2 = x - w0, x - w1, x - w2
        s0, s1, s2 = s0 + w0 * w0, s1 + w1 * w1, s2 + w2 * w2
    store(squares, k0, s0)
    store(squares, k1, s1)
    store(squares, k2, s2)
