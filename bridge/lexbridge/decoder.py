"""From a robot's bytes to arrays of samples, live or from a journal, in pieces of any size.

A frame counts only if its CRC-32 is right. After any other byte the search goes on from the very
next one, so damage costs no frame but those that it touches.
"""

import struct
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lexbridge.description import Description
from lexcore._utils.arrays import Array, Bools, Floats, Ints
from lexcore._utils.jit import kernel
from lexcore.errors import LexcoreError
from lexfirmware import wire
from lexfirmware.wire import CHECK_SIZE, HALF, HEADER_SIZE, MASK, SYNC

# What a byte adds to a CRC-32 when 0 to 3 more bytes follow it.
_CRC_TABLE = np.array(
    [
        [zlib.crc32(bytes([n, *[0] * k]), 0xFFFFFFFF) ^ 0xFFFFFFFF for n in range(256)]
        for k in range(4)
    ],
    np.uint32,
)

# What is remembered of the stream: places in an array, which a kernel can update.
_RUN, _EXPECTED, _TICKS, _MICROS, _FRAMES, _LOST, _RESETS, _BROKEN, _MISSED, _REBOOTED = range(10)


class Samples(NamedTuple):
    """One row for each sample frame."""

    times: Floats
    """Robot's seconds since the first sample. A reset, whose length it cannot know, is a period."""
    values: Floats
    """(rows, channels), in the channels' units. NaN: no reading. Infinity: no echo."""
    gap: Bools
    """This row does not continue from the last: frames were lost, or the stream began again."""
    reset: Bools
    """The board was reset before this row, so its encoders count from a new zero."""

    @classmethod
    def none(cls, channels: int) -> "Samples":
        return cls(np.empty(0), np.empty((0, channels)), np.empty(0, bool), np.empty(0, bool))

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        """One or more parts, end to end."""
        filled = [part for part in parts if len(part.times)] or [parts[-1]]
        if len(filled) == 1:
            return filled[0]
        return cls(*map(np.concatenate, zip(*filled, strict=True)))


class Decoded(NamedTuple):
    samples: Samples
    replies: Ints
    """(replies, 2): a command's number, and its status."""
    stray: bytes
    """All that was no frame: banners, tracebacks, noise and damaged frames."""


class Decoder:
    """Turns a robot's bytes into samples. Give it every byte from the handshake on.

    Parameters
    ----------
    description : Description, optional
        If this is known, the bytes may begin after the handshake.

    Attributes
    ----------
    description : Description or None
        What the robot has said of itself. Samples before that are passed over.

    Examples
    --------
    >>> from lexbridge.decoder import Decoder
    >>> from lexbridge.link import Link
    >>> stored = bytearray()
    >>> with Link("sim://", journal=stored.extend) as link:
    ...     link.start()
    ...     samples = link.poll()
    >>> Decoder().feed(bytes(stored)).samples.values.shape == (link.decoder.frames, 13)
    True
    """

    def __init__(self, description: Description | None = None) -> None:
        self.description: Description | None = None
        self.descriptions = 0
        self._scales = np.empty(0)
        self._state = np.zeros(_REBOOTED + 1, np.int64)
        self._pieces: dict[tuple[int, int], dict[int, bytes]] = {}
        self._tail = b""
        if description:
            self._accept(description)

    @property
    def frames(self) -> int:
        """Samples decoded so far."""
        return int(self._state[_FRAMES])

    @property
    def lost_frames(self) -> int:
        """Samples that the robot is known to have taken, and that did not arrive whole."""
        return int(self._state[_LOST])

    @property
    def resets(self) -> int:
        """How often the board has started afresh."""
        return int(self._state[_RESETS])

    @property
    def seconds(self) -> float:
        """The time of the latest sample."""
        return int(self._state[_MICROS]) / 1e6

    def feed(self, received: bytes) -> Decoded:
        """Decode more bytes. An unfinished frame is kept for the next call.

        Parameters
        ----------
        received : bytes
            A piece of any size.

        Returns
        -------
        Decoded
            The `samples`, as from `Link.poll`; the `replies`, of shape (replies, 2); and the
            `stray` bytes that were no frame.
        """
        whole = self._tail + received
        data = np.frombuffer(whole, np.uint8)
        starts, described, stray, used = _find_frames(data, _CRC_TABLE)
        self._tail = whole[used:]
        known_from = 0 if self.description else len(data)
        for start in starts[described].tolist():
            payload = start + HEADER_SIZE
            self._gather(whole[payload : payload + uint_at(data, start + 4, 2)])
            if self.description:
                known_from = min(known_from, start)
        *columns, replies = _read_frames(data, starts, known_from, self._scales, self._state)
        return Decoded(Samples(*columns), replies, stray.tobytes())

    def _gather(self, payload: bytes) -> None:
        """Pieces of one text add up, whichever of its repeats they come from."""
        if len(payload) < wire.PIECE_HEADER_SIZE:
            return
        check, count, number = struct.unpack_from(wire.PIECE, payload)
        pieces = self._pieces.get((check, count), {}) | {number: payload[wire.PIECE_HEADER_SIZE :]}
        self._pieces = {(check, count): pieces}
        if len(pieces) == count:
            self._pieces = {}
            self._accept(Description.parse(b"".join(pieces[n] for n in sorted(pieces))))

    def _accept(self, description: Description) -> None:
        if self.description not in (None, description):
            raise LexcoreError("the robot now describes itself differently: is it another one?")
        self.description = description
        self.descriptions += 1
        self._scales = np.array([channel.scale for channel in description.channels])


