"""The one interface to every robot, real or simulated: observations in, a velocity out.

Units are metres, radians and seconds. A pose is (x, y, theta), with theta counter-clockwise from
the x axis. In the robot's own frame, x points ahead and y to the left.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore.errors import LexcoreError
from lexcore.motion.poses import Pose, beam_poses

SCANNER_BEAMS = 30
"""With this many beams or more, one reading of a sensor shows the shape of the walls."""
MAX_WIDTH = 2.0
"""Metres across the largest robot, with its sensors."""
SENSE_SECONDS = 0.1
"""How long `Robot.sense` waits for an observation before it gives None."""


def is_scanner(beams: int) -> bool:
    """Whether a range sensor with so many beams is a scanner, such as a lidar, or a few sonars."""
    return beams >= SCANNER_BEAMS


@dataclass(frozen=True, eq=False)
class RangeSensor:
    """All of a robot's range beams: those of one lidar, or of several sonars.

    Parameters
    ----------
    beams : array_like, shape (beams,) or (beams, 3)
        Each beam's direction in radians to the left of ahead, from the robot's centre; or its whole
        pose on the robot, as x, y and direction. A scanner's beams are in order of direction.
    reach : float
        Metres beyond which it sees nothing.
    cone : float
        The full width of a beam in radians: 0 for light, and about 0.26 for a sonar.

    Examples
    --------
    >>> lidar = lexcore.RangeSensor(np.radians(np.arange(-180, 180)), reach=8.0)
    >>> lidar.beams.shape, lidar.is_scanner
    ((360, 3), True)
    """

    beams: Floats
    reach: float
    cone: float = 0.0

    def __post_init__(self) -> None:
        """Refuse impossible values, and turn `beams` into (beams, 3) poses."""
        beams = beam_poses(self.beams)
        if beams.shape[1:] != (3,) or not len(beams) or not np.isfinite(beams).all():
            raise LexcoreError("give each beam's direction, or its x, y and direction, as numbers")
        if np.abs(beams[:, :2]).max() > MAX_WIDTH / 2:
            raise LexcoreError(
                "a beam starts too far from the robot's centre: give x and y in metres"
            )
        if not 0 < self.reach < math.inf:
            raise LexcoreError(f"a range sensor's reach must be some metres, not {self.reach}")
        if not 0 <= self.cone < math.pi:
            raise LexcoreError(f"a beam's cone is in radians, from 0 to 3.14, not {self.cone}")
        object.__setattr__(self, "beams", beams)

    @property
    def is_scanner(self) -> bool:
        """Whether it has 30 beams or more, so that one reading shows the shape of the walls."""
        return is_scanner(len(self.beams))


@dataclass(frozen=True, kw_only=True)
class RobotSpec:
    """What a robot with two driven wheels knows of itself.

    Parameters
    ----------
    name : str
        What results call it.
    width : float
        Metres across the circle in which it turns on the spot.
    max_speed : float
        Metres a second at which it may be driven.
    max_turn_rate : float
        Radians a second at which it may be turned.
    sensor : RangeSensor, optional
    channels : tuple of str
        The names of its other readings, such as "light_left" and "bump_right".
    has_odometry : bool
        False if it cannot measure its motion, so that its odometry only repeats its commands.

    Examples
    --------
    >>> lidar = lexcore.RangeSensor(np.radians(np.arange(-180, 180)), reach=12.0)
    >>> lexcore.RobotSpec(name="TurtleBot 4", width=0.34, max_speed=0.3, sensor=lidar).radius
    0.17
    """

    name: str = "robot"
    width: float = 0.2
    max_speed: float = 0.25
    max_turn_rate: float = 1.5
    sensor: RangeSensor | None = None
    channels: tuple[str, ...] = ()
    has_odometry: bool = True

    def __post_init__(self) -> None:
        """Refuse a size or a speed that no robot has, as when it is given in the wrong unit."""
        for name in ("width", "max_speed", "max_turn_rate"):
            value = getattr(self, name)
            if not 0 < value < math.inf:
                raise LexcoreError(f"a robot's {name} must be above 0, not {value}")
        if self.width > MAX_WIDTH:
            raise LexcoreError(
                f"a robot's width is in metres, up to {MAX_WIDTH:g}, not {self.width}"
            )

    @property
    def radius(self) -> float:
        """Half its width, in metres."""
        return self.width / 2


class Observation(NamedTuple):
    """What a robot senses at one moment.

    Attributes
    ----------
    time : float
        Seconds on the robot's own clock.
    odometry : tuple of float
        x, y and theta by its wheels, from any starting point.
    ranges : ndarray, shape (beams,)
        Metres along each beam of its `RangeSensor`. Infinity is no echo, and NaN no reading.
    ages : ndarray of shape (beams,), optional
        Seconds before `time` at which each range was measured, if that differs between beams, as
        in a spinning lidar.
    channels : sequence of float
        A value for each of `RobotSpec.channels`.

    Examples
    --------
    >>> lexcore.Observation(time=0.1, odometry=(0.0, 0.0, 0.0), ranges=np.array([1.5])).ages
    """

    time: float
    odometry: Pose
    ranges: Array = np.empty(0)
    ages: Floats | None = None
    channels: Sequence[float] = ()


@runtime_checkable
class Robot(Protocol):
    """Any object with a `spec`, which is a `RobotSpec`, and these two methods is a robot.

    Examples
    --------
    >>> class Cart:
    ...     spec, seconds, metres, speed = lexcore.RobotSpec(), 0.0, 0.0, 0.0
    ...
    ...     def sense(self):
    ...         self.seconds += 0.1
    ...         self.metres += 0.1 * self.speed
    ...         return lexcore.Observation(self.seconds, (self.metres, 0.0, 0.0))
    ...
    ...     def command(self, forward, turn):
    ...         self.speed = forward
    >>> isinstance(Cart(), lexcore.Robot)
    True
    """

    spec: RobotSpec

    def sense(self) -> Observation | None:
        """Wait for the next observation. A simulator lets its time pass here, at most 0.4 s.

        Returns
        -------
        Observation or None
            None if there was none for 0.1 s. lexcore stops a robot that stays silent.
        """

    def command(self, forward: float, turn: float) -> None:
        """Drive at this velocity until the next command.

        Parameters
        ----------
        forward : float
            Metres a second.
        turn : float
            Radians a second, to the left.
        """
