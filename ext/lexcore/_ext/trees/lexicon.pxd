"""An agent's lexicon: a relation between words and feature sets."""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport remove_if
from libcpp.vector cimport vector

from lexcore._ext.rules cimport FULL_SCORE, NONE, OUTDONE, WON, Event, Rulebook
from lexcore._ext.trees.features cimport Context, Feature, depth_of, select, topic_has
from lexcore._ext.trees.nodes cimport Trees, find_node
from lexcore._ext.trees.set_cover cimport Search, add_item, clear_items

cdef struct Entry:
    int64_t word  # Its number, in the order of coining.
    Feature head  # meaning[0], which settles most questions without a look at the rest.
    int32_t score  # Up to FULL_SCORE. At 0 or less, the entry is about to be dropped.
    int32_t lead  # Its word's place among the leads.
    int64_t uses  # Games that counted for it or against it.
    int64_t successes  # Those that counted for it.
    vector[int64_t] meaning  # Sorted features; never empty.

cdef struct Lead:  # A word's strongest sense: the oldest of those with the best score.
    Feature head  # Of that sense.
    int32_t first  # The word's first entry,
    int32_t best  # and that of the sense.

cdef struct Lexicon:
    vector[Entry] entries  # Sorted by word, then by age.
    vector[Lead] leads  # An index for speaking. Cleared when entries move, and remade on demand.


cdef inline size_t first_entry(Lexicon& lexicon, int64_t word) noexcept nogil:
    """Where the entries of `word` start, or would."""
    cdef size_t half, low = 0, count = lexicon.entries.size()
    while count > 1:
        half = count // 2
        low += half * (lexicon.entries[low + half - 1].word < word)
        count -= half
    return low + 1 if count and lexicon.entries[low].word < word else low


cdef inline bint is_entry(Lexicon& lexicon, size_t place, int64_t word) noexcept nogil:
    return place < lexicon.entries.size() and lexicon.entries[place].word == word


cdef inline bint fits(Entry& entry, Context& context) noexcept nogil:
    """Whether the meaning is true of the topic."""
    if not topic_has(context, entry.head):
        return False
    for i in range(1, entry.meaning.size()):
        if not topic_has(context, entry.meaning[i]):
            return False
    return True


cdef inline size_t elect(Lexicon& lexicon, int number) noexcept nogil:
    """Bring a lead up to date; returns where the next word starts."""
    cdef Lead* lead = &lexicon.leads[number]
    cdef size_t place = lead.first, best = place
    cdef int64_t word = lexicon.entries[place].word
    cdef int32_t score = lexicon.entries[place].score
    while is_entry(lexicon, place, word):
        lexicon.entries[place].lead = number
        best = place if lexicon.entries[place].score > score else best
        score = max(score, lexicon.entries[place].score)
        place += 1
    lead.best, lead.head = best, lexicon.entries[best].head
    return place


cdef inline bint rescore(Lexicon& lexicon, int place, Event event, Rulebook* rules) noexcept nogil:
    """Count a use, if it was one, and move the score by the rules. True if the entry is spent."""
    cdef Entry* entry = &lexicon.entries[place]
    cdef int32_t before = entry.score
    entry.uses += event != OUTDONE
    entry.successes += event == WON
    entry.score = rules.rescore(event, before, entry.uses, entry.successes, rules)
    if not lexicon.leads.empty():
        if (entry.score >= before) != (lexicon.leads[entry.lead].best == place):
            elect(lexicon, entry.lead)
    return entry.score <= 0


cdef inline int strongest_fitting(Lexicon& lexicon, int64_t word, Context& context) noexcept nogil:
    """The word's best entry among those that are true of the topic, or NONE."""
    cdef size_t place = first_entry(lexicon, word)
    cdef int best = NONE, score = 0
    while is_entry(lexicon, place, word):
        if lexicon.entries[place].score > score and fits(lexicon.entries[place], context):
            best, score = place, lexicon.entries[place].score
        place += 1
    return best


