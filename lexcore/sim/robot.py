"""The fast simulator's `Robot`. It has a virtual robot's wheels and sensors, and no firmware."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lexcore.motion.odometry import advanced
from lexcore.robot import Observation, RobotSpec
from lexcore.sim.bodies import BODIES, FittedSensor
from lexcore.sim.body import Body
from lexcore.sim.building import Building
from lexcore.sim.settings import BodyName, FaultSettings
from lexcore.sim.wheels import TRACK_SHARE, Wheels

RANGE_NOISE_METRES = 0.01
"""The standard deviation of the noise on any range, beside its sensor's own."""
SCANNER_SECONDS = 0.4
"""The time between a scanner's observations. Real robots give more, but these few are quick."""
SONAR_SECONDS = 0.2
"""The time between the observations of a robot with sonars."""
STEP_SECONDS = 0.05
"""The body moves in steps of this length, too short for any wall to be jumped."""


class Hardware(NamedTuple):
    """One particular robot: what it knows of itself, and the faults that it does not know."""

    spec: RobotSpec
    wheels: Wheels
    sensor: FittedSensor
    drift: float
    """The random error of its odometry after a metre, in metres and in radians."""

    @classmethod
    def drawn(
        cls,
        body: BodyName,
        faults: FaultSettings,
        random: Generator,
        drift: float = 0.01,
        width: float = RobotSpec.width,
        speed: float = RobotSpec.max_speed,
    ) -> "Hardware":
        """Return a robot that is `width` metres across, and drives `speed` metres a second.

        `body` names its range sensor, such as "lidar" or "sonar5". The faults of its wheels and
        sensor are drawn from `random`, at the sizes that `faults` gives. `drift` is its odometry's
        random error after a metre, in metres and in radians.
        """
        wheels = Wheels.drawn(TRACK_SHARE * width, faults, random)
        sensor = FittedSensor(BODIES[body], faults, random)
        spec = RobotSpec(name=body, width=width, max_speed=speed, sensor=sensor.believed)
        return cls(spec, wheels, sensor, drift)


class SimulatedRobot:
    """A robot in a simulated building, whose noise is all drawn from `random`.

    `hardware` has its wheels and its range sensor, with their faults. Its `body` holds its true
    pose, which nothing that steers the robot is shown.
    """

    def __init__(self, hardware: Hardware, building: Building, random: Generator) -> None:
        self.spec, self._hardware, self._building = hardware.spec, hardware, building
        self.body = Body(building, random, hardware.wheels, hardware.drift)
        self._random = random
        self._period = SCANNER_SECONDS if hardware.sensor.believed.is_scanner else SONAR_SECONDS
        self._seconds = 0.0
        self._odometry = (0.0, 0.0, 0.0)

    def sense(self) -> Observation:
        """Let one period pass, and read the wheels and the range sensor.

        It returns an observation: the time in seconds, the pose by the wheels, each beam's range in
        metres and, for a lidar, each beam's age in seconds.
        """
        body, sensor = self.body, self._hardware.sensor
        body.count_afresh()
        for _ in range(round(self._period / STEP_SECONDS)):
            body.advance(STEP_SECONDS)
        self._seconds += self._period
        left, right = body.rolled
        turn = (right - left) / self._hardware.wheels.believed_track
        self._odometry = advanced(self._odometry, (left + right) / 2, turn)

        pose, velocity = np.array([body.pose]), np.array([body.velocity])
        (ranges,) = sensor.read(self._building.scenery, pose, velocity, self._random)
        ranges += RANGE_NOISE_METRES * self._random.standard_normal(len(ranges), np.float32)
        return Observation(self._seconds, self._odometry, ranges, sensor.ages)

    def command(self, forward: float, turn: float) -> None:
        """Set the wheels' speeds for `forward` metres and `turn` radians a second.

        They are worked out for the wheels as the robot believes them to be.
        """
        around = turn * self._hardware.wheels.believed_track / 2
        self.body.wanted = (forward - around, forward + around)
