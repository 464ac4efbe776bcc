"""What happens in a virtual robot in every frame: its wheels roll, and its sensors are read.

The robot is a differential drive. Each wheel's speed v follows its motor with a first-order lag,
and the body follows the wheels:

    v += (v_wanted - v) * (1 - exp(-seconds / lag))
    forward = (v_left + v_right) / 2
    turn = (v_right - v_left) / track

`track` is the metres between the wheels. An *effort* is the share of its full power that a motor
is given, from -1 to 1. `random` is a NumPy generator.
"""

cimport cython
from libc.math cimport INFINITY, copysign, cos, exp, fabs, hypot, isnan, llrint, sin, sqrt
from libcpp.vector cimport vector

ctypedef (double, double) Pair

cdef enum:
    BLOCK = 4096  # So many random numbers are drawn at once.

TURNING_RADIUS = 0.3  # A turn counts as the travel of a point so many metres out.
BIAS = 0.1  # The steady error in each metre, as a share of the drift.

cdef struct Build:
    double track  # Metres between the wheels, in truth.
    double left_gain  # The metres that a wheel truly rolls, for each that its encoder counts.
    double right_gain
    double left_speed  # Metres a second, at full effort.
    double right_speed
    double dead_band  # The effort that friction takes.
    double lag  # Seconds in which a wheel takes up two thirds of a change of speed.
    bint slippery  # Against a wall its wheels spin, and do not stall.


@cython.final
cdef class Normals:
    """Standard normal numbers from a NumPy generator, which gives them cheaply only in blocks."""

    cdef object random
    cdef double[::1] block
    cdef Py_ssize_t left

    def __init__(self, random):
        self.random = random

    cdef inline double draw(self) except? -1:
        """Return the next number, and draw a new block when the last is used up."""
        if not self.left:
            self.block, self.left = self.random.standard_normal(BLOCK), BLOCK
        self.left -= 1
        return self.block[BLOCK - 1 - self.left]


@cython.final
cdef class Slip:
    """The random part of the odometry's error: a random walk, with a slight steady bias.

    `drift` is the walk's standard deviation after a metre, in metres and in radians.
    """

    cdef double drift
    cdef double radius
    cdef double forward_bias
    cdef double turn_bias

    def __init__(self, drift, random):
        self.drift, self.radius = drift, TURNING_RADIUS
        self.forward_bias, self.turn_bias = BIAS * drift * random.standard_normal(2)

    cpdef Pair added_to(self, double forward, double turn, double along, double around) noexcept:
        """Return a step of `forward` metres and `turn` radians with its slip added to both.

        `along` and `around` are standard normal numbers, for the distance and for the turn.
        """
        spread = self.drift * sqrt(hypot(forward, turn * self.radius))
        return (
            forward + forward * self.forward_bias + spread * along,
            turn + forward * self.turn_bias + spread * around,
        )


cdef class Chassis:
    """A simulated robot's motors, wheels and true `pose` (x, y, theta), in metres and radians.

    `blocks(x, y)` says where it cannot go. `drift` is the standard deviation of its slip after a
    metre, which `random` decides. `build` has the fields of the struct `Build`.
    """

    cdef public (double, double, double) pose
    cdef readonly Pair rolled  # Metres that the left and right wheels have turned through,
    cdef Pair speeds  # their metres a second,
    cdef public Pair wanted  # and those that their motors tend to.
    cdef readonly Pair velocity  # The body's true metres and radians a second.
    cdef public bint jammed
    cdef public bint touched  # Set whenever an obstacle stops it.
    cdef Build build
    cdef object blocks
    cdef Slip slip
    cdef Normals normals

    def __init__(self, pose, blocks, random, drift, **build):
        self.pose, self.blocks, self.build = pose, blocks, build
        self.slip, self.normals = Slip(drift, random), Normals(random)

    @cython.boundscheck(True)
    def count(self, list values, double per_metre):
        """Set the first two `values` to the encoders' counts, at `per_metre` counts a metre."""
        values[0] = llrint(self.rolled[0] * per_metre)
        values[1] = llrint(self.rolled[1] * per_metre)

    def count_afresh(self):
        """Set both encoders back to zero."""
        self.rolled = 0.0, 0.0

    def drive(self, double left, double right):
        """Set the speeds that the wheels tend to, from the motors' efforts of -1 to 1."""
        self.wanted = (
            self.past_dead_band(left) * self.build.left_speed,
            self.past_dead_band(right) * self.build.right_speed,
        )

    cdef inline double past_dead_band(self, double effort) noexcept:
        """Return the share of its top speed, -1 to 1, that an effort gives a wheel after friction.
        """
        dead_band = self.build.dead_band
        return copysign(max(fabs(effort) - dead_band, 0.0) / (1 - dead_band), effort)

    def advance(self, double seconds):
        """Move the wheels and the body on by `seconds`, which must be too short to jump a wall."""
        # The wheels follow their motors.
        cdef double left, right, to_left, to_right, forward, turn, x, y, theta
        left, right = self.speeds
        to_left, to_right = self.wanted
        if self.jammed or fabs(left) + fabs(right) + fabs(to_left) + fabs(to_right) < 1e-6:
            self.speeds = self.velocity = 0.0, 0.0
            return
        build = self.build
        kept = exp(-seconds / build.lag)
        left, right = to_left + (left - to_left) * kept, to_right + (right - to_right) * kept
        # The body follows its wheels, but for their slip.
        true_left, true_right = left * build.left_gain, right * build.right_gain
        forward, turn = (true_left + true_right) / 2, (true_right - true_left) / build.track
        self.velocity = forward, turn
        forward, turn = forward * seconds, turn * seconds
        around = self.normals.draw()
        forward, turn = self.slip.added_to(forward, turn, self.normals.draw(), around)
        x, y, theta = self.pose
        to_x, to_y = x + forward * cos(theta + turn / 2), y + forward * sin(theta + turn / 2)
        # At a wall it can still turn on the spot.
        if not self.blocks(to_x, to_y):
            x, y = to_x, to_y
        else:
            self.touched, self.velocity = True, (0.0, self.velocity[1])
            if not build.slippery:
                left, right = (left - right) / 2, (right - left) / 2
        self.pose = x, y, theta + turn
        self.speeds = left, right
        self.rolled = self.rolled[0] + left * seconds, self.rolled[1] + right * seconds


cdef class Digitiser:
    """Turns exact readings into the noisy integers, from 0 to `full`, that a board would send.

    `scales` has the value of one step for each sensor, and `noise` is a reading's standard
    deviation as a share of it. Infinity becomes the code `no_echo`, and NaN the code `missing`.
    """

    cdef vector[double] scales
    cdef double noise
    cdef double full
    cdef Normals normals
    cdef object no_echo
    cdef object missing

    def __init__(self, scales, noise, random, *, full, no_echo, missing):
        self.scales, self.noise, self.normals = scales, noise, Normals(random)
        self.full, self.no_echo, self.missing = full, no_echo, missing

    @cython.boundscheck(True)
    def fill(self, list values, Py_ssize_t column, exact):
        """Write one raw integer for each `exact` reading into `values`, from that `column` on."""
        cdef double value, scale
        cdef Py_ssize_t sensor = 0
        for scale in self.scales:
            value = exact[sensor]
            raw = value * (1 + self.noise * self.normals.draw()) / scale + 0.5
            if value == INFINITY:
                values[column + sensor] = self.no_echo
            elif isnan(raw):
                values[column + sensor] = self.missing
            else:
                values[column + sensor] = <int>min(max(raw, 0.0), self.full)
            sensor += 1
