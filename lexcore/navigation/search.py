"""Where does each leg of a told route end? Best-first search over the places that fit.

A *track* is one guess at a leg: it starts where a track of the leg before ended, and grows a place
at a time. Each place has a *misfit*, which says how badly the leg's landmarks fit there. At any
moment there are two kinds of choice, and the cheapest of all is taken:

- go on along a track. This costs a little for each metre, so an early place is preferred;
- end a track at a place whose misfit is less than its neighbours'. This costs that misfit, which is
  below 0 for a good fit. It starts a track of the next leg or, on the last leg, arrives.

So the follower turns at the first place that fits well. If the next leg then fits nowhere, an
earlier choice becomes the cheapest again, and it goes back to that. All costs are in nats. This is
the stack algorithm of sequential decoding (Zigangirov, 1966; Jelinek, 1969).

A wrong turn can be undone, but a wrong "here" cannot. So a doubtful turn gets the benefit of the
doubt while the next legs are tried, and loses it when the goal is weighed.

Nothing here drives or senses: the caller adds places and their misfits.

Places are (x, y) in metres, and `robot` is the place at which the follower now is. An `ending` is
the number of one of a track's places.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Point = tuple[float, float]


@dataclass(frozen=True)
class SearchConfig:
    """The thresholds and costs of the search. Misfits and costs are in nats."""

    # What counts as an ending.
    neighbours: int = 2  # It fits better than so many places before and after it.
    shortest_leg: int = 2  # At least so many places lie between a turn and the next ending.
    max_misfit: float = 4.5  # A place that fits worse is no place to turn.
    max_goal_misfit: float = 0.8  # A goal has this limit instead, which applies to its misfit
    turn_share: float = 0.2  # with this share of the misfits of the turns on the way added.

    # What a choice costs.
    metre_cost: float = 0.12  # For each metre of a track.
    swerve_cost: float = 0.5  # For each metre that a track moves sideways.
    travel_cost: float = 0.12  # For each metre from the robot to where the choice leads.
    goal_cost: float = 0.7  # For saying "here".
    least_misfit: float = -5.0  # No turn counts as a better fit, since two places may be alike.
    overshoot_cost: float = 0.7  # A turn gets cheaper by this for each metre driven beyond it,
    most_benefit: float = 1.2  # up to this. No more of a turn's misfit is forgiven, either.
    passing_cost: float = 3.0  # For going on beyond a good ending, or round in a loop.
    loop_metres: float = 0.4  # It is a loop to come back so near to a place of the route,
    loop_places: int = 14  # after so many places or more.

    # When to stop searching.
    same_start_metres: float = 0.3  # No track is begun so near to an earlier one of its leg.
    max_cost: float = 13.0  # It is lost if all choices cost this much more than its best track did,
    max_endings: int = 40  # or after trying so many wrong endings.


@dataclass(eq=False)
class Track:
    """One guess at where a leg runs."""

    leg: int
    """The leg's number, from 0."""
    askew: float
    """Radians by which the follower takes itself to have been put down askew."""
    places: list[Point]
    """Metres, in the follower's frame. The first is its start."""
    start_cost: float
    """Of all choices that led to it."""
    parent: "Track | None" = None
    start_place: int = 0
    """The number of its start among its parent's places."""
    forgiven: float = 0.0
    """The nats of doubtful turns on the way here that `start_cost` leaves out."""
    misfits: list[float] = field(default_factory=list)
    """For as many of its places as have been judged."""
    way_costs: list[float] = field(default_factory=lambda: [0.0])
    """For each place, the cost of the way there from its start."""
    endings: dict[int, float] = field(default_factory=dict)
    """The cost of ending at each place where that is worth a try, and has not been tried."""
    examined: int = 0
    """So many of its places have been examined as endings."""
    onward_cost: float = 0.0
    """What it costs more to go on: infinite once the way is shut."""
    needs_drive: bool = False
    """Whether the robot must drive back to its last place, to see what comes next."""

    def route_so_far(self) -> list[Point]:
        """All places from the route's start to the last of this track."""
        places, track = self.places, self
        while track.parent:
            places, track = track.parent.places[: track.start_place] + places, track.parent
        return places

    def turn_misfits(self) -> list[float]:
        """The misfits of the endings that led to this track, in nats."""
        if not self.parent:
            return []
        return [*self.parent.turn_misfits(), self.parent.misfits[self.start_place]]


class Start(NamedTuple):
    """A guess at how the leader stood, in the follower's frame."""

    place: Point
    askew: float = 0.0
    cost: float = 0.0


class Choice(NamedTuple):
    """What the follower may do next: end a track at one of its places, or go on along it."""

    track: Track
    ending: int | None
    """The number of the place at which to end it, or None to go on."""


