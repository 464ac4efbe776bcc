"""Sets of objects as bitsets. A mask has `width` 64-bit blocks, and bit n is object n."""

from libc.stdint cimport uint64_t
from libcpp.vector cimport vector


cdef inline uint64_t* room(vector[uint64_t]& masks, size_t end) except NULL nogil:
    """Grow `masks` to more than `end` blocks if need be, and return its first block."""
    if masks.size() <= end:
        masks.resize(2 * end + 1)
    return masks.data()


cdef inline bint intersect(
    uint64_t* result, const uint64_t* a, const uint64_t* b, int width
) noexcept nogil:
    """Write the objects that are in both masks into `result`, and return whether there are any."""
    cdef uint64_t any_left = 0
    if width == 1:
        result[0] = a[0] & b[0]
        return result[0] != 0
    for block in range(width):
        result[block] = a[block] & b[block]
        any_left |= result[block]
    return any_left != 0


cdef inline int members(const uint64_t* mask, int width) noexcept nogil:
    """The number of objects in the mask, by the usual parallel count of bits."""
    cdef int block, count = 0
    cdef uint64_t bits
    for block in range(width):
        bits = mask[block] - (mask[block] >> 1 & 0x5555555555555555ULL)
        bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL)
        count += ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56
    return count


cdef inline int only_member(const uint64_t* mask) noexcept nogil:
    """The number of the one object in a mask that holds just one."""
    cdef int block = 0
    while not mask[block]:
        block += 1
    cdef uint64_t lower = mask[block] - 1
    return 64 * block + members(&lower, 1)
