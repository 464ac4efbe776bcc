"""Sweeps that are killed, interrupted or changed, and trials that fail."""

import os
import re
import shutil
import signal
import time
from pathlib import Path

import networkx as nx
import numpy as np
import psutil
import pytest

import lexcore
from lexcore import LexcoreError
from lexcore.parallel import workers as pools
from lexcore.parallel.checkpoint import Checkpoint
from tests.sweeps.running import (
    NAMING,
    assert_same,
    ended,
    interrupt,
    journal_of,
    long_plan,
    note,
    started,
    until,
    until_saved,
)

RELEASED = Path(__file__).parents[1] / "stored" / "1" / "sweep.h5.trials"
"""The release's journal of `NAMING`, which was interrupted after nine trials."""


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.h5"


def test_two_workers_give_the_numbers_of_one(tmp_path, undisturbed):
    assert_same(lexcore.sweep(long_plan(tmp_path), jobs=2), undisturbed)


@pytest.mark.slow
def test_so_do_workers_that_are_not_forks(tmp_path, undisturbed, monkeypatch):
    monkeypatch.setattr(pools, "FORKS", False)
    assert_same(lexcore.sweep(long_plan(tmp_path), jobs=2), undisturbed)


@pytest.mark.slow
def test_a_script_that_every_worker_would_run_again_is_told_so_at_once(tmp_path):
    (tmp_path / "unguarded.py").write_text(
        "import lexcore.parallel.workers\n"
        "lexcore.parallel.workers.FORKS = False\n"
        f"lexcore.sweep({NAMING}, jobs=1)\n"
    )
    with started("unguarded", cwd=tmp_path) as script:
        _, said = script.communicate(timeout=90)
    assert said.endswith(f"LexcoreError: {pools.CANNOT_START}\n")
    assert said.count("RuntimeError:") == 1


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_resumes(tmp_path, output, undisturbed, lexcore_cli, gate, ending):
    arguments = ["sweep", long_plan(tmp_path), "-o", output, "--jobs", 2]
    with started("lexcore", *arguments, gate=gate) as sweep:
        until_saved(output)
        workers = sweep.children()
        (os.killpg if ending == signal.SIGINT else os.kill)(sweep.pid, ending)
        _, said = sweep.communicate(timeout=90)
    until(lambda: all(map(ended, workers)))
    assert workers
    assert not output.exists()
    if ending == signal.SIGKILL:
        assert not said
    else:
        assert re.fullmatch(r"\d+ of 600 trials are in .* resume\nlexcore: interrupted\n", said)
    assert re.search(r"resuming: [1-9]\d* trials", lexcore_cli(*arguments).err)
    assert_same(lexcore.load_result(output), undisturbed)
    assert not journal_of(output).exists()


def test_no_finished_trial_runs_twice(tmp_path, output, before_trials):
    interrupt(NAMING, output, after=7)
    before_trials(lambda *trial: note(tmp_path / "ran", trial))
    resumed = lexcore.sweep(NAMING, output)
    ran = (tmp_path / "ran").read_text().splitlines()
    assert 1 <= len(ran) <= 5
    assert all(line.startswith("(5, ") for line in ran)
    assert_same(resumed, lexcore.sweep(NAMING))


def test_a_slow_trial_is_saved_before_the_next_one_ends(output, before_trials):
    before_trials(lambda agents, trial: time.sleep([0.15, 0.15, 600][min(trial, 2)]))
    interrupt(NAMING, output, after=2)
    assert journal_of(output).read_bytes().count(b'"first"') == 2


def test_a_journal_may_be_torn_or_damaged_anywhere(output):
    whole = lexcore.sweep(NAMING)
    interrupt(NAMING, output, after=9)
    saved = journal_of(output).read_bytes()
    middle = len(saved) // 2
    torn = [saved[:cut] for cut in (0, 5, 40, middle, -30, -1)]
    for damaged in [*torn, saved + bytes(4096), saved[:middle] + b"?" + saved[middle + 1 :]]:
        journal_of(output).write_bytes(damaged)
        interrupt(NAMING, output, after=10)
        assert_same(lexcore.sweep(NAMING, output, force=True), whole)
        output.unlink()


