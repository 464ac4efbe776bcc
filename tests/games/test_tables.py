"""A DataFrame in, and DataFrames out."""

import numpy as np
import pandas as pd
import pytest

import lexcore
from lexcore import Population, Scene, Scenes

SIZES = np.random.default_rng(0).random((30, 2))
FRUIT = pd.DataFrame(100 + SIZES * [300, 20], columns=["grams", "word"])


@pytest.fixture(scope="module")
def agents():
    population = Population(world=FRUIT, agents=3)
    population.play(3000)
    return population


def test_a_population_takes_the_table_that_play_takes(agents):
    played = Population.load(lexcore.play("guessing", world=FRUIT, agents=3, games=10))
    assert agents.channel_names == played.channel_names == ("grams", "word")
    assert np.array_equal(agents.state()["world"], played.state()["world"])
    played.change_objects(add=FRUIT[["word", "grams"]][:2])
    assert np.array_equal(played.state()["world"][-2:], played.state()["world"][:2])


def test_a_lexicon_has_agents_channels_and_their_own_units(agents):
    words = agents.to_dataframe()
    assert len(words.groupby(["agent", "word", "sense"])) == len(agents.lexicon())
    for agent, rows in words.groupby("agent"):
        assert set(rows["word"]) == {each.word for each in agents.lexicon(agent)}
    grams = words[words["channel"] == "grams"]
    ends = FRUIT["grams"].min(), FRUIT["grams"].max()
    assert (grams["low"].min(), grams["high"].max()) == pytest.approx(ends)


def test_continuous_words_have_values_and_weights():
    population = Population(world=FRUIT, agents=2, concepts="prototypes")
    population.play(3000)
    words = population.to_dataframe()
    assert words[words["channel"] == "word"]["value"].between(100, 120).all()
    assert np.allclose(words.groupby(["agent", "word"])["weight"].sum(), 1, atol=0.002)


def test_a_log_has_each_topic_as_the_table_has_it(agents):
    log = agents.test(400)
    games = log.to_dataframe()
    np.testing.assert_allclose(games[["grams", "word_channel"]], FRUIT.iloc[games["topic"]])
    assert games["success"].mean() == log.success
    assert set(games["word"].dropna().str.split().explode()) <= set(agents.to_dataframe()["word"])
    assert games["meaning"].str.contains("grams").any()


def test_named_objects_stand_beside_their_table(agents):
    named = lexcore.name(agents.to_result(), FRUIT[:5])
    table = named.to_dataframe()
    assert (list(table["word"]), list(table["grams"])) == (named.word, list(FRUIT["grams"][:5]))


def test_a_population_can_be_reported(agents):
    agents.test(500)
    page = lexcore.report_page(agents).html
    assert all(text in page for text in ("grams", "Communicative success", "of 500 games"))


def test_random_scenes_keep_the_agents_that_they_name():
    seen = [[0.1, np.nan], [0.9, np.nan]]
    scenes = Scenes.of([Scene(seen, 0, seen, 0, speaker=2, hearer=0)])
    population = Population(agents=4, channels=2)
    for log in (population.play(200, scenes), population.test(50, scenes)):
        assert (set(log.records["speaker"]), set(log.records["hearer"])) == ({2}, {0})
    with pytest.raises(lexcore.LexcoreError, match="no agent 2"):
        Population(agents=2, channels=2).play(1, scenes)
