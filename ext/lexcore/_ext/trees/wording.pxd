"""The words that a speaker with trees could use for the topic.

A word's `lead` sums up its strongest sense, whose first feature is its head. A meaning is
distinctive if it is true of the topic and of no other object.

The topic is the object that is talked about, and a `Context` holds it among the game's other
objects. A sense, or entry, ties a word to a meaning, which is a set of features: ranges of sensory
channels. A `place` is an index into the lexicon's entries, and an `owner` one into its words.
"""

from libc.stdint cimport INT64_MAX, int64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from lexcore._ext.rules cimport NONE
from lexcore._ext.trees.features cimport *
from lexcore._ext.trees.lexicon cimport *
from lexcore._ext.trees.set_cover cimport Search, add_item, clear_items

cdef struct Shortlist:
    vector[int] owners  # Words whose strongest sense has a head that is true of the topic,
    size_t count  # in its first so many places.
    vector[int] hopefuls  # Scratch: some of those,
    Listing offers  # and words in their order.


cdef inline int sift(Shortlist& shortlist, Lexicon& lexicon, Context& context) except -1 nogil:
    """Shortlist the words whose strongest sense has a head that is true of the topic.

    Whether a word fits cannot be foreseen, so the loop has no branches.
    """
    cdef size_t owner, count = 0, words = lexicon.leads.size()
    if shortlist.owners.size() < words:
        shortlist.owners.resize(2 * words)
        shortlist.hopefuls.resize(2 * words)
    owners, leads = shortlist.owners.data(), lexicon.leads.data()
    topic = context.cells.data() + <size_t>context.topic * context.channels
    for owner in range(words):
        owners[count] = owner
        count += topic[leads[owner].channel] >> leads[owner].shift == leads[owner].path
    shortlist.count = count


cdef inline int best_word(Shortlist& shortlist, Lexicon& lexicon, Context& context) except -2 nogil:
    """The place of the cheapest shortlisted entry that is distinctive alone, or NONE.

    Most games need no further search.
    """
    cdef int64_t least = INT64_MAX
    cdef int owner, best = NONE
    cdef size_t i, count = 0
    cdef bint settled
    find_differences(context)
    hopefuls, leads = shortlist.hopefuls.data(), lexicon.leads.data()
    # Again without branches: the least cost of a single feature that is distinctive,
    for i in range(shortlist.count):
        hopefuls[count] = owner = shortlist.owners[i]
        lead = &leads[owner]
        settled = lead.simple & (context.differences[lead.channel] >> lead.shift != 0)
        least = min(lead.cost | (<int64_t>settled - 1) & INT64_MAX, least)
        count += (settled | (not lead.simple)) & (lead.cost <= least)
    # and then the few that might match it. The oldest word wins a tie.
    for i in range(count):
        owner = hopefuls[i]
        if leads[owner].cost > least:
            continue
        word = &lexicon.words[owner]
        if leads[owner].simple or is_distinctive(context, lexicon.entries[word.best]):
            if best == NONE or leads[owner].cost < least or word.form < lexicon.words[best].form:
                best, least = owner, leads[owner].cost
    return NONE if best == NONE else lexicon.words[best].best


cdef inline bint is_distinctive(Context& context, Entry& entry) noexcept nogil:
    """Whether the entry's meaning is true of the topic and of no other object."""
    if not fits(entry, context):
        return False
    for block in range(context.width):
        if instances(context, entry, block) & context.others[block]:
            return False
    return True


cdef inline int offer_words(
    Search& search, Shortlist& shortlist, Lexicon& lexicon, Context& context, bint any_sense
) except -1 nogil:
    """Make each shortlisted word that is true of the topic an item of the `search` for a set.

    With `any_sense`, every word is offered, in the strongest of its senses that is true of it.
    """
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
