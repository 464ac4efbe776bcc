"""The arithmetic of prototypes, in which each channel's value is a point on a ring (unit circle).

With z the value's distance from the agent's mean, in its own units of spread, the point is
(2z, 1 - z²) / (1 + z²), and a missing value is (0, 0). So all objects are equally long, and none
lies inside the others' hull, where no dot product could pick it out.

A word is a vector with two coordinates for each channel too, and an object's score, or fit, is its
dot product with the word. The topic is the object that is talked about, and its rivals are the
other objects of the game. A channel's attention weight, from 0 to 1, scales its part in the score.
An object's `place` is its index in the percept, and a word's `slot` its index in its agent.

For SIMD, channels are taken in bands of LANES (16). A band of an object or of a word is a pair of
vectors: the first coordinates, then the second. An agent keeps its words in blocks of LANES words,
each of channels × PAIR floats with the channels padded to fours, so that a block's words are scored
side by side. As in lanes.pxd, a `Given` array is read, a `Filled` one is written, and the return
type `wide` is a void that is compiled for each SIMD width. Most functions take only sizes and the
topic from their `view`.

Stored runs replay bit for bit, so no sum may change its order.
"""

from libc.math cimport INFINITY, NAN, fabsf, sqrtf
from libcpp.vector cimport vector

from lexcore._ext.continuous.lanes cimport *
from lexcore._ext.rules cimport Row

cdef enum:
    PAIR = 2 * LANES  # Numbers in one band of an object or a word.

cdef struct View:  # A percept, as one agent takes it in. The vectors are stores, as in lanes.pxd.
    size_t channels  # Set once,
    size_t bands  # as are this,
    float reach  # and the spreads from the mean to a quarter of the way round.
    size_t objects  # Counting the topic.
    int topic  # NONE if the agent does not know it.
    vector[float] values  # Bands × objects × LANES; NaN where there is none.
    vector[float] points  # Bands × objects × PAIR.
    vector[float] attended  # The points, times their channels' attention weights.
    vector[float] attention  # Each channel's attention weight with this partner, from 0 to 1.
    vector[float] fits  # One number for each object.
    vector[float] scratch  # Enough for any function here.


cdef inline int make_room(View& view, size_t objects) except -1 nogil:
    """Set the view's number of objects, and grow its arrays to hold so many."""
    view.objects = objects
    if view.values.size() < (view.bands * objects + 1) * LANES:
        allot(view.values, view.bands * objects * LANES, NAN)
        allot(view.points, view.bands * objects * PAIR, 0)
        allot(view.attended, view.bands * objects * PAIR, 0)
        allot(view.attention, view.bands * LANES, 1)
        allot(view.fits, padded(objects), 0)
        allot(view.scratch, padded(objects) * PAIR, 0)


cdef inline wide narrow(View& view, const Row* rows, Filled values) noexcept nogil:
    """Copy the objects' `rows` of doubles into `values`, as floats in bands, padded with NaN."""
    cdef size_t band, place, lane
    cdef int left = view.channels
    for band in range(view.bands):
        for place in range(view.objects):
            row = rows[place] + band * LANES
            for lane in range(LANES):
                values[lane] = <float>row[lane] if <int>lane < left else <float>NAN
            values += LANES
        left -= LANES


cdef inline wide place_on_rings(
    View& view, Given values, Given means, Given spreads, Given trust,
    Filled attention, Filled points, Filled attended
) noexcept nogil:
    """Turn the view's `values` into `points` on the rings, given each channel's mean and spread.

    A spread is a mean absolute deviation, and `trust` is how far the agent relies on each channel
    with its present partner. `attention` is filled with the trust, capped at 1, and `attended` with
    the points times those weights.
    """
    cdef size_t band, place, lane, c
    cdef float[LANES] units
    cdef float offset, share, first, second
    for band in range(view.bands):
        c = band * LANES
        for lane in range(LANES):
            units[lane] = view.reach * spreads[c + lane] + <float>1e-5
            attention[c + lane] = min(trust[c + lane], <float>1)
        for place in range(view.objects):
            for lane in range(LANES):
                offset = values[lane] - means[c + lane]
                share = <float>1 / (units[lane] * units[lane] + offset * offset)
                first = <float>2 * offset * units[lane] * share
                second = (units[lane] * units[lane] - offset * offset) * share
                first = first if offset == offset else <float>0
                second = second if offset == offset else <float>0
                points[lane], attended[lane] = first, first * attention[c + lane]
                points[LANES + lane], attended[LANES + lane] = second, second * attention[c + lane]
            values, points, attended = values + LANES, points + PAIR, attended + PAIR


