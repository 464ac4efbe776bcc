"""Routes that robots drove: their result, and a check of their log against its samples.

A `log` has what was noted as real or virtual robots drove: their set-up, the times of the lesson's
drives, the words, and each route's times, sentence and measures. `file` is the open HDF5 file that
it was read from, which also holds the robots' raw samples. A `vocabulary` is what the lesson
leaves: the leader's and the follower's words for landmarks, and their calibrations.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from lexcore._utils import progress
from lexcore.errors import LexcoreError
from lexcore.experiments.guiding import outcomes
from lexcore.experiments.guiding.telling import reckoned
from lexcore.io.hdf5.guide_logs import GuideLog, LoggedRoute, read_drive
from lexcore.io.hdf5.results import read_result
from lexcore.io.robot import ObservationReader, spec_of
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.follower import Follower, MetricFollower, search_config_for
from lexcore.navigation.lesson import Lesson, Vocabulary
from lexcore.navigation.sentences import Instruction, text
from lexcore.navigation.speaker import Utterance, route_of, tell
from lexcore.result import Condition, Result
from lexcore.robot import Observation, RobotSpec

METHOD = 4
"""The number of the way in which routes are told and driven. A log says which one it used."""
ROUNDING = 1e-6
"""Metres and radians by which a reckoning may differ from one machine to another."""


def specs_of(setup: Mapping[str, Any]) -> list[RobotSpec]:
    """Return the leader's and the follower's size, speeds and sensors, from a log's set-up.

    `setup` has the run's settings, each robot's description of itself, and the `cones` of their
    range sensors in degrees. Each spec gets the run's speed limit, and any width that was set.
    """
    settings, specs = setup["settings"], []
    for description, cone in zip(setup["robots"], setup["cones"], strict=True):
        spec = spec_of(description, math.radians(cone))
        speed = min(settings["speed"], spec.max_speed)
        specs.append(replace(spec, max_speed=speed, width=settings.get("width") or spec.width))
    return specs


def result_of_log(log: GuideLog, file: h5py.File) -> Result:
    """Return a log's routes as a result, with one trial for each.

    Its pictures show what the robots believed, on the leader's own grid.
    """
    measures = {
        name: np.array([route.measures[name] for route in log.routes], float)
        for name in log.routes[0].measures
    }
    arrays = {outcomes.WORDS + name: values for name, values in log.words.items()}
    calibrations = (Calibration(), Calibration())
    if log.setup.get("method") == METHOD:
        calibrations = Vocabulary.from_arrays(log.words).calibrations
    for number in outcomes.worth_showing(measures):
        route = log.routes[number]
        drives = _observations(log, file, (route.led, route.followed))
        track, driven, own = reckoned(specs_of(log.setup), calibrations, drives, _sentence(route))
        touched, miss = measures["collided"][number] == 1, measures["miss_metres"][number]
        attempt = outcomes.Attempt(driven, route.says, touched, miss)
        utterance = Utterance(_sentence(route), list(route.landmark_rows))
        arrays |= outcomes.route_arrays(number, track, attempt, utterance)
        arrays |= outcomes.seen_floor_arrays(f"told/{number}/floor", own.grid)
    leader, follower = (robot["board"] for robot in log.setup["robots"])
    settings = {**log.setup["settings"], "leader": leader, "follower": follower}
    condition = Condition(settings, measures, arrays)
    return Result(
        experiment="guided",
        conditions=(condition,),
        seed=log.setup["seed"],
        verdict=tuple(outcomes.verdict(condition)),
    )


def checked(log: GuideLog, file: h5py.File) -> Result:
    """Tell each route again from the leader's samples, and hear it again with the follower's.

    Returns the log's result, or raises a `LexcoreError` if anything comes out differently.

    A log without a finished route is refused. One that was driven by another `METHOD` is returned
    as it was stored, with a note that it cannot be checked.
    """
    if not log.routes:
        raise LexcoreError(f"{file.filename} holds no finished route")
    stored = read_result(file["run"])
    if log.setup.get("method") != METHOD:
        unchecked = (
            "These routes were driven by an earlier lexcore, whose follower this one does not "
            "have. So they cannot be checked again, and the figures are as they were stored."
        )
        return replace(stored, verdict=(unchecked, *stored.verdict))
    vocabulary, count = Vocabulary.from_arrays(log.words), len(log.routes)
    for number, _ in progress.slices("routes", count, 1):
        for fault in _faults(log, file, log.routes[number], vocabulary):
            raise LexcoreError(
                f"route {number + 1} of {file.filename} does not replay as it was driven: {fault}"
            )
    result = result_of_log(log, file)
    for name, values in result.conditions[0].measures.items():
        if not np.array_equal(values, stored.conditions[0].measures[name], equal_nan=True):
            raise LexcoreError(f"the routes of {file.filename} replay, but its {name} does not")
    same = (
        f"Every sentence and every stop ({count:,} of each) came out as it was, recomputed from "
        "the samples."
    )
    return replace(result, verdict=(same, *result.verdict))


def lesson_so_far(log: GuideLog, file: h5py.File) -> Lesson:
    """Replay the log's finished follow-me drives, and add them to any earlier lesson.

    In a follow-me drive, the follower drives the leader's way by its distances, so that both see
    the same places. The result has the metres driven, the paired views and both calibrations.
    """
    leader, follower = specs_of(log.setup)
    lesson = Lesson.from_arrays(log.earlier) if log.earlier else Lesson()
    for spans in log.lessons:
        led, followed = _observations(log, file, spans)
        route = route_of(led, leader, lesson.calibrations[0], follower)
        hearer = MetricFollower(follower, lesson.calibrations[1], route.distances)
        for observation in followed:
            hearer.step(observation)
        lesson = lesson.after(route, hearer)
    return lesson


def _faults(
    log: GuideLog, file: h5py.File, route: LoggedRoute, vocabulary: Vocabulary
) -> Iterator[str]:
    """Replay one logged route, and yield a description of each way in which it now differs.

    The leader's samples must give the same sentence. The follower's must make it stop at the same
    moment and place, and say the same. Nothing is yielded if all agrees.
    """
    leader, follower = specs_of(log.setup)
    led, followed = _observations(log, file, (route.led, route.followed))
    sentence = _sentence(route)
    again = tell(
        vocabulary.lexicons[0], route_of(led, leader, vocabulary.calibrations[0], follower)
    )
    if again.sentence != sentence:
        yield f'the leader said "{text(sentence)}", and now says "{text(again.sentence)}"'
    calibration, lexicon = vocabulary.calibrations[1], vocabulary.lexicons[1]
    config = search_config_for(leader, follower)
    hearer = Follower(follower, calibration, lexicon, sentence, config)
    for row, observation in enumerate(followed, 1):
        if hearer.step(observation) is None and row < len(followed):
            yield f"the follower stopped after {len(followed):,} samples, and now after {row:,}"
    if hearer.says != route.says:
        said, says = route.says or "nothing", hearer.says or "nothing"
        yield f"the follower said {said}, and now says {says}"
    if not np.allclose(hearer.map.pose, route.reckoned, rtol=0, atol=ROUNDING):
        yield "the follower now reckons that it stopped somewhere else"


def _observations(
    log: GuideLog, file: h5py.File, spans: Sequence[Sequence[float]]
) -> list[list[Observation]]:
    """Return the leader's and the follower's observations of one drive each, as two lists.

    `spans` has, for each robot, the first and the last time of its drive, in seconds. An
    observation has a time, the pose by the wheels, and each beam's range.
    """
    drives = []
    for robot, span in enumerate(spans):
        description = log.setup["robots"][robot]
        reader, has_lidar = ObservationReader(description), bool(description.get("lidar"))
        rows = zip(*read_drive(file, log, robot, span), strict=True)
        drives.append(
            [reader.read(float(time), row, scan if has_lidar else None) for time, row, scan in rows]
        )
    return drives


def _sentence(route: LoggedRoute) -> list[Instruction]:
    """Return the sentence that the leader said for a logged route."""
    return [Instruction(turn, tuple(landmarks)) for turn, landmarks in route.sentence]
