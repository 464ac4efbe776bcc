"""Second visits to a place: the test of whether words mean anything beyond one shared view."""

from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore.motion.poses import wrap

VIEW_STEP = 0.1
NEAR = 0.3
PARALLEL = np.radians(15)
ELSEWHERE = 10.0
"""Metres of travel between two visits."""
NEIGHBOURS_AT_ONCE = 2**18
MAX_COMPARED, STRANGERS = 2000, 50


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


def nearness(ranges: Floats32) -> Floats32:
    """Ranges made fit to compare: a far wall, or no return, must not outweigh all the rest."""
    return np.asarray(np.nan_to_num(1 / (1 + np.maximum(ranges, 0))))


def unlikeness(readings: Array, pairs: Pairs) -> float:
    """The share of all `readings` that match a pair's first better than its second does.

    It is near 0 for pairs that show one place, and 0.5 for pairs that are unrelated.
    """
    sample = slice(None, None, len(pairs.first) // MAX_COMPARED + 1)
    first, second = (readings[views[sample]] for views in pairs)
    own = np.abs(first - second).mean(axis=1)
    strangers = readings[np.linspace(0, len(readings) - 1, STRANGERS).astype(int)]
    signs = [np.sign(own - np.abs(first - stranger).mean(axis=1)) for stranger in strangers]
    return float(1 + np.mean(signs)) / 2
