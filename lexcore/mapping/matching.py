"""Scan matching: the pose at which one cloud of surface points lies on another.

A cloud is an array (points, 4): x and y in metres, and the unit normal of the surface there.
A pose is an array of x, y and a heading in radians.

`match` starts from a good guess. It is point-to-line ICP (Censi, 2008). Each point p gets as its
partner the nearest point q of the reference that faces the same way, and Gauss-Newton minimises

    Σ e² / (1 + e² / s²),    e = n_q · (R p + t - q),

over the rotation R and the shift t, where n_q is the partner's normal. This is the Geman-McClure
loss, whose scale s shrinks with each iteration.

Throughout, `cloud` is the one that is moved and `reference` the one that stays. In the kernels,
`partners` has the number of each point's partner in the reference, or -1. `weights` has each
point's share in the fit, `frame` is the cloud's pose as (x, y, cos, sin), and `scale` is s, in
metres.

`deviations` are the three standard deviations of a guessed pose: metres ahead, metres aside, and
radians. An `information` matrix is the (3, 3) inverse covariance of those same three numbers.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel
from lexcore.motion.poses import wrap

# Numba compiles these into the kernels, so they are plain constants.
PARTNER_METRES = 0.4  # A point looks for its partner within this distance.
KEEP_PARTNERS_METRES = 0.03  # A cloud may move this far before its points get new partners.
MIN_PARTNER_COSINE = 0.75  # Of the angle between the normals of partners.
FIRST_SCALE_METRES = 0.3  # The scale of the robust loss in the first iteration.
LAST_SCALE_METRES = 0.08  # Its least scale. A point this near to a surface lies on it.
POINT_ERROR_METRES = 0.05  # The standard deviation of a point's distance from its surface.
SETTLED_METRES = 0.002  # The iterations end with a step shorter than this.
MAX_ITERATIONS = 25
BUCKETS = 64  # Squares along a side of the grid in which partners are looked up.
DIRECTIONS = 6  # Normals are sorted into so many in a half turn, to tell which are rare.
MIN_HOLD = 1.0  # Points' worth of surface that must face a direction, to fix a position along it.


class Match(NamedTuple):
    """Where a cloud lies in a reference cloud, and how well."""

    pose: Floats
    """The pose of the cloud's frame, in the reference's frame."""
    fit: float
    """The share of the cloud that lies on the reference. Rare directions count more."""
    information: Floats
    """(3, 3): the pose's inverse covariance, in the cloud's frame. Zero along a bare corridor."""
    firm: bool
    """Whether the surfaces fix the position in both directions."""


def match(cloud: Floats, reference: Floats, guess: Floats, deviations: Floats) -> Match:
    """Return the `Match` of `cloud` to `reference` that ICP reaches from the pose `guess`.

    `deviations` holds the standard deviations of the guess: metres ahead, metres aside, and
    radians.
    """
    return matcher(cloud, reference)(guess, deviations)


def same(pose: Floats, other: Floats) -> bool:
    """Return whether `pose` and `other` are within 0.4 m and 0.1 radians, and so count as one."""
    metres = math.hypot(pose[0] - other[0], pose[1] - other[1])
    return metres < PARTNER_METRES and bool(abs(wrap(pose[2] - other[2])) < 0.1)


def matcher(cloud: Floats, reference: Floats) -> Callable[[Floats, Floats], Match]:
    """Prepare two clouds once, and return a function (guess, spread) that matches them."""
    weights = direction_weights(cloud)
    partners = np.empty(len(cloud), np.int64)
    heads, following = np.empty(BUCKETS**2, np.int32), np.empty(len(reference), np.int32)
    _fill_buckets(reference, heads, following)

    def match_from(guess: Floats, deviations: Floats) -> Match:
        """Run ICP from the pose `guess`, whose three standard deviations are `deviations`."""
        pose = guess.copy()
        system, information = np.empty((3, 4)), np.zeros((3, 3))
        fit, firm = _match(
            cloud,
            weights,
            reference,
            heads,
            following,
            deviations,
            partners,
            system,
            pose,
            information,
        )
        return Match(pose, fit, information, firm)

    return match_from


@kernel()
def direction_weights(cloud: Floats) -> Floats:
    """Return a weight for each point of `cloud`, larger if few normals point as its own does.

    The weights are (points,), and sum to 1. A corridor's few door frames say more about a position
    than its long walls do.
    """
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
    deviations: Floats, partners: Ints, system: Floats, pose: Floats, information: Floats,
) -> tuple[float, bool]:  # fmt: skip
    """Run ICP: move `pose` from the guess to the match, and fill the zeroed `information`.

    Returns `Match.fit` and `Match.firm`. `weights` are the points' shares in the fit, `heads` and
    `following` index the reference (see `_fill_buckets`), and `deviations` is as in `match`.
    `partners`, (points,), and `system`, (3, 4), are room to work in.
    """
    guess_x, guess_y, guess_turn = pose[0], pose[1], pose[2]
    scale, moved = FIRST_SCALE_METRES, math.inf
    frame, last_scale = (0.0, 0.0, 1.0, 0.0), scale
    for _ in range(MAX_ITERATIONS):
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        frame, last_scale = (pose[0], pose[1], cos, sin), scale
        if moved > KEEP_PARTNERS_METRES:
            for n in range(len(cloud)):
                partners[n] = _nearest_partner(
                    reference, heads, following, placed_point(cloud, n, frame)
                )

        # The guess pulls weakly, and each point is pulled onto its partner's surface.
        east, north = pose[0] - guess_x, pose[1] - guess_y
        off = (cos * east + sin * north, cos * north - sin * east, pose[2] - guess_turn)
        for i in range(3):
            for j in range(3):
                system[i, j] = 0.0
            system[i, i] = (POINT_ERROR_METRES / deviations[i]) ** 2
            system[i, 3] = -system[i, i] * off[i]
        _add_points(system, cloud, reference, partners, frame, scale)

        # Take the step, and narrow the robust loss.
        ahead, aside, turn = _solve_in_place(system)
        pose[0] += cos * ahead - sin * aside
        pose[1] += sin * ahead + cos * aside
        pose[2] += turn
        step = abs(ahead) + abs(aside) + 3 * abs(turn)
        moved = step if moved > KEEP_PARTNERS_METRES else moved + step
        if scale == LAST_SCALE_METRES and step < SETTLED_METRES:
            break
        scale = max(0.6 * scale, LAST_SCALE_METRES)

    fit = _fit_and_information(information, cloud, weights, reference, partners, frame, last_scale)
    firm = _keep_guess_where_loose(pose, guess_x, guess_y, information)
    _make_semidefinite(information)
    for i in range(3):
        for j in range(3):
            information[i, j] /= POINT_ERROR_METRES**2
    return fit, firm


Frame = tuple[float, float, float, float]
"""A pose as x, y, and the cosine and sine of its heading."""
Point = tuple[float, float, float, float]
"""A row of a cloud: x, y and the unit normal."""
Triple = tuple[float, float, float]


@kernel(forceinline=True)
def placed_point(cloud: Floats, n: int, frame: Frame) -> Point:
    """Return point `n` of a cloud that lies at `frame`, in the reference's frame."""
    x, y, cos, sin = frame
    return (
        x + cos * cloud[n, 0] - sin * cloud[n, 1],
        y + sin * cloud[n, 0] + cos * cloud[n, 1],
        cos * cloud[n, 2] - sin * cloud[n, 3],
        sin * cloud[n, 2] + cos * cloud[n, 3],
    )


