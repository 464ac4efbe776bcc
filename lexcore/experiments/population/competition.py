"""How rival words for one meaning fare in the course of a run."""

import math
from collections.abc import Sequence

import numpy as np

from lexcore._utils.arrays import Array, Floats, Quantity
from lexcore.games.log import Log
from lexcore.games.worlds import NONE

RIVALS = 12


def competition(logs: Sequence[Log]) -> dict[str, Quantity]:
    """For the meaning that was most fought over, the share of each word at each point."""
    said = [log.records[log.records["length"] == 1] for log in logs]
    said = [records[records["meaning"] > NONE] for records in said]
    everything = np.concatenate(said)
    if not len(everything):
        return {}
    meanings, counts = np.unique(everything["meaning"], return_counts=True)

    def contested(meaning: int) -> int:
        uses = _word_counts(everything, meaning)[1]
        return int(uses.sum() - uses.max())

    meaning = max(meanings[np.argsort(-counts, kind="stable")[:10]], key=contested)
    words, uses = _word_counts(everything, meaning)
    words = words[np.argsort(-uses, kind="stable")[:RIVALS]]
    return {
        "competition/meaning": Quantity(np.array([meaning]), "1"),
        "competition/words": Quantity(words, "1"),
        "competition/shares": Quantity(np.array([_shares(r, meaning, words) for r in said]), "1"),
    }


def _word_counts(records: Array, meaning: int) -> tuple[Array, Array]:
    return np.unique(records["expression"][records["meaning"] == meaning], return_counts=True)


def _shares(records: Array, meaning: int, words: Array) -> Floats:
    said = records["expression"][records["meaning"] == meaning]
    return np.asarray((said[:, np.newaxis] == words).sum(axis=0) / (len(said) or math.nan))
