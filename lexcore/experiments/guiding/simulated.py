"""Two robots of the fast simulator in a building, with a person who drives the leader.

A `site` is a floor plan with its route planner. A `calibration` is a robot's model of how it truly
moves when its wheels count a step. A `Drive` has what a robot sensed and where it truly went. A
`Route` is the legs that the leader makes of that, which are measured in strides of 0.2 m.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils.arrays import Quantity
from lexcore.driving.loop import Behaviour
from lexcore.errors import LexcoreError, OptionName
from lexcore.experiments.guiding.protocol import Drive, RobotPair
from lexcore.experiments.guiding.settings import GuideSettings
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.lanes import STRIDE_METRES
from lexcore.navigation.speaker import Route
from lexcore.sim.chauffeur import Chauffeur
from lexcore.sim.environment import SimulatedEnvironment, Site
from lexcore.sim.robot import Hardware, SimulatedRobot

MAX_DRAWS = 200
"""Routes that are drawn to find one whose first leg is long enough to start ahead on."""
MIN_STRIDES_LEFT = 2
"""Strides of that leg which must lie beyond the follower's start."""


class TwoRobots(NamedTuple):
    """The leader's and the follower's hardware, whose faults stay the same for a whole run."""

    leader: Hardware
    follower: Hardware

    @classmethod
    def drawn(cls, settings: GuideSettings, seed: SeedSequence) -> "TwoRobots":
        """Draw both robots' faults from `seed`, and scale the follower's odometry as set."""
        random = np.random.default_rng(seed)
        shared = (settings, random, settings.drift, settings.width, settings.speed)
        leader, follower = (
            Hardware.drawn(body, *shared) for body in (settings.leader, settings.follower)
        )
        wheels = follower.wheels.counting(settings.follower_scale)
        return cls(leader, follower._replace(wheels=wheels))


class SimulatedPair(RobotPair):
    """Two simulated robots in a building, whose noise is all drawn from `seed`.

    `two` has their hardware. The follower starts `ahead` metres along the leader's first leg.
    """

    def __init__(
        self, settings: GuideSettings, site: Site, two: TwoRobots, seed: SeedSequence, ahead: float
    ) -> None:
        building, noises = site.building(), map(np.random.default_rng, seed.spawn(2))
        leader, follower = (SimulatedRobot(each, building, next(noises)) for each in two)
        lengths = (settings.shortest, settings.longest)
        self._world = SimulatedEnvironment(
            site, building, leader.body, follower.body, settings, lengths
        )
        super().__init__((leader, follower), self._world, settings)
        self._body, self._ahead = leader.body, round(ahead / STRIDE_METRES)
        self.least_metres = 0.0  # The length of its drive has been seen to already.
        self.deaf_metres = math.inf  # Its sensors never break, so silence is only an open hall.

    def thing_arrays(self, number: int) -> dict[str, Quantity]:
        """Return the furniture and shut doors that the follower met, to draw route `number`.

        The one array has shape (things, 4, 2): the x and y of each thing's corners, in metres.
        """
        corners = np.reshape([thing.corners() for thing in self._world.things], (-1, 4, 2))
        return {f"told/{number}/things": Quantity(corners, "m")}

    def leading(self, calibration: Calibration, random: Generator) -> Behaviour:
        """Return a simulated person, who drives the leader along the planned path.

        Unlike an exploring robot, the person needs neither `calibration` nor `random`.
        """
        return Chauffeur(self.leader.spec, self._body, self._world.path)

    def false_start(self, why: str) -> None:
        """Ignore a failed drive of the leader and `why` it failed, since another route is drawn."""

    def lead(self, calibration: Calibration, random: Generator) -> tuple[Drive, Route]:
        """Drive the leader until its first leg is long enough for any start ahead on it.

        It returns that drive and its route. For a start ahead, it also moves the follower's start
        along the leg, and raises an error if none of `MAX_DRAWS` routes will do.
        """
        for _ in range(MAX_DRAWS):
            led, route = super().lead(calibration, random)
            if not self._ahead:
                return led, route
            first = next(leg for leg in route.legs if leg.strides)
            if first.strides >= self._ahead + MIN_STRIDES_LEFT:
                assert led.track is not None
                x, y, _ = led.track[first.rows[self._ahead]].tolist()
                self._world.follower_start = (x, y, self._world.follower_start[2])
                return led, route
        raise LexcoreError(
            f"no route's first leg is longer than {self._ahead * STRIDE_METRES:g} m: lower ",
            OptionName("start_ahead"),
        )
