"""Many told routes in the simulator, each beside three controls. A trial is one route."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils import progress
from lexcore._utils.cores import one_blas_thread
from lexcore.errors import LexcoreError
from lexcore.experiments.guiding import outcomes
from lexcore.experiments.guiding.outings import Robot, follow, lead
from lexcore.experiments.guiding.settings import GuideSettings
from lexcore.experiments.inputs import Inputs, TrialData, result_of
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.io.settings import ReadSettings
from lexcore.motion.poses import effort
from lexcore.navigation.follower import Follower, Hearer, Pacer
from lexcore.navigation.lesson import Shown, Vocabulary, learn_words, shown
from lexcore.navigation.phrases import SYMBOLS
from lexcore.navigation.sentences import reworded
from lexcore.navigation.speaker import paces, tell
from lexcore.parallel.grid import trial_seed
from lexcore.parallel.ledger import keeping
from lexcore.parallel.trials import run_trials
from lexcore.result import Result, Trial
from lexcore.settings import Trials, Value, configured
from lexcore.sim.plans import FLOOR, load_plan
from lexcore.sim.route_planner import Errands

LESSON = 2**32
"""The key of the lesson's seed, which no trial has."""


class Taught(NamedTuple):
    errands: Errands
    vocabulary: Vocabulary


@keeping("guide")
def guide(
    settings: GuideSettings = GuideSettings(),
    trials: Trials | int | None = None,
    *,
    routes: int | None = None,
    **options: Value,
) -> Result:
    """Two simulated robots learn words. One then tells routes in them, and the other drives those.

    Parameters
    ----------
    settings : GuideSettings
    trials : Trials, or their number
        A trial is one route.
    routes : int, optional
        Another name for that number, which is 100 by default.
    **options
        Any fields of `GuideSettings` and `Trials`.

    Returns
    -------
    Result
        `arrived` is the share of routes on which the follower said "here" within 1 m of the goal,
        and had touched nothing. Beside it are `shuffled_arrived`, `constant_arrived` and
        `distance_arrived`.

    Examples
    --------
    >>> told = lexcore.guide(plan="wings", routes=3, lesson_metres=100)
    >>> told["arrived"].mean > told["constant_arrived"].mean
    True
    """
    settings, run = configured(settings, trials, options)
    if routes is not None:
        if run.trials not in (None, routes):
            raise LexcoreError("a trial is one route: give routes or trials, and not both")
        if not isinstance(routes, int | np.integer) or routes < 1:
            raise LexcoreError(f"routes must be a whole number from 1 up, not {routes!r}")
        run = replace(run, trials=routes)
    _, taught = trial_data({}, ReadSettings(), run.seed).prepare(settings)
    route = partial(trial, settings, taught)
    condition = run_trials(route, settings.as_dict(), run, EXPERIMENTS["guide"].trials, brief=True)
    # Routes are decided by their seeds, so those worth a look are simply driven again.
    arrays = dict(condition.arrays)
    with one_blas_thread():
        for number in outcomes.worth_showing(condition.measures)[1:]:
            arrays |= _drive(settings, taught, trial_seed(run.seed, number), number).arrays
    condition = replace(condition, arrays=arrays)
    return result_of(
        "guide", [condition], run, outcomes.verdict(condition, taught.errands.plan.name)
    )


def trial_data(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    errands = cache(lambda plan: Errands(load_plan(plan)))

    def prepare(settings: GuideSettings) -> tuple[GuideSettings, Taught]:
        building, school = errands(settings.plan), errands(settings.lesson_plan or settings.plan)
        with one_blas_thread():
            vocabulary = _lesson(settings, school, SeedSequence(seed, spawn_key=(LESSON,)))
        return settings, Taught(building, vocabulary)

    return TrialData(prepare)


def trial(settings: GuideSettings, taught: Taught, seed: SeedSequence, keep: bool) -> Trial:
    driven = _drive(settings, taught, seed, 0 if keep else None, controls=True)
    if not keep:
        return driven
    plan = taught.errands.plan
    arrays = outcomes.floor_arrays("floor", plan.cells == FLOOR, plan.cell, (0.0, 0.0))
    pictures = taught.vocabulary.arrays()["pictures"]
    return Trial(driven.measures, {**driven.arrays, **arrays, "words/pictures": pictures})


def _drive(
    settings: GuideSettings,
    taught: Taught,
    seed: SeedSequence,
    number: int | None,
    controls: bool = False,
) -> Trial:
    """With a `number`, the route's arrays are kept under it."""
    (errands, vocabulary), (leader, follower) = taught, _robots(settings)
    leading, following, shuffling = seed.spawn(3)
    track, route = lead(
        errands, leader, settings.shortest, settings.longest, np.random.default_rng(leading)
    )
    telling = tell(vocabulary.leader, route, (leader.rig, follower.rig))
    sentence = telling.sentence

    def attempt(hearer: Hearer) -> outcomes.Attempt:
        rover = follow(errands, follower, track[0], hearer, np.random.default_rng(following))
        return outcomes.Attempt(np.array(rover.track), hearer.says, rover.touched)

    by_words = partial(Follower, follower.rig, vocabulary.follower)
    driven = attempt(by_words(sentence))
    measures = outcomes.measures(track, driven, sentence, len(vocabulary.leader.words))
    if controls:
        # Each word stands for the next in a shuffled ring, so none keeps its sense.
        ring = np.random.default_rng(shuffling).permutation(vocabulary.leader.words)
        swapped = dict(zip(ring.tolist(), np.roll(ring, 1).tolist(), strict=True))
        hearers = {
            "shuffled": by_words(reworded(sentence, [swapped.get(n, n) for n in range(SYMBOLS)])),
            "constant": by_words(reworded(sentence, [vocabulary.commonest] * SYMBOLS)),
            "distance": Pacer(follower.rig, paces(route)),
        }
        for name, hearer in hearers.items():
            measures[f"{name}_arrived"] = float(attempt(hearer).arrived(track[-1]))
    if number is None:
        return Trial(measures)
    return Trial(measures, outcomes.route_arrays(number, track, driven, telling))


def _lesson(settings: GuideSettings, errands: Errands, seed: SeedSequence) -> Vocabulary:
    (leader, follower), (driving, learning) = _robots(settings), seed.spawn(2)
    random, metres = np.random.default_rng(driving), 0.0
    legs: list[Shown] = []
    while metres < settings.lesson_metres:
        progress.report("lesson", metres, settings.lesson_metres)
        track, route = lead(errands, leader, settings.shortest, settings.longest, random)
        pacer = Pacer(follower.rig, paces(route), looking=True)
        follow(errands, follower, track[0], pacer, random)
        legs += shown(route, pacer)
        metres += math.ceil(effort(track, 0.0)[-1])
    progress.report("lesson", settings.lesson_metres, settings.lesson_metres)
    return learn_words(legs, settings.symbols, (leader.rig, follower.rig), learning)


def _robots(settings: GuideSettings) -> tuple[Robot, Robot]:
    return Robot(settings.leader, settings.drift), Robot(settings.follower, settings.drift)
