"""The packets of spinning lidars: LDROBOT's (LD) and SLAMTEC's RPLIDAR (RP).

A parser returns an array of shape (beams, 3), and the number of bytes that it has dealt with. Each
row has degrees clockwise, metres (infinity for no return), and the offset in the bytes that was
being sent when the beam was taken. After a byte that starts no good packet, the search goes on from
the very next one. A *node* is an RPLIDAR's packet, which holds one beam. `packet` and `node` point
at the first byte.
"""

from libc.math cimport INFINITY, fmod, lround
from libc.stdlib cimport abs

from lexcore._ext.robots.little_endian cimport uint16_at

from numpy import empty

ctypedef const unsigned char* Bytes

cdef enum:  # LDROBOT's packet: where its fields start. Angles are in hundredths of a degree.
    LD_SPEED = 2  # After the two bytes 54 2C.
    LD_FIRST_ANGLE = 4
    LD_READINGS = 6  # For each beam, two bytes of millimetres and one of strength.
    LD_LAST_ANGLE = 42
    LD_MILLISECONDS = 44
    LD_CRC = 46
    LD_SIZE = 47
    LD_BEAMS = 12
    LD_USUAL_STRENGTH = 200
    LD_TURN = 36_000
    LD_WIDEST = 3_000  # A packet that spans more is damaged, though its 8-bit CRC fits by chance.

cdef enum:  # SLAMTEC's node, which holds one beam. Angles are in 64ths of a degree.
    RP_ANGLE = 1  # After a byte of quality and two flags. Its lowest bit is always set.
    RP_DISTANCE = 3  # In quarters of a millimetre.
    RP_SIZE = 5
    RP_TURN = 360 * 64
    RP_WIDEST = 15 * 64  # Between neighbours. An A1 shifts a near beam's angle by several degrees.
    RP_RUN = 8  # So many nodes in a row must make sense, since a node has no checksum.

cdef unsigned char[256] CRC_TABLE  # Of the CRC-8 with the polynomial 0x4D.
for byte in range(256):
    remainder = byte
    for _ in range(8):
        remainder = (remainder << 1 ^ (0x4D if remainder & 0x80 else 0)) & 0xFF
    CRC_TABLE[byte] = remainder


cdef inline unsigned char crc8(Bytes packet) noexcept nogil:
    """Return the CRC-8 of an LDROBOT packet's bytes, up to its own checksum."""
    cdef unsigned char crc = 0
    for place in range(LD_CRC):
        crc = CRC_TABLE[crc ^ packet[place]]
    return crc


cdef inline int ld_span(Bytes packet) noexcept nogil:
    """Return the angle from a packet's first beam to its last, in hundredths of a degree."""
    cdef int first = uint16_at(packet + LD_FIRST_ANGLE), last = uint16_at(packet + LD_LAST_ANGLE)
    return (last - first + 2 * LD_TURN) % LD_TURN


cdef inline bint is_ld_packet(Bytes packet) noexcept nogil:
    """Return whether an LDROBOT packet starts here, by its header, checksum and span."""
    if packet[0] != 0x54 or packet[1] != 0x2C:
        return False
    return crc8(packet) == packet[LD_CRC] and ld_span(packet) <= LD_WIDEST


