"""A drive from one random goal to the next, near the middle of the corridors.

Each waypoint has a disc of slack in which the robot touches nothing. The robot aims at a waypoint
only once it is inside that disc, and moves only towards it, so it cannot hit a wall.

A `plan` is a building's grid of floor and wall. A `floor` is a finer raster of it, with the pixels
that the robot can reach and each one's *slack*: the metres by which the robot could stray from it.
Reachable pixels are numbered, and are otherwise given as (i, j). A pose is x and y in metres, and a
heading in radians. `random` is the generator from which all chance is drawn.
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

LOOK_AHEAD_METRES = 0.7
"""The most metres ahead at which the robot aims."""
MAX_SWAY_METRES = 0.2
"""The most metres, in x and in y, by which a waypoint wanders off the path."""
MAX_GOALS = 48
"""The most places that a tour drives between."""
END_SLACK_METRES = 0.3
"""A place is *roomy*, and so may begin or end a route, if it has this much slack."""
CUT_CORNERS_METRES = 0.4
"""Metres by which a drive may fall short of its planned path."""
TRIES = 40
"""So many starts are tried for a route, and so many goals for each start."""


def tour(
    plan: FloorPlan, metres: float, step: float, random: np.random.Generator, radius: float = RADIUS
) -> tuple[Floats, Floats]:
    """Plan a drive `metres` long, and return its starting pose and its moves, (steps, 2).

    Each move is metres forward, at most `step`, and radians turned. `radius` is the robot's.
    """
    floor = floor_of(plan, radius)
    pose = np.append(floor.place(floor.start), random.uniform(-np.pi, np.pi))
    start, moves, driven = pose.copy(), [], 0.0
    legs = _paths_between_goals(floor, random, plan.name)
    with progress.shown() as bar:
        while driven < metres:
            bar("tour", driven, metres)
            moves.append(_follow(pose, *_waypoints(floor, next(legs), random), step))
            driven += moves[-1][:, 0].sum()
    steps = np.concatenate(moves)
    return start, steps[: np.searchsorted(np.cumsum(steps[:, 0]), metres) + 1]


class RoutePlanner:
    """Drives between two random places on a plan, each by the best way.

    The best way is short, and keeps away from walls. `radius` is the robot's, in metres.
    """

    def __init__(self, plan: FloorPlan, radius: float = RADIUS) -> None:
        self.plan, self.radius, self._floor = plan, radius, floor_of(plan, radius)
        self._pixels, _, slack, graph = _pixel_graph(self._floor)
        self._graph = (graph + graph.T).tocsr()
        self._roomy = np.flatnonzero(slack >= min(END_SLACK_METRES, slack.max()))

    @functools.cached_property
    def longest_route(self) -> float:
        """The length in metres, roughly, of the longest route that this plan offers."""
        start = self._roomy[0]
        for _ in range(2):  # The place furthest from any place is one end of it.
            costs, predecessors = sparse.csgraph.dijkstra(
                self._graph, True, start, return_predecessors=True
            )
            start, end = self._roomy[costs[self._roomy].argmax()], start
        steps = np.diff(self._pixels[_path(predecessors, end, start)], axis=0)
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
            _, predecessors = sparse.csgraph.dijkstra(
                self._graph, True, start, return_predecessors=True
            )
            for goal in random.choice(self._roomy, TRIES):
                path = _path(predecessors, start, goal)
                if not shortest / 1.5 < len(path) * self._floor.pixel < 1.2 * longest:
                    continue
                waypoints, slack = _waypoints(self._floor, self._pixels[path], random)
                east, north = waypoints[min(10, len(path) - 1)] - waypoints[0]
                pose = np.append(waypoints[0], math.atan2(north, east))
                moves = _follow(pose.copy(), waypoints, slack, step)
                if shortest + CUT_CORNERS_METRES <= moves[:, 0].sum() <= longest:
                    return pose, moves
        raise LexcoreError(
            f"{self.plan.name} has too few routes of {shortest:g} to {longest:g} m: "
            f"its longest is about {self.longest_route:.0f} m, so lower shortest"
        )


def _pixel_graph(floor: Floor) -> tuple[Ints, Ints, Floats, "sparse.csr_array[np.float64]"]:
    """Return the graph on which ways over a `floor` are planned, in four parts.

    1. The reachable pixels, (pixels, 2).
    2. A raster of their numbers, with -1 elsewhere.
    3. Their slack, (pixels,), in metres.
    4. A sparse matrix of the costs between neighbours, which are higher where slack is small.
    """
    pixels = np.argwhere(floor.reachable)
    numbers = np.full(floor.reachable.shape, -1, np.int32)
    numbers[floor.reachable] = np.arange(len(pixels))
    slack = floor.slack[floor.reachable]
    return pixels, numbers, slack, _graph(pixels, numbers, 1 + 1 / slack**2)


def _paths_between_goals(floor: Floor, random: np.random.Generator, name: str) -> Iterator[Ints]:
    """Yield, without end, the path from each goal of a tour to the next, as (pixels, 2).

    Goals lie mostly along the middles of corridors. The next is one that is near, and has not been
    passed for long. If the `floor` is too small for a drive, the error calls its plan `name`.
    """
    pixels, numbers, slack, graph = _pixel_graph(floor)
    ridges = ndimage.maximum_filter(floor.slack, 7)[floor.reachable] <= slack + floor.pixel / 2
    # A square hall has only one ridge, so some goals lie anywhere.
    anywhere = random.choice(len(pixels), MAX_GOALS // 4, p=slack / slack.sum())
    goals = np.append(anywhere, random.permutation(np.flatnonzero(ridges)))[:MAX_GOALS]
    neglect = np.ones(len(goals))

    @functools.cache
    def ways_from(start: int) -> tuple[Floats, Ints]:
        """Return the cost from pixel `start` to each goal, and each pixel's predecessor."""
        costs, predecessors = sparse.csgraph.dijkstra(
            graph, False, [start], return_predecessors=True
        )
        return costs[0, goals], predecessors[0]

    def metres_to_goals(path: Ints) -> Floats:
        """Return the least metres from a `path` of pixels' numbers to each goal, (goals,)."""
        return np.asarray(spatial.distance.cdist(pixels[path], pixels[goals]).min(0) * floor.pixel)

    here = numbers[floor.start]
    while True:
        away = metres_to_goals(np.array([here])) > LOOK_AHEAD_METRES
        if not away.any():
            raise LexcoreError(f"{name} has too little room for a drive: draw a longer corridor")
        # A near goal that has not been passed for long lies ahead, so the robot rounds the loops.
        costs, predecessors = ways_from(here)
        appeal = away * neglect * random.uniform(0.5, 1, len(goals)) / np.sqrt(costs + 1)
        path = _path(predecessors, here, goals[appeal.argmax()])
        here = path[-1]
        neglect = np.where(metres_to_goals(np.array(path)) < 1, 1, neglect + len(path))
        yield pixels[path]


