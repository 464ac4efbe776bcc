"""Where on a floor plan a robot has room, and where it starts.

A `plan` is a grid of floor and wall `cells`, each `cell` metres across, and may have a `start`.
Here each cell is split into finer pixels. Places are (x, y) in metres from the lower left corner.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexcore._utils.arrays import Bools, Floats, Ints
from lexcore.errors import LexcoreError
from lexcore.sim.body import RADIUS
from lexcore.sim.plans import FLOOR, FloorPlan
from lexcore.sim.rays import touches

PIXEL_METRES = 0.1
"""The most metres along the side of a pixel."""
MIN_SLACK_METRES = 0.22
"""A pixel is reachable if a robot there is this far from touching anything. That is more than
the distance between two waypoints of a drive."""
FINE_PIXEL_METRES = 0.06
"""Pixels this fine need half that slack, so the doors of a real building's map can be passed."""


class Floor(NamedTuple):
    """Where the robot can go, as a raster."""

    reachable: Bools
    slack: Floats
    """Metres by which the robot could stray from each pixel's centre."""
    pixel: float
    """Metres along a pixel's side."""
    start: tuple[int, int]
    """The pixel at which the robot starts."""
    min_slack: float
    """The metres of slack that a reachable pixel has at least."""

    def place(self, pixels: Ints | tuple[int, int]) -> Floats:
        """Return the x and y, in metres, of the middles of `pixels`, (..., 2)."""
        return _middles(pixels, self.pixel)


def floor_of(plan: FloorPlan, radius: float = RADIUS) -> Floor:
    """Return the floor that a robot of `radius` metres can reach on a plan.

    That is the space around the plan's starting mark R or, without one, its largest space.

    It is an error if the robot has no room there.
    """
    from scipy import ndimage  # Slow to load, and `start_of` seldom needs it.

    split = _pixels_per_cell(plan)
    pixel = plan.cell / split
    free = np.pad((plan.cells == FLOOR).repeat(split, 0).repeat(split, 1), 1)
    slack = (ndimage.distance_transform_edt(free) - math.sqrt(0.5)) * pixel - radius
    min_slack, room = (
        (MIN_SLACK_METRES / 2, 0.3) if pixel <= FINE_PIXEL_METRES else (MIN_SLACK_METRES, 0.6)
    )
    needs = f"it needs {2 * radius + room:.2g} m between walls"
    regions, count = ndimage.label(slack >= min_slack, np.ones((3, 3)))
    if not count:
        raise LexcoreError(f"{plan.name} has no room for the robot: {needs}")
    if plan.start:
        places = np.argwhere(regions)
        distances = np.hypot(*(_middles(places, pixel) - plan.start).T)
        if distances.min() > plan.cell + radius + MIN_SLACK_METRES:
            raise LexcoreError(f"{plan.name} has no room around R: {needs}")
        i, j = places[distances.argmin()]
    else:
        largest = np.bincount(regions[regions > 0]).argmax()
        i, j = np.unravel_index((slack * (regions == largest)).argmax(), slack.shape)
    return Floor(regions == regions[i, j], slack, pixel, (int(i), int(j)), min_slack)


def start_of(plan: FloorPlan, radius: float = RADIUS) -> Floats:
    """Return where a robot of `radius` metres starts on a plan: x and y, in metres.

    It is the middle of a pixel. A starting mark R with room around it needs no survey of the floor.
    """
    if not plan.start or touches(plan.cells, plan.cell, *plan.start, radius + MIN_SLACK_METRES):
        floor = floor_of(plan, radius)
        return floor.place(floor.start)
    pixel = plan.cell / _pixels_per_cell(plan)
    middles = _middles(np.arange(max(plan.start) // pixel + 3), pixel)
    return np.array([middles[np.abs(middles - along).argmin()] for along in plan.start])


def _pixels_per_cell(plan: FloorPlan) -> int:
    """Return into how many pixels a cell's side is split, so that none is over `PIXEL_METRES`."""
    return math.ceil(plan.cell / PIXEL_METRES - 1e-9)


def _middles(pixels: ArrayLike, pixel: float) -> Floats:
    """Convert pixels' numbers to the metres of their middles, for pixels `pixel` metres wide.

    The raster has a border of one pixel, so pixel 1 begins at 0.
    """
    return (np.asarray(pixels, np.float64) - 0.5) * pixel
