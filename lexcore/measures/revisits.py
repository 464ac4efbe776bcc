"""Second visits to a place: the test of whether words mean anything beyond one shared view.

A *view* is what an agent senses at one row of a recording. Views are numbered along the drive.
"""

from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Ints
from lexcore.motion.poses import wrap

VIEW_STEP_METRES = 0.1
"""The travel from one view to the next."""
NEAR_METRES = 0.3
"""The most metres between two views of one place."""
PARALLEL_RADIANS = np.radians(15)
"""The most radians between the headings of two views of one place."""
OTHER_VISIT_METRES = 10.0
"""The least metres of travel between two visits."""
NEIGHBOURS_AT_ONCE = 2**18
"""The most neighbours that one query of the k-d tree returns, to bound the memory."""
PLACE_METRES = 2.0
"""Metres across the squares by which places are held out."""


class Pairs(NamedTuple):
    """Indices of views: `second[n]` shows the place of `first[n]` on another visit."""

    first: Ints
    second: Ints


def view_rows(travel: Floats) -> Ints:
    """Return the numbers of the rows at which to take views: one for each 0.1 m of travel.

    `travel`, (rows,), has the metres driven up to each row. The rows chosen are the first, and each
    that is the first at or past a multiple of 0.1 m.
    """
    return np.flatnonzero(np.diff(np.floor(travel / VIEW_STEP_METRES), prepend=-np.inf))


def revisit_pairs(poses: Floats, travel: Floats) -> Pairs:
    """Pair each view with the nearest one within 0.3 m and 15° that is over 10 m of travel away.

    `poses` is (views, 3): x and y in metres, and the heading in radians. `travel` has the metres
    driven up to each view. A view that has no such partner is left out.
    """
    from scipy.spatial import KDTree

    # A tree cannot split points that coincide, so each is lifted by a micrometre at most.
    points = np.column_stack([poses[:, :2], np.arange(len(poses)) * np.sqrt(2) % 1 * 1e-6])
    tree = KDTree(points)
    partners = np.full(len(poses), -1)
    # A robot may circle one spot for hours, so look at few neighbours, and more only where needed.
    waiting = np.arange(len(poses))
    count = 16
    while len(waiting):
        crowded = []
        for start, stop in progress.slices("revisits", len(waiting), NEIGHBOURS_AT_ONCE // count):
            views = waiting[start:stop]
            distances, others = tree.query(
                points[views], count, distance_upper_bound=2 * NEAR_METRES
            )
            near = np.asarray(distances <= NEAR_METRES)
            own = views[:, np.newaxis]
            others = np.where(near, others, own)
            again = np.abs(wrap(poses[own, 2] - poses[others, 2])) <= PARALLEL_RADIANS
            again &= np.abs(travel[own] - travel[others]) > OTHER_VISIT_METRES
            found = again.any(axis=1)
            partners[views[found]] = others[found, again[found].argmax(axis=1)]
            crowded.append(views[~found & near[:, -1]])
        waiting = np.concatenate(crowded)
        count *= 4
    first = np.flatnonzero(partners >= 0)
    return Pairs(first, partners[first])


def first_visits(poses: Floats) -> Ints:
    """Return, for each of the `poses`, the index of the first one in the same 2 m square of floor.

    `poses` is (views, 3): x and y in metres, and a heading, which is not used.
    """
    _, firsts, squares = np.unique(
        np.floor(poses[:, :2] / PLACE_METRES), axis=0, return_index=True, return_inverse=True
    )
    return firsts[squares.ravel()]
