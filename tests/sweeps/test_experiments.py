"""A sweep's condition has the very numbers that the matching command gives."""

import csv
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import lexcore
from lexcore import GameSettings, LearnSettings, MeaningSettings, Trials
from lexcore.experiments.places import trial_data
from lexcore.experiments.population.stage import read_stage
from lexcore.parallel import grid as work
from lexcore.sweeps import run
from lexcore.sweeps.plan import read_plan
from tests.sweeps.running import NAMING, assert_same, assert_same_condition

EXAMPLES = Path(__file__).parents[2] / "examples"
RUN = Trials(trials=2, seed=5)


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    path = tmp_path_factory.mktemp("drive") / "corridor.h5"
    lexcore.save_recording(lexcore.simulate(lexcore.SimulationSettings(spacing=0.1)), path)
    return path


def swept(experiment, **plan):
    return lexcore.sweep({"experiment": experiment, "trials": 2, "seed": 5} | plan)


def test_learn(drive):
    command = lexcore.learn(drive, trials=RUN)
    grid = {"learner": ["grounded", "imitation", "matching", "bins"]}
    assert_same(swept("learn", inputs=drive, grid=grid), command)


def test_learn_from_an_array():
    views = np.random.default_rng(0).random((200, 4))
    command = lexcore.learn(views, settings=LearnSettings(learner="infomax"), trials=RUN)
    assert_same(swept("learn", inputs=views, settings={"learner": "infomax"}), command)


def test_routes(drive):
    command = lexcore.routes(LearnSettings(learner="infomax"), drive, RUN)
    result = swept("routes", inputs=drive, settings={"learner": "infomax"})
    assert_same(result, command)
    assert result.inputs == command.inputs


def test_table2_on_its_own_simulated_drive():
    assert_same(swept("table2", grid={"maps": ["own", "identical"]}), lexcore.table2(trials=RUN))


def test_simulation():
    result = swept("simulation", grid={"error": ["none", "systematic", "random"]})
    assert_same(result, lexcore.table1(MeaningSettings(), RUN))


@pytest.mark.parametrize("game", ["discrimination", "language", "guessing", "naming"])
def test_games(game):
    command = lexcore.play(GameSettings(game=game, agents=3, games=300), RUN)
    assert_same(swept(game, settings={"agents": 3, "games": 300}), command)


def test_a_world_and_a_graph_lie_beside_the_plan(tmp_path, lexcore_cli):
    np.savetxt(tmp_path / "world.csv", np.random.default_rng(0).random((30, 3)), delimiter=",")
    nx.write_gml(nx.path_graph(4), tmp_path / "line.gml")
    plan = tmp_path / "plan.toml"
    plan.write_text(
        'experiment = "play"\nworld = "world.csv"\ngraph = "line.gml"\n'
        '[settings]\ngames = 500\n[grid]\ngame = ["language", "guessing"]'
    )
    rows = lexcore_cli("sweep", plan, "-o", tmp_path / "out.h5", "--json", "--seed", 5).json
    assert [row["settings"]["agents"] for row in rows] == [4, 4]
    stage = read_stage(tmp_path / "world.csv")._replace(graph=nx.path_graph(4))
    command = lexcore.play(GameSettings(games=500), Trials(seed=5), stage)
    stored = lexcore.load_result(tmp_path / "out.h5")
    assert_same_condition(stored.conditions[1], command.conditions[0])
    assert [source.name for source in stored.inputs] == ["world.csv", "line.gml"]


def test_a_setting_must_matter_to_one_of_a_plans_learners():
    plan = {"experiment": "table1", "trials": 1, "settings": {"epochs": 5}}
    assert (
        len(lexcore.sweep(plan | {"grid": {"learner": ["infomax", "imitation"]}}).conditions) == 2
    )
    with pytest.raises(lexcore.LexcoreError, match="epochs has no effect on infomax"):
        lexcore.sweep(plan | {"grid": {"learner": ["infomax"]}})


