"""The arithmetic of prototypes. Each channel's value is a point on a ring.

With z the value's distance from the agent's mean, in its own units of spread, the point is
(2z, 1 - z²) / (1 + z²), and a missing value is (0, 0). So all objects are equally long, and none
lies inside the others' hull, where no dot product could pick it out.

An object is `width` first coordinates, then `width` second ones, where `width` is the number of
channels padded to whole vectors. An agent's words are channels × 2 × `stride` slots, with the
channels padded to fours.
"""

from libc.math cimport INFINITY, fabsf, sqrtf
from libcpp.vector cimport vector

from lexcore._ext.continuous.lanes cimport Filled, Given, wide
from lexcore._ext.rules cimport Row

cdef enum:
    REACH = 2  # Spreads from the mean to a quarter of the way round.

cdef struct View:  # A percept, as one agent takes it in. The vectors are stores, as in lanes.pxd.
    size_t channels  # Set once,
    size_t width  # as are this
    size_t stride  # and this.
    int objects  # Counting the topic.
    int topic  # NONE if the agent does not know it.
    vector[float] values  # Objects × width; NaN where there is none.
    vector[float] gains  # How much of each channel is heeded with this partner, from 0 to 1.
    vector[float] points  # Objects × 2 × width, with room for an even number.
    vector[float] heeded  # The points, times the gains.


cdef inline wide narrow(
    size_t objects, size_t channels, size_t width, const Row* rows, Filled values
) noexcept nogil:
    cdef size_t place, c
    for place in range(objects):
        for c in range(channels):
            values[place * width + c] = <float>rows[place][c]


cdef inline wide place_on_rings(
    size_t objects, size_t width, Given values, Given means, Given spreads,
    Given gains, Filled points, Filled heeded
) noexcept nogil:
    cdef size_t place, c, at
    cdef float offset, unit, share, first, second
    for place in range(objects):
        at = 2 * place * width
        for c in range(width):
            offset, unit = values[place * width + c] - means[c], <float>REACH * spreads[c] + <float>1e-5
            share = <float>1 / (unit * unit + offset * offset)
            first, second = <float>2 * offset * unit * share, (unit * unit - offset * offset) * share
            first = first if offset == offset else <float>0
            second = second if offset == offset else <float>0
            points[at + c], points[at + width + c] = first, second
            heeded[at + c], heeded[at + width + c] = first * gains[c], second * gains[c]


cdef inline wide track_scales(
    size_t objects, size_t width, Given values, float horizon,
    Filled counts, Filled means, Filled spreads, Filled found, Filled sums
) noexcept nogil:
    """Each channel's running mean and mean absolute deviation, over about `horizon` values.

    `found` and `sums` are scratch.
    """
    cdef size_t place, c
    cdef float offset
    for c in range(width):
        found[c] = sums[c] = 0
    for place in range(objects):
        for c in range(width):
            offset = values[place * width + c] - means[c]
            found[c] += <float>1 if offset == offset else <float>0
            sums[c] += offset if offset == offset else <float>0
    for c in range(width):
        counts[c] = min(counts[c] + found[c], horizon)
        means[c] += sums[c] / max(counts[c], <float>1)
        sums[c] = 0
    for place in range(objects):
        for c in range(width):
            offset = fabsf(values[place * width + c] - means[c]) - spreads[c]
            sums[c] += offset if offset == offset else <float>0
    for c in range(width):
        spreads[c] += sums[c] / max(counts[c], <float>1)


cdef inline float four_channels(
    const float* point, size_t width, const float* word, size_t stride
) noexcept nogil:
    return (
        (point[0] * word[0] + point[width] * word[stride])
        + (point[1] * word[2 * stride] + point[width + 1] * word[3 * stride])
    ) + (
        (point[2] * word[4 * stride] + point[width + 2] * word[5 * stride])
        + (point[3] * word[6 * stride] + point[width + 3] * word[7 * stride])
    )


