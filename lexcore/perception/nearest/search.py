"""The nearest prototype to each row.

Prototypes w are ranked for a row x by the score |w|²/2 - x·w. The product is taken in 16-bit
integers, at twice the rate of floats, and its error has a known bound. Prototypes that score within
that bound of the best are measured again in double precision, so the answer is exact.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from lexcore._utils import progress, simd
from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore._utils.simd import (
    LANES,
    WIDE,
    add_products,
    aligned_zeros,
    load,
    load_wide,
    splat,
    store,
)
from lexcore.errors import LexcoreError
from lexcore.perception.nearest import tiles
from lexcore.perception.nearest.blocks import BLOCK_VALUES, LARGEST, RowBlocks
from lexcore.perception.nearest.tiles import FIRST, INFINITY, Scaling, exact_square, stage

MAX_PROTOTYPES = 2**20
PANEL = 20
"""Prototypes scored at once. A wide vector holds four of them,"""
DEPTH = WIDE // 4
"""and this many pairs of features of each."""
GROUP = 4
"""Rows scored while a panel is in the cache, two at a time."""
LENGTH = np.float32(32_000)
"""Vectors are rounded at this length, so values fit 16 bits and products 32."""
TINY = 2.0**-50
"""Scores closer than this may have underflowed."""


def nearest(rows: Any, prototypes: Any, *, n_jobs: int | None = None) -> Ints:
    """For each row, the prototype at the least Euclidean distance. A tie goes to the first.

    Parameters
    ----------
    rows : array_like or sparse matrix, shape (samples, features)
    prototypes : array_like, shape (prototypes, features)
    n_jobs : int, optional
        Threads for a large job. By default, all cores.

    Returns
    -------
    ndarray of int, shape (samples,)

    Examples
    --------
    >>> from lexcore.perception.nearest import nearest
    >>> nearest([[0.9, 0.8], [0.1, 0.0]], [[0.0, 0.0], [1.0, 1.0]])
    array([1, 0])
    """
    return Search(RowBlocks(rows), prototypes, n_jobs).ranked(1)[:, 0]


class Search:
    """`prototypes`, made ready to be compared with `samples`."""

    def __init__(self, samples: RowBlocks, prototypes: Any, n_jobs: int | None) -> None:
        given, features = RowBlocks(prototypes, "the prototypes"), samples.features
        if not 1 <= given.count <= MAX_PROTOTYPES:
            raise LexcoreError(f"give 1 to {MAX_PROTOTYPES:,} prototypes, not {given.count:,}")
        if (wanted := given.features) != features:
            raise LexcoreError(f"the data has {features} features, but should have {wanted}")
        self.samples, self.n_jobs = samples, n_jobs
        self.nodes = given.block(slice(None), np.float64)
        centre = np.zeros(features)
        reach = _centre(self.nodes, centre)
        if not reach <= LARGEST[given.dtype.name]:
            given.bounds()
        self.scaling = Scaling.around(centre, reach, samples.dtype)
        self.cost = -(-given.count // PANEL) * PANEL * (features + LANES)

    @cached_property
    def _packed(self) -> tuple[Ints, Floats32, float]:
        """The rounded prototypes, their sizes and the greatest length. Thin data needs none."""
        panels, steps = -(-len(self.nodes) // PANEL), -(-self.samples.features // (2 * DEPTH))
        weights = aligned_zeros(panels, steps, DEPTH * PANEL, dtype=np.int32)
        sizes = aligned_zeros(2, (panels * PANEL // LANES + 1) * LANES)
        centre, scale = self.scaling.centre.astype(float), float(self.scaling.scale)
        return weights, sizes, _pack(self.nodes, centre, scale, *self._scratch(), weights, sizes)

    def ranked(self, ranks: int) -> Ints:
        """(rows, ranks): each row's nearest prototype and, for two ranks, its next nearest."""
        if self.samples.thin and ranks == 1:
            return self._skipping_zeros()[:, np.newaxis]
        return self.fill(np.empty((self.samples.count, ranks), np.intp), self.rank)

    def rank(self, part: slice, rows: Array, out: Ints) -> None:
        """As `ranked`, for one block of the samples."""
        weights, sizes, longest = self._packed
        scores = aligned_zeros(GROUP, sizes.shape[1])
        scores.fill(np.inf)
        done = _rank(
            rows, self.nodes, *self.scaling, weights, sizes, longest,
            *self._scratch(), np.zeros(GROUP, np.float32), scores, out,
        )  # fmt: skip
        if done < len(rows):
            raise self.samples.fault(part.start + done)

    def fill(self, out: Array, work: Callable[[slice, Array, Array], None]) -> Array:
        """Has `work` write each block's share of `out`."""
        blocks = self.samples.map(
            lambda part, rows: work(part, rows, out[part]), self.cost, self.n_jobs
        )
        for part, _ in blocks:
            if part.start:  # A single block is too brief for a progress bar.
                progress.report("nearest", part.stop, len(out))
        return out

    def _skipping_zeros(self) -> Ints:
        """By SciPy's product, in double precision."""
        matrix, across = self.samples.values, np.ascontiguousarray(self.nodes.T)
        halves = np.einsum("kj,kj->k", self.nodes, self.nodes) / 2
        parts = progress.slices("nearest", self.samples.count, BLOCK_VALUES // len(halves))
        return np.concatenate([(halves - matrix[a:b] @ across).argmin(axis=1) for a, b in parts])

    def _scratch(self) -> tuple[Floats32, Ints]:
        """Room for a group of rows, which are rounded in place."""
        width = (self.samples.features // WIDE + 3) * WIDE
        staged = aligned_zeros(GROUP, width)
        return staged, staged.view(np.int32)


@kernel(fastmath={"reassoc"})
def _centre(nodes: Floats, centre: Floats) -> float:
    """Finds the mean, and returns a bound on the distance from it: not finite if a node is not."""
    reach = 0.0
    for node in range(len(nodes)):
        for j in range(len(centre)):
            gap = nodes[node, j] - nodes[0, j]
            centre[j] += gap
            reach += abs(gap)
    for j in range(len(centre)):
        centre[j] = nodes[0, j] + centre[j] / len(nodes)
    return reach


@kernel()
def _pack(
    nodes: Floats, centre: Floats, scale: float, staged: Floats32, pairs: Ints,
    weights: Ints, sizes: Floats32,
) -> float:  # fmt: skip
    """`sizes` gets |w|²/2, and what a rounded product is worth for each unit of |x|."""
    longest = 0.0
    for node in range(len(nodes)):
        square = stage(nodes, node, centre, scale, staged, FIRST)
        length = np.sqrt(square)
        _round(staged, FIRST, length, DEPTH * weights.shape[1], pairs)
        for j in range(DEPTH * weights.shape[1]):
            weights[node // PANEL, j // DEPTH, node % PANEL * DEPTH + j % DEPTH] = pairs[0, j]
        sizes[0, node], sizes[1, node] = square / 2, length / (LENGTH * LENGTH)
        longest = longest if length < longest else length
    for node in range(len(nodes), sizes.shape[1]):
        sizes[0, node] = INFINITY
    return longest


@kernel(forceinline=True)
def _round(staged: Floats32, slot: int, length: float, count: int, pairs: Ints) -> None:
    """Feature j shares a lane with feature j + count."""
    factor, first = simd.splat_wide(LENGTH / (length + np.float32(2**-80))), slot * staged.shape[1]
    for at in range(first, first + count, WIDE):
        low, high = load_wide(staged, at), load_wide(staged, at + count)
        store(pairs, at, simd.pair(low * factor, high * factor))


@kernel()
def _rank(
    rows: Array, nodes: Floats, centre: Array, scale: float, weights: Ints, sizes: Floats32,
    longest: float, staged: Floats32, pairs: Ints, lengths: Floats32, scores: Floats32, out: Ints,
) -> int:  # fmt: skip
    """Returns the number of rows done: it stops at one that has no finite distance."""
    features = len(centre)
    # Two scores together are off by less than rounding · |x| · |w| + drift · |w|².
    drift = (features + 128) * 2.0**-26
    rounding = 2.01 * math.sqrt(features) / LENGTH + 2 * drift
    for first in range(0, len(rows), GROUP):
        # Round a group of rows, and score them against every node.
        count = GROUP if first + GROUP < len(rows) else len(rows) - first
        for slot in range(count):
            lengths[slot] = np.sqrt(stage(rows, first + slot, centre, scale, staged, slot))
        for slot in range(count):
            _round(staged, slot, lengths[slot], DEPTH * weights.shape[1], pairs)
        _score(pairs, lengths, weights, sizes, scores, rows, (first + 2 * GROUP) * features)
        # Take the best score, or measure again where rounding leaves a doubt.
        for slot in range(count):
            row, x = first + slot, np.float64(lengths[slot])
            for rank in range(out.shape[1]):
                winner, best, second = tiles.two_least(scores, slot)
                limit = best + (rounding * x + drift * longest) * longest + TINY
                if not second > limit:
                    # A prototype that could win is no farther from the row than the best one.
                    w = x + math.sqrt(abs(1.001 * x * x + 2 * limit))
                    if w < longest:
                        limit = best + (rounding * x + drift * w) * w + TINY
                    taken = out[row, 0] if rank else -1
                    winner = _settle(rows, row, nodes, scale, scores, slot, limit, taken)
                    if winner < 0:
                        return row
                out[row, rank] = winner
                scores[slot, winner] = INFINITY
    return len(rows)


@kernel()
def _settle(
    rows: Array, row: int, nodes: Floats, scale: float,
    scores: Floats32, slot: int, limit: float, taken: int,
) -> int:  # fmt: skip
    """The nearest node that does not score above `limit`, or -1. An overflow rules out none."""
    winner, shortest = -1, math.inf
    for node in range(len(nodes)):
        if not scores[slot, node] > limit and node != taken:
            square = exact_square(rows, row, nodes, node, np.float64(scale))
            if square < shortest:
                winner, shortest = node, square
    return winner


@kernel(forceinline=True)
def _score(
    pairs: Ints, lengths: Floats32, weights: Ints, sizes: Floats32, scores: Floats32,
    rows: Array, coming: int,
) -> None:  # fmt: skip
    """Scores a group of rounded rows, and meanwhile fetches `rows` from the offset `coming`."""
    count = weights.shape[1]
    for panel in range(len(weights)):
        for slot in range(0, GROUP, 2):
            a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = simd.splat_wide(np.int32(0))
            for j in range(count):
                simd.prefetch(rows, coming + slot * rows.shape[1] + WIDE * j)
                a = simd.load_quarter(pairs, slot * pairs.shape[1] + DEPTH * j)
                b = simd.load_quarter(pairs, (slot + 1) * pairs.shape[1] + DEPTH * j)
                at = (panel * count + j) * DEPTH * PANEL
                w = load_wide(weights, at)
                a0, b0 = add_products(a0, a, w), add_products(b0, b, w)
                w = load_wide(weights, at + WIDE)
                a1, b1 = add_products(a1, a, w), add_products(b1, b, w)
                w = load_wide(weights, at + 2 * WIDE)
                a2, b2 = add_products(a2, a, w), add_products(b2, b, w)
                w = load_wide(weights, at + 3 * WIDE)
                a3, b3 = add_products(a3, a, w), add_products(b3, b, w)
                w = load_wide(weights, at + 4 * WIDE)
                a4, b4 = add_products(a4, a, w), add_products(b4, b, w)
            # The last four lanes are spare: the next panel writes over them.
            node = panel * PANEL
            _put(a0, a1, b0, b1, lengths, sizes, scores, slot, node)
            _put(a2, a3, b2, b3, lengths, sizes, scores, slot, node + LANES)
            _put(a4, a4, b4, b4, lengths, sizes, scores, slot, node + 2 * LANES)


@kernel(forceinline=True)
def _put(
    a0: Any, a1: Any, b0: Any, b1: Any,
    lengths: Floats32, sizes: Floats32, scores: Floats32, slot: int, node: int,
) -> None:  # fmt: skip
    width = sizes.shape[1]
    half, worth = load(sizes, node), load(sizes, width + node)
    a, b = simd.single(simd.add_quarters(a0, a1)), simd.single(simd.add_quarters(b0, b1))
    store(scores, slot * width + node, half - a * (worth * splat(lengths[slot])))
    store(scores, (slot + 1) * width + node, half - b * (worth * splat(lengths[slot + 1])))
