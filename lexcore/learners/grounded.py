"""The grounded learner: two agents agree on axes that both can sense, and cut them into words.

An *axis* is a weighted sum of an agent's features. It has a high *signal-to-noise ratio* if it
differs much between places, and little between nearby views. The agents fit their axes by
alternating regression, which approaches a regularised canonical correlation analysis:

1. The agent with the smaller view takes its axes of highest signal-to-noise ratio, and says them.
2. Canonical turns: the hearer answers with the low-noise axes of its own that best explain those
   heard. What only one agent senses cannot come back, so it fades. The axes are then weighted by
   how well they were explained.
3. Copying turns: the hearer copies the axes heard as closely as it can, by ridge regression.
4. One agent cuts its axes into words by k-means, and names the views. The other takes its own mean
   for each word.

Only words pass: a message is one symbol for each training view. To say an axis, the agents need a
convention that they are born with: while they learn, symbol n means the n-th of equal steps along
it. `learners.axes` has each agent's mathematics.

An `Experience` is what one agent learns from: its `views`, of shape (views, features), each of
which is what it sensed at one moment, and a `split` that lists those to train on. An `AxisLearner`
is one agent while it learns, and `symbols` is the number of words that it may use. A `channel` is a
function from the symbols said to those heard. A `seed` decides all that is random, and a `watcher`
is a function that is told (task, done, total) as the work goes on.
"""

import math

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Floats32, Ints, Quantity
from lexcore._utils.progress import Watcher
from lexcore.learners.axes import AxisLearner, untrained_pair
from lexcore.learners.base import AgentPair, Channel, Experience, faithful
from lexcore.learners.kmeans import group_means, nearest_centres
from lexcore.learners.settings import LearnerSettings

CANONICAL_TURNS = 2
COPYING_TURNS = 4
"""Both are even, so that the agent who senses more copies the other's axes, and not the reverse."""
RANGE_SIGMAS = 4.0
"""Standard deviations, on each side of an axis's mean, that the symbols cover."""


def fit(
    a: Experience,
    b: Experience,
    settings: LearnerSettings,
    seed: SeedSequence,
    watcher: Watcher | None = None,
) -> AgentPair:
    """Train two agents by the grounded method, on their own experiences `a` and `b`.

    They may use `settings.symbols` words. Returns both trained agents, and the learning curve
    "disagreement": the share of the training views on which they differ after each turn.
    """
    first, second = untrained_pair(a, b, seed)
    disagreement = converse(first, second, settings.symbols, watcher=watcher)
    curve = Quantity(disagreement, "share of the training views, by turn")
    return AgentPair(first.trained(), second.trained(), {"disagreement": curve})


def converse(
    a: AxisLearner,
    b: AxisLearner,
    symbols: int,
    channel: Channel = faithful,
    watcher: Watcher | None = None,
) -> Floats:
    """Run the module's four steps between agents `a` and `b`, which are changed in place.

    Both end with up to `symbols` words. All that passes between them goes through `channel`.
    Returns a learning curve, which no agent sees: after each turn, the share of the training views
    that the agent who does not coin the words would have misnamed.
    """
    coiner, other = (a, b) if a.inputs < b.inputs else (b, a)
    coiner.choose_axes(math.ceil(math.log2(symbols)) + 1)  # One for each bit, and a spare.
    speaker, hearer = coiner, other
    history = []
    for turn, _ in progress.slices("turns", CANONICAL_TURNS + COPYING_TURNS, 1, watcher):
        if turn == CANONICAL_TURNS:
            speaker.weigh_by_explained_variance()
        heard = [channel(as_symbols(axis, symbols)) for axis in speaker.points.T]
        targets = as_values(np.column_stack(heard), symbols)
        if turn < CANONICAL_TURNS:
            hearer.fit_canonical_axes(targets)
        else:
            hearer.fit_ridge(targets)
        history.append(other.points)
        speaker, hearer = hearer, speaker
    said = coiner.coin(symbols)
    other.adopt(channel(said))
    return np.array([_misnamed_share(points, said) for points in history])


def as_symbols(values: Floats32, symbols: int) -> Ints:
    """Quantise the (views,) `values` of one axis, and return a symbol for each view.

    The values are in standard deviations. The range of ±`RANGE_SIGMAS` is cut into `symbols` equal
    steps, which are numbered from 0. Each rounding error is carried into the next view, as in error
    diffusion. So the errors cancel, and the hearer's regression recovers differences that are far
    smaller than a step.
    """
    levels = (values.astype(np.float64) + RANGE_SIGMAS) / (2 * RANGE_SIGMAS) * symbols - 0.5
    totals = np.floor(np.cumsum(levels.clip(0, symbols - 1)) + 0.5).astype(np.int64)
    return np.asarray(np.diff(totals, prepend=0).clip(0, symbols - 1))


def as_values(heard: Ints, symbols: int) -> Floats32:
    """Turn an array of symbols, `heard`, back into values in standard deviations.

    This undoes `as_symbols`: each of the `symbols` steps stands for the value at its middle.
    """
    return np.asarray((heard + 0.5) / symbols * 2 * RANGE_SIGMAS - RANGE_SIGMAS, np.float32)


def _misnamed_share(points: Floats32, said: Ints) -> float:
    """Return the share of `points` that lie nearer to another word's mean than to their own's.

    `points` is (views, axes), and `said` has the word of each view.
    """
    words, means = group_means(points, said)
    return float(np.mean(words[nearest_centres(points, means)] != said))
