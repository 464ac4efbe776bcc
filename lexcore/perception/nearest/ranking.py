"""Which node is nearest to a row, found in 16-bit integers and yet exactly.

Nodes w are ranked for a row x by the score |w|²/2 - x·w. The product is taken on rounded vectors,
and its error has a known bound. Nodes that score within that bound of the best are measured again
in double precision.

Rounding a row waits on memory, and multiplying does not. So the next group is rounded while this
one is scored, in a single pass, by a guess at its lengths.

`rows` is (rows, features), and `nodes`, the prototypes, is (nodes, features). A *group* is `GROUP`
rows that are ranked together, and a *band* is four rows or nodes. A `Rounded` holds vectors as
integers, the length that each was taken to have, and its true squared length. A `Source` holds the
rows, the centre times the scale, and the scale.
"""

import math
from typing import Any

import numpy as np

from lexcore._utils import simd
from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.simd import add_products, aligned_zeros, store, where_less
from lexcore.perception.nearest import rounding
from lexcore.perception.nearest.rounding import BAND, GROUP, LENGTH, PAIRS, Rounded, Source, offset
from lexcore.perception.nearest.scaling import INFINITY, ZERO, Scaling, exact_square

HEADROOM = np.float32(2)
"""A row is guessed to be this many times as long as the longest of the group before it."""
TINY = 2.0**-50
"""Scores closer than this may have underflowed."""

_load_group, _splat_group = simd.loader(range(GROUP)), simd.splatter(GROUP)
_load_rows, _splat_rows = simd.loader(range(GROUP * PAIRS)), simd.splatter(GROUP * PAIRS)
_load_node, _row_sums = simd.loader([*range(PAIRS)] * GROUP), simd.summer(GROUP)


