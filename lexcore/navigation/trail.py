"""Where a robot has been on this drive, and so which places it has already seen well.

Places are (x, y) in metres from the robot's start. `wall_clearance` is the layer of its grid that
holds each cell's squared distance, in cells, to the nearest wall. It is 0 in a wall.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore._utils.jit import kernel
from lexcore.navigation.grid import least_clearance
from lexcore.navigation.pathfinding import Point

SPACING_METRES = 0.15
"""The least distance between successive points of a trail."""


class Trail:
    """The points that a robot has driven through, which show what places it knows.

    A place is known once the robot has passed within `known_metres` of it, and driven on.
    """

    def __init__(self, known_metres: float) -> None:
        self._known_metres = known_metres
        self._points = np.zeros((1, 2))

    def add(self, place: Point) -> None:
        """Note that the robot is at a place, in metres from its start."""
        if math.dist(place, self._points[-1]) >= SPACING_METRES:
            self._points = np.vstack([self._points, place])

    def knows(self, place: Point, wall_clearance: Array) -> bool:
        """Say whether the robot has passed within `known_metres` of a place, and driven on.

        A place behind a wall is not known. The grid's `wall_clearance` shows where the walls are.
        """
        # The latest points do not count, or places ahead would be known before they were seen.
        latest = math.ceil(self._known_metres / SPACING_METRES)
        return _is_beside(self._points[:-latest], wall_clearance, *place, self._known_metres)


@kernel()
def _is_beside(points: Floats, wall_clearance: Array, x: float, y: float, metres: float) -> bool:
    """Whether any of the `points`, (points, 2), is within `metres` of (x, y) and in sight of it."""
    for n in range(len(points)):
        is_near = (points[n, 0] - x) ** 2 + (points[n, 1] - y) ** 2 < metres**2
        if is_near and least_clearance(wall_clearance, points[n, 0], points[n, 1], x, y) > 0:
            return True
    return False
