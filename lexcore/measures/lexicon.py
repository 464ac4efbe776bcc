"""The paper's four measures of two agents' symbols, with their chance levels."""

import numpy as np

from lexcore._utils.arrays import Ints
from lexcore.measures.information import mutual_information


def lexicon_measures(seen_a: Ints, said_a: Ints, seen_b: Ints, said_b: Ints) -> dict[str, float]:
    """From what each agent perceived and said on the same test views."""
    perceptions, symbols = mutual_information(seen_a, seen_b), mutual_information(said_a, said_b)
    return {
        "disagreement": float(np.mean(said_a != said_b)),
        "perception_mi": perceptions.bits,
        "perception_chance_mi": perceptions.chance,
        "symbol_mi": symbols.bits,
        "chance_mi": symbols.chance,
        "symbols_used": len(np.union1d(said_a, said_b)),
    }
