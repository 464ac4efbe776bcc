"""Where does each leg of a told route end? Best-first search over the places that fit.

A *leg* is a stretch between two turns, and landmark words say what its end looks like. A *track* is
one guess at a leg: it starts where a track of the leg before ended, and grows a place at a time.
Each place has a *landmark cost*: the negative log-likelihood ratio of the leg's words there, which
is below 0 for a good fit. At any moment there are two kinds of choice, and the cheapest of all is
taken:

- go on along a track. This costs a little for each metre, so an early place is preferred;
- end a track at a local minimum of its landmark costs, and pay that cost. This starts a track of
  the next leg or, on the last leg, arrives.

So the follower turns at the first place that fits well. If the next leg then fits nowhere, an
earlier choice becomes the cheapest again, and it goes back to that. All costs are in nats. This is
the stack algorithm of sequential decoding (Zigangirov, 1966; Jelinek, 1969).

A wrong turn can be undone, but a wrong "here" cannot. So part of a doubtful turn's cost is deferred
while the next legs are tried, and is paid when the goal is weighed.

Nothing here drives or senses: the caller adds places and their landmark costs. A place that has its
landmark cost is said to be *judged*.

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
    """The thresholds and costs of the search."""

    # What counts as an ending.
    neighbour_places: int = 2  # It fits better than so many places before and after it.
    shortest_leg_places: int = 2  # At least so many places lie between a turn and the next ending.
    max_turn_cost_nats: float = 4.5  # A place with a higher landmark cost is no place to turn.
    max_goal_cost_nats: float = 0.8  # A goal has this limit instead.
    turn_share: float = 0.2  # This share of the turns' landmark costs counts toward that limit.

    # What a choice costs.
    length_nats_per_metre: float = 0.12  # For the length of a track.
    swerve_nats_per_metre: float = 0.5  # For the distance that a track moves sideways.
    travel_nats_per_metre: float = 0.12  # For the distance from the robot to the choice's place.
    goal_cost_nats: float = 0.7  # For saying "here".
    min_turn_cost_nats: float = -5.0  # No turn costs less, since two places may be alike.
    overshoot_nats_per_metre: float = 0.7  # A turn gets cheaper as the track runs on beyond it.
    max_discount_nats: float = 1.2  # The limit of that discount, and of a turn's deferred cost.
    passing_cost_nats: float = 3.0  # For going on beyond a good ending, or round in a loop.
    loop_metres: float = 0.4  # It is a loop to come back so near to an earlier place of the route.
    loop_places: int = 14  # That place must lie at least so many places back.

    # When to stop searching.
    same_start_metres: float = 0.3  # No track is begun so near to an earlier one of its leg.
    max_extra_cost_nats: float = 13.0  # It is lost if all choices exceed its best start by this.
    max_endings: int = 40  # It is also lost after trying so many wrong endings.

    # When the follower doubts the goal that it has chosen, and says that it is lost after all.
    goal_margin_nats: float = -math.inf  # The goal must fit better by this than each of its rivals.
    rival_places: int = 5  # A rival lies more than so many places before it on its track.
    max_goal_gap_metres: float = math.inf  # Nothing may keep the follower further from the goal.


@dataclass(eq=False)
class Track:
    """One guess at where a leg runs."""

    leg: int
    """The leg's number, from 0."""
    heading_error: float
    """The radians that are added to each told course, since the follower was put down turned."""
    places: list[Point]
    """Its places, in metres in the follower's frame. The first is its start."""
    start_cost: float
    """The cost of all choices that led to it."""
    parent: "Track | None" = None
    """The track of the leg before, or None on the first leg."""
    start_place: int = 0
    """The number of its start among its parent's places."""
    deferred_cost: float = 0.0
    """The nats of doubtful turns on the way here that `start_cost` leaves out."""
    landmark_costs: list[float] = field(default_factory=list)
    """The landmark cost of each of its places that has been judged."""
    way_costs: list[float] = field(default_factory=lambda: [0.0])
    """For each place, the cost of the way there from its start."""
    endings: dict[int, float] = field(default_factory=dict)
    """The cost of ending at each place where that is worth a try, and has not been tried."""
    examined: int = 0
    """So many of its places have been examined as endings."""
    onward_cost: float = 0.0
    """The extra cost of going on, which is infinite once the way is shut."""
    needs_drive: bool = False
    """Whether the robot must drive back to its last place, to see what comes next."""

    def route_so_far(self) -> list[Point]:
        """Return all places, (x, y) in metres, from the route's start to this track's last."""
        places, track = self.places, self
        while track.parent:
            places = track.parent.places[: track.start_place] + places
            track = track.parent
        return places

    def turn_costs(self) -> list[float]:
        """Return the landmark cost, in nats, of each turn that led to this track, in order."""
        if not self.parent:
            return []
        return [*self.parent.turn_costs(), self.parent.landmark_costs[self.start_place]]