@kernel(forceinline=True)
def _residual(
    cloud: Floats, n: int, reference: Floats, partner: int, frame: Frame, scale: float
) -> tuple[float, float, Triple]:
    """Return the error, the weight and the Jacobian of point `n` of `cloud`, which lies at `frame`.

    The error is the point's signed metres from the surface at point `partner` of `reference`. The
    weight is that of the robust loss at `scale` metres. The Jacobian has the error's three
    derivatives, as the cloud moves ahead, moves aside and turns.
    """
    x, y, _, _ = placed_point(cloud, n, frame)
    _, _, cos, sin = frame
    nx, ny = reference[partner, 2], reference[partner, 3]
    error = nx * (x - reference[partner, 0]) + ny * (y - reference[partner, 1])
    weight = 1 / (1 + (error / scale) ** 2) ** 2
    nx, ny = cos * nx + sin * ny, cos * ny - sin * nx
    return error, weight, (nx, ny, cloud[n, 0] * ny - cloud[n, 1] * nx)


@kernel(forceinline=True)
def _add_points(
    system: Floats, cloud: Floats, reference: Floats, partners: Ints, frame: Frame, scale: float
) -> None:
    """Add each point that has a partner to the normal equations `system`, (3, 4): [JᵀWJ | -JᵀWe].

    The sums are kept in plain numbers, which stay in the processor's registers.
    """
    xx, xy, xt, xe = system[0, 0], system[0, 1], system[0, 2], system[0, 3]
    yx, yy, yt, ye = system[1, 0], system[1, 1], system[1, 2], system[1, 3]
    tx, ty, tt, te = system[2, 0], system[2, 1], system[2, 2], system[2, 3]
    for n in range(len(cloud)):
        if partners[n] >= 0:
            error, weight, (x, y, t) = _residual(cloud, n, reference, partners[n], frame, scale)
            wx, wy, wt = weight * x, weight * y, weight * t
            xx, xy, xt, xe = xx + wx * x, xy + wx * y, xt + wx * t, xe - wx * error
            yx, yy, yt, ye = yx + wy * x, yy + wy * y, yt + wy * t, ye - wy * error
            tx, ty, tt, te = tx + wt * x, ty + wt * y, tt + wt * t, te - wt * error
    system[0, 0], system[0, 1], system[0, 2], system[0, 3] = xx, xy, xt, xe
    system[1, 0], system[1, 1], system[1, 2], system[1, 3] = yx, yy, yt, ye
    system[2, 0], system[2, 1], system[2, 2], system[2, 3] = tx, ty, tt, te


