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

NARROWEST, WIDEST = 0.6, 1.3
"""Metres across a doorway."""
BEYOND = 0.9
"""Metres before and behind it at which the floor is measured again."""
WIDENING = 0.5
"""Metres by which the floor must be wider there, on at least one side."""
APART = 1.2
"""Metres between two doorways, at least."""
PIXEL = 0.1
"""Metres between the places that are tried."""
DIRECTIONS = 24
"""The number of directions, over half a circle, in which a gap is measured."""


def doorways_of(plan: FloorPlan) -> Floats:
    """Return the plan's doorways, (doorways, 4).

    Each has the x and y of its middle, the direction across it in radians, and its width in metres.
    """
    places = _middles_of_passages(plan)
    angles = np.arange(2 * DIRECTIONS) * math.pi / DIRECTIONS
    poses = np.column_stack([places, np.zeros(len(places))])
    ranges = cast(plan, poses, np.outer(angles, [0, 0, 1.0]), 2 * WIDEST)

    # The gap at each place is the shortest line through it from wall to wall.
    one_way, other_way = ranges[:, :DIRECTIONS], ranges[:, DIRECTIONS:]
    rows, across = np.arange(len(places)), (one_way + other_way).argmin(axis=1)
    widths = (one_way + other_way)[rows, across]
    gaps = (widths >= NARROWEST) & (widths <= WIDEST)
    gaps &= np.minimum(*(ranges[rows, across + k * DIRECTIONS // 2] for k in (1, -1))) > BEYOND
    rows, across, widths = rows[gaps], across[gaps], widths[gaps]
    off_middle = (one_way[rows, across] - other_way[rows, across]) / 2
    directions = angles[across]
    middles = places[rows] + (off_middle * [np.cos(directions), np.sin(directions)]).T

    # Measure the floor again before and behind each gap.
    beams = np.array([[0, side * BEYOND, turn] for side in (1, -1) for turn in (0, math.pi)])
    beside = cast(plan, np.column_stack([middles, directions]), beams, 2 * WIDEST)
    widened = beside.reshape(-1, 2, 2).sum(axis=2) > (widths + WIDENING)[:, np.newaxis]

    # Keep one gap of each doorway. Those that open out on both sides come first.
    found: list[list[float]] = []
    for n in np.lexsort((widths.round(1), -widened.sum(axis=1))):
        is_new = all(math.dist(middles[n], other[:2]) > APART for other in found)
        if widened[n].any() and is_new:
            found.append([*middles[n], directions[n], widths[n]])
    return np.reshape(found, (-1, 4))


def _middles_of_passages(plan: FloorPlan) -> Floats:
    """(places, 2): points that lie about half a door's width from the nearest wall."""
    from scipy import ndimage

    split = math.ceil(plan.cell / PIXEL - 1e-9)
    pixel = plan.cell / split
    free = np.pad((plan.cells == FLOOR).repeat(split, 0).repeat(split, 1), 1)
    clearance = np.asarray(ndimage.distance_transform_edt(free)) * pixel
    # On the middle line of a passage, the clearance falls off to both sides.
    ridge = ndimage.laplace(clearance) < -0.4 * pixel
    fitting = (clearance > NARROWEST / 2 - pixel) & (clearance < WIDEST / 2 + pixel)
    return np.asarray((np.argwhere(ridge & fitting) - 0.5) * pixel)