@pytest.mark.parametrize(
    ("change", "named"),
    [({"seed": 1}, "seed"), ({"trials": 7}, "number of trials"), ({"grid": {}}, "settings")],
)
def test_a_changed_plan_is_noticed(output, change, named):
    interrupt(NAMING, output, after=3)
    saved = journal_of(output).read_bytes()
    with pytest.raises(LexcoreError, match=f"differs in its {named}: undo .* force=True"):
        lexcore.sweep(NAMING | change, output)
    assert journal_of(output).read_bytes() == saved
    assert_same(lexcore.sweep(NAMING | change, output, force=True), lexcore.sweep(NAMING | change))


@pytest.mark.parametrize("in_a_file", [True, False])
def test_a_changed_input_is_noticed(tmp_path, output, in_a_file):
    def plan(seed):
        world = np.random.default_rng(seed).random((20, 3))
        np.savetxt(path := tmp_path / "world.csv", world, delimiter=",")
        given = {"world": path if in_a_file else world, "settings": {"games": 50}}
        return {"experiment": "guessing", "trials": 6} | given

    interrupt(plan(0), output, after=2)
    with pytest.raises(LexcoreError, match="differs in its input files"):
        lexcore.sweep(plan(1), output)
    lexcore.sweep(plan(0), output)


def test_a_changed_way_of_reading_is_noticed(tmp_path, output):
    (world := tmp_path / "world.csv").write_text("a,b,c\n" + "5,2,9\n1,7,3\n4,4,8\n" * 3)
    plan = {"experiment": "guessing", "trials": 6, "world": world}
    interrupt(plan | {"settings": {"games": 50, "ignore": "a"}}, output, after=2)
    with pytest.raises(LexcoreError, match="differs in its input files"):
        lexcore.sweep(plan | {"settings": {"games": 50, "ignore": "b"}}, output)


def test_the_trials_of_the_release_are_never_dropped(tmp_path, output, lexcore_cli):
    saved = Path(shutil.copy(RELEASED, journal_of(output))).read_bytes()
    with pytest.raises(LexcoreError, match=r"another version of lexcore.*out\.earlier\.h5"):
        lexcore.sweep(NAMING, output)
    (earlier := tmp_path / "out.earlier.h5").write_text("precious")
    with pytest.raises(LexcoreError, match=r"out\.earlier\.h5 exists; move it away"):
        lexcore.sweep(NAMING, output, force=True)
    assert journal_of(output).read_bytes() == saved
    earlier.unlink()
    whole = lexcore.sweep(NAMING, output, force=True)
    assert_same(whole, lexcore.sweep(NAMING))
    kept = lexcore.load_result(earlier).conditions
    assert [(each.settings["number"], each.trials) for each in kept] == [(0, 6), (1, 3)]
    assert [each.measures["peak_words"].tolist() for each in kept] == [
        [5, 5, 6, 5, 3, 5],
        [10, 9, 8],
    ]
    assert "earlier/population/counters" in kept[1].arrays
    assert lexcore_cli("convert", earlier, tmp_path / "earlier.csv").status == 0
    assert lexcore_cli("report", earlier, "-o", tmp_path / "earlier.html").status == 0


def test_a_worker_holds_no_lock_on_the_journal_and_adds_nothing_to_it(output, before_trials):
    def trial(agents, _):
        assert str(journal_of(output)) not in [f.path for f in psutil.Process().open_files()]
        lexcore.table1(trials=2, jobs=1, epochs=1)

    lexcore.table1(trials=1, epochs=1)
    before_trials(trial)
    assert "failed" not in lexcore.sweep(NAMING, output).conditions[0].measures


def test_force_keeps_the_trials_of_the_same_plan(output, caplog):
    interrupt(NAMING, output, after=3)
    caplog.set_level("INFO")
    lexcore.sweep(NAMING, output, force=True)
    assert "resuming" in caplog.text


def test_other_files_are_left_alone(output):
    output.write_text("precious")
    with pytest.raises(LexcoreError, match="exists"):
        lexcore.sweep(NAMING, output)
    journal_of(output).write_text("precious")
    with pytest.raises(LexcoreError, match="not the journal of a run"):
        lexcore.sweep(NAMING, output, force=True)
    assert output.read_text() == journal_of(output).read_text() == "precious"


def test_a_second_sweep_on_one_output_is_refused(output):
    interrupt(NAMING, output, after=3)
    saved = journal_of(output).read_bytes()
    with Checkpoint(output), pytest.raises(LexcoreError, match="another run is writing"):
        lexcore.sweep(NAMING | {"seed": 1}, output, force=True)
    assert journal_of(output).read_bytes() == saved


