"""A drive from one random goal to the next, near the middle of the corridors.

Each waypoint has a disc of slack in which the robot touches nothing. The robot aims at a waypoint
only once it is inside that disc, and moves only towards it, so it cannot hit a wall.

A `plan` is a building's grid of floor and wall. A `floor` is a finer raster of it, with the pixels
that the robot can reach and each one's *slack*: the metres by which the robot could stray from it.
Reachable pixels are numbered, and are otherwise given as (i, j). A pose is x and y in metres, and a
heading in radians.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage, sparse, spatial

from lexcore._ext.robots.body import TURNING_RADIUS
from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel
from lexcore.errors import LexcoreError
from lexcore.sim.body import RADIUS
from lexcore.sim.floor import Floor, floor_of
from lexcore.sim.plans import FloorPlan

LOOK_AHEAD = 0.7
"""The most metres ahead at which the robot aims."""
SWAY = 0.2
"""The most metres, in x and in y, by which a waypoint wanders off the path."""
GOALS = 48
"""The most places that a tour drives between."""
ROOMY = 0.3
"""Metres of slack at either end of a route."""
CUT_CORNERS = 0.4
"""Metres by which a drive may fall short of its planned path."""
TRIES = 40


def tour(
    plan: FloorPlan, metres: float, step: float, random: np.random.Generator, radius: float = RADIUS
) -> tuple[Floats, Floats]:
    """Plan a drive `metres` long, and return its starting pose and its moves, (steps, 2).

    Each move is metres forward, at most `step`, and radians turned. `radius` is the robot's.
    """
    floor = floor_of(plan, radius)
    pose = np.append(floor.place(floor.start), random.uniform(-np.pi, np.pi))
    start, moves, driven = pose.copy(), [], 0.0
    legs = _legs(floor, random, plan.name)
    with progress.shown() as bar:
        while driven < metres:
            bar("tour", driven, metres)
            moves.append(_follow(pose, *_swayed(floor, next(legs), random), step))
            driven += moves[-1][:, 0].sum()
    steps = np.concatenate(moves)
    return start, steps[: np.searchsorted(np.cumsum(steps[:, 0]), metres) + 1]


class RoutePlanner:
    """Drives between two random places on a plan, each by the best way."""

    def __init__(self, plan: FloorPlan, radius: float = RADIUS) -> None:
        self.plan, self.radius, self._floor = plan, radius, floor_of(plan, radius)
        self._pixels, _, slack, graph = _network(self._floor)
        self._graph = (graph + graph.T).tocsr()
        self._roomy = np.flatnonzero(slack >= min(ROOMY, slack.max()))

    @functools.cached_property
    def longest_route(self) -> float:
        """Roughly the metres of the longest of the best ways from one roomy place to another."""
        start = self._roomy[0]
        for _ in range(2):  # The place furthest from any place is one end of it.
            costs, before = sparse.csgraph.dijkstra(
                self._graph, True, start, return_predecessors=True
            )
            start, end = self._roomy[costs[self._roomy].argmax()], start
        steps = np.diff(self._pixels[_path(before, end, start)], axis=0)
        return float(np.hypot(*steps.T).sum()) * self._floor.pixel

    def place(self, random: np.random.Generator) -> Floats:
        """Draw a place with room around it: x and y, in metres."""
        return self._floor.place(self._pixels[random.choice(self._roomy)])

    def draw(
        self, shortest: float, longest: float, step: float, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Draw a route of `shortest` to `longest` metres, and return its first pose and moves.

        The pose faces along the way. The moves are (steps, 2): metres forward, at most `step`, and
        radians turned.

        It is an error if no such route is found.
        """
        for start in random.choice(self._roomy, TRIES):
            _, before = sparse.csgraph.dijkstra(self._graph, True, start, return_predecessors=True)
            for goal in random.choice(self._roomy, TRIES):
                path = _path(before, start, goal)
                if not shortest / 1.5 < len(path) * self._floor.pixel < 1.2 * longest:
                    continue
                waypoints, slack = _swayed(self._floor, self._pixels[path], random)
                east, north = waypoints[min(10, len(path) - 1)] - waypoints[0]
                pose = np.append(waypoints[0], math.atan2(north, east))
                moves = _follow(pose.copy(), waypoints, slack, step)
                if shortest + CUT_CORNERS <= moves[:, 0].sum() <= longest:
                    return pose, moves
        raise LexcoreError(
            f"{self.plan.name} has too few routes of {shortest:g} to {longest:g} m: "
            f"its longest is about {self.longest_route:.0f} m, so lower shortest"
        )


def _network(floor: Floor) -> tuple[Ints, Ints, Floats, "sparse.csr_array[np.float64]"]:
    """The reachable pixels, a raster of their numbers, their slack, and the links between them.

    The pixels are (pixels, 2), and the raster has -1 elsewhere. The links are a sparse matrix of
    the costs between neighbours, which are higher where there is little slack.
    """
    pixels = np.argwhere(floor.reachable)
    numbers = np.full(floor.reachable.shape, -1, np.int32)
    numbers[floor.reachable] = np.arange(len(pixels))
    slack = floor.slack[floor.reachable]
    return pixels, numbers, slack, _graph(pixels, numbers, 1 + 1 / slack**2)


