import runpy
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import h5py
import networkx as nx
import numpy as np
import pytest

import lexcore
from lexcore.experiments.population.play import resume
from lexcore.report.command import REBUILT, repeat
from tests.sweeps.running import RULES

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
        "its own inputs": lexcore.learn(views, settings=settings, trials=TWO),
        "its own world": lexcore.play(GAMES, TWO, lexcore.Stage(views)),
        "its own graph": lexcore.play(GAMES, TWO, lexcore.Stage(graph=nx.star_graph(3))),
        "its own population": resume(lexcore.play(GAMES, TWO)),
        "its choice of learners": lexcore.figure1(["imitation"], [0.5], 1),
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
        result = lexcore.play("guessing", TWO, world="world.csv", graph="line.gml", games=300)
    command, _, plan = repeat(result)
    (tmp_path / "plan.toml").write_text(plan)
    assert not result.from_python
    outcome = lexcore_cli(*shlex.split(command)[1:], "--json")
    assert outcome.json == result.rows()
    assert "no effect" not in outcome.err


@pytest.mark.parametrize("swept", [False, True])
def test_a_file_keeps_its_role_and_reading_whatever_its_name(swept, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photograph").write_text("a;b\n" + "".join(f"{n},5;{n % 3},25\n" for n in range(9)))
    if swept:
        plan = {"experiment": "guessing", "world": "photograph"}
        result = lexcore.sweep(plan | {"settings": {"games": 50, "decimal": "comma"}})
    else:
        world = lexcore.read("photograph", lexcore.ReadSettings(decimal="comma"))
        result = lexcore.play("guessing", world=world, games=50)
    lexcore.save_result(result, "run.h5")
    command, note, plan = repeat(lexcore.load_result("run.h5"))
    if swept:
        assert {'world = "photograph"', 'decimal = "comma"'} <= {*plan.splitlines()}
    else:
        assert "play guessing --world photograph --decimal comma" in command
    assert note == REBUILT


def test_a_users_functions_are_noted_whatever_their_names():
    def imitation(a, b, settings, seed):
        return lexcore.Lexicons(*(np.zeros(each.categories, int) for each in (a, b)))

    views = np.random.default_rng(0).random((100, 4))
    assert lexcore.learn(views, learner=imitation, trials=1).from_python == ("learner", "inputs")


@pytest.mark.parametrize("kind", ["learn", "play", "sweep"])
def test_a_function_from_python_needs_only_its_file(kind, drive_file, lexcore_cli, monkeypatch):
    monkeypatch.chdir(drive_file.parent)
    Path("mine.py").write_text(RULES)
    own = SimpleNamespace(**runpy.run_path("mine.py"))
    learners = {
        "experiment": "table1",
        "trials": 2,
        "grid": {"learner": ["infomax", own.by_halves]},
    }
    result = {
        "learn": lambda: lexcore.learn(
            drive_file, perception=own.few_beams, learner=own.by_halves, trials=1
        ),
        "play": lambda: lexcore.play("naming", TWO, alignment=own.gentle),
        "sweep": lambda: lexcore.sweep(learners),
    }[kind]()
    lexcore.save_result(result, f"{kind} from Python.h5")
    command, note, plan = repeat(lexcore.load_result(f"{kind} from Python.h5"))
    assert note == f"{REBUILT} For MODULE, write the file that holds your function."
    Path("plan.toml").write_text(plan.replace("MODULE", "mine.py"))
    rows = lexcore_cli(*shlex.split(command.replace("MODULE", "mine.py"))[1:], "--json").json
    assert [row["measures"] for row in rows] == [row["measures"] for row in result.rows()]


def test_the_origin_of_a_run_of_format_1_is_inferred_on_loading(tmp_path):
    nx.write_gml(nx.path_graph(4), tmp_path / "line.gml")
    resumed = resume(lexcore.play("naming", graph=tmp_path / "line.gml", games=20))
    lexcore.save_result(replace(resumed, command="lexcore play"), tmp_path / "run.h5")
    with h5py.File(tmp_path / "run.h5", "r+") as file:
        del file["run"].attrs["from_python"]
        file["run"].attrs["inputs"] = '[{"name": "line.gml", "sha256": "0"}]'
    loaded = lexcore.load_result(tmp_path / "run.h5")
    assert ([each.role for each in loaded.inputs], loaded.from_python) == (
        ["graph"],
        ("population",),
    )
