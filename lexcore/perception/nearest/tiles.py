"""The form in which kernels see nodes and rows.

Both are moved near zero and scaled by a power of two, so that any data fits single precision. Nodes
lie in tiles of shape (features, TILE): a vector holds one feature of eight nodes, and the number of
features need not be a multiple of anything.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from lexcore._utils import simd
from lexcore._utils.arrays import Array, Floats, Floats32
from lexcore._utils.jit import kernel
from lexcore._utils.simd import LANES, WIDE, aligned_zeros, least, load, splat, splat_wide, store

TILE = 3 * LANES
ZERO, INFINITY = np.float32(0), np.float32(np.inf)
FIRST: Any = np.intp(0)
"""Slot 0. Numba would compile a function once more for a literal."""
NUDGE = np.float32(2**-30)
"""Added to every value, so that a weight which decays to the centre never becomes denormal."""


class Scaling(NamedTuple):
    """A value's place is (value - centre) · scale + NUDGE. Both have the dtype of the rows."""

    centre: Array
    scale: float

    @classmethod
    def around(cls, centre: Array, reach: float, dtype: np.dtype[Any]) -> Self:
        """For values up to about `reach` from `centre`."""
        kind = np.finfo(dtype)
        power = 36 - math.frexp(reach or np.abs(centre).max())[1]
        scale = 2.0 ** min(max(power, kind.minexp), kind.maxexp - 1)
        with np.errstate(over="ignore"):
            return cls(centre.astype(dtype), kind.dtype.type(scale))

    def tiled(self, nodes: Floats) -> Floats32:
        """(tiles, features, TILE), filled up with zeros."""
        rows = np.zeros((-(-len(nodes) // TILE) * TILE, len(self.centre)), np.float32)
        rows[: len(nodes)] = (nodes - self.centre) * self.scale + NUDGE
        tiles = aligned_zeros(len(rows) // TILE, len(self.centre), TILE)
        tiles[:] = rows.reshape(len(tiles), TILE, -1).swapaxes(1, 2)
        return tiles

    def untiled(self, tiles: Floats32, count: int) -> Floats:
        rows = tiles.swapaxes(1, 2).reshape(-1, len(self.centre))[:count]
        return np.asarray((rows.astype(float) - NUDGE) / self.scale + self.centre)


@kernel(forceinline=True)
def stage(rows: Array, row: int, centre: Array, scale: float, staged: Floats32, slot: int) -> Any:
    """Put a row's scaled place into `staged[slot]`. Returns its squared length."""
    features = len(centre)
    wide, whole = features & -WIDE, features & -LANES
    s0 = s1 = s2 = splat_wide(ZERO)
    for j in range(0, wide, WIDE):
        moved = simd.load_wide(rows, row * features + j) - simd.load_wide(centre, j)
        values = simd.single(moved * splat_wide(scale)) + splat_wide(NUDGE)
        store(staged, slot * staged.shape[1] + j, values)
        s0, s1, s2 = s1, s2, s0 + values * values  # In rotation, so that no sum waits for the last.
    square = simd.total(s0 + s1 + s2)
    # What is left may fill one narrow vector, and then goes a number at a time.
    if wide < whole:
        rest = load(rows, row * features + wide) - load(centre, wide)
        rest = simd.single(rest * splat(scale)) + splat(NUDGE)
        store(staged, slot * staged.shape[1] + wide, rest)
        square += simd.total(rest * rest)
    for j in range(features - whole):
        at = np.uintp(whole + (j & LANES - 1))  # The mask tells LLVM that this loop is short.
        value = np.float32((rows[row, at] - centre[at]) * scale) + NUDGE
        staged[slot, at] = value
        square += value * value
    return square


@kernel(fastmath={"reassoc"})
def exact_square(rows: Array, row: int, nodes: Floats, node: int, scale: float) -> float:
    """The scaled squared distance, from the original values in double precision."""
    square = 0.0
    for j in range(rows.shape[1]):
        gap = (rows[row, j] - nodes[node, j]) * scale
        square += gap * gap
    return square


@kernel(forceinline=True)
def two_least(scores: Floats32, slot: int) -> tuple[int, float, float]:
    """Where `scores[slot]` is first least, that score, and the next lowest."""
    width = scores.shape[1]
    lowest = second = splat(INFINITY)
    places = numbers = simd.lane_numbers()
    for at in range(0, width, LANES):
        score = load(scores, slot * width + at)
        places = simd.where_less(score, lowest, numbers, places)
        second = simd.minimum(simd.maximum(lowest, score), second)
        lowest = simd.minimum(score, lowest)
        numbers = numbers + splat(np.float32(LANES))
    best = least(lowest)
    place = least(simd.where_less(splat(best), lowest, splat(INFINITY), places))
    apart = places - splat(place)
    return int(place), best, least(simd.where_less(splat(ZERO), apart * apart, lowest, second))