@kernel(forceinline=True)
def _fit_and_information(
    information: Floats, cloud: Floats, weights: Floats, reference: Floats, partners: Ints,
    frame: Frame, scale: float,
) -> float:  # fmt: skip
    """Return the fit of `cloud` at `frame`, and add its points' JᵀWJ to `information`, (3, 3).

    The fit, from 0 to 1, is the summed `weights` of the points that lie on their partners'
    surfaces, with a soft threshold. J is a point's Jacobian and W its robust weight. One J is taken
    from each cloud's normals: noise in a normal would pass for a feature, if it were squared.
    """
    fit = 0.0
    for n in range(len(cloud)):
        if partners[n] >= 0:
            error, weight, jacobian = _residual(cloud, n, reference, partners[n], frame, scale)
            fit += weights[n] / (1 + (error / LAST_SCALE_METRES) ** 4)
            x, y, nx, ny = cloud[n, 0], cloud[n, 1], cloud[n, 2], cloud[n, 3]
            own_jacobian = (nx, ny, x * ny - y * nx)
            for i in range(3):
                for j in range(3):
                    both = jacobian[i] * own_jacobian[j] + jacobian[j] * own_jacobian[i]
                    information[i, j] += weight * both / 2
    return fit


@kernel(forceinline=True)
def _keep_guess_where_loose(pose: Floats, guess_x: float, guess_y: float, info: Floats) -> bool:
    """Return whether the information matrix `info` fixes the position in both directions.

    If not, as in a featureless corridor, move `pose` back to the guess along the loose direction,
    and take that direction out of `info`, which is (3, 3). The guess is (`guess_x`, `guess_y`), in
    metres.
    """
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
def _make_semidefinite(info: Floats) -> None:
    """Make the (3, 3) information matrix `info` positive semidefinite, in place.

    The terms that couple the heading to the position are shrunk as far as is needed. Being made of
    two clouds' normals, the matrix can tie the two more tightly than any data could.
    """
    xx, xy, yy, x, y = info[0, 0] + 1e-6, info[0, 1], info[1, 1] + 1e-6, info[0, 2], info[1, 2]
    tied = (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
    info[2, 2] = max(info[2, 2], 0.0)
    if tied > info[2, 2]:
        share = math.sqrt(info[2, 2] / tied)
        info[0, 2] = info[2, 0] = share * x
        info[1, 2] = info[2, 1] = share * y


@kernel(forceinline=True)
def _solve_in_place(system: Floats) -> Triple:
    """Solve A x = b by Gauss-Jordan elimination, and return the three numbers of x.

    `system` is (3, 4), holds [A | b], and is overwritten. A is positive definite, and so needs no
    pivoting.
    """
    for i in range(3):
        for j in range(3):
            factor = system[j, i] / system[i, i] if j != i else 0.0
            for column in range(4):
                system[j, column] -= factor * system[i, column]
    return system[0, 3] / system[0, 0], system[1, 3] / system[1, 1], system[2, 3] / system[2, 2]


@kernel()
def _fill_buckets(cloud: Floats, heads: Ints, following: Ints) -> None:
    """Index a cloud by a grid that wraps around, with a linked list of the points in each square.

    `heads` gets the first point of each square, and `following` the one after each. -1 ends a list.
    """
    for bucket in range(len(heads)):
        heads[bucket] = -1
    for n in range(len(cloud)):
        i, j = math.floor(cloud[n, 0] / PARTNER_METRES), math.floor(cloud[n, 1] / PARTNER_METRES)
        bucket = i % BUCKETS * BUCKETS + j % BUCKETS
        following[n], heads[bucket] = heads[bucket], n


@kernel(forceinline=True)
def _nearest_partner(cloud: Floats, heads: Ints, following: Ints, point: Point) -> int:
    """Return the number of the cloud's nearest point that faces as `point` does, or -1 if too far.

    `heads` and `following` index the cloud, as `_fill_buckets` leaves them.
    """
    x, y, nx, ny = point
    best, least = -1, PARTNER_METRES**2
    column, row = math.floor(x / PARTNER_METRES), math.floor(y / PARTNER_METRES)
    west, south = x - column * PARTNER_METRES, y - row * PARTNER_METRES
    # Its own square comes first, after which most of the others are too far to hold a nearer one.
    for i, gap_x in ((column, 0.0), (column - 1, west), (column + 1, PARTNER_METRES - west)):
        if gap_x**2 >= least:
            continue
        for j, gap_y in ((row, 0.0), (row - 1, south), (row + 1, PARTNER_METRES - south)):
            n = heads[i % BUCKETS * BUCKETS + j % BUCKETS] if gap_x**2 + gap_y**2 < least else -1
            while n >= 0:
                square = (cloud[n, 0] - x) ** 2 + (cloud[n, 1] - y) ** 2
                # The processor could not predict a branch here, so there is none.
                alike = cloud[n, 2] * nx + cloud[n, 3] * ny > MIN_PARTNER_COSINE
                square += (not alike) * PARTNER_METRES
                best = n if square < least else best
                least = min(least, square)
                n = following[n]
    return best
