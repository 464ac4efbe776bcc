"""Nodes and rows are moved near zero and scaled by a power of two, to fit single precision.

`rows` is (rows, features), and `nodes`, the prototypes, is (nodes, features). `row` and `node` are
numbers in them.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore._utils.jit import kernel
from lexcore._utils.simd import LANES

ZERO, INFINITY = np.float32(0), np.float32(np.inf)
POWERS: dict[type, int] = {np.float32: 126, np.float64: 1022}
"""The greatest power of two whose inverse is a normal number too."""


class Scaling(NamedTuple):
    """A value's place is (value - centre) · scale. Both have the dtype of the rows.

    The centre is filled up with zeros, to a whole number of vectors.
    """

    centre: Array
    scale: float

    @classmethod
    def around(cls, centre: Array, reach: float) -> Self:
        """Make a scaling for values up to about `reach` from `centre`."""
        dtype, power = centre.dtype.type, 36 - math.frexp(reach)[1]
        return cls(centre, dtype(2.0 ** min(max(power, -POWERS[dtype]), POWERS[dtype])))


def centre_of(points: Floats, dtype: type) -> tuple[Array, float]:
    """Return the mean of `points`, (points, features), and a reach for `Scaling.around`.

    The mean has the type `dtype`, and is padded with zeros. The reach is not finite if a point is
    not.
    """
    centre = np.zeros(-(-points.shape[1] // LANES) * LANES, dtype)
    return centre, _centre(points, np.zeros(points.shape[1]), centre)


@kernel(fastmath={"reassoc"})
def _centre(points: Floats, sums: Floats, centre: Array) -> float:
    """Write the mean of `points` into `centre`, with the zeros `sums` as room to work in.

    Returns a bound on their distance from it or, if they coincide, their size.
    """
    reach = size = 0.0
    for point in range(len(points)):
        for j in range(len(sums)):
            gap = points[point, j] - points[0, j]
            sums[j] += gap
            reach += abs(gap)
    for j in range(len(sums)):
        centre[j] = points[0, j] + sums[j] / len(points)
        size += abs(points[0, j])
    return reach or size


@kernel(forceinline=True, fastmath={"reassoc"})
def exact_square(rows: Array, row: int, nodes: Floats, node: int, scale: float) -> float:
    """Return the squared distance of a row from a node, times `scale`², in double precision."""
    square = 0.0
    for j in range(rows.shape[1]):
        gap = (rows[row, j] - nodes[node, j]) * scale
        square += gap * gap
    return square
