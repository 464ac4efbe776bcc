"""Fleischer and Shapiro's four measures of two agents' symbols, with their chance levels.

They are the share of views on which the agents disagree, the mutual information of their
categories, H(Ca;Cb), and of their symbols, H(Sa;Sb), and the number of symbols in use. The source
is "Imitation is not enough for lexicon learning", section 3.2.
"""

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore.measures.information import coded, mutual_information


def lexicon_measures(
    seen_a: Ints, said_a: Ints, seen_b: Ints, said_b: Ints, ordered: bool = False
) -> dict[str, float]:
    """Return the measures by name. Those that end in `_mi` are in bits.

    `seen_a` and `said_a` are agent a's category and symbol for each test view, and likewise for b.
    With `ordered`, the views follow a drive, so chance is found by rotation and not by shuffling.

    The names are `disagreement`, `symbols_used`, `perception_mi` with its chance level
    `perception_chance_mi`, and `symbol_mi` with its chance level `chance_mi`.
    """
    perceptions = mutual_information(seen_a, seen_b, ordered)
    symbols = mutual_information(said_a, said_b, ordered)
    return {
        "disagreement": float(np.mean(said_a != said_b)),
        "perception_mi": perceptions.bits,
        "perception_chance_mi": perceptions.chance,
        "symbol_mi": symbols.bits,
        "chance_mi": symbols.chance,
        "symbols_used": len(coded(np.concatenate([said_a, said_b]))[1]),
    }


def word_metres(said: Ints, steps: Floats) -> float:
    """Return the mean metres that a robot drives before its word changes.

    `said` has each view's word. `steps` has the metres from the view before, and infinity where
    a drive starts.
    """
    driven = np.isfinite(steps[1:])
    changes = np.count_nonzero(np.diff(said)[driven])
    return float(steps[1:][driven].sum() / max(changes, 1))
