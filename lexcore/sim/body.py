"""A round, two-wheeled robot that is moved by its motors, one moment at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lexcore._ext.robots.body import Chassis
from lexcore.motion.poses import Pose
from lexcore.robot import RobotSpec
from lexcore.sim.wheels import Wheels

RADIUS = RobotSpec.width / 2
"""Metres, for a robot whose size is not given."""
LAG = 0.08
"""Seconds in which a wheel takes up two thirds of a change of speed."""
DEAD_BAND_EFFORT = 0.08
"""The share of a motor's full power that friction takes."""
MOTOR_SPREAD = 0.03
"""The standard deviation of a motor's top speed, as a share of it."""


class Sensor(NamedTuple):
    """One sensor of a virtual robot: its kind, its pose on the body, and its reach in metres."""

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
            Gives a list of the sensors' present, exact values: metres, or 0 to 1. Infinity is
            no echo, and NaN no reading.
        """


class Body(Chassis):
    """A body with unequal, sluggish motors. At a wall they stall or, if `slippery`, spin.

    `drift` is the odometry's random error after a metre, in metres and in radians, and `top_speed`
    the metres a second of a wheel at full power. `world` gives its start and its obstacles, and
    `wheels` their true spacing and sizes. `random` decides its motors' errors and its slip.
    """

    def __init__(
        self,
        world: World,
        random: np.random.Generator,
        wheels: Wheels,
        drift: float,
        top_speed: float = 1.0,
        slippery: bool = False,
    ) -> None:
        start = world.start(random)
        left_speed, right_speed = top_speed * (1 + MOTOR_SPREAD * random.standard_normal(2))
        super().__init__(
            start,
            world.blocks,
            random,
            drift,
            track=wheels.track,
            left_gain=wheels.left_gain,
            right_gain=wheels.right_gain,
            left_speed=left_speed,
            right_speed=right_speed,
            dead_band=DEAD_BAND_EFFORT,
            lag=LAG,
            slippery=slippery,
        )
        self.beacon = False
