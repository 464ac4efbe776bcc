"""How a hearer interprets words that may have several meanings: the `uncover` of Steels' paper.

It picks a meaning, or sense, for each word, so that just one object has them all, at the best total
score. That choice is a reading. `words` are the numbers of the words heard, the `lexicon` is the
hearer's, and the `context` holds the game's objects and the topic, which is the one that is talked
about. A mask is a set of those objects as bits, in `width` blocks of 64.
"""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from lexcore._ext.engine cimport UNKNOWN
from lexcore._ext.rules cimport FULL_SCORE, NONE
from lexcore._ext.trees.bitset cimport intersect, members, only_member, room
from lexcore._ext.trees.features cimport Context
from lexcore._ext.trees.lexicon cimport Entry, Lexicon, Word, find_word, fits, select

cdef struct Reading:
    int64_t limit  # The most options to try.
    int64_t work  # Options tried.
    int width  # Blocks in a mask.
    vector[int64_t] options  # Entries of the first word, then of the second, and so on.
    vector[int64_t] scores  # Each option's score,
    vector[uint64_t] masks  # and the objects of which it is true.
    vector[int] ends  # Where each word's options end.
    vector[uint64_t] left  # Before each word, the objects that are not yet ruled out.
    vector[int64_t] chosen  # The entry that is being tried for each word.
    vector[int64_t] entries  # The best reading; empty if there is none.
    int64_t score  # Its total.
    int referent  # The object that it picks out, NONE or UNKNOWN.


cdef inline int uncover(
    Reading& reading, Lexicon& lexicon, vector[int64_t]& words, Context& context, bint pointing
) except -1 nogil:
    """Find the best reading of the `words`, and leave it and its object in `reading`.

    With `pointing`, only meanings that are true of the topic are tried.
    """
    cdef size_t i, end, width = context.width
    cdef int place
    cdef Word* word
    cdef Entry* entry
    reading.width = width
    reading.score, reading.work, reading.referent = 0, 0, NONE
    reading.entries.clear()
    reading.options.clear()
    reading.scores.clear()
    reading.ends.clear()
    # List each word's senses, then try their combinations.
    for i in range(words.size()):
        word = find_word(lexicon, words[i])
        if not word:
            reading.referent = UNKNOWN
            return 0
        for place in word.senses:
            entry = &lexicon.entries[place]
            if not pointing or fits(entry[0], context):
                end = reading.options.size() * width
                select(context, entry[0], room(reading.masks, end + width) + end)
                reading.options.push_back(place)
                reading.scores.push_back(entry.score)
        reading.ends.push_back(reading.options.size())
    reading.chosen.resize(words.size())
    memcpy(room(reading.left, (words.size() + 1) * width), context.everything.data(), 8 * width)
    try_senses(reading, 0, 0)


cdef inline int try_senses(Reading& reading, int word, int64_t score) except -1 nogil:
    """Try each sense of word number `word` and of those after it, by branch and bound.

    `score` is the total of the senses chosen so far. The best reading of one object is kept.
    """
    cdef int option, width = reading.width
    cdef uint64_t* left = &reading.left[word * width]
    cdef int64_t hope = score + <int64_t>FULL_SCORE * (<int>reading.ends.size() - word - 1)
    for option in range(reading.ends[word - 1] if word else 0, reading.ends[word]):
        reading.work += 1
        if reading.work > reading.limit:
            break
        if hope + reading.scores[option] <= reading.score:
            continue
        if not intersect(left + width, left, &reading.masks[option * width], width):
            continue
        reading.chosen[word] = reading.options[option]
        if word + 1 < <int>reading.ends.size():
            try_senses(reading, word + 1, score + reading.scores[option])
        elif members(left + width, width) == 1:
            reading.score = score + reading.scores[option]
            reading.entries.assign(reading.chosen.begin(), reading.chosen.end())
            reading.referent = only_member(left + width)
