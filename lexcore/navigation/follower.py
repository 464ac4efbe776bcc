"""The hearer's side: it drives a sentence by its senses, and ends with "here" or "I am lost"."""

import math
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean

import numpy as np

from lexcore._utils.arrays import Floats32
from lexcore.learners.base import Agent
from lexcore.navigation import phrases
from lexcore.navigation.legs import EIGHTH
from lexcore.navigation.local_map import Rig
from lexcore.navigation.pilot import Moves, Pilot, Point
from lexcore.navigation.sentences import Instruction, MetricInstruction, Sentence, square_turn
from lexcore.navigation.views import STEP, view_at

HERE, LOST = "here", "I am lost"
MAX_VIEWS = 520
"""On one leg."""
MAX_RETREATS = 3
"""On one route."""
SAME_ENDING = 6
"""Views to either side of an ending that has been tried."""
DISTANCE_PRICE = 0.02
"""Misfit for each view, in a guess: the speaker ruled out look-alikes before the end, not after."""
SURE = 2.0
"""A route's mean misfit, above which it was driven by guesses and may have ended anywhere."""
MAX_SHORTFALL = 12
"""Steps by which a leg may end before its told length, without the follower being lost."""


def expected_walls(legs: Sequence[Instruction | MetricInstruction]) -> float:
    """Their rough direction, as these legs tell it."""
    return square_turn(legs) * EIGHTH


class Hearer(Pilot):
    """A robot that drives what it is told, in words or in distances."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self.says: str | None = None
        """`HERE` or `LOST`, once it has stopped."""

    def _courses(self, legs: Sequence[Instruction | MetricInstruction]) -> Moves[list[float]]:
        """Look round, and give each leg's course. The first is squared to the walls."""
        told = self.map.compass.expected = expected_walls(legs)
        walls = yield from self._look_round()
        askew = math.remainder(told - walls, math.pi / 2)
        return [turn * EIGHTH - askew for turn in accumulate(leg.turn for leg in legs)]

    def _reach(self, course: float, start: Point, step: int) -> Moves[bool]:
        return self._keep_course(course, start, (step - 0.5) * STEP)

    def _view(self, course: float, start: Point, step: int, aside: float = 0.0) -> Floats32:
        """As from exactly so many steps along the leg."""
        (x, y, _), short = self.map.pose, step * STEP - self._gained(start, course)
        east, north = math.cos(course), math.sin(course)
        x, y = x + short * east - aside * north, y + short * north + aside * east
        return view_at(self.map.grid.cells, x, y, course)


class Follower(Hearer):
    """It drives by landmarks. Where a leg has none that fit, it doubts the turn before."""

    def __init__(self, rig: Rig, agent: Agent, sentence: Sentence) -> None:
        super().__init__(rig)
        self._agent, self._sentence, self._retreats = agent, sentence, 0
        self._fits: dict[int, float] = {}
        """The misfit where each leg ended, by the number of legs that were left."""

    def _drive(self) -> Moves[None]:
        courses = yield from self._courses(self._sentence)
        legs = [
            (course, leg.landmarks)
            for course, leg in zip(courses, self._sentence, strict=True)
            if leg.landmarks
        ]
        driven = legs and (yield from self._follow(legs))
        self.says = HERE if driven and fmean(self._fits.values()) <= SURE else LOST

    def _follow(self, legs: list[tuple[float, tuple[int, ...]]]) -> Moves[bool]:
        """Drive the first of these courses to its landmarks, and then the rest. False if lost."""
        if not legs:
            return True
        course, start = legs[0][0], self.map.pose[:2]
        search = _LandmarkSearch(self._agent, legs[0][1])
        yield from self._face(course)
        while True:
            # Drive on until the landmarks have been passed, or the way ends.
            while (end := search.ending()) is None:
                step = len(search.marks)
                if step == MAX_VIEWS or not (yield from self._reach(course, start, step)):
                    end = search.best_guess()
                    break
                search.see(self._view(course, start, step), len(self._trail), self.map.pose[:2])
            if end is None:
                return False
            self._fits[len(legs)] = search.fit_before(end)
            mark = search.settle_on(end)
            if not (yield from self._go_back(*mark)):
                return False
            if (yield from self._follow(legs[1:])):
                return True
            # What came after made no sense, so this was the wrong place.
            self._retreats += 1
            if self._retreats > MAX_RETREATS or not (yield from self._go_back(*mark)):
                self._retreats = MAX_RETREATS
                return False


class MetricFollower(Hearer):
    """It is told distances, and needs no words. So it serves as a control, and in a lesson."""

    def __init__(self, rig: Rig, legs: Sequence[MetricInstruction]) -> None:
        super().__init__(rig)
        self._legs = legs

    def _drive(self) -> Moves[None]:
        courses, shortfall = (yield from self._courses(self._legs)), 0
        for course, leg in zip(courses, self._legs, strict=True):
            start = self.map.pose[:2]
            if leg.steps:
                yield from self._face(course)
            for step in range(leg.steps + 1):
                if not (yield from self._reach(course, start, step)):
                    shortfall = max(shortfall, leg.steps - step)
                    break
        self.says = LOST if shortfall > MAX_SHORTFALL else HERE


class _LandmarkSearch:
    """How well one leg's landmarks have fitted so far."""

    def __init__(self, agent: Agent, landmarks: tuple[int, ...]) -> None:
        self.marks: list[tuple[int, Point]] = []
        """For each view, the length of the trail and the place."""
        self._agent, self._phrase = agent, np.array(landmarks)
        self._misfits = np.empty((MAX_VIEWS, phrases.MAX_SYMBOLS), np.float32)
        self._fits, self._tried = np.empty(MAX_VIEWS), np.zeros(MAX_VIEWS)

    def see(self, view: Floats32, trail_length: int, place: Point) -> None:
        n = len(self.marks)
        self._misfits[n] = phrases.misfits(self._agent, view[np.newaxis])
        self._fits[n] = phrases.phrase_misfit(self._misfits, self._phrase, n) + self._tried[n]
        self.marks.append((trail_length, place))

    def ending(self) -> int | None:
        """The view at which the leg ends, once a good fit is past."""
        if not self.marks:
            return None
        end = phrases.ending(self._fits[: len(self.marks)], phrases.GOOD)
        return end if 0 <= end < len(self.marks) else None

    def best_guess(self) -> int | None:
        """The same where the way has ended, from a fit that is at least passable."""
        fits = self._fits[: len(self.marks)]
        if not len(fits) or fits.min() > phrases.PASSABLE:
            return None
        likeliest = np.argmin(fits + DISTANCE_PRICE * np.arange(len(fits)))
        return min(int(likeliest) + phrases.OVERRUN, len(fits) - 1)

    def fit_before(self, end: int) -> float:
        return float(self._fits[max(end - phrases.OVERRUN, 0) : end + 1].min())

    def settle_on(self, end: int) -> tuple[int, Point]:
        """Forget what lay beyond. If the search goes on, it is for another ending."""
        best = end - phrases.OVERRUN
        tried = slice(max(best - SAME_ENDING, 0), best + SAME_ENDING + 1)
        self._tried[tried] = self._fits[tried] = np.inf
        del self.marks[end + 1 :]
        return self.marks[end]
