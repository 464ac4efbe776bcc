"""The views that a leader expects its hearer to have along a route.

A view is read from a robot's own grid, so it shows only what that robot has sensed so far. A hearer
with a sensor like the leader's will have drawn what the leader drew. One with a few beams will have
drawn far less, and more coarsely. So a leader with a scanner imagines those beams on its own map.

A *view* is a vector of `views.SIZE` numbers that describes the floor to the left, to the right,
ahead and behind. `log_odds` and `world` are occupancy grids of 0.05 m cells, indexed [x, y], and
`marks` is the layer that flags furniture. Places (x, y) are in metres from the leader's start, and
headings are in radians. A *keyframe* is a pose with the ranges that were read there.

The *hearer* is the robot that will follow the route. The leader imagines three of them: one on its
own line, and one to either side. A *leg* is a stretch of the route on one course. A *scanner* is a
lidar or a laser. A `sensor` gives its beams' poses on the robot, their reach in metres and their
width in radians.
"""

import math
from typing import Protocol

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.motion.poses import beam_rays
from lexcore.navigation import views
from lexcore.navigation.echo_drawing import draw_echoes, draw_footprint
from lexcore.navigation.grid import CELL, OCCUPIED, SIGHT, Grid, index
from lexcore.navigation.local_map import Keyframe, draw, rays_on_grid
from lexcore.robot import RangeSensor

FEW_BEAMS_LAG_STRIDES = 2
"""With a few beams, a robot has seen a place only when it is so many strides of 0.2 m beyond it."""
PING_METRES = 0.05
"""The travel from one imagined reading to the next."""
PING_RADIANS = 0.15
"""The turn on the spot from one imagined reading to the next."""
CONE_RAYS = 5
"""An imagined reading is the shortest of so many rays across its cone."""


class Imagination(Protocol):
    """A way for the leader to predict the views that its hearer will have."""

    def views(self, places: Floats, course: float, keys: Ints) -> Floats32:
        """Return the views of three imagined hearers on a route's next leg, (3, steps, size).

        `places` is (steps, 3, 2), in metres, and the leg's `course` is in radians. `keys` is
        (steps,): the number of the leader's keyframe by which it had seen each step's place.
        """


class Playback:
    """An `Imagination` that draws the leader's own grid again, a keyframe at a time.

    `sensor` and `keyframes` are the leader's. `walls` is the walls' direction in radians.
    `clearance` holds the squared cells from each cell of the finished grid to the nearest wall.
    `both_scan` says that both robots have scanners: views then ignore furniture, and run along the
    walls.
    """

    def __init__(
        self,
        sensor: RangeSensor,
        keyframes: list[Keyframe],
        walls: float,
        clearance: Array,
        both_scan: bool,
    ) -> None:
        self._grid = Grid(finds_furniture=both_scan)
        self._sensor, self._walls = sensor, walls
        self._clearance, self._both_scan = clearance, both_scan
        self._keyframes, self._drawn = keyframes, 0

    def views(self, places: Floats, course: float, keys: Ints) -> Floats32:
        """Return three hearers' views at `places`, (steps, 3, 2) metres, as (3, steps, size).

        `course` is in radians. Each step's views show the keyframes up to its number in `keys`.
        """
        grid, seen = self._grid, np.empty((3, len(places), views.SIZE), np.float32)
        for step, key in enumerate(keys.tolist()):
            if key >= self._drawn:
                for keyframe in self._keyframes[self._drawn : key + 1]:
                    draw(grid, self._sensor, keyframe, self._walls)
                grid.find_furniture(*self._keyframes[key].pose[:2])
                self._drawn = key + 1
            facing = course
            if self._both_scan:
                x, y = places[step, 0].tolist()
                facing = views.along_walls(self._clearance, x, y, course)
            for robot, (x, y) in enumerate(places[step].tolist()):
                seen[robot, step] = views.view_at(grid.log_odds, grid.marks, x, y, facing)
        return seen


