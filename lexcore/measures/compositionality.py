"""Three measures of whether the parts of utterances stand for the attributes of objects.

Each takes one utterance for each object, and the object's attributes, which are categories.

topsim   Topographic similarity: Spearman's correlation, over pairs of objects, between the number
         of attributes that differ and the utterances' edit distance divided by their mean length.
posdis   Positional disentanglement: the mean over the positions that vary of

             gap(s) = (I(s; a1) - I(s; a2)) / H(s)

         where s is the word in that position, or a blank, and a1 and a2 are the two attributes
         with which it shares most information.
bosdis   Bag-of-symbols disentanglement: the mean gap where s is how often one word occurs.

The definitions are those of the EGG toolkit (egg/zoo/compo_vs_generalization/intervention.py).
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexcore._utils.arrays import Floats, Ints
from lexcore.errors import LexcoreError
from lexcore.measures.information import coded

BLANK = -1
MAX_PAIRS = 500_000  # All those of 1,000 objects. Of more, so many are drawn at random.


class Compositionality(NamedTuple):
    """The three measures. One that is undefined is NaN, as when all utterances are the same."""

    topsim: float
    posdis: float
    bosdis: float


def compositionality(
    attributes: ArrayLike, utterances: Iterable[str | Sequence[object]]
) -> Compositionality:
    """Topographic similarity, and positional and bag-of-symbols disentanglement, of a language.

    Parameters
    ----------
    attributes : DataFrame or array_like of shape (objects, attributes)
        Each column holds categories, as numbers or as text.
    utterances : one for each object
        Text with spaces between the words, or a sequence of symbols. It may be empty.

    Returns
    -------
    Compositionality
        `topsim`, `posdis` and `bosdis`. Each is 1 for a language with a word for each value, said
        in a fixed order. The last two need at least two attributes.

    Examples
    --------
    >>> objects = [["red", "box"], ["red", "ball"], ["blue", "box"], ["blue", "ball"]]
    >>> lexcore.compositionality(objects, ["ba di", "ba lu", "mo di", "mo lu"])
    Compositionality(topsim=1.0, posdis=1.0, bosdis=1.0)
    """
    table = np.asarray(attributes, object)
    said = [each.split() if isinstance(each, str) else each for each in utterances]
    if not all(isinstance(each, Iterable) for each in said):
        raise LexcoreError("each utterance must be text or a sequence of symbols")
    if table.ndim != 2 or not table.size or len(table) != len(said):
        raise LexcoreError(
            f"give objects × attributes and an utterance for each object, not shape {table.shape} "
            f"and {len(said)} utterances"
        )
    codes = np.column_stack([coded(column.astype(str))[0] for column in table.T])
    return compositionality_of(codes, padded(said))


def padded(utterances: Sequence[Sequence[object]]) -> Ints:
    """Return the `utterances`, each a sequence of words, as an (utterances, longest) array.

    Words are numbered from 0 as they first appear, and short utterances are padded with `BLANK`.
    """
    numbers: dict[object, int] = {}
    words = np.full((len(utterances), max(map(len, utterances))), BLANK)
    for row, utterance in zip(words, utterances, strict=True):
        row[: len(utterance)] = [numbers.setdefault(word, len(numbers)) for word in utterance]
    return words


def compositionality_of(attributes: Ints, words: Ints, pairs: int = MAX_PAIRS) -> Compositionality:
    """Compute the three measures from (objects, attributes) categories that are numbered from 0.

    `words` has the utterances as `padded` gives them. Topsim compares at most `pairs` pairs of
    objects.
    """
    objects, positions = np.nonzero(words != BLANK)
    said = words[objects, positions]
    posdis = _mean_gap(attributes, objects, positions, said)
    occurrences, counts = np.unique(said * len(words) + objects, return_counts=True)
    counted_words, holders = np.divmod(occurrences, len(words))
    bosdis = _mean_gap(attributes, holders, counted_words, counts)
    return Compositionality(_topsim(attributes, words, pairs), posdis, bosdis)


def _topsim(attributes: Ints, words: Ints, most_pairs: int) -> float:
    """Return the topographic similarity, over all pairs of objects or `most_pairs` random ones.

    `attributes` is (objects, attributes), and `words` is (objects, positions), padded with BLANK.
    """
    objects = len(words)
    if objects * (objects - 1) // 2 <= most_pairs:
        one, other = np.triu_indices(objects, 1)
    else:
        random = np.random.default_rng(0)
        one = random.integers(objects, size=most_pairs)
        other = (one + random.integers(1, objects, most_pairs)) % objects
    differing = np.zeros(len(one), np.int64)
    for attribute in attributes.T:
        differing += attribute[one] != attribute[other]
    lengths = (words != BLANK).sum(axis=1)
    mean_lengths = (lengths[one] + lengths[other]) / 2
    edits = _edit_distances(words[one], words[other])
    return _spearman(differing, edits / np.maximum(mean_lengths, 0.5))


def _edit_distances(first: Ints, second: Ints) -> Ints:
    """Return Levenshtein's distance, in words, between the same rows of `first` and `second`.

    Both are (pairs, longest) arrays of word numbers, padded with `BLANK`, and the result is
    (pairs,). All pairs go through the usual table together. `costs[j]` holds each pair's edits from
    the words of `first` so far to the first j words of `second`.
    """
    pairs, longest = first.shape
    costs = np.repeat(np.arange(longest + 1, dtype=np.int32)[:, np.newaxis], pairs, axis=1)
    for word in first.T:
        extended = costs + 1
        for j in range(1, longest + 1):
            substitution = costs[j - 1] + (word != second[:, j - 1])
            extended[j] = np.minimum(np.minimum(extended[j], extended[j - 1] + 1), substitution)
        costs = np.where(word == BLANK, costs, extended)
    return np.asarray(costs[(second != BLANK).sum(axis=1), np.arange(pairs)], np.int64)


def _spearman(x: Ints, y: Floats) -> float:
    """Return Spearman's rank correlation of `x` and `y`, or NaN if either is constant.

    SciPy's would add half a second of imports to every run.
    """
    x_ranks, y_ranks = _centred_ranks(x), _centred_ranks(y)
    spread = math.sqrt((x_ranks**2).sum() * (y_ranks**2).sum())
    return float((x_ranks * y_ranks).sum() / spread) if spread else math.nan


def _centred_ranks(values: Ints | Floats) -> Floats:
    """Return each value's rank less the mean rank. Equal values share the mean of their ranks."""
    codes, counts = coded(values)
    return np.asarray((np.cumsum(counts) - counts / 2 - len(values) / 2)[codes])


