"""Agents who sort their views with a self-organizing map, and then learn words for its nodes.

This is the set-up of Fleischer and Shapiro, "Imitation is not enough for lexicon learning", section
3.3. The categories are fixed before any word is said.

An `Experience` is what one agent learns from: its `views`, of shape (views, features), each of
which is what it sensed at one moment, and a `split` that lists those to train on. An `Agent` has a
prototype and a word for each category. The `settings` give the maps' rows and columns and the
number of symbols. A `seed` decides all that is random, and a `watcher` is a function that is told
(task, done, total) as the work goes on.
"""

from dataclasses import replace

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.learners.base import (
    Agent,
    AgentPair,
    Experience,
    Lexicons,
    Perceptions,
    WatchedLearner,
)
from lexcore.learners.settings import AgentSettings
from lexcore.perception.projection import UNCHANGED, signal_to_noise_projection, standardised
from lexcore.perception.som.estimator import SOM


def fit_on_maps(
    learner: WatchedLearner,
    a: Experience,
    b: Experience,
    settings: AgentSettings,
    seed: SeedSequence,
    watcher: Watcher | None = None,
) -> AgentPair:
    """Train a map on each agent's views, and then let `learner` give the maps' nodes words.

    `learner` is a function such as `imitation`, from both agents' categories of the same views to a
    symbol for each category. Returns both trained agents and the learner's curves. If
    `settings.maps` is "identical", both get a's map, and must have the same views.
    """
    seed_a, seed_b, seed_of_words = seed.spawn(3)
    if settings.maps == "identical" and a.views is not b.views:
        raise LexcoreError("identical maps need identical views: add shared_views")
    first = second = _agent_with_map(a, settings, seed_a, watcher)
    if settings.maps != "identical":
        second = _agent_with_map(b, settings, seed_b, watcher)
    first = _renumbered(first, seed_a)
    second = _renumbered(second, seed_b)

    seen_a = _perceptions(first, a)
    seen_b = _perceptions(second, b)
    words = Lexicons(*learner(seen_a, seen_b, settings, seed_of_words, watcher=watcher))
    first = _with_words(first, words.a, settings)
    second = _with_words(second, words.b, settings)
    return AgentPair(first, second, words.curves)


def _agent_with_map(
    own: Experience, settings: AgentSettings, seed: SeedSequence, watcher: Watcher | None
) -> Agent:
    """Train a map on `own` views, and return a wordless agent whose categories are its nodes.

    If there are jittered copies of the views (`own.jittered`), the views are first projected onto
    the directions that jitter changes least. Failing that, features of unlike units are
    standardised.
    """
    som = SOM(settings.map_rows, settings.map_columns, random_state=seed.spawn(1)[0], n_jobs=1)
    views = own.views[own.split.categories]
    projection = UNCHANGED
    if own.jittered is not None:
        projection = signal_to_noise_projection(views, own.jittered[own.split.categories])
    elif own.unlike_units:
        projection = standardised(views)
    som.fit(projection(views), watcher=watcher)
    return Agent(projection, som.cluster_centers_, np.empty(0, np.int64))


def _renumbered(agent: Agent, seed: SeedSequence) -> Agent:
    """Return a copy of `agent`, which has no words yet, with its prototypes shuffled by `seed`.

    A category's number then means nothing to the partner, even if their maps are identical.
    """
    return replace(agent, prototypes=np.random.default_rng(seed).permutation(agent.prototypes))


def _perceptions(agent: Agent, own: Experience) -> Perceptions:
    """Sort the training and validation views of `own` into the categories of `agent`.

    The result holds an array of category numbers for each of the two, and the number of categories.
    """
    training = validation = agent.perceive(own.views[own.split.training])
    if not np.array_equal(own.split.validation, own.split.training):
        validation = agent.perceive(own.views[own.split.validation])
    return Perceptions(training, validation, len(agent.prototypes))


def _with_words(agent: Agent, words: object, settings: AgentSettings) -> Agent:
    """Return a copy of `agent` that has the `words` which a learner returned.

    They may come from a user's function, so it raises an error unless they are a sequence with one
    whole number for each category, from 0 to `settings.symbols` - 1.
    """
    lexicon, count = np.asarray(words), len(agent.prototypes)
    if lexicon.shape != (count,) or not np.isin(lexicon, range(settings.symbols)).all():
        raise LexcoreError(
            f"a learner must give each of the {count} categories a symbol "
            f"from 0 to {settings.symbols - 1}"
        )
    return replace(agent, words=lexicon.astype(np.int64))
