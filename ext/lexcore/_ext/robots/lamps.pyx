"""What sensors with Gaussian lobes see of sources of light and infrared."""

from libc.math cimport M_PI, atan2, cos, exp, log, rint, sin
from libcpp.vector cimport vector

cdef double HALF_BRIGHT = 0.5  # Metres at which a source has half its brightness.
cdef double AMBIENT = 0.0005

cdef enum:
    LIGHT, INFRARED, BANDS

BAND_OF = {"light": LIGHT, "infrared": INFRARED}

cdef struct Source:
    double x
    double y
    double[BANDS] power

cdef struct Mount:  # Where sensors sit and look, in the body's frame.
    double ahead
    double aside
    double angle

cdef struct Sensor:
    Py_ssize_t column
    size_t mount
    int band
    double gain


cdef class LampSensors:
    """A body's `sensors`, each a kind, a mount and a reach, with their `gains`.

    Those that see neither band keep their value in `unlit`. `lobe` is radians, at half the peak.
    Each of `sources` is an x, a y, its light and its infrared.
    """

    cdef vector[Source] sources
    cdef vector[Mount] mounts  # Sensors that share one share the work.
    cdef vector[Sensor] sensors
    cdef double lobe
    cdef list unlit

    def __init__(self, sensors, gains, list unlit, double lobe, sources):
        self.unlit, self.lobe, numbers = unlit, lobe, {}
        for column, (kind, mount, _) in enumerate(sensors):
            if kind in BAND_OF:
                number = numbers.setdefault(mount, len(numbers))
                self.sensors.push_back(Sensor(column, number, BAND_OF[kind], gains[column]))
        for ahead, aside, angle in numbers:
            self.mounts.push_back(Mount(ahead, aside, angle))
        for source in sources:
            self.sources.push_back(source_of(source))

    def read(self, pose, list passing):
        """Their exact values, with any `passing` sources beside the others."""
        cdef double x, y, theta
        cdef double[BANDS] seen
        cdef vector[Source] sources = self.sources
        for source in passing:
            sources.push_back(source_of(source))
        x, y, theta = pose
        cosine, sine, values = cos(theta), sin(theta), list(self.unlit)
        for number in range(self.mounts.size()):
            mount = self.mounts[number]
            look(
                sources,
                self.lobe,
                x + cosine * mount.ahead - sine * mount.aside,
                y + sine * mount.ahead + cosine * mount.aside,
                theta + mount.angle,
                seen,
            )
            for sensor in self.sensors:
                if sensor.mount == number:
                    values[sensor.column] = sensor.gain * seen[sensor.band]
        return values


cdef Source source_of(row) except *:
    cdef Source source
    source.x, source.y, source.power[LIGHT], source.power[INFRARED] = row
    return source


cdef void look(
    vector[Source]& sources, double lobe, double x, double y, double angle, double* seen
) noexcept nogil:
    """Sets what is `seen` of each band from there."""
    seen[LIGHT] = seen[INFRARED] = AMBIENT
    for source in sources:
        east, north = source.x - x, source.y - y
        off = atan2(north, east) - angle
        off = (off - 2 * M_PI * rint(off / (2 * M_PI))) / lobe
        near = 1 / (1 + (east * east + north * north) / (HALF_BRIGHT * HALF_BRIGHT))
        share = near * exp(-4 * log(2) * off * off)
        seen[LIGHT] += source.power[LIGHT] * share
        seen[INFRARED] += source.power[INFRARED] * share
