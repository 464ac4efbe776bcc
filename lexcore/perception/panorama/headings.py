"""Readings against heading, and the length of a turn by normalised autocorrelation.

Wheels slip, so the view itself says when a turn has come round. A *profile* holds the readings at
even *steps* of heading. With v the profile, and sums over the steps at which both terms exist,

    mismatch(lag) = 1 - 2 sum v[t] v[t + lag] / sum (v[t]² + v[t + lag]²)

is 0 where the profile repeats exactly after `lag` steps.
"""

import math

import numpy as np
from numpy.fft import irfft, rfft

from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel

MAX_MISMATCH = 0.15
"""The most mismatch between two sights of the same thing. Unrelated views have about 1."""
MAX_SHARE_OF_MEAN = 0.3
"""The most mismatch after a whole turn, as a share of that at other lags."""
FAINT_SHARE = 0.003
"""An overlap that holds about this share of the light proves nothing."""
NEARLY_BEST_MISMATCH = 0.02
"""An earlier dip within this mismatch of the deepest may be the first lap of two."""
FIRST_LAP_SHARE = 0.6
"""It is taken to be so if its lag is below this share of the deepest dip's."""
MAX_DIRECT_PRODUCTS = 2**18
"""Products of steps beyond which a Fourier transform finds them sooner."""


def filled(readings: Floats) -> Floats:
    """Return `readings`, of shape (rows, ...), with the missing ones interpolated linearly.

    A sensor that has no readings at all reads 0.
    """
    finite = np.isfinite(readings)
    if finite.all():
        return readings
    known = finite.reshape(len(readings), -1)
    rows = np.arange(len(readings))
    columns = readings.reshape(known.shape).T
    whole = [
        np.interp(rows, rows[good], column[good]) if good.any() else np.zeros(len(rows))
        for column, good in zip(columns, known.T, strict=True)
    ]
    return np.column_stack(whole).reshape(readings.shape)


def resample(places: Floats, readings: Floats, steps: int) -> Floats:
    """Interpolate the (rows, ...) `readings` at steps 0 to `steps` - 1, and return (steps, ...).

    `places` has each row's position, in steps. They need not be whole, or in order.
    """
    bins = np.rint(places - places.min()).astype(np.intp)
    counts = np.bincount(bins)
    sensors = np.ascontiguousarray(readings).reshape(len(readings), -1)
    place_sums = np.asarray(np.bincount(bins, places), float)
    means = np.zeros((len(counts), sensors.shape[1]))
    even = np.empty((steps, sensors.shape[1]))
    _interpolate_bins(sensors, bins, counts, place_sums, means, even)
    return even.reshape(steps, *readings.shape[1:])


def repeat_of(profile: Floats, shortest: int, longest: int) -> int | None:
    """Return the steps after which the (steps, ...) `profile` first repeats, or None.

    Only lags from `shortest` to `longest` steps are tried.
    """
    view, steps = _normalised(profile), len(profile)
    lags = min(longest, steps - 1) + 1 - shortest
    if lags < 3:
        return None
    if lags * (steps - shortest) <= MAX_DIRECT_PRODUCTS:
        products = np.empty(lags)
        _lagged_products(view.ravel(), view.shape[1], shortest, products)
    else:
        size = 2 << (steps - 1).bit_length()
        powers = (np.abs(rfft(view, size, axis=0)) ** 2).sum(axis=1)
        products = irfft(powers, size)[shortest : shortest + lags]
    lag = _best_lag(view, shortest, products, np.zeros(steps + 1), np.empty(lags))
    return lag or None


