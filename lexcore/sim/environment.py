"""The simulator's `Environment` for told routes. It alone knows where the robots truly are.

A `role` is "leader" or "follower". A pose is x and y in metres on the floor plan, and a heading in
radians. A `Thing` is a box, a chair, a shut door or a person. `settings` say how much furniture
there is, how much changes between the two drives, and how carelessly the follower is put down.
`random` is the generator from which all chance is drawn.
"""

import math
from functools import cached_property

import numpy as np
from numpy.random import Generator

from lexcore._utils.arrays import Floats
from lexcore.environment import Environment, Role
from lexcore.motion.odometry import dead_reckon
from lexcore.motion.poses import Pose
from lexcore.robot import Observation
from lexcore.sim.body import Body
from lexcore.sim.building import Building
from lexcore.sim.chauffeur import POINT_METRES
from lexcore.sim.doorways import doorways_of
from lexcore.sim.furniture import NOBODY, Furnishing, PassersBy, Thing
from lexcore.sim.plans import FloorPlan
from lexcore.sim.route_planner import RoutePlanner
from lexcore.sim.settings import BuildingSettings

OFFSET_SPREAD = 0.25
"""The follower's offset lies within this share of its setting: by default 0.3 to 0.5 m."""
TURN_SPREAD = 1 / 3
"""Its heading error lies within this share of its setting: by default 10° to 20°."""
HAND_GAP_METRES = 0.05
"""A person leaves this much room around a robot that they put down."""
PLACING_TRIES = 200
"""So many directions of offset are tried, to find one that is clear."""


class Site:
    """A plan with its route planner and doorways, which all routes on it share.

    `radius` is that of the robots, in metres.
    """

    def __init__(self, plan: FloorPlan, radius: float) -> None:
        self.plan, self.planner = plan, RoutePlanner(plan, radius)

    @cached_property
    def doorways(self) -> Floats:
        """(doorways, 4): each one's x, y, direction across it in radians, and width in metres."""
        return doorways_of(self.plan)

    def building(self) -> Building:
        """Return a new, empty building on this plan."""
        return Building(self.plan, self.planner.radius, start=np.zeros(2))


class SimulatedEnvironment(Environment):
    """Puts two bodies down in `building`, which it furnishes anew for each route.

    `site` has the floor plan and its route planner. `leader` and `follower` are the robots'
    simulated bodies. With `lengths`, the least and the most metres, it also plans a `path` for each
    of the leader's drives. Without them the leader finds its own way.
    """

    def __init__(
        self,
        site: Site,
        building: Building,
        leader: Body,
        follower: Body,
        settings: BuildingSettings,
        lengths: tuple[float, float] | None = None,
    ) -> None:
        self._site, self._building, self._settings = site, building, settings
        self._bodies, self._lengths = {"leader": leader, "follower": follower}, lengths
        self.path = np.empty((0, 2))
        """(points, 2): the way that the leader is to drive, as far as that is planned."""
        self.follower_start: Pose = (0.0, 0.0, 0.0)
        """Where the follower should be put. It is where the leader started, unless it is set."""
        self.things: list[Thing] = []
        """What stood in the building when the follower was last put down."""
        self._track: list[tuple[float, float]] = []
        self._furnishing: Furnishing | None = None
        self._passers: PassersBy | None = None

    def place(self, role: Role, random: Generator) -> None:
        """Arrange the building for the leader's or the follower's drive, and put that body down."""
        if role == "leader":
            pose, things = self._leader_scene(random)
            self._building.scenery.arrange([*things, NOBODY])
        else:
            self.things = self._follower_things(random)
            self._building.scenery.arrange([*self.things, NOBODY])
            pose = self._placed_by_hand(self.follower_start, random)
        changes = self._settings.level("changes")
        if changes:
            scenery, radius = self._building.scenery, self._building.radius
            self._passers = PassersBy(scenery, radius, changes, random)
        self._bodies[role].pose, self._bodies[role].touched = pose, False

    def true_pose(self, role: Role) -> Pose:
        """Return where that robot truly is: x and y in metres, and its heading in radians."""
        return self._bodies[role].pose

    def has_touched(self, role: Role) -> bool:
        """Say whether that robot has touched anything since it was put down."""
        return self._bodies[role].touched

    def watch(self, role: Role, observation: Observation) -> None:
        """Note the leader's track, and move any passer-by on to the observation's time."""
        pose = self._bodies[role].pose
        if role == "leader" and math.dist(pose[:2], self._track[-1]) > 0.05:
            self._track.append(pose[:2])
        if self._passers:
            self._passers.update(observation.time, pose)

    def _leader_scene(self, random: Generator) -> tuple[Pose, list[Thing]]:
        """Draw a new route and its furniture, and return the leader's start and those things."""
        planner = self._site.planner
        if self._lengths:
            start, moves = planner.draw(*self._lengths, POINT_METRES, random)
            poses = dead_reckon(start, *moves.T)
            drives_on = moves[:, 0] > 0
            self.path = np.vstack([start, poses[drives_on]])[:, :2]
            heading = float(start[2])
        else:
            self.path = planner.place(random)[np.newaxis]
            heading = random.uniform(-math.pi, math.pi)
        x, y = self.path[0].tolist()
        pose, path = (x, y, heading), self.path[::4]
        self.follower_start, self._track = pose, [pose[:2]]
        has_doors = self._settings.level("changes") > 0
        doorways = self._site.doorways if has_doors else np.empty((0, 4))
        count, radius = self._settings.furniture_count, self._building.radius
        self._furnishing = Furnishing(self._site.plan, doorways, count, path, radius, random)
        return pose, self._furnishing.things()

    def _follower_things(self, random: Generator) -> list[Thing]:
        """Return what stands in the building after the changes between the two drives."""
        assert self._furnishing
        changes = self._settings.level("changes")
        track = np.array([self.follower_start[:2], *self._track])
        return self._furnishing.changed(track, changes, random)

    def _placed_by_hand(self, mark: Pose, random: Generator) -> Pose:
        """Return the pose at which a person puts down a robot that should stand at `mark`.

        It is moved and turned a little from that pose, by the settings `start_offset` and
        `start_turn`, with nothing between it and the mark. If there is no room, it is only turned.
        """
        offset, turn = (self._settings.level(name) for name in ("start_offset", "start_turn"))
        if not self._settings.ideal:
            offset *= random.uniform(1 - OFFSET_SPREAD, 1 + OFFSET_SPREAD)
            turn *= random.uniform(1 - TURN_SPREAD, 1 + TURN_SPREAD)
        heading = mark[2] + random.choice([-1, 1]) * math.radians(turn)
        scenery, room = self._building.scenery, self._building.radius + HAND_GAP_METRES
        for way in random.uniform(0, math.tau, PLACING_TRIES):
            east, north = offset * math.cos(way), offset * math.sin(way)
            places = [(mark[0] + share * east, mark[1] + share * north) for share in (0.5, 1.0)]
            if not any(scenery.touches(x, y, room) for x, y in places):
                return (*places[1], float(heading))
        return mark[0], mark[1], float(heading)
