"""Which node is nearest to a row, found in 16-bit integers and yet exactly.

Nodes w are ranked for a row x by the score |w|²/2 - x·w. The product is taken on rounded vectors,
and its error has a known bound. Nodes that score within that bound of the best are measured again
in double precision.

Rounding a row waits on memory, and multiplying does not. So the next group is rounded while this
one is scored, in a single pass, by a guess at its lengths.

`rows` is (rows, features), and `nodes`, the prototypes, is (nodes, features). Both are compared as
(value - centre) · scale. A *group* is `GROUP` rows that are ranked together, one in each element of
a SIMD vector, and a *band* is four rows or nodes. A `Rounded` holds rows or nodes as integers, the
Euclidean length that each was taken to have, and its true squared length. A `Source` holds the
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
    """Holds `nodes`, (nodes, features), rounded to 16 bits, and ranks them for any rows.

    `scaling` has the centre and the scale by which nodes and rows are fitted into single precision.
    """

    def __init__(self, nodes: Floats, scaling: Scaling) -> None:
        self.nodes, self.scaling = nodes, scaling
        groups = math.ceil(len(nodes) / GROUP)
        self.steps = math.ceil(nodes.shape[1] / rounding.SPAN)
        self.weights = self._allocate(groups, groups * GROUP)
        centre, scale = scaling.centre.astype(float), float(scaling.scale)
        self.longest = _round_nodes(nodes, centre, scale, self.weights)

    def rank(self, rows: Array, out: Ints) -> int:
        """Fill `out`, (rows, ranks), with the indices of the nearest nodes to each of `rows`.

        Returns the number of rows done. That is fewer than all if it stopped at a row that has no
        finite distance.
        """
        centre, scale = self.scaling
        scores = aligned_zeros(len(self.weights[0]) * GROUP + 3, GROUP)
        return _rank(
            rows, centre.copy(), scale, self._allocate(2, GROUP),
            self.nodes, self.weights, self.longest, scores, out,
        )  # fmt: skip

    def _allocate(self, groups: int, members: int) -> Rounded:
        """Return a `Rounded` of zeros, with integers for `groups` groups and `members` lengths."""
        integers = aligned_zeros(groups, self.steps, GROUP, PAIRS, dtype=np.int32)
        return integers, np.zeros(members, np.float32), np.zeros(members, np.float32)


@kernel()
def _round_nodes(nodes: Floats, centre: Floats, scale: float, weights: Rounded) -> Any:
    """Quantise (`nodes` - `centre`) · `scale` to 16 bits, and write the result into `weights`.

    `centre` has an entry for each feature, and is overwritten. Returns the greatest length of a
    scaled node, but at least 1, below which squares may underflow.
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
    """Fill `out`, (rows, ranks), with each row's nearest nodes, and return the number of rows done.

    It stops at a row that has no finite distance.

        centre, scale  rows are compared as (value - centre) · scale; `centre` is overwritten
        rounded        scratch for two groups of rows as integers
        weights        the nodes as integers
        longest        the greatest length of a scaled node
        scores         (padded nodes + 3, GROUP): scratch for a group's scores and their summary
    """
    for j in range(len(centre)):
        centre[j] *= scale
    source = (rows, centre, scale)
    _, lengths, squares = rounded
    # Two scores together are off by less than rounding_error · |x| · |w| + summing_error · |w|².
    summing_error = (rows.shape[1] + 128) * 2.0**-26
    rounding_error = 2.02 * math.sqrt(rows.shape[1]) / LENGTH + 2 * summing_error
    guess = ZERO
    for first in range(0, len(rows), GROUP):
        # Round this group again if its guess was poor. The groups take turns in `rounded`.
        member = first & GROUP
        store(lengths, 0, _splat_group(guess))
        if not _length_fits(guess, squares):
            rounding.round_rows(source, first, rounded, member, 1 if first else 2)

        # Score it, and round the next.
        guess = HEADROOM * np.sqrt(-simd.least(ZERO - _load_group(squares, 0)))
        for node in range(0, len(nodes) if len(nodes) > GROUP else GROUP, BAND):
            _score(rounded, member, weights, node, scores, source, first + GROUP, guess)

        # Take each row's best score, or measure again where rounding leaves a doubt.
        for rank in range(out.shape[1]):
            _summarise(scores, len(nodes), lengths, np.float32(rounding_error * longest))
            for slot in range(GROUP if first + GROUP < len(rows) else len(rows) - first):
                row = first + slot
                winner: Any = np.intp(scores[-3, slot])
                if not scores[-1, slot] > np.float32(summing_error * longest * longest + TINY):
                    limit = _score_limit(
                        scores[-2, slot], lengths[slot], longest, rounding_error, summing_error
                    )
                    taken = out[row, 0] if rank else -1
                    winner = _exact_nearest(rows, row, nodes, scale, scores, slot, limit, taken)
                    if winner < 0:
                        return row
                out[np.uintp(row), rank] = winner
                scores[np.uintp(winner), slot] = INFINITY
    return len(rows)


