"""A floor plan as a world for bodies: its walls, with a pattern of light and of floor.

Places (x, y) are in metres from the plan's lower left corner, and a pose adds a heading in radians.
A `Sensor` has a kind, such as range or light, a pose on the body, and a reach in metres.

A *body* is a simulated round robot. `World` is the interface that it needs: a start, obstacles, and
something to sense.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lexcore._ext.robots.rays import PlanSensors, Scenery
from lexcore._utils.arrays import Floats
from lexcore.motion.poses import Pose
from lexcore.sim.body import RADIUS, Body, Sensor
from lexcore.sim.floor import start_of
from lexcore.sim.plans import FloorPlan


class Building:
    """A floor plan as a `World`: its walls, with a pattern of light and of floor.

    Parameters
    ----------
    plan : FloorPlan
        From `load_plan`.
    radius : float
        Of the robots in it, in metres.
    start : ndarray of shape (2,), optional
        Where they start, in place of the plan's own starting place.

    Examples
    --------
    >>> from lexcore.sim.building import Building
    >>> from lexcore.sim.plans import load_plan
    >>> office = Building(load_plan("office"))
    >>> x, y, theta = office.start(np.random.default_rng(0))
    >>> office.blocks(x, y), office.blocks(-1.0, -1.0)
    (False, True)
    """

    def __init__(
        self, plan: FloorPlan, radius: float = RADIUS, start: Floats | None = None
    ) -> None:
        self.plan, self.radius = plan, radius
        self.scenery = Scenery(plan.cells, plan.cell)
        self._start = (start_of(plan, radius) if start is None else start).tolist()

    def start(self, random: np.random.Generator) -> Pose:
        """The plan's starting place, with a random heading. See `World.start`."""
        return self._start[0], self._start[1], random.uniform(-math.pi, math.pi)

    def blocks(self, x: float, y: float) -> bool:
        """Whether a body there would overlap an obstacle. See `World.blocks`."""
        return self.scenery.touches(x, y, self.radius)

    def senses(self, body: Body, sensors: Sequence[Sensor]) -> Callable[[], list[float]]:
        """The sensors' exact values in this building. See `World.senses`."""
        return PlanSensors(self.scenery, body, sensors).read
