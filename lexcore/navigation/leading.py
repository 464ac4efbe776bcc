"""Two ways to drive a leader to its goal: by itself, or by hand. Neither drives into things.

Places are (x, y) in metres from the robot's start, and a course is a direction in radians. A stride
is 0.2 m. A `Manoeuvre` is a generator that yields a velocity, in metres and radians a second, for
each observation. `spec` gives the robot's size, speeds and sensor, and `calibration` what it knows
of its wheels' errors.

A *turning* is a place and a course on which the robot could set off from there. A *lane* is the
line that holds a course while staying clear of the walls.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore.driving.keyboard import Keyboard, Keys
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.grid import CELL, SIDE
from lexcore.navigation.lanes import STRIDE_METRES, least_for_lane, next_place
from lexcore.navigation.pathfinding import Point
from lexcore.navigation.pilot import Manoeuvre, Pilot
from lexcore.navigation.speaker import path_of
from lexcore.robot import RobotSpec

RIGHT_ANGLE = math.pi / 2
PROBE_STRIDES = 8
"""A way must be open for so many strides, to count as a turning."""
FRESH_METRES = 1.3
"""A turning must lead at least this far from wherever the robot has been."""
RUN_METRES = (2.0, 10.0)
"""The distance to drive before taking another turning is drawn from this range."""
RETRACE_SECONDS = 6.0
"""A robot that backs out of a nook tries for this long to reach each place that it came by."""
MAX_WANDERING = 4
"""An explorer drives at most this many times the route's length, dead ends included."""


class Turning(NamedTuple):
    """A way that the robot has passed by, and may come back to."""

    place: Point
    course: float


class Explorer(Pilot):
    """A leader that takes turnings at random, until its route is long enough without detours.

    That length is drawn from `shortest` to `longest` metres. From a dead end it goes back to the
    last turning that it passed by, so this is a depth-first search.
    """

    def __init__(
        self,
        spec: RobotSpec,
        calibration: Calibration,
        shortest: float,
        longest: float,
        random: np.random.Generator,
    ) -> None:
        super().__init__(spec, calibration)
        self._shortest, self._random = shortest, random
        self._length = random.uniform(shortest, longest - 1)
        self._driven: list[Point] = [(0.0, 0.0)]
        self._turnings: list[Turning] = []
        self._taken: list[Turning] = []

    def _drive(self) -> Manoeuvre[None]:
        """Look round, and take turnings until the route is long enough or none is left."""
        walls = yield from self._look_round()
        courses = (walls + RIGHT_ANGLE * self._random.permutation(4)).tolist()
        # In a small room no way is open yet, so all are tried before it gives up.
        tried_from = self.place
        untried = [Turning(tried_from, course) for course in courses]
        self._note_turnings(self.place, courses)
        while self.map.travel < MAX_WANDERING * self._length:
            while self._turnings and not self._leads_on(self._turnings[-1]):
                self._turnings.pop()
            if not self._turnings and not untried:
                # Sonars miss many openings, so a route that is still too short gets fresh tries.
                has_moved = math.dist(self.place, tried_from) > FRESH_METRES
                if not has_moved or self._route_metres() >= self._shortest:
                    return
                yield from self._retrace()
                tried_from = self.place
                untried = [Turning(tried_from, course) for course in courses]
            turning = self._turnings.pop() if self._turnings else untried.pop()
            self._taken.append(turning)
            is_far_back = math.dist(turning.place, self.place) > FRESH_METRES
            if is_far_back and self._route_metres() >= self._shortest:
                return
            for velocity in self._run(turning):
                if math.dist(self._driven[-1], self.place) > STRIDE_METRES:
                    self._driven.append(self.place)
                    if self._route_metres() >= self._length:
                        return
                yield velocity

    def _retrace(self) -> Manoeuvre[None]:
        """Yield velocities that steer back along the last strides of the drive, without a plan.

        In a nook, the smeared echoes of sonars can seem to shut the way by which the robot came.
        """
        for place in reversed(self._driven[-PROBE_STRIDES:]):
            until = self._latest.time + RETRACE_SECONDS
            while math.dist(self.place, place) > STRIDE_METRES and self._latest.time < until:
                yield self._steer(place)

    def _run(self, turning: Turning) -> Manoeuvre[None]:
        """Take a turning, and keep its course until it is time for another, or the way is shut.

        It yields the velocities for that, and notes the turnings that it passes on either side.
        """
        place, course = turning
        metres = self._random.uniform(*RUN_METRES)
        behind = [place]  # The robot has seen to the sides only of places that it has come by.
        while True:
            step = yield from self._step_along(behind[-1], course)
            if step is None:
                break
            behind.append(step[0])
            sides = (course + RIGHT_ANGLE * self._random.permutation([1, -1])).tolist()
            found = self._note_turnings(behind[max(len(behind) - 3, 0)], sides)
            if found and len(behind) * STRIDE_METRES > metres:
                return
        self._note_turnings(behind[-1], [course + RIGHT_ANGLE, course - RIGHT_ANGLE])

    def _note_turnings(self, place: Point, courses: list[float]) -> bool:
        """Remember which `courses`, in radians, lead on from a place, and say whether any does."""
        turnings = [Turning(place, course) for course in courses]
        found = [turning for turning in turnings if self._leads_on(turning)]
        self._turnings += found
        return bool(found)

    def _leads_on(self, turning: Turning) -> bool:
        """Say whether a turning is untried, and leads fairly straight to new floor in sight."""
        grid, least = self.map.grid, least_for_lane(self._spec.radius)
        (x, y), course = turning
        for place, taken in self._taken:
            if math.dist(place, (x, y)) < FRESH_METRES / 2 and math.cos(taken - course) > 0.9:
                return False
        for _ in range(PROBE_STRIDES):
            x, y, swerved = next_place(grid.wall_clearance, least, x, y, course)
            if not swerved < 2 * STRIDE_METRES:
                return False
        is_floor = grid.log_odds[int(x / CELL + SIDE / 2), int(y / CELL + SIDE / 2)] < 0
        return is_floor and min(math.dist((x, y), there) for there in self._driven) > FRESH_METRES

    def _route_metres(self) -> float:
        """Return the route's length less detours, or 0 while it must still be too short."""
        if self.map.travel < self._shortest:
            return 0.0
        path, _ = path_of(np.array(self._driven), self.map.grid.wall_clearance)
        return (len(path) - 2) * STRIDE_METRES


class Steered(Pilot):
    """A leader that is driven by the `keys`, but never backs or drives into things.

    `keys` is a function that returns the keys pressed since its last call.
    """

    def __init__(self, spec: RobotSpec, calibration: Calibration, keys: Keys) -> None:
        super().__init__(spec, calibration)
        self._keyboard = Keyboard(spec, keys)

    def _drive(self) -> Manoeuvre[None]:
        """Look round, and then yield the safe velocity for each key until the user stops."""
        yield from self._look_round()
        self._keyboard.restart()
        course = self.map.pose[2]
        while True:
            velocity = self._keyboard.step(self._latest)
            if velocity is None:
                return
            forward, turn = velocity
            heading = self.map.pose[2]
            if forward > 0:
                # Cheap wheels would curve away, so it holds the heading at which it set off.
                speed = self._safe_speed(self._obstacles(), heading)
                correction = (course - heading) / self._config.response_seconds if speed else 0.0
                yield speed, correction
            else:
                course = heading
                yield 0.0, math.copysign(self._turn_rate, turn) if turn else 0.0
