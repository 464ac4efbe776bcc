"""The follower's side: it drives a told route by its senses, and says "here" or "I am lost".

A route is a series of *legs*, each a turn and then a drive on one course. A leg keeps to a *lane*:
the line that holds its course while staying clear of the walls. A `Track` is one guess at where a
leg runs: a list of places, a *stride* of 0.2 m apart. Places are (x, y) in metres from the robot's
start. The `RouteSearch` holds all tracks, and chooses which to extend or end.

A *view* is a vector that describes the floor around a place. To *judge* a place is to take its view
and work out its *landmark cost*: the negative log-likelihood ratio, in nats, of the leg's ending
there. That is below 0 where the leg's words fit.

A `Manoeuvre` is a generator that yields a velocity, in metres and radians a second, for each
observation, and then returns its outcome. `spec` gives the robot's size, speeds and sensor, and
`calibration` what it knows of its wheels' errors. `config` has the thresholds of the search.
"""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from lexcore._utils.arrays import Floats32
from lexcore.driving.loop import STILL
from lexcore.motion.directions import angle_from_walls
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.grid import RANGE, least_clearance
from lexcore.navigation.lanes import STRIDE_METRES, least_for_lane, next_place
from lexcore.navigation.lexicon import Lexicon
from lexcore.navigation.pathfinding import Point, aim_on
from lexcore.navigation.phrases import phrase_cost, places_back
from lexcore.navigation.pilot import Manoeuvre, Pilot
from lexcore.navigation.search import RouteSearch, SearchConfig, Start, Track
from lexcore.navigation.sentences import EIGHTH, MetricInstruction, Sentence, square_turn
from lexcore.navigation.views import along_walls, view_at
from lexcore.robot import RobotSpec

HERE = "here"
LOST = "I am lost"

JUDGING_LAG_STRIDES = 3
"""A place is judged when the track has grown this far beyond it, so that it has been seen well."""
AT_HAND_METRES = 1.2
"""To go on from a place that is so near, the robot needs no drive back."""
MAX_STEPS_BY_MAP = 20
"""At most this many known places are added to tracks between two observations."""
SHARP_SWERVE_METRES = 0.25
"""If one stride moves further aside, the way seems shut, and all places so far are judged."""
SIDE_START_METRES = 0.45
"""The leader may have started so far to either side."""
OTHER_START_COST_NATS = 3.5
"""The cost of assuming any start but the likeliest."""
GOAL_METRES = 0.6
"""If something stands on the goal, the follower may stop this far from it."""
MAX_METRES = 300.0
"""After driving so far, the follower is lost."""
EDGE_METRES = 4.0
"""The follower is also lost when it comes this near to the edge of its grid."""
EXACT_LENGTH_COST_NATS = -3.0
"""For a follower that is told distances: the landmark cost of a leg of just the told length."""
LENGTH_ERROR_NATS_PER_METRE = 4.0
"""What each metre more or less than the told length adds to that cost."""


def search_config_for(leader: RobotSpec, follower: RobotSpec) -> SearchConfig:
    """Return the thresholds by which the robot `follower` searches for a route told by `leader`.

    The words of a leader with a few beams fit many places by chance, so a long search would often
    end in a wrong "here". Its follower takes back only one wrong turn before it says it is lost.

    Between two scanners, a true goal nearly always stands out from the places before it, so one
    that does not is doubted. A few beams see even the true goal poorly.
    """
    if not (leader.sensor and leader.sensor.is_scanner):
        return SearchConfig(max_endings=1)
    if follower.sensor and follower.sensor.is_scanner:
        return SearchConfig(goal_margin_nats=1.5, max_goal_gap_metres=0.4)
    return SearchConfig()


