"""Egocentric occupancy grids (Fleischer and Shapiro, section 3.3).

A grid is a square around the robot, drawn from above with the robot facing up. It holds the present
scan and those of the last stretch of travel, moved by the odometry to where they now lie. A cell is
1 if a beam ended in it, else 0 if a beam crossed it, else 0.5. A beam is sampled for the cells that
it crosses at steps of one cell's width, from half a step out.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.errors import LexcoreError
from lexcore.io.ros_maps import FREE, OCCUPIED, UNKNOWN
from lexcore.perception.views.scan_history import (
    beam_vectors,
    place_rays,
    posed_scans,
    scan_histories,
)
from lexcore.recording import Recording

INCH_METRES = 0.0254
OCCUPANCY = {FREE: 0.0, UNKNOWN: 0.5, OCCUPIED: 1.0}
"""The paper's value for each kind of cell: the probability that something is there."""
ENDED, CROSSED, UNSEEN = (OCCUPANCY[kind] for kind in (OCCUPIED, FREE, UNKNOWN))
MAX_CELLS = 1024


def occupancy_grids(
    recording: Recording,
    rows: ArrayLike | None = None,
    *,
    cells: int = 20,
    width: float = 100 * INCH_METRES,
    memory: float = 10 * INCH_METRES,
) -> Floats32:
    """Draw what the robot has just sensed around it, from above and with ahead up.

    Parameters
    ----------
    recording : Recording
        With poses and scans.
    rows : array_like of int, shape (views,), optional
        The rows at which to draw. By default, all.
    cells : int
        Across a grid.
    width : float
        Metres across a grid.
    memory : float
        Metres of travel whose scans are drawn too.

    Returns
    -------
    ndarray of float32, shape (views, cells, cells)
        1 where a beam ended, else 0 where one crossed, else 0.5.

    Examples
    --------
    >>> ahead = lexcore.Scans.fixed([[2.0]], [0.0])
    >>> standing = lexcore.Recording(poses=[[0, 0, 0]], scans=ahead)
    >>> lexcore.occupancy_grids(standing, cells=5, width=5)[0, :, 2]
    array([1. , 0. , 0. , 0.5, 0.5], dtype=float32)
    """
    poses, scans = posed_scans(recording)
    if not (1 <= cells <= MAX_CELLS and 0 < width < math.inf and 0 <= memory < math.inf):
        raise LexcoreError(
            f"a grid needs 1 to {MAX_CELLS} cells, a width above 0 and a memory of 0 or more"
        )
    every_row = np.arange(len(recording))
    chosen = every_row if rows is None else every_row[np.asarray(rows, np.intp)]
    cell, beams = width / cells, beam_vectors(scans)
    grids = np.empty((len(chosen), cells, cells), np.float32)
    # The last cell is for all that lies outside.
    marks = np.empty((2, cells * cells + 1), np.uint8)
    rays, beam_cells = (
        np.empty((5, beams.shape[-1]), np.float32),
        np.empty(beams.shape[-1], np.uint32),
    )
    for part, seen in scan_histories(recording, chosen, poses[chosen], memory, cell / 2, width / 2):
        _draw(
            scans.ranges, beams, scans.layout, *seen, 1 / cell, rays, beam_cells, marks, grids[part]
        )
    return grids


@kernel(fastmath={"contract"})
def _draw(
    ranges: Floats32, beams: Floats, layout: Ints, starts: Ints, rows: Ints, poses: Floats,
    scale: float, rays: Floats32, beam_cells: Ints, marks: Ints, grids: Floats32,
) -> None:  # fmt: skip
    """Draw occupancy grids into `grids`, (views, cells, cells).

    View n is made of the scans `rows[starts[n]:starts[n + 1]]`. All of a scan's beams advance
    together, which lets the processor take eight at a time.

        ranges      (all rows, beams): the recording's ranges, in metres
        beams       (layouts, 4, beams): each beam's origin in metres, and its unit direction
        layout      (all rows,): which arrangement of beams each row has
        poses       (len(rows), 3): the robot at each scan, in metres and radians, in its view
        scale       cells in a metre
        rays        (5, beams): scratch for one scan's beams in the grid's coordinates
        beam_cells  (beams,): scratch for the cell that each beam has reached
        marks       (2, cells² + 1): scratch for the cells in which beams crossed, and ended
    """
    size, crossed, ended = grids.shape[1], marks[0], marks[1]
    for view in range(len(grids)):
        for at in range(len(crossed)):
            crossed[at] = ended[at] = 0
        # Mark the cells in which each scan's beams end, and those that they cross.
        for scan in range(starts[view], starts[view + 1]):
            row = rows[scan]
            steps = place_rays(ranges[row], beams[layout[row]], poses[scan], scale, size, rays)
            for beam in range(len(beam_cells)):
                beam_cells[beam] = _cell_on_beam(rays, beam, rays[4, beam], size)
            for marked in beam_cells:
                ended[marked] = 1
            for step in range(steps):
                for beam in range(len(beam_cells)):
                    beam_cells[beam] = _cell_on_beam(rays, beam, np.float32(step + 0.5), size)
                for marked in beam_cells:
                    crossed[marked] = 1
        # An end outweighs a crossing.
        for i in range(size):
            for j in range(size):
                cell = np.uintp(i * size + j)
                grids[view, i, j] = ENDED if ended[cell] else CROSSED if crossed[cell] else UNSEEN


@kernel(forceinline=True, fastmath={"contract"})
def _cell_on_beam(rays: Floats32, beam: int, along: np.float32, size: int) -> np.int32:
    """Return the flat number of the cell that lies `along` cells along the beam numbered `beam`.

    `rays`, (5, beams), has each beam's origin (down, right), unit direction (down, right) and
    length, in cells. Past the beam's end, or outside the grid of `size` cells across, the number is
    size².
    """
    i, j = rays[0, beam] + along * rays[2, beam], rays[1, beam] + along * rays[3, beam]
    zero, edge = np.float32(0), np.float32(size)
    inside = (along <= rays[4, beam]) & (i >= zero) & (i < edge) & (j >= zero) & (j < edge)
    return np.int32(np.floor(i) * edge + np.floor(j) if inside else edge * edge)
