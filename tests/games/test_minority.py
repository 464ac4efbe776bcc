"""Committed agents in the naming game."""

import numpy as np
import pytest

import lexcore
from lexcore import LexcoreError, Population


@pytest.mark.parametrize("rules", [{}, {"alignment": "inhibition"}, {"turnover": 0.01}])
def test_committed_agents_keep_their_one_name(rules):
    agents = Population("naming", agents=100, objects=2, committed=0.03, **rules)
    before = agents.to_dataframe()
    rare = before[before.groupby("word")["word"].transform("size") == 3]
    assert (len(before), len(rare), rare["agent"].nunique()) == (200, 6, 3)
    agents.play(20_000)
    after = agents.to_dataframe()
    assert after[after["agent"].isin(rare["agent"])].to_numpy().tolist() == rare.to_numpy().tolist()


def test_seven_in_a_hundred_do_not_tip_a_thousand_agents_and_thirteen_do():
    none, few, enough = (
        lexcore.play("naming", agents=1000, committed=share, trials=3) for share in (0, 0.07, 0.13)
    )
    assert few.conditions[0].settings["games"] == 1_000_000
    assert [each["tipped"].mean for each in (none, few, enough)] == [0, 0, 1]
    assert none["converted"].mean == 0 < few["converted"].mean < 0.1
    assert np.isnan(few["tipping_time"].mean)
    assert "70 committed agents of 1,000 did not tip" in few.verdict[0]
    curves = enough.curves()
    times = enough.conditions[0].measures["tipping_time"][curves["trial"]]
    assert ((curves["converted"] == 1) == (curves["game"] >= times)).all()


@pytest.mark.slow
def test_a_sweep_finds_the_published_threshold():
    grid = {"committed": [0.07, 0.09, 0.1, 0.13]}
    plan = {"experiment": "naming", "trials": 20, "settings": {"agents": 1000}, "grid": grid}
    figure = lexcore.sweep(plan).plot()
    assert figure.fits[""].mean == pytest.approx(0.098, abs=0.01)
    assert "published: 0.098" in figure.axes[0].get_legend_handles_labels()[1][1]


@pytest.mark.parametrize(
    ("game", "share", "message"),
    [("guessing", 0.1, "for the naming game"), ("naming", 0.01, "not one of 10 agents")],
)
def test_a_minority_that_cannot_be_is_refused(game, share, message):
    with pytest.raises(LexcoreError, match=message):
        Population(game, committed=share)


def test_frozen_naming_games_teach_nothing():
    tested, plain = Population("naming", agents=30), Population("naming", agents=30)
    assert tested.test(100).success == 0
    for each in (tested, plain):
        each.play(200)
    assert 0 < tested.test(2000).success < 0.9
    assert np.array_equal(tested.play(300).records, plain.play(300).records)
