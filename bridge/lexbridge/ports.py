"""Serial ports: finding likely boards, and opening one."""

import errno
import os
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import serial
from serial.serialutil import SerialBase

from lexcore.errors import LexcoreError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

BAUD = 115_200
READ_SECONDS = 0.02
WRITE_SECONDS = 3.0
"""A write's timeout. It is long, since pyserial counts a pause of this program against it."""
WINDOWS = os.name == "nt"

MAKERS = {
    0x2E8A: "Raspberry Pi Pico, or another RP2 board",
    0x1B4F: "SparkFun board, such as an XRP",
    0x1FFB: "Pololu robot",
    0x303A: "ESP32",
    0xF055: "MicroPython board",
    0x10C4: "CP210x serial adapter, as on an ESP32",
    0x1A86: "CH340 serial adapter, as on an ESP32",
    0x0403: "FTDI serial adapter, as on an ESP32",
}
"""The kind of board that each USB vendor number suggests."""

# pyserial then finds NAME:// in lexbridge.protocol_NAME.
serial.protocol_handler_packages.append("lexbridge")


class BufferedPort(SerialBase):
    """A pyserial port for a link that is no cable, such as Wi-Fi or ROS.

    A subclass supplies `_connect`, `_disconnect`, `_listen` and `_send`.
    """

    def open(self) -> None:
        """Connect to the robot, with an empty input buffer."""
        self._waiting = bytearray()
        self._connect()
        self.is_open = True

    def close(self) -> None:
        """Disconnect from the robot, if the port is open."""
        was_open = self.is_open
        self.is_open = False
        if was_open:
            self._disconnect()

    def read(self, size: int = 1) -> bytes:
        """Return up to `size` bytes. Unlike a cable's port, it returns as soon as any have come."""
        if not self.in_waiting:
            self._listen(READ_SECONDS if self.timeout is None else self.timeout)
        data = bytes(self._waiting[:size])
        del self._waiting[:size]
        return data

    def write(self, data: "ReadableBuffer") -> int:
        """Send all of `data` to the robot, and return its length in bytes."""
        if not self.is_open:
            raise serial.PortNotOpenError
        self._send(sent := bytes(data))
        return len(sent)

    @property
    def in_waiting(self) -> int:
        """The number of bytes that have arrived and are not yet read."""
        if not self.is_open:
            raise serial.PortNotOpenError
        self._listen(0)
        return len(self._waiting)

    def reset_input_buffer(self) -> None:
        """Discard the bytes that are not yet read."""
        self._waiting.clear()

    def _connect(self) -> None:
        """Connect to the robot at the address `self.port`. A subclass implements this."""
        raise NotImplementedError

    def _disconnect(self) -> None:
        """Release whatever `_connect` has opened."""
        raise NotImplementedError

    def _listen(self, seconds: float) -> None:
        """Wait up to `seconds` for the robot's bytes, and add them to `_waiting`."""
        raise NotImplementedError

    def _send(self, data: bytes) -> None:
        """Pass the host's bytes on to the robot."""
        raise NotImplementedError

    def _ignore(self) -> None:
        """Do nothing: this link has no output buffer, baud rate or modem signals to set."""

    reset_output_buffer = _reconfigure_port = _update_dtr_state = _update_rts_state = _ignore


class ListedPort(NamedTuple):
    """A serial port of this computer, with its device's name and its USB product's name."""

    device: str
    board: str | None
    """What its USB vendor suggests; None if that is no known maker of boards."""
    product: str


def list_ports() -> list[ListedPort]:
    """Return all serial ports of this computer, with those that are likely to be boards first."""
    from serial.tools.list_ports import comports  # Only this needs the system's device libraries.

    ports = [ListedPort(p.device, MAKERS.get(p.vid or 0), p.product or "") for p in comports()]
    return sorted(ports, key=lambda port: (port.board is None, port.device))


def open_port(url: str) -> serial.Serial:
    """Open the device or pyserial address `url` for this program alone, and return the port.

    A failure raises a `LexcoreError` that says why, and what to do.
    """
    try:
        port = serial.serial_for_url(
            url,
            BAUD,
            timeout=READ_SECONDS,
            write_timeout=write_timeout(url),
            exclusive=True,
            do_not_open=True,
        )
        open_gently(port)
    except LexcoreError:
        raise
    except (OSError, ValueError) as error:
        raise LexcoreError(f"cannot open {url}: {_cause(error)}") from error
    return port


def write_timeout(url: str, patience: float = 0.0) -> float | None:
    """Return the timeout in seconds for writes to the port at `url`.

    It is `WRITE_SECONDS`, or `patience` seconds if that is longer. It is None for a remote port, on
    which pyserial refuses to set a timeout.
    """
    return None if url.startswith("rfc2217:") else max(patience, WRITE_SECONDS)


def open_gently(port: serial.Serial) -> None:
    """Open a port with its DTR and RTS signals set in an order that does not reset the board.

    A USB board sends only while DTR is set, and an ESP32 is reset by RTS without DTR. Unix changes
    both at once, but Windows would set RTS first, and clear it last.
    """
    port.dtr = port.rts = not WINDOWS
    port.open()
    if WINDOWS:
        port.dtr = True
        port.rts = True


def close_gently(port: serial.Serial) -> None:
    """Close a port without resetting an ESP32, by clearing the RTS signal before DTR."""
    if WINDOWS:
        with suppress(OSError):  # It may have been unplugged.
            port.rts = False
            port.dtr = False
    port.close()


def _cause(error: Exception) -> str:
    """Say why a port could not be opened, and what the user can do about it."""
    number = getattr(error, "errno", None)
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):  # On Windows.
        return "the port is busy; close the program that has it, such as Thonny or mpremote"
    if number in (errno.EACCES, errno.EPERM):
        return (
            "permission denied; join the port's group (sudo usermod -aG dialout $USER; "
            "uucp on Arch), then log in again"
        )
    if number == errno.ENOENT or "FileNotFoundError" in str(error):
        return "there is no such port; check the cable, and see lexbridge ports"
    if "Could not configure port" in str(error) or number == errno.EISDIR:
        return "it is not a serial port; see lexbridge ports"
    return str(error)
