"""Do a run's words hold on a second visit, and can the agents give each other routes with them?"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Bools, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.experiments.places.dataset import (
    Lesson,
    Split,
    choose,
    complete,
    label,
    make_lesson,
    teach,
)
from lexcore.experiments.places.predict import Run, learned
from lexcore.experiments.places.settings import LearnSettings
from lexcore.experiments.places.stored_arrays import best_poses
from lexcore.io.read import Input, as_recording
from lexcore.learners.agent import Learner
from lexcore.measures.information import mutual_information
from lexcore.measures.revisits import Pairs, nearness, revisit_pairs, unlikeness, view_rows
from lexcore.measures.route_following import Routes, find_routes
from lexcore.parallel.trials import run_trials
from lexcore.perception.views.kinds import FEW_BEAMS, Perception
from lexcore.recording import Recording
from lexcore.result import Condition, Result, Trial
from lexcore.settings import Trials, Value, configured

DEFAULT_TRIALS = 10
MIN_PAIRS = 50
MIN_ROUTES = 20
MAX_UNLIKE = 0.15
"""Mean unlikeness of the pairs' scans: 0 for perfect revisits, and 0.5 for unrelated places."""


@dataclass(frozen=True, eq=False)
class Revisits:
    """Where a recording returns to a place. Only the measures see this, never the agents."""

    pairs: Pairs
    routes: Routes
    first_half: Bools
    route_chance: float


def routes(
    run: Run | LearnSettings,
    recording: Input,
    trials: Trials | int | None = None,
    *,
    perception: Perception | None = None,
    learner: Learner | str | None = None,
    **options: Value,
) -> Result:
    """Train afresh, with the run's settings, on the first half of the travel, and test on all.

    Beside `grounded` stands imitation, on the same views and on the paper's. The other
    arguments are as for `learn`, and take the place of the run's.
    """
    if isinstance(learner, str):
        options["learner"], learner = learner, None
    recording = as_recording(recording)
    if not isinstance(run, LearnSettings):
        stored = dict(learned(run).settings) | ({"learner": "imitation"} if learner else {})
        run = LearnSettings.among(stored)
    run, trials = configured(run, trials, options)
    chosen = [choose(run, recording, perception, learner)]
    if chosen[0].learner == "grounded":
        chosen.append(replace(chosen[0], learner="imitation"))
        paper = replace(chosen[1], view=None, cells=None, width=None, memory=None)
        chosen.append(complete(paper, recording))
    found = survey(recording)
    conditions = []
    for settings in dict.fromkeys(chosen):
        data = (make_lesson([recording], settings, perception), found)
        play = partial(trial, settings, data, learner=learner)
        conditions.append(run_trials(play, label(settings, learner), trials, DEFAULT_TRIALS))
    return Result(
        experiment="routes",
        conditions=tuple(conditions),
        seed=trials.seed,
        inputs=(recording.source,) if recording.source else (),
        verdict=tuple(map(_verdict, conditions)),
    )


def survey(recording: Recording) -> Revisits:
    rows = view_rows(recording.travel)
    poses, travel = best_poses(recording)[rows], recording.travel[rows]
    pairs = revisit_pairs(poses, travel)
    if len(pairs.first) < MIN_PAIRS:
        raise LexcoreError(
            f"{recording.name} has too few revisits: {len(pairs.first)} pairs of views within "
            f"0.3 m and 15° that lie over 10 m of travel apart, and {MIN_PAIRS} are needed"
        )
    if recording.true_poses is None:
        _refuse_drift(recording, rows, pairs)
    found = find_routes(poses, travel, recording.stretch[rows], pairs)
    chance = found.chance() if len(found.ends) else math.nan
    return Revisits(pairs, found, travel <= recording.travel[-1] / 2, chance)


def _refuse_drift(recording: Recording, rows: Ints, pairs: Pairs) -> None:
    if recording.scans is None:
        raise LexcoreError(
            f"{recording.name} has no range scans, by which to tell true revisits from drift"
        )
    if unlikeness(nearness(recording.scans.ranges[rows]), pairs) > MAX_UNLIKE:
        few = recording.scans.ranges.shape[1] < FEW_BEAMS
        doubt = ", or it has too few beams to show that they do not" * few
        raise LexcoreError(
            f"the poses in {recording.name} drift{doubt}: the scans of its {len(pairs.first)} "
            "revisit pairs do not show the same places; use poses that SLAM has corrected, or a "
            "log from lexcore simulate (lexbridge stores only odometry, even from sim://)"
        )


def trial(
    settings: LearnSettings,
    data: tuple[Lesson, Revisits],
    seed: SeedSequence,
    keep: bool,
    learner: Learner | None = None,
) -> Trial:
    lesson, found = data
    known = np.flatnonzero(found.first_half)
    a, b, _ = teach(lesson, Split(known, known, known), settings, seed, learner)
    said, own = a.name(lesson.views), b.name(lesson.views)
    first, second = found.pairs
    late = ~found.first_half[first] & ~found.first_half[second]
    ways = found.routes
    picks = ways.follow(said, own)
    arrived = ways.arrived(picks)
    everywhere = _revisits(said[first], own[second])
    second_half = _revisits(said[first[late]], own[second[late]])
    measures = {
        **everywhere,
        "routes": len(arrived),
        "route_success": _share(arrived),
        "route_chance": found.route_chance,
        "plain_route_success": _share(ways.arrived(ways.follow(said, own, plain=True))),
        **{f"second_half_{name}": value for name, value in second_half.items()},
        "second_half_route_success": _share(arrived[np.isin(ways.ends, first[late])]),
    }
    arrays = {
        "views/place": Quantity(ways.places, "m"),
        "views/word_a": Quantity(said, "1"),
        "views/word_b": Quantity(own, "1"),
        "routes/told": Quantity(ways.steps[ways.ends], "view"),
        "routes/taken": Quantity(ways.steps[picks], "view"),
        "routes/arrived": Quantity(arrived, "1"),
    }
    return Trial(measures, arrays if keep else {})


def _revisits(said: Ints, own: Ints) -> dict[str, float]:
    above_chance = chance = chance_agreement = math.nan
    if len(said):
        information = mutual_information(said, own)
        above_chance, chance = information.above_chance, information.chance
        chance_agreement = np.mean(np.bincount(own, minlength=said.max() + 1)[said]) / len(own)
    return {
        "pairs": len(said),
        "revisit_agreement": _share(said == own),
        "chance_agreement": chance_agreement,
        "revisit_bits": above_chance,
        "chance_bits": chance,
    }


def _share(flags: Bools) -> float:
    return float(flags.mean()) if len(flags) else math.nan


def _verdict(condition: Condition) -> str:
    means = {name: condition[name].mean for name in condition.measures}
    told = "No way was driven twice for long enough to give a route."
    if means["routes"] >= MIN_ROUTES:
        told = (
            f"{means['route_success']:.0%} of {means['routes']:,.0f} routes end within 1 m "
            f"(chance: {means['route_chance']:.0%})."
        )
    elif means["routes"]:
        told = f"Too few routes to judge by: {means['routes']:.0f}."
    return (
        f"{condition.settings['learner']} on {condition.settings['view']} views: on "
        f"{means['pairs']:,.0f} revisits the agents agree {means['revisit_agreement']:.0%} of the "
        f"time, and words carry {max(means['revisit_bits'], 0):.2f} bits above chance. {told}"
    )
