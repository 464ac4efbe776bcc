"""Where one cloud lies in another: from a good guess by `match`, and from a poor one by `search`.

`match` is point-to-line ICP (Censi, 2008) with a shrinking robust kernel. In `search`, every two
points that face alike vote for the shift that would join them, at each of many turns.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.mapping.surfaces import thinned
from lexcore.motion.poses import wrap

PARTNER_METRES = 0.4
"""Metres within which a point finds its partner, as are the next four."""
SAME_PARTNERS = 0.03
ON_SURFACE = 0.08
POINT_ERROR = 0.05
COARSE = 0.25
ALIKE = 0.75
"""The least cosine between the normals of partners."""
BUCKETS = 64
MAX_ITERATIONS = 25
TURN_STEP = 0.04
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
    pose, information = guess.copy(), np.zeros((3, 3))
    fit, firm = _match(cloud, _rarity(cloud), reference, pose, spread, information)
    return Match(pose, fit, information / POINT_ERROR**2, firm)


def search(
    cloud: Floats,
    reference: Floats,
    guess: Floats,
    metres: float,
    radians: float,
    most_voters: int = 400,
) -> list[Match]:
    """Distinct matches within so many `metres` and `radians` of `guess`, the best first."""
    voters, targets = thinned(cloud, COARSE), thinned(reference, COARSE)
    voters = voters[:: len(voters) // most_voters + 1].copy()
    steps, half = math.ceil(min(radians, math.pi) / TURN_STEP), math.ceil(metres / COARSE)
    turns = guess[2] + TURN_STEP * np.arange(-steps, steps + 1)
    votes = np.zeros((len(turns), 2 * half + 2, 2 * half + 2), np.float32)
    corner = guess[:2] - half * COARSE
    _vote(voters, _rarity(voters), targets, turns, corner, votes)
    found: list[Match] = []
    for _ in range(PEAKS):
        turn, i, j = map(int, np.unravel_index(votes.argmax(), votes.shape))
        start = np.array([corner[0] + i * COARSE, corner[1] + j * COARSE, turns[turn]])
        votes[max(turn - 4, 0) : turn + 5, max(i - 2, 0) : i + 3, max(j - 2, 0) : j + 3] = -1
        found.append(match(cloud, reference, start, np.ones(3)))
    found.sort(key=lambda each: -each.fit)
    return [m for n, m in enumerate(found) if not any(same(m.pose, o.pose) for o in found[:n])]


def same(pose: Floats, other: Floats) -> bool:
    """Whether two poses are as near as two matches of one place would be."""
    return math.dist(pose[:2], other[:2]) < PARTNER_METRES and bool(
        abs(wrap(pose[2] - other[2])) < 0.1
    )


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
    cloud: Floats, weights: Floats, reference: Floats, pose: Floats, spread: Floats, held: Floats
) -> tuple[float, bool]:
    """Moves `pose`, and fills `held` with the information. Gives the fit, and `firm`."""
    heads, following = _buckets(reference)
    guess_x, guess_y, guess_turn = pose[0], pose[1], pose[2]
    system, scale, fit = np.empty((3, 4)), 0.3, 0.0
    partners, moved = np.empty(len(cloud), np.int64), math.inf
    for _ in range(MAX_ITERATIONS):
        # The guess pulls weakly. All is in the cloud's frame.
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        east, north = pose[0] - guess_x, pose[1] - guess_y
        off = (cos * east + sin * north, cos * north - sin * east, pose[2] - guess_turn)
        system[:], held[:], fit = 0.0, 0.0, 0.0
        for i in range(3):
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
                    held[i, j] += weight * (slope[i] * own_slope[j] + slope[j] * own_slope[i]) / 2
        ahead, aside, turn = _solved(system)
        pose[0] += cos * ahead - sin * aside
        pose[1] += sin * ahead + cos * aside
        pose[2] += turn
        step = abs(ahead) + abs(aside) + 3 * abs(turn)
        moved = step if moved > SAME_PARTNERS else moved + step
        if scale == ON_SURFACE and step < 0.002:
            break
        scale = max(0.6 * scale, ON_SURFACE)
    firm = _keep_guess_where_loose(pose, guess_x, guess_y, held)
    _keep_positive(held)
    return fit, firm


@kernel()
def _keep_guess_where_loose(pose: Floats, guess_x: float, guess_y: float, held: Floats) -> bool:
    """Along a featureless corridor, undo the slide and drop the information. True if none."""
    angle = math.atan2(2 * held[0, 1], held[0, 0] - held[1, 1]) / 2 + math.pi / 2
    x, y = math.cos(angle), math.sin(angle)
    hold = x * x * held[0, 0] + 2 * x * y * held[0, 1] + y * y * held[1, 1]
    if hold > MIN_HOLD + 0.005 * (held[0, 0] + held[1, 1]):
        return True
    across, coupling = held[0, 0] + held[1, 1] - hold, x * held[1, 2] - y * held[0, 2]
    held[0, 0], held[1, 1] = across * y * y, across * x * x
    held[0, 1] = held[1, 0] = -across * x * y
    held[0, 2] = held[2, 0] = -coupling * y
    held[1, 2] = held[2, 1] = coupling * x
    east, north = math.cos(pose[2] + angle), math.sin(pose[2] + angle)
    slide = east * (pose[0] - guess_x) + north * (pose[1] - guess_y)
    pose[0] -= slide * east
    pose[1] -= slide * north
    return False


@kernel()
def _keep_positive(held: Floats) -> None:
    """Made of two clouds' normals, it can tie the turn to the position more than any data could."""
    xx, xy, yy, x, y = held[0, 0] + 1e-6, held[0, 1], held[1, 1] + 1e-6, held[0, 2], held[1, 2]
    tied = (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
    held[2, 2] = max(held[2, 2], 0.0)
    if tied > held[2, 2]:
        share = math.sqrt(held[2, 2] / tied)
        held[0, 2] = held[2, 0] = share * x
        held[1, 2] = held[2, 1] = share * y


@kernel()
def _solved(system: Floats) -> tuple[float, float, float]:
    """Gauss-Jordan on (3, 4), which is positive definite and so needs no pivoting."""
    for i in range(3):
        for j in range(3):
            factor = system[j, i] / system[i, i] if j != i else 0.0
            for column in range(4):
                system[j, column] -= factor * system[i, column]
    return system[0, 3] / system[0, 0], system[1, 3] / system[1, 1], system[2, 3] / system[2, 2]


@kernel()
def _buckets(cloud: Floats) -> tuple[Ints, Ints]:
    """A linked list of the points in each square of a grid that wraps around."""
    heads, following = np.full(BUCKETS**2, -1, np.int32), np.empty(len(cloud), np.int32)
    for n in range(len(cloud)):
        i, j = math.floor(cloud[n, 0] / PARTNER_METRES), math.floor(cloud[n, 1] / PARTNER_METRES)
        bucket = i % BUCKETS * BUCKETS + j % BUCKETS
        following[n], heads[bucket] = heads[bucket], n
    return heads, following


@kernel(inline="always")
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
    voters: Floats, weights: Floats, targets: Floats, turns: Floats, corner: Floats, votes: Floats32
) -> None:
    """A voter adds its weight once to each shift from `corner` that puts it near a target."""
    side = votes.shape[1]
    voted = np.full((side, side), -1, np.int32)
    for t in range(len(turns)):
        cos, sin = math.cos(turns[t]), math.sin(turns[t])
        for n in range(len(voters)):
            x = corner[0] + cos * voters[n, 0] - sin * voters[n, 1]
            y = corner[1] + sin * voters[n, 0] + cos * voters[n, 1]
            nx, ny = (
                cos * voters[n, 2] - sin * voters[n, 3],
                sin * voters[n, 2] + cos * voters[n, 3],
            )
            for m in range(len(targets)):
                u, v = (targets[m, 0] - x) * (1 / COARSE), (targets[m, 1] - y) * (1 / COARSE)
                inside = (u >= 0) & (u < side - 1) & (v >= 0) & (v < side - 1)
                if inside & (targets[m, 2] * nx + targets[m, 3] * ny > 0.85):
                    for i in range(int(u), int(u) + 2):
                        for j in range(int(v), int(v) + 2):
                            if voted[i, j] != t * len(voters) + n:
                                voted[i, j] = t * len(voters) + n
                                votes[t, i, j] += weights[n]
