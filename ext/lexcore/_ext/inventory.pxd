"""An agent's names for one object in the naming game.

Among 100,000 agents each holds hundreds of names, and nearly every game searches them in vain.
So names take 32 bits and lie in whole blocks, which are searched with vector instructions.

The list of those names is an inventory, which the functions call `held`. A name's place is its
index there.
"""

from libc.stdint cimport UINT32_MAX, int32_t, uint32_t

from lexcore._ext.prefetch cimport prefetch

cdef extern from *:
    """
    #if defined(__SSE2__) || defined(_M_X64)
    #include <emmintrin.h>
    static inline int lexcore_in_block(const uint32_t* block, uint32_t word) {
        __m128i wanted = _mm_set1_epi32(word), found = _mm_setzero_si128();
        for (int part = 0; part < 4; part++) {
            __m128i four = _mm_load_si128((const __m128i*)block + part);
            found = _mm_or_si128(found, _mm_cmpeq_epi32(four, wanted));
        }
        return _mm_movemask_epi8(found);
    }
    #else
    static inline int lexcore_in_block(const uint32_t* block, uint32_t word) {
        int found = 0;
        for (int place = 0; place < 16; place++) found |= -(block[place] == word);
        return found;
    }
    #endif
    """
    # Not zero if the word is among the 16 of an aligned block. Compilers make worse code of the
    # plain loop, with which a game takes a third longer.
    int in_block "lexcore_in_block"(const uint32_t* block, uint32_t word) noexcept nogil

ctypedef uint32_t Word  # Its number, in the order of coining. UINT32_MAX fills empty places.

cdef enum:
    BLOCK = 16  # Words in one cache line.
    SIZES = 27  # An inventory has room for BLOCK << size names, and its size is below this.

cdef struct Inventory:
    Word* words  # Oldest first. The rest of the room is filled with UINT32_MAX.
    int32_t count  # Names held.
    short size  # See SIZES. Where names have scores, the room for those follows that for words.
    short committed  # Whether the agent never changes its one name.


cdef inline int room(const Inventory* held) noexcept nogil:
    """The number of names that the inventory has room for."""
    return BLOCK << held.size


cdef inline int32_t* scores(const Inventory* held) noexcept nogil:
    """The scores of the names, up to FULL_SCORE. They exist only if the game scores names."""
    return <int32_t*>(held.words + room(held))


cdef inline void blank(Word* places, int count) noexcept nogil:
    """Mark `count` places for names as empty."""
    cdef int place
    for place in range(count):
        places[place] = UINT32_MAX


cdef inline bint knows(const Inventory* held, Word word) noexcept nogil:
    """Whether the inventory holds this word."""
    cdef const Word* block = held.words
    cdef const Word* end = held.words + held.count
    cdef int found = 0
    while True:
        found |= in_block(block, word)
        block += BLOCK
        if block >= end:
            return found != 0


cdef inline void prefetch_names(const Inventory* held) noexcept nogil:
    """Ask the processor to load the inventory's names, and the place for one more."""
    cdef int block
    for block in range(held.count // BLOCK + 1):
        prefetch(held.words + block * BLOCK)


cdef inline int best_place(const Inventory* held) noexcept nogil:
    """The place of the oldest name among those with the highest score."""
    cdef const int32_t* score = scores(held)
    cdef int place, best = 0
    for place in range(1, held.count):
        if score[place] > score[best]:
            best = place
    return best
