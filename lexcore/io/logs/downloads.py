"""The catalogue of public logs, and their download."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from lexcore._utils import progress
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.io.output import PathLike, replacing
from lexcore.io.read import source_of
from lexcore.settings import unknown

TIMEOUT_SECONDS = 30
"""How long a server may stay silent."""


class PublicLog(NamedTuple):
    """An entry of the catalogue: a log's file name, description, authors, address and checksum."""

    file: str
    about: str
    credit: str
    licence: str
    url: str
    sha256: str


def catalogue() -> dict[str, PublicLog]:
    """Return the public logs that lexcore can download, by their short names."""
    text = files("lexcore.datasets").joinpath("catalogue.toml").read_text("utf-8")
    return {name: PublicLog(**entry) for name, entry in tomllib.loads(text).items()}


def public_log(name: str) -> PublicLog:
    """Return the catalogue's entry with this short name or file name, or refuse the name."""
    logs = catalogue()
    for key, entry in logs.items():
        if name in (key, entry.file, entry.file.partition(".")[0]):
            return entry
    raise unknown("public log", name, logs)


def fetch(name: str, path: PathLike = ".", mirror: str | None = None, force: bool = False) -> Path:
    """Download the public log `name`, unless it is already there, and return the file's path.

    `path` is the file to write, or its folder. `mirror` is the address of another folder that holds
    the publisher's files. `force` allows a different file at `path` to be replaced.

    An unknown name is refused, and a download that lacks the catalogue's checksum is not kept.
    """
    import pooch

    entry = public_log(name)
    path = Path(path) / entry.file if Path(path).is_dir() else Path(path)
    if path.is_file() and source_of(path).sha256 == entry.sha256:
        return path
    url = f"{mirror.rstrip('/')}/{entry.url.rpartition('/')[2]}" if mirror else entry.url
    with replacing(path, force) as temporary, progress.shown() as bar:
        try:
            pooch.HTTPDownloader(progressbar=_Progress(bar), timeout=TIMEOUT_SECONDS)(
                url, temporary, None
            )
        except OSError as error:
            raise LexcoreError(f"could not download {url}: {_root_cause(error)}") from error
        if source_of(temporary).sha256 != entry.sha256:
            raise LexcoreError(f"{url} does not have the catalogue's checksum; nothing was kept")
    return path


def _root_cause(error: BaseException) -> BaseException:
    """Return the first exception in the chain that led to `error`."""
    return _root_cause(error.__context__) if error.__context__ else error


class _Progress:
    """A progress bar with the methods that pooch calls. pooch sets `total`, in bytes.

    It passes the bytes done and their total on to `watcher`, a function that shows progress.
    """

    def __init__(self, watcher: Watcher) -> None:
        """Report to `watcher`, which is called with a label, the bytes done and their total."""
        self._watcher = watcher
        self.total = self.done = 0

    def update(self, size: int) -> None:
        """Report that `size` more bytes have arrived."""
        self.done += size
        self._watcher("downloading", self.done, self.total)

    def reset(self) -> None:
        """Count the bytes from zero again."""
        self.done = 0

    close = reset
