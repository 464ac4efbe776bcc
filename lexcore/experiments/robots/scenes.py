"""From robots' samples to the scene of each game: the same steps, live and in a replay.

In a round, each robot turns on the spot once, and one game is played. A percept is the objects that
one robot saw in its turn: their bearings in radians, their values on each pair of left and right
sensors, and their referents, which are the true sources or `NONE`. A scene is one game's two
percepts, with the speaker's topic and the object that the hearer takes to be pointed at. Objects go
by their index in a percept, and `NONE` is no object.

`Rows` are one robot's raw samples, with their times. A `Stream` is the pairs' readings during one
turn, with the headings, and a `Panorama` is the objects found in that. The `setup` has the
settings, the seed, the robots' descriptions and the agents before the first game.

A `Round` records one round: whether the robots had just been `placed` face to face, the true
sources' bearings if a simulator knows them (`truth`), each robot's percept, the number of the robot
that speaks, its `topic`, and the object that the hearer takes as `pointed` at.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore.experiments.robots.settings import LiveSettings
from lexcore.games.population import Population
from lexcore.games.worlds import NONE, Scene
from lexcore.io.hdf5.live_games import Percept, Round, Rows, Setup
from lexcore.perception.panorama.headings import shift_of
from lexcore.perception.panorama.objects import (
    Panorama,
    Senses,
    Stream,
    load_kernels,
    panorama_of,
    values_of,
)
from lexcore.perception.panorama.pointing import nearest, read_gesture, seen_by_partner, uncrowded

SAME_SOURCE_RADIANS = math.radians(10)
"""An object this near a true source's bearing is that source."""


class Sighting(NamedTuple):
    """What one robot saw in one turn on the spot."""

    panorama: Panorama
    start_bearing: float
    """Radians to the left of its partner at which the robot began to turn."""


