"""A floor plan as a world for bodies: its walls, with a pattern of light and of floor."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lexcore._ext.robots.rays import PlanSensors, touches
from lexcore.sim.body import RADIUS, Body, Pose, Sensor
from lexcore.sim.floor import start_of
from lexcore.sim.plans import FloorPlan


class Building:
    """A floor plan as a `World`: its walls, with a pattern of light and of floor.

    Parameters
    ----------
    plan : FloorPlan
        From `load_plan`.

    Examples
    --------
    >>> from lexcore.sim.building import Building
    >>> from lexcore.sim.plans import load_plan
    >>> office = Building(load_plan("office"))
    >>> x, y, theta = office.start(np.random.default_rng(0))
    >>> office.blocks(x, y), office.blocks(-1.0, -1.0)
    (False, True)
    """

    def __init__(self, plan: FloorPlan) -> None:
        self.plan = plan
        self._start = start_of(plan).tolist()

    def start(self, random: np.random.Generator) -> Pose:
        """The plan's starting place, with a random heading. See `World.start`."""
        return self._start[0], self._start[1], random.uniform(-math.pi, math.pi)

    def blocks(self, x: float, y: float) -> bool:
        """Whether a body there would overlap a wall or a post. See `World.blocks`."""
        return touches(self.plan.cells, self.plan.cell, x, y, RADIUS)

    def senses(self, body: Body, sensors: Sequence[Sensor]) -> Callable[[], list[float]]:
        """The sensors' exact values in this building. See `World.senses`."""
        return PlanSensors(self.plan.cells, self.plan.cell, body, sensors).read
