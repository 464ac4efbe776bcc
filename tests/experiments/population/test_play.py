"""The experiment, its commands and its pictures."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.random import SeedSequence

from lexcore import GameSettings, Stage, Trials, load_result, play
from lexcore.experiments.population.trial import trial
from lexcore.report.plots.games import dictionary, overview_figure
from lexcore.report.plots.style import save_figure

GAMES = ["discrimination", "language", "guessing", "naming"]


@pytest.mark.parametrize(("game", "games"), [*((game, 1003) for game in GAMES), ("naming", 10**6)])
def test_keeping_arrays_changes_no_measure(game, games):
    settings = GameSettings(game=game, games=games, objects=20, turnover=0.001)
    kept, bare = (trial(settings, None, SeedSequence(0), keep) for keep in (True, False))
    np.testing.assert_equal(kept.measures, bare.measures)
    assert kept.arrays["outcomes"].values.sum() == kept.arrays["curves/games"].values[-1] == games


@pytest.mark.parametrize("game", GAMES)
def test_a_run_of_one_game(game, lexcore_cli):
    assert lexcore_cli("play", game, "--games", 1, "--json").json[0]["settings"]["games"] == 1


def test_threads_change_nothing():
    settings = GameSettings(game="guessing", games=2000)
    one, two = (play(settings, Trials(trials=4, jobs=jobs)).rows() for jobs in (1, 2))
    assert one == two


def test_json_has_the_measures(lexcore_cli):
    (row,) = lexcore_cli("play", "language", "--games", 3000, "--trace", 5, "--json").json
    assert row["measures"].keys() >= {
        *("discriminative_success", "communicative_success", "chance_success", "coherence"),
        *("words", "meanings_per_word", "word_referent_mi", "tree_agreement"),
        *("distinctiveness", "parsimony", "specificity", "consistency"),
    }


def test_trace_tells_the_chosen_games_of_the_same_run(lexcore_cli):
    command = ["play", "language", "--games", 5000]
    traced = lexcore_cli(*command, "--trace", "1-2, 4878").out
    assert traced.endswith(lexcore_cli(*command).out)
    first, second, last = (story.splitlines() for story in traced.split("\n\n")[:3])
    assert [first[0], second[0], last[0]] == [f"LANGUAGE GAME {n}" for n in (1, 2, 4878)]
    assert first[-1] == "failure: the speaker cannot tell the topic from the rest"
    heads = ["Speaker", "Hearer", "Topic", "Context", "Speaker expresses", "Hearer expects"]
    assert [line.split(":")[0] for line in last[1:7]] == heads


@pytest.mark.parametrize("game", ["guessing", "naming"])
def test_resuming_equals_an_unbroken_run(game, lexcore_cli, tmp_path):
    whole, first, second = (tmp_path / f"{name}.h5" for name in ("whole", "first", "second"))
    command = ["play", game, "--seed", 3, "--network", "ring", "--turnover", 0.001]
    lexcore_cli(*command, "--games", 3000, "-o", whole)
    lexcore_cli(*command, "--games", 1000, "-o", first)
    lexcore_cli("play", game, "--resume", first, "--games", 2000, "-o", second, "--jobs", 1)
    a, b = (
        {n: a for n, a in load_result(path).conditions[0].arrays.items() if "population" in n}
        for path in (whole, second)
    )
    np.testing.assert_equal(a, b)
    assert "stored settings" in lexcore_cli("play", game, "--resume", first, "--agents", 3).error
    assert "language" in lexcore_cli("play", "language", "--resume", first).error


def test_a_table_is_a_world_and_a_file_is_a_network(lexcore_cli, tmp_path):
    rows = [f"thing {n},{n * 7 % 10},{'' if n == 3 else n * n}" for n in range(8)]
    (tmp_path / "things.csv").write_text("\n".join(["name,$size^$$,weight", *rows]))
    nx.write_graphml(nx.path_graph(3), tmp_path / "line.graphml")
    outcome = lexcore_cli(
        *("play", "guessing", "--world", tmp_path / "things.csv", "--json"),
        *("--graph", tmp_path / "line.graphml", "--picture", tmp_path / "run.svg"),
    )
    (row,) = outcome.json
    assert [row["settings"][name] for name in ("agents", "objects", "channels")] == [3, 8, 2]
    assert row["measures"]["communicative_success"]["mean"] > 0.9
    assert "$size^$$" in (tmp_path / "run.svg").read_text()


def test_the_wine_table_needs_no_other_flag(lexcore_cli, data):
    (row,) = lexcore_cli("play", "guessing", "--world", data / "winequality-red.csv", "--json").json
    assert row["measures"]["communicative_success"]["mean"] > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["language", "--agents", 1], "at least two agents"),
        (["guessing", "--objects", 3], "larger than the world"),
        (["guessing", "--noise", "inf"], "noise must be between"),
        (["guessing", "--trace", "first"], "--trace takes"),
        (["guessing", "--trace", "1-99999999999"], "at most 10,000"),
        (["guessing", "--games", 10, "--trace", 11], "plays 1 to 10"),
        (["guessing", "--graph", __file__], "give GraphML"),
    ],
)
def test_mistakes_get_one_line(lexcore_cli, arguments, message):
    assert message in lexcore_cli("play", *arguments).error


def test_no_consensus_and_bounded_searches_are_said_aloud(lexcore_cli):
    assert "No consensus" in lexcore_cli("play", "naming", "--games", 5).out
    bounded = lexcore_cli("play", "language", "--games", 2000, "--search-limit", 3)
    assert "reached its bound" in bounded.out


def test_the_default_length_fits_the_size_and_has_an_end():
    crowd, changing = {"agents": 100}, {"context": 100, "objects": 1000}
    assert GameSettings().length == GameSettings(context=100).length == 150_000
    assert min(GameSettings(**crowd).length, GameSettings(**changing).length) > 1_000_000
    assert GameSettings(agents=10_000).length == 10_000_000
    wide = {"objects": 5000, "channels": 240}
    assert GameSettings(**wide).length == GameSettings(objects=5000).length // 10
    assert GameSettings(concepts="gaussian", **wide).length < 100_000
    assert GameSettings(concepts="gaussian", channels=11, context=10).length == 1_000_000


@pytest.mark.parametrize("network", ["ring", "grid", "star", "small-world", "scale-free"])
def test_naming_on_a_sparse_network_is_given_time_to_agree(network):
    settings = GameSettings(game="naming", agents=50, network=network)
    assert play(settings, Trials(trials=3))["converged"].mean == 1


def test_the_verdict_says_why_a_run_fell_short():
    def last(stage=Stage(), **changes):
        return play(GameSettings(**changes), stage=stage).verdict[-1]

    assert "too few" in last(agents=100, games=5000)
    assert "has no word" in last(agents=2, invention=0)
    assert "cannot tell the topic" in last(Stage(world=np.zeros((9, 1))), agents=2)
    assert "beyond chance" in last(agents=2)
    assert "reads low" in last(agents=2, games=5000)
    assert "several pieces" in last(Stage(graph=nx.Graph([(0, 1), (2, 3)])), game="naming")
    assert "less turnover" in last(game="naming", turnover=0.9)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"channels": 240, "games": 35_000}, "may be too few for 240 channels"),
        ({"channels": 60, "games": 32_000}, "success rose by"),
        ({"concepts": "gaussian", "games": 30_000}, "needs about 500,000"),
    ],
)
def test_the_verdict_says_when_a_run_was_too_short(options, said):
    assert any(said in line for line in play("guessing", objects=2000, **options).verdict)


def test_words_carry_information_in_a_world_of_many_objects_too():
    assert play(GameSettings(agents=2, objects=2000))["word_referent_mi"].mean > 1.2


def test_settings_without_effect_are_named(lexcore_cli):
    assert "naming game: invention" in lexcore_cli("play", "naming", "--invention", 0.5).err
    assert "no effect" not in lexcore_cli("play", "naming", "--objects", 2).err


def test_curves_begin_where_the_agents_know_nothing():
    arrays = play(GameSettings(game="language")).conditions[0].arrays
    assert arrays["curves/games"].values[0] < 20
    assert arrays["curves/discriminative_success"].values[0] < 0.2


def test_a_run_keeps_the_checksum_of_its_graph(lexcore_cli, tmp_path):
    nx.write_gml(nx.path_graph(3), tmp_path / "line.gml")
    command = ["play", "naming", "--graph", tmp_path / "line.gml"]
    lexcore_cli(*command, "-o", tmp_path / "run.h5")
    assert [source.name for source in load_result(tmp_path / "run.h5").inputs] == ["line.gml"]
    assert "given graph: network" in lexcore_cli(*command, "--network", "ring").err


@pytest.mark.parametrize(("game", "count"), list(zip(GAMES, [4, 5, 5, 2], strict=True)))
def test_pictures_come_from_the_stored_run(game, count, lexcore_cli, tmp_path):
    lexcore_cli("play", game, "--games", 2000, "-o", tmp_path / "run.h5")
    figure = overview_figure(load_result(tmp_path / "run.h5").conditions[0])
    assert len(figure.axes) == count
    save_figure(figure, tmp_path / "curves.png")


def test_the_dictionary_of_a_world_of_two_things():
    stage = Stage(world=[[0.1], [0.9]], channel_names=["light"])
    (condition,) = play(
        GameSettings(game="guessing", context=2, max_depth=1), stage=stage
    ).conditions
    shared = {each.meaning for each in dictionary(condition) if each.agents == 10}
    assert shared == {"[(light 0-0.5)]", "[(light 0.5-1)]"}


def test_reproduce_steels(lexcore_cli, tmp_path):
    picture = tmp_path / "steels.png"
    outcome = lexcore_cli("reproduce", "steels", "--trials", 2, "--picture", picture, "--json")
    early, late, language, _ = (row["measures"] for row in outcome.json)
    assert early["features"]["mean"] < late["features"]["mean"]
    assert language["communicative_success"]["mean"] > 0.95
    assert picture.stat().st_size


def test_a_dataframe_is_the_same_world_as_its_file(tmp_path):
    values = np.random.default_rng(0).integers(500, size=(30, 2))
    table = pd.DataFrame(values, columns=["grams", "sugar"])
    table.to_csv(tmp_path / "fruit.csv", index=False)
    first, second = (
        play("guessing", world=world, games=2000, seed=3)
        for world in (table, tmp_path / "fruit.csv")
    )
    assert first.rows() == second.rows()
    assert re.search(r"\((grams|sugar) ", "".join(first.conditions[0].arrays["stories"].values))


def test_singling_out_identical_objects_by_their_noise_is_no_better_than_chance():
    alike = play("discrimination", world=np.full((50, 4), 0.5), noise=0.05, games=20_000)
    assert alike["discriminative_success"].mean > 0.95
    assert alike["discriminative_chance"].mean > alike["discriminative_success"].mean - 0.02
    assert "no better than chance" in str(alike)
    unlike = play("discrimination", noise=0.05, games=20_000)
    assert unlike["discriminative_chance"].mean < 0.7
    assert "no better than chance" not in str(unlike)
    assert play("discrimination", games=2000)["discriminative_chance"].mean == 0


@pytest.mark.parametrize("changes", [{}, {"holdout": 0.3}, {"noise": 0.03}])
def test_a_guessing_game_opens_with_how_often_the_hearer_understood(changes):
    result = play("guessing", games=2000, **changes)
    success, chance = result["communicative_success"].mean, result["chance_success"].mean
    assert f"the hearer understood and found the topic in {success:.1%};" in result.verdict[0]
    assert result.verdict[0].endswith(f"it would have in {chance:.1%}.")
