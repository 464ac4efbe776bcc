"""Threads or processes that run batches of trials. They stop in mid-trial, and leave nothing.

A `grid` has a function for each choice of settings, and can run any of their trials by its number.
A `Batch` is what comes back: the trials' outcomes, how many were run, and the seconds that they
took.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from lexcore._utils.cores import one_blas_thread
from lexcore.errors import LexcoreError
from lexcore.parallel.checkpoint import Checkpoint
from lexcore.parallel.grid import Batch, Grid

FORKS = sys.platform == "linux"
"""A fork starts in milliseconds, and shares the data. Elsewhere, system libraries crash in it."""
MAX_ON_WINDOWS = 61
"""The most processes that Python allows in one pool on Windows."""
CANNOT_START = 'no worker process could start; a script needs if __name__ == "__main__":'

_grid: Grid  # A worker process's own, as is the lock.
_between_batches = threading.Lock()


def may_fork() -> bool:
    """Return whether it is safe to fork here: on Linux, in the main thread, and not in a daemon.

    A fork from another thread would inherit the locks of the calls that run beside it.
    """
    main = threading.current_thread() is threading.main_thread()
    return FORKS and main and not multiprocessing.current_process().daemon


class Workers(NamedTuple):
    """An executor that holds the grid, so that a batch needs no more than its numbers."""

    submit: Callable[[range, float], Future[Batch]]
    """Has a worker run the trials with these numbers, for about so many seconds at most."""
    slots: Callable[[], int]
    """How many batches to keep under way."""
    death: type[Exception] = BrokenExecutor
    """What a future raises when a worker has crashed or was killed."""


@contextmanager
def threads(grid: Grid, jobs: int) -> Iterator[Workers]:
    """Give a pool of `jobs` threads that run the trials of `grid`, and stop them at the end.

    Threads start at no cost and take any function, but only compiled kernels run side by side.
    """
    cancelled = threading.Event()

    def stop_if_cancelled(*_: object) -> None:
        """Raise `CancelledError` if the pool is closing. A trial calls this with its progress."""
        if cancelled.is_set():
            raise CancelledError

    def run(numbers: range, seconds: float) -> Batch:
        """Run the trials with these `numbers` on this thread, for about `seconds` at most."""
        return grid.run(numbers, seconds, stop_if_cancelled)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            yield Workers(lambda *batch: pool.submit(run, *batch), lambda: jobs)
        finally:
            cancelled.set()


@contextmanager
def processes(grid: Grid, jobs: int, journal: Checkpoint | None = None) -> Iterator[Workers]:
    """Give a pool of `jobs` processes that run the trials of `grid`, and stop them at the end.

    They share no GIL, and a trial that crashes does not take the run with it. A fork inherits the
    run's open `journal`, and is given it only to close it.
    """
    jobs = min(jobs, MAX_ON_WINDOWS) if os.name == "nt" else jobs
    context = multiprocessing.get_context("fork" if FORKS else "spawn")
    stop_receiver, stop_sender = context.Pipe(duplex=False)
    first = context.Lock()  # The first worker to start keeps it.
    worker_arguments = (grid, stop_receiver, first, journal if FORKS else None)
    new_pool = partial(ProcessPoolExecutor, jobs, context, _start_worker, worker_arguments)
    pool = new_pool()

    def submit(numbers: range, seconds: float) -> Future[Batch]:
        """Send the trials with these `numbers` to a process, and return a future of their `Batch`.

        They run for about `seconds` at most. A pool that a worker's death has broken is first
        replaced, unless no worker ever started, which is an error.
        """
        nonlocal pool
        try:
            return pool.submit(_run, numbers, seconds)
        except BrokenExecutor:
            pool.shutdown()
        none_ever_started = first.acquire(False)
        if none_ever_started:
            raise LexcoreError(CANNOT_START)
        pool = new_pool()
        return pool.submit(_run, numbers, seconds)

    with stop_receiver, stop_sender:
        try:
            yield Workers(submit, lambda: jobs)
        finally:
            stop_sender.send(None)
            pool.shutdown()


def _start_worker(grid: Grid, stop_receiver: Any, first: Any, journal: Checkpoint | None) -> None:
    """Set up a new worker process to run the trials of `grid`.

    `stop_receiver` is a pipe on which the parent tells it to end. `first` is a lock that only the
    first worker gets; the others log nothing below a warning. `journal` is the parent's open file
    of finished trials, if a fork has inherited it, and is closed here.
    """
    global _grid
    _grid = grid
    _between_batches.acquire()
    is_first = first.acquire(False)
    if not is_first:  # One worker's notes stand for all.
        logging.disable(logging.INFO)
    detach_from_parent()
    if journal:
        journal.leave_to_parent()
    threading.Thread(target=_exit_when_told, args=[stop_receiver], daemon=True).start()
    one_blas_thread()


def _run(numbers: range, seconds: float) -> Batch:
    """In a worker process, run the trials with these `numbers`, for about `seconds` at most.

    They are trials of the grid that `_start_worker` stored. Meanwhile the lock `_between_batches`
    is free, so that `_exit_when_told` may end the process.
    """
    _between_batches.release()
    try:
        return _grid.run(numbers, seconds)
    finally:
        _between_batches.acquire()


def _exit_when_told(stop_receiver: Any) -> None:
    """Wait for a message on the pipe `stop_receiver`, and then end this worker process.

    It ends only while it runs a batch, since the pool would wait for ever on half an answer.
    """
    stop_receiver.poll(None)
    _between_batches.acquire()
    os._exit(1)


def detach_from_parent() -> None:
    """Make a new child process ignore Ctrl-C, use its own streams, and end with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # The parent's streams may be locked for good, by a live display's thread or a notebook's.
    sys.stdout = sys.stderr = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    notes = logging.getLogger("lexcore")
    notes.handlers, notes.propagate = [logging.StreamHandler()], False
    tracemalloc.stop()  # A fork inherits tracing, which is slow, and which nobody could read.
    gc.freeze()  # A collection would touch, and so copy, every page that the parent shares.


def _end_with_parent() -> None:
    """Wait until the parent process has ended, and then end this one."""
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os._exit(1)
