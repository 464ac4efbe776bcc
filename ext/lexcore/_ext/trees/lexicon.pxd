"""An agent's lexicon: a relation between words and meanings, which are sets of features.

An entry ties one word to one meaning, with a score, and is a sense of that word. A word's number is
its form. A `place` is an index into the entries, and an `owner` one into the words.

In a crowd a lexicon has thousands of entries, and most games add or drop some. So an entry keeps
its place for life, and is found through its word or its meaning. No result depends on the places.

A feature is a range of one sensory channel (see features.pxd), and a meaning is true of an object
that has all its features. A `Context` holds a game's objects and its topic, which is the one that
is talked about. A mask is a set of those objects as bits, in blocks of 64. Scores are in
millionths. An `Event` is WON, LOST or, where a rival has won, OUTDONE, and the `rules` say how each
moves a score.
"""

from cython.operator cimport dereference
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libcpp.algorithm cimport find, lower_bound
from libcpp.pair cimport pair
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from lexcore._ext.prefetch cimport prefetch
from lexcore._ext.rng cimport mix
from lexcore._ext.rules cimport FULL_SCORE, NONE, OUTDONE, WON, Event, Rulebook
from lexcore._ext.trees.features cimport *

ctypedef pair[int64_t, int] Listed  # A word and a place, which sort by the word.
ctypedef vector[Listed] Listing

cdef struct Entry:
    Feature head  # meaning[0], which settles most questions without a look at the rest.
    int32_t score  # Up to FULL_SCORE. At 0 or less, the entry is about to be dropped.
    int32_t owner  # Its word's place among the words; NONE once it is dropped.
    vector[int64_t] meaning  # Sorted features; never empty.
    Listing* alike  # The lexicon's list of the entries with its digest, which never moves.
    int64_t uses  # Games that counted for it or against it.
    int64_t successes  # Those that counted for it.

cdef struct Word:
    int64_t form  # Its number, in the order of coining.
    int best  # Its strongest sense: the oldest of those with the best score.
    vector[int] senses  # The places of its entries, oldest first; never empty.

cdef struct Lead:  # What a speaker must know of a word's strongest sense.
    int32_t path  # Its head, taken apart: the path,
    uint16_t channel  # the channel,
    uint8_t shift  # and the digits of a value that lie beyond the path.
    uint8_t simple  # 1 if the head is the whole meaning.
    int64_t cost  # See `cost_of`.

cdef struct Lexicon:
    vector[Entry] entries  # In no order.
    vector[int] vacant  # The places of those that were dropped,
    vector[int] spent  # and of those that may have to be.
    vector[Word] words  # In no order.
    vector[Lead] leads  # One for each word.
    unordered_map[int64_t, int] owners  # From a word's number to its place.
    vector[int] hints  # By a number's last bits, the place where such a word was last found.
    unordered_map[uint64_t, Listing] synonyms  # From a meaning's digest to its entries, sorted.


cdef inline Word* find_word(Lexicon& lexicon, int64_t form) noexcept nogil:
    """The word with this form, or NULL if the agent does not know it."""
    if lexicon.words.empty():
        return NULL
    cdef int* hint = &lexicon.hints[form & (lexicon.hints.size() - 1)]
    if not (<size_t>hint[0] < lexicon.words.size() and lexicon.words[hint[0]].form == form):
        found = lexicon.owners.find(form)
        if found == lexicon.owners.end():
            return NULL
        hint[0] = dereference(found).second
    prefetch(&lexicon.entries[lexicon.words[hint[0]].best])
    return &lexicon.words[hint[0]]


cdef inline int64_t form_of(Lexicon& lexicon, int place) noexcept nogil:
    """The form of the word to which the entry at `place` belongs."""
    return lexicon.words[lexicon.entries[place].owner].form


cdef inline bint means(Entry& entry, Feature head, vector[int64_t]& meaning) noexcept nogil:
    """Whether the entry has just this `meaning`, whose first feature is `head`."""
    if entry.head != head or entry.meaning.size() != meaning.size():
        return False
    return meaning.size() == 1 or entry.meaning == meaning


cdef inline uint64_t digest_of(Entry& entry) noexcept nogil:
    """A hash of the entry's meaning."""
    cdef uint64_t digest = entry.head
    for i in range(1, entry.meaning.size()):
        digest = mix(digest) + entry.meaning[i]
    return digest


cdef inline int64_t cost_of(Entry& entry) noexcept nogil:
    """The cost of saying an entry, which ranks by high score, then few features, then depth."""
    cdef int64_t cost = (<int64_t>(FULL_SCORE - entry.score) << 28) + depth_of(entry.head)
    for i in range(1, entry.meaning.size()):
        cost += depth_of(entry.meaning[i])
    return cost + (<int64_t>entry.meaning.size() << 14)


