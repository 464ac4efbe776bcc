"""The walls as a compass, while a robot drives: most of them run at right angles to each other.

Three echoes in a line make a chord of wall. They come from neighbouring beams of a scanner, or from
one sonar as it moves. The chords of a first turn on the spot give the walls' direction. From then
on, a Kalman filter turns the robot's heading so that new chords keep to it.
"""

import math

import numpy as np

from lexcore._utils.arrays import Floats, Floats32
from lexcore._utils.jit import kernel

SCANNER_BEAMS = 30
"""Beams, from which on a sensor is a scanner."""
FIRST_TURN = 2 * math.pi - 0.3
"""Radians."""
MIN_GAP, MAX_GAP = 0.18, 0.5
"""Metres from one of a chord's echoes to the next."""
MAX_BEND = 0.035
"""Metres from its middle echo to the line through the others."""
CHORD_ERROR = 0.12
"""Radians: the standard deviation of a chord's direction."""
GATE = 0.07
"""Radians by which a chord may be askew to the walls and still count."""
MAX_SONAR_TURN = 0.08
"""Radians between samples. A sonar that turns faster traces its own cone, and not the wall."""


class Compass:
    """`drift` is the odometry's error after a metre, in radians."""

    def __init__(self, beams: Floats, drift: float) -> None:
        self.walls: float | None = None
        """Their direction, once it is known."""
        self._beams, self._scanner = beams, len(beams) >= SCANNER_BEAMS
        self._variance = (0.03 if self._scanner else 0.1) ** 2
        self._variance_a_metre = (1.5 * drift + 0.005) ** 2
        # A scanner's chords repeat each other, and too many would let a curved wall turn it.
        self._chords_a_metre = max(10.0, 600 * drift)
        self._chains = np.full((len(beams), 4), np.inf)
        self._chords = np.empty(len(beams))
        self._first_chords: list[float] = []
        self._turned = 0.0

    def correction(
        self, pose: tuple[float, float, float], ranges: Floats32, moved: float, turned: float
    ) -> float:
        """What to add to the heading, after so many metres and radians since the last call."""
        if self.walls is not None and abs(turned) > MAX_SONAR_TURN:
            self._chains[:] = np.inf
        count = _find_chords(pose, self._beams, ranges, self._scanner, self._chains, self._chords)
        if self.walls is None:
            self._first_chords += self._chords[:count].tolist()
            self._turned += turned
            if abs(self._turned) > FIRST_TURN:
                self.settle()
            return 0.0
        weight = self._chords_a_metre * moved / max(count, 1) if self._scanner else 1.0
        variance = self._variance + self._variance_a_metre * moved
        turn, self._variance = _kalman_update(self._chords[:count], self.walls, variance, weight)
        return turn

    def settle(self) -> float:
        """The walls' direction. If it is not yet known, it is the commonest of those seen."""
        if self.walls is None:
            chords, tried = 4 * np.array(self._first_chords), np.radians(np.arange(-45, 45, 0.5))
            sharpness = 12 if self._scanner else 3
            votes = np.exp(sharpness * np.cos(np.subtract.outer(4 * tried, chords)))
            self.walls = float(tried[votes.sum(axis=1).argmax()]) if len(chords) else 0.0
        return self.walls


@kernel()
def _find_chords(
    pose: tuple[float, float, float], beams: Floats, ranges: Floats32, scanner: bool,
    chains: Floats, chords: Floats,
) -> int:  # fmt: skip
    """Fills `chords` with directions, and counts them. A chain is x, y of its last two echoes."""
    cos, sin, count = math.cos(pose[2]), math.sin(pose[2]), 0
    if scanner:
        chains[0, 0] = chains[0, 2] = np.inf
    for beam in range(len(beams)):
        if not 0 < ranges[beam] < (10.0 if scanner else 2.5):
            continue
        # Where the echo lies.
        ahead = beams[beam, 0] + ranges[beam] * math.cos(beams[beam, 2])
        aside = beams[beam, 1] + ranges[beam] * math.sin(beams[beam, 2])
        x, y = pose[0] + cos * ahead - sin * aside, pose[1] + sin * ahead + cos * aside
        # Join it to its chain: a scanner has one for the scan, and each sonar its own.
        n = 0 if scanner else beam
        east, north = x - chains[n, 2], y - chains[n, 3]
        if east**2 + north**2 < MIN_GAP**2:
            continue
        if east**2 + north**2 < MAX_GAP**2:
            across, up = x - chains[n, 0], y - chains[n, 1]
            if abs(across * north - up * east) < MAX_BEND * math.hypot(across, up) < np.inf:
                chords[count] = math.atan2(up, across)
                count += 1
            chains[n, 0], chains[n, 1] = chains[n, 2], chains[n, 3]
        else:
            chains[n, 0] = np.inf
        chains[n, 2], chains[n, 3] = x, y
    return count


@kernel()
def _kalman_update(
    chords: Floats, walls: float, variance: float, weight: float
) -> tuple[float, float]:
    """The correction to the heading, and its new variance. Chords count less the more askew."""
    pull = information = 0.0
    for chord in chords:
        error = (walls - chord + math.pi / 4) % (math.pi / 2) - math.pi / 4
        trust = weight * math.exp(-(error**2) / (2 * (GATE**2 + 3 * variance))) / CHORD_ERROR**2
        pull, information = pull + trust * error, information + trust
    variance /= 1 + variance * information
    return variance * pull, variance
