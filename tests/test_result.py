import math
import re

import numpy as np
import pytest

from lexcore import LexcoreError, Result
from lexcore._utils.arrays import Quantity
from lexcore.condition import Estimate
from lexcore.result import Condition


@pytest.fixture
def result():
    first = Condition(
        {"learner": "<b>", "symbols": 5, "rate": 0.1},
        {"symbol_mi": np.array([1.0, 2.0, np.nan]), "symbols": np.array([3.0, 4.0, 5.0])},
        {"big": Quantity(np.arange(500), "1")},
    )
    second = Condition({"learner": "infomax", "symbols": 5}, {"symbol_mi": np.array([3.0])})
    return Result(experiment="learn", conditions=(first, second), seed=0, verdict=("a < b",))


def test_an_estimate_leaves_out_trials_without_a_value(result):
    assert result["symbol_mi"] == pytest.approx((1.5, 0.5))


@pytest.mark.parametrize(
    ("mean", "sem", "text"),
    [
        (math.nan, math.nan, "-"),
        (20.0, 0.0, "20"),
        (0.25, math.nan, "0.250"),
        (2.5, 0.125, "2.50 ± 0.12"),
        (12345.6, 78.9, "12,346 ± 79"),
    ],
)
def test_estimates_are_short(mean, sem, text):
    assert str(Estimate(mean, sem)) == text


def test_a_misspelt_measure_gets_the_nearest_name(result):
    with pytest.raises(LexcoreError, match="did you mean 'symbol_mi'"):
        result["symbols_mi"]


def test_the_dataframe_has_a_row_for_each_trial_and_loses_no_column(result):
    frame = result.to_dataframe()
    assert frame["learner"].tolist() == ["<b>"] * 3 + ["infomax"]
    assert frame["trial"].tolist() == [0, 1, 2, 0]
    assert frame["symbols_setting"].tolist() == [5] * 4
    np.testing.assert_array_equal(frame["symbols"], [3, 4, 5, np.nan])
    np.testing.assert_array_equal(frame["rate"], [0.1, 0.1, 0.1, np.nan])


def test_printing_shows_what_varies_and_no_arrays(result):
    assert result.varied() == ["learner", "rate"]
    verdict, table, _ = repr(result).split("\n\n")
    assert verdict == "a < b"
    assert table.splitlines()[0].split() == ["learner", "<b>", "infomax"]
    assert repr(result.conditions[0]) == (
        "Condition(3 trials, symbol_mi=1.50 ± 0.50, symbols=4.00 ± 0.58, 1 arrays)"
    )


def printed_cells(*conditions):
    table = repr(Result(experiment="new", conditions=conditions, seed=0)).split("\n\n")[0]
    return [re.split(r"\s{2,}", line.strip()) for line in table.splitlines()]


def test_figures_are_labelled_in_words_and_only_known_shares_are_percentages():
    halves = np.array([0.25, 0.75])
    names = ("communicative_success", "chance_success", "symbol_mi", "my_success")
    assert printed_cells(Condition({}, dict.fromkeys(names, halves)))[1:] == [
        ["Communicative success", "50.0% ± 25.0%", "communicative_success"],
        ["Communicative success, by chance", "50.0% ± 25.0%", "chance_success"],
        ["Information in words (bits)", "0.500 ± 0.250", "symbol_mi"],
        ["my_success", "0.500 ± 0.250", "my_success"],
    ]


def test_a_sweep_gets_a_row_for_each_condition_under_labels_and_keys():
    conditions = [Condition({"n": n}, {"converged": np.array([n / 4])}) for n in (1, 2, 4)]
    assert printed_cells(*conditions) == [
        ["Consensus"],
        ["reached"],
        ["n", "converged"],
        ["1", "25%"],
        ["2", "50%"],
        ["4", "100%"],
    ]


def test_a_notebook_gets_text_as_text(result):
    html = result._repr_html_()
    assert "&lt;b&gt;" in html
    assert "a &lt; b" in html
    assert "<b>" not in html


def test_a_notebook_gets_only_the_ends_of_a_long_table():
    conditions = tuple(Condition({"n": n}, {"x": np.array([n + 0.5])}) for n in range(1000))
    html = Result(experiment="sweep", conditions=conditions, seed=0)._repr_html_()
    assert "999.50" in html
    assert "500.50" not in html


def test_a_table_of_words_for_places_has_the_figures_that_verdicts_speak_of():
    values = {"disagreement": [0.3, 0.5], "symbol_mi": [2.0, 3.0], "chance_mi": [0.5, 1.5]}
    condition = Condition({}, {name: np.array(each) for name, each in values.items()})
    result = Result(experiment="learn", conditions=(condition,), seed=0)
    _, agreement, bits, *_ = (" ".join(line.split()) for line in str(result).splitlines())
    assert agreement == "Agreement 60.0% ± 10.0% 1 - disagreement"
    assert bits == "Bits above chance 1.50 ± 0.00 symbol_mi - chance_mi"
    assert list(result.rows()[0]["measures"]) == list(values)
