"""Regularised linear projections and k-means words, for one agent while it learns.

A *view* is what the agent senses at one moment, and its *features* are the view itself and the
outputs of a fixed random layer of tanh units. An *axis* is a weighted sum of the features, and a
view's *point* is its value on each axis. With C the covariance of the features, the agent takes
their *noise* to be

    N = a C_jitter + b C_drive + ridge,

where C_jitter is the covariance of their change when the robot's pose is jittered (shifted and
turned a little), and C_drive that of their change over a few views of the drive. An axis w has the
*signal-to-noise ratio* wᵀCw / wᵀNw, which is maximised as in slow feature analysis. Nothing here
knows of a partner but the numbers that it is given.

An `Experience` is what one agent learns from: its `views`, of shape (views, inputs), and a `split`
that lists those to train on. It may also have the same views with the pose jittered (`jittered`),
and the order of the inputs in a mirror image (`mirror`).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore.learners.base import Agent, Experience
from lexcore.learners.kmeans import group_means, kmeans, nearest_centres
from lexcore.learners.network import Network
from lexcore.perception.projection import covariance, standardised, whitening

SINGLE_ROUNDING = 1e-6
"""The relative error of a long sum of products in single precision."""
TINY = 1e-6
"""A variance that stands in for 0, where an axis never changes."""


@dataclass(frozen=True)
class AxesConfig:
    """The constants with which an agent fits its axes and its words."""

    jitter_weight: float = 2.5  # a in the equation of the noise.
    drive_weight: float = 0.5  # b in the equation of the noise.
    drive_views: int = 6  # The lag of C_drive in a dense drive. In other data it is one view.
    long_drive_views: int = 2000  # A longer drive is halved, since neighbours are near copies.
    noise_views: int = 700  # The most views from which C_jitter and C_drive are estimated.
    ridge: float = 0.45  # The ridge in the noise, in variances of a standardised feature.
    copy_ridge: float = 0.6  # The ridge of `fit_ridge` is this × inputs / training views.
    unit_ridge_factor: float = 6.0  # Multiplies the tanh units' ridge, so axes are nearly linear.
    power_steps: int = 4  # Steps of the subspace iteration that finds the leading axes.
    weight_power: float = 1.6  # An axis is weighted by its share explained, to this power.
    table_weight_power: float = 0.8  # For tables: a high power only helps on second visits.
    views_a_word: int = 7  # No more words are coined than can have so many views each.
    word_radius: float = 1.8  # A trained agent is scaled to this RMS distance from view to word.


CONFIG = AxesConfig()


class AxisLearner:
    """An agent while it learns. It knows its own views, and of its partner only what it hears.

    `own` holds its views, of which it trains on those in `own.split.categories`. With `mirrored`,
    these are followed by their mirror images. With `smoothed`, the trained agent smooths its words
    along a drive, so that they do not flicker. `rng` draws its hidden layer, its first axes and its
    first clusters.
    """

    def __init__(self, own: Experience, mirrored: bool, smoothed: bool, rng: Generator) -> None:
        chosen = own.split.categories
        views = own.views[chosen]
        self.inputs = views.shape[1]
        self.words: Ints = np.empty(0, np.int64)
        self._rng = rng
        self._weight_power = CONFIG.table_weight_power if own.pace == "row" else CONFIG.weight_power
        self._most_words = max(len(views) // CONFIG.views_a_word, 1)
        self._projection = standardised(views)
        self._network = Network.untrained(self.inputs, smoothed, rng)
        self._prototypes: Floats32 = np.empty((0, 0), np.float32)

        features = self._features_of(views)
        self._ridges = np.ones(features.shape[1])
        self._ridges[self.inputs :] = CONFIG.unit_ridge_factor
        noise = self._noise_covariance(own, chosen, features)

        if mirrored:
            features = np.vstack([features, self._features_of(views[:, own.mirror])])
        self._mean = features.mean(axis=0)
        features -= self._mean
        self._features = features
        self._covariance = _covariance(features)
        self._noisy_whitening = whitening(self._covariance + noise, 0.0)  # W Wᵀ = (C + N)⁻¹
        self._axes: Floats = np.empty((features.shape[1], 0))
        self._explained_shares: Floats = np.empty(0)
        self.points: Floats32 = np.empty((len(features), 0), np.float32)
        """(training views, axes): the value of each training view on each of the present axes."""

    def choose_axes(self, count: int) -> None:
        """Take the `count` axes with the highest signal-to-noise ratio, by subspace iteration.

        They are the leading solutions w of C w = λ (C + N) w. They come with the best first, are
        uncorrelated, and have unit variance.
        """
        whiten = self._noisy_whitening
        axes = self._rng.standard_normal((len(whiten), count))
        for _ in range(CONFIG.power_steps):
            basis, _ = np.linalg.qr(whiten.T @ (self._covariance @ axes))
            axes = whiten @ basis
        self._set_ordered_axes(axes, axes.T @ self._covariance @ axes)

    def fit_canonical_axes(self, targets: Floats32) -> None:
        """Take the axes that best explain `targets` and are least disturbed by noise.

        `targets` is (training views, axes): the partner's points, as they were heard. This is the
        regression W = (C + N)⁻¹ Cov(features, targets), turned and scaled as `choose_axes` leaves
        it. Two agents who take turns at it approach a regularised canonical correlation analysis.
        """
        whitened = self._noisy_whitening.T @ self._covariance_with(targets)
        self._set_ordered_axes(self._noisy_whitening @ whitened, whitened.T @ whitened)

    def fit_ridge(self, targets: Floats32) -> None:
        """Take the axes that copy the (training views, axes) `targets`, by ridge regression."""
        whiten = self._ridge_whitening
        self._set_axes(whiten @ (whiten.T @ self._covariance_with(targets)))

    def weigh_by_explained_variance(self) -> None:
        """Shrink the axes that explain less variance, so that k-means cuts mostly along the rest.

        Each is multiplied by a power of its eigenvalue, relative to the first axis's.
        """
        self._scale_axes((self._explained_shares / self._explained_shares[0]) ** self._weight_power)

    def weigh_by_signal_to_noise(self) -> None:
        """Multiply each axis by its signal-to-noise ratio, relative to the first axis's.

        This is for an agent that has no partner to tell it which axes matter. It must follow
        `choose_axes`, whose eigenvalues λ give the ratios λ / (1 - λ).
        """
        ratios = self._explained_shares / np.maximum(1 - self._explained_shares, TINY)
        self._scale_axes(ratios / ratios[0])

    def coin(self, symbols: int) -> Ints:
        """Cluster the training views' points by k-means, and give each cluster a random word.

        Words are whole numbers below `symbols`, and there are no more clusters than that. The agent
        keeps the words, and returns the one for each training view, as a (training views,) array.
        """
        clusters = kmeans(self.points, min(symbols, self._most_words), self._rng)
        said: Ints = self._rng.permutation(symbols)[clusters]
        self.adopt(said)
        return said

    def adopt(self, heard: Ints) -> None:
        """Take each word to mean the mean point of the training views that it was said for.

        `heard` has one word for each training view.
        """
        self.words, self._prototypes = group_means(self.points, heard)

    def trained(self) -> Agent:
        """Return the finished agent, which names new views with the present axes and words."""
        errors = self.points - self._prototypes[nearest_centres(self.points, self._prototypes)]
        radius = np.sqrt(np.mean(errors**2) * errors.shape[1] + TINY)
        scale = np.float32(CONFIG.word_radius / radius)
        readout = scale * self._axes.astype(np.float32)
        prototypes = scale * self._prototypes + self._mean @ readout
        network = self._network._replace(readout=readout)
        return Agent(self._projection, prototypes, self.words, network)

    def _set_ordered_axes(self, axes: Floats, explained: Floats) -> None:
        """Adopt the (features, axes) `axes`, rotated so that those which explain most come first.

        `explained` is the (axes, axes) matrix of the variance that they explain. Its eigenvalues
        are kept as `_explained_shares`. The new axes are uncorrelated, and have unit variance.
        """
        shares, rotation = np.linalg.eigh(explained)
        self._explained_shares = np.maximum(shares[::-1], TINY)
        axes = axes @ rotation[:, ::-1]
        # This whitening is triangular, as in Gram-Schmidt, so it keeps the first axis first.
        self._set_axes(axes @ whitening(axes.T @ self._covariance @ axes, TINY))

    def _set_axes(self, axes: Floats) -> None:
        """Adopt the (features, axes) `axes`, and project the training views onto them."""
        self._axes = axes
        self.points = self._features @ axes.astype(np.float32)

    def _scale_axes(self, weights: Floats) -> None:
        """Multiply each axis, and the points along it, by its entry in the (axes,) `weights`."""
        self._axes = self._axes * weights
        self.points = self.points * weights.astype(np.float32)

    def _noise_covariance(self, own: Experience, chosen: Ints, features: Floats32) -> Floats:
        """Estimate N, the (features, features) covariance of the noise, from a sample of views.

        `chosen` are the indices of the training views in `own.views`, and `features` is their
        (chosen, features) matrix.
        """
        sample = slice(None, None, len(chosen) // CONFIG.noise_views + 1)
        noise = np.diag(CONFIG.ridge * self._ridges)
        lag = CONFIG.drive_views if own.dense else 1
        _, starts, ends = np.intersect1d(chosen + lag, chosen, return_indices=True)
        if len(starts):
            change = features[ends[sample]] - features[starts[sample]]
            noise += CONFIG.drive_weight * _covariance(change)
        if own.jittered is not None:
            change = self._features_of(own.jittered[chosen[sample]]) - features[sample]
            noise += CONFIG.jitter_weight * _covariance(change)
        return noise

    @cached_property
    def _ridge_whitening(self) -> Floats:
        """The (features, features) matrix W with W Wᵀ = (C + ridge)⁻¹, for `fit_ridge`."""
        inputs = min(self.inputs, len(self._ridges))
        ridge = CONFIG.copy_ridge * inputs / len(self._features)
        return whitening(self._covariance + np.diag(ridge * self._ridges), 0.0)

    def _covariance_with(self, targets: Floats32) -> Floats:
        """Return the (features, axes) covariance with the (training views, axes) `targets`."""
        deviations = targets - targets.mean(axis=0)
        return np.asarray(self._features.T @ deviations / len(targets), np.float64)

    def _features_of(self, views: Array) -> Floats32:
        """Standardise the (views, inputs) `views`, and return their (views, features) features."""
        return self._network.features(self._projection(views))


def untrained_pair(
    a: Experience, b: Experience, seed: SeedSequence
) -> tuple[AxisLearner, AxisLearner]:
    """Make a learner for each of two agents, from that agent's own views.

    They also learn from mirror images if both can. They smooth their words along a drive if the
    views of both follow one another in the same unit, such as metres.

    `seed` gives each its own random numbers. Of a long, dense drive, they train on every second
    view.
    """
    mirrored = a.mirror is not None and b.mirror is not None
    smoothed = a.pace == b.pace
    if a.dense and b.dense and len(a.split.categories) > CONFIG.long_drive_views:
        a, b = _every_other(a), _every_other(b)
    rng_a, rng_b = map(np.random.default_rng, seed.spawn(2))
    return AxisLearner(a, mirrored, smoothed, rng_a), AxisLearner(b, mirrored, smoothed, rng_b)


def _every_other(own: Experience) -> Experience:
    """Return `own` with only every second one of the views that it trains on."""
    return own._replace(split=own.split._replace(categories=own.split.categories[::2]))


def _covariance(deviations: Floats32) -> Floats:
    """Return the covariance of (views, features) `deviations`, with no negative eigenvalue.

    Single precision is twice as fast, but its rounding can make one where a few directions hold all
    the variance, as for a still sensor. So each variance is raised by the most that rounding takes.
    """
    products = covariance(deviations)
    products[np.diag_indices_from(products)] *= 1 + SINGLE_ROUNDING * len(products)
    return products
