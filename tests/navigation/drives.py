"""Small buildings, and simulated robots that are driven in them."""

import math
from itertools import pairwise

import numpy as np

from lexcore.driving.loop import Driver
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.local_map import LocalMap
from lexcore.navigation.speaker import route_of
from lexcore.sim.building import Building
from lexcore.sim.chauffeur import POINT_METRES, Chauffeur
from lexcore.sim.plans import parse_plan
from lexcore.sim.robot import Hardware, SimulatedRobot
from lexcore.sim.settings import FaultSettings

ELL = parse_plan(
    "cell = 0.5\n"
    + "######################\n"
    + "#################....#\n" * 10
    + "#....................#\n" * 4
    + "######################\n"
)
"""A corridor along y = 1.5 from x = 0.5, which turns left at x = 9.5 and ends at y = 7.5."""


def robot_at(start, body="lidar", plan=ELL, things=(), seed=0, width=0.2, **faults):
    """It has all the faults of a cheap robot, unless `faults` say otherwise."""
    random = np.random.default_rng(seed)
    hardware = Hardware.drawn(body, FaultSettings(**faults), random, width=width)
    building = Building(plan, width / 2, start=np.zeros(2))
    building.scenery.arrange(things)
    robot = SimulatedRobot(hardware, building, random)
    robot.body.pose, robot.hardware, robot.building = start, hardware, building
    return robot


def run(robot, behaviour, most=3000):
    """Its observations, until the behaviour is over. `robot.track` gets its true poses."""
    driver, observations, robot.track = Driver(robot, "it"), [], []
    while not driver.finished:
        observations.append(driver.step(behaviour))
        robot.track.append(robot.body.pose)
        assert len(observations) < most
    return observations


def driven(robot, corners):
    """Its observations, from a turn on the spot and a drive from corner to corner."""
    lines = [
        np.linspace(here, there, math.ceil(math.dist(here, there) / POINT_METRES))
        for here, there in pairwise([robot.body.pose[:2], *corners])
    ]
    path = np.vstack([robot.body.pose[:2], *lines])
    return run(robot, Chauffeur(robot.spec, robot.body, path))


def mapped(robot, corners, calibration=Calibration()):
    own = LocalMap(robot.spec.sensor, calibration, robot.spec.sensor.is_scanner)
    for observation in driven(robot, corners):
        own.update(observation)
    own.settle()
    own.grid.find_furniture(*own.pose[:2])
    own.grid.survey(*own.pose[:2])
    return own


def route(start, corners, **options):
    robot = robot_at(start, **options)
    return route_of(driven(robot, corners), robot.spec, Calibration(), robot.spec)


def plan_where(is_floor, width, height, cell=0.05):
    x, y = np.meshgrid(np.arange(0, width, cell), np.arange(height, 0, -cell))
    drawing = np.where(is_floor(x + cell / 2, y - cell / 2), ".", "#")
    return parse_plan(f"cell = {cell}\n" + "\n".join(map("".join, drawing)))
