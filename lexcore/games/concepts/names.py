"""The naming game's inventories, where a word stands for an object.

names       agent, word, score, object
milestones  the most names ever held, and the game of first consensus or -1
"""

import math

import numpy as np

from lexcore._ext.naming import Naming
from lexcore.games.concepts.kind import FULL_SCORE, Association, Kind, State, no_rows, rows_of
from lexcore.games.features import meaning_of, spell
from lexcore.games.worlds import NONE

RECENT = 200


def _lexicon(state: State, agent: int | None) -> list[Association]:
    return [
        Association(spell(word), int(state["referents"][place]), score / FULL_SCORE)
        for _, word, score, place in rows_of(state, "names", agent).tolist()
    ]


def _census(state: State) -> dict[str, float]:
    peak, converged = state["milestones"].tolist()
    return {"convergence_time": math.nan if converged == NONE else converged, "peak_words": peak}


NAMES = Kind(
    Naming,
    lambda _: no_rows(names=4),
    {"recent": np.zeros(RECENT, np.int64), "milestones": np.array([0, NONE])},
    _lexicon,
    _census,
    meaning_of,
)
