"""The leader's side: from the observations of its drive to the legs of a route, and a sentence.

A stride is 0.2 m. A *view* is a vector that describes the floor around a place, and a `lexicon`
says how well each landmark word fits one. An *observation* has a time, the pose by the wheels, and
each beam's range. A `RobotSpec` gives a robot's size and sensor, and a `Calibration` its wheels'
errors. A `Segment` is a leg's start, course and length on the leader's grid. A `Rehearsal` finds
the words for one leg, and their *risk*: roughly the chance that they end it in a wrong place.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore.navigation import views
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.grid import least_clearance
from lexcore.navigation.imagination import FEW_BEAMS_LAG, Imagination, ImaginedBeams, Playback
from lexcore.navigation.lanes import STRIDE, least_for_lane
from lexcore.navigation.legs import (
    COURSES,
    FEW_BEAMS_SLANT_COST,
    MIN_STRIDES,
    SLANT_COST,
    Prices,
    Segment,
    cut,
    imagine,
)
from lexcore.navigation.lexicon import Lexicon
from lexcore.navigation.local_map import LocalMap
from lexcore.navigation.phrases import places_back
from lexcore.navigation.rehearsal import BEYOND, Rehearsal
from lexcore.navigation.sentences import EIGHTH, SLIGHT, Instruction, MetricInstruction, tokens
from lexcore.robot import Observation, RobotSpec

SAME_PLACE = 0.7
"""Metres. Where a drive comes back so near to itself, what lay between is left out."""
SURVEY_STRIDES = 5
"""Between the places of its path around which the leader works out clearances."""
LEG_COSTS = (1.0, 2.0, 4.0, 8.0)
"""The prices of a leg that are tried. The least that leaves room for enough words is used."""
MAX_WORDS = 20
"""In a sentence, unless its turns and one landmark for each are more."""
SPARE_WORDS = 4
"""Words that a route's legs should leave over, beyond a turn and one landmark for each."""
WORD_PRICES = 0.003 * 1.4 ** np.arange(22)
"""The risk that a word must take away to be said. The least that fits the sentence is used."""
GOAL_WEIGHT, GOAL_STRIDES = 3.0, 15.0
"""A wrong goal is so many times as bad as a wrong turn, which the next legs may show up. They
hardly can if they are short, so the weight fades over so many strides before the goal."""
HOPELESS_RISK = 0.85
"""If its words for the goal are as risky as this, the leader ends on a bare "ahead", which
means "and on, but I cannot say how far". The follower then never says "here"."""


class Leg(NamedTuple):
    """A stretch on one course, with the views that the leader expects the follower to have."""

    turn: float
    """Eighths of a circle to the left, before it."""
    strides: int = 0
    """Its length. Without any, it is only a turn."""
    views: Floats32 = np.empty((3, 0, views.SIZE), np.float32)
    """(3, places, size): on the leg and to either side, from its start to just beyond its end."""
    rows: Ints = np.empty(0, np.int64)
    """(places,): the number of the leader's observation that was nearest to each."""


class Route(NamedTuple):
    """What the leader makes of its drive: the legs that a hearer should follow."""

    legs: list[Leg]
    """There are none if the leader got nowhere."""
    calibration: Calibration
    """The leader's, after this drive."""

    @property
    def metres(self) -> float:
        """The length of all legs together."""
        return STRIDE * sum(leg.strides for leg in self.legs)

    @property
    def distances(self) -> list[MetricInstruction]:
        """The route as it is told without landmarks."""
        return [MetricInstruction(leg.turn, leg.strides) for leg in self.legs]


class Utterance(NamedTuple):
    """A sentence, and where the leader was for each of its landmarks."""

    sentence: list[Instruction]
    rows: list[int]
    """For each landmark, the observation at which the leader passed it. This is not told."""


def route_of(
    observations: Iterable[Observation], own: RobotSpec, calibration: Calibration, hearer: RobotSpec
) -> Route:
    """The route of a drive that began with a turn on the spot, as `hearer` would drive it.

    `own` and `calibration` describe the leader, whose `observations` these are. The drive is
    mapped, its detours are left out, and it is cut into straight legs, each with the views that the
    hearer should have there. A drive that got nowhere gives a route without legs.
    """
    assert own.sensor
    assert hearer.sensor
    finds_furniture = own.sensor.is_scanner and hearer.sensor.is_scanner
    local = LocalMap(own.sensor, calibration, finds_furniture)
    drawn = {}  # The keyframes, by the number of their observation.
    for row, observation in enumerate(observations):
        keyframe = local.update(observation)
        if keyframe:
            drawn[row] = keyframe
    if not drawn:
        return Route([], calibration)
    walls = local.settle()
    keyframes = list(drawn.values())
    places = np.array([keyframe.pose[:2] for keyframe in keyframes])
    for x, y in _resampled(places)[0][::SURVEY_STRIDES].tolist():
        local.grid.find_furniture(x, y)
        local.grid.survey(x, y)
    clearance, least = local.grid.wall_clearance, least_for_lane(hearer.radius)
    path, keys = path_of(places, clearance)
    slant_cost = SLANT_COST if finds_furniture else FEW_BEAMS_SLANT_COST
    if len(path) <= MIN_STRIDES:
        return Route([], local.odometry.calibration)
    for leg_cost in LEG_COSTS:
        segments = cut(clearance, least, path, walls, Prices(leg_cost, slant_cost))
        legs, facing = _opening(segments, walls - local.odometry.start_heading)
        if len(legs) + 2 * len(segments) + SPARE_WORDS <= MAX_WORDS:
            break

    if own.sensor.is_scanner and not hearer.sensor.is_scanner:
        imagination: Imagination = ImaginedBeams(hearer.sensor, local.grid.log_odds, walls)
    else:
        imagination = Playback(own.sensor, keyframes, walls, clearance, finds_furniture)
    lag = 0 if own.sensor.is_scanner else FEW_BEAMS_LAG
    for segment in segments:
        course = walls + segment.eighths * EIGHTH
        places, points = imagine(clearance, least, path, segment, course, BEYOND)
        seen = imagination.views(places, course, keys[np.minimum(points + lag, len(keys) - 1)])
        rows = np.take(list(drawn), keys[points])
        legs.append(Leg((segment.eighths - facing) % COURSES, segment.strides, seen, rows))
        facing = segment.eighths
    return Route(legs, local.odometry.calibration)


