"""Vogt's measures of how signs and referents pair up, weighted by occurrence.

    precision = 1 - H(referent | sign) / log n        economy = 1 - H(sign | referent) / log m

for the n referents and m signs that occur. With meanings as the signs they are Vogt's
distinctiveness and parsimony; with words, his specificity and consistency. A referent is the object
that a game is about. The source is Vogt, "How mobile robots can self-organise a vocabulary".
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array
from lexcore.measures.information import coded, counted, entropy, entropy_of_counts


class Pairing(NamedTuple):
    """How nearly signs and referents pair up one to one. Both measures run from 0 to 1."""

    precision: float
    """1 if each sign stands for one referent."""
    economy: float
    """1 if each referent has one sign."""


def semiotic_measures(referents: Array, signs: Array) -> Pairing:
    """Return precision and economy, which are both NaN if there are no games.

    `referents` and `signs` have shape (games,). They label each game's object, and the meaning or
    the word that was used for it.
    """
    if not len(signs):
        return Pairing(math.nan, math.nan)
    if (referents == referents[0]).all():  # As in most naming games, whose trials are brief.
        counts = counted(signs)
        return Pairing(1.0, _certainty(entropy_of_counts(counts), len(counts)))
    referent, by_referent = coded(referents)
    sign, by_sign = coded(signs)
    joint = entropy(referent * len(by_sign) + sign)
    return Pairing(
        _certainty(joint - entropy_of_counts(by_sign), len(by_referent)),
        _certainty(joint - entropy_of_counts(by_referent), len(by_sign)),
    )


def _certainty(conditional_bits: float, choices: int) -> float:
    """Return 1 - `conditional_bits` / log2(`choices`), or 1 if there is only one choice.

    That is 1 less a conditional entropy as a share of its maximum among so many choices.
    """
    return 1 - conditional_bits / math.log2(choices) if choices > 1 else 1.0


def agreement(holdings: Array, agents: int) -> float:
    """Return how far the agents hold the same things, from 0 to 1: a pooled Jaccard index.

    `holdings` has the number of a thing, such as a split of a tree, once for each agent that holds
    it. `agents` is the number of agents. Summed over all pairs of agents, the things that both hold
    are divided by those that either holds. With no pairs or no things, the result is NaN.
    """
    holders = np.unique(holdings, return_counts=True)[1]
    both = int(np.sum(holders * (holders - 1) // 2))
    either = len(holdings) * (agents - 1) - both
    return both / either if either else math.nan
