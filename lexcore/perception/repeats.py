"""What only repeats something else, and so is no evidence: a sensor, a row or some views."""

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints
from lexcore.perception.projection import standardised
from lexcore.perception.views.channels import sensing_channels
from lexcore.recording import Recording

SAME_RANKS = 0.995
"""The rank correlation from which two columns are one sensor, in other units or rounded."""
LAGS, DIRECTIONS = (0, 2, 4), 10
NEAR, APART = 0.25, 10
"""A repeat is within this share of a usual step of a view that lies so many views before it."""


def correlations(a: Array, b: Array) -> Floats:
    """(a's columns, b's columns), without their signs; 0 for a column that never changes."""
    return np.asarray(np.abs(standardised(a)(a).T @ standardised(b)(b)) / len(a), np.float64)


def originals(columns: Array) -> Ints:
    """For each column, the first that rises and falls just as it does; -1 if it is constant."""
    ranks = np.column_stack([np.searchsorted(np.sort(each), each) for each in columns.T])
    same = correlations(ranks, ranks) >= SAME_RANKS
    first = same.argmax(axis=1)
    return np.where(same.any(axis=1), first[first], -1)


def row_checksums(recording: Recording, rows: Ints) -> Array:
    """Equal for rows whose readings all are."""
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
    """The rising numbers of the values that did not occur before."""
    return np.sort(np.unique(values, return_index=True)[1])


def fresh_views(views: Array) -> Ints:
    """The views of a drive that, with those just before them, are no near copy of earlier ones.

    A true second visit passes a little aside, and differs by about as much as a step does.
    """
    from scipy.spatial import KDTree

    # Each view and its predecessors become one point, in a few random directions.
    scaled, random = standardised(views)(views), np.random.default_rng(0)
    points = np.zeros((len(views), DIRECTIONS))
    for lag in LAGS:
        mix = random.standard_normal((views.shape[1], DIRECTIONS), np.float32)
        points += (scaled @ mix)[np.maximum(np.arange(len(views)) - lag, 0)]
    radius = NEAR * np.median(np.linalg.norm(np.diff(points, axis=0), axis=1))

    # Of many copies, each sees only a few; so thin them out until none is left.
    fresh = first_of_each(points.sum(axis=1).astype(np.float32))
    while True:
        _, near = KDTree(points[fresh]).query(points[fresh], 4, distance_upper_bound=radius)
        earliest = np.append(fresh, len(views))[near].min(axis=1)
        if not (repeats := earliest < fresh - APART).any():
            return fresh
        fresh = fresh[~repeats]
