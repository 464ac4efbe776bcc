"""Where a committed minority begins to tip a population's convention."""

import numpy as np

from lexcore._utils.arrays import Floats


def threshold_step(tipped: Floats) -> int | None:
    """Return the first index at which `tipped` rises from below a half to a half or more, or None.

    `tipped` has the share of trials that tipped, for each size of the minority in rising order.
    """
    (steps,) = np.nonzero((tipped[:-1] < 0.5) & (tipped[1:] >= 0.5))
    return int(steps[0]) + 1 if len(steps) else None
