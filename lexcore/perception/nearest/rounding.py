"""Rows and nodes as 16-bit integers, which multiply at twice the rate of floats.

Each is stretched to about LENGTH and rounded. An array of them has the shape (groups, steps, GROUP,
PAIRS): a step holds a few features of every member of a group, two to an int32.

`source` holds the rows, (rows, features), with the centre and the scale by which they are placed. A
*band* is four rows, and a `member` is a vector's number in the array of integers.
"""

from typing import Any

import numpy as np

from lexcore._utils import simd
from lexcore._utils.arrays import Array, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.perception.nearest.scaling import ZERO

GROUP = simd.WIDE
"""Rows that are ranked together, one in each lane."""
BAND = 4
"""Rows that are rounded together, and nodes that are scored together."""
PAIRS = simd.WIDE // BAND
SPAN = 2 * PAIRS
"""Features in a step."""
LENGTH = np.float32(32_000)
"""At this length or less, values fit 16 bits and products 32."""

Source = tuple[Array, Array, float]
"""Rows, the centre times the scale, and the scale. Placing a value is then one multiply-add."""
Rounded = tuple[Ints, Floats32, Floats32]
"""The integers, the length that each member was taken to have, and its true squared length."""

splat_band, band_sums = simd.splatter(BAND * SPAN), simd.summer(BAND)
_load_band = simd.block_loader(BAND, SPAN)
_load_centre = simd.loader([*range(SPAN)] * BAND)
_load_lengths = simd.loader([row for row in range(BAND) for _ in range(SPAN)])


@kernel(forceinline=True)
def offset(integers: Ints, member: int, step: int) -> int:
    """Return the flat offset in `integers` of one step of the row or node `member`."""
    steps: int = integers.shape[1]
    return ((member // GROUP * steps + step) * GROUP + member % GROUP) * PAIRS


@kernel(forceinline=True)
def round_step(
    source: Source, row: int, step: int, factors: Any, integers: Ints, member: int
) -> Any:
    """Round the features of one `step`, for the band of rows from `row` on.

    Their scaled values are stretched by `factors`, and stored in `integers` from `member` on.
    Returns the squares of the scaled values, as a vector.
    """
    rows, origin, scale = source
    scaled = _load_band(rows, row, step * SPAN) * scale
    places = simd.single(scaled - _load_centre(origin, step * SPAN))
    simd.store(integers, offset(integers, member, step), simd.paired(places * factors))
    return places * places


@kernel(forceinline=True)
def round_rows(source: Source, first: int, rounded: Rounded, member: int, passes: int) -> None:
    """Round the rows of `source` from `first` on, into `rounded` from `member` on.

    A pass stretches each row by the squared length that `rounded` holds, and measures that anew. So
    it takes two `passes` if the lengths are not yet known.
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
