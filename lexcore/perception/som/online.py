"""Kohonen's online rule for a self-organizing map: each row x in turn moves every node w.

    w += rate · h · (x - w)

Here h is a Gaussian of the node's distance, on the lattice, from the node nearest to x.

`samples` is the data, (rows, features), and `nodes` is (nodes, features). `lattice` is the
rectangle on which the nodes lie. `schedule` has the number of steps, and the radius and rate of
each phase. A `watcher` is called with (task, done, total) as the work goes on.
"""

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore._utils.progress import Watcher
from lexcore._utils.simd import LANES
from lexcore.perception.nearest.blocks import BLOCK_VALUES, RowBlocks
from lexcore.perception.nearest.scaling import Scaling
from lexcore.perception.nearest.tiles import TILE
from lexcore.perception.som.lattice import Lattice
from lexcore.perception.som.schedule import SLICE_WORK, Schedule
from lexcore.perception.som.tiled import TiledMap
from lexcore.perception.som.wide import WideMap

WIDE_FEATURES = 256
"""From so many features on, a `WideMap` is faster than a `TiledMap`."""
WIDE_WEIGHTS = 10_000
"""That holds up to so many nodes × features, which fit the processor's nearest cache."""


def train_online(
    samples: RowBlocks, nodes: Array, lattice: Lattice, schedule: Schedule,
    random: np.random.Generator, watcher: Watcher | None = None,
) -> Floats:  # fmt: skip
    """Train a map that starts from `nodes`, and return its new nodes, (nodes, features).

    `random` draws the order of the rows. The result is clipped to the range of the data.
    """
    scaling = _scaling(samples, nodes)
    is_wide = samples.features >= WIDE_FEATURES and nodes.size <= WIDE_WEIGHTS
    layout = WideMap if is_wide else TiledMap
    som = layout(nodes.astype(float), scaling, lattice, schedule)
    size = min(
        SLICE_WORK // (max(len(nodes), TILE) * samples.features),
        BLOCK_VALUES // (samples.features if samples.sparse else 4),
    )
    for step, order in schedule.slices(samples.count, size, random, watcher):
        if samples.sparse:
            som.train(samples.block(order), np.arange(len(order)), step)
        else:
            som.train(samples.block(slice(None)), order, step)
    return som.nodes().clip(*samples.bounds)


def _scaling(samples: RowBlocks, nodes: Array) -> Scaling:
    """Return the centre and the scale that fit `samples` and `nodes` into single precision.

    The centre is a median of the nodes: an outlier would drag a mean away, and cost other rows
    their precision.
    """
    low, high = samples.bounds
    few = np.sort(nodes[:: -(-len(nodes) // 32)], axis=0)
    centre = np.append(few[len(few) // 2], np.zeros(-samples.features % LANES, samples.dtype))
    return Scaling.around(centre, (high - low).max() or np.abs(centre).max())
