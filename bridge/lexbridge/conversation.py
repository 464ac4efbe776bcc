"""What lies under a `Link`: the handshake, numbered commands and their replies, and breakdowns.

A port with a method `clock()` keeps its own time, in seconds, which each `read` must move on: every
timeout here is then counted in that time.

The module `wire` defines the bytes that pass between host and board. A command is one of its codes
with two integers, `first` and `second`: for DRIVE they are the left and right motors' efforts, and
for START the stream's number and its samples a second. An *effort* is the signed share of a motor's
full power, here in thousandths: from -1000 to 1000, and positive for forward. A description is the
board's list of its sensors and wheels. The REPL is MicroPython's prompt.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress

import serial

from lexbridge.console import Console
from lexbridge.decoder import Decoder, Samples
from lexbridge.description import Description
from lexbridge.ports import close_gently, open_port
from lexcore.errors import LexcoreError
from lexfirmware import wire

RETRY_SECONDS = 0.25
"""How long a command waits for its reply before it is sent again."""
PATIENCE = 3.0
"""Seconds for which a robot may leave a command unanswered, by default."""
BOOT_PATIENCE = 20.0
"""Seconds allowed for the handshake. Pololu's menu waits 6.7 s before the firmware is compiled."""
READ_BYTES = 1 << 16

LEAVE_RAW_REPL = b"\x02"
LAUNCH = b"\rimport lexfirmware.start; lexfirmware.start.main()\r"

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


class Conversation:
    """Exchanges commands and replies with one robot. Making one does the handshake.

    `port` is a device, a pyserial URL or an open port. `journal`, if given, is called with every
    byte received. `patience` is the seconds for which a command may go unanswered.
    """

    def __init__(self, port: str | serial.Serial, journal: Sink | None, patience: float) -> None:
        self.decoder = Decoder()
        self.console = Console()
        self.port = open_port(port) if isinstance(port, str) else port
        self.name = port if isinstance(port, str) else str(port.name)
        self.clock: Callable[[], float] = getattr(self.port, "clock", time.monotonic)
        self._journal = journal
        self._patience = patience
        self._waiting: list[Samples] = []
        self._statuses: dict[int, int] = {}  # The reply to each command, by the command's number.
        self._commands: dict[int, int] = {}  # The code of each command, by its number.
        self.powered = True
        self._number = 0
        self.efforts = (0, 0)
        """The left and right motor efforts that were last asked for, in thousandths of full."""
        self._handshake_done = self._lost = False
        self._last_sent_at = (-math.inf, 0.0)  # Seconds by `clock`, and by the robot's samples.
        self._unanswered_since: float | None = None
        try:
            self.description = self._shake_hands()
        except BaseException:
            close_gently(self.port)
            raise

    def _shake_hands(self) -> Description:
        """Ask until the robot describes itself, and return that description.

        A board that idles at its REPL is told to start the firmware first. A firmware that cannot
        start raises `BoardCrashError`, and a board that has none or stays silent raises
        `LinkLostError`.
        """
        known = self.decoder.descriptions  # How many have arrived before.
        launched = False
        self.console.at_prompt = False
        self.console.crash = None
        deadline = self.clock() + max(BOOT_PATIENCE, self._patience)
        retry = RETRY_SECONDS
        while self.clock() < deadline:
            if self.console.at_prompt and not launched:
                self.console.crash = None
                launched = True
                self._write(LAUNCH)
            self._send(wire.DESCRIBE)
            again = min(self.clock() + retry, deadline)
            while self.clock() < again and self.decoder.descriptions == known:
                self._read()
            if self.decoder.description and self.decoder.descriptions > known:
                self._handshake_done = True
                self.console.crash = None
                return self.decoder.description
            if launched and self.console.crash:
                break
            if not launched:
                self._write(LEAVE_RAW_REPL)
            retry = min(2 * retry, self._patience / 3)  # A long description takes its time.
        crash = self.console.crash
        if crash and "no module named 'lexfirmware" not in crash:
            raise self._break_off(BoardCrashError, f"cannot start: {crash}")
        state = "has no lexcore firmware" if crash else "does not answer"
        raise self._break_off(LinkLostError, f"{state}; switch it on, and run lexbridge flash")

    def _command(self, what: str, command: int, first: int = 0, second: int = 0) -> None:
        """Send a command again and again until the robot accepts it, or raise an error.

        `command` is a code from `wire`, and `first` and `second` are its arguments. `what` is a
        verb for the error message, as in "the robot refused to start".
        """
        deadline = self.clock() + self._patience
        numbers = []
        while self.clock() < deadline:
            numbers.append(self._send(command, first, second))
            again = self.clock() + RETRY_SECONDS * self._patience / PATIENCE
            while self.clock() < again:
                self._receive()
                statuses = {self._statuses.get(number) for number in numbers}
                if statuses & {wire.OK, wire.UNPOWERED}:
                    return
                if wire.REFUSED in statuses:
                    raise LexcoreError(f"the robot on {self.name} refused to {what}")
        raise self._break_off(LinkLostError, "has stopped answering")

    def _send(self, command: int, first: int = 0, second: int = 0) -> int:
        """Send a `wire` command with its two arguments once, and return its number, 1 to 255."""
        self._number = self._number % 255 + 1
        self._statuses.pop(self._number, None)
        self._commands[self._number] = command
        self._last_sent_at = (self.clock(), self.decoder.seconds)
        if self._unanswered_since is None:
            self._unanswered_since = self._last_sent_at[0]
        self._write(wire.encode_command(self._number, command, first, second))
        return self._number

    def _write(self, data: bytes) -> None:
        """Write bytes to the port. A port that fails raises `LinkLostError`."""
        try:
            self.port.write(data)
        except OSError as error:
            raise self._unplugged(error) from error

    def _receive(self) -> None:
        """Read the port once, and raise a `LinkError` if the board has been reset or crashed."""
        was_reset = self._read()
        if was_reset:
            self._handshake_done = False
            raise self._break_off(BoardResetError, "was reset; check its battery")
        if self.console.crash:
            self._handshake_done = False
            raise self._break_off(BoardCrashError, f"crashed: {self.console.crash}")

    def _read(self) -> bool:
        """Read the port once, and store the samples, replies and text that have arrived.

        Returns True if the board's latest reply says that it has just started up.
        """
        try:
            received = self.port.read(READ_BYTES)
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
        if not replies:
            return False
        self._unanswered_since = None
        for number, status in replies:
            self._statuses[number] = status
            if self._commands.get(number) == wire.DRIVE:
                self.powered = status != wire.UNPOWERED
            if status == wire.UNPOWERED:  # Or repeated efforts would start it when switched on.
                self.efforts = (0, 0)
        return replies[-1][1] == wire.FRESH

    def _unplugged(self, error: OSError) -> LinkError:
        """Close a port that has failed with `error`, and return the `LinkError` to raise."""
        with suppress(OSError):
            # While it is held, the board would come back under another name.
            close_gently(self.port)
        return self._break_off(LinkLostError, f"was disconnected ({error})")

    def _break_off(self, kind: type[LinkError], what: str) -> LinkError:
        """Mark the link as lost, zero the efforts, and return an error of the class `kind`.

        `what` ends the error's sentence, as in "the robot on COM3 has stopped answering".
        """
        self.efforts = (0, 0)
        self._lost = True
        return kind(f"the robot on {self.name} {what}")
