"""The trials of a command, on threads and on forks."""

import importlib
import io
import logging
import multiprocessing
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest

import lexcore
from lexcore import GameSettings, LexcoreError, Trials
from lexcore.experiments.population import play
from lexcore.parallel import trials
from lexcore.parallel.batches import deal
from lexcore.parallel.processes import FORKS, Processes
from lexcore.result import Trial
from tests.sweeps.running import assert_same

SETTINGS = GameSettings(game="naming", agents=4, games=100)
needs_forks = pytest.mark.skipif(not FORKS, reason="this system does not fork")


@pytest.fixture
def forks(monkeypatch):
    """The pools that were started, now that any work is worth one."""
    pools = []
    monkeypatch.setattr(trials, "WORTH_A_PROCESS", 1e-9)
    monkeypatch.setattr(trials, "Processes", lambda *a: pools.append(a) or Processes(*a))
    return pools


@needs_forks
def test_forks_give_the_numbers_of_one_thread(forks):
    alone = lexcore.play(SETTINGS, Trials(trials=40, jobs=1))
    assert not forks
    assert_same(lexcore.play(SETTINGS, Trials(trials=40, jobs=2)), alone)
    assert len(forks) == 1


def test_a_users_function_stays_in_its_process(forks):
    seen = []

    def own(seed, keep):
        seen.append(seed)
        return Trial({"x": 1})

    trials.run_trials(partial(own), {}, Trials(trials=40, jobs=2), 1)
    assert len(seen) == 40


@needs_forks
def test_an_error_in_a_fork_reaches_the_caller(forks, monkeypatch):
    def population(settings, stage, seed, real=play._population):
        if seed.spawn_key == (30,):
            raise LexcoreError("no thirtieth")
        return real(settings, stage, seed)

    monkeypatch.setattr(play, "_population", population)
    with pytest.raises(LexcoreError, match="no thirtieth"):
        lexcore.play(SETTINGS, Trials(trials=40, jobs=2))
    assert forks


def test_tiny_trials_travel_in_batches_and_each_runs_once():
    wanted = [range(3), range(10, 50_000)]
    with Processes(list, 2) as workers:
        batches = list(deal(workers, wanted, 50_000))
    assert sorted(n for batch in batches for n in batch.outcome) == [*wanted[0], *wanted[1]]
    assert all(list(batch.numbers) == batch.outcome for batch in batches)
    assert len(batches) < 1000


@contextmanager
def held_by_another_thread(lock):
    taken = threading.Event()

    def hold():
        with lock:
            taken.set()
            time.sleep(0.3)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(hold)
        taken.wait()
        yield


def answer_of_a_fork(work):
    with Processes(work, 1) as workers:
        return workers.submit(range(1), 1).result(timeout=30).outcome


@needs_forks
def test_a_fork_can_load_kernels_though_a_thread_was_loading_one():
    from numba.core.compiler_lock import global_compiler_lock

    importlib.import_module("lexcore._utils.jit")
    with held_by_another_thread(global_compiler_lock):
        assert answer_of_a_fork(global_compiler_lock(lambda _: "loaded")) == "loaded"


@needs_forks
def test_a_fork_can_write_though_a_thread_was_drawing_the_progress_bar(monkeypatch, capfd):
    class Terminal(io.StringIO):
        lock = threading.Lock()

        def write(self, text):
            with self.lock:
                return super().write(text)

    def speak(_):
        logging.getLogger("lexcore.trial").warning("a note")
        print("a warning", file=sys.stderr)

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(logging.getLogger("lexcore"), "handlers", [logging.StreamHandler()])
    with held_by_another_thread(Terminal.lock):
        answer_of_a_fork(speak)
    assert capfd.readouterr().err == "a note\na warning\n"


@needs_forks
def test_calls_from_a_users_threads_do_not_fork(forks):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lexcore.play, SETTINGS, Trials(trials=40, jobs=2)).result()
    assert not forks


def test_workers_leave_no_thread_and_no_process_behind():
    before = {*threading.enumerate(), *multiprocessing.active_children()}
    with Processes(list, 2) as workers:
        list(deal(workers, [range(10)], 10))
    assert {*threading.enumerate(), *multiprocessing.active_children()} <= before
