"""Objects as zero crossings of the difference between the left and right sensors of a pair.

As the heading rises, a source is first brighter on the left, then on the right. Between two sources
the sides change places the other way round, and that is no object. The idea is from Steels,
"Constructing and sharing perceptual distinctions", section 4.

A *profile* holds the readings at even *steps* of heading, once round to the left. The *lead* is
left - right, and the *light* is left + right, each summed over the pairs. A crossing counts only
between two leads that stand out from the noise.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Bools, Floats
from lexcore._utils.jit import kernel
from lexcore.perception.panorama.lobes import has_merged_sources, separate

SMOOTHING_STEPS = 2.0
"""The standard deviation of the Gaussian that smooths the profile."""
LEAD_SIGMAS = 4.0
"""A side must lead by so many standard deviations of the noise."""
LEAD_SHARE_OF_LIGHT = 0.04
"""It must lead by this share of the light as well, since noise grows with the light."""
LEAD_SHARE_OF_PEAK = 0.003
"""The smallest lead that counts, as a share of the largest: slow noise does not show as noise."""
MIN_RANGE_SIGMAS = 8.0
"""A pair that varies by fewer standard deviations than this has seen nothing."""
MEDIAN_FOURTH_DIFFERENCE = 0.6745 * math.sqrt(1 + 16 + 36 + 16 + 1)
"""The median size of a fourth difference of unit noise."""

LEFT, RIGHT = np.intp(0), np.intp(1)
"""Indices of a pair's sides. For each literal, Numba would compile a function once more."""

_TAPS = np.arange(-4 * SMOOTHING_STEPS, 4 * SMOOTHING_STEPS + 1)
_GAUSSIAN = np.exp(-0.5 * (_TAPS / SMOOTHING_STEPS) ** 2)
_GAUSSIAN /= _GAUSSIAN.sum()


class Crossings(NamedTuple):
    """The objects in a profile: where each lies, and how bright it is."""

    places: Floats
    """(objects,): rising, in steps of the profile."""
    levels: Floats
    """(objects, pairs): each pair's reading there, above its darkest."""


def find_crossings(profile: Floats, noise: Floats, resolve: bool = False) -> Crossings:
    """Find the objects in `profile`, which is (steps, pairs, 2): left and right, once round.

    `noise` is (pairs,): the standard deviation of a reading in the dark. With `resolve`, sources
    that have merged into one crossing are told apart.
    """
    steps = len(profile)
    reach = len(_GAUSSIAN) // 2
    around = np.concatenate([profile[-reach:], profile, profile[:reach]])
    signal = np.zeros(profile.shape)
    _smooth(around.ravel(), _GAUSSIAN, signal[0].size, signal.ravel())
    responsive = responsive_pairs(signal, noise)
    if not responsive.any():
        return Crossings(np.empty(0), np.empty((0, len(noise))))
    lead, light, places = np.zeros((3, steps))
    least_lead = _compare_sides(signal, responsive, noise, lead, light)
    count = _falling_crossings(lead, light, least_lead, places)
    places = np.sort(places[:count])
    sides = signal[np.rint(places).astype(int) % steps]
    levels = (sides[..., 0] + sides[..., 1]) / 2
    if resolve:
        bearings = places * (math.tau / steps)
        if has_merged_sources(bearings, sides):
            bearings, levels = separate(signal, bearings, levels)
            places = bearings * (steps / math.tau)
    return Crossings(places, levels)


def responsive_pairs(profile: Floats, noise: Floats) -> Bools:
    """Return, for each pair, whether both of its sensors vary by clearly more than their noise.

    `profile` is (steps, pairs, 2), and `noise` has each pair's standard deviation.
    """
    responsive = np.ones(len(noise), bool)
    _rule_out_flat_pairs(profile.reshape(len(profile), -1), noise, responsive)
    return responsive


def noise_of(readings: Floats) -> Floats:
    """Estimate the standard deviation of each pair's noise, from (rows, pairs, 2) `readings`.

    Fourth differences remove any smooth signal, and their median size is robust to peaks.
    """
    sensors = np.ascontiguousarray(readings).reshape(len(readings), -1)
    differences = np.empty((sensors.shape[1], len(sensors) - 4))
    noise = np.zeros(readings.shape[1])
    _fourth_differences(sensors, differences)
    differences.sort()
    _estimate_noise(sensors, differences, noise)
    return noise


@kernel()
def _smooth(around: Floats, weights: Floats, sensors: int, out: Floats) -> None:
    """Convolve each sensor's readings with `weights`, and add the result to `out`.

    `around` and `out` are flattened (steps, sensors) arrays, and `sensors` is their number of
    columns. `around` goes on past each end of `out` for half the length of `weights`.
    """
    for tap in range(len(weights)):
        shifted, weight = around[tap * sensors :], weights[tap]
        for at in range(len(out)):
            out[at] += weight * shifted[at]


