"""The arithmetic of choosing several words: how each word changes the odds against the topic.

A word multiplies each rival's odds by a ratio, exp(sharpness × (rival's score - topic's score)).
The ratios are found once in a game, and each further word then costs only a sum of products.
The topic is the object that is talked about, its rivals are the other objects, and a score is the
dot product of a word with an object's `points`. Words are taken in `blocks` of LANES (16), as in
ring.pxd, and a word's `slot` is its index in its agent. The `view` gives the number of objects and
the topic. A `Given` array is read, a `Filled` one is written, and `wide` is a void for SIMD.
"""

from lexcore._ext.continuous.lanes cimport *
from lexcore._ext.continuous.ring cimport View, block_size, score_block


cdef inline float ratio_of(float nats) noexcept nogil:
    """exp(nats), but at most exp(10)."""
    return <float>22026.466 * decay(max(<float>10 - nats, <float>0))


cdef inline wide find_ratios(
    View& view, size_t blocks, Given words, Given points, float sharpness, Filled ratios
) noexcept nogil:
    """Write into `ratios`, blocks × objects × LANES, each word's factor on each object's odds."""
    cdef size_t block, place, lane, objects = view.objects
    cdef float[LANES] topic
    for block in range(blocks):
        score_block(view, words, points, ratios)
        for lane in range(LANES):
            topic[lane] = ratios[view.topic * LANES + lane]
        for place in range(objects):
            for lane in range(LANES):
                ratios[lane] = ratio_of(sharpness * (ratios[lane] - topic[lane]))
            ratios += LANES
        words += block_size(view)


cdef inline wide weigh_words(
    View& view, size_t blocks, Given ratios, Given odds, Given efforts, float safe_odds,
    Filled left, Filled worths
) noexcept nogil:
    """For each word, write the total odds `left` if it were added, and its worth to the speaker.

    `odds` are each object's so far, `ratios` are from `find_ratios`, and `efforts` are the words'
    costs of being said. The worth is -(left + `safe_odds`) × cost. So odds far below `safe_odds`
    are all as good, and among such words the cheapest wins.
    """
    cdef size_t block, place, lane
    cdef float[LANES] totals
    for block in range(blocks):
        fill(totals, 0)
        for place in range(view.objects):
            for lane in range(LANES):
                totals[lane] += odds[place] * ratios[lane]
            ratios += LANES
        for lane in range(LANES):
            left[lane] = totals[lane]
            worths[lane] = -(totals[lane] + safe_odds) * efforts[lane]
        efforts, left, worths = efforts + LANES, left + LANES, worths + LANES


cdef inline void apply_ratios(View& view, Given ratios, size_t slot, Filled odds) noexcept nogil:
    """Multiply each rival's `odds` by the ratio of the word in `slot`. The topic's stay 0.

    Bounds keep out overflow and denormals.
    """
    cdef size_t place
    ratios += slot // LANES * view.objects * LANES + slot % LANES
    for place in range(view.objects):
        odds[place] = min(max(odds[place] * ratios[place * LANES], <float>1e-15), <float>1e15)
    odds[view.topic] = 0
