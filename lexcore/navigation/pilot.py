"""A robot that drives by its own samples: it turns, keeps a course, and goes back the way it came.

A way of driving is a generator that yields a move for each sample. The simulator and the bridge
both call `step`, and know nothing else of it.
"""

import math
from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from lexcore._utils.arrays import Floats32
from lexcore.navigation.lanes import lane, room_ahead
from lexcore.navigation.local_map import LocalMap, Pose, Rig

MAX_FORWARD, MAX_TURN = 0.1, 0.22
"""Metres and radians in a move. A sonar's cone is wider than that turn, so it misses nothing."""
MIN_FORWARD = 0.02
ASKEW, FACING = 0.45, 0.1
"""Radians off its aim: beyond which a robot turns on the spot, and within which that turn ends."""
GLANCE = math.radians(50)
"""To either side, where the way seems shut."""
PATIENCE = 2.5
"""Metres of effort that may gain nothing, before a way counts as shut."""
PASSED = 0.25
"""Metres from which a point of the trail counts as passed."""


class Move(NamedTuple):
    """What to do next, if no other sample comes first. A robot never backs: it cannot see there."""

    forward: float
    turn: float


T = TypeVar("T")
Moves = Generator[Move, None, T]
Point = tuple[float, float]


class Pilot:
    """A subclass says in `_drive` what to do. It leaves a trail of points, to find its way back."""

    def __init__(self, rig: Rig) -> None:
        self.map = LocalMap(rig)
        self._rig, self._ranges = rig, np.empty(0, np.float32)
        self._trail: list[Point] = []
        self._moves = self._drive()

    def step(self, odometry: Pose, ranges: Floats32) -> Move | None:
        """Take in a sample, and say how to move. None means that the drive is over."""
        self._ranges = ranges
        self.map.sense(odometry, ranges)
        return next(self._moves, None)

    def _drive(self) -> Moves[None]:
        raise NotImplementedError

    def _look_round(self) -> Moves[float]:
        """Gives the direction of the walls."""
        while self.map.compass.walls is None:
            yield Move(0.0, MAX_TURN)
        return self.map.compass.walls

    def _face(self, bearing: float) -> Moves[None]:
        """The side is chosen once. Lagging wheels would otherwise dither over a half turn."""
        heading = self.map.pose[2] + self._turn_to(bearing)
        while abs(turn := heading - self.map.pose[2]) > FACING:
            yield Move(0.0, _limited(turn))

    def _gained(self, start: Point, course: float) -> float:
        x, y, _ = self.map.pose
        return (x - start[0]) * math.cos(course) + (y - start[1]) * math.sin(course)

    def _keep_course(self, course: float, start: Point, metres: float) -> Moves[bool]:
        """Keep a course until so many metres from `start` are gained. False if the way is shut."""
        began, looked = self.map.effort, False
        while self._gained(start, course) < metres:
            x, y, _ = self.map.pose
            ahead, aside = lane(self.map.grid.cells, x, y, course)
            if not self._trail or math.dist(self._trail[-1], (x, y)) > MAX_FORWARD / 2:
                self._trail.append((x, y))
            hopeful = ahead > 0 and self.map.effort - began < PATIENCE
            if hopeful and (yield from self._move_toward(course + math.atan2(aside, ahead))):
                continue
            if looked:
                return False
            # What seems shut may lie between its beams.
            yield from self._face(course + GLANCE)
            yield from self._face(course - GLANCE)
            began, looked = self.map.effort, True
        return True

    def _go_back(self, trail_length: int, place: Point) -> Moves[bool]:
        """Along the trail, until it has so many points, and on to `place`. False if it cannot."""
        points, self._trail = [place, *self._trail[trail_length:]], self._trail[:trail_length]
        for left in reversed(range(len(points))):
            (to_x, to_y), began = points[left], self.map.effort
            while math.dist(points[left], self.map.pose[:2]) > (PASSED if left else MAX_FORWARD):
                x, y, _ = self.map.pose
                moved = yield from self._move_toward(math.atan2(to_y - y, to_x - x))
                if not moved or self.map.effort - began > PATIENCE:
                    break
        return math.dist(place, self.map.pose[:2]) < 2 * PASSED

    def _move_toward(self, bearing: float) -> Moves[bool]:
        """A move, or a turn on the spot. False if it faces that way, and something is in front.

        A turn is finished before the bearing is chosen again. Between two ways that are as good as
        each other, it would otherwise be reversed faster than wheels can follow.
        """
        if abs(self._turn_to(bearing)) > ASKEW:
            yield from self._face(bearing)
            return True
        if not (forward := self._safe_forward()):
            yield from self._face(bearing)
            if not (forward := self._safe_forward()):
                return False
        yield Move(forward, _limited(self._turn_to(bearing)))
        return True

    def _turn_to(self, bearing: float) -> float:
        return math.remainder(bearing - self.map.pose[2], math.tau)

    def _safe_forward(self) -> float:
        """The longest move that the obstacle stop allows."""
        room = room_ahead(self.map.grid.cells, self.map.pose, self._rig.beams, self._ranges)
        return min(room, MAX_FORWARD) if room >= MIN_FORWARD else 0.0


def _limited(turn: float) -> float:
    return min(max(turn, -MAX_TURN), MAX_TURN)
