"""The arithmetic of a word's domain: the channels that covary with its main channel.

A channel is one quantity that agents sense, and its values are points on a circle. A sense is a
vector with two coordinates for each channel, in bands of LANES channels: a band's first
coordinates, then its second ones. A word's mean gradient has that layout, as do its covariances,
which are those of the objects' points with its main channel. The topic is the object that is talked
about, and its rivals are the other objects.

A `view` (see ring.pxd) is one agent's percept, with its numbers of channels, bands and objects. A
`Given` array is read, a `Filled` one is written, and `wide` is a void compiled for SIMD.
"""

from libc.math cimport fabsf, sqrtf

from lexcore._ext.continuous.lanes cimport *
from lexcore._ext.continuous.ring cimport PAIR, View, point_of

cdef struct DomainRule:
    float unrelated  # A channel with this share of the greatest covariance is outside the domain,
    float related  # and one with this share is wholly inside.
    float outsider  # What an outside channel's gradient counts for, in choosing the main channel.


cdef inline wide approach(
    View& view, Given sample, Given attention, float rate, Filled means
) noexcept nogil:
    """Move running `means` toward a `sample`, by `rate` × each channel's `attention` weight.

    Both are senses. The rate and the weights are from 0 to 1.
    """
    cdef size_t band, part, lane
    cdef float mean
    for band in range(view.bands):
        for part in range(2):
            for lane in range(LANES):
                mean = means[lane] + rate * attention[lane] * (sample[lane] - means[lane])
                # Once a sensor has failed, its means would decay to denormals, which are slow.
                means[lane] = mean if fabsf(mean) > <float>1e-12 else <float>0
            sample, means = sample + LANES, means + LANES
        attention += LANES


cdef inline wide find_domain(
    View& view, DomainRule rule, Given gradient, Given covariances, Filled gates, Filled claims
) noexcept nogil:
    """Write into `gates` how far each channel belongs to a word's domain, from 0 to 1.

    A gate rises with the length of the channel's `covariances`, between the `rule`'s two shares of
    the greatest. `claims` gets each channel's claim to be the main one: the length of its mean
    `gradient`, which counts for less outside the domain.
    """
    cdef size_t c
    cdef int greatest
    find_lengths(view, covariances, gates)
    find_lengths(view, gradient, claims)
    find_greatest(view.channels, gates, &greatest)
    cdef float unit = gates[greatest] + <float>1e-3  # Rounding errors alone make no domain.
    for c in range(view.bands * LANES):
        gates[c] = (gates[c] / unit - rule.unrelated) / (rule.related - rule.unrelated)
        gates[c] = min(max(gates[c], <float>0), <float>1)
        claims[c] *= rule.outsider + (<float>1 - rule.outsider) * gates[c]


cdef inline void find_lengths(View& view, Given sense, Filled lengths) noexcept nogil:
    """Write into `lengths` the length of a sense's two coordinates on each channel."""
    cdef size_t band, lane
    cdef float first, second
    for band in range(view.bands):
        for lane in range(LANES):
            first, second = sense[lane], sense[LANES + lane]
            lengths[lane] = sqrtf(first * first + second * second)
        sense, lengths = sense + PAIR, lengths + LANES


cdef inline wide confine(View& view, Given gradient, Given gates, Filled sense) noexcept nogil:
    """Write into `sense` the `gradient`, times each channel's gate."""
    cdef size_t band, lane
    for band in range(view.bands):
        for lane in range(LANES):
            sense[lane] = gates[lane] * gradient[lane]
            sense[LANES + lane] = gates[lane] * gradient[LANES + lane]
        gradient, sense, gates = gradient + PAIR, sense + PAIR, gates + LANES


cdef inline void centre_rivals(
    View& view, size_t channel, float first, float second, float* shares
) noexcept nogil:
    """Write into `shares` each rival's score along (first, second) on a channel, less their mean.

    The topic's share is 0. Blending the objects by these shares gives a sample of their covariance
    with that score, times the number of rivals less one.
    """
    cdef size_t place
    cdef float total = 0, length = sqrtf(first * first + second * second + <float>1e-20)
    first, second = first / length, second / length
    for place in range(view.objects):
        point = point_of(view, start(view.points), place, channel)
        shares[place] = first * point[0] + second * point[LANES]
        total += shares[place]
    cdef float mean = (total - shares[view.topic]) / max(<int>view.objects - 1, 1)
    for place in range(view.objects):
        shares[place] -= mean
    shares[view.topic] = 0
