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

MAX_LINE_BYTES = MB
TAGS = ("ROBOTLASER1", "FLASER", "ROBOTLASER0", "ROBOTLASER2", "RLASER")
"""In order of preference. The last two are the rear laser."""
ROW = np.dtype(
    [
        ("line", np.int64),  # The line's number in the file, from 1.
        ("sound", np.bool_),  # Whether its counts fit and its fields are numbers.
        ("early", np.bool_),  # Whether remission_mode is left out.
        ("beams", np.int64),  # The number of readings.
        ("after", np.int64),  # The number of fields after the poses.
        ("start", np.float64),  # The first beam's angle, in radians.
        ("step", np.float64),  # The radians between beams.
        ("laser", np.float64, 3),  # The laser's x and y in metres, and theta in radians.
        ("robot", np.float64, 3),  # The robot's, likewise.
        ("time", np.float64),  # In seconds.
    ]
)


@dataclass
class Laser:
    """All lines with one tag. `rows` has an array of ROW records for each block of the file."""

    rows: list[Array] = field(default_factory=list)
    readings: bytearray = field(default_factory=bytearray)
    """Each row's `beams` readings in metres, end to end as float32."""


def read_lasers(name: str, blocks: Iterable[bytes]) -> tuple[dict[str, Laser], int | None]:
    """Parse the laser lines in a log's successive `blocks` of text. `name` is for messages.

    Returns the lines of each tag, and the number of the last line if it lacks its newline, or else
    None.
    """
    found: dict[str, Laser] = defaultdict(Laser)
    lines_read = 0
    open_ended = False
    for text, open_ended in _whole_lines(blocks):  # noqa: B007
        codes = np.frombuffer(text, np.uint8)
        lines = tokenize(codes)
        if lines.longest > MAX_LINE_BYTES:
            number = lines_read + np.argmax([*map(len, bytes(text).split(b"\n"))])
            raise LexcoreError(
                f"{name}: line {number + 1} is longer than the limit of {MAX_LINE_BYTES // MB} MB"
            )
        starts = codes.take(lines.offsets[:, np.newaxis] + np.arange(12), mode="clip")
        for tag in TAGS:
            spelt = (starts[:, : len(tag)] == list(tag.encode())).all(axis=1)
            chosen = np.flatnonzero(spelt & (starts[:, len(tag)] <= ord(" ")))
            if len(chosen):
                _add_lines(found[tag], name, tag, lines, chosen, lines_read)
        lines_read += lines.total
    return found, lines_read if open_ended else None


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[tuple[bytes | memoryview, bool]]:
    """Regroup blocks of bytes into whole lines: yield each text, and whether it was unfinished.

    Each text ends with a newline, which is added to an unfinished last line.
    """
    rest = b""
    for block in blocks:
        text = rest + block
        if b"\n" not in text:
            text = text.replace(b"\r", b"\n")
        end = text.rfind(b"\n") + 1
        yield memoryview(text)[:end], False
        rest = text[end:]
        if len(rest) > MAX_LINE_BYTES:
            break
    if rest:
        yield rest + b"\n", True


def _add_lines(
    laser: Laser, name: str, tag: str, lines: Lines, chosen: Ints, lines_before: int
) -> None:
    """Parse the `chosen` lines of one block, which all have this `tag`, and append them to `laser`.

    `chosen` holds indices into `lines`, and `lines_before` is the number of lines in earlier
    blocks. `name` is the file's, for messages.

    `lines` holds the block's fields as numbers: line i has
    `lines.values[lines.first[i]:lines.first[i + 1]]`. Each line gives one ROW record, which says
    whether it is sound, and its ranges in metres.
    """
    first, stop = lines.first[chosen], lines.first[chosen + 1]

    def field_at(at: Ints) -> Floats:
        """Return one field of each chosen line as a number: shape (chosen lines,).

        `at` has an index into `lines.values` for each line. One outside its own line gives NaN.
        """
        return np.where((first <= at) & (at < stop), lines.values.take(at, mode="clip"), np.nan)

    def count(at: Ints) -> tuple[Ints, Bools]:
        """Read one field of each chosen line as a count of the fields that follow it.

        `at` has an index into `lines.values` for each line. Returns the counts, and whether each is
        valid: a whole number that fits within its line. An invalid count is given as 0.
        """
        number = field_at(at)
        whole = (number >= 0) & (number < stop - at) & (number == np.floor(number))
        return np.where(whole, number, 0).astype(np.int64), whole

    rows = np.zeros(len(chosen), ROW)
    rows["line"] = lines_before + lines.numbers[chosen] + 1
    has_header = tag.startswith("ROBOT")
    if has_header:
        # A line is of an early version if its counts add up without remission_mode.
        end = first + 7 + count(first + 6)[0]
        remissions, counted = count(end)
        rows["early"] = (end > first + 10) & (end + 1 + remissions + 14 == stop) & counted
    # `readings` and `poses` are the indices at which those fields begin in each line.
    readings = first + (8 - rows["early"] if has_header else 1)
    beams, sound = count(readings - 1)
    poses: Array = readings + beams
    if has_header:
        remissions, counted = count(poses)
        poses = poses + 1 + remissions
        sound &= counted
        rows["start"], rows["step"] = field_at(first + 1), field_at(first + 3)
    both = np.column_stack([field_at(poses + index) for index in range(6)])
    rows["laser"], rows["robot"] = both[:, :3], both[:, 3:]
    after = stop - poses - 6
    rows["after"] = after
    rows["time"] = np.where(after >= 3, field_at(stop - 3), np.nan)
    sound &= (np.abs(np.column_stack([both, rows["start"], rows["step"]])) < 1e9).all(axis=1)
    sound &= (after == 0) | ~np.isnan(field_at(poses + 6))
    beams = np.where(sound, beams, 0)
    rows["beams"] = beams
    ranges, numeric = gather(lines.values, readings, beams, scans.NEAREST)
    rows["sound"] = sound & numeric
    laser.rows.append(rows)
    laser.readings += ranges.data
    scans.check_size(name, 1, beams.max())
    scans.check_size(name, len(laser.readings) // ranges.itemsize, 1)
