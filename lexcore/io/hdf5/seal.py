"""Finding damage before HDF5 meets it: the library has no checksum of text, and can hang on it.

The seal is a CRC-32 of the whole file, after the end that HDF5's superblock gives. Readers ignore
it, and HDF5 cuts it off a file that it has changed. So an edit made with h5py is not damage.
"""

import mmap
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

SUPERBLOCK = struct.Struct("<8xB2xB16xQ")
"""Its version, the flags of a writer that has the file open, and the file's end."""
SEALED_SUPERBLOCK = 3
SEAL = struct.Struct("<I")
BLOCK = 1 << 18

HEAP_MARK = b"GCOL\x01\0\0\0"
HEAP = struct.Struct("<8xQ")
HEAP_OBJECT = struct.Struct("<H6xQ")
"""Its number, which is 0 for free space, and its size."""


def seal(file: BinaryIO) -> None:
    """Append the seal to a finished HDF5 file."""
    file.write(SEAL.pack(_checksum(file, file.seek(0, 2))))


def is_intact(path: Path) -> bool | None:
    """Whether a file that HDF5 can open matches its seal. None if it has no seal."""
    with path.open("rb") as file:
        version, writing, end = SUPERBLOCK.unpack(file.read(SUPERBLOCK.size))
        if version != SEALED_SUPERBLOCK or writing or file.seek(0, 2) <= end:
            return None
        return SEAL.pack(_checksum(file, end)) == file.read(SEAL.size)


def has_endless_heap(path: Path) -> bool:
    """HDF5 walks a heap of texts by the sizes in it, and never gets past a step of zero."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = -1
        while 0 <= (start := data.find(HEAP_MARK, start + 1)) <= len(data) - HEAP.size:
            at, end = start + HEAP.size, start + HEAP.unpack_from(data, start)[0]
            while at + HEAP_OBJECT.size <= min(end, len(data)):
                number, size = HEAP_OBJECT.unpack_from(data, at)
                if not (step := HEAP_OBJECT.size + size + -size % 8 if number else size):
                    return True
                at += step
    return False


def _checksum(file: BinaryIO, size: int) -> int:
    file.seek(0)
    checksum = 0
    for start in range(0, size, BLOCK):
        checksum = zlib.crc32(file.read(min(BLOCK, size - start)), checksum)
    return checksum
