"""Loop closure: a place that is seen again ties two far parts of a track together.

This is pose-graph SLAM (Lu and Milios, 1997). Nodes about a metre apart are taken in order. The
track joins each to the one before, and a scan match may join it to an earlier visit.

The uncertainty is sampled, as in an ensemble Kalman filter: beside the best estimate of each pose
go a few others that the measurements would allow as well. Their scatter says how widely to search
for an earlier visit, and in the end how far off the whole may be. A pose is x, y and a heading.

Poses are in metres and radians. A `track` is the drive before any loop is closed: a pose for every
row, and for each keyframe the uncertainty of the step to it and a *cloud* of the surfaces seen,
which is (points, 4): x, y and a unit normal. Nodes are given by their numbers. A `watcher` is
called with (task, done, total) as the work goes on.

A `Match` holds the `pose` at which one cloud lies on another, its `fit` (the share of the cloud
that then lies on the other), its (3, 3) `information` or inverse covariance, and whether it is
`firm`, which means that the surfaces fix the position in both directions. An `Edge` is a measured
`pose` of the node `second` as seen from the node `first`, with its `information`.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.progress import Watcher
from lexcore.mapping.hough import search
from lexcore.mapping.matching import PARTNER_METRES, Match, match, same
from lexcore.mapping.track import Track, spaced
from lexcore.motion.pose_graph import Edge, solve
from lexcore.motion.poses import apart, compose, pinned, relative


@dataclass(frozen=True)
class LoopConfig:
    """The thresholds of loop closure. A fit is the share of one cloud that lies on another."""

    node_step_metres: float = 1.2  # Of travel between nodes.
    nearby_metres: float = 3.0  # A node is matched to earlier ones within this distance,
    elsewhere_metres: float = 10.0  # if so much travel lies between them.
    sure_metres: float = 0.25  # With less scatter between two nodes, a match needs no search.
    max_search_metres: float = 12.0  # No search reaches farther from its guess.
    max_search_radians: float = 0.8  # Unless the track was lost between the two nodes.
    samples: int = 24  # Estimates of each pose beside the best.
    voters: int = 120  # Points that vote in a search.
    candidates: int = 64  # So many of the nearest earlier nodes are considered.
    confirming_nodes: int = 6  # Within so many, a second match must agree with a searched one.
    min_points: int = 20  # A cloud with fewer is not matched.
    max_points: int = 300  # Of a cloud with more, an even sample is matched.
    min_fit: float = 0.4  # A match with less is dropped.
    repeating_fit: float = 0.6  # Nothing is matched to a node that fits an earlier one so well.
    rival_fit_share: float = 0.85  # A match is ambiguous if another has this share of its fit.
    compass_error_radians: float = 0.03  # Of a heading that the walls' direction gives.
    outlier_deviations: float = 5.0  # A match so far outside the scatter may be false.


LOOPS = LoopConfig()
LOOP_ERROR = np.diag([0.015, 0.015, 0.004]) ** 2
"""The covariance that even a perfect match has, for clouds that span a metre of travel."""
LEAST_SCATTER = np.diag([0.05, 0.05, 0.02]) ** 2
"""A covariance that is added to the scatter, so that no small miss counts as an outlier."""
IDENTITY = np.eye(3)


class Closed(NamedTuple):
    """A path whose loops have been closed."""

    path: Floats
    """(rows, 3): a pose for every row of the recording."""
    scatter: float
    """RMS metres by which the path may be off, if no match was false."""


def close_loops(track: Track, watcher: Watcher | None = None) -> Iterator[Closed]:
    """Yield the corrected path of `track`, and then a second one if any matches were outliers.

    The first path uses all matches, and the second leaves the outliers out. An outlier is a match
    far outside the scatter of the estimates. It shows that the track has slipped, or else is of
    another room that looks just the same. Only the finished maps can tell which.
    """
    graph = _Graph(track, drop_outliers=False)
    yield graph.closed(watcher)
    if graph.has_outliers:
        yield _Graph(track, drop_outliers=True).closed(watcher)


class _Graph:
    """The pose graph of a `track`. With `drop_outliers`, it ignores matches that are outliers."""

    def __init__(self, track: Track, drop_outliers: bool) -> None:
        self.track = track
        self._drop_outliers = drop_outliers
        self.has_outliers = False
        """Whether a match has lain far outside the scatter."""
        losses = np.flatnonzero(np.diff(track.segment)) + 1
        self.keys = spaced(track.poses, LOOPS.node_step_metres, losses)
        """(nodes,): the keyframe of each node."""
        self._estimates = np.tile(track.poses[0], (len(self.keys), 1 + LOOPS.samples, 1))
        """(nodes, 1 + samples, 3): the best estimate of each pose, and then the others."""
        self._travel, self._segment = track.travel[self.keys], track.segment[self.keys]
        self._is_reference = np.ones(len(self.keys), bool)
        """Later visits are matched to these nodes. One that repeats another is left out."""
        self._edges: list[Edge] = []
        self._unconfirmed: list[tuple[int, Floats]] = []
        """Recent nodes, each with the pose at which a search found it."""
        self._optimise_at, self._optimised_at = math.inf, 0
        """The node at which the graph is next solved, and that at which it last was."""
        self._random = np.random.default_rng(0)
        self._reference = functools.lru_cache(256)(
            lambda node: track.around(int(self.keys[node]), track.span_metres + LOOPS.nearby_metres)
        )
        """Gives the cloud around a node, to which later visits are matched."""

    def closed(self, watcher: Watcher | None) -> Closed:
        """Build the graph node by node, solve it, and bend the track's path to fit.

        Returns that path, (rows, 3), with the RMS metres between the best estimate and the others.
        """
        for start, stop in progress.slices("closing loops", len(self.keys), 16, watcher):
            for node in range(max(start, 1), stop):
                self._extend(node)
                self._revisit(node)
        self._optimise(len(self.keys) - 1)
        best, *others = self._estimates.swapaxes(0, 1)
        return Closed(
            pinned(self.track.path, self.track.rows[self.keys], best),
            math.sqrt(np.mean([apart(best, other) ** 2 for other in others])),
        )

    def _extend(self, node: int) -> None:
        """Add the edge from the previous node to `node`, and predict all estimates of its pose.

        The edge is the track's own step, and each estimate but the best gets a random error. If the
        walls' direction gave the heading at `node`, an edge from node 0 adds that heading.
        """
        first, last = self.keys[node - 1 : node + 1]
        poses = self.track.poses
        between = slice(first + 1, last + 1)
        step = relative(poses[first], poses[last])
        covariance = _propagated_covariance(poses[between], self.track.covariances[between])
        information = np.asarray(np.linalg.inv(covariance), np.float64)
        self._edges.append(Edge(node - 1, node, step, information, False))
        steps = compose(step, self._sample_errors(covariance))
        self._estimates[node] = compose(self._estimates[node - 1], steps)
        if self.track.oriented is not None and self.track.oriented[last]:
            information = np.diag([0, 0, LOOPS.compass_error_radians**-2])
            self._add_edge(Edge(0, node, relative(poses[0], poses[last]), information, True))

    def _revisit(self, node: int) -> None:
        """Match a node to earlier visits of its place, and solve the graph if that is due."""
        earlier = self._travel.searchsorted(self._travel[node] - LOOPS.elsewhere_metres)
        before_loss = self._segment.searchsorted(self._segment[node])
        old = np.flatnonzero(self._is_reference[: max(earlier, before_loss)])
        others = self._candidates(node, old)
        if others:
            cloud = self.track.around(self.keys[node], self.track.span_metres)
            cloud = cloud[:: len(cloud) // LOOPS.max_points + 1].copy()
            if len(cloud) >= LOOPS.min_points:
                for other in others:
                    self._match_nodes(node, other, cloud)
        if node >= self._optimise_at:
            self._optimise(node)

    def _optimise(self, node: int) -> None:
        """Optimise the poses of all nodes up to `node` by least squares over the edges so far.

        The best estimates become the optimum, and the others are drawn afresh around it.
        """
        if self._edges:
            estimates = self._estimates[: node + 1]
            best, errors = solve(estimates[:, 0], self._edges, self._random, LOOPS.samples)
            estimates[:] = best[:, np.newaxis]
            estimates[:, 1:] += errors
        self._optimise_at, self._optimised_at = math.inf, node

    def _candidates(self, node: int, old: Ints) -> list[int]:
        """Return up to two earlier nodes to which `node` should be matched.

        They are chosen from those of the node numbers `old` that lie near `node`: the nearest sure
        one, and then the nearest unsure one. A node is sure if the estimates agree, to within
        `LOOPS.sure_metres`, on where it lies as seen from `node`.
        """
        own = self._estimates[node]
        distances = np.hypot(*(self._estimates[old, 0, :2] - own[0, :2]).T)
        count = min(np.count_nonzero(distances < LOOPS.max_search_metres), LOOPS.candidates)
        old = old[distances.argsort()[:count]]

        # Which is nearest depends on the estimate, so the nodes take the estimates in turn.
        sample = node % LOOPS.samples
        distances = np.hypot(*(self._estimates[old, sample, :2] - own[sample, :2]).T)
        is_near = distances < LOOPS.nearby_metres
        near = old[is_near][distances[is_near].argsort(kind="stable")]
        if not len(near):
            return []

        seen = relative(own, self._estimates[near])
        misses = (seen - seen[:, :1])[..., :2]
        variances = np.einsum("nsk,nsk->n", misses, misses) / len(own)
        is_sure = variances < LOOPS.sure_metres**2
        return [*near[is_sure][:1].tolist(), *near[~is_sure][:1].tolist()]

    def _match_nodes(self, node: int, other: int, cloud: Floats) -> None:
        """Match the `cloud` of `node` to the earlier node `other`, and join the two if it fits.

        `cloud` is in the frame of `node`. A match becomes an edge of the graph. If it was searched
        for widely, or moves the node far, it also schedules the next optimisation.
        """
        seen = relative(self._estimates[other], self._estimates[node])
        spread = np.sqrt(_scatter(seen).diagonal())
        metres = math.hypot(spread[0], spread[1])
        reference = self._reference(other)
        is_sure = metres < LOOPS.sure_metres

        # Match from the best estimate if that is sure. Otherwise, search as widely as they scatter.
        found = match(cloud, reference, seen[0], spread + 0.2) if is_sure else None
        if not (found and found.fit >= LOOPS.min_fit and same(found.pose, seen[0])):
            was_lost = self._segment[node] != self._segment[other]
            radians = min(0.1 + 3 * spread[2], math.pi if was_lost else LOOPS.max_search_radians)
            reach = min(1 + 3 * metres, LOOPS.max_search_metres)
            matches = search(cloud, reference, seen[0], reach, radians, LOOPS.voters)
            found = self._confirmed(node, other, matches)
            if found and _mahalanobis_distance(seen, found.pose) > LOOPS.outlier_deviations:
                self.has_outliers = True
                if self._drop_outliers:
                    found = None
        if not found:
            return

        # Tie the two nodes together.
        error = LOOP_ERROR * self.track.span_metres**2
        information = np.linalg.solve(IDENTITY + found.information @ error, found.information)
        self._add_edge(Edge(other, node, found.pose, information, True))
        is_close = math.hypot(found.pose[0], found.pose[1]) < LOOPS.node_step_metres
        if found.firm and is_close and found.fit > LOOPS.repeating_fit:
            self._is_reference[node] = False
        if not is_sure or math.dist(found.pose[:2], seen[0, :2]) > PARTNER_METRES / 2:
            # Solving takes longer as the graph grows, so it is done ever more rarely.
            self._optimise_at = min(self._optimise_at, self._optimised_at + node // 30)

    def _confirmed(self, node: int, other: int, matches: list[Match]) -> Match | None:
        """Return the best of a search's matches, if it has no rival and a recent node agrees.

        The `matches` place `node` in the frame of the node `other`, and the best comes first.

        A rival is another match that fits almost as well. The result is None if the best is poor,
        not firm or rivalled. It is also None if no recent node agrees yet, and the match is then
        remembered, so that it can confirm a later one.
        """
        best, *rivals = matches
        is_rivalled = any(rival.fit > LOOPS.rival_fit_share * best.fit for rival in rivals)
        if best.fit < LOOPS.min_fit or not best.firm or is_rivalled:
            return None
        pose = compose(self._estimates[other, 0], best.pose)
        tracked = self.track.poses
        oldest = node - LOOPS.confirming_nodes
        self._unconfirmed = [each for each in self._unconfirmed if each[0] >= oldest]
        for before, then in self._unconfirmed:
            since = relative(tracked[self.keys[before]], tracked[self.keys[node]])
            if before < node and same(compose(then, since), pose):
                self._unconfirmed = []
                return best
        self._unconfirmed.append((node, pose))
        return None

    def _add_edge(self, edge: Edge) -> None:
        """Keep an edge, and move the estimates of its newer node as a Kalman filter would."""
        self._edges.append(edge)
        seen = relative(self._estimates[edge.first], self._estimates[edge.second])
        misses = relative(seen, edge.pose)
        # A confirmed match may lie far outside the scatter, if the track has slipped unnoticed.
        prior = _scatter(seen) + 1e-8 * IDENTITY
        if edge.information[0, 0] and not same(edge.pose, seen[0]):
            prior += IDENTITY
        covariance = np.linalg.inv(np.linalg.inv(prior) + edge.information)
        gain = covariance @ edge.information
        moves = misses @ gain.T + self._sample_errors(gain @ covariance + 1e-10 * IDENTITY)
        self._estimates[edge.second] = compose(self._estimates[edge.second], moves)

    def _sample_errors(self, covariance: Floats) -> Floats:
        """Return (1 + samples, 3) random pose errors, normal with the (3, 3) `covariance`.

        The first row, which belongs to the best estimate, is zero.
        """
        values, vectors = np.linalg.eigh(covariance)
        errors = self._random.standard_normal((1 + LOOPS.samples, 3)) * np.sqrt(np.abs(values))
        errors[0] = 0
        return np.asarray(errors @ vectors.T)


def _scatter(estimates: Floats) -> Floats:
    """Return the (3, 3) covariance of one pose's `estimates` about the first, in that one's frame.

    `estimates` is (1 + samples, 3), with the best first.
    """
    errors = relative(estimates[0], estimates[1:])
    return errors.T @ errors / LOOPS.samples


def _mahalanobis_distance(estimates: Floats, pose: Floats) -> float:
    """Return the Mahalanobis distance of `pose` from the first estimate, by the others' scatter.

    `estimates` is (1 + samples, 3), and the result is in standard deviations.
    """
    miss = relative(estimates[0], pose)
    return math.sqrt(miss @ np.linalg.solve(_scatter(estimates) + LEAST_SCATTER, miss))


def _propagated_covariance(poses: Floats, covariances: Floats) -> Floats:
    """Return the (3, 3) covariance that a chain of uncertain steps adds up to at its last pose.

    `poses`, (steps, 3), are where the steps end. `covariances`, (steps, 3, 3), are the steps' own,
    each in the frame of its pose. The result is in the frame of the last pose.
    """
    x, y, turn = relative(poses[-1], poses).T
    cos, sin, zero = np.cos(turn), np.sin(turn), np.zeros(len(poses))
    carried = np.array([[cos, -sin, y], [sin, cos, -x], [zero, zero, zero + 1]])
    return np.asarray(np.einsum("ijn,njk,lkn->il", carried, covariances, carried))
