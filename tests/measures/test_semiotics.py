import math

import numpy as np
import pytest

from lexcore.measures.semiotics import agreement, semiotic_measures


@pytest.mark.parametrize(
    ("signs", "expected"),
    [
        ([5, 5, 6, 6], (1, 1)),  # A name each.
        ([5, 5, 5, 5], (0, 1)),  # One word for everything.
        ([5, 6, 7, 8], (1, 0.5)),  # Two synonyms each, of four words.
        ([5, 6, 5, 6], (0, 0)),
    ],
)
def test_vogts_measures_on_paper(signs, expected):
    assert semiotic_measures(np.array([0, 0, 1, 1]), np.array(signs)) == pytest.approx(expected)


def test_agreement_on_paper():
    # {1, 2}, {1, 3} and {}: the pairs share 1, 0 and 0 things, of 3, 2 and 2.
    assert agreement(np.array([1, 2, 1, 3]), 3) == pytest.approx(1 / 7)
    assert agreement(np.array([1, 2, 1, 2]), 2) == 1
    assert math.isnan(agreement(np.array([1, 2]), 1))
