"""Reading agents with continuous concepts, whose words have a weighted value on every channel.

A Gaussian word has a mean, a deviation and a weight on each channel. A prototype is a unit vector
with two coordinates (a, b) on each channel. Its agent maps each channel's values onto a circle,
called the ring, by their running mean and spread (mean absolute deviation). So the word's weight is
a² + b², and its value is mean + reach × spread × tan(atan2(a, b) / 2).

The compiled games, in `ext/lexcore/_ext/continuous/`, store these tables:

words       agent, word, uses, successes, the agent's clock at the last use
gaussians   agent, score in millionths, and for each channel: count, mean, sum of squares, counter
vectors     agent, each channel's first coordinate, each channel's second
scales      agent, usual margin, games behind it, share of failures; counts, means and spreads
trust       agent, partner, the trust in each channel
evidence    agent, a word's mean gradient and its covariances, each laid out as in `vectors`

`gaussians`, `vectors` and `evidence` have a row for each row of `words`.

A `state` is a population as a dict of arrays, which has these tables by name, and an `agent` is a
number from 0. A channel is one thing that agents sense, with values from 0 to 1. A `Meaning` has a
`Trait` for each channel: its number, value, weight and extent. The extent says whether the word
means "about" that value, or the "low", "high" or "extreme" ones. An `Association` is a word with
its meaning, its score from 0 to 1, its uses and its successes.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lexcore._ext.continuous import phrases, prototypes
from lexcore._ext.continuous.gaussian import Gaussians
from lexcore._ext.dialogue import Dialogue
from lexcore._utils.arrays import Array, Floats
from lexcore.games.concepts.kind import (
    FULL_SCORE,
    NOTHING_SAID,
    Association,
    Kind,
    State,
    no_rows,
    rows_of,
)
from lexcore.games.features import Extent, Meaning, Trait, spell


class DescriptionConfig(NamedTuple):
    """How a concept is put into words. Angles are measured round a ring, from the mean."""

    min_weight_share: float = 0.001  # A channel with no more of the weight is left out.
    high_or_low_radians: float = math.radians(80)  # Beyond this, a word means one end of the range.
    extreme_radians: float = math.radians(150)  # Beyond this, it means both ends.


DESCRIPTION = DescriptionConfig()


def _traits(values: Floats, weights: Floats, extents: Iterable[Extent]) -> Meaning:
    """Return a meaning with a `Trait` for each channel, the one with the most weight first.

    `values` (0 to 1), `weights` and `extents` have an entry for each channel. The weights are
    scaled to a sum of 1, and channels with next to no weight are left out.
    """
    shares = (weights / (weights.sum() or 1)).tolist()
    traits = map(Trait, range(len(shares)), values.tolist(), shares, extents)
    kept = [trait for trait in traits if trait.weight > DESCRIPTION.min_weight_share]
    return tuple(sorted(kept, key=lambda trait: -trait.weight))


def _prototype(reach: float, cells: Sequence[float] | Array) -> Meaning:
    """The meaning of a prototype, from `cells` that flatten an array of shape (4, channels).

    Its rows are the word's two coordinates on each channel's ring, and its agent's means and
    spreads. On a ring, the angle stands for a value and the squared length for a weight. `reach` is
    the number of spreads from a channel's mean to a quarter of the way round.
    """
    first, second, means, spreads = np.array(cells, float).reshape(4, -1)
    angles = np.arctan2(first, second)
    values = means + reach * spreads * np.tan(angles / 2)
    extents = map(_extent, angles.tolist(), values.tolist())
    return _traits(values.clip(0, 1), first**2 + second**2, extents)


def _extent(angle: float, value: float) -> Extent:
    """Return whether a prototype means "about" its value on a channel, or an end of the range.

    `angle` is the prototype's place on the channel's ring, in radians from the mean, and is
    positive above it. `value` is the same place on the channel's scale, and may lie outside 0 to 1.
    The two ends of the range meet opposite the mean, so a word there means "extreme".
    """
    if abs(angle) > DESCRIPTION.extreme_radians:
        return "extreme"
    if abs(angle) > DESCRIPTION.high_or_low_radians or not 0 <= value <= 1:
        return "high" if angle > 0 else "low"
    return "about"


def _prototype_lexicon(reach: float, state: State, agent: int | None) -> list[Association]:
    """Return the associations of one `agent` with prototypes or, given None, of all agents.

    A word's score is (successes + 1) / (uses + 2), over the games in which its agent heard it.
    `reach` is the number of spreads from a channel's mean to a quarter of the way round its ring.
    """
    channels = state["world"].shape[1]
    scales = {int(row[0]): row[-2 * channels :] for row in rows_of(state, "scales", agent)}
    words, vectors = rows_of(state, "words", agent).tolist(), rows_of(state, "vectors", agent)
    return [
        Association(
            spell(word),
            _prototype(reach, np.append(vector[1:], scales[owner])),
            (successes + 1) / (uses + 2),
            uses,
            successes,
        )
        for (owner, word, uses, successes, _), vector in zip(words, vectors, strict=True)
    ]


def _prototype_weights(state: State) -> Floats:
    """Each word's weight on each channel, of shape (rows of `words`, channels)."""
    first, second = np.split(state["vectors"][:, 1:], 2, axis=1)
    return np.asarray(first**2 + second**2)


