"""A phrase: the few landmark words that mark the end of a leg, and how well it fits a place.

Each word is about one side of a view. The last word about a side is about the leg's end. Earlier
words about the same side are about places 2, 6, 12 and 20 m before that, which the hearer must have
passed on this leg. So a longer phrase both says more and rules out more of the way.

A phrase's *misfit* at a place is the sum of its words' misfits, each taken at its own place, and an
allowance for each word. It is in nats. Below 0, the place is more likely the leg's end than not.
"""

import numpy as np

from lexcore._utils.arrays import Floats32, Ints
from lexcore._utils.jit import kernel

PLACES_BACK = np.array([0, 10, 30, 60, 100])
"""Strides of 0.2 m before the leg's end, for the last word about a side, the one before, and on."""
ALLOWANCE = 0.5
"""Nats. At the right place most words fit well, so one that fits only so well is no evidence."""
SLACK, FIRST_SLACK = 2, 12
"""Strides by which a word's place may lie before the start of a leg, which then stands for it.
The first leg allows more, since the hearer may have been put down further on."""
UNPASSED, FIRST_UNPASSED = 50.0, 3.0
"""The misfit of a word whose place lies further back still: on a later leg, and on the first."""


def places_back(sides: Ints) -> Ints:
    """For each word of a phrase, given its side: how many places before the end it is about.

    `sides` is (words,), in the order in which they are said. Places are 0.2 m apart.
    """
    later = [np.count_nonzero(sides[n + 1 :] == side) for n, side in enumerate(sides)]
    return PLACES_BACK[later]


@kernel(inline="always")
def phrase_misfit(misfits: Floats32, words: Ints, backs: Ints, place: int, is_first: bool) -> float:
    """The nats against a leg's ending at its place number `place`.

    `misfits` is (places, all words), from the leg's start. `words` are the phrase's, and `backs`
    their `places_back`. `is_first` says whether the phrase opens its sentence.
    """
    slack = FIRST_SLACK if is_first else SLACK
    unpassed = FIRST_UNPASSED if is_first else UNPASSED
    total = 0.0
    for n in range(len(words)):
        about = place - backs[n]
        if about < -slack:
            total += unpassed
        else:
            total += misfits[max(about, 0), words[n]] + ALLOWANCE
    return total
