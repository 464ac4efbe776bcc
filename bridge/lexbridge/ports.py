"""Serial ports: finding likely boards, and opening one."""

import errno
import os
from contextlib import suppress
from typing import NamedTuple

import serial

from lexcore.errors import LexcoreError

BAUD = 115_200
READ_SECONDS = 0.02
WRITE_SECONDS = 3.0
"""pyserial counts a pause of this program against a write, even one that has succeeded."""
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

# pyserial then finds sim:// in lexbridge.protocol_sim.
serial.protocol_handler_packages.append("lexbridge")


class ListedPort(NamedTuple):
    device: str
    board: str | None
    """What its USB vendor suggests; None if that is no known maker of boards."""
    product: str


def list_ports() -> list[ListedPort]:
    """All serial ports, with likely boards first."""
    from serial.tools.list_ports import comports  # Only this needs the system's device libraries.

    ports = [ListedPort(p.device, MAKERS.get(p.vid or 0), p.product or "") for p in comports()]
    return sorted(ports, key=lambda port: (port.board is None, port.device))


def open_port(url: str) -> serial.Serial:
    """Open a device or pyserial URL for this program alone, or say why not and what to do."""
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
    """pyserial refuses to set one on a remote port."""
    return None if url.startswith("rfc2217:") else max(patience, WRITE_SECONDS)


def open_gently(port: serial.Serial) -> None:
    """A USB board sends only while DTR is set, and an ESP32 is reset by RTS without DTR.

    Unix changes both at once, but Windows would set RTS first, and clear it last.
    """
    port.dtr = port.rts = not WINDOWS
    port.open()
    if WINDOWS:
        port.dtr = True
        port.rts = True


def close_gently(port: serial.Serial) -> None:
    """See `open_gently`."""
    if WINDOWS:
        with suppress(OSError):  # It may have been unplugged.
            port.rts = False
            port.dtr = False
    port.close()


def _cause(error: Exception) -> str:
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
