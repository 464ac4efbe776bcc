"""Steels' discrimination trees, and words for sets of their features.

entries     agent, word, score in millionths, uses, successes, features in the meaning
features    agent, feature; for each entry in turn
splits      agent, feature that is split, age when last needed, uses of each half
ages        agent, games played

A `state` is a population as a dict of arrays, which has these tables by name, and an `agent` is a
number from 0. A `Feature` is a node of a tree: a range of one sensory channel's values, which a
split halves. An `Association` is one sense of a word: the word, its features, its score from 0 to
1, its uses and its successes.
"""

from lexcore._ext.dialogue import Dialogue
from lexcore._ext.trees.concepts import TreeConcepts
from lexcore.games.concepts.kind import (
    FULL_SCORE,
    NOTHING_SAID,
    Association,
    Kind,
    State,
    no_rows,
    rows_of,
)
from lexcore.games.features import Feature, meaning_of, spell
from lexcore.measures.semiotics import agreement


def features_of(state: State, agent: int) -> dict[Feature, int]:
    """Return each feature in the trees of this `agent`, with the number of games it was used in.

    Parents come before their halves. The roots, which tell nothing apart, are left out.
    """
    return {
        half: count
        for _, code, _, *uses in rows_of(state, "splits", agent).tolist()
        for half, count in zip(Feature.of(code).halves(), uses, strict=True)
    }


def _lexicon(state: State, agent: int | None) -> list[Association]:
    """The senses of one agent's words or, given None, of all agents' words."""
    features = iter(rows_of(state, "features", agent)[:, 1].tolist())
    return [
        Association(
            spell(word),
            meaning_of(next(features) for _ in range(size)),
            score / FULL_SCORE,
            *counts,
        )
        for _, word, score, *counts, size in rows_of(state, "entries", agent).tolist()
    ]


def _census(state: State) -> dict[str, float]:
    """Return the mean number of `features` in an agent's trees, and the `tree_agreement`.

    The latter says how far different agents have made the same splits, from 0 to 1.
    """
    agents, splits = int(state["counters"][0]), state["splits"][:, 1]
    return {"features": 2 * len(splits) / agents, "tree_agreement": agreement(splits, agents)}


TREES = Kind(
    lambda settings, state: Dialogue(settings, state, TreeConcepts(settings, state)),
    lambda _: no_rows(entries=6, features=2, splits=5, ages=2),
    NOTHING_SAID,
    _lexicon,
    _census,
    meaning_of,
)
