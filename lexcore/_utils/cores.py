"""How much of this machine a run may take."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache

from threadpoolctl import ThreadpoolController


def usable_cores() -> int:
    """Return how many cores this process may use. A batch system may grant only some."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit the linear algebra libraries to one thread, since more would round differently.

    The limit starts with the call. It ends with the `with` block if the result is used in one, and
    otherwise stays. A limit that already holds is left alone: set anew after a fork, it starts
    threads that spin.
    """
    libraries = _thread_pools(len(sys.modules))
    limited = all(library["num_threads"] == 1 for library in libraries.info())
    return nullcontext() if limited else libraries.limit(limits=1)


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Return a controller of the thread pools of the native libraries that are loaded.

    The search takes milliseconds, and only an import can add a library. So `modules`, the number of
    imported modules, serves as the key of the cache.
    """
    return ThreadpoolController()
