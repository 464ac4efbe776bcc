"""The wire format, for both ends. docs/protocol.md explains it.

The robot sends binary frames: a header, a payload and a CRC-32 of both. The host sends lines of
hexadecimal digits, because a byte 0x03 would interrupt the board's program.
"""

from binascii import crc32, hexlify, unhexlify
from struct import calcsize, pack, pack_into, unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

VERSION = 1

SYNC = 0xC1F5  # Neither byte occurs in UTF-8, so text never looks like a frame.
HEADER = "<HBBHHII"  # Sync, kind, run, payload's length, rate, sequence, ticks.
HEADER_SIZE = 16
CHECK_SIZE = 4
MAX_CHANNELS = 48
MAX_PAYLOAD = 4 * MAX_CHANNELS

# Kinds of frame.
SAMPLE = 1  # An int32 for each channel.
REPLY = 2  # A command's number and a status, one byte each.
DESCRIPTION = 3  # A piece of JSON. On a noisy line the whole would seldom arrive intact.
LIDAR = 4  # A chunk of a lidar's bytes, just as they came.

CHUNK = "HH"  # Before each chunk: its number, and how many later bytes the board had by then.
CHUNK_HEADER_SIZE = 4
CHUNK_SIZE = MAX_PAYLOAD - CHUNK_HEADER_SIZE
CHUNK_MASK = 0xFFFF

PIECE = "<IBB"  # Before each piece: the whole text's CRC-32, how many pieces it has, and which.
PIECE_HEADER_SIZE = 6
PIECE_SIZE = 96

# Sequence numbers and microsecond ticks have 30 bits: more would allocate on a 32-bit chip.
MASK = 0x3FFFFFFF
HALF = 0x20000000
MISSING = -MASK  # A sample's value when the sensor gave none,
NO_ECHO = MASK  # and when a range sensor met nothing.

# Commands, and their two arguments.
PING = 0
DESCRIBE = 1  # Also stops everything, and returns to run 0.
START = 2  # Run (1 to 255), frames a second.
STOP = 3  # The stream, the motors and the beacon.
RATE = 4  # Frames a second.
DRIVE = 5  # Left and right effort, each within FULL_EFFORT of zero.
BEACON = 6  # 0 or 1.

# Statuses.
OK = 0
REFUSED = 1  # No such command or part, or an argument out of range.
FRESH = 2  # The board has not described itself since it started, and obeys nothing else.
UNPOWERED = 3  # To DRIVE: the motors have no power, so their efforts are now zero.

FULL_EFFORT = 1000  # An effort is the signed share of a motor's full power, in thousandths.
MAX_RATE = 2000
SILENCE_US = 400_000  # The motors stop when the last command is this old.

COMMAND = "<BBhh"  # Number, command, two arguments.
COMMAND_MARK = b"#"  # To a board that has dropped to its REPL, a command is a comment.
COMMAND_DIGITS = 20


class Frame:
    """A frame of one `kind`, in a buffer that is reused to spare the garbage collector.

    `payload` is the format of what it carries, as for `struct`.
    """

    def __init__(self, kind: int, payload: str) -> None:
        self._kind = kind
        self._format = HEADER + payload
        self._end = calcsize(self._format)
        self._data = bytearray(self._end + CHECK_SIZE)
        self._checked = memoryview(self._data)[: self._end]

    def fill(
        self, run: int, rate: int, sequence: int, ticks: int, payload: "Iterable[object]"
    ) -> bytearray:
        """Pack a header, the `payload` values and a CRC-32 into the buffer, and return it.

        `run` numbers the stream, and `sequence` its samples. `rate` is samples a second, and
        `ticks` is the board's clock in microseconds.
        """
        data, kind, size = self._data, self._kind, self._end - HEADER_SIZE
        pack_into(self._format, data, 0, SYNC, kind, run, size, rate, sequence, ticks, *payload)
        pack_into("<I", data, self._end, crc32(self._checked))
        return data


def encode_description(text: bytes, rate: int, ticks: int) -> bytearray:
    """Cut a robot's JSON `text` into frames of run 0, and return them end to end.

    `rate`, in samples a second, and `ticks`, in microseconds, go in their headers.
    """
    frames, check, count = bytearray(), crc32(text), (len(text) + PIECE_SIZE - 1) // PIECE_SIZE
    for number in range(count):
        piece = text[number * PIECE_SIZE : (number + 1) * PIECE_SIZE]
        payload = pack(PIECE, check, count, number) + piece
        frame = Frame(DESCRIPTION, str(len(payload)) + "s")
        frames.extend(frame.fill(0, rate, 0, ticks, [payload]))
    return frames


def encode_command(number: int, command: int, first: int = 0, second: int = 0) -> bytes:
    """Return the line for a command and its two arguments. The reply will quote `number`."""
    body = pack(COMMAND, number, command, first, second)
    return COMMAND_MARK + hexlify(body + pack("<I", crc32(body))) + b"\r"


def decode_command(digits: bytes) -> "tuple[int, ...] | None":
    """Return (number, command, first, second) from a line's hex `digits`, or None if damaged."""
    try:
        whole = unhexlify(digits)
    except ValueError:
        return None
    body = whole[:-CHECK_SIZE]
    if whole[-CHECK_SIZE:] != pack("<I", crc32(body)):
        return None
    return unpack(COMMAND, body)
