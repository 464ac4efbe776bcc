"""Whole utterances: in logs, in the table of what each agent says, and in the measures."""

from itertools import product

import numpy as np
import pytest

import lexcore
from lexcore import LexcoreError, Population
from lexcore.games.attributes import attributes_of
from lexcore.games.log import Log
from lexcore.report.panels import panels_of

VALUES = np.array(list(product(range(4), repeat=3)))
CUBE = VALUES / 3
MEASURES = ("success_among_all", "topsim", "posdis", "bosdis")
CHANCES = ("chance_among_all", "chance_topsim", "chance_posdis", "chance_bosdis")


@pytest.fixture(scope="module")
def agents():
    population = Population(agents=4, world=CUBE, holdout=0.125)
    population.play(40_000)
    return population


def test_a_log_keeps_every_word_and_feature(agents):
    games = Log.join([agents.test(40), agents.test(500)]).to_dataframe()
    assert (games["word"].str.split().str.len() == games["length"]).all()
    assert games["length"].max() > 1
    assert (games["meaning"].str.count(r"\(") >= games["length"]).all()


def test_a_log_has_the_words_that_the_story_tells():
    population = Population(agents=2, world=CUBE, context=20)
    population.play(5000)
    story = max((population.tell() for _ in range(20)), key=lambda each: len(each.words))
    assert len(story.words) > 1
    assert story.log.to_dataframe()["word"].tolist() == [" ".join(story.words)]


def test_each_agent_has_a_different_utterance_for_each_object(agents):
    table = agents.utterances()
    assert (table.groupby("agent")["utterance"].nunique() == [64] * 4).all()
    assert table["held_out"].sum() == 4 * 8
    np.testing.assert_array_equal(table[["s0", "s1", "s2"]], CUBE[table["object"]])
    assert agents.utterances(2).equals(table[table["agent"] == 2].reset_index(drop=True))
    assert agents.utterances(0, most=5)["held_out"].tolist() == [True] * 5


def test_the_measures_are_those_of_the_table_of_utterances(agents):
    trained_on = agents.utterances().query("not held_out")
    each = [
        lexcore.compositionality(VALUES[own["object"]], own["utterance"])
        for _, own in trained_on.groupby("agent")
    ]
    measures = agents.utterance_measures()
    assert [measures[name] for name in MEASURES[1:]] == pytest.approx(np.mean(each, axis=0))
    assert measures["success_among_all"] > 0.98
    assert measures["chance_among_all"] == pytest.approx(1 / 8, abs=0.01)
    assert measures["chance_bosdis"] < 0.1 < 0.6 < measures["bosdis"]


def test_hearers_with_other_words_find_nothing_among_all(agents):
    arrays = agents.arrays()
    entries = arrays["population/entries"].values
    entries[:, 1] += 1000 * entries[:, 0]
    measures = Population.from_arrays(agents.settings.as_dict(), arrays).utterance_measures()
    assert measures["success_among_all"] == 0
    assert measures["bosdis"] > 0.6


def test_pointing_does_not_help_among_all():
    # Agents who share one word for everything succeed whenever the topic is pointed at.
    population = Population("language", agents=2, world=[[0.1], [0.9]], context=2)
    population.play(2000)
    arrays = population.arrays()
    arrays["population/entries"].values[:, 1] = 0
    settings = population.settings.as_dict() | {"any_sense": True}
    one_word = Population.from_arrays(settings, arrays)
    assert one_word.test(200).success == 1
    assert one_word.utterance_measures()["success_among_all"] <= 0.5


@pytest.mark.parametrize("concepts", ["trees", "gaussian", "prototypes"])
def test_asking_changes_no_later_game(concepts):
    asked, left = (Population(concepts=concepts, world=CUBE, noise=0.02) for _ in range(2))
    asked.play(2000)
    assert asked.utterance_measures() == pytest.approx(asked.utterance_measures(), nan_ok=True)
    asked.utterances(0)
    asked.play(500)
    left.play(2500)
    np.testing.assert_equal(dict(asked.state()), dict(left.state()))


@pytest.mark.parametrize("concepts", ["trees", "gaussian", "prototypes"])
def test_a_run_with_a_holdout_reports_each_measure_beside_chance(concepts):
    run = lexcore.play("guessing", world=CUBE, concepts=concepts, holdout=0.2, agents=3, games=6000)
    verdict = " ".join(run.verdict)
    assert not np.isnan([run[name].mean for name in MEASURES + CHANCES]).any()
    assert f"found the topic in {run['success_among_all'].mean:.1%}" in verdict
    assert f"bosdis {run['bosdis'].mean:.2f} (by chance" in verdict


def test_newborns_and_agents_without_words_are_no_crash():
    measures = Population(world=CUBE).utterance_measures()
    assert measures["success_among_all"] == 0
    assert np.isnan(measures["bosdis"])
    with pytest.raises(LexcoreError, match="has no words"):
        Population("discrimination").utterances()


def test_each_group_names_objects_in_its_own_words():
    run = lexcore.play("guessing", world=CUBE, agents=4, groups=2, games=10_000)
    for table, said in ((lexcore.name(run, CUBE[:5]), "word"), (lexcore.name(run), "utterance")):
        first, second = (
            set(own[said].str.split().explode().dropna())
            for _, own in table.to_dataframe().groupby("group")
        )
        assert first
        assert second
        assert not first & second


@pytest.mark.parametrize(
    "encode",
    [
        lambda values: values / 3,
        lambda values: np.eye(4)[values].reshape(64, 12),
        lambda values: np.random.default_rng(0).random((4, 3))[values].reshape(64, 9),
        lambda values: np.column_stack([np.ones(64), np.where(values == 3, np.nan, values / 3)]),
    ],
    ids=["a channel each", "one-hot", "three channels each", "a constant and missing values"],
)
def test_a_world_has_the_same_attributes_however_they_are_coded(encode):
    np.testing.assert_array_equal(attributes_of(encode(VALUES)), VALUES)


def test_a_measurement_is_cut_into_quarters():
    world = np.random.default_rng(0).random((100, 1))
    by_value = attributes_of(world)[world[:, 0].argsort(), 0].reshape(4, 25)
    assert (by_value == by_value[:, :1]).all()
    assert len(set(by_value[:, 0])) == 4


def test_a_report_has_whole_utterances_and_no_uses_where_none_are_counted():
    run = lexcore.play("guessing", world=CUBE, agents=2, holdout=0.1, games=5000)
    tables = {panel.title: panel.table for panel in panels_of(run.conditions[0])}
    said = Population.load(run).utterances(0).query("held_out")["utterance"].tolist()
    assert [row[-1] for row in tables["Whole utterances"]] == ["Utterance", *said]
    assert "Uses" in tables["The dictionary"][0]
    naming = {panel.title: panel for panel in panels_of(lexcore.play("naming").conditions[0])}
    assert naming["The dictionary"].table[0] == ("Word", "Meaning", "Agents")
