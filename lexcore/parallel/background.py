"""One piece of work that is begun early, in a process of its own, since it will be wanted later."""

import logging
import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import Any, TypeVar, cast

from lexcore._utils import progress
from lexcore._utils.cores import usable_cores
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.parallel.workers import may_fork, part_from_parent

Answer = TypeVar("Answer")


@contextmanager
def in_background(
    work: Callable[[Watcher | None], Answer], jobs: int | None
) -> Iterator[Callable[[], Answer]]:
    """Start `work` in a forked process, and give a function that waits for its answer.

    `work` takes a watcher of its progress, which is shown during the wait. The function does the
    work itself if the process dies, if forking is unsafe here, or if `jobs`, the number of
    processes allowed and by default the cores, is 1.
    """
    if (jobs or usable_cores()) == 1 or not may_fork():
        yield partial(work, None)
        return
    context: Any = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(work, theirs))

    @cache
    def wait() -> Answer:
        """Show the process's progress until it answers. If it dies, do the work here."""
        with suppress(EOFError, OSError), progress.shown() as bar:
            while True:
                match ours.recv():
                    case "progress", state:
                        bar(*state)
                    case "refusal", error:
                        raise error
                    case "answer", answer:
                        return cast("Answer", answer)
        return work(None)

    with ours, ExitStack() as stack:
        with theirs, progress.deferring_ctrl_c():  # Also in the fork, until it ignores Ctrl-C.
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        yield wait


def _serve(work: Callable[[Watcher], object], pipe: Any) -> None:
    """Run `work` in the forked process, and send its progress and its outcome down `pipe`."""
    part_from_parent()
    logging.disable(logging.INFO)
    # The parent meets any other error for itself, when it does the work again.
    with suppress(Exception):
        try:
            answer = work(lambda *state: pipe.send(("progress", state)))
            pipe.send(("answer", answer))
        except LexcoreError as error:
            pipe.send(("refusal", error))
