"""The one way in which a function becomes a Numba kernel."""

import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock as _lock
from numba.extending import register_jitable

from lexcore._utils.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILING = "compiling for this processor; later runs start at once"
UNCACHED = "compiling for this processor; to spare later runs this, set NUMBA_CACHE_DIR to a folder"


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. A kernel that comes from the cache sends no event."""

    told = False
    message = COMPILING

    def on_start(self, compilation: Any) -> None:
        """Log the message when Numba first starts to compile one of our kernels.

        `compilation` is Numba's event, which names the function being compiled.
        """
        if not self.told and compilation.data["dispatcher"].__module__.startswith("lex"):
            self.told = True
            logging.getLogger(__name__).info(self.message)

    def on_end(self, compilation: Any) -> None:
        """Do nothing when a compilation ends. Numba requires a listener to have this method."""
        pass


event.register("numba:compile", _FirstCompilation())
if hasattr(os, "register_at_fork"):
    # A fork made while another thread loads a kernel would wait for that thread for ever.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Make a decorator that compiles on first use, caches on disk and releases the GIL.

    `options` go to `numba.njit`. With `forceinline`, the function is only a part of the kernels
    that call it. It is spared a cache, a wrapper for calls from Python, and the counting of
    references, which can cost more than its work. So it may neither make an array nor return one.
    """
    # Numba would take `fastmath` from whichever kernel happened to call this one first.
    options = {"error_model": "numpy", "fastmath": False} | options

    def decorate(function: Function) -> Function:
        """Return `function` as a cached kernel or, with `forceinline`, as a part of kernels."""
        if options.get("forceinline"):
            return cast("Function", register_jitable(**options | {"_nrt": False})(function))
        dispatcher = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **options)
        try:
            dispatcher._cache = KernelCache(function)
        except RuntimeError:  # With no folder to write to, each run compiles.
            _FirstCompilation.message = UNCACHED
        return cast("Function", dispatcher)

    return decorate
