"""SplitMix64, a generator whose whole state is one number."""

from libc.stdint cimport int64_t, uint64_t


cdef inline uint64_t mix(uint64_t z) noexcept nogil:
    """Scramble 64 bits by SplitMix64's output function. It also serves as a hash."""
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline uint64_t skipped(uint64_t state, uint64_t draws) noexcept nogil:
    """The state after so many more draws."""
    return state + draws * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t draw(uint64_t* state) noexcept nogil:
    """Advance the generator's `state`, and return 64 random bits."""
    state[0] = skipped(state[0], 1)
    return mix(state[0])


cdef inline int scaled(uint64_t drawn, uint64_t count) noexcept nogil:
    """Turn 64 random bits into a whole number below `count`, which must be under 2³¹."""
    return ((drawn >> 32) * count) >> 32


cdef inline int below(uint64_t* state, uint64_t count) noexcept nogil:
    """Draw a whole number from 0 up to, but not including, `count`."""
    return scaled(draw(state), count)


cdef inline double uniform(uint64_t* state) noexcept nogil:
    """Draw a number from 0 up to, but not including, 1."""
    return <int64_t>(draw(state) >> 11) / 9007199254740992.0


cdef inline bint happens(uint64_t* state, double chance) noexcept nogil:
    """Draw True with this `chance`, from 0 to 1. A chance of 0 uses up no draw."""
    return chance > 0 and uniform(state) < chance
