"""The real main loop on a board whose readings are known, behind a port in simulated time."""

import serial

from lexbridge.decoder import Samples
from lexfirmware.board import Board, Wheels, pair
from lexfirmware.loop import Firmware, SerialLine


def listen(link, seconds):
    end = link.clock() + seconds
    parts = [link.poll()]
    while link.clock() < end:
        parts.append(link.poll())
    return Samples.join(parts)


class CountingBoard(Board):
    """Its n-th reading is n, -n, 3n, 3n + 1."""

    def __init__(self):
        channels = pair("encoder", "encoder") + pair("light", "light", (0.05, 0.02, 0.3))
        super().__init__("bench", channels, Wheels(0.06, 0.15, 600, 0.5), True, True)
        self.readings = 0
        self.efforts = self.lit = None

    def read(self, values):
        n = self.readings
        values[:4] = n, -n, 3 * n, 3 * n + 1
        self.readings += 1

    def drive(self, left, right):
        self.efforts = (left, right)

    def beacon(self, on):
        self.lit = on


class Line(SerialLine):
    def __init__(self):
        self.to_board, self.to_host = bytearray(), bytearray()
        self.room = None  # Bytes that one write takes; None for all.

    def read(self):
        data, self.to_board = bytes(self.to_board), bytearray()
        return data

    def write(self, data):
        self.to_host += data[: self.room]
        return len(data[: self.room])


class Bench:
    """Also a serial port. `upward` and `downward` may damage the bytes to and from the host."""

    name = "bench"

    def __init__(self, ticks=0):
        self.micros = 0
        self.is_open = self.plugged = self.running = True
        self.upward = self.downward = bytes
        self.line = Line()
        self.reset(ticks)

    def reset(self, ticks=0):
        offset = ticks - self.micros
        self.board = CountingBoard()
        self.firmware = Firmware(self.board, self.line, lambda: (self.micros + offset) % 2**30)

    def wait(self, seconds):
        end = self.micros + round(seconds * 1e6)
        while self.micros < end:
            self.micros = min(end, self.micros + self.firmware.step()) if self.running else end

    def clock(self):
        return self.micros / 1e6

    def read(self, size=None):
        self._check()
        self.wait(0.02)
        data, self.line.to_host = self.line.to_host, bytearray()
        return self.upward(data)

    def write(self, data):
        self._check()
        self.line.to_board += self.downward(data)

    def open(self):
        self._check()
        self.line.to_host.clear()
        self.is_open = True

    def close(self):
        self.is_open = False

    def _check(self):
        if not self.plugged:
            raise serial.SerialException("device disconnected")
