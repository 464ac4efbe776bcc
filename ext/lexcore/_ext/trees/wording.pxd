"""The words that a speaker could use for the topic."""

from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from lexcore._ext.rules cimport NONE
from lexcore._ext.trees.features cimport *
from lexcore._ext.trees.lexicon cimport *
from lexcore._ext.trees.set_cover cimport Search, add_item, clear_items

cdef struct Shortlist:
    vector[int] owners  # Words whose strongest sense has a head that is true of the topic,
    size_t count  # in its first so many places.
    Listing offers  # Scratch.


cdef inline int sift(Shortlist& shortlist, Lexicon& lexicon, Context& context) except -1 nogil:
    """Whether a word fits cannot be foreseen, so this has no branches."""
    cdef size_t owner, count = 0, words = lexicon.leads.size()
    if shortlist.owners.size() < words:
        shortlist.owners.resize(2 * words)
    cdef int* owners = shortlist.owners.data()
    cdef const int32_t* topic = context.cells.data() + <size_t>context.topic * context.channels
    for owner in range(words):
        owners[count] = owner
        count += has(topic, lexicon.leads[owner].head)
    shortlist.count = count


cdef inline int best_word(Shortlist& shortlist, Lexicon& lexicon, Context& context) noexcept nogil:
    """The best entry that is distinctive alone, or NONE. Most games need no further search."""
    cdef int64_t least = INT64_MAX
    cdef int owner, best = NONE
    cdef Entry* entry
    cdef Lead* lead
    for i in range(shortlist.count):
        owner = shortlist.owners[i]
        lead = &lexicon.leads[owner]
        if lead.cost > least:
            continue
        if is_simple(lead[0]):
            if is_shared(context, lead.head):
                continue
        else:
            entry = &lexicon.entries[lexicon.words[owner].best]
            if not (fits(entry[0], context) and is_distinctive(context, entry[0])):
                continue
        if lead.cost < least or lexicon.words[owner].form < lexicon.words[best].form:
            best, least = owner, lead.cost
    return NONE if best == NONE else lexicon.words[best].best


cdef inline bint is_shared(Context& context, Feature feature) noexcept nogil:
    """Whether a feature of the topic is true of another object too."""
    return not difference(context, channel_of(feature)) >> (BITS - depth_of(feature))


cdef inline bint is_distinctive(Context& context, Entry& entry) noexcept nogil:
    for block in range(context.width):
        if instances(context, entry, block) & context.others[block]:
            return False
    return True


cdef inline int offer_words(
    Search& search, Shortlist& shortlist, Lexicon& lexicon, Context& context, bint any_sense
) except -1 nogil:
    """Those shortlisted that fit the topic; with `any_sense`, each word's strongest that does."""
    cdef Word* word
    cdef int place
    shortlist.offers.clear()
    for i in range(lexicon.words.size() if any_sense else shortlist.count):
        if any_sense:
            word = &lexicon.words[i]
            place = strongest_fitting(lexicon, word, context)
        else:
            word = &lexicon.words[shortlist.owners[i]]
            place = word.best if fits(lexicon.entries[word.best], context) else NONE
        if place != NONE:
            shortlist.offers.push_back(Listed(word.form, place))
    sort(shortlist.offers.begin(), shortlist.offers.end())
    clear_items(search, context.width)
    for i in range(shortlist.offers.size()):
        place = shortlist.offers[i].second
        entry = &lexicon.entries[place]
        select(context, entry[0], add_item(search, place, cost_of(entry[0])))
