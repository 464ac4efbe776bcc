"""What the learners are given, and the trained agents that they return.

A *view* is what an agent senses at one moment, as a vector of features. An agent sorts views into
*categories*, each of which has a *prototype*, its typical point. A *symbol*, or word, is a whole
number that the agent says for a category.

A learner's `settings` give the number of symbols, among others, and its `seed` decides all that is
random. A `watcher` is a function that is told (task, done, total) as the work goes on. A `Quantity`
is an array of `values` with its `unit`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Floats32, Ints, Quantity
from lexcore._utils.progress import Watcher
from lexcore.learners.kmeans import nearest_centres
from lexcore.learners.network import Network
from lexcore.learners.settings import LearnerSettings
from lexcore.perception.nearest.search import nearest
from lexcore.perception.projection import Projection

KEPT_STEPS = np.unique((1.1 ** np.arange(150)).astype(np.int64)) - 1
"""The steps at which a learning curve is stored. Each is about 10% later than the one before."""
VIEWS_AT_ONCE = 512
"""Views are named in batches so small that their features stay in the processor's cache."""

Channel = Callable[[Ints], Ints]
"""From the symbols that one agent says, one for each view, to those that the other hears."""


def faithful(said: Ints) -> Ints:
    """Return the symbols `said` unchanged. This is the `Channel` of agents who never mishear."""
    return said


class Split(NamedTuple):
    """Indices of the views to form categories on, to learn words on, and to decide when to stop."""

    categories: Ints
    training: Ints
    validation: Ints


class Experience(NamedTuple):
    """What one agent has to learn from. The two agents' splits list the same moments."""

    views: Array
    """(views, features)"""
    split: Split
    jittered: Floats32 | None = None
    """(views, features): each view with the robot's pose jittered, as on another visit."""
    mirror: Ints | None = None
    """The order of the features in a view's mirror image."""
    unlike_units: bool = False
    """Whether the features have different units, and so must be standardised."""
    pace: str = "row"
    """The unit by which one view follows another: "m", "s" or "row"."""
    bearings: Floats = np.empty(0)
    """Radians to the left of ahead, of each feature of a sectors view."""
    dense: bool = False
    """Whether the views are of a drive, and so close together that neighbours are near copies."""


class Perceptions(NamedTuple):
    """One agent's own categories of its views, as a learner of your own gets them.

    Attributes
    ----------
    training, validation : (views,) int
        The category of each view. The partner's view n is of the same moment.
    categories : int
        How many categories there are.

    Examples
    --------
    >>> import numpy as np
    >>> Perceptions(np.array([0, 2, 1]), np.array([2]), categories=3).categories
    3
    """

    training: Ints
    validation: Ints
    categories: int


class Lexicons(NamedTuple):
    """What a learner of your own returns.

    Attributes
    ----------
    a, b : (categories,) int
        Each agent's symbol for each of its categories.
    curves : mapping of Quantity, optional
        Learning curves for the report, with units such as "share, by epoch".

    Examples
    --------
    >>> import numpy as np
    >>> Lexicons(np.array([0, 1]), np.array([1, 0])).b
    array([1, 0])
    """

    a: Ints
    b: Ints
    curves: Mapping[str, Quantity] = {}


Learner = Callable[[Perceptions, Perceptions, LearnerSettings, SeedSequence], Lexicons]
"""A learner on fixed categories."""


class WatchedLearner(Protocol):
    """A learner on fixed categories that also reports its progress to a watcher."""

    def __call__(
        self,
        a: Perceptions,
        b: Perceptions,
        settings: LearnerSettings,
        seed: SeedSequence,
        *,
        watcher: Watcher | None = None,
    ) -> Lexicons:
        """Learn a symbol for each category of two agents, and return both lexicons.

        `a` and `b` hold each agent's category of every view. The module's docstring explains
        `settings`, `seed` and `watcher`. This is only a signature, which learners must match.
        """


