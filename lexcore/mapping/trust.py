"""Whether a map can be trusted.

Where poses are wrong, one visit's walls stand where another visit saw free floor. Where nothing was
seen twice, no such conflict can show, so the map must also be held together by what it measured.

A `track` holds the drive's keyframes: rows of the recording about 0.25 m apart, each with the
points on walls that were seen from it. `path` is the corrected drive that is being checked, and
`odometry` the drive as the wheels counted it. Both are (rows, 3): x and y in metres and a heading
in radians, for every row of the recording. `scans` holds each row's ranges in metres, and the pose
of each beam on the robot. A *doubt* is a phrase that tells the user why the map cannot be trusted.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lexcore._utils.arrays import Array, Bools, Floats
from lexcore.mapping.grid import count, spaced_rows
from lexcore.mapping.loops import LOOPS
from lexcore.mapping.matching import match, same
from lexcore.mapping.surfaces import is_dense_scanner
from lexcore.mapping.track import Track, leaps, spaced
from lexcore.motion.poses import cumulative_motion, radius, relative, wrap
from lexcore.recording import Scans


@dataclass(frozen=True)
class TrustConfig:
    """The thresholds of the checks on a map."""

    # Walls that other visits saw through.
    visit_metres: float = 5.0  # The scans along so much travel count as one visit.
    reach_metres: float = 6.0  # Beams are followed this far.
    cell_metres: float = 0.1
    margin_cells: int = 2  # Two visits may differ by so much about a wall.
    directions: int = 12  # Of walls, in a half turn. A sonar faces those within one such step.
    max_conflict: float = 0.05  # The share of all wall points,
    max_local_conflict: float = 0.15  # and of those that two visits in a row saw.

    # Places at which the path meets itself.
    meeting_metres: float = 0.8  # Two poses this near are at one place.
    exact_metres: float = 0.08  # A match this near to the path's own pose bears it out.
    max_compared: int = 150  # Of more places, a sample is taken.
    min_alike_fit: float = 0.25  # The least share of one visit's cloud that lies on the other's.
    max_unlike_share: float = 0.08
    min_exact_places: int = 10  # Logged poses are kept if so many matches bear them out,
    min_exact_share: float = 0.7  # and this share of them all.

    # What holds the map together.
    max_blind_metres: float = 20.0  # Of travel along which no surface fixed the position.
    max_shape_error_metres: float = 0.5  # The path's shape may be off by so much (RMS),
    max_shape_error_share: float = 0.03  # or in a large building by this share of its RMS radius.

    # Odometry that the scans contradict.
    still_metres: float = 0.02  # Within this, the odometry says that the robot stands.
    min_standing_rows: int = 10  # Odometry that comes more slowly than the scans stands for fewer.
    max_uncounted_share: float = 0.03  # Of the rows, as when the robot is picked up at the end.
    max_laser_turn_degrees: float = 20.0  # Between the steps by the scans and by the odometry.


TRUST = TrustConfig()


class Conflict(NamedTuple):
    """The share of wall points that other visits saw through."""

    overall: float
    worst: float
    """The largest share within 10 m of travel."""
    row: int
    """The recording's row at which the share was worst."""

    def doubt(self) -> str | None:
        """Return a reason to distrust the map if the shares are too large, or else None."""
        if self.overall <= TRUST.max_conflict and self.worst <= TRUST.max_local_conflict:
            return None
        return (
            f"its walls do not line up: other visits saw through {self.overall:.0%} of them, and "
            f"through {self.worst:.0%} near scan {self.row + 1:,}"
        )