@kernel()
def uint_at(data: Array, at: int, size: int) -> int:
    """The little-endian number in `size` bytes from `at`."""
    value = 0
    for place in range(size):
        # Unsigned indices spare a test for negative ones, and let the bytes be read at once.
        value |= int(data[np.uint64(at) + np.uint64(place)]) << 8 * place
    return value


@kernel(inline="always")
def _crc32(data: Array, at: int, end: int, table: Array) -> int:
    """Four bytes at a time, as far as they go."""
    crc = 0xFFFFFFFF
    while at + 4 <= end:
        word, crc = crc ^ uint_at(data, at, 4), 0
        for place in range(4):
            crc ^= table[3 - place, word >> 8 * place & 0xFF]
        at += 4
    for place in range(at, end):
        crc = table[0, (crc ^ data[place]) & 0xFF] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF


@kernel()
def _find_frames(data: Array, crc_table: Array) -> tuple[Array, Array, Array, int]:
    """Where whole frames start, which of them are descriptions, other bytes, and bytes used."""
    starts = np.empty(len(data) // HEADER_SIZE, np.int64)
    stray = np.empty(len(data), np.uint8)
    frames = strays = at = 0
    unfinished = -1  # The first place since the last whole frame where one may yet be arriving.
    while at < len(data):
        # Take a whole frame with a right check, or else pass over one byte.
        if data[at] == SYNC & 0xFF and (at + 1 == len(data) or data[at + 1] == SYNC >> 8):
            size = uint_at(data, at + 4, 2) if at + HEADER_SIZE <= len(data) else 0
            end = at + HEADER_SIZE + size
            if size <= wire.MAX_PAYLOAD and end + CHECK_SIZE <= len(data):
                if _crc32(data, at, end, crc_table) == uint_at(data, end, CHECK_SIZE):
                    starts[frames] = at
                    frames += 1
                    at, unfinished = end + CHECK_SIZE, -1
                    continue
            elif size <= wire.MAX_PAYLOAD and unfinished < 0:
                unfinished = at
        stray[strays] = data[at]
        strays += 1
        at += 1
    used = len(data) if unfinished < 0 else unfinished
    described = np.nonzero(data[starts[:frames] + 2] == wire.DESCRIPTION)[0]
    return starts[:frames], described, stray[: strays - (len(data) - used)], used


@kernel()
def _read_frames(
    data: Array, starts: Array, known_from: int, scales: Floats, state: Array
) -> tuple[Any, ...]:
    """The columns of `Samples`, and the replies. Before `known_from` there was no description."""
    times, values = np.empty(len(starts)), np.empty((len(starts), len(scales)))
    gap, reset = np.empty(len(starts), np.bool_), np.empty(len(starts), np.bool_)
    replies = np.empty((len(starts), 2), np.uint8)
    rows = answers = 0
    for at in starts:
        kind, size, payload = data[at + 2], uint_at(data, at + 4, 2), at + HEADER_SIZE
        if kind == wire.REPLY and size == 2:
            replies[answers, 0], replies[answers, 1] = data[payload], data[payload + 1]
            answers += 1
        if at < known_from or not _follow(state, int(data[at + 3]), uint_at(data, at + 8, 4)):
            continue
        if kind == wire.SAMPLE and size == 4 * len(scales):
            gap[rows] = state[_FRAMES] > 0 and (state[_BROKEN] > 0 or state[_MISSED] > 0)
            reset[rows] = state[_FRAMES] > 0 and state[_REBOOTED] > 0
            times[rows] = _advance(state, uint_at(data, at + 12, 4), uint_at(data, at + 6, 2)) / 1e6
            for channel in range(len(scales)):
                raw = np.int32(uint_at(data, payload + 4 * channel, 4))
                value = np.inf if raw == wire.NO_ECHO else raw * scales[channel]
                values[rows, channel] = np.nan if raw == wire.MISSING else value
            rows += 1
    return times[:rows], values[:rows], gap[:rows], reset[:rows], replies[:answers]


@kernel()
def _follow(state: Array, run: int, sequence: int) -> bool:
    """Count the resets and losses that a header shows. False for a frame from the past."""
    if run != state[_RUN]:
        if run == 0:
            state[_RESETS] += 1
            state[_REBOOTED] = 1
        state[_RUN], state[_EXPECTED], state[_BROKEN] = run, 0, 1
    missed = (sequence - state[_EXPECTED]) & MASK
    if missed >= HALF:
        return False
    state[_LOST] += missed
    state[_MISSED] += missed
    state[_EXPECTED] = sequence
    return True


@kernel()
def _advance(state: Array, ticks: int, rate: int) -> int:
    """Take in a sample, and return its time in microseconds."""
    period = 1_000_000 // max(rate, 1)
    if not state[_FRAMES]:  # Losing the first frames does not move the others' times.
        state[_MICROS] = state[_MISSED] * period
    elif state[_REBOOTED]:
        state[_MICROS] += period
    else:
        elapsed = (ticks - state[_TICKS]) & MASK
        # Ticks may wrap any number of times in a long loss; the frames missed say how many.
        wraps = max(0, (state[_MISSED] * period - elapsed + HALF) // (MASK + 1))
        state[_MICROS] += elapsed + wraps * (MASK + 1)
    state[_TICKS], state[_EXPECTED] = ticks, (state[_EXPECTED] + 1) & MASK
    state[_FRAMES] += 1
    state[_BROKEN] = state[_MISSED] = state[_REBOOTED] = 0
    return int(state[_MICROS])