cdef inline wide track_scales(
    View& view, Given values, float horizon, Filled counts, Filled means, Filled spreads
) noexcept nogil:
    """Update each channel's count, running mean and mean absolute deviation with the `values`.

    The running figures are over about `horizon` values.
    """
    cdef size_t band, place, lane, objects = view.objects
    cdef float[LANES] found, sums
    cdef float offset
    for band in range(view.bands):
        fill(found, 0)
        fill(sums, 0)
        for place in range(objects):
            for lane in range(LANES):
                offset = values[place * LANES + lane] - means[lane]
                found[lane] += <float>1 if offset == offset else <float>0
                sums[lane] += offset if offset == offset else <float>0
        for lane in range(LANES):
            counts[lane] = min(counts[lane] + found[lane], horizon)
            means[lane] += sums[lane] / max(counts[lane], <float>1)
        fill(sums, 0)
        for place in range(objects):
            for lane in range(LANES):
                offset = fabsf(values[place * LANES + lane] - means[lane]) - spreads[lane]
                sums[lane] += offset if offset == offset else <float>0
        for lane in range(LANES):
            spreads[lane] += sums[lane] / max(counts[lane], <float>1)
        values += objects * LANES
        counts, means, spreads = counts + LANES, means + LANES, spreads + LANES


cdef inline wide find_margins(
    View& view, size_t blocks, Given words, Given points, Filled scores, Filled margins
) noexcept nogil:
    """Write into `margins` each word's score for the topic, less that for its best rival.

    `words` holds so many `blocks` of LANES words, and `scores` is scratch.
    """
    cdef size_t block, place, lane, objects = view.objects, topic = view.topic
    cdef float[LANES] best
    for block in range(blocks):
        score_block(view, words, points, scores)
        fill(best, -INFINITY if objects > 1 else 0)
        for place in range(objects):
            if place != topic:
                for lane in range(LANES):
                    best[lane] = max(scores[place * LANES + lane], best[lane])
        for lane in range(LANES):
            margins[lane] = scores[topic * LANES + lane] - best[lane]
        words, margins = words + block_size(view), margins + LANES


cdef inline void score_block(View& view, Given words, Given points, Filled scores) noexcept nogil:
    """Write into `scores`, objects × LANES, the dot products of `points` with a block of words."""
    cdef size_t c, objects = view.objects, channels = view.channels
    score(objects, 4, True, words, points, scores)
    for c in range(4, channels, 4):
        word, point = words + c * PAIR, points + c // LANES * objects * PAIR + c % LANES
        if channels - c >= 4:
            score(objects, 4, False, word, point, scores)
        elif channels - c == 3:
            score(objects, 3, False, word, point, scores)
        else:
            score(objects, 2, False, word, point, scores)


cdef inline void score(
    size_t objects, int channels, bint afresh, Given words, Given points, Filled scores
) noexcept nogil:
    """Add the next two to four `channels` of the dot products to `scores`, or begin `afresh`.

    Given constants for those two arguments, the compiler leaves out the tests.
    """
    cdef size_t place, lane
    cdef float total
    for place in range(objects):
        for lane in range(LANES):
            total = product(points, words + lane, 0) + product(points, words + lane, 1)
            if channels == 4:
                total += product(points, words + lane, 2) + product(points, words + lane, 3)
            elif channels == 3:
                total += product(points, words + lane, 2)
            scores[lane] = total if afresh else scores[lane] + total
        points, scores = points + PAIR, scores + LANES


cdef inline float product(const float* point, const float* word, size_t c) noexcept nogil:
    """The dot product of an object's point and a word, on channel `c` of their present band."""
    return point[c] * word[c * PAIR] + point[LANES + c] * word[c * PAIR + LANES]


cdef inline wide find_fits(
    View& view, Given word, Given points, Filled parts, Filled quarters, Filled fits
) noexcept nogil:
    """Write into `fits` each object's dot product with one `word`.

    The sums run in the order of `find_margins`. `parts` and `quarters` are scratch.
    """
    cdef size_t band, place, lane, i, objects = view.objects
    cdef float total
    for band in range(view.bands):
        for place in range(objects):
            for lane in range(LANES):
                i = place * LANES + lane
                parts[i] = word[lane] * points[lane] + word[LANES + lane] * points[LANES + lane]
            points += PAIR
        for i in range(padded(4 * objects)):
            quarters[i] = (parts[4 * i] + parts[4 * i + 1]) + (parts[4 * i + 2] + parts[4 * i + 3])
        for i in range(padded(objects)):
            total = fits[i] + quarters[4 * i] if band else quarters[4 * i]
            fits[i] = total + quarters[4 * i + 1] + quarters[4 * i + 2] + quarters[4 * i + 3]
        word += PAIR


