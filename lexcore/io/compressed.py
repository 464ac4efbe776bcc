"""The bytes of a plain or compressed file, in blocks, within limits of size."""

import bz2
import gzip
import io
import logging
import lzma
import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from lexcore._utils import progress
from lexcore.errors import LexcoreError

log = logging.getLogger(__name__)

MB = 1 << 20
BLOCK_BYTES = 2 * MB
BLOCKS_AHEAD = 12  # The second thread unpacks so many blocks before they are asked for.
MAX_EXPANSION = 200
"""Past UNCHECKED_BYTES, a file may unpack to this many times its size. Real logs reach about 10."""
UNCHECKED_BYTES = 256 * MB


def head(path: Path, size: int = MB // 4) -> bytes:
    """Return up to `size` bytes from the start of the file, unpacked if it is compressed."""
    with path.open("rb") as file:
        return _Unpacked(path, file).take(size)


def whole(path: Path, most_bytes: int) -> bytes:
    """Return all of the file's bytes, unpacked. More than `most_bytes` of them are refused."""
    with path.open("rb") as file:
        is_plain = _Unpacked(path, file).unpacked is file
    if is_plain and path.stat().st_size <= most_bytes:
        return path.read_bytes()
    with blocks(path, most_bytes) as parts:
        return b"".join(parts)


@contextmanager
def blocks(path: Path, most_bytes: int) -> Iterator[Iterator[bytes]]:
    """Give a `with` block an iterator over the file's unpacked bytes, in blocks.

    A second thread unpacks from now on, while the caller works. More than `most_bytes` unpacked
    bytes are refused.
    """
    size = path.stat().st_size
    too_large = LexcoreError(f"{path} is too large: the limit is {most_bytes // MB:,} MB of text")
    if size > most_bytes:
        raise too_large

    def in_order() -> Iterator[bytes]:
        """Yield each block as it is ready, while checking the limits and showing the progress."""
        total = 0
        while True:
            block = ahead.popleft().result()
            if not block:
                break
            ahead.append(unpacker.submit(stream.take, BLOCK_BYTES))
            total += len(block)
            if total > most_bytes:
                raise too_large
            if total > max(UNCHECKED_BYTES, MAX_EXPANSION * size):
                raise LexcoreError(
                    f"{path} unpacks to more than {MAX_EXPANSION} times its size, which is the "
                    "limit; if you trust it, unpack it first"
                )
            bar("reading", min(file.tell(), size - 1), size)
            yield block
        bar("reading", size, size)
        if stream.cut:
            log.warning("%s: the compressed data is cut off; read up to the cut", path.name)

    with path.open("rb") as file, ThreadPoolExecutor(1) as unpacker, progress.shown() as bar:
        stream = _Unpacked(path, file)
        ahead = deque(unpacker.submit(stream.take, BLOCK_BYTES) for _ in range(BLOCKS_AHEAD))
        try:
            yield in_order()
        finally:
            unpacker.shutdown(cancel_futures=True)


class _Unpacked:
    """An open file's content: unpacked if its first bytes show gzip, bzip2 or xz, else as it is."""

    def __init__(self, path: Path, file: io.BufferedReader) -> None:
        """Choose a decompressor for `file`, which is open at its start. `path` is for messages."""
        self.path = path
        self.cut = False  # Whether the compressed data has turned out to be cut off.
        magic = file.peek(6)
        self.unpacked: io.BufferedIOBase = file
        if magic.startswith(b"\x1f\x8b"):
            self.unpacked = gzip.GzipFile(fileobj=file)
        elif magic.startswith(b"BZh"):
            self.unpacked = bz2.BZ2File(_LargeReads(file))  # type: ignore[call-overload]
        elif magic.startswith(b"\xfd7zXZ"):
            self.unpacked = lzma.LZMAFile(_LargeReads(file))  # type: ignore[arg-type]  # noqa: SIM115

    def take(self, size: int) -> bytes:
        """Return up to `size` more unpacked bytes, or none at the end of the file.

        If the compressed data is cut off, the bytes up to there are returned and `cut` is set,
        where a plain `read` would raise an error and lose them. Other damage is refused.
        """
        pieces = []
        try:
            while size and not self.cut:
                piece = self.unpacked.read1(size)
                if not piece:
                    break
                pieces.append(piece)
                size -= len(piece)
        except EOFError:
            self.cut = True
        except (OSError, zlib.error, lzma.LZMAError) as error:
            raise LexcoreError(f"{self.path} is damaged: {error}") from error
        return b"".join(pieces)


class _LargeReads:
    """Feeds a decompressor in large pieces, since after each it waits for Python's global lock."""

    def __init__(self, file: io.BufferedReader) -> None:
        """Wrap the open `file` of compressed bytes."""
        self.file = file

    def read(self, _size: int) -> bytes:
        """Return the file's next megabyte, whatever size the decompressor asks for."""
        return self.file.read(MB)
