"""A ROS robot as the firmware's board: odometry for encoders, and a velocity for motors.

So the firmware's own main loop, run on the host, makes the same frames of it as of any robot, and
journals, recovery and replays need to know nothing of ROS.

A `scan` is a ROS LaserScan message, with `ranges` in metres and angles in radians. `odometry`
gives, for any recent time in seconds, the metres that the robot has driven and the radians that it
has turned. `settings` has the robot's `width` in metres and its top `speed` in metres a second.

An *effort* is the signed share of a motor's full power, in thousandths: from -1000 to 1000, and
positive for forward. A ROS robot takes velocities, so here it stands for that share of the top
speed.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lexbridge.lidars import laser_scan
from lexbridge.ros.beam_order import BeamOrder
from lexbridge.ros.odometry import Odometry
from lexbridge.ros.settings import RosSettings
from lexcore._utils.arrays import Floats
from lexcore.io.logs.scans import MAX_BEAMS, mark_ros_readings
from lexcore.io.logs.tf import planar, stamp_of
from lexcore.io.robot import STEERING_RESERVE, TRACK_SHARE
from lexfirmware import wire
from lexfirmware.board import Board, Lidar, Wheels, pair

COUNTS_PER_METRE = 10_000
USUAL_REACH_METRES = 12.0
KEPT_PACKETS = 1000


@dataclass(frozen=True)
class TimingConfig:
    """How far the times in a LaserScan are believed."""

    max_offset_seconds: float = 0.5  # A first scan further from the odometry has another clock.
    max_odometry_lag_seconds: float = 0.1  # The odometry may be this much older than a new scan.
    max_sweep_seconds: float = 0.5  # A scan that claims to have taken longer has no true timing.


TIMING = TimingConfig()


class ScanLidar(Lidar):
    """Turns a ROS lidar's LaserScan messages into the packets that the firmware passes on.

    `first` is one such message, and `mount` is the lidar's 4×4 pose on the robot. `clock` gives the
    firmware's time in seconds.
    """

    def __init__(
        self, first: Any, mount: Floats, odometry: Odometry, clock: Callable[[], float]
    ) -> None:
        reach = float(first.range_max)
        self._mount = planar(mount[np.newaxis])[0].round(5)
        facts = {
            "model": "laserscan",
            "mount": self._mount.tolist(),
            "upside_down": bool(mount[2, 2] < 0),
            "reach": round(reach, 3) if 0 < reach < math.inf else USUAL_REACH_METRES,
            "nearest": 0.0,  # Each scan has its own range_min.
        }
        super().__init__(facts)
        self._odometry = odometry
        self._clock = clock
        self._order = BeamOrder()
        self._shares_clock: bool | None = None
        self._packets: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=KEPT_PACKETS)

    def add(self, scan: Any) -> None:
        """Give each beam of a LaserScan its time, and queue the beams in packets, oldest first.

        A scan with fewer than two beams or too many, or with angles that are not finite, is
        dropped.
        """
        count = len(scan.ranges)
        if not 1 < count <= MAX_BEAMS:
            return
        step = scan.angle_increment or (scan.angle_max - scan.angle_min) / (count - 1)
        angles = scan.angle_min + step * np.arange(count)
        readings = np.array([scan.ranges], np.float32)
        mark_ros_readings(readings, np.array([scan.range_min]), np.array([scan.range_max]))
        metres = readings[0]
        if not np.isfinite(angles).all():
            return

        began, seconds = self._timing(scan)
        self._order.watch(metres, self._beam_poses(angles), self._odometry.at(began), seconds)
        times = began + seconds * self._order.shares(count)
        oldest_first = np.argsort(times, kind="stable")
        for start in range(0, count, laser_scan.BEAMS):
            beams = oldest_first[start : start + laser_scan.BEAMS]
            self._packets.append((-np.degrees(angles[beams]), metres[beams], times[beams]))

    def _timing(self, scan: Any) -> tuple[float, float]:
        """Return when a scan began, in seconds on the odometry's clock, and how long it took."""
        seconds = abs(scan.time_increment) * len(scan.ranges)
        if not seconds < TIMING.max_sweep_seconds:
            seconds = 0.0
        began = self._odometry.seconds_of(stamp_of(scan))
        # Some drivers stamp the end of the sweep, but no beam was taken after its scan arrived.
        age = self._odometry.latest.seconds - (began + seconds)
        if self._shares_clock is None:
            self._shares_clock = abs(age) < TIMING.max_offset_seconds
        if age < -TIMING.max_odometry_lag_seconds or not self._shares_clock:
            began += age
        return began, seconds

    def _beam_poses(self, angles: Floats) -> Floats:
        """Return the beams' poses on the robot, from their `angles`, (beams,), in radians.

        The angles are the scan's own. The result is (beams, 3): x and y in metres, and the
        direction in radians to the left of ahead.
        """
        beams = np.tile(self._mount, (len(angles), 1))
        beams[:, 2] += -angles if self.facts["upside_down"] else angles
        return beams

    def start(self) -> None:
        """Forget the packets that are queued."""
        self._packets.clear()

    def waiting(self) -> int:
        """Return the bytes that can be read now: those of one packet, or none."""
        return wire.CHUNK_SIZE if self._packets else 0

    def read_into(self, chunk: bytearray) -> None:
        """Fill `chunk` with the oldest packet, with its beams' ages as they are now."""
        degrees, metres, times = self._packets.popleft()
        chunk[:] = laser_scan.packet(degrees, metres, self._clock() - times)


class RosBoard(Board):
    """Presents a ROS robot as a board with two encoders, two motors and a lidar.

    `clock` gives the seconds at which to read the odometry. `steer` is called with each velocity,
    as metres a second forward and radians a second to the left.
    """

    def __init__(
        self,
        settings: RosSettings,
        odometry: Odometry,
        lidar: ScanLidar,
        clock: Callable[[], float],
        steer: Callable[[float, float], None],
    ) -> None:
        # These are the wheels from which lexcore works out the given width and speed.
        self._track = TRACK_SHARE * settings.width
        self._top_speed = settings.speed / (1 - STEERING_RESERVE)
        wheels = Wheels(1 / math.pi, self._track, COUNTS_PER_METRE, self._top_speed)
        super().__init__("ROS 2", pair("encoder", "encoder"), wheels, has_motors=True, lidar=lidar)
        self.holds_speed = True
        self._odometry = odometry
        self._clock = clock
        self._steer = steer

    def read(self, values: list[int]) -> None:
        """Set the first two `values` to the left and right counts that the odometry implies."""
        _, forward, turn = self._odometry.at(self._clock())
        values[0] = round((forward - turn * self._track / 2) * COUNTS_PER_METRE)
        values[1] = round((forward + turn * self._track / 2) * COUNTS_PER_METRE)

    def drive(self, left: int, right: int) -> None:
        """Convert the `left` and `right` efforts, -1000 to 1000, to a velocity for `steer`."""
        speed = self._top_speed / wire.FULL_EFFORT
        self._steer((left + right) / 2 * speed, (right - left) * speed / self._track)