cdef inline wide find_scores(
    size_t pairs, size_t channels, size_t width, size_t slots, size_t stride,
    Given words, Given points, Filled even, Filled odd
) noexcept nogil:
    """Pairs × slots, for the objects at even places and for those at odd ones.

    Two objects and four channels at a pass spare most loads and stores.
    """
    cdef size_t pair, slot, c
    for slot in range(pairs * slots):
        even[slot] = odd[slot] = 0
    for c in range(0, channels, 4):
        word = words + 2 * c * stride
        for pair in range(pairs):
            first = points + 4 * pair * width + c
            second = first + 2 * width
            for slot in range(slots):
                even[pair * slots + slot] += four_channels(first, width, word + slot, stride)
                odd[pair * slots + slot] += four_channels(second, width, word + slot, stride)


cdef inline wide find_margins(
    size_t objects, size_t topic, size_t slots, Given even, Given odd, Filled margins
) noexcept nogil:
    """For each word, the topic's score less its best rival's."""
    cdef size_t place, slot
    cdef float lowest = -INFINITY if objects > 1 else 0
    cdef const float* scores
    for slot in range(slots):
        margins[slot] = lowest
    for place in range(objects):
        scores = (odd if place % 2 else even) + place // 2 * slots
        if place != topic:
            for slot in range(slots):
                margins[slot] = max(scores[slot], margins[slot])
    scores = (odd if topic % 2 else even) + topic // 2 * slots
    for slot in range(slots):
        margins[slot] = scores[slot] - margins[slot]


cdef inline wide find_fits(
    size_t objects, size_t channels, size_t width, Given word, Given points,
    Filled parts, Filled fits
) noexcept nogil:
    """Each object's score for one word. `parts` is scratch, objects × width."""
    cdef size_t place, c
    cdef float total
    for place in range(objects):
        point = points + 2 * place * width
        for c in range(width):
            parts[place * width + c] = word[c] * point[c] + word[width + c] * point[width + c]
    for place in range(objects):
        total = 0
        for c in range(0, channels, 4):
            part = parts + place * width + c
            total += (part[0] + part[1]) + (part[2] + part[3])
        fits[place] = total


cdef inline wide blend(
    size_t objects, size_t length, Given points, Given shares, Filled total
) noexcept nogil:
    """The sum of the objects, each times its share."""
    cdef size_t place, i
    for i in range(length):
        total[i] = 0
    for place in range(objects):
        for i in range(length):
            total[i] += shares[place] * points[place * length + i]


cdef inline wide move_word(
    size_t width, Given step, Given gains, float rate, float shrink, Filled word
) noexcept nogil:
    """Take a step, and then shorten the word on each channel by `shrink`."""
    cdef size_t c
    cdef float first, second, kept
    for c in range(width):
        first = word[c] + rate * gains[c] * step[c]
        second = word[width + c] + rate * gains[c] * step[width + c]
        kept = <float>1 - shrink / sqrtf(first * first + second * second + <float>1e-20)
        kept = kept if kept > <float>0 else <float>0
        word[c], word[width + c] = kept * first, kept * second


cdef inline size_t senses_size(View& view) noexcept nogil:
    return (view.channels + 3) // 4 * 4 * 2 * view.stride


cdef inline void fetch_word(View& view, const float* words, int slot, float* word) noexcept nogil:
    for c in range(view.channels):
        word[c] = words[2 * c * view.stride + slot]
        word[view.width + c] = words[(2 * c + 1) * view.stride + slot]


cdef inline void store_word(
    View& view, float* words, int slot, const float* word, float factor
) noexcept nogil:
    for c in range(view.channels):
        words[2 * c * view.stride + slot] = factor * word[c]
        words[(2 * c + 1) * view.stride + slot] = factor * word[view.width + c]


cdef inline float dot(View& view, const float* a, const float* b) noexcept nogil:
    cdef float total = 0
    for c in range(view.channels):
        total += a[c] * b[c] + a[view.width + c] * b[view.width + c]
    return total
