"""A ROS LaserScan as a lidar's packets, so that it is journalled and parsed as other lidars are.

A packet fills one chunk of the wire format. It has the first beam's degrees clockwise and the step
to the next, the first beam's age in seconds and the step in time, and then millimetres.
"""

import struct

import numpy as np

from lexcore._utils.arrays import Floats
from lexfirmware.wire import CHUNK_SIZE

HEADER = struct.Struct("<4f")
BEAMS = (CHUNK_SIZE - HEADER.size) // 2
"""The number of beams in a packet, at two bytes each."""
NO_RETURN = 0
NO_READING = 0xFFFF
BYTES_PER_SECOND = 1e7
"""Nominal, and so fast that the ages in the packets alone decide the beams' times."""


def packet(degrees: Floats, metres: Floats, ages: Floats) -> bytes:
    """Pack up to BEAMS beams, evenly spaced in direction and in time, into one packet.

    Each array has one value for each beam: its direction in `degrees` clockwise, its range in
    `metres` (infinity for no return, NaN for no reading), and in `ages` the seconds since it was
    taken.
    """
    millimetres = np.full(BEAMS, NO_READING, "<u2")
    known = np.where(np.isinf(metres), NO_RETURN, np.clip(metres * 1000, 1, NO_READING - 1))
    millimetres[: len(metres)] = np.nan_to_num(known, nan=NO_READING).round()
    steps = max(len(metres) - 1, 1)
    step_degrees = (degrees[-1] - degrees[0]) / steps
    step_seconds = (ages[0] - ages[-1]) / steps
    return HEADER.pack(degrees[0], step_degrees, ages[0], step_seconds) + millimetres.tobytes()


def parse_packets(data: bytes) -> tuple[Floats, int]:
    """Return the beams in the whole packets of `data`, and the number of bytes used.

    The beams have the shape (beams, 3): degrees clockwise, metres, and the offset in `data` that
    would have been arriving, at BYTES_PER_SECOND, when the beam was taken.
    """
    used = len(data) - len(data) % CHUNK_SIZE
    found = [np.empty((0, 3))]
    for start in range(0, used, CHUNK_SIZE):
        first, step_degrees, age, step_seconds = HEADER.unpack_from(data, start)
        millimetres = np.frombuffer(data, "<u2", BEAMS, start + HEADER.size)
        if not np.isfinite([first, step_degrees, age, step_seconds]).all():
            continue
        numbers = np.flatnonzero(millimetres != NO_READING)
        metres = np.where(millimetres == NO_RETURN, np.inf, millimetres / 1000)[numbers]
        offsets = start + CHUNK_SIZE - (age - step_seconds * numbers) * BYTES_PER_SECOND
        found.append(np.column_stack([(first + step_degrees * numbers) % 360, metres, offsets]))
    return np.concatenate(found), used
