"""The leader's side: from the samples of its drive to the legs of a route, and to a sentence."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore.learners.base import Agent
from lexcore.navigation import views
from lexcore.navigation.legs import COURSES, EIGHTH, MIN_STRIDES, STRIDE, cut, imagine
from lexcore.navigation.local_map import CELL, LocalMap, OccupancyGrid, Pose, Rig, to_wall
from lexcore.navigation.phrases import OVERRUN, SPACING, Prices, misfits, phrases_for
from lexcore.navigation.sentences import SLIGHT, Instruction, MetricInstruction

Sample = tuple[Pose, Floats32]
"""A robot's odometry, and its ranges."""
SAME_PLACE = 0.7
"""Metres. Where a drive comes back so near to itself, what lay between is left out."""
ALIKE, UNLIKE = Prices(word=0.03), Prices(word=0.008, lone_word=0.05)
"""For a hearer with the speaker's body, and one that may see a place otherwise than rehearsed."""


class Leg(NamedTuple):
    """A stretch on one course, with the views that the speaker expects a hearer to have there."""

    turn: float
    """Eighths of a circle to the left, before it."""
    steps: int = 0
    """Its length, in views. Without any, it is only a turn."""
    views: Floats32 = np.empty((3, 0, views.SIZE), np.float32)
    """(3, views, size): on the leg and to either side, from its start to just beyond its end."""
    rows: Ints = np.empty(0, np.int64)
    """(views,): the number of the sample that the speaker took nearest to each."""


class Utterance(NamedTuple):
    sentence: list[Instruction]
    rows: list[int]
    """For each landmark, the sample at which the speaker passed it. This is not told."""


class _Playback:
    """The speaker's grid, drawn again sample by sample: a hearer has not seen what lies ahead."""

    def __init__(self, rig: Rig, samples: list[Sample]) -> None:
        self._grid, self._samples, self._drawn = OccupancyGrid(rig), samples, 0

    def views(self, places: Floats, rows: Ints, course: float) -> Floats32:
        """(3, steps, size) at `places`, (steps, 3, 2), each with the samples up to its row."""
        seen = np.empty((3, len(places), views.SIZE), np.float32)
        for step, row in enumerate(rows.tolist()):
            for pose, ranges in self._samples[self._drawn : row + 1]:
                self._grid.draw(pose, ranges)
            self._drawn = max(self._drawn, row + 1)
            for robot, (x, y) in enumerate(places[step].tolist()):
                seen[robot, step] = views.view_at(self._grid.cells, x, y, course)
        return seen


def route_of(rig: Rig, samples: Iterable[Sample]) -> list[Leg]:
    """The legs of a drive that began with a turn on the spot. There are none if it got nowhere."""
    own, drawn, numbers = LocalMap(rig), [], []
    for number, (odometry, ranges) in enumerate(samples):
        if own.sense(odometry, ranges):
            drawn.append((own.pose, ranges))
            numbers.append(number)
    if not drawn:
        return []
    walls, cells = own.compass.settle(), own.grid.cells
    path, rows = path_of(np.array([pose[:2] for pose, _ in drawn]), cells)
    if len(path) <= MIN_STRIDES or not (segments := cut(cells, path, walls)):
        return []
    # Turns count from the heading at the start, and first lead square to the walls.
    legs, playback, facing = [], _Playback(rig, drawn), -round(walls / EIGHTH)
    if slight := round((walls / EIGHTH + facing) / SLIGHT):
        legs.append(Leg(math.copysign(SLIGHT, slight)))
    if segments[0].eighths % 2:
        legs.append(Leg((segments[0].eighths - 1 - facing) % COURSES))
        facing = segments[0].eighths - 1
    for segment in segments:
        course, steps = walls + segment.eighths * EIGHTH, round(segment.metres / views.STEP)
        places, points = imagine(cells, path, segment, course, steps + OVERRUN, views.STEP)
        seen, turn = playback.views(places, rows[points], course), segment.eighths - facing
        legs.append(Leg(turn % COURSES, steps, seen, np.take(numbers, rows[points])))
        facing = segment.eighths
    return legs


def tell(agent: Agent, route: Sequence[Leg], rigs: tuple[Rig, Rig]) -> Utterance:
    """`rigs` are its own and the hearer's."""
    own, hearer = rigs
    prices = ALIKE if (len(own.beams), own.cone) == (len(hearer.beams), hearer.cone) else UNLIKE
    utterance = Utterance([], [])
    for turn, steps, seen, rows in route:
        if not steps:
            utterance.sentence.append(Instruction(turn))
            continue
        rehearsed = misfits(agent, seen.reshape(-1, views.SIZE)).reshape(*seen.shape[:2], -1)
        for n, (landmarks, end, _) in enumerate(phrases_for(rehearsed, steps, prices)):
            utterance.sentence.append(Instruction(0 if n else turn, landmarks))
            places = end - OVERRUN - SPACING * np.arange(len(landmarks))[::-1]
            utterance.rows.extend(rows[np.maximum(places, 0)].tolist())
    return utterance


def distances(route: Sequence[Leg]) -> list[MetricInstruction]:
    """The route as it is told without landmarks."""
    return [MetricInstruction(leg.turn, leg.steps) for leg in route]


def path_of(places: Floats, cells: Array) -> tuple[Floats, Ints]:
    """Points a stride apart along a drive, less its detours, and which of `places` each is at."""
    travel = np.append(0, np.cumsum(np.hypot(*np.diff(places, axis=0).T)))
    marks = np.append(np.arange(0, travel[-1], STRIDE), travel[-1])
    points: Array = np.column_stack([np.interp(marks, travel, places[:, n]) for n in (0, 1)])
    kept = [0]
    while (here := kept[-1]) < len(points) - 1:
        later = int(np.flatnonzero(np.hypot(*(points[here:] - points[here]).T) < SAME_PLACE)[-1])
        detour = later * STRIDE > 3 * SAME_PLACE and _in_sight(cells, *points[[here, here + later]])
        kept.append(here + (later if detour else 1))
    return points[kept], np.searchsorted(travel, marks[kept] + views.STEP, "right") - 1


def _in_sight(cells: Array, place: Floats, other: Floats) -> bool:
    bearing, steps = math.atan2(*(other - place)[::-1]), round(math.dist(place, other) / CELL)
    return to_wall(cells, place[0], place[1], math.cos(bearing), math.sin(bearing), steps) == steps
