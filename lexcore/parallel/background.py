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
from lexcore.parallel.workers import detach_from_parent, may_fork

Answer = TypeVar("Answer")


@contextmanager
def in_background(
    work: Callable[[Watcher | None], Answer], jobs: int | None
) -> Iterator[Callable[[], Answer]]:
    """Start `work` in a forked process, and give a function that waits for its answer.

    `work` is called with a `Watcher`, or None. That is a callback (task, done, total) through which
    it reports its progress, which is shown as a bar during the wait. The process is killed when the
    `with` block ends.

    The waiting function does the work itself if the process dies, if forking is unsafe here, or if
    only one process is allowed. `jobs` is the number allowed, and None means one for each core.
    """
    if (jobs or usable_cores()) == 1 or not may_fork():
        yield partial(work, None)
        return
    context: Any = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(work, sender))

    @cache
    def wait() -> Answer:
        """Show the process's progress, and return its answer or raise its `LexcoreError`.

        If the process dies, the work is done here. Later calls return the same answer at once.
        """
        with suppress(EOFError, OSError), progress.shown() as bar:
            while True:
                match receiver.recv():
                    case "progress", state:
                        bar(*state)
                    case "refusal", error:
                        raise error
                    case "answer", answer:
                        return cast("Answer", answer)
        return work(None)

    with receiver, ExitStack() as stack:
        with sender, progress.deferring_ctrl_c():  # Also in the fork, until it ignores Ctrl-C.
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        yield wait


def _serve(work: Callable[[Watcher], object], pipe: Any) -> None:
    """Run `work` in the forked process, and send its progress and its outcome down `pipe`.

    `pipe` is the sending end of a multiprocessing pipe. The messages are ("progress", (task, done,
    total)), and then ("answer", what `work` returned) or ("refusal", its `LexcoreError`). After any
    other error nothing more is sent.
    """
    detach_from_parent()
    logging.disable(logging.INFO)
    # The parent meets any other error for itself, when it does the work again.
    with suppress(Exception):
        try:
            answer = work(lambda *state: pipe.send(("progress", state)))
            pipe.send(("answer", answer))
        except LexcoreError as error:
            pipe.send(("refusal", error))
