"""What a robot knows of where it is: its pose, and a grid of what it has seen on this drive.

A pose is x and y in metres and a heading in radians. An `observation` has a time in seconds, the
pose by the wheels, and a range in metres for each beam. `sensor` gives the beams' poses on the
robot, their reach and their width. `calibration` is what the robot knows of its wheels' errors: a
matrix from the metres and radians that they count to the sensor's true motion, and its variances.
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

FIRST_TURN_RADIANS = math.tau - 0.3
"""A robot turns this far on the spot when a drive begins, to find the walls."""
MAX_FIRST_TURN_RADIANS = 2.5 * math.tau
"""Its wheels may count at most this much in that turn."""


class Keyframe(NamedTuple):
    """An observation that is drawn into the grid. Those in between only move the pose on."""

    pose: Pose
    """The pose of the robot's body."""
    rays: Floats
    """(beams, 4): each beam's origin on the grid, and its unit vector."""
    ranges: Floats32
    """(beams,): metres."""


class LocalMap:
    """A robot's pose and grid, in the frame of the robot at its first observation.

    If `finds_furniture` is true, the grid tells free-standing things from walls. `expected_walls`
    is the walls' rough direction in that frame, in radians modulo a right angle, or None if the
    robot has not been told it.
    """

    def __init__(
        self,
        sensor: RangeSensor,
        calibration: Calibration,
        finds_furniture: bool,
        expected_walls: float | None = None,
    ) -> None:
        tracker = ScanOdometry if sensor.is_scanner else WallCompass
        self.odometry = tracker(sensor, calibration)
        self.grid = Grid(finds_furniture)
        self.pose: Pose = (0.0, 0.0, 0.0)
        """The pose of the robot's body. Its heading does not wrap."""
        self.walls: float | None = None
        """The walls' direction, in radians modulo a right angle, once the first turn is over."""
        self.wall_guesses: list[tuple[float, float]] = []
        """That direction and any other in which walls run, each with the nats against it: the log
        of how much likelier the best one is."""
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
        count `MAX_FIRST_TURN_RADIANS` before its first turn is over.
        """
        observation = observation._replace(ranges=np.asarray(observation.ranges, np.float32))
        before = self._latest or observation
        self._latest = observation
        forward, turn = counted_step(before.odometry, observation.odometry)
        is_key = self.odometry.update(observation, forward, turn, observation.time - before.time)
        self.pose = self.odometry.pose
        self.travel += abs(forward)
        self._counted_turn += turn
        if self.walls is None and abs(self._counted_turn) > MAX_FIRST_TURN_RADIANS:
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
        if self.walls is not None or abs(self.pose[2]) > FIRST_TURN_RADIANS:
            self.settle()
        return keyframe

    def settle(self) -> float:
        """Return the direction of the walls in radians, and draw the keyframes that are waiting.

        The first call estimates that direction from what has been sensed so far. It then stays
        fixed.
        """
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
    """Transform `rays` from the frame of a robot or sensor at `pose` to the grid's frame.

    Both `rays` and the result are (beams, 4): the x and y of each ray's origin, in metres, and its
    unit vector.
    """
    cos, sin, moved = math.cos(pose[2]), math.sin(pose[2]), np.empty_like(rays)
    for n in range(len(rays)):
        moved[n, 0] = pose[0] + cos * rays[n, 0] - sin * rays[n, 1]
        moved[n, 1] = pose[1] + sin * rays[n, 0] + cos * rays[n, 1]
        moved[n, 2] = cos * rays[n, 2] - sin * rays[n, 3]
        moved[n, 3] = sin * rays[n, 2] + cos * rays[n, 3]
    return moved
