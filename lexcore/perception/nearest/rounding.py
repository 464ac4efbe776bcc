"""Quantisation of rows and nodes to 16-bit integers, which multiply at twice the rate of floats.

Rows are the data, and nodes are the prototypes to which they are compared. Each is stretched to a
Euclidean length of about `LENGTH`, and rounded. An array of them, `integers`, has the shape
(groups, steps, GROUP, PAIRS). A *group* is `GROUP` rows or nodes, and a *step* is `SPAN` features
of each, two to an int32. A *band* is four rows, and a `member` is the number of a row or node in
`integers`.

`source` holds the rows, (rows, features), the centre times the scale, and the scale. A *scaled*
value is (value - centre) · scale.
"""

from typing import Any

import numpy as np

from lexcore._utils import simd
from lexcore._utils.arrays import Array, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.perception.nearest.scaling import ZERO

GROUP = simd.WIDE
"""Rows that are ranked together, one in each element of a SIMD vector."""
BAND = 4
"""Rows that are rounded together, and nodes that are scored together."""
PAIRS = simd.WIDE // BAND
"""The int32 values in one step of one row, each of which holds two features."""
SPAN = 2 * PAIRS
"""Features in a step."""
LENGTH = np.float32(32_000)
"""At this length or less, values fit 16 bits and products 32."""

Source = tuple[Array, Array, float]
"""Rows, the centre times the scale, and the scale. Scaling a value is then one multiply-add."""
Rounded = tuple[Ints, Floats32, Floats32]
"""The integers, the length that each member was taken to have, and its true squared length."""

splat_band, band_sums = simd.splatter(BAND * SPAN), simd.summer(BAND)
_load_band = simd.block_loader(BAND, SPAN)
_load_centre = simd.loader([*range(SPAN)] * BAND)
_load_lengths = simd.loader([row for row in range(BAND) for _ in range(SPAN)])


@kernel(forceinline=True)
def offset(integers: Ints, member: int, step: int) -> int:
    """Return the index in the flattened `integers` at which one `step` of `member` starts."""
    steps: int = integers.shape[1]
    return ((member // GROUP * steps + step) * GROUP + member % GROUP) * PAIRS


@kernel(forceinline=True)
def round_step(
    source: Source, row: int, step: int, factors: Any, integers: Ints, member: int
) -> Any:
    """Quantise the features of step number `step`, for the four rows of `source` from `row` on.

    `factors` is a SIMD vector with each row's stretch, `LENGTH` over its length, repeated for each
    feature. The rounded values are stored in `integers`, from `member` on. Returns the squares of
    the scaled values before stretching, as a SIMD vector of 4 × `SPAN`.
    """
    rows, origin, scale = source
    uncentred = _load_band(rows, row, step * SPAN) * scale
    scaled = simd.single(uncentred - _load_centre(origin, step * SPAN))
    simd.store(integers, offset(integers, member, step), simd.paired(scaled * factors))
    return scaled * scaled


@kernel(forceinline=True)
def round_rows(source: Source, first: int, rounded: Rounded, member: int, passes: int) -> None:
    """Quantise the rows of `source` from `first` on, into `rounded` from `member` on.

    `rounded` is the integers, the length that each row was taken to have, and its true squared
    length. As many rows are done as it has lengths. A pass stretches each row by the squared length
    that `rounded` holds, and measures that anew. So `passes` must be 2 if the lengths are not yet
    known, and otherwise 1.
    """
    integers, lengths, squares = rounded
    for _ in range(passes):
        for slot in range(len(lengths)):
            lengths[slot] = np.sqrt(squares[slot])
        for slot in range(0, len(lengths), BAND):
            factors, sums = LENGTH / _load_lengths(lengths, slot), splat_band(ZERO)
            for step in range(integers.shape[1]):
                more = round_step(source, first + slot, step, factors, integers, member + slot)
                sums = sums + more
            simd.store(squares, slot, band_sums(sums))
