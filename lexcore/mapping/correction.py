"""Correcting a recording's poses: follow the scans, close the loops, and check the result.

A map is made in one way after another, until one passes the checks cleanly. A doubt is a phrase
that tells the user why a map cannot be trusted.

`scans` are the recording's ranges in metres, with the pose of each beam on the robot. A `track` is
the drive before any loop is closed: a pose for every row, and the wall points seen from each
keyframe. Poses are (rows, 3): x and y in metres, and a heading in radians. A `watcher` is called
with (task, done, total) as the work goes on. Without one, a progress bar is drawn.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.mapping import trust
from lexcore.mapping.compass import straightened
from lexcore.mapping.lasers import follow_laser
from lexcore.mapping.loops import Closed, close_loops
from lexcore.mapping.sonars import follow_sonars
from lexcore.mapping.surfaces import is_dense_scanner, noise_of
from lexcore.mapping.track import Track
from lexcore.mapping.trust import Conflict, Revisits, conflict, revisits
from lexcore.mapping.wheel_errors import calibrated
from lexcore.motion.poses import radius
from lexcore.recording import Recording, Scans

MIN_SENSORS = 5
MAX_NOISE = 0.12
"""A reading's standard deviation, as a share of its range."""
MAX_METRES = 100_000
MAX_COORDINATE = 1e9
DRIFTS = (0.015, 0.04)
"""The error after a metre, in metres and radians, that the odometry of a robot with few sensors is
taken to have: at first, and then if need be."""
COMPASS_DOUBTS = (0.04, 0.025)
"""Radians within which the walls must give a heading for it to be used, at first and then if need
be. The first helps where sonars hear few walls, and misleads where walls are curved."""
LASER_CLEAN, SONAR_CLEAN = 0.03, 0.09
"""A local conflict so small that no other way is tried. Stray echoes always make some."""
LASER_OPTIMISM, SONAR_OPTIMISM = 1.4, 2.0
"""Errors are about so many times what they would be if all measurements erred independently."""
MIN_ERROR = 0.05
"""RMS metres by which even the best map may be off."""
SCALE_ERROR = 0.03
"""The share by which a sonar map's scale may be off: sound is faster in warm air, and a drive may
not show the wheels' size. All visits agree on it, so it is no ground for doubt."""


class Correction(NamedTuple):
    """A recording's corrected poses, with the results of the checks on them."""

    poses: Floats
    """(rows, 3). The first is the odometry's."""
    doubt: str | None
    """Why they cannot be trusted."""
    conflict: Conflict
    revisits: Revisits
    uncertainty: float
    """RMS metres; NaN for logged poses that were kept."""
    track: Track


def correct(recording: Recording, watcher: Watcher | None = None) -> Correction:
    """Return the best map that a recording's scans and odometry give.

    A map without a doubt is preferred, and then the one whose walls conflict least. If all have a
    doubt, one is still returned. A recording that `mappable_scans` refuses raises an error.
    """
    attempts = _attempts(recording, mappable_scans(recording), watcher)
    return min(attempts, key=lambda each: (bool(each.doubt), each.conflict.worst))


def _attempts(recording: Recording, scans: Scans, watcher: Watcher | None) -> Iterator[Correction]:
    """Yield one map of the recording after another, until one is good enough.

    Logged poses that prove right are yielded alone. If the odometry is at fault, a laser is
    followed without it, and sonars give just one map, which has that doubt.
    """
    fault = trust.uncounted_motion(scans, recording.poses)
    if not is_dense_scanner(scans):
        fault = fault or trust.leaping(recording.poses)
    elif fault:  # A laser can do without such odometry.
        recording, fault = replace(recording, poses=None), None
    first = plain_track(recording, scans, watcher)
    if not fault and (kept := _as_logged(recording, scans, first)):
        yield kept
        return
    if is_dense_scanner(scans):
        tracks, closings, clean = iter([first]), None, LASER_CLEAN
    else:  # Sonars have other tracks to try, and gain nothing by closing each twice.
        tracks, closings = _sonar_tracks(first, scans, recording.gaps, watcher), 1
        clean = SONAR_CLEAN
    for track in tracks:
        for closed in islice(close_loops(track, watcher), closings):
            found = _checked(recording, scans, track, closed, fault)
            yield found
            if fault or (not found.doubt and found.conflict.worst < clean):
                return


