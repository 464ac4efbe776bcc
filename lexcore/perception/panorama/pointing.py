"""How the hearer finds the topic. A bearing here is in radians to the left of the partner."""

import math

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore.motion.poses import wrap

DISTANCE = 5.0
"""How far a source is taken to be from the speaker, in distances between the robots."""
TOLERANCE = math.radians(50)
BEAMS = 4
DARK_ROWS = 4
"""A gesture starts with at least this many rows before the beacon is lit."""
BRIGHT = 10.0
"""Standard deviations by which a beam stands out."""


def seen_by_partner(bearings: Floats | float) -> Floats:
    """Where the partner must look for what lies at these bearings."""
    return np.asarray(np.arctan2(-np.sin(bearings), 1 / DISTANCE - np.cos(bearings)))


def nearest(bearings: Floats, wanted: Floats, tolerance: float = TOLERANCE) -> list[int]:
    """For each wanted direction, the object that lies that way, or -1."""
    if not len(bearings):
        return [-1] * len(wanted)
    apart = np.abs(wrap(wanted[:, np.newaxis] - bearings))
    found: list[int] = np.where(apart.min(axis=1) <= tolerance, apart.argmin(axis=1), -1).tolist()
    return found


def uncrowded(bearings: Floats, gap: float) -> list[int]:
    """The objects with no other within `gap` or, if there are none, those that have most room."""
    apart = np.abs(wrap(bearings[:, np.newaxis] - bearings))
    np.fill_diagonal(apart, math.inf)
    room = apart.min(axis=1, initial=math.inf)
    found: list[int] = np.flatnonzero(room >= min(gap, room.max(initial=0)) - 1e-9).tolist()
    return found


def read_gesture(infrared: Floats) -> float | None:
    """How far the speaker turned, from the beams that swept over the hearer; None if none did.

    The speaker faces the hearer, lights four beams at right angles, and turns left to the topic.
    So each time that a beam leaves or arrives, it has turned another eighth of a circle.
    """
    if len(infrared) <= DARK_ROWS:
        return None
    dark, peak = infrared[:DARK_ROWS], infrared.max()
    if peak - dark.mean() <= BRIGHT * max(dark.std(), 0.02 * dark.mean()):
        return None
    level = (infrared - dark.mean()) / (peak - dark.mean())
    lit = level[np.abs(level - 0.4) > 0.1] > 0.4
    edges = np.count_nonzero(np.diff(lit)) - 1  # The first is the beacon coming on.
    return float(edges * math.pi / BEAMS)
