"""Long work runs in slices, so that a progress bar can move and Ctrl-C is heard."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lexcore._utils.notebook import CellBar

Watcher = Callable[[str, float, float], None]
"""Told (task, done, total). It stops the work by raising."""

_watcher: ContextVar[Watcher] = ContextVar("watcher", default=CellBar())  # noqa: B039


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send this thread's progress to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(task: str, done: float, total: float) -> None:
    _watcher.get()(task, done, total)


def slices(task: str, total: int, size: int) -> Iterator[tuple[int, int]]:
    """(start, stop) over `total` items. Choose `size` so that a slice takes well under a second."""
    size = max(size, 1)
    for start in range(0, total, size):
        report(task, start, total)
        yield start, min(start + size, total)
    report(task, total, total)


@contextmanager
def part(task: str, start: float, stop: float, total: float) -> Iterator[None]:
    """Show the work inside as the stretch from `start` to `stop` of a longer task."""
    outer = _watcher.get()

    def scaled(_: str, done: float, whole: float) -> None:
        outer(task, start + (stop - start) * done / (whole or 1), total)

    with watching(scaled):
        yield
