"""Independent trials of one condition, on all cores. The numbers do not depend on how many."""

import math
import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils import progress
from lexcore._utils.cores import one_blas_thread, usable_cores
from lexcore.parallel.batches import WorkerDiedError, deal
from lexcore.parallel.processes import FORKS, Processes
from lexcore.result import Condition, Trial
from lexcore.settings import Trials, Value

TrialFunction = Callable[[SeedSequence, bool], Trial]
"""Takes its seed, and whether to keep its arrays. Keeping them must not change the measures."""

WORTH_A_PROCESS = 0.1
"""Seconds of work that repay a fork."""
QUICK = 0.015
"""Seconds. A longer trial is nearly all in kernels, which release the GIL."""


def trial_seed(seed: int, trial: int) -> SeedSequence:
    """Trial n has this seed in every condition, so that comparisons are paired."""
    return SeedSequence(seed, spawn_key=(trial,))


def run_trials(
    function: TrialFunction, settings: Mapping[str, Value], run: Trials, default_trials: int
) -> Condition:
    """Trials run on threads, until they prove quick and many.

    Then forks take over the rest, since threads would wait for each other's GIL.
    """
    count = run.trials or default_trials
    jobs = min(run.jobs or usable_cores(), count)
    may_fork, done, quickest = jobs > 1 and _may_fork(function), 0, math.inf

    def play(number: int) -> Trial:
        nonlocal done, quickest
        start = time.thread_time()
        trial = function(trial_seed(run.seed, number), number == 0)
        done, quickest = done + 1, min(quickest, time.thread_time() - start)
        return trial

    def forks() -> int:
        """How many the trials that are left would repay."""
        quick = may_fork and quickest < QUICK
        return min(jobs, int(quickest * (count - done) / WORTH_A_PROCESS)) if quick else 0

    with one_blas_thread():
        first = [play(0)] if count == 1 else _on_threads(play, count, jobs, lambda: forks() > 1)
        parts = [gather(settings, first)]
        if rest := range(len(first), count):
            parts += _on_forks(play, rest, max(forks(), 2), count)
    measures = {
        name: np.concatenate([part.measures[name] for part in parts]) for name in parts[0].measures
    }
    return Condition(settings, measures, parts[0].arrays)


def gather(settings: Mapping[str, Value], trials: Sequence[Trial]) -> Condition:
    measures = {
        name: np.array([trial.measures[name] for trial in trials], np.float64)
        for name in trials[0].measures
    }
    return Condition(settings, measures, trials[0].arrays)


def _may_fork(function: TrialFunction) -> bool:
    """Only lexcore's own trials: a user's function may keep state, or hold a GPU.

    Only from the main thread, too: a fork would inherit the locks of calls that run beside it.
    """
    if threading.current_thread() is not threading.main_thread():
        return False
    if not (FORKS and isinstance(function, partial)) or multiprocessing.current_process().daemon:
        return False
    parts = filter(callable, [function.func, *function.args, *function.keywords.values()])
    return all(str(getattr(part, "__module__", "")).startswith("lexcore.") for part in parts)


def _on_forks(
    play: Callable[[int], Trial], numbers: range, jobs: int, total: int
) -> list[Condition]:
    def work(batch: Iterator[int]) -> Condition:
        return gather({}, list(map(play, batch)))

    finished = {}
    with Processes(work, jobs) as workers:
        for done, outcome, _ in deal(workers, [numbers], total):
            if isinstance(outcome, WorkerDiedError):
                raise outcome
            finished[done.start] = outcome
    return [finished[start] for start in sorted(finished)]


def _on_threads(
    play: Callable[[int], Trial], total: int, jobs: int, enough: Callable[[], bool]
) -> list[Trial]:
    """The trials from 0 up, until there are `enough`."""
    waiting = iter(range(total))
    finished: dict[int, Trial] = {}
    stop = threading.Event()

    def heed_stop(*_: object) -> None:
        if stop.is_set():
            raise CancelledError

    def work() -> None:
        with progress.watching(heed_stop):
            for number in waiting:
                heed_stop()
                finished[number] = play(number)
                if enough():
                    return

    with ThreadPoolExecutor(jobs) as pool:
        try:
            busy = {pool.submit(work) for _ in range(jobs)}
            while busy:
                done, busy = wait(busy, timeout=0.1, return_when="FIRST_EXCEPTION")
                for worker in done:
                    worker.result()
                progress.report("trials", len(finished), total)
        finally:
            stop.set()
    return [finished[number] for number in range(len(finished))]