def _mean_gap(attributes: Ints, objects: Ints, slots: Ints, symbols: Ints) -> float:
    """The mean information gap of the slots that vary. A slot is a position, or a word's count.

    The last three arrays list what is not blank: `objects[i]` has `symbols[i]` in `slots[i]`. So
    the work grows with the words that were said, and not with objects × vocabulary.

    `attributes` has shape (objects, attributes), with categories numbered from 0. The result is
    from 0 to 1, or NaN with fewer than two attributes or if no slot varies.
    """
    total = len(attributes)
    if attributes.shape[1] < 2 or not len(objects):
        return math.nan
    # A filling is one symbol in one slot.
    fillings, _ = coded(slots * (symbols.max() + 1) + symbols)
    slot_of = np.zeros(fillings.max() + 1, np.int64)
    slot_of[fillings] = slots

    def entropies_with(attribute: Ints) -> Floats:
        """Return, for each slot, the joint entropy in bits of its symbol and an attribute.

        `attribute`, (objects,), has each object's category. A blank counts as a symbol.
        """
        blank = np.bincount(attribute) - _crosstab(slots, attribute, objects)
        filled = _crosstab(fillings, attribute, objects)
        return np.asarray(
            _entropy_terms(blank, total) + np.bincount(slot_of, _entropy_terms(filled, total))
        )

    entropies = entropies_with(np.zeros(total, np.int64))
    information = np.array(
        [
            entropies + _entropy_terms(np.bincount(attribute), total) - entropies_with(attribute)
            for attribute in attributes.T
        ]
    )
    second, best = np.sort(information, axis=0)[-2:]
    varying = entropies > 0
    gaps = (best - second)[varying] / entropies[varying]
    return min(float(gaps.mean()), 1.0) if len(gaps) else math.nan


def _crosstab(labels: Ints, attribute: Ints, objects: Ints) -> Ints:
    """Count how often each label goes with each value of an attribute, as (labels, values).

    `labels[i]` belongs to object `objects[i]`, and `attribute` has each object's value.
    """
    rows, columns = labels.max() + 1, attribute.max() + 1
    cells = labels * columns + attribute[objects]
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)


def _entropy_terms(counts: Ints, total: int) -> Floats:
    """Return -sum p log2 p in bits along the last axis, where p is `counts` over `total`."""
    return np.asarray((counts * np.log2(total / np.maximum(counts, 1))).sum(axis=-1) / total)
