"""A lidar's scan as text, so that its mounting can be checked in a terminal."""

import math

import numpy as np

from lexcore._utils.arrays import Floats, Floats32
from lexcore.motion.poses import wrap

HALF_ROWS = 10
HALF_COLUMNS = 2 * HALF_ROWS
"""A character is about twice as tall as it is wide."""
SIDES = {"ahead": 0, "left": 90, "behind": 180, "right": -90}
"""The four main directions, in degrees counter-clockwise from ahead."""
SIDE_HALF_WIDTH_RADIANS = math.radians(5)


def picture(scan: Floats32, beams: Floats) -> str:
    """Draw a scan in characters, from above, with the robot in the middle and facing up.

    `scan` is ranges in metres, of shape (beams,). `beams`, of shape (beams, 3), has each beam's x
    and y in metres and its direction in radians on the robot. The scale is the whole number of
    metres that takes in nine tenths of the echoes.
    """
    echoed = np.isfinite(scan)
    if not echoed.any():
        return "The lidar gives no scan. Check its power, its model, and that its TX goes to rx."
    metres = scan[echoed]
    (x, y, angle) = beams[echoed].T
    ahead = x + metres * np.cos(angle)
    left = y + metres * np.sin(angle)
    radius = max(math.ceil(np.quantile(metres, 0.9)), 1)

    rows = np.round(HALF_ROWS * (1 - ahead / radius)).astype(int)
    columns = np.round(HALF_COLUMNS * (1 - left / radius)).astype(int)
    cells = np.full((2 * HALF_ROWS + 1, 2 * HALF_COLUMNS + 1), " ")
    inside = (rows >= 0) & (rows < cells.shape[0]) & (columns >= 0) & (columns < cells.shape[1])
    cells[rows[inside], columns[inside]] = "#"
    cells[HALF_ROWS, HALF_COLUMNS] = "^"

    edge = f"+{'-' * cells.shape[1]}+"
    lines = [f"|{''.join(row)}|" for row in cells]
    return "\n".join([f"From above: ^ is {radius} m from each edge.", edge, *lines, edge])


def side_ranges(scan: Floats32, beams: Floats) -> dict[str, float]:
    """Return the least range in each of the four main directions, or NaN where there is none.

    `scan` is ranges in metres. The third column of `beams` has their directions in radians.
    """
    nearest = {}
    for side, degrees in SIDES.items():
        facing = np.abs(wrap(beams[:, 2] - math.radians(degrees))) <= SIDE_HALF_WIDTH_RADIANS
        nearest[f"lidar_{side}"] = float(np.fmin.reduce(scan[facing]))
    return nearest
