"""An agent's discrimination trees (Steels), in one flat array. Node c is channel c's root.

A node is a feature: a range of a channel's values, which a split cuts in halves. A set of the
topic's features is distinctive if no other object has them all. An agent's age is the number of
games that it has played.

A `Context` holds the values of a game's objects as BITS binary digits, and its topic, which is the
object that is talked about. A `Search` finds the smallest distinctive sets (see set_cover.pxd).
`random` is the state of the generator, and NONE is -1.
"""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from lexcore._ext.rng cimport below
from lexcore._ext.rules cimport NONE
from lexcore._ext.trees.features cimport *
from lexcore._ext.trees.set_cover cimport Search, add_item, clear_items, find_sets, take_set

cdef struct Node:
    int64_t uses  # Games in which this feature was in the chosen set.
    int64_t needed  # The agent's age when this node's split was last made or used.
    int32_t lower  # The node for the lower half, with the upper half next; 0 in a leaf.

ctypedef vector[Node] Trees


cdef inline int split(Trees& trees, int node) except -1 nogil:
    """Give the leaf `node` two children, for the lower and the upper half of its range."""
    trees[node].lower = trees.size()
    trees.resize(trees.size() + 2)


cdef inline int find_node(Trees& trees, Feature feature) noexcept nogil:
    """The index of the feature's node, or NONE if the trees do not make this distinction."""
    cdef int digit, node = channel_of(feature)
    for digit in range(depth_of(feature) - 1, -1, -1):
        if not trees[node].lower:
            return NONE
        node = trees[node].lower + (path_of(feature) >> digit & 1)
    return node


cdef inline bint can_sense(Trees& trees, vector[int64_t]& meaning) noexcept nogil:
    """Whether the trees have a node for every feature of the meaning."""
    for i in range(meaning.size()):
        if find_node(trees, meaning[i]) == NONE:
            return False
    return True


cdef inline int visit(Trees& trees, Feature feature, int64_t age) noexcept nogil:
    """The node of a feature that exists. The splits above it are marked as needed at `age`."""
    cdef int digit, node = channel_of(feature)
    for digit in range(depth_of(feature) - 1, -1, -1):
        trees[node].needed = age
        node = trees[node].lower + (path_of(feature) >> digit & 1)
    return node


cdef inline void use(Trees& trees, vector[int64_t]& features, int64_t age) noexcept nogil:
    """Count one use of each feature, and mark the splits above it as needed at `age`."""
    for i in range(features.size()):
        trees[visit(trees, features[i], age)].uses += 1


cdef inline Feature leaf_of(Trees& trees, int channel, int32_t value) noexcept nogil:
    """The deepest feature on a channel's tree that holds `value`, of BITS binary digits."""
    cdef int node = channel, depth = 0
    while trees[node].lower:
        depth += 1
        node = trees[node].lower + (value >> (BITS - depth) & 1)
    return feature_of(channel, depth, value >> (BITS - depth))


cdef inline int grow(
    Trees& trees, Context& context, int max_depth, int64_t age, uint64_t* random
) except -1 nogil:
    """Split the topic's leaf on a random channel where it has a value and room to grow."""
    cdef vector[int64_t] leaves
    cdef Feature leaf
    cdef int channel, node
    for channel in range(context.channels):
        if topic_value(context, channel) != NONE:
            leaf = leaf_of(trees, channel, topic_value(context, channel))
            if depth_of(leaf) < deepest(context, channel, max_depth):
                leaves.push_back(leaf)
    if not leaves.empty():
        node = visit(trees, leaves[below(random, leaves.size())], age)
        trees[node].needed = age
        split(trees, node)


cdef inline int prune(Trees& trees, int channels, int64_t since) except -1 nogil:
    """Undo the splits that have not been needed since the age `since`."""
    cdef Trees kept
    cdef size_t node = 0
    cdef int lower
    kept.assign(trees.begin(), trees.begin() + channels)
    while node < kept.size():
        lower = kept[node].lower
        kept[node].lower = 0
        if lower and kept[node].needed >= since:
            kept[node].lower = kept.size()
            kept.push_back(trees[lower])
            kept.push_back(trees[lower + 1])
        node += 1
    trees.swap(kept)


cdef inline int list_splits(
    Trees& trees, int node, Feature feature, int agent, vector[int64_t]& rows
) except -1 nogil:
    """Append a row to `rows` for each split from `node`, which is `feature`, downward.

    A row is (agent, feature that is split, age when last needed, uses of each half). Parents come
    before their children.
    """
    cdef int half, lower = trees[node].lower
    if not lower:
        return 0
    rows.push_back(agent)
    rows.push_back(feature)
    rows.push_back(trees[node].needed)
    for half in range(2):
        rows.push_back(trees[lower + half].uses)
    feature = feature_of(channel_of(feature), depth_of(feature) + 1, 2 * path_of(feature))
    for half in range(2):
        list_splits(trees, lower + half, feature + half, agent, rows)


cdef inline int64_t price(int depth, int64_t uses) noexcept nogil:
    """The cost of a feature, by Steels' criteria: the least depth wins, and then the most uses."""
    return (<int64_t>depth << 46) - uses


cdef inline Feature best_feature(Trees& trees, Context& context) except -2 nogil:
    """The best feature that is distinctive alone, or NONE. Most games need no further search."""
    cdef int channel, node, depth
    cdef int32_t value
    cdef int64_t cost, least = INT64_MAX
    cdef Feature best = NONE
    find_differences(context)
    for channel in range(context.channels):
        value, node, depth = topic_value(context, channel), channel, 0
        if value == NONE:
            continue
        while trees[node].lower and price(depth, 0) < least:
            depth += 1
            node = trees[node].lower + (value >> (BITS - depth) & 1)
            if context.differences[channel] >> (BITS - depth):
                cost = price(depth, trees[node].uses)
                if cost < least:
                    best, least = feature_of(channel, depth, value >> (BITS - depth)), cost
                break
    return best


cdef inline int offer_features(Search& search, Trees& trees, Context& context) except -1 nogil:
    """Make each of the topic's features an item of the `search` for distinctive sets."""
    cdef int channel, node, depth, block
    cdef int32_t value
    cdef Feature feature
    cdef uint64_t* mask
    clear_items(search, context.width)
    for channel in range(context.channels):
        value, node, depth = topic_value(context, channel), channel, 0
        while value != NONE and trees[node].lower:
            depth += 1
            node = trees[node].lower + (value >> (BITS - depth) & 1)
            feature = feature_of(channel, depth, value >> (BITS - depth))
            mask = add_item(search, feature, price(depth, trees[node].uses))
            for block in range(search.width):
                mask[block] = holders(context, feature, block)


cdef inline int best_set(
    Search& search, Trees& trees, Context& context, vector[int64_t]& features
) except -1 nogil:
    """Put the best distinctive set, if there is one, in `features`, and return its size."""
    cdef Feature alone = best_feature(trees, context)
    features.clear()
    if alone != NONE:
        features.push_back(alone)
    else:
        offer_features(search, trees, context)
        if find_sets(search, context.others.data(), 1):
            take_set(search, 0, features)
    return features.size()
