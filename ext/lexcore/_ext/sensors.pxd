"""What an agent's sensors do to true values: noise, fixed offsets, and channels that it lacks.

A channel is one quantity that agents sense, with true values from 0 to 1. A `Row` points to an
object's value on each channel, and `random` to the state of the generator.
"""

from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from lexcore._ext.rng cimport draw
from lexcore._ext.rules cimport Row

cdef enum:
    QUANTILE_BITS = 12  # So that one draw picks five quantiles.

cdef struct Sensors:
    size_t channels  # Of each agent.
    size_t stride  # From one agent's row of the next two to the next; 0 where all are alike.
    vector[double] noise  # Each sensor's deviation. Empty where nothing is noisy.
    vector[double] offsets  # What each adds; NaN if the agent lacks it. Empty where all are true.
    vector[double] quantiles  # Of the normal distribution. Noise is drawn from these.
    bint ranged  # Whether a value must stay within 0 to 1 after its offset.


cdef inline double clipped(double value) noexcept nogil:
    """The value, limited to the range from 0 to 1. NaN stays NaN."""
    value = 0.0 if value < 0 else value
    return 1.0 if value > 1 else value


cdef inline void read(
    Sensors& sensors, int agent, Row truth, double* values, uint64_t* random
) noexcept nogil:
    """Write into `values` what an agent senses of the object `truth`, one for each channel."""
    cdef size_t channel, first = agent * sensors.stride
    cdef uint64_t bits = 0
    cdef double error
    if sensors.noise.empty():
        for channel in range(sensors.channels):
            values[channel] = truth[channel]
    else:
        for channel in range(sensors.channels):
            bits = bits >> QUANTILE_BITS if channel % 5 else draw(random)
            error = sensors.quantiles[bits & ((1 << QUANTILE_BITS) - 1)]
            values[channel] = clipped(truth[channel] + sensors.noise[first + channel] * error)
    if not sensors.offsets.empty():
        for channel in range(sensors.channels):
            values[channel] += sensors.offsets[first + channel]
        if sensors.ranged:
            for channel in range(sensors.channels):
                values[channel] = clipped(values[channel])
