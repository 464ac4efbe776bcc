"""A panorama's steps in plain NumPy and SciPy."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lexcore.perception.panorama.crossings import (
    LEAD_SHARE_OF_LIGHT,
    LEAD_SHARE_OF_PEAK,
    LEAD_SIGMAS,
    MIN_RANGE_SIGMAS,
    SMOOTHING_STEPS,
)
from lexcore.perception.panorama.headings import FAINT_SHARE, MAX_MISMATCH, MAX_SHARE_OF_MEAN


def find_crossings(profile, noise):
    steps = len(profile)
    smooth = gaussian_filter1d(profile, SMOOTHING_STEPS, axis=0, mode="wrap")
    signal = smooth - smooth.min(axis=0)
    lively = lively_pairs(smooth, noise)
    if not lively.any():
        return np.empty(0), np.empty((0, len(noise)))
    signal[:, ~lively] = 0

    sums = np.where(lively[:, np.newaxis], signal.sum(axis=0), 1.0)
    both = np.sqrt(sums.prod(axis=1))
    signal *= both[:, np.newaxis] / sums
    weights = lively / both
    left, right = signal[..., 0] @ weights, signal[..., 1] @ weights
    lead = left - right
    dark = max(
        LEAD_SIGMAS * np.linalg.norm(noise * weights), LEAD_SHARE_OF_PEAK * np.abs(lead).max()
    )

    sure = np.flatnonzero(np.abs(lead) > dark + LEAD_SHARE_OF_LIGHT * (left + right))
    following = np.roll(sure, -1)
    falling = (lead[sure] > 0) & (lead[following] < 0)
    last, first = sure[falling], following[falling]
    places = last + (first - last) % steps * lead[last] / (lead[last] - lead[first])
    places = np.sort(places % steps)
    nearest = np.rint(places).astype(int) % steps
    lit = (left + right)[nearest] > 2 * dark
    return places[lit], signal[nearest[lit]].mean(axis=2)


def lively_pairs(profile, noise):
    return np.ptp(profile, axis=0).min(axis=1) > MIN_RANGE_SIGMAS * noise


def noise_of(readings):
    wobble = np.sort(np.abs(np.diff(readings, 4, axis=0)), axis=0)
    typical = wobble[len(wobble) // 2] / (0.6745 * np.sqrt(70))
    step = np.where(wobble > 0, wobble, np.inf).min(axis=0)
    noise = np.maximum(typical, np.minimum(step / 2, np.ptp(readings, axis=0) / 100))
    return noise.max(axis=1)


def resample(places, readings, steps):
    bins = np.rint(places - places.min()).astype(np.intp)
    counts = np.bincount(bins)
    used = np.flatnonzero(counts)
    centres, *means = (
        np.bincount(bins, column)[used] / counts[used]
        for column in (places, *readings.reshape(len(readings), -1).T)
    )
    even = np.column_stack([np.interp(np.arange(steps), centres, mean) for mean in means])
    return even.reshape(steps, *readings.shape[1:])


def repeat_of(profile, shortest, longest):
    view, steps = _outline(profile), len(profile)
    lags = np.arange(shortest, min(longest, steps - 1) + 1)
    energy = np.append(0.0, np.cumsum((view**2).sum(axis=1)))
    if len(lags) < 3 or not energy[-1]:
        return None
    products = np.array([np.vdot(view[:-lag], view[lag:]) for lag in lags])
    both = energy[steps - lags] + energy[-1] - energy[lags]
    mismatch = 1 - 2 * products / (both + FAINT_SHARE * energy[-1])
    dips = 1 + np.flatnonzero((mismatch[1:-1] < mismatch[:-2]) & (mismatch[1:-1] <= mismatch[2:]))
    if not len(dips) or (best := mismatch[dips].min()) > min(
        MAX_MISMATCH, MAX_SHARE_OF_MEAN * mismatch.mean()
    ):
        return None
    best_lag = lags[dips[mismatch[dips].argmin()]]
    good = lags[dips[mismatch[dips] < best + 0.02]]
    return int(good[0] if good[0] < 0.6 * best_lag else best_lag)


def _outline(profile):
    view = profile.reshape(len(profile), -1)
    view = view - view.min(axis=0)
    peaks = view.max(axis=0)
    return np.sqrt(view / np.where(peaks > 0, peaks, 1) + 0.01) - 0.1
