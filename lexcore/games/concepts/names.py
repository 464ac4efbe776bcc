"""The naming game's inventories, where a word stands for an object.

names       agent, word, score, object; a committed agent's score is `COMMITTED`
milestones  the most names ever held, and the game of first consensus or -1

A `state` is a population as a dict of arrays, which has these two by name, and an `agent` is a
number from 0. Scores are stored in millionths. An `Association` is a word with its object's number,
and its score from 0 to 1.

A committed agent only ever uses its own new name, and the others have tipped once all of them have
taken it up. Consensus is the state in which all agents hold the same single name for each object.
"""

import math

import numpy as np

from lexcore._ext.naming import Naming
from lexcore.errors import LexcoreError
from lexcore.games.concepts.kind import FULL_SCORE, Association, Kind, State, no_rows, rows_of
from lexcore.games.features import meaning_of, spell
from lexcore.games.worlds import NONE

RECENT = 200  # Utterances from which the chance level is drawn, as in engine.pxd.
COMMITTED = FULL_SCORE + 1  # As in naming.pyx.
SCORE = 2  # The column of `names`.


def _lexicon(state: State, agent: int | None) -> list[Association]:
    """The names that one agent holds or, given None, that all hold."""
    return [
        Association(spell(word), int(state["referents"][place]), min(score / FULL_SCORE, 1.0))
        for _, word, score, place in rows_of(state, "names", agent).tolist()
    ]


def _census(state: State) -> dict[str, float]:
    """Return the naming game's own measures, from the state's `milestones`.

    `convergence_time` is the number of the game that first brought consensus, or NaN if none has.
    `peak_words` is the most names that all agents together have held at once.
    """
    peak, converged = state["milestones"].tolist()
    return {"convergence_time": math.nan if converged == NONE else converged, "peak_words": peak}


def _minority_census(state: State) -> dict[str, float]:
    """Return the measures of a naming game with committed agents.

    `tipped` is 1 if all agents have come to agree, which can only be on the committed agents' name,
    and otherwise 0. `tipping_time` is the number of that game, or NaN. `peak_words` is the most
    names that all agents together have held at once.
    """
    census = _census(state)
    agreed = census.pop("convergence_time")
    any_committed = (state["names"][:, SCORE] == COMMITTED).any()
    tipped = any_committed and not math.isnan(agreed)
    return {"tipped": float(tipped), "tipping_time": agreed if tipped else math.nan, **census}


def with_minority(state: State, share: float, seed: int) -> State:
    """Return a copy of a newborn `state` in which a committed minority opposes a consensus.

    A random `share` of the agents, from 0 to 1 and drawn from `seed`, hold a new name for each
    object and never change it. All others hold the same old name.
    """
    agents, games, _, *counts = state["counters"].tolist()
    if share and not round(share * agents):
        raise LexcoreError(f"a committed share of {share:g} is not one of {agents:,} agents")
    objects = len(state["referents"])
    agent, place = np.divmod(np.arange(agents * objects), objects)
    is_committed = np.random.default_rng(seed).permutation(agents)[agent] < round(share * agents)
    # Object n has the old name 2n, and the new name 2n + 1.
    words = 2 * place + is_committed
    scores = np.where(is_committed, COMMITTED, FULL_SCORE)
    names = np.column_stack([agent, words, scores, place])
    return {**state, "names": names, "counters": np.array([agents, games, 2 * objects, *counts])}


NAMES = Kind(
    Naming,
    lambda _: no_rows(names=4),
    {"recent": np.zeros(RECENT, np.int64), "milestones": np.array([0, NONE])},
    _lexicon,
    _census,
    meaning_of,
)
MINORITY = NAMES._replace(census=_minority_census)