@dataclass(frozen=True, eq=False)
class Agent:
    """A trained agent: from a view to its nearest prototype, and from there to a word."""

    projection: Projection
    """The linear map that is applied to each view first."""
    prototypes: Floats32
    """(categories, directions)"""
    words: Ints
    """(categories,): the symbol of each category."""
    network: Network | None = None
    """Only a grounded agent has one. It lies between the projection and the prototypes."""
    borders: Floats32 | None = None
    """(directions, borders), for an agent with bins. Its prototypes are the numbers of the bins."""

    def perceive(self, views: Array, steps: Floats | None = None) -> Ints:
        """Return the number of the category of each view, as a (views,) array.

        `views` is (views, features). `steps`, (views,), has the metres from each view's
        predecessor, and infinity where a drive starts. With `steps`, an agent that has a network
        smooths its categories along the drive. With None, each view is judged alone.
        """
        if self.borders is not None:
            bins = np.sum(self.projection(views)[..., np.newaxis] > self.borders, axis=-1)
            return nearest_centres(bins.astype(np.float32), self.prototypes)
        if not self.network:
            return nearest(self.projection(views), self.prototypes, n_jobs=1)
        steps = np.full(len(views), np.inf) if steps is None else steps
        points = np.empty((len(views), self.prototypes.shape[1]), np.float32)
        for start, stop in progress.slices("words", len(views), VIEWS_AT_ONCE):
            points[start:stop] = self.network.points(self.projection(views[start:stop]))
        return self.network.choose(points, self.prototypes, steps)

    def name(self, views: Array, steps: Floats | None = None) -> Ints:
        """Return the agent's word for each of the (views, features) `views`, as a (views,) array.

        `steps` has the metres from each view's predecessor, by which the words are smoothed along a
        drive. With None, each view is named alone.
        """
        return self.words[self.perceive(views, steps)]

    def arrays(self, group: str) -> dict[str, Quantity]:
        """Return the arrays that store this agent, under names such as "`group`/prototypes"."""
        parts = {"prototypes": self.prototypes, "words": self.words, **self.projection._asdict()}
        parts |= self.network._asdict() if self.network else {}
        if self.borders is not None:
            parts["borders"] = self.borders
        return {f"{group}/{name}": Quantity(values, "1") for name, values in parts.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Quantity], group: str) -> "Agent":
        """Rebuild an agent from the stored `arrays` of a run, which are given by name.

        `group` is the prefix of this agent's names, such as "agents/a".
        """

        def parts(*names: str) -> list[Array]:
            """Return the values of the agent's arrays with these names."""
            return [arrays[f"{group}/{name}"].values for name in names]

        projection = Projection(*parts(*Projection._fields))
        prototypes, words = parts("prototypes", "words")
        network = borders = None
        if f"{group}/hidden" in arrays:
            network = Network(*parts(*Network._fields))
        if f"{group}/borders" in arrays:
            (borders,) = parts("borders")
        return cls(projection, prototypes, words, network, borders)


class AgentPair(NamedTuple):
    """Two trained agents, and their learning curves by name."""

    a: Agent
    b: Agent
    curves: Mapping[str, Quantity]


def by_step(curves: Mapping[str, Quantity]) -> dict[str, Array]:
    """Thin a learner's curves to `KEPT_STEPS` and the last step, and return them as a table.

    `curves` has each curve by name, with one value for each step of learning, such as an epoch. The
    table is a dict of equally long arrays: "step", and one for each curve. A curve that ends early
    has NaN after its end. Curves that are not one-dimensional are left out, and with none left the
    table is empty.
    """
    lines = {}
    for name, curve in curves.items():
        values = np.asarray(curve.values, float)
        if values.ndim == 1 and name not in ("trial", "step"):
            lines[name] = values
    length = max(map(len, lines.values()), default=0)
    if not length:
        return {}
    steps = np.append(KEPT_STEPS[length - 1 > KEPT_STEPS], length - 1)
    padded = {name: np.append(line, np.nan) for name, line in lines.items()}
    return {"step": steps} | {name: line.take(steps, mode="clip") for name, line in padded.items()}
