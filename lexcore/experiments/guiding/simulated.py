"""The simulator's side of a route: it moves the robots, and alone knows where they truly are."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lexcore._utils.arrays import Floats
from lexcore.navigation.local_map import Pose, Rig
from lexcore.navigation.pilot import MAX_TURN, Pilot
from lexcore.navigation.speaker import Leg, route_of
from lexcore.sim.bodies import BODIES
from lexcore.sim.route_planner import RoutePlanner
from lexcore.sim.rover import Rover
from lexcore.sim.settings import BodyName

OFF_METRES, OFF_TURN = 0.15, math.radians(4)
"""How far from the leader's start the follower is put down, and how far askew."""
FINE_STEP, STEPS_A_SAMPLE = 0.025, 4
"""The leader moves so many metres at a time, and senses after so many such steps."""
MAX_MOVES = 20_000


class Robot(NamedTuple):
    """One of the simulator's bodies, and its odometry's error after a metre."""

    body: BodyName
    drift: float

    @property
    def rig(self) -> Rig:
        sensor = BODIES[self.body]
        return Rig(np.outer(sensor.angles, [0, 0, 1.0]), sensor.reach, sensor.cone, self.drift)


def lead(
    planner: RoutePlanner, robot: Robot, shortest: float, longest: float, random: Generator
) -> tuple[Floats, list[Leg]]:
    """The leader looks round, and is driven to a goal as a person who knows the way might.

    Gives its true pose at each sample, and the route as it would tell it.
    """
    (x, y, heading), moves = planner.draw(shortest, longest, FINE_STEP, random)
    rover = Rover(planner.plan, BODIES[robot.body], (x, y, heading), robot.drift, random)
    turns = STEPS_A_SAMPLE * math.ceil(math.tau / MAX_TURN)
    samples = [rover.sample()]
    for step, move in enumerate([(0.0, math.tau / turns)] * turns + moves.tolist(), 1):
        rover.move(*move)
        if not step % STEPS_A_SAMPLE:
            samples.append(rover.sample())
    return np.array(rover.track[::STEPS_A_SAMPLE]), route_of(robot.rig, samples)


def follow(
    planner: RoutePlanner, robot: Robot, start: Floats, pilot: Pilot, random: Generator
) -> Rover:
    """The follower is put down near `start`, and drives until it stops or touches something."""
    rover = Rover(planner.plan, BODIES[robot.body], near(start, random), robot.drift, random)
    while not rover.touched and len(rover.track) < MAX_MOVES:
        if (move := pilot.step(*rover.sample())) is None:
            break
        rover.move(*move)
    return rover


def near(pose: Floats, random: Generator) -> Pose:
    """Where a follower is put down that should start at `pose`."""
    way, side = random.uniform(0, math.tau), random.choice([-1, 1])
    x, y = pose[0] + OFF_METRES * math.cos(way), pose[1] + OFF_METRES * math.sin(way)
    return float(x), float(y), float(pose[2] + side * OFF_TURN)
