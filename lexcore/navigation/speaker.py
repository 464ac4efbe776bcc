"""The leader's side: from the observations of its drive to the legs of a route, and a sentence.

A *leg* is a stretch on one course, and the *hearer* is the robot that will follow the route. Turns
are in eighths of a circle to the left. A stride is 0.2 m. A *view* is a vector that describes the
floor around a place, and a `lexicon` says how well each landmark word fits one. An *observation*
has a time, the pose by the wheels, and each beam's range. A `RobotSpec` gives a robot's size and
sensor, and a `Calibration` its wheels' errors. A `Segment` is a leg's start, course and length on
the leader's grid. A `Rehearsal` finds the words for one leg, and their *risk*: roughly the chance
that they end it in a wrong place.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore.navigation import views
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.grid import least_clearance
from lexcore.navigation.imagination import (
    FEW_BEAMS_LAG_STRIDES,
    Imagination,
    ImaginedBeams,
    Playback,
)
from lexcore.navigation.lanes import STRIDE_METRES, least_for_lane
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
from lexcore.navigation.rehearsal import NEAR_END_STRIDES, Rehearsal
from lexcore.navigation.sentences import EIGHTH, SLIGHT, Instruction, MetricInstruction, tokens
from lexcore.robot import Observation, RobotSpec

SAME_PLACE_METRES = 0.7
"""Where a drive comes back so near to itself, what lay between is left out."""
SURVEY_STRIDES = 5
"""The leader works out the distances to the walls around places of its path that are so far
apart."""
LEG_COSTS = (1.0, 2.0, 4.0, 8.0)
"""The prices of a leg that are tried. The least that leaves room for enough words is used."""
MAX_WORDS = 20
"""The most words in a sentence, unless its turns and one landmark for each are more."""
SPARE_WORDS = 4
"""Words that a route's legs should leave over, beyond a turn and one landmark for each."""
WORD_PRICES = 0.003 * 1.4 ** np.arange(22)
"""The risk that a word must take away to be said. The least that fits the sentence is used."""
GOAL_WEIGHT = 3.0
"""A wrong goal is so many times as bad as a wrong turn, which the next legs may show up."""
GOAL_FADE_STRIDES = 15.0
"""Short legs can hardly show up a wrong turn. So turns near the goal share its extra weight, which
falls by a factor of e over this distance."""
MAX_GOAL_RISK = 0.85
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
        return STRIDE_METRES * sum(leg.strides for leg in self.legs)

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
    """Return the route of a drive that began with a turn on the spot, as `hearer` would drive it.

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
        legs, facing = _opening_turns(segments, walls - local.odometry.start_heading)
        if len(legs) + 2 * len(segments) + SPARE_WORDS <= MAX_WORDS:
            break

    if own.sensor.is_scanner and not hearer.sensor.is_scanner:
        imagination: Imagination = ImaginedBeams(hearer.sensor, local.grid.log_odds, walls)
    else:
        imagination = Playback(own.sensor, keyframes, walls, clearance, finds_furniture)
    lag = 0 if own.sensor.is_scanner else FEW_BEAMS_LAG_STRIDES
    for segment in segments:
        course = walls + segment.eighths * EIGHTH
        places, points = imagine(clearance, least, path, segment, course, NEAR_END_STRIDES)
        seen_by = keys[np.minimum(points + lag, len(keys) - 1)]
        seen = imagination.views(places, course, seen_by)
        rows = np.take(list(drawn), keys[points])
        legs.append(Leg((segment.eighths - facing) % COURSES, segment.strides, seen, rows))
        facing = segment.eighths
    return Route(legs, local.odometry.calibration)


def _opening_turns(segments: Sequence[Segment], walls: float) -> tuple[list[Leg], int]:
    """Return the turns on the spot that open a route, and the course that the robot then faces.

    `segments` are the route's legs, and `walls` is the walls' direction in radians from the heading
    at the start. The turns are returned as legs of no length, and come before the first leg's own
    turn. The course is in eighths of a circle to the left of the walls.

    A slight turn takes up any odd angle. The first turn that is not slight must end square to the
    walls, so that it tells the hearer how they run.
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
    """Return the sentence for a route in the leader's `lexicon`, and where its landmarks were.

    It has as many landmarks as are worth saying within `MAX_WORDS`. The route must have a leg that
    is driven.
    """
    first = next(leg for leg in route.legs if leg.strides)
    rehearsals = []
    for leg in route.legs:
        word_costs = lexicon.word_costs(leg.views.reshape(-1, views.SIZE))
        by_drive = word_costs.reshape(3, -1, len(lexicon.sides))
        rehearsals.append(Rehearsal(by_drive, lexicon.sides, is_first=leg is first))
    for word_price in WORD_PRICES.tolist():
        utterance = _utterance_at_price(route, rehearsals, lexicon.sides, word_price)
        if len(tokens(utterance.sentence)) <= MAX_WORDS:
            break
    return utterance


