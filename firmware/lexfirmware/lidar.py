"""A spinning lidar on a UART. The host knows the models: the board is told only what to send."""

import time

from machine import UART, Pin

from lexfirmware.board import Lidar
from lexfirmware.pins import ESP32, Pins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BUFFER_BYTES = 4096  # A fifth of a second. The default of 256 overflows between two steps.
RETRY_MS = 3000  # A lidar that stays silent this long is started again: it may have had no power.
UARTS = (1,) if ESP32 else (0, 1)  # An ESP32's first is its console.


# `spec` has the pins `tx`, `rx` and `motor`, the `baud` rate, the bytes that `start` and `stop` the
# lidar, and `facts` for the host. `pins` hands out each of the board's pins once.
class UartLidar(Lidar):
    """A lidar wired as `spec` says, which `lexbridge flash` makes of a pin map's [lidar]."""

    def __init__(self, spec: "dict[str, Any]", pins: Pins) -> None:
        super().__init__(spec["facts"])
        self._motor = None if spec["motor"] is None else pins.output(spec["motor"])
        self._uart = _open_uart(spec["baud"], pins.claim(spec["tx"]), pins.claim(spec["rx"]))
        self._start_command = bytes(spec["start"])
        self._stop_command = bytes(spec["stop"])
        self._heard = time.ticks_ms()

    def start(self) -> None:
        """Discard old bytes, switch its motor on, and tell it to scan."""
        if stale := self._uart.any():
            self._uart.read(stale)
        if self._motor is not None:
            self._motor.value(1)
        self._uart.write(self._start_command)
        self._heard = time.ticks_ms()

    def stop(self) -> None:
        """Tell it to stop, and switch its motor off."""
        self._uart.write(self._stop_command)
        if self._motor is not None:
            self._motor.value(0)

    def waiting(self) -> int:
        """Return how many bytes are unread. A lidar that has long been silent is restarted."""
        if time.ticks_diff(time.ticks_ms(), self._heard) > RETRY_MS and self._start_command:
            self.start()
        return self._uart.any()

    def read_into(self, chunk: bytearray) -> None:
        """Fill `chunk` with the lidar's bytes. That many must be waiting."""
        self._uart.readinto(chunk)
        self._heard = time.ticks_ms()


def _open_uart(baud: int, tx: Pin, rx: Pin) -> UART:
    """Open the UART that can use these pins, at `baud` bit/s. On a Pico only one can."""
    for number in UARTS:
        try:
            return UART(number, baudrate=baud, tx=tx, rx=rx, rxbuf=BUFFER_BYTES)
        except ValueError:
            pass
    raise ValueError("the lidar's tx and rx are not the pins of one UART, as 0 and 1 are on a Pico")
