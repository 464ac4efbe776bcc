"""Workers on a Dask cluster. They need lexcore, and no file."""

import logging
import math
import pickle
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Generic

from threadpoolctl import ThreadpoolController

from lexcore.errors import LexcoreError
from lexcore.parallel.batches import Batch, T, Work, WorkerDiedError, run_batch

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10
COUNT_SECONDS = 1.0
"""Between two counts of the workers, which come and go."""


@contextmanager
def cluster(scheduler: Any, work: Work[T], jobs: int | None) -> Iterator["Cluster[T]"]:
    """`scheduler` is an address, a Dask cluster, or a client, which is left open."""
    try:
        from distributed import Client
    except ImportError:
        raise LexcoreError("a scheduler needs Dask: pip install 'lexcore[cluster]'") from None
    with ExitStack() as stack:
        client: Any = scheduler
        if not isinstance(scheduler, Client):
            # They would add tracebacks to the news that the scheduler is lost.
            for logger in map(logging.getLogger, ["distributed.batched", "distributed.client"]):
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
            try:
                client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError) as error:
                raise LexcoreError(f"no Dask scheduler answers at {scheduler}: {error}") from error
            stack.callback(client.close, timeout=1)
        # As a task, and not scattered, the data outlives its workers and reaches late ones.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = client.submit(pickle.loads, pickle.dumps(work), pure=False)
        stack.callback(held.release)
        executor = client.get_executor(pure=False)
        stack.callback(executor.shutdown, wait=False)
        yield Cluster(client, executor, held, jobs)


class Cluster(Generic[T]):
    def __init__(self, client: Any, executor: Any, work: Any, jobs: int | None) -> None:
        self._client, self._executor, self._work, self._jobs = client, executor, work, jobs
        self._threads, self._counted = -1, -math.inf

    def slots(self) -> int:
        """Two for each thread, so that none waits for the network."""
        if time.monotonic() - self._counted > COUNT_SECONDS:
            with self._connected():
                threads = sum(self._client.nthreads().values())
            if not threads and self._threads:
                log.info("waiting for the cluster's workers")
            self._threads, self._counted = threads, time.monotonic()
        return min(max(2 * self._threads, 1), self._jobs or 2**31)

    def submit(self, numbers: range, seconds: float) -> Future[Batch[T]]:
        with self._connected():
            future: Future[Batch[T]] = self._executor.submit(_run, self._work, numbers, seconds)
        return future

    def result(self, future: Future[Batch[T]]) -> Batch[T]:
        from distributed import KilledWorker

        with self._connected():
            try:
                return future.result()
            except KilledWorker:
                raise WorkerDiedError("each worker that took it died") from None

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except LexcoreError:
            raise
        except (OSError, CancelledError) as error:
            raise LexcoreError("the connection to the Dask scheduler was lost") from error
        except Exception as error:  # Not a trial's: those come back as outcomes.
            raise LexcoreError(
                f"the cluster cannot run the sweep ({type(error).__name__}: {error}); its "
                "scheduler must be up, and it and the workers need this version of lexcore"
            ) from error


def _run(work: Work[T], numbers: range, seconds: float) -> Batch[T]:
    _libraries().limit(limits=1)  # For good: a worker's other threads may be in mid-trial.
    return run_batch(work, numbers, seconds)


_libraries = cache(ThreadpoolController)
