"""Told routes with robots that a user has made. They drive one route after another.

`robots` are the leader and the follower, and the `environment` puts them down. In the lesson, the
follower drives the leader's ways, and both learn words for landmarks. The controls drive a route
again with shuffled words, with constant words, and with distances in place of words.
"""

import logging
from dataclasses import replace

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Floats
from lexcore.environment import Environment
from lexcore.errors import LexcoreError
from lexcore.experiments.guiding import outcomes
from lexcore.experiments.guiding.protocol import RobotPair, check_fit
from lexcore.experiments.guiding.settings import GuideSettings
from lexcore.experiments.guiding.telling import controls, reckoned, tell_route
from lexcore.experiments.inputs import result_of
from lexcore.parallel.grid import trial_seed
from lexcore.result import Condition, Result
from lexcore.robot import Robot, RobotSpec
from lexcore.settings import Trials

log = logging.getLogger(__name__)

OWN_ROBOT_SETTINGS = ("symbols", "shortest", "longest", "lesson_metres", "conversation")
"""The settings that are not the simulator's."""


def guide_own_robots(
    robots: tuple[Robot, Robot] | None,
    environment: Environment | None,
    settings: GuideSettings,
    run: Trials,
    lesson_seed: SeedSequence,
) -> Result:
    """Give a user's two robots a lesson, tell them `run.trials` routes, and score those.

    The controls are driven too if the environment knows where the robots truly are.

    `lesson_seed` decides what is random in the lesson, and `run.seed` in the routes. After an error
    or Ctrl-C, the routes that were finished are still returned, if there are any.
    """
    pair = _checked_pair(robots, environment, settings)
    specs = (pair.leader.spec, pair.follower.spec)
    vocabulary = pair.lesson(settings.lesson_metres, lesson_seed, converse=settings.conversation)
    rows, arrays = list[dict[str, float]](), outcomes.word_arrays(vocabulary)
    try:
        for number, _ in progress.slices("routes", run.trials or 1, 1):
            told = tell_route(pair, vocabulary, trial_seed(run.seed, number))
            is_known = told.led.track is not None and told.followed.track is not None
            row = told.measures | (controls(pair, vocabulary, told) if is_known else {})
            if number in outcomes.worth_showing(_columns([*rows, row])):
                # Its picture shows the floor that the leader saw, in the frame of its start.
                drives, sentence = (told.led.observations, ()), told.utterance.sentence
                *_, seen = reckoned(specs, vocabulary.calibrations, drives, sentence)
                arrays |= told.from_start().arrays(number)
                arrays |= outcomes.seen_floor_arrays(f"told/{number}/floor", seen.grid)
            rows.append(row)
    except (LexcoreError, KeyboardInterrupt) as error:
        if not rows:
            raise
        # Real robots take long over a route, so those that they have finished are kept.
        log.warning("stopped after %d routes: %s", len(rows), str(error) or "Ctrl-C")
    stored = {name: getattr(settings, name) for name in OWN_ROBOT_SETTINGS}
    stored |= {"leader": specs[0].name, "follower": specs[1].name}
    condition = Condition(stored, _columns(rows), arrays)
    result = result_of("guided", [condition], run, outcomes.verdict(condition))
    return replace(result, from_python=("robots",))


def _columns(rows: list[dict[str, float]]) -> dict[str, Floats]:
    """Turn each route's measures into one array for each measure."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _checked_pair(
    robots: tuple[Robot, Robot] | None, environment: Environment | None, settings: GuideSettings
) -> RobotPair:
    """Return a user's robots as a pair, or raise an error if they or the settings are unfit.

    It takes two `Robot`s with range sensors and odometry, an `Environment`, and settings in which
    only those in `OWN_ROBOT_SETTINGS` were changed.
    """
    if not isinstance(robots, tuple | list) or len(robots) != 2:
        raise LexcoreError("give your own robots as robots=(leader, follower)")
    if not isinstance(environment, Environment):
        raise LexcoreError("your own robots need an environment: a subclass of lexcore.Environment")
    for robot, who in zip(robots, ("the leader", "the follower"), strict=True):
        if not isinstance(robot, Robot) or not isinstance(robot.spec, RobotSpec):
            raise LexcoreError(f"{who} needs a spec that is a lexcore.RobotSpec, sense and command")
        check_fit(robot.spec, who)
    for name, value in settings.as_dict().items():
        if name not in OWN_ROBOT_SETTINGS and value != getattr(GuideSettings, name):
            raise LexcoreError(f"{name} is a setting of the simulator, and not of your own robots")
    return RobotPair(robots, environment, settings)
