"""Finding damage before HDF5 meets it: the library has no checksum of text, and can hang on it.

The seal is a CRC-32 of the whole file, after the end that HDF5's superblock gives. Readers ignore
it, and HDF5 cuts it off a file that it has changed. So an edit made with h5py is not damage.
"""

import mmap
import os
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

SUPERBLOCK = struct.Struct("<8xB2xB16xQ")
"""The superblock's version, the flags of a writer that has the file open, and the file's end."""
SEALED_SUPERBLOCK = 3
SEAL = struct.Struct("<I")
BLOCK_BYTES = 1 << 18

HEAP_MARK = b"GCOL\x01\0\0\0"
HEAP = struct.Struct("<8xQ")
"""The head of a global heap, where HDF5 keeps texts: HEAP_MARK, and the heap's size in bytes."""
HEAP_OBJECT = struct.Struct("<H6xQ")
"""The head of an object in a heap: its number, which is 0 for free space, and its size in bytes."""


def seal(file: BinaryIO) -> None:
    """Append the CRC-32 of all its bytes to a finished HDF5 file, which is open for update."""
    size = file.seek(0, os.SEEK_END)
    file.write(SEAL.pack(_checksum(file, size)))


def is_intact(path: Path) -> bool | None:
    """Return whether the HDF5 file at `path` matches its seal, the checksum at its end.

    The answer is None if it has no seal, as when another program has changed it or is writing it.
    """
    with path.open("rb") as file:
        version, writing, end = SUPERBLOCK.unpack(file.read(SUPERBLOCK.size))
        size = file.seek(0, os.SEEK_END)
        if version != SEALED_SUPERBLOCK or writing or size <= end:
            return None
        return SEAL.pack(_checksum(file, end)) == file.read(SEAL.size)


def has_endless_heap(path: Path) -> bool:
    """Return whether the file has a damaged heap of texts, on which HDF5 would hang.

    HDF5 walks a heap by the sizes in it, and never gets past a step of zero.
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = data.find(HEAP_MARK)
        while 0 <= start <= len(data) - HEAP.size:
            at = start + HEAP.size
            end = start + HEAP.unpack_from(data, start)[0]
            while at + HEAP_OBJECT.size <= min(end, len(data)):
                number, size = HEAP_OBJECT.unpack_from(data, at)
                # An object is padded to 8 bytes. The size of free space includes its head.
                step = HEAP_OBJECT.size + size + -size % 8 if number else size
                if not step:
                    return True
                at += step
            start = data.find(HEAP_MARK, start + 1)
    return False


def _checksum(file: BinaryIO, size: int) -> int:
    """Return the CRC-32 of the file's first `size` bytes, and leave its position after them."""
    file.seek(0)
    checksum = 0
    for start in range(0, size, BLOCK_BYTES):
        checksum = zlib.crc32(file.read(min(BLOCK_BYTES, size - start)), checksum)
    return checksum
