"""The walls and the free floor, as scans show them from known poses."""

import numpy as np
from scipy import ndimage

from lexcore._utils.arrays import Floats
from lexcore.io.ros_maps import FREE, OCCUPIED, UNKNOWN, Occupancy
from lexcore.mapping.grid import count, telling_rows
from lexcore.recording import Scans

REACH = 12.0
"""Metres. Farther beams lie too far apart to show a wall."""
SOLID = 0.3
"""The share of the scans that reach a cell which must end in it. Passers-by get fewer."""
BORDER = 4


def walls(scans: Scans, poses: Floats, cell: float = 0.05) -> Occupancy:
    rows = telling_rows(scans, poses)
    hit, clear, corner, cell = count(scans, poses, rows, np.arange(len(rows) + 1), cell, 0, REACH)
    cells = np.where(clear > 0, np.uint8(FREE), np.uint8(UNKNOWN))
    cells[hit * np.float32(1 / SOLID - 1) > clear] = OCCUPIED
    known = ndimage.find_objects((cells != UNKNOWN).view(np.uint8)) or [(slice(0, 1),) * 2]
    x, y = (corner + cell * np.array([side.start - BORDER for side in known[0]])).round(6).tolist()
    return Occupancy(np.pad(cells[known[0]], BORDER, constant_values=UNKNOWN), cell, (x, y, 0.0))
