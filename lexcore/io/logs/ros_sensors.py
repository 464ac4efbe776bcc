"""A bag's range sensors as scans: one laser, or a set of sonars and infrared rangers.

A bag is a ROS recording. A frame is one of ROS's named coordinate systems, and tf is its record of
where each lies in another. A ranger is a sensor that measures one distance. A moment is a row of
two times in nanoseconds: a message's stamp, and its arrival at the recorder.

In this file, `tree` holds the bag's tf transforms, and `body` is the name of the robot's own frame.
`body_poses` are the robot's poses in the world at the sensor's moments, as homogeneous matrices of
shape (moments, 4, 4), NaN where unknown; or None if the bag has no poses. A `name` is the bag's,
for messages.

`Scans` holds ranges in metres, (rows, beams), with each beam's pose on the robot. In ranges,
infinity means that the beam met nothing (no return), and NaN that there is no reading.
"""

import logging
from array import array
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Floats32, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.io.logs import scans
from lexcore.io.logs.tf import Tree, frame_name, planar, stamp_of
from lexcore.io.tables.names import distinct, paired
from lexcore.recording import Scans

log = logging.getLogger(__name__)

BODY_FRAMES = ("base_link", "base_footprint")
WARNED_TILT_DEGREES = 10
"""Degrees of tilt from which the user is warned."""
MAX_TILT = 30
"""Degrees. A sensor that looks further up or down does not see a floor plan."""
MAX_TILTED_SHARE = 0.1
"""The share of scans that may be tilted further, as while a robot is lifted."""


Ranger = tuple[str, str]
"""A topic and a frame."""


class Sensed(NamedTuple):
    """What a bag's sensor gave: its scans, and a channel in metres for each sonar or ranger."""

    rows: Ints
    """The indices of the moments whose scans could be placed."""
    scans: Scans | None
    channels: dict[str, Quantity]


class Laser:
    """The messages of one LaserScan or MultiEchoLaserScan topic."""

    def __init__(self, name: str) -> None:
        """Start with no scans. `name` is the bag's, for messages."""
        self.name = name
        self.frames: list[str] = []
        self.sweep_seconds = array("d")
        self._readings = bytearray()  # All ranges, end to end as float32.
        self._counts = array("q")  # The number of beams in each scan.
        self._moments = array("q")  # Each scan's stamp and arrival.
        self._numbers = array("d")  # Each scan's first angle, step, range_min and range_max.

    def add(self, _topic: str, arrival: int, scan: Any) -> None:
        """Keep one `scan` message, unless it has no beams. Its `arrival` is in nanoseconds.

        The message has its ranges in metres and its angles in radians. Of a multi-echo scan, each
        beam's nearest echo is kept.
        """
        ranges = scan.ranges if hasattr(scan, "ranges") else _nearest_echoes(scan)
        beams = len(ranges)
        if beams:
            scans.check_size(self.name, len(self.frames) + 1, beams)
            self.frames.append(frame_name(scan.frame))
            self._readings += ranges.astype(np.float32, copy=False).data
            self._counts.append(beams)
            self._moments.extend((stamp_of(scan), arrival))
            step = scan.angle_increment or (scan.angle_max - scan.angle_min) / max(beams - 1, 1)
            self._numbers.extend((scan.angle_min, step, scan.range_min, scan.range_max))
            self.sweep_seconds.append(scan.time_increment * beams)

    def moments(self) -> Ints:
        """Return each scan's stamp and arrival, in nanoseconds: shape (scans, 2)."""
        return np.array(self._moments).reshape(-1, 2)

    def read(self, tree: Tree, body: str, body_poses: Floats | None) -> Sensed:
        """Return the scans that have a pose and are level, with their beams placed on the robot.

        The others are left out with a warning. The bag is refused if no scan has a pose, or if the
        laser is often tilted too far.
        """
        moments = self.moments()
        frames = np.array(self.frames)
        mounts = np.empty((len(frames), 4, 4))
        for frame in dict.fromkeys(self.frames):
            own = frames == frame
            mounts[own] = _sensor_poses(self.name, "laser", tree, frame, body, moments[own])
        in_world = mounts if body_poses is None else body_poses @ mounts
        upright = in_world[:, 2, 2]  # The cosine of the laser's tilt.
        start, step, range_min, range_max = np.array(self._numbers).reshape(-1, 4).T
        known = _checked_for_poses(self.name, np.isfinite(upright + start + step))
        known &= self._level_scans(np.degrees(np.arccos(np.abs(upright).clip(max=1))))
        mount = _from_above(mounts, body_poses)
        side = np.sign(upright)  # Upside down, a laser's angles are mirrored.
        fans = np.column_stack([mount[:, :2], mount[:, 2] + side * start, side * step])
        ranges = scans.range_table(self.name, self._readings, np.array(self._counts), known)
        scans.mark_ros_readings(ranges, range_min[known], range_max[known])
        return Sensed(np.flatnonzero(known), scans.fan_scans(self.name, ranges, fans[known]), {})

    def _level_scans(self, tilts: Floats) -> Bools:
        """Return which scans are level enough to keep, given their `tilts` in degrees.

        A laser that is often tilted too far is refused.
        """
        steep = tilts > MAX_TILT
        most = np.nanmax(tilts)
        if steep.sum() > MAX_TILTED_SHARE * np.isfinite(tilts).sum():
            raise LexcoreError(
                f"{self.name}: the laser is tilted by up to {most:.0f}°, so its scans are no "
                f"floor plan; the limit is {MAX_TILT}°"
            )
        if steep.any():
            log.warning(
                "%s: left out %d scans, tilted by up to %.0f°", self.name, steep.sum(), most
            )
        elif most > WARNED_TILT_DEGREES:
            log.warning("%s: the laser tilts by up to %.0f°; taking it as level", self.name, most)
        return ~steep


