"""Workers on a Dask cluster. They need lexcore installed, but no access to the input files.

A `grid` has a function for each choice of settings, with its data, and can run any of their trials
by its number. A `Batch` is what comes back: the trials' outcomes, how many were run, and the
seconds that they took.
"""

import asyncio
import logging
import pickle
import time
import warnings
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from typing import Any
from weakref import WeakSet

from lexcore import __version__
from lexcore._utils.cores import one_blas_thread
from lexcore.errors import LexcoreError
from lexcore.parallel.grid import Batch, Grid
from lexcore.parallel.workers import Workers

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10
NOISY = ("distributed.batched", "distributed.client", "tornado.application", "asyncio")
"""These loggers would add tracebacks to the news that the scheduler is lost."""


@contextmanager
def cluster(scheduler: Any, grid: Grid, jobs: int) -> Iterator[Workers]:
    """Send `grid` to a Dask cluster, and give `Workers` that run up to `jobs` batches at once.

    `Workers` has a function that submits a range of trial numbers, and one that says how many
    batches to keep under way. `scheduler` is an address, a Dask cluster, or a client, which is left
    open. When the `with` block ends, unfinished batches are cancelled. A failure of the cluster is
    raised as a `LexcoreError`.
    """
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise LexcoreError("a scheduler needs Dask: pip install 'lexcore[cluster]'") from None
    with ExitStack() as stack:
        client: Any = scheduler
        if not isinstance(scheduler, Client):
            for logger in map(logging.getLogger, NOISY):
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
            try:
                client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError) as error:
                raise LexcoreError(f"no Dask scheduler answers at {scheduler}: {error}") from error
            stack.callback(_if_possible, lambda: client.close(timeout=1))
        # As a task, and not scattered, the data outlives its workers and reaches late ones.
        with warnings.catch_warnings(action="ignore"):  # Of a large graph.
            remote_grid = client.submit(pickle.loads, pickle.dumps(grid), pure=False)
        stack.callback(_if_possible, remote_grid.release)
        under_way: WeakSet[Any] = WeakSet()
        stack.callback(_if_possible, lambda: client.cancel(list(under_way)))
        say_once = cache(log.info)

        @lru_cache(1)  # Workers come and go, and are counted once a second.
        def slots(second: int) -> int:
            """Return how many batches to keep under way: two a thread, so that none waits for work.

            `second` is the clock's whole second, which serves only as the key of the cache.
            """
            threads = sum(client.nthreads().values())
            if not threads:
                say_once("waiting for the cluster's workers")
            return int(min(max(2 * threads, 1), jobs))

        def submit(numbers: range, seconds: float) -> Future[Batch]:
            """Have a worker run the trials with these `numbers`, for about `seconds` at most.

            It returns at once, with a future of the `Batch`.
            """
            task = client.submit(_run, __version__, remote_grid, numbers, seconds, pure=False)
            under_way.add(task)
            # Dask's own executor would drop an error in fetching the batch, and never finish.
            return asyncio.run_coroutine_threadsafe(_fetch(task), client.loop.asyncio_loop)

        try:
            yield Workers(submit, lambda: slots(int(time.monotonic())), KilledWorker)
        except LexcoreError:
            raise
        except (OSError, CancelledError) as error:
            raise LexcoreError("the connection to the Dask scheduler was lost") from error
        except Exception as error:  # Not a trial's: those come back as outcomes.
            raise LexcoreError(
                f"the cluster cannot run the sweep ({type(error).__name__}: {error}); its "
                "scheduler must be up, and it and the workers need this version of lexcore"
            ) from error


async def _fetch(task: Awaitable[Batch]) -> Batch:
    """Wait for a Dask task's batch. As a coroutine, this can run on the client's event loop."""
    return await task


def _if_possible(clean_up: Callable[[], object]) -> None:
    """Call `clean_up`, and ignore its errors: a lost scheduler causes many, and none matters."""
    with suppress(Exception):
        clean_up()


def _run(version: str, grid: Grid, numbers: range, seconds: float) -> Batch:
    """On a worker, run the trials of `grid` with these `numbers`, for about `seconds` at most.

    `version` is the sender's version of lexcore, which the worker's must equal.
    """
    if version != __version__:
        raise LexcoreError(f"a worker has lexcore {__version__}, not {version}")
    one_blas_thread()  # For good: a worker's other threads may be in mid-trial.
    return grid.run(numbers, seconds)
