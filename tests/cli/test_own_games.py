"""Games in users' files: commands, plans, errors that name a line, the cache, and stored runs."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lexcore
from lexcore.games.own.game import class_of, find_game

ROOT = Path(__file__).parents[2]
GAME = """\
import math
import numpy as np
import lexcore

STEP = {step}

def deeper(n):
    return deeper(n - 1) if n else 0

class Agent:
    def __init__(self):
        self.n, self.x, self.urn = 0, 0.0, np.ones(3)

    def at(self, index):
        return self.urn[index]

class Mine(lexcore.Game):
    def newborn(self):
        return Agent()

    def measures(self, agents):
        return dict(total=agents.x.sum())

    def interact(self, a, b, game, random):
        {code}
        return True
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(code="a.x += STEP", step=1, name="mine.py"):
    Path(name).write_text(GAME.format(code=code.replace("\n", "\n        "), step=step))
    return name


def in_new_process(code, **variables):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    ("code", "line", "message"),
    [
        ("a.x = a.at(game // 100)", 15, "game 301 failed.*index 3 is out of bounds"),
        ("a.urn[-game] = 1", 25, "game 5 failed.*index -4 is out of bounds"),
        ("a.x = 1 / a.n", 25, "ZeroDivisionError"),
        ("assert game < 7, 'too late'", 25, "game 8 failed.*AssertionError: too late"),
        ("if game < 5:\n    y = 1\na.x = y", 27, "game 6 failed.*y has no value yet"),
        ("a.x = math.log(a.x)", 25, "NaN or infinite"),
        ("a.n = int(a.x * np.inf)", 25, "NaN or infinite"),
        ("a.x = (game + 2) ** -1", 25, "negative power"),
        ("a.urn += b.urn[:2]", 25, "shapes of these arrays do not fit"),
        ("while a.n == 0: a.x += 1", 25, "has not ended after"),
        ("a.n = random.choice(3, p=a.urn)", 25, "do not sum to 1"),
        ("a.n += 0.5", 25, "the fraction would be lost"),
        ("np.zeros(2, np.int64)[0] = a.x", 25, "the fraction would be lost"),
        ("a.x = a.urn", 25, "began as one number"),
        ("a.urn = b.urn", 25, "cannot become another array"),
        ("a.urn[np.array([7])] = 0", 25, "as an index cannot be checked"),
        ("a.x = a.urn.flat[7]", 25, "cannot be checked"),
        ("np.add(a.urn, 1, b.urn[:1])", 25, "output array cannot be checked"),
        ("a.n = deeper(-1)", 8, "cannot call itself"),
        ("self.agents = 3", 25, "cannot change its settings"),
        ("a.other = 3", 25, "made without other"),
        ("a.x = a.at()", 25, "do not fit the method"),
        ("a.x = a.at(0.5)", 15, "Numba cannot compile"),
        ("open('file')", 25, "Numba cannot compile"),
        ("if game:\n    return", 24, "on every path"),
    ],
)
def test_code_that_would_go_wrong_is_stopped_at_its_line(lexcore_cli, code, line, message):
    error = lexcore_cli("play", written(code)).error
    assert f"line {line} of mine.py" in error
    assert re.search(message, error)


def test_a_success_lies_between_0_and_1(lexcore_cli):
    assert "game 3 failed at the end" in lexcore_cli("play", written("return game")).error


def test_a_game_is_found_or_the_reason_is_given(lexcore_cli):
    assert "there is no file absent.py" in lexcore_cli("play", "absent.py").error
    assert "did you mean 'category'" in lexcore_cli("play", "categry").error
    assert "is no game" in lexcore_cli("play", f"{written()}:Agent").error
    assert "before its options" in lexcore_cli("play", "--agents", 3, "mine.py").error
    Path("mine.py").write_text(Path("mine.py").read_text() + "class Other(Mine): pass")
    assert "mine.py:Mine or mine.py:Other" in lexcore_cli("play", "mine.py").error
    assert lexcore_cli("play", "mine.py:Other", "--json").json[0]["settings"]["games"] == 10_000
    assert "mine.py" in lexcore_cli("play", "mine.py:Mine", "-o", "mine.py", "--force").error
    assert "class Other" in Path("mine.py").read_text()


@pytest.mark.parametrize("name", ["mine.py", "signal.py"])  # A library has the second name too.
def test_an_edited_game_is_compiled_again(name):
    totals = [lexcore.play(written(step=n, name=name), games=10)["total"].mean for n in (1, 2)]
    assert totals == [10, 20]


