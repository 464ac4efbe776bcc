"""Many told routes, each beside three controls. A trial is one route.

In a lesson before the routes, two robots learn words for landmarks. The controls drive a route
again with shuffled words, with constant words, and with distances in place of words. `settings`
describe the building, the robots and the lesson. A `condition` holds the measures of all routes
under one choice of settings. `prepared` is what all its routes share: the building, the two robots'
hardware, and the words from their lesson.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.cores import one_blas_thread
from lexcore._utils.progress import Watcher
from lexcore.environment import Environment
from lexcore.errors import LexcoreError
from lexcore.experiments.guiding import outcomes
from lexcore.experiments.guiding.own_robots import guide_own_robots
from lexcore.experiments.guiding.settings import GuideSettings
from lexcore.experiments.guiding.simulated import SimulatedPair, TwoRobots
from lexcore.experiments.guiding.telling import ToldRoute, controls, tell_route
from lexcore.experiments.inputs import Inputs, TrialData, result_of
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.experiments.running import run_experiment
from lexcore.io.settings import ReadSettings
from lexcore.navigation.lesson import Vocabulary
from lexcore.parallel.grid import trial_seed
from lexcore.parallel.ledger import Ledger, keeping
from lexcore.result import Condition, Result, Trial
from lexcore.robot import Robot
from lexcore.settings import Trials, Value, configured
from lexcore.sim.environment import Site
from lexcore.sim.plans import FLOOR, load_plan

LESSON_KEY = 2**32
"""The key of the lesson's seed, which no trial has."""


class Prepared(NamedTuple):
    """What all routes of a run share."""

    settings: GuideSettings
    site: Site
    robots: TwoRobots
    vocabulary: Vocabulary


def guide(
    settings: GuideSettings = GuideSettings(),
    trials: Trials | int | None = None,
    *,
    routes: int | None = None,
    robots: tuple[Robot, Robot] | None = None,
    environment: Environment | None = None,
    ledger: Ledger | None = None,
    **options: Value,
) -> Result:
    """Two robots learn words. One then tells routes in them, and the other drives those.

    Parameters
    ----------
    settings : GuideSettings
    trials : Trials, or their number
        A trial is one route.
    routes : int, optional
        Another name for that number, which is 100 by default.
    robots : pair of Robot, optional
        A leader and a follower of your own, in place of the simulator's. The leader explores by
        itself. The settings of the simulator and its bodies are then refused.
    environment : Environment, optional
        What puts your robots down.
    ledger : Ledger, optional
        Where a command keeps the finished trials.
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
    if robots is not None or environment is not None:
        run = replace(run, trials=run.trials or EXPERIMENTS["guide"].trials)
        return guide_own_robots(robots, environment, settings, run, _lesson_seed(run.seed))

    with keeping("guide", ledger) as ledger:
        data = trial_data({}, ReadSettings(), run.seed)
        (condition,) = run_experiment("guide", data, [settings], run, ledger, brief=True)
    verdict = outcomes.verdict(condition, Path(settings.plan).name)
    return result_of("guide", [condition], run, verdict)


def trial_data(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    """Return how a run prepares and finishes each condition. Only `seed` is used.

    Preparing gives the robots their lesson, and finishing adds the arrays for pictures. `inputs`
    and `reading` are offered to every experiment, but this one reads no recording.
    """
    site_of = cache(lambda plan, width: Site(load_plan(plan), width / 2))

    def prepare(settings: GuideSettings) -> tuple[GuideSettings, Prepared]:
        """Draw the two robots and give them their lesson, once for all routes.

        It returns the `settings`, with shorter routes if the building is too small for the default
        ones, and what the routes share.
        """
        site = site_of(settings.plan, settings.width)
        school = site_of(settings.lesson_plan or settings.plan, settings.width)
        settings = settings.fitted_to(min(each.planner.longest_route for each in (site, school)))
        workshop, noise, lesson = _lesson_seed(seed).spawn(3)
        robots = TwoRobots.drawn(settings, workshop)
        pair = SimulatedPair(settings, school, robots, noise, ahead=0.0)
        with one_blas_thread():
            vocabulary = pair.lesson(settings.lesson_metres, lesson, converse=settings.conversation)
        return settings, Prepared(settings, site, robots, vocabulary)

    def finish(condition: Condition, prepared: Prepared) -> Condition:
        """Add arrays for pictures, by driving the routes worth a look again from their seeds.

        It returns a copy of `condition` with those arrays. The routes are the first few that
        arrived and the first few that failed, but for route 0, whose trial kept its own arrays.
        """
        arrays = dict(condition.arrays)
        with one_blas_thread():
            for number in outcomes.worth_showing(condition.measures)[1:]:
                pair, told = _tell_one_route(prepared.settings, prepared, trial_seed(seed, number))
                arrays |= told.arrays(number) | pair.thing_arrays(number)
        return replace(condition, arrays=arrays)

    return TrialData(prepare, finish=finish)


def trial(
    settings: GuideSettings,
    prepared: Prepared,
    seed: SeedSequence,
    keep: bool,
    watcher: Watcher | None = None,
) -> Trial:
    """Tell and drive one route and its controls. If `keep` is true, add arrays for pictures.

    `seed` decides the route and the robots' noise. The measures say whether the follower arrived,
    by the words and in each control, how it failed, and how long the route and its sentence were.
    `watcher` is unused.
    """
    pair, told = _tell_one_route(settings, prepared, seed)
    measures = told.measures | controls(pair, prepared.vocabulary, told)
    if not keep:
        return Trial(measures)
    plan = prepared.site.plan
    floor = outcomes.floor_arrays("floor", plan.cells == FLOOR, plan.cell, (0.0, 0.0))
    route = told.arrays(0) | pair.thing_arrays(0)
    return Trial(measures, route | floor | outcomes.word_arrays(prepared.vocabulary))


def _tell_one_route(
    settings: GuideSettings, prepared: Prepared, seed: SeedSequence
) -> tuple[SimulatedPair, ToldRoute]:
    """Set up the two robots from `seed`, tell one route, and return them and that route."""
    noise, driving = seed.spawn(2)
    pair = SimulatedPair(settings, prepared.site, prepared.robots, noise, settings.start_ahead)
    return pair, tell_route(pair, prepared.vocabulary, driving)


def _lesson_seed(seed: int) -> SeedSequence:
    """Derive the lesson's seed from the run's, so that it is unlike any route's."""
    return SeedSequence(seed, spawn_key=(LESSON_KEY,))
