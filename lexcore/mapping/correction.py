"""Correcting a recording's poses: follow the scans, close the loops, and check the result.

A map is made in one way after another, until one passes the checks cleanly. A doubt is a phrase
that tells the user why a map cannot be trusted.

`scans` are the recording's ranges in metres, with the pose of each beam on the robot. A `track` is
the drive before any loop is closed: a pose for every row, and the wall points seen from each
keyframe. Poses are (rows, 3): x and y in metres, and a heading in radians. A `watcher` is called
with (task, done, total) as the work goes on. Without one, a progress bar is drawn.

A `recording` holds what a robot sensed at each row: its `scans`, and its odometry as `poses`, which
may be None. A map's *conflict* is the share of its wall points that other visits saw through. Its
*revisits* are the places where the path meets itself, at which the scans should match.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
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
"""A recording needs so many range sensors that see walls."""
MAX_NOISE = 0.12
"""The most that a reading's standard deviation may be, as a share of its range."""
MAX_DRIVE_METRES = 100_000
MAX_COORDINATE = 1e9
DRIFTS = (0.015, 0.04)
"""The error after a metre, in metres and radians, that the odometry of a robot with few sensors is
taken to have: at first, and then if need be."""
COMPASS_DEVIATIONS_RADIANS = (0.04, 0.025)
"""Radians within which the walls must give a heading for it to be used, at first and then if need
be. The first helps where sonars hear few walls, and misleads where walls are curved."""
MIN_ERROR_METRES = 0.05
"""The RMS distance by which even the best map may be off."""


@dataclass(frozen=True)
class ErrorConfig:
    """The errors that are to be expected in the maps from one kind of range sensor."""

    clean_conflict_share: float
    """With less local conflict than this, no other way is tried. Stray echoes always make some."""
    error_factor: float
    """Errors are about so many times what they would be if all measurements erred independently."""
    scale_error_share: float
    """The share by which a map's scale may be off: sound is faster in warm air, and a drive may
    not show the wheels' size. All visits agree on it, so it is no ground for doubt."""


LASER_ERRORS = ErrorConfig(clean_conflict_share=0.03, error_factor=1.4, scale_error_share=0.0)
SONAR_ERRORS = ErrorConfig(clean_conflict_share=0.09, error_factor=2.0, scale_error_share=0.03)


class Correction(NamedTuple):
    """A recording's corrected poses, with the results of the checks on them."""

    poses: Floats
    """(rows, 3). The first is the odometry's."""
    doubt: str | None
    """Why they cannot be trusted, or None if they can."""
    conflict: Conflict
    revisits: Revisits
    uncertainty: float
    """The RMS metres by which they may be off; NaN for logged poses that were kept."""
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
        fault = fault or trust.odometry_jump_doubt(recording.poses)
    elif fault:  # A laser can do without such odometry.
        recording, fault = replace(recording, poses=None), None
    first = plain_track(recording, scans, watcher)
    kept = None if fault else _as_logged(recording, scans, first)
    if kept:
        yield kept
        return
    if is_dense_scanner(scans):
        tracks = iter([first])
        max_closings = None
        clean = LASER_ERRORS.clean_conflict_share
    else:  # Sonars have other tracks to try, and gain nothing by closing each twice.
        tracks = _sonar_tracks(first, scans, recording.gaps, watcher)
        max_closings = 1
        clean = SONAR_ERRORS.clean_conflict_share
    for track in tracks:
        for closed in islice(close_loops(track, watcher), max_closings):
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
    errors = LASER_ERRORS if is_dense_scanner(scans) else SONAR_ERRORS
    walls = conflict(scans, track, path)
    revisited = revisits(track, path)
    shape_error = math.hypot(errors.error_factor * scatter, MIN_ERROR_METRES)
    doubt = (
        fault
        or trust.mirrored_scans_doubt(track, recording.poses)
        or trust.turned_laser_doubt(track, recording.poses)
        or trust.featureless_doubt(track)
        or trust.shape_error_doubt(track, path, shape_error)
        or walls.doubt()
        or revisited.doubt()
    )
    uncertainty = math.hypot(shape_error, errors.scale_error_share * radius(path))
    return Correction(path, doubt, walls, revisited, uncertainty, track)


def _as_logged(recording: Recording, scans: Scans, track: Track) -> Correction | None:
    """Return the recording's own poses as the correction, if they need none; or else None.

    They need none, as after SLAM, if scan matches confirm them at enough revisits and their walls
    do not conflict. A recording without poses gives None.
    """
    logged = recording.poses
    if logged is None:
        return None
    revisited = revisits(track, logged, until_doubt=True)
    if not revisited.confirm_path():
        return None
    walls = conflict(scans, track, logged)
    return None if walls.doubt() else Correction(logged, None, walls, revisited, math.nan, track)


def plain_track(recording: Recording, scans: Scans, watcher: Watcher | None = None) -> Track:
    """Return the drive's track, before any calibration of the wheels or loop closure.

    A laser's poses come from matching its scans. With sonars, the odometry is kept as it stands.
    """
    if is_dense_scanner(scans) or recording.poses is None:
        return follow_laser(recording, scans, watcher)
    return follow_sonars(recording.poses, scans, recording.gaps, DRIFTS[0], watcher)


def _sonar_tracks(
    plain: Track, scans: Scans, gaps: Ints, watcher: Watcher | None
) -> Iterator[Track]:
    """Yield six tracks of a robot with sonars, in the order in which they are to be tried.

    The first three take their headings from the walls, which suits a building with few directions
    of wall. The first four use odometry with calibrated wheels. `plain` is the track that follows
    the odometry as it stands, and `gaps` are the rows that follow a break in the recording.
    """
    odometry = calibrated(plain, scans)
    steady = follow_sonars(odometry, scans, gaps, DRIFTS[0], watcher)
    for max_deviation in COMPASS_DEVIATIONS_RADIANS:
        yield straightened(steady, max_deviation)
    drifting = follow_sonars(odometry, scans, gaps, DRIFTS[1], watcher)
    yield straightened(drifting, COMPASS_DEVIATIONS_RADIANS[1])
    yield drifting
    yield plain
    yield follow_sonars(plain.path, scans, gaps, DRIFTS[1], watcher)


def mappable_scans(recording: Recording) -> Scans:
    """Return the recording's scans, or raise an error that says why they cannot be mapped."""
    cannot = f"{recording.name} cannot be mapped"
    scans = recording.scans
    if scans is None or not len(recording):
        raise LexcoreError(f"{cannot}: it has no range scans")
    sensors = ((scans.ranges > 0) & (scans.ranges < np.inf)).any(axis=0).sum()
    if sensors < MIN_SENSORS:
        raise LexcoreError(
            f"{cannot}: that takes {MIN_SENSORS} range sensors that see walls, and it has {sensors}"
        )
    if recording.poses is None and not is_dense_scanner(scans):
        raise LexcoreError(f"{cannot}: it has no odometry, and only a laser can do without")
    noise = noise_of(scans)
    if noise > MAX_NOISE:
        raise LexcoreError(
            f"{cannot}: its readings are too noisy, or too far apart, to trace walls; neighbours "
            f"differ by {noise:.0%}"
        )
    if recording.poses is not None and recording.travel[-1] > MAX_DRIVE_METRES:
        raise LexcoreError(
            f"{cannot}: its drive is over the limit of {MAX_DRIVE_METRES // 1000} km"
        )
    if recording.poses is not None and np.abs(recording.poses).max() > MAX_COORDINATE:
        raise LexcoreError(f"{cannot}: its poses hold numbers over {MAX_COORDINATE:g}")
    return scans
