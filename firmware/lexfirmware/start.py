"""Joins the main loop to a real board: its serial console, its clock and a timer."""

import json
import os
import select
import sys
import time

import machine

from lexfirmware.board import Board
from lexfirmware.loop import Firmware, SerialLine
from lexfirmware.pins import ESP32

CONFIGURATION = "lexfirmware/robot.json"
GUARD_MS = 25
LONGEST_READ = 1024
TICK_US = 10_000 if ESP32 else 0  # An ESP32 that polls wakes only at its next tick.


class ReplLine(SerialLine):
    """The port that the REPL uses too. Ctrl-C stays on, so that mpremote can always get in."""

    def __init__(self) -> None:
        self._input = sys.stdin.buffer
        self._output = sys.stdout.buffer  # sys.stdout itself would turn \n into \r\n.
        self._readable = select.poll()
        self._readable.register(self._input, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(self._output, select.POLLOUT)
        self._byte = bytearray(1)
        self._received = bytearray(LONGEST_READ)

    def read(self) -> bytes:
        count = 0
        while count < LONGEST_READ and _ready(self._readable, 0):
            if not self._input.readinto(self._byte):
                raise EOFError("the console has closed")
            self._received[count] = self._byte[0]
            count += 1
        return bytes(self._received[:count]) if count else b""

    def write(self, data: "bytes | bytearray") -> int:
        # Ready means room for one byte only, so this may still wait: hence the timer.
        return (self._output.write(data) or 0) if _ready(self._writable, 0) else 0

    def wait(self, microseconds: int) -> None:
        """Sleep, but wake for a command."""
        if microseconds - TICK_US >= 1000:
            _ready(self._readable, (microseconds - TICK_US) // 1000)
        else:
            time.sleep_us(min(microseconds, 1000))


def _ready(poller: "select.poll", milliseconds: int) -> bool:
    for _ in poller.ipoll(milliseconds):  # Unlike poll, this allocates nothing.
        return True
    return False


def make_board() -> Board:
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
    # With a second REPL attached, as XRPCode's over Bluetooth, a write reports the fewer bytes
    # that either took. That one reports none, so a frame would be sent again for ever.
    second_repl = os.dupterm(None) if hasattr(os, "dupterm") else None
    try:
        _run(make_board(), ReplLine())
    finally:
        if second_repl:
            os.dupterm(second_repl)


def _run(board: Board, console: ReplLine) -> None:
    # The stubs keep ticks from being numbers; the loop masks every difference itself.
    firmware = Firmware(board, console, time.ticks_us)  # type: ignore[arg-type]
    timer = machine.Timer(0 if ESP32 else -1)
    timer.init(period=GUARD_MS, callback=lambda _: firmware.guard())
    try:
        firmware.run(console.wait)
    finally:
        firmware.halt()  # Again, in case a second Ctrl-C cut the first one short.
        timer.deinit()
