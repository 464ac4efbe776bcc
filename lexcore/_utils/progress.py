"""Long work runs in slices, so that a progress bar can move and Ctrl-C is heard.

A function that works for long takes a `watcher`, and calls it after each slice. A caller passes one
to follow the work or to stop it, as a pool does with its threads. Work that is given none draws a
bar of its own.

A watcher is called with the name of the `task`, the amount of work `done`, and the `total`. Both
amounts are in any one unit, such as games or bytes.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lexcore._utils.bars import Bar

Watcher = Callable[[str, float, float], None]
"""It is told (task, done, total), and stops the work by raising."""


def unwatched(task: str, done: float, total: float) -> None:
    """A watcher that shows nothing, and never stops the work."""


@contextmanager
def shown(watcher: Watcher | None = None) -> Iterator[Watcher]:
    """Yield `watcher` or, if it is None, a new progress bar that is erased when the block ends."""
    if watcher:
        yield watcher
        return
    bar = Bar()
    try:
        yield bar
    finally:
        bar.erase()


def slices(
    task: str, total: int, size: int, watcher: Watcher | None = None
) -> Iterator[tuple[int, int]]:
    """Yield (start, stop) for each slice of `size` items out of `total`, and report the progress.

    `task` is the name that the watcher is told. Choose `size` so that a slice takes well under a
    second.
    """
    size = max(size, 1)
    with shown(watcher) as tell:
        for start in range(0, total, size):
            tell(task, start, total)
            yield start, min(start + size, total)
        tell(task, total, total)


def part(watcher: Watcher, task: str, start: float, stop: float, total: float) -> Watcher:
    """Return a watcher for one stage of a longer `task`, which has `total` units of work.

    The stage's own progress reaches `watcher` as the stretch from `start` to `stop` of those units.
    """

    def scaled(_: str, done: float, whole: float) -> None:
        """Pass on that `done` of the stage's `whole` is finished, in the longer task's units."""
        watcher(task, start + (stop - start) * done / (whole or 1), total)

    return scaled


@contextmanager
def deferring_ctrl_c(watcher: Watcher = unwatched) -> Iterator[Watcher]:
    """Yield a watcher that wraps `watcher`, and hold Ctrl-C until it is called or the block ends.

    Python would otherwise raise it between any two steps, as between taking a lock and releasing
    it. A second press is raised at once. Outside the main thread, or if Ctrl-C has another handler,
    `watcher` itself is yielded.
    """
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield watcher
        return
    pressed = False

    def press(*_: object) -> None:
        """Note the first Ctrl-C, and let a second one interrupt at once."""
        nonlocal pressed
        pressed = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def stop_if_pressed(task: str, done: float, total: float) -> None:
        """Raise a Ctrl-C that was held, or else pass the progress on to the watcher."""
        if pressed:
            raise KeyboardInterrupt
        watcher(task, done, total)

    signal.signal(signal.SIGINT, press)
    try:
        yield stop_if_pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed:
        raise KeyboardInterrupt
