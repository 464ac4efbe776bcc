"""ros://[NAMESPACE], as a pyserial port. pyserial finds this module by its name.

Behind it, the firmware's main loop runs on the host, on the clock of the robot's odometry.

A subclass of `BufferedPort` adds the robot's bytes to the buffer `_waiting`, from which the host
reads. The `_base` publishes velocities to the robot's wheels.
"""

from collections import deque
from typing import Any

from lexbridge.ports import BufferedPort
from lexbridge.ros import discovery
from lexbridge.ros.base import Base
from lexbridge.ros.board import RosBoard, ScanLidar
from lexbridge.ros.node import QUEUED_MESSAGES, Node
from lexbridge.ros.settings import RosSettings
from lexfirmware.loop import Firmware, SerialLine
from lexfirmware.wire import MASK

MAX_ODOMETRY_GAP_SECONDS = 0.5
"""If two odometry messages are further apart, the samples between them count as lost."""


class _Line(SerialLine):
    """The firmware's serial line, in memory. What it writes is appended to `to_host`."""

    def __init__(self, to_host: bytearray) -> None:
        self.commands = b""
        self.is_muted = False
        self._to_host = to_host

    def read(self) -> bytes:
        """Return the host's commands that have not been read yet."""
        commands, self.commands = self.commands, b""
        return commands

    def write(self, data: bytes | bytearray) -> int:
        """Pass the firmware's bytes to the host, or drop them while muted. Returns their count."""
        if not self.is_muted:
            self._to_host += data
        return len(data)


class Serial(BufferedPort):
    """A ROS robot's port. Opening it finds the robot, and `prepare_to_drive` lets it move."""

    def _connect(self) -> None:
        """Find the robot's odometry and lidar, and start a firmware loop that reads them."""
        settings = RosSettings.from_url(str(self.port))
        node = self._node = Node()
        try:
            self._odometry = discovery.follow_odometry(node, settings)
            scan = discovery.first_scan(node, settings)
            mount = discovery.lidar_mount(node, settings, scan, self._odometry.frame)
        except BaseException:
            node.close()
            raise
        lidar = self._lidar = ScanLidar(scan, mount, self._odometry, self._seconds)
        self._scans: deque[Any] = deque(maxlen=QUEUED_MESSAGES)
        topic = settings.topic(settings.scan)
        node.listen(topic, discovery.SCAN, self._scans.append, discovery.SCAN)
        self._base = Base(node, settings.topic(settings.cmd_vel), self._odometry)

        self._micros = self._next_step_micros = round(self._odometry.latest.seconds * 1e6)
        self._line = _Line(self._waiting)
        board = RosBoard(settings, self._odometry, lidar, self._seconds, self._base.steer)
        self._firmware = Firmware(board, self._line, lambda: self._micros & MASK)

    def prepare_to_drive(self) -> None:
        """Check, by a small turn on the spot, that the robot stops when commands cease."""
        self._base.prove_that_it_stops()
        self._listen(0)

    def _disconnect(self) -> None:
        """Stop the robot, and leave the ROS network."""
        try:
            self._base.stop()
        finally:
            self._node.close()

    def _send(self, data: bytes) -> None:
        """Have the firmware obey the host's commands, and publish the velocity that results."""
        self._listen(0)  # Or the time that has passed would count as silence after this command.
        self._line.commands += data
        self._step()
        self._base.repeat()

    def _listen(self, seconds: float) -> None:
        """Wait up to `seconds` for messages, and let the firmware catch up with the odometry.

        The scans that have come are handed to the lidar, and the present velocity is published
        again if that is due. The firmware's output is dropped during a long gap in the odometry.
        """
        self._node.spin(seconds)
        while self._scans:  # Only now, since after a pause they come ahead of their odometry.
            self._lidar.add(self._scans.popleft())
        while self._next_step_micros <= self._odometry.latest.seconds * 1e6:
            self._micros = self._next_step_micros
            before, after = self._odometry.around(self._seconds())
            self._line.is_muted = after.seconds - before.seconds > MAX_ODOMETRY_GAP_SECONDS
            self._step()
        self._line.is_muted = False
        self._base.repeat()

    def _step(self) -> None:
        """Run one step of the firmware, and note when it wants the next."""
        self._next_step_micros = self._micros + self._firmware.step()

    def _seconds(self) -> float:
        """Return the firmware's time, in seconds since the first odometry message."""
        return self._micros / 1e6
