"""The main job: two agents learn words for a recording, and are tested on stretches held out.

A view is the vector of features that an agent makes of its readings at one moment. `seen` has both
agents' views, and the numbered pairs of them that are of one moment or one place. `seen.fresh` has
the numbers of the pairs that do not only repeat an earlier one. A `Split` has the pairs to form
categories on, to learn words on, and to decide when to stop.

`drives` has the recordings that a run learns from, and any partner's recording, which only agent b
senses. `settings` choose the learner and the views. `seed` decides all that is random in a trial. A
`watcher` is a function that is told of the progress, and may stop the work by raising.
"""

import math

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils.arrays import Ints
from lexcore._utils.own import Own
from lexcore._utils.progress import Watcher
from lexcore.experiments.inputs import result_of
from lexcore.experiments.places.dataset import MIN_VIEWS, OwnPerceptions, PairedViews
from lexcore.experiments.places.decoys import decoys
from lexcore.experiments.places.partners.bodies import Drives
from lexcore.experiments.places.settings import LearnSettings
from lexcore.experiments.places.stored_arrays import stored_arrays
from lexcore.experiments.places.training import (
    baselines,
    complete,
    own_options,
    refuse_ignored,
    train,
)
from lexcore.experiments.places.trial_data import of_drives
from lexcore.experiments.places.verdict import verdict_on
from lexcore.experiments.running import run_experiment
from lexcore.io.read import Input
from lexcore.learners.base import AgentPair, Learner, Split, by_step
from lexcore.learners.registry import method
from lexcore.measures.information import mutual_information
from lexcore.measures.lexicon import lexicon_measures, word_metres
from lexcore.parallel.grid import trial_number
from lexcore.parallel.ledger import Ledger, keeping
from lexcore.result import Result, Trial
from lexcore.settings import Option, Trials, configured

STRETCHES = 16
"""The views are cut into so many equal stretches, each of which is held out whole or not at all."""
DECOY_TRIALS = 3
"""Only the first trials have decoys, since each costs as much as the trial itself."""


def learn(
    *inputs: Input,
    partner: Input | None = None,
    settings: LearnSettings = LearnSettings(),
    trials: Trials | int | None = None,
    perception: OwnPerceptions = None,
    learner: Learner | str | None = None,
    ledger: Ledger | None = None,
    **options: Option,
) -> Result:
    """Two agents learn words for recordings, and are tested on stretches that were held out.

    Parameters
    ----------
    *inputs : Recording, path, or (views, features) array or DataFrame
        Several are pooled. Without a partner, their readings are dealt between the agents.
    partner : the same, optional
        What a second sensor or robot sensed, on the same drive or on another of the same corridors
        from the same start. Agent b gets this, and nothing else.
    settings, trials : LearnSettings, and Trials or their number
    perception : function (recording, rows) -> (rows, ...) array, or a pair of them, optional
    learner : name, or function (Perceptions, Perceptions, settings, seed) -> Lexicons
        Either function may also be named, as "module:function".
    ledger : Ledger, optional
        Where a command keeps the finished trials.
    **options
        Any fields of `LearnSettings` and `Trials`.

    Examples
    --------
    >>> import lexcore
    >>> run = lexcore.learn(lexcore.simulate(metres=80), partner_body="sonar5", trials=1)
    >>> run["symbol_mi"].mean > run["chance_mi"].mean
    True
    """
    settings, trials = configured(settings, trials, own_options(perception, learner) | options)
    drives = Drives.read(inputs, partner, settings.partner_topic)
    with keeping("learn", ledger) as ledger:
        return learn_from(drives, settings, trials, ledger)


def learn_from(drives: Drives, settings: LearnSettings, trials: Trials, ledger: Ledger) -> Result:
    """Run `learn` on recordings that have been read, and return the run's result.

    The result has a condition for the settings' learner or, if they name none, for the default
    learner and each of its baselines. `trials` has the number of independent trials, their seed,
    and how many run at once. `ledger` is the store that keeps each trial as it finishes.
    """
    each = [settings]
    if not settings.learner:
        each += baselines(complete(settings, drives), settings, drives)
    refuse_ignored(each)
    brief = not any(isinstance(value, Own) for value in settings.as_dict().values())
    conditions = run_experiment("learn", of_drives(drives), each, trials, ledger, brief)
    return result_of("learn", conditions, trials, verdict_on(conditions, drives), drives.all())


