"""What the learners are given, and what they leave."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import SeedSequence

from lexcore._utils.arrays import Array, Floats32, Ints, Quantity
from lexcore.learners.settings import LearnerSettings
from lexcore.perception.nearest.search import nearest
from lexcore.perception.projection import Projection


class Perceptions(NamedTuple):
    """One agent's own categories of the views. Both agents see the views in the same order."""

    training: Ints
    validation: Ints
    categories: int


class Lexicons(NamedTuple):
    """Each agent's symbol for each of its categories, and curves that tell how it came to them."""

    a: Ints
    b: Ints
    curves: Mapping[str, Quantity] = {}


Learner = Callable[[Perceptions, Perceptions, LearnerSettings, SeedSequence], Lexicons]
"""A learner on fixed categories."""


@dataclass(frozen=True, eq=False)
class Agent:
    """A trained agent: from a view to its nearest prototype, and from there to a word."""

    projection: Projection
    prototypes: Floats32
    words: Ints

    def perceive(self, views: Array) -> Ints:
        return nearest(self.projection(views), self.prototypes, n_jobs=1)

    def name(self, views: Array) -> Ints:
        return self.words[self.perceive(views)]

    def arrays(self, group: str) -> dict[str, Quantity]:
        parts = {"prototypes": self.prototypes, "words": self.words, **self.projection._asdict()}
        return {f"{group}/{name}": Quantity(values, "1") for name, values in parts.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Quantity], group: str) -> "Agent":
        def part(name: str) -> Array:
            return arrays[f"{group}/{name}"].values

        return cls(Projection(part("offset"), part("axes")), part("prototypes"), part("words"))