class Rangers:
    """The Range messages of sonars and infrared rangers. Each topic and frame is one beam."""

    def __init__(self, name: str) -> None:
        """Start with no readings. `name` is the bag's, for messages."""
        self.name = name
        self._moments: dict[Ranger, array[int]] = defaultdict(lambda: array("q"))
        self._numbers: dict[Ranger, array[float]] = defaultdict(lambda: array("d"))

    def add(self, topic: str, arrival: int, message: Any) -> None:
        """Keep one Range `message` from `topic`. Its `arrival` is in nanoseconds."""
        beam = topic, frame_name(message.frame)
        self._moments[beam].extend((stamp_of(message), arrival))
        self._numbers[beam].extend((message.range, message.low, message.high))

    @property
    def frames(self) -> list[str]:
        """The frame of each ranger, in the order of their topics."""
        return [frame for _, frame in sorted(self._moments)]

    def moments(self) -> Ints:
        """Return the stamps and arrivals of the busiest ranger, in nanoseconds: (readings, 2)."""
        beams = [self._moments[beam] for beam in sorted(self._moments)]
        return np.array(max(beams, key=len)).reshape(-1, 2)

    def read(self, tree: Tree, body: str, body_poses: Floats | None) -> Sensed:
        """Return the rangers' readings at each of the moments that has a pose.

        Each ranger is a channel, named after its topic. If tf places it on the robot, it is also a
        beam of the scans.
        """
        moments = self.moments()
        scans.check_size(self.name, len(moments), len(self._moments))
        rangers, layouts = self._level_rangers(tree, body, body_poses)
        is_known = np.isfinite(sum(layouts.values(), np.zeros((len(moments), 3))).sum(axis=1))
        if body_poses is not None:
            is_known &= np.isfinite(body_poses[:, 0, 3])
        rows = np.flatnonzero(_checked_for_poses(self.name, is_known))
        ranges = {ranger: self._ranges(ranger, moments[rows, 1]) for ranger in rangers}
        topics = [topic for topic, _ in rangers]
        names = [frame if topics.count(topic) > 1 else topic.strip("/") for topic, frame in rangers]
        titles = paired(distinct(names, len(names))).values()
        channels = {}
        for title, ranger in zip(titles, rangers, strict=True):
            max_range = self._numbers[ranger][-1]
            channels[title] = Quantity(scans.within_reach(ranges[ranger], max_range), "m")
        if not layouts:
            return Sensed(rows, None, channels)
        stacked = np.stack([*layouts.values()], axis=1)[rows]
        stacked[..., 2] = scans.snapped_angles(stacked[..., 2])
        different, which = np.unique(stacked, axis=0, return_inverse=True)
        beams = np.column_stack([ranges[ranger] for ranger in layouts])
        return Sensed(rows, Scans(beams, different, which.ravel()), channels)

    def _level_rangers(
        self, tree: Tree, body: str, body_poses: Floats | None
    ) -> tuple[list[Ranger], dict[Ranger, Floats]]:
        """Return the rangers that look neither up nor down, and the poses of those that tf places.

        The poses are (moments, 3), on the robot, in metres and radians. Only a lone ranger is
        assumed to face ahead: to assume that of several would merge them into one direction.
        """
        moments = self.moments()
        frames = self.frames
        rangers = []
        layouts = {}
        for topic, frame in sorted(self._moments):
            is_unplaced = frames.count(frame) > 1 or not _is_mounted(tree, frame, body)
            if len(frames) > 1 and is_unplaced:
                rangers.append((topic, frame))
                continue
            mounts = _sensor_poses(self.name, "ranger", tree, frame, body, moments)
            is_steep = np.abs(mounts[:, 2, 0]) > np.sin(np.radians(MAX_TILT))
            if is_steep.mean() > 0.5:
                log.warning("%s: left out %s, which looks up or down", self.name, topic)
            else:
                rangers.append((topic, frame))
                layouts[topic, frame] = _from_above(mounts, body_poses)
        if not rangers:
            raise LexcoreError(f"{self.name}: each ranger is tilted by more than {MAX_TILT}°")
        unplaced = ", ".join(dict.fromkeys(each[0] for each in rangers if each not in layouts))
        if unplaced:
            log.warning("%s: no tf tells where %s look; read as channels only", self.name, unplaced)
        return rangers, layouts

    def _ranges(self, beam: Ranger, arrivals: Ints) -> Floats32:
        """Return one ranger's metres at each of the `arrivals`, which are in nanoseconds.

        `beam` is that ranger's topic and frame. Each result is its reading that arrived nearest in
        time, or NaN if that is more than two of its usual intervals away.
        """
        ranges = scans.ranger_readings(*np.array(self._numbers[beam]).reshape(-1, 3).T)
        own = np.array(self._moments[beam])[1::2]
        nearest = np.searchsorted(own[:-1] + np.diff(own) // 2, arrivals)
        period = np.median(np.diff(own if len(own) > 1 else [*arrivals, *own]))
        return np.where(np.abs(own[nearest] - arrivals) <= 2 * abs(period), ranges[nearest], np.nan)


def _nearest_echoes(scan: Any) -> Floats:
    """Return the metres of each beam's nearest valid echo in a multi-echo `scan`: (beams,).

    A beam whose echoes are all too near or NaN keeps its first, and one without any gives NaN.
    """
    low = max(scan.range_min, scans.NEAREST)
    ranges = []
    for beam in scan.beams:
        echoes = beam.echoes.tolist() or [np.nan]
        ranges.append(min((echo for echo in echoes if echo >= low), default=echoes[0]))
    return np.array(ranges)


def _is_mounted(tree: Tree, frame: str, body: str) -> bool:
    """Return whether tf tells where the sensor's `frame` is on the robot."""
    return tree.joins(frame, body) and (frame in tree.frames or frame.endswith(BODY_FRAMES))


def _sensor_poses(name: str, what: str, tree: Tree, frame: str, body: str, moments: Ints) -> Floats:
    """Return the pose of a sensor's `frame` on the robot at each moment: shape (moments, 4, 4).

    Without tf, it is taken as central and facing ahead. The warning calls it `what`, as in "laser".
    """
    if _is_mounted(tree, frame, body):
        return tree.place(frame, body, moments)
    log.warning(
        "%s: no tf places the %s %r; taking it as central, and facing ahead", name, what, frame
    )
    return np.tile(np.eye(4), (len(moments), 1, 1))


def _from_above(mounts: Floats, body_poses: Floats | None) -> Floats:
    """Flatten a sensor's `mounts`, (moments, 4, 4), to x, y and theta on the robot: (moments, 3).

    These are metres and radians, with y to the left even where the body's z points down.
    """
    mount = planar(mounts)
    if body_poses is not None:
        mount[:, 1:] *= np.sign(body_poses[:, 2:3, 2])
    mount[:, :2] = mount[:, :2].round(5) + 0.0
    return mount


def _checked_for_poses(name: str, known: Bools) -> Bools:
    """Return `known`, which says which scans have a pose, after warning of those that have none.

    If no scan has one, the bag is refused.
    """
    if not known.any():
        raise LexcoreError(f"{name}: no scan falls in the time for which there are poses")
    lost = np.count_nonzero(~known)
    if lost:
        log.warning("%s: left out %d of %d scans, for want of a pose", name, lost, len(known))
    return known
