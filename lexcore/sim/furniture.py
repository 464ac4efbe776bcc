"""A building that people use: boxes and chairs stand about, doors open and shut, and people pass.

Between the leader's drive and the follower's, with `changes` at 1:
- a fifth of the doors off the route are opened or shut;
- three in ten of the boxes and chairs are moved;
- one box is left on the leader's track, with at least the robot's width and 0.2 m beside it.

A `track` is the leader's way, as (points, 2) in metres on the floor plan. A pose is x and y in
metres, and a heading in radians. A `Scenery` holds the plan's walls and the things among them.
`random` is the generator from which all chance is drawn.
"""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lexcore._ext.robots.rays import SHAPES
from lexcore._utils.arrays import Bools, Floats
from lexcore.motion.poses import Pose
from lexcore.sim.plans import FLOOR, FloorPlan
from lexcore.sim.rays import Scenery

BOX, CHAIR, PERSON = SHAPES


@dataclass(frozen=True)
class FurnitureConfig:
    """The sizes, shares and speeds of the things and people in a building."""

    shut_share: float = 0.3  # Of the doors off the route, at first.
    swung_share: float = 0.2  # Of those doors, between the two drives.
    moved_share: float = 0.3  # Of the furniture, between the two drives.
    box_metres: tuple[float, float] = (0.3, 0.6)  # The least and the most of a box's sides.
    chair_metres: float = 0.42  # Between a chair's legs.
    door_metres: float = 0.04  # A door's thickness.
    floor_each_m2: float = 4.0  # A small building has only one thing for so much floor.
    track_gap_metres: float = 0.15  # Furniture leaves this between itself and the leader.
    obstacle_metres: float = 0.35  # The side of the box on the track.
    beside_metres: float = 0.2  # The way beside it is this much wider than the robot.
    end_metres: float = 1.5  # It stands no nearer than this to the start or the goal.
    person_metres: float = 0.3  # Across a person's legs.
    person_speed: float = 1.2  # Metres a second.
    person_seconds: float = 20.0  # From one person to the next.
    person_gap_metres: float = 0.25  # A person passes a robot at this distance.
    person_walk_metres: float = 4.0  # They walk from so far ahead of it to as far behind.


CONFIG = FurnitureConfig()
OBSTACLE_TRIES = 40
"""So many places on the track are tried for a box that the robot can get by."""


class Thing(NamedTuple):
    """A box, chair, door or person. Its place and size are metres, and its heading radians."""

    shape: int
    x: float
    y: float
    heading: float
    length: float
    width: float

    def corners(self) -> Floats:
        """Return the corners of the rectangle that it stands on, as (4, 2) metres."""
        halves = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2
        offsets = halves.real * self.length + 1j * halves.imag * self.width
        points = complex(self.x, self.y) + offsets * cmath.exp(1j * self.heading)
        return np.column_stack([points.real, points.imag])


NOBODY = Thing(PERSON, -1e6, -1e6, 0.0, CONFIG.person_metres, CONFIG.person_metres)
"""A person who stands far outside any plan, while nobody is passing."""


