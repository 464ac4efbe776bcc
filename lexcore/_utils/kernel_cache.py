"""Numba's cache, keyed on every source file that a kernel's module can reach through its imports.

Numba's own key is the kernel's file alone. But the kernels that it calls and the constants that it
reads are compiled into it too, and pip leaves the cache behind on an upgrade.

A kernel is a function that Numba compiles. In this file, a `signature` is the types of its
arguments, `source` is the path of a Python file, and a `key` is the hash that `key_of` gives for
one. `context` and `codegen` are Numba's objects for the processor that it compiles for.
"""

import hashlib
import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

PACKAGES = ("lexcore", "lexbridge", "lexfirmware")
# Parsing each file would slow the start of every command.
IMPORT = re.compile(r"\n *(?:import (lex[\w.]+)|from (lex[\w.]+) import (\([^)]*\)|.*))")


class _KeyedNames(CompileResultCacheImpl):  # type: ignore[misc]
    """Puts the key of a kernel's sources into the names of its cache files."""

    def __init__(self, function: Any) -> None:
        self.source = Path(inspect.getfile(function))
        self.key = key_of(self.source)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        """Return Numba's own stem for the names of a kernel's cache files, with the key added.

        `fullname` is the kernel's module and name, and `abiflags` marks the build of Python.
        """
        return f"{super().get_filename_base(fullname, abiflags)}.{self.key}"


class KernelCache(FunctionCache):  # type: ignore[misc]
    """One kernel's cache on disk. Making it raises RuntimeError if no folder can be written to."""

    _impl_class = _KeyedNames

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Identify compiled code by its argument types and the processor.

        Numba would add a closure's values. A kernel that has any has their key in its name.
        """
        return signature, codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load the code for these argument types, or return None if the cache lacks it.

        Numba would first import all of its compiler, which takes longer than many commands.
        Finished code needs only the runtime, and the symbols that `hashing` adds.
        """
        from numba.cpython import hashing  # noqa: F401

        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store newly compiled code, and delete that of older sources.

        `compiled` is Numba's result for this `signature`. Code that holds addresses in this process
        is not stored, and a failure to write is ignored.
        """
        if compiled.library.has_dynamic_globals:  # It points to a large array of a user's game.
            return
        with suppress(OSError):  # A full disk costs the next run its quick start, and no more.
            super().save_overload(signature, compiled)
            _prune(Path(self.cache_path), self._impl.source, self._impl.key)


def keep_newest(kernels: Any, pattern: str, count: int) -> None:
    """Delete all but the newest `count` of the files that match `pattern` in a cache's folder.

    `kernels` is a kernel's cache. If it is no `KernelCache`, nothing is done.

    `pattern` is a glob, and the newest files are those that were modified last.
    """
    if isinstance(kernels, KernelCache):  # With no folder to write to, a kernel has none.
        with suppress(OSError):
            files = Path(kernels.cache_path).glob(pattern)
            for path in sorted(files, key=lambda path: path.stat().st_mtime)[:-count]:
                path.unlink()


@cache
def _prune(folder: Path, source: Path, key: str) -> None:
    """Delete the stale files of compiled kernels in the cache's `folder`.

    They are those of the file `source` whose key is not `key`, and those of any module that no
    longer exists beside `source`.
    """
    for path in folder.glob("*.nb[ic]"):
        module, *parts = path.name.split(".")
        if key not in parts if module == source.stem else not source.with_stem(module).exists():
            path.unlink(missing_ok=True)


@cache
def key_of(source: Path) -> str:
    """Return a short hash of a source file and of all that it imports from our packages."""
    digests = sorted(_read(path)[0] for path in reachable(source))
    return hashlib.sha256(b"".join(digests)).hexdigest()[:12]


def reachable(source: Path) -> set[Path]:
    """Return a source file with all files of our packages that it imports, directly or not."""
    found, waiting = {source}, [source]
    while waiting:
        new = _read(waiting.pop())[1] - found
        found |= new
        waiting += new
    return found


@cache
def _read(source: Path) -> tuple[bytes, frozenset[Path]]:
    """Return a file's digest, and the files of our packages that it imports."""
    content = source.read_bytes()
    files = map(_file_of, _imported(content.decode(errors="replace")))
    return hashlib.sha256(content).digest(), frozenset(filter(None, files))


def _imported(text: str) -> Iterator[str]:
    """Yield the dotted names, of modules or their parts, that `text` imports from our packages."""
    for whole, module, names in IMPORT.findall("\n" + text):
        yield whole or module
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names))


@cache
def _file_of(name: str) -> Path | None:
    """Return the source file of a dotted name, or None if it is no module of our packages."""
    package, *parts = name.split(".")
    if package not in PACKAGES:
        return None
    path = _folder_of(package).joinpath(*parts)
    return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)


@cache
def _folder_of(package: str) -> Path:
    """Return the folder in which a package is installed, without importing it."""
    spec = find_spec(package)
    assert spec
    return Path(str(spec.origin)).parent
