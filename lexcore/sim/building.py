"""A floor plan as a world for bodies: its walls, with a pattern of light and of floor."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore._utils.jit import kernel
from lexcore.sim.body import RADIUS, Body, Pose, Sensor
from lexcore.sim.plans import FloorPlan
from lexcore.sim.rays import ray, touches
from lexcore.sim.route_planner import floor_of

KINDS = ("range", "light", "infrared", "bump", "floor")
RANGE, LIGHT, INFRARED, BUMP, FLOOR = range(len(KINDS))
TILE = 0.3
"""Metres, as are the rest."""
SIGHT = 4.0
BUMPER = 0.06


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
        floor = floor_of(plan)
        self._start = floor.place(floor.start).tolist()

    def start(self, random: np.random.Generator) -> Pose:
        """The plan's starting place, with a random heading. See `World.start`."""
        return self._start[0], self._start[1], random.uniform(-math.pi, math.pi)

    def blocks(self, x: float, y: float) -> bool:
        """Whether a body there would overlap a wall or a post. See `World.blocks`."""
        return touches(self.plan.cells, self.plan.cell, x, y, RADIUS)

    def senses(self, body: Body, sensors: Sequence[Sensor]) -> Callable[[], list[float]]:
        """The sensors' exact values in this building. See `World.senses`."""
        rows = [(KINDS.index(kind), *mount, reach) for kind, mount, reach in sensors]
        table, values = np.array(rows, np.float64).reshape(-1, 5), np.empty(len(sensors))
        cells, cell = self.plan.cells, self.plan.cell

        def sense() -> list[float]:
            _sense(cells, cell, body.pose, table, values)
            readings: list[float] = values.tolist()
            return readings

        return sense


@kernel()
def _sense(cells: Array, cell: float, pose: Pose, table: Floats, values: Floats) -> None:
    at_x, at_y, theta = pose
    cos, sin = math.cos(theta), math.sin(theta)
    for n in range(len(table)):
        kind, ahead, aside, angle, reach = table[n]
        x, y = at_x + cos * ahead - sin * aside, at_y + sin * ahead + cos * aside
        east, north = math.cos(theta + angle), math.sin(theta + angle)
        if kind == RANGE:
            values[n] = ray(cells, cell, x, y, east, north, reach)
        elif kind == LIGHT:  # Open space is brighter, and so is the space under a lamp.
            openness = min(ray(cells, cell, x, y, east, north, SIGHT), SIGHT) / SIGHT
            values[n] = 0.3 + 0.4 * openness + 0.15 * math.cos(2 * x) * math.cos(2 * y)
        elif kind == INFRARED:  # The robot's own beam, thrown back.
            values[n] = 0.02 + 0.9 / (1 + (ray(cells, cell, x, y, east, north, SIGHT) / 0.3) ** 2)
        elif kind == BUMP:
            values[n] = 0.9 if touches(cells, cell, x, y, BUMPER) else 0.3
        else:  # Tiles of five shades.
            i, j = math.floor(x / TILE), math.floor(y / TILE)
            values[n] = 0.15 + 0.15 * ((i * 73856093 ^ j * 19349663) % 5)