def test_other_commands_take_a_sweep(tmp_path, lexcore_cli):
    lexcore.sweep(NAMING, output := tmp_path / "out.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["out.h5"]
    facts = lexcore_cli("info", output, "--json").json
    assert (facts["experiment"], facts["conditions"], facts["trials"]) == ("sweep", 2, 12)
    assert '"Games to consensus" is highest with agents = 5' in facts["verdict"]
    assert lexcore_cli("convert", output, tmp_path / "out.csv").status == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["experiment"], row["agents"]) for row in rows[5:7]] == [
        ("naming", "3"),
        ("naming", "5"),
    ]


def test_conditions_share_their_views_also_on_the_way_to_a_worker(drive):
    grid = {"learner": ["imitation", "infomax"], "symbols": [5, 10], "cells": [6, 8]}
    prepared = run._prepare(read_plan({"experiment": "learn", "inputs": drive, "grid": grid}))
    seen = [each.args[1] for each in pickle.loads(pickle.dumps(prepared.grid)).functions]
    assert (len(seen), len(set(map(id, seen)))) == (8, 2)
    assert len({id(views.a.recordings[0].poses) for views in seen}) == 1


def test_too_many_views_are_refused(drive, monkeypatch):
    monkeypatch.setattr(trial_data, "MAX_VIEW_BYTES", 10_000)
    with pytest.raises(lexcore.LexcoreError, match="views of a sweep may take"):
        swept("learn", inputs=drive)


def test_only_the_first_conditions_keep_arrays():
    result = swept("naming", grid={"games": range(1, work.MAX_WITH_ARRAYS + 3)})
    *first, last_but_one, last = (bool(each.arrays) for each in result.conditions)
    assert (all(first), last_but_one, last) == (True, False, False)


@pytest.mark.parametrize("plan", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_examples(plan, drive):
    (copy := drive.with_name(plan.name)).write_bytes(plan.read_bytes())
    drive.with_name("dialects.py").write_bytes((EXAMPLES / "dialects.py").read_bytes())
    result = lexcore.sweep(copy, trials=1)
    assert len(result.conditions) > 1
    assert "is highest with" in result.verdict[1]


def test_a_dataframe_is_the_world_that_it_is_to_play():
    table = pd.DataFrame(np.random.default_rng(0).integers(500, size=(30, 2)), columns=["g", "m"])
    command = lexcore.play("guessing", RUN, world=table, games=300)
    assert_same(swept("guessing", world=table, settings={"games": 300}), command)


def test_a_world_takes_a_decimal_mark(tmp_path):
    rows = "".join(f"{n},{n * 37 % 900 + 100};{n * n % 7},{n + 300}\n" for n in range(1, 20))
    (world := tmp_path / "world.csv").write_text("a;b\n" + rows + "30;2\n")
    for decimal in ("comma", "point"):
        stage = read_stage(world, reading=lexcore.ReadSettings(decimal=decimal))
        result = swept("guessing", world=world, settings={"games": 300, "decimal": decimal})
        assert_same(result, lexcore.play("guessing", RUN, stage, games=300))


def test_a_setting_without_effect_is_named_once(caplog):
    swept("naming", grid={"context": [2, 3], "agents": [3, 4]})
    assert caplog.messages == ["no effect in the naming game: context"]


def test_the_verdict_compares_the_conditions_that_have_a_measure():
    games = ["discrimination", "guessing", "naming"]
    result = swept("play", settings={"games": 300}, grid={"game": games})
    assert result.verdict[1].startswith('"Communicative success" is highest')
    assert swept("naming").verdict[1].startswith('"Games to consensus" is ')


def test_the_verdict_owns_up_to_trials_without_a_value():
    result = swept("naming", trials=20, settings={"games": 120}, grid={"agents": [3, 10, 50]})
    lacking = sum(np.isnan(each.measures["convergence_time"]).sum() for each in result.conditions)
    assert 20 < lacking < 40
    assert result.verdict[2].startswith(f'{lacking} trials have no "Games to consensus"')
    assert result.verdict[3] == "No trial has one with agents = 50."


def test_the_verdict_names_defaults_that_change_with_the_grid(drive):
    plan = {"inputs": drive, "trials": 1, "grid": {"learner": ["grounded", "infomax"]}}
    shared = swept("learn", **plan, settings={"shared_views": True})
    assert "also differ in their default view, " in shared.verdict[-1]
    assert "also differ" not in swept("learn", **plan, settings={"view": "grid"}).verdict[-1]
