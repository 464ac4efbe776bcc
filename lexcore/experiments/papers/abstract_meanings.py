"""The simulation of Fleischer and Shapiro, "Imitation is not enough", section 3.2.

Two agents learn symbols for equally frequent abstract meanings, under one of three models of error:

- none: both perceive every meaning correctly.
- systematic: half of the time, a takes meaning #1 for #2, and b takes #3 for #2.
- random: with probability 0.1, a takes any meaning for one of the others.
"""

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils.arrays import Ints
from lexcore._utils.progress import Watcher
from lexcore.experiments.places.settings import MeaningSettings
from lexcore.learners.base import Lexicons, Perceptions, by_step
from lexcore.learners.registry import method
from lexcore.measures.lexicon import lexicon_measures
from lexcore.result import Trial

TRAINING, VALIDATION, TEST = 300, 300, 200
"""The meanings drawn for each set. The test set's is from the caption of the paper's Table 1."""


def perceive(meanings: Ints, settings: MeaningSettings, rng: Generator) -> tuple[Ints, Ints]:
    """Return what agents a and b take each of the `meanings` for, under `settings.error`.

    All three arrays have shape (examples,). Meanings are numbered from 0, so the paper's #1 is 0
    here. `rng` draws the errors.
    """
    draws = rng.random((2, len(meanings)))
    if settings.error == "systematic":
        return (
            np.where((meanings == 0) & (draws[0] < 0.5), 1, meanings),
            np.where((meanings == 2) & (draws[1] < 0.5), 1, meanings),
        )
    if settings.error == "random":
        others = (meanings + rng.integers(1, settings.meanings, len(meanings))) % settings.meanings
        return np.where(draws[0] < 0.1, others, meanings), meanings
    return meanings, meanings


def trial(
    settings: MeaningSettings,
    data: None,
    seed: SeedSequence,
    keep: bool,
    watcher: Watcher | None = None,
) -> Trial:
    """Train two agents on random meanings, and return their measures on the test set.

    `data` and `keep` are part of every trial's signature. This one has no data, and no arrays to
    keep.

    The measures are the share of meanings on which their symbols differ, the number of symbols
    used, and the mutual information of their categories and of their symbols, in bits, with the
    chance levels. `settings` choose the learner and the model of error, and `watcher` is told of
    the progress.

    `seed` decides the meanings, the errors and the learners' random choices.
    """
    rng = np.random.default_rng(seed)
    count = settings.meanings
    meanings = rng.integers(count, size=TRAINING + VALIDATION + TEST)
    # Each agent numbers its categories in its own way.
    seen_a, seen_b = (rng.permutation(count)[seen] for seen in perceive(meanings, settings, rng))
    own_a, own_b = (
        Perceptions(seen[:TRAINING], seen[TRAINING:-TEST], count) for seen in (seen_a, seen_b)
    )
    learner = method(settings.learner).on_categories
    words_a, words_b, curves = Lexicons(*learner(own_a, own_b, settings, seed, watcher=watcher))
    test_a, test_b = seen_a[-TEST:], seen_b[-TEST:]
    measures = lexicon_measures(test_a, words_a[test_a], test_b, words_b[test_b])
    return Trial(measures, curves=by_step(curves))
