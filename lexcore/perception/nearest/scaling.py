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
    """The map from a value to (value - centre) · scale. Both have the dtype of the rows.

    The centre has an entry for each feature, and then zeros up to a whole number of SIMD vectors.
    """

    centre: Array
    scale: float

    @classmethod
    def around(cls, centre: Array, reach: float) -> Self:
        """Make a scaling for values that lie up to about `reach` from the point `centre`.

        Its scale is the power of two that brings `reach` to about 2³⁶, so that squares neither
        overflow nor vanish in single precision.
        """
        dtype, power = centre.dtype.type, 36 - math.frexp(reach)[1]
        return cls(centre, dtype(2.0 ** min(max(power, -POWERS[dtype]), POWERS[dtype])))


def centre_of(points: Floats, dtype: type) -> tuple[Array, float]:
    """Return the mean of `points`, (points, features), and a bound on their distance from it.

    The mean has the float type `dtype`, and is padded with zeros to whole SIMD vectors. The bound
    is the `reach` for `Scaling.around`, and is not finite if a point is not.
    """
    centre = np.zeros(-(-points.shape[1] // LANES) * LANES, dtype)
    return centre, _mean_and_reach(points, np.zeros(points.shape[1]), centre)


@kernel(fastmath={"reassoc"})
def _mean_and_reach(points: Floats, sums: Floats, centre: Array) -> float:
    """Write the mean of `points`, (points, features), into the start of `centre`.

    `sums` is a (features,) scratch array of zeros. Returns a bound on the points' distance from
    their mean or, if they all coincide, the sum of the first one's absolute values.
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
