"""Puts the firmware on a MicroPython board, through mpremote.

The firmware's main.py is away while the other files change, and comes by a rename once they have
been tried on the board. So it never starts half a firmware, an owner's main.py stays in place if
the firmware cannot start, and a flash that was interrupted can simply be run again.

In this file, `port` is the board's serial device or a pyserial URL, and `device` is mpremote's
connection to it, through which code is run and files are written on the board. A `Link` is a
connection to the running firmware, and a `Description` is the firmware's list of the robot's
sensors and wheels. `wifi` holds a network's name and passphrase, and a `KnownRobot` is what this
computer stores of a robot on Wi-Fi: its name, IP address and signing key.
"""

import hashlib
import io
import itertools
import json
import logging
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

import lexfirmware
from lexbridge.conversation import BOOT_PATIENCE, PATIENCE
from lexbridge.description import Description
from lexbridge.flash import network
from lexbridge.flash.pinmap import configuration
from lexbridge.link import Link
from lexbridge.ports import close_gently, open_port, write_timeout
from lexbridge.wifi.keys import KnownRobot, remember
from lexcore.errors import LexcoreError
from lexfirmware.wire import MAX_CHANNELS

log = logging.getLogger(__name__)

MAIN = "main.py"
NEW_MAIN = "lexfirmware/main.new"
LIBRARIES = {
    # From version 2 on, XRPLib has this class, and finds its pins by names that only its image has.
    "xrp": (
        "XRPLib 2",
        "from XRPLib.motor import SinglePWMMotor; import machine; machine.Pin('MOTOR_L_IN_1')",
    ),
    "3pi": ("pololu_3pi_2040_robot", "import pololu_3pi_2040_robot"),
}
"""For each maker, its library and a statement that fails without it."""
EJECT = (
    "if the robot shows as a USB drive, eject that drive: "
    "while it is mounted, this computer can undo or spoil the new files"
)
SILENT_LIDAR = (
    "the lidar sends nothing that can be read: check that it has power, that the pin map names "
    "its model, and that its TX wire goes to the pin rx"
)
SLOW_CONSOLE = "an ESP32's serial console is too slow for a lidar: use it over Wi-Fi"
TRY_OUT = f"from lexfirmware.start import make_board; make_board().read([0] * {MAX_CHANNELS})"
"""A statement for the board that sets up the pins and reads each sensor once. Nothing moves."""
SOFT_RESET = b"\x04"
ATTEMPTS = 3


def flash(
    port: str,
    board: str,
    pins: Path | None = None,
    patience: float = PATIENCE,
    wifi: network.Network | None = None,
) -> Description:
    """Write and verify the firmware, restart the board, and return what it says of itself.

    `board` is "generic" or a stock robot's name, and `pins` is a pin map's TOML file. `patience` is
    the seconds for which the board may stay silent. With `wifi`, the board gets a new key. Without,
    it keeps any network and key that it has.
    """
    robot = configuration(board, pins)
    files = firmware_files(robot)
    known = None
    with _raw_repl(port, patience) as device:
        _check_board(device, board)
        if board.startswith("3pi"):
            log.warning(EJECT)
        if wifi:
            known = network.new_robot(device, wifi)
            files[network.SETTINGS] = network.settings_file(wifi, known)
            remember(known)  # First, so that the board never has a key that is lost here.
        _write_files(device, files)
        _try_out(device, patience)
        if wifi and known:
            known = known.model_copy(update={"address": network.join(device, wifi, patience)})
            remember(known)
        elif robot["lidar"] and device.eval("sys.platform") == "esp32":
            log.warning(SLOW_CONSOLE)
        _replace_main(device)
        device.exit_raw_repl()
        device.read_until(1, b">>> ", timeout_overall=patience)
        device.serial.write(SOFT_RESET)
        device.read_until(1, b"soft reboot\r\n", timeout_overall=patience)
    description = _check_stream(port, patience)
    if wifi and known:
        _check_radio(known, wifi, patience)
    return description


def _check_radio(robot: KnownRobot, wifi: network.Network, patience: float) -> None:
    """Raise an error if the robot has not joined `wifi`, and warn if it cannot be reached there.

    `patience` is the seconds for which it may leave a command unanswered.
    """
    if not robot.address:
        raise LexcoreError(
            f"the robot works by cable, but could not join {wifi.ssid}: check the network's name "
            "and passphrase. It must be on 2.4 GHz, and need no user name, as eduroam does"
        )
    try:
        Link(f"udp://{robot.name}", patience=patience).close()
    except LexcoreError:
        log.warning(
            "the robot has joined %s as %s, but this computer cannot reach it: join the same "
            "network, and check that its router lets devices talk to each other",
            *(wifi.ssid, robot.address),
        )
    log.info("without its cable, the robot's port is udp://%s", robot.name)


def _check_stream(port: str, patience: float) -> Description:
    """Check that the board sends a sample within `patience` seconds, and return its description."""
    with Link(port, patience=patience) as link:
        link.start()
        deadline = link.clock() + patience
        while not len(link.poll().times):
            if link.clock() > deadline:
                raise LexcoreError(f"the robot on {port} answers, but sends no samples")
        _check_lidar(link, patience)
        return link.description


def _check_lidar(link: Link, patience: float) -> None:
    """Warn if the robot has a lidar that gives no beam within `patience` seconds.

    This is no error, because a lidar often has no power until the robot is switched on.
    """
    scanner = link.decoder.scanner
    deadline = link.clock() + patience
    while scanner and not scanner.beams:
        if link.clock() > deadline:
            log.warning(SILENT_LIDAR)
            return
        link.poll()


