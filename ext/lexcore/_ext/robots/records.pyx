"""Walks the records of a robot's journal, which lexbridge.recorder.journal describes."""

from libc.stdint cimport int64_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from lexcore._ext.robots.little_endian cimport uint32_at

cdef enum:  # Where the fields of a record start.
    SIZE = 4
    INVERTED_SIZE = 8
    PAYLOAD = 20


def split_records(bytes data, int64_t first, bint ended, vector[uint32_t] marks, uint32_t largest):
    """Split a stretch of a journal into (the robot's bytes, the notes' offsets, bytes used).

    A record has a mark, its size, that size inverted, a time, and up to `largest` bytes of payload.
    `marks` has the mark of the robot's bytes, and then the two of notes. The robot's bytes before
    the offset `first` are left out. A byte that starts no record counts as the robot's. A record
    that is cut off is left for later, unless the data have `ended`.
    """
    cdef const unsigned char* head = data
    cdef Py_ssize_t start, end, at = 0, length = len(data)
    cdef string received
    received.reserve(length)
    notes = []
    while at + PAYLOAD <= length:
        mark, size = uint32_at(head + at), uint32_at(head + at + SIZE)
        is_note = mark == marks[1] or mark == marks[2]
        has_size = size == ~uint32_at(head + at + INVERTED_SIZE) and size <= largest
        if has_size and (is_note or mark == marks[0]):
            start, end = at + PAYLOAD, at + PAYLOAD + size
            if end > length and not ended:
                break
        else:
            start, end, is_note = at, at + 1, False
        if is_note:
            notes.append(at)
        elif at >= first:
            received.append(<const char*>head + start, min(end, length) - start)
        at = end
    return received, notes, at
