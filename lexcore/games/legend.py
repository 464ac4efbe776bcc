"""What the numbers in a population's logs and lexicons stand for.

The compiled games know each word, and each feature (a range of a sensory channel), as a number.
They record a set of words or of features as one whole number, its label. That is the member itself
for a set of one, -1 for the empty set, and a hash below -1 for a larger set. `sets` maps each such
hash to its members.
"""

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
    """From the values 0 to 1 to a table's own units, or None if the world was no table."""
    features: bool
    """Whether a meaning is a feature of a tree."""
    world: Floats | None
    """The objects' values, of shape (objects, channels), or None for games on scenes."""
    referents: Ints
    """The lasting number of the object in each row of the world."""


def members_of(label: int, sets: Sets) -> Sequence[int]:
    """The words or features of the set that has this label.

    A label is a set's only member, -1 for the empty set, or a hash below that, which `sets` has.
    """
    return [label] if label >= 0 else sets.get(label, [])


def utterances_of(labels: Ints, sets: Sets) -> list[str]:
    """Return the utterance behind each of the `labels` as text, with spaces between its words.

    The text is empty where nothing was said.
    """
    texts = {label: spoken(members_of(label, sets)) for label in set(labels.tolist())}
    return [texts[label] for label in labels.tolist()]