def _sigmoid_weights(senses: Floats) -> Floats:
    """Return each channel's weight in Gaussian words: sigmoid(counter / 2), or 0 if never seen.

    `senses` has shape (..., channels × 4), with the count, mean, sum of squares and counter of each
    channel in turn. The result has shape (..., channels).
    """
    counts, counters = senses[..., 0::4], senses[..., 3::4]
    return np.where(counts > 0, (1 + np.tanh(counters / 4)) / 2, 0)


def _gaussian(cells: Sequence[float] | Array) -> Meaning:
    """The meaning of a Gaussian word, whose traits have the channels' means as their values.

    `cells` is flat, with four numbers for each channel in turn: the count, the mean, the sum of
    squares, and the counter that gives the channel's weight.
    """
    senses = np.array(cells, float)
    extents: list[Extent] = ["about"] * (len(senses) // 4)
    return _traits(senses[1::4], _sigmoid_weights(senses), extents)


def _gaussian_lexicon(state: State, agent: int | None) -> list[Association]:
    """The words of one agent with Gaussian concepts or, given None, of all."""
    words, senses = rows_of(state, "words", agent).tolist(), rows_of(state, "gaussians", agent)
    return [
        Association(spell(word), _gaussian(sense[2:]), float(sense[1]) / FULL_SCORE, uses, wins)
        for (_, word, uses, wins, _), sense in zip(words, senses, strict=True)
    ]


def _census(weights_of: Callable[[State], Floats]) -> Callable[[State], dict[str, float]]:
    """Return the function that measures `channels_per_word` for one kind of concept.

    `weights_of` takes a state, and gives each word's weights, of shape (words, channels).
    """

    def census(state: State) -> dict[str, float]:
        """Return the effective number of channels in a word, averaged over words by their uses.

        For weights w it is (Σw)² / Σw², so n equal weights count as n. It is NaN before any use.
        """
        weights, uses = weights_of(state), state["words"][:, 2]
        channels = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1).clip(1e-30)
        return {"channels_per_word": float((channels * uses).sum() / (uses.sum() or math.nan))}

    return census


def _prototype_tables(channels: int) -> dict[str, Array]:
    """Return the tables of agents with prototypes on so many `channels`, without any rows."""
    senses = no_rows(np.float32, vectors=1 + 2 * channels)
    agents = no_rows(np.float32, scales=4 + 3 * channels, trust=2 + channels)
    return no_rows(words=5) | senses | agents


PROTOTYPES = Kind(
    lambda settings, state: Dialogue(settings, state, prototypes.Prototypes(settings, state)),
    _prototype_tables,
    NOTHING_SAID,
    partial(_prototype_lexicon, prototypes.REACH),
    _census(_prototype_weights),
    partial(_prototype, prototypes.REACH),
)
PHRASES = Kind(
    lambda settings, state: Dialogue(settings, state, phrases.Phrases(settings, state)),
    lambda channels: _prototype_tables(channels) | no_rows(np.float32, evidence=1 + 4 * channels),
    NOTHING_SAID,
    partial(_prototype_lexicon, phrases.REACH),
    _census(_prototype_weights),
    partial(_prototype, phrases.REACH),
)
"""Prototypes that say several words at once."""
GAUSSIAN = Kind(
    lambda settings, state: Dialogue(settings, state, Gaussians(settings, state)),
    lambda channels: no_rows(words=5) | no_rows(np.float64, gaussians=2 + 4 * channels),
    NOTHING_SAID,
    _gaussian_lexicon,
    _census(lambda state: _sigmoid_weights(state["gaussians"][:, 2:])),
    _gaussian,
)