class Start(NamedTuple):
    """A guess at how the leader stood, in the follower's frame."""

    place: Point
    heading_error: float = 0.0
    """The leader's heading, in radians to the left of the follower's."""
    cost: float = 0.0
    """The nats against this guess."""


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
        self._tracks = [
            Track(0, heading_error, [place], cost) for place, heading_error, cost in starts
        ]
        self._endings_left = legs + config.max_endings

    def cheapest(self, robot: Point) -> Choice | None:
        """Return the cheapest choice for a follower at the place `robot`, or None if it is lost."""
        best = None
        best_start = min((track.start_cost for track in self._tracks), default=0)
        least = best_start + self._config.max_extra_cost_nats
        for track in self._tracks:
            for choice, cost in self._choices(track, robot):
                if cost < least:
                    best, least = choice, cost
        return best if self._endings_left > 0 else None

    def stands_out(self, track: Track, ending: int) -> bool:
        """Whether place number `ending` fits clearly better than its track's places well before it.

        This is the ratio test of feature matching (Lowe, 2004), on log-likelihoods.
        """
        costs, config = track.landmark_costs, self._config
        rivals = costs[: max(ending - config.rival_places, 0)]
        return min(rivals, default=math.inf) - costs[ending] >= config.goal_margin_nats

    def _choices(self, track: Track, robot: Point) -> Iterator[tuple[Choice, float]]:
        """Yield each choice that a track offers, with its cost in nats.

        Those are its untried endings, and then going on along it. `robot` is the follower's place,
        from which it would have to drive there.
        """
        config, tip = self._config, track.places[-1]
        for ending, cost in track.endings.items():
            place = track.places[ending]
            cost += config.travel_nats_per_metre * math.dist(robot, place)
            if self._is_last(track):
                cost += config.goal_cost_nats + track.deferred_cost
            else:
                discount = config.overshoot_nats_per_metre * math.dist(place, tip)
                cost -= min(discount, config.max_discount_nats)
            yield Choice(track, ending), cost
        cost = track.start_cost + track.way_costs[-1] + track.onward_cost
        if track.needs_drive:
            cost += config.travel_nats_per_metre * math.dist(robot, tip)
        yield Choice(track, None), cost

    def _is_last(self, track: Track) -> bool:
        """Whether a track is of the route's last leg, and so ends at the goal."""
        return track.leg + 1 == self._legs

    def extend(self, track: Track, place: Point, metres: float, swerved: float) -> None:
        """Add a `place` to a track, with the cost of the way there.

        It lies so many `metres` further along the course, and `swerved` metres to one side. If it
        closes a loop, going on becomes dearer.
        """
        cost = (
            self._config.length_nats_per_metre * metres
            + self._config.swerve_nats_per_metre * swerved
        )
        track.places.append(place)
        track.needs_drive = False
        track.way_costs.append(track.way_costs[-1] + cost)
        earlier = track.route_so_far()[: -self._config.loop_places]
        if any(math.dist(place, other) < self._config.loop_metres for other in earlier):
            track.onward_cost += self._config.passing_cost_nats

    def judge(self, track: Track, landmark_cost: float) -> None:
        """Record the `landmark_cost`, in nats, of the track's first place that has none yet.

        Any earlier place that this shows to be a local minimum becomes a possible ending.
        """
        track.landmark_costs.append(landmark_cost)
        self._find_endings(track, len(track.landmark_costs) - self._config.neighbour_places)

    def pause(self, track: Track, shut: bool) -> None:
        """Examine a track's last judged places as endings, without waiting for later ones.

        If the way is `shut`, the track can never go on.
        """
        self._find_endings(track, len(track.landmark_costs))
        if shut:
            track.onward_cost = math.inf

    def end(self, track: Track, ending: int) -> None:
        """Try place number `ending` as the end of a track, and start the next leg's track there.

        None is started after the last leg, or where one has started before.
        """
        del track.endings[ending]
        self._endings_left -= 1
        landmark_cost = track.landmark_costs[ending]
        if landmark_cost < 0:
            track.onward_cost += self._config.passing_cost_nats
        if self._is_last(track) or self._has_been_tried(track, ending):
            return
        # The way to an ending does not count, or a long route would cost more than a wrong turn.
        # Nor does all of a doubtful fit, or the new track would be dropped before it was tried.
        deferred = min(max(landmark_cost + 1, 0), self._config.max_discount_nats)
        turn_cost = max(landmark_cost, self._config.min_turn_cost_nats)
        following = Track(
            leg=track.leg + 1,
            heading_error=track.heading_error,
            places=[track.places[ending]],
            start_cost=track.start_cost + turn_cost - deferred,
            parent=track,
            start_place=ending,
            deferred_cost=track.deferred_cost + deferred,
        )
        self._tracks.append(following)

    def _has_been_tried(self, track: Track, ending: int) -> bool:
        """Say whether a track of the next leg already starts near this track's place `ending`."""
        return any(
            math.dist(track.places[ending], other.places[0]) < self._config.same_start_metres
            for other in self._tracks
            if (other.leg, other.heading_error) == (track.leg + 1, track.heading_error)
        )

    def _find_endings(self, track: Track, until: int) -> None:
        """Add to `track.endings` the places before number `until` at which the leg might end.

        Such a place is a local minimum of the landmark costs, and costs no more than the limit for
        a turn or for the goal. Places that were examined before are skipped.
        """
        config, costs = self._config, track.landmark_costs
        most = config.max_turn_cost_nats
        if self._is_last(track):
            most = config.max_goal_cost_nats - config.turn_share * sum(track.turn_costs())
        first = config.shortest_leg_places if track.leg else 0
        for n in range(max(track.examined, first), until):
            before = costs[max(n - config.neighbour_places, first) : n]
            after = costs[n + 1 : n + 1 + config.neighbour_places]
            is_least = all(costs[n] < m for m in before) and all(costs[n] <= m for m in after)
            if is_least and costs[n] <= most:
                cost = track.start_cost + track.way_costs[n] + track.onward_cost
                track.endings[n] = cost + costs[n]
        track.examined = max(track.examined, until)
