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
ASKED = 100  # Agents. More would take long, and say the same.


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
"""As a Definition, before its meaning is put into words."""


def dictionary_of(population: "Players") -> list[Definition]:
    """A definition of each word of the first `ASKED` agents, with the best shared first."""
    senses_of = _single_senses if population.settings.concept_type.continuous else _strongest_senses
    senses = senses_of(population.kind, population.state(), min(ASKED, len(population)))
    names, scaling = population.channel_names, population.scaling
    words: dict[str, Definition] = {}
    for word, meaning, agents, uses in sorted(senses, key=lambda each: each[2:], reverse=True):
        if word not in words:
            text = f"o{meaning}" if isinstance(meaning, int) else describe(meaning, names, scaling)
            words[word] = Definition(word, text, agents, uses)
    return list(words.values())


def _strongest_senses(kind: Kind, state: State, agents: int) -> Iterator[Sense]:
    """Each pair of a word and a meaning that is its strongest in one of the first `agents`.

    It comes with the number of such agents, and with their uses of it.
    """
    uses: dict[tuple[str, Meaning | int], list[int]] = defaultdict(list)
    for agent in range(agents):
        lexicon = sorted(kind.lexicon(state, agent), key=lambda each: -each.score)
        for each in {each.word: each for each in reversed(lexicon)}.values():
            uses[each.word, each.meaning].append(each.uses)
    return ((*sense, len(counts), sum(counts)) for sense, counts in uses.items())


def _single_senses(kind: Kind, state: State, agents: int) -> Iterator[Sense]:
    """Each word of the first `agents`, for concepts in which a word has only one sense.

    It comes with the meaning that its busiest user has, its number of holders, and their uses.
    """
    rows = state["words"][state["words"][:, AGENT] < agents]
    order = np.argsort(-rows[:, USES], kind="stable")
    _, firsts, words = np.unique(rows[order, WORD], return_index=True, return_inverse=True)
    holders, uses = np.bincount(words).tolist(), np.bincount(words, rows[order, USES]).tolist()
    tables = list(kind.tables(1))[:2]  # The words, and their senses.
    busiest = {**state, **{name: state[name][order[firsts]] for name in tables}}
    for each, count, total in zip(kind.lexicon(busiest, None), holders, uses, strict=True):
        yield each.word, each.meaning, count, int(total)
