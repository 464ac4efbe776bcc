"""Two robots on their links as a `RobotPair`, which notes each finished drive in a journal.

A `Link` is the connection to one robot's board, and a `RobotSpec` gives its size, speeds and range
sensors. In the lesson both robots drive the same routes. It leaves a `Vocabulary`, which holds each
robot's words and its `Calibration`, the estimated errors of its wheels. A `Behaviour` turns each
observation into a velocity, and a `Drive` is the record of running one: its observations, and
whether the robot stalled or touched anything. `seed` and `random` decide whatever is random, such
as where the leader explores.
"""

import logging
import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator, SeedSequence

from lexbridge.guiding.settings import GuidingSettings
from lexbridge.interrupts import StopRequest
from lexbridge.link import Link
from lexbridge.protocol_sim import Serial
from lexbridge.recorder.journal import Journal
from lexbridge.robot import LinkedRobot
from lexbridge.terminal import Terminal
from lexcore.driving.loop import Behaviour
from lexcore.environment import Environment, Role
from lexcore.experiments.guiding.protocol import Drive, RobotPair
from lexcore.experiments.guiding.telling import tell_route
from lexcore.io.hdf5.guide_logs import LoggedRoute
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.follower import Follower
from lexcore.navigation.leading import Steered
from lexcore.navigation.lesson import Lesson, Vocabulary
from lexcore.navigation.lexicon import Lexicon
from lexcore.navigation.sentences import Instruction, Sentence, text
from lexcore.navigation.views import SIZE
from lexcore.robot import Observation, Robot, RobotSpec
from lexcore.sim.environment import SimulatedEnvironment

log = logging.getLogger(__name__)

RATE = 20
"""Samples a second."""
HOW_TO_DRIVE = "hold the arrows or W A D to drive the leader; press Q at the goal"


class LinkedPair(RobotPair):
    """A leader and a follower, in that order in `links` and `specs`, that learn and tell routes.

    The `environment` puts them down, and the `terminal` has the keys if a person drives the leader.

    `settings` gives the lengths of the lesson and the routes in metres, and who drives. The
    `journal` is the file from which the log is made.
    """

    def __init__(
        self,
        links: Sequence[Link],
        specs: Sequence[RobotSpec],
        environment: Environment,
        settings: GuidingSettings,
        terminal: Terminal,
        journal: Journal,
    ) -> None:
        self._robots = [
            LinkedRobot(link, spec, lambda _, n=n: self._keep_other_alive(n), every_sample=True)  # type: ignore[misc]
            for n, (link, spec) in enumerate(zip(links, specs, strict=True))
        ]
        names = [f"the robot on {link.name}" for link in links]
        super().__init__(self._robots, environment, settings, names)
        self.stop = StopRequest()
        self._settings = settings
        self._terminal = terminal
        self._journal = journal
        self._by_hand = False

    def learn(self, so_far: Lesson, seed: SeedSequence) -> Vocabulary:
        """Have both robots drive the lesson, and return the vocabulary that they learn from it.

        `so_far` has the drives of an earlier lesson that this one goes on from, and may be empty.
        Each finished drive is noted in the journal.
        """

        def report(task: str, metres: float, total: float) -> None:
            """Log that `metres` of the lesson's `total` metres are driven. `task` is not used."""
            if metres < total:
                log.info("lesson: %.0f of %g m", metres, total)

        def note(led: Drive, followed: Drive) -> None:
            """Note the times of the leader's drive, `led`, and the follower's, `followed`."""
            self._journal.note(guide="lesson", spans=[led.span, followed.span])

        self._choose_driver(self._settings.lesson_drive)
        return self.lesson(self._settings.lesson_metres, seed, so_far, report, note)

    def route(self, number: int, vocabulary: Vocabulary, seed: SeedSequence) -> None:
        """Have the leader drive and tell a route and the follower drive it, and note the outcome.

        `number` counts the routes from 0.
        """

        def announce(sentence: Sentence) -> None:
            """Log the sentence that tells the route."""
            log.info('route %d: the leader says "%s"', number + 1, text(sentence))

        self._choose_driver(self._settings.drive)
        told = tell_route(self, vocabulary, seed, announce)
        # JSON has no NaN.
        measures = {name: None if math.isnan(x) else x for name, x in told.measures.items()}
        spans = (told.led.span, told.followed.span)
        hearer = told.hearer
        logged = LoggedRoute(*spans, *told.utterance, hearer.says, hearer.map.pose, measures)
        self._journal.note(guide="route", told=logged._asdict())
        ending = "stalled" if told.followed.stalled else "touched something"
        log.info("the follower %s", f'says "{hearer.says}"' if hearer.says else ending)

    def leading(self, calibration: Calibration, random: Generator) -> Behaviour:
        """Return the behaviour that drives the leader: it explores, or it obeys the keyboard.

        A virtual robot that a person drives keeps to real time from now on.
        """
        if not self._by_hand:
            return super().leading(calibration, random)
        port = self._robots[0].link.port
        if isinstance(self.environment, SimulatedEnvironment) and isinstance(port, Serial):
            port.prefer_real_time()  # Not before now, or a lesson would take its full hour.
        log.info(HOW_TO_DRIVE)
        return Steered(self.leader.spec, calibration, self._terminal.keys)

    def drive(self, role: Role, robot: Robot, behaviour: Behaviour) -> Drive:
        """Run one drive of the `robot` by a `behaviour`, with its odometry counted from zero.

        `role` is "leader" or "follower". The drive ends when the behaviour is over, the wheels
        stall, or the follower touches something.

        Returns the record of that drive.
        """
        assert isinstance(robot, LinkedRobot)
        robot.reset_odometry()
        return super().drive(role, robot, behaviour)

    def _choose_driver(self, driver: str) -> None:
        """Set who drives the leader: `driver` is "itself" or "keyboard".

        With the keyboard, the least length of a route is zero, so that a person may stop anywhere.
        """
        self._by_hand = driver == "keyboard"
        self.least_metres = 0.0 if self._by_hand else self.usual_least_metres

    def _keep_other_alive(self, active: int) -> None:
        """Poll the idle robot while the `active` one (0 or 1) drives, so that its link stays up.

        The idle robot's samples are only journalled. Ctrl-C and a loss of power are noticed here
        too.
        """
        self.stop.check()
        robot, other = self._robots[active], self._robots[1 - active]
        if any(robot.velocity):
            robot.link.check_power()
        other.link.poll()
        other.restart()


def warm_up(spec: RobotSpec) -> None:
    """Compile or load the kernels now, while no robot is moving, by a drive in a made-up room.

    `spec` describes the robot for which they are needed. The drive is only computed, and nothing is
    sent to the robot.
    """
    assert spec.sensor
    ones = np.ones((1, SIZE), np.float32)
    lexicon = Lexicon(np.zeros(1, np.int64), ones, ones, np.zeros(1))
    follower = Follower(spec, Calibration(), lexicon, [Instruction(0, (0,))])
    ranges = np.full(len(spec.sensor.beams), spec.radius + 0.3)
    for step in range(60):
        follower.step(Observation(step / 2, (0.0, 0.0, step / 4), ranges))
    follower.warm_up()
