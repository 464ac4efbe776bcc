"""The laser lines of a CARMEN log as numbers, parsed by Numba kernels from an array of bytes.

A line is a tag, such as FLASER, and then fields that white space separates.
"""

from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Bools, Floats, Floats32, Ints
from lexcore._utils.jit import kernel

# ASCII codes. 9 to 13 are white space too. Setting the bit LOWER_CASE makes a capital small.
NEWLINE, SPACE, PLUS, MINUS, POINT, ZERO, LOWER_CASE = 10, 32, 43, 45, 46, 48, 32
F, R, E = ord("F"), ord("R"), ord("e")
INF, NAN = int.from_bytes(b"inf"), int.from_bytes(b"nan")
ONE = np.uint64(1)  # Unsigned indices spare Numba its check for negative ones.
POWERS = np.array([10**power for power in range(309)], np.float64)
SHORTEST_TAG = len("FLASER")


class Lines(NamedTuple):
    """The lines that begin with F or R. Line i has the fields `values[first[i]:first[i + 1]]`."""

    values: Floats
    """Every field after a tag. "inf" and "nan" are infinity, and any other word is NaN."""
    first: Ints
    offsets: Ints
    """Where each line's tag begins in the text."""
    numbers: Ints
    """Each line's number in the text, from 0."""
    total: int
    """The number of lines of all kinds."""
    longest: int
    """The length of the longest line of any kind, in bytes."""


def tokenize(text: Array) -> Lines:
    """Parse the lines that may be a laser's. `text` is a uint8 array that ends with a newline.

    Those are the lines whose tag begins with F or R. The result has all their fields as numbers.
    """
    values = np.empty(len(text) // 2 + 1)
    first, offsets, numbers = np.empty((3, len(text) // SHORTEST_TAG + 2), np.int64)
    kept, total, longest = _tokenize(text, POWERS, values, first, offsets, numbers)
    return Lines(values, first[: kept + 1], offsets[:kept], numbers[:kept], total, longest)


@kernel()
def gather(values: Floats, starts: Ints, counts: Ints, nearest: float) -> tuple[Floats32, Bools]:
    """Copy each scan's ranges out of `values`, end to end, and say which scans hold no NaN.

    Scan i has `counts[i]` ranges, in metres, from the index `starts[i]` on. A range below `nearest`
    metres becomes infinity, which means no return.
    """
    ranges = np.empty(counts.sum(), np.float32)
    numeric = np.empty(len(starts), np.bool_)
    done = 0
    for scan in range(len(starts)):
        source = values[starts[scan] :]
        target = ranges[done:]
        words = 0
        for at in range(counts[scan]):
            target[at] = np.inf if source[at] < nearest else source[at]
            words += np.isnan(source[at])
        numeric[scan] = words == 0
        done += counts[scan]
    return ranges, numeric


@kernel(_nrt=False)  # Counting references to the arrays would take seven eighths of the time.
def _tokenize(
    text: Array, powers: Floats, values: Floats, first: Ints, offsets: Ints, numbers: Ints
) -> tuple[int, int, int]:
    """Parse each line of `text` whose tag begins with F or R into the four output arrays.

    `values`, `first`, `offsets` and `numbers` are filled as the fields of `Lines`, and `powers[n]`
    is 10 to the n. Returns the number of lines kept, the number of all lines, and the longest
    line's length in bytes.
    """
    at = count = longest = ONE - ONE
    kept = total = 0
    while at < len(text):
        # Find the line's tag, and read its fields only if that may be a laser's.
        line = at
        while text[at] <= SPACE and text[at] != NEWLINE:
            at += ONE
        tag = at
        while text[at] > SPACE:
            at += ONE
        if at - tag >= SHORTEST_TAG and (text[tag] == F or text[tag] == R):
            first[kept], offsets[kept], numbers[kept] = count, tag, total
            kept += 1
            while text[at] != NEWLINE:
                if text[at] != SPACE and not 9 <= text[at] <= 13:
                    values[count], at = _number(text, at, powers)
                    count += ONE
                else:
                    at += ONE
        while text[at] != NEWLINE:
            at += ONE
        if at - line > longest:
            longest = at - line
        at += ONE
        total += 1
    first[kept] = count
    return kept, total, longest  # type: ignore[return-value]


@kernel(forceinline=True)
def _number(text: Array, at: np.uint64, powers: Floats) -> tuple[float, np.uint64]:
    """Parse the field at the index `at` of `text`: return its value, and the index after it.

    "inf" and "nan" give infinity, and any other word NaN. `powers[n]` is 10 to the n. Up to 15
    digits round exactly as `float` does.
    """
    # The sign, and the digits on both sides of the point.
    sign = -1.0 if text[at] == MINUS else 1.0
    if text[at] == MINUS or text[at] == PLUS:
        at += ONE
    value, digits, scale = 0.0, 0, 0
    while ZERO <= text[at] <= ZERO + 9:
        value = value * 10 + (text[at] - ZERO)
        digits += 1
        at += ONE
    if text[at] == POINT:
        at += ONE
        while ZERO <= text[at] <= ZERO + 9:
            value = value * 10 + (text[at] - ZERO)
            scale += 1
            at += ONE
    valid = 0 < digits + scale < 100
    if valid and text[at] == SPACE:
        return sign * value / powers[scale], at + ONE
    # The exponent.
    if valid and text[at] | LOWER_CASE == E:
        at += ONE
        direction = 1 if text[at] == MINUS else -1
        exponent = 0
        valid = False
        if text[at] == MINUS or text[at] == PLUS:
            at += ONE
        while ZERO <= text[at] <= ZERO + 9 and exponent < 20:
            exponent = exponent * 10 + (text[at] - ZERO)
            valid = True
            at += ONE
        scale += direction * exponent
    # Anything left over makes the field a word.
    word = letters = 0
    while text[at] != SPACE and not 9 <= text[at] <= 13:
        word = word << 8 | text[at] | LOWER_CASE
        letters += 1
        at += ONE
    if letters or not valid:
        named = letters == 3 and digits + scale == 0 and (word == INF or word == NAN)  # noqa: SIM109
        return np.inf if named else np.nan, at
    return sign * (value / powers[scale] if scale > 0 else value * powers[-scale]), at
