"""What Gaussian concepts and prototypes share: an agent's list of words, and pointing.

Each word has one meaning, which is kept elsewhere under the word's `slot`: its index in the list. A
word's `form` is the number by which all agents know it. The topic is the object that a game is
about, and an object's place is its index in a `Percept`. A `Turn` is the game in progress, `random`
is the state of the generator, and NONE is -1.
"""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from lexcore._ext.engine cimport Percept, Turn
from lexcore._ext.rng cimport below
from lexcore._ext.rules cimport NONE

cdef enum:
    HINTS = 256  # Entries in a cache of slots, which spares most searches for a form.

cdef struct Usage:
    int64_t uses  # Games that the agent has learned from with this word.
    int64_t successes  # Those that succeeded.
    int64_t last  # The agent's clock at the latest.

cdef struct Words:  # A word's place in these lists is its slot.
    vector[int64_t] forms  # Each word's number.
    vector[Usage] usages  # How each has fared.
    int64_t clock  # Counts adoptions and uses.
    unsigned char[HINTS] hints  # By a form's last bits, the slot where it was last found.


cdef inline void forget_all(Words& words) noexcept nogil:
    """Empty the list of words, as for a newborn."""
    words.forms.clear()
    words.usages.clear()
    words.clock = 0
    memset(words.hints, 0, HINTS)


cdef inline int say_word(Words& words, int slot, Turn& turn) except -1 nogil:
    """Make the word in `slot` the game's utterance. It has one sense, so it is the meaning too."""
    turn.said.assign(1, words.forms[slot])
    turn.meant.assign(1, words.forms[slot])


cdef inline int slot_of(Words& words, int64_t form) noexcept nogil:
    """The slot of the word with this form, or NONE if the agent does not know it."""
    cdef size_t slot = words.hints[form & (HINTS - 1)]
    if slot < words.forms.size() and words.forms[slot] == form:
        return slot
    for slot in range(words.forms.size()):
        if words.forms[slot] == form:
            words.hints[form & (HINTS - 1)] = slot
            return slot
    return NONE


cdef inline int64_t unused_form(
    Words& words, int64_t first, size_t pool, uint64_t* random
) noexcept nogil:
    """Draw a form that the agent lacks, from the `pool` forms that begin at `first`.

    The result is NONE if the agent already has that many words.
    """
    cdef int64_t form
    while words.forms.size() < pool:
        form = first + below(random, pool)
        if slot_of(words, form) == NONE:
            return form
    return NONE


cdef inline int admit(Words& words, int64_t form, size_t room) except -1 nogil:
    """Add a word of this `form`, and return its slot.

    If the agent already holds `room` words, the new one replaces the one least recently used.
    """
    cdef size_t other, slot = words.forms.size()
    if slot < room:
        words.forms.resize(slot + 1)
        words.usages.resize(slot + 1)
    else:
        slot = 0
        for other in range(words.forms.size()):
            if words.usages[other].last < words.usages[slot].last:
                slot = other
    words.clock += 1
    words.forms[slot], words.usages[slot] = form, Usage(0, 0, words.clock)
    return slot


cdef inline void count_use(Words& words, int slot, bint success) noexcept nogil:
    """Count a game that the agent has learned from with the word in `slot`."""
    words.clock += 1
    words.usages[slot].uses += 1
    words.usages[slot].successes += success
    words.usages[slot].last = words.clock


cdef inline int list_words(Words& words, int agent, vector[int64_t]& rows) except -1 nogil:
    """Append to the flat table `rows` one of (agent, word, uses, successes, last) for each word."""
    for slot in range(words.forms.size()):
        rows.push_back(agent)
        rows.push_back(words.forms[slot])
        rows.push_back(words.usages[slot].uses)
        rows.push_back(words.usages[slot].successes)
        rows.push_back(words.usages[slot].last)


cdef inline int restore_word(Words& words, const int64_t* row) except -1 nogil:
    """Add the word in a stored `row` of (agent, word, uses, successes, last). Returns its slot."""
    words.forms.push_back(row[1])
    words.usages.push_back(Usage(row[2], row[3], row[4]))
    words.clock = max(words.clock, row[4])
    return words.forms.size() - 1


cdef inline float highest(const float* scores, int count) noexcept nogil:
    """The greatest of `count` scores."""
    cdef float best = -INFINITY
    for place in range(count):
        best = max(scores[place], best)
    return best


cdef inline int sole_best(const float* scores, int count, float best) noexcept nogil:
    """The place of the one score among `count` that equals `best`, or NONE for a tie."""
    cdef int place, found = NONE
    for place in range(count):
        if scores[place] == best:
            if found != NONE:
                return NONE
            found = place
    return found


cdef inline bint has_twin(Percept& percept, int channels) noexcept nogil:
    """Whether another object has all of the topic's values, so that no word could pick it out."""
    cdef const double* topic = percept.rows[percept.topic]
    cdef int place, channel
    for place in range(<int>percept.rows.size()):
        for channel in range(channels):
            if not (isnan(topic[channel]) or topic[channel] == percept.rows[place][channel]):
                break
        else:
            if place != percept.topic:
                return True
    return False
