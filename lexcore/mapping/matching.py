"""Where one cloud lies in another: from a good guess by `match`, and from a poor one by `search`.

`match` is point-to-line ICP (Censi, 2008) with a shrinking robust kernel. In `search`, every two
points that face alike vote for the shift that would join them, at each of many turns.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.mapping.surfaces import thinned
from lexcore.motion.poses import wrap

PARTNER_METRES = 0.4
"""Within which a point finds its partner."""
SAME_PARTNERS = 0.03
"""Metres that a cloud may move before its points look for new partners."""
FIRST_SCALE, ON_SURFACE = 0.3, 0.08
"""Metres across the robust kernel, at first and at last."""
POINT_ERROR = 0.05
SETTLED = 0.002
ALIKE, ALIKE_TO_VOTE = 0.75, 0.85
"""The least cosine between the normals of partners."""
BUCKETS = 64
MAX_ITERATIONS = 25
COARSE, TURN_STEP = 0.25, 0.04
"""Metres and radians between the poses that are voted on."""
PEAKS = 6
DIRECTIONS = 6
MIN_HOLD = 1.0
"""Points' worth of surface that must face along a direction, to fix a position along it."""


class Match(NamedTuple):
    pose: Floats
    """Of the cloud's frame, in the reference's."""
    fit: float
    """The share of the cloud that lies on the reference. Rare directions count more."""
    information: Floats
    """(3, 3), in the cloud's frame. It has none along a featureless corridor."""
    firm: bool
    """Whether the surfaces fix the position in both directions."""


def match(cloud: Floats, reference: Floats, guess: Floats, spread: Floats) -> Match:
    """The best pose near `guess`, whose standard deviations are `spread`."""
    return _matcher(cloud, reference)(guess, spread)


