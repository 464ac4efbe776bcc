"""Streams of a robot that turns among lamps, made without the simulator."""

import numpy as np

from lexcore.motion.poses import wrap
from lexcore.perception.panorama.objects import Stream

BEARINGS = np.array([0.0, 70.0, 150.0, 215.0, 290.0])
"""Degrees. The first lies across the start of a turn."""
SHARES = np.array([0.9, 0.3, 0.7, 0.1, 0.5])
POWERS = np.array([0.5, 0.1, 0.9, 0.05, 0.3])


def bell(off, pair):
    return 0.5 ** (off / 15) ** 2


def readings(
    degrees, bearings=BEARINGS, noise=0.02, dark_noise=0.0, gains=(1, 1), seed=0, lobe=bell
):
    """(rows, light and infrared, left and right) at these true headings."""
    lamps, random = len(bearings), np.random.default_rng(seed)
    aims = np.add.outer(degrees, [15, -15])
    off = np.degrees(wrap(np.radians(np.subtract.outer(aims, bearings))))
    mixes = np.array([SHARES, 1 - SHARES])[:, :lamps] * POWERS[:lamps]
    exact = np.stack([lobe(off, pair) @ mixes[pair] for pair in (0, 1)], axis=1) * gains
    noisy = exact * random.normal(1, noise, exact.shape) + random.normal(0, dark_noise, exact.shape)
    return noisy.clip(0).round(5)


def turn(circles=1.25, rows=250, slip=1.0, start=0.0, **options):
    """The robot truly turns `slip` times as far as it reckons."""
    reckoned = np.linspace(0, 360 * circles, rows)
    values = readings(start + slip * reckoned, **options)
    return Stream(np.arange(rows) / 50, np.radians(reckoned), values)


def errors(found, wanted):
    """Degrees from each wanted bearing to the nearest that was found."""
    return np.degrees(np.abs(wrap(np.subtract.outer(found, np.radians(wanted))))).min(axis=0)
