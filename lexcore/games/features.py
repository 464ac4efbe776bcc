"""Words and meanings as people read them. The compiled games know both as numbers.

A channel is one thing that agents sense, with values from 0 to 1, and `names` has a name for each.
A `scaling` is there if the world came from a table. It turns values back into the table's units,
and its `categories` give the column and the value of each channel that stands for a text.

A meaning is a tuple of `Feature`s for agents with discrimination trees, which halve each channel's
range again and again. For agents with continuous concepts it is a tuple of `Trait`s, with the
greatest weight first.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from lexcore.games.concepts.scaling import Scaling

# Few consonants, so that the agents do not chance on insults, or on "none".
SYLLABLES = [consonant + vowel for consonant in "bdlmstvz" for vowel in "aeiou"]
PATH_BITS = 24  # Of a feature's number, for its place among the nodes of its depth.
DESCRIBED_WEIGHT = 0.8  # A description ends once it covers this share of a concept's weight,
MAX_LISTED = 4  # and lists at most so many traits, or values of one text attribute.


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
    """Spell the `words` with these numbers, and join them with spaces into one utterance."""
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
        channel = code >> 32
        depth = (code >> PATH_BITS) & 0xFF
        place = code & ((1 << PATH_BITS) - 1)
        return cls(channel, depth, place)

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
    """Whether values "about" that one are meant, or the "low" end, the "high" end or both ends."""


Meaning = tuple[Feature, ...] | tuple[Trait, ...]


def meaning_of(codes: Iterable[int]) -> Meaning:
    """The set of tree features that the compiled games know by these numbers."""
    return tuple(map(Feature.of, codes))


def describe(meaning: Meaning, names: Sequence[str], scaling: Scaling | None = None) -> str:
    """Return a `meaning` as text, with these `names` for the channels, in any `scaling`'s units.

    Features are in Steels' notation, such as "[(s0 0.25-0.5) (s2 0-0.5)]". Of traits, only those
    with the most weight are listed, as in "low pH, alcohol about 11".
    """
    traits = [each for each in meaning if isinstance(each, Trait)]
    if not traits:
        features = (each for each in meaning if isinstance(each, Feature))
        texts = (f"({_feature_text(each, names, scaling)})" for each in features)
        return f"[{' '.join(texts)}]"
    before = accumulate((each.weight for each in traits), initial=0.0)
    main = [each for each, weight in zip(traits, before, strict=False) if weight < DESCRIBED_WEIGHT]
    # The traits of one text attribute make one phrase.
    columns: dict[int | str, list[Trait]] = {}
    for trait in main:
        category = scaling.categories.get(trait.channel) if scaling else None
        columns.setdefault(category.column if category else trait.channel, []).append(trait)
    phrases = []
    for column, own in columns.items():
        if scaling and isinstance(column, str):
            phrases.append(f"{column} {_values_meant(own, scaling)}")
        else:
            phrases.append(_trait_text(own[0], names[own[0].channel], scaling))
    text = ", ".join(phrases[:MAX_LISTED])
    return f"{text}, and {len(phrases) - MAX_LISTED} more" if phrases[MAX_LISTED:] else text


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
    """Return the values of one text attribute that a concept asks for, such as "red or blue".

    Each of the `traits` is on the channel of one value, and asks for it if it is above 0.5. If none
    does, the values are those that the concept excludes, as in "not red or blue".
    """
    wanted = [trait for trait in traits if trait.value > 0.5]
    values = [scaling.categories[trait.channel].value for trait in wanted or traits]
    listed = " or ".join(values[:MAX_LISTED])
    if len(values) > MAX_LISTED:
        listed += " or others"
    return listed if wanted else f"not {listed}"


def _trait_text(trait: Trait, name: str, scaling: Scaling | None) -> str:
    """A trait on the channel of this `name` as text, such as "low pH" or "pH about 3.2"."""
    if trait.extent != "about":
        return f"{trait.extent} {name}"
    value = scaling.text(trait.channel, trait.value, 0.02) if scaling else f"{trait.value:.2f}"
    return f"{name} about {value}"
