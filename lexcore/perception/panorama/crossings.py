"""Objects as crossing points: where the left and right sensors of a pair change places.

As the heading rises, a source is first brighter on the left, then on the right. Between two
sources the sides change places the other way round, and that is no object.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lexcore._utils.arrays import Bools, Floats

SMOOTHING = 2.0
"""In steps of the profile."""
SURE = 4.0
"""Standard deviations of noise by which a side must lead,"""
LEAD = 0.04
"""and the share of the light by which it must, since noise grows with the light."""
DIMMEST = 0.003
"""The smallest lead that counts, as a share of the largest: slow noise does not show as noise."""
LIVELY = 8.0
"""A pair that varies by fewer standard deviations than this has seen nothing."""


class Crossings(NamedTuple):
    places: Floats
    """(objects,): rising, in steps of the profile."""
    levels: Floats
    """(objects, pairs): each pair's reading there, above its darkest."""


def find_crossings(profile: Floats, noise: Floats) -> Crossings:
    """`profile` is (steps, pairs, 2): left and right, at even steps once round to the left.

    `noise` is (pairs,): the standard deviation of a reading in the dark.
    """
    steps = len(profile)
    smooth = gaussian_filter1d(profile, SMOOTHING, axis=0, mode="wrap")
    signal = smooth - smooth.min(axis=0)
    lively = lively_pairs(smooth, noise)
    if not lively.any():
        return Crossings(np.empty(0), np.empty((0, len(noise))))
    signal[:, ~lively] = 0

    # Over a whole turn both sides face the same things, so their sums differ only by their gains.
    sums = np.where(lively[:, np.newaxis], signal.sum(axis=0), 1.0)
    both = np.sqrt(sums.prod(axis=1))
    signal *= both[:, np.newaxis] / sums
    weights = lively / both
    left, right = signal[..., 0] @ weights, signal[..., 1] @ weights
    lead = left - right
    dark = max(SURE * np.linalg.norm(noise * weights), DIMMEST * np.abs(lead).max())

    sure = np.flatnonzero(np.abs(lead) > dark + LEAD * (left + right))
    following = np.roll(sure, -1)
    falling = (lead[sure] > 0) & (lead[following] < 0)
    last, first = sure[falling], following[falling]
    places = last + (first - last) % steps * lead[last] / (lead[last] - lead[first])
    places = np.sort(places % steps)
    nearest = np.rint(places).astype(int) % steps
    lit = (left + right)[nearest] > 2 * dark
    return Crossings(places[lit], signal[nearest[lit]].mean(axis=2))


def lively_pairs(profile: Floats, noise: Floats) -> Bools:
    return np.asarray(np.ptp(profile, axis=0).min(axis=1) > LIVELY * noise)


def noise_of(readings: Floats) -> Floats:
    """For each pair of (rows, pairs, 2), how far readings stray from a smooth curve."""
    wobble = np.sort(np.abs(np.diff(readings, 4, axis=0)), axis=0)
    typical = wobble[len(wobble) // 2] / (0.6745 * np.sqrt(70))  # 1 + 16 + 36 + 16 + 1.
    # A coarse converter is still for most of a dark stretch, and then flickers by one step.
    step = np.where(wobble > 0, wobble, np.inf).min(axis=0)
    noise = np.maximum(typical, np.minimum(step / 2, np.ptp(readings, axis=0) / 100))
    return np.asarray(noise.max(axis=1))
