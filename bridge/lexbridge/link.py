"""One robot: its stream of samples, its motors and its beacon.

There is no thread. The motors run only while the caller keeps calling `poll`, so a host that hangs
stops its robot.

An *effort* is the signed share of a motor's full power, from -1 to 1, and positive for forward. The
attribute `efforts` has the latest pair in thousandths, as they are sent. The *beacon* is an
infrared light that other robots can see. `Samples` is a batch of readings: their `times` in
seconds, (rows,), and their `values`, (rows, channels).
"""

import math
from contextlib import suppress
from typing import Self

import serial

from lexbridge.conversation import PATIENCE, Conversation, Sink
from lexbridge.conversation import BoardCrashError as BoardCrashError
from lexbridge.conversation import BoardResetError as BoardResetError
from lexbridge.conversation import LinkError as LinkError
from lexbridge.conversation import LinkLostError as LinkLostError
from lexbridge.decoder import Samples
from lexbridge.ports import close_gently, open_gently
from lexcore._utils.numbers import clipped
from lexcore.errors import LexcoreError
from lexfirmware import wire

DEFAULT_RATE = 50
"""Samples a second."""
KEEP_ALIVE_SECONDS = 0.1
"""The latest efforts are sent again this often, since the firmware stops its motors in silence."""
NO_POWER = "has no power for its motors: switch it on, and check its batteries"


