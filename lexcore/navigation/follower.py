"""The hearer's side: it drives a told route by its senses, and ends with "here" or "I am lost".

Places are (x, y) in metres from the robot's start. A `track` is one guess at a leg: a list of
places 0.2 m apart. The `search` holds all tracks, and chooses which to extend or end. A *misfit* is
the evidence, in nats, against a leg's ending at a place. A `Manoeuvre` is a generator that yields a
velocity, in metres and radians a second, for each observation. `spec` gives the robot's size,
speeds and sensor, and `calibration` what it knows of its wheels' errors.
"""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from lexcore._utils.arrays import Floats32
from lexcore.driving.loop import STILL
from lexcore.motion.directions import askew
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.grid import RANGE, least_clearance
from lexcore.navigation.lanes import STRIDE, least_for_lane, next_place
from lexcore.navigation.lexicon import Lexicon
from lexcore.navigation.pathfinding import Point, aim_on
from lexcore.navigation.phrases import phrase_misfit, places_back
from lexcore.navigation.pilot import Manoeuvre, Pilot
from lexcore.navigation.search import RouteSearch, SearchConfig, Start, Track
from lexcore.navigation.sentences import EIGHTH, MetricInstruction, Sentence, square_turn
from lexcore.navigation.views import along_walls, view_at
from lexcore.robot import RobotSpec

HERE, LOST = "here", "I am lost"

LAG = 3
"""A place is judged when the track has grown so many places beyond it."""
AT_HAND_METRES = 1.2
"""To go on from a place that is so near, the robot needs no drive back."""
MAX_STEPS_BY_MAP = 20
"""Known places that are added to tracks between two observations."""
SHARP_SWERVE = 0.25
"""Metres aside in one stride. The way then seems shut, so all places so far are judged."""
SIDE_START_METRES = 0.45
"""The leader may have started so far to either side."""
OTHER_START_COST = 3.5
"""Nats, for any start but the likeliest."""
GOAL_METRES = 0.6
"""If something stands on the goal, the follower may stop this far from it."""
MAX_METRES = 300.0
"""After driving so far, the follower is lost."""
EDGE_METRES = 4.0
"""The follower is also lost when it comes this near to the edge of its grid."""
EXACT_MISFIT, MISFIT_A_METRE = -3.0, 4.0
"""For a follower that is told distances: the misfit of a leg of just that length, which is a good
fit, and what each metre more or less adds."""


def search_config_for(leader: RobotSpec) -> SearchConfig:
    """How long a follower may search for the route that this `leader` has told.

    The words of a leader with a few beams fit many places by chance, so a long search would often
    end in a wrong "here". Its follower takes back only one wrong turn before it says it is lost.
    """
    if leader.sensor and leader.sensor.is_scanner:
        return SearchConfig()
    return SearchConfig(max_endings=1)


class Hearer(Pilot):
    """A robot that drives a told route, and searches for the end of each leg.

    `turns` are eighths of a circle to the left. `is_leg` says for each whether a drive follows it.
    A subclass says in `_misfit` how well a place fits the end of a leg.
    """

    def __init__(
        self,
        spec: RobotSpec,
        calibration: Calibration,
        turns: Sequence[float],
        is_leg: Sequence[bool],
        config: SearchConfig = SearchConfig(),
    ) -> None:
        self._expected_walls = square_turn(turns) * EIGHTH
        super().__init__(spec, calibration, self._expected_walls)
        self.says: str | None = None
        """`HERE` or `LOST`, once it has stopped."""
        self.last_track: Track | None = None
        """The track on which it stopped."""
        self.views: dict[Track, list[Floats32]] = {}
        """For each track, the views at the places that have been judged."""
        self._courses = [
            t * EIGHTH for t, leg in zip(accumulate(turns), is_leg, strict=True) if leg
        ]
        self._search_config = config
        self._steps_by_map = 0
        self._goal_is_told = bool(is_leg and is_leg[-1])
        self._aligns = bool(spec.sensor and spec.sensor.is_scanner)

    def _misfit(self, track: Track) -> float:
        """Return the evidence, in nats, against the leg's ending at the track's latest view."""
        raise NotImplementedError

    def _drive(self) -> Manoeuvre[None]:
        """Look round, follow the search's cheapest choice until the goal, and set `says`."""
        yield from self._look_round()
        search = RouteSearch(len(self._courses), self._starts(), self._search_config)
        while (choice := search.cheapest(self.place)) and not self._has_strayed():
            track, ending = choice
            self.last_track = track
            if ending is None:
                yield from self._go_on(search, track)
                continue
            search.end(track, ending)
            if track.leg + 1 < len(self._courses):
                continue
            arrived = yield from self._go_to(track.places[ending], GOAL_METRES)
            if arrived:
                self.says = HERE if self._goal_is_told else LOST
                return
        self.says = LOST

    def _has_strayed(self) -> bool:
        """Say whether the robot has driven too far, or has come near the edge of its grid."""
        from_start = max(abs(self.place[0]), abs(self.place[1]))
        return self.map.travel > MAX_METRES or from_start > RANGE - EDGE_METRES

    def _starts(self) -> list[Start]:
        """Return guesses at where and how the leader stood at the start, the likeliest first.

        The follower was put down a little askew, which the walls show, and perhaps to one side.
        """
        if not self._courses:
            return []
        x, y = self.place
        starts: list[Start] = []
        for walls, doubt in self.map.wall_guesses:
            turn = askew(walls, self._expected_walls)
            starts.append(Start((x, y), turn, OTHER_START_COST + doubt if starts else 0.0))
        course = self._courses[0] + starts[0].askew
        for aside in (SIDE_START_METRES, -SIDE_START_METRES):
            place = (x - aside * math.sin(course), y + aside * math.cos(course))
            room = least_clearance(self.map.grid.wall_clearance, x, y, *place)
            if room >= least_for_lane(self._spec.radius):
                starts.append(Start(place, starts[0].askew, OTHER_START_COST))
        return starts

    def _go_on(self, search: RouteSearch, track: Track) -> Manoeuvre[None]:
        """Add the next place to a track, and judge the places that have now been seen well.

        A place that the robot already knows is taken from its map, and it drives to any other. If
        that first needs a drive back, the track is only marked so, and the search chooses again.
        """
        course = self._courses[track.leg] + track.askew
        tip = track.places[-1]
        step = self._step_by_map(tip, course)
        if step:
            yield from self._pause_if_busy()
        elif not track.needs_drive and math.dist(self.place, tip) > AT_HAND_METRES:
            # Going on has just become dearer, so the search must choose again.
            track.needs_drive = True
            return
        else:
            step = yield from self._step_along(tip, course)
        if step:
            search.extend(track, step[0], STRIDE, step[1])
        seems_shut = not step or step[1] > SHARP_SWERVE
        grid = self.map.grid
        views = self.views.setdefault(track, [])
        well_seen = track.places if seems_shut else track.places[:-LAG]
        for place in well_seen[len(views) :]:
            facing = along_walls(grid.wall_clearance, *place, course) if self._aligns else course
            views.append(view_at(grid.log_odds, grid.marks, *place, facing))
            search.judge(track, self._misfit(track))
        if seems_shut:
            search.pause(track, shut=not step)

    def _step_by_map(self, place: Point, course: float) -> tuple[Point, float] | None:
        """Return the lane's next place and the metres that it swerves, without driving there.

        The lane runs from `place` on a `course` in radians. The result is None if the way is shut,
        or if the robot has not yet passed near that next place.
        """
        clearance, least = self.map.grid.wall_clearance, least_for_lane(self._spec.radius)
        x, y, swerved = next_place(clearance, least, *place, course)
        if math.isnan(swerved) or not self._trail.knows((x, y), clearance):
            return None
        return (x, y), swerved

    def _pause_if_busy(self) -> Manoeuvre[None]:
        """Stand still for a step now and then, so that a long search never delays a command."""
        self._steps_by_map += 1
        if self._steps_by_map % MAX_STEPS_BY_MAP == 0:
            yield STILL


