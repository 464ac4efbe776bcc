"""The nearest prototype to each row.

`prototypes` is (prototypes, features). `samples` wraps the user's table, (rows, features), dense or
sparse, and hands it out in blocks of `rows`, each of which is the slice `part` of the whole. A
value from which no distance can be measured, such as NaN, raises an error that names its row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Ints
from lexcore._utils.simd import LANES
from lexcore.errors import LexcoreError
from lexcore.perception.nearest.blocks import BLOCK_VALUES, LARGEST, RowBlocks
from lexcore.perception.nearest.ranking import Ranking
from lexcore.perception.nearest.rounding import GROUP
from lexcore.perception.nearest.scaling import Scaling, centre_of

MAX_PROTOTYPES = 2**20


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
    return labels(RowBlocks(rows), prototypes, n_jobs)


def labels(samples: RowBlocks, prototypes: Any, n_jobs: int | None) -> Ints:
    """Return the number of the nearest prototype to each of `samples`, using `n_jobs` threads.

    For a sparse matrix that is nearly all zeros, SciPy's product in double precision is quicker.
    """
    if samples.very_sparse:
        across = np.ascontiguousarray(
            _checked_prototypes(prototypes, samples).block(slice(None)).T, float
        )
        halves = np.einsum("jk,jk->k", across, across) / 2
        if np.isfinite(halves).all():
            parts = progress.slices("nearest", samples.count, BLOCK_VALUES // len(halves))
            scores = (halves - samples.values[start:stop] @ across for start, stop in parts)
            return np.concatenate([each.argmin(axis=1) for each in scores])
    return Search(samples, prototypes, n_jobs).ranked(1)[:, 0]


class Search:
    """An exact search for the nearest of `prototypes` to each row of `samples`.

    A large search uses `n_jobs` threads, or all cores for None. `nodes` holds the prototypes in
    double precision, `scaling` fits them into single precision, and `cost` is about the number of
    multiplications for one row.
    """

    def __init__(self, samples: RowBlocks, prototypes: Any, n_jobs: int | None) -> None:
        given = _checked_prototypes(prototypes, samples)
        self.samples, self.n_jobs = samples, n_jobs
        self.nodes = given.block(slice(None), np.float64)
        centre, reach = centre_of(self.nodes, samples.dtype)
        if not reach <= LARGEST[given.dtype]:
            _ = given.bounds  # It names the value at fault.
        self.scaling = Scaling.around(centre, reach)
        self.cost = max(given.count, GROUP) * (given.features + LANES)
        self._ranking = Ranking(self.nodes, self.scaling)

    def ranked(self, ranks: int) -> Ints:
        """Return the indices of each row's nearest prototypes, as (rows, ranks), the nearest first.

        `ranks` is 1, or 2 to have the second nearest too.
        """
        return self.fill(np.empty((self.samples.count, ranks), np.intp), self.rank)

    def rank(self, part: slice, rows: Array, out: Ints) -> None:
        """Fill `out`, (rows, ranks), with the indices of the nearest prototypes to each of `rows`.

        `rows` is (rows, features). It is the slice `part` of the samples, by which an error can
        name a row that has no finite distance.
        """
        done = self._ranking.rank(rows, out)
        if done < len(rows):
            raise self.samples.row_error(part.start + done)

    def fill(self, out: Array, work: Callable[[slice, Array, Array], None]) -> Array:
        """Fill `out`, which has an entry for each sample, block by block, and return it.

        `work(part, rows, out[part])` is called for each block, and must write its results into its
        last argument. A progress bar is shown meanwhile.
        """
        blocks = self.samples.map(
            lambda part, rows: work(part, rows, out[part]), self.cost, self.n_jobs
        )
        with progress.shown() as bar:
            for part, _ in blocks:
                bar("nearest", part.stop, len(out))
        return out


def _checked_prototypes(prototypes: Any, samples: RowBlocks) -> RowBlocks:
    """Return the user's `prototypes` as a checked table that can be read in blocks.

    It raises an error if there are none or too many, or if `samples` has another number of
    features.
    """
    given = RowBlocks(prototypes, "the prototypes")
    if not 1 <= given.count <= MAX_PROTOTYPES:
        raise LexcoreError(f"give 1 to {MAX_PROTOTYPES:,} prototypes, not {given.count:,}")
    found = samples.features
    if found != given.features:
        raise LexcoreError(f"the data has {found} features, but should have {given.features}")
    return given
