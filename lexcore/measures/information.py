"""Entropy and mutual information of labels, in bits.

    H(X) = -sum p(x) log2 p(x)        H(X;Y) = H(X) + H(Y) - H(X,Y)

These are plug-in estimates, which are biased upward, so each mutual information comes with its
chance level: the same figure with one side shuffled. Labels that come in runs are rotated instead,
since a shuffle would break up the runs, and flatter words that last.

`labels` are a sequence with a number or a text for each sample, such as the word for each view.
Only which of them are equal matters.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexcore._utils.arrays import Array, Ints
from lexcore.errors import LexcoreError

ROTATIONS = 32
"""The most rotations over which a chance level is averaged."""
LABELS_ROTATED = 2**21
"""A long sequence gets fewer rotations, so that about this many labels are counted in all."""


class Information(NamedTuple):
    """A mutual information and its chance level, both in bits."""

    bits: float
    chance: float

    @property
    def above_chance(self) -> float:
        """The bits by which the information exceeds its chance level."""
        return self.bits - self.chance


def entropy(labels: ArrayLike) -> float:
    """The entropy of a sequence of labels, in bits.

    Parameters
    ----------
    labels : array_like, shape (samples,)
        All numbers or all text.

    Returns
    -------
    float

    Examples
    --------
    >>> lexcore.entropy(["wall", "door", "wall", "door"])
    1.0
    """
    return entropy_of_counts(counted(labels))


def entropy_of_counts(counts: Array) -> float:
    """Return the entropy in bits of the distribution in which label n occurs `counts[n]` times."""
    shares = counts[counts > 0] / counts.sum()
    return float(abs((shares * np.log2(shares)).sum()))


def mutual_information(a: ArrayLike, b: ArrayLike, ordered: bool = False) -> Information:
    """What two sequences of labels tell about each other, beside what chance alone would give.

    Parameters
    ----------
    a, b : array_like, shape (samples,)
        Each all numbers or all text.
    ordered : bool
        Neighbours are alike, as along a drive. `chance` is then the mean over rotations of one
        sequence by 10% to 90% of its length.

    Returns
    -------
    Information
        In bits: `bits` is H(A;B), `chance` its exact mean over all shuffles of one sequence, and
        `above_chance` their difference.

    Examples
    --------
    >>> told = lexcore.mutual_information(["wall", "door"] * 10, [3, 7] * 10)
    >>> told.bits, round(told.chance, 2)
    (1.0, 0.04)
    """
    (codes_a, counts_a), (codes_b, counts_b) = coded(a), coded(b)
    if len(codes_a) != len(codes_b) or not len(codes_a):
        raise LexcoreError(
            f"give two equally long sequences of labels, not {len(codes_a)} and {len(codes_b)}"
        )
    joint = entropy(codes_a * len(counts_b) + codes_b)
    bits = entropy_of_counts(counts_a) + entropy_of_counts(counts_b) - joint
    if ordered:
        chance = bits + joint - _rotated_entropy(codes_a * len(counts_b), codes_b)
    else:
        chance = chance_information(counts_a, counts_b)
    return Information(max(bits, 0.0), max(chance, 0.0))


def _rotated_entropy(a: Ints, b: Ints) -> float:
    """Return the mean joint entropy in bits of two sequences of labels, over rotations of `b`.

    `a` is already multiplied by the number of b's labels, so that a + b identifies a pair.
    """
    count = min(max(LABELS_ROTATED // len(a), 4), ROTATIONS)
    # Uneven steps, so that no period of the labels can hide between them.
    shifts = len(a) * (0.1 + 0.8 * (np.arange(count) * math.sqrt(2) % 1))
    # Each rotation gets labels of its own, so that all are counted at once.
    twice = np.tile(b, 2)
    width = a.max() + b.max() + 1
    starts = np.ceil(shifts).astype(int)
    joint = [a + twice[start : start + len(a)] + n * width for n, start in enumerate(starts)]
    return entropy(np.concatenate(joint)) - math.log2(count)


def coded(labels: ArrayLike) -> tuple[Ints, Ints]:
    """Number the distinct `labels` from 0, in sorted order, and return the numbers and counts.

    The first array has the number of each sample's label, and the second says how often each number
    occurs. Labels that are not one sequence of numbers or of text are refused.
    """
    if np.ndim(labels) != 1:
        raise LexcoreError(f"give a sequence of labels, not an array of shape {np.shape(labels)}")
    if isinstance(labels, np.ndarray) and _countable(labels):
        counts = np.bincount(labels)
        used = counts > 0
        return used.cumsum()[labels] - 1, counts[used]
    try:
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    except TypeError:
        raise LexcoreError("labels must be all numbers or all text, with none missing") from None
    return codes, counts


def counted(labels: ArrayLike) -> Ints:
    """Return how often each distinct label occurs. On whole numbers it is faster than `coded`."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "i" and labels.ndim == 1:
        if not _countable(labels):
            return np.unique(labels, return_counts=True)[1]
        counts = np.bincount(labels)
        return counts[counts > 0]
    return coded(labels)[1]


def _countable(labels: Array) -> bool:
    """Return whether `labels` are small whole numbers from 0, which `np.bincount` can count."""
    whole = labels.dtype.kind == "i" and len(labels) > 0
    return bool(whole and labels.min() >= 0 and labels.max() < 8 * len(labels))


def chance_information(counts_a: Ints, counts_b: Ints) -> float:
    """Return the expected mutual information in bits of two sequences, if one is shuffled.

    `counts_a` and `counts_b` say how often each label occurs in each. The mean is exact: over all
    shuffles, each joint count has a hypergeometric distribution.
    """
    total = int(counts_a.sum())
    log_factorial = np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, total + 1)))])

    def log_choose(n: Ints | int, k: Ints | int) -> Array:
        """Return the natural logarithm of the binomial coefficient, n choose k."""
        return np.asarray(log_factorial[n] - log_factorial[k] - log_factorial[n - k])

    # Labels that are equally frequent contribute equally, and a large lexicon has many such.
    (sizes_a, repeats_a), (sizes_b, repeats_b) = _by_size(counts_a), _by_size(counts_b)
    a, b = np.repeat(sizes_a, len(sizes_b)), np.tile(sizes_b, len(sizes_a))
    mean = a * b / total
    reach = 8 * np.sqrt(mean) + 12  # Joint counts further from their mean add less than 1e-12.
    lowest = np.maximum(np.maximum(a + b - total, 1), mean - reach).astype(np.int64)
    spans = np.minimum(np.minimum(a, b), mean + reach).astype(np.int64) - lowest + 1
    # List each joint count that each pair of sizes can have, and weigh it by its probability.
    cell = np.repeat(np.arange(len(a)), spans)
    joint = lowest[cell] + np.arange(len(cell)) - (np.cumsum(spans) - spans)[cell]
    a, b = a[cell], b[cell]
    probability = np.exp(
        log_choose(a, joint) + log_choose(total - a, b - joint) - log_choose(total, b)
    )
    repeats = np.outer(repeats_a, repeats_b).ravel()[cell]
    bits = np.sum(repeats * probability * joint * np.log2(joint / mean[cell])) / total
    return max(float(bits), 0.0)


def _by_size(counts: Ints) -> tuple[Ints, Ints]:
    """Return the distinct values in `counts`, other than zero, and how many labels have each."""
    repeats = np.bincount(counts)
    sizes = repeats[1:].nonzero()[0] + 1
    return sizes, repeats[sizes]
