"""Finds a robot's frames among its bytes, and follows their sequence numbers and ticks.

A frame counts only if its CRC-32 is right. After any other byte the search goes on from the very
next one, so damage costs no frame but those that it touches.

A *frame* is one message: a header, a payload and a checksum. Here `frame` points at its first byte.
A *sample* is a frame with one reading of each *channel*, or sensor. A *chunk* is a frame with raw
bytes from a lidar. *Ticks* are the microseconds of the robot's own clock, which wraps round.
"""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from lexcore._ext.robots.little_endian cimport uint16_at, uint32_at

import zlib

from numpy import empty

ctypedef const unsigned char* Bytes

cdef enum:  # Where the fields of a frame start.
    KIND = 2
    RUN = 3
    SIZE = 4
    RATE = 6
    SEQUENCE = 8
    TICKS = 12
    PAYLOAD = 16

cdef struct Wire:  # The constants of the same names in lexfirmware.wire.
    uint32_t SYNC
    uint32_t CHECK_SIZE
    uint32_t MAX_PAYLOAD
    int SAMPLE
    int REPLY
    int DESCRIPTION
    int LIDAR
    int64_t MASK
    int64_t HALF
    int32_t MISSING
    int32_t NO_ECHO

cdef uint32_t[4][256] CRC_TABLE  # What a byte adds to a CRC-32 when 0 to 3 more bytes follow it.
for following in range(4):
    CRC_TABLE[following] = [
        zlib.crc32(bytes([byte]) + bytes(following), 0xFFFFFFFF) ^ 0xFFFFFFFF for byte in range(256)
    ]


cdef uint32_t crc32(Bytes at, Bytes end) noexcept nogil:
    """Return the CRC-32 of the bytes from `at` up to `end`, four at a time (slicing-by-4)."""
    cdef uint32_t word, crc = 0xFFFFFFFFU
    cdef int place
    while end - at >= 4:
        word, crc = crc ^ uint32_at(at), 0
        for place in range(4):
            crc ^= CRC_TABLE[3 - place][word >> 8 * place & 0xFF]
        at += 4
    while at < end:
        crc = CRC_TABLE[0][(crc ^ at[0]) & 0xFF] ^ crc >> 8
        at += 1
    return ~crc


cdef Bytes find_frames(
    Wire& wire, Bytes at, Bytes end, vector[Bytes]& frames, string& stray
) except NULL:
    """Sort the bytes from `at` up to `end` into the starts of whole `frames`, and `stray` bytes.

    Returns where the bytes begin that may yet become a frame.
    """
    cdef Bytes unfinished = end  # The first place since the last frame where one may be arriving.
    cdef Py_ssize_t size
    while at < end:
        if at[0] == wire.SYNC & 0xFF and (at + 1 == end or at[1] == wire.SYNC >> 8):
            size = PAYLOAD + (uint16_at(at + SIZE) if end - at >= PAYLOAD else 0)
            if size > PAYLOAD + wire.MAX_PAYLOAD:
                pass
            elif end - at < size + wire.CHECK_SIZE:
                unfinished = min(unfinished, at)
            elif crc32(at, at + size) == uint32_at(at + size):
                frames.push_back(at)
                at, unfinished = at + size + wire.CHECK_SIZE, end
                continue
        stray.push_back(at[0])
        at += 1
    stray.resize(stray.size() - (end - unfinished))
    return unfinished


cdef void* memory_of(array) except? NULL:
    """Return a pointer to a NumPy array's data, which is valid for as long as the array lives.

    A typed memoryview would cost more than decoding a few frames does.
    """
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    memory = view.buf
    PyBuffer_Release(&view)
    return memory