cdef inline int suppose(
    Lexicon& lexicon, int64_t word, vector[int64_t]& meaning, Rulebook* rules
) except -1 nogil:
    """The word may have this meaning. A hypothesis that comes up again gains strength."""
    cdef size_t place = first_entry(lexicon, word)
    while is_entry(lexicon, place, word):
        if lexicon.entries[place].meaning == meaning:
            rescore(lexicon, place, WON, rules)
            lexicon.entries[place].score = max(lexicon.entries[place].score, 1)  # Callers keep it.
            return 0
        place += 1
    lexicon.entries.insert(
        lexicon.entries.begin() + place, Entry(word, meaning[0], FULL_SCORE // 2, 0, 0, 0, meaning)
    )
    lexicon.leads.clear()


cdef inline bint inhibit(Lexicon& lexicon, int winner, Rulebook* rules) noexcept nogil:
    """Weaken the word's other meanings and the meaning's other words. True if any is spent."""
    cdef Entry* entries = lexicon.entries.data()
    cdef int64_t word = entries[winner].word, head = entries[winner].head
    cdef bint spent = False
    for i in range(<int>lexicon.entries.size()):
        if ((entries[i].word == word) | (entries[i].head == head)) & (i != winner):
            if entries[i].word == word or entries[i].meaning == entries[winner].meaning:
                spent |= rescore(lexicon, i, OUTDONE, rules)
    return spent


cdef inline bint is_spent(const Entry& entry) noexcept nogil:
    return entry.score <= 0


cdef inline int drop_spent(Lexicon& lexicon) except -1 nogil:
    lexicon.entries.erase(
        remove_if(lexicon.entries.begin(), lexicon.entries.end(), is_spent), lexicon.entries.end()
    )
    lexicon.leads.clear()


cdef inline bint can_sense(Trees& trees, vector[int64_t]& meaning) noexcept nogil:
    for i in range(meaning.size()):
        if find_node(trees, meaning[i]) == NONE:
            return False
    return True


cdef inline int offer_word(
    Search& search, Lexicon& lexicon, int place, Context& context
) except -1 nogil:
    """An entry, priced by score, then features, then depth."""
    cdef Entry* entry = &lexicon.entries[place]
    cdef int64_t cost = <int64_t>(FULL_SCORE - entry.score) << 28
    for i in range(entry.meaning.size()):
        cost += (1 << 14) + depth_of(entry.meaning[i])
    select(context, entry.meaning, add_item(search, place, cost))


cdef inline int offer_words(
    Search& search, Lexicon& lexicon, Context& context, bint any_sense
) except -1 nogil:
    """Words whose strongest sense fits the topic; with `any_sense`, the strongest that does."""
    cdef size_t i, start, count, place = 0
    cdef int32_t likely[64]
    cdef int best
    if lexicon.leads.empty():  # Remake the index.
        while place < lexicon.entries.size():
            lexicon.leads.push_back(Lead(0, place, place))
            place = elect(lexicon, lexicon.leads.size() - 1)
    clear_items(search, context.width)
    if any_sense:
        for i in range(lexicon.leads.size()):
            best = strongest_fitting(lexicon, lexicon.entries[lexicon.leads[i].first].word, context)
            if best != NONE:
                offer_word(search, lexicon, best, context)
        return 0
    for start in range(0, lexicon.leads.size(), 64):
        count = 0  # Whether a word fits cannot be foreseen, so sift a batch with no branches.
        for i in range(start, min(start + 64, lexicon.leads.size())):
            likely[count] = lexicon.leads[i].best
            count += topic_has(context, lexicon.leads[i].head)
        for i in range(count):
            if fits(lexicon.entries[likely[i]], context):
                offer_word(search, lexicon, likely[i], context)


cdef inline int unite(
    Lexicon& lexicon, vector[int64_t]& places, vector[int64_t]& features
) except -1 nogil:
    """The sorted union of the meanings of some entries."""
    features.clear()
    for i in range(places.size()):
        for j in range(lexicon.entries[places[i]].meaning.size()):
            include_feature(features, lexicon.entries[places[i]].meaning[j])


cdef inline int include_feature(vector[int64_t]& features, Feature feature) except -1 nogil:
    cdef size_t place = features.size()
    while place and features[place - 1] >= feature:
        place -= 1
    if place == features.size():
        features.push_back(feature)
    elif features[place] != feature:
        features.insert(features.begin() + place, feature)
