"""The online rule for rows that are nearly all zeros, in time that goes with their other values.

A node is kept as w = scale · v. The step w ← (1 - h) w + h x then multiplies the scale, and touches
v only where x is not zero. The nearest node has the least |w|² - 2 w·x, and |w|² follows each step.
"""

import numpy as np

from lexcore._utils import simd
from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.simd import LANES, aligned_zeros, least, load, splat, store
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
    weights[:, :count] = nodes.T
    weights /= reach
    scales, squares, products, numbers = aligned_zeros(4, width, dtype=np.float64)
    scales[:], numbers[:] = 1, np.arange(width)
    squares[:] = np.where(numbers < count, np.einsum("jk,jk->k", weights, weights), np.inf)
    gains = aligned_zeros(width + LANES, dtype=np.float64)
    down, across = lattice.pulls(radii)
    down, across = down * rates[:, np.newaxis], np.pad(across, ((0, 0), (0, LANES)))
    work = 8 * width * (len(values) // samples.count + 1)
    for step, order in shuffled(samples.count, steps, SLICE_WORK // work, random):
        _train(
            starts, columns, values, order, step, steps, down, across,
            weights, scales, squares, products, numbers, gains,
        )  # fmt: skip
    _fold(weights, scales)
    weights *= reach
    return np.ascontiguousarray(weights[:, :count].T)


@kernel(fastmath={"contract"})
def _train(
    starts: Ints, columns: Ints, values: Floats, order: Ints, step: int, steps: int,
    down: Floats, across: Floats, weights: Floats, scales: Floats, squares: Floats,
    products: Floats, numbers: Floats, gains: Floats,
) -> None:  # fmt: skip
    """`weights` is (features, nodes), so that a vector holds one feature of eight nodes.

    The nodes that fill up the last vector are infinitely far, and nothing pulls them.
    """
    height, width = (down.shape[1] + 1) // 2, (across.shape[1] - LANES + 1) // 2
    stride = weights.shape[1]
    one, two, far = splat(1.0), splat(2.0), splat(np.inf)
    for index in range(len(order)):
        # Find the nearest node, from the row's products with all nodes.
        first, last = np.uintp(starts[order[index]]), np.uintp(starts[order[index] + 1])
        length, lowest, places = 0.0, far, splat(0.0)
        for at in range(first, last):
            length += values[at] * values[at]
        for node in range(0, stride, LANES):
            sums = splat(0.0)
            for at in range(first, last):
                sums = sums + splat(values[at]) * load(weights, columns[at] * stride + node)
            sums = sums * load(scales, node)
            store(products, node, sums)
            scores = load(squares, node) - two * sums
            places = simd.where_less(scores, lowest, load(numbers, node), places)
            lowest = simd.minimum(scores, lowest)
        winner = int(least(simd.where_less(splat(least(lowest)), lowest, far, places)))

        # Spread the winner's pull over the lattice.
        phase, top, left = (step + index) * len(down) // steps, winner // width, winner % width
        for i in range(height):
            pull = splat(down[phase, height - 1 + i - top])
            for j in range(0, width, LANES):
                pulls = pull * load(across, phase * across.shape[1] + width - 1 + j - left)
                store(gains, i * width + j, pulls)
        store(gains, height * width, splat(0.0))

        # Shrink every node by its pull, through its scale alone.
        smallest = one
        for node in range(0, stride, LANES):
            h = load(gains, node)
            kept = one - h
            square = kept * (kept * load(squares, node) + two * h * load(products, node))
            store(squares, node, square + h * h * splat(length))
            store(scales, node, load(scales, node) * kept)
            smallest = simd.minimum(load(scales, node), smallest)
        if least(smallest) < SMALLEST_SCALE:
            _fold(weights, scales)

        # Add the row to the nodes, where it is not zero.
        for node in range(0, stride, LANES):
            gain = load(gains, node) / load(scales, node)
            for at in range(first, last):
                place = columns[at] * stride + node
                store(weights, place, load(weights, place) + splat(values[at]) * gain)


@kernel()
def _fold(weights: Floats, scales: Floats) -> None:
    for start in range(0, weights.size, len(scales)):
        for node in range(0, len(scales), LANES):
            store(weights, start + node, load(weights, start + node) * load(scales, node))
    for node in range(len(scales)):
        scales[node] = 1
