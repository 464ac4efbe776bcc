"""How much of this machine a run may take."""

import os
from contextlib import AbstractContextManager, nullcontext

from threadpoolctl import ThreadpoolController


def usable_cores() -> int:
    """A batch system or `taskset` may grant fewer cores than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS would round differently with another number of threads.

    A limit that already holds is left alone: set anew after a fork, it starts threads that spin.
    """
    libraries = ThreadpoolController()
    limited = all(library["num_threads"] == 1 for library in libraries.info())
    return nullcontext() if limited else libraries.limit(limits=1)
