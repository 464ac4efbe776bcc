"""A percept as trees sense it, and the features that its objects have.

A value is kept as its first BITS binary digits, which spell its path down a tree. A feature is
channel << 32 | depth << BITS | the path's first `depth` digits, so features sort by channel, then
by node.

A nominal channel stands for one value of a text attribute. Only the objects with that value have
the channel, so its one feature is the value itself, and no feature lumps other values together.

A channel is one quantity that agents sense, and its discrimination tree halves the range 0 to 1
again and again. A feature is a node of that tree. A `Percept` has the values of a game's objects,
and the index of the topic, which is the object that is talked about. A `Context` holds them as
digits. A mask is a set of objects as bits, in blocks of 64.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from lexcore._ext.engine cimport Percept
from lexcore._ext.rules cimport NONE, Row

cdef enum:
    BITS = 24

ctypedef int64_t Feature

cdef struct Context:
    int channels  # Set once,
    vector[char] nominal  # as is this: for each channel whether it is, or empty if none is.
    int objects  # Counting the topic.
    int width  # Blocks in a mask of these objects.
    int topic  # NONE if the agent does not know it.
    vector[int32_t] cells  # Objects × channels; NONE where an object lacks a channel.
    vector[uint64_t] everything  # The mask of all objects,
    vector[uint64_t] others  # and of all but the topic.
    vector[uint32_t] differences  # As `find_differences` left them.


cdef inline Feature feature_of(int64_t channel, int64_t depth, int64_t path) noexcept nogil:
    """The feature at the end of a `path` of `depth` binary digits down a channel's tree."""
    return channel << 32 | depth << BITS | path


cdef inline int channel_of(Feature feature) noexcept nogil:
    """The channel on whose tree the feature lies."""
    return feature >> 32


cdef inline int depth_of(Feature feature) noexcept nogil:
    """The number of splits from its tree's root to the feature."""
    return (feature >> BITS) & 0xFF


cdef inline int path_of(Feature feature) noexcept nogil:
    """The feature's place among the nodes of its depth, from the left."""
    return feature & ((1 << BITS) - 1)


cdef inline bint is_feature(Feature feature, int channels, int max_depth) noexcept nogil:
    """Whether a stored number could be a feature of trees of this number and depth."""
    return 0 <= channel_of(feature) < channels and depth_of(feature) <= max_depth


cdef inline int frame(Context& context, Percept& percept) except -1 nogil:
    """Take the percept's number of objects and its topic into `context`, but not its values."""
    cdef int place, objects = percept.rows.size(), topic = percept.topic
    if objects == context.objects and topic == context.topic:
        return 0
    context.objects, context.topic, context.width = objects, topic, objects // 64 + 1
    context.cells.resize(<size_t>objects * context.channels)
    context.everything.assign(context.width, 0)
    for place in range(objects):
        context.everything[place >> 6] |= 1ULL << (place & 63)
    context.others = context.everything
    if topic != NONE:
        context.others[topic >> 6] ^= 1ULL << (topic & 63)


cdef inline int digitise(Context& context, Percept& percept) except -1 nogil:
    """Take the percept into `context`, with each value from 0 to 1 as BITS binary digits."""
    cdef size_t place, channel, channels = context.channels
    cdef double value
    frame(context, percept)
    cdef int32_t* cells = context.cells.data()
    for place in range(percept.rows.size()):
        for channel in range(channels):
            value = percept.rows[place][channel] * (1 << BITS)
            value = value if value >= 0 else -1.0  # NaN fails the test, and becomes NONE.
            cells[place * channels + channel] = min(<int32_t>value, (1 << BITS) - 1)
    if not context.nominal.empty():
        for place in range(percept.rows.size()):
            for channel in range(channels):
                if context.nominal[channel]:
                    value = percept.rows[place][channel]
                    cells[place * channels + channel] = (1 << BITS) - 1 if value >= 0.5 else NONE


cdef inline int deepest(Context& context, int channel, int max_depth) noexcept nogil:
    """The depth to which a channel's tree may grow: 1 if it is nominal, or else `max_depth`."""
    return 1 if not context.nominal.empty() and context.nominal[channel] else max_depth


cdef inline int32_t topic_value(Context& context, int channel) noexcept nogil:
    """The topic's value on a channel, as BITS binary digits, or NONE if it has none."""
    return context.cells[<size_t>context.topic * context.channels + channel]


cdef inline bint topic_has(Context& context, Feature feature) noexcept nogil:
    """Whether the topic's value lies in the feature's range."""
    cdef int32_t value = topic_value(context, channel_of(feature))
    return value >> (BITS - depth_of(feature)) == path_of(feature)


cdef inline int find_differences(Context& context) except -1 nogil:
    """Note, by channel, the digits in which the topic differs from the object most like it.

    A feature of the topic is distinctive alone if its path reaches such a digit.
    """
    cdef size_t place, channel, channels = context.channels
    context.differences.resize(channels)
    least, topic = context.differences.data(), context.cells.data() + context.topic * channels
    for channel in range(channels):
        least[channel] = <uint32_t>NONE
    for place in range(<size_t>context.objects):
        if <int>place != context.topic:
            other = context.cells.data() + place * channels
            for channel in range(channels):
                least[channel] = min(<uint32_t>(other[channel] ^ topic[channel]), least[channel])


cdef inline uint64_t holders(Context& context, Feature feature, int block) noexcept nogil:
    """The mask of the objects that have `feature`, for the 64 objects of this `block`."""
    cdef int shift = BITS - depth_of(feature), path = path_of(feature)
    cdef int place = min(context.objects, 64 * block + 64)
    cdef const int32_t* column = context.cells.data() + channel_of(feature)
    cdef uint64_t mask = 0
    while place > 64 * block:
        place -= 1
        mask = 2 * mask + (column[<size_t>place * context.channels] >> shift == path)
    return mask
