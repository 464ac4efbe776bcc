"""Numbers in bytes, on any processor."""

from libc.stdint cimport uint32_t


cdef inline uint32_t uint16_at(const unsigned char* at) noexcept nogil:
    """Read the unsigned integer in two bytes, least significant first."""
    return at[0] | <uint32_t>at[1] << 8


cdef inline uint32_t uint32_at(const unsigned char* at) noexcept nogil:
    """Read the unsigned integer in four bytes, least significant first."""
    return uint16_at(at) | uint16_at(at + 2) << 16
