"""The conversation with one robot: handshake, acknowledged commands, keep-alive and samples.

There is no thread. The motors run only while the caller keeps calling `poll`, so a host that hangs
stops its robot. A port with a method `clock()` keeps its own time, in seconds, which each `read`
must move on: every timeout here is then counted in that time.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import serial

from lexbridge.console import Console
from lexbridge.decoder import Decoder, Samples
from lexbridge.description import Description
from lexbridge.ports import close_gently, open_gently, open_port
from lexcore.errors import LexcoreError
from lexfirmware import wire

DEFAULT_RATE = 50
KEEP_ALIVE = 0.1  # Seconds, like the next three.
RETRY = 0.25
PATIENCE = 3.0
BOOT_PATIENCE = 20.0  # Pololu's menu waits 6.7 s, and only then is the firmware compiled.
READ_SIZE = 1 << 16

LEAVE_RAW_REPL = b"\x02"
LAUNCH = b"\rimport lexfirmware.start; lexfirmware.start.main()\r"
UNPOWERED = "has no power for its motors: switch it on, and check its batteries"

Sink = Callable[[bytes], object]


class LinkError(LexcoreError):
    """The conversation broke off. `Link.resume` tries to take it up again.

    Examples
    --------
    >>> from lexbridge.link import Link, LinkError
    >>> with Link("sim://?reset=1") as link:
    ...     link.start()
    ...     try:
    ...         while link.decoder.seconds < 2:
    ...             samples = link.poll()
    ...     except LinkError as error:
    ...         print(error)
    ...         link.resume()
    the robot on sim://?reset=1 was reset; check its battery
    """


class LinkLostError(LinkError):
    """The port has gone, or the robot no longer answers."""


class BoardResetError(LinkError):
    """The board started afresh. It stands still, and sends no samples."""


class BoardCrashError(LinkError):
    """The firmware ended with a traceback, which has been logged."""


class Link:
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
        self.decoder = Decoder()
        self.decoder.feed(b"")  # Compiles its kernels now, while no robot is waiting.
        self.console = Console()
        self.port = open_port(port) if isinstance(port, str) else port
        self.name = port if isinstance(port, str) else str(port.name)
        self.clock: Callable[[], float] = getattr(self.port, "clock", time.monotonic)
        self._journal = journal
        self._patience = patience
        self._waiting: list[Samples] = []
        self._statuses: dict[int, int] = {}
        self._commands: dict[int, int] = {}
        self.powered = True
        self._number = self._run = self._rate = 0
        self.efforts = (0, 0)
        """The latest that were asked for, in thousandths."""
        self._greeted = self._lost = False
        self._spoke = (-math.inf, 0.0)  # By this clock, and by the robot's.
        self._unanswered_since: float | None = None
        try:
            self.description = self._shake_hands()
        except BaseException:
            close_gently(self.port)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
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
        self._run, self._rate = self._run % 255 + 1, rate
        self._command("start", wire.START, self._run, rate)

    def stop(self) -> None:
        """Stop the motors, the beacon and the stream. `take` then gives the last samples."""
        self.efforts, self._rate = (0, 0), 0
        self._command("stop", wire.STOP)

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
        self.efforts = (_thousandths(left), _thousandths(right))
        if wait:
            self._command("drive", wire.DRIVE, *self.efforts)
        elif self.powered:
            self._send(wire.DRIVE, *self.efforts)
        if not self.powered:
            self.efforts = (0, 0)
            if left or right:
                raise LexcoreError(f"the robot on {self.name} {UNPOWERED}")

    def beacon(self, on: bool) -> None:
        """Switch the robot's infrared beacon.

        Parameters
        ----------
        on : bool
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
            `values` of shape (rows, channels).
        """
        host_time, robot_time = self._spoke
        if max(self.clock() - host_time, self.decoder.seconds - robot_time) >= KEEP_ALIVE:
            self._send(wire.DRIVE if self.description.has_motors else wire.PING, *self.efforts)
        self._receive()
        since = self._unanswered_since
        if since is not None and self.clock() - since > self._patience:
            raise self._broken(LinkLostError, "has stopped answering")
        return self.take()

    def take(self) -> Samples:
        """The samples not yet taken, without touching the port. None is lost to an error."""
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
                raise self._broken(LinkLostError, "is still unplugged") from error
        self._unanswered_since = None
        with suppress(BoardResetError):
            if self._greeted:
                moves = self.description.has_motors
                self._command("go on", wire.DRIVE if moves else wire.PING)
                if self._rate:  # In case it was this command that got lost.
                    self._command("start", wire.START, self._run, self._rate)
        if not self._greeted:
            self._shake_hands()
            if self._rate:
                self.start(self._rate)
        self._lost = False

    def close(self) -> None:
        """Stop the robot if it can be reached, and close the port."""
        try:
            if self.port.is_open:
                with suppress(LinkError):
                    self._send(wire.STOP) if self._lost else self.stop()
        finally:
            close_gently(self.port)

    def _shake_hands(self) -> Description:
        """Ask until the robot describes itself. A board idling at its REPL is started first."""
        known, launched = self.decoder.descriptions, False
        self.console.at_prompt, self.console.crash = False, None
        deadline = self.clock() + max(BOOT_PATIENCE, self._patience)
        retry = RETRY
        while self.clock() < deadline:
            if self.console.at_prompt and not launched:
                self.console.crash, launched = None, True
                self._write(LAUNCH)
            self._send(wire.DESCRIBE)
            again = min(self.clock() + retry, deadline)
            while self.clock() < again and self.decoder.descriptions == known:
                self._read()
            if self.decoder.description and self.decoder.descriptions > known:
                self._greeted, self.console.crash = True, None
                return self.decoder.description
            if launched and self.console.crash:
                break
            if not launched:
                self._write(LEAVE_RAW_REPL)
            retry = min(2 * retry, self._patience / 3)  # A long description takes its time.
        crash = self.console.crash
        if crash and "no module named 'lexfirmware" not in crash:
            raise self._broken(BoardCrashError, f"cannot start: {crash}")
        state = "has no lexcore firmware" if crash else "does not answer"
        raise self._broken(LinkLostError, f"{state}; switch it on, and run lexbridge flash")

    def _command(self, what: str, command: int, first: int = 0, second: int = 0) -> None:
        deadline = self.clock() + self._patience
        numbers = []
        while self.clock() < deadline:
            numbers.append(self._send(command, first, second))
            again = self.clock() + RETRY * self._patience / PATIENCE
            while self.clock() < again:
                self._receive()
                statuses = {self._statuses.get(number) for number in numbers}
                if statuses & {wire.OK, wire.UNPOWERED}:
                    return
                if wire.REFUSED in statuses:
                    raise LexcoreError(f"the robot on {self.name} refused to {what}")
        raise self._broken(LinkLostError, "has stopped answering")

    def _send(self, command: int, first: int = 0, second: int = 0) -> int:
        self._number = self._number % 255 + 1
        self._statuses.pop(self._number, None)
        self._commands[self._number] = command
        self._spoke = (self.clock(), self.decoder.seconds)
        if self._unanswered_since is None:
            self._unanswered_since = self._spoke[0]
        self._write(wire.encode_command(self._number, command, first, second))
        return self._number

    def _write(self, data: bytes) -> None:
        try:
            self.port.write(data)
        except OSError as error:
            raise self._unplugged(error) from error

    def _receive(self) -> None:
        if self._read():
            self._greeted = False
            raise self._broken(BoardResetError, "was reset; check its battery")
        if self.console.crash:
            self._greeted = False
            raise self._broken(BoardCrashError, f"crashed: {self.console.crash}")

    def _read(self) -> bool:
        """Take in what arrives. True if the board says that it has started afresh."""
        try:
            received = self.port.read(READ_SIZE)
        except OSError as error:
            raise self._unplugged(error) from error
        if not received:
            return False
        if self._journal:
            self._journal(received)
        samples, replies, stray = self.decoder.feed(received)
        if len(samples.times):
            self._waiting.append(samples)
        if stray:
            self.console.feed(stray)
        if not len(replies):
            return False
        self._unanswered_since = None
        for number, status in replies.tolist():
            self._statuses[number] = status
            if self._commands.get(number) == wire.DRIVE:
                self.powered = status != wire.UNPOWERED
            if status == wire.UNPOWERED:  # Or the keep-alive would start it at the switch.
                self.efforts = (0, 0)
        return bool(replies[-1, 1] == wire.FRESH)

    def _unplugged(self, error: OSError) -> LinkError:
        with suppress(OSError):
            # While it is held, the board would come back under another name.
            close_gently(self.port)
        return self._broken(LinkLostError, f"was disconnected ({error})")

    def _broken(self, kind: type[LinkError], what: str) -> LinkError:
        self.efforts, self._lost = (0, 0), True
        return kind(f"the robot on {self.name} {what}")


def _thousandths(effort: float) -> int:
    return round(max(-1.0, min(1.0, effort)) * wire.FULL_EFFORT)
