"""Finds duplicates, which are no further evidence: of a sensor, of a row, or of some views.

A `recording` has a row for each moment, with named channels and perhaps range scans. A *view* is
the vector of features that an agent makes of its readings at one moment.
"""

from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints
from lexcore.perception.projection import standardised
from lexcore.perception.views.channels import sensing_channels
from lexcore.recording import Recording


@dataclass(frozen=True)
class RepeatConfig:
    """The thresholds by which columns and views count as copies."""

    same_rank_correlation: float = 0.995  # From this, two columns are one sensor in other units.
    lags_views: tuple[int, ...] = (0, 2, 4)  # A view is compared along with these predecessors.
    directions: int = 10  # The dimensions of the random projection in which views are compared.
    near_steps: float = 0.25  # A copy lies within this share of the usual step between views.
    apart_views: int = 10  # Its original comes more than so many views before it.


CONFIG = RepeatConfig()


def correlations(a: Array, b: Array) -> Floats:
    """Return the absolute Pearson correlation of each column of `a` with each column of `b`.

    Both are (rows, columns). A column that never changes gives 0.
    """
    return np.asarray(np.abs(standardised(a)(a).T @ standardised(b)(b)) / len(a), np.float64)


def originals(columns: Array) -> Ints:
    """Return, for each column of (rows, columns), the index of the first one that it copies.

    A copy has nearly the same ranks, or the reverse. An original gets its own index, and a constant
    column -1.
    """
    ranks = np.column_stack([np.searchsorted(np.sort(each), each) for each in columns.T])
    same = correlations(ranks, ranks) >= CONFIG.same_rank_correlation
    first = same.argmax(axis=1)
    return np.where(same.any(axis=1), first[first], -1)


def row_checksums(recording: Recording, rows: Ints) -> Array:
    """Return a 64-bit hash of the readings in each of the `rows`. Equal rows get equal hashes."""
    parts = [recording.channels[name].values[rows] for name in sensing_channels(recording)]
    bits = [np.column_stack(parts).astype(np.float64).view(np.uint32)] if parts else []
    if recording.scans is not None:
        bits.append(recording.scans.ranges[rows].view(np.uint32))
    sums = np.zeros(len(rows), np.uint64)
    for each in bits:
        weights = np.random.default_rng(0).integers(2**63, size=each.shape[1], dtype=np.uint64)
        sums += np.einsum("rb,b->r", each, weights)
    return sums


def first_of_each(values: Array) -> Ints:
    """Return the index at which each distinct value first occurs, in rising order."""
    return np.sort(np.unique(values, return_index=True)[1])


def fresh_views(views: Array) -> Ints:
    """Return the rising indices of the `views` that are not near copies of earlier ones.

    `views` is (views, features), in the order of a drive. This finds stretches that a recording
    merely repeats. A true second visit is kept, since it passes a little aside, and so differs by
    about as much as a step does.
    """
    from scipy.spatial import KDTree

    # Each view and its predecessors become one point, in a few random directions.
    scaled = standardised(views)(views)
    random = np.random.default_rng(0)
    points = np.zeros((len(views), CONFIG.directions))
    for lag in CONFIG.lags_views:
        mix = random.standard_normal((views.shape[1], CONFIG.directions), np.float32)
        points += (scaled @ mix)[np.maximum(np.arange(len(views)) - lag, 0)]
    radius = CONFIG.near_steps * np.median(np.linalg.norm(np.diff(points, axis=0), axis=1))

    # Of many copies, each sees only a few; so thin them out until none is left.
    fresh = first_of_each(points.sum(axis=1).astype(np.float32))
    while True:
        _, near = KDTree(points[fresh]).query(points[fresh], 4, distance_upper_bound=radius)
        earliest = np.append(fresh, len(views))[near].min(axis=1)
        repeats = earliest < fresh - CONFIG.apart_views
        if not repeats.any():
            return fresh
        fresh = fresh[~repeats]
