"""An occupancy grid by counting: how often each cell was hit by a beam, and how often seen through.

A visit is a run of scans, which together count each cell at most once. A cell is a wall if hits /
(hits + clears) is above `WALL_HIT_SHARE`.

`scans` holds `ranges`, (rows, beams) in metres, and the pose of each beam on the robot. `poses` is
(rows, 3): the robot's x and y in metres and its heading in radians, at each of those rows.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.io.ros_maps import FREE, OCCUPIED, UNKNOWN, Occupancy
from lexcore.mapping.surfaces import is_dense_scanner
from lexcore.mapping.track import KEY_STEP_METRES, spaced
from lexcore.motion.poses import beam_rays
from lexcore.recording import Scans

MAX_CELLS = 16_000_000
"""A larger floor gets larger cells."""
REACH_METRES = 12.0
"""Beams are followed this far. Beyond it, they lie too far apart to show a wall."""
WALL_HIT_SHARE = 0.3
"""The share of the scans that reach a cell which must end in it. Passers-by get fewer."""
BORDER_CELLS = 4
"""Unknown cells around a drawn map."""
HIT, CLEAR, STAMP = range(3)
"""The indices of a cell's tallies: its hits, its clears, and the last visit that counted it."""


class Counts(NamedTuple):
    """The tallies of a grid, whose lower left `corner` and `cell` size are in metres."""

    hit: Ints
    """[x, y]: the visits that found a surface in the cell, or within the margin."""
    clear: Ints
    """The visits that did not, and saw through it."""
    corner: Floats
    cell: float

    def at(self, places: Floats) -> tuple[Ints, Ints]:
        """Return the `hit` and `clear` counts, each (places,), of the cells in which `places` lie.

        `places` is (places, 2): x and y in metres. A place outside the grid gets the nearest
        cell's.
        """
        x, y = (
            ((metres - start) / self.cell).clip(0, cells - 1).astype(np.intp)
            for metres, start, cells in zip(places.T, self.corner, self.hit.shape, strict=True)
        )
        return self.hit[x, y], self.clear[x, y]


def spaced_rows(scans: Scans, poses: Floats) -> Ints:
    """Choose enough rows to show all walls, so that a long stop does not outvote the rest.

    Returns their numbers. They are about 0.25 m of travel apart for a laser, and 0.05 m for sonars.
    """
    step_metres = KEY_STEP_METRES if is_dense_scanner(scans) else KEY_STEP_METRES / 5
    return spaced(poses, step_metres, np.empty(0, np.int64))