def _legs(floor: Floor, random: np.random.Generator, name: str) -> Iterator[Ints]:
    """Yield the pixels, (pixels, 2), from each goal to the next. Errors call the plan `name`."""
    pixels, numbers, slack, graph = _network(floor)
    crests = ndimage.maximum_filter(floor.slack, 7)[floor.reachable] <= slack + floor.pixel / 2
    # A square hall has only one crest, so some goals lie anywhere.
    anywhere = random.choice(len(pixels), GOALS // 4, p=slack / slack.sum())
    goals = np.append(anywhere, random.permutation(np.flatnonzero(crests)))[:GOALS]
    neglect = np.ones(len(goals))

    @functools.cache
    def ways_from(start: int) -> tuple[Floats, Ints]:
        """Return the cost from pixel `start` to each goal, and each pixel's predecessor."""
        costs, before = sparse.csgraph.dijkstra(graph, False, [start], return_predecessors=True)
        return costs[0, goals], before[0]

    def metres_to_goals(path: Ints) -> Floats:
        """Return how near the pixels with these numbers come to each goal."""
        return np.asarray(spatial.distance.cdist(pixels[path], pixels[goals]).min(0) * floor.pixel)

    here = numbers[floor.start]
    while True:
        away = metres_to_goals(np.array([here])) > LOOK_AHEAD
        if not away.any():
            raise LexcoreError(f"{name} has too little room for a drive: draw a longer corridor")
        # A near goal that has not been passed for long lies ahead, so the robot rounds the loops.
        costs, before = ways_from(here)
        appeal = away * neglect * random.uniform(0.5, 1, len(goals)) / np.sqrt(costs + 1)
        path = _path(before, here, goals[appeal.argmax()])
        here = path[-1]
        neglect = np.where(metres_to_goals(np.array(path)) < 1, 1, neglect + len(path))
        yield pixels[path]


def _path(before: Ints, start: int, goal: int) -> list[int]:
    """Return the numbers of the pixels on the best way from `start` to `goal`.

    `before` has each pixel's predecessor on the best way from `start`.
    """
    path = [goal]
    while path[-1] != start:
        path.append(before[path[-1]])
    return path[::-1]


def _graph(pixels: Ints, numbers: Ints, cost: Floats) -> "sparse.csr_array[np.float64]":
    """Return the links between neighbouring pixels, weighted by length and by their `cost`.

    `pixels` is (pixels, 2) and `cost` (pixels,). `numbers` is a raster of their numbers, with -1
    elsewhere. Each link is listed in one direction.
    """
    links = []
    for offset in ((1, 0), (0, 1), (1, 1), (1, -1)):
        neighbours = numbers[tuple((pixels + offset).T)]
        first = np.flatnonzero(neighbours >= 0).astype(np.int32)
        second = neighbours[first]
        links.append(((cost[first] + cost[second]) * math.hypot(*offset), first, second))
    weights, first, second = map(np.concatenate, zip(*links, strict=True))
    return sparse.csr_array((weights, (first, second)), shape=(len(pixels), len(pixels)))


def _swayed(floor: Floor, pixels: Ints, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Waypoints that wander slowly about the path, and the slack that is left at each.

    The path's `pixels` and the waypoints are (points, 2). Waypoints and slack are in metres.
    """
    slack = floor.slack[tuple(pixels.T)]
    along = np.arange(len(pixels))[:, np.newaxis] * floor.pixel
    waves = np.sin(along * random.uniform(0.3, 1.2, 2) + random.uniform(0, 2 * np.pi, 2))
    sway = waves * np.minimum((slack - floor.min_slack) / 3, SWAY)[:, np.newaxis]
    return floor.place(pixels) + sway, slack - np.hypot(*sway.T)


@kernel()
def _follow(pose: Floats, waypoints: Floats, slack: Floats, step: float) -> Floats:
    """Drive `pose` through the `waypoints` in place, and return the moves, (steps, 2).

    Each move is metres forward, 0 or `step`, and radians turned. `waypoints` is (points, 2), and
    `slack` has the metres of free floor around each.
    """
    moves: list[tuple[float, float]] = []
    aim, last = 0, len(waypoints) - 1
    while True:
        # Aim as far along the path as the slack allows.
        east, north = waypoints[aim, 0] - pose[0], waypoints[aim, 1] - pose[1]
        arrived = math.hypot(east, north) < 2 * step
        if aim < last:
            onward = math.hypot(waypoints[aim + 1, 0] - pose[0], waypoints[aim + 1, 1] - pose[1])
            if arrived or onward < min(slack[aim + 1], LOOK_AHEAD):
                aim += 1
                continue
        elif arrived:
            return np.array(moves).reshape(-1, 2)
        # Turn toward that waypoint, and drive once it is roughly ahead.
        error = (math.atan2(north, east) - pose[2] + math.pi) % (2 * math.pi) - math.pi
        forward = step if abs(error) < 0.7 else 0.0
        turn = min(max(2 * error, -1.0), 1.0) * step / TURNING_RADIUS
        chord = forward * np.sinc(turn / (2 * math.pi))
        pose[0] += chord * math.cos(pose[2] + turn / 2)
        pose[1] += chord * math.sin(pose[2] + turn / 2)
        pose[2] += turn
        moves.append((forward, turn))
