"""SIMD helpers: plain loops over several floats at once, which compilers turn into vector code.

No sum changes its order with the width of the vectors, so every processor gives the same bits.
Cython reads a bare 1 beside a float as a double, so the loops cast their numbers.

A lane is one place in a SIMD register, and LANES floats fill the widest one. A store is a C++
vector of floats with spare room, so that its values can begin on a cache line.
"""

from libc.stdint cimport INT32_MAX, INT64_MIN, int32_t, int64_t, uint32_t, uint64_t, uintptr_t
from libcpp.vector cimport vector

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
    #define LEXCORE_WIDE __attribute__((target_clones("avx512f", "avx2", "default"), flatten))
    #else
    #define LEXCORE_WIDE
    #endif
    """
    # As a return type: compile the function for each width of vector, and pick one on loading.
    ctypedef void wide "LEXCORE_WIDE void"
    # Arrays that overlap no other argument.
    ctypedef const float* Given "const float* __restrict"
    ctypedef float* Filled "float* __restrict"

cdef enum:
    LANES = 16  # Floats in the widest vector.

cdef union Bits:
    float real
    int32_t whole


cdef inline size_t padded(size_t count) noexcept nogil:
    """`count`, rounded up to a multiple of LANES."""
    return (count + LANES - 1) // LANES * LANES


cdef inline int allot(vector[float]& store, size_t count, float value) except -1 nogil:
    """Resize a store to hold `count` floats from `start(store)` on, each set to `value`."""
    store.assign(count + LANES, value)


cdef inline float* start(vector[float]& store) noexcept nogil:
    """Where a store's values begin: at its first whole cache line, of 64 bytes.

    A vector that straddles two lines takes twice as long to load.
    """
    return <float*>((<uintptr_t>store.data() + 63) & ~<uintptr_t>63)


cdef inline void fill(float* lanes, float value) noexcept nogil:
    """Set the LANES floats at `lanes` to this `value`."""
    cdef size_t lane
    for lane in range(LANES):
        lanes[lane] = value


cdef inline int32_t rank(float x) noexcept nogil:
    """Return an integer that sorts as the float `x` does.

    Compilers vectorise the maximum of integers, but not that of floats.
    """
    cdef Bits bits
    bits.real = x
    return bits.whole ^ (bits.whole >> 31 & INT32_MAX)


cdef inline wide find_greatest(int count, Given values, int* place) noexcept nogil:
    """Write into `place` the index of the first of the greatest among `count` values.

    The array must be padded to a multiple of LANES.
    """
    cdef int32_t i, length = padded(count)
    cdef int64_t key, greatest = INT64_MIN
    for i in range(length):  # A key sorts by value, and then by place.
        key = <uint64_t><uint32_t>rank(values[i]) << 32 | <uint32_t>~i
        greatest = max(key if i < count else INT64_MIN, greatest)
    place[0] = ~<int32_t>greatest


cdef inline float decay(float x) noexcept nogil:
    """exp(-x) to five digits, for x from 0 to 59. Beyond that, and for NaN, it is 0."""
    cdef Bits bounded, power
    bounded.real = x
    bounded.whole = min(bounded.whole & 0x7FFFFFFF, 0x42700000)  # 60; whole numbers vectorise best.
    cdef int32_t halvings = <int32_t>(bounded.real * <float>1.442695041 + <float>0.5)
    cdef float rest = halvings * <float>0.6931471806 - bounded.real
    cdef float series = <float>(1.0 / 6) + rest * (<float>(1.0 / 24) + rest * <float>(1.0 / 120))
    series = <float>1 + rest * (<float>1 + rest * (<float>0.5 + rest * series))
    power.whole = (127 - halvings) << 23 & (halvings - 86) >> 31
    return series * power.real
