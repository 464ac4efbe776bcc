"""A control for `grounded`: each agent forms its categories alone, and they only match them up.

The agents see as grounded agents do. Each clusters its views along its own *axes*: the weighted
sums of its features that have the highest signal-to-noise ratio. Agent a names the views once, and
b gives each of its categories the word that goes best with it, no word twice. That is a
maximum-weight bipartite matching. Talk moves no category.

An `Experience` is what one agent learns from: its `views`, of shape (views, features), each of
which is what it sensed at one moment, and a `split` that lists those to train on.
"""

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.progress import Watcher
from lexcore.learners.axes import untrained_pair
from lexcore.learners.base import AgentPair, Experience
from lexcore.learners.settings import LearnerSettings

AXES = 20
"""The axes that each agent clusters along. With fewer, the two would have too few in common."""


def fit(
    a: Experience,
    b: Experience,
    settings: LearnerSettings,
    seed: SeedSequence,
    watcher: Watcher | None = None,
) -> AgentPair:
    """Let each agent cluster its own views, and give b's clusters the best matching words of a.

    Each forms at most `settings.symbols` clusters, at random from `seed`. Returns both trained
    agents, and no learning curves. `watcher`, which other learners tell their progress, is not
    used.
    """
    from scipy.sparse import csgraph, csr_array  # scipy.optimize takes far longer to import.

    first, second = untrained_pair(a, b, seed)
    for own in (first, second):
        own.choose_axes(AXES)
        own.weigh_by_signal_to_noise()
    together = np.ones((settings.symbols, settings.symbols))  # A zero would forbid that pair.
    said_b = second.coin(settings.symbols)
    said_a = first.coin(settings.symbols)
    np.add.at(together, (said_b, said_a), 1)
    _, words = csgraph.min_weight_full_bipartite_matching(csr_array(together), maximize=True)
    second.words = words[second.words]
    return AgentPair(first.trained(), second.trained(), {})
