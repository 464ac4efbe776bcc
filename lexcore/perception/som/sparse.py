"""The online rule for rows that are nearly all zeros, in time that goes with their other values.

A node is kept as w = scale · v. The step w ← (1 - h) w + h x then multiplies the scale, and touches
v only where x is not zero. The nearest node has the least |w|² - 2 w·x, and |w|² follows each step.
"""

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.simd import LANES, aligned_zeros, load, prefetch, splat, store
from lexcore.perception.nearest.blocks import RowBlocks
from lexcore.perception.som.lattice import Lattice
from lexcore.perception.som.online import SLICE_WORK, shuffled

SMALLEST_SCALE = 1e-200


def train_sparse(
    samples: RowBlocks, nodes: Floats, reach: float, lattice: Lattice,
    radii: Floats, rates: Floats, steps: int, random: np.random.Generator,
) -> Floats:  # fmt: skip
    """As `train_online`."""
    matrix, count, width = samples.values, len(nodes), -(-len(nodes) // LANES) * LANES
    starts, columns = matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp)
    values = matrix.data.astype(float) / reach
    weights = aligned_zeros(samples.features, width, dtype=np.float64)
    np.divide(nodes.T, reach, out=weights[:, :count])
    scales, products, gains = np.ones(count), np.zeros(width), np.zeros(width + LANES)
    squares = np.einsum("jk,jk->k", weights, weights)
    down, across = lattice.pulls(radii)
    down, across = down * rates[:, np.newaxis], np.pad(across, ((0, 0), (0, LANES)))
    work = 8 * width * (len(values) // samples.count + 1)
    for step, order in shuffled(samples.count, steps, SLICE_WORK // work, random):
        _train(
            starts, columns, values, order, step, steps, down, across,
            weights, scales, squares, products, gains,
        )  # fmt: skip
    return np.ascontiguousarray((weights[:, :count] * (scales * reach)).T)


@kernel(fastmath={"contract"})
def _train(
    starts: Ints, columns: Ints, values: Floats, order: Ints, step: int, steps: int,
    down: Floats, across: Floats, weights: Floats, scales: Floats, squares: Floats,
    products: Floats, gains: Floats,
) -> None:  # fmt: skip
    """`weights` is (features, nodes), so that a vector holds one feature of eight nodes.

    The nodes that fill up the last vector take stray gains, and nothing reads them.
    """
    height, width = (down.shape[1] + 1) // 2, (across.shape[1] - LANES + 1) // 2
    stride = weights.shape[1]
    for index, row in enumerate(order):
        # The weights outgrow the cache, so ask for those of the next row now.
        coming = order[index + 1] if index + 1 < len(order) else row
        for at in range(starts[coming], starts[coming + 1]):
            for node in range(0, stride, LANES):
                prefetch(weights, columns[at] * stride + node)
        # Find the nearest node, from the row's products with all nodes.
        first, last, length = starts[row], starts[row + 1], 0.0
        for at in range(first, last):
            length += values[at] * values[at]
        for node in range(0, stride, LANES):
            sums = splat(0.0)
            for at in range(first, last):
                sums = sums + splat(values[at]) * load(weights, columns[at] * stride + node)
            store(products, node, sums)
        winner, least = 0, np.inf
        for node in range(len(scales)):
            products[node] *= scales[node]
            if squares[node] - 2 * products[node] < least:
                winner, least = node, squares[node] - 2 * products[node]

        # Spread the winner's pull over the lattice.
        phase, top, left = (step + index) * len(down) // steps, winner // width, winner % width
        for i in range(height):
            pull = splat(down[phase, height - 1 + i - top])
            for j in range(0, width, LANES):
                pulls = pull * load(across, phase * across.shape[1] + width - 1 + j - left)
                store(gains, i * width + j, pulls)
        # Shrink every node by its pull, through its scale alone.
        spent = False
        for node in range(len(scales)):
            h, kept = gains[node], 1 - gains[node]
            squares[node] = kept * (kept * squares[node] + 2 * h * products[node]) + h * h * length
            scales[node] *= kept
            spent |= scales[node] < SMALLEST_SCALE
        if spent:
            _fold(weights, scales)
        # Add the row to the nodes, where it is not zero.
        for node in range(len(scales)):
            gains[node] /= scales[node]
        for at in range(first, last):
            for node in range(0, stride, LANES):
                place = columns[at] * stride + node
                store(weights, place, load(weights, place) + splat(values[at]) * load(gains, node))


@kernel()
def _fold(weights: Floats, scales: Floats) -> None:
    for feature in range(len(weights)):
        for node in range(len(scales)):
            weights[feature, node] *= scales[node]
    for node in range(len(scales)):
        scales[node] = 1