class Follower(Hearer):
    """A hearer that is told turns and landmarks, in the words of its `lexicon`."""

    def __init__(
        self,
        spec: RobotSpec,
        calibration: Calibration,
        lexicon: Lexicon,
        sentence: Sentence,
        config: SearchConfig = SearchConfig(),
    ) -> None:
        turns = [leg.turn for leg in sentence]
        is_leg = [bool(leg.landmarks) for leg in sentence]
        super().__init__(spec, calibration, turns, is_leg, config)
        self._lexicon = lexicon
        self._phrases = [np.array(leg.landmarks) for leg in sentence if leg.landmarks]
        self._backs = [places_back(lexicon.sides[words]) for words in self._phrases]
        self._word_misfits: dict[Track, Floats32] = {}
        """For each track: (places judged, words of its phrase)."""

    def warm_up(self) -> None:
        """Run each kernel of a drive once, so that none is compiled while a robot moves."""
        grid, (x, y) = self.map.grid, self.place
        view = view_at(grid.log_odds, grid.marks, x, y, along_walls(grid.wall_clearance, x, y, 0.0))
        misfits, first = self._lexicon.misfits(view[np.newaxis]), np.zeros(1, np.int64)
        phrase_misfit(misfits, first, first, 0, True)
        aim_on(self._planned((x, y), 1.0), grid.clearance, self._ample, x, y, 1)
        self._steer((x + 1, y))
        self._safe_speed(self._obstacles(), 0.0)
        self._trail.knows((x, y), grid.wall_clearance)

    def _misfit(self, track: Track) -> float:
        """Return the nats against the leg's phrase ending at the track's latest view.

        Call it once for each new view, since it keeps the words' misfits at earlier places.
        """
        words, backs = self._phrases[track.leg], self._backs[track.leg]
        latest = self._lexicon.misfits(self.views[track][-1][np.newaxis])[:, words]
        so_far = np.vstack([self._word_misfits.get(track, latest[:0]), latest])
        self._word_misfits[track] = so_far
        columns, place = np.arange(len(words)), len(so_far) - 1
        return phrase_misfit(so_far, columns, backs, place, track.leg == 0)


class MetricFollower(Hearer):
    """A hearer that is told turns and distances. It serves in lessons, and as a control."""

    def __init__(
        self, spec: RobotSpec, calibration: Calibration, legs: Sequence[MetricInstruction]
    ) -> None:
        turns = [leg.turn for leg in legs]
        is_leg = [bool(leg.strides) for leg in legs]
        super().__init__(spec, calibration, turns, is_leg)
        self._strides = [leg.strides for leg in legs if leg.strides]

    def _misfit(self, track: Track) -> float:
        """Return nats that grow as the track's judged length differs from the told length."""
        beyond = len(self.views[track]) - 1 - self._strides[track.leg]
        return EXACT_MISFIT + MISFIT_A_METRE * STRIDE * abs(beyond)
