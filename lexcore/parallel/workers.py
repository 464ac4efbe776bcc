"""The standard thread and process pools, made to stop in mid-trial and to leave nothing behind."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import wait
from typing import Any, NamedTuple

from lexcore._utils import progress
from lexcore._utils.cores import one_blas_thread
from lexcore.parallel.grid import Batch, Grid

FORKS = sys.platform == "linux"
"""A fork starts in milliseconds, and shares the data. Elsewhere, system libraries crash in it."""
MAX_ON_WINDOWS = 61

_grid: Grid  # A worker process's own, as is `_working`.
_working = threading.Event()


class Workers(NamedTuple):
    """An executor that holds the grid, so that a batch needs no more than its numbers."""

    submit: Callable[[range, float], futures.Future[Batch]]
    """Has a worker call `Grid.run`."""
    slots: Callable[[], int]
    """How many batches to keep under way."""
    death: type[Exception] = futures.BrokenExecutor
    """What a future raises when a worker has crashed or was killed."""


@contextmanager
def threads(grid: Grid, jobs: int) -> Iterator[Workers]:
    """They start at no cost and take any function, but only kernels run side by side."""
    dismissed = threading.Event()

    def heed(*_: object) -> None:
        if dismissed.is_set():
            raise futures.CancelledError

    def run(numbers: range, seconds: float) -> Batch:
        with progress.watching(heed):
            return grid.run(numbers, seconds)

    with futures.ThreadPoolExecutor(jobs) as pool:
        try:
            yield Workers(lambda *batch: pool.submit(run, *batch), lambda: jobs)
        finally:
            dismissed.set()


@contextmanager
def processes(grid: Grid, jobs: int) -> Iterator[Workers]:
    """They share no GIL, and a trial that crashes does not take the run with it."""
    jobs = min(jobs, MAX_ON_WINDOWS) if os.name == "nt" else jobs
    context = multiprocessing.get_context("fork" if FORKS else "spawn")
    dismissed, dismiss = context.Pipe(duplex=False)
    given = grid, dismissed, context.Lock()
    hire = partial(futures.ProcessPoolExecutor, jobs, context, _settle_in, given)
    pool = hire()

    def submit(numbers: range, seconds: float) -> futures.Future[Batch]:
        nonlocal pool
        try:
            return pool.submit(_run, numbers, seconds)
        except futures.BrokenExecutor:
            pool.shutdown()
            pool = hire()
            return pool.submit(_run, numbers, seconds)

    with dismissed, dismiss:
        try:
            yield Workers(submit, lambda: jobs)
        finally:
            dismiss.send(None)
            pool.shutdown()


def _settle_in(grid: Grid, dismissed: Any, spokesman: Any) -> None:
    global _grid
    _grid = grid
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threading.Thread(target=_leave, args=[dismissed], daemon=True).start()
    # The parent's streams may be locked for good, by a progress bar's thread or a notebook's.
    sys.stdout = sys.stderr = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    notes = logging.getLogger("lexcore")
    notes.handlers, notes.propagate = [logging.StreamHandler()], False
    if not spokesman.acquire(False):  # One worker's notes stand for all.
        logging.disable(logging.INFO)
    tracemalloc.stop()  # A fork inherits tracing, which is slow, and which nobody could read.
    gc.freeze()  # A collection would touch, and so copy, every page that the parent shares.
    one_blas_thread()


def _run(numbers: range, seconds: float) -> Batch:
    _working.set()
    try:
        with progress.watching(lambda *_: None):
            return _grid.run(numbers, seconds)
    finally:
        _working.clear()


def _leave(dismissed: Any) -> None:
    """End with the parent, or when dismissed. The pool would wait for ever on half an answer."""
    parent: Any = multiprocessing.parent_process()
    wait([dismissed, parent.sentinel])
    while parent.is_alive() and not _working.wait(0.01):
        pass
    os._exit(1)