@pytest.mark.slow
def test_games_of_one_name_come_from_the_cache_and_stay_apart(tmp_path):
    play = "import lexcore, logging; logging.basicConfig(level='INFO')\n"
    each = "print(lexcore.play('{}/mine.py', games=10, agents={})['total'])\n"
    for step in (1, 2):
        Path(f"v{step}").mkdir()
        written(step=step, name=f"v{step}/mine.py")
        first = in_new_process(play + each.format(f"v{step}", 3), NUMBA_CACHE_DIR=str(tmp_path))
        assert "compiling" in first.stderr
    both = play + each.format("v1", 5) + each.format("v2", 7)
    again = in_new_process(both, NUMBA_CACHE_DIR=str(tmp_path))
    assert (again.stdout.split(), again.stderr) == (["10", "20"], "")


def test_the_settings_are_options_and_keys_of_a_plan(lexcore_cli):
    Path("study").mkdir()
    shutil.copy(ROOT / "examples" / "dialects.py", "study")
    assert "How far a hearer moves" in lexcore_cli("play", "study/dialects.py", "--help").out
    assert "between 0 and 1" in lexcore_cli("play", "study/dialects.py", "--rate", 2).error
    Path("study/edges.txt").write_text("a b\nb c\nc d\n")
    Path("study/plan.toml").write_text(
        'experiment = "dialects.py"\ngraph = "edges.txt"\n[grid]\nrate = [0.1, 0.3]\n'
    )
    swept = lexcore_cli("sweep", "study/plan.toml", "-o", "sweep.h5", "--json").json
    options = ["--rate", 0.3, "--graph", "study/edges.txt", "--picture", "run.png", "--json"]
    (played,) = lexcore_cli("play", "study/dialects.py", *options).json
    assert played["measures"] == swept[1]["measures"] != swept[0]["measures"]
    assert (played["settings"]["agents"], played["settings"]["games"]) == (4, 4000)
    assert Path("run.png").stat().st_size


def test_a_stored_run_needs_no_file_and_runs_none(lexcore_cli):
    assert not lexcore_cli("play", written(), "--games", 50, "-o", "run.h5").status
    longer = lexcore_cli("play", "mine.py", "--resume", "run.h5", "--games", 30, "--json").json
    assert longer[0]["measures"]["total"]["mean"] == 80
    Path("mine.py").write_text("open('ran', 'w')")
    for command in (["info"], ["report"], ["convert", "run.csv"]):
        assert not lexcore_cli(command[0], "run.h5", *command[1:]).status
    assert "total, along the games" in Path("report.html").read_text("utf-8")
    assert not Path("ran").exists()


def test_a_report_rebuilds_the_command_of_a_run_from_python(lexcore_cli):
    from lexcore.report.command import repeat

    result = lexcore.play("category", agents=6, resolution=0.2, games=300, seed=2)
    assert lexcore_cli(*repeat(result).command.split()[1:], "--json").json == result.rows()


def test_a_game_travels_without_its_file():
    found = find_game(written(step=3))
    Path("game.pickle").write_bytes(pickle.dumps(class_of(found)(game=found, games=10)))
    Path("mine.py").unlink()
    load = "import lexcore, pickle; game = pickle.load(open('game.pickle', 'rb'))"
    assert in_new_process(f"{load}; print(lexcore.play(game)['total'])").stdout == "30\n"


@pytest.mark.slow
def test_a_cluster_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    game = written("a.x += random.random()")
    plan = {"experiment": game, "trials": 4, "grid": {"agents": [3, 4]}}
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        assert lexcore.sweep(plan, scheduler=cluster).rows() == lexcore.sweep(plan).rows()


@pytest.mark.slow
def test_the_manuals_page_runs_in_a_notebook():
    import nbformat
    from nbclient import NotebookClient

    page = (ROOT / "docs/how-to/own-games.md").read_text("utf-8")
    cells = re.findall(r"(?s)```python\n(.*?)```", page)
    assert cells[0] == (ROOT / "examples" / "dialects.py").read_text("utf-8")
    cells += [cells[0].replace("habit[said]", "habit[said + 3]"), "lexcore.play(Dialects)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.cells[-1].metadata["tags"] = ["raises-exception"]
    NotebookClient(notebook, timeout=300, startup_timeout=300).execute()
    assert Path("variants.png").exists()
    assert "line 31 of its cell, `hearer.habit[said + 3]" in notebook.cells[-1].outputs[-1].evalue


@pytest.mark.parametrize("typed", [["--groups", "2"], ["--groups=2"]])
def test_groups_are_refused_with_the_reason(lexcore_cli, typed):
    outcome = lexcore_cli("play", ROOT / "examples" / "dialects.py", *typed)
    assert outcome.status == 2
    assert "games of your own have no groups" in outcome.error
    assert "the category game has no groups" in lexcore_cli("play", "category", *typed).error


def test_a_game_may_have_its_own_setting_called_groups(lexcore_cli):
    code = (ROOT / "examples" / "dialects.py").read_text()
    Path("grouped.py").write_text(re.sub(r"\bvariants\b", "groups", code))
    (row,) = lexcore_cli("play", "grouped.py", "--groups", 3, "--games", 100, "--json").json
    assert row["settings"]["groups"] == 3
