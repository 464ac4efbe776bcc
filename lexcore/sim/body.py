"""A round, two-wheeled robot that is moved by its motors, one moment at a time."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

Pose = tuple[float, float, float]

RADIUS = 0.1
"""Metres."""
TURNING_RADIUS = 0.3
"""A turn counts as the travel of a point this far out."""
BIAS = 0.1
"""The odometry's steady error in each metre, as a share of its drift."""
LAG = 0.08
"""Seconds in which a wheel takes up two thirds of a change of speed."""
DEAD_BAND = 0.08
"""The effort that friction takes."""
MOTOR_SPREAD = 0.03


class Sensor(NamedTuple):
    kind: str
    """range, light, infrared, bump or floor."""
    mount: Pose
    reach: float


class World(Protocol):
    """What surrounds virtual robots. Any object with these three methods is a world.

    Examples
    --------
    >>> from lexbridge.virtual.robot import Scene
    >>> from lexbridge.virtual.settings import VirtualSettings
    >>> class Fog:
    ...     def start(self, random):
    ...         return 0.0, 0.0, 0.0
    ...
    ...     def blocks(self, x, y):
    ...         return False
    ...
    ...     def senses(self, body, sensors):
    ...         return lambda: [0.5 for _ in sensors]
    >>> Scene(Fog()).add(VirtualSettings()).body.pose
    (0.0, 0.0, 0.0)
    """

    def start(self, random: np.random.Generator) -> Pose:
        """A place for one more body.

        Parameters
        ----------
        random : Generator

        Returns
        -------
        tuple of float
            x, y and theta.
        """

    def blocks(self, x: float, y: float) -> bool:
        """Whether a body there would overlap an obstacle.

        Parameters
        ----------
        x, y : float
            Its centre, in metres.
        """

    def senses(self, body: "Body", sensors: Sequence[Sensor]) -> Callable[[], list[float]]:
        """Fit a body with sensors.

        Parameters
        ----------
        body : Body
            Its `pose` says where it is at any moment.
        sensors : sequence of Sensor
            Each has a `kind`, a `mount` in the body's frame, and a `reach`.

        Returns
        -------
        callable
            Gives a list of the sensors' present, exact values: metres, or 0 to 1.
        """


def normals(random: np.random.Generator) -> Iterator[float]:
    """Standard normal numbers, at a tenth of the cost of drawing them singly."""
    return itertools.chain.from_iterable(
        random.standard_normal(4096).tolist() for _ in itertools.count()
    )


class Body:
    """Its motors are unequal and sluggish. Against a wall they stall or, if `slippery`, spin."""

    def __init__(
        self,
        world: World,
        random: np.random.Generator,
        *,
        track: float,
        top_speed: float,
        drift: float,
        slippery: bool = False,
    ) -> None:
        self.pose = world.start(random)
        self.rolled = (0.0, 0.0)
        """Metres that the left and right wheels have turned through."""
        self.beacon = False
        self.jammed = False
        self._blocks = world.blocks
        self._track, self._drift, self._slippery = track, drift, slippery
        self._top_speeds = (top_speed * (1 + MOTOR_SPREAD * random.standard_normal(2))).tolist()
        self._bias = (BIAS * drift * random.standard_normal(2)).tolist()
        self._normals = normals(random)
        self._speeds = self._wanted = (0.0, 0.0)

    def drive(self, left: float, right: float) -> None:
        """Efforts from -1 to 1."""
        self._wanted = (_useful(left) * self._top_speeds[0], _useful(right) * self._top_speeds[1])

    def advance(self, seconds: float) -> None:
        """Move on by a time that is short enough for no wall to be jumped."""
        (left, right), (to_left, to_right) = self._speeds, self._wanted
        if self.jammed or abs(left) + abs(right) + abs(to_left) + abs(to_right) < 1e-6:
            self._speeds = (0.0, 0.0)
            return
        kept = math.exp(-seconds / LAG)
        left, right = to_left + (left - to_left) * kept, to_right + (right - to_right) * kept
        forward, turn = (left + right) / 2 * seconds, (right - left) / self._track * seconds
        slip = self._drift * math.sqrt(math.hypot(forward, turn * TURNING_RADIUS))
        turn += forward * self._bias[1] + slip * next(self._normals)
        forward += forward * self._bias[0] + slip * next(self._normals)
        x, y, theta = self.pose
        to_x = x + forward * math.cos(theta + turn / 2)
        to_y = y + forward * math.sin(theta + turn / 2)
        if not self._blocks(to_x, to_y):
            x, y = to_x, to_y
        elif not self._slippery:  # It can still turn on the spot.
            left, right = (left - right) / 2, (right - left) / 2
        self.pose = (x, y, theta + turn)
        self._speeds = (left, right)
        self.rolled = (self.rolled[0] + left * seconds, self.rolled[1] + right * seconds)


def _useful(effort: float) -> float:
    return math.copysign(max(abs(effort) - DEAD_BAND, 0.0) / (1 - DEAD_BAND), effort)