def _utterance_at_price(
    route: Route, rehearsals: Sequence[Rehearsal], sides: Ints, word_price: float
) -> Utterance:
    """Put a route into words, each of which lowers the risk by at least `word_price`.

    It returns the sentence, and the leader's observation at each landmark. `rehearsals` has the
    search for each leg's words. `sides`, (words,), has the side of a view that each word is about:
    left, right, ahead or behind.

    Words are cheaper near the goal. If those for the goal are too risky, a bare "ahead" is added,
    so that the follower will not say "here".
    """
    utterance = Utterance([], [])
    strides_left = sum(leg.strides for leg in route.legs)
    for leg, rehearsal in zip(route.legs, rehearsals, strict=True):
        if not leg.strides:
            utterance.sentence.append(Instruction(leg.turn))
            continue
        strides_left -= leg.strides
        weight = 1 + (GOAL_WEIGHT - 1) * math.exp(-strides_left / GOAL_FADE_STRIDES)
        phrases = rehearsal.phrases(leg.strides, word_price / weight)
        for n, phrase in enumerate(phrases):
            utterance.sentence.append(Instruction(0 if n else leg.turn, phrase.landmarks))
            places = phrase.end - places_back(sides[list(phrase.landmarks)])
            utterance.rows.extend(leg.rows[places].tolist())
    if sum(phrase.risk for phrase in phrases) > MAX_GOAL_RISK:
        utterance.sentence.append(Instruction(0))
    return utterance


def path_of(places: Floats, wall_clearance: Array) -> tuple[Floats, Ints]:
    """Return a drive's path without its detours, as (points, 2) metres that are a stride apart.

    Also returns the number of the row of `places`, (places, 2), that each point is at. The grid's
    `wall_clearance` shows where a short cut would pass through a wall.
    """
    points, numbers = _resampled(places)
    kept = [0]
    while kept[-1] < len(points) - 1:
        here = kept[-1]
        distances = np.hypot(*(points[here:] - points[here]).T)
        later = int(np.flatnonzero(distances < SAME_PLACE_METRES)[-1])
        is_detour = later * STRIDE_METRES > 3 * SAME_PLACE_METRES
        if is_detour and least_clearance(wall_clearance, *points[here], *points[here + later]):
            kept.append(here + later)
        else:
            kept.append(here + 1)
    return points[kept], numbers[kept]


def _resampled(places: Floats) -> tuple[Floats, Ints]:
    """Resample the line through `places`, (places, 2) metres, at points that are a stride apart.

    It returns those points, (points, 2), and for each the number of the last row of `places` at
    which the robot was there, (points,).
    """
    # A robot that turns on the spot wobbles, and gets no further.
    kept = [0]
    for n in range(1, len(places)):
        if math.dist(places[n], places[kept[-1]]) > STRIDE_METRES / 2 or n == len(places) - 1:
            kept.append(n)
    travel = np.append(0, np.cumsum(np.hypot(*np.diff(places[kept], axis=0).T)))
    marks = np.append(np.arange(0, travel[-1], STRIDE_METRES), travel[-1])
    points = np.column_stack([np.interp(marks, travel, places[kept, n]) for n in (0, 1)])
    following = np.append(kept, len(places))[
        np.searchsorted(travel, marks + STRIDE_METRES / 2, "right")
    ]
    return points, following - 1