def parse_ld19(bytes data):
    """Return the beams in `data` from an LD06, LD19, D500 or LD14P, and the bytes dealt with."""
    cdef Bytes packet, start = data
    cdef Py_ssize_t at = 0, count = 0, size = len(data)
    cdef double first, step
    found = empty((size // LD_SIZE * LD_BEAMS, 3))
    cdef double[:, ::1] beams = found
    while at + LD_SIZE <= size:
        packet = start + at
        if not is_ld_packet(packet):
            at += 1
            continue
        first = uint16_at(packet + LD_FIRST_ANGLE)
        step = ld_span(packet) / (LD_BEAMS - 1.0)
        for beam in range(LD_BEAMS):
            millimetres = uint16_at(packet + LD_READINGS + 3 * beam)
            beams[count, 0] = fmod(first + beam * step, LD_TURN) / 100
            beams[count, 1] = millimetres / 1000.0 if millimetres else INFINITY
            # A packet is sent when its last beam has been taken.
            beams[count, 2] = at - (LD_BEAMS - 1.0 - beam) * LD_SIZE / LD_BEAMS
            count += 1
        at += LD_SIZE
    return found[:count], at


def encode_ld19(const double[:, ::1] beams, int degrees_per_second, long long milliseconds):
    """Return the LD19 packets that a simulated lidar sends for `beams`, as far as they fill one.

    Each row of `beams` has degrees clockwise and metres. The rate of spin and the time stamp in
    `milliseconds` go in every packet.
    """
    cdef Py_ssize_t first, packets = beams.shape[0] // LD_BEAMS
    data = bytearray(packets * LD_SIZE)
    cdef unsigned char* packet = data
    for first in range(0, packets * LD_BEAMS, LD_BEAMS):
        packet[0], packet[1] = 0x54, 0x2C
        put_uint16(packet + LD_SPEED, degrees_per_second)
        put_uint16(packet + LD_FIRST_ANGLE, lround(100 * beams[first, 0]) % LD_TURN)
        for beam in range(LD_BEAMS):
            metres = beams[first + beam, 1]
            if 0 < metres < 65:
                put_uint16(packet + LD_READINGS + 3 * beam, lround(1000 * metres))
                packet[LD_READINGS + 3 * beam + 2] = LD_USUAL_STRENGTH
        put_uint16(packet + LD_LAST_ANGLE, lround(100 * beams[first + LD_BEAMS - 1, 0]) % LD_TURN)
        put_uint16(packet + LD_MILLISECONDS, milliseconds % 30_000)
        packet[LD_CRC] = crc8(packet)
        packet += LD_SIZE
    return data


cdef inline void put_uint16(unsigned char* at, long value) noexcept nogil:
    """Write the low 16 bits of `value` at `at`, least significant byte first."""
    at[0], at[1] = value & 0xFF, value >> 8 & 0xFF


cdef inline int rp_angle(Bytes node) noexcept nogil:
    """Return the direction of an RPLIDAR's beam, in 64ths of a degree clockwise."""
    return uint16_at(node + RP_ANGLE) >> 1


cdef inline bint starts_rp_run(Bytes node) noexcept nogil:
    """Return whether this node and the next few have valid check bits and neighbouring angles."""
    cdef int step, new_turns = 0, previous = rp_angle(node)
    for _ in range(RP_RUN):
        begins_turn, inverse = node[0] & 1, node[0] >> 1 & 1
        if begins_turn == inverse or not node[RP_ANGLE] & 1 or rp_angle(node) > RP_TURN + RP_WIDEST:
            return False
        step = abs(rp_angle(node) - previous)
        if min(step, abs(RP_TURN - step)) > RP_WIDEST:
            return False
        new_turns += begins_turn
        previous = rp_angle(node)
        node += RP_SIZE
    return new_turns <= 1


def parse_rplidar(bytes data):
    """Return the beams in `data` from an RPLIDAR's standard scan, and the bytes dealt with."""
    cdef Bytes node, start = data
    cdef Py_ssize_t at = 0, count = 0, size = len(data)
    found = empty((size // RP_SIZE, 3))
    cdef double[:, ::1] beams = found
    while at + RP_RUN * RP_SIZE <= size:
        node = start + at
        if not starts_rp_run(node):
            at += 1
            continue
        quarters = uint16_at(node + RP_DISTANCE)
        beams[count, 0] = rp_angle(node) % RP_TURN / 64.0
        beams[count, 1] = quarters / 4000.0 if quarters else INFINITY
        beams[count, 2] = at
        count += 1
        at += RP_SIZE
    return found[:count], at
