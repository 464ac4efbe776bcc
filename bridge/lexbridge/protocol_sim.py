"""sim://, as a pyserial port. pyserial finds this module by its name."""

import math
import time
from typing import TYPE_CHECKING, Any

from serial import PortNotOpenError, SerialException
from serial.serialutil import SerialBase

from lexbridge.virtual.air import Air
from lexbridge.virtual.robot import Cable, VirtualRobot, alone
from lexbridge.virtual.settings import VirtualSettings

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

MIN_READ_SECONDS = 0.05
"""Seconds of the robot's time that pass in the shortest read."""
REOPEN_SECONDS = 0.25
"""The robot's time that passes in each attempt to open a port whose cable is out."""


class Serial(SerialBase):
    """A virtual robot's pyserial port. The robot's time passes while the host reads.

    Parameters
    ----------
    *args, **options
        As for `serial.Serial`, with a sim:// address as the port.
    robot : VirtualRobot, optional
        One of your own `Scene`, in place of an address.

    Examples
    --------
    >>> from lexbridge.link import Link
    >>> from lexbridge.protocol_sim import Serial
    >>> with Link(Serial("sim://xrp", timeout=0.05)) as link:
    ...     print(link.description.board)
    virtual xrp
    """

    robot: VirtualRobot

    def __init__(self, *args: Any, robot: VirtualRobot | None = None, **options: Any) -> None:
        self._read_until = 0.0
        """The robot's time, in seconds, up to which this port has waited."""
        self._epoch: float | None = None
        """The host's monotonic time at the robot's time zero. None unless it runs in real time."""
        if robot:
            self.robot = robot
            options = {"port": "sim://", "timeout": MIN_READ_SECONDS} | options
        super().__init__(*args, **options)

    def open(self) -> None:
        """Make the robot that the address describes, if there is none yet, and connect to it."""
        if not hasattr(self, "robot"):
            self.robot = alone(VirtualSettings.from_url(str(self.port)))
        if self.robot.settings.realtime and self._epoch is None:
            self.prefer_real_time()
        if not self.robot.cable.plugged:
            self._advance(REOPEN_SECONDS)
            raise SerialException("the virtual cable is out")
        self.is_open = True

    def close(self) -> None:
        """Close the port. The robot is kept, so that the port can be opened again."""
        self.is_open = False

    def prefer_real_time(self) -> None:
        """Make the simulation run at the pace of the wall clock from now on.

        Nothing changes if the robot's address says `realtime=false`.
        """
        if self.robot.settings.realtime is not False:
            self._epoch = time.monotonic() - self.clock()

    def clock(self) -> float:
        """Return the simulation's time, in seconds since the scene began."""
        return self.robot.scene.seconds

    def read(self, size: int = 1) -> bytes:
        """Simulate until `size` bytes have come or the timeout is up, and return up to so many."""
        deadline = self._read_until + (math.inf if self.timeout is None else self.timeout)
        while self.in_waiting < size:
            self._advance(MIN_READ_SECONDS)
            if self._read_until >= deadline - 1e-9:
                break
        return self._cable().receive(size)

    def write(self, data: "ReadableBuffer") -> int:
        """Send all of `data` to the robot, and return its length in bytes."""
        self._cable().send(sent := bytes(data))
        return len(sent)

    @property
    def in_waiting(self) -> int:
        """The number of bytes that have arrived and are not yet read."""
        return len(self._cable().waiting)

    def reset_input_buffer(self) -> None:
        """Discard the bytes that are not yet read."""
        self.robot.cable.waiting.clear()

    def _advance(self, seconds: float) -> None:
        """Let `seconds` of the simulation pass, sleeping meanwhile if it runs in real time.

        Robots in one scene share a clock, so time that another port's read has let pass already is
        not waited for again.
        """
        scene = self.robot.scene
        self._read_until += seconds
        if self._read_until < scene.seconds:
            self._read_until = scene.seconds
        if self._epoch is not None:
            time.sleep(max(self._epoch + self._read_until - time.monotonic(), 0))
            self._read_until = max(self._read_until, time.monotonic() - self._epoch)
        scene.run_until(self._read_until)

    def _cable(self) -> Cable | Air:
        """Return the robot's cable or radio link, or fail as a closed or unplugged port does."""
        if not self.is_open:
            raise PortNotOpenError
        cable = self.robot.cable
        if not cable.plugged:
            raise SerialException("the virtual cable was pulled")
        return cable

    def _ignore(self) -> None:
        """Do nothing: the virtual line has no output buffer, baud rate or modem signals to set."""

    reset_output_buffer = _reconfigure_port = _update_dtr_state = _update_rts_state = _ignore
