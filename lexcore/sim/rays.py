"""What a beam or a round robot meets on a floor plan.

A beam walks from one cell boundary to the next, so its cost does not depend on the plan's size.
"""

import math

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Floats32
from lexcore._utils.jit import kernel
from lexcore.sim.plans import FLOOR, POST, WALL, FloorPlan

POST_RADIUS = 0.4
"""In cells."""


def cast(plan: FloorPlan, poses: Floats, beams: Floats, reach: float) -> Floats32:
    """Exact (poses, beams) ranges, infinite past `reach`. A beam is a pose in the robot's frame."""
    ranges = np.empty((len(poses), len(beams)), np.float32)
    mounts = mounts_of(beams)
    for start, stop in progress.slices("scans", len(poses), 2**20 // len(beams)):
        cast_into(plan.cells, plan.cell, poses[start:stop], mounts, reach, ranges[start:stop])
    return ranges


def mounts_of(beams: Floats) -> Floats:
    """Each beam's origin, and its direction as a unit vector."""
    return np.column_stack([beams[:, :2], np.cos(beams[:, 2]), np.sin(beams[:, 2])])


@kernel()
def cast_into(
    cells: Array, cell: float, poses: Floats, mounts: Floats, reach: float, ranges: Floats32
) -> None:
    for row in range(len(poses)):
        cos, sin = math.cos(poses[row, 2]), math.sin(poses[row, 2])
        for beam in range(len(mounts)):
            x = poses[row, 0] + cos * mounts[beam, 0] - sin * mounts[beam, 1]
            y = poses[row, 1] + sin * mounts[beam, 0] + cos * mounts[beam, 1]
            east = cos * mounts[beam, 2] - sin * mounts[beam, 3]
            north = sin * mounts[beam, 2] + cos * mounts[beam, 3]
            ranges[row, beam] = ray(cells, cell, x, y, east, north, reach)


@kernel(inline="always")
def ray(
    cells: Array, cell: float, x: float, y: float, east: float, north: float, reach: float
) -> float:
    """Metres from (x, y) along a unit vector to the first obstacle; infinity past `reach`."""
    x, y, limit = x / cell, y / cell, reach / cell
    i, j = math.floor(x), math.floor(y)
    across, up = (1 if east > 0 else -1), (1 if north > 0 else -1)
    column, row = 1 / abs(east), 1 / abs(north)
    next_column = abs(i + (east > 0) - x) * column if east else math.inf
    next_row = abs(j + (north > 0) - y) * row if north else math.inf
    length = 0.0
    while length <= limit:
        kind = _kind(cells, i, j)
        if kind == WALL:
            return length * cell
        if kind == POST:
            along = (i + 0.5 - x) * east + (j + 0.5 - y) * north
            aside = (i + 0.5 - x) * north - (j + 0.5 - y) * east
            if along > 0 and abs(aside) < POST_RADIUS:
                length = max(along - math.sqrt(POST_RADIUS**2 - aside**2), 0.0)
                return length * cell if length <= limit else math.inf
        if next_column < next_row:
            i, length, next_column = i + across, next_column, next_column + column
        else:
            j, length, next_row = j + up, next_row, next_row + row
    return math.inf


@kernel()
def touches(cells: Array, cell: float, x: float, y: float, radius: float) -> bool:
    """Whether a disc overlaps an obstacle."""
    x, y, radius = x / cell, y / cell, radius / cell
    for i in range(math.floor(x - radius), math.floor(x + radius) + 1):
        for j in range(math.floor(y - radius), math.floor(y + radius) + 1):
            kind = _kind(cells, i, j)
            if kind == FLOOR:
                continue
            east, north = abs(i + 0.5 - x), abs(j + 0.5 - y)
            if kind == POST:
                distance = math.hypot(east, north) - POST_RADIUS
            else:
                distance = math.hypot(max(east - 0.5, 0.0), max(north - 0.5, 0.0))
            if distance < radius:
                return True
    return False


@kernel(inline="always")
def _kind(cells: Array, i: int, j: int) -> int:
    inside = 0 <= i < cells.shape[0] and 0 <= j < cells.shape[1]
    return int(cells[np.uintp(i), np.uintp(j)]) if inside else WALL