def search(
    cloud: Floats,
    reference: Floats,
    guess: Floats,
    metres: float,
    radians: float,
    most_voters: int = 400,
) -> list[Match]:
    """Distinct matches within so many `metres` and `radians` of `guess`, the best first."""
    # Vote for each turn and shift.
    voters, targets = thinned(cloud, COARSE), thinned(reference, COARSE)
    voters = voters[:: len(voters) // most_voters + 1].copy()
    steps, half = math.ceil(min(radians, math.pi) / TURN_STEP), math.ceil(metres / COARSE)
    turns = guess[2] + TURN_STEP * np.arange(-steps, steps + 1)
    votes = np.zeros((len(turns), 2 * half + 2, 2 * half + 2), np.float32)
    corner, last_voter = guess[:2] - half * COARSE, np.full(votes.shape[1:], -1, np.int32)
    _vote(voters, _rarity(voters), targets, turns, corner, last_voter, votes)

    # Match from each of the highest peaks.
    match_from, found = _matcher(cloud, reference), []
    for _ in range(PEAKS):
        turn, i, j = map(int, np.unravel_index(votes.argmax(), votes.shape))
        start = np.array([corner[0] + i * COARSE, corner[1] + j * COARSE, turns[turn]])
        votes[max(turn - 4, 0) : turn + 5, max(i - 2, 0) : i + 3, max(j - 2, 0) : j + 3] = -1
        found.append(match_from(start, np.ones(3)))
    found.sort(key=lambda each: -each.fit)
    return [m for n, m in enumerate(found) if not any(same(m.pose, o.pose) for o in found[:n])]


def same(pose: Floats, other: Floats) -> bool:
    """Whether two poses are as near as two matches of one place would be."""
    return math.dist(pose[:2], other[:2]) < PARTNER_METRES and bool(
        abs(wrap(pose[2] - other[2])) < 0.1
    )


def _matcher(cloud: Floats, reference: Floats) -> Callable[[Floats, Floats], Match]:
    """Two clouds, made ready to be matched from any guess."""
    weights, partners = _rarity(cloud), np.empty(len(cloud), np.int64)
    heads, following = np.empty(BUCKETS**2, np.int32), np.empty(len(reference), np.int32)
    _fill_buckets(reference, heads, following)

    def match_from(guess: Floats, spread: Floats) -> Match:
        pose, system, information = guess.copy(), np.empty((3, 4)), np.empty((3, 3))
        fit, firm = _match(
            cloud, weights, reference, heads, following, spread, partners, system, pose, information
        )
        return Match(pose, fit, information / POINT_ERROR**2, firm)

    return match_from


@kernel()
def _rarity(cloud: Floats) -> Floats:
    """Weights that sum to 1. A corridor's few door frames say more than its long walls do."""
    sectors, counts = np.empty(len(cloud), np.int64), np.zeros(DIRECTIONS)
    for n in range(len(cloud)):
        sectors[n] = round(math.atan2(cloud[n, 3], cloud[n, 2]) / math.pi * DIRECTIONS) % DIRECTIONS
        counts[sectors[n]] += 1
    weights, total = np.empty(len(cloud)), 0.0
    for n in range(len(cloud)):
        weights[n] = 1 / (counts[sectors[n]] + 0.2 * len(cloud))
        total += weights[n]
    for n in range(len(cloud)):
        weights[n] /= total
    return weights


@kernel()
def _match(
    cloud: Floats, weights: Floats, reference: Floats, heads: Ints, following: Ints,
    spread: Floats, partners: Ints, system: Floats, pose: Floats, information: Floats,
) -> tuple[float, bool]:  # fmt: skip
    """Moves `pose`, and fills `information`. Gives the fit, and `firm`."""
    guess_x, guess_y, guess_turn = pose[0], pose[1], pose[2]
    scale, fit, moved = FIRST_SCALE, 0.0, math.inf
    for _ in range(MAX_ITERATIONS):
        # The guess pulls weakly. All is in the cloud's frame.
        cos, sin, fit = math.cos(pose[2]), math.sin(pose[2]), 0.0
        east, north = pose[0] - guess_x, pose[1] - guess_y
        off = (cos * east + sin * north, cos * north - sin * east, pose[2] - guess_turn)
        for i in range(3):
            for j in range(3):
                system[i, j] = information[i, j] = 0.0
            system[i, i] = (POINT_ERROR / spread[i]) ** 2
            system[i, 3] = -system[i, i] * off[i]

        # Each point is pulled onto the surface of its partner.
        for n in range(len(cloud)):
            own_x, own_y, own_nx, own_ny = cloud[n, 0], cloud[n, 1], cloud[n, 2], cloud[n, 3]
            x, y = pose[0] + cos * own_x - sin * own_y, pose[1] + sin * own_x + cos * own_y
            facing_x, facing_y = cos * own_nx - sin * own_ny, sin * own_nx + cos * own_ny
            if moved > SAME_PARTNERS:
                partners[n] = _partner(reference, heads, following, x, y, facing_x, facing_y)
            other = partners[n]
            if other < 0:
                continue
            nx, ny = reference[other, 2], reference[other, 3]
            error = nx * (x - reference[other, 0]) + ny * (y - reference[other, 1])
            nx, ny = cos * nx + sin * ny, cos * ny - sin * nx
            slope = (nx, ny, own_x * ny - own_y * nx)
            own_slope = (own_nx, own_ny, own_x * own_ny - own_y * own_nx)
            weight = 1 / (1 + (error / scale) ** 2) ** 2
            fit += weights[n] / (1 + (error / ON_SURFACE) ** 4)
            for i in range(3):
                system[i, 3] -= weight * slope[i] * error
                for j in range(3):
                    system[i, j] += weight * slope[i] * slope[j]
                    # Noise in a normal would pass for a feature, if it were squared.
                    both = slope[i] * own_slope[j] + slope[j] * own_slope[i]
                    information[i, j] += weight * both / 2

        # Take the step, and narrow the robust kernel.
        ahead, aside, turn = _solved(system)
        pose[0] += cos * ahead - sin * aside
        pose[1] += sin * ahead + cos * aside
        pose[2] += turn
        step = abs(ahead) + abs(aside) + 3 * abs(turn)
        moved = step if moved > SAME_PARTNERS else moved + step
        if scale == ON_SURFACE and step < SETTLED:
            break
        scale = max(0.6 * scale, ON_SURFACE)
    firm = _keep_guess_where_loose(pose, guess_x, guess_y, information)
    _keep_positive(information)
    return fit, firm


@kernel(forceinline=True)
def _keep_guess_where_loose(pose: Floats, guess_x: float, guess_y: float, info: Floats) -> bool:
    """Along a featureless corridor, undo the slide and drop the information. True if none."""
    # The direction in which the position is held least.
    angle = math.atan2(2 * info[0, 1], info[0, 0] - info[1, 1]) / 2 + math.pi / 2
    x, y = math.cos(angle), math.sin(angle)
    hold = x * x * info[0, 0] + 2 * x * y * info[0, 1] + y * y * info[1, 1]
    if hold > MIN_HOLD + 0.005 * (info[0, 0] + info[1, 1]):
        return True
    # Keep only what is known across it.
    across, coupling = info[0, 0] + info[1, 1] - hold, x * info[1, 2] - y * info[0, 2]
    info[0, 0], info[1, 1] = across * y * y, across * x * x
    info[0, 1] = info[1, 0] = -across * x * y
    info[0, 2] = info[2, 0] = -coupling * y
    info[1, 2] = info[2, 1] = coupling * x
    east, north = math.cos(pose[2] + angle), math.sin(pose[2] + angle)
    slide = east * (pose[0] - guess_x) + north * (pose[1] - guess_y)
    pose[0] -= slide * east
    pose[1] -= slide * north
    return False


@kernel(forceinline=True)
def _keep_positive(info: Floats) -> None:
    """Made of two clouds' normals, it can tie the turn to the position more than any data could."""
    xx, xy, yy, x, y = info[0, 0] + 1e-6, info[0, 1], info[1, 1] + 1e-6, info[0, 2], info[1, 2]
    tied = (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
    info[2, 2] = max(info[2, 2], 0.0)
    if tied > info[2, 2]:
        share = math.sqrt(info[2, 2] / tied)
        info[0, 2] = info[2, 0] = share * x
        info[1, 2] = info[2, 1] = share * y


@kernel(forceinline=True)
def _solved(system: Floats) -> tuple[float, float, float]:
    """Gauss-Jordan on (3, 4), which is positive definite and so needs no pivoting."""
    for i in range(3):
        for j in range(3):
            factor = system[j, i] / system[i, i] if j != i else 0.0
            for column in range(4):
                system[j, column] -= factor * system[i, column]
    return system[0, 3] / system[0, 0], system[1, 3] / system[1, 1], system[2, 3] / system[2, 2]


@kernel()
def _fill_buckets(cloud: Floats, heads: Ints, following: Ints) -> None:
    """A linked list of the points in each square of a grid that wraps around. -1 ends it."""
    for bucket in range(len(heads)):
        heads[bucket] = -1
    for n in range(len(cloud)):
        i, j = math.floor(cloud[n, 0] / PARTNER_METRES), math.floor(cloud[n, 1] / PARTNER_METRES)
        bucket = i % BUCKETS * BUCKETS + j % BUCKETS
        following[n], heads[bucket] = heads[bucket], n


@kernel(forceinline=True)
def _partner(
    cloud: Floats, heads: Ints, following: Ints, x: float, y: float, nx: float, ny: float
) -> int:
    """The nearest point within reach that faces alike, or -1."""
    best, least = -1, PARTNER_METRES**2
    column, row = math.floor(x / PARTNER_METRES), math.floor(y / PARTNER_METRES)
    west, south = x - column * PARTNER_METRES, y - row * PARTNER_METRES
    # Its own square comes first, after which most of the others are too far to hold a nearer one.
    for i, gap_x in ((column, 0.0), (column - 1, west), (column + 1, PARTNER_METRES - west)):
        for j, gap_y in ((row, 0.0), (row - 1, south), (row + 1, PARTNER_METRES - south)):
            n = heads[i % BUCKETS * BUCKETS + j % BUCKETS] if gap_x**2 + gap_y**2 < least else -1
            while n >= 0:
                square = (cloud[n, 0] - x) ** 2 + (cloud[n, 1] - y) ** 2
                if square < least and cloud[n, 2] * nx + cloud[n, 3] * ny > ALIKE:
                    best, least = n, square
                n = following[n]
    return best


@kernel()
def _vote(
    voters: Floats, weights: Floats, targets: Floats, turns: Floats, corner: Floats,
    last_voter: Ints, votes: Floats32,
) -> None:  # fmt: skip
    """A voter adds its weight once to each shift from `corner` that puts it near a target."""
    side = votes.shape[1]
    for t in range(len(turns)):
        cos, sin = math.cos(turns[t]), math.sin(turns[t])
        for n in range(len(voters)):
            x = corner[0] + cos * voters[n, 0] - sin * voters[n, 1]
            y = corner[1] + sin * voters[n, 0] + cos * voters[n, 1]
            nx = cos * voters[n, 2] - sin * voters[n, 3]
            ny = sin * voters[n, 2] + cos * voters[n, 3]
            for m in range(len(targets)):
                u, v = (targets[m, 0] - x) * (1 / COARSE), (targets[m, 1] - y) * (1 / COARSE)
                inside = (u >= 0) & (u < side - 1) & (v >= 0) & (v < side - 1)
                if inside & (targets[m, 2] * nx + targets[m, 3] * ny > ALIKE_TO_VOTE):
                    for i in range(int(u), int(u) + 2):
                        for j in range(int(v), int(v) + 2):
                            if last_voter[i, j] != t * len(voters) + n:
                                last_voter[i, j] = t * len(voters) + n
                                votes[t, i, j] += weights[n]
