"""Finds the whole turns on the spot in any recording or table with left and right columns.

A *pair* is two sensors of one kind, such as light_left and light_right. A *stream* is their
readings against heading, and a *panorama* is the objects that one turn shows.

A stream has each row's time in seconds, its heading in radians, and its readings, (rows, pairs, 2).
A panorama has each object's bearing in radians, and its level on each pair. A `recording` has a row
for each moment, with named channels, and perhaps times and poses (x, y and heading).
"""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats
from lexcore.errors import LexcoreError
from lexcore.io.robot import pairs_among
from lexcore.perception.outliers import Outliers, listed
from lexcore.perception.panorama import objects
from lexcore.perception.panorama.headings import filled, repeat_of, resample
from lexcore.perception.panorama.objects import FEWEST_ROWS, STEPS, Panorama, Stream, panorama_of
from lexcore.recording import Recording

log = logging.getLogger(__name__)

HEADING_NAMES = ("heading", "theta", "yaw", "bearing", "compass", "angle")
RATE_NAMES = re.compile(r"(?i)rate|speed|vel|/s|per.?s")
ENCODER_NAMES = re.compile(r"(?<![a-z])(enc|tick|odo)|^(wheel_|motor_)?counts?$")
SPEED_NAMES = re.compile(r"motor|wheel|speed|pwm|effort|(?<![a-z])vel")
NEARLY_ROUND = 0.97
"""The share of a circle that counts as a whole turn."""
ONCE = objects.Reckoning(1.0, NEARLY_ROUND, NEARLY_ROUND, measured=True, astray=0.0)
"""How headings are trusted in a stream that is taken to be exactly one turn."""
MAX_SEARCHED_ROWS = 200_000
"""Rows in which the length of a turn is looked for."""
SPOT_METRES = 0.25
"""Metres that a robot may move in a turn."""


class Turn(NamedTuple):
    """One whole turn on the spot: its readings, and the objects that they show."""

    stream: Stream
    panorama: Panorama
    spot: int
    """Turns on one spot have the same number, and start at the same heading."""


def sensing_pairs(recording: Recording, asked: str | None) -> list[str]:
    """Return the names of the pairs of sensors in `recording` that are to be used.

    `asked` is a text of names between commas, or None for all pairs but encoders and motors. It is
    an error if an asked pair is missing, or none is usable.
    """
    if "robot" in recording.metadata:
        who = f"the robot of {recording.name}"
        return objects.usable_pairs(recording.metadata["robot"], asked, who)
    present = sorted(pairs_among(list(recording.channels)))
    seeing = [
        name for name in present if not (ENCODER_NAMES.search(name) or SPEED_NAMES.search(name))
    ]
    if present:
        pairs = objects.chosen_pairs(asked, present) or seeing
        if pairs:
            return pairs
    raise LexcoreError(
        f"{recording.name} has no left and right columns of a sensor, such as light_left and "
        "light_right"
    )


def turns_of(recording: Recording, pairs: Sequence[str], resolve: bool = False) -> list[Turn]:
    """Return each whole turn in the recording that shows an object to the named `pairs`.

    With `resolve`, sources that have merged are told apart. Unless the recording is from a robot,
    each pair is scaled to a highest value of 1.

    It is an error if there are too few rows, no whole turn on the spot, or no turn with an object.
    """
    if len(recording) < FEWEST_ROWS:
        raise LexcoreError(f"{recording.name} has {len(recording)} rows: too few for a turn")
    readings = filled(_readings(recording, pairs))
    if "robot" not in recording.metadata:
        peaks = np.abs(readings).max(axis=(0, 2), keepdims=True)
        readings = readings / np.where(peaks > 0, peaks, 1)
    times = np.arange(len(readings), dtype=float) if recording.times is None else recording.times
    headings = _headings(recording)
    steps = None
    if headings is None:
        proxy = _heading_proxy(recording, times)
        headings, steps = _guessed_headings(proxy, readings, recording.name)
    stream = Stream(times, headings, readings)
    poses = np.zeros((len(times), 3)) if recording.poses is None else recording.poses
    places = poses[:, 0] + 1j * poses[:, 1]
    turns = _turns(stream, places, steps, resolve)
    if recording.poses is None:  # A table does not say which way is left; sources are bright.
        mirrored = _turns(stream._replace(headings=-headings), places, steps, resolve)
        turns = max(turns, mirrored, key=lambda way: sum(t.panorama.levels.sum() for t in way))
    if not turns:
        raise LexcoreError(f"in {recording.name} the robot never turns a whole circle on the spot")
    showing = [turn for turn in turns if len(turn.panorama.bearings)]
    if not showing:
        raise LexcoreError(
            f"in {recording.name}, left and right never cross at anything bright "
            f"(pairs: {', '.join(pairs)})"
        )
    return showing


def _turns(stream: Stream, places: Array, steps: int | None, resolve: bool) -> list[Turn]:
    """Return the whole turns in `stream`, each with the objects that it shows.

    If `steps` is a number, the whole stream is one turn, which is resampled to so many steps of
    heading. If it is None, the stream is cut into turns by its headings. `places` has each row's
    position as x + iy, in metres. With `resolve`, sources that have merged are told apart.
    """
    if steps:
        return [Turn(stream, panorama_of(stream, ONCE, steps, resolve), 0)]
    return list(_cut_into_turns(stream, places, resolve))


