"""The main loop: obey commands, watch for silence, and send samples at a fixed rate.

Its board, stream and clock are passed in, so it runs unchanged on a robot and in a simulator.
"""

import json

from lexfirmware import wire
from lexfirmware.board import Board, Lidar, pair
from lexfirmware.wire import HALF, MASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# An effort is the signed share of a motor's full power, in thousandths: from -1000 to 1000.
# A frame is one message to the host: a sample of all channels, a reply, or a chunk of lidar bytes.
# A command has two integers, `first` and `second`: for START the stream's number and its samples a
# second, for RATE the samples a second, for DRIVE the two efforts, and for BEACON 0 or 1.

LONGEST_WAIT_US = 20_000
MAX_CHUNKS = 8  # Of a lidar's bytes in one step, so that a slow line cannot shut out commands.


class SerialLine:
    """The serial line, seen from the board."""

    def read(self) -> bytes:
        """Return the bytes that have arrived, if any, without waiting."""
        raise NotImplementedError

    def write(self, data: "bytes | bytearray") -> int:
        """Send (or copy) what there is room for, and return how many bytes that was."""
        raise NotImplementedError

    def flush(self) -> None:
        """Send what has been gathered. It is called at every step."""

    def close(self) -> None:
        """Release the line when the firmware ends. By default there is nothing to do."""


