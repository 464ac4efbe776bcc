"""Drawing the readings of a few range sensors into the occupancy grid: an inverse sensor model.

To a sonar a wall is a mirror. It is heard only from nearly straight on, and its echo then comes
along the wall's normal, and not along the sonar's axis. At any other angle there is silence, or a
longer echo by way of other walls. So a sonar is believed only while it faces the way that the
building's walls face. At other times it may add an obstacle nearby, but never rubs one out.

`log_odds` is the grid: a square array of small integers, indexed [x, y], which is changed in place.
A cell is `CELL` = 0.05 m across. Below 0 it is floor, and the higher it is, the surer is an
obstacle. Places (x, y) are in metres from the robot's start, which is the grid's middle, and
directions are in radians counter-clockwise from its x axis.
"""

import math

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32
from lexcore._utils.jit import kernel
from lexcore.navigation.grid import CELL, LEAST_ODDS, LIKELY_WALL, MOST_ODDS, index

HIT_LOG_ODDS = 3
"""What an echo adds to its cell. One alone, which may be another sonar's, makes no obstacle."""
PASS_LOG_ODDS = -2
"""What a beam adds to each cell that it passes through."""
FACING_RADIANS = math.radians(15)
"""A sonar within this angle of the walls' normal hears any wall there, and along that normal."""
SLANT_REACH_METRES = 1.5
"""At other angles, a longer echo has probably bounced, and is not drawn."""
SURE_REACH_METRES = 1.2
"""A longer echo may be of a door frame at the side of the cone, so it bars no way."""
MIN_HALF_WIDTH_METRES = 0.02
"""An echo is drawn at least this far to either side of its beam."""
HALF_WIDTH_SHARE = 0.05
"""An echo is drawn further to either side by this share of its range."""
FOOTPRINT_CELLS = 2
"""Cells around its centre that even the smallest robot covers."""
MIN_CONE_RADIANS = math.radians(6)
"""The floor is drawn at least this wide along a beam."""


@kernel()
def draw_echoes(
    log_odds: Array, rays: Floats, ranges: Floats32, reach: float, cone: float, walls: float
) -> None:
    """Draw one reading of each beam into a grid's `log_odds`: floor, and then an obstacle.

    `rays` is (beams, 4): each beam's origin on the grid, and its unit vector. `ranges` is (beams,),
    in metres, and one beyond `reach` metres is no echo. `cone` is a beam's full width, or 0 for a
    beam of light, and `walls` is the direction of the building's walls. Both are radians.
    """
    for beam in range(len(ranges)):
        metres, x, y = ranges[beam], rays[beam, 0], rays[beam, 1]
        if not metres > 0:
            continue
        axis = math.atan2(rays[beam, 3], rays[beam, 2])
        # A beam of light sees a wall at any angle, so it counts as facing one.
        angle_from_walls = 0.0
        if cone:
            angle_from_walls = (axis - walls + math.pi / 4) % (math.pi / 2) - math.pi / 4
        faces_walls = abs(angle_from_walls) < FACING_RADIANS
        is_echo = metres <= reach
        direction = axis - angle_from_walls if faces_walls and is_echo else axis
        if faces_walls:
            width = max(cone, MIN_CONE_RADIANS)
            _draw_floor(log_odds, x, y, direction, min(metres, reach), width, True)
        elif metres < SLANT_REACH_METRES:
            _draw_floor(log_odds, x, y, direction, metres, cone, False)
        if is_echo and (faces_walls or metres < SLANT_REACH_METRES):
            _draw_obstacle(log_odds, x, y, direction, metres)


@kernel()
def _draw_floor(
    log_odds: Array, x: float, y: float, direction: float, metres: float, cone: float, erases: bool
) -> None:
    """Mark the cells that one beam passed through as more likely floor, by lowering `log_odds`.

    The beam starts at (x, y), in metres, and points in `direction`. It is a cone whose full width
    is `cone`, and both angles are in radians. It is drawn to just short of its range, `metres`.
    Unless `erases` is true, cells that lean toward an obstacle (above 0) are left as they are.
    """
    east, north = math.cos(direction), math.sin(direction)
    for step in range(int((0.95 * metres - CELL) / CELL)):
        at_x, at_y = x + step * CELL * east, y + step * CELL * north
        half_width = int(step * cone / 2)
        for aside in range(-half_width, half_width + 1):
            i, j = index(at_x - aside * CELL * north), index(at_y + aside * CELL * east)
            if erases or log_odds[i, j] <= 0:
                log_odds[i, j] = max(log_odds[i, j] + PASS_LOG_ODDS, LEAST_ODDS)


@kernel()
def _draw_obstacle(log_odds: Array, x: float, y: float, direction: float, metres: float) -> None:
    """Raise the log-odds of a short wall across a beam, `metres` away from (x, y).

    The beam starts at (x, y), in metres, and its `direction` is in radians. The wall is two cells
    deep, as ranges are noisy. From `SURE_REACH_METRES` on, it is raised no higher than a likely
    wall, which bars no way.
    """
    east, north = math.cos(direction), math.sin(direction)
    half_width = int((MIN_HALF_WIDTH_METRES + HALF_WIDTH_SHARE * metres) / CELL)
    most = MOST_ODDS if metres < SURE_REACH_METRES else LIKELY_WALL
    for along in (np.float64(metres), metres + CELL):
        for aside in range(-half_width, half_width + 1):
            i = index(x + along * east - aside * CELL * north)
            j = index(y + along * north + aside * CELL * east)
            log_odds[i, j] = max(min(log_odds[i, j] + HIT_LOG_ODDS, most), log_odds[i, j])


@kernel()
def draw_footprint(log_odds: Array, x: float, y: float) -> None:
    """Mark the cells under a robot at (x, y) metres as floor, so that it can always go back."""
    for i in range(-FOOTPRINT_CELLS, FOOTPRINT_CELLS + 1):
        for j in range(-FOOTPRINT_CELLS, FOOTPRINT_CELLS + 1):
            if i * i + j * j <= FOOTPRINT_CELLS**2 + 1:
                log_odds[index(x + i * CELL), index(y + j * CELL)] = LEAST_ODDS
