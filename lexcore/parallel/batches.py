"""Numbered trials, dealt out to workers in batches. It is the same for processes and a cluster.

A worker is offered a range of numbers, and stops after the first trial that ends past its time.
So tiny trials travel by the hundred, and a slow one comes back as soon as it is finished.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Generic, NamedTuple, Protocol, TypeVar

from lexcore._utils import progress
from lexcore.errors import LexcoreError

T = TypeVar("T")
Work = Callable[[Iterator[int]], T]
"""Runs the trial of each number that it is given, one after the other."""

BATCH_SECONDS = 0.1
MAX_BATCHES_A_SECOND = 200
"""From all workers together, so that a large cluster does not swamp its scheduler."""
MAX_IN_A_BATCH = 2000


class Batch(NamedTuple, Generic[T]):
    numbers: range
    outcome: T
    seconds: float


class WorkerDiedError(LexcoreError):
    """It crashed or was killed."""


class Workers(Protocol[T]):
    """An executor that holds the work, so that a batch needs no more than its numbers."""

    def slots(self) -> int:
        """How many batches to keep under way."""

    def submit(self, numbers: range, seconds: float) -> Future[Batch[T]]:
        """Have a worker call `run_batch`."""

    def result(self, future: Future[Batch[T]]) -> Batch[T]:
        """What a finished future holds. It may raise `WorkerDiedError`."""


def run_batch(work: Work[T], numbers: range, seconds: float) -> Batch[T]:
    start, taken = time.monotonic(), 0

    def in_time() -> Iterator[int]:
        nonlocal taken
        for number in numbers:
            taken += 1
            yield number
            if time.monotonic() - start > seconds:
                return

    outcome = work(in_time())
    return Batch(numbers[:taken], outcome, time.monotonic() - start)


def deal(
    workers: Workers[T], wanted: Iterable[range], total: int
) -> Iterator[Batch[T | WorkerDiedError]]:
    """Each batch as it ends. `total` also counts trials that are not wanted, for the progress bar.

    When a worker dies, its trials are tried again, one by one. Only a trial that also ends a
    worker on its own comes back as an error.
    """
    waiting, suspects = deque(filter(None, wanted)), deque[range]()
    left, size = sum(map(len, waiting)), 1
    busy: dict[Future[Batch[T]], tuple[range, bool]] = {}
    while left:
        slots = workers.slots()
        seconds = max(BATCH_SECONDS, slots / MAX_BATCHES_A_SECOND)
        while len(busy) < slots and (queue := suspects or waiting):
            share = max(min(size, left // (2 * slots), MAX_IN_A_BATCH), 1)
            numbers = _take(queue, 1 if queue is suspects else share)
            busy[workers.submit(numbers, seconds)] = numbers, queue is suspects
        progress.report("trials", total - left, total)
        for future in wait(busy, BATCH_SECONDS, FIRST_COMPLETED).done:
            numbers, suspect = busy.pop(future)
            try:
                done, outcome, took = workers.result(future)
            except WorkerDiedError as death:
                if suspect:
                    left -= 1
                    yield Batch(numbers, death, 0.0)
                else:
                    suspects.append(numbers)
                continue
            _give_back(waiting, numbers[len(done) :])
            left -= len(done)
            size = int(len(done) * seconds / max(took, 1e-6))
            yield Batch(done, outcome, took)
    progress.report("trials", total, total)


def _take(queue: deque[range], most: int) -> range:
    numbers = queue.popleft()
    _give_back(queue, numbers[most:])
    return numbers[:most]


def _give_back(queue: deque[range], numbers: range) -> None:
    if numbers:
        joins = queue and queue[0].start == numbers.stop
        queue.appendleft(range(numbers.start, queue.popleft().stop) if joins else numbers)
