"""A population's words, in the table's own names and units."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from lexcore.games.concepts.kind import Association
from lexcore.games.features import describe

if TYPE_CHECKING:
    from lexcore.games.players import Players

ASKED = 100  # Agents. More would take long, and say the same.


class Definition(NamedTuple):
    word: str
    meaning: str
    """The strongest sense of the most agents. A continuous one is that of its busiest user."""
    agents: int
    """How many have that as the word's strongest sense."""
    uses: int
    """In that sense, summed over those agents. The naming game counts none."""


def dictionary_of(population: "Players") -> list[Definition]:
    """The best-shared words first."""
    state, one_sense = population.state(), population.settings.concept_type.continuous
    senses: dict[tuple[str, object], list[Association]] = defaultdict(list)
    for agent in range(min(ASKED, len(population))):
        lexicon = population.kind.lexicon(state, agent)
        strongest = {each.word: each for each in sorted(lexicon, key=lambda e: -e.score)[::-1]}
        for each in strongest.values():
            senses[each.word, None if one_sense else each.meaning].append(each)

    def support(holders: list[Association]) -> tuple[int, int]:
        return len(holders), sum(each.uses for each in holders)

    words: dict[str, Definition] = {}
    for holders in sorted(senses.values(), key=support, reverse=True):
        word, meaning, *_ = max(holders, key=lambda each: each.uses)
        if word not in words:
            names, scaling = population.channel_names, population.scaling
            text = f"o{meaning}" if isinstance(meaning, int) else describe(meaning, names, scaling)
            words[word] = Definition(word, text, *support(holders))
    return list(words.values())
