"""Finding the doorways of a floor plan, which does not mark them.

A doorway is a gap between two facing walls that is as wide as a door, and beyond which the floor
opens out.

A `plan` is a grid of floor and wall `cells`, each `cell` metres across. Places are (x, y) in metres
from its lower left corner.
"""

import math

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore.sim.plans import FLOOR, FloorPlan
from lexcore.sim.rays import cast

MIN_WIDTH_METRES = 0.6
"""The width of the narrowest doorway."""
MAX_WIDTH_METRES = 1.3
"""The width of the widest doorway."""
BEYOND_METRES = 0.9
"""The floor is measured again this far before and behind a gap."""
WIDENING_METRES = 0.5
"""It must be this much wider there, on at least one side."""
APART_METRES = 1.2
"""The least distance between two doorways."""
PIXEL_METRES = 0.1
"""The greatest distance between neighbouring places that are tried."""
DIRECTIONS = 24
"""The number of directions, over half a circle, in which a gap is measured."""


def doorways_of(plan: FloorPlan) -> Floats:
    """Return the plan's doorways, (doorways, 4).

    Each has the x and y of its middle, the direction across it in radians, and its width in metres.
    """
    places = _middles_of_passages(plan)
    angles = np.arange(2 * DIRECTIONS) * math.pi / DIRECTIONS
    poses = np.column_stack([places, np.zeros(len(places))])
    ranges = cast(plan, poses, np.outer(angles, [0, 0, 1.0]), 2 * MAX_WIDTH_METRES)

    # The gap at each place is the shortest line through it from wall to wall.
    one_way, other_way = ranges[:, :DIRECTIONS], ranges[:, DIRECTIONS:]
    rows, across = np.arange(len(places)), (one_way + other_way).argmin(axis=1)
    widths = (one_way + other_way)[rows, across]
    gaps = (widths >= MIN_WIDTH_METRES) & (widths <= MAX_WIDTH_METRES)
    before = ranges[rows, across + DIRECTIONS // 2]
    behind = ranges[rows, across - DIRECTIONS // 2]
    gaps &= np.minimum(before, behind) > BEYOND_METRES
    rows, across, widths = rows[gaps], across[gaps], widths[gaps]
    off_middle = (one_way[rows, across] - other_way[rows, across]) / 2
    directions = angles[across]
    middles = places[rows] + (off_middle * [np.cos(directions), np.sin(directions)]).T

    # Measure the floor again before and behind each gap.
    beams = np.array([[0, side * BEYOND_METRES, turn] for side in (1, -1) for turn in (0, math.pi)])
    beside = cast(plan, np.column_stack([middles, directions]), beams, 2 * MAX_WIDTH_METRES)
    widened = beside.reshape(-1, 2, 2).sum(axis=2) > (widths + WIDENING_METRES)[:, np.newaxis]

    # Keep one gap of each doorway. Those that open out on both sides come first.
    found: list[list[float]] = []
    for n in np.lexsort((widths.round(1), -widened.sum(axis=1))):
        is_new = all(math.dist(middles[n], other[:2]) > APART_METRES for other in found)
        if widened[n].any() and is_new:
            found.append([*middles[n], directions[n], widths[n]])
    return np.reshape(found, (-1, 4))


def _middles_of_passages(plan: FloorPlan) -> Floats:
    """Return the points, (places, 2) metres, that might lie in the middle of a doorway.

    They are on the middle line of a passage, about half a door's width from the nearest wall.
    """
    from scipy import ndimage

    split = math.ceil(plan.cell / PIXEL_METRES - 1e-9)
    pixel = plan.cell / split
    free = np.pad((plan.cells == FLOOR).repeat(split, 0).repeat(split, 1), 1)
    clearance = np.asarray(ndimage.distance_transform_edt(free)) * pixel
    # On the middle line of a passage, the clearance falls off to both sides.
    ridge = ndimage.laplace(clearance) < -0.4 * pixel
    fitting = (clearance > MIN_WIDTH_METRES / 2 - pixel) & (
        clearance < MAX_WIDTH_METRES / 2 + pixel
    )
    return np.asarray((np.argwhere(ridge & fitting) - 0.5) * pixel)
