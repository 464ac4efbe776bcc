import importlib
import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / name))


def test_words_for_an_array_tell_the_kinds_in_it(run):
    names = run("arrays_to_words.py")
    assert names["nodes"].above_chance > 2.8
    assert names["words"].above_chance > 2.5


def test_own_perception_and_learner_give_informative_words(run):
    mine = run("own_agents.py")["mine"]
    assert mine["symbol_mi"].mean - mine["chance_mi"].mean > 2
    assert "follow_the_leader" in Path("own_agents.html").read_text("utf-8")


def test_noise_costs_success_in_an_own_world(run):
    means = run("own_world.py")["trials"].groupby("noise").mean(numeric_only=True)
    clean, noisy = means["communicative_success"]
    assert clean > noisy > means["chance_success"].max()
    assert "sugar" in Path("own_world.html").read_text("utf-8")


def test_the_rule_of_ones_own_is_short_and_saves_its_figure(run):
    built_in, own = run("own_rule.py")["result"].conditions
    assert (built_in.trials, own.trials, own.settings["alignment"]) == (20, 20, "own:forgiving")
    assert own["communicative_success"] != built_in["communicative_success"]
    assert Path("own_rule.pdf").read_bytes().startswith(b"%PDF")
    assert len((EXAMPLES / "own_rule.py").read_text("utf-8").splitlines()) < 30


@pytest.mark.slow
def test_the_tutorial_runs_in_a_fresh_kernel(tmp_path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    class Watched(NotebookClient):
        def process_message(self, message, *arguments):
            shown.append(message["content"].get("data", {}))
            return super().process_message(message, *arguments)

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shown, notebook = [], nbformat.read(EXAMPLES / "tutorial.ipynb", 4)
    studies = [cell.source for cell in notebook.cells if "lexcore.sweep(plan)" in cell.source]
    assert [len(study.splitlines()) <= 15 for study in studies] == [True] * 3
    for source in (
        # Each study shows the effect that its text tells of.
        "small, *_, large = (each['bosdis'].mean for each in contexts.conditions)\n"
        "assert small > 0.9 and large < 0.2",
        "rare, *_, often = (each['between_success'].mean for each in meetings.conditions)\n"
        "assert rare < 0.2 and often == 1",
        "narrow, _, wide = (each['bosdis'].mean for each in chains.conditions)\n"
        "assert narrow > 0.8 and wide < 0.4 and chains['success_among_all'].mean > 0.95",
        # Any run is then long enough for a bar.
        "lexcore._utils.bars.DELAY_SECONDS = 0\nlexcore.play('naming', games=100_000)",
        "def wrong(score):\n    return open(score)\n\nlexcore.play('naming', alignment=wrong)",
    ):
        notebook.cells.append(nbformat.v4.new_code_cell(source))
    notebook.cells[-1].metadata["tags"] = ["raises-exception"]
    # A fresh machine makes Matplotlib's list of fonts here. In a cell, it would say so if slow.
    importlib.import_module("matplotlib.font_manager")
    patience = dict.fromkeys(["timeout", "startup_timeout", "iopub_timeout"], 300)
    Watched(notebook, resources={"metadata": {"path": tmp_path}}, **patience).execute()
    *outputs, error = (each for cell in notebook.cells for each in cell.get("outputs", ()))
    assert sum("image/png" in each.get("data", {}) for each in outputs) == 5
    assert any("<progress" in each.get("text/html", "") for each in shown)
    assert "<progress" not in str(outputs)
    assert not [each for each in outputs if each["output_type"] == "stream"]
    assert "line 2 of its cell, `return open(score)`" in error["evalue"]
    assert error["traceback"][:-1] == ["line 4: lexcore.play('naming', alignment=wrong)"]


@pytest.mark.slow
def test_robots_that_mujoco_simulates_drive_told_routes(run):
    told = run("own_robot.py")["told"]
    assert told.conditions[0].trials == 20
    assert told["arrived"].mean >= 0.9
    assert told["shuffled_arrived"].mean <= 0.1
    assert not re.search(
        r"lexcore\.\w+\.|from lexcore", (EXAMPLES / "own_robot.py").read_text("utf-8")
    )