def test_trials_outlive_a_failure_to_write_the_result(tmp_path, output, monkeypatch, before_trials):
    with monkeypatch.context() as patch:
        patch.setattr("lexcore.io.hdf5.file.seal", lambda *_: (tmp_path / "no" / "file").touch())
        with pytest.raises(FileNotFoundError):
            lexcore.sweep(NAMING, output)
    before_trials(lambda *_: 1 / 0)
    assert "failed" not in lexcore.sweep(NAMING, output).conditions[0].measures


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "a worker process died"),
    ],
)
def test_a_failing_trial_does_not_end_the_rest(output, before_trials, caplog, fault, cause):
    whole = lexcore.sweep(NAMING)
    before_trials(lambda *trial: trial == (5, 2) and fault())
    lexcore.sweep(NAMING, output, jobs=2)
    result = lexcore.load_result(output)
    sound, flawed = result.conditions
    assert not sound.measures["failed"].any()
    assert flawed.measures["failed"].tolist() == [0, 0, 1, 0, 0, 0]
    expected = np.where(np.arange(6) == 2, np.nan, whole.conditions[1].measures["peak_words"])
    np.testing.assert_array_equal(flawed.measures["peak_words"], expected)
    assert cause in flawed.arrays["failures/cause"].values[0]
    assert f"Trial 2 with agents = 5 failed: {cause}" in str(result)
    assert cause in caplog.text


def test_a_worker_that_is_killed_once_costs_nothing(tmp_path, before_trials):
    def die_once(*trial):
        if trial == (5, 1) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    whole = lexcore.sweep(NAMING)
    before_trials(die_once)
    assert_same(lexcore.sweep(NAMING, jobs=2), whole)
    assert (tmp_path / "died").exists()


def test_a_condition_may_fail_whole_but_not_the_sweep(tmp_path, output, before_trials):
    before_trials(lambda agents, _: 1 / (agents - 3))
    assert lexcore.sweep(NAMING)["failed"].mean == 1
    before_trials(lambda *_: 1 / 0)
    with pytest.raises(LexcoreError, match=r"every trial failed.*ZeroDivisionError"):
        lexcore.sweep(NAMING, output)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_full_disk_costs_no_saved_trial(tmp_path, output, undisturbed, caplog):
    resource = pytest.importorskip("resource")

    interrupt(plan := long_plan(tmp_path), output, after=1)
    room = journal_of(output).stat().st_size + 100  # For the first trial, and part of the next.
    journal_of(output).unlink()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    # Python would leave bytecode that the limit has cut short, for later tests to trip over.
    limited = {"preexec_fn": limit, "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}}
    with started("lexcore", "sweep", plan, "-o", output, "--jobs", 1, **limited) as sweep:
        _, said = sweep.communicate(timeout=90)
    assert said.endswith(f"lexcore: cannot write {journal_of(output)}: File too large\n")
    caplog.set_level("INFO")
    assert_same(lexcore.sweep(plan, output), undisturbed)
    assert "resuming" in caplog.text


def test_two_workers_run_at_once(tmp_path, before_trials):
    def meet(*_):
        (tmp_path / str(os.getpid())).touch()
        until(lambda: len(list(tmp_path.iterdir())) == 2, seconds=90)

    before_trials(meet)
    assert "failed" not in lexcore.sweep(NAMING, jobs=2).conditions[0].measures


def test_a_graph_that_has_been_used_is_still_the_same_input(output):
    plan = {"experiment": "naming", "trials": 6, "graph": (graph := nx.path_graph(4))}
    interrupt(plan, output, after=2)
    assert len(graph.edges) == len(graph.nodes) - 1  # Networkx now caches these views.
    with pytest.raises(LexcoreError, match="differs in its input files"):
        lexcore.sweep(plan | {"graph": nx.star_graph(3)}, output)
    assert_same(lexcore.sweep(plan, output), lexcore.sweep(plan))


@pytest.mark.parametrize("name", ["plan.toml", "drive.h5"])
def test_not_even_force_puts_a_sweep_in_the_place_of_what_it_reads(tmp_path, name):
    lexcore.save_recording(lexcore.simulate(metres=60, beams=30), tmp_path / "drive.h5")
    (plan := tmp_path / "plan.toml").write_text('experiment = "learn"\ninputs = "drive.h5"')
    before = (tmp_path / name).read_bytes()
    with pytest.raises(LexcoreError, match="is the input itself"):
        lexcore.sweep(plan, tmp_path / name, trials=1, force=True)
    assert (tmp_path / name).read_bytes() == before