def _opening(segments: Sequence[Segment], walls: float) -> tuple[list[Leg], int]:
    """The turns that come before the first leg's own, and the course that they leave, in eighths.

    Turns count from the heading at the start, to which the `walls` lie at so many radians. The
    first that is not slight must end square to the walls, so that it tells the hearer of them.
    """
    if not segments:
        return [], 0
    legs, facing = [], -round(walls / EIGHTH)
    slight = round((walls / EIGHTH + facing) / SLIGHT)
    if slight:
        legs.append(Leg(math.copysign(SLIGHT, slight)))
    if segments[0].eighths % 2:
        legs.append(Leg((segments[0].eighths - 1 - facing) % COURSES))
        facing = segments[0].eighths - 1
    return legs, facing


def tell(lexicon: Lexicon, route: Route) -> Utterance:
    """The sentence for a route, in the leader's `lexicon`.

    It has as many landmarks as are worth saying within `MAX_WORDS`. The route must have a leg that
    is driven.
    """
    first = next(leg for leg in route.legs if leg.strides)
    rehearsals = []
    for leg in route.legs:
        misfits = lexicon.misfits(leg.views.reshape(-1, views.SIZE))
        by_drive = misfits.reshape(3, -1, len(lexicon.sides))
        rehearsals.append(Rehearsal(by_drive, lexicon.sides, is_first=leg is first))
    for word_price in WORD_PRICES.tolist():
        utterance = _worded(route, rehearsals, lexicon.sides, word_price)
        if len(tokens(utterance.sentence)) <= MAX_WORDS:
            break
    return utterance


def _worded(
    route: Route, rehearsals: Sequence[Rehearsal], sides: Ints, word_price: float
) -> Utterance:
    """A sentence in which each word takes at least `word_price` of risk away.

    There is a rehearsal for each leg, and `sides` has the side of a view that each word is about.
    Words are cheaper near the goal. If those for the goal are hopeless, a bare "ahead" is added.
    """
    utterance = Utterance([], [])
    strides_left = sum(leg.strides for leg in route.legs)
    for leg, rehearsal in zip(route.legs, rehearsals, strict=True):
        if not leg.strides:
            utterance.sentence.append(Instruction(leg.turn))
            continue
        strides_left -= leg.strides
        weight = 1 + (GOAL_WEIGHT - 1) * math.exp(-strides_left / GOAL_STRIDES)
        phrases = rehearsal.phrases(leg.strides, word_price / weight)
        for n, phrase in enumerate(phrases):
            utterance.sentence.append(Instruction(0 if n else leg.turn, phrase.landmarks))
            places = phrase.end - places_back(sides[list(phrase.landmarks)])
            utterance.rows.extend(leg.rows[places].tolist())
    if sum(phrase.risk for phrase in phrases) > HOPELESS_RISK:
        utterance.sentence.append(Instruction(0))
    return utterance


def path_of(places: Floats, wall_clearance: Array) -> tuple[Floats, Ints]:
    """Return a drive's path without its detours, as (points, 2) metres that are a stride apart.

    Also returns the number of the row of `places`, (places, 2), that each point is at. The grid's
    `wall_clearance` shows where a short cut would pass through a wall.
    """
    points, numbers = _resampled(places)
    kept = [0]
    while (here := kept[-1]) < len(points) - 1:
        later = int(np.flatnonzero(np.hypot(*(points[here:] - points[here]).T) < SAME_PLACE)[-1])
        is_detour = later * STRIDE > 3 * SAME_PLACE
        if is_detour and least_clearance(wall_clearance, *points[here], *points[here + later]):
            kept.append(here + later)
        else:
            kept.append(here + 1)
    return points[kept], numbers[kept]


def _resampled(places: Floats) -> tuple[Floats, Ints]:
    """Return points a stride apart along `places`, and the number of the last place at each.

    Both the points and `places` are (n, 2), in metres.
    """
    # A robot that turns on the spot wobbles, and gets no further.
    kept = [0]
    for n in range(1, len(places)):
        if math.dist(places[n], places[kept[-1]]) > STRIDE / 2 or n == len(places) - 1:
            kept.append(n)
    travel = np.append(0, np.cumsum(np.hypot(*np.diff(places[kept], axis=0).T)))
    marks = np.append(np.arange(0, travel[-1], STRIDE), travel[-1])
    points = np.column_stack([np.interp(marks, travel, places[kept, n]) for n in (0, 1)])
    following = np.append(kept, len(places))[np.searchsorted(travel, marks + STRIDE / 2, "right")]
    return points, following - 1
