"""Independent trials, sent to workers in batches. The numbers do not depend on the workers.

A *condition* is one choice of settings. A `grid` has a trial function for each, and numbers the
trials through, condition after condition. A `tally` holds those that have ended. An `outcome` is
some consecutive trials that have `Finished`, or one that has `Failed`. A `watcher` is a function
that is told of the progress, and may stop the work by raising.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

from lexcore._utils import progress
from lexcore._utils.cores import one_blas_thread, usable_cores
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.parallel.grid import Batch, Failed, Finished, Grid, TrialFunction
from lexcore.parallel.ledger import Ledger
from lexcore.parallel.tally import Tally
from lexcore.parallel.workers import Workers, may_fork, processes, threads
from lexcore.result import Condition
from lexcore.settings import Trials, Value

BATCH_SECONDS = 0.1
"""About how long a worker runs trials before it reports back."""
MAX_BATCHES_A_SECOND = 200
"""The limit for all workers together, so that a large cluster does not swamp its scheduler."""
MAX_IN_A_BATCH = 2000
MIN_FORKED = 32
"""The fewest brief trials for which processes are forked. Fewer are over before that has paid."""
DIED = "a worker process died, perhaps for want of memory"


def run_grid(
    grid: Grid,
    tally: Tally,
    pool: Callable[[Grid, int], AbstractContextManager[Workers]],
    jobs: int,
    listener: Callable[[Finished | Failed], None],
    watcher: Watcher | None = None,
) -> None:
    """Run those trials of `grid` that `tally` lacks, and add their outcomes to it.

    Each outcome also goes to `listener` as it ends, so an interrupted run has all that were
    finished. `pool` starts the workers, and is `threads`, `processes` or `cluster`. It runs up to
    `jobs` trials at once. `watcher` is told how many trials are done, and None shows a progress bar
    instead.
    """
    missing = tally.missing()
    if not missing:
        return
    jobs = min(jobs, sum(map(len, missing)))
    with (
        one_blas_thread(),
        progress.shown(watcher) as bar,
        pool(grid, jobs) as workers,
        progress.deferring_ctrl_c(bar) as stoppable,
    ):
        for outcome in _dispatch(workers, deque(missing), tally.finished.size, stoppable):
            listener(outcome)
            tally.add(outcome)


def run_conditions(
    functions: Sequence[TrialFunction],
    settings: Sequence[Mapping[str, Value]],
    run: Trials,
    default_trials: int,
    ledger: Ledger,
    brief: bool = False,
) -> list[Condition]:
    """Run all trials of each condition, and return the conditions with their measures.

    `functions[n]` runs one trial of condition n, which is labelled with `settings[n]`. `run` has
    the seed, the number of trials to run at once, and the number in each condition, for which None
    means `default_trials`. The first error ends the run. `ledger` is the run's record of finished
    trials, which supplies those of an interrupted run and saves the new ones.

    Trials run on threads, unless they are `brief`. Such trials spend much of their time in Python,
    where threads would wait for each other, so many of them run in forked processes. A user's
    function is never brief: it may hold a GPU.
    """
    count = run.trials or default_trials
    jobs = run.jobs or usable_cores()
    grid = Grid(tuple(functions), count, run.seed)
    forks = brief and count * len(functions) >= MIN_FORKED and jobs > 1 and may_fork()
    tally, journal = ledger.enter(grid, settings)

    def note(outcome: Finished | Failed) -> None:
        """Write an `outcome` of finished trials to the journal, or raise a failed trial's error."""
        if isinstance(outcome, Failed):
            raise LexcoreError(outcome.cause)
        journal(outcome)

    # Forks inherit the kernels that the first trial loads; alone, it shows progress.
    if (forks or tally.finished.size == 1) and not tally.finished[0, 0]:
        with one_blas_thread(), progress.shown(ledger.watcher) as watcher:
            (first,) = grid.run(range(1), 0, watcher).outcomes
        note(first)
        tally.add(first)
    pool = partial(processes, journal=ledger.journal) if forks else threads
    run_grid(grid, tally, pool, jobs, note, ledger.watcher)
    return list(tally.conditions(settings))


class _Sent(NamedTuple):
    """A batch that is under way."""

    numbers: range
    slots: int
    """How many could be under way at once, when it was sent."""


def _dispatch(
    workers: Workers, waiting: deque[range], total: int, watcher: Watcher
) -> Iterator[Finished | Failed]:
    """Send the `waiting` ranges of trial numbers to `workers`, and yield outcomes as they come.

    `total` counts all of the grid's trials, for `watcher`. Tiny trials travel by the hundred, and
    slow ones singly.

    One death breaks a whole pool. So its trials are tried again, with half as many at once after
    each death, and only one that ends a worker when it runs alone has failed.

    `workers` is a pool: it submits a range of trials, says how many batches to keep under way, and
    names the exception that means a worker has died.
    """
    left = sum(map(len, waiting))
    size = 1  # The trials that fit in a batch, by the speed of the latest.
    limit = sys.maxsize  # The batches allowed at once. It falls when workers die.
    busy: dict[Future[Batch], _Sent] = {}
    while left:
        # Give each free worker a batch. They shrink toward the end, so that all end together.
        slots = min(workers.slots(), limit)
        seconds = max(BATCH_SECONDS, slots / MAX_BATCHES_A_SECOND)
        while waiting and len(busy) < slots:
            batch_size = max(min(size, left // (2 * slots), MAX_IN_A_BATCH), 1)
            numbers = waiting.popleft()
            if numbers[batch_size:]:
                waiting.appendleft(numbers[batch_size:])
            busy[workers.submit(numbers[:batch_size], seconds)] = _Sent(numbers[:batch_size], slots)
        watcher("trials", total - left, total)

        # Take the batches that end, and put back the trials that they did not get to.
        for future in wait(busy, BATCH_SECONDS, FIRST_COMPLETED).done:
            sent = busy.pop(future)
            try:
                outcomes, ran, took = future.result()
            except workers.death:
                if limit > 1 or sent.slots > 1 or len(sent.numbers) > 1:
                    waiting.extendleft(range(n, n + 1) for n in reversed(sent.numbers))
                    limit = min(max(sent.slots // 2, 1), limit)
                    continue
                outcomes, ran, took = [Failed(sent.numbers[0], DIED)], 1, seconds
            if sent.numbers[ran:]:
                waiting.appendleft(sent.numbers[ran:])
            left -= ran
            size = int(ran * seconds / max(took, 1e-6))
            if sent.slots <= limit:  # A batch from before the last death proves nothing.
                limit = min(2 * limit, sys.maxsize)
            yield from outcomes
    watcher("trials", total, total)
