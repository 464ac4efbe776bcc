"""Words and features as people read them. The compiled games know both as numbers."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

# Few consonants, so that the agents do not chance on insults, or on "none".
SYLLABLES = [consonant + vowel for consonant in "bdlmstvz" for vowel in "aeiou"]
PATH_BITS = 24


def spell(word: int) -> str:
    """The nth word that was coined. No two are alike, and neighbours look unrelated."""
    syllables = 2
    while word >= (words := len(SYLLABLES) ** syllables):
        word -= words
        syllables += 1
    word = (word * 1_000_003 + 1255) % words  # A prime factor makes this a permutation.
    return "".join(
        SYLLABLES[word // len(SYLLABLES) ** n % len(SYLLABLES)] for n in range(syllables)
    )


class Feature(NamedTuple):
    """A node of a channel's tree: the values from `low` up to `high`."""

    channel: int
    depth: int
    place: int
    """Among the nodes of its depth, from the left."""

    @classmethod
    def of(cls, code: int) -> "Feature":
        return cls(code >> 32, code >> PATH_BITS & 0xFF, code & (1 << PATH_BITS) - 1)

    @property
    def low(self) -> float:
        return self.place / (1 << self.depth)

    @property
    def high(self) -> float:
        return (self.place + 1) / (1 << self.depth)

    def halves(self) -> tuple["Feature", "Feature"]:
        lower = Feature(self.channel, self.depth + 1, 2 * self.place)
        return lower, lower._replace(place=lower.place + 1)


Meaning = tuple[Feature, ...]


def meaning_of(codes: Iterable[int]) -> Meaning:
    return tuple(map(Feature.of, codes))


def describe(meaning: Meaning, channel_names: Sequence[str]) -> str:
    """In the paper's notation, with a range of values for the name of a node."""
    parts = (f"({channel_names[each.channel]} {each.low:.8g}-{each.high:.8g})" for each in meaning)
    return f"[{' '.join(parts)}]"
