"""The lesson and the told route, for any two `Robot`s: simulated, virtual, real, or a user's own.

The robots take turns. The leader is put down, and drives. Then the follower is put down where the
leader started, and drives what it has been told.

The `environment` puts robots down, and may know their true poses. A `role` is "leader" or
"follower". A `spec` gives a robot's size, speeds and range sensor. A `behaviour` turns each
observation into a velocity, and a `hearer` is the behaviour that drives a told route. A `Route` is
the legs that the leader makes of its drive. A `calibration` is a robot's model of how it truly
moves when its wheels count a step. A `vocabulary` is what the lesson leaves: the leader's and the
follower's words for landmarks, and their calibrations. A `sentence` is a list of legs, each a turn
and the words for the landmarks that follow it.
"""

import logging
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Floats
from lexcore._utils.progress import Watcher
from lexcore.driving.loop import Behaviour, Driver
from lexcore.driving.sensor_checks import DEAF_METRES, SensorCheck
from lexcore.environment import Environment, Role
from lexcore.errors import LexcoreError, OptionName
from lexcore.experiments.guiding.settings import RouteSettings
from lexcore.motion.poses import wrap
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.follower import Follower, Hearer, MetricFollower, search_config_for
from lexcore.navigation.leading import Explorer
from lexcore.navigation.lesson import Lesson, Vocabulary
from lexcore.navigation.sentences import Sentence
from lexcore.navigation.speaker import Route, route_of
from lexcore.robot import Observation, Robot, RobotSpec

log = logging.getLogger(__name__)

MIN_BEAMS = 5
"""A robot needs at least so many range beams."""
NEEDED_BEAMS_DEGREES = {"ahead": (0, 20), "to the left": (90, 30), "to the right": (-90, 30)}
"""Each direction in which a robot must have a beam, and by how much that beam may be off."""
REST_SECONDS = 0.3
"""A robot stands for this long after it has been put down, so that its drive begins at rest."""
MAX_FALSE_STARTS = 12
"""Drives in a row on which the leader stalls, or finds no way that is nearly long enough."""


class Drive(NamedTuple):
    """What happened on one drive."""

    observations: list[Observation]
    track: Floats | None
    """(observations, 3): true x and y in metres and heading in radians, if those are known."""
    touched: bool
    stalled: bool

    @property
    def span(self) -> tuple[float, float]:
        """The times of its first and its last observation."""
        return self.observations[0].time, self.observations[-1].time


def check_fit(spec: RobotSpec, who: str) -> None:
    """Refuse a robot that lacks something that told routes need. `who` names it.

    It needs `MIN_BEAMS` range beams, of which one looks ahead and one to each side, and odometry.
    """
    who = f"{who} ({spec.name})"
    count = len(spec.sensor.beams) if spec.sensor else 0
    if not spec.sensor or count < MIN_BEAMS:
        raise LexcoreError(
            f"{who} has too few range sensors: {count or 'none'}. Guiding needs a lidar, or "
            f"{MIN_BEAMS} with their mounts, of which one looks ahead and one to each side"
        )
    for where, (degrees, nearly) in NEEDED_BEAMS_DEGREES.items():
        off = np.abs(wrap(spec.sensor.beams[:, 2] - math.radians(degrees))).min()
        if off > math.radians(nearly) + 1e-6:
            raise LexcoreError(f"{who} has no range sensor that looks {where}")
    if not spec.has_odometry:
        raise LexcoreError(f"{who} cannot drive a route: it needs motors, and encoders on them")


