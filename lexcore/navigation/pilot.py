"""A robot that drives by its own map: it looks round, and goes to places round what is in its way.

A way of driving is a generator that yields a velocity for each observation. It is called a
`Manoeuvre`, and its outcome is the generator's return value. `step` runs it, an observation at a
time.

A velocity is metres a second forward, and radians a second to the left. A place is (x, y) in metres
from the robot's start. A *lane* is the line on which a route keeps its course clear of the walls,
and its places are a stride of 0.2 m apart. An `observation` has a time, the pose by the wheels, and
each beam's range. `spec` gives the robot's size, speeds and sensor, and `calibration` what it knows
of its wheels' errors.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore._utils.numbers import clipped
from lexcore.driving.loop import STILL, Velocity
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.grid import CELL, least_clearance, squared_cells
from lexcore.navigation.lanes import STRIDE_METRES, least_for_lane, next_place
from lexcore.navigation.local_map import LocalMap
from lexcore.navigation.pathfinding import Point, aim_on, find_way
from lexcore.navigation.steering import free_direction, free_travel, obstacles_near
from lexcore.navigation.trail import Trail
from lexcore.robot import Observation, RobotSpec

T = TypeVar("T")
Manoeuvre = Generator[Velocity, None, T]
"""It yields a velocity for each observation, and returns its outcome."""


@dataclass(frozen=True)
class PilotConfig:
    """The distances, times and speeds by which a pilot drives."""

    gap_metres: float  # The robot's rim keeps this far from every obstacle.
    near_metres: float  # It has come near enough to a place of its route at this distance,
    lead_metres: float  # if that lies no further ahead than this.
    known_metres: float  # It need not drive to a place that it has passed at this distance.
    tolerance_metres: float  # It may plan to stop this far short of a place.
    waiting_seconds: float  # Where the way is shut, it waits this long and tries once more.
    ample_gap_metres: float = 0.25  # It prefers ways that leave this much.
    max_turn_rate: float = 1.0  # Radians a second. Faster, scans smear and sonars miss things.
    response_seconds: float = 0.45  # It takes this long to undo an error of its heading,
    braking_seconds: float = 0.7  # and drives no faster than would meet an obstacle in this long.
    max_heading_error_radians: float = 0.5  # Further off its aim, it turns on the spot.
    min_speed: float = 0.03  # Metres a second.
    aim_metres: float = 0.6  # It aims at most this far along its way.
    margins_metres: tuple[float, ...] = (2.0, 15.0)  # A way is sought nearby, and then further out.
    max_detour_metres: float = 4.0  # It gives a place up if the way there grows by more than this,
    patience_seconds: float = 14.0  # or if it has come no nearer in this long.


WITH_SCANNER = PilotConfig(
    gap_metres=0.03,
    near_metres=0.8,
    lead_metres=0.8,
    known_metres=1.3,
    tolerance_metres=0.65,
    waiting_seconds=4.0,
)
WITH_FEW_BEAMS = PilotConfig(
    gap_metres=0.06,
    near_metres=0.5,
    lead_metres=0.08,
    known_metres=0.3,
    tolerance_metres=0.25,
    waiting_seconds=0.0,
)
"""A few beams see too little to let a route run far ahead, and draw nothing at a standstill."""


class Pilot:
    """A robot that builds a map and drives by it. A subclass says in `_drive` where to go.

    `expected_walls` is the walls' rough direction in radians, if the robot has been told it.
    """

    def __init__(
        self, spec: RobotSpec, calibration: Calibration, expected_walls: float | None = None
    ) -> None:
        assert spec.sensor
        self.map = LocalMap(spec.sensor, calibration, spec.sensor.is_scanner, expected_walls)
        self._spec = spec
        self._config = WITH_SCANNER if spec.sensor.is_scanner else WITH_FEW_BEAMS
        self._safe_radius = spec.radius + self._config.gap_metres
        # Clearances are squared distances to the nearest obstacle, in cells of the grid.
        self._min_clearance = squared_cells(self._safe_radius + CELL / 4)
        self._ample_clearance = squared_cells(spec.radius + self._config.ample_gap_metres)
        self._turn_rate = min(spec.max_turn_rate, self._config.max_turn_rate)
        self._latest = Observation(0.0, (0.0, 0.0, 0.0))
        self._way, self._way_goal = np.empty((0, 2)), (math.inf, math.inf)
        self._trail = Trail(self._config.known_metres)
        self._velocities = self._drive()

    @property
    def place(self) -> Point:
        """Where the robot believes that it is, in metres from its start."""
        return self.map.pose[0], self.map.pose[1]

    def step(self, observation: Observation) -> Velocity | None:
        """Add an observation to the map, and return the next velocity, or None at the end."""
        self._latest = observation
        keyframe = self.map.update(observation)
        if keyframe and self.map.walls is not None:
            self.map.grid.find_furniture(*self.place)
            self.map.grid.survey(*self.place)
            self._trail.add(self.place)
        return next(self._velocities, None)

    def _drive(self) -> Manoeuvre[None]:
        """Yield a velocity, in metres and radians a second, for each observation of the drive."""
        raise NotImplementedError

    def _look_round(self) -> Manoeuvre[float]:
        """Turn once on the spot, and return the direction of the walls in radians."""
        while self.map.walls is None:
            yield 0.0, self._turn_rate
        return self.map.walls

    def _step_along(self, place: Point, course: float) -> Manoeuvre[tuple[Point, float] | None]:
        """Drive until the lane's next place is near, and return it and the metres swerved.

        The lane runs from `place` on a `course` in radians. None means that the way is shut, and
        has stayed so for `waiting_seconds`, in which a person could pass.
        """
        step = yield from self._try_step_along(place, course)
        if step is None and self._config.waiting_seconds:
            until = self._latest.time + self._config.waiting_seconds
            while self._latest.time < until:
                yield STILL
            step = yield from self._try_step_along(place, course)
        return step

    def _try_step_along(self, place: Point, course: float) -> Manoeuvre[tuple[Point, float] | None]:
        """Drive until the lane's next place is near, and return it and the metres swerved.

        The lane runs from `place` on a `course` in radians, and is worked out anew as the map
        grows. The result is None as soon as the way is shut, or the drive makes no progress.
        """
        clearance, least = self.map.grid.wall_clearance, least_for_lane(self._spec.radius)
        config, watchdog = self._config, _Watchdog(self._config)
        while True:
            x, y, swerved = next_place(clearance, least, *place, course)
            if math.isnan(swerved):
                return None
            east, north = x - self.place[0], y - self.place[1]
            is_level = east * math.cos(course) + north * math.sin(course) <= config.lead_metres
            if is_level and self._is_near((x, y), config.near_metres):
                return (x, y), swerved
            # Aim a stride beyond, so as not to slow down at each place.
            beyond_x, beyond_y, next_swerve = next_place(clearance, least, x, y, course)
            goal = (beyond_x, beyond_y) if next_swerve < STRIDE_METRES else (x, y)
            velocity = self._toward(goal, config.tolerance_metres)
            if velocity is None:
                return None
            gives_up = self._gives_up(watchdog)
            if gives_up:
                return None
            is_at_hand = math.dist(self.place, place) < config.near_metres
            if is_at_hand and self._metres_to_go() > config.max_detour_metres:
                return None
            yield velocity

    def _go_to(self, place: Point, tolerance: float) -> Manoeuvre[bool]:
        """Drive as near to a place as can be, and return whether that is near enough.

        Near enough is within `tolerance` metres and three cells of the grid, with no wall between.
        """
        watchdog = _Watchdog(self._config)
        while not self._is_near(place, 3 * CELL):
            velocity = self._toward(place, tolerance)
            if velocity is None or self._metres_to_go() < 2 * CELL:
                break
            gives_up = self._gives_up(watchdog)
            if gives_up:
                break
            yield velocity
        return self._is_near(place, tolerance + 3 * CELL)

    def _is_near(self, place: Point, metres: float) -> bool:
        """Say whether a place is within so many `metres` of the robot, with no wall between."""
        distance = math.dist(self.place, place)
        if distance > metres or distance <= self._safe_radius:
            return distance <= metres
        return least_clearance(self.map.grid.wall_clearance, *self.place, *place) > 0

    def _gives_up(self, watchdog: "_Watchdog") -> bool:
        """Tell the `watchdog` of the robot's progress, and return whether to give the drive up.

        That is so if the robot has long come no nearer, or its way has become a long detour.
        """
        return watchdog.has_expired(self._latest.time, self.map.travel, self._metres_to_go())

    def _metres_to_go(self) -> float:
        """Return the metres that are left of the way that was last planned."""
        return max(CELL * (len(self._way) - 1), math.dist(self.place, self._way[-1]))

    def _toward(self, goal: Point, tolerance: float) -> Velocity | None:
        """Plan a way to within `tolerance` metres of a goal, and return the velocity along it.

        The result is None if there is no way.
        """
        clearance = self.map.grid.clearance
        if least_clearance(clearance, *self.place, *goal) >= self._ample_clearance:
            self._way, self._way_goal = np.array([goal]), (math.inf, math.inf)
            return self._steer(goal)
        way = self._planned(goal, tolerance)
        if not len(way):
            return None
        self._way, self._way_goal = way, goal
        ahead = round(self._config.aim_metres / CELL)
        x, y = way[aim_on(way, clearance, self._ample_clearance, *self.place, ahead)].tolist()
        return self._steer((x, y))

    def _planned(self, goal: Point, tolerance: float) -> Floats:
        """Plan a way from the robot to within `tolerance` metres of the place `goal`.

        The result is (points, 2): x and y in metres, one point for each cell of the grid that the
        way crosses. It is empty if there is no way. A long way is slow to find, so for an unchanged
        goal only its start is planned again.
        """
        grid, start = self.map.grid, self.place
        layers = (
            grid.log_odds,
            grid.clearance,
            grid.wall_clearance,
            self._min_clearance,
            self._ample_clearance,
        )
        margins = self._config.margins_metres
        nearby = margins[0]
        cells = round(nearby / CELL)
        if goal == self._way_goal and len(self._way) > 2 * cells:
            passed = int(np.hypot(*(self._way[:cells] - start).T).argmin())
            rest = self._way[passed + cells :]
            first = find_way(*layers, start, (rest[0, 0], rest[0, 1]), 2 * CELL, nearby)
            if len(first):
                return np.vstack([first, rest[1:]])
        for margin in margins:
            way = find_way(*layers, start, goal, tolerance, margin)
            if len(way):
                break
        return way

    def _steer(self, aim: Point) -> Velocity:
        """Return the velocity that turns toward the point `aim`, and drives as fast as is safe.

        Far off its aim the robot turns on the spot, and where no direction is free it stands still.
        """
        config = self._config
        x, y, heading = self.map.pose
        obstacles = self._obstacles()
        direction = free_direction(obstacles, self._safe_radius, math.atan2(aim[1] - y, aim[0] - x))
        if math.isnan(direction):
            return STILL  # Perhaps someone stands there.
        heading_error = math.remainder(direction - heading, math.tau)
        turn = clipped(heading_error / config.response_seconds, -self._turn_rate, self._turn_rate)
        if abs(heading_error) > config.max_heading_error_radians:
            return 0.0, turn
        return self._safe_speed(obstacles, heading, heading + heading_error / 2, direction), turn

    def _obstacles(self) -> Floats:
        """Return the nearby obstacles, (points, 2) metres from the robot along the grid's axes."""
        odometry, ranges = self.map.odometry, np.asarray(self._latest.ranges, np.float32)
        body = (self.map.pose, self._spec.radius)
        return obstacles_near(
            self.map.grid.log_odds, *body, odometry.sensor_pose, odometry.rays, ranges
        )

    def _safe_speed(self, obstacles: Floats, *directions: float) -> float:
        """Return the metres a second that are safe in all of these `directions`, in radians.

        `obstacles` is (points, 2), in metres from the robot. A speed too low to drive at is 0.
        """
        free = min(free_travel(obstacles, self._safe_radius, each) for each in directions)
        speed = min(free / self._config.braking_seconds, self._spec.max_speed)
        return speed if speed >= self._config.min_speed else 0.0


class _Watchdog:
    """Notices when a robot comes no nearer to its goal, or is led on a long detour."""

    def __init__(self, config: PilotConfig) -> None:
        self._config = config
        self._nearest = self._deadline = self._most_travel = math.inf

    def has_expired(self, seconds: float, travel: float, metres_to_go: float) -> bool:
        """Note the robot's progress at the time `seconds`, and say whether it should give up.

        `travel` is the metres that it has driven in all, and `metres_to_go` is what is left of its
        way. It gives up after `patience_seconds` without coming nearer, or if the way has grown too
        long.
        """
        if self._most_travel == math.inf:
            self._most_travel = travel + 1.3 * metres_to_go + self._config.max_detour_metres
        if metres_to_go < self._nearest - 2 * CELL:
            self._nearest, self._deadline = metres_to_go, seconds + self._config.patience_seconds
        return seconds > self._deadline or travel + metres_to_go > self._most_travel
