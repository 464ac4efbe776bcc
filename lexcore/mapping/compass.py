"""The walls as a compass. A building's walls run in few directions, whichever those are.

A Kalman filter follows the error of the track's heading. It compares the directions of the surfaces
in view, modulo a right angle, with a histogram of all those seen so far.

A *track* is a drive as a chain of keyframes, about 0.25 m apart. Each has a pose (x and y in
metres, and a heading in radians), the covariance of the step to it, and the surface points seen
from there with their normals.
"""

import math
from dataclasses import replace

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel
from lexcore.mapping.track import Track
from lexcore.motion.poses import pinned, wrap

BINS = 180
"""The number of bins in the histogram of directions, which covers a right angle."""
BIN_RADIANS = math.pi / 2 / BINS
DEVIATION_BINS = 3.0
"""The standard deviation of a surface's direction, in bins."""
MAX_INDEPENDENT_POINTS = 2.0
"""A keyframe's points repeat each other, so all count as at most so many."""


def straightened(track: Track, max_deviation: float) -> Track:
    """Return the same track, with its headings corrected by the walls.

    `track` holds a drive's poses, and the surfaces seen from its keyframes. Its positions move to
    follow the new headings. A keyframe is marked as `oriented` if the standard deviation of its
    heading is below `max_deviation` radians.
    """
    turn_variances = track.covariances[:, 2, 2].copy()
    turns, variances = _heading_errors(track.normals, track.starts, turn_variances)
    poses = with_headings_turned(track.poses, turns)
    oriented = variances < max_deviation**2
    return replace(track, path=pinned(track.path, track.rows, poses), oriented=oriented)


def with_headings_turned(poses: Floats, turns: Floats) -> Floats:
    """Add `turns` to the headings of `poses`, and return the path that the same steps then make.

    `poses` and the result are (n, 3): x and y in metres and a heading in radians. `turns` is (n,),
    in radians. The first position stays, and each step is rotated by the turn of the pose it ends
    at.
    """
    steps = np.diff(poses[:, :2] @ [1, 1j]) * np.exp(1j * turns[1:])
    places = poses[0, :2] @ [1, 1j] + np.append(0, np.cumsum(steps))
    return np.column_stack([places.real, places.imag, wrap(poses[:, 2] + turns)])


@kernel()
def _heading_errors(
    directions: Floats, starts: Ints, turn_variances: Floats
) -> tuple[Floats, Floats]:
    """Return the radians to add to each keyframe's heading, and their variances: each (keyframes,).

    The normals that keyframe k saw point in `directions[starts[k]:starts[k + 1]]`, in radians.
    `turn_variances[k]` is the variance, in square radians, of the turn from keyframe k - 1 to k. A
    Kalman filter runs forwards, and a Rauch-Tung-Striebel smoother then runs backwards.
    """
    turns, variances = np.zeros(len(turn_variances)), np.zeros(len(turn_variances))
    histogram, total = np.zeros(BINS), 1.0
    turn, variance = 0.0, 1e-6
    for key in range(len(turn_variances)):
        variance += turn_variances[key]
        first, last = starts[key], starts[key + 1]
        point_weight = min(0.4, MAX_INDEPENDENT_POINTS / max(last - first, 1))
        # Weigh the errors within three standard deviations by how well the surfaces then agree.
        mass = mean = square = 0.0
        for step in range(-20, 21):
            shift = 0.175 * step * math.sqrt(variance)
            log_posterior = -0.5 * (0.175 * step) ** 2
            for n in range(first, last):
                at = round((directions[n] + turn + shift) / BIN_RADIANS) % BINS
                share = histogram[at] * BINS / total
                log_posterior += point_weight * math.log(1 + share)
            weight = math.exp(log_posterior)
            mass += weight
            mean += weight * shift
            square += weight * shift**2
        turn += mean / mass
        variance = square / mass - (mean / mass) ** 2
        turns[key], variances[key] = turn, variance
        # Remember these surfaces.
        for n in range(first, last):
            middle = round((directions[n] + turn) / BIN_RADIANS)
            for offset in range(-9, 10):
                weight = math.exp(-0.5 * (offset / DEVIATION_BINS) ** 2)
                histogram[(middle + offset) % BINS] += weight
                total += weight
    # Smooth backwards, so that what is learned late also corrects the way there.
    for key in range(len(turn_variances) - 2, -1, -1):
        gain = variances[key] / (variances[key] + turn_variances[key + 1])
        turns[key] += gain * (turns[key + 1] - turns[key])
        variances[key] += gain**2 * (variances[key + 1] - variances[key] - turn_variances[key + 1])
    return turns, variances