cdef inline bint fits(Entry& entry, Context& context) noexcept nogil:
    """Whether the entry's meaning is true of the topic."""
    if not topic_has(context, entry.head):
        return False
    for i in range(1, entry.meaning.size()):
        if not topic_has(context, entry.meaning[i]):
            return False
    return True


cdef inline uint64_t instances(Context& context, Entry& entry, int block) noexcept nogil:
    """The mask of the objects of which the entry is true, for the 64 objects of this `block`."""
    cdef uint64_t mask = holders(context, entry.head, block)
    for i in range(1, entry.meaning.size()):
        mask &= holders(context, entry.meaning[i], block)
    return mask


cdef inline void select(Context& context, Entry& entry, uint64_t* mask) noexcept nogil:
    """Write into `mask` all the objects of which the entry's meaning is true."""
    for block in range(context.width):
        mask[block] = instances(context, entry, block)


cdef inline int strongest_fitting(Lexicon& lexicon, Word* word, Context& context) noexcept nogil:
    """The place of the word's best entry that is true of the topic, or NONE. `word` may be NULL."""
    cdef int place, best = NONE, score = 0
    if word:
        for place in word.senses:
            if lexicon.entries[place].score > score and fits(lexicon.entries[place], context):
                best, score = place, lexicon.entries[place].score
    return best


cdef inline void promote(Lexicon& lexicon, int place) noexcept nogil:
    """Note the entry at `place` as its word's strongest sense."""
    cdef Entry* entry = &lexicon.entries[place]
    lexicon.words[entry.owner].best = place
    cdef Feature head = entry.head
    cdef bint simple = entry.meaning.size() == 1
    lexicon.leads[entry.owner] = Lead(
        path_of(head), channel_of(head), BITS - depth_of(head), simple, cost_of(entry[0])
    )


cdef inline void elect(Lexicon& lexicon, int owner) noexcept nogil:
    """Find the strongest sense of the word at `owner` anew, and note it."""
    cdef int place, best = lexicon.words[owner].senses.front()
    cdef int32_t score = lexicon.entries[best].score
    for place in lexicon.words[owner].senses:
        best = place if lexicon.entries[place].score > score else best
        score = max(score, lexicon.entries[place].score)
    promote(lexicon, best)


cdef inline int set_score(Lexicon& lexicon, int place, int32_t score) except -1 nogil:
    """Set an entry's score, and keep its word's strongest sense up to date.

    At 0 or less, the entry is listed for `drop_spent`.
    """
    cdef Entry* entry = &lexicon.entries[place]
    cdef int32_t before = entry.score
    cdef int best = lexicon.words[entry.owner].best
    entry.score = score
    if score <= 0:
        lexicon.spent.push_back(place)
    if place == best and score >= before:
        promote(lexicon, place)
    elif place == best or score > before and score >= lexicon.entries[best].score:
        elect(lexicon, entry.owner)


cdef inline int rescore(Lexicon& lexicon, int place, Event event, Rulebook* rules) except -1 nogil:
    """Move an entry's score by the rules after this `event`, and count a use if it was one."""
    cdef Entry* entry = &lexicon.entries[place]
    entry.uses += event != OUTDONE
    entry.successes += event == WON
    cdef int32_t score = rules.rescore(event, entry.score, entry.uses, entry.successes, rules)
    return set_score(lexicon, place, score)


cdef inline int enter(
    Lexicon& lexicon, int64_t form, vector[int64_t]& meaning, int32_t score
) except -1 nogil:
    """Give the word of this `form`, known or new, a further sense, and return the entry's place."""
    cdef int place = lexicon.entries.size()
    if lexicon.vacant.empty():
        lexicon.entries.resize(place + 1)
    else:
        place = lexicon.vacant.back()
        lexicon.vacant.pop_back()
    cdef Word* word = find_word(lexicon, form)
    if not word:
        word = add_word(lexicon, form)
    cdef Entry* entry = &lexicon.entries[place]
    entry.head, entry.score, entry.owner = meaning[0], score, word - lexicon.words.data()
    entry.meaning.assign(meaning.begin(), meaning.end())
    entry.uses = entry.successes = 0
    # File it under its word, and under its meaning.
    word.senses.push_back(place)
    if word.senses.size() == 1 or score > lexicon.entries[word.best].score:
        promote(lexicon, place)
    cdef Listing* alike = &lexicon.synonyms[digest_of(entry[0])]
    entry.alike = alike
    alike.insert(lower_bound(alike.begin(), alike.end(), Listed(form, place)), Listed(form, place))
    return place