class RobotPair:
    """A leader and a follower in an environment, which take lessons and drive routes.

    `robots` has the leader and then the follower, and `names` what errors call them. `settings`
    give the number of words, and the least and the most metres of a route.
    """

    def __init__(
        self,
        robots: Sequence[Robot],
        environment: Environment,
        settings: RouteSettings,
        names: Sequence[str] = ("the leader", "the follower"),
    ) -> None:
        self.leader, self.follower = robots
        self.environment, self.settings = environment, settings
        self._names = dict(zip(("leader", "follower"), names, strict=True))
        self.least_metres = self.usual_least_metres = 0.9 * settings.shortest
        """A leader whose route is no longer than this is put down again."""
        self.deaf_metres = DEAF_METRES
        """A robot that drives so far with no echo counts as broken, and ends the run."""

    def lesson(
        self,
        metres: float,
        seed: SeedSequence,
        so_far: Lesson = Lesson(),
        watcher: Watcher | None = None,
        after_drive: Callable[[Drive, Drive], object] = lambda led, followed: None,
        converse: bool = True,
    ) -> Vocabulary:
        """Drive a lesson until its routes total so many `metres`, and return the words learned.

        On each drive the leader takes a route, and the follower drives it by its distances, so that
        both see the same places. It goes on from the earlier drives in `so_far`. `seed` decides the
        drives and the learning.

        `watcher` is told of the progress, and `after_drive` is called with each pair of drives. If
        `converse` is false, the follower just gets a copy of the leader's words.
        """
        driving, learning = map(np.random.default_rng, seed.spawn(2))
        with progress.shown(watcher) as bar:
            while so_far.metres < metres:
                bar("lesson", so_far.metres, metres)
                led, route = self.lead(so_far.calibrations[0], driving)
                hearer = MetricFollower(self.follower.spec, so_far.calibrations[1], route.distances)
                after_drive(led, self.follow(hearer, driving))
                so_far = so_far.after(route, hearer)
            bar("lesson", metres, metres)
        specs = (self.leader.spec, self.follower.spec)
        return so_far.vocabulary(self.settings.symbols, specs, learning, converse)

    def lead(self, calibration: Calibration, random: Generator) -> tuple[Drive, Route]:
        """Put the leader down and drive it, until it has a route to tell.

        It returns the drive and its route. `calibration` is the leader's, and `random` decides its
        start and its way. A drive that stalls or is too short is repeated, and `MAX_FALSE_STARTS`
        of those in a row are an error.
        """
        for _ in range(MAX_FALSE_STARTS):
            self._place("leader", self.leader, random)
            led = self.drive("leader", self.leader, self.leading(calibration, random))
            route = route_of(led.observations, self.leader.spec, calibration, self.follower.spec)
            if route.metres > self.least_metres and not led.stalled:
                return led, route
            self.false_start("stalled" if led.stalled else "did not get far")
        raise LexcoreError(
            f"{self._names['leader']} got nowhere {MAX_FALSE_STARTS} times: check its wheels and "
            "its battery, and give it more room or a lower ",
            OptionName("shortest"),
        )

    def leading(self, calibration: Calibration, random: Generator) -> Behaviour:
        """Return the behaviour that drives the leader, which has just been put down.

        By default it explores, and `random` decides its turnings and the length of its route.
        """
        lengths = (self.settings.shortest, self.settings.longest)
        return Explorer(self.leader.spec, calibration, *lengths, random)

    def false_start(self, why: str) -> None:
        """Warn that the leader must drive again. `why` says what it did, such as "stalled"."""
        log.warning("the leader %s: again", why)

    def by_words(self, vocabulary: Vocabulary, sentence: Sentence) -> Follower:
        """Return the behaviour by which the follower drives `sentence`, using its own words."""
        calibration, lexicon = vocabulary.calibrations[1], vocabulary.lexicons[1]
        config = search_config_for(self.leader.spec, self.follower.spec)
        return Follower(self.follower.spec, calibration, lexicon, sentence, config)

    def follow(self, hearer: Hearer, random: Generator) -> Drive:
        """Put the follower down, and let it drive until it stops or touches something.

        `hearer` steers it, and `random` decides how it is put down. A stall before its first turn
        on the spot is complete is an error.
        """
        self._place("follower", self.follower, random)
        followed = self.drive("follower", self.follower, hearer)
        if followed.stalled and hearer.map.walls is None:
            raise LexcoreError(
                f"{self._names['follower']} stalled before it had turned round once: free its "
                "wheels, and check its battery and its encoders"
            )
        return followed

    def _place(self, role: Role, robot: Robot, random: Generator) -> None:
        """Have the robot put down, and keep it still until it has rested there.

        `random` decides where the environment puts it. It is an error if the robot's clock stands
        still.
        """
        is_ready = self.environment.place(role, random) or (lambda: True)
        driver = Driver(robot, self._names[role])
        while True:
            observation = driver.step(None)
            if observation and is_ready():
                break
        rested = driver.motion.seconds + REST_SECONDS
        for _ in range(1000):  # A robot whose clock stands still must not hang the run.
            observation = driver.step(None)
            if observation and driver.motion.seconds >= rested:
                return
        raise LexcoreError(f"the time of {self._names[role]} does not pass: it must be in seconds")

    def drive(self, role: Role, robot: Robot, behaviour: Behaviour) -> Drive:
        """Run a behaviour on a robot, and return what happened.

        The drive ends when the behaviour is over, the wheels stall, or the follower touches
        something.
        """
        assert robot.spec.sensor
        environment, driver = self.environment, Driver(robot, self._names[role])
        sensor_check = SensorCheck(robot.spec.sensor, self._names[role], self.deaf_metres)
        observations, poses, touched = [], [], False
        try:
            while not (driver.finished or driver.stalled or touched):
                observation = driver.step(behaviour, sensor_check)
                if observation:
                    observations.append(observation)
                    pose = environment.true_pose(role)
                    poses.append(None if pose is None else tuple(pose))
                    environment.watch(role, observation)
                    touched = role == "follower" and environment.has_touched(role)
            stalled = driver.stalled
        finally:
            driver.stop()
        track = None if poses[0] is None else np.array(poses, float)
        return Drive(observations, track, touched, stalled)