cdef inline wide suspect(View& view, float sharpness, float best, Filled fits) noexcept nogil:
    """Replace each object's score in `fits` by its softmax error, the gradient for learning.

    That is 1 for the topic and 0 for a rival, less the softmax of `sharpness` × the scores, where
    `sharpness` is an inverse temperature. `best` is the highest score, which keeps the exponentials
    in range.
    """
    cdef int place, objects = view.objects, topic = view.topic, length = padded(objects)
    cdef float total = 0
    for place in range(length):
        fits[place] = decay(sharpness * (best - fits[place]))
    for place in range(objects):
        total += fits[place]
    for place in range(length):
        fits[place] = (<float>1 if place == topic else <float>0) - fits[place] / total


cdef inline wide blend(View& view, Given points, Given shares, Filled total) noexcept nogil:
    """Write into `total` the weighted sum of the objects' `points`, laid out as a word is.

    `shares` has the weight of each object.
    """
    cdef size_t band, place, lane
    cdef float[LANES] first, second
    for band in range(view.bands):
        fill(first, 0)
        fill(second, 0)
        for place in range(view.objects):
            for lane in range(LANES):
                first[lane] += shares[place] * points[lane]
                second[lane] += shares[place] * points[LANES + lane]
            points += PAIR
        for lane in range(LANES):
            total[lane], total[LANES + lane] = first[lane], second[lane]
        total += PAIR


cdef inline wide move_word(
    View& view, Given step, Given attention, float rate, float shrink, Filled word
) noexcept nogil:
    """Take a gradient step on a `word`, and then shrink it toward 0, channel by channel.

    `rate` × the channel's `attention` weight × `step` is added, where `step` is laid out as a word
    is. Then the length on each channel loses `shrink`, but stays at least 0 (soft thresholding).
    """
    cdef size_t band, lane
    cdef float first, second, kept
    for band in range(view.bands):
        for lane in range(LANES):
            first = word[lane] + rate * attention[lane] * step[lane]
            second = word[LANES + lane] + rate * attention[lane] * step[LANES + lane]
            kept = <float>1 - shrink / sqrtf(first * first + second * second + <float>1e-20)
            kept = kept if kept > <float>0 else <float>0
            word[lane], word[LANES + lane] = kept * first, kept * second
        word, step, attention = word + PAIR, step + PAIR, attention + LANES


cdef inline float length_of(View& view, const float* word) noexcept nogil:
    """A word's Euclidean length, which is never quite 0."""
    cdef float total = 0
    cdef size_t band, c
    for band in range(view.bands):
        for c in range(channels_in(view, band)):
            total += word[c] * word[c] + word[LANES + c] * word[LANES + c]
        word += PAIR
    return sqrtf(total + <float>1e-20)


cdef inline size_t channels_in(View& view, size_t band) noexcept nogil:
    """The number of real channels in a band. The last band may have fewer than LANES."""
    return min(view.channels - band * LANES, <size_t>LANES)


cdef inline size_t block_size(View& view) noexcept nogil:
    """The floats in one block of LANES words."""
    return (view.channels + 3) // 4 * 4 * PAIR


cdef inline size_t kept_at(View& view, size_t slot) noexcept nogil:
    """Return the index of the first float of the word in `slot`, in its agent's blocks of words.

    The word's other floats follow LANES apart.
    """
    return slot // LANES * block_size(view) + slot % LANES


cdef inline size_t banded(size_t channel) noexcept nogil:
    """Return the index of a channel's first coordinate in a word that is laid out in bands."""
    return channel // LANES * PAIR + channel % LANES


cdef inline const float* point_of(
    View& view, const float* points, size_t place, size_t channel
) noexcept nogil:
    """Return a pointer to the first coordinate of object `place` on a `channel`, in `points`.

    The second coordinate is LANES floats further on.
    """
    return points + (channel // LANES * view.objects + place) * PAIR + channel % LANES


cdef inline void fetch_word(View& view, Given words, int slot, Filled word) noexcept nogil:
    """Copy the word in `slot` out of an agent's blocks of `words`, into the bands of `word`."""
    cdef size_t band, c
    words += kept_at(view, slot)
    for band in range(view.bands):
        for c in range(channels_in(view, band)):
            word[c], word[LANES + c] = words[c * PAIR], words[c * PAIR + LANES]
        word, words = word + PAIR, words + LANES * PAIR


cdef inline void store_word(
    View& view, Filled words, int slot, Given word, float factor
) noexcept nogil:
    """Copy `word`, times `factor`, from its bands into `slot` of an agent's blocks of `words`."""
    cdef size_t band, c
    words += kept_at(view, slot)
    for band in range(view.bands):
        for c in range(channels_in(view, band)):
            words[c * PAIR], words[c * PAIR + LANES] = factor * word[c], factor * word[LANES + c]
        word, words = word + PAIR, words + LANES * PAIR
