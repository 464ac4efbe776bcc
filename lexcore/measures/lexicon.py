"""The paper's four measures of two agents' symbols, with their chance levels."""

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore.measures.information import coded, mutual_information


def lexicon_measures(
    seen_a: Ints, said_a: Ints, seen_b: Ints, said_b: Ints, ordered: bool = False
) -> dict[str, float]:
    """From what each agent perceived and said on the same test views."""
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
    """Metres for each change of word. `steps` are from the view before, or infinite."""
    driven = np.isfinite(steps[1:])
    return float(steps[1:][driven].sum() / max(np.count_nonzero(np.diff(said)[driven]), 1))