def _path(predecessors: Ints, start: int, goal: int) -> list[int]:
    """Return the numbers of the pixels on the best way from `start` to `goal`.

    `predecessors` has each pixel's predecessor on the best way from `start`.
    """
    path = [goal]
    while path[-1] != start:
        path.append(predecessors[path[-1]])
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


def _waypoints(floor: Floor, pixels: Ints, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Return waypoints that wander slowly about a path, and the slack that is left at each.

    The path's `pixels` are (points, 2). The waypoints are (points, 2) and the slack (points,), both
    in metres. The wandering is a sine wave in x and another in y.
    """
    slack = floor.slack[tuple(pixels.T)]
    along = np.arange(len(pixels))[:, np.newaxis] * floor.pixel
    waves = np.sin(along * random.uniform(0.3, 1.2, 2) + random.uniform(0, 2 * np.pi, 2))
    sway = waves * np.minimum((slack - floor.min_slack) / 3, MAX_SWAY_METRES)[:, np.newaxis]
    return floor.place(pixels) + sway, slack - np.hypot(*sway.T)


@kernel()
def _follow(pose: Floats, waypoints: Floats, slack: Floats, step: float) -> Floats:
    """Steer a robot through the `waypoints`, and return its moves, (steps, 2).

    It starts at `pose`, (3,), which is changed in place to its last pose. Each move is metres
    forward, 0 or `step`, and radians turned. `waypoints` is (points, 2) metres, and `slack` has the
    metres of free floor around each.
    """
    moves: list[tuple[float, float]] = []
    aim, last = 0, len(waypoints) - 1
    while True:
        # Aim as far along the path as the slack allows.
        east, north = waypoints[aim, 0] - pose[0], waypoints[aim, 1] - pose[1]
        arrived = math.hypot(east, north) < 2 * step
        if aim < last:
            onward = math.hypot(waypoints[aim + 1, 0] - pose[0], waypoints[aim + 1, 1] - pose[1])
            if arrived or onward < min(slack[aim + 1], LOOK_AHEAD_METRES):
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
