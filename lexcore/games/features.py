"""Words and meanings as people read them. The compiled games know both as numbers.

A channel is one thing that agents sense, with values from 0 to 1, and `names` has a name for each.
A `scaling` is there if the world came from a table. It turns values back into the table's units,
and its `categories` give the column and the value of each channel that stands for a text.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from lexcore.games.concepts.scaling import Scaling

# Few consonants, so that the agents do not chance on insults, or on "none".
SYLLABLES = [consonant + vowel for consonant in "bdlmstvz" for vowel in "aeiou"]
PATH_BITS = 24  # Of a feature's number, for its place among the nodes of its depth.
TOLD_WEIGHT, TOLD_TRAITS = 0.8, 4  # A description ends at this share of the weight, or this length.


def spell(word: int) -> str:
    """Spell the word with this number. No two are alike, and neighbours look unrelated."""
    syllables = 2
    while word >= len(SYLLABLES) ** syllables:  # The shorter spellings are used up first.
        word -= len(SYLLABLES) ** syllables
        syllables += 1
    words = len(SYLLABLES) ** syllables
    word = (word * 1_000_003 + 1255) % words  # A prime factor makes this a permutation.
    return "".join(
        SYLLABLES[word // len(SYLLABLES) ** n % len(SYLLABLES)] for n in range(syllables)
    )


def spoken(words: Iterable[int]) -> str:
    """An utterance as text, with spaces between its words."""
    return " ".join(map(spell, words))


class Feature(NamedTuple):
    """A node of a channel's tree: the values from `low` up to `high`."""

    channel: int
    depth: int
    place: int
    """Among the nodes of its depth, from the left."""

    @classmethod
    def of(cls, code: int) -> "Feature":
        """The feature with the compiled games' code, channel << 32 | depth << 24 | place."""
        return cls(code >> 32, code >> PATH_BITS & 0xFF, code & (1 << PATH_BITS) - 1)

    @property
    def low(self) -> float:
        """The lower end of its range, from 0 to 1."""
        return self.place / (1 << self.depth)

    @property
    def high(self) -> float:
        """The upper end of its range, from 0 to 1."""
        return (self.place + 1) / (1 << self.depth)

    def halves(self) -> tuple["Feature", "Feature"]:
        """The two features that a split of this one makes, with the lower first."""
        lower = Feature(self.channel, self.depth + 1, 2 * self.place)
        return lower, lower._replace(place=lower.place + 1)


Extent = Literal["about", "low", "high", "extreme"]


class Trait(NamedTuple):
    """What a continuous concept asks of one channel."""

    channel: int
    value: float
    """The one that fits best, from 0 to 1."""
    weight: float
    """The channel's share of the concept."""
    extent: Extent = "about"
    """Or the end of the range that is meant, where the value lies far out. "extreme" is both."""


Meaning = tuple[Feature, ...] | tuple[Trait, ...]


def meaning_of(codes: Iterable[int]) -> Meaning:
    """The set of tree features that the compiled games know by these numbers."""
    return tuple(map(Feature.of, codes))


def describe(meaning: Meaning, names: Sequence[str], scaling: Scaling | None = None) -> str:
    """A meaning as text, with these `names` for the channels, and in any `scaling`'s units.

    Features are in Steels' notation, with a range of values for the name of a node. Of traits, the
    heaviest are told.
    """
    traits = [each for each in meaning if isinstance(each, Trait)]
    if not traits:
        features = (each for each in meaning if isinstance(each, Feature))
        return f"[{' '.join(f'({_feature_text(each, names, scaling)})' for each in features)}]"
    before = accumulate((each.weight for each in traits), initial=0.0)
    main = [each for each, weight in zip(traits, before, strict=False) if weight < TOLD_WEIGHT]
    # The traits of one text attribute are told together.
    columns: dict[int | str, list[Trait]] = {}
    for trait in main:
        category = scaling.categories.get(trait.channel) if scaling else None
        columns.setdefault(category.column if category else trait.channel, []).append(trait)
    phrases = []
    for column, own in columns.items():
        if scaling and isinstance(column, str):
            phrases.append(f"{column} {_values_meant(own, scaling)}")
        else:
            phrases.append(_phrase(own[0], names[own[0].channel], scaling))
    text = ", ".join(phrases[:TOLD_TRAITS])
    return f"{text}, and {len(phrases) - TOLD_TRAITS} more" if phrases[TOLD_TRAITS:] else text


def _feature_text(feature: Feature, names: Sequence[str], scaling: Scaling | None) -> str:
    """A feature as its channel's name and its range, or as a text attribute and its value.

    The range is in the `scaling`'s units or, without one, between 0 and 1.
    """
    channel, low, high = feature.channel, feature.low, feature.high
    if scaling is None:
        return f"{names[channel]} {low:.8g}-{high:.8g}"
    if category := scaling.categories.get(channel):
        return f"{category.column} {category.value}"
    ends = (scaling.text(channel, end, (high - low) / 10) for end in (low, high))
    return f"{names[channel]} {' to '.join(ends)}"


def _values_meant(traits: Sequence[Trait], scaling: Scaling) -> str:
    """The values of a text attribute that a concept asks for or, failing any, that it shuns."""
    wanted = [trait for trait in traits if trait.value > 0.5]
    values = [scaling.categories[trait.channel].value for trait in wanted or traits]
    told = " or ".join(values[:TOLD_TRAITS]) + (" or others" if values[TOLD_TRAITS:] else "")
    return told if wanted else f"not {told}"


def _phrase(trait: Trait, name: str, scaling: Scaling | None) -> str:
    """A trait on the channel of this `name` as text, such as "low pH" or "pH about 3.2"."""
    if trait.extent != "about":
        return f"{trait.extent} {name}"
    value = scaling.text(trait.channel, trait.value, 0.02) if scaling else f"{trait.value:.2f}"
    return f"{name} about {value}"
