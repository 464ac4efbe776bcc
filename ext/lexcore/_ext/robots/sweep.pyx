"""De-skewing: a spinning lidar's latest turn, as if all its beams were taken here and now.

Such a lidar takes its beams one after another, at angles that differ from turn to turn, while the
robot moves on. So each beam's end is placed in the odometry's frame, from the robot's pose at the
beam's own time. A scan is then drawn from the newest ends, on evenly spaced beams.

A beam's *end* is the point that it hit. A `Sight` is an end's direction and range from the lidar.
"""

cimport cython
from libc.math cimport INFINITY, M_PI, NAN, atan2, ceil, cos, fabs, isnan, remainder, sin, sqrt
from libcpp.vector cimport vector

cdef double WIDEST_STEP = 2.5 * M_PI / 180  # Between beams further apart, nothing is known.
cdef double SAME_SURFACE = 0.08  # Neighbours whose ranges differ by a lesser share are joined.
cdef size_t MAX_WAITING = 1 << 15  # Beams that wait for a pose.

cdef struct Pose:
    double seconds
    double x
    double y
    double heading

cdef struct Beam:
    double seconds
    double angle  # Radians counter-clockwise from the robot's ahead.
    double metres

cdef struct End:
    double seconds
    double x
    double y
    bint is_echo  # If not, it lies at the lidar's reach, and only its direction counts.

cdef struct Sight:  # An end as it is seen now.
    double place  # Its direction, counted in the scan's beams from the first.
    double metres


@cython.auto_pickle(True)
cdef class Sweep:
    """Collects a lidar's beams and the robot's poses, and draws de-skewed scans from them.

    `x` and `y` are the lidar's place on the robot, in metres ahead and to the left. Readings below
    `nearest` metres are left out, and those beyond `reach` count as no return. A beam is forgotten
    after `max_age` seconds.
    """

    cdef double x, y, nearest, reach, max_age
    cdef vector[Pose] poses  # The robot's, oldest first, as are the next two.
    cdef vector[Beam] waiting  # Beams that are newer than the latest pose.
    cdef vector[End] ends

    def __init__(self, double x, double y, double nearest, double reach, double max_age):
        self.x, self.y = x, y
        self.nearest, self.reach, self.max_age = nearest, reach, max_age

    def clear(self):
        """Forget all beams and poses."""
        self.poses.clear()
        self.waiting.clear()
        self.ends.clear()

    def add(self, const double[:, ::1] beams):
        """Queue `beams`, oldest first: rows of radians counter-clockwise, metres and seconds."""
        if self.waiting.size() > MAX_WAITING:
            self.waiting.clear()
        for row in range(beams.shape[0]):
            if beams[row, 1] >= self.nearest:
                self.waiting.push_back(Beam(beams[row, 2], beams[row, 0], beams[row, 1]))

    def move(self, double seconds, double x, double y, double heading):
        """Add the robot's pose, in metres and radians, and place the beams taken up to `seconds`.
        """
        cdef size_t done = 0
        self.poses.push_back(Pose(seconds, x, y, heading))
        while done < self.waiting.size() and self.waiting[done].seconds <= seconds:
            self.ends.push_back(self.end_of(self.waiting[done]))
            done += 1
        self.waiting.erase(self.waiting.begin(), self.waiting.begin() + done)
        self.forget_before(seconds - self.max_age)

    def draw(self, float[::1] scan):
        """Fill `scan` with metres, as seen from the latest pose.

        Its beams go round counter-clockwise from straight behind. Infinity is no return, and NaN a
        direction in which the lidar has not lately been heard to look.
        """
        cdef Py_ssize_t number, empty = scan.shape[0]
        cdef Sight older, newer
        cdef Pose lidar
        scan[:] = NAN
        if self.ends.empty():
            return
        lidar = self.lidar_at(self.poses.back())
        newer = sight_of(self.ends.back(), lidar, scan.shape[0])
        for number in range(<Py_ssize_t>self.ends.size() - 2, -1, -1):
            older = sight_of(self.ends[number], lidar, scan.shape[0])
            empty -= fill_between(older, newer, &scan[0], scan.shape[0])
            if not empty:
                return
            newer = older

    cdef void forget_before(self, double seconds) noexcept:
        """Drop the beams' ends from before the time `seconds`, and the poses that only they need.
        """
        cdef size_t old = 0
        while old < self.ends.size() and self.ends[old].seconds < seconds:
            old += 1
        self.ends.erase(self.ends.begin(), self.ends.begin() + old)
        while self.poses.size() > 1 and self.poses[1].seconds < seconds:
            self.poses.erase(self.poses.begin())

    cdef End end_of(self, Beam beam) noexcept:
        """Return where a beam ended in the odometry's frame, from the pose at the beam's time."""
        cdef Pose lidar = self.lidar_at(self.pose_at(beam.seconds))
        cdef double length = min(beam.metres, self.reach), direction = lidar.heading + beam.angle
        x, y = lidar.x + length * cos(direction), lidar.y + length * sin(direction)
        return End(beam.seconds, x, y, beam.metres <= self.reach)

    cdef Pose pose_at(self, double seconds) noexcept:
        """Return the robot's pose at `seconds`, interpolated linearly.

        For a time before all stored poses, it returns the oldest.
        """
        cdef size_t later = self.poses.size() - 1
        while later > 0 and self.poses[later - 1].seconds >= seconds:
            later -= 1
        if later == 0:
            return self.poses[0]
        cdef Pose before = self.poses[later - 1], after = self.poses[later]
        share = (seconds - before.seconds) / (after.seconds - before.seconds)
        return Pose(
            seconds,
            before.x + share * (after.x - before.x),
            before.y + share * (after.y - before.y),
            before.heading + share * remainder(after.heading - before.heading, 2 * M_PI),
        )

    cdef Pose lidar_at(self, Pose robot) noexcept:
        """Return the lidar's place, with the robot's heading, when the robot has this pose."""
        cosine, sine = cos(robot.heading), sin(robot.heading)
        x = robot.x + cosine * self.x - sine * self.y
        y = robot.y + sine * self.x + cosine * self.y
        return Pose(robot.seconds, x, y, robot.heading)


