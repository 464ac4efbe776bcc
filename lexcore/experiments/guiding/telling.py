"""One told route, its score, and the controls that show what its words were worth.

A `pair` is the leader and the follower, in the environment that puts them down. A `vocabulary` is
what the lesson leaves: the leader's and the follower's words for landmarks, and their calibrations.
A `calibration` is a robot's model of how it truly moves when its wheels count a step. A `sentence`
is a list of legs, each a turn and the words for the landmarks that follow it. A `hearer` is the
behaviour that drives it, and a `Drive` has what a robot sensed on the way. A track has shape
(observations, 3): x and y in metres, and heading in radians.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Floats, Quantity
from lexcore.experiments.guiding import outcomes
from lexcore.experiments.guiding.protocol import Drive, RobotPair
from lexcore.motion.directions import angle_from_walls
from lexcore.motion.poses import compose, cumulative_motion, relative
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.follower import Hearer, MetricFollower
from lexcore.navigation.lesson import Vocabulary
from lexcore.navigation.local_map import LocalMap
from lexcore.navigation.sentences import EIGHTH, Sentence, reworded, square_turn
from lexcore.navigation.speaker import Route, Utterance, tell
from lexcore.robot import Observation, RobotSpec


class ToldRoute(NamedTuple):
    """All that happened on one told route: both drives, the sentence, and the score."""

    led: Drive
    route: Route
    utterance: Utterance
    followed: Drive
    hearer: Hearer
    leader_track: Floats
    """(observations, 3): in truth or, if nobody knows that, as the leader reckoned it."""
    attempt: outcomes.Attempt
    measures: dict[str, float]
    seed: SeedSequence
    """It decided how the follower was put down, and what had changed in the building."""

    def from_start(self) -> "ToldRoute":
        """Return this route with both tracks in the frame of the leader's start."""
        start = self.leader_track[0]
        attempt = self.attempt._replace(track=relative(start, self.attempt.track))
        return self._replace(leader_track=relative(start, self.leader_track), attempt=attempt)

    def arrays(self, number: int) -> dict[str, Quantity]:
        """Return the arrays from which it is drawn, as route `number` of a result."""
        return outcomes.route_arrays(number, self.leader_track, self.attempt, self.utterance)


def tell_route(
    pair: RobotPair,
    vocabulary: Vocabulary,
    seed: SeedSequence,
    announce: Callable[[Sentence], object] = lambda sentence: None,
) -> ToldRoute:
    """Have the leader drive somewhere and say the way, and the follower drive by that alone.

    It returns both drives with their measures, such as whether the follower arrived. If the true
    poses are unknown, the tracks are those that the robots reckon. `announce` is called with the
    sentence before the follower sets off. `seed` decides the leader's way, and how the follower is
    put down.
    """
    leading, following = seed.spawn(2)
    led, route = pair.lead(vocabulary.calibrations[0], np.random.default_rng(leading))
    utterance = tell(vocabulary.lexicons[0], route)
    announce(utterance.sentence)
    hearer = pair.by_words(vocabulary, utterance.sentence)
    followed = pair.follow(hearer, np.random.default_rng(following))

    leader_track, follower_track = led.track, followed.track
    is_known = leader_track is not None and follower_track is not None
    if leader_track is None or follower_track is None:
        specs, drives = (pair.leader.spec, pair.follower.spec), (led, followed)
        observations = [drive.observations for drive in drives]
        leader_track, follower_track, _ = reckoned(
            specs, vocabulary.calibrations, observations, utterance.sentence
        )
    attempt = _attempt(hearer, followed, follower_track, leader_track)
    metres = cumulative_motion(leader_track, 0.0)[-1]
    symbols = len(vocabulary.lexicons[0].words)
    measures = outcomes.measures(metres, attempt, utterance.sentence, symbols, is_known)
    return ToldRoute(
        led, route, utterance, followed, hearer, leader_track, attempt, measures, following
    )


def controls(pair: RobotPair, vocabulary: Vocabulary, told: ToldRoute) -> dict[str, float]:
    """Drive a route's three controls, and return 1 for each that arrives, or else 0.

    They keep its turns, and have shuffled landmarks, one constant word for each side, or distances.

    `told` is the route as it was driven by its true words. The keys of the result are
    `shuffled_arrived`, `constant_arrived` and `distance_arrived`.
    """
    sentence, lexicon = told.utterance.sentence, vocabulary.lexicons[0]
    # A word keeps its side of the view, since that decides which place of a leg it is about.
    random, words = np.random.default_rng(told.seed.spawn(1)[0]), lexicon.words
    swapped = np.arange(len(lexicon.sides))
    for side in np.unique(lexicon.sides):
        # Each word stands for the next in a shuffled ring, so none keeps its sense.
        ring = random.permutation(words[lexicon.sides[words] == side])
        swapped[ring] = np.roll(ring, 1)
    constant = vocabulary.commonest[lexicon.sides].tolist()
    hearers = {
        "shuffled": pair.by_words(vocabulary, reworded(sentence, swapped.tolist())),
        "constant": pair.by_words(vocabulary, reworded(sentence, constant)),
        "distance": MetricFollower(
            pair.follower.spec, vocabulary.calibrations[1], told.route.distances
        ),
    }
    arrivals = {}
    for name, hearer in hearers.items():
        followed = pair.follow(hearer, np.random.default_rng(told.seed))
        assert followed.track is not None
        attempt = _attempt(hearer, followed, followed.track, told.leader_track)
        arrivals[f"{name}_arrived"] = float(attempt.arrived)
    return arrivals


def _attempt(hearer: Hearer, drive: Drive, track: Floats, led: Floats) -> outcomes.Attempt:
    """Return the outcome of the follower's `drive`: what it said, touched, and missed the goal by.

    `track` is the follower's and `led` the leader's, whose end is the goal. Both are
    (observations, 3). Wheels that stall in mid-route have been stopped by something, so that is a
    collision.
    """
    miss = math.dist(track[-1, :2], led[-1, :2])
    return outcomes.Attempt(track, hearer.says, drive.touched or drive.stalled, miss)


def reckoned(
    specs: Sequence[RobotSpec],
    calibrations: Sequence[Calibration],
    drives: Sequence[Iterable[Observation]],
    sentence: Sentence,
) -> tuple[Floats, Floats, LocalMap]:
    """Return the leader's and the follower's tracks as they estimate them, and the leader's map.

    Each robot's observations are replayed through its own odometry and map. The follower's track is
    then turned into the leader's frame, so that the directions of their walls agree.

    `specs`, `calibrations` and `drives` each have the leader's, and then the follower's: the
    robot's description, its wheels' errors, and its observations. The turns of `sentence` tell the
    follower roughly how the walls run.
    """
    tracks, maps = [], []
    told_walls = (None, square_turn([leg.turn for leg in sentence]) * EIGHTH)
    for spec, calibration, drive, walls in zip(
        specs, calibrations, drives, told_walls, strict=True
    ):
        assert spec.sensor
        own, poses = LocalMap(spec.sensor, calibration, False, walls), []
        for observation in drive:
            own.update(observation)
            poses.append(own.pose)
        tracks.append(np.reshape(poses or [own.pose], (-1, 3)))
        maps.append(own)
    turn = angle_from_walls(maps[0].settle(), maps[1].settle())
    return tracks[0], compose(np.array([0, 0, turn]), tracks[1]), maps[0]
