"""The simulator's LD19, as the packets that a real one would send to its board.

The simulator reads a whole sweep from one pose and velocity. So that the beams follow the robot's
changes of speed, each turn is read as five sectors, each just as it begins.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lexbridge.lidars.registry import MODELS
from lexcore._ext.robots.lidar_packets import encode_ld19
from lexcore.motion.odometry import advanced
from lexcore.sim.bodies import BODIES, FittedSensor
from lexcore.sim.body import Body
from lexcore.sim.building import Building
from lexcore.sim.robot import RANGE_NOISE_METRES
from lexcore.sim.settings import FaultSettings
from lexfirmware.board import Lidar

LD19 = BODIES["lidar"]
SECTORS = 5
PACKET_BEAMS = 12
PACKET_BYTES = 47
BYTES_PER_SECOND = MODELS["ld19"].bytes_per_second
BEAMS_PER_SECOND = BYTES_PER_SECOND / PACKET_BYTES * PACKET_BEAMS
SECTOR_BEAMS = len(LD19.angles) // SECTORS
DEGREES_PER_SECOND = round(360 * BEAMS_PER_SECOND / len(LD19.angles))


class VirtualLidar(Lidar):
    """A simulated LD19 lidar on a `body` in a `building`. `seconds` is the robot's clock.

    `faults` may mount it crookedly, and the robot is not told of that.

    The `body` has the robot's true pose and velocity, and the `building` has the walls. `random`
    draws the mount's error and the noise.
    """

    def __init__(
        self,
        body: Body,
        building: Building,
        faults: FaultSettings,
        random: np.random.Generator,
        seconds: Callable[[], float],
    ) -> None:
        facts = {"model": "ld19", "mount": (0.0, 0.0, 0.0), "reach": LD19.reach, "nearest": 0.02}
        super().__init__(facts | {"upside_down": False})
        self._body = body
        self._building = building
        self._random = random
        self._seconds = seconds
        faults = replace(faults, lidar_sweep=SECTOR_BEAMS / BEAMS_PER_SECOND)
        mounting = int(random.integers(2**63))  # All sectors draw the same crooked mount from this.
        clockwise = np.split(LD19.angles, SECTORS)[::-1]
        self._sectors = [
            FittedSensor(LD19._replace(angles=angles), faults, np.random.default_rng(mounting))
            for angles in clockwise
        ]
        self._degrees = [-np.degrees(angles[::-1]) % 360 for angles in clockwise]
        self.start()

    def start(self) -> None:
        """Begin a new turn now, and forget the bytes that are not yet read."""
        self._began = self._seconds()
        self._sectors_read = self._bytes_read = 0
        self._unpacked = np.empty((0, 2))  # Degrees and metres of beams that fill no packet yet.
        self._packets = bytearray()

    def waiting(self) -> int:
        """Return how many bytes the lidar has sent by now that are not yet read.

        Any sectors that have begun since the last call are simulated first.
        """
        beams_taken = (self._seconds() - self._began) * BEAMS_PER_SECOND
        while self._sectors_read * SECTOR_BEAMS <= beams_taken:
            self._read_sector()
        # A packet is sent when its last beam has been taken.
        sent = math.floor((beams_taken - PACKET_BEAMS + 1) * PACKET_BYTES / PACKET_BEAMS)
        return max(sent - self._bytes_read, 0)

    def read_into(self, chunk: bytearray) -> None:
        """Fill `chunk` with the oldest bytes that are not yet read."""
        chunk[:] = self._packets[: len(chunk)]
        del self._packets[: len(chunk)]
        self._bytes_read += len(chunk)

    def _read_sector(self) -> None:
        """Simulate the next fifth of a turn, with noise, and append its beams as packets."""
        number = self._sectors_read % SECTORS
        self._sectors_read += 1
        ends = self._began + (self._sectors_read * SECTOR_BEAMS - 1) / BEAMS_PER_SECOND
        forward, turn = self._body.velocity
        seconds_left = ends - self._seconds()
        pose = advanced(self._body.pose, forward * seconds_left, turn * seconds_left)
        (ranges,) = self._sectors[number].read(
            self._building.scenery, np.array([pose]), np.array([[forward, turn]]), self._random
        )
        ranges += RANGE_NOISE_METRES * self._random.standard_normal(len(ranges), np.float32)

        kept = len(self._unpacked)
        beams = np.empty((kept + SECTOR_BEAMS, 2))
        beams[:kept] = self._unpacked
        beams[kept:, 0] = self._degrees[number]
        beams[kept:, 1] = ranges[::-1]
        self._packets += encode_ld19(beams, DEGREES_PER_SECOND, round(1000 * ends))
        self._unpacked = beams[len(beams) - len(beams) % PACKET_BEAMS :]
