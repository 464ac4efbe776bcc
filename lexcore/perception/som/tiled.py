"""Kohonen's online rule for any self-organizing map, with SIMD vectors that span many nodes.

Each row x moves every node w by gain · (x - w). The *gain* is the learning rate times a Gaussian of
the distance on the `lattice` from the *winner*, the node nearest to x. `schedule` has the radius
and rate of each phase, and `scaling` fits the values into single precision. `rows` is
(rows, features). A *tile* is 24 scaled nodes: 16 in `heads`, which is (tiles, features, 16), and 8
in `tails`, which is (tiles, features, 8).
"""

from typing import Any

import numpy as np

from lexcore._utils import simd
from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.simd import LANES, aligned_zeros, least, load, minimum, store, total
from lexcore.perception.nearest import tiles
from lexcore.perception.nearest.scaling import INFINITY, ZERO, Scaling
from lexcore.perception.nearest.tiles import HEAD, TAIL, TILE, Tiles, load_head, load_tail
from lexcore.perception.som.lattice import Lattice
from lexcore.perception.som.schedule import Schedule

STRIP_VALUES = 2**22
"""The most gains in all strips together. Columns past those that fit share the first strip."""
MANY_FEATURES = 32
"""From here it pays to skip a tile with no gain, and to add up odd and even features apart,
so that no sum waits for the one before it."""


