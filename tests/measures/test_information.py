from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexcore import LexcoreError, entropy, mutual_information


def test_values_that_can_be_checked_on_paper():
    assert entropy(list("aabc")) == 1.5
    assert entropy([7, 7]) == 0
    assert mutual_information([0, 0, 1, 1], list("xxyy")).bits == 1
    assert mutual_information([0, 0, 1, 1], list("xyxy")).bits == 0


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=5))
def test_chance_is_the_mean_over_all_shuffles(pairs):
    a, b = zip(*pairs, strict=True)
    shuffled = [mutual_information(a, each).bits for each in permutations(b)]
    assert mutual_information(a, b).chance == pytest.approx(np.mean(shuffled), abs=1e-9)


@pytest.mark.parametrize("samples", [275, 20_000])
def test_independent_words_score_their_chance_level(samples):
    a, b = np.random.default_rng(0).integers(20, size=(2, 40, samples))
    bits, chance = np.mean(list(map(mutual_information, a, b)), axis=0)
    assert bits == pytest.approx(chance, rel=0.04)


def test_sequences_must_match():
    with pytest.raises(LexcoreError, match="equally long"):
        mutual_information([1, 2], [1])


@pytest.mark.parametrize("labels", [["door", None], [[1, 2], [3, 4]]])
def test_what_is_no_sequence_of_labels_is_refused(labels):
    with pytest.raises(LexcoreError, match="labels"):
        entropy(labels)
    with pytest.raises(LexcoreError, match="labels"):
        mutual_information([1, 2], labels)


def test_rotation_gives_unrelated_runs_no_credit_where_a_shuffle_does():
    rng = np.random.default_rng(0)
    pairs = np.repeat(rng.integers(20, size=13_000), rng.integers(1, 24, 13_000))[:144_000].reshape(
        40, 2, -1
    )
    shuffled, rotated = (
        np.mean([mutual_information(a, b, ordered).above_chance for a, b in pairs])
        for ordered in (False, True)
    )
    assert shuffled > 0.7
    assert abs(rotated) < 0.03
