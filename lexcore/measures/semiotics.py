"""Vogt's measures of how signs and referents pair up, weighted by occurrence.

    precision = 1 - H(referent | sign) / log n        economy = 1 - H(sign | referent) / log m

for the n referents and m signs that occur. With meanings as the signs they are Vogt's
distinctiveness and parsimony; with words, his specificity and consistency.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array
from lexcore.measures.information import coded, entropy, entropy_of_counts


class Pairing(NamedTuple):
    precision: float
    """1 if each sign stands for one referent."""
    economy: float
    """1 if each referent has one sign."""


def semiotic_measures(referents: Array, signs: Array) -> Pairing:
    if not len(signs):
        return Pairing(math.nan, math.nan)
    (referent, by_referent), (sign, by_sign) = coded(referents), coded(signs)
    joint = entropy(referent * len(by_sign) + sign)

    def certainty(given: Array, choices: int) -> float:
        doubt = joint - entropy_of_counts(given)
        return 1 - doubt / math.log2(choices) if choices > 1 else 1.0

    return Pairing(certainty(by_sign, len(by_referent)), certainty(by_referent, len(by_sign)))


def agreement(holdings: Array, agents: int) -> float:
    """Over all pairs of agents, what both hold as a share of what either holds.

    `holdings` lists each thing once for each agent that holds it.
    """
    holders = np.unique(holdings, return_counts=True)[1]
    both = int(np.sum(holders * (holders - 1) // 2))
    either = len(holdings) * (agents - 1) - both
    return both / either if either else math.nan
