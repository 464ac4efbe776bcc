"""What a robot knows of where it is: its pose, and a grid of what it has seen on this drive.

A pose is x and y in metres and a heading in radians. An `observation` has a time in seconds, the
pose by the wheels, and a range in metres for each beam. `sensor` gives the beams' poses on the
robot, their reach and their width. `calibration` is what the robot knows of its wheels' errors.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Floats32
from lexcore._utils.jit import kernel
from lexcore.errors import LexcoreError
from lexcore.motion.odometry import counted_step
from lexcore.motion.poses import Pose
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.echo_drawing import draw_echoes, draw_footprint
from lexcore.navigation.grid import RANGE, SIGHT, Grid
from lexcore.navigation.scan_odometry import ScanOdometry
from lexcore.navigation.wall_compass import WallCompass
from lexcore.robot import Observation, RangeSensor

FIRST_TURN = math.tau - 0.3
"""Radians that a robot turns on the spot when a drive begins, to find the walls."""
MOST_FIRST_TURN = 2.5 * math.tau
"""Radians that its wheels may count in that turn."""


class Keyframe(NamedTuple):
    """An observation that was drawn."""

    pose: Pose
    """Of the robot's body."""
    rays: Floats
    """(beams, 4): each beam's origin on the grid, and its unit vector."""
    ranges: Floats32


class LocalMap:
    """A robot's pose and grid, in the frame of the robot at its first observation.

    `expected_walls` is the walls' rough direction in radians, if the robot has been told it.
    """

    def __init__(
        self,
        sensor: RangeSensor,
        calibration: Calibration,
        finds_furniture: bool,
        expected_walls: float | None = None,
    ) -> None:
        self.odometry = (ScanOdometry if sensor.is_scanner else WallCompass)(sensor, calibration)
        self.grid = Grid(finds_furniture)
        self.pose: Pose = (0.0, 0.0, 0.0)
        """Of the robot's body. Its heading does not wrap."""
        self.walls: float | None = None
        """Their direction, in radians modulo a right angle, once the first turn is over."""
        self.wall_guesses: list[tuple[float, float]] = []
        """That direction and any other in which walls run, each with the nats against it."""
        self.travel = 0.0
        """Metres driven."""
        self._sensor, self._expected_walls = sensor, expected_walls
        self._counted_turn = 0.0
        self._undrawn: list[Keyframe] = []
        self._latest: Observation | None = None

    def update(self, observation: Observation) -> Keyframe | None:
        """Move the pose on by an observation, and return its keyframe, or None if it is not one.

        A keyframe is drawn at once or, during the first turn, when the walls have been found.

        It is an error if the robot strays more than `RANGE` metres in x or y, or if its wheels
        count `MOST_FIRST_TURN` before its first turn is over.
        """
        observation = observation._replace(ranges=np.asarray(observation.ranges, np.float32))
        before = self._latest or observation
        self._latest = observation
        forward, turn = counted_step(before.odometry, observation.odometry)
        is_key = self.odometry.update(observation, forward, turn, observation.time - before.time)
        self.pose = self.odometry.pose
        self.travel += abs(forward)
        self._counted_turn += turn
        if self.walls is None and abs(self._counted_turn) > MOST_FIRST_TURN:
            raise LexcoreError(
                "the robot's wheels have turned it round twice, but its view has not come round: "
                "check that its wheels are on the floor, and that its lidar spins"
            )
        if max(abs(self.pose[0]), abs(self.pose[1])) > RANGE:
            raise LexcoreError(f"a route may lead at most {RANGE:g} m from its start")
        if not is_key:
            return None
        rays = rays_on_grid(self.odometry.sensor_pose, self.odometry.rays)
        keyframe = Keyframe(self.pose, rays, observation.ranges)
        self._undrawn.append(keyframe)
        if self.walls is not None or abs(self.pose[2]) > FIRST_TURN:
            self.settle()
        return keyframe

    def settle(self) -> float:
        """Fix the walls' direction, draw the waiting keyframes, and return it in radians."""
        if self.walls is None:
            self.wall_guesses = self.odometry.find_walls(self._expected_walls)
            self.walls = self.wall_guesses[0][0]
        for keyframe in self._undrawn:
            draw(self.grid, self._sensor, keyframe, self.walls)
        self._undrawn.clear()
        return self.walls


def draw(grid: Grid, sensor: RangeSensor, keyframe: Keyframe, walls: float) -> None:
    """Draw a keyframe into a grid. `walls` is the direction of the walls, in radians.

    A scanner's beams are drawn as thin lines. A few beams are drawn as cones, which are believed
    only where they face the walls, and the floor under the robot is then marked as free.
    """
    if sensor.is_scanner:
        grid.draw_scan(keyframe.rays, keyframe.ranges)
    else:
        reach = min(sensor.reach, SIGHT)
        draw_echoes(grid.log_odds, keyframe.rays, keyframe.ranges, reach, sensor.cone, walls)
        draw_footprint(grid.log_odds, keyframe.pose[0], keyframe.pose[1])


@kernel()
def rays_on_grid(pose: Pose, rays: Floats) -> Floats:
    """Rays (beams, 4) that are given in the frame `pose`, in the grid's own frame.

    Each ray is the x and y of its origin, in metres, and its unit vector.
    """
    cos, sin, moved = math.cos(pose[2]), math.sin(pose[2]), np.empty_like(rays)
    for n in range(len(rays)):
        moved[n, 0] = pose[0] + cos * rays[n, 0] - sin * rays[n, 1]
        moved[n, 1] = pose[1] + sin * rays[n, 0] + cos * rays[n, 1]
        moved[n, 2] = cos * rays[n, 2] - sin * rays[n, 3]
        moved[n, 3] = sin * rays[n, 2] + cos * rays[n, 3]
    return moved
