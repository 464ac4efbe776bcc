"""Joins the main loop to a real board: its serial console, its Wi-Fi, its clock and a timer."""

import json
import os
import time

import machine

from lexfirmware.board import Board
from lexfirmware.console import ReplLine
from lexfirmware.loop import Firmware, SerialLine
from lexfirmware.pins import ESP32

CONFIGURATION = "lexfirmware/robot.json"
WIFI_SETTINGS = "lexfirmware/wifi.json"
GUARD_MS = 25


def make_board() -> Board:
    """Read the stored configuration, and set up the kind of board that it names."""
    with open(CONFIGURATION) as file:
        configuration = json.load(file)
    if configuration["board"] == "xrp":
        from lexfirmware.boards.xrp import Xrp

        return Xrp(configuration)
    if configuration["board"].startswith("3pi"):
        from lexfirmware.boards.pololu import Pololu3pi

        return Pololu3pi(configuration)
    from lexfirmware.boards.generic import Generic

    return Generic(configuration)


def main() -> None:
    """Run the firmware on this board until Ctrl-C or an error."""
    # With a second REPL attached, as XRPCode's over Bluetooth, a write reports the fewer bytes
    # that either took. That one reports none, so a frame would be sent again for ever.
    second_repl = os.dupterm(None) if hasattr(os, "dupterm") else None
    try:
        _run(make_board(), ReplLine())
    finally:
        if second_repl:
            os.dupterm(second_repl)


def _line(console: ReplLine) -> SerialLine:
    """Return the line to the host: the console, with the radio too if Wi-Fi has been set up."""
    if "wifi.json" not in os.listdir("lexfirmware"):
        return console
    from lexfirmware.wifi import CableOrRadio, Station

    return CableOrRadio(console, Station(WIFI_SETTINGS))


def _run(board: Board, console: ReplLine) -> None:
    """Run the main loop, with a timer that stops the motors if the host falls silent."""
    line = _line(console)
    # The stubs keep ticks from being numbers; the loop masks every difference itself.
    firmware = Firmware(board, line, time.ticks_us)  # type: ignore[arg-type]
    timer = machine.Timer(0 if ESP32 else -1)
    timer.init(period=GUARD_MS, callback=lambda _: firmware.guard())
    try:
        firmware.run(console.wait)
    finally:
        firmware.halt()  # Again, in case a second Ctrl-C cut the first one short.
        timer.deinit()
        line.close()
