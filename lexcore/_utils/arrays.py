"""Names for the arrays that pass between modules."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


class Quantity(NamedTuple):
    """An array and its unit: "1" for a pure number, "text" for strings."""

    values: Array
    unit: str
