"""How much of this machine a run may take."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache

from threadpoolctl import ThreadpoolController


def usable_cores() -> int:
    """A batch system or `taskset` may grant fewer cores than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """From the call on, until a block ends. BLAS would round differently on more threads.

    A limit that already holds is left alone: set anew after a fork, it starts threads that spin.
    """
    libraries = _libraries(len(sys.modules))
    limited = all(library["num_threads"] == 1 for library in libraries.info())
    return nullcontext() if limited else libraries.limit(limits=1)


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController()
