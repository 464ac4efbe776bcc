"""Kohonen's batch rule for a self-organizing map: each node becomes a weighted mean of all rows.

    w[k] = sum of h(k, winner(x)) x / sum of h(k, winner(x)),    over the rows x

A row's *winner* is its nearest node, and h is a Gaussian of the distance between two nodes on the
lattice. Rows with the same winner have the same weights, so they are summed first, and from one
epoch to the next only those that change node are moved. The sums are then blurred over the lattice,
axis by axis.

`samples` is the data, (rows, features), which is read in blocks. `lattice` is the rectangle on
which the nodes lie. A `watcher` is called with (task, done, total) as the work goes on.
"""

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.progress import Watcher
from lexcore.perception.nearest.blocks import RowBlocks
from lexcore.perception.nearest.search import Search
from lexcore.perception.som.lattice import Lattice


def train_batch(
    samples: RowBlocks,
    nodes: Floats,
    lattice: Lattice,
    radii: Floats,
    n_jobs: int | None,
    watcher: Watcher = progress.unwatched,
) -> Floats:
    """Train `nodes`, (nodes, features), for one epoch at each of `radii`, and return them.

    A radius is the standard deviation of the neighbourhood, in steps on the lattice. `n_jobs`
    threads search for the nearest nodes.
    """
    nodes, origin = nodes.copy(), nodes[0]
    sums, half, blurred = np.zeros((3, lattice.rows, lattice.columns, samples.features + 1))
    owners = np.full(samples.count, -1)
    for epoch in range(len(radii)):
        search = Search(samples, nodes, n_jobs)

        def find(part: slice, rows: Array, search: Search = search) -> tuple[Array, Ints]:
            """Return the block `rows`, and the index of the nearest node to each, as (rows, 1).

            `part` is the block's slice of the samples, and `search` holds this epoch's nodes.
            """
            winners = np.empty((len(rows), 1), np.intp)
            search.rank(part, rows, winners)
            return rows, winners

        # Threads only search. Summing here, in the rows' order, makes their number irrelevant.
        for part, (rows, winners) in samples.map(find, search.cost, n_jobs):
            _reassign(rows, winners, owners[part], origin, sums.reshape(lattice.size, -1))
            watcher("map", epoch * samples.count + part.stop, len(radii) * samples.count)
        down, across = lattice.neighbourhood(radii[epoch : epoch + 1])
        _blur(down[0], sums.reshape(1, lattice.rows, -1), half.reshape(1, lattice.rows, -1))
        _blur(across[0], half, blurred)
        _average(blurred.reshape(lattice.size, -1), origin, nodes)
    return nodes


@kernel()
def _reassign(rows: Array, winners: Ints, owners: Ints, origin: Floats, sums: Floats) -> None:
    """Move each row from the sum of its last node, `owners[row]` or -1, to that of its winner.

    `sums` is (nodes, features + 1): the rows less `origin`, and then their count. `winners` is
    (rows, 1), and `owners` is brought up to date.
    """
    for row in range(len(rows)):
        for node, sign in ((owners[row], -1.0), (winners[row, 0], 1.0)):
            if node >= 0 and owners[row] != winners[row, 0]:
                for j in range(len(origin)):
                    sums[node, j] += sign * (rows[row, j] - origin[j])
                sums[node, len(origin)] += sign
        owners[row] = winners[row, 0]


@kernel(fastmath={"contract"})
def _blur(weights: Floats, values: Floats, out: Floats) -> None:
    """Convolve `values`, (lines, side, depth), along its middle axis, into `out`.

    `weights` has a weight for each offset from 1 - side to side - 1.
    """
    lines, side, depth = values.shape
    for line in range(lines):
        for to in range(side):
            for j in range(depth):
                out[line, to, j] = 0
            for source in range(side):
                weight = weights[side - 1 + to - source]
                if weight > 0:
                    for j in range(depth):
                        out[line, to, j] += weight * values[line, source, j]


@kernel()
def _average(sums: Floats, origin: Floats, nodes: Floats) -> None:
    """Set each of `nodes` to its weighted mean of the rows. One with no weight stays.

    `sums` is (nodes, features + 1): the weighted rows less `origin`, and then the total weight.
    """
    for node in range(len(nodes)):
        weight = sums[node, len(origin)]
        if weight > 0:
            for j in range(len(origin)):
                nodes[node, j] = origin[j] + sums[node, j] * (1 / weight)
