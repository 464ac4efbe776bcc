"""Lloyd's k-means, for a few thousand points in a few dimensions.

Each step assigns every point to its nearest centre, and moves every centre to its points' mean.
"""

import numpy as np
from numpy.random import Generator

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.perception.repeats import first_of_each

STEPS = 20
"""The number of Lloyd's iterations."""
POINTS_A_CLUSTER = 120
"""The centres are fitted to a random sample of at most so many points for each."""


def kmeans(points: Floats32, count: int, rng: Generator) -> Ints:
    """Cluster the (points, dimensions) `points`, and return each one's cluster, below `count`.

    `rng` draws the sample that is fitted, and its first distinct points are the first centres.
    There are fewer than `count` clusters if few points differ, or if a cluster loses all of its
    points.
    """
    drawn = points[rng.permutation(len(points))[: POINTS_A_CLUSTER * count]]
    distinct = first_of_each(drawn.sum(axis=1).round(4))
    centres = drawn[distinct[:count]]
    for _ in range(STEPS):
        _, centres = group_means(drawn, nearest_centres(drawn, centres))
    return nearest_centres(points, centres)


def nearest_centres(points: Floats32, centres: Floats32) -> Ints:
    """Return, for each of the `points`, the index of the nearest of the `centres`.

    They are (points, dimensions) and (centres, dimensions), and the distance is Euclidean. In so
    few dimensions, `perception.nearest` would spend most of its time on getting ready.
    """
    nearest = np.zeros(len(points), np.int64)
    best = np.full(len(points), -np.inf, np.float32)
    # The nearest centre c has the highest x·c - |c|² / 2.
    _argmax_by_column(centres @ points.T, (centres**2).sum(axis=1) / 2, best, nearest)
    return nearest


def group_means(points: Floats32, groups: Ints) -> tuple[Ints, Floats32]:
    """Return the labels that occur in `groups`, in rising order, and the mean point of each.

    `points` is (points, dimensions), and `groups` has a whole number from 0 for each point.
    """
    counts = np.bincount(groups)
    used = np.flatnonzero(counts)
    sums = np.zeros((len(counts), points.shape[1]))
    _sum_by_group(points, groups, sums)
    return used, (sums[used] / counts[used, np.newaxis]).astype(np.float32)


@kernel()
def _sum_by_group(points: Floats32, groups: Ints, sums: Floats) -> None:
    """Add each row of `points` to the row of `sums`, (groups, dimensions), that `groups` names."""
    for point, group in enumerate(groups):
        for dimension in range(points.shape[1]):
            sums[group, dimension] += points[point, dimension]


@kernel()
def _argmax_by_column(scores: Floats32, offsets: Floats32, best: Floats32, rows: Ints) -> None:
    """Find, for each column of `scores`, the row with the highest score less that row's offset.

    `scores` is (centres, points), and `offsets` is (centres,). The winning rows are written to
    `rows`, and their values to `best`, which must start at -inf. The first row wins a tie.
    """
    for row in range(len(scores)):
        for column in range(len(rows)):
            score = scores[row, column] - offsets[row]
            rows[column] = row if score > best[column] else rows[column]
            best[column] = max(score, best[column])