cdef inline Word* add_word(Lexicon& lexicon, int64_t form) except NULL nogil:
    """Add a word of this form, with no sense yet, and return it."""
    lexicon.owners[form] = lexicon.words.size()
    lexicon.words.resize(lexicon.words.size() + 1)
    lexicon.leads.resize(lexicon.words.size())
    if lexicon.hints.size() < 2 * lexicon.words.size():
        lexicon.hints.assign(max(2 * lexicon.hints.size(), <size_t>2), 0)
    lexicon.words.back().form = form
    return &lexicon.words.back()


cdef inline int suppose(
    Lexicon& lexicon, int64_t form, vector[int64_t]& meaning, Rulebook* rules
) except -1 nogil:
    """Enter a meaning for a word at half the full score or, if it has that sense, strengthen it."""
    cdef Word* word = find_word(lexicon, form)
    cdef int place
    if word:
        for place in word.senses:
            if means(lexicon.entries[place], meaning[0], meaning):
                rescore(lexicon, place, WON, rules)
                # A user's rule may give it nothing, but it was only just supposed.
                return set_score(lexicon, place, max(lexicon.entries[place].score, 1))
    return enter(lexicon, form, meaning, FULL_SCORE // 2)


cdef inline int inhibit(Lexicon& lexicon, int winner, Rulebook* rules) except -1 nogil:
    """Weaken the rivals of the entry `winner`: its word's other senses, then its synonyms."""
    cdef Entry* entry = &lexicon.entries[winner]
    cdef Listing* alike = entry.alike
    cdef int place
    for place in lexicon.words[entry.owner].senses:
        if place != winner:
            rescore(lexicon, place, OUTDONE, rules)
    for i in range(alike.size()):
        place = alike[0][i].second
        if place != winner and means(lexicon.entries[place], entry.head, entry.meaning):
            rescore(lexicon, place, OUTDONE, rules)


cdef inline int drop_spent(Lexicon& lexicon) except -1 nogil:
    """Remove the entries whose scores have fallen to 0."""
    cdef int place
    for place in lexicon.spent:
        if lexicon.entries[place].score <= 0 and lexicon.entries[place].owner != NONE:
            drop(lexicon, place)
    lexicon.spent.clear()


cdef inline int drop(Lexicon& lexicon, int place) except -1 nogil:
    """Remove the entry at `place`, and its word too if that has no other sense."""
    cdef Entry* entry = &lexicon.entries[place]
    cdef Word* word = &lexicon.words[entry.owner]
    cdef Listing* alike = entry.alike
    alike.erase(lower_bound(alike.begin(), alike.end(), Listed(word.form, place)))
    if alike.empty():
        lexicon.synonyms.erase(digest_of(entry[0]))
    word.senses.erase(find(word.senses.begin(), word.senses.end(), place))
    if word.senses.empty():
        forget_word(lexicon, entry.owner)
    elif word.best == place:
        elect(lexicon, entry.owner)
    entry.owner = NONE
    lexicon.vacant.push_back(place)


cdef inline void forget_word(Lexicon& lexicon, int owner) noexcept nogil:
    """Remove the word at `owner`, which has no senses left. The last word takes its place."""
    cdef Word* word = &lexicon.words[owner]
    cdef Word* last = &lexicon.words.back()
    cdef int place
    lexicon.owners[last.form] = owner
    lexicon.owners.erase(word.form)
    word.form, word.best, lexicon.leads[owner] = last.form, last.best, lexicon.leads.back()
    word.senses.swap(last.senses)
    for place in word.senses:
        lexicon.entries[place].owner = owner
    lexicon.words.pop_back()
    lexicon.leads.pop_back()


cdef inline int unite(
    Lexicon& lexicon, vector[int64_t]& places, vector[int64_t]& features
) except -1 nogil:
    """Put into `features` the sorted union of the meanings of the entries at these `places`."""
    features.clear()
    for i in range(places.size()):
        include_feature(features, lexicon.entries[places[i]].head)
        for j in range(1, lexicon.entries[places[i]].meaning.size()):
            include_feature(features, lexicon.entries[places[i]].meaning[j])


cdef inline int include_feature(vector[int64_t]& features, Feature feature) except -1 nogil:
    """Insert a feature into a sorted list, unless it is there already."""
    cdef size_t place = features.size()
    while place and features[place - 1] >= feature:
        place -= 1
    if place == features.size():
        features.push_back(feature)
    elif features[place] != feature:
        features.insert(features.begin() + place, feature)