def trial(
    settings: LearnSettings,
    seen: PairedViews,
    seed: SeedSequence,
    keep: bool,
    watcher: Watcher | None = None,
) -> Trial:
    """Train two agents on some stretches, test them on the rest, and return the trial's record.

    The record has the learning curves, the measures of `evaluate`, and `decoy_bits`, which is NaN
    after the first `DECOY_TRIALS` trials. With `keep`, it also has the arrays that store the agents
    and their words. Some learners are trained again on all views before they are stored.
    """
    split, test = hold_out(seen, settings, np.random.default_rng(seed))
    agents = tested = train(seen, split, settings, seed, watcher)
    measures = evaluate(agents, seen, test)
    curves = by_step(agents.curves)
    measures["decoy_bits"] = math.nan
    if trial_number(seed) < DECOY_TRIALS:
        measures["decoy_bits"] = decoy_bits(seen, settings, seed, watcher)
    if keep and method(settings.learner).refits:
        agents = train(seen, Split(*[seen.fresh] * 3), settings, seed, watcher)
    arrays = stored_arrays(agents, tested, seen, test) if keep else {}
    return Trial(measures, arrays, curves)


def decoy_bits(
    seen: PairedViews, settings: LearnSettings, seed: SeedSequence, watcher: Watcher | None
) -> float:
    """Return the bits above chance of the better decoy: agents whose views are out of step.

    New agents are trained and tested twice: with b's views reversed, and with them shifted. With
    too few views the result is 0.
    """
    if len(seen.fresh) < MIN_VIEWS:
        return 0.0
    rng = np.random.default_rng(seed.spawn(1)[0])
    bits = []
    for decoy in decoys(seen, rng):
        split, test = _deal_stretches(decoy, settings, rng)
        a, b, _ = train(decoy, split, settings, seed, watcher)
        seen_a, seen_b = decoy.perceived(a, b, test)
        bits.append(mutual_information(a.words[seen_a], b.words[seen_b], ordered=True).above_chance)
    return max(bits)


def hold_out(seen: PairedViews, settings: LearnSettings, rng: Generator) -> tuple[Split, Ints]:
    """Split the pairs of views, and return the numbers of those to learn from and to test on.

    Whole stretches go together, since neighbouring views are near copies, and `rng` draws the half
    that is for training. With `settings.shared_views` the rest is for validation and for the test,
    as in Fleischer and Shapiro's paper. Agents with separate sensors are tested on all of it,
    because words that last need much travel to stand out from chance. With fewer than `MIN_VIEWS`
    pairs that are no repeats, the test is empty.
    """
    fresh = seen.fresh
    if len(fresh) < MIN_VIEWS:  # The rest are repeats, so nothing is left to be tested on.
        return Split(fresh, fresh, fresh), fresh[:0]
    return _deal_stretches(seen, settings, rng)


def _deal_stretches(
    seen: PairedViews, settings: LearnSettings, rng: Generator
) -> tuple[Split, Ints]:
    """Cut the pairs that are no repeats into `STRETCHES` parts, and share those out by `rng`.

    Returns the split to learn from, which has half of the parts, and the numbers of the pairs to
    test on. With `settings.shared_views`, a quarter is for validation and a quarter for the test.
    Otherwise the whole other half is for the test. Views that were paired by place are ordered by
    place first.
    """
    fresh = seen.fresh
    order = np.arange(len(fresh))
    if seen.places is not None:  # Whole places, or b's test views would be its lesson's neighbours.
        order = np.searchsorted(np.sort(seen.places[fresh]), seen.places[fresh])
    quarter = rng.permutation(STRETCHES)[order * STRETCHES // len(fresh)] % 4
    training = fresh[quarter < 2]
    if settings.shared_views:
        return Split(training, training, fresh[quarter == 2]), fresh[quarter == 3]
    return Split(training, training, training), fresh[quarter >= 2]


def evaluate(agents: AgentPair, seen: PairedViews, test: Ints) -> dict[str, float]:
    """Measure, by name, how two trained agents do on the pairs of views numbered `test`.

    The measures are the share of pairs on which the words differ, the number of words used, and the
    mutual information of the categories and of the words, in bits, with their chance levels. Poses
    add `word_metres`, the mean travel for which a word lasts, and a column of labels adds the bits
    that a's words tell of it. An empty `test` scores as one constant word would, with NaN for the
    disagreement.
    """
    a, b, _ = agents
    if not len(test):
        one_word = np.zeros(1, np.int64)
        return lexicon_measures(one_word, one_word, one_word, one_word) | {"disagreement": math.nan}
    seen_a, seen_b = seen.perceived(a, b, test)
    views = seen.pairs.first[test]
    said = a.words[seen_a]
    measures = lexicon_measures(seen_a, said, seen_b, b.words[seen_b], ordered=True)
    if all(recording.poses is not None for recording in seen.a.recordings):
        follows = np.diff(views, prepend=-2) == 1
        measures["word_metres"] = word_metres(said, np.where(follows, seen.a.steps[views], np.inf))
    if label := seen.label:
        information = mutual_information(said, label.codes[test], ordered=True)
        measures |= {"label_mi": information.bits, "label_chance_mi": information.chance}
    return measures
