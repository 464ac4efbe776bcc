"""Users' tables of numbers, handed to kernels in blocks of contiguous floats."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints
from lexcore._utils.cores import usable_cores
from lexcore._utils.jit import kernel
from lexcore.errors import LexcoreError

T = TypeVar("T")

LARGEST: dict[type, float] = {np.float32: 1e38, np.float64: 1e290}
"""Sums and differences of larger values could overflow."""
BLOCK_VALUES = 2**19
"""The most values in a block that has to be converted to another type or layout."""
BLOCK_WORK = 2**26
"""Multiplications in a block: a few milliseconds, which repays a thread."""
MAX_NONZERO_SHARE = 0.15
"""Below this share of values, less five a row, skipping the zeros is quicker."""


class RowBlocks:
    """A checked table of real numbers, (rows, features), that is read in blocks of rows.

    `data` is an array, nested list, DataFrame or SciPy sparse matrix, and anything else is refused.
    `name` is what error messages call it. `count` and `features` give its shape, and `dtype` the
    precision in which its blocks come.
    """

    def __init__(self, data: Any, name: str = "the data") -> None:
        self.name = name
        self.sparse = hasattr(data, "tocsr")
        try:
            values = data.tocsr() if self.sparse else np.asarray(data)
            self.values: Any = values.astype(np.float64) if values.dtype.kind == "O" else values
        except (TypeError, ValueError, OverflowError) as error:
            raise LexcoreError(f"{name} must be equally long rows of numbers: {error}") from None
        if self.values.dtype.kind not in "biuf":
            raise LexcoreError(f"{name} must hold real numbers, not {values.dtype.name}")
        if values.ndim != 2 or not values.shape[1]:
            raise LexcoreError(f"{name} must have the shape (rows, features), not {values.shape}")
        if isinstance(data, np.ndarray) and hasattr(data, "mask") and data.mask.any():
            raise LexcoreError(f"there are masked values in {name}; drop or fill them")
        self.count, self.features = map(int, values.shape)
        single = self.values.dtype.itemsize <= (4 if self.values.dtype.kind == "f" else 2)
        self.dtype: type = np.float32 if single else np.float64
        self.very_sparse = self.sparse and self._is_very_sparse()

    def _is_very_sparse(self) -> bool:
        """Return whether this sparse matrix is so empty that its zeros are best skipped.

        The code that skips them neither centres nor scales the values. So these must also be of a
        middling size, with no feature that is never zero, which might lie far from the origin.
        """
        matrix = self.values
        if not 0 < matrix.nnz < self.count * (MAX_NONZERO_SHARE * self.features - 5):
            return False
        filled = np.bincount(matrix.indices).max() == self.count
        largest = np.abs(matrix.data, dtype=float).max()
        return bool(matrix.has_canonical_format and not filled and 1e-30 < largest < 1e30)

    def block(self, rows: slice | Ints, dtype: type | None = None) -> Array:
        """Return some rows as a dense array, (rows, features).

        It is always read-only and contiguous, so that Numba compiles once for each precision.

        `rows` is a slice or their numbers, and `dtype` is by default the data's own precision.
        """
        values = self.values[rows].toarray() if self.sparse else self.values[rows]
        block: Array = np.ascontiguousarray(values, dtype or self.dtype).view()
        block.flags.writeable = False
        return block

    def converted(self) -> "RowBlocks":
        """Return the same table, ready for many passes: dense data is converted to floats once.

        A sparse table is returned as it is.
        """
        return self if self.sparse else RowBlocks(self.block(slice(None)), self.name)

    def map(
        self, work: Callable[[slice, Array], T], cost: int, n_jobs: int | None
    ) -> Iterator[tuple[slice, T]]:
        """Call `work(part, rows)` on each block of rows, and yield (part, result) in order.

        `part` is the block's slice of the table, and `rows` its values, (rows, features). `cost`,
        in multiplications a row, sets the blocks' size. A large job runs in `n_jobs` threads, or on
        all cores for None.
        """
        size = max(BLOCK_WORK // cost, 16)
        if self.sparse or self.values.dtype != self.dtype or not self.values.flags.c_contiguous:
            size = min(size, BLOCK_VALUES // self.features + 1)
        parts = [slice(at, min(at + size, self.count)) for at in range(0, self.count, size)]

        def run(part: slice) -> tuple[slice, T]:
            """Return the slice `part`, with the result of `work` on its rows."""
            return part, work(part, self.block(part))

        jobs = min(_threads(n_jobs), len(parts)) if self.count * cost > BLOCK_WORK else 1
        if jobs == 1:
            yield from map(run, parts)
            return
        with ThreadPoolExecutor(jobs) as pool:
            for first in range(0, len(parts), 8 * jobs):
                yield from pool.map(run, parts[first : first + 8 * jobs])

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """Two (features,) arrays, with each feature's least and greatest value.

        It raises an error if a value is not finite, or is too large to compute with.
        """
        low, high = np.full(self.features, np.inf), np.full(self.features, -np.inf)
        for part, rows in self.map(lambda _, rows: rows, self.features, n_jobs=1):
            done = _widen_bounds(rows, LARGEST[self.dtype], low, high)
            if done < len(rows):
                raise self.row_error(part.start + done)
        return low, high

    def row_error(self, row: int) -> LexcoreError:
        """Return, without raising it, the error for a row from which no distance can be measured.

        `row` is its number. The message names its value that is NaN, infinite or too large.
        """
        values = self.block(slice(row, row + 1))[0].astype(float)
        column = np.abs(values).argmax()
        found = "NaN" if np.isnan(values[column]) else f"{values[column]:g}"
        advice = "is too large" if np.isfinite(values[column]) else "is not a finite number"
        return LexcoreError(
            f"{found} in row {row}, column {column} of {self.name} {advice}; drop or replace it"
        )


@kernel()
def _widen_bounds(rows: Array, largest: float, low: Floats, high: Floats) -> int:
    """Widen the (features,) bounds `low` and `high`, in place, to hold all of `rows`.

    `rows` is (rows, features). It stops at a row with a value that is NaN, or larger in size than
    `largest`, and returns that row's index. With no such row, it returns the number of rows.
    """
    for row in range(len(rows)):
        usable: Any = True
        for j in range(len(low)):
            value = np.float64(rows[row, j])
            usable &= abs(value) <= largest
            low[j] = value if value < low[j] else low[j]
            high[j] = value if value > high[j] else high[j]
        if not usable:
            return row
    return len(rows)


def _threads(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` asks for, which is at least 1.

    As in scikit-learn, -1 is all cores and -2 all but one. None and 0 are all cores too.
    """
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(usable_cores() + 1 + (n_jobs or -1), 1)