class Referee:
    """Turns the robots' samples into the scene of each game. Give it the rounds in order.

    In a round, each robot turns on the spot once, and one game is played. Of the speaker's percept,
    the hearer gets only the pointing.
    """

    def __init__(self, setup: Setup) -> None:
        """Prepare for the first round, with the rules, robots, seed and agents in `setup`.

        The kernels that find objects are compiled now, so that a live robot is not kept waiting.
        """
        self.settings = LiveSettings.stored(setup.settings)
        self.senses = [Senses(robot, self.settings.pair_names) for robot in setup.robots]
        self.population = Population.from_arrays(self.settings.for_engine().as_dict(), setup.start)
        self.sightings: list[Sighting] = []
        """Each robot's latest."""
        self._reference_profiles: dict[int, Floats] = {}
        self._key = (setup.seed, self.population.games)
        self._rounds = 0
        load_kernels(self.settings.resolve)

    def look(self, round_: Round, turns: Sequence[Rows]) -> Round:
        """Return `round_` with each robot's percept, and a random speaker and topic, filled in.

        `turns` has each robot's raw samples from its turn on the spot. The topic is `NONE` if the
        speaker saw no object that it may choose. Unless pointing is by gesture, `pointed` is filled
        in too. The robots' panoramas are kept in `sightings`.
        """
        if round_.placed:
            self._reference_profiles.clear()
        self.sightings = [self._sighting(robot, rows) for robot, rows in enumerate(turns)]
        percepts = list(map(self._percept, self.sightings, round_.truth))
        self._rounds += 1
        random = np.random.default_rng([*self._key, self._rounds])
        for_speaker, for_topic, for_hearer = random.random(3).tolist()
        speaker = int(for_speaker * len(percepts))
        seen, heard = percepts[speaker].bearings, percepts[speaker - 1].bearings
        topic = _pick(for_topic, topics_among(seen, self.settings))
        pointed = NONE
        if topic != NONE and self.talking:
            if self.settings.pointing == "bearing":
                (pointed,) = nearest(heard, seen_by_partner(seen[[topic]]))
            elif self.settings.pointing == "random":
                pointed = _pick(for_hearer, range(len(heard)))
        return round_._replace(percepts=percepts, speaker=speaker, topic=topic, pointed=pointed)

    @property
    def talking(self) -> bool:
        """Whether the games have a hearer."""
        return self.settings.game_type.talking

    def wants_gesture(self, round_: Round) -> bool:
        """Return whether pointing is by gesture, and `round_` has a topic to point at."""
        return self.settings.gestures and round_.topic != NONE

    def watch(self, round_: Round, rows: Rows) -> Round:
        """Return `round_` with `pointed` set to the object that the hearer reads from a gesture.

        `rows` are the hearer's samples while the speaker turned toward its topic with its infrared
        beams lit. The round is unchanged if the hearer makes out no gesture.
        """
        hearer = round_.speaker - 1
        turned = read_gesture(self.senses[hearer].infrared(rows.values))
        if turned is None:
            return round_
        (pointed,) = nearest(round_.percepts[hearer].bearings, seen_by_partner(np.array([turned])))
        return round_._replace(pointed=pointed)

    def scene(self, round_: Round) -> Scene:
        """Return the scene that the agents play in `round_`, which must have a topic.

        It has the speaker's objects and topic and, in a game with a hearer, the hearer's objects
        and the one pointed at. If there are as many agents as robots, each agent always plays in
        its own robot. Otherwise the scene leaves the choice of agents to the population.
        """
        seen, heard = round_.percepts[round_.speaker], round_.percepts[round_.speaker - 1]
        embodied = self.settings.agents == len(self.senses)
        referents = as_topics(seen.referents, round_.truth.shape[1])
        speaker, hearer = (round_.speaker, 1 - round_.speaker) if embodied else (None, None)
        scene = Scene(seen.values, round_.topic, speaker_referents=referents, speaker=speaker)
        if not self.talking:
            return scene
        return scene._replace(
            hearer_percept=heard.values,
            hearer_referents=heard.referents,
            pointed=None if round_.pointed == NONE else round_.pointed,
            hearer=hearer,
        )

    def panorama(self, robot: int, turn: Stream) -> Panorama:
        """The objects that the robot of this number, from 0, finds in one turn on the spot."""
        return panorama_of(turn, self.senses[robot].reckoning, resolve=self.settings.resolve)

    def _sighting(self, robot: int, rows: Rows) -> Sighting:
        """Return the objects in the samples `rows` of one turn, and the heading at which it began.

        `robot` is the robot's number, from 0. It faces its partner when it is put down, so its
        first view all round is kept as a reference. A later turn is aligned with that, which gives
        the radians by which it began to the left of the partner. If the two do not match, this turn
        becomes the reference, and that angle is 0.
        """
        senses = self.senses[robot]
        panorama = self.panorama(robot, senses.stream(*rows))
        if not len(panorama.bearings):
            return Sighting(panorama, 0.0)
        reference = self._reference_profiles.get(robot)
        if reference is not None:
            max_shift_radians = senses.reckoning.astray
            start_bearing = shift_of(panorama.profile, reference, max_shift_radians)
            if start_bearing is not None:
                return Sighting(panorama, start_bearing)
        self._reference_profiles[robot] = panorama.profile
        return Sighting(panorama, 0.0)

    def _percept(self, sighting: Sighting, truth: Floats) -> Percept:
        """Return the objects of `sighting` as a percept, with bearings measured from the partner.

        `truth` has the true sources' bearings in radians, from the heading at which the turn began,
        and is empty if they are unknown. An object's referent is the index of the source within 10°
        of it, or `NONE`.
        """
        bearings, levels, *_ = sighting.panorama
        return Percept(
            (bearings + sighting.start_bearing) % math.tau,
            values_of(levels, self.settings.values or "share"),
            np.array(nearest(truth, bearings, SAME_SOURCE_RADIANS), np.int64),
        )


def topics_among(bearings: Floats, settings: LiveSettings) -> list[int]:
    """Return the indices of the objects that a speaker may choose as its topic.

    `bearings` are those of the objects that it saw, in radians. An object may be chosen if no other
    lies within `settings.topic_gap` degrees of it, so that pointing can single it out.
    """
    return uncrowded(bearings, math.radians(settings.topic_gap or 0))


def as_topics(referents: Ints, sources: int) -> Ints:
    """Return a speaker's `referents`, with each `NONE` replaced by the number `sources`.

    `referents` has the index of the true source of each object that it saw, or `NONE` for a false
    object. `sources` is the number of true sources, so it is an index that none has. A game about a
    false object then counts as a miss, where one with the referent `NONE` would be left out. If
    `sources` is 0, the truth is unknown, and nothing is replaced.
    """
    return np.where(referents == NONE, sources, referents) if sources else referents


def _pick(draw: float, objects: Sequence[int]) -> int:
    """One of the objects, by a random `draw` from 0 up to 1, or NONE if there are none."""
    return objects[int(draw * len(objects))] if objects else NONE
