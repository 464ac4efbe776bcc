"""From the chunks of bytes that a board passes on to one scan for each of its samples.

A chunk is a numbered piece of the bytes that the lidar has sent to the board. A sample is one
reading of all the board's other channels. The robot's `description` gives the lidar's model, mount
and reach, and the wheels and encoders from which its motion is reckoned.
"""

import struct
from collections.abc import Sequence

import numpy as np

from lexbridge.description import Description
from lexbridge.lidars.registry import MODELS
from lexcore._ext.robots.sweep import Sweep
from lexcore._utils.arrays import Bools, Floats, Floats32
from lexcore.io.robot import LIDAR_BEAMS, ObservationReader
from lexfirmware import wire

Chunk = tuple[int, float, bytes]
"""The row of the next sample, the robot's seconds when it read the chunk, and its payload."""

CHUNK_HEADER = struct.Struct("<" + wire.CHUNK)


class BeamReader:
    """Parses one lidar's chunks into beams, and gives each beam its time.

    `model` is the lidar's name in `MODELS`, such as "ld19".
    """

    def __init__(self, model: str) -> None:
        self._model = MODELS[model]
        self._unparsed = b""
        self._next_chunk_number: int | None = None
        self.lost_bytes = 0
        """How many of the lidar's bytes the board passed on that did not arrive."""

    def restart(self) -> None:
        """Forget the unparsed bytes and the chunks' numbering, because the board was reset."""
        self._unparsed = b""
        self._next_chunk_number = None

    def read(self, seconds: float, payload: bytes) -> Floats:
        """Parse the `payload` of a chunk that the board read from the lidar at the time `seconds`.

        Returns an array of shape (beams, 3): degrees clockwise, metres, and the robot's time in
        seconds at which each beam was taken.
        """
        number, later_bytes = CHUNK_HEADER.unpack_from(payload)
        if self._next_chunk_number is not None and number != self._next_chunk_number:
            lost_chunks = (number - self._next_chunk_number) & wire.CHUNK_MASK
            self.lost_bytes += lost_chunks * wire.CHUNK_SIZE
            self._unparsed = b""
        self._next_chunk_number = (number + 1) & wire.CHUNK_MASK

        data = self._unparsed + payload[CHUNK_HEADER.size :]
        beams, used = self._model.parse(data)
        self._unparsed = data[used:]
        # The lidar sends at a steady rate, so the bytes that followed a beam tell its age.
        bytes_since = len(data) + later_bytes - beams[:, 2]
        beams[:, 2] = seconds - bytes_since / self._model.bytes_per_second
        return beams


class Scanner:
    """Gives each sample of a robot with a lidar the latest whole turn, de-skewed.

    The robot moves while the lidar turns. De-skewing corrects each beam for that, by odometry.

    Attributes
    ----------
    beams : int
        How many the lidar has been heard to take.
    """

    def __init__(self, description: Description) -> None:
        lidar = description.lidar
        assert lidar
        self._reader = BeamReader(lidar.model)
        # A sample at a time, so that scans are the same however the samples are batched.
        self._odometry = ObservationReader(description.model_dump())
        x, y, self._zero_radians = lidar.mount
        self._radians_per_degree = np.radians(1.0 if lidar.upside_down else -1.0)
        self._sweep = Sweep(x, y, lidar.nearest, lidar.reach, MODELS[lidar.model].max_age)
        self.beams = 0

    @property
    def lost_bytes(self) -> int:
        """How many of the lidar's bytes were lost between the board and the host."""
        return self._reader.lost_bytes

    def scans(
        self, times: Floats, values: Floats, reset: Bools, chunks: Sequence[Chunk]
    ) -> Floats32:
        """Return one scan for each sample: ranges in metres, of shape (rows, LIDAR_BEAMS).

        `times` is the samples' seconds, and `values`, of shape (rows, channels), has their
        encoders' counts. `reset` marks the rows before which the board was reset. `chunks` are the
        lidar's bytes that arrived among these samples.
        """
        rows = len(times)
        scans = np.empty((rows, LIDAR_BEAMS), np.float32)

        taken = 0
        for row in range(rows + 1):  # Some chunks may follow the last sample.
            while taken < len(chunks) and chunks[taken][0] == row:
                self._add_chunk(*chunks[taken][1:])
                taken += 1
            if row < rows:
                if reset[row]:
                    self._reader.restart()
                    self._sweep.clear()
                    self._odometry.restart()
                pose = self._odometry.read(times[row], values[row]).odometry
                self._sweep.move(times[row], *pose)
                self._sweep.draw(scans[row])
        return scans

    def _add_chunk(self, seconds: float, payload: bytes) -> None:
        """Parse a chunk's `payload`, and add its beams to the sweep from which scans are drawn.

        `seconds` is the robot's time at which the board read the chunk. The beams' directions are
        converted from the lidar's degrees to radians to the left of the robot's heading.
        """
        beams = self._reader.read(seconds, payload)
        beams[:, 0] = self._zero_radians + self._radians_per_degree * beams[:, 0]
        self._sweep.add(beams)
        self.beams += len(beams)
