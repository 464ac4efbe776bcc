"""The main job: two agents learn words for a recording, and are tested on stretches held out."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils.arrays import Ints
from lexcore.errors import LexcoreError
from lexcore.experiments.places.dataset import (
    Lesson,
    Pupils,
    Split,
    choose,
    label,
    make_lesson,
    teach,
)
from lexcore.experiments.places.settings import LearnSettings
from lexcore.experiments.places.stored_arrays import portrait
from lexcore.experiments.places.verdict import caveat, judge, senses_only_noise
from lexcore.io.read import Input, as_recording
from lexcore.learners.agent import Learner
from lexcore.measures.lexicon import lexicon_measures
from lexcore.parallel.trials import run_trials
from lexcore.perception.views.kinds import Perception
from lexcore.result import Result, Trial
from lexcore.settings import Trials, Value, configured

DEFAULT_TRIALS = 10
STRETCHES = 16


def learn(
    *inputs: Input,
    settings: LearnSettings = LearnSettings(),
    trials: Trials | int | None = None,
    perception: Perception | None = None,
    learner: Learner | str | None = None,
    **options: Value,
) -> Result:
    """Learn from recordings, files, or arrays of ready-made views (rows × features), pooled.

    `options` are fields of `LearnSettings` and `Trials`. `learner` is a name or, like
    `perception`, a function of your own.
    """
    if isinstance(learner, str):
        options["learner"], learner = learner, None
    settings, trials = configured(settings, trials, options)
    if not inputs:
        raise LexcoreError("give at least one recording to learn from")
    recordings = [as_recording(each) for each in inputs]
    each = [settings] + [replace(settings, learner="imitation")] * (not settings.learner)
    conditions, verdict = [], []
    for chosen in dict.fromkeys(choose(s, recordings[0], perception, learner) for s in each):
        lesson = make_lesson(recordings, chosen, perception)
        play = partial(trial, chosen, lesson, learner=learner)
        conditions.append(run_trials(play, label(chosen, learner), trials, DEFAULT_TRIALS))
        noise = senses_only_noise(recordings, lesson.rows, lesson.channels)
        verdict.append(judge(conditions[-1], noise))
    return Result(
        experiment="learn",
        conditions=tuple(conditions),
        seed=trials.seed,
        inputs=tuple(recording.source for recording in recordings if recording.source),
        verdict=(*verdict, caveat(recordings, chosen)),
    )


def trial(
    settings: LearnSettings,
    lesson: Lesson,
    seed: SeedSequence,
    keep: bool,
    learner: Learner | None = None,
) -> Trial:
    training, validation, test = hold_out(len(lesson.views), np.random.default_rng(seed))
    pupils = teach(lesson, Split(training, training, validation), settings, seed, learner)
    return examine(pupils, lesson, settings, test, keep)


def hold_out(views: int, rng: Generator) -> tuple[Ints, Ints, Ints]:
    """Halves and quarters made of whole stretches, since neighbouring views are near copies."""
    quarter = rng.permutation(STRETCHES)[np.arange(views) * STRETCHES // views] % 4
    return np.flatnonzero(quarter < 2), np.flatnonzero(quarter == 2), np.flatnonzero(quarter == 3)


def examine(
    pupils: Pupils, lesson: Lesson, settings: LearnSettings, test: Ints, keep: bool
) -> Trial:
    a, b, _ = pupils
    views = lesson.views[test]
    seen_a, seen_b = a.perceive(views), b.perceive(views)
    measures = lexicon_measures(seen_a, a.words[seen_a], seen_b, b.words[seen_b])
    return Trial(measures, portrait(pupils, lesson, settings, test) if keep else {})
