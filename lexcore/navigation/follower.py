"""The hearer's side: it drives a sentence by its senses, and ends with "here" or "I am lost"."""

import math
from collections.abc import Sequence

import numpy as np

from lexcore._utils.arrays import Floats32
from lexcore.learners.base import Agent
from lexcore.navigation import phrases
from lexcore.navigation.legs import EIGHTH
from lexcore.navigation.pilot import Moves, Pilot, Point
from lexcore.navigation.sentences import Leg, Paces, Sentence
from lexcore.navigation.surroundings import Rig
from lexcore.navigation.views import ASIDE, SIZE, STEP, view_at

HERE, LOST = "here", "I am lost"
MAX_VIEWS = 520
"""On one leg."""
MAX_RETREATS = 3
"""On one route."""
SAME_ENDING = 6
"""Views to either side of an ending that has been tried."""
ASTRAY, TOO_SHORT = 6, 12
"""Steps by which a paced leg may fall short, before it spoils a lesson and before it is lost."""


class Hearer(Pilot):
    """What the two that follow have in common."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self.says: str | None = None
        """`HERE` or `LOST`, once it has stopped."""

    def _courses(self, legs: Sequence[Leg | Paces]) -> Moves[list[float]]:
        walls = yield from self._look_round()
        turns = np.cumsum([leg.turn for leg in legs]) * EIGHTH
        askew = math.remainder(turns[0] - walls, math.pi / 2) if legs else 0.0
        return list((turns - askew).tolist())

    def _reach(self, course: float, start: Point, step: int) -> Moves[bool]:
        return self._keep(course, start, (step - 0.5) * STEP)

    def _view(self, course: float, start: Point, step: int, aside: float = 0.0) -> Floats32:
        """As from exactly so many steps along the leg."""
        (x, y, _), short = self.around.pose, step * STEP - self._gained(start, course)
        east, north = math.cos(course), math.sin(course)
        x, y = x + short * east - aside * north, y + short * north + aside * east
        return view_at(self.around.grid.cells, x, y, course)


class Follower(Hearer):
    """It drives by landmarks. Where a leg has none that fit, it doubts the turn before."""

    def __init__(self, rig: Rig, agent: Agent, sentence: Sentence) -> None:
        super().__init__(rig)
        self._agent, self._sentence, self._retreats = agent, sentence, 0

    def _drive(self) -> Moves[None]:
        courses = yield from self._courses(self._sentence)
        legs = [
            (course, leg.landmarks)
            for course, leg in zip(courses, self._sentence, strict=True)
            if leg.landmarks
        ]
        self.says = HERE if legs and (yield from self._follow(legs)) else LOST

    def _follow(self, legs: list[tuple[float, tuple[int, ...]]]) -> Moves[bool]:
        if not legs:
            return True
        course, start = legs[0][0], self.around.pose[:2]
        search = _Search(self._agent, legs[0][1])
        yield from self._face(course)
        while True:
            # Drive on until the landmarks have been passed, or the way ends.
            while (end := search.ending()) is None:
                step = len(search.marks)
                if step == MAX_VIEWS or not (yield from self._reach(course, start, step)):
                    end = search.best_guess()
                    break
                search.see(self._view(course, start, step), len(self._trail), self.around.pose[:2])
            if end is None:
                return False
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


class Pacer(Hearer):
    """It is told distances, and needs no words. So it serves in a lesson, and as a control."""

    def __init__(self, rig: Rig, legs: Sequence[Paces], looking: bool = False) -> None:
        super().__init__(rig)
        self._legs, self._looking = legs, looking
        self.views: list[Floats32] = []
        """If it is `looking`, (2, views, size) for each leg: as seen, and from a little aside."""

    def _drive(self) -> Moves[None]:
        courses = yield from self._courses(self._legs)
        short = 0
        for course, leg in zip(courses, self._legs, strict=True):
            start, seen, step = self.around.pose[:2], [], 0
            if leg.steps:
                yield from self._face(course)
            while step <= leg.steps and (yield from self._reach(course, start, step)):
                if self._looking:
                    asides = (0.0, ASIDE if step % 2 else -ASIDE)
                    seen.append([self._view(course, start, step, aside) for aside in asides])
                step += 1
            short = max(short, leg.steps - step)
            if self._looking:
                self.views.append(np.array(seen, np.float32).reshape(-1, 2, SIZE).swapaxes(0, 1))
                if short > ASTRAY:
                    break
        self.says = LOST if short > TOO_SHORT else HERE


class _Search:
    """How well one leg's landmarks have fitted so far."""

    def __init__(self, agent: Agent, landmarks: tuple[int, ...]) -> None:
        self.marks: list[tuple[int, Point]] = []
        """For each view, the length of the trail and the place."""
        self._agent, self._phrase = agent, np.array(landmarks)
        self._misfits = np.empty((MAX_VIEWS, phrases.SYMBOLS), np.float32)
        self._fits, self._tried = np.empty(MAX_VIEWS), np.zeros(MAX_VIEWS)

    def see(self, view: Floats32, crumbs: int, place: Point) -> None:
        n = len(self.marks)
        self._misfits[n] = phrases.misfits(self._agent, view[np.newaxis])
        self._fits[n] = phrases.phrase_misfit(self._misfits, self._phrase, n) + self._tried[n]
        self.marks.append((crumbs, place))

    def ending(self) -> int | None:
        if not self.marks:
            return None
        end = phrases.ending(self._fits[: len(self.marks)], phrases.GOOD)
        return end if 0 <= end < len(self.marks) else None

    def best_guess(self) -> int | None:
        fits = self._fits[: len(self.marks)]
        if not len(fits) or fits.min() > phrases.PASSABLE:
            return None
        return min(int(fits.argmin()) + phrases.LEAD, len(fits) - 1)

    def settle_on(self, end: int) -> tuple[int, Point]:
        """Forget what lay beyond. If the search goes on, it is for another ending."""
        best = end - phrases.LEAD
        tried = slice(max(best - SAME_ENDING, 0), best + SAME_ENDING + 1)
        self._tried[tried] = self._fits[tried] = np.inf
        del self.marks[end + 1 :]
        return self.marks[end]