@kernel()
def _compare_sides(
    signal: Floats, responsive: Bools, noise: Floats, lead: Floats, light: Floats
) -> float:
    """Fill the (steps,) arrays `lead` and `light`, and return the least lead that counts.

    `signal` is (steps, pairs, 2), and is changed in place: each sensor's darkest reading becomes 0,
    the gains of a pair's sides are made equal, and pairs that are not `responsive` become 0.
    `noise` has each pair's standard deviation. Each pair counts in shares of its own sum over the
    turn.
    """
    variance = 0.0
    for pair in range(len(responsive)):
        if not responsive[pair]:
            for step in range(len(signal)):
                signal[step, pair, 0] = signal[step, pair, 1] = 0
            continue
        # Over a whole turn both sides face the same things, so their sums differ only by gain.
        lefts = _subtract_darkest(signal, pair, LEFT)
        rights = _subtract_darkest(signal, pair, RIGHT)
        both = math.sqrt(lefts * rights)
        for step in range(len(signal)):
            left = signal[step, pair, 0] = signal[step, pair, 0] * (both / lefts)
            right = signal[step, pair, 1] = signal[step, pair, 1] * (both / rights)
            lead[step] += left * (1 / both) - right * (1 / both)
            light[step] += left * (1 / both) + right * (1 / both)
        variance += (noise[pair] / both) * (noise[pair] / both)
    least_lead = LEAD_SIGMAS * math.sqrt(variance)
    for step in range(len(lead)):
        least_lead = max(least_lead, LEAD_SHARE_OF_PEAK * abs(lead[step]))
    return least_lead


@kernel()
def _subtract_darkest(signal: Floats, pair: int, side: np.intp) -> float:
    """Subtract one sensor's least reading from all of its readings, and return their new sum.

    `signal` is (steps, pairs, 2). The sensor is `signal[:, pair, side]`, where `side` is 0 for left
    and 1 for right. It is changed in place.
    """
    darkest, total = math.inf, 0.0
    for step in range(len(signal)):
        darkest = min(darkest, signal[step, pair, side])
    for step in range(len(signal)):
        signal[step, pair, side] -= darkest
        total += signal[step, pair, side]
    return total


@kernel()
def _falling_crossings(lead: Floats, light: Floats, least_lead: float, places: Floats) -> int:
    """Write to `places` the steps at which `lead` falls through zero, and return their number.

    `lead` and `light` are (steps,), and go round in a circle. A lead counts only if it exceeds
    `least_lead` and a share of the light. The places are interpolated, and must be lit.
    """
    steps, last, count = len(lead), -1, 0
    for onward in range(2 * steps):
        step = onward if onward < steps else onward - steps
        if not abs(lead[step]) > least_lead + LEAD_SHARE_OF_LIGHT * light[step]:
            continue
        if last >= 0 and lead[last] > 0 and lead[step] < 0:
            place = (last + (onward - last) * lead[last] / (lead[last] - lead[step])) % steps
            if light[round(place) % steps] > 2 * least_lead:
                places[count] = place
                count += 1
        if onward >= steps:  # The first sure step, met again, closes the circle.
            break
        last = step
    return count


@kernel()
def _range_of(sensors: Floats, sensor: int) -> float:
    """Return the highest less the lowest reading in column `sensor` of (rows, sensors)."""
    low, high = math.inf, -math.inf
    for row in range(len(sensors)):
        low, high = min(low, sensors[row, sensor]), max(high, sensors[row, sensor])
    return high - low


@kernel()
def _rule_out_flat_pairs(sensors: Floats, noise: Floats, responsive: Bools) -> None:
    """Set `responsive` to False for each pair with a sensor that hardly varies beside its `noise`.

    `sensors` is (rows, 2 × pairs), and `noise` has each pair's standard deviation.
    """
    for sensor in range(sensors.shape[1]):
        if not _range_of(sensors, sensor) > MIN_RANGE_SIGMAS * noise[sensor // 2]:
            responsive[sensor // 2] = False


@kernel()
def _fourth_differences(sensors: Floats, differences: Floats) -> None:
    """Fill `differences`, (sensors, rows - 4), with the absolute fourth differences of the columns.

    `sensors` is (rows, sensors). They are taken as differences of differences, so that a constant
    gives exactly zero.
    """
    for sensor in range(len(differences)):
        value = first = second = third = 0.0
        for row in range(len(sensors)):
            d1 = sensors[row, sensor] - value
            d2 = d1 - first
            d3 = d2 - second
            if row >= 4:
                differences[sensor, row - 4] = abs(d3 - third)
            value, first, second, third = sensors[row, sensor], d1, d2, d3


@kernel()
def _estimate_noise(sensors: Floats, differences: Floats, noise: Floats) -> None:
    """Fill `noise`, (pairs,), with the standard deviation of each pair's noisier sensor.

    `sensors` is (rows, 2 × pairs). `differences` has each sensor's absolute fourth differences in a
    row, in rising order.
    """
    for sensor in range(len(differences)):
        typical = differences[sensor, differences.shape[1] // 2] / MEDIAN_FOURTH_DIFFERENCE
        # A coarse converter is still for most of a dark stretch, and then flickers by one step.
        flicker = _range_of(sensors, sensor) / 100
        for at in range(differences.shape[1]):
            if differences[sensor, at] > 0:
                flicker = min(flicker, differences[sensor, at] / 2)
                break
        noise[sensor // 2] = max(noise[sensor // 2], max(typical, flicker))
