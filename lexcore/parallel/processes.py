"""Workers on this machine's cores. They are processes, because tiny trials hold the GIL.

The standard pool will not do: one death breaks all of it, it cannot stop a running trial, and its
workers outlive a parent that is killed.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import tracemalloc
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Generic, NamedTuple, Self

from lexcore._utils import progress
from lexcore._utils.cores import one_blas_thread
from lexcore.parallel.batches import Batch, T, Work, WorkerDiedError, run_batch

FORKS = sys.platform == "linux"
"""A fork starts in milliseconds, and shares the data. Elsewhere, system libraries crash in it."""


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection

    def end(self) -> None:
        self.process.kill()
        self.process.join()


class Processes(Generic[T]):
    def __init__(self, work: Work[T], jobs: int) -> None:
        self._work, self._jobs = work, jobs
        self._idle: list[_Worker] = []
        self._busy: dict[Future[Batch[T]], _Worker] = {}
        self._listeners = ThreadPoolExecutor(jobs)

    def __enter__(self) -> Self:
        try:
            self._idle.extend(self._start() for _ in range(self._jobs))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for worker in [*self._idle, *self._busy.values()]:
            worker.end()
        self._listeners.shutdown()

    def slots(self) -> int:
        return self._jobs

    def submit(self, numbers: range, seconds: float) -> Future[Batch[T]]:
        if not (self._idle and self._idle[-1].process.is_alive()):
            self._idle.append(self._start())
        pipe = self._idle[-1].pipe
        future: Future[Batch[T]] = self._listeners.submit(_ask, pipe, numbers, seconds)
        self._busy[future] = self._idle[-1]
        self._idle.pop()  # Only now, so that Ctrl-C finds the worker in one list or the other.
        return future

    def result(self, future: Future[Batch[T]]) -> Batch[T]:
        worker = self._busy[future]
        if isinstance(future.exception(), WorkerDiedError):
            worker.end()
        else:
            self._idle.append(worker)
        del self._busy[future]
        return future.result()

    def _start(self) -> _Worker:
        context = multiprocessing.get_context("fork" if FORKS else "spawn")
        ours, theirs = context.Pipe()
        given = self._work, theirs, bool(self._idle or self._busy)
        with theirs, warnings.catch_warnings():
            # The locks that a worker needs are seen to in `_speak_directly` and `jit`.
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            process = context.Process(target=_serve, args=given, daemon=True)  # type: ignore[attr-defined]
            process.start()
        return _Worker(process, ours)


def _ask(pipe: Connection, numbers: range, seconds: float) -> Batch[T]:
    try:
        pipe.send((numbers, seconds))
        answer: Batch[T] | Exception = pipe.recv()
    except (EOFError, OSError):
        raise WorkerDiedError("a worker process died, perhaps for want of memory") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _serve(work: Work[T], pipe: Connection, quiet: bool) -> None:
    _speak_directly()
    if quiet:  # One worker's notes stand for all.
        logging.disable(logging.INFO)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    tracemalloc.stop()  # A fork inherits tracing, which is slow, and which nobody could read.
    gc.freeze()  # A collection would touch, and so copy, every page that the parent shares.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with one_blas_thread(), progress.watching(lambda *_: None):
        while True:
            try:
                pipe.send(run_batch(work, *pipe.recv()))
            except (EOFError, ConnectionError):
                return
            except Exception as error:
                error.add_note(traceback.format_exc())
                pipe.send(error)


def _speak_directly() -> None:
    """The parent's streams may be locked for good, by a progress bar's thread or a notebook's."""
    sys.stdout = sys.stderr = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    notes = logging.getLogger("lexcore")
    notes.handlers, notes.propagate = [logging.StreamHandler()], False


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
