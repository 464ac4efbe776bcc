"""Views made of sensor channels, for tables and for robots with no range sensor.

A `recording` has a row for each moment. Its *channels* are named columns of sensor values, and it
may also have times, poses and range scans. `rows` are the numbers of some of its rows.
"""

from collections.abc import Sequence

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore.errors import LexcoreError
from lexcore.recording import Recording

OWN_MOTION = ("encoder_", "motor_")
"""A robot's channels that begin so tell how far it has come or what it was told to do."""


def sensing_channels(recording: Recording) -> list[str]:
    """Return the names of the channels that sense the world, and not the robot's own motion."""
    robot = from_robot(recording)
    return [name for name in recording.channels if not (robot and name.startswith(OWN_MOTION))]


def from_robot(recording: Recording) -> bool:
    """Return whether `recording` was made over a link to a robot, and is no table or log.

    Only such a recording notes its lost frames.
    """
    return "lost_frames" in recording.metadata


def clock(recording: Recording) -> Floats | None:
    """Return each row's time in seconds, as (rows,), mended so that it never steps back.

    A single wild or missing time stamp is passed over. The result is None if the recording has no
    times, or if they never advance.
    """
    if recording.times is None or not len(recording):
        return None
    # The median of three passes over a single wild stamp.
    padded = np.pad(np.nan_to_num(recording.times, nan=-np.inf), 1, "edge")
    before, now, after = padded[:-2], padded[1:-1], padded[2:]
    usual = np.maximum(np.minimum(before, now), np.minimum(np.maximum(before, now), after))
    times: Floats = np.maximum.accumulate(np.minimum(now, usual))
    known = times[np.isfinite(times)]
    return np.maximum(times, known[0]) if len(known) and known[-1] > known[0] else None


def odometer_or_clock(recording: Recording) -> Floats | None:
    """Return how far the recording has come at each row, as a (rows,) array that never falls.

    The unit is metres of travel if it has poses, and otherwise seconds. With neither poses nor a
    clock that advances, the result is None.
    """
    return clock(recording) if recording.poses is None else recording.travel


def channel_rows(recording: Recording, rows: Ints, names: Sequence[str]) -> Floats:
    """Return (rows, channels) of the channels `names`, with NaN where a value is not finite."""
    values = _columns(recording, rows, names)
    return np.where(np.isfinite(values), values, np.nan).astype(np.float64)


def channel_ranges(recording: Recording, names: Sequence[str]) -> Floats32:
    """Return the channels `names` at every row, as (all rows, channels) in single precision.

    They are taken to be ranges in metres, so infinity is kept: it means that there was no echo.
    """
    with np.errstate(over="ignore"):
        return _columns(recording, np.arange(len(recording)), names).astype(np.float32, order="C")


def _columns(recording: Recording, rows: Ints, names: Sequence[str]) -> Array:
    """Return (rows, channels) of the channels `names`, or raise an error if any is missing."""
    if not names:
        raise LexcoreError(f"{recording.name} has no sensor channels to make rows or windows of")
    if missing := [name for name in names if name not in recording.channels]:
        raise LexcoreError(f"{recording.name} lacks the channels {', '.join(missing)}")
    return np.column_stack([recording.channels[name].values[rows] for name in names])


def channel_windows(
    recording: Recording, rows: Ints, names: Sequence[str], cells: int, memory: float
) -> Floats:
    """Return the recent past of the channels `names` at each of `rows`, as (rows, channels, cells).

    The past is the last `memory` metres of travel, or seconds without poses. It is cut into `cells`
    equal parts, the oldest first, and each value is a channel's mean over one part. No window
    reaches over a gap. A recording with neither poses nor times is refused.
    """
    values = channel_rows(recording, np.arange(len(recording)), names)
    known = ~np.isnan(values)
    # Running sums of a constant would gather rounding, which then passes for a signal.
    first = np.nan_to_num(values[known.argmax(axis=0), np.arange(len(names))]) if len(rows) else 0
    zero_row_first = ((1, 0), (0, 0))
    sums = np.cumsum(np.pad(np.nan_to_num(values - first), zero_row_first), axis=0)
    counts = np.cumsum(np.pad(known, zero_row_first), axis=0)
    along = odometer_or_clock(recording)
    if along is None:
        raise LexcoreError(f"{recording.name} has neither poses nor times to measure windows by")
    now = rows[:, np.newaxis]
    edges = np.searchsorted(along, along[now] - np.linspace(memory, 0, cells + 1))
    since_gap = np.searchsorted(recording.stretch, recording.stretch[now])
    # A part with no sample of its own takes the next one.
    starts = np.clip(edges[:, :-1], since_gap, now)
    stops = np.maximum(np.minimum(edges[:, 1:], now + 1), starts + 1)
    stops[:, -1] = rows + 1
    with np.errstate(invalid="ignore"):
        means: Floats = first + (sums[stops] - sums[starts]) / (counts[stops] - counts[starts])
    return means.transpose(0, 2, 1)
