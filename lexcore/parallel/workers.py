"""Threads or processes that run batches of trials. They stop in mid-trial, and leave nothing."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import tracemalloc
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from multiprocessing import connection
from typing import Any, NamedTuple

from lexcore._utils import progress
from lexcore._utils.cores import one_blas_thread
from lexcore.errors import LexcoreError
from lexcore.parallel.grid import Batch, Grid
from lexcore.parallel.ledger import leave_to_parent

FORKS = sys.platform == "linux"
"""A fork starts in milliseconds, and shares the data. Elsewhere, system libraries crash in it."""
MAX_ON_WINDOWS = 61
CANNOT_START = 'no worker process could start; a script needs if __name__ == "__main__":'

Futures = Collection[Future[Batch]]


def may_fork() -> bool:
    """A fork from another thread would inherit the locks of the calls that run beside it."""
    main = threading.current_thread() is threading.main_thread()
    return FORKS and main and not multiprocessing.current_process().daemon


def _first_done(busy: Futures, seconds: float) -> Futures:
    return wait(busy, seconds, FIRST_COMPLETED).done


class Workers(NamedTuple):
    """An executor that holds the grid, so that a batch needs no more than its numbers."""

    submit: Callable[[range, float], Future[Batch]]
    """Has a worker call `Grid.run`."""
    slots: Callable[[], int]
    """How many batches to keep under way."""
    death: type[Exception] = ChildProcessError
    """What a future raises when its worker has crashed or was killed."""
    wait: Callable[[Futures, float], Iterable[Future[Batch]]] = _first_done
    """Gives the batches that end first, or none after so many seconds."""


@contextmanager
def threads(grid: Grid, jobs: int) -> Iterator[Workers]:
    """They start at no cost and take any function, but only kernels run side by side."""
    cancelled = threading.Event()

    def stop_if_cancelled(*_: object) -> None:
        if cancelled.is_set():
            raise CancelledError

    def run(numbers: range, seconds: float) -> Batch:
        with progress.watching(stop_if_cancelled):
            return grid.run(numbers, seconds)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            yield Workers(lambda *batch: pool.submit(run, *batch), lambda: jobs)
        finally:
            cancelled.set()


@contextmanager
def processes(grid: Grid, jobs: int) -> Iterator[Workers]:
    """They share no GIL, and a trial that crashes does not take the run with it."""
    jobs = min(jobs, MAX_ON_WINDOWS) if os.name == "nt" else jobs
    with closing(_ProcessPool(grid)) as pool:
        yield Workers(pool.submit, lambda: jobs, wait=pool.wait)


class _ProcessPool:
    """Each worker has a pipe of its own, which ends when it does.

    The standard pools share one. They wait for ever if a worker is killed in mid-answer.
    """

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._processes: dict[Any, Any] = {}
        self._busy: dict[Any, Future[Batch]] = {}
        self._any_started = FORKS

    def submit(self, numbers: range, seconds: float) -> Future[Batch]:
        idle = (each for each in self._processes if each not in self._busy)
        pipe = next(idle, None) or self._start()
        self._busy[pipe] = Future()
        _send(pipe, (numbers, seconds))
        return self._busy[pipe]

    def wait(self, _: Futures, seconds: float) -> Iterator[Future[Batch]]:
        ready = connection.wait(list(self._busy), seconds)
        for pipe in list(self._busy):
            # A dead worker's pipe stays open if it has children, or never took it over on Windows.
            if pipe not in ready and self._processes[pipe].is_alive():
                continue
            if (answer := self._answer(pipe)) is None:
                self._any_started = True
                _send(pipe, self._grid)
                continue
            future = self._busy.pop(pipe)
            (future.set_result if isinstance(answer, Batch) else future.set_exception)(answer)
            yield future

    def close(self) -> None:
        for pipe, process in self._processes.items():
            if pipe in self._busy:
                process.kill()
            else:
                _send(pipe, None)
        for pipe in list(self._processes):
            self._join(pipe)

    def _start(self) -> Any:
        context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
        ours, theirs = context.Pipe()
        inherited = self._grid if FORKS else None
        process = context.Process(target=_serve, args=(inherited, theirs, not self._processes))
        with theirs:
            process.start()
        self._processes[ours] = process
        return ours

    def _answer(self, pipe: Any) -> Any:
        """A batch, an error, or None from a worker that asks for the grid."""
        with suppress(EOFError, OSError):
            if pipe.poll():
                return pipe.recv()
        self._join(pipe)
        return ChildProcessError() if self._any_started else LexcoreError(CANNOT_START)

    def _join(self, pipe: Any) -> None:
        self._processes.pop(pipe).join()
        pipe.close()


def _send(pipe: Any, message: object) -> None:
    with suppress(OSError):  # The other end has died, which its reader will find.
        pipe.send(message)


def _serve(grid: Grid | None, pipe: Any, is_first: bool) -> None:
    """The life of a worker process. One that is no fork asks for the grid once it has started."""
    part_from_parent()
    if not is_first:  # One worker's notes stand for all.
        logging.disable(logging.INFO)
    with suppress(EOFError, OSError), progress.watching(lambda *_: None):
        for batch in iter(pipe.recv, None):
            answer: Batch | Exception
            try:
                if grid is None:
                    _send(pipe, None)
                    grid = pipe.recv()
                one_blas_thread()
                answer = grid.run(*batch)
            except Exception as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                answer = error
            _send(pipe, answer)


def part_from_parent() -> None:
    """The first thing that a new process does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    leave_to_parent()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # The parent's streams may be locked for good, by a progress bar's thread or a notebook's.
    sys.stdout = sys.stderr = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    notes = logging.getLogger("lexcore")
    notes.handlers, notes.propagate = [logging.StreamHandler()], False
    tracemalloc.stop()  # A fork inherits tracing, which is slow, and which nobody could read.
    gc.freeze()  # A collection would touch, and so copy, every page that the parent shares.


def _end_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os._exit(1)
