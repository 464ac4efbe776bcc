"""The main job: two agents learn words for a recording, and are tested on stretches held out."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils.arrays import Ints
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import result_of
from lexcore.experiments.places.dataset import ViewSet, view_set
from lexcore.experiments.places.settings import LearnSettings
from lexcore.experiments.places.stored_arrays import stored_arrays
from lexcore.experiments.places.training import complete, refuse_ignored, train, with_own
from lexcore.experiments.places.verdict import caveat, judge, senses_only_noise
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.io.read import Input, as_recording
from lexcore.learners.base import AgentPair, Learner, Split
from lexcore.learners.registry import method
from lexcore.measures.lexicon import lexicon_measures
from lexcore.parallel.trials import run_trials
from lexcore.perception.views.kinds import Perception
from lexcore.result import Result, Trial
from lexcore.settings import Trials, Value, configured

STRETCHES = 16


def learn(
    *inputs: Input,
    settings: LearnSettings = LearnSettings(),
    trials: Trials | int | None = None,
    perception: Perception | None = None,
    learner: Learner | str | None = None,
    **options: Value,
) -> Result:
    """Two agents learn words for recordings, and are tested on stretches that were held out.

    Parameters
    ----------
    *inputs : Recording, path, or (views, features) array or DataFrame
        Several are pooled.
    settings, trials : LearnSettings, and Trials or their number
    perception : function (recording, rows) -> (rows, ...) array, optional
    learner : name, or function (Perceptions, Perceptions, settings, seed) -> Lexicons
    **options
        Any fields of `LearnSettings` and `Trials`.

    Examples
    --------
    >>> import lexcore
    >>> run = lexcore.learn(lexcore.simulate(metres=40), learner="infomax", trials=1)
    >>> run["symbol_mi"].mean > run["chance_mi"].mean
    True
    """
    settings, trials = configured(settings, trials, options)
    settings, own = with_own(settings, perception, learner)
    baselines = () if settings.learner else method(None).baselines
    each = [settings, *(replace(settings, learner=name) for name in baselines)]
    if not own:
        refuse_ignored(each)
    if not inputs:
        raise LexcoreError("give at least one recording to learn from")
    recordings = [as_recording(given) for given in inputs]
    conditions, verdict = [], []
    for chosen in (complete(s, recordings[0], own) for s in each):
        views = view_set(recordings, chosen, perception)
        play = partial(trial, chosen, views, own=own)
        conditions.append(run_trials(play, chosen.as_dict(), trials, EXPERIMENTS["learn"].trials))
        noise = senses_only_noise(recordings, views.rows, views.channels)
        verdict.append(judge(conditions[-1], noise))
    verdict.append(caveat(recordings, chosen))
    return result_of(
        "learn", conditions, trials, verdict, recordings, learner=own, perception=perception
    )


def trial(
    settings: LearnSettings,
    seen: ViewSet,
    seed: SeedSequence,
    keep: bool,
    own: Learner | None = None,
) -> Trial:
    training, validation, test = hold_out(len(seen.views), np.random.default_rng(seed))
    agents = train(seen, seen, Split(training, training, validation), settings, seed, own)
    return evaluate(agents, seen, settings, test, keep)


def hold_out(views: int, rng: Generator) -> tuple[Ints, Ints, Ints]:
    """Halves and quarters made of whole stretches, since neighbouring views are near copies."""
    quarter = rng.permutation(STRETCHES)[np.arange(views) * STRETCHES // views] % 4
    return np.flatnonzero(quarter < 2), np.flatnonzero(quarter == 2), np.flatnonzero(quarter == 3)


def evaluate(
    agents: AgentPair, seen: ViewSet, settings: LearnSettings, test: Ints, keep: bool
) -> Trial:
    a, b, _ = agents
    views = seen.views[test]
    seen_a, seen_b = a.perceive(views), b.perceive(views)
    measures = lexicon_measures(seen_a, a.words[seen_a], seen_b, b.words[seen_b])
    return Trial(measures, stored_arrays(agents, seen, settings, test) if keep else {})