class ImaginedBeams:
    """An `Imagination` with a grid for each of three hearers, whose `sensor` has a few beams.

    They sense the leader's grid, whose log-odds are `world`. `walls` is the walls' direction in
    radians.
    """

    def __init__(self, sensor: RangeSensor, world: Array, walls: float) -> None:
        self._grids = [Grid(finds_furniture=False) for _ in range(3)]
        self._world, self._walls = world, walls
        self._beams = (beam_rays(sensor.beams), min(sensor.reach, SIGHT), float(sensor.cone))
        self._course: float | None = None

    def views(self, places: Floats, course: float, keys: Ints) -> Floats32:
        """Return three hearers' views at `places`, (steps, 3, 2) metres, as (3, steps, size).

        `course` is in radians. The hearers sense for themselves, so `keys` is not used.
        """
        # A hearer begins its route with a whole turn, and a later leg with the shortest one.
        turn = math.tau if self._course is None else math.remainder(self._course - course, math.tau)
        headings = course + np.linspace(turn, 0, 1 + int(abs(turn) / PING_RADIANS))
        self._course = course

        seen = np.empty((3, len(places), views.SIZE), np.float32)
        for robot, grid in enumerate(self._grids):
            way = np.ascontiguousarray(places[:, robot])
            sensing = (grid.log_odds, self._world, *self._beams, self._walls)
            seen[robot] = _drive(way, course, headings, grid.marks, *sensing)
        return seen


@kernel()
def _drive(
    way: Floats, course: float, headings: Floats, marks: Array,
    log_odds: Array, world: Array, rays: Floats, reach: float, cone: float, walls: float,
) -> Floats32:  # fmt: skip
    """Simulate a robot with a few beams along a leg, and return its views, (steps, view size).

    It turns on the spot through `headings`, and then drives along `way`, (steps, 2) metres. It
    senses the grid `world`, and draws the readings into its own grid, whose layers are `log_odds`
    and `marks`. Each view faces `course`.

    `rays` is (beams, 4): each beam's origin on the robot and its unit vector. A beam reaches
    `reach` metres and is `cone` wide. `walls` is the walls' direction. Angles are in radians.
    """
    for heading in headings:
        _sense(log_odds, world, rays, reach, cone, walls, way[0, 0], way[0, 1], heading)
    seen = np.empty((len(way), views.SIZE), np.float32)
    for step in range(len(way) + FEW_BEAMS_LAG_STRIDES):
        if 0 < step < len(way):
            east, north = way[step, 0] - way[step - 1, 0], way[step, 1] - way[step - 1, 1]
            pings = int(math.hypot(east, north) / PING_METRES + 0.5)
            for ping in range(pings):
                x = way[step, 0] - east * ping / pings
                y = way[step, 1] - north * ping / pings
                _sense(log_odds, world, rays, reach, cone, walls, x, y, math.atan2(north, east))
        passed = step - FEW_BEAMS_LAG_STRIDES
        if passed >= 0:
            seen[passed] = views.view_at(log_odds, marks, way[passed, 0], way[passed, 1], course)
    return seen


@kernel()
def _sense(
    log_odds: Array, world: Array, rays: Floats, reach: float, cone: float, walls: float,
    x: float, y: float, heading: float,
) -> None:  # fmt: skip
    """Take one reading of the grid `world`, and draw it into the grid `log_odds` in place.

    The robot is at (x, y) metres, and faces `heading`. `rays` is (beams, 4): each beam's origin on
    the robot and its unit vector. A beam reaches `reach` metres and is `cone` wide. `walls` is the
    walls' direction. Angles are in radians.
    """
    placed, ranges = rays_on_grid((x, y, heading), rays), np.full(len(rays), np.inf, np.float32)
    for beam in range(len(rays)):
        axis = math.atan2(placed[beam, 3], placed[beam, 2])
        for ray in range(CONE_RAYS):
            direction = axis + cone * (ray / (CONE_RAYS - 1) - 0.5)
            east, north = CELL * math.cos(direction), CELL * math.sin(direction)
            for cells in range(1, int(min(reach, ranges[beam]) / CELL)):
                cell = index(placed[beam, 0] + cells * east), index(placed[beam, 1] + cells * north)
                if world[cell] >= OCCUPIED:
                    ranges[beam] = cells * CELL
                    break
    draw_echoes(log_odds, placed, ranges, reach, cone, walls)
    draw_footprint(log_odds, x, y)
