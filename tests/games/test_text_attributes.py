"""Worlds whose objects have attributes in words, such as shape and colour."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

import lexcore
from lexcore import LexcoreError, Population
from lexcore.experiments.population.duplicates import duplicate_share
from lexcore.experiments.population.play import resume
from lexcore.games.attributes import attributes_of

WORDS = {
    "colour": ["red", "green", "blue", "white"],
    "shape": ["box", "ball", "cone", "ring"],
    "size": ["small", "none", "large"],
}
TOYS = pd.DataFrame(product(*WORDS.values()), columns=list(WORDS))


@pytest.fixture(scope="module")
def run():
    return lexcore.play("guessing", world=TOYS, agents=4, holdout=0.2)


def test_meanings_are_told_in_the_tables_words(run):
    agents = Population.load(run)
    meanings = {each.meaning for each in agents.dictionary()}
    assert {f"[({column} {value})]" for column in WORDS for value in WORDS[column]} <= meanings
    story = agents.tell()
    told = [f"({column} {value})" for column, value in TOYS.iloc[story.topic].items()]
    assert any(feature in str(story) for feature in told)
    games = agents.test(50).to_dataframe()
    assert games[list(WORDS)].to_numpy().tolist() == TOYS.iloc[games["topic"]].to_numpy().tolist()


def test_a_prototype_is_told_by_the_value_that_it_asks_for():
    agents = Population(concepts="prototypes", agents=2, world=TOYS[["shape"]][::3][:4], context=4)
    agents.play(5000)
    named = lexcore.name(agents.to_result(), pd.DataFrame({"shape": WORDS["shape"]}))
    assert named.meaning == [f"shape {value}" for value in WORDS["shape"]]


def test_a_stored_run_describes_the_objects_of_a_new_table(run, tmp_path, caplog):
    lexcore.save_result(run, tmp_path / "run.h5")
    (tmp_path / "new.csv").write_text("size,shape,colour\nlarge,ring,blue\nsmall,ring,pink\n")
    known, odd = lexcore.name(tmp_path / "run.h5", tmp_path / "new.csv").meaning
    assert all(part in known for part in ("(size large)", "(shape ring)", "(colour blue)"))
    assert "colour" not in odd
    assert "never met, such as 'pink'" in caplog.text
    with pytest.raises(LexcoreError, match="lacks 1 of the run's 3 columns, such as 'size'"):
        lexcore.name(run, TOYS[["colour", "shape"]])


def test_a_resumed_run_is_as_an_unbroken_one(tmp_path):
    first, whole = (lexcore.play("guessing", world=TOYS, games=games) for games in (500, 2000))
    lexcore.save_result(first, tmp_path / "run.h5")
    resumed = resume(lexcore.load_result(tmp_path / "run.h5"), 1500)
    assert Population.load(resumed).lexicon() == Population.load(whole).lexicon()
    assert max(feature.depth for feature in Population.load(resumed).features(0)) == 1


@pytest.mark.parametrize("concepts", ["trees", "prototypes"])
def test_the_alphabetical_order_of_values_changes_nothing(concepts):
    renamed = TOYS.map(lambda value: value[::-1])
    one, other = (
        lexcore.play("guessing", world=table, concepts=concepts, holdout=0.2, games=3000)
        for table in (TOYS, renamed)
    )
    np.testing.assert_equal(one.conditions[0].measures, other.conditions[0].measures)


def test_trees_play_the_same_games_whichever_value_comes_first():
    agents = Population(world=TOYS)
    order = [2, 0, 3, 1, 7, 6, 5, 4, 9, 10, 8]
    scaling = agents.scaling._replace(
        categories=dict(enumerate(agents.scaling.categories[channel] for channel in order))
    )
    reordered = Population(world=agents.state()["world"][:, order], scaling=scaling)
    one, other = (each.play(5000).to_dataframe() for each in (agents, reordered))
    assert one["success"][-500:].mean() > 0.5
    assert one.equals(other)


def test_text_is_sensed_beside_numbers_only_when_it_is_named(tmp_path, caplog):
    table = TOYS.assign(grams=[10.5, 20.5] * 24, name=[f"toy {chr(65 + n)}" for n in range(48)])
    table.to_csv(path := tmp_path / "toys.csv", index=False)

    def channels(**reading):
        return Population(world=lexcore.read(path, **reading)).channel_names

    assert channels() == ("grams",)
    assert "do not sense the text in colour, shape, size;" in caplog.text
    assert channels(columns="size,grams") == ("grams", "size=small", "size=none", "size=large")
    assert len(channels(columns="*")) == 1 + 11
    assert len(channels(ignore="grams")) == 11
    assert len(channels(columns="name")) == 48
    agents = Population(world=lexcore.read(path, columns="colour,shape,grams"), agents=2)
    agents.play(20_000)
    meanings = " ".join(each.meaning for each in agents.dictionary())
    assert "(colour red)" in meanings
    assert "(grams 10.5 to 15.5)" in meanings


def test_an_empty_cell_is_no_value_and_near_twins_get_a_warning(caplog):
    table = pd.DataFrame({"colour": ["red", " red ", "NA", None, "Red"], "shape": ["box"] * 5})
    world = Population(world=table, context=2).state()["world"]
    np.testing.assert_equal(world[:, 0], [1, 1, np.nan, np.nan, 0])
    assert "'red' and 'Red' count as different values" in caplog.text


def test_a_later_world_and_added_objects_share_the_values():
    early, late = TOYS[TOYS["colour"] == "red"], TOYS[TOYS["colour"] != "red"]
    agents = Population(world=early, later=late, change_at=10)
    agents.change_objects(add=TOYS[-1:])
    world = agents.state()["world"]
    np.testing.assert_array_equal(world, Population(world=TOYS).state()["world"][[*range(48), 47]])


def test_a_blind_agent_lacks_a_whole_attribute():
    offsets = Population(world=TOYS, blind=1).state()["sensors"][:, 0]
    lacking = {tuple(np.flatnonzero(np.isnan(row))) for row in offsets}
    assert lacking == {(0, 1, 2, 3), (4, 5, 6, 7), (8, 9, 10)}


def test_too_many_values_are_refused_by_their_column():
    codes = pd.DataFrame({"code": [f"item {n:b}".replace("0", "o") for n in range(5000)] * 2})
    with pytest.raises(LexcoreError, match="column 'code' has 5,000 different values"):
        Population(world=codes)


@pytest.mark.parametrize(("table", "blind"), [(TOYS[["colour", "shape"]], 0), (TOYS, 1)])
def test_the_share_of_twins_is_that_of_the_games_that_must_fail(table, blind):
    agents = Population("discrimination", world=table, blind=blind)
    agents.play(5000)
    assert duplicate_share(agents, testing=True) == pytest.approx(
        1 - agents.test(9000).success, abs=0.02
    )


@pytest.mark.parametrize("concepts", ["trees", "prototypes"])
def test_the_verdict_blames_twins_and_not_the_length_of_the_run(concepts):
    run = lexcore.play("guessing", world=TOYS[["size"]], concepts=concepts, games=20_000)
    assert "cannot be told apart: in 80% of the games" in " ".join(run.verdict)
    assert "too few" not in " ".join(run.verdict)
    short = lexcore.play("guessing", world=TOYS, concepts=concepts, games=500)
    assert "too few" in " ".join(short.verdict)
    assert "told apart" not in " ".join(short.verdict)


@pytest.mark.slow
@pytest.mark.parametrize(("attributes", "values"), [(4, 5), (3, 10)])
def test_trees_name_unseen_combinations_with_a_word_for_each_value(attributes, values):
    world = pd.DataFrame(product("abcdefghij"[:values], repeat=attributes)).add_prefix("trait ")
    run = lexcore.play("guessing", 10, world=world, holdout=0.1)
    assert run["success_among_all"].mean >= 0.98
    assert run["bosdis"].mean >= 0.8


def test_an_empty_cell_does_not_split_an_attribute():
    table = TOYS.astype(object)
    table.iloc[::7, 0] = None
    attributes = attributes_of(Population(world=table).state()["world"])
    assert (attributes.max(axis=0) + 1).tolist() == [5, 4, 3]


def test_named_objects_keep_their_text(run):
    header, first, *_ = lexcore.name(run, TOYS.assign(word="=toy")).rows()
    assert header[4:] == ("colour", "shape", "size", "word_channel")
    assert first[4:] == ("red", "box", "small", "'=toy")


def test_the_verdict_explains_why_blind_agents_fail_among_all():
    blind = lexcore.play("guessing", world=TOYS, holdout=0.2, blind=1, games=2000)
    assert blind["success_among_all"].mean < 0.1
    assert re.search(r"about (9\d|100)% have such a twin", str(blind))
