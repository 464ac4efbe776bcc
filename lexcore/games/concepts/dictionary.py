"""A population's words, in the table's own names and units.

A `population` is the agents of a game, and a `state` is what they know, as a dict of named arrays.
Their `kind` of concept, such as trees or prototypes, has the function `lexicon`, which reads from a
state each sense of an agent's words, with its score and its uses.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lexcore.games.concepts.kind import AGENT, WORD, Kind, State
from lexcore.games.features import Meaning, describe

if TYPE_CHECKING:
    from lexcore.games.players import Players

USES = 2  # The column of `words`.
MAX_AGENTS_READ = 100  # More would take long, and say the same.


class Definition(NamedTuple):
    """One word of a population's dictionary."""

    word: str
    meaning: str
    """The strongest sense of the most agents. A continuous one is that of its busiest user."""
    agents: int
    """How many have that as the word's strongest sense."""
    uses: int
    """In that sense, summed over those agents. The naming game counts none."""


Sense = tuple[str, Meaning | int, int, int]
"""(word, meaning, agents, uses), as in a `Definition`, but the meaning is not yet text."""


def dictionary_of(population: "Players") -> list[Definition]:
    """Return a definition of each word that the first `MAX_AGENTS_READ` agents know.

    Each word is defined by the sense that most agents share. The words that most agents share come
    first, and ties go by their uses.
    """
    senses_of = _single_senses if population.settings.concept_type.continuous else _strongest_senses
    agents_read = min(MAX_AGENTS_READ, len(population))
    senses = senses_of(population.kind, population.state(), agents_read)
    names, scaling = population.channel_names, population.scaling
    words: dict[str, Definition] = {}
    for word, meaning, agents, uses in sorted(senses, key=lambda each: each[2:], reverse=True):
        if word not in words:
            text = f"o{meaning}" if isinstance(meaning, int) else describe(meaning, names, scaling)
            words[word] = Definition(word, text, agents, uses)
    return list(words.values())


def _strongest_senses(kind: Kind, state: State, agents: int) -> Iterator[Sense]:
    """Yield (word, meaning, holders, uses) for each sense that is a word's best in some agent.

    Only the first so many `agents` are read. The holders are the number of them in whom that
    meaning has the word's highest score, and the uses are summed over those.
    """
    uses: dict[tuple[str, Meaning | int], list[int]] = defaultdict(list)
    for agent in range(agents):
        lexicon = sorted(kind.lexicon(state, agent), key=lambda each: -each.score)
        strongest = {each.word: each for each in reversed(lexicon)}  # The last one stays.
        for each in strongest.values():
            uses[each.word, each.meaning].append(each.uses)
    return ((*sense, len(counts), sum(counts)) for sense, counts in uses.items())


def _single_senses(kind: Kind, state: State, agents: int) -> Iterator[Sense]:
    """Yield (word, meaning, holders, uses) for each word, where a word has only one sense.

    Only the first so many `agents` are read. The meaning is that of the agent who has used the word
    most. The holders are the number of agents who know it, and the uses are summed over them.
    """
    rows = state["words"][state["words"][:, AGENT] < agents]
    order = np.argsort(-rows[:, USES], kind="stable")
    _, firsts, words = np.unique(rows[order, WORD], return_index=True, return_inverse=True)
    holders, uses = np.bincount(words).tolist(), np.bincount(words, rows[order, USES]).tolist()
    tables = list(kind.tables(1))[:2]  # The words, and their senses.
    busiest = {**state, **{name: state[name][order[firsts]] for name in tables}}
    for each, count, total in zip(kind.lexicon(busiest, None), holders, uses, strict=True):
        yield each.word, each.meaning, count, int(total)