class Furnishing:
    """What stands on a plan while the leader drives.

    It has up to `count` boxes and chairs, and keeps clear of `track`, (points, 2), for a robot of
    `radius` metres. `doorways` are the doors that may be shut, as `doorways_of` gives them.
    """

    def __init__(
        self,
        plan: FloorPlan,
        doorways: Floats,
        count: int,
        track: Floats,
        radius: float,
        random: Generator,
    ) -> None:
        self._plan, self._radius = plan, radius
        self._floor = np.flatnonzero(plan.cells == FLOOR)
        self._doors = [
            Thing(BOX, x, y, across, width, CONFIG.door_metres)
            for x, y, across, width in doorways.tolist()
        ]
        count = min(count, int(len(self._floor) * plan.cell**2 / CONFIG.floor_each_m2))
        self._furniture = self._scattered(count, track, random)
        # Where the leader's way is not known beforehand, all doors are open to it.
        shut = (random.random(len(self._doors)) < CONFIG.shut_share) & (len(track) > 1)
        self._shut = shut & self._are_clear_of(self._doors, track)

    def things(self) -> list[Thing]:
        """Return the furniture and the shut doors that the leader meets."""
        doors = [door for door, shut in zip(self._doors, self._shut, strict=True) if shut]
        return [*self._furniture, *doors]

    def changed(self, track: Floats, changes: float, random: Generator) -> list[Thing]:
        """Return the things that the follower meets, after the leader has driven `track`.

        `track` is (points, 2), in metres. `changes` scales how much has moved, and 1 is usual.
        """
        stays = random.random(len(self._furniture)) >= changes * CONFIG.moved_share
        things = [thing for thing, kept in zip(self._furniture, stays, strict=True) if kept]
        things += self._scattered(len(stays) - stays.sum(), track, random)
        swung = random.random(len(self._doors)) < changes * CONFIG.swung_share
        shut = self._shut ^ (swung & self._are_clear_of(self._doors, track))
        things += [door for door, is_shut in zip(self._doors, shut, strict=True) if is_shut]
        for _ in range(int(changes + random.random())):
            things += self._obstacle(things, track, random)
        return things

    def _scattered(self, count: int, track: Floats, random: Generator) -> list[Thing]:
        """Draw up to `count` boxes and chairs anywhere on the floor, clear of the `track`."""
        scenery, things = Scenery(self._plan.cells, self._plan.cell), list[Thing]()
        cells = np.unravel_index(random.choice(self._floor, 8 * count), self._plan.cells.shape)
        places = (np.column_stack(cells) + random.random((8 * count, 2))) * self._plan.cell
        headings = random.uniform(0, math.pi, len(places))
        sides = random.uniform(*CONFIG.box_metres, (len(places), 2))
        shapes = random.choice([BOX, CHAIR], len(places))
        sides[shapes == CHAIR] = CONFIG.chair_metres
        for shape, (x, y), heading, (length, width) in zip(
            shapes.tolist(), places.tolist(), headings.tolist(), sides.tolist(), strict=True
        ):
            thing = Thing(shape, x, y, heading, length, width)
            if not scenery.touches(x, y, min(length, width) / 2) and self._are_clear_of(
                [thing], track
            ):
                things.append(thing)
            if len(things) == count:
                break
        return things

    def _are_clear_of(self, things: list[Thing], track: Floats) -> Bools:
        """Return whether each of the `things` leaves room for the robot on the `track`, (things,).

        Each thing is taken as the circle around it, and the robot needs a small gap beside it.
        """
        _, x, y, _, length, width = np.reshape(things, (-1, 6)).T
        distances = np.hypot(x - track[:, :1], y - track[:, 1:]).min(axis=0)
        room = np.hypot(length, width) / 2 + self._radius + CONFIG.track_gap_metres
        return np.asarray(distances > room)

    def _obstacle(self, things: list[Thing], track: Floats, random: Generator) -> list[Thing]:
        """Return a list of one box on the `track` that a robot can get by, or an empty list.

        `things` are those that stand there already, which the way past the box must also clear.
        """
        scenery = Scenery(self._plan.cells, self._plan.cell)
        scenery.arrange(things)
        side, half_gap = CONFIG.obstacle_metres, self._radius + CONFIG.beside_metres / 2
        to_ends = np.minimum(*(np.hypot(*(track - track[end]).T) for end in (0, -1)))
        candidates = np.flatnonzero(to_ends > CONFIG.end_metres)
        for n in random.permutation(candidates)[:OBSTACLE_TRIES]:
            place, onward = complex(*track[n]), complex(*(track[n + 1] - track[n - 1]))
            if not onward:
                continue
            onward /= abs(onward)
            # The way by runs out from the track, along the box, and back to the track.
            along, aside = side / 2 + half_gap, 1j * (side / 2 + half_gap)
            corners = [-along, -along + aside, along + aside, along]
            way = np.interp(np.linspace(0, 3, 25), range(4), corners)
            for mirrored in (way, way.conj()):
                points = place + onward * mirrored
                if not any(scenery.touches(p.real, p.imag, half_gap) for p in points):
                    return [Thing(BOX, place.real, place.imag, cmath.phase(onward), side, side)]
        return []


class PassersBy:
    """Moves the last thing of `scenery`, which is a person, past a robot every so often.

    `radius` is the robot's, in metres. `changes` scales how often someone comes: at 1, every 20 s.
    `random` decides when the first one does.
    """

    def __init__(self, scenery: Scenery, radius: float, changes: float, random: Generator) -> None:
        self._scenery = scenery
        self._period = CONFIG.person_seconds / changes
        self._wait = random.uniform(0, self._period)
        self._gap = radius + CONFIG.person_gap_metres + CONFIG.person_metres / 2
        self._set_out: float | None = None
        self._meeting, self._onward = 0j, 1 + 0j

    def update(self, seconds: float, robot: Pose) -> None:
        """Move the person to where they are at the time `seconds`, as they pass the `robot`.

        `robot` is its true pose. The person walks a straight line from ahead of it, and steps round
        it.
        """
        here = complex(robot[0], robot[1])
        if self._set_out is None:
            self._set_out = seconds + self._wait - self._period
        if seconds >= self._set_out + self._period:
            # The next one comes from ahead, on a side where there is room.
            self._set_out += self._period
            self._onward = complex(math.cos(robot[2]), math.sin(robot[2]))
            left = here + 1j * self._onward * self._gap
            is_shut = self._scenery.touches(left.real, left.imag, CONFIG.person_metres / 2)
            self._meeting = 2 * here - left if is_shut else left
        ahead = CONFIG.person_walk_metres - CONFIG.person_speed * (seconds - self._set_out)
        place = self._meeting + ahead * self._onward
        if not self._meeting or ahead < -CONFIG.person_walk_metres:
            place = complex(NOBODY.x, NOBODY.y)
        elif 0 < abs(place - here) < self._gap:
            place = here + (place - here) * self._gap / abs(place - here)
        self._scenery.move_last(place.real, place.imag)
