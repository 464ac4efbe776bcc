"""SplitMix64, a generator whose whole state is one number."""

from libc.stdint cimport int64_t, uint64_t


cdef inline uint64_t mix(uint64_t z) noexcept nogil:
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline uint64_t skipped(uint64_t state, uint64_t draws) noexcept nogil:
    """The state after so many more draws."""
    return state + draws * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t draw(uint64_t* state) noexcept nogil:
    state[0] = skipped(state[0], 1)
    return mix(state[0])


cdef inline int scaled(uint64_t drawn, uint64_t count) noexcept nogil:
    """A draw as a number below `count`."""
    return ((drawn >> 32) * count) >> 32


cdef inline int below(uint64_t* state, uint64_t count) noexcept nogil:
    return scaled(draw(state), count)


cdef inline double uniform(uint64_t* state) noexcept nogil:
    return <int64_t>(draw(state) >> 11) / 9007199254740992.0


cdef inline bint happens(uint64_t* state, double chance) noexcept nogil:
    return chance > 0 and uniform(state) < chance
