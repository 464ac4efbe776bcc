"""Output files appear whole or not at all, and never replace another unasked."""

import errno
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lexcore.errors import FORCE, LexcoreError

PathLike = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


def check_output(path: PathLike, force: bool = False) -> None:
    """Raise an error unless a file can be written at `path`. `force` allows one that exists.

    Call this before long work, so that the work is not lost for want of a place to put it.
    """
    path = Path(path)
    if path.is_dir():
        raise LexcoreError(f"{path} is a folder; name a file")
    if path.exists() and not path.is_file():  # It would be replaced, and not written to.
        raise LexcoreError(f"{path} is a device or a pipe; name a file")
    if path.exists() and not force:
        raise LexcoreError(f"{path} exists; choose another name, or overwrite it with ", FORCE)
    if not path.parent.is_dir():
        raise LexcoreError(f"cannot write {path}: there is no folder {path.parent}")
    probe = _temporary_beside(path)
    try:  # Permissions alone do not tell, on Windows or on a network drive.
        probe.touch(exist_ok=False)
    except OSError as error:
        cause = "the folder is read-only" if error.errno in READ_ONLY else error.strerror
        raise LexcoreError(f"cannot write {path}: {cause}") from None
    probe.unlink()


def check_picture(path: PathLike, force: bool = False) -> None:
    """Raise an error unless a PNG, SVG or PDF can be written at `path`, over a file if `force`."""
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise LexcoreError(f"cannot draw into {path}: end its name in .png, .svg or .pdf")
    check_output(path, force)


def check_distinct(*outputs: PathLike | None) -> None:
    """Refuse two of a command's `outputs` that name one file. Any that are None are skipped.

    Case is ignored, since some disks do not tell capitals apart.
    """
    names: set[tuple[Path, str]] = set()
    for path in map(Path, filter(None, outputs)):
        name = (path.parent.resolve(), path.name.casefold())
        if name in names:
            raise LexcoreError(f"{path} is named for two outputs; give each a name of its own")
        names.add(name)


@contextmanager
def replacing(path: PathLike, force: bool = False) -> Iterator[Path]:
    """Give a `with` block a temporary path to write, which becomes `path` if the block succeeds.

    It lies beside `path`, and has the same ending. `force` allows an existing file to be replaced.
    """
    path = Path(path)
    check_output(path, force)
    temporary = _temporary_beside(path)
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
    except BaseException as error:
        temporary.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise LexcoreError(f"cannot write {path}: {os.strerror(error.errno)}") from error
        raise
    try:
        temporary.replace(path)
    except OSError as error:  # On Windows, it is enough that another program has `path` open.
        raise LexcoreError(
            f"cannot write {path}: {error.strerror}; the finished file is kept as {temporary}"
        ) from error


def _temporary_beside(path: Path) -> Path:
    """Return a random hidden name in the folder of `path`, with the same ending."""
    return path.with_name(f".{secrets.token_hex(4)}.{path.name}")


def lock(file: BinaryIO, why_in_use: str) -> None:
    """Lock an open `file` against other writers, until it is closed or its process dies.

    If another process has locked it, an error is raised that ends with the text `why_in_use`.
    """
    if sys.platform != "win32":  # There, a file that is open cannot be deleted in any case.
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LexcoreError(f"{file.name} is in use: {why_in_use}") from None
        except OSError:
            pass  # Some network file systems have no locks.
