"""The trials of a command, on threads and on forks."""

import importlib
import io
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import lexcore
from lexcore import GameSettings, LexcoreError, Trials
from lexcore._utils import progress
from lexcore.experiments.population import trial
from lexcore.parallel import trials, workers
from lexcore.parallel.grid import Grid
from lexcore.parallel.ledger import Ledger
from lexcore.parallel.tally import Tally
from lexcore.parallel.workers import FORKS, processes, threads
from lexcore.result import Trial
from tests.sweeps.running import assert_same

SETTINGS = GameSettings(game="naming", agents=4, games=100)
needs_forks = pytest.mark.skipif(not FORKS, reason="this system does not fork")


@pytest.fixture
def forks(monkeypatch):
    """The pools that were started."""
    pools = []
    monkeypatch.setattr(trials, "processes", lambda *a, **k: pools.append(a) or processes(*a, **k))
    return pools


@needs_forks
def test_forks_give_the_numbers_of_one_thread(forks):
    alone = lexcore.play(SETTINGS, Trials(trials=40, jobs=1))
    assert not forks
    assert_same(lexcore.play(SETTINGS, Trials(trials=40, jobs=2)), alone)
    assert len(forks) == 1


def test_a_users_function_stays_in_its_process(forks):
    seen = []

    def own(seed, keep, watcher):
        seen.append(seed)
        return Trial({"x": 1})

    trials.run_conditions([own], [{}], Trials(trials=40, jobs=2), 1, Ledger("own"))
    assert len(seen) == 40


@needs_forks
def test_an_error_in_a_fork_reaches_the_caller(forks, monkeypatch):
    def population(settings, stage, seed, real=trial._population):
        if seed.spawn_key == (30,):
            raise LexcoreError("no thirtieth")
        return real(settings, stage, seed)

    monkeypatch.setattr(trial, "_population", population)
    with pytest.raises(LexcoreError, match="no thirtieth"):
        lexcore.play(SETTINGS, Trials(trials=40, jobs=2))
    assert forks


def numbered(seed, keep, watcher):
    return Trial({"number": seed.spawn_key[0]})


def run(function, count, pool, jobs=2, tally=None, watcher=None):
    tally, heard = tally or Tally(1, count), []
    trials.run_grid(Grid((function,), count, 0), tally, pool, jobs, heard.append, watcher)
    return tally, heard


@pytest.mark.parametrize("pool", [threads, processes])
def test_tiny_trials_travel_in_batches_and_each_missing_one_runs_once(pool, monkeypatch):
    monkeypatch.setattr(trials, "BATCH_SECONDS", 100)  # Any machine is fast enough.
    tally = Tally(1, 10_000)
    tally.finished[0, 3:10] = True
    _, heard = run(numbered, 10_000, pool, tally=tally)
    ran = [number for each in heard for number in each.part.measures["number"]]
    assert sorted(ran) == [*range(3), *range(10, 10_000)]
    assert len(heard) < 200


@needs_forks
@pytest.mark.parametrize("jobs", [1, 4])
def test_only_the_trials_that_end_their_workers_fail(jobs):
    def fragile(seed, keep, watcher):
        return os._exit(1) if seed.spawn_key[0] in (0, 150, 151) else numbered(seed, keep, watcher)

    tally, _ = run(fragile, 400, processes, jobs)
    assert tally.missing() == [range(1), range(150, 152)]


@pytest.mark.parametrize("pool", [threads, pytest.param(processes, marks=needs_forks)])
def test_an_interrupt_stops_running_trials_and_keeps_finished_ones(pool):
    def endless_after_two(seed, keep, watcher):
        while seed.spawn_key[0] >= 2:
            watcher("games", 0, 1)
            time.sleep(0.01)
        return numbered(seed, keep, watcher)

    def interrupt(task, done, total):
        if done == 2:
            raise KeyboardInterrupt

    tally = Tally(1, 4)
    with pytest.raises(KeyboardInterrupt):
        run(endless_after_two, 4, pool, tally=tally, watcher=interrupt)
    assert tally.missing() == [range(2, 4)]
    assert not multiprocessing.active_children()


@needs_forks
def test_a_trial_whose_worker_dies_once_is_run_again(tmp_path):
    def once_fatal(seed, keep, watcher):
        if seed.spawn_key[0] == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return numbered(seed, keep, watcher)

    assert not run(once_fatal, 10, processes)[0].missing()
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize("pool", [threads, pytest.param(processes, marks=needs_forks)])
def test_ctrl_c_waits_until_a_trial_that_has_ended_is_counted(pool):
    def press(_):
        signal.raise_signal(signal.SIGINT)

    tally = Tally(1, 4)
    with pytest.raises(KeyboardInterrupt):
        trials.run_grid(Grid((numbered,), 4, 0), tally, pool, 1, press)
    assert tally.missing() == [range(1, 4)]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_second_ctrl_c_does_not_wait():
    pressed = []

    def press_twice():
        with progress.deferring_ctrl_c():
            for _ in range(2):
                signal.raise_signal(signal.SIGINT)
                pressed.append(True)

    with pytest.raises(KeyboardInterrupt):
        press_twice()
    assert len(pressed) == 1


@needs_forks
def test_ctrl_c_leaves_a_fork_alone_from_its_birth(monkeypatch, capfd):
    def born(real=workers.detach_from_parent):
        signal.raise_signal(signal.SIGINT)
        real()

    monkeypatch.setattr(workers, "detach_from_parent", born)
    assert not run(numbered, 4, processes)[0].missing()
    assert not capfd.readouterr().err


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
    _, (finished,) = run(lambda *_: Trial({"x": 0}, {"answer": work(0)}), 1, processes)
    return finished.part.arrays["answer"]


@needs_forks
def test_a_fork_can_load_kernels_though_a_thread_was_loading_one():
    from numba.core.compiler_lock import global_compiler_lock

    importlib.import_module("lexcore._utils.jit")
    with held_by_another_thread(global_compiler_lock):
        assert answer_of_a_fork(global_compiler_lock(lambda _: "loaded")) == "loaded"


@needs_forks
def test_a_fork_can_write_though_a_thread_was_writing(monkeypatch, capfd):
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
    run(numbered, 10, processes)
    assert {*threading.enumerate(), *multiprocessing.active_children()} <= before
