"""What a robot knows of where it is: its dead reckoning, and an occupancy grid of what it saw.

The grid lies in the frame of the robot's start, and wraps around after 102 m.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Bools, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.navigation.compass import SCANNER_BEAMS, Compass

Pose = tuple[float, float, float]

CELL = 0.05
"""Metres."""
GRID_CELLS = 2048
"""Along each side."""
PITCH = GRID_CELLS + 64
"""Bytes from one column to the next. At a power of two, they would all share a few cache lines."""
UNKNOWN, FREE, WALL = 0, 1, 2
SIGHT = 12.0
"""Metres beyond which nothing is drawn."""
LEVER = 0.3
"""Metres. A turn counts as the travel of a point this far out."""
MIN_MOTION = 0.04
"""Metres between two samples that are drawn."""
SURE_ARC = 0.15
"""Metres. An echo comes from somewhere on an arc: a longer one is wall only where unknown."""
MIN_ARC = math.radians(15)
"""Where beams are few, what one meets is taken to be at least so wide."""
SILENT_PINGS = 3
"""In a row, before a missing echo means open floor and not a lost ping."""


class Rig(NamedTuple):
    """What a robot knows of its own body."""

    beams: Floats
    """(beams, 3): each range sensor's pose on the robot."""
    reach: float
    cone: float
    """Radians within which a beam reads the least range."""
    drift: float
    """Its odometry's error after a metre, roughly."""

    @property
    def has_scanner(self) -> bool:
        return len(self.beams) >= SCANNER_BEAMS


class OccupancyGrid:
    """`cells` are UNKNOWN, FREE or WALL, and are looked up by `cell_at`."""

    def __init__(self, rig: Rig) -> None:
        self.cells = np.zeros(GRID_CELLS * PITCH, np.uint8)
        self._beams, self._silent = rig.beams, np.zeros(len(rig.beams), np.int64)
        self._aims = np.exp(1j * rig.beams[:, 2])
        arc = rig.cone if rig.has_scanner else max(rig.cone, MIN_ARC)
        self._shape = (min(rig.reach, SIGHT), rig.cone, arc)

    def draw(self, pose: Pose, ranges: Floats32) -> None:
        _draw(self.cells, pose, self._beams, self._aims, ranges, self._silent, *self._shape)

    def floor(self) -> Bools:
        """(x, y): where it is free. The start is in the middle."""
        return np.equal(self.cells.reshape(GRID_CELLS, PITCH)[:, :GRID_CELLS], FREE)


class LocalMap:
    """A pose and a grid, in the frame of the robot's first sample."""

    def __init__(self, rig: Rig) -> None:
        self.grid, self.compass = OccupancyGrid(rig), Compass(rig.beams, rig.cone, rig.drift)
        self.pose: Pose = (0.0, 0.0, 0.0)
        """By the odometry and the compass. Its heading is not wrapped."""
        self.effort = 0.0
        """Metres moved, turns included."""
        self._odometry: Pose | None = None
        self._drawn_effort, self._drawn_heading = -MIN_MOTION, 0.0

    def sense(self, odometry: Pose, ranges: Floats32) -> bool:
        """Take in a sample. False if the robot has hardly moved, so that it told nothing new."""
        before, self._odometry = self._odometry or odometry, odometry
        x, y, heading = self.pose
        east, north = odometry[0] - before[0], odometry[1] - before[1]
        turn = math.remainder(odometry[2] - before[2], math.tau)
        cos, sin = math.cos(heading - before[2]), math.sin(heading - before[2])
        x, y, heading = x + cos * east - sin * north, y + sin * east + cos * north, heading + turn
        self.effort += math.hypot(east, north, LEVER * turn)
        self.pose, moved = (x, y, heading), self.effort - self._drawn_effort
        if moved < MIN_MOTION:
            return False
        turned = heading - self._drawn_heading
        heading += self.compass.correction(self.pose, ranges, moved, turned)
        self.pose, self._drawn_effort, self._drawn_heading = (x, y, heading), self.effort, heading
        self.grid.draw(self.pose, ranges)
        return True


@kernel(inline="always")
def cell_at(x: float, y: float) -> np.uintp:
    # The start is in the middle. Adding many whole grids makes `int` round down on both sides.
    column, row = (
        int(x * (1 / CELL) + 1024.5 * GRID_CELLS),
        int(y * (1 / CELL) + 1024.5 * GRID_CELLS),
    )
    return np.uintp((column & (GRID_CELLS - 1)) * PITCH + (row & (GRID_CELLS - 1)))


@kernel()
def to_wall(cells: Array, x: float, y: float, east: float, north: float, most: int) -> int:
    """The cells from a point to the first wall along a unit vector, or `most`."""
    for step in range(most):
        if cells[cell_at(x + step * CELL * east, y + step * CELL * north)] == WALL:
            return step
    return most


@kernel()
def _draw(
    cells: Array, pose: Pose, beams: Floats, aims: Array, ranges: Floats32, silent: Ints,
    reach: float, cone: float, arc: float,
) -> None:  # fmt: skip
    """Floor is drawn `cone` wide, and an echo `arc` wide.

    `aims` are the beams' directions as complex numbers, and `silent` counts their missing echoes.
    """
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    # First all the floor, and then the echoes, so that no beam wipes out its neighbour's.
    for echoes in (False, True):
        for beam in range(len(beams)):
            far = float(ranges[beam])
            if not echoes:
                silent[beam] = silent[beam] + 1 if far == np.inf else 0
            if not far > 0 or 0 < silent[beam] < SILENT_PINGS or (echoes and far > reach):
                continue
            x = pose[0] + cos * beams[beam, 0] - sin * beams[beam, 1]
            y = pose[1] + sin * beams[beam, 0] + cos * beams[beam, 1]
            far, width = min(far, reach), arc if echoes else cone
            rays = 1 + int(width * far / CELL)
            for ray in range(rays):
                off = width * ((ray + 0.5) / rays - 0.5)
                aim = aims[beam] * complex(cos, sin) * complex(math.cos(off), math.sin(off))
                east, north = aim.real, aim.imag
                if echoes:
                    sure = cone * far < SURE_ARC and (cone == arc or ray == rays // 2)
                    _put_wall(
                        cells, x + (far + CELL / 2) * east, y + (far + CELL / 2) * north, sure
                    )
                    continue
                for step in range(int(0.97 * far / CELL)):
                    cells[cell_at(x + step * CELL * east, y + step * CELL * north)] = FREE


@kernel()
def _put_wall(cells: Array, x: float, y: float, sure: bool) -> None:
    """Two cells by two, so that no slanting line of look-ups slips through."""
    for east in (-CELL / 2, CELL / 2):
        for north in (-CELL / 2, CELL / 2):
            cell = cell_at(x + east, y + north)
            if sure or cells[cell] == UNKNOWN:
                cells[cell] = WALL