class Firmware:
    """Runs a `board` for the host on `stream`. Making one is the board's start-up.

    `clock` gives microseconds, and may wrap at 2**30. Times are masked to those 30 bits.
    """

    def __init__(self, board: Board, stream: SerialLine, clock: "Callable[[], int]") -> None:
        self._board = board
        self._stream = stream
        self._clock = clock
        self._channels = board.channels + (pair("motor", "motor") if board.has_motors else [])
        self._values = [0] * len(self._channels)
        self._sample = wire.Frame(wire.SAMPLE, str(len(self._values)) + "i")
        self._reply = wire.Frame(wire.REPLY, "BB")
        self._chunk = bytearray(wire.CHUNK_SIZE)
        self._chunk_frame = wire.Frame(wire.LIDAR, wire.CHUNK + str(wire.CHUNK_SIZE) + "s")
        self._chunk_number = 0
        self._unread = self._unsent = b""
        self._described = self._streaming = False
        self._run = self._rate = self._sequence = self._left = self._right = 0
        # In microseconds: the latest read, the latest command, and the next sample.
        self._listened = self._heard = self._due = clock() & MASK
        self.halt()
        self._answer(0, wire.FRESH)

    def run(self, sleep_us: "Callable[[int], object]") -> None:
        """Step for ever, calling `sleep_us` between steps. Whatever ends that stops the motors."""
        try:
            while True:
                sleep_us(self.step())
        finally:
            self.halt()

    def step(self) -> int:
        """Do what is due. Returns the microseconds that may pass before the next step."""
        listened = self._listened
        now = self._listened = self._clock() & MASK
        received = self._stream.read()
        if received:
            self._handle_commands(listened, received)
            now = self._clock() & MASK
        self._guard_at(now)
        if self._unsent:
            self._unsent = self._unsent[self._stream.write(self._unsent) :]
            now = self._clock() & MASK
        if not self._streaming:
            self._stream.flush()
            return LONGEST_WAIT_US
        if self._board.lidar:
            self._forward_lidar(self._board.lidar)
            now = self._clock() & MASK
        if (now - self._due) & MASK <= HALF:
            self._send_sample(now)
        self._stream.flush()
        longest = self._board.tend()
        if longest is None or longest > LONGEST_WAIT_US:
            longest = LONGEST_WAIT_US
        wait = (self._due - (self._clock() & MASK)) & MASK
        if wait >= HALF:  # It is overdue.
            return 0
        return wait if wait < longest else longest

    def guard(self) -> None:
        """Stop the motors if the host is silent. A timer calls this, in case a step hangs."""
        self._guard_at(self._clock() & MASK)

    def halt(self) -> None:
        """Stop the motors, the beacon, the lidar and the stream."""
        self._drive(0, 0)
        self._board.beacon(False)
        if self._board.lidar:
            self._board.lidar.stop()
        self._streaming = False

    def _guard_at(self, now: int) -> None:
        """Stop the motors if, at `now` microseconds, the last command is SILENCE_US old."""
        if (self._left or self._right) and (now - self._heard) & MASK >= wire.SILENCE_US:
            self._drive(0, 0)

    def _send_sample(self, now: int) -> None:
        """Read the sensors, send a sample stamped `now` microseconds, and schedule the next."""
        values = self._values
        self._board.read(values)
        if self._board.has_motors:
            values[-2] = self._left
            values[-1] = self._right
        self._write(self._sample.fill(self._run, self._rate, self._sequence, now, values))
        self._sequence = self._sequence + 1 if self._sequence < MASK else 0
        period = 1_000_000 // self._rate
        # A board that has fallen far behind starts afresh, and does not catch up in a burst.
        start = self._due if (now - self._due) & MASK < 4 * period else now
        self._due = (start + period) & MASK

    def _forward_lidar(self, lidar: Lidar) -> None:
        """Send the lidar's whole chunks. While the line is full, they wait in its buffer."""
        for _ in range(MAX_CHUNKS):
            later = lidar.waiting() - wire.CHUNK_SIZE
            if later < 0 or self._unsent:
                return
            now = self._clock() & MASK
            lidar.read_into(self._chunk)
            payload = (self._chunk_number, later, self._chunk)
            self._write(self._chunk_frame.fill(self._run, self._rate, self._sequence, now, payload))
            self._chunk_number = (self._chunk_number + 1) & wire.CHUNK_MASK

    def _write(self, data: bytearray) -> None:
        """Send a frame, and keep what does not fit for the next step.

        While such a rest is waiting, new frames are dropped, and the host sees the gap.
        """
        if not self._unsent:
            sent = self._stream.write(data)
            if sent < len(data):
                self._unsent = bytes(data[sent:])

    def _handle_commands(self, earliest: int, received: bytes) -> None:
        """Obey and answer each whole command in `received`, and keep an unfinished one.

        `earliest` is the microseconds at the previous read: the commands may be that old.
        """
        lines = (self._unread + received).split(wire.COMMAND_MARK)
        unfinished = len(lines) > 1 and len(lines[-1]) < wire.COMMAND_DIGITS
        self._unread = wire.COMMAND_MARK + lines[-1] if unfinished else b""
        for line in lines[1:]:
            if len(line) >= wire.COMMAND_DIGITS:
                command = wire.decode_command(line[: wire.COMMAND_DIGITS])
                # After a stall, it may be older than the silence that has stopped the motors.
                if command and ((self._clock() & MASK) - earliest) & MASK < wire.SILENCE_US:
                    self._heard = earliest
                    self._answer(command[0], self._obey(command[1], command[2], command[3]))

    def _answer(self, number: int, status: int) -> None:
        """Reply to the command with this `number`, with a `status` from `wire`."""
        now = self._clock() & MASK
        self._write(self._reply.fill(self._run, self._rate, self._sequence, now, (number, status)))

    def _obey(self, command: int, first: int, second: int) -> int:
        """Carry out a `wire` command with its two arguments, and return the reply's status.

        A command that is repeated, because its reply was lost, changes nothing more.
        """
        board = self._board
        if command == wire.DESCRIBE:
            self._describe()
        elif not self._described:
            return wire.FRESH
        elif command == wire.START and 0 < first < 256 and 0 < second <= wire.MAX_RATE:
            self._start(first, second)
        elif command == wire.STOP:
            self.halt()
        elif command == wire.RATE and 0 < first <= wire.MAX_RATE:
            self._rate = first
        elif command == wire.DRIVE and board.has_motors:
            if abs(first) > wire.FULL_EFFORT or abs(second) > wire.FULL_EFFORT:
                return wire.REFUSED
            if not board.motors_powered():  # An effort left in force would lurch at the switch.
                self._drive(0, 0)
                return wire.UNPOWERED
            self._drive(first, second)
        elif command == wire.BEACON and board.has_beacon:
            board.beacon(bool(first))
        elif command != wire.PING:
            return wire.REFUSED
        return wire.OK

    def _start(self, run: int, rate: int) -> None:
        """Begin the stream numbered `run`, at `rate` samples a second, unless it has begun."""
        if run != self._run:
            self._run, self._rate, self._sequence = run, rate, 0
            self._streaming = True
            if self._board.lidar:
                self._board.lidar.start()
            self._due = self._clock() & MASK

    def _drive(self, left: int, right: int) -> None:
        """Set the motors' efforts, in thousandths of full, and remember them."""
        self._board.drive(left, right)
        self._left, self._right = left, right

    def _describe(self) -> None:
        """Stop everything, and send the board's channels, wheels and parts as JSON."""
        self.halt()
        self._described = True
        self._run = self._sequence = 0
        board = self._board
        description = {
            "protocol": wire.VERSION,
            "board": board.name,
            "channels": [channel.__dict__ for channel in self._channels],
            "wheels": board.wheels.__dict__ if board.wheels else None,
            "has_motors": board.has_motors,
            "has_beacon": board.has_beacon,
        }
        if board.lidar:
            description["lidar"] = board.lidar.facts
        if board.holds_speed:
            description["holds_speed"] = True
        text = json.dumps(description).encode()
        self._write(wire.encode_description(text, self._rate, self._clock() & MASK))
