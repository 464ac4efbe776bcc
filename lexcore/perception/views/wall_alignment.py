"""A pose that depends on the place, and not on just how the robot stands there.

It is turned square to the walls in the scan, and moved sideways to the middle of the free floor.

A pose is x and y in metres, and a heading in radians. `scans` holds a recording's `ranges`,
(all rows, beams) in metres, and its *layouts*, which are the poses of the beams on the robot.
`layout` has the number of each row's, and `rows` are the numbers of the scans that are used.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.perception.views.scan_history import beam_vectors
from lexcore.recording import Scans

CHORD_RADIANS = math.radians(4)
"""A wall's direction is taken between beams this far apart, where noise no longer hides it."""
FLOOR_AHEAD_METRES = 2.0
"""The patch of floor whose middle is sought reaches this far ahead and behind."""
FLOOR_ASIDE_METRES = 1.5
"""It reaches this far to each side."""


class Fans(NamedTuple):
    """How the beams of each layout lie."""

    spacing: Floats
    """(layouts,): the median radians between neighbouring beams; infinite for a single beam."""
    facing: Floats
    """(layouts, 2): their mean direction, which is 0 for a whole circle."""

    @classmethod
    def of(cls, scans: Scans) -> "Fans":
        """Measure the spacing and the mean direction of the beams, in each layout of `scans`."""
        counts = np.ones(len(scans.layouts), np.int64)
        _count_beams(scans.ranges, scans.layout, counts)
        used = np.arange(scans.ranges.shape[1]) < counts[:, np.newaxis]
        angles = np.sort(np.where(used, scans.layouts[..., 2] % math.tau, np.nan))
        steps = np.diff(angles, append=np.nan)
        rising = np.sort(np.where(steps > 0, steps, math.inf))
        middles = (np.sum(steps > 0, axis=1, keepdims=True) - np.array([1, 0])) // 2
        spacing = np.take_along_axis(rising, middles, axis=1).mean(axis=1)
        return cls(spacing, beam_vectors(scans)[:, 2:].mean(axis=2, where=used[:, np.newaxis]))


def align_to_walls(scans: Scans, fans: Fans, rows: Ints, poses: Floats) -> Floats:
    """Return `poses` turned square to the walls, and shifted to the middle of the free floor.

    `poses` is (rows, 3), and so is the result. Each is relative to the robot at its scan in `rows`.
    `fans` has the spacing of the beams of `scans`.
    """
    aligned = poses.copy()
    strides = np.maximum(np.round(CHORD_RADIANS / fans.spacing), 1).astype(np.int64)
    _align(scans.ranges, beam_vectors(scans), scans.layout, rows, strides, aligned)
    return aligned


@kernel()
def _count_beams(ranges: Floats32, layout: Ints, counts: Ints) -> None:
    """Raise each layout's entry of `counts` to the number of beams that it really has.

    A layout with fewer than the widest is padded with beams whose `ranges` are always NaN. `layout`
    has the layout of each row.
    """
    for row in range(len(ranges)):
        for beam in range(ranges.shape[1] - 1, counts[layout[row]] - 1, -1):
            if not math.isnan(ranges[row, beam]):
                counts[layout[row]] = beam + 1
                break


@kernel(fastmath={"contract"})
def _align(
    ranges: Floats32, beams: Floats, layout: Ints, rows: Ints, strides: Ints, poses: Floats
) -> None:
    """Turn each of `poses`, (rows, 3), square to the walls, and centre it on the floor, in place.

    Each is relative to the robot at its scan in `rows`. `beams`, (layouts, 4, beams), has each
    beam's origin in metres and its unit direction. `strides` says for each layout how many beams
    apart the two ends of a chord are, by which a wall's direction is measured.
    """
    for view, row in enumerate(rows):
        mounts, scan = beams[layout[row]], ranges[row]
        turn_to_walls = _wall_direction(mounts, scan, strides[layout[row]]) - poses[view, 2]
        heading = poses[view, 2] + (turn_to_walls + math.pi / 4) % (math.pi / 2) - math.pi / 4
        cos, sin = math.cos(heading), math.sin(heading)
        middle = 0.0
        for _ in range(2):
            middle = _floor_middle(mounts, scan, cos, sin, middle)
        shift = middle - (cos * poses[view, 1] - sin * poses[view, 0])
        poses[view, 0] -= shift * sin
        poses[view, 1] += shift * cos
        poses[view, 2] = heading


@kernel(forceinline=True, fastmath={"contract"})
def _wall_direction(beams: Floats, ranges: Floats32, stride: int) -> float:
    """Return the walls' direction in one scan, in radians modulo a right angle.

    A chord joins the ends of two beams that are `stride` beams apart. The result is the circular
    mean of four times the chords' angles, divided by four, in a form that takes no angle of any
    chord. `ranges` is (beams,), in metres, and `beams`, (4, beams), has their origins and unit
    directions.
    """
    real = imaginary = 0.0
    for beam in range(stride, len(ranges)):
        other = beam - stride
        x = beams[0, beam] + ranges[beam] * beams[2, beam]
        y = beams[1, beam] + ranges[beam] * beams[3, beam]
        x -= beams[0, other] + ranges[other] * beams[2, other]
        y -= beams[1, other] + ranges[other] * beams[3, other]
        square = x * x + y * y
        if 0 < square < 1:  # A longer chord jumps from one surface to another.
            cos, sin = (x * x - y * y) / square, 2 * x * y / square
            weight = min(math.sqrt(square), 0.3)
            real += weight * (cos * cos - sin * sin)
            imaginary += weight * 2 * cos * sin
    return math.atan2(imaginary, real) / 4


@kernel(forceinline=True, fastmath={"contract"})
def _floor_middle(beams: Floats, ranges: Floats32, cos: float, sin: float, guess: float) -> float:
    """Return how many metres to the left the centroid of one scan's free floor lies.

    The floor is cut to a patch whose middle is `guess` metres to the left, for a heading with this
    `cos` and `sin`. `beams`, (4, beams), has the origins and directions of `ranges`.
    """
    area = moment = 0.0
    for beam in range(len(ranges)):
        if ranges[beam] > 0:
            ahead = cos * beams[2, beam] + sin * beams[3, beam]
            aside = cos * beams[3, beam] - sin * beams[2, beam]
            edge = FLOOR_ASIDE_METRES + (guess if aside > 0 else -guess)
            length = min(ranges[beam], 1 / max(abs(ahead) / FLOOR_AHEAD_METRES, abs(aside) / edge))
            area += length * length
            moment += length * length * length * aside * 2 / 3
    return moment / area if area else 0.0
