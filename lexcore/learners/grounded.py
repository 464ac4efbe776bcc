"""Two agents whose words shape their categories.

A category is a prototype with a word, and a word has several such senses. The agents begin with
none and take turns. To coin, the speaker picks views from its most crowded categories, gives each a
word, and names the whole lesson anew; for each word, both make a prototype from their own views of
what has just come to be called so. To align, the speaker names the lesson, and both move each
prototype to the mean of their own views that are nearest to it among the senses of the word said.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Floats32, Ints, Quantity
from lexcore._utils.jit import kernel
from lexcore.learners.base import (
    Agent,
    AgentPair,
    Channel,
    Experience,
    Lexicons,
    Perceptions,
    faithful,
)
from lexcore.learners.settings import LearnerSettings
from lexcore.perception.nearest.search import nearest

MAX_SENSES = 400
"""By default. It keeps the time linear in the length of a long log."""
ALIGNMENTS = 4


def fit(a: Experience, b: Experience, settings: LearnerSettings, seed: SeedSequence) -> AgentPair:
    views = [own.projection(own.views[own.split.training]) for own in (a, b)]
    first, second, curves = _train(views, settings, seed.spawn(3)[2])
    return AgentPair(
        Agent(a.projection, first.prototypes, first.words),
        Agent(b.projection, second.prototypes, second.words),
        curves,
    )


def on_categories(
    a: Perceptions, b: Perceptions, settings: LearnerSettings, seed: SeedSequence
) -> Lexicons:
    """Each category is a view of its own, equally far from all others."""
    views = np.eye(a.categories, dtype=np.float32)
    first, second, curves = _train([views[a.training], views[b.training]], settings, seed)
    words_a, words_b = (x.words[nearest(views, x.prototypes)] for x in (first, second))
    return Lexicons(words_a, words_b, curves)


def _train(
    views: list[Floats32], settings: LearnerSettings, seed: SeedSequence
) -> tuple["GroundedAgent", "GroundedAgent", dict[str, Quantity]]:
    a, b = (
        GroundedAgent(own, settings.symbols, np.random.default_rng(private))
        for own, private in zip(views, seed.spawn(2), strict=True)
    )
    senses = settings.senses or default_senses(len(views[0]), settings.symbols)
    disagreement = np.fromiter(converse(a, b, senses, settings.symbols), float)
    return a, b, {"disagreement": Quantity(disagreement, "share of the training views, by turn")}


class GroundedAgent:
    """Knows its own views of the lesson, and nothing of its partner but what it hears."""

    def __init__(self, views: Array, symbols: int, rng: Generator) -> None:
        self._views = np.ascontiguousarray(views, np.float32)
        self._symbols = symbols
        self._rng = rng
        self.prototypes = np.empty((0, self._views.shape[1]), np.float32)
        self.words: Ints = np.empty(0, np.int64)
        self._perceptions: Ints = np.full(len(views), -1)

    def speak(self) -> Ints:
        """Its word for each view, or -1 while it has none."""
        return np.take(np.append(self.words, -1), self._perceptions)

    def coin(self, count: int) -> Ints:
        """The naming that it would have with `count` more senses, of different words."""
        draws = self._rng.random(count)
        captors = _capture(self._views, self.prototypes, self._perceptions, draws)
        return np.where(captors < 0, self.speak(), self._rng.permutation(self._symbols)[captors])

    def adopt(self, heard: Ints) -> None:
        """Give each word a new sense: the views that it would have called something else."""
        senses = np.where(heard == self.speak(), self._perceptions, len(self.words) + heard)
        self._reshape(senses, np.append(self.words, np.arange(self._symbols)))

    def align(self, heard: Ints) -> None:
        senses = self._perceptions.copy()
        misnamed = np.flatnonzero(heard != self.speak())
        for word in np.intersect1d(heard[misnamed], self.words):
            views, own = misnamed[heard[misnamed] == word], np.flatnonzero(self.words == word)
            senses[views] = own[nearest(self._views[views], self.prototypes[own])]
        self._reshape(senses, self.words)

    def _reshape(self, senses: Ints, words: Ints) -> None:
        """Each sense becomes the mean of its views. One with none is forgotten."""
        sums, counts = _sums(self._views, senses, len(words))
        used = counts > 0
        self.prototypes = (sums[used] / counts[used, np.newaxis]).astype(np.float32)
        self.words = words[used]
        self._perceptions = nearest(self._views, self.prototypes, n_jobs=1)


def converse(
    a: GroundedAgent, b: GroundedAgent, senses: int, symbols: int, channel: Channel = faithful
) -> Iterator[float]:
    """Coin about `senses` senses, then align. Yields the disagreement after each turn."""
    coinings = math.ceil(senses / symbols)
    for turn, _ in progress.slices("turns", coinings + ALIGNMENTS, 1):
        speaker, hearer = (b, a) if turn % 2 else (a, b)
        if turn < coinings:
            said = speaker.coin(min(symbols, senses - turn * symbols))
            speaker.adopt(said)
            hearer.adopt(channel(said))
        else:
            said = speaker.speak()
            speaker.align(said)
            hearer.align(channel(said))
        yield float(np.mean(a.speak() != b.speak()))


def default_senses(views: int, symbols: int) -> int:
    """Fine enough that words change along a corridor, and the same number for every word."""
    return symbols * max(round(min(4 * math.sqrt(views), MAX_SENSES) / symbols), 1)


@kernel(fastmath={"reassoc", "contract"})
def _capture(views: Floats32, prototypes: Floats32, perceptions: Ints, draws: Floats) -> Ints:
    """Pick a view for each draw, with odds as the number of views that share its prototype.

    Gives for each view the pick that is now its nearest prototype, or -1.
    """
    known = len(prototypes) + 1
    owners, crowds = np.empty(len(views), np.int64), np.zeros(known + len(draws), np.int64)
    misfits = np.empty(len(views))
    for view, sense in enumerate(perceptions):
        owners[view] = sense + 1
        crowds[sense + 1] += 1
        misfits[view] = _distance(views, view, prototypes, sense) if sense >= 0 else 1e300
    odds = np.empty(len(views), np.int64)
    for number, draw in enumerate(draws):
        total = 0
        for view in range(len(views)):
            total += crowds[owners[view]] if misfits[view] > 0 else 0
            odds[view] = total
        pick = 0
        while pick < len(views) - 1 and odds[pick] <= draw * total:
            pick += 1
        for view in range(len(views)):
            misfit = _distance(views, view, views, pick)
            if misfit < misfits[view]:
                crowds[owners[view]] -= 1
                crowds[known + number] += 1
                misfits[view], owners[view] = misfit, known + number
    for view in range(len(views)):
        owners[view] = max(owners[view] - known, -1)
    return owners


@kernel(fastmath={"reassoc", "contract"})
def _distance(views: Floats32, view: int, others: Floats32, other: int) -> np.float32:
    total = np.float32(0)
    for feature in range(views.shape[1]):
        difference = views[view, feature] - others[other, feature]
        total += difference * difference
    return total


@kernel()
def _sums(views: Floats32, groups: Ints, count: int) -> tuple[Floats, Ints]:
    sums, counts = np.zeros((count, views.shape[1])), np.zeros(count, np.int64)
    for view, group in enumerate(groups):
        counts[group] += 1
        for feature in range(views.shape[1]):
            sums[group, feature] += views[view, feature]
    return sums, counts
