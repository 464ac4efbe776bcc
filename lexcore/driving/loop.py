"""The one loop that drives a robot: sense, ask a behaviour for a velocity, and command it.

It also makes the checks that every drive needs: whether the robot has fallen silent, and whether
its wheels have stalled.

An *observation* is what the robot senses at one moment: a time in seconds, its pose by the wheels
(x and y in metres, and a heading in radians), its ranges in metres, and its other channels.
"""

from typing import Protocol

from lexcore._utils.numbers import clipped
from lexcore.driving.sensor_checks import SensorCheck
from lexcore.errors import LexcoreError
from lexcore.motion.odometry import counted_step
from lexcore.motion.poses import Pose
from lexcore.robot import SENSE_SECONDS, Observation, Robot

Velocity = tuple[float, float]
"""Metres a second forward, and radians a second to the left."""
STILL: Velocity = (0.0, 0.0)

STOP_SECONDS = 0.5
"""A robot that gives no observation for this long is told to stop."""
STALL_SECONDS = 1.5
"""Wheels that hardly turn for this long, although they are driven, have stalled."""
STALL_SHARE = 0.25
"""Wheels hardly turn if they make less than this share of the motion that was commanded."""


class Behaviour(Protocol):
    """Anything that decides a robot's velocity from each observation."""

    def step(self, observation: Observation) -> Velocity | None:
        """Take in an observation, and say how to move. None means that the behaviour is over."""


class SilenceError(LexcoreError):
    """A robot has stopped giving observations."""


class Motion:
    """How a robot has moved by its odometry, compared with how it was told to move.

    `radius` is the robot's, in metres: a turn counts as the travel of its rim.
    """

    def __init__(self, radius: float) -> None:
        self.seconds = 0.0
        """The time of the latest observation."""
        self.heading = 0.0
        """Radians turned to the left since the first observation. It does not wrap."""
        self.travel = 0.0
        """Metres driven, forward or backward."""
        self.stalled_for = 0.0
        """Seconds for which the wheels have been driven, and have hardly turned."""
        self.commanded = STILL
        self._radius = radius
        self._odometry: Pose | None = None

    def update(self, observation: Observation) -> None:
        """Add the step since the last observation, and compare it with the command."""
        before = observation.odometry if self._odometry is None else self._odometry
        driven, turned = counted_step(before, observation.odometry)
        elapsed = clipped(observation.time - self.seconds, 0.0, STOP_SECONDS)
        self.seconds, self._odometry = observation.time, observation.odometry
        self.heading += turned
        self.travel += abs(driven)

        # Project the motion on the command, so that motion the wrong way is a stall too: a motor
        # or an encoder is then wired backwards.
        forward, rim = self.commanded[0], self.commanded[1] * self._radius
        achieved = driven * forward + turned * self._radius * rim
        if achieved < STALL_SHARE * elapsed * (forward * forward + rim * rim):
            self.stalled_for += elapsed
        else:
            self.stalled_for = 0.0


class Driver:
    """Runs behaviours on one robot, an observation at a time.

    `who` names the robot in errors. After `patience` seconds without an observation, `step` raises
    a `SilenceError`.
    """

    def __init__(self, robot: Robot, who: str, patience: float = 3.0) -> None:
        self.robot, self.who = robot, who
        self.motion = Motion(robot.spec.radius)
        self.finished = False
        """Whether the behaviour was over at the latest observation."""
        self._patience = patience
        self._silent_for = 0.0

    @property
    def stalled(self) -> bool:
        """Whether the wheels have been driven for `STALL_SECONDS`, and have hardly turned."""
        return self.motion.stalled_for > STALL_SECONDS

    def step(
        self, behaviour: Behaviour | None, sensor_check: SensorCheck | None = None
    ) -> Observation | None:
        """Sense once, and command what the behaviour says. Without one, the robot stands still.

        Returns the observation, or None if none came. A robot that stays silent is stopped, and
        later raises a `SilenceError`. A `sensor_check` raises an error if the range sensor has
        failed.
        """
        observation = self.robot.sense()
        if observation is None:
            self._wait_in_silence()
            return None
        self._silent_for = 0.0
        if sensor_check:
            observation = sensor_check.checked(observation, self.motion.travel)
        self.motion.update(observation)
        velocity = behaviour.step(observation) if behaviour else STILL
        self.finished = velocity is None
        self.motion.commanded = velocity or STILL
        self.robot.command(*self.motion.commanded)
        return observation

    def stop(self) -> None:
        """Tell the robot to stand still, and forget any stall."""
        self.motion.stalled_for, self.motion.commanded = 0.0, STILL
        self.robot.command(*STILL)

    def _wait_in_silence(self) -> None:
        """Count one wait without an observation: stop the robot soon, and fail later."""
        self._silent_for += SENSE_SECONDS
        if self._silent_for >= STOP_SECONDS:
            self.stop()
        if self._silent_for > self._patience:
            raise SilenceError(f"{self.who} has stopped sending samples")
