"""Quantile binning: the control that never talks, but knows where the range sensors point.

Each agent cuts its distances to the left, to the right and ahead at its own quantiles. A word is
the number of the cell in that grid: with 20 symbols, one of 3 × 3 × 2.

An `Experience` is what one agent learns from: its `views`, of shape (views, features), each of
which is what it sensed at one moment, and a `split` that lists those to train on. Here a view has a
feature for each sector of directions, and `bearings` has each sector's radians to the left of
ahead.
"""

import math

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.learners.base import Agent, AgentPair, Experience
from lexcore.learners.settings import LearnerSettings
from lexcore.motion.poses import wrap
from lexcore.perception.projection import Projection

DIRECTIONS_RADIANS = np.radians([40, -40, 0])
"""Left, right and ahead. Of the angles tried, these gave the rule the most bits."""
SPREAD_RADIANS = math.radians(6)
"""A direction is the mean of its nearest sector and of those that lie up to this much further."""


def fit(
    a: Experience,
    b: Experience,
    settings: LearnerSettings,
    seed: SeedSequence,
    watcher: Watcher | None = None,
) -> AgentPair:
    """Return agents `a` and `b` with bins from their own views, and no learning curves.

    There are at most `settings.symbols` cells. `seed` and `watcher` are there because every learner
    takes them, and are not used. Views without bearings are refused.
    """
    counts = bin_counts(settings.symbols)
    return AgentPair(_binned_agent(a, counts), _binned_agent(b, counts), {})


def bin_counts(symbols: int) -> list[int]:
    """Return how many bins each direction gets, so that the grid has at most `symbols` cells.

    The directions gain one bin in turn, for as long as there is a symbol for each cell.
    """
    counts = [1] * len(DIRECTIONS_RADIANS)
    while True:
        more = counts.copy()
        more[counts.index(min(counts))] += 1
        if math.prod(more) > symbols:
            return counts
        counts = more


def _binned_agent(own: Experience, counts: list[int]) -> Agent:
    """Make an agent that cuts direction d into `counts[d]` bins, at quantiles of its own views.

    `own` holds its views and their bearings, and `counts` has a number for left, right and ahead.
    The agent has a category and a word for each cell of that grid. Views without bearings are
    refused.
    """
    if not len(own.bearings):
        raise LexcoreError(
            "bins needs sectors views, and so range sensors whose directions both agents know"
        )
    # Project a view onto the mean of the sectors that point in each direction.
    apart = np.abs(wrap(np.subtract.outer(own.bearings, DIRECTIONS_RADIANS)))
    within = apart <= apart.min(axis=0) + SPREAD_RADIANS
    means = (within / within.sum(axis=0)).astype(np.float32)
    projection = Projection(np.zeros(len(means), np.float32), means)

    nearness = projection(own.views[own.split.categories])
    borders = np.full((len(counts), max(counts)), np.inf, np.float32)
    for direction, count in enumerate(counts):
        shares = np.arange(1, count) / count
        borders[direction, : count - 1] = np.quantile(nearness[:, direction], shares)
    cells = np.array(list(np.ndindex(*counts)), np.float32)
    return Agent(projection, cells, np.arange(len(cells)), borders=borders)