def shift_of(profile: Floats, earlier: Floats, max_radians: float) -> float | None:
    """Return the radians by which the turn `profile` starts to the left of the turn `earlier`.

    Both are (steps, ...), and go once round. Shifts of up to `max_radians` radians either way are
    tried, by circular cross-correlation. None means that the two do not match at any.
    """
    view, before = _normalised(profile), _normalised(earlier)
    steps = len(view)
    products = irfft((rfft(view, axis=0).conj() * rfft(before, axis=0)).sum(axis=1), steps)
    reach = int(max_radians / math.tau * steps)
    shifts = np.arange(-reach, reach + 1)
    best = shifts[products[shifts].argmax()]
    alike = 2 * products[best] > (1 - MAX_MISMATCH) * ((view**2).sum() + (before**2).sum())
    return float(best * math.tau / steps) if alike else None


def _normalised(profile: Floats) -> Floats:
    """Return the profile as (steps, sensors), from 0 to about 1, with dim sources raised."""
    view = profile.reshape(len(profile), -1).copy()
    _compress_range(view)
    return view


@kernel()
def _compress_range(view: Floats) -> None:
    """Scale each column of `view`, (steps, sensors), to 0 to 1, and take its square root, in place.

    The root raises dim sources, so that they count too. It is offset, so that noise does not.
    """
    for sensor in range(view.shape[1]):
        low, high = math.inf, -math.inf
        for step in range(len(view)):
            low, high = min(low, view[step, sensor]), max(high, view[step, sensor])
        peak = high - low if high > low else 1.0
        for step in range(len(view)):
            view[step, sensor] = math.sqrt((view[step, sensor] - low) / peak + 0.01) - 0.1


@kernel()
def _interpolate_bins(
    sensors: Floats, bins: Ints, counts: Ints, centres: Floats, means: Floats, even: Floats
) -> None:
    """Fill `even`, (steps, sensors), by linear interpolation between the means of binned rows.

    `sensors` is (rows, sensors), `bins` has each row's bin, and `counts` each bin's number of rows.
    `centres` comes as the sum of each bin's places, in steps, and is overwritten. `means` is a
    (bins, sensors) scratch array of zeros.
    """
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
    """Fill `products[n]` with the sum of v[t] v[t + shortest + n] over all steps and sensors.

    `view` is v, a flattened (steps, sensors) array, and `sensors` is its number of columns.
    """
    for lag in range(len(products)):
        later, total = view[(shortest + lag) * sensors :], 0.0
        for at in range(len(later)):
            total += view[at] * later[at]
        products[lag] = total


@kernel()
def _best_lag(
    view: Floats, shortest: int, products: Floats, energy: Floats, mismatch: Floats
) -> int:
    """Return the lag in steps at which `view`, (steps, sensors), repeats, or 0 if it does not.

    `products[n]` is its autocorrelation at a lag of `shortest` + n steps. `energy`, of steps + 1
    zeros, and `mismatch`, as long as `products`, are scratch arrays.
    """
    # Measure each lag's mismatch against the light that its overlap holds.
    steps, total = len(view), 0.0
    for step in range(steps):
        square = 0.0
        for sensor in range(view.shape[1]):
            square += view[step, sensor] * view[step, sensor]
        energy[step + 1] = energy[step] + square
    for at in range(len(mismatch)):
        both = energy[steps - shortest - at] + energy[steps] - energy[shortest + at]
        mismatch[at] = 1 - 2 * products[at] / (both + FAINT_SHARE * energy[steps])
        total += mismatch[at]
    # Find the deepest dip. A view that never changes is alike at every lag.
    best, deepest = math.inf, 0
    for at in range(1, len(mismatch) - 1):
        if mismatch[at - 1] > mismatch[at] <= mismatch[at + 1] and mismatch[at] < best:
            best, deepest = mismatch[at], shortest + at
    if not best <= min(MAX_MISMATCH, MAX_SHARE_OF_MEAN * total / len(mismatch)):
        return 0
    # Twice round matches too, and noise may favour it.
    for at in range(1, len(mismatch) - 1):
        dips = mismatch[at - 1] > mismatch[at] <= mismatch[at + 1]
        if dips and mismatch[at] < best + NEARLY_BEST_MISMATCH:
            return shortest + at if shortest + at < FIRST_LAP_SHARE * deepest else deepest
    return deepest
