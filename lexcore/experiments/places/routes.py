"""Do a run's words hold on a second visit, and can the agents give each other routes with them?"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Bools, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import result_of
from lexcore.experiments.places.dataset import ViewSet, view_set
from lexcore.experiments.places.predict import Run, learned
from lexcore.experiments.places.settings import LearnSettings
from lexcore.experiments.places.stored_arrays import best_poses
from lexcore.experiments.places.training import complete, refuse_ignored, train, with_own
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.io.read import Input, as_recording
from lexcore.learners.base import Learner, Split
from lexcore.learners.registry import method
from lexcore.measures.information import mutual_information
from lexcore.measures.revisits import Pairs, nearness, revisit_pairs, unlikeness, view_rows
from lexcore.measures.route_following import Routes, find_routes
from lexcore.parallel.trials import run_trials
from lexcore.perception.views.kinds import FEW_BEAMS, Perception
from lexcore.recording import Recording
from lexcore.result import Condition, Result, Trial
from lexcore.settings import Trials, Value, configured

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
    """Train afresh on the first half of the travel, then test the words on second visits.

    Beside a learner stand its baselines, on the same views and on their own.

    Parameters
    ----------
    run : Result of `learn`, its path, or LearnSettings
        Gives the settings.
    recording : Recording or path
        A drive that returns to its places.
    trials, perception, learner, **options
        As for `learn`. They take the place of the run's.

    Examples
    --------
    >>> import lexcore
    >>> drive = lexcore.simulate(metres=200, spacing=0.1, beams=45)
    >>> found = lexcore.routes(lexcore.LearnSettings(learner="infomax"), drive, trials=1)
    >>> found["route_success"].mean > found["route_chance"].mean
    True
    """
    recording = as_recording(recording)
    usual = run if isinstance(run, LearnSettings) else LearnSettings.among(learned(run).settings)
    settings, trials = configured(usual, trials, options)
    settings, own = with_own(settings, perception, learner)
    chosen = [first := complete(settings, recording, own)]
    for name in method(first.learner, own).baselines:
        unset = replace(first, learner=name, view=None, cells=None, width=None, memory=None)
        chosen += [replace(first, learner=name), complete(unset, recording)]
    if not own:  # What a stored run was given may have served its other learners.
        asked = settings if usual is run else LearnSettings.among(options)
        refuse_ignored([replace(asked, learner=each.learner) for each in chosen])
    found = find_revisits(recording)
    conditions = []
    for each in dict.fromkeys(chosen):
        play = partial(trial, each, (view_set([recording], each, perception), found), own=own)
        conditions.append(run_trials(play, each.as_dict(), trials, EXPERIMENTS["routes"].trials))
    verdict = map(_verdict, conditions)
    return result_of(
        "routes", conditions, trials, verdict, [recording], learner=own, perception=perception
    )


def find_revisits(recording: Recording) -> Revisits:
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
        doubt = ", or it has too few beams to show that they do not" if few else ""
        raise LexcoreError(
            f"the poses in {recording.name} drift{doubt}: the scans of its {len(pairs.first)} "
            "revisit pairs do not show the same places; use poses that SLAM has corrected, or a "
            "log from lexcore simulate (lexbridge stores only odometry, even from sim://)"
        )


def trial(
    settings: LearnSettings,
    data: tuple[ViewSet, Revisits],
    seed: SeedSequence,
    keep: bool,
    own: Learner | None = None,
) -> Trial:
    seen, found = data
    known = np.flatnonzero(found.first_half)
    a, b, _ = train(seen, seen, Split(known, known, known), settings, seed, own)
    said, heard = a.name(seen.views), b.name(seen.views)
    first, second = found.pairs
    late = ~found.first_half[first] & ~found.first_half[second]
    ways = found.routes
    picks = ways.follow(said, heard)
    arrived = ways.arrived(picks)
    everywhere = _revisits(said[first], heard[second])
    second_half = _revisits(said[first[late]], heard[second[late]])
    measures = {
        **everywhere,
        "routes": len(arrived),
        "route_success": _share(arrived),
        "route_chance": found.route_chance,
        "plain_route_success": _share(ways.arrived(ways.follow(said, heard, plain=True))),
        **{f"second_half_{name}": value for name, value in second_half.items()},
        "second_half_route_success": _share(arrived[np.isin(ways.ends, first[late])]),
    }
    arrays = {
        "views/place": Quantity(ways.places, "m"),
        "views/word_a": Quantity(said, "1"),
        "views/word_b": Quantity(heard, "1"),
        "routes/told": Quantity(ways.steps[ways.ends], "view"),
        "routes/taken": Quantity(ways.steps[picks], "view"),
        "routes/arrived": Quantity(arrived, "1"),
    }
    return Trial(measures, arrays if keep else {})


def _revisits(said: Ints, heard: Ints) -> dict[str, float]:
    above_chance = chance = chance_agreement = math.nan
    if len(said):
        information = mutual_information(said, heard)
        above_chance, chance = information.above_chance, information.chance
        chance_agreement = np.mean(np.bincount(heard, minlength=said.max() + 1)[said]) / len(heard)
    return {
        "pairs": len(said),
        "revisit_agreement": _share(said == heard),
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
