"""A robot's landmark words. Each is a typical look of one side of a view: a prototype.

A word has a centre and a scale for each value of its side. Its likelihood at a view is a product of
Student's t densities with three degrees of freedom:

    z = (value - centre) / scale
    -log p(view | word) = sum over the values of  2 log(1 + z² / 3) + log(scale)

Their tails are heavy, because a box or a shut door can change a value by any amount. A word's
*cost* at a view is the negative log-likelihood ratio, in nats, of that word against the mixture of
all words about its side:

    q(word) = p(view | word) ^ (1 / temperature)
    ratio = q(word) / (sum over the words w of its side of  share(w) q(w))
    cost = -weight * log(outlier + (1 - outlier) * ratio)

So it is below 0 where the word fits, and furthest below for a rare word. `outlier` is the chance
that a change in the building has made the word meaningless, which bounds what one word can deny.

A *view* is a vector of `SIZE` values that describes the floor around a place. Its four *sides*,
numbered 0 to 3, are left, right, ahead and behind, and `STARTS` says where each one's values begin.
"""

import math
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.navigation.views import SIZE, STARTS

OUTLIER_CHANCE = 0.02
"""The chance that a word says nothing about the place as its hearer finds it."""
TEMPERATURE = 1.5
"""Log-likelihoods are divided by this, since neighbouring values are not independent."""
EVIDENCE_WEIGHT = 0.65
"""A word counts only for this share of its evidence, since a phrase's words are not independent."""
MIN_SCALE = 0.07
"""Added to every scale, so that none is 0."""
PRIOR_VIEWS = 4
"""A word's scale is drawn toward that of all its side's words, as if by so many more views."""


class Lexicon(NamedTuple):
    """One robot's landmark words, each with the look of the places that it names."""

    sides: Ints
    """(words,): the side of a view that each word is about."""
    centres: Floats32
    """(words, size of a view). NaN marks other sides' values, and all of an unknown word's."""
    scales: Floats32
    """(words, size of a view): how far each value usually lies from its centre."""
    shares: Floats
    """(words,): the share of the lesson's places of which its partner said the word."""

    @classmethod
    def fitted(cls, views: Floats32, heard: Ints, sides: Ints) -> "Lexicon":
        """Return a lexicon that is fitted to the robot's own `views`, (views, size).

        A word's centre is the median of the views that it names, and its scale comes from their
        median absolute deviation.

        `heard` is (views, 4): the partner's word for each side of the same place. `sides` is
        (words,): the side that each word is about.
        """
        centres = np.full((len(sides), SIZE), np.nan, np.float32)
        scales = np.ones_like(centres)
        for side in np.unique(sides):
            values = np.arange(STARTS[side], STARTS[side + 1])
            own, errors = views[:, values], {}
            for word in np.unique(heard[:, side]):
                named = own[heard[:, side] == word]
                centres[word, values] = centre = np.median(named, axis=0)
                errors[word] = np.abs(named - centre)
            usual = np.median(np.vstack(list(errors.values())), axis=0)
            for word, error in errors.items():
                total = len(error) * np.median(error, axis=0) + PRIOR_VIEWS * usual
                scales[word, values] = 1.3 * total / (len(error) + PRIOR_VIEWS) + MIN_SCALE
        said = heard[:, np.unique(sides)]  # A side without words has only a stand-in.
        shares = np.bincount(said.ravel(), minlength=len(sides)) / len(heard)
        return cls(sides, centres, scales, shares)

    @property
    def words(self) -> Ints:
        """The numbers of the words that it knows."""
        return np.flatnonzero(np.isfinite(self.centres).any(axis=1))

    def word_costs(self, views: Floats32) -> Floats32:
        """Return each word's cost at each of the `views`, (views, size), as (views, words).

        A cost is a negative log-likelihood ratio in nats, and is below 0 where the word fits. An
        unknown word has the largest cost that `OUTLIER_CHANCE` allows.
        """
        return _word_costs(views, self.sides, self.centres, self.scales, self.shares)

    def name(self, views: Floats32) -> Ints:
        """Return the number of the best word for each side of each view, as (views, 4).

        `views` is (views, size). A side without words gets word 0.
        """
        costs = self.word_costs(views)
        by_side = [np.where(self.sides == side, costs, np.inf) for side in range(len(STARTS) - 1)]
        return np.column_stack([each.argmin(axis=1) for each in by_side])


@kernel()
def _word_costs(
    views: Floats32, sides: Ints, centres: Floats32, scales: Floats32, shares: Floats
) -> Floats32:
    """Return each word's cost in nats at each view, (views, words), by the module's equations.

    `views` is (views, size). `sides`, (words,), has the side that each word is about. `centres` and
    `scales`, (words, size), are the parameters of its densities, and a NaN centre is skipped.
    `shares`, (words,), is how often each word is said.
    """
    costs = np.empty((len(views), len(sides)), np.float32)
    likelihoods, side_totals = np.empty(len(sides)), np.empty(len(STARTS) - 1)
    for view in range(len(views)):
        side_totals[:] = 1e-300
        for word, side in enumerate(sides):
            # Multiply, so that each word takes only one power.
            product, is_known = 1.0, False
            for value in range(STARTS[side], STARTS[side + 1]):
                z = (views[view, value] - centres[word, value]) / scales[word, value]
                if not math.isnan(z):
                    product *= (1 + z * z / 3) ** 2 * scales[word, value]
                    is_known = True
            likelihoods[word] = product ** (-1 / TEMPERATURE) if is_known else 0.0
            side_totals[side] += shares[word] * likelihoods[word]
        for word, side in enumerate(sides):
            ratio = likelihoods[word] / side_totals[side]
            costs[view, word] = -EVIDENCE_WEIGHT * math.log(
                OUTLIER_CHANCE + (1 - OUTLIER_CHANCE) * ratio
            )
    return costs
