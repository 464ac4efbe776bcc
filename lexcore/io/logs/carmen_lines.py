"""The fields of a CARMEN log's laser lines, block by block.

    FLASER n r1..rn laser_pose robot_pose TAIL
    ROBOTLASER1 type start fov step max_range accuracy remission_mode n r1..rn m e1..em
                laser_pose robot_pose tv rv forward_safety side_safety turn_axis TAIL

TAIL is the message's time, the host and the logger's time. RLASER is laid out as FLASER.
Early versions of CARMEN wrote no remission_mode.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from lexcore._utils.arrays import Array, Bools, Floats, Ints
from lexcore.errors import LexcoreError
from lexcore.io.compressed import MB
from lexcore.io.logs import scans
from lexcore.io.logs.carmen_tokens import Lines, gather, tokenize

LONGEST_LINE = MB
TAGS = ("ROBOTLASER1", "FLASER", "ROBOTLASER0", "ROBOTLASER2", "RLASER")
"""In order of preference. The last two are the rear laser."""
ROW = np.dtype(
    [
        ("line", np.int64),
        ("sound", np.bool_),
        ("early", np.bool_),  # Whether remission_mode is left out.
        ("beams", np.int64),
        ("after", np.int64),  # The number of fields after the poses.
        ("start", np.float64),
        ("step", np.float64),
        ("laser", np.float64, 3),
        ("robot", np.float64, 3),
        ("time", np.float64),
    ]
)


@dataclass
class Laser:
    """All lines with one tag."""

    rows: list[Array] = field(default_factory=list)
    readings: bytearray = field(default_factory=bytearray)
    """Each row's `beams` readings, end to end as float32."""


def read_lasers(name: str, blocks: Iterable[bytes]) -> tuple[dict[str, Laser], int | None]:
    """The lines of each tag, and the number of the last line if it lacks its newline."""
    found: dict[str, Laser] = defaultdict(Laser)
    done, open_ended = 0, False
    for text, open_ended in _whole_lines(blocks):  # noqa: B007
        codes = np.frombuffer(text, np.uint8)
        lines = tokenize(codes)
        if lines.longest > LONGEST_LINE:
            number = done + np.argmax([*map(len, bytes(text).split(b"\n"))])
            raise LexcoreError(
                f"{name}: line {number + 1} is longer than the limit of {LONGEST_LINE // MB} MB"
            )
        starts = codes.take(lines.offsets[:, np.newaxis] + np.arange(12), mode="clip")
        for tag in TAGS:
            spelt = (starts[:, : len(tag)] == list(tag.encode())).all(axis=1)
            chosen = np.flatnonzero(spelt & (starts[:, len(tag)] <= ord(" ")))
            if len(chosen):
                _add(found[tag], name, tag, lines, chosen, done)
        done += lines.total
    return found, done if open_ended else None


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[tuple[bytes | memoryview, bool]]:
    """Text that ends with a newline, and whether that newline had to be added."""
    rest = b""
    for block in blocks:
        text = rest + block
        if b"\n" not in text:
            text = text.replace(b"\r", b"\n")
        end = text.rfind(b"\n") + 1
        yield memoryview(text)[:end], False
        rest = text[end:]
        if len(rest) > LONGEST_LINE:
            break
    if rest:
        yield rest + b"\n", True


def _add(laser: Laser, name: str, tag: str, lines: Lines, chosen: Ints, done: int) -> None:
    """Add the `chosen` lines to `laser`."""
    first, stop = lines.first[chosen], lines.first[chosen + 1]

    def value(at: Ints) -> Floats:
        return np.where((first <= at) & (at < stop), lines.values.take(at, mode="clip"), np.nan)

    def count(at: Ints) -> tuple[Ints, Bools]:
        number = value(at)
        whole = (number >= 0) & (number < stop - at) & (number == np.floor(number))
        return np.where(whole, number, 0).astype(np.int64), whole

    rows = np.zeros(len(chosen), ROW)
    rows["line"] = done + lines.numbers[chosen] + 1
    has_header = tag.startswith("ROBOT")
    if has_header:
        end = first + 7 + count(first + 6)[0]
        rows["early"] = (end > first + 10) & (end + 1 + count(end)[0] + 14 == stop) & count(end)[1]
    readings = first + (8 - rows["early"] if has_header else 1)
    beams, sound = count(readings - 1)
    poses: Array = readings + beams
    if has_header:
        remissions, counted = count(poses)
        poses, sound = poses + 1 + remissions, sound & counted
        rows["start"], rows["step"] = value(first + 1), value(first + 3)
    both = np.column_stack([value(poses + index) for index in range(6)])
    rows["laser"], rows["robot"] = both[:, :3], both[:, 3:]
    rows["after"] = after = stop - poses - 6
    rows["time"] = np.where(after >= 3, value(stop - 3), np.nan)
    sound &= (np.abs(np.column_stack([both, rows["start"], rows["step"]])) < 1e9).all(axis=1)
    sound &= (after == 0) | ~np.isnan(value(poses + 6))
    rows["beams"] = beams = np.where(sound, beams, 0)
    ranges, numeric = gather(lines.values, readings, beams, scans.NEAREST)
    rows["sound"] = sound & numeric
    laser.rows.append(rows)
    laser.readings += ranges.data
    scans.check_size(name, 1, beams.max())
    scans.check_size(name, len(laser.readings) // ranges.itemsize, 1)
