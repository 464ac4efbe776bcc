"""Readings against heading. Wheels slip, so the view itself says when a turn has come round."""

import math

import numpy as np
from numpy.fft import irfft, rfft

from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel

ALIKE = 0.15
"""The most mismatch between two sights of the same thing. Unrelated views have about 1."""
DEEP = 0.3
"""The most mismatch after a whole turn, as a share of that at other lags."""
FAINT = 0.003
"""An overlap that holds about this share of the light proves nothing."""
NEARLY_BEST, HALFWAY = 0.02, 0.6
"""A dip within this mismatch of the deepest, and before this share of its lag, is the first lap."""
MAX_DIRECT = 2**18
"""Products of steps beyond which a Fourier transform finds them sooner."""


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
    sensors = np.ascontiguousarray(readings).reshape(len(readings), -1)
    means, even = np.zeros((len(counts), sensors.shape[1])), np.empty((steps, sensors.shape[1]))
    _draw_between(sensors, bins, counts, np.asarray(np.bincount(bins, places), float), means, even)
    return even.reshape(steps, *readings.shape[1:])


def repeat_of(profile: Floats, shortest: int, longest: int) -> int | None:
    """After how many steps the profile first shows the same again, if it does."""
    view, steps = _outline(profile), len(profile)
    lags = min(longest, steps - 1) + 1 - shortest
    if lags < 3:
        return None
    if lags * (steps - shortest) <= MAX_DIRECT:
        products = np.empty(lags)
        _lagged_products(view.ravel(), view.shape[1], shortest, products)
    else:
        size = 2 << (steps - 1).bit_length()
        powers = (np.abs(rfft(view, size, axis=0)) ** 2).sum(axis=1)
        products = irfft(powers, size)[shortest : shortest + lags]
    return _best_lag(view, shortest, products, np.zeros(steps + 1), np.empty(lags)) or None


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
    view = profile.reshape(len(profile), -1).copy()
    _raise_dim(view)
    return view


@kernel()
def _raise_dim(view: Floats) -> None:
    for sensor in range(view.shape[1]):
        low, high = math.inf, -math.inf
        for step in range(len(view)):
            low, high = min(low, view[step, sensor]), max(high, view[step, sensor])
        peak = high - low if high > low else 1.0
        for step in range(len(view)):
            view[step, sensor] = math.sqrt((view[step, sensor] - low) / peak + 0.01) - 0.1


@kernel()
def _draw_between(
    sensors: Floats, bins: Ints, counts: Ints, centres: Floats, means: Floats, even: Floats
) -> None:
    """`centres` comes as each bin's sum of places."""
    # Average each bin's rows, and close up the empty bins.
    for row in range(len(bins)):
        for sensor in range(sensors.shape[1]):
            means[bins[row], sensor] += sensors[row, sensor]
    used = 0
    for at in range(len(counts)):
        if counts[at]:
            centres[used] = centres[at] / counts[at]
            for sensor in range(sensors.shape[1]):
                means[used, sensor] = means[at, sensor] / counts[at]
            used += 1
    # Each step lies between two centres, or beyond the first or the last.
    at = 0
    for step in range(len(even)):
        while at + 1 < used and centres[at + 1] <= step:
            at += 1
        after = at + 1 if at + 1 < used and centres[at] < step else at
        share = (step - centres[at]) / (centres[after] - centres[at]) if after > at else 0.0
        for sensor in range(sensors.shape[1]):
            before = means[at, sensor]
            even[step, sensor] = before + share * (means[after, sensor] - before)


@kernel(fastmath={"reassoc"})
def _lagged_products(view: Floats, sensors: int, shortest: int, products: Floats) -> None:
    """`view` is flat."""
    for lag in range(len(products)):
        later, total = view[(shortest + lag) * sensors :], 0.0
        for at in range(len(later)):
            total += view[at] * later[at]
        products[lag] = total


@kernel()
def _best_lag(
    view: Floats, shortest: int, products: Floats, energy: Floats, mismatch: Floats
) -> int:
    """Or 0, if the view does not repeat. The last two are room to work in."""
    # Measure each lag's mismatch against the light that its overlap holds.
    steps, total = len(view), 0.0
    for step in range(steps):
        square = 0.0
        for sensor in range(view.shape[1]):
            square += view[step, sensor] * view[step, sensor]
        energy[step + 1] = energy[step] + square
    for at in range(len(mismatch)):
        both = energy[steps - shortest - at] + energy[steps] - energy[shortest + at]
        mismatch[at] = 1 - 2 * products[at] / (both + FAINT * energy[steps])
        total += mismatch[at]
    # Find the deepest dip. A view that never changes is alike at every lag.
    best, deepest = math.inf, 0
    for at in range(1, len(mismatch) - 1):
        if mismatch[at - 1] > mismatch[at] <= mismatch[at + 1] and mismatch[at] < best:
            best, deepest = mismatch[at], shortest + at
    if not best <= min(ALIKE, DEEP * total / len(mismatch)):
        return 0
    # Twice round matches too, and noise may favour it.
    for at in range(1, len(mismatch) - 1):
        dips = mismatch[at - 1] > mismatch[at] <= mismatch[at + 1]
        if dips and mismatch[at] < best + NEARLY_BEST:
            return shortest + at if shortest + at < HALFWAY * deepest else deepest
    return deepest
