"""From range readings to points on surfaces, each with the direction in which its surface faces.

A cloud is an array (points, 4): x, y and a unit normal. Neighbouring readings trace a surface:
the beams of one laser scan do, and so do the readings of one sonar as the robot drives along.

Lengths are metres, and a pose is x, y and a heading in radians. `scans` holds a recording's
`ranges`, (rows, beams), and its `layouts`, which are the poses of the beams on the robot.
"""

import math

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.motion.poses import wrap
from lexcore.recording import Scans
from lexcore.robot import is_scanner

# Numba compiles these into the kernels, so they are plain constants.
MAX_RANGE_METRES = 50.0
MERGE_METRES = 0.035  # Readings this near to their mean are one point; more so where noisy.
NEIGHBOUR_METRES = 0.22  # A point's normal is fitted to those within this distance.
MAX_GAP_METRES = 1.5  # Between a laser's points on a wall that it sees at a slant.
APPROACH_METRES = 0.3  # A sensor whose range to one spot changes by this has driven straight at it.
MAX_BEAM_STEP_RADIANS = math.radians(5.05)  # A sparser scanner maps better beam by beam.
MIN_NOISE = 0.002  # As a share of the range.
MIN_FACING_COSINE = math.cos(math.radians(68))
"""The least cosine between a sonar's beam and a wall's normal. A trace that runs along the beam is
no wall: the cone's edge is sliding along one."""


def is_dense_scanner(scans: Scans) -> bool:
    """Whether it is a scanner whose beams lie so close that one scan can be matched to another."""
    if not is_scanner(scans.ranges.shape[1]):
        return False
    return bool(np.median(np.abs(wrap(np.diff(scans.layouts[..., 2])))) <= MAX_BEAM_STEP_RADIANS)


