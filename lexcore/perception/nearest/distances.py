"""Euclidean distances from rows to prototypes.

`rows` is (rows, features), and `nodes`, the prototypes, is (nodes, features). A `search` holds the
samples, the prototypes, and the scaling that fits both into single precision. A *tile* is 24 scaled
nodes, laid out for vector instructions: 16 in `heads`, and 8 in `tails`.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.simd import aligned_zeros, prefetch, store
from lexcore.perception.nearest.scaling import ZERO, exact_square
from lexcore.perception.nearest.search import Search
from lexcore.perception.nearest.tiles import (
    HEAD,
    TAIL,
    TILE,
    Tiles,
    load_head,
    load_tail,
    scale_row,
    splat_head,
    splat_tail,
)

ROWS_AT_ONCE = 12
"""Rows measured while a tile is in the cache, two at a time."""
SHORT_SHARE = np.float32(2**-8)
"""A squared distance below this share of the row's squared length has lost digits in scaling."""


def distances(search: Search) -> Array:
    """Return the distance from each sample of `search` to each prototype, as (rows, prototypes).

    They are in the data's units, and good to about six digits.
    """
    samples, nodes = search.samples, search.nodes
    heads, tails = Tiles.of(nodes, search.scaling)

    def work(part: slice, rows: Array, out: Array) -> None:
        """Write the distances of a block of `rows`, the samples' slice `part`, into `out`."""
        scaled_rows = aligned_zeros(ROWS_AT_ONCE, len(search.scaling.centre))
        squares, lengths = (
            aligned_zeros(ROWS_AT_ONCE, len(heads) * TILE),
            aligned_zeros(ROWS_AT_ONCE),
        )
        done = _fill_distances(
            rows, nodes, *search.scaling, heads, tails, scaled_rows, lengths, squares, out
        )
        if done < len(rows):
            raise samples.row_error(part.start + done)

    return search.fill(np.empty((samples.count, len(nodes)), samples.dtype), work)


def least_distances(search: Search) -> Floats:
    """Return (rows,): each row's distance to its nearest prototype, in double precision."""

    def work(part: slice, rows: Array, out: Floats) -> None:
        """Write the least distances of a block of `rows`, the samples' slice `part`, into `out`."""
        winners = np.empty((len(rows), 1), np.intp)
        search.rank(part, rows, winners)
        _fill_least(rows, search.nodes, float(search.scaling.scale), winners, out)

    return search.fill(np.empty(search.samples.count), work)


@kernel()
def _fill_least(rows: Array, nodes: Floats, scale: float, winners: Ints, out: Floats) -> None:
    """Write each row's distance to the node `winners[row, 0]` into `out`.

    Differences are multiplied by `scale` on the way, so that their squares do not overflow.
    """
    for row in range(len(rows)):
        out[row] = math.sqrt(exact_square(rows, row, nodes, winners[row, 0], scale)) / scale


@kernel()
def _fill_distances(
    rows: Array, nodes: Floats, centre: Array, scale: float, heads: Floats32, tails: Floats32,
    scaled_rows: Floats32, lengths: Floats32, squares: Floats32, out: Array,
) -> int:  # fmt: skip
    """Fill `out`, (rows, nodes), with distances, and return the number of rows done.

    It stops at a row that has no finite distance. A distance that is too short or too long for
    single precision is measured again in double.

        centre, scale  a scaled value is (value - centre) · scale
        heads, tails   (tiles, features, 16) and (tiles, features, 8): the scaled nodes
        scaled_rows    (ROWS_AT_ONCE, padded features): scratch for a few scaled rows
        lengths        (ROWS_AT_ONCE,): scratch for their squared lengths
        squares        (ROWS_AT_ONCE, tiles × 24): scratch for their squared distances
    """
    unit = 1 / np.float64(scale)
    for first in range(0, len(rows), ROWS_AT_ONCE):
        count = ROWS_AT_ONCE if first + ROWS_AT_ONCE < len(rows) else len(rows) - first
        for slot in range(count):
            lengths[slot] = scale_row(rows, first + slot, centre, scale, scaled_rows, slot)
        for tile in range(len(heads)):
            for slot in range(0, count, 2):
                _tile_squares(
                    scaled_rows,
                    slot,
                    heads,
                    tails,
                    tile,
                    squares,
                    rows,
                    first + ROWS_AT_ONCE + slot,
                )
        for slot in range(count):
            row, short = first + slot, SHORT_SHARE * lengths[slot] + np.float32(2**-40)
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
def _tile_squares(
    scaled_rows: Floats32, slot: int, heads: Floats32, tails: Floats32, tile: int,
    squares: Floats32, rows: Array, prefetch_row: int,
) -> None:  # fmt: skip
    """Measure the squared distances from two scaled rows to the 24 nodes of one `tile`.

    The rows are `slot` and `slot + 1` of `scaled_rows`, and the results go to the same rows of
    `squares`, (slots, tiles × 24). `heads` and `tails`, (tiles, features, 16 or 8), hold the scaled
    nodes. Meanwhile, two of `rows` are fetched into the processor's cache, from `prefetch_row` on.
    """
    features, to = rows.shape[1], slot * squares.shape[1] + tile * TILE
    x_heads = y_heads = splat_head(ZERO)
    x_tails = y_tails = splat_tail(ZERO)
    for j in range(features):
        prefetch(rows, prefetch_row * features + 2 * j)
        at, x, y = tile * features + j, scaled_rows[slot, j], scaled_rows[slot + 1, j]
        head, tail = load_head(heads, at * HEAD), load_tail(tails, at * TAIL)
        x_heads, x_tails = x_heads + (x - head) * (x - head), x_tails + (x - tail) * (x - tail)
        y_heads, y_tails = y_heads + (y - head) * (y - head), y_tails + (y - tail) * (y - tail)
    store(squares, to, x_heads)
    store(squares, to + HEAD, x_tails)
    store(squares, to + squares.shape[1], y_heads)
    store(squares, to + squares.shape[1] + HEAD, y_tails)