@cython.auto_pickle(True)
cdef class FrameReader:
    """Decodes a robot's bytes into samples, and counts its lost frames and resets.

    `wire` is the module lexfirmware.wire, which is passed in because lexcore may not import it.
    """

    cdef Wire wire
    cdef public vector[double] scales  # Of the channels. Without them, samples are passed over.
    cdef readonly int64_t frames  # Samples so far,
    cdef readonly int64_t lost_frames  # those that the robot took and that did not arrive whole,
    cdef readonly int64_t resets  # and how often it has started afresh.
    cdef int64_t micros  # The time of the latest sample, since the first,
    cdef int64_t ticks  # and by the robot's own clock, which wraps.
    cdef int run
    cdef int64_t expected  # The next sample's sequence number.
    cdef int64_t missed  # Since the latest sample: frames that were lost,
    cdef bint restarted  # whether another run has begun,
    cdef bint rebooted  # and whether the board has been reset.
    cdef bytes tail  # What may be the start of a frame.

    def __init__(self, wire):
        self.wire, self.tail = vars(wire), b""

    @property
    def seconds(self):
        """The time of the latest sample, in seconds since the first."""
        return self.micros / 1e6

    def read(self, received, describe):
        """Decode more bytes into (the samples' columns, a lidar's chunks, replies, stray bytes).

        The columns are times, values, gap and reset. A chunk is the row of the next sample, the
        seconds at which the board read it, and its payload. A reply is a command's number and
        status. Stray bytes are those that were no frame. `describe` is given the payload of each
        piece of a description, and may set the `scales`.
        """
        cdef bytes data = self.tail + received
        cdef Bytes frame, start = data
        cdef vector[Bytes] frames
        cdef string stray
        cdef Bytes rest = find_frames(self.wire, start, start + len(data), frames, stray)
        self.tail = data[rest - start :]

        cdef vector[Bytes] described  # The frames from a whole description on.
        replies = []
        for frame in frames:
            if frame[KIND] == self.wire.DESCRIPTION:
                describe(frame[PAYLOAD : PAYLOAD + uint16_at(frame + SIZE)])
            elif frame[KIND] == self.wire.REPLY and uint16_at(frame + SIZE) == 2:
                replies.append((frame[PAYLOAD], frame[PAYLOAD + 1]))
            if not self.scales.empty():
                described.push_back(frame)
        chunks = []
        return self.samples(described, chunks), chunks, replies, stray

    cdef tuple samples(self, vector[Bytes]& frames, list chunks):
        """Return the samples among `frames` as arrays, and append a lidar's chunks to `chunks`.

        The arrays are times in seconds, values of shape (rows, channels), and flags for gap and
        reset.
        """
        cdef Py_ssize_t row = 0, rows = 0, channels = self.scales.size()
        cdef Bytes frame
        for frame in frames:
            rows += self.is_sample(frame)
        columns = empty(rows), empty((rows, channels)), empty(rows, bool), empty(rows, bool)
        times, values = <double*>memory_of(columns[0]), <double*>memory_of(columns[1])
        gap, reset = <char*>memory_of(columns[2]), <char*>memory_of(columns[3])
        for frame in frames:
            if not self.track_sequence(frame):
                continue
            if self.is_chunk(frame):
                payload = frame[PAYLOAD : PAYLOAD + self.wire.MAX_PAYLOAD]
                chunks.append((row, self.seconds_of(frame), payload))
            elif self.is_sample(frame):
                gap[row] = self.frames > 0 and (self.restarted or self.missed > 0)
                reset[row] = self.frames > 0 and self.rebooted
                self.advance_clock(frame)
                times[row] = self.micros / 1e6
                for channel in range(channels):
                    values[row * channels + channel] = self.value(frame, channel)
                row += 1
        return columns if row == rows else tuple([column[:row] for column in columns])

    cdef inline bint is_sample(self, Bytes frame) noexcept:
        """Return whether a frame is a sample with four bytes for each known channel."""
        return frame[KIND] == self.wire.SAMPLE and uint16_at(frame + SIZE) == 4 * self.scales.size()

    cdef inline bint is_chunk(self, Bytes frame) noexcept:
        """Return whether a frame is a whole chunk of a lidar's bytes that can be given a time.

        Before the first sample since the board started, it cannot.
        """
        is_whole = uint16_at(frame + SIZE) == self.wire.MAX_PAYLOAD
        return frame[KIND] == self.wire.LIDAR and is_whole and self.frames > 0 and not self.rebooted

    cdef inline double seconds_of(self, Bytes frame) noexcept:
        """Return the seconds since the first sample of a frame that follows the latest one."""
        return (self.micros + ((uint32_at(frame + TICKS) - self.ticks) & self.wire.MASK)) / 1e6

    cdef inline double value(self, Bytes frame, Py_ssize_t channel) noexcept:
        """Return one channel of a sample in its unit: NaN if missing, and infinity for no echo."""
        cdef int32_t raw = <int32_t>uint32_at(frame + PAYLOAD + 4 * channel)
        if raw == self.wire.MISSING:
            return NAN
        return INFINITY if raw == self.wire.NO_ECHO else raw * self.scales[channel]

    cdef inline bint track_sequence(self, Bytes frame) noexcept:
        """Count the resets and losses that a header shows.

        Returns False for a frame from the past.
        """
        cdef int64_t sequence = uint32_at(frame + SEQUENCE)
        if frame[RUN] != self.run:
            if frame[RUN] == 0:
                self.resets += 1
                self.rebooted = True
            self.run, self.expected, self.restarted = frame[RUN], 0, True
        cdef int64_t missed = (sequence - self.expected) & self.wire.MASK
        if missed >= self.wire.HALF:
            return False
        self.lost_frames += missed
        self.missed += missed
        self.expected = sequence
        return True

    cdef inline void advance_clock(self, Bytes frame) noexcept:
        """Count a sample, and move the time on to it, allowing for wrapped ticks and resets."""
        cdef int64_t ticks = uint32_at(frame + TICKS), wrap = self.wire.MASK + 1
        cdef int64_t period = 1_000_000 // max(uint16_at(frame + RATE), 1U)
        cdef int64_t elapsed = (ticks - self.ticks) & self.wire.MASK
        if not self.frames:  # Losing the first frames does not move the others' times.
            self.micros = self.missed * period
        elif self.rebooted:
            self.micros += period
        else:  # Ticks may wrap any number of times in a long loss; the frames missed say how many.
            wraps = max(0, (self.missed * period - elapsed + self.wire.HALF) // wrap)
            self.micros += elapsed + wraps * wrap
        self.ticks, self.expected = ticks, (self.expected + 1) & self.wire.MASK
        self.frames += 1
        self.missed, self.restarted, self.rebooted = 0, False, False