def conflict(scans: Scans, track: Track, path: Floats) -> Conflict:
    """Measure how far the walls of `track` contradict the scans, if the robot drove along `path`.

    Returns the share of wall points that other visits saw through, over the whole drive and where
    it is worst. Both are 0 if the track has no points near enough to check.
    """
    visit = (cumulative_motion(path, 0.1) // TRUST.visit_metres).astype(np.intp)
    near = track.points[:, 0] ** 2 + track.points[:, 1] ** 2 < (TRUST.reach_metres - 1) ** 2
    keys = np.arange(len(track.rows)).repeat(np.diff(track.starts))[near]
    if not len(keys):
        return Conflict(0.0, 0.0, 0)

    # Place the wall points and their normals. As complex numbers, they are turned by multiplying.
    points, normals = track.points.compress(near, axis=0).view(complex).T
    x, y, heading = path[track.rows].T
    turns = np.exp(1j * heading)[keys]
    places = (x + 1j * y)[keys] + turns * points
    walls = places.view(float).reshape(-1, 2)

    # Count the visits that hit each wall point, and those that saw through it.
    rows = spaced_rows(scans, track.path)
    starts = np.append(np.flatnonzero(np.diff(visit[rows], prepend=-1)), len(rows))
    hit, clear = np.zeros((2, len(walls)), np.int64)
    grid = TRUST.cell_metres, TRUST.margin_cells, TRUST.reach_metres
    for readings, faced in _facing_readings(scans, path, turns * normals):
        hit[faced], clear[faced] = count(readings, path, rows, starts, *grid).at(walls[faced])

    # Sum over each two visits in a row.
    others = np.maximum(hit - 1, 0) + clear
    seen_in = visit[track.rows][keys]
    through = np.convolve(np.bincount(seen_in, clear / np.maximum(others, 1)), [1, 1])
    checked = np.convolve(np.bincount(seen_in, others > 0), [1, 1])
    # A stretch with few points says little, so each is given some that agree.
    local = through / (checked + 0.5 * len(keys) / len(checked))
    row = min(int(np.searchsorted(visit, local.argmax())), len(path) - 1)
    return Conflict(float(through.sum() / max(checked.sum(), 1)), float(local.max()), row)


def _facing_readings(
    scans: Scans, path: Floats, normals: Array
) -> Iterator[tuple[Scans, Bools | slice]]:
    """Yield pairs: some of the readings in `scans`, and an index of the wall points they can check.

    `normals` holds the unit normal x + iy of each wall point, in the frame of `path`. A laser gives
    one pair, of all readings and all points. Sound glances off a wall that it meets at a slant, and
    so seems to pass through it. Sonars therefore give a pair for each direction of wall: the scans
    with NaN for all readings that do not face such walls, and a mask of those walls' points.
    """
    if is_dense_scanner(scans):
        yield scans, slice(None)
        return
    beams = path[:, 2:] + scans.layouts[scans.layout, :, 2]
    step = math.pi / TRUST.directions
    nearest = np.round(np.angle(normals) / step) % TRUST.directions
    for n in np.unique(nearest):
        is_facing = np.abs(np.sin(beams - n * step)) < math.sin(step)
        yield replace(scans, ranges=np.where(is_facing, scans.ranges, np.nan)), nearest == n


class Revisits(NamedTuple):
    """The places at which a path comes back to itself, or a sample of them."""

    places: int
    alike: int
    """Those at which the two visits' surfaces match nearby."""
    exact: int
    """Those at which the match is firm, and just where the path has it."""

    def doubt(self) -> str | None:
        """Return a doubt if the two visits differ at too many of the places, or else None."""
        if self.places - self.alike <= 3 + TRUST.max_unlike_share * self.places:
            return None
        unlike = 1 - self.alike / self.places
        return f"{unlike:.0%} of the places where its path meets itself do not look the same twice"

    def confirm_path(self) -> bool:
        """Return whether so many matches agree exactly with the path that it needs no change."""
        needed = max(TRUST.min_exact_places, TRUST.min_exact_share * self.places)
        return self.exact >= needed and not self.doubt()


def revisits(track: Track, path: Floats, until_doubt: bool = False) -> Revisits:
    """Count the places at which `path` comes back to itself, and those that look the same twice.

    `path` is (rows, 3), in metres and radians, and `track` has the wall points seen along it. A
    place is a pose within `TRUST.meeting_metres` of another that is over 10 m of travel away. The
    two visits' points are matched by ICP, at no more than `TRUST.max_compared` places. A place with
    too few points to tell counts as alike.

    With `until_doubt`, the count ends as soon as too many places differ for the map to be trusted.
    The places that are left then count as alike.
    """
    keys = spaced(track.poses, LOOPS.node_step_metres, np.empty(0, np.int64))
    poses, travel = path[track.rows[keys]], track.travel[keys]
    tree = KDTree(poses[:, :2])
    distances, others = tree.query(poses[:, :2], 12, distance_upper_bound=TRUST.meeting_metres)
    others = np.where(np.isfinite(distances), others, np.arange(len(keys))[:, np.newaxis])
    again = np.abs(travel[others] - travel[:, np.newaxis]) > LOOPS.elsewhere_metres
    nodes = np.flatnonzero(again.any(axis=1))
    nodes = nodes[:: len(nodes) // TRUST.max_compared + 1]
    alike = len(nodes)
    exact = 0
    for node in nodes:
        other = others[node, again[node].argmax()]
        cloud = track.around(keys[node], track.span_metres)
        reference = track.around(keys[other], track.span_metres + LOOPS.nearby_metres)
        guess = relative(poses[other], poses[node])
        found = match(cloud, reference, guess, np.full(3, 0.2))
        unseen = min(len(cloud), len(reference)) < LOOPS.min_points
        if unseen or (found.fit >= TRUST.min_alike_fit and same(found.pose, guess)):
            exact += found.firm and math.dist(found.pose[:2], guess[:2]) < TRUST.exact_metres
        else:
            alike -= 1
        if until_doubt and Revisits(len(nodes), alike, exact).doubt():
            break
    return Revisits(len(nodes), alike, exact)


def featureless_doubt(track: Track) -> str | None:
    """Return a doubt if the sensors saw too little to fix the position, or else None.

    That is so if the track has hardly any wall points, or if for more than `TRUST.max_blind_metres`
    of travel no surface fixed the position.
    """
    if len(track.points) < LOOPS.min_points:
        return "its sensors traced too few walls"
    if track.blind_metres <= TRUST.max_blind_metres:
        return None
    return (
        "for a long way the sensors saw nothing that tells how far the robot drove, as in a "
        "featureless corridor or an empty hall"
    )


def uncounted_motion(scans: Scans, odometry: Floats | None) -> str | None:
    """Return a doubt if the readings show motion while the odometry stands still, or else None.

    Keyframes are spaced by the odometry, so no other check sees what happens while it stands.
    A passer-by changes a few readings for a moment. A robot that moves keeps changing many.
    """
    if odometry is None:
        return None
    lag = max(len(odometry) // 100, TRUST.min_standing_rows)
    rows = np.arange(lag, len(odometry), lag // 10)
    now, before = scans.ranges[rows], scans.ranges[rows - lag]
    echoes = np.isfinite(now) & np.isfinite(before)
    changed = echoes & (np.maximum(now, before) > 1.1 * np.minimum(now, before) + 0.05)
    many = 3 * changed.sum(axis=1) > np.maximum(echoes.sum(axis=1), 3)
    moved = cumulative_motion(odometry, 1.0)
    moving = rows[many & (moved[rows] - moved[rows - lag] < TRUST.still_metres)]
    if len(moving) <= TRUST.max_uncounted_share * len(rows):
        return None
    return (
        f"its readings keep changing while its odometry stands still, as near scan "
        f"{moving[len(moving) // 2] + 1:,}"
    )


def odometry_jump_doubt(odometry: Floats | None) -> str | None:
    """Return a doubt if `odometry` jumps by metres from one row to the next, or else None.

    It is for a robot without a laser: to a few sensors most corridors look alike, so the robot
    would be found again in a wrong one. If there is no odometry, the result is None.
    """
    if odometry is None:
        return None
    rows = leaps(odometry, lever=2.0)
    if not len(rows):
        return None
    return f"its odometry leaps at scan {rows[0] + 1:,}, and only a laser can find its place again"


def mirrored_scans_doubt(track: Track, odometry: Floats | None) -> str | None:
    """Return a doubt if the track turns against the odometry, or else None.

    A laser that is read backwards gives a map that fits in every way, of a mirrored building.
    """
    if odometry is None:
        return None
    seen, counted = (wrap(np.diff(poses[:, 2])) for poses in (track.poses, odometry[track.rows]))
    if np.sign(seen) @ counted > -math.pi:
        return None
    return (
        "its scans turn left where its odometry turns right: the laser is upside down, its beams "
        "are in reverse order, or the wheels are swapped"
    )


def turned_laser_doubt(track: Track, odometry: Floats | None) -> str | None:
    """Return a doubt if the track's steps point another way than the odometry's, or else None.

    A laser that is turned on the robot gives true walls, but poses that face the wrong way.
    """
    if odometry is None:
        return None
    seen, counted = (
        relative(poses[:-1], poses[1:])[:, :2] @ [1, 1j]
        for poses in (track.poses, odometry[track.rows])
    )
    is_driven = np.maximum(np.abs(seen), np.abs(counted)) < 1  # Longer steps are leaps.
    turned = np.vdot(counted[is_driven], seen[is_driven])
    degrees = math.degrees(np.angle(turned))
    if np.abs(counted[is_driven]).sum() < 1 or abs(degrees) <= TRUST.max_laser_turn_degrees:
        return None
    way = "backwards" if abs(degrees) > 135 else "sideways"
    return (
        f"by its scans the robot drives {way}: the laser is turned by about {-degrees:.0f}° on "
        "the robot, which the recording does not say, or the wheels count the wrong way"
    )


def shape_error_doubt(track: Track, path: Floats, shape_error: float) -> str | None:
    """Return a doubt if `shape_error`, the RMS metres by which `path` may be off, is too large.

    The limit grows with the size of `path`. The doubt names the scan at which `track` was first
    lost, if it ever was. The result is None if the error is within the limit.
    """
    if shape_error <= max(TRUST.max_shape_error_metres, TRUST.max_shape_error_share * radius(path)):
        return None
    if track.segment[-1]:
        return f"the track was lost at scan {track.rows[np.argmax(track.segment > 0)] + 1:,}"
    return f"too few places were known again, so it may be {shape_error:.1f} m off"