def count(
    scans: Scans, poses: Floats, rows: Ints, visits: Ints, cell: float, margin: int, reach: float
) -> Counts:
    """Cast the scans `rows` from their `poses`, (all rows, 3), into a grid of `cell` metres.

    `visits` says where in `rows` each visit starts, and where the last ends. A hit also counts in
    the `margin` cells around it, and beams are followed for `reach` metres. A beam that met nothing
    may be a lost ping or a dark wall, so it clears nothing.

    Returns each cell's counts of hits and clears, with the grid's corner and its cell size. That
    size is a multiple of `cell` if the grid would otherwise have more than `MAX_CELLS`.
    """
    border = reach + np.abs(scans.layouts[..., :2]).max() * 2
    low, high = poses[rows, :2].min(axis=0) - border, poses[rows, :2].max(axis=0) + border
    cell *= math.ceil(math.sqrt(np.prod((high - low) / cell) / MAX_CELLS))
    corner = (low // cell - margin - 1) * cell
    tallies = np.zeros((*((high - corner) // cell + margin + 2).astype(int), 3), np.int32)
    rays = beam_rays(scans.layouts)
    places = poses - np.append(corner, 0)
    at_once = 2**18 * len(visits) // (len(rows) * scans.ranges.shape[1])
    for start, stop in progress.slices("drawing walls", len(visits) - 1, at_once):
        some = visits[start : stop + 1]
        _count(scans.ranges, rays, scans.layout, places, rows, some, cell, margin, reach, tallies)
    return Counts(tallies[..., HIT], tallies[..., CLEAR], corner, cell)


@kernel()
def _count(
    ranges: Floats32, rays: Floats, layout: Ints, poses: Floats, rows: Ints, visits: Ints,
    cell: float, margin: int, reach: float, tallies: Array,
) -> None:  # fmt: skip
    """Cast the beams of some visits into `tallies`, (x, y, 3). See `count` for the arguments.

    A cell's tallies are its hits, its clears, and a stamp of the last visit that counted it. A
    visit counts a cell only once, so its hits are cast first. `rays[layout[row], beam]` is a beam's
    start and unit direction on the robot, and `poses` are measured from the grid's corner.
    """
    per_metre = 1 / cell
    for visit in range(len(visits) - 1):
        stamp = visits[visit] + 1
        for clearing in range(2):
            for row in rows[visits[visit] : visits[visit + 1]]:
                cos, sin = math.cos(poses[row, 2]), math.sin(poses[row, 2])
                beams, marked = rays[layout[row]], (-1, -1)
                for beam in range(ranges.shape[1]):
                    metres = ranges[row, beam]
                    if not (metres > 0 and metres < math.inf):
                        continue
                    # Where the beam starts, in cells, and which way it points.
                    x = (poses[row, 0] + cos * beams[beam, 0] - sin * beams[beam, 1]) * per_metre
                    y = (poses[row, 1] + sin * beams[beam, 0] + cos * beams[beam, 1]) * per_metre
                    east = cos * beams[beam, 2] - sin * beams[beam, 3]
                    north = sin * beams[beam, 2] + cos * beams[beam, 3]
                    if clearing:
                        _clear(tallies, x, y, east, north, int(min(metres, reach) / cell), stamp)
                    elif metres < reach:
                        i, j = int(x + metres / cell * east), int(y + metres / cell * north)
                        if (i, j) != marked:  # Neighbouring beams often end in one cell.
                            marked = (i, j)
                            for column in range(i - margin, i + margin + 1):
                                for line in range(j - margin, j + margin + 1):
                                    _tally(tallies, column, line, HIT, stamp)


@kernel(forceinline=True)
def _clear(
    tallies: Array, x: float, y: float, east: float, north: float, steps: int, stamp: int
) -> None:
    """Count a clear at each of `steps` steps of one cell, from (x, y) along (east, north).

    x and y are in cells from the grid's corner, and (east, north) is a unit vector. `tallies` and
    the visit's `stamp` are as in `_count`. It steps in fixed point, with 32 bits for the fraction
    of a cell, to spare rounding each place.
    """
    i, j = int(x * 2.0**32), int(y * 2.0**32)
    step_i, step_j = int(east * 2.0**32), int(north * 2.0**32)
    for _ in range(steps):
        _tally(tallies, i >> 32, j >> 32, CLEAR, stamp)
        i, j = i + step_i, j + step_j


@kernel(forceinline=True)
def _tally(tallies: Array, i: int, j: int, kind: int, stamp: int) -> None:
    """Count a `HIT` or a `CLEAR` in cell (i, j), unless the visit `stamp` has counted that cell.

    `kind` is `HIT` or `CLEAR`. `tallies` is (x, y, 3), and is changed in place. `stamp` is a number
    that identifies the visit, and it is stored in the cell.
    """
    x, y = np.uintp(i), np.uintp(j)
    tallies[x, y, kind] += tallies[x, y, STAMP] != stamp
    tallies[x, y, STAMP] = stamp


def walls(scans: Scans, poses: Floats, cell: float = 0.05) -> Occupancy:
    """Draw the walls and the free floor that the scans show from `poses`, in cells of `cell` m.

    The result marks each cell as occupied, free or unknown, and is cropped to what was seen.
    """
    rows = spaced_rows(scans, poses)
    hit, clear, corner, cell = count(
        scans, poses, rows, np.arange(len(rows) + 1), cell, 0, REACH_METRES
    )
    cells = np.where(clear > 0, np.uint8(FREE), np.uint8(UNKNOWN))
    cells[hit * np.float32(1 / WALL_HIT_SHARE - 1) > clear] = OCCUPIED
    x, y = (_span((cells != UNKNOWN).any(axis=axis)) for axis in (1, 0))
    left, bottom = (corner + cell * (np.array([x.start, y.start]) - BORDER_CELLS)).round(6).tolist()
    return Occupancy(
        np.pad(cells[x, y], BORDER_CELLS, constant_values=UNKNOWN), cell, (left, bottom, 0.0)
    )


def _span(known: Array) -> slice:
    """Return the slice from the first true value of the 1-D mask `known` to its last, inclusive.

    If none is true, the slice holds only the first element.
    """
    where = np.flatnonzero(known)
    return slice(where[0], where[-1] + 1) if len(where) else slice(0, 1)