class Ranking:
    """Holds `nodes`, (nodes, features), rounded to 16 bits, and ranks them for any rows."""

    def __init__(self, nodes: Floats, scaling: Scaling) -> None:
        self.nodes, self.scaling = nodes, scaling
        groups, self.steps = -(-len(nodes) // GROUP), -(-nodes.shape[1] // rounding.SPAN)
        self.weights = self._room(groups, groups * GROUP)
        centre, scale = scaling.centre.astype(float), float(scaling.scale)
        self.longest = _round_nodes(nodes, centre, scale, self.weights)

    def rank(self, rows: Array, out: Ints) -> int:
        """Fill `out`, (rows, ranks), with each row's nearest nodes, and return the rows done.

        It stops at a row that has no finite distance.
        """
        centre, scale = self.scaling
        scores = aligned_zeros(len(self.weights[0]) * GROUP + 3, GROUP)
        return _rank(
            rows, centre.copy(), scale, self._room(2, GROUP),
            self.nodes, self.weights, self.longest, scores, out,
        )  # fmt: skip

    def _room(self, groups: int, members: int) -> Rounded:
        """Allocate integers for so many `groups` of vectors, and lengths for so many `members`."""
        integers = aligned_zeros(groups, self.steps, GROUP, PAIRS, dtype=np.int32)
        return integers, np.zeros(members, np.float32), np.zeros(members, np.float32)


@kernel()
def _round_nodes(nodes: Floats, centre: Floats, scale: float, weights: Rounded) -> Any:
    """Round (`nodes` - `centre`) · `scale` into `weights`. It overwrites `centre`.

    Returns the greatest length of a scaled node, but at least 1, below which squares may underflow.
    """
    for j in range(len(centre)):
        centre[j] *= scale
    rounding.round_rows((nodes, centre, scale), 0, weights, 0, 2)
    longest = np.float32(1)
    for length in weights[1]:
        longest = longest if length < longest else length
    return longest


@kernel()
def _rank(
    rows: Array, centre: Array, scale: float, rounded: Rounded,
    nodes: Floats, weights: Rounded, longest: float, scores: Floats32, out: Ints,
) -> int:  # fmt: skip
    """Fill `out`, (rows, ranks), with each row's nearest nodes, and return the rows done.

    Rows are compared as (value - `centre`) · `scale`, and `centre` is overwritten. `weights` are
    the rounded `nodes`, and `longest` is their greatest length. `rounded` is room for two groups of
    rows. `scores`, (nodes + 3, GROUP), is room for a group's scores and, in its last three lines,
    their summary.
    """
    for j in range(len(centre)):
        centre[j] *= scale
    source, (_, lengths, squares) = (rows, centre, scale), rounded
    # Two scores together are off by less than coarseness · |x| · |w| + drift · |w|².
    drift = (rows.shape[1] + 128) * 2.0**-26
    coarseness = 2.02 * math.sqrt(rows.shape[1]) / LENGTH + 2 * drift
    guess = ZERO
    for first in range(0, len(rows), GROUP):
        # Round this group again if its guess was poor. The groups take turns in `rounded`.
        member = first & GROUP
        store(lengths, 0, _splat_group(guess))
        if not _guessed_well(guess, squares):
            rounding.round_rows(source, first, rounded, member, 1 if first else 2)

        # Score it, and round the next.
        guess = HEADROOM * np.sqrt(-simd.least(ZERO - _load_group(squares, 0)))
        for node in range(0, len(nodes) if len(nodes) > GROUP else GROUP, BAND):
            _score(rounded, member, weights, node, scores, source, first + GROUP, guess)

        # Take each row's best score, or measure again where rounding leaves a doubt.
        for rank in range(out.shape[1]):
            _summarise(scores, len(nodes), lengths, np.float32(coarseness * longest))
            for slot in range(GROUP if first + GROUP < len(rows) else len(rows) - first):
                row = first + slot
                winner: Any = np.intp(scores[-3, slot])
                if not scores[-1, slot] > np.float32(drift * longest * longest + TINY):
                    limit = _limit(scores[-2, slot], lengths[slot], longest, coarseness, drift)
                    taken = out[row, 0] if rank else -1
                    winner = _settle(rows, row, nodes, scale, scores, slot, limit, taken)
                    if winner < 0:
                        return row
                out[np.uintp(row), rank] = winner
                scores[np.uintp(winner), slot] = INFINITY
    return len(rows)


@kernel(forceinline=True)
def _guessed_well(guess: Any, squares: Floats32) -> Any:
    """Whether `guess` suits as the length of all rows whose squared lengths are `squares`.

    A guess that is too short overflows, and one that is far too long leaves many doubts.
    """
    well: Any = True
    for slot in range(GROUP):
        share = squares[slot] / (guess * guess)
        well &= (share > 1 / 64) & (share <= 1)
    return well


@kernel(forceinline=True)
def _score(
    rounded: Rounded, member: int, weights: Rounded, node: int, scores: Floats32,
    source: Source, coming: int, guess: Any,
) -> None:  # fmt: skip
    """Write to `scores` those of a group of rows for the band of nodes from `node` on.

    The group starts at `member` of `rounded`, and `weights` are the rounded nodes. The first bands
    also each round some of the next group, which starts at row `coming` of `source`, as if each row
    had the length `guess`.
    """
    (integers, lengths, squares), (nodes, node_lengths, node_squares) = rounded, weights
    rows, row, spare = source[0], coming + node, GROUP - member + node
    a = b = c = d = _splat_rows(np.int32(0))
    sums, factor = rounding.splat_band(ZERO), LENGTH / guess
    for step in range(integers.shape[1]):
        if node < GROUP:
            next_band = (row + BAND) * rows.shape[1] + step * 2 * simd.WIDE
            simd.prefetch(rows, next_band)
            simd.prefetch(rows, next_band + simd.WIDE)
            sums = sums + rounding.round_step(source, row, step, factor, integers, spare)
        x, at = _load_rows(integers, offset(integers, member, step)), offset(nodes, node, step)
        a = add_products(a, x, _load_node(nodes, at))
        b = add_products(b, x, _load_node(nodes, at + PAIRS))
        c = add_products(c, x, _load_node(nodes, at + 2 * PAIRS))
        d = add_products(d, x, _load_node(nodes, at + 3 * PAIRS))
    if node < GROUP:
        store(squares, node, rounding.band_sums(sums))
    # Undo the stretching.
    worth, products = _load_group(lengths, 0) / (LENGTH * LENGTH), (a, b, c, d)
    for k in range(BAND):
        length, square = node_lengths[np.uintp(node + k)], node_squares[np.uintp(node + k)]
        product = simd.single(_row_sums(products[k])) * (worth * length)
        store(scores, (node + k) * GROUP, square * np.float32(0.5) - product)


@kernel(forceinline=True)
def _summarise(scores: Floats32, count: int, lengths: Floats32, error: Any) -> None:
    """Sum up the scores of `count` nodes for a group of rows, in the last three lines of `scores`.

    These get each row's best node, its score, and its lead over the second less `error` times the
    row's length.
    """
    best = second = _splat_group(INFINITY)
    winners = numbers = _splat_group(ZERO)
    for node in range(count):
        score = _load_group(scores, node * GROUP)
        winners = where_less(score, best, numbers, winners)
        second = simd.minimum(where_less(score, best, best, score), second)
        best, numbers = simd.minimum(score, best), numbers + np.float32(1)
    store(scores, scores.size - 3 * GROUP, winners)
    store(scores, scores.size - 2 * GROUP, best)
    store(scores, scores.size - GROUP, second - best - _load_group(lengths, 0) * error)


@kernel(forceinline=True)
def _limit(best: float, length: float, longest: float, coarseness: float, drift: float) -> Any:
    """Return the highest rounded score that the truly nearest node can have.

    `best` is the least score, `length` the row's length and `longest` the longest node's. Two
    scores together are off by less than `coarseness` · |x| · |w| + `drift` · |w|².
    """
    x: Any = np.float64(length)
    limit = best + (coarseness * x + drift * longest) * longest + TINY
    # That node is no farther from the row than the best one, which bounds its length too.
    w = x + math.sqrt(abs(1.001 * x * x + 2 * limit))
    return best + (coarseness * x + drift * w) * w + TINY if w < longest else limit


@kernel(forceinline=True)
def _settle(
    rows: Array, row: int, nodes: Floats, scale: float,
    scores: Floats32, slot: int, limit: float, taken: int,
) -> int:  # fmt: skip
    """Return the node exactly nearest to `rows[row]`, of those that do not score above `limit`.

    The row's scores are column `slot` of `scores`, and one that overflowed rules out no node. The
    node `taken` is left out. Returns -1 if no distance is finite. `scale` keeps squares in range.
    """
    winner, shortest = -1, math.inf
    for node in range(len(nodes)):
        if not scores[node, slot] > limit and node != taken:
            square = exact_square(rows, row, nodes, node, np.float64(scale))
            if square < shortest:
                winner, shortest = node, square
    return winner
