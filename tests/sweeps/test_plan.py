import pytest

import lexcore
from lexcore.sweeps.plan import read_plan

CLEAN = """experiment = "guessing"
trials = 3
[settings]
games = 1000
[grid]
score_step = [0.1, 0.2]
agents = [4]
"""


def meaning(path):
    plan = read_plan(path)
    return [plan.settings(point) for point in plan.points()], plan.run


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("score_step", "score-step").encode(),
        CLEAN.replace("[4]", "4").encode(),
        CLEAN.replace("1000", "1e3").encode(),
        CLEAN.replace("[grid]", "[Grid]").replace("guessing", "Guessing").encode(),
        CLEAN.replace("trials = 3\n", "").encode() + b"trials = 3",
        CLEAN.encode() + b'forget = ["default"]',
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("guessing", "play guessing").encode(),
        CLEAN.encode("utf-16"),
        (CLEAN + "# Straße").encode("cp1252"),
    ],
)
def test_a_plan_as_people_type_it(tmp_path, typed):
    (tmp_path / "clean.toml").write_text(CLEAN)
    (tmp_path / "typed.toml").write_bytes(typed)
    assert meaning(tmp_path / "typed.toml") == meaning(tmp_path / "clean.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("agents", "agnets", "unknown setting 'agnets'; did you mean 'agents'?"),
        ("[grid]", "[gird]", "unknown table 'gird'; did you mean 'grid'?"),
        ("guessing", "guesing", "unknown experiment 'guesing'; did you mean 'guessing'?"),
        ("experiment", "experimnt", "did you mean 'experiment'?"),
        ("trials", "trails", "unknown key 'trails'; did you mean 'trials'?"),
        ("games = 1000", "trails = 2", "did you mean 'trials'?"),
        ("agents = [4]", 'network = ["rnig"]', "did you mean 'ring'?"),
        ('experiment = "guessing"', "", 'add experiment = "NAME"'),
        ("trials = 3", "noise = 0.1", "put noise under [settings]"),
        ("trials = 3", 'inputs = "a.log"', "guessing takes world, later, graph, not inputs"),
        ("trials = 3", "world = 3", "world must be the name of a file"),
        ("trials = 3", 'world = "absent.csv"', "absent.csv: No such file"),
        ("trials = 3", r'world = "data\new.csv"', "write a path with /"),
        ("trials = 3", "trials = 0", "trials must be between 1 and"),
        ("games = 1000", "games = [1, 2]", "put it under [grid]"),
        ("games = 1000", "agents = 4", "under both [settings] and [grid]"),
        ("games = 1000", 'game = "naming"', 'experiment = "play"'),
        ("agents = [4]", "seed = [1, 2]", "each trial has a seed of its own"),
        ("agents = [4]", "score-step = 1", "score_step is given twice"),
        ("[4]", "[]", "is empty"),
        ("[4]", "[4, 1]", "agents = 1: the guessing game needs at least two agents"),
        ("[4]", '["4"]', "agents must be a whole number"),
        ("[4]", "[[4]]", "agents must be a whole number"),
        ("[4]", "{from = 2, to = 9}", "list the values of agents"),
        ("trials = 3", "seed = [1, 2]", "each trial has a seed of its own"),
        ("trials = 3", "seeds = [1, 2]", "each trial has a seed of its own"),
        ("experiment", "[sweep]\nexperiment", "remove the line [sweep]"),
        ('experiment = "guessing"', '[experiment]\nname = "guessing"', 'add experiment = "NAME"'),
        ("[4]", "4, 5", "'agents = 4, 5'"),
        pytest.param("[4]", "[" * 5000, "nested too deeply", id="nested"),
        pytest.param("[4]", "[4]" + " " * 10**6, "at most 1,000,000 bytes", id="long"),
        pytest.param("[4]", str(list(range(2, 6002))), "12,000 conditions", id="wide"),
        ("trials = 3", "trials = 6e6", "12,000,000 trials in all"),
        ("[grid]", "[[grid]]", "grid must be one table"),
    ],
)
def test_mistakes_are_named(tmp_path, lexcore_cli, old, new, message):
    (plan := tmp_path / "plan.toml").write_text(CLEAN.replace(old, new))
    assert message in lexcore_cli("sweep", plan, "-o", tmp_path / "out.h5").error
    assert list(tmp_path.iterdir()) == [plan]


def test_an_experiment_names_the_inputs_that_it_needs():
    with pytest.raises(lexcore.LexcoreError, match="needs a recording"):
        lexcore.sweep({"experiment": "learn"})
    with pytest.raises(lexcore.LexcoreError, match="takes one input, not 2"):
        lexcore.sweep({"experiment": "routes", "inputs": ["a", "b"]})


def test_a_huge_grid_is_refused_before_it_is_made():
    with pytest.raises(lexcore.LexcoreError, match="the limit is 10,000"):
        lexcore.sweep({"experiment": "naming", "grid": {"games": range(1, 10**12)}})


def test_options_overrule_the_plan(tmp_path):
    (plan := tmp_path / "plan.toml").write_text("seed = 4\n" + CLEAN)
    assert read_plan(plan, trials=7, seed=None).run == lexcore.Trials(trials=7, seed=4)
    assert read_plan(plan, seed=0).run == lexcore.Trials(trials=3, seed=0)


def test_conditions_that_are_the_same_run_once(caplog):
    result = lexcore.sweep({"experiment": "naming", "grid": {"agents": [3, 10, "default"]}})
    assert [each.settings["agents"] for each in result.conditions] == [3, 10]
    assert "only 2 of the 3 conditions differ" in caplog.text


def test_a_set_of_values_has_one_order_so_that_its_sweep_can_resume():
    networks = ["grid", "ring", "star", "complete", "scale-free", "small-world"]
    plan = read_plan({"experiment": "naming", "grid": {"network": set(networks)}})
    assert [point["network"] for point in plan.points()] == networks
