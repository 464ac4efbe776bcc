"""The search for the smallest distinctive sets, of features or of words.

It is a set cover: each item is true of the topic and of some other objects, and a set is
distinctive if no other object has all its items. Sets of objects are bit masks of `width` blocks.

The search is branch and bound with iterative deepening: sets of one item, then of two, and so on.
Sets come cheapest first, then in their items' order.

The topic is the object that is talked about, and `others` is the mask of all other objects. An item
rules out the objects of which it is not true.
"""

from libc.stdint cimport int64_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from lexcore._ext.trees.bitset cimport intersect, members, room

cdef struct Search:
    int64_t limit  # The most items to try.
    int64_t work  # Items tried.
    bint* bounded  # Where to note that a search gave up.
    int width  # Blocks in a mask.
    int items  # How many are on offer. For each:
    vector[uint64_t] masks  # the objects of which it is true,
    vector[int64_t] costs  # its price,
    vector[int64_t] labels  # the caller's number for it,
    vector[int] barred  # and the level, from 1, that has dealt with all sets that hold it.
    vector[uint64_t] left  # For each level, the objects that are not yet ruled out.
    vector[int] chosen  # The item at each level.
    vector[int] candidate  # The same items, sorted.
    int size  # Items in each set that is sought.
    int wanted  # The most sets to keep.
    int found  # Sets kept.
    vector[int] sets  # Found × size.
    vector[int64_t] totals  # The price of each.


cdef inline void clear_items(Search& search, int width) noexcept nogil:
    """Withdraw all items, for a new search among masks of `width` blocks."""
    search.width, search.items = width, 0


cdef inline uint64_t* add_item(Search& search, int64_t label, int64_t cost) except NULL nogil:
    """Offer an item at a positive cost. The caller fills in the mask that comes back."""
    cdef size_t item = search.items
    if search.costs.size() == item:
        search.costs.resize(2 * item + 1)
        search.labels.resize(2 * item + 1)
        search.barred.resize(2 * item + 1)
    search.labels[item], search.costs[item] = label, cost
    search.items += 1
    return room(search.masks, (item + 1) * search.width) + item * search.width


cdef inline const uint64_t* holds(Search& search, size_t item) noexcept nogil:
    """The mask of the objects of which an item holds."""
    return &search.masks[item * search.width]


cdef inline bint possible(Search& search, const uint64_t* others) noexcept nogil:
    """Whether all items together rule out every object in the mask `others`."""
    cdef int block, item
    cdef uint64_t left
    for block in range(search.width):
        left = others[block]
        for item in range(search.items):
            left &= holds(search, item)[block]
        if left:
            return False
    return search.items > 0


cdef inline int find_sets(Search& search, const uint64_t* others, int wanted) except -1 nogil:
    """Keep the best `wanted` of the smallest sets that rule out `others`, and return how many.

    If the search reaches its limit without any, a greedy set takes their place.
    """
    search.found, search.size, search.wanted, search.work = 0, 0, wanted, 0
    if not possible(search, others):
        return 0
    while not search.found and search.work <= search.limit:
        begin(search, others, search.size + 1)
        descend(search, 0, 0)
    if search.work > search.limit:
        search.bounded[0] = True
        if not search.found:
            be_greedy(search, others)
    return search.found


cdef inline int take_set(Search& search, int rank, vector[int64_t]& labels) except -1 nogil:
    """Put into `labels` those of the items in the set of this `rank`, where 0 is the best."""
    labels.clear()
    for i in range(search.size):
        labels.push_back(search.labels[search.sets[rank * search.size + i]])


cdef inline int begin(Search& search, const uint64_t* others, int size) except -1 nogil:
    """Make room to search for sets of `size` items, with all of `others` still to rule out."""
    search.size = size
    intersect(room(search.left, (size + 1) * search.width), others, others, search.width)
    if <int>search.chosen.size() < size:
        search.chosen.resize(size)
        search.candidate.resize(size)
    if <int>search.sets.size() < (search.wanted + 1) * size:
        search.sets.resize((search.wanted + 1) * size)
    if <int>search.totals.size() <= search.wanted:
        search.totals.resize(search.wanted + 1)


cdef inline bint too_dear(Search& search, int64_t total) noexcept nogil:
    """Whether a set that costs `total` would be worse than all of a full list of sets kept."""
    return search.found == search.wanted and total > search.totals[search.found - 1]


cdef inline void descend(Search& search, int level, int64_t total) noexcept nogil:
    """Try each way to fill the set from position `level` on. Its items so far cost `total`."""
    cdef int item, block = 0, width = search.width
    cdef uint64_t* left = &search.left[level * width]
    cdef uint64_t first
    search.work += search.items
    if level == search.size - 1:  # The last item must rule out all that is left.
        for item in range(search.items):
            if not intersect(left + width, left, holds(search, item), width):
                if not search.barred[item] and not too_dear(search, total + search.costs[item]):
                    search.chosen[level] = item
                    keep(search, total + search.costs[item])
        return
    # No smaller set exists, so some object is left, and some item must rule it out.
    while not left[block]:
        block += 1
    first = left[block] & (~left[block] + 1)
    for item in range(search.items):
        if holds(search, item)[block] & first or search.barred[item] or search.work > search.limit:
            continue
        search.barred[item] = level + 1
        if not too_dear(search, total + search.costs[item]):
            search.chosen[level] = item
            intersect(left + width, left, holds(search, item), width)
            descend(search, level + 1, total + search.costs[item])
    for item in range(search.items):
        if search.barred[item] == level + 1:
            search.barred[item] = 0


cdef inline void keep(Search& search, int64_t total) noexcept nogil:
    """Put the chosen set, which costs `total`, in its place among those found."""
    cdef int i, size = search.size, rank = search.found
    for i in range(size):
        search.candidate[i] = search.chosen[i]
    if size > 1:
        sort(search.candidate.begin(), search.candidate.begin() + size)
    while rank and beats(search, total, rank - 1):
        search.totals[rank] = search.totals[rank - 1]
        for i in range(size):
            search.sets[rank * size + i] = search.sets[(rank - 1) * size + i]
        rank -= 1
    search.totals[rank] = total
    for i in range(size):
        search.sets[rank * size + i] = search.candidate[i]
    search.found = min(search.found + 1, search.wanted)


cdef inline bint beats(Search& search, int64_t total, int rank) noexcept nogil:
    """Whether the candidate set, which costs `total`, comes before the kept set of this `rank`."""
    if total != search.totals[rank]:
        return total < search.totals[rank]
    for i in range(search.size):
        if search.candidate[i] != search.sets[rank * search.size + i]:
            return search.candidate[i] < search.sets[rank * search.size + i]
    return False


cdef inline int be_greedy(Search& search, const uint64_t* others) except -1 nogil:
    """Keep one set that rules out `others`, adding each time the item that rules out most.

    It may not be the smallest.
    """
    cdef int item, best, count, fewest = 1, size = 0, width = search.width
    cdef uint64_t* left
    begin(search, others, search.items)
    left = search.left.data()
    while fewest:
        best, fewest = 0, 64 * width
        for item in range(search.items):
            intersect(left + width, left, holds(search, item), width)
            count = members(left + width, width)
            if count < fewest or count == fewest and search.costs[item] < search.costs[best]:
                best, fewest = item, count
        intersect(left, left, holds(search, best), width)
        search.chosen[size] = best
        size += 1
    search.size = size
    keep(search, 0)
