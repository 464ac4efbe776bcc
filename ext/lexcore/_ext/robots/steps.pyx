"""What a driven robot works out at every sample: its step, and what is near it.

A pose is (x, y, theta), in metres and radians.
"""

from libc.math cimport INFINITY, M_PI, cos, remainder, sin
from libcpp.vector cimport vector


def advanced(pose, double forward, double turn):
    """Return the pose after a short step of `forward` metres and `turn` radians to the left."""
    cdef double x, y, heading
    x, y, heading = pose
    midway = heading + turn / 2
    return x + forward * cos(midway), y + forward * sin(midway), heading + turn


def counted_step(before, after):
    """Return the metres forward and the radians to the left from the pose `before` to `after`."""
    cdef double x, y, heading, next_x, next_y, next_heading
    x, y, heading = before
    next_x, next_y, next_heading = after
    turn = remainder(next_heading - heading, 2 * M_PI)
    midway = heading + turn / 2
    return (next_x - x) * cos(midway) + (next_y - y) * sin(midway), turn


cdef class LatestRanges:
    """The latest reading in each of `count` directions, up to `far` metres.

    A direction that has had no reading for `stale_seconds` is not fresh.
    """

    cdef readonly list metres
    cdef vector[double] read_at
    cdef double far, stale_seconds, oldest

    def __init__(self, Py_ssize_t count, double far, double stale_seconds):
        self.metres, self.read_at = [0.0] * count, [-INFINITY] * count
        self.far, self.stale_seconds, self.oldest = far, stale_seconds, -INFINITY

    def update(self, double now, list ranges):
        """Store one range in metres for each direction, read at `now` seconds.

        NaN is no reading.
        """
        cdef double metres
        if len(ranges) != len(self.metres):
            raise ValueError("there must be one range for each direction")
        self.oldest = now - self.stale_seconds
        for n in range(len(ranges)):
            metres = ranges[n]
            if metres >= 0:
                self.metres[n], self.read_at[n] = min(metres, self.far), now

    cpdef bint is_fresh(self, size_t n):
        """Return whether direction `n` had a reading within `stale_seconds` of the last update."""
        return n < self.read_at.size() and self.read_at[n] > self.oldest

    def least(self, list directions):
        """Return the least metres among these numbered directions, or 0 if one is not fresh."""
        cdef double nearest = self.far
        cdef size_t n
        for n in directions:
            if not self.is_fresh(n):
                return 0.0
            nearest = min(nearest, <double>self.metres[n])
        return nearest

    def beside(self, list side, double nearest):
        """Return the metres across to a wall, at most `nearest`, and whether it is too near.

        `side` lists directions: each one's number, the share of its range that lies across the
        way, and the range below which something is too near.
        """
        cdef double across, least, metres
        cdef size_t n
        cdef bint is_too_near = False
        for beam in side:
            n, across, least = beam[0], beam[1], beam[2]
            if self.is_fresh(n):
                metres = self.metres[n]
                nearest = min(nearest, metres * across)
                is_too_near |= metres < least
        return nearest, is_too_near
