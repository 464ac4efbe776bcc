"""How rival words for one meaning fare in the course of a run.

A `Log` is of one stretch of games. Its `records` are a structured array with a row for each sampled
game, in which meanings and words are integers.
"""

import math
from collections.abc import Sequence

import numpy as np

from lexcore._utils.arrays import Array, Floats, Quantity
from lexcore.games.log import Log
from lexcore.games.worlds import NONE

MAX_RIVAL_WORDS = 12


def competition(logs: Sequence[Log]) -> dict[str, Quantity]:
    """Return how the rival words for the most contested meaning fare over the course of a run.

    `logs` are the run's stretches of games, in order. Of the ten commonest meanings, the most
    contested is the one that was most often said by other words than its commonest.

    The result has three arrays: that meaning's number, its commonest words, and each word's share
    of the meaning's uses in each stretch, of shape (logs, words). It is empty if no game had a
    single word for a single meaning.
    """
    said = [_single_words(log.records) for log in logs]
    everything = np.concatenate(said, axis=1)
    if not everything.size:
        return {}
    meanings, counts = np.unique(everything[0], return_counts=True)

    def contested(meaning: int) -> int:
        """Return the number of games in which `meaning` was not said by its commonest word."""
        uses = np.unique(_words_for(meaning, everything), return_counts=True)[1]
        return int(uses.sum() - uses.max())

    commonest_meanings = meanings[np.argsort(-counts, kind="stable")[:10]]
    meaning = max(commonest_meanings, key=contested)
    words, uses = np.unique(_words_for(meaning, everything), return_counts=True)
    words = words[np.argsort(-uses, kind="stable")[:MAX_RIVAL_WORDS]]
    shares = [_shares(words, _words_for(meaning, pairs)) for pairs in said]
    return {
        "competition/meaning": Quantity(np.array([meaning]), "1"),
        "competition/words": Quantity(words, "1"),
        "competition/shares": Quantity(np.array(shares), "1"),
    }


def _single_words(records: Array) -> Array:
    """Return the meaning (row 0) and the word (row 1) of each one-word game: shape (2, games).

    `records` has a row for each game. Those with several words, or without a meaning, are left out.
    """
    single = (records["length"] == 1) & (records["meaning"] > NONE)
    return np.array([records["meaning"][single], records["expression"][single]])


def _words_for(meaning: int, pairs: Array) -> Array:
    """The words that were said for a meaning, among `pairs` as `_single_words` gives them."""
    return np.asarray(pairs[1][pairs[0] == meaning])


def _shares(words: Array, said: Array) -> Floats:
    """The share that each of the `words` has among those `said`, or NaN if none was said."""
    return np.asarray((words[:, np.newaxis] == said).sum(axis=1) / (len(said) or math.nan))
