"""Scan matching from a poor guess, by a Hough transform.

At each of many turns, every two points that face the same way vote for the shift that would join
them. ICP (iterative closest point) then refines the poses that got the most votes.

A cloud is an array (points, 4): x and y in metres, and the unit normal of the surface there.
`cloud` is the one that is moved, and `reference` the one that stays. A pose is an array of x, y and
a heading in radians. A `Match` holds the `pose` of the cloud in the reference's frame, and its
`fit`, the share of the cloud that then lies on the reference.
"""

import math

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.mapping.matching import Match, direction_weights, matcher, placed_point, same
from lexcore.mapping.surfaces import thinned

# Numba compiles these into the kernel, so they are plain constants.
VOTE_CELL_METRES = 0.25  # Between the shifts that are voted on.
VOTE_TURN_RADIANS = 0.04  # Between the turns that are voted on.
MIN_VOTE_COSINE = 0.85  # Of the angle between the normals of two points that vote.
PEAKS = 6  # So many of the poses with most votes are matched from.


def search(
    cloud: Floats,
    reference: Floats,
    guess: Floats,
    metres: float,
    radians: float,
    most_voters: int = 400,
) -> list[Match]:
    """Find distinct matches within so many `metres` and `radians` of `guess`, the best first.

    At most `most_voters` of the cloud's points vote.
    """
    # Vote for each turn and shift.
    voters = thinned(cloud, VOTE_CELL_METRES)
    voters = voters[:: len(voters) // most_voters + 1].copy()
    targets = thinned(reference, VOTE_CELL_METRES)
    steps = math.ceil(min(radians, math.pi) / VOTE_TURN_RADIANS)
    turns = guess[2] + VOTE_TURN_RADIANS * np.arange(-steps, steps + 1)
    half = math.ceil(metres / VOTE_CELL_METRES)
    corner = guess[:2] - half * VOTE_CELL_METRES
    votes = np.zeros((len(turns), 2 * half + 2, 2 * half + 2), np.float32)
    last_voter = np.full(votes.shape[1:], -1, np.int32)
    _hough_vote(voters, direction_weights(voters), targets, turns, corner, last_voter, votes)

    # Match from each of the highest peaks, and blank out its surroundings.
    match_from = matcher(cloud, reference)
    found = []
    for _ in range(PEAKS):
        turn, i, j = map(int, np.unravel_index(votes.argmax(), votes.shape))
        votes[max(turn - 4, 0) : turn + 5, max(i - 2, 0) : i + 3, max(j - 2, 0) : j + 3] = -1
        x, y = corner[0] + i * VOTE_CELL_METRES, corner[1] + j * VOTE_CELL_METRES
        found.append(match_from(np.array([x, y, turns[turn]]), np.ones(3)))
    found.sort(key=lambda each: -each.fit)
    return [m for n, m in enumerate(found) if not any(same(m.pose, o.pose) for o in found[:n])]


@kernel()
def _hough_vote(
    voters: Floats, weights: Floats, targets: Floats, turns: Floats, corner: Floats,
    last_voter: Ints, votes: Floats32,
) -> None:  # fmt: skip
    """Add each voter's weight, once, to every pose that puts it near a target that faces alike.

    `voters` and `targets` are clouds. `votes[t, i, j]` is for the turn `turns[t]` and a shift of
    (i, j) cells from `corner`. `last_voter[i, j]`, at first -1, marks who last voted for a shift.

    `weights` has one number for each voter. `turns` are in radians, `corner` is the least shift as
    (x, y) in metres, and a cell is `VOTE_CELL_METRES` wide. `votes` is added to in place.
    """
    side = votes.shape[1]
    half = (side - 1) * VOTE_CELL_METRES / 2
    distances, reachable = np.empty(len(targets)), np.empty(len(targets), np.int64)
    for m in range(len(targets)):
        east, north = targets[m, 0] - corner[0] - half, targets[m, 1] - corner[1] - half
        distances[m] = math.sqrt(east**2 + north**2)
    for n in range(len(voters)):
        # However it turns, a voter stays on a ring around the middle of the shifts.
        radius, count = math.sqrt(voters[n, 0] ** 2 + voters[n, 1] ** 2), 0
        for m in range(len(targets)):
            reachable[count] = m
            count += abs(distances[m] - radius) < 1.42 * half
        for t in range(len(turns)):
            frame = (corner[0], corner[1], math.cos(turns[t]), math.sin(turns[t]))
            x, y, nx, ny = placed_point(voters, n, frame)
            for k in range(count):
                m = reachable[k]
                u = (targets[m, 0] - x) * (1 / VOTE_CELL_METRES)
                v = (targets[m, 1] - y) * (1 / VOTE_CELL_METRES)
                inside = (u >= 0) & (u < side - 1) & (v >= 0) & (v < side - 1)
                if inside & (targets[m, 2] * nx + targets[m, 3] * ny > MIN_VOTE_COSINE):
                    for i in range(int(u), int(u) + 2):
                        for j in range(int(v), int(v) + 2):
                            is_new = last_voter[i, j] != t * len(voters) + n
                            last_voter[i, j] = t * len(voters) + n
                            votes[t, i, j] += is_new * weights[n]
