"""Readings against heading. Wheels slip, so the view itself says when a turn has come round."""

import math

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from lexcore._utils.arrays import Floats

ALIKE = 0.15
"""The most mismatch between two sights of the same thing. Unrelated views have about 1."""
DEEP = 0.3
"""The most mismatch after a whole turn, as a share of that at other lags."""
FAINT = 0.003
"""An overlap that holds about this share of the light proves nothing."""


def filled(readings: Floats) -> Floats:
    """Missing readings are drawn in between their neighbours. A sensor with none reads 0."""
    if (finite := np.isfinite(readings)).all():
        return readings
    known = finite.reshape(len(readings), -1)
    rows, columns = np.arange(len(readings)), readings.reshape(known.shape).T
    whole = [
        np.interp(rows, rows[good], column[good]) if good.any() else np.zeros(len(rows))
        for column, good in zip(columns, known.T, strict=True)
    ]
    return np.column_stack(whole).reshape(readings.shape)


def resample(places: Floats, readings: Floats, steps: int) -> Floats:
    """The readings at places 0, 1, ... `steps` - 1. Rows may come at any places, in any order."""
    bins = np.rint(places - places.min()).astype(np.intp)
    counts = np.bincount(bins)
    used = np.flatnonzero(counts)
    centres, *means = (
        np.bincount(bins, column)[used] / counts[used]
        for column in (places, *readings.reshape(len(readings), -1).T)
    )
    even = np.column_stack([np.interp(np.arange(steps), centres, mean) for mean in means])
    return even.reshape(steps, *readings.shape[1:])


def repeat_of(profile: Floats, shortest: int, longest: int) -> int | None:
    """After how many steps the profile first shows the same again, if it does."""
    view, steps = _outline(profile), len(profile)
    lags = np.arange(shortest, min(longest, steps - 1) + 1)
    energy = np.append(0.0, np.cumsum((view**2).sum(axis=1)))
    if len(lags) < 3 or not energy[-1]:
        return None
    size = next_fast_len(2 * steps, real=True)
    products = irfft((np.abs(rfft(view, size, axis=0)) ** 2).sum(axis=1), size)[lags]
    both = energy[steps - lags] + energy[-1] - energy[lags]
    mismatch = 1 - 2 * products / (both + FAINT * energy[-1])
    dips = 1 + np.flatnonzero((mismatch[1:-1] < mismatch[:-2]) & (mismatch[1:-1] <= mismatch[2:]))
    # A view that never changes is alike at every lag.
    if not len(dips) or (best := mismatch[dips].min()) > min(ALIKE, DEEP * mismatch.mean()):
        return None
    # Twice round matches too, and noise may favour it.
    best_lag = lags[dips[mismatch[dips].argmin()]]
    good = lags[dips[mismatch[dips] < best + 0.02]]
    return int(good[0] if good[0] < 0.6 * best_lag else best_lag)


def shift_of(profile: Floats, earlier: Floats, most: float) -> float | None:
    """Radians, up to `most`, by which one whole turn starts to the left of an earlier one."""
    view, before = _outline(profile), _outline(earlier)
    steps = len(view)
    products = irfft((rfft(view, axis=0).conj() * rfft(before, axis=0)).sum(axis=1), steps)
    reach = int(most / math.tau * steps)
    shifts = np.arange(-reach, reach + 1)
    best = shifts[products[shifts].argmax()]
    alike = 2 * products[best] > (1 - ALIKE) * ((view**2).sum() + (before**2).sum())
    return float(best * math.tau / steps) if alike else None


def _outline(profile: Floats) -> Floats:
    """(steps, sensors), from 0 to 1, with dim sources raised so that they count too."""
    view = profile.reshape(len(profile), -1)
    view = view - view.min(axis=0)
    peaks = view.max(axis=0)
    return np.asarray(np.sqrt(view / np.where(peaks > 0, peaks, 1) + 0.01) - 0.1)