def noise_of(scans: Scans) -> float:
    """Estimate the standard deviation of a reading in `scans`, as a share of its range.

    It is taken from the median second difference of the log ranges: along a scan for a laser, and
    over time for each sonar. The result is at least `MIN_NOISE`.
    """
    if is_dense_scanner(scans):
        traces = list(scans.ranges[:: len(scans.ranges) // 200 + 1])
    else:  # Between its pings a sonar repeats its reading, which says nothing of its noise.
        traces = [each[np.append(True, each[1:] != each[:-1])] for each in scans.ranges[:200_000].T]
    with np.errstate(invalid="ignore", divide="ignore"):
        bends = np.concatenate([np.abs(np.diff(np.log(each), 2)) for each in traces])
    bends = bends[np.isfinite(bends)]
    # The median size of a normal second difference is 1.65 standard deviations.
    return max(float(np.median(bends)) / 1.65, MIN_NOISE) if len(bends) else MIN_NOISE


@kernel()
def trace(
    rays: Floats, ranges: Floats32, noise: float, moving: bool, cone: float
) -> tuple[Floats, Ints]:
    """Return the cloud that a run of readings traces, and the number of a reading for each point.

    `rays`, (readings, 4), holds the start and unit direction of each beam, and `ranges` its metres.
    `noise` is a reading's standard deviation as a share of its range. `moving` says that the
    readings are one sensor's over time, and not one scan's. An echo comes from the nearest point of
    a surface within `cone` radians of the beam's axis.
    """
    spots, readings = _merged(rays, ranges, noise)
    cloud = np.empty((len(spots), 4))
    kept = np.empty(len(spots), np.int64)
    count = 0
    for n in range(len(spots)):
        x, y, metres, approach = spots[n, 0], spots[n, 1], spots[n, 2], spots[n, 3]
        east, north = rays[readings[n], 2], rays[readings[n], 3]
        # Fit a line to the neighbours, which may be far apart on a wall that is seen at a slant.
        radius = NEIGHBOUR_METRES + 10 * noise * metres
        low = high = n
        while low > max(n - 6, 0) and _distance(spots, low - 1, n) < radius:
            low -= 1
        while high < min(n + 6, len(spots) - 1) and _distance(spots, high + 1, n) < radius:
            high += 1
        sparse = high - low < 2
        if sparse and 0 < n < len(spots) - 1:
            wide = max(_distance(spots, n - 1, n), _distance(spots, n + 1, n))
            if wide < MAX_GAP_METRES and not moving and _fit_line(spots, n - 1, n + 1)[2] < 0.015:
                low, high, sparse = n - 1, n + 1, False
        normal_x, normal_y, roughness = _fit_line(spots, low, high)
        facing = normal_x * east + normal_y * north
        if facing > 0:
            normal_x, normal_y = -normal_x, -normal_y
        # Keep what is a surface. A spot at which a sensor has driven straight is taken to face it.
        if moving and approach > APPROACH_METRES:
            normal_x, normal_y = -east, -north
        elif low == high or (
            moving
            and (sparse or abs(facing) < MIN_FACING_COSINE or roughness > 0.01 + noise * metres)
        ):
            continue
        if cone:  # Move it from the beam's axis to where the echo came from.
            slant = math.asin(min(max(north * normal_x - east * normal_y, -1.0), 1.0))
            slant = min(max(slant, -cone), cone)
            along, aside = metres * (math.cos(slant) - 1), metres * math.sin(slant)
            x, y = x + along * east - aside * north, y + along * north + aside * east
        cloud[count, 0], cloud[count, 1] = x, y
        cloud[count, 2], cloud[count, 3] = normal_x, normal_y
        kept[count] = readings[n]
        count += 1
    return cloud[:count], kept[:count]


@kernel()
def _merged(rays: Floats, ranges: Floats32, noise: float) -> tuple[Floats, Ints]:
    """Merge each run of readings that hit one spot. The arguments are as for `trace`.

    Returns the spots, (spots, 4): x, y, mean range and change of range, in metres; and the number
    of each one's middle reading.
    """
    spots, readings = np.empty((len(ranges), 4)), np.empty(len(ranges), np.int64)
    last, size, first = -1, 0, 0
    for n in range(len(ranges)):
        metres = ranges[n]
        if not 0 < metres < MAX_RANGE_METRES:
            continue
        x, y = rays[n, 0] + metres * rays[n, 2], rays[n, 1] + metres * rays[n, 3]
        near = MERGE_METRES + 2 * noise * metres
        if last < 0 or (x - spots[last, 0]) ** 2 + (y - spots[last, 1]) ** 2 > near * near:
            last, size, first = last + 1, 0, n
            spots[last, 0] = spots[last, 1] = spots[last, 2] = 0.0
        size += 1
        spots[last, 0] += (x - spots[last, 0]) / size
        spots[last, 1] += (y - spots[last, 1]) / size
        spots[last, 2] += (metres - spots[last, 2]) / size
        spots[last, 3] = abs(metres - ranges[first])
        readings[last] = (first + n) // 2
    return spots[: last + 1], readings


@kernel(forceinline=True)
def _distance(spots: Floats, one: int, other: int) -> float:
    """Return the metres between the rows `one` and `other` of `spots`, which begin with x and y."""
    x, y = spots[one, 0] - spots[other, 0], spots[one, 1] - spots[other, 1]
    return math.sqrt(x * x + y * y)


@kernel(forceinline=True)
def _fit_line(spots: Floats, low: int, high: int) -> tuple[float, float, float]:
    """Fit a line to the rows `low` to `high` of `spots`, both included, by total least squares.

    Each row begins with x and y in metres. Returns the x and y of the line's unit normal, and the
    spots' RMS metres from the line.
    """
    x = y = xx = xy = yy = 0.0
    share = 1 / (high + 1 - low)
    for n in range(low, high + 1):
        east, north = spots[n, 0] - spots[low, 0], spots[n, 1] - spots[low, 1]
        x, y = x + share * east, y + share * north
        xx, xy, yy = xx + share * east**2, xy + share * east * north, yy + share * north**2
    xx, xy, yy = xx - x * x, xy - x * y, yy - y * y
    least = (xx + yy - math.sqrt((xx - yy) ** 2 + 4 * xy * xy)) / 2
    x, y = (xy, least - xx) if xx > yy else (least - yy, xy)
    length = math.sqrt(x * x + y * y) + 1e-300
    return x / length, y / length, math.sqrt(max(least, 0.0))


@kernel()
def gather(points: Floats, starts: Ints, poses: Floats, frame: Floats, cell: float) -> Floats:
    """Join several clouds into one, as seen from the pose `frame`, and thin it by a voxel filter.

    Cloud n is `points[starts[n]:starts[n + 1]]`, in the frame of the pose `poses[n]`. Points that
    face alike and share a square of `cell` metres become their mean.
    """
    # Move the points into the one frame. Each quarter of the directions has cells of its own.
    total = starts[-1] - starts[0]
    placed, keys = np.empty((total, 4)), np.empty(total, np.int64)
    ahead, aside = math.cos(frame[2]), math.sin(frame[2])
    for n in range(len(poses)):
        east, north = poses[n, 0] - frame[0], poses[n, 1] - frame[1]
        at_x, at_y = ahead * east + aside * north, ahead * north - aside * east
        cos, sin = math.cos(poses[n, 2] - frame[2]), math.sin(poses[n, 2] - frame[2])
        own, done = points[starts[n] : starts[n + 1]], starts[n] - starts[0]
        for p in range(len(own)):
            x = at_x + cos * own[p, 0] - sin * own[p, 1]
            y = at_y + sin * own[p, 0] + cos * own[p, 1]
            normal_x = cos * own[p, 2] - sin * own[p, 3]
            normal_y = sin * own[p, 2] + cos * own[p, 3]
            side = 2 * (normal_x > normal_y) + (normal_x > -normal_y)
            row = np.uintp(done + p)
            keys[row] = (math.floor(x / cell) * 1_000_003 + math.floor(y / cell)) * 4 + side
            placed[row, 0], placed[row, 1] = x, y
            placed[row, 2], placed[row, 3] = normal_x, normal_y

    # Number the cells by a hash table. Number 0 marks an empty slot.
    size = 16
    while size < 2 * total:
        size *= 2
    slots, cell_keys = np.zeros(size, np.uint32), np.zeros(total + 1, np.int64)
    cells, count = np.empty(total, np.uint32), 0
    for p in range(total):
        slot = np.uintp((keys[p] * 2_654_435_761 >> 12) & (size - 1))
        while (slots[slot] > 0) & (cell_keys[slots[slot]] != keys[p]):
            slot = np.uintp((np.intp(slot) + 1) & (size - 1))
        # The processor could not predict whether a cell is new, so this has no branch.
        is_new = slots[slot] == 0
        count += is_new
        slots[slot] += is_new * count
        cells[p] = slots[slot]
        cell_keys[cells[p]] = keys[p]

    # Take each cell's mean.
    sums = np.zeros((count + 1, 5))
    for p in range(total):
        for column in range(4):
            sums[cells[p], column] += placed[p, column]
        sums[cells[p], 4] += 1
    cloud, sums = np.empty((count, 4)), sums[1:]
    for n in range(count):
        length = math.sqrt(sums[n, 2] ** 2 + sums[n, 3] ** 2)
        cloud[n, 0], cloud[n, 1] = sums[n, 0] / sums[n, 4], sums[n, 1] / sums[n, 4]
        cloud[n, 2], cloud[n, 3] = sums[n, 2] / length, sums[n, 3] / length
    return cloud


def thinned(cloud: Floats, cell: float) -> Floats:
    """Return the cloud with one mean point for all that face alike in a square of `cell` metres."""
    return gather(cloud, np.array([0, len(cloud)]), np.zeros((1, 3)), np.zeros(3), cell)