@kernel(forceinline=True)
def _length_fits(guess: Any, squares: Floats32) -> Any:
    """Return whether the length `guess` was good enough for quantising a whole group of rows.

    `squares`, (GROUP,), has their true squared lengths. Each length must lie between an eighth of
    `guess` and all of it. A guess that is too short overflows 16 bits, and one that is far too long
    rounds so coarsely that many rows must be measured again.
    """
    well: Any = True
    for slot in range(GROUP):
        share = squares[slot] / (guess * guess)
        well &= (share > 1 / 64) & (share <= 1)
    return well


@kernel(forceinline=True)
def _score(
    rounded: Rounded, member: int, weights: Rounded, node: int, scores: Floats32,
    source: Source, next_first: int, guess: Any,
) -> None:  # fmt: skip
    """Score one group of rows against the four nodes from `node` on, and write that to `scores`.

    The calls for the first `GROUP` nodes also each quantise four rows of the next group.

        rounded     two groups of rows as integers: this one, and space for the next
        member      where this group starts in `rounded`: 0 or GROUP
        weights     the nodes as integers
        scores      (padded nodes + 3, GROUP): gets |w|²/2 - x·w for each node w and row x
        next_first  the row of `source` at which the next group starts
        guess       the length that each row of the next group is taken to have
    """
    integers, lengths, squares = rounded
    nodes, node_lengths, node_squares = weights
    rows = source[0]
    row = next_first + node  # The first row of the band to be rounded.
    spare = GROUP - member + node  # Its place in the other half of `rounded`.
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
    """Find each row's best of `count` nodes, and write it to the last three lines of `scores`.

    `scores` is (padded nodes + 3, GROUP), with a column for each row of a group, and a lower score
    is better. The three lines get each row's best node, that node's score, and its lead over the
    second best less the most that rounding could explain. That is `error` times the row's entry in
    `lengths`, (GROUP,).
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
def _score_limit(
    best: float, length: float, longest: float, rounding_error: float, summing_error: float
) -> Any:
    """Return the highest rounded score that the truly nearest node can have.

    `best` is the least score, `length` the row's length and `longest` the longest node's. Two
    scores together are off by less than `rounding_error` · |x| · |w| + `summing_error` · |w|².
    """
    x: Any = np.float64(length)
    limit = best + (rounding_error * x + summing_error * longest) * longest + TINY
    # That node is no farther from the row than the best one, which bounds its length too.
    w = x + math.sqrt(abs(1.001 * x * x + 2 * limit))
    return best + (rounding_error * x + summing_error * w) * w + TINY if w < longest else limit


@kernel(forceinline=True)
def _exact_nearest(
    rows: Array, row: int, nodes: Floats, scale: float,
    scores: Floats32, slot: int, limit: float, taken: int,
) -> int:  # fmt: skip
    """Return the index of the node nearest to `rows[row]`, measured in double precision.

    The row's rounded scores are column `slot` of `scores`, (padded nodes + 3, GROUP). Nodes that
    score above `limit` are skipped, but a score that overflowed to NaN rules out none. The node
    `taken`, which already has a better rank, is skipped too; -1 stands for none. `scale` multiplies
    the differences, to keep their squares in range. Returns -1 if no distance is finite.
    """
    winner, shortest = -1, math.inf
    for node in range(len(nodes)):
        if not scores[node, slot] > limit and node != taken:
            square = exact_square(rows, row, nodes, node, np.float64(scale))
            if square < shortest:
                winner, shortest = node, square
    return winner
