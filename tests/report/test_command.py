import shlex
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import lexcore
from lexcore.experiments.population.play import resume, with_graph
from lexcore.report.command import REBUILT, repeat

TWO = lexcore.Trials(trials=2, seed=7, jobs=1)
GAMES = lexcore.GameSettings(game="language", agents=4, games=300, repair=False, network="ring")
MORE = {
    "learn, both": lambda file: lexcore.learn(
        file, settings=lexcore.LearnSettings(epochs=30, cells=8), trials=TWO
    ),
    "table2": lambda file: lexcore.table2(file, lexcore.LearnSettings(epochs=30), TWO),
    "figure1": lambda _: lexcore.figure1(spreads=[0.5], trials=replace(TWO, trials=1)),
    "language": lambda _: lexcore.play(GAMES, TWO),
    "naming": lambda _: lexcore.play(lexcore.GameSettings(game="naming"), TWO),
}


@pytest.mark.parametrize("name", ["learn", "routes", "table1", "sweep", *MORE])
def test_the_rebuilt_command_gives_the_same_numbers(
    name, runs, drive_file, lexcore_cli, tmp_path, monkeypatch
):
    result = runs.get(name) or MORE[name](drive_file)
    command, note, plan = repeat(result)
    monkeypatch.chdir(tmp_path)
    (tmp_path / drive_file.name).write_bytes(drive_file.read_bytes())
    (tmp_path / "plan.toml").write_text(plan)
    for line in command.splitlines():
        rows = lexcore_cli(*shlex.split(line)[1:], "--json", "--jobs", 1).json
    assert sorted(map(str, rows)) == sorted(map(str, result.rows()))
    assert note == REBUILT


def test_a_stored_command_is_given_as_it_was(runs):
    assert repeat(replace(runs["learn"], command="lexcore demo")) == ("lexcore demo", "", "")


def test_the_note_names_what_no_command_can_give():
    views = np.random.default_rng(0).random((100, 4))
    settings = lexcore.LearnSettings(learner="infomax")
    results = {
        "its data": lexcore.learn(views, settings=settings, trials=TWO),
        "its world": lexcore.play(GAMES, TWO, lexcore.Stage(views)),
        "its network": lexcore.play(GAMES, TWO, lexcore.Stage(graph=nx.star_graph(3))),
        "the population": resume(lexcore.play(GAMES, TWO)),
        "meanings = 4": lexcore.table1(lexcore.MeaningSettings(learner="infomax", meanings=4), TWO),
    }
    for lacking, result in results.items():
        assert lacking in repeat(result).note


@pytest.mark.parametrize("swept", [False, True])
def test_a_world_and_a_graph_are_named_and_not_restated(swept, lexcore_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("world.csv", np.random.default_rng(0).random((20, 3)), delimiter=",")
    nx.write_gml(nx.path_graph(4), "line.gml")
    if swept:
        files = {"world": "world.csv", "graph": "line.gml"}
        result = lexcore.sweep({"experiment": "play", "settings": {"games": 300}} | files)
    else:
        stage = with_graph(lexcore.Stage(), "line.gml")
        result = lexcore.play("guessing", TWO, stage, world="world.csv", games=300)
    command, _, plan = repeat(result)
    (tmp_path / "plan.toml").write_text(plan)
    outcome = lexcore_cli(*shlex.split(command)[1:], "--json")
    assert outcome.json == result.rows()
    assert "no effect" not in outcome.err
