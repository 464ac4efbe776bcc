"""Runs with objects held out, the protocol, and naming a table."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

import lexcore
from lexcore import LexcoreError, play
from lexcore.cli.app import main
from lexcore.experiments.papers import published
from lexcore.experiments.population.play import resume
from lexcore.experiments.population.stage import read_stage
from lexcore.experiments.population.trial import trial
from lexcore.io.settings import ReadSettings
from lexcore.report.plots.games import concepts_figure, overview_figure


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(0)
    columns = {"=weight": (200, 900), "length": (10, 14), "salt": (-3, 3)}
    frame = pd.DataFrame({name: random.uniform(*ends, 120) for name, ends in columns.items()})
    frame.round(2).to_csv(tmp_path / "things.csv", index=False)
    return tmp_path / "things.csv"


def printed(capsys, *arguments):
    main(list(map(str, arguments)))
    return capsys.readouterr().out


def test_the_measures_of_a_holdout_come_from_objects_that_were_never_played():
    result = play("guessing", objects=16, context=8, holdout=0.5, agents=3, games=20_000)
    assert result["training_success"].mean > result["communicative_success"].mean + 0.1
    assert "held out" in result.verdict[0]


def test_keeping_the_curves_changes_no_measure_of_a_holdout():
    settings = lexcore.GameSettings(concepts="prototypes", agents=2, holdout=0.3, games=12_000)
    kept, bare = (trial(settings, None, np.random.SeedSequence(0), keep) for keep in (True, False))
    assert kept.measures == bare.measures
    games, curve = (kept.arrays[f"curves/{n}"].values for n in ("games", "communicative_success"))
    assert kept.measures["learning_time"] == games[curve >= 0.99][0]


def test_a_resumed_run_keeps_its_scaling_and_meets_its_events(table):
    options = {"concepts": "prototypes", "world": table, "change_at": 1500, "holdout": 0.25}
    whole = play("guessing", games=2000, **options).conditions[0].arrays
    parts = resume(play("guessing", games=1000, **options), 1000).conditions[0].arrays
    for name in ("population/vectors", "scaling/low", "scaling/high"):
        np.testing.assert_array_equal(parts[name].values, whole[name].values)


def test_tables_are_scaled_together_and_joined_by_column():
    first = pd.DataFrame({"a": [10, 20, 15], "b": [7, np.nan, 7], "c": [-1e308, 1e308, np.nan]})
    stage = read_stage(first, later=pd.DataFrame({"d": [1, 2], "a": [30, 10]}))
    assert stage.channel_names == ["a", "b", "c", "d"]
    nan = np.nan
    np.testing.assert_equal(
        stage.world, [[0, 0.5, 0, nan], [0.5, nan, 1, nan], [0.25, 0.5, nan, nan]]
    )
    np.testing.assert_equal(stage.later, [[1, nan, nan, 0], [0, nan, nan, 1]])


def test_the_verdict_points_to_prototypes_where_noise_is_the_trouble():
    assert "concepts='prototypes'" in str(play("guessing", agents=2, noise=0.05, games=5000))
    assert "prototypes" not in str(play("guessing", agents=2, games=500))
    assert "prototypes" not in str(play("language", agents=2, noise=0.05, games=500))


@pytest.mark.parametrize("concepts", ["trees", "gaussian", "prototypes"])
def test_an_object_has_one_name_whatever_table_it_is_in(concepts, table, capsys):
    run = table.with_suffix(".h5")
    options = ["--concepts", concepts, "--agents", 2, "--games", 6000, "-o", run]
    printed(capsys, "play", "guessing", "--world", table, *options)
    rows = list(csv.DictReader(io.StringIO(printed(capsys, "name", run, table))))
    assert len({row["word"] for row in rows}) > 5
    assert not any(row["meaning"].startswith("=") for row in rows)
    some = pd.read_csv(table).iloc[[7, 3], ::-1].assign(extra=1.0)
    assert lexcore.name(run, some).word == [rows[7]["word"], rows[3]["word"]]
    with pytest.raises(LexcoreError, match="lacks 1 of the run's 3 columns, such as 'salt'"):
        lexcore.name(run, some.drop(columns="salt"))


def test_new_objects_are_named_in_the_units_of_the_table():
    weights = pd.DataFrame({"grams": np.random.default_rng(0).uniform(100, 900, 50)})
    run = play("guessing", concepts="gaussian", agents=2, context=2, games=3000, world=weights)
    names = lexcore.name(run, pd.DataFrame({"grams": [80, 950, np.nan]}))
    small, large = (float(text.split()[-1]) for text in names.meaning[:2])
    assert small < 400 < 600 < large
    assert (names.word[2], names.share[2]) == ("", 0)
    counting = pd.DataFrame({"grams": range(80, 130)})
    assert lexcore.name(run, counting).word[0] == names.word[0]


def test_a_run_that_has_no_scaling_names_only_what_it_can_scale(table):
    run = play("guessing", world=table, agents=2, games=3000)
    expected = lexcore.name(run, table).word
    for name in ("low", "high", "units"):  # As format 1 stored it.
        del run.conditions[0].arrays[f"scaling/{name}"]
    assert lexcore.name(run, table).word == expected
    with pytest.raises(LexcoreError, match="not how to scale"):
        lexcore.name(run, pd.read_csv(table)[:5])


def test_the_protocol_sets_the_kinds_side_by_side(table, capsys):
    run = table.with_suffix(".h5")
    options = ["--agents", 2, "--context", 3, "--games", 60, "-o", run, "--json"]
    rows = json.loads(printed(capsys, "reproduce", "concepts", table, *options))
    assert len({(row["settings"]["part"], row["settings"]["concepts"]) for row in rows}) == 24
    alone = play(
        "guessing", world=table, concepts="gaussian", holdout=0.25, agents=2, context=3, games=60
    )
    assert rows[1]["measures"] == alone.rows()[0]["measures"]
    assert run.with_suffix(".png").exists()
    with pytest.raises(LexcoreError, match="holds 24 populations"):
        lexcore.name(run, table)


def test_a_short_protocol_says_so_and_marks_its_events(table):
    run = lexcore.concepts(table, agents=2, context=3, games=60)
    assert "60 games are too few to judge by" in " ".join(run.verdict)
    assert "Games to 99%: not reached in any part." in published.concepts(run.conditions)
    panels = concepts_figure(*run.conditions).axes
    assert list(map(marks, panels)) == [{}] * 6 + [{"sensors fail": 30}, {"the world changes": 30}]


def marks(axes):
    upright = (line for line in axes.lines if np.ptp(line.get_xdata()) == 0)
    return {line.get_label(): line.get_xdata()[0] for line in upright}


def test_an_event_is_marked_if_it_happens_and_noted_if_not(caplog):
    first = play("guessing", agents=2, games=200, fail_at=100, change_at=300)
    assert caplog.messages == [
        "the run ends at game 200, before the world changes (after game 300)"
    ]
    assert marks(overview_figure(first.conditions[0]).axes[0]) == {"sensors fail": 100}
    caplog.clear()
    second = resume(first, 200)
    assert not caplog.messages
    assert marks(overview_figure(second.conditions[0]).axes[0]) == {"the world changes": 300}


def test_a_resumed_run_keeps_its_learning_time():
    options = {"concepts": "prototypes", "agents": 2, "holdout": 0.3}
    first = play("guessing", games=12_000, **options)
    assert first["learning_time"].mean < 12_000
    assert resume(resume(first, 100), 100)["learning_time"].mean == first["learning_time"].mean
    assert resume(play("guessing", games=20, **options), 12_000)["learning_time"].mean > 20


def test_a_column_to_ignore_may_be_in_either_table(table, capsys):
    other, run = table.with_name("other.csv"), table.with_suffix(".h5")
    pd.read_csv(table).drop(columns="salt").to_csv(other, index=False)
    for world, later in ((table, other), (other, table)):
        options = ["--world", world, "--later", later, "--change-at", 50, "--games", 100]
        printed(capsys, "play", "guessing", *options, "--ignore", "salt", "-o", run, "--force")
        names = lexcore.load_result(run).conditions[0].arrays["channel_names"].values
        assert names.tolist() == ["=weight", "length"]
    with pytest.raises(LexcoreError, match="unknown column 'slat'"):
        read_stage(table, reading=ReadSettings(ignore="slat"), later=other)


def test_kinds_can_be_swept_and_reported(table):
    plan = {"experiment": "guessing", "world": str(table), "trials": 1}
    plan |= {"settings": {"games": 300, "agents": 2, "holdout": 0.2}}
    result = lexcore.sweep(plan | {"grid": {"concepts": ["prototypes", "gaussian"]}}, jobs=1)
    assert "What the words mean" in lexcore.report_page(result).html