class Link(Conversation):
    """A robot that has described itself, and stands still. Leaving a `with` block stops it.

    Its motors run only while you keep calling `poll`, so a host that hangs stops its robot.

    Parameters
    ----------
    port : str or serial.Serial
        A device, a pyserial URL, "sim://" for a virtual robot, or an open port.
    journal : callable, optional
        Is given every byte received, before anything else looks at it. A new `Decoder` makes the
        same samples of those bytes.
    patience : float
        Seconds for which the robot may leave a command unanswered.

    Attributes
    ----------
    description : Description
        The robot's `board`, `channels`, their `names`, and its `wheels`.
    decoder : Decoder
        Counts its frames, losses and seconds.
    powered : bool
        False while the robot says that its motors are switched off.

    Examples
    --------
    >>> from lexbridge.link import Link
    >>> with Link("sim://") as link:
    ...     link.start(rate=100)
    ...     link.drive(-0.3, 0.3)
    ...     while link.decoder.seconds < 1:
    ...         samples = link.poll()
    >>> link.description.names[:2], samples.values.shape[1]
    (['encoder_left', 'encoder_right'], 13)
    """

    def __init__(
        self, port: str | serial.Serial, journal: Sink | None = None, patience: float = PATIENCE
    ) -> None:
        self._stream_number = self._rate = 0
        self._is_prepared = False
        super().__init__(port, journal, patience)

    def __enter__(self) -> Self:
        """Return this link, which is already open."""
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the robot if it can be reached, and close the port."""
        self.close()

    def start(self, rate: int = DEFAULT_RATE) -> None:
        """Begin a stream of samples.

        Parameters
        ----------
        rate : int
            Samples a second, from 1 to 2,000.
        """
        if not 1 <= rate <= wire.MAX_RATE:
            raise LexcoreError(f"the rate must be 1 to {wire.MAX_RATE} frames a second, not {rate}")
        self._stream_number = self._stream_number % 255 + 1
        self._rate = rate
        self._command("start", wire.START, self._stream_number, rate)

    def stop(self) -> None:
        """Stop the motors, the beacon and the stream. `take` then gives the last samples."""
        self.efforts = (0, 0)
        self._rate = 0
        self._command("stop", wire.STOP)

    def prepare_to_drive(self) -> None:
        """Make any check that this kind of robot needs before it moves. `drive` calls this too.

        A robot under ROS turns a little on the spot, to show that it stops when commands cease.
        """
        getattr(self.port, "prepare_to_drive", lambda: None)()
        self._is_prepared = True

    def drive(self, left: float, right: float, wait: bool = True) -> None:
        """Set the motors' efforts. Motors that are switched off are a `LexcoreError`.

        Parameters
        ----------
        left, right : float
            Clipped to -1..1; positive is forward.
        wait : bool
            If false, this returns at once, and the keep-alive makes up for a lost command.
        """
        if not self.description.has_motors:
            raise LexcoreError(f"the robot on {self.name} has no motors")
        if math.isnan(left) or math.isnan(right):
            raise LexcoreError("a motor's effort is not a number")
        if not self._is_prepared and (left or right):
            self.prepare_to_drive()
        self.efforts = left_effort, right_effort = _thousandths(left), _thousandths(right)
        if wait:
            self._command("drive", wire.DRIVE, left_effort, right_effort)
        elif self.powered:
            self._send(wire.DRIVE, left_effort, right_effort)
        if not self.powered:
            self.efforts = (0, 0)
            if left or right:
                self.check_power()

    def check_power(self) -> None:
        """Raise a `LexcoreError` if the robot says that its motors are switched off."""
        if not self.powered:
            raise LexcoreError(f"the robot on {self.name} {NO_POWER}")

    def beacon(self, on: bool) -> None:
        """Switch the robot's infrared beacon.

        Parameters
        ----------
        on : bool
            True to light it, and False to put it out.
        """
        if not self.description.has_beacon:
            raise LexcoreError(f"the robot on {self.name} has no beacon")
        self._command("switch its beacon", wire.BEACON, int(on))

    def poll(self) -> Samples:
        """Listen for a moment, and keep the robot alive.

        Raises `LinkError` if the board is reset, crashes or goes away.

        Returns
        -------
        Samples
            Those not yet taken, perhaps none: `times`, `gap` and `reset` of shape (rows,), and
            `values` of shape (rows, channels). With a lidar, `scans` has the shape (rows, 360).
        """
        host_time, robot_time = self._last_sent_at
        if (
            self.clock() - host_time >= KEEP_ALIVE_SECONDS
            or self.decoder.seconds - robot_time >= KEEP_ALIVE_SECONDS
        ):
            self._send(wire.DRIVE if self.description.has_motors else wire.PING, *self.efforts)
        self._receive()
        since = self._unanswered_since
        if since is not None and self.clock() - since > self._patience:
            raise self._break_off(LinkLostError, "has stopped answering")
        return self.take()

    def take(self) -> Samples:
        """Return the `Samples` that have arrived since the last call, without reading the port.

        The batch may have no rows. Samples that came before a `LinkError` can still be taken.
        """
        waiting, self._waiting = self._waiting, []
        return Samples.join(waiting) if waiting else Samples.none(len(self.description.channels))

    def resume(self) -> None:
        """After a `LinkError`, try once to reach the robot and go on with its stream, if any.

        The motors stay stopped. Raises `LinkError` again if the robot is still away.
        """
        if not self.port.is_open:
            try:
                open_gently(self.port)
            except OSError as error:
                raise self._break_off(LinkLostError, "is still unplugged") from error
        self._unanswered_since = None
        with suppress(BoardResetError):
            if self._handshake_done:
                moves = self.description.has_motors
                self._command("go on", wire.DRIVE if moves else wire.PING)
                if self._rate:  # In case it was this command that got lost.
                    self._command("start", wire.START, self._stream_number, self._rate)
        if not self._handshake_done:
            self._shake_hands()
            if self._rate:
                self.start(self._rate)
        self._lost = False

    def close(self) -> None:
        """Stop the robot if it can be reached, and close the port."""
        try:
            if self.port.is_open:
                with suppress(LinkError):
                    if self._lost:
                        self._send(wire.STOP)
                    else:
                        self.stop()
        finally:
            close_gently(self.port)


def _thousandths(effort: float) -> int:
    """Convert a motor's effort, clipped to -1..1, to the wire's integer from -1000 to 1000."""
    return round(clipped(effort, -1.0, 1.0) * wire.FULL_EFFORT)
