"""The walls as a compass, while a robot drives: most of them run at right angles to each other.

Three echoes in a line make a chord of wall. They come from neighbouring beams of a scanner, or from
one sonar as it moves. The chords of a first turn on the spot give the walls' direction, and a
hearer is also told it roughly. From then on, a Kalman filter turns the robot's heading so that new
chords keep to it.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32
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
TRIED = np.radians(np.arange(-45, 45, 0.5))
"""The directions that walls may have."""
TOLD_ERROR = math.radians(10)
"""By which a told direction may be off. Where walls run two ways, it decides which are meant."""
SQUARE_SHARE = 0.6
"""Of a scan's chords. Where fewer keep to the walls' direction, the wheels are trusted more."""


class Compass:
    """`cone` is that of a beam, and `drift` the odometry's error after a metre, both in radians."""

    def __init__(self, beams: Floats, cone: float, drift: float) -> None:
        self.walls: float | None = None
        """Their direction, once it is known."""
        self.expected: float | None = None
        """Their rough direction, if it has been told."""
        self._beams, self._cone, self._scanner = beams, cone, len(beams) >= SCANNER_BEAMS
        self._aims = np.exp(1j * beams[:, 2])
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
        count = _find_chords(
            pose, self._beams, self._aims, ranges, self._scanner, self._chains, self._chords
        )
        if self.walls is None:
            self._first_chords += self._chords[:count].tolist()
            self._turned += turned
            if abs(self._turned) > FIRST_TURN:
                self.settle()
            return 0.0
        variance = self._variance + self._variance_a_metre * moved
        pull, fitting = _pull(self._chords[:count], self.walls, variance)
        weight = 1 / CHORD_ERROR**2
        if self._scanner and count:
            # Slanting walls would drag the heading round, a few chords at a time.
            squareness = min(fitting / count / SQUARE_SHARE, 1) ** 2
            weight *= squareness * self._chords_a_metre * moved / count
        self._variance = variance / (1 + variance * weight * fitting)
        return self._variance * weight * pull

    def settle(self) -> float:
        """The walls' direction. If it is not yet known, it is the commonest of those seen."""
        if self.walls is None:
            self.walls = self._commonest_direction()
        return self.walls

    def _commonest_direction(self) -> float:
        told, direction = self.expected is not None, self.expected or 0.0
        # A sonar that turns on the spot traces its own cone, so what it is told is better.
        if not self._first_chords or (told and self._cone):
            return math.remainder(direction, math.pi / 2)
        # At four times their angle, directions that are square to each other coincide.
        tried, chords = np.exp(4j * TRIED), np.exp(-4j * np.array(self._first_chords))
        sharpness = 12 if self._scanner else 3
        votes = np.exp(sharpness * np.outer(tried, chords).real).sum(axis=1)
        if told:
            off = np.abs(np.angle(tried * np.exp(-4j * direction))) / 4
            votes *= np.exp(-3 * np.maximum(off / TOLD_ERROR - 1, 0) ** 2)
        return float(TRIED[np.argmax(votes)])


@kernel()
def _find_chords(
    pose: tuple[float, float, float], beams: Floats, aims: Array, ranges: Floats32,
    scanner: bool, chains: Floats, chords: Floats,
) -> int:  # fmt: skip
    """Fills `chords` with directions, and counts them. A chain is x, y of its last two echoes."""
    cos, sin, count = math.cos(pose[2]), math.sin(pose[2]), 0
    if scanner:
        chains[0, 0] = chains[0, 2] = np.inf
    for beam in range(len(beams)):
        if not 0 < ranges[beam] < (10.0 if scanner else 2.5):
            continue
        # Where the echo lies.
        ahead = beams[beam, 0] + ranges[beam] * aims[beam].real
        aside = beams[beam, 1] + ranges[beam] * aims[beam].imag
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
def _pull(chords: Floats, walls: float, variance: float) -> tuple[float, float]:
    """The sum of the chords' errors, and their number. Each counts less, the more it is askew."""
    pull = fitting = 0.0
    for chord in chords:
        error = (walls - chord + math.pi / 4) % (math.pi / 2) - math.pi / 4
        trust = math.exp(-(error**2) / (2 * (GATE**2 + 3 * variance)))
        pull, fitting = pull + trust * error, fitting + trust
    return pull, fitting
