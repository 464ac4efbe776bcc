"""How the hearer finds the *topic*, the object that the speaker points at in a language game.

The two robots start face to face, and the objects are sources of light. A *bearing* here is in
radians to the left of the direction to the partner.
"""

import math

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore.motion.poses import wrap

SOURCE_DISTANCE = 5.0
"""How far a source is taken to be from the speaker, in distances between the robots."""
TOLERANCE_RADIANS = math.radians(50)
"""An object further than this from the direction pointed in is not taken for the topic."""
BEAMS = 4
"""The speaker's infrared beams, which are evenly spaced, as in Steels' experiment."""
DARK_ROWS = 4
"""A gesture starts with at least this many rows before the beacon is lit."""
BRIGHT_SIGMAS = 10.0
"""Standard deviations by which a beam stands out."""


def seen_by_partner(bearings: Floats | float) -> Floats:
    """Convert the bearings of sources from one robot to their bearings from the robot it faces.

    Both are in radians to the left of the other robot. Each source is taken to be at
    `SOURCE_DISTANCE`.
    """
    return np.asarray(np.arctan2(-np.sin(bearings), 1 / SOURCE_DISTANCE - np.cos(bearings)))


def nearest(bearings: Floats, wanted: Floats, tolerance: float = TOLERANCE_RADIANS) -> list[int]:
    """Return, for each `wanted` direction, the index of the nearest of the objects' `bearings`.

    It is -1 if none is within `tolerance`. All three are in radians.
    """
    if not len(bearings):
        return [-1] * len(wanted)
    apart = np.abs(wrap(wanted[:, np.newaxis] - bearings))
    found: list[int] = np.where(apart.min(axis=1) <= tolerance, apart.argmin(axis=1), -1).tolist()
    return found


def uncrowded(bearings: Floats, gap: float) -> list[int]:
    """Return the indices of the `bearings` that have no other within `gap` radians.

    If there are none, it returns those that have the most room.
    """
    apart = np.abs(wrap(bearings[:, np.newaxis] - bearings))
    np.fill_diagonal(apart, math.inf)
    room = apart.min(axis=1, initial=math.inf)
    found: list[int] = np.flatnonzero(room >= min(gap, room.max(initial=0)) - 1e-9).tolist()
    return found


def read_gesture(infrared: Floats) -> float | None:
    """Return the radians that the speaker turned, or None if no beam swept over the hearer.

    `infrared` has the hearer's reading for each row of the gesture.

    The speaker faces the hearer, lights four beams at right angles, and turns left to the topic.
    So each time that a beam leaves or arrives, it has turned another eighth of a circle.
    """
    if len(infrared) <= DARK_ROWS:
        return None
    dark, peak = infrared[:DARK_ROWS], infrared.max()
    if peak - dark.mean() <= BRIGHT_SIGMAS * max(dark.std(), 0.02 * dark.mean()):
        return None
    level = (infrared - dark.mean()) / (peak - dark.mean())
    # Readings near the threshold are left out, so that noise adds no edges.
    lit = level[np.abs(level - 0.4) > 0.1] > 0.4
    edges = np.count_nonzero(np.diff(lit)) - 1  # The first is the beacon coming on.
    return float(edges * math.pi / BEAMS)
