"""How a grounded agent gets from a view to a word: random features, and smoothing with hysteresis.

A view x, standardised, becomes the features [x, tanh(x W + b)], where W and b are random and stay
so. A learned readout takes these to a few axes, in which each word is one point, its prototype.
With d the distances to the prototypes, and s the metres since the last view, the agent's belief in
each word is an exponential moving average:

    belief = f belief + (1 - f) softmax(-d² / 2),    where f = exp(-s / FADING_METRES).

It keeps its word until another's belief is higher by `SWITCH_MARGIN`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel

UNITS = 64
"""The number of hidden tanh units."""
INPUT_SIGMA = 0.8
"""The standard deviation of x W."""
BIAS_SIGMA = 1.0
"""The standard deviation of b."""
MAX_DIRECT_INPUTS = 512
"""A view with more inputs is seen through the hidden units alone, to bound the time to learn."""
WIDE_UNITS = 256
"""The number of hidden units for such a view."""
FADING_METRES = 0.35
"""Metres of travel over which a belief fades by a factor of e."""
SWITCH_MARGIN = 0.05
"""The lead in belief, a probability, that a new word needs."""
MAX_EXCESS_SQUARE = 30.0
"""A word whose squared distance exceeds the least by so much has no odds worth working out."""


class Network(NamedTuple):
    """A fixed random hidden layer, a learned linear readout, and the constants of smoothing."""

    hidden: Floats32
    """(inputs + 1, units): W, and then b."""
    readout: Floats32
    """(features, directions)"""
    lasting: Floats
    """`FADING_METRES` and `SWITCH_MARGIN`, kept so that a stored agent always names alike."""

    @classmethod
    def untrained(cls, inputs: int, smoothed: bool, rng: Generator) -> "Network":
        """Make a network for views of `inputs` features, with hidden weights drawn by `rng`.

        The readout is still empty. With `smoothed`, beliefs fade over `FADING_METRES` of travel.
        Without it they fade at once, so each view is named on its own.
        """
        units = UNITS if inputs <= MAX_DIRECT_INPUTS else WIDE_UNITS
        hidden = rng.standard_normal((inputs + 1, units), np.float32)
        hidden[:-1] *= INPUT_SIGMA / math.sqrt(inputs)
        hidden[-1] *= BIAS_SIGMA
        fading_metres = FADING_METRES if smoothed else 1e-9
        return cls(hidden, np.empty((0, 0), np.float32), np.array([fading_metres, SWITCH_MARGIN]))

    def features(self, views: Floats32) -> Floats32:
        """Return the features [x, tanh(x W + b)] of each standardised view x, as (views, features).

        `views` is (views, inputs). With over `MAX_DIRECT_INPUTS` inputs, x itself is left out.
        """
        units: Floats32 = views @ self.hidden[:-1]
        units += self.hidden[-1]
        np.tanh(units, out=units)
        return np.hstack([views, units]) if views.shape[1] <= MAX_DIRECT_INPUTS else units

    def points(self, views: Floats32) -> Floats32:
        """Return where the standardised (views, inputs) `views` lie, as (views, directions)."""
        return self.features(views) @ self.readout

    def choose(self, points: Floats32, prototypes: Floats32, steps: Floats) -> Ints:
        """Return the index of the prototype that the agent holds at each point of a drive.

        `points` is (views, directions), and `prototypes` is (words, directions). `steps` has the
        metres from each view's predecessor, and infinity where a drive starts.
        """
        metres, margin = self.lasting
        fading = np.exp(-steps / metres)
        chosen = np.empty(len(points), np.int64)
        beliefs, odds = np.zeros((2, len(prototypes)))
        _choose_with_hysteresis(points, prototypes.T.copy(), fading, margin, beliefs, odds, chosen)
        return chosen


@kernel(fastmath={"reassoc", "contract"})
def _choose_with_hysteresis(
    points: Floats32, prototypes: Floats32, fading: Floats, margin: float,
    beliefs: Floats, odds: Floats, chosen: Ints,
) -> None:  # fmt: skip
    """Write to `chosen` the index of the prototype that is held at each view.

    `points` is (views, directions), and `prototypes` is (directions, words). `fading` has, for each
    view, the share of the earlier beliefs that is kept. `margin` is the lead in belief that a new
    word needs. `beliefs`, which starts at 0, and `odds` are (words,) scratch arrays.
    """
    count, held = prototypes.shape[1], 0
    for view in range(len(points)):
        # The odds of each word, from this view alone.
        for word in range(count):
            odds[word] = 0
        for direction in range(points.shape[1]):
            for word in range(count):
                gap = points[view, direction] - prototypes[direction, word]
                odds[word] += gap * gap
        least, total = np.inf, 0.0
        for word in range(count):
            least = min(least, odds[word])
        for word in range(count):
            odds[word] = (
                math.exp((least - odds[word]) / 2)
                if odds[word] - least < MAX_EXCESS_SQUARE
                else 0.0
            )
            total += odds[word]
        # Fade them into the beliefs, and change the word if another leads.
        best = 0
        for word in range(count):
            beliefs[word] = odds[word] / total + fading[view] * (beliefs[word] - odds[word] / total)
            best = word if beliefs[word] > beliefs[best] else best
        if not fading[view] or beliefs[best] > beliefs[held] + margin:
            held = best
        chosen[view] = held