def _checked(
    recording: Recording, scans: Scans, track: Track, closed: Closed, fault: str | None
) -> Correction:
    """Run all checks on the path `closed`, which was made from `track`.

    `closed` has the poses after loop closure, and the RMS metres by which they may be off. `fault`
    is a doubt about the odometry, which comes before all others. The result holds the poses, the
    first doubt if there is any, and the measures of conflict, revisits and uncertainty.
    """
    path, scatter = closed
    optimism, stretch = SONAR_OPTIMISM, SCALE_ERROR
    if is_dense_scanner(scans):
        optimism, stretch = LASER_OPTIMISM, 0.0
    walls, again = conflict(scans, track, path), revisits(track, path)
    bend = math.hypot(optimism * scatter, MIN_ERROR)
    doubt = (
        fault
        or trust.mirroring(track, recording.poses)
        or trust.crabbing(track, recording.poses)
        or trust.blindness(track)
        or trust.looseness(track, path, bend)
        or walls.doubt()
        or again.doubt()
    )
    return Correction(path, doubt, walls, again, math.hypot(bend, stretch * radius(path)), track)


def _as_logged(recording: Recording, scans: Scans, track: Track) -> Correction | None:
    """Return the logged poses if their revisits prove them right, as after SLAM; or else None."""
    logged = recording.poses
    if logged is None:
        return None
    again = revisits(track, logged, until_doubt=True)
    if not again.prove():
        return None
    walls = conflict(scans, track, logged)
    return None if walls.doubt() else Correction(logged, None, walls, again, math.nan, track)


def plain_track(recording: Recording, scans: Scans, watcher: Watcher | None = None) -> Track:
    """Follow a laser by matching its scans, or sonars by the odometry as it stands."""
    if is_dense_scanner(scans) or recording.poses is None:
        return follow_laser(recording, scans, watcher)
    return follow_sonars(recording.poses, scans, recording.gaps, DRIFTS[0], watcher)


def _sonar_tracks(
    plain: Track, scans: Scans, gaps: Ints, watcher: Watcher | None
) -> Iterator[Track]:
    """Yield ways to follow a robot with sonars. The first suit square walls, the rest any.

    `plain` follows the odometry as it stands, and `gaps` are the rows that follow a break.
    """
    mended = calibrated(plain, scans)
    steady = follow_sonars(mended, scans, gaps, DRIFTS[0], watcher)
    for known in COMPASS_DOUBTS:
        yield straightened(steady, known)
    drifting = follow_sonars(mended, scans, gaps, DRIFTS[1], watcher)
    yield straightened(drifting, COMPASS_DOUBTS[1])
    yield drifting
    yield plain
    yield follow_sonars(plain.path, scans, gaps, DRIFTS[1], watcher)


def mappable_scans(recording: Recording) -> Scans:
    """Return the recording's scans, or raise an error that says why they cannot be mapped."""
    cannot, scans = f"{recording.name} cannot be mapped", recording.scans
    if scans is None or not len(recording):
        raise LexcoreError(f"{cannot}: it has no range scans")
    sensors = ((scans.ranges > 0) & (scans.ranges < np.inf)).any(axis=0).sum()
    if sensors < MIN_SENSORS:
        raise LexcoreError(
            f"{cannot}: that takes {MIN_SENSORS} range sensors that see walls, and it has {sensors}"
        )
    if recording.poses is None and not is_dense_scanner(scans):
        raise LexcoreError(f"{cannot}: it has no odometry, and only a laser can do without")
    if (noise := noise_of(scans)) > MAX_NOISE:
        raise LexcoreError(
            f"{cannot}: its readings are too noisy, or too far apart, to trace walls; neighbours "
            f"differ by {noise:.0%}"
        )
    if recording.poses is not None and recording.travel[-1] > MAX_METRES:
        raise LexcoreError(f"{cannot}: its drive is over the limit of {MAX_METRES // 1000} km")
    if recording.poses is not None and np.abs(recording.poses).max() > MAX_COORDINATE:
        raise LexcoreError(f"{cannot}: its poses hold numbers over {MAX_COORDINATE:g}")
    return scans
