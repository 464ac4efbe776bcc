"""Tables 1 and 2 and Figure 1 of Fleischer and Shapiro, "Imitation is not enough".

A view is the vector of features that an agent makes of its readings at one moment. A condition
holds all trials of one choice of settings. `trials` has the number of independent trials, their
seed, and how many run at once. A sweep's `inputs` has a list of paths, or of objects made in
Python, under the name of each role. A `watcher` is a function that is told of the progress, and may
stop the work by raising.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.own import Own
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import Inputs, TrialData, only_one, result_of
from lexcore.experiments.papers import abstract_meanings, published
from lexcore.experiments.places.dataset import PairedViews
from lexcore.experiments.places.partners.bodies import Drives
from lexcore.experiments.places.settings import LearnSettings, MeaningSettings
from lexcore.experiments.places.stored_arrays import stored_arrays
from lexcore.experiments.places.training import as_in_paper, refuse_ignored, train
from lexcore.experiments.places.trial_data import of_drives, of_inputs
from lexcore.experiments.places.verdict import too_few
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.experiments.running import run_experiment
from lexcore.io.read import Input, as_recording
from lexcore.io.settings import ReadSettings
from lexcore.learners.base import Split, by_step
from lexcore.learners.registry import method
from lexcore.measures.lexicon import lexicon_measures
from lexcore.parallel.ledger import Ledger, keeping
from lexcore.parallel.trials import run_conditions
from lexcore.result import Condition, Result, Trial
from lexcore.settings import Trials, Value, configured, with_functions

MAP_METRES, LEXICON_METRES = 200, 110
"""The travel on which the paper trains the self-organizing maps, and then the words."""
MIN_LEXICON_VIEWS = 20


def table1(
    settings: MeaningSettings = MeaningSettings(),
    trials: Trials | int | None = None,
    *,
    ledger: Ledger | None = None,
    **options: Value,
) -> Result:
    """Ten symbols for ten meanings, under each of the three models of perceptual error.

    Parameters
    ----------
    settings, trials : MeaningSettings, and Trials or their number
    ledger : Ledger, optional
        Where a command keeps the finished trials.
    **options
        Any fields of `MeaningSettings` and `Trials`.

    Examples
    --------
    >>> [each.settings["error"] for each in table1(trials=2).conditions]
    ['none', 'systematic', 'random']
    """
    settings, trials = configured(settings, trials, options)
    each = [replace(settings, error=error) for error in published.ERRORS]
    conditions = _simulate(each, trials, "table1", ledger)
    return result_of("table1", conditions, trials, published.table1_reasons(conditions))


def figure1(
    learners: Sequence[str] = ("imitation", "negotiation", "infomax"),
    spreads: Sequence[float] = (0.15, 1.0),
    trials: Trials | int | None = None,
    *,
    ledger: Ledger | None = None,
    **options: Value,
) -> Result:
    """Information against the number of symbols. The paper does not give the weights' spread.

    Parameters
    ----------
    learners : names of learners
    spreads : spreads of the first weights
    trials, ledger, **options
        As for `table1`.

    Examples
    --------
    >>> [each.settings["symbols"] for each in figure1(["imitation"], [0.15], 1).conditions]
    [5, 10, 15, 20]
    """
    settings, trials = configured(MeaningSettings(), trials, options)
    learners = [with_functions(MeaningSettings, {"learner": n})["learner"] for n in learners]
    each = [
        replace(settings, learner=learner, symbols=symbols, spread=spread)
        for spread, learner, symbols in product(spreads, learners, published.SIZES)
    ]
    return result_of("figure1", _simulate(each, trials, "figure1", ledger), trials)


def _simulate(
    each: list[MeaningSettings], trials: Trials, experiment: str, ledger: Ledger | None
) -> list[Condition]:
    """Run the simulation of abstract meanings, and return a condition for `each` of the settings.

    In it, two agents learn words for numbered meanings that they sometimes misperceive. `trials`
    says how often each condition is repeated. Conditions that differ only in the spread of the
    first weights, where their learner does not use that, are run once and share the outcome.
    `experiment` is "table1" or "figure1", and `ledger` records the trials as they finish, or is
    None.
    """
    refuse_ignored(each)
    first_alike: dict[object, int] = {}
    run_as = []  # For each condition, the index of the one that is run in its place.
    for number, settings in enumerate(each):
        uses_spread = "spread" in method(settings.learner).used_settings
        if uses_spread:
            run_as.append(number)
        else:
            without_spread = replace(settings, spread=MeaningSettings.spread)
            run_as.append(first_alike.setdefault(without_spread, number))
    distinct = {number: each[number] for number in run_as}
    functions = [partial(abstract_meanings.trial, s, None) for s in distinct.values()]
    labels = [s.as_dict() for s in distinct.values()]
    brief = not any(isinstance(s.learner, Own) for s in each)
    with keeping(experiment, ledger) as ledger:
        conditions = run_conditions(
            functions, labels, trials, EXPERIMENTS[experiment].trials, ledger, brief
        )
    done = dict(zip(distinct, conditions, strict=True))
    return [
        replace(done[number], settings=s.as_dict()) for s, number in zip(each, run_as, strict=True)
    ]


def table2(
    recording: Input | None = None,
    settings: LearnSettings = LearnSettings(),
    trials: Trials | int | None = None,
    *,
    ledger: Ledger | None = None,
    **options: Value,
) -> Result:
    """The robot experiment, on a recording or a simulated one, and its identical-maps control.

    Parameters
    ----------
    recording : Recording or path, optional
    settings, trials, ledger, **options
        As for `learn`. The default learner is imitation.

    Examples
    --------
    >>> [each.settings["maps"] for each in table2(simulate(metres=80), trials=1).conditions]
    ['own', 'identical']
    """
    settings, trials = configured(settings, trials, options)
    given = [] if recording is None else [as_recording(recording)]
    settings = as_in_paper(settings)
    each = [settings]
    refuse_ignored(each)
    uses_maps = "maps" in method(settings.learner).used_settings
    if uses_maps and settings.shared_views:
        each = list(dict.fromkeys([settings, replace(settings, maps="identical")]))
    data = table2_data({"inputs": given}, ReadSettings(), trials.seed)
    with keeping("table2", ledger) as ledger:
        conditions = run_experiment("table2", data, each, trials, ledger)
    verdict = too_few(conditions[0]) or published.TABLE2_REASON
    return result_of("table2", conditions, trials, [verdict], given)


def table2_data(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    """Return the `TrialData` for Table 2, which makes the two agents' views for given settings.

    The views come from the one recording in `inputs["inputs"]`, whose file is read as `reading`
    says. If that list is empty, they come from a simulated drive, which `seed` decides. Settings
    that were left open become the paper's.
    """
    from lexcore.sim.simulation import simulate  # It takes longer to import than table1 to run.

    if inputs["inputs"]:
        data = of_inputs(only_one(inputs), reading, seed)
    else:
        data = of_drives(Drives((simulate(seed=seed),)))
    return data._replace(prepare=lambda settings: data.prepare(as_in_paper(settings)))


def table2_trial(
    settings: LearnSettings,
    seen: PairedViews,
    seed: SeedSequence,
    keep: bool,
    watcher: Watcher | None = None,
) -> Trial:
    """Run one trial of the paper's robot experiment (section 3.3) on the two agents' views, `seen`.

    The categories come from the first 200 m. The next 110 m are split at random: half to learn
    words, and a quarter each to validate and to test. A shorter drive is cut in proportion. With
    `keep`, the trained agents are returned as arrays too.

    The measures are the share of test views on which the words differ, the number of words used,
    and the mutual information of the categories and of the words, in bits, with the chance levels.

    `settings` choose the learner and the number of words, `seed` decides the split and the
    training, and `watcher` is told of the progress.
    """
    travel = seen.a.along(lambda recording: recording.travel)
    whole = MAP_METRES + LEXICON_METRES
    marks = np.array([MAP_METRES, whole]) * min(travel[-1] / whole, 1)
    start, stop = np.searchsorted(travel, marks, side="right")
    if stop - start < MIN_LEXICON_VIEWS:
        raise LexcoreError(f"too short to split: the lexicon's part has only {stop - start} views")
    shuffled = np.random.default_rng(seed).permutation(np.arange(start, stop))
    validation, test, training = np.split(shuffled, [len(shuffled) // 4, len(shuffled) // 2])
    agents = train(seen, Split(np.arange(start), training, validation), settings, seed, watcher)
    a, b, curves = agents
    arrays = stored_arrays(agents, agents, seen, test) if keep else {}
    seen_a, seen_b = seen.perceived(a, b, test)
    measures = lexicon_measures(seen_a, a.words[seen_a], seen_b, b.words[seen_b])
    return Trial(measures, arrays, by_step(curves))
