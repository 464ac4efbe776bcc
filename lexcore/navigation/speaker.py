"""The leader's side: from the samples of its drive to the legs of a route, and to a sentence."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore.learners.base import Agent
from lexcore.navigation import views
from lexcore.navigation.compass import DENSE
from lexcore.navigation.legs import COURSES, EIGHTH, MIN_STRIDES, STRIDE, cut, imagine
from lexcore.navigation.phrases import LEAD, SPACING, misfits, phrases_for
from lexcore.navigation.sentences import Leg, Paces
from lexcore.navigation.surroundings import CELL, FloorGrid, Pose, Rig, Surroundings, to_wall

Sample = tuple[Pose, Floats32]
"""A robot's odometry, and its ranges."""
SAME_PLACE = 0.7
"""Metres. Where a drive comes back so near to itself, what lay between is left out."""
WORD_PRICE, CAREFUL_PRICE = 0.03, 0.008
"""The risk that a word must take away. Where a robot has few beams, less is left to chance."""


class Recalled(NamedTuple):
    """A leg, as the speaker imagines it."""

    turn: int
    steps: int
    views: Floats32
    """(3, views, size): on the leg and to either side, from its start to just beyond its end."""
    rows: Ints
    """(views,): the number of the sample that the speaker took nearest to each."""


class Telling(NamedTuple):
    sentence: list[Leg]
    rows: list[int]
    """For each landmark, the sample at which the speaker passed it. This is not told."""


def recall(rig: Rig, samples: Iterable[Sample]) -> list[Recalled]:
    """The legs of a drive that began with a turn on the spot. There are none if it got nowhere."""
    around, drawn, numbers = Surroundings(rig), [], []
    for number, (odometry, ranges) in enumerate(samples):
        if around.sense(odometry, ranges):
            drawn.append((around.pose, ranges))
            numbers.append(number)
    if not drawn:
        return []
    walls, cells = around.compass.settle(), around.grid.cells
    way, rows = way_of(np.array([pose[:2] for pose, _ in drawn]), cells)
    if len(way) <= MIN_STRIDES:
        return []
    legs, grid, shown, facing = [], FloorGrid(rig), 0, None
    for x, y, eighths, metres, near in cut(cells, way, walls).tolist():
        course, steps = walls + eighths * EIGHTH, round(metres / views.STEP)
        places, points = np.empty((steps + LEAD, 3, 2)), np.empty(steps + LEAD, np.int64)
        imagine(cells, way, int(near), x, y, course, views.STEP, places, points)
        # A hearer will not have seen what lies further on, so the grid is drawn again step by step.
        seen = np.empty((3, len(places), views.SIZE), np.float32)
        for step, row in enumerate(rows[points].tolist()):
            for pose, ranges in drawn[shown : row + 1]:
                grid.draw(pose, ranges)
            shown = max(shown, row + 1)
            for robot, (at_x, at_y) in enumerate(places[step].tolist()):
                seen[robot, step] = views.view_at(grid.cells, at_x, at_y, course)
        beside = np.take(numbers, rows[points])
        if facing is None:
            facing = int(eighths) // 2 * 2
            turn = round(walls / EIGHTH + facing) % COURSES
            if facing != eighths:
                legs.append(Recalled(turn, 0, seen[:, :0], beside[:0]))
            else:
                facing -= turn
        legs.append(Recalled((int(eighths) - facing) % COURSES, steps, seen, beside))
        facing = int(eighths)
    return legs


def tell(agent: Agent, route: list[Recalled], rigs: tuple[Rig, Rig]) -> Telling:
    """`rigs` are its own and the hearer's."""
    price = WORD_PRICE if min(len(rig.beams) for rig in rigs) >= DENSE else CAREFUL_PRICE
    telling = Telling([], [])
    for turn, steps, seen, rows in route:
        if not steps:
            telling.sentence.append(Leg(turn))
            continue
        rehearsed = misfits(agent, seen.reshape(-1, views.SIZE)).reshape(*seen.shape[:2], -1)
        for n, (landmarks, end, _) in enumerate(phrases_for(rehearsed, steps, price)):
            telling.sentence.append(Leg(0 if n else turn, landmarks))
            places = end - LEAD - SPACING * np.arange(len(landmarks))[::-1]
            telling.rows.extend(rows[np.maximum(places, 0)].tolist())
    return telling


def paces(route: list[Recalled]) -> list[Paces]:
    return [Paces(leg.turn, leg.steps) for leg in route]


def way_of(places: Floats, cells: Array) -> tuple[Floats, Ints]:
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
