"""topsim, posdis and bosdis, on languages whose figures are known and against plain versions."""

import math
from collections import Counter
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from lexcore.errors import LexcoreError
from lexcore.measures.compositionality import compositionality, compositionality_of, padded
from lexcore.measures.information import entropy, mutual_information

CUBE = list(product(range(4), repeat=3))


@pytest.mark.parametrize(
    ("say", "expected"),
    [
        (lambda values: list(enumerate(values)), (1, 1, 1)),
        (lambda values: values, (0.9373, 1, 0)),
        (lambda values: [values], (math.nan, 0, 0)),
        (lambda values: "ba", (math.nan,) * 3),
        (lambda values: "", (math.nan,) * 3),
    ],
    ids=["a word for each value", "four symbols", "a word for each object", "one word", "silence"],
)
def test_languages_with_known_figures(say, expected):
    found = compositionality(CUBE, map(say, CUBE))
    assert found == pytest.approx(expected, abs=5e-5, nan_ok=True)


@cache
def edits(a, b):
    if not (a and b):
        return len(a) + len(b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


def mean_gap(attributes, columns):
    gaps = []
    for column in columns:
        if entropy(column) > 0:
            *_, second, best = sorted(mutual_information(column, a).bits for a in attributes.T)
            gaps.append((best - second) / entropy(column))
    return np.mean(gaps)


@pytest.mark.parametrize("seed", range(3))
def test_ragged_utterances_give_what_the_definitions_do(seed):
    random = np.random.default_rng(seed)
    attributes = random.integers((2, 5, 3), size=(40, 3))
    said = [(*row[: random.integers(4)], *random.integers(6, size=row[0])) for row in attributes]
    pairs = list(combinations(range(40), 2))
    topsim = spearmanr(
        [(attributes[i] != attributes[j]).sum() for i, j in pairs],
        [2 * edits(said[i], said[j]) / (len(said[i] + said[j]) or 1) for i, j in pairs],
    ).statistic
    positions = [[(*each, *[-1] * 4)[place] for each in said] for place in range(4)]
    counts = [[Counter(each)[word] for each in said] for word in range(6)]
    expected = topsim, mean_gap(attributes, positions), mean_gap(attributes, counts)
    assert compositionality(attributes, said) == pytest.approx(expected)


def test_a_sample_of_pairs_gives_about_the_topsim_of_all():
    sampled = compositionality_of(np.array(CUBE), padded(CUBE), pairs=1500).topsim
    assert sampled != pytest.approx(0.9373, abs=5e-5)
    assert sampled == pytest.approx(0.9373, abs=0.02)


def test_attributes_may_be_text_and_one_alone_has_no_gap():
    table = pd.DataFrame({"colour": ["red", "red", "blue", None]})
    topsim, posdis, bosdis = compositionality(table, ["ba", "ba", "di", "lu"])
    assert topsim == pytest.approx(1)
    assert np.isnan([posdis, bosdis]).all()


@pytest.mark.parametrize(("attributes", "said"), [(CUBE, ["ba"]), ([], []), ([[1, 2]], [3])])
def test_inputs_that_do_not_fit_are_refused(attributes, said):
    with pytest.raises(LexcoreError, match="utterance"):
        compositionality(attributes, said)