class Hearer(Pilot):
    """A robot that drives a told route, and searches for the end of each leg.

    `turns` are eighths of a circle to the left. `is_leg` says for each whether a drive follows it.
    A subclass says in `_landmark_cost` how well a place fits the end of a leg.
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
        headings = zip(accumulate(turns), is_leg, strict=True)
        self._courses = [eighths * EIGHTH for eighths, is_driven in headings if is_driven]
        """Each leg's direction, in radians to the left of the leader's heading at the start."""
        self._search_config = config
        self._steps_by_map = 0
        self._goal_is_told = bool(is_leg and is_leg[-1])
        self._aligns_views = bool(spec.sensor and spec.sensor.is_scanner)

    def _landmark_cost(self, track: Track) -> float:
        """Return the cost, in nats, of ending the leg at the place of the track's latest view.

        It is a negative log-likelihood ratio, so it is below 0 for a good fit.
        """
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
            goal = track.places[ending]
            arrived = yield from self._go_to(goal, GOAL_METRES)
            if arrived:
                is_near = math.dist(self.place, goal) <= self._search_config.max_goal_gap_metres
                is_sure = self._goal_is_told and is_near and search.stands_out(track, ending)
                self.says = HERE if is_sure else LOST
                return
        self.says = LOST

    def _has_strayed(self) -> bool:
        """Say whether the robot has driven too far, or has come near the edge of its grid."""
        from_start = max(abs(self.place[0]), abs(self.place[1]))
        return self.map.travel > MAX_METRES or from_start > RANGE - EDGE_METRES

    def _starts(self) -> list[Start]:
        """Return guesses at where and how the leader stood at the start, the likeliest first.

        Each has a place, the radians by which the follower's heading differs from the leader's, and
        a cost in nats. The walls show that heading error. The follower may also have been put down
        to one side. A sentence without legs has no starts.
        """
        if not self._courses:
            return []
        x, y = self.place
        starts: list[Start] = []
        for walls, walls_cost in self.map.wall_guesses:
            heading_error = angle_from_walls(walls, self._expected_walls)
            cost = OTHER_START_COST_NATS + walls_cost if starts else 0.0
            starts.append(Start((x, y), heading_error, cost))
        course = self._courses[0] + starts[0].heading_error
        for aside in (SIDE_START_METRES, -SIDE_START_METRES):
            place = (x - aside * math.sin(course), y + aside * math.cos(course))
            room = least_clearance(self.map.grid.wall_clearance, x, y, *place)
            if room >= least_for_lane(self._spec.radius):
                starts.append(Start(place, starts[0].heading_error, OTHER_START_COST_NATS))
        return starts

    def _go_on(self, search: RouteSearch, track: Track) -> Manoeuvre[None]:
        """Add the next place to a track, and judge the places that have now been seen well.

        A place that the robot already knows is taken from its map, and it drives to any other. If
        that first needs a drive back, the track is only marked so, and the search chooses again.
        """
        course = self._courses[track.leg] + track.heading_error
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
        seems_shut = True
        if step:
            place, swerved = step
            search.extend(track, place, STRIDE_METRES, swerved)
            seems_shut = swerved > SHARP_SWERVE_METRES
        grid = self.map.grid
        views = self.views.setdefault(track, [])
        well_seen = track.places if seems_shut else track.places[:-JUDGING_LAG_STRIDES]
        for place in well_seen[len(views) :]:
            facing = course
            if self._aligns_views:
                facing = along_walls(grid.wall_clearance, *place, course)
            views.append(view_at(grid.log_odds, grid.marks, *place, facing))
            search.judge(track, self._landmark_cost(track))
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
    """A robot that drives a route which it is told as turns and landmark words.

    `sentence` has, for each leg, a turn in eighths of a circle and the numbers of the words that
    mark its end. `lexicon` holds what each word looks like to this robot.
    """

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
        """For each leg's words: how many places before the leg's end each is about."""
        self._word_costs: dict[Track, Floats32] = {}
        """For each track, the nats against each word at each place: (places judged, words)."""

    def warm_up(self) -> None:
        """Run each Numba kernel of a drive once, so that none is compiled while a robot moves.

        The results are thrown away.
        """
        grid, (x, y) = self.map.grid, self.place
        view = view_at(grid.log_odds, grid.marks, x, y, along_walls(grid.wall_clearance, x, y, 0.0))
        costs, first = self._lexicon.word_costs(view[np.newaxis]), np.zeros(1, np.int64)
        phrase_cost(costs, first, first, 0, True)
        aim_on(self._planned((x, y), 1.0), grid.clearance, self._ample_clearance, x, y, 1)
        self._steer((x + 1, y))
        self._safe_speed(self._obstacles(), 0.0)
        self._trail.knows((x, y), grid.wall_clearance)

    def _landmark_cost(self, track: Track) -> float:
        """Return the cost, in nats, of ending the leg at the place of the track's latest view.

        It is the summed cost of the leg's landmark words, and is below 0 for a good fit. Call it
        once for each new view, since it keeps the words' costs at earlier places.
        """
        words, backs = self._phrases[track.leg], self._backs[track.leg]
        latest = self._lexicon.word_costs(self.views[track][-1][np.newaxis])[:, words]
        so_far = np.vstack([self._word_costs.get(track, latest[:0]), latest])
        self._word_costs[track] = so_far
        columns, place = np.arange(len(words)), len(so_far) - 1
        return phrase_cost(so_far, columns, backs, place, track.leg == 0)


class MetricFollower(Hearer):
    """A robot that is told turns and distances. It serves in lessons, and as a control.

    Each of the `legs` is a turn, in eighths of a circle to the left, and a length in strides.
    """

    def __init__(
        self, spec: RobotSpec, calibration: Calibration, legs: Sequence[MetricInstruction]
    ) -> None:
        turns = [leg.turn for leg in legs]
        is_leg = [bool(leg.strides) for leg in legs]
        super().__init__(spec, calibration, turns, is_leg)
        self._strides = [leg.strides for leg in legs if leg.strides]

    def _landmark_cost(self, track: Track) -> float:
        """Return the cost, in nats, of ending the leg at the place of the track's latest view.

        It is least at the told length, and grows in proportion to the distance from there.
        """
        beyond = len(self.views[track]) - 1 - self._strides[track.leg]
        return EXACT_LENGTH_COST_NATS + LENGTH_ERROR_NATS_PER_METRE * STRIDE_METRES * abs(beyond)