class RouteSearch:
    """The search for a route of so many `legs`, which may begin at any of the `starts`."""

    def __init__(
        self, legs: int, starts: Sequence[Start], config: SearchConfig = SearchConfig()
    ) -> None:
        self._legs, self._config = legs, config
        self._tracks = [Track(0, askew, [place], cost) for place, askew, cost in starts]
        self._endings_left = legs + config.max_endings

    def cheapest(self, robot: Point) -> Choice | None:
        """What to do next, for a robot at that place. None means that it is lost."""
        best = None
        least = min((track.start_cost for track in self._tracks), default=0) + self._config.max_cost
        for track in self._tracks:
            for choice, cost in self._choices(track, robot):
                if cost < least:
                    best, least = choice, cost
        return best if self._endings_left > 0 else None

    def _choices(self, track: Track, robot: Point) -> Iterator[tuple[Choice, float]]:
        """Each untried ending of a track, and then going on along it, with its cost."""
        config, tip = self._config, track.places[-1]
        for ending, cost in track.endings.items():
            place = track.places[ending]
            cost += config.travel_cost * math.dist(robot, place)
            if self._is_last(track):
                cost += config.goal_cost + track.forgiven
            else:
                cost -= min(config.overshoot_cost * math.dist(place, tip), config.most_benefit)
            yield Choice(track, ending), cost
        cost = track.start_cost + track.way_costs[-1] + track.onward_cost
        if track.needs_drive:
            cost += config.travel_cost * math.dist(robot, tip)
        yield Choice(track, None), cost

    def _is_last(self, track: Track) -> bool:
        """Whether a track is of the route's last leg, and so ends at the goal."""
        return track.leg + 1 == self._legs

    def extend(self, track: Track, place: Point, metres: float, swerved: float) -> None:
        """Add a place that lies so many `metres` further on, and `swerved` metres to one side."""
        cost = self._config.metre_cost * metres + self._config.swerve_cost * swerved
        track.places.append(place)
        track.needs_drive = False
        track.way_costs.append(track.way_costs[-1] + cost)
        earlier = track.route_so_far()[: -self._config.loop_places]
        if any(math.dist(place, other) < self._config.loop_metres for other in earlier):
            track.onward_cost += self._config.passing_cost

    def judge(self, track: Track, misfit: float) -> None:
        """Record the misfit, in nats, of the track's first place that has none yet."""
        track.misfits.append(misfit)
        self._find_endings(track, len(track.misfits) - self._config.neighbours)

    def pause(self, track: Track, shut: bool) -> None:
        """Examine a track's last judged places as endings, without waiting for later ones.

        If the way is `shut`, the track can never go on.
        """
        self._find_endings(track, len(track.misfits))
        if shut:
            track.onward_cost = math.inf

    def end(self, track: Track, ending: int) -> None:
        """Try place number `ending` as the end of a track, and start the next leg's track there.

        None is started after the last leg, or where one has started before.
        """
        del track.endings[ending]
        self._endings_left -= 1
        misfit = track.misfits[ending]
        if misfit < 0:
            track.onward_cost += self._config.passing_cost
        if self._is_last(track) or self._has_been_tried(track, ending):
            return
        # The way to an ending does not count, or a long route would cost more than a wrong turn.
        # Nor does all of a doubtful fit, or the new track would be dropped before it was tried.
        forgiven = min(max(misfit + 1, 0), self._config.most_benefit)
        following = Track(
            leg=track.leg + 1,
            askew=track.askew,
            places=[track.places[ending]],
            start_cost=track.start_cost + max(misfit, self._config.least_misfit) - forgiven,
            parent=track,
            start_place=ending,
            forgiven=track.forgiven + forgiven,
        )
        self._tracks.append(following)

    def _has_been_tried(self, track: Track, ending: int) -> bool:
        """Whether a track of the next leg has already started at this place."""
        return any(
            math.dist(track.places[ending], other.places[0]) < self._config.same_start_metres
            for other in self._tracks
            if (other.leg, other.askew) == (track.leg + 1, track.askew)
        )

    def _find_endings(self, track: Track, until: int) -> None:
        """Note which of the track's places, up to number `until`, are worth trying as endings."""
        config, misfits = self._config, track.misfits
        most = config.max_misfit
        if self._is_last(track):
            most = config.max_goal_misfit - config.turn_share * sum(track.turn_misfits())
        first = config.shortest_leg if track.leg else 0
        for n in range(max(track.examined, first), until):
            before = misfits[max(n - config.neighbours, first) : n]
            after = misfits[n + 1 : n + 1 + config.neighbours]
            is_least = all(misfits[n] < m for m in before) and all(misfits[n] <= m for m in after)
            if is_least and misfits[n] <= most:
                cost = track.start_cost + track.way_costs[n] + track.onward_cost
                track.endings[n] = cost + misfits[n]
        track.examined = max(track.examined, until)
