"""Two agents whose words move toward what both can sense. Each word has one sense.

1. One agent clusters its views, and names them.
2. The hearer finds the directions of its own features that best tell the words heard apart, by
   Fisher's discriminant. Each word is then the mean of its views, along those directions.
3. The hearer names the views by their nearest words, and the two change roles.

What only one of them senses cannot come back in the other's naming, so it fades from the words.
So does what changes when a robot stands a little aside: until the last two turns, each agent
counts that as noise. Only words pass, one for each view.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Floats32, Ints, Quantity
from lexcore._utils.jit import kernel
from lexcore.learners.base import Agent, AgentPair, Channel, Experience, faithful
from lexcore.learners.network import Network
from lexcore.learners.settings import LearnerSettings
from lexcore.perception.nearest import nearest
from lexcore.perception.projection import standardised

TURNS = 14
DIRECTIONS = (3, 8)
"""Along which the first words are clustered, and along which words are told apart."""
VIEWS_A_WORD = 7
"""No more words are coined than can have so many views each."""
RIDGE = 0.2
"""Noise that every feature is taken to have, so that a few hundred metres are enough to learn."""
STEADINESS = 14.0
"""The weight of the change under shaking, beside the spread of the views."""
FIRST_RIDGE, FIRST_STEPS = 0.1, 20
"""Of the first clustering."""


def fit(
    a: Experience,
    b: Experience,
    settings: LearnerSettings,
    seed: SeedSequence,
    directions: tuple[int, int] = DIRECTIONS,
) -> AgentPair:
    first, second = newcomers(a, b, seed, directions)
    disagreement = np.fromiter(converse(first, second, settings.symbols), float)
    curve = Quantity(disagreement, "share of the training views, by turn")
    return AgentPair(first.trained(), second.trained(), {"disagreement": curve})


def newcomers(
    a: Experience, b: Experience, seed: SeedSequence, directions: tuple[int, int] = DIRECTIONS
) -> tuple["GroundedAgent", "GroundedAgent"]:
    """They learn from mirror images if both can, and their words last if both keep one pace."""
    mirrored, lasting = a.mirror is not None and b.mirror is not None, a.pace == b.pace
    rng_a, rng_b = map(np.random.default_rng, seed.spawn(2))
    return (
        GroundedAgent(a, mirrored, lasting, directions, rng_a),
        GroundedAgent(b, mirrored, lasting, directions, rng_b),
    )


def converse(
    a: "GroundedAgent", b: "GroundedAgent", symbols: int, channel: Channel = faithful
) -> Iterator[float]:
    """Yields the disagreement after each turn."""
    said = a.coin(symbols)
    for turn, _ in progress.slices("turns", TURNS, 1):
        hearer = a if turn % 2 else b
        hearer.listen(channel(said), steady=turn < TURNS - 2)
        said, before = hearer.speak(), said
        yield float(np.mean(said != before))


class GroundedAgent:
    """An agent while it learns. It knows its own views, and of its partner only what it hears."""

    def __init__(
        self,
        own: Experience,
        mirrored: bool,
        lasting: bool,
        directions: tuple[int, int],
        rng: Generator,
    ) -> None:
        self._first, self._later = directions
        views, self._rng = own.views[own.split.categories], rng
        self._projection, self._network = (
            standardised(views),
            Network.untrained(views.shape[1], lasting, rng),
        )
        self._prototypes: Floats32 = np.empty((0, 0), np.float32)
        self.words: Ints = np.empty(0, np.int64)
        self._most_words = max(len(views) // VIEWS_A_WORD, 1)
        self._features = plain = self._lifted(views)
        if mirrored:
            self._features = np.vstack([plain, self._lifted(views[:, own.mirror])])
        self._mean = self._features.mean(axis=0)
        self._spread = _covariance(self._features - self._mean)
        self._shake = np.zeros_like(self._spread)
        if own.shaken is not None:
            self._shake = _covariance(self._lifted(own.shaken[own.split.categories]) - plain)
        self._plain = _whitening(self._spread, RIDGE)
        self._steady = _whitening(self._spread + STEADINESS * self._shake, RIDGE)

    def coin(self, symbols: int) -> Ints:
        """Words of its own: k-means, along the directions that shaking disturbs least."""
        whiten = _whitening(self._shake, FIRST_RIDGE)
        _, directions = np.linalg.eigh(whiten.T @ self._spread @ whiten)
        points = self._features @ (whiten @ directions[:, -self._first :]).astype(np.float32)
        drawn = self._rng.permutation(points)
        distinct = np.sort(np.unique(drawn.sum(axis=1).round(4), return_index=True)[1])
        centres = drawn[distinct[: min(symbols, self._most_words)]]
        for _ in range(FIRST_STEPS):
            centres, _, _ = _means(points, nearest(points, centres, n_jobs=1))
        return self._rng.permutation(symbols)[nearest(points, centres, n_jobs=1)]

    def listen(self, heard: Ints, steady: bool = False) -> None:
        whiten = self._steady if steady else self._plain
        means, shares, self.words = _means(self._features, heard)
        between = np.sqrt(shares)[:, np.newaxis] * (means - self._mean) @ whiten
        _, told, directions = np.linalg.svd(between, full_matrices=False)
        # Along each direction, the views of one word then have a spread of 1.
        readout = whiten @ directions[: self._later].T / np.sqrt(1 - told[: self._later] ** 2)
        self._network = self._network._replace(readout=readout.astype(np.float32))
        self._prototypes = means @ self._network.readout

    def speak(self) -> Ints:
        points = self._features @ self._network.readout
        return self.words[nearest(points, self._prototypes, n_jobs=1)]

    def trained(self) -> Agent:
        return Agent(self._projection, self._prototypes, self.words, self._network)

    def _lifted(self, views: Array) -> Floats32:
        return self._network.features(self._projection(views))


def _covariance(deviations: Floats32) -> Floats:
    return (deviations.T @ deviations).astype(np.float64) / len(deviations)


def _whitening(covariance: Floats, ridge: float) -> Floats:
    root = np.linalg.cholesky(covariance + ridge * np.eye(len(covariance)))
    return np.asarray(np.linalg.inv(root).T)


def _means(points: Floats32, groups: Ints) -> tuple[Floats32, Floats, Ints]:
    """For each group that has any points: their mean, their share of all, and its number."""
    counts = np.bincount(groups)
    used, sums = np.flatnonzero(counts), np.zeros((len(counts), points.shape[1]))
    _add_up(points, groups, sums)
    means = (sums[used] / counts[used, np.newaxis]).astype(np.float32)
    return means, counts[used] / len(groups), used


@kernel()
def _add_up(points: Floats32, groups: Ints, sums: Floats) -> None:
    for point, group in enumerate(groups):
        for feature in range(points.shape[1]):
            sums[group, feature] += points[point, feature]
