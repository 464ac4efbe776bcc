"""Kohonen's online rule for sparse rows, in time that goes with their values that are not zero.

Each row x moves every node w of a self-organizing map to (1 - h) w + h x. The *gain* h is the
learning rate times a Gaussian of the node's distance, on the lattice, from the node nearest to x. A
node is kept as w = scale · v. So a step multiplies the scale, and touches v only where x is not
zero. The nearest node has the least |w|² - 2 w·x, and |w|² follows each step.

`samples` holds the data as a CSR matrix, (rows, features). `lattice` is the rectangle on which the
nodes lie. `schedule` has the number of steps, and the radius and rate of each phase, which give h.
A `watcher` is called with (task, done, total) as the work goes on. A *tile* is 24 nodes that SIMD
instructions handle together: a head of 16, and a tail of 8.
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
    """Train a map that starts from `nodes`, and return its new nodes, (nodes, features).

    `random` draws the order of the rows.
    """
    matrix, count = samples.values, len(nodes)
    width = -(-count // TILE) * TILE  # Rounded up to whole tiles.
    starts, columns = matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp)
    values = matrix.data.astype(float)
    weights = aligned_zeros(samples.features, width, dtype=np.float64)
    weights[:, :count] = nodes.T
    scales, squares, products, scores = aligned_zeros(4, width, dtype=np.float64)
    scales[:], squares[:] = 1, np.einsum("jk,jk->k", weights, weights)
    squares[count:] = np.inf
    gains = aligned_zeros(width + LANES, dtype=np.float64)
    down, across = schedule.neighbourhood(lattice)
    work = 8 * width * (len(values) // samples.count + 1)
    for step, order in schedule.slices(samples.count, SLICE_WORK // work, random, watcher):
        _train(
            starts, columns, values, order, step, schedule.steps, down, across,
            weights, scales, squares, products, scores, gains,
        )  # fmt: skip
    _apply_scales(weights, scales)
    return weights[:, :count].T


@kernel(fastmath={"contract"})
def _train(
    starts: Ints, columns: Ints, values: Floats, order: Ints, step: int, steps: int,
    down: Floats, across: Floats, weights: Floats, scales: Floats, squares: Floats,
    products: Floats, scores: Floats, gains: Floats,
) -> None:  # fmt: skip
    """Train the nodes in place on the rows of a CSR matrix whose indices are in `order`.

    The first of them is step number `step`, of `steps` in the whole schedule. The nodes that fill
    up the last tile are infinitely far, and have no gain.

        starts, columns, values  the matrix's indptr, indices and data
        down, across             (phases, offsets): the gain's factors for lattice rows and columns
        weights                  (features, nodes): v
        scales, squares          (nodes,): each node's scale, and |w|²
        products, scores, gains  scratch for each node's w·x, |w|² - 2 w·x and h
    """
    height, width = (down.shape[1] + 1) // 2, (across.shape[1] - LANES + 1) // 2
    stride = weights.shape[1]
    for index in range(len(order)):
        # Find the nearest node, from the row's products with all nodes.
        first, last = np.uintp(starts[order[index]]), np.uintp(starts[order[index] + 1])
        next_start = starts[order[index + 1]] if index + 1 < len(order) else 0
        length, lowest = 0.0, splat(np.inf)
        for node in range(0, stride, TILE):
            length, head, tail = 0.0, tiles.splat_head(0.0), tiles.splat_tail(0.0)
            for at in range(first, last):
                value, place = values[at], columns[at] * stride + node
                head = head + value * load_head(weights, place)
                tail = tail + value * load_tail(weights, place + HEAD)
                length += value * value
                # Meanwhile fetch the weights that the next row will need.
                ahead = np.uintp(next_start) + at - first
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
        winner = tiles.first_index(scores, least(lowest))

        # Work out each node's gain, from its offset on the lattice from the winner.
        phase, top, left = (step + index) * len(down) // steps, winner // width, winner % width
        for i in range(height):
            row_gain = down[phase, height - 1 + i - top]
            for j in range(0, width, LANES):
                column_gains = load(across, phase * across.shape[1] + width - 1 + j - left)
                store(gains, i * width + j, row_gain * column_gains)
        store(gains, height * width, splat(0.0))

        # Shrink every node by its gain, through its scale alone.
        smallest = splat(1.0)
        for node in range(0, stride, LANES):
            h = load(gains, node)
            kept = 1.0 - h
            square = kept * (kept * load(squares, node) + 2.0 * h * load(products, node))
            store(squares, node, square + h * h * length)
            store(scales, node, load(scales, node) * kept)
            smallest = simd.minimum(load(scales, node), smallest)
        if least(smallest) < SMALLEST_SCALE:
            _apply_scales(weights, scales)

        # Add the row to the nodes, where it is not zero.
        for node in range(0, stride, TILE):
            head = load_head(gains, node) / load_head(scales, node)
            tail = load_tail(gains, node + HEAD) / load_tail(scales, node + HEAD)
            for at in range(first, last):
                value, place = values[at], columns[at] * stride + node
                store(weights, place, load_head(weights, place) + value * head)
                store(weights, place + HEAD, load_tail(weights, place + HEAD) + value * tail)


@kernel()
def _apply_scales(weights: Floats, scales: Floats) -> None:
    """Multiply each node's column of `weights`, (features, nodes), by its entry in `scales`.

    The scales are then reset to 1, so the nodes that the two stand for stay the same.
    """
    for start in range(0, weights.size, len(scales)):
        for node in range(0, len(scales), LANES):
            store(weights, start + node, load(weights, start + node) * load(scales, node))
    for node in range(len(scales)):
        scales[node] = 1
