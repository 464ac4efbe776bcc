"""Second visits to a place: the test of whether words mean anything beyond one shared view."""

from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Ints
from lexcore.motion.poses import wrap

VIEW_STEP = 0.1
NEAR = 0.3
PARALLEL = np.radians(15)
ELSEWHERE = 10.0
"""Metres of travel between two visits."""
NEIGHBOURS_AT_ONCE = 2**18
PLACE = 2.0
"""Metres across the squares by which places are held out."""


class Pairs(NamedTuple):
    """Numbers of views: `second[n]` shows the place of `first[n]` on another visit."""

    first: Ints
    second: Ints


def view_rows(travel: Floats) -> Ints:
    """The first row at or past each multiple of 0.1 m."""
    return np.flatnonzero(np.diff(np.floor(travel / VIEW_STEP), prepend=-np.inf))


def revisit_pairs(poses: Floats, travel: Floats) -> Pairs:
    """Each view with the nearest one within 0.3 m and 15° that is over 10 m of travel away."""
    from scipy.spatial import KDTree

    # A tree cannot split points that coincide, so each is lifted by a micrometre at most.
    points = np.column_stack([poses[:, :2], np.arange(len(poses)) * np.sqrt(2) % 1 * 1e-6])
    tree, partners = KDTree(points), np.full(len(poses), -1)
    # A robot may circle one spot for hours, so look at few neighbours, and more only where needed.
    waiting, count = np.arange(len(poses)), 16
    while len(waiting):
        crowded = []
        for start, stop in progress.slices("revisits", len(waiting), NEIGHBOURS_AT_ONCE // count):
            views = waiting[start:stop]
            distances, others = tree.query(points[views], count, distance_upper_bound=2 * NEAR)
            near, own = np.asarray(distances <= NEAR), views[:, np.newaxis]
            others = np.where(near, others, own)
            again = np.abs(wrap(poses[own, 2] - poses[others, 2])) <= PARALLEL
            again &= np.abs(travel[own] - travel[others]) > ELSEWHERE
            found = again.any(axis=1)
            partners[views[found]] = others[found, again[found].argmax(axis=1)]
            crowded.append(views[~found & near[:, -1]])
        waiting, count = np.concatenate(crowded), 4 * count
    first = np.flatnonzero(partners >= 0)
    return Pairs(first, partners[first])


def first_visits(poses: Floats) -> Ints:
    """For each pose, the number of the first that lies in the same square of the floor."""
    _, firsts, squares = np.unique(
        np.floor(poses[:, :2] / PLACE), axis=0, return_index=True, return_inverse=True
    )
    return firsts[squares.ravel()]
