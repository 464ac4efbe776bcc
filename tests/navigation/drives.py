"""Small buildings, and robots that are driven in them along given corners."""

import math
from itertools import pairwise

import numpy as np

from lexcore.experiments.guiding.simulated import Robot
from lexcore.navigation.speaker import route_of
from lexcore.sim.bodies import BODIES
from lexcore.sim.plans import parse_plan
from lexcore.sim.rover import Rover

ELL = parse_plan(
    "cell = 0.5\n"
    + "######################\n"
    + "#################....#\n" * 10
    + "#....................#\n" * 4
    + "######################\n"
)
"""A corridor along y = 1.5 from x = 0.5, which turns left at x = 9.5 and ends at y = 7.5."""


def rig(body="laser", drift=0.01):
    return Robot(body, drift).rig


def rover(start, body="laser", plan=ELL, drift=0.01, seed=0):
    return Rover(plan, BODIES[body], start, drift, np.random.default_rng(seed))


def driven(robot, corners):
    """Its samples, from a turn on the spot and a drive from corner to corner."""
    samples = [robot.sample()]

    def move(forward, turn, steps):
        for _ in range(steps):
            robot.move(forward / steps, turn / steps)
            samples.append(robot.sample())

    move(0, math.tau, 30)
    for here, there in pairwise([robot.track[0][:2], *corners]):
        bearing = math.atan2(there[1] - here[1], there[0] - here[0])
        move(0, math.remainder(bearing - robot.track[-1][2], math.tau), 12)
        move(math.dist(here, there), 0, round(10 * math.dist(here, there)))
    return samples


def route(start, corners, body="laser", plan=ELL):
    return route_of(rig(body), driven(rover(start, body, plan), corners))


def piloted(robot, pilot, most=3000):
    while (move := pilot.step(*robot.sample())) is not None:
        robot.move(*move)
        assert len(robot.track) < most
    return robot
