"""From robots' samples to the scene of each game: the same steps, live and in a replay.

In a round, each robot turns on the spot once, and one game is played. A percept is the objects that
one robot saw in its turn: their bearings in radians, their values on each pair of left and right
sensors, and their referents, which are the true sources or `NONE`. A scene is one game's two
percepts, with the speaker's topic and the object that the hearer takes to be pointed at. Objects go
by their index in a percept, and `NONE` is no object.

`Rows` are one robot's raw samples, with their times. A `Stream` is the pairs' readings during one
turn, with the headings, and a `Panorama` is the objects found in that. The `setup` has the
settings, the seed, the robots' descriptions and the agents before the first game.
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

SAME_SOURCE = math.radians(10)  # An object this near a true source's bearing is that source.


class Sighting(NamedTuple):
    """What one robot saw in one turn on the spot."""

    panorama: Panorama
    askew: float
    """Radians to the left of its partner at which the robot began to turn."""


class Referee:
    """Turns the robots' samples into the scene of each game. Give it the rounds in order.

    In a round, each robot turns on the spot once, and one game is played. Of the speaker's percept,
    the hearer gets only the pointing.
    """

    def __init__(self, setup: Setup) -> None:
        self.settings = LiveSettings.stored(setup.settings)
        self.senses = [Senses(robot, self.settings.pair_names) for robot in setup.robots]
        self.population = Population.from_arrays(self.settings.for_engine().as_dict(), setup.start)
        self.sightings: list[Sighting] = []
        """Each robot's latest."""
        self._landmarks: dict[int, Floats] = {}
        self._key = (setup.seed, self.population.games)
        self._rounds = 0
        load_kernels(self.settings.resolve)

    def look(self, round_: Round, turns: Sequence[Rows]) -> Round:
        """The round with each robot's percept, the speaker and its topic filled in.

        `turns` has each robot's samples. Unless pointing is by gesture, `pointed` is filled in too.
        """
        if round_.placed:
            self._landmarks.clear()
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
        """Whether the speaker must now point at its topic by a gesture."""
        return self.settings.gestures and round_.topic != NONE

    def watch(self, round_: Round, rows: Rows) -> Round:
        """The round with the object that the hearer reads from a gesture in its samples `rows`.

        The round is unchanged if the hearer makes out no gesture.
        """
        hearer = round_.speaker - 1
        turned = read_gesture(self.senses[hearer].infrared(rows.values))
        if turned is None:
            return round_
        (pointed,) = nearest(round_.percepts[hearer].bearings, seen_by_partner(np.array([turned])))
        return round_._replace(pointed=pointed)

    def scene(self, round_: Round) -> Scene:
        """The game of a round that has a topic. With one agent a robot, each stays in its own."""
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
        """A robot's panorama from the samples of one turn, and how far askew it began.

        A robot that stays in place finds its partner again by its first panorama there.
        """
        senses = self.senses[robot]
        panorama = self.panorama(robot, senses.stream(*rows))
        if not len(panorama.bearings):
            return Sighting(panorama, 0.0)
        landmarks = self._landmarks.get(robot)
        most = senses.reckoning.astray
        askew = None if landmarks is None else shift_of(panorama.profile, landmarks, most)
        if askew is None:
            self._landmarks[robot] = panorama.profile
        return Sighting(panorama, askew or 0.0)

    def _percept(self, sighting: Sighting, truth: Floats) -> Percept:
        """The objects of a sighting, with bearings in radians from the partner's direction.

        `truth` has the bearings of the true sources, if known, and gives each object's referent.
        """
        bearings, levels, *_ = sighting.panorama
        return Percept(
            (bearings + sighting.askew) % math.tau,
            values_of(levels, self.settings.values or "share"),
            np.array(nearest(truth, bearings, SAME_SOURCE), np.int64),
        )


def topics_among(bearings: Floats, settings: LiveSettings) -> list[int]:
    """The places of the objects that a speaker may choose, which have no other close by.

    It goes by its own `bearings` alone, which are in radians.
    """
    return uncrowded(bearings, math.radians(settings.topic_gap or 0))


def as_topics(referents: Ints, sources: int) -> Ints:
    """The referents of a speaker's objects, with false ones as number `sources`, if that is known.

    So a game about it counts as a miss, where one about an unknown referent would be left out.
    """
    return np.where(referents == NONE, sources, referents) if sources else referents


def _pick(draw: float, objects: Sequence[int]) -> int:
    """One of the objects, by a random `draw` from 0 up to 1, or NONE if there are none."""
    return objects[int(draw * len(objects))] if objects else NONE
