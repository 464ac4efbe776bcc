"""Steels' ecosystem: sources of light and infrared around an open floor, and robots among them.

The sources hang above the robots, which cast no shadow. There are no walls and no reflections.

Places (x, y) are in metres from the centre, and a pose adds a heading in radians. `settings` give
the number of sources, their layout, the width of a sensor's lobe, and how much gains differ.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lexcore._ext.robots.lamps import LampSensors
from lexcore._utils.arrays import Floats
from lexcore.motion.poses import Pose, wrap
from lexcore.sim.body import Body, Sensor
from lexcore.sim.settings import ArenaSettings

RING = 2.0
"""The radius, in metres, of the ring of sources."""
SCATTER_METRES = (1.5, 3.0)
"""The least and the most metres from the centre to a scattered source."""
FLOOR_METRES = 1.0
"""Robots stand within so many metres of the centre, in x and in y."""
APART_METRES = (0.3, 0.5)
"""The least and the most metres between two robots that are put down."""
UNEVEN_SHARE = 0.1
"""How far a source may be from its place on the ring, as a share of their spacing."""
HEADING_ERROR_RADIANS = math.radians(3)
"""Standard deviation of a robot's aim at its partner, when it is put down."""
BEAM_RADIANS = math.radians(30)
"""The width, in radians, over which a beacon's beam has at least half its strength."""
UNLIT_READINGS = {"range": math.inf, "bump": 0.3, "floor": 0.3}
"""What the kinds of sensor that see no light always read here."""


class Arena:
    """A world of lamps around an open floor, in which virtual robots meet.

    `seed` decides the sources and the sensors' gains, and `visit` only where robots are put.
    """

    def __init__(self, settings: ArenaSettings, seed: int = 0, visit: int = 0) -> None:
        self.settings = settings
        self._random = np.random.default_rng([seed, 0, 0])
        self._placing = np.random.default_rng([seed, 1, visit, 1])
        self.bodies: list[Body] = []
        self.sources = _sources(settings, self._random)
        """(sources, 4): x, y, light and infrared."""

    def start(self, random: np.random.Generator) -> Pose:
        """Return the first pose for one more body, without using `random`.

        Bodies stand in a row along x, half a metre apart, and face alternate ways.
        """
        return APART_METRES[1] * len(self.bodies), 0.0, math.pi * len(self.bodies)

    def blocks(self, x: float, y: float) -> bool:
        """Say that nothing is in the way at (x, y), since the arena has no obstacles."""
        return False

    def place(self) -> None:
        """Put the robots down somewhere new, face to face."""
        random = self._placing
        heading = random.uniform(-math.pi, math.pi)
        half = random.uniform(*APART_METRES) / 2
        along = half * np.array([math.cos(heading), math.sin(heading)])
        middle = random.uniform(-1, 1, 2) * (FLOOR_METRES - np.abs(along))
        for number, body in enumerate(self.bodies):
            place = middle + along if number else middle - along
            x, y = place.tolist()
            body.pose = (x, y, heading + number * math.pi + random.normal(0, HEADING_ERROR_RADIANS))

    def bearings(self) -> Floats:
        """Return the true direction from each body to each source, as (bodies, sources).

        Directions are in radians to the left of the body's heading.
        """
        x, y, theta = np.array([body.pose for body in self.bodies]).T[..., np.newaxis]
        return wrap(np.arctan2(self.sources[:, 1] - y, self.sources[:, 0] - x) - theta)

    def senses(self, body: Body, sensors: Sequence[Sensor]) -> Callable[[], list[float]]:
        """Add a body to the arena, and return a function that reads its `sensors`.

        Each `Sensor` has a kind, such as light or infrared, and a pose on the body. The function
        returns one value for each, which a random gain of that sensor has multiplied.
        """
        self.bodies.append(body)
        gains = np.exp(self._random.normal(0, self.settings.gain_mismatch, len(sensors)))
        unlit = [UNLIT_READINGS.get(sensor.kind, 0.0) for sensor in sensors]
        eyes = LampSensors(sensors, gains, unlit, math.radians(self.settings.lobe), self.sources)

        def sense() -> list[float]:
            """Return each sensor's present value, with the other robots' beacons as sources."""
            beacons = []
            for other in self.bodies:
                if other.beacon and other is not body:
                    beacons.append(_beacon(other.pose, body.pose))
            return eyes.read(body.pose, beacons)

        return sense


def _sources(settings: ArenaSettings, random: np.random.Generator) -> Floats:
    """Draw the sources, (sources, 4): x and y in metres, and power of light and of infrared."""
    count = settings.sources
    if settings.layout == "ring":
        places = (
            np.arange(count) + random.uniform(-UNEVEN_SHARE, UNEVEN_SHARE, count) + random.random()
        )
        angles, radii = math.tau * places / count, np.full(count, RING)
    else:
        angles = random.uniform(0, math.tau, count)
        radii = random.uniform(*SCATTER_METRES, count)
    light = (random.permutation(count) + 0.5) / count
    power = random.uniform(0.6, 1, count)
    x, y = radii * np.cos(angles), radii * np.sin(angles)
    return np.column_stack([x, y, power * light, power * (1 - light)])


def _beacon(sender: Pose, receiver: Pose) -> tuple[float, float, float, float]:
    """Return a sender's beacon as a source at the receiver: x, y, light (0) and infrared.

    The beacon has four beams at right angles, so its strength depends on the receiver's bearing.
    """
    x, y, theta = sender
    off_beam = math.remainder(math.atan2(receiver[1] - y, receiver[0] - x) - theta, math.pi / 2)
    return x, y, 0.0, 0.5 ** (2 * off_beam / BEAM_RADIANS) ** 2