def firmware_files(robot: dict[str, Any]) -> dict[str, bytes]:
    """Return the contents of each file to be written, by its path on the board.

    `robot` is the board's configuration, which is stored as JSON. The firmware goes as source,
    which, unlike compiled .mpy files, suits every version of MicroPython.
    """
    folder = Path(lexfirmware.__file__).parent
    files = {
        path.relative_to(folder.parent).as_posix(): path.read_bytes()
        for path in sorted(folder.rglob("*.py"))
    }
    files[MAIN] = files.pop(f"lexfirmware/{MAIN}")
    return files | {"lexfirmware/robot.json": json.dumps(robot).encode()}


@contextmanager
def _raw_repl(port: str, patience: float) -> Iterator[SerialTransport]:
    """Open the board in its raw REPL, the mode in which MicroPython runs code that it is sent.

    `patience` is the timeout in seconds. A failure in the block becomes a one-line `LexcoreError`.
    """
    if port.startswith("sim:"):
        raise LexcoreError("a virtual robot has the firmware already")
    if port.startswith(("udp:", "ros:")):
        raise LexcoreError("a board is flashed through its cable; see lexbridge ports")
    try:
        device = SerialTransport(port, timeout=patience)
    except (TransportError, ValueError) as error:
        close_gently(open_port(port))  # mpremote does not say why; this does.
        raise LexcoreError(f"cannot open {port}: {error}") from error
    try:
        device.serial.write_timeout = write_timeout(port, patience)
        _enter_raw_repl(device, patience)
        yield device
    except TransportExecError as error:
        raise LexcoreError(
            f"the board on {port} failed: {_last_line(error.error_output)}"
        ) from error
    except (TransportError, OSError, struct.error) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise LexcoreError(f"flashing {port} broke off ({cause}); it is safe to repeat") from error
    finally:
        with suppress(OSError):
            device.close()
        device.serial.close()


def _enter_raw_repl(device: SerialTransport, patience: float) -> None:
    """Interrupt the board's program and enter the raw REPL, with `patience` seconds for each try.

    A board that is still starting, or a program that catches Ctrl-C, needs more than one try.
    """
    for _ in range(ATTEMPTS):
        with suppress(TransportError), redirect_stdout(io.StringIO()):
            device.enter_raw_repl(timeout_overall=patience)
            return
    raise LexcoreError(
        f"no MicroPython answers on {device.device_name}: reset the board and try again, or "
        "install MicroPython on it first (micropython.org/download, or its maker's image)"
    )


def _check_board(device: SerialTransport, board: str) -> None:
    """Raise an error unless the device has MicroPython, and any library that this `board` needs.

    `board` is "generic", or a stock robot's name such as "xrp" or "3pi-turtle".
    """
    device.exec("import os, sys")
    if (system := device.eval("sys.implementation.name")) != "micropython":
        raise LexcoreError(f"the board runs {system}; install MicroPython on it first")
    if (maker := board.partition("-")[0]) in LIBRARIES:
        library, statement = LIBRARIES[maker]
        try:
            device.exec(statement)
        except TransportExecError as error:
            raise LexcoreError(
                f"this board cannot load {library} ({_last_line(error.error_output)}): "
                "check --board, or install the maker's latest MicroPython image and library"
            ) from error


def _write_files(device: SerialTransport, files: dict[str, bytes]) -> None:
    """Write and verify those of the `files`, contents by path, that the board does not have yet.

    The firmware's main.py is removed first, and written under another name, so it cannot start yet.
    """
    if _has_file(device, MAIN, files[MAIN]):
        device.fs_rmfile(MAIN)
    for folder in sorted({path.rpartition("/")[0] for path in files} - {""}):
        if not device.fs_exists(folder):
            device.fs_mkdir(folder)
    for name, content in files.items():
        path = NEW_MAIN if name == MAIN else name
        if not _has_file(device, path, content):
            log.info("writing %s", name)
            device.fs_writefile(path, content, chunk_size=1024)
            if not _has_file(device, path, content):
                raise LexcoreError(f"{name} did not reach the board intact; is its storage full?")


def _try_out(device: SerialTransport, patience: float) -> None:
    """Have the board set up its pins and read its sensors once, and raise an error if that fails.

    It gets `patience` seconds beyond the time that a board takes to start.
    """
    _, traceback = device.exec_raw(TRY_OUT, timeout=BOOT_PATIENCE + patience)
    if traceback:
        raise LexcoreError(
            f"the robot on {device.device_name} cannot start: {_last_line(traceback.decode())}; "
            f"any {MAIN} of its own is untouched"
        )


def _replace_main(device: SerialTransport) -> None:
    """Move the firmware's main.py into place, keeping any other as main_backup.py or the like."""
    if device.fs_exists(MAIN):
        names = (f"main_backup{number if number > 1 else ''}.py" for number in itertools.count(1))
        backup = next(name for name in names if not device.fs_exists(name))
        _rename(device, MAIN, backup)
        log.info("kept the board's own %s there, as %s", MAIN, backup)
    _rename(device, NEW_MAIN, MAIN)


def _has_file(device: SerialTransport, path: str, content: bytes) -> bool:
    """Return whether the board's file at `path` has exactly this `content`, judged by SHA-256."""
    expected = hashlib.sha256(content).digest()
    return bool(device.fs_exists(path) and device.fs_hashfile(path, "sha256") == expected)


def _rename(device: SerialTransport, old: str, new: str) -> None:
    """Rename the file at the path `old` on the board to `new`."""
    device.exec(f"os.rename({old!r}, {new!r})")


def _last_line(traceback: str) -> str:
    """Return the last line of a traceback, which names the error."""
    return traceback.strip().rpartition("\n")[2]
