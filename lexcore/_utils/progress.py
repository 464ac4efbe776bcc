"""Long work runs in slices, so that a progress bar can move and Ctrl-C is heard."""

import signal
import threading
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


@contextmanager
def deferring_ctrl_c() -> Iterator[None]:
    """Raise it from the next `report`, or at the block's end. A second press is raised at once.

    Python would raise it between any two steps, as between taking a lock and releasing it.
    """
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    outer, pressed = _watcher.get(), False

    def press(*_: object) -> None:
        nonlocal pressed
        pressed = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def watcher(task: str, done: float, total: float) -> None:
        if pressed:
            raise KeyboardInterrupt
        outer(task, done, total)

    signal.signal(signal.SIGINT, press)
    try:
        with watching(watcher):
            yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed:
        raise KeyboardInterrupt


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
