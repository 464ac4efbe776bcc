"""What sensors with Gaussian lobes see of sources of light and infrared.

Of a source that is d metres away and a radians off its axis, a sensor gets the share

    exp(-4 ln 2 (a / lobe)**2) / (1 + (d / HALF_BRIGHT)**2)

where `lobe` is the full width at half the peak.
"""

from libc.math cimport M_PI, atan2, cos, exp, log, sin, sqrt
from libcpp.vector cimport vector

cdef double HALF_BRIGHT = 0.5  # Metres at which a source has half its brightness.
cdef double AMBIENT = 0.0005  # What a sensor gets in each band with no source in sight.
cdef double UNSEEN = 3.5  # Lobes off its axis, from where a sensor gets under 2**-49 of a source.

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
    """A body's `sensors`, each a kind, a mount and a reach, whose readings `gains` multiply.

    Those that see neither light nor infrared keep their value in `unlit`. `lobe` is a sensor's full
    width in radians at half its peak. Each of `sources` is x and y in metres, then its power in
    light and in infrared.
    """

    cdef vector[Source] sources
    cdef vector[Mount] mounts  # Sensors that share one share the work.
    cdef vector[Sensor] sensors
    cdef double lobe
    cdef double least_cosine  # Of the angle between a sensor's axis and a source that it sees.
    cdef list unlit

    def __init__(self, sensors, gains, list unlit, double lobe, sources):
        self.unlit, self.lobe, numbers = unlit, lobe, {}
        self.least_cosine = cos(UNSEEN * lobe) if UNSEEN * lobe < M_PI else -2
        for column, (kind, mount, _) in enumerate(sensors):
            if kind in BAND_OF:
                number = numbers.setdefault(mount, len(numbers))
                self.sensors.push_back(Sensor(column, number, BAND_OF[kind], gains[column]))
        for ahead, aside, angle in numbers:
            self.mounts.push_back(Mount(ahead, aside, angle))
        for source in sources:
            self.sources.push_back(source_of(source))

    def read(self, pose, list others):
        """Return each sensor's exact value with the body at `pose` (x, y, theta).

        `others` lists other robots' beacons, each as x, y, light and infrared.
        """
        cdef double x, y, theta
        cdef double[BANDS] seen
        cdef vector[Source] beacons
        for beacon in others:
            beacons.push_back(source_of(beacon))
        x, y, theta = pose
        cosine, sine, values = cos(theta), sin(theta), list(self.unlit)
        for number in range(self.mounts.size()):
            mount = self.mounts[number]
            at_x = x + cosine * mount.ahead - sine * mount.aside
            at_y = y + sine * mount.ahead + cosine * mount.aside
            seen[LIGHT] = seen[INFRARED] = AMBIENT
            self.look(self.sources, at_x, at_y, theta + mount.angle, seen)
            if not beacons.empty():
                self.look(beacons, at_x, at_y, theta + mount.angle, seen)
            for sensor in self.sensors:
                if sensor.mount == number:
                    values[sensor.column] = sensor.gain * seen[sensor.band]
        return values

    cdef void look(
        self, vector[Source]& sources, double x, double y, double angle, double* seen
    ) noexcept:
        """Add to `seen`, by band, what a sensor at (x, y) facing `angle` radians gets of `sources`.

        `seen` has two totals, one for light and one for infrared. x and y are in metres.
        """
        cosine, sine = cos(angle), sin(angle)
        for source in sources:
            east, north = source.x - x, source.y - y
            ahead, aside = east * cosine + north * sine, north * cosine - east * sine
            square = east * east + north * north
            if ahead >= self.least_cosine * sqrt(square):
                off = atan2(aside, ahead) / self.lobe
                share = exp(-4 * log(2) * off * off) / (1 + square / (HALF_BRIGHT * HALF_BRIGHT))
                seen[LIGHT] += source.power[LIGHT] * share
                seen[INFRARED] += source.power[INFRARED] * share


cdef Source source_of(row) except *:
    """Convert a sequence of x, y, light and infrared to a `Source`."""
    cdef Source source
    source.x, source.y, source.power[LIGHT], source.power[INFRARED] = row
    return source
