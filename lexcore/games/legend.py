"""What the numbers in a population's logs and lexicons stand for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lexcore._utils.arrays import Floats, Ints
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.features import spoken

Sets = Mapping[int, Sequence[int]]
"""By its hash, the members of each set of several words or features."""


class Legend(NamedTuple):
    """What a population's numbers stand for."""

    channel_names: Sequence[str]
    scaling: Scaling | None
    features: bool
    """Whether a meaning is a feature of a tree."""
    world: Floats | None
    """None for games on scenes."""
    referents: Ints


def members_of(label: int, sets: Sets) -> Sequence[int]:
    """The words or features of the set that has this label.

    A label is a set's only member, -1 for the empty set, or a hash below that, which `sets` has.
    """
    return [label] if label >= 0 else sets.get(label, [])


def utterances_of(labels: Ints, sets: Sets) -> list[str]:
    """The words behind each label of a set of words, as text. It is empty for the empty set."""
    texts = {label: spoken(members_of(label, sets)) for label in set(labels.tolist())}
    return [texts[label] for label in labels.tolist()]
