"""Whether a map can be trusted.

Where poses are wrong, one visit's walls stand where another visit saw free floor. Where nothing was
seen twice, no such conflict can show, so the map must also be held together by what it measured.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lexcore._utils.arrays import Floats
from lexcore.mapping.grid import count, telling_rows
from lexcore.mapping.loops import ELSEWHERE, MIN_POINTS, NEARBY, NODE_STEP
from lexcore.mapping.matching import match, same
from lexcore.mapping.track import Track, spaced
from lexcore.motion.poses import compose, effort, relative
from lexcore.recording import Scans

VISIT = 5.0
"""Metres, as are the next six."""
MEETING = 0.8
EXACT = 0.08
REACH = 6.0
CELL = 0.1
MAX_BLIND = 20.0
MAX_UNCERTAINTY = 0.5
MAX_BEND = 0.03
"""A large building may be off by this share of the path's RMS radius."""
MARGIN = 2
"""Cells by which two visits may differ about a wall."""
MAX_CONFLICT = 0.05
MAX_LOCAL_CONFLICT = 0.15
MAX_COMPARED = 150
MIN_ALIKE = 0.25
"""The least fit of two visits to one place."""
MAX_UNLIKE = 0.08
MIN_PROOFS = 10


class Conflict(NamedTuple):
    """The share of wall points that other visits saw through."""

    overall: float
    worst: float
    """Within 10 m of travel."""
    row: int
    """Where that was."""

    def doubt(self) -> str | None:
        if self.overall <= MAX_CONFLICT and self.worst <= MAX_LOCAL_CONFLICT:
            return None
        return (
            f"its walls do not line up: other visits saw through {self.overall:.0%} of them, and "
            f"through {self.worst:.0%} near scan {self.row + 1:,}"
        )


def conflict(scans: Scans, track: Track, path: Floats) -> Conflict:
    rows, visit = telling_rows(scans, track.path), (effort(path, 0.1) // VISIT).astype(np.intp)
    starts = np.append(np.flatnonzero(np.diff(visit[rows], prepend=-1)), len(rows))
    counts = count(scans, path, rows, starts, CELL, MARGIN, REACH)
    near = np.hypot(*track.points[:, :2].T) < REACH - 1
    seen_at = track.rows.repeat(np.diff(track.starts))[near]
    if not len(seen_at):
        return Conflict(0.0, 0.0, 0)
    hit, clear = counts.at(compose(path[seen_at], track.points[near, :3])[:, :2])
    others = np.maximum(hit - 1, 0) + clear
    through, checked = (
        np.convolve(np.bincount(visit[seen_at], each), [1, 1])
        for each in (clear / np.maximum(others, 1), others > 0)
    )
    # A stretch with few points says little, so each is given some that agree.
    local = through / (checked + 0.5 * len(seen_at) / len(checked))
    row = min(int(np.searchsorted(visit, local.argmax())), len(path) - 1)
    return Conflict(float(through.sum() / max(checked.sum(), 1)), float(local.max()), row)


class Revisits(NamedTuple):
    """The places at which a path comes back to itself, or a sample of them."""

    places: int
    alike: int
    """Those at which the two visits' surfaces match nearby."""
    exact: int
    """Those at which the match is firm, and just where the path has it."""

    def doubt(self) -> str | None:
        if self.places - self.alike <= 3 + MAX_UNLIKE * self.places:
            return None
        unlike = 1 - self.alike / self.places
        return f"{unlike:.0%} of the places where its path meets itself do not look the same twice"

    def prove(self) -> bool:
        """Whether the path needs no correction."""
        return self.exact >= max(MIN_PROOFS, 0.7 * self.places) and not self.doubt()


def revisits(track: Track, path: Floats) -> Revisits:
    keys = spaced(track.poses, NODE_STEP, np.empty(0, np.int64))
    poses, travel = path[track.rows[keys]], track.travel[keys]
    distances, others = KDTree(poses[:, :2]).query(poses[:, :2], 12, distance_upper_bound=MEETING)
    others = np.where(np.isfinite(distances), others, np.arange(len(keys))[:, np.newaxis])
    again = np.abs(travel[others] - travel[:, np.newaxis]) > ELSEWHERE
    nodes = np.flatnonzero(again.any(axis=1))
    nodes = nodes[:: len(nodes) // MAX_COMPARED + 1]
    alike = exact = 0
    for node in nodes:
        other = others[node, again[node].argmax()]
        cloud = track.around(keys[node], track.span)
        guess = relative(poses[other], poses[node])
        found = match(cloud, track.around(keys[other], track.span + NEARBY), guess, np.full(3, 0.2))
        if len(cloud) < MIN_POINTS or (found.fit >= MIN_ALIKE and same(found.pose, guess)):
            alike += 1
            exact += found.firm and math.dist(found.pose[:2], guess[:2]) < EXACT
    return Revisits(len(nodes), alike, exact)


def blindness(track: Track) -> str | None:
    if len(track.points) < MIN_POINTS:
        return "its sensors traced too few walls"
    if track.blind <= MAX_BLIND:
        return None
    return (
        "for a long way the sensors saw nothing that tells how far the robot drove, as in a "
        "featureless corridor or an empty hall"
    )


def looseness(track: Track, path: Floats, uncertainty: float) -> str | None:
    if uncertainty <= max(MAX_UNCERTAINTY, MAX_BEND * np.sqrt(path[:, :2].var(axis=0).sum())):
        return None
    if track.piece[-1]:
        return f"the track was lost at scan {track.rows[np.argmax(track.piece > 0)] + 1:,}"
    return f"too few places were known again, so it may be {uncertainty:.1f} m off"