def _cut_into_turns(stream: Stream, places: Array, resolve: bool) -> Iterator[Turn]:
    """Yield each whole turn that the robot makes without leaving its spot.

    `places` has each row's position as x + iy, in metres. `resolve` tells merged sources apart.
    """

    def first_past(angle: float) -> int:
        """Return the first row at which the robot has turned `angle` radians since row `start`.

        It also stops at a row where the robot has left that row's spot. With neither, it returns
        the number of rows.
        """
        for at in range(start, len(places), 1024):
            turned = np.abs(stream.headings[at : at + 1024] - stream.headings[start]) >= angle
            moved = np.abs(places[at : at + 1024] - places[start]) > SPOT_METRES
            past = turned | moved
            if past.any():
                return at + int(past.argmax())
        return len(places)

    start = spot = 0
    while start < len(places):
        stop = first_past(objects.BY_ENCODERS.turn * math.tau)
        turn = stream.part(start, stop + 1)
        if np.abs(turn.headings - turn.headings[0]).max() < NEARLY_ROUND * math.tau:
            start, spot = stop, spot + 1
            continue
        panorama = panorama_of(turn, resolve=resolve)
        yield Turn(turn, panorama, spot)
        circle = math.tau if math.isnan(panorama.circle) else abs(panorama.circle)
        start = first_past(circle)


def _readings(recording: Recording, pairs: Sequence[str]) -> Floats:
    """Return the named pairs as (rows, pairs, 2), with NaN for a table's error codes and spikes.

    A source that is far brighter than the rest is no spike, since it lasts for several rows.
    """
    readings = np.stack([_pair(recording, name) for name in pairs], axis=1)
    if "robot" in recording.metadata:
        return readings
    lost = {}
    for pair, side in np.ndindex(len(pairs), 2):
        values = readings[:, pair, side]
        outliers = Outliers.of(values)
        is_far = np.pad((values < outliers.low) | (values > outliers.high), 1)
        is_spike = is_far[1:-1] & ~is_far[:-2] & ~is_far[2:]
        is_lost = is_spike | np.isin(values, outliers.codes)
        lost[f"{pairs[pair]}_{('left', 'right')[side]}"] = values[is_lost]
        values[is_lost] = np.nan
    if lost_text := listed(lost):
        log.warning(
            "%s: some values lie far out, and count as no reading: %s", recording.name, lost_text
        )
    return readings


def _pair(recording: Recording, name: str) -> Floats:
    """Return the columns `name`_left and `name`_right as a (rows, 2) array."""
    sides = [recording.channels[f"{name}_{side}"].values for side in ("left", "right")]
    return np.column_stack(sides).astype(float)


def _heading_column(recording: Recording) -> str | None:
    """Return the name of the column that most likely holds headings, or None if none does.

    It is chosen by its name, among those that change and are not a rate of turn.
    """
    for word in HEADING_NAMES:
        for name, (values, unit) in recording.channels.items():
            is_rate = RATE_NAMES.search(f"{name} {unit}")
            named = re.search(f"(?i){word}(?![a-z])", name) and not is_rate
            if named and len(np.unique(values[np.isfinite(values)])) > 1:
                return name
    return None


def _headings(recording: Recording) -> Floats | None:
    """Return each row's heading in unwrapped radians, or None if the recording does not tell.

    They come from the poses, or else from a column in degrees or radians.
    """
    if recording.poses is not None:
        return np.unwrap(recording.poses[:, 2])
    name = _heading_column(recording)
    if name is None:
        return None
    values, unit = recording.channels[name]
    known = np.isfinite(values)
    angles = values[known]
    said = f"{name} {unit}".lower()
    degrees = bool(re.search("deg|°", said))
    if not degrees and "rad" not in said and np.ptp(angles) > 2 * math.tau:
        if np.abs(np.diff(angles)).max() < 180:
            return None  # Degrees that never wrap look just like radians that grow without end.
        degrees = True
    log.info("headings: %s, in %s", name, "degrees" if degrees else "radians")
    unwrapped = np.unwrap(np.radians(angles) if degrees else angles)
    return np.interp(np.arange(len(values)), np.flatnonzero(known), unwrapped)


def _heading_proxy(recording: Recording, times: Floats) -> Floats:
    """Return a number for each row that grows in step with the heading, in an unknown unit.

    It comes from a column of headings, from the wheels, or else from the rows' `times`.
    """
    if column := _heading_column(recording):
        return filled(recording.channels[column].values.astype(float))
    for pattern in (ENCODER_NAMES, SPEED_NAMES):
        for name in filter(pattern.search, pairs_among(list(recording.channels))):
            left, right = filled(_pair(recording, name)).T
            turning = right - left
            if pattern is SPEED_NAMES:
                turning = np.cumsum(turning * np.diff(times, prepend=times[0]))
            if np.ptp(turning):
                return np.asarray(turning)
    return times if (np.diff(times) > 0).all() else np.arange(len(times), dtype=float)


def _guessed_headings(proxy: Floats, readings: Floats, name: str) -> tuple[Floats, int | None]:
    """Scale `proxy`, which grows with the heading, to radians, by where the `readings` repeat.

    `readings` is (rows, pairs, 2), and `name` is the recording's, for notes. Returns each row's
    heading, and None. If nothing repeats, all rows are one turn, and its number of steps is
    returned in place of None.
    """
    rows = len(proxy)
    places = (proxy - proxy.min()) / (np.ptp(proxy) or 1) * (rows - 1)
    profile = resample(places, readings, min(rows, MAX_SEARCHED_ROWS))
    # A long stream drifts out of step with itself, so the search starts with a short part.
    for length in (len(profile) >> halvings for halvings in range(10, -1, -1)):
        if length >= STEPS // 2 or length == len(profile):
            circle = repeat_of(profile[:length], 2 * FEWEST_ROWS, length * 4 // 5)
            if circle and (length == len(profile) or 3 * circle <= length):
                log.info("%s repeats itself %.1f times: each is a turn", name, rows / circle)
                return places * (math.tau / circle), None
    log.info("%s does not repeat itself, so it is taken as one turn", name)
    return places * (math.tau / rows), max(rows, STEPS)