class TiledMap:
    """A map in training, which starts from `nodes`, of shape (nodes, features)."""

    def __init__(
        self, nodes: Floats, scaling: Scaling, lattice: Lattice, schedule: Schedule
    ) -> None:
        self._count, self._scaling, self._steps = len(nodes), scaling, schedule.steps
        self._weights = Tiles.of(nodes, scaling)
        # The nodes that fill up the last tile are infinitely far from every row.
        is_node = np.arange(len(self._weights.heads) * TILE) < len(nodes)
        padding = np.where(is_node, ZERO, INFINITY)
        down, across = (factor.astype(np.float32) for factor in schedule.neighbourhood(lattice))
        scaled_rows, squares = aligned_zeros(2, len(scaling.centre)), aligned_zeros(len(padding))

        # `_train` explains the strips.
        length = (2 * lattice.rows - 1) * lattice.columns + TILE
        strips = aligned_zeros(min(lattice.columns, STRIP_VALUES // length) + 1, length)
        held = np.full(len(strips) - 1, -1)
        top, left = np.divmod(np.arange(lattice.size), lattice.columns)
        strip = np.where(left < len(held), left, 0)
        windows = strip * length + (lattice.rows - 1 - top) * lattice.columns
        self._working: tuple[Array, ...]
        self._working = padding, down, across, scaled_rows, squares, strips, held, windows

    def train(self, rows: Array, order: Ints, step: int) -> None:
        """Move the nodes toward each of the `rows` whose index is in `order`, one after another.

        `step` is the number of steps of the schedule that came before these.
        """
        _train(rows, order, step, self._steps, *self._scaling, *self._weights, *self._working)

    def nodes(self) -> Floats:
        """Return the nodes as they are now, (nodes, features), in the data's units."""
        return self._weights.nodes(self._count, self._scaling)


@kernel()
def _train(
    rows: Array, order: Ints, step: int, steps: int, centre: Array, scale: float,
    heads: Floats32, tails: Floats32, padding: Floats32, down: Floats32, across: Floats32,
    scaled_rows: Floats32, squares: Floats32, strips: Floats32, held: Ints, windows: Ints,
) -> None:  # fmt: skip
    """Train the nodes in `heads` and `tails`, in place, on the `rows` whose indices are in `order`.

    The first of them is step number `step`, of `steps` in the whole schedule. One pass over the
    nodes both moves them toward a row and measures them from the next.

    A *strip* holds the gains around a winner in one column, on a lattice of twice the height. So
    each winner in that column finds the gains of all nodes as one window on that strip.

        centre, scale  rows and nodes are compared as (value - centre) · scale
        padding        (tiles × 24,): 0 for a node, and infinity for what fills up the last tile
        down, across   (phases, offsets): the gain's factors for the lattice's rows and columns
        scaled_rows    (2, padded features): scratch for this row and the last
        squares        (tiles × 24,): scratch for each node's squared distance
        strips         (strips, length): the cached gains; the last strip stays zero
        held           which phase and column each strip is for, as phase × columns + column
        windows        (nodes,): where each winner's window starts in the flattened `strips`
    """
    width = (across.shape[1] - LANES + 1) // 2
    window, phase, ends = len(held) * strips.shape[1], 0, 0
    for index in range(len(order) + 1):
        # Scale this row, and fetch the next.
        now = index & 1
        if index < len(order):
            tiles.scale_row(rows, order[index], centre, scale, scaled_rows, now)
        if index + 1 < len(order):
            for j in range(0, rows.shape[1], LANES):
                simd.prefetch(rows, order[index + 1] * rows.shape[1] + j)

        # Move the nodes toward the last row, and measure them from this one.
        in_heads, in_tails = tiles.splat_head(INFINITY), tiles.splat_tail(INFINITY)
        for turn in range(len(heads)):
            # Back and forth, so that a pass starts on the tiles that are still in the cache.
            tile = turn if now else len(heads) - 1 - turn
            given = heads, tails, tile, strips, window, scaled_rows, now, padding
            if rows.shape[1] < MANY_FEATURES:  # As a constant, it costs the inner loop nothing.
                head, tail = _move_and_measure(False, *given)
            else:
                head, tail = _move_and_measure(True, *given)
            store(squares, tile * TILE, head)
            store(squares, tile * TILE + HEAD, tail)
            in_heads, in_tails = minimum(head, in_heads), minimum(tail, in_tails)
        if index == len(order):
            break

        # Find the winner, and the window of its gains for the next pass.
        if step + index >= ends:
            phase = (step + index) * len(down) // steps
            ends = (phase + 1) * steps // len(down)
        in_head, in_tail = least(in_heads), least(in_tails)
        winner = tiles.first_index(squares, in_head if in_head < in_tail else in_tail)
        window, left = windows[np.uintp(winner)], np.intp(np.uint32(winner) % np.uint32(width))
        strip = left if left < len(held) else 0
        if held[strip] != phase * width + left:
            held[strip] = phase * width + left
            start = phase * across.shape[1] + width - 1 - left
            for row in range(down.shape[1]):
                for column in range(0, width, LANES):
                    gain = down[phase, row] * load(across, start + column)
                    store(strips, strip * strips.shape[1] + row * width + column, gain)


@kernel(forceinline=True)
def _move_and_measure(
    many: bool, heads: Floats32, tails: Floats32, tile: int, strips: Floats32, window: int,
    scaled_rows: Floats32, now: int, padding: Floats32,
) -> tuple[Any, Any]:  # fmt: skip
    """Move the nodes of tile number `tile` toward the last row, and measure them from this one.

    Returns the squared distances of the tile's head and of its tail, as two SIMD vectors.

        many            whether there are at least `MANY_FEATURES` features
        strips, window  the nodes' gains start at the index `window` of the flattened `strips`
        scaled_rows     (2, padded features): this row, at index `now`, and the last row
        padding         (tiles × 24,): 0 for a node, and infinity for what fills up the last tile
    """
    features, node = heads.shape[1], tile * TILE
    head_gain, tail_gain = load_head(strips, window + node), load_tail(strips, window + node + HEAD)
    moving = not many or total(head_gain) + total(tail_gain) > 0
    head_sum, tail_sum = load_head(padding, node), load_tail(padding, node + HEAD)
    head_other, tail_other = tiles.splat_head(ZERO), tiles.splat_tail(ZERO)
    for j in range(features):
        at = tile * features + j
        head, tail = load_head(heads, at * HEAD), load_tail(tails, at * TAIL)
        if moving:
            x = scaled_rows[now ^ 1, j]
            head, tail = head + head_gain * (x - head), tail + tail_gain * (x - tail)
            store(heads, at * HEAD, head)
            store(tails, at * TAIL, tail)
        head_gap, tail_gap = scaled_rows[now, j] - head, scaled_rows[now, j] - tail
        head_sum, tail_sum = head_sum + head_gap * head_gap, tail_sum + tail_gap * tail_gap
        if many:
            head_sum, head_other, tail_sum, tail_other = head_other, head_sum, tail_other, tail_sum
    return head_sum + head_other, tail_sum + tail_other
