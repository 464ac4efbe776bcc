"""Objects as crossing points: where the left and right sensors of a pair change places.

As the heading rises, a source is first brighter on the left, then on the right. Between two
sources the sides change places the other way round, and that is no object.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Bools, Floats
from lexcore._utils.jit import kernel
from lexcore.perception.panorama.lobes import blended, separate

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
MEDIAN_WOBBLE = 0.6745 * math.sqrt(1 + 16 + 36 + 16 + 1)
"""The median size of a fourth difference of unit noise."""

LEFT, RIGHT = np.intp(0), np.intp(1)
"""Numba would compile a function once more for each literal."""

_BELL = np.exp(-0.5 * (np.arange(-4 * SMOOTHING, 4 * SMOOTHING + 1) / SMOOTHING) ** 2)
_BELL /= _BELL.sum()


class Crossings(NamedTuple):
    places: Floats
    """(objects,): rising, in steps of the profile."""
    levels: Floats
    """(objects, pairs): each pair's reading there, above its darkest."""


def find_crossings(profile: Floats, noise: Floats, resolve: bool = False) -> Crossings:
    """`profile` is (steps, pairs, 2): left and right, at even steps once round to the left.

    `noise` is (pairs,): the standard deviation of a reading in the dark. With `resolve`, sources
    that have merged are told apart.
    """
    steps, reach = len(profile), len(_BELL) // 2
    around = np.concatenate([profile[-reach:], profile, profile[:reach]])
    signal = np.zeros(profile.shape)
    _smooth(around.ravel(), _BELL, signal[0].size, signal.ravel())
    lively = lively_pairs(signal, noise)
    if not lively.any():
        return Crossings(np.empty(0), np.empty((0, len(noise))))
    lead, light, places = np.zeros((3, steps))
    dark = _compare_sides(signal, lively, noise, lead, light)
    places = np.sort(places[: _falls(lead, light, dark, places)])
    sides = signal[np.rint(places).astype(int) % steps]
    levels = (sides[..., 0] + sides[..., 1]) / 2
    if resolve and blended(bearings := places * (math.tau / steps), sides):
        bearings, levels = separate(signal, bearings, levels)
        places = bearings * (steps / math.tau)
    return Crossings(places, levels)


def lively_pairs(profile: Floats, noise: Floats) -> Bools:
    lively = np.ones(len(noise), bool)
    _rule_out_still(profile.reshape(len(profile), -1), noise, lively)
    return lively


def noise_of(readings: Floats) -> Floats:
    """For each pair of (rows, pairs, 2), how far readings stray from a smooth curve."""
    sensors = np.ascontiguousarray(readings).reshape(len(readings), -1)
    wobble, noise = np.empty((sensors.shape[1], len(sensors) - 4)), np.zeros(readings.shape[1])
    _fourth_differences(sensors, wobble)
    wobble.sort()
    _noise(sensors, wobble, noise)
    return noise


@kernel()
def _smooth(around: Floats, bell: Floats, sensors: int, out: Floats) -> None:
    """Both are flat, and `around` goes on past each end of `out` for half the bell."""
    for tap in range(len(bell)):
        shifted, weight = around[tap * sensors :], bell[tap]
        for at in range(len(out)):
            out[at] += weight * shifted[at]


@kernel()
def _compare_sides(
    signal: Floats, lively: Bools, noise: Floats, lead: Floats, light: Floats
) -> float:
    """Sums left - right and left + right over the pairs, and gives the least lead that counts.

    `signal` is left above its darkest, and with the gains of each pair's sides made equal.
    """
    variance = 0.0
    for pair in range(len(lively)):
        if not lively[pair]:
            for step in range(len(signal)):
                signal[step, pair, 0] = signal[step, pair, 1] = 0
            continue
        # Over a whole turn both sides face the same things, so their sums differ only by gain.
        lefts, rights = _above_darkest(signal, pair, LEFT), _above_darkest(signal, pair, RIGHT)
        both = math.sqrt(lefts * rights)
        for step in range(len(signal)):
            left = signal[step, pair, 0] = signal[step, pair, 0] * (both / lefts)
            right = signal[step, pair, 1] = signal[step, pair, 1] * (both / rights)
            lead[step] += left * (1 / both) - right * (1 / both)
            light[step] += left * (1 / both) + right * (1 / both)
        variance += (noise[pair] / both) * (noise[pair] / both)
    dark = SURE * math.sqrt(variance)
    for step in range(len(lead)):
        dark = max(dark, DIMMEST * abs(lead[step]))
    return dark


@kernel()
def _above_darkest(signal: Floats, pair: int, side: np.intp) -> float:
    """Takes a sensor's least reading from all, and gives their sum."""
    darkest, total = math.inf, 0.0
    for step in range(len(signal)):
        darkest = min(darkest, signal[step, pair, side])
    for step in range(len(signal)):
        signal[step, pair, side] -= darkest
        total += signal[step, pair, side]
    return total


@kernel()
def _falls(lead: Floats, light: Floats, dark: float, places: Floats) -> int:
    """Notes each lit place where a sure lead passes from left to right. Gives their number."""
    steps, last, count = len(lead), -1, 0
    for onward in range(2 * steps):
        step = onward if onward < steps else onward - steps
        if not abs(lead[step]) > dark + LEAD * light[step]:
            continue
        if last >= 0 and lead[last] > 0 and lead[step] < 0:
            place = (last + (onward - last) * lead[last] / (lead[last] - lead[step])) % steps
            if light[round(place) % steps] > 2 * dark:
                places[count] = place
                count += 1
        if onward >= steps:  # The first sure step, met again, closes the circle.
            break
        last = step
    return count


@kernel()
def _range_of(sensors: Floats, sensor: int) -> float:
    low, high = math.inf, -math.inf
    for row in range(len(sensors)):
        low, high = min(low, sensors[row, sensor]), max(high, sensors[row, sensor])
    return high - low


@kernel()
def _rule_out_still(sensors: Floats, noise: Floats, lively: Bools) -> None:
    for sensor in range(sensors.shape[1]):
        if not _range_of(sensors, sensor) > LIVELY * noise[sensor // 2]:
            lively[sensor // 2] = False


@kernel()
def _fourth_differences(sensors: Floats, wobble: Floats) -> None:
    """As differences of differences, which leave a constant exactly zero."""
    for sensor in range(len(wobble)):
        value = first = second = third = 0.0
        for row in range(len(sensors)):
            d1 = sensors[row, sensor] - value
            d2 = d1 - first
            d3 = d2 - second
            if row >= 4:
                wobble[sensor, row - 4] = abs(d3 - third)
            value, first, second, third = sensors[row, sensor], d1, d2, d3


@kernel()
def _noise(sensors: Floats, wobble: Floats, noise: Floats) -> None:
    """Each sensor's `wobble` is in rising order."""
    for sensor in range(len(wobble)):
        typical = wobble[sensor, wobble.shape[1] // 2] / MEDIAN_WOBBLE
        # A coarse converter is still for most of a dark stretch, and then flickers by one step.
        flicker = _range_of(sensors, sensor) / 100
        for at in range(wobble.shape[1]):
            if wobble[sensor, at] > 0:
                flicker = min(flicker, wobble[sensor, at] / 2)
                break
        noise[sensor // 2] = max(noise[sensor // 2], max(typical, flicker))
