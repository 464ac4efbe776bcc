"""A real board's serial console, as the main loop's line."""

import select
import sys
import time

from lexfirmware.loop import SerialLine
from lexfirmware.pins import ESP32

MAX_READ_BYTES = 1024
TICK_US = 10_000 if ESP32 else 0  # An ESP32 that polls wakes only at its next tick.


class ReplLine(SerialLine):
    """The port that the REPL uses too. Ctrl-C stays on, so that mpremote can always get in."""

    def __init__(self) -> None:
        self._input = sys.stdin.buffer
        self._output = sys.stdout.buffer  # sys.stdout itself would turn \n into \r\n.
        self._readable = select.poll()
        self._readable.register(self._input, select.POLLIN)
        self.waking = select.poll()  # What ends a `wait`.
        self.wake_for(self._input)
        self._writable = select.poll()
        self._writable.register(self._output, select.POLLOUT)
        self._byte = bytearray(1)
        self._received = bytearray(MAX_READ_BYTES)

    def read(self) -> bytes:
        """Return the bytes that have arrived, without waiting."""
        count = 0
        while count < MAX_READ_BYTES and _ready(self._readable, 0):
            if not self._input.readinto(self._byte):
                raise EOFError("the console has closed")
            self._received[count] = self._byte[0]
            count += 1
        return bytes(self._received[:count]) if count else b""

    def write(self, data: "bytes | bytearray") -> int:
        """Send `data` if the port has room, and return how many bytes were sent."""
        # Ready means room for one byte only, so this may still wait: hence the timer.
        return (self._output.write(data) or 0) if _ready(self._writable, 0) else 0

    def wake_for(self, stream: object) -> None:
        """Let input on another `stream`, such as a socket, end a `wait` too."""
        self.waking.register(stream, select.POLLIN)

    def wait(self, microseconds: int) -> None:
        """Sleep for up to so many microseconds, but wake for a command."""
        if microseconds - TICK_US >= 1000:
            _ready(self.waking, (microseconds - TICK_US) // 1000)
        else:
            time.sleep_us(min(microseconds, 1000))


def _ready(poller: "select.poll", milliseconds: int) -> bool:
    """Return whether any of the poller's streams is ready within so many milliseconds."""
    for _ in poller.ipoll(milliseconds):  # Unlike poll, this allocates nothing.
        return True
    return False