cdef inline Sight sight_of(End end, Pose lidar, Py_ssize_t beams) noexcept:
    """Return the direction and range of a beam's end from `lidar`, in a scan of so many `beams`."""
    cdef double east = end.x - lidar.x, north = end.y - lidar.y
    cdef double bearing = remainder(atan2(north, east) - lidar.heading, 2 * M_PI)
    metres = sqrt(east * east + north * north) if end.is_echo else INFINITY
    return Sight((bearing + M_PI) / (2 * M_PI) * beams, metres)


cdef inline Py_ssize_t fill_between(Sight a, Sight b, float* scan, Py_ssize_t beams) noexcept:
    """Give a range to each NaN beam of `scan` between the neighbouring ends `a` and `b`.

    Ranges are interpolated on one surface, and otherwise taken from the nearer end. `beams` is the
    scan's length. Returns the number of beams filled.
    """
    cdef double width = remainder(b.place - a.place, beams)
    if width < 0:
        a, b, width = b, a, -width
    if not 0 < width <= WIDEST_STEP / (2 * M_PI) * beams:
        return 0
    cdef bint joined = fabs(a.metres - b.metres) < SAME_SURFACE * min(a.metres, b.metres)
    # A beam that lies just on a neighbour must not be lost to rounding.
    cdef Py_ssize_t filled = 0, beam = <Py_ssize_t>ceil(a.place - 1e-6)
    while beam <= a.place + width + 1e-6:
        if isnan(scan[beam % beams]):
            share = min(max((beam - a.place) / width, 0.0), 1.0)
            if joined:
                scan[beam % beams] = a.metres + share * (b.metres - a.metres)
            else:
                scan[beam % beams] = a.metres if share < 0.5 else b.metres
            filled += 1
        beam += 1
    return filled
