"""The walls as a compass. A building's walls run in few directions, whichever those are.

A Kalman filter follows the error of the track's heading. It compares the directions of the surfaces
in view, modulo a right angle, with a histogram of all those seen so far.
"""

import math
from dataclasses import replace

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel
from lexcore.mapping.track import Track
from lexcore.motion.poses import pinned, wrap

BINS = 180
"""Of the histogram, in a right angle."""
BIN = math.pi / 2 / BINS
BLUR = 3.0
"""Bins: the standard deviation of a surface's direction."""
EVIDENCE = 2.0
"""A keyframe's points repeat each other, so all count as at most so many."""


def straightened(track: Track, known: float) -> Track:
    """Return the same track, with its headings corrected by the walls.

    `track` holds a drive's poses, and the surfaces seen from its keyframes. Its positions move to
    follow the new headings. A keyframe is marked as `oriented` if the standard deviation of its
    heading is below `known` radians.
    """
    slips = track.covariances[:, 2, 2].copy()
    turns, variances = _heading_errors(track.normals, track.starts, slips)
    poses = steered(track.poses, turns)
    oriented = variances < known**2
    return replace(track, path=pinned(track.path, track.rows, poses), oriented=oriented)


def steered(poses: Floats, turns: Floats) -> Floats:
    """Return the path that the steps of `poses`, (n, 3), make with `turns` added to headings.

    Poses are x and y in metres and a heading in radians. `turns` is (n,), in radians.
    """
    steps = np.diff(poses[:, :2] @ [1, 1j]) * np.exp(1j * turns[1:])
    places = poses[0, :2] @ [1, 1j] + np.append(0, np.cumsum(steps))
    return np.column_stack([places.real, places.imag, wrap(poses[:, 2] + turns)])


@kernel()
def _heading_errors(directions: Floats, starts: Ints, slips: Floats) -> tuple[Floats, Floats]:
    """Estimate the radians to add to each keyframe's heading, and their variance.

    The normals that keyframe k saw point in `directions[starts[k]:starts[k + 1]]`, in radians.
    `slips[k]` is the variance of the turn to it. A Rauch-Tung-Striebel smoother follows the filter.
    """
    turns, variances = np.zeros(len(slips)), np.zeros(len(slips))
    seen, total = np.zeros(BINS), 1.0
    turn, variance = 0.0, 1e-6
    for key in range(len(slips)):
        variance += slips[key]
        first, last = starts[key], starts[key + 1]
        temper = min(0.4, EVIDENCE / max(last - first, 1))
        # Weigh the errors within three standard deviations by how well the surfaces then agree.
        mass = mean = square = 0.0
        for step in range(-20, 21):
            shift, belief = 0.175 * step * math.sqrt(variance), -0.5 * (0.175 * step) ** 2
            for n in range(first, last):
                share = seen[round((directions[n] + turn + shift) / BIN) % BINS] * BINS / total
                belief += temper * math.log(1 + share)
            weight = math.exp(belief)
            mass, mean, square = mass + weight, mean + weight * shift, square + weight * shift**2
        turn, variance = turn + mean / mass, square / mass - (mean / mass) ** 2
        turns[key], variances[key] = turn, variance
        # Remember these surfaces.
        for n in range(first, last):
            middle = round((directions[n] + turn) / BIN)
            for offset in range(-9, 10):
                weight = math.exp(-0.5 * (offset / BLUR) ** 2)
                seen[(middle + offset) % BINS] += weight
                total += weight
    # Smooth backwards, so that what is learned late also corrects the way there.
    for key in range(len(slips) - 2, -1, -1):
        gain = variances[key] / (variances[key] + slips[key + 1])
        turns[key] += gain * (turns[key + 1] - turns[key])
        variances[key] += gain**2 * (variances[key + 1] - variances[key] - slips[key + 1])
    return turns, variances
