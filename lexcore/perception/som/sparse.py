"""The online rule for rows that are nearly all zeros, in time that goes with their other values.

A node is kept as w = scale · v. The step w ← (1 - h) w + h x then multiplies the scale, and touches
v only where x is not zero. The nearest node has the least |w|² - 2 w·x, and |w|² follows each step.

`samples` holds the data as a CSR matrix, (rows, features). `lattice` is the rectangle on which the
nodes lie. `schedule` has the number of steps, and the radius and rate of each phase, which give h.
A `watcher` is called with (task, done, total) as the work goes on.
"""

import numpy as np

from lexcore._utils import simd
from lexcore._utils.arrays import Array, Floats, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.progress import Watcher
from lexcore._utils.simd import LANES, aligned_zeros, least, load, splat, store
from lexcore.perception.nearest import tiles
from lexcore.perception.nearest.blocks import RowBlocks
from lexcore.perception.nearest.tiles import HEAD, TILE, load_head, load_tail
from lexcore.perception.som.lattice import Lattice
from lexcore.perception.som.schedule import SLICE_WORK, Schedule

SMALLEST_SCALE = 1e-200
"""Below this, the scales are multiplied into the weights, which could overflow."""


def train_sparse(
    samples: RowBlocks, nodes: Array, lattice: Lattice, schedule: Schedule,
    random: np.random.Generator, watcher: Watcher | None = None,
) -> Floats:  # fmt: skip
    """Train `nodes`, (nodes, features), online on a sparse matrix of samples, and return them."""
    matrix, count, width = samples.values, len(nodes), -(-len(nodes) // TILE) * TILE
    starts, columns = matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp)
    values = matrix.data.astype(float)
    weights = aligned_zeros(samples.features, width, dtype=np.float64)
    weights[:, :count] = nodes.T
    scales, squares, products, scores = aligned_zeros(4, width, dtype=np.float64)
    scales[:], squares[:] = 1, np.einsum("jk,jk->k", weights, weights)
    squares[count:] = np.inf
    gains = aligned_zeros(width + LANES, dtype=np.float64)
    down, across = schedule.pulls(lattice)
    work = 8 * width * (len(values) // samples.count + 1)
    for step, order in schedule.slices(samples.count, SLICE_WORK // work, random, watcher):
        _train(
            starts, columns, values, order, step, schedule.steps, down, across,
            weights, scales, squares, products, scores, gains,
        )  # fmt: skip
    _fold(weights, scales)
    return weights[:, :count].T


@kernel(fastmath={"contract"})
def _train(
    starts: Ints, columns: Ints, values: Floats, order: Ints, step: int, steps: int,
    down: Floats, across: Floats, weights: Floats, scales: Floats, squares: Floats,
    products: Floats, scores: Floats, gains: Floats,
) -> None:  # fmt: skip
    """Learn from the rows `order` of a CSR matrix, from `step` on in a schedule of `steps`.

    `starts`, `columns` and `values` are the matrix, and `down` and `across` the pulls of
    `Schedule.pulls`. `weights` holds v as (features, nodes), so that a vector has one feature of
    many nodes. `scales` and `squares` hold each node's scale and |w|². `products`, `scores` and
    `gains` are room for each node's w·x, |w|² - 2 w·x and h. The nodes that fill up the last tile
    are infinitely far, and nothing pulls them.
    """
    height, width = (down.shape[1] + 1) // 2, (across.shape[1] - LANES + 1) // 2
    stride = weights.shape[1]
    for index in range(len(order)):
        # Find the nearest node, from the row's products with all nodes.
        first, last = np.uintp(starts[order[index]]), np.uintp(starts[order[index] + 1])
        coming = starts[order[index + 1]] if index + 1 < len(order) else 0
        length, lowest = 0.0, splat(np.inf)
        for node in range(0, stride, TILE):
            length, head, tail = 0.0, tiles.splat_head(0.0), tiles.splat_tail(0.0)
            for at in range(first, last):
                value, place = values[at], columns[at] * stride + node
                head = head + value * load_head(weights, place)
                tail = tail + value * load_tail(weights, place + HEAD)
                length += value * value
                # Meanwhile fetch the weights that the next row will need.
                ahead = np.uintp(coming) + at - first
                place = columns[ahead if ahead < len(columns) else at] * stride + node
                for part in range(0, TILE, LANES):
                    simd.prefetch(weights, place + part)
            store(products, node, head)
            store(products, node + HEAD, tail)
        for node in range(0, stride, LANES):
            sums = load(products, node) * load(scales, node)
            store(products, node, sums)
            store(scores, node, load(squares, node) - 2.0 * sums)
            lowest = simd.minimum(load(scores, node), lowest)
        winner = tiles.first_place(scores, least(lowest))

        # Spread the winner's pull over the lattice.
        phase, top, left = (step + index) * len(down) // steps, winner // width, winner % width
        for i in range(height):
            pull = down[phase, height - 1 + i - top]
            for j in range(0, width, LANES):
                pulls = pull * load(across, phase * across.shape[1] + width - 1 + j - left)
                store(gains, i * width + j, pulls)
        store(gains, height * width, splat(0.0))

        # Shrink every node by its pull, through its scale alone.
        smallest = splat(1.0)
        for node in range(0, stride, LANES):
            h = load(gains, node)
            kept = 1.0 - h
            square = kept * (kept * load(squares, node) + 2.0 * h * load(products, node))
            store(squares, node, square + h * h * length)
            store(scales, node, load(scales, node) * kept)
            smallest = simd.minimum(load(scales, node), smallest)
        if least(smallest) < SMALLEST_SCALE:
            _fold(weights, scales)

        # Add the row to the nodes, where it is not zero.
        for node in range(0, stride, TILE):
            head = load_head(gains, node) / load_head(scales, node)
            tail = load_tail(gains, node + HEAD) / load_tail(scales, node + HEAD)
            for at in range(first, last):
                value, place = values[at], columns[at] * stride + node
                store(weights, place, load_head(weights, place) + value * head)
                store(weights, place + HEAD, load_tail(weights, place + HEAD) + value * tail)


@kernel()
def _fold(weights: Floats, scales: Floats) -> None:
    """Multiply each node's scale into its column of `weights`, and reset the scales to 1."""
    for start in range(0, weights.size, len(scales)):
        for node in range(0, len(scales), LANES):
            store(weights, start + node, load(weights, start + node) * load(scales, node))
    for node in range(len(scales)):
        scales[node] = 1
