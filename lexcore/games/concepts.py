"""The kinds of concept that agents can have. Start here to add one.

A kind is a row of `KINDS`. If its agents have sensors, the row gives `Dialogue` a subclass of
`Concepts`, which `ext/lexcore/_ext/engine.pxd` declares. The first column of each of its tables is
the agent, so that storing, resuming and changing the population need no more code.

ages        agent, games played
splits      agent, feature that is split, age when last needed, uses of each half
entries     agent, word, score in millionths, uses, successes, features in the meaning
features    agent, feature; for each entry in turn
names       agent, word, score, object
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from lexcore._ext.engine import Dialogue, Society
from lexcore._ext.naming import Naming
from lexcore._ext.trees.concepts import TreeConcepts
from lexcore._utils.arrays import Array
from lexcore.games.features import Feature, Meaning, meaning_of, spell
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import NONE
from lexcore.measures.semiotics import agreement

State = Mapping[str, Array]
AGENT, WORD = 0, 1
FULL_SCORE = 1_000_000
RECENT = 200


class Association(NamedTuple):
    word: str
    meaning: Meaning | int
    """Features or, in the naming game, an object."""
    score: float
    uses: int = 0
    successes: int = 0


class Kind(NamedTuple):
    """How one kind of concept is played, stored and read."""

    engine: Callable[[GameSettings, State], Society]
    tables: Mapping[str, int]
    """The columns of each table. The first table has a row (agent, word, ...) for each sense."""
    shared: State
    """The arrays that belong to no agent, before the first game."""
    lexicon: Callable[[State, int | None], list[Association]]
    """One agent's associations, or everyone's."""
    census: Callable[[State], dict[str, float]]
    """Its own measures of what the agents know."""


def features_of(state: State, agent: int) -> dict[Feature, int]:
    """Each feature in the agent's trees, parents first, with its uses."""
    return {
        half: count
        for _, code, _, *uses in _rows(state, "splits", agent).tolist()
        for half, count in zip(Feature.of(code).halves(), uses, strict=True)
    }


def _tree_lexicon(state: State, agent: int | None) -> list[Association]:
    features = iter(_rows(state, "features", agent)[:, 1].tolist())
    return [
        Association(
            spell(word),
            meaning_of(next(features) for _ in range(size)),
            score / FULL_SCORE,
            *counts,
        )
        for _, word, score, *counts, size in _rows(state, "entries", agent).tolist()
    ]


def _tree_census(state: State) -> dict[str, float]:
    agents, splits = int(state["counters"][0]), state["splits"][:, 1]
    return {"features": 2 * len(splits) / agents, "tree_agreement": agreement(splits, agents)}


def _name_lexicon(state: State, agent: int | None) -> list[Association]:
    return [
        Association(spell(word), int(state["referents"][place]), score / FULL_SCORE)
        for _, word, score, place in _rows(state, "names", agent).tolist()
    ]


def _name_census(state: State) -> dict[str, float]:
    peak, converged = state["milestones"].tolist()
    return {"convergence_time": math.nan if converged == NONE else converged, "peak_words": peak}


def _rows(state: State, table: str, agent: int | None) -> Array:
    rows = state.get(table, np.empty((0, 1)))
    return rows if agent is None else rows[rows[:, AGENT] == agent]


KINDS = {
    "trees": Kind(
        lambda settings, state: Dialogue(settings, state, TreeConcepts(settings, state)),
        {"entries": 6, "features": 2, "splits": 5, "ages": 2},
        {"recent": np.empty((0, 2), np.int64)},
        _tree_lexicon,
        _tree_census,
    ),
    "names": Kind(
        Naming,
        {"names": 4},
        {"recent": np.zeros(RECENT, np.int64), "milestones": np.array([0, NONE])},
        _name_lexicon,
        _name_census,
    ),
}
