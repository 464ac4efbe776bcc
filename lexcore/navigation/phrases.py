"""A phrase: the few landmark words that mark the end of a leg, and how well it fits a place.

A leg is a stretch of a route between two turns, and its places are a stride of 0.2 m apart. Each
word is about one side of a place: left, right, ahead or behind, numbered 0 to 3. The last word
about a side is about the leg's end. Earlier words about the same side are about places 2, 6, 12 and
20 m before that, which the hearer must have passed on this leg. So a longer phrase both says more
and rules out more of the way.

A word's *cost* at a place is a negative log-likelihood ratio, in nats, which is below 0 where the
word fits. A phrase's cost is the sum of its words' costs, each taken at its own place, and a
penalty for each word. Below 0, the place is more likely the leg's end than not.
"""

import numpy as np

from lexcore._utils.arrays import Floats32, Ints
from lexcore._utils.jit import kernel

STRIDES_BACK = np.array([0, 10, 30, 60, 100])
"""How far before the leg's end the last word about a side applies, the one before it, and so on."""
WORD_PENALTY_NATS = 0.5
"""Added for each word. At the right place most words fit well, so a fair fit is no evidence."""
SLACK_STRIDES = 2
"""A word's place may lie this far before the start of a leg, which then stands for it."""
FIRST_SLACK_STRIDES = 12
"""The slack of the first leg is longer, since the follower may have been put down further on."""
UNPASSED_COST_NATS = 50.0
"""The cost of a word whose place lies further back than the slack allows."""
FIRST_UNPASSED_COST_NATS = 3.0
"""The cost of such a word on the first leg."""


def places_back(sides: Ints) -> Ints:
    """Return how many places before the leg's end each word of a phrase is about, as (words,).

    `sides`, (words,), has the side that each word is about, in the order in which they are said.
    """
    later = [np.count_nonzero(sides[n + 1 :] == side) for n, side in enumerate(sides)]
    return STRIDES_BACK[later]


@kernel(inline="always")
def phrase_cost(
    word_costs: Floats32, words: Ints, backs: Ints, place: int, is_first: bool
) -> float:
    """Return a phrase's cost, in nats, if its leg were to end at place number `place`.

    `word_costs` is (places, all words): each word's cost at each place from the leg's start.
    `words` has the phrase's words, as columns of that array, and `backs` how many places before the
    end each is about. `is_first` says whether this is the route's first leg.
    """
    slack = FIRST_SLACK_STRIDES if is_first else SLACK_STRIDES
    unpassed = FIRST_UNPASSED_COST_NATS if is_first else UNPASSED_COST_NATS
    total = 0.0
    for n in range(len(words)):
        about = place - backs[n]
        if about < -slack:
            total += unpassed
        else:
            total += word_costs[max(about, 0), words[n]] + WORD_PENALTY_NATS
    return total
