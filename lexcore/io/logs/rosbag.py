"""ROS bags: one laser's scans, the robot's poses at those moments, and the laser's mounting."""

import logging
from array import array
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Floats32, Ints
from lexcore.errors import LexcoreError
from lexcore.io.logs import scans
from lexcore.io.logs.tf import SECOND, Track, Tree, frame_name, planar, stamp_of
from lexcore.io.output import PathLike
from lexcore.io.settings import ReadSettings
from lexcore.recording import Recording

log = logging.getLogger(__name__)

BODIES = ("base_link", "base_footprint")
MAX_TILT = 30
"""Degrees. A laser that looks further up or down does not see a floor plan."""


class _LaserTopic:
    """The messages of one LaserScan topic."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.frames: list[str] = []
        self._readings, self._counts = bytearray(), array("q")
        self._moments, self._numbers = array("q"), array("d")

    def add(self, arrival: int, scan: Any) -> None:
        if beams := len(scan.ranges):
            scans.check_size(self.name, len(self.frames) + 1, beams)
            self.frames.append(frame_name(scan.frame))
            self._readings += scan.ranges.astype(np.float32, copy=False).data
            self._counts.append(beams)
            self._moments.extend((stamp_of(scan), arrival))
            step = scan.angle_increment or (scan.angle_max - scan.angle_min) / max(beams - 1, 1)
            self._numbers.extend((scan.angle_min, step, scan.range_min, scan.range_max))

    def moments(self) -> Ints:
        return np.array(self._moments).reshape(-1, 2)

    def angles(self) -> Floats:
        """Each scan's first angle and step, in the laser's frame."""
        return np.array(self._numbers).reshape(-1, 4)[:, :2]

    def ranges(self, kept: Bools) -> Floats32:
        """Every spelling of no return as infinity. An echo from too near is no reading at all."""
        counts = np.array(self._counts)
        ranges = scans.table(self.name, self._readings, counts, kept)
        limits = np.array(self._numbers).reshape(-1, 4)[kept, 2:].astype(np.float32)
        limits[~(limits[:, 1] > 0), 1] = np.inf
        parts = ranges.size // 2**16 + 1
        columns = (ranges, limits[:, :1], limits[:, 1:], counts[kept, np.newaxis])
        pieces = [np.array_split(column, parts) for column in columns]
        for part, low, high, count in zip(*pieces, strict=True):
            echo = (part >= scans.NEAREST) & (part < high)
            unread = (echo & (part < low)) | (part == -np.inf) | (np.arange(part.shape[1]) >= count)
            part[~echo] = np.inf
            part[unread] = np.nan
        return ranges


def read_bag(path: PathLike, settings: ReadSettings = ReadSettings()) -> Recording:
    """`path` is a .bag, .db3 or .mcap file, or a ROS 2 bag's folder."""
    path = Path(path)
    if find_spec("rosbags") is None:
        raise LexcoreError(f"reading {path} as a ROS bag needs rosbags: pip install 'lexcore[ros]'")
    from lexcore.io.logs.ros_messages import ODOMETRY, OLD_TF, POSES, SCAN, TF, opened

    scanned, track, tree, child = _LaserTopic(str(path)), Track(), Tree(), ""
    with opened(path) as bag:
        scan_topic = _scan_topic(path, bag.topics(SCAN), bag.topics(), settings.scan_topic)
        pose_topics = bag.topics(ODOMETRY, *POSES)
        if settings.pose_source:
            pose_topic = _named(pose_topics, settings.pose_source)
        else:
            pose_topic = _only(path, bag.topics(ODOMETRY), "odometry", "--pose-source")
        links = _tf_topics(bag.topics(TF, OLD_TF), scan_topic)
        for topic, arrival, message in bag.messages({scan_topic, pose_topic or "", *links}):
            if topic == scan_topic:
                scanned.add(arrival, message)
            elif topic == pose_topic:
                track.add(arrival, message)
                child = frame_name(getattr(message, "child", ""))
            else:
                tree.add(topic, arrival, message)
    if not scanned.frames:
        raise LexcoreError(f"{path}: the scans on {scan_topic} hold no readings")

    laser, moments = scanned.frames[0], scanned.moments()
    body = _body(tree, laser, child)
    source = pose_topic or _fixed_frame(path, tree, body, settings.pose_source, pose_topics)
    poses = None
    if source:
        places = track.at(moments) if pose_topic else tree.place(body, source, moments)
        if tree.joins(body, child) and not any(map(tree.travels, tree.between(body, child))):
            places = places @ tree.place(body, child, moments)
        poses = planar(places)
        told = source if pose_topic else f"tf ({source} to {body})"
        log.info("%s: scans from %s, poses from %s", path.name, scan_topic, told)
    else:
        hint = f"; --pose-source can take {', '.join(pose_topics)}" if pose_topics else ""
        log.warning("%s has no odometry, on a topic or in tf, and so no poses%s", path.name, hint)
    metadata = {"format": "ROS bag", "laser": scan_topic, "pose_source": source}
    return _recording(path, scanned, _fans(path, scanned, tree, body), poses, metadata)


def _recording(
    path: Path, scanned: _LaserTopic, fans: Floats, poses: Floats | None, metadata: dict[str, Any]
) -> Recording:
    """The scans whose place is known."""
    known = np.asarray(np.isfinite(fans if poses is None else np.hstack([fans, poses])).all(axis=1))
    rows = np.flatnonzero(known)
    if not len(rows):
        raise LexcoreError(f"{path}: no scan falls in the time for which there are poses")
    if lost := len(fans) - len(rows):
        log.warning("%s: left out %d of %d scans, for want of a pose", path.name, lost, len(fans))
    gaps = np.flatnonzero(np.diff(rows) > 1) + 1
    stamps, arrivals = scanned.moments()[rows].T
    times = (stamps if stamps.all() else arrivals) / SECOND
    if poses is not None:
        poses = poses[rows]
        gaps = np.union1d(gaps, scans.jumps(path.name, poses, times))
    return Recording(
        times=times,
        poses=poses,
        scans=scans.fanned(str(path), scanned.ranges(known), fans[rows]),
        gaps=gaps,
        metadata=metadata,
    )


def _named(topics: list[str], name: str) -> str | None:
    return next((topic for topic in topics if topic.strip("/") == name.strip("/")), None)


def _only(path: Path, topics: list[str], what: str, option: str) -> str | None:
    if len(topics) > 1:
        listed = ", ".join(topics)
        raise LexcoreError(f"{path} has several {what} topics; choose with {option}: {listed}")
    return next(iter(topics), None)


def _scan_topic(path: Path, lasers: list[str], topics: list[str], wanted: str | None) -> str:
    if not lasers:
        raise LexcoreError(f"{path} has no LaserScan topic; it has {', '.join(topics) or 'none'}")
    topic = _named(lasers, wanted) if wanted else _only(path, lasers, "LaserScan", "--scan-topic")
    if not topic:
        raise LexcoreError(f"{path} has no LaserScan topic {wanted}; it has {', '.join(lasers)}")
    return topic


def _tf_topics(topics: list[str], scan_topic: str) -> list[str]:
    """Robots that share a bag have like frames, each in the tf of its own namespace.

    Other names, such as /tf_old, hold transforms that were remapped to be out of use.
    """
    used = [topic for topic in topics if topic.split("/")[-1] in ("tf", "tf_static")]
    spaces = {topic: topic.lstrip("/").rpartition("tf")[0] for topic in used}
    own = [topic for topic in used if scan_topic.lstrip("/").startswith(spaces[topic])]
    return own if any(spaces[topic] for topic in own) else used


def _body(tree: Tree, laser: str, child: str) -> str:
    """The robot's own frame: by its usual name, or else the last that the laser is fixed to.

    `child` is the frame whose pose the odometry gives. It can be a sensor's, facing any way.
    """
    line = tree.ancestry(laser)
    told = [child] if child and tree.joins(laser, child) else []
    near = line if line[1:] else tree.frames
    sways = any(map(tree.moves, tree.between(laser, child)))
    named = (frame for frame in (near + told if sways else told + near) if frame.endswith(BODIES))
    return next(named, None) or next(chain(told, filter(tree.moves, line)), line[-1])


def _fixed_frame(
    path: Path, tree: Tree, body: str, wanted: str | None, topics: list[str]
) -> str | None:
    """The nearest frame in which the robot travels. That is odom, which never jumps as map does."""
    line = tree.ancestry(body)
    movers = [*filter(tree.travels, line), *filter(tree.moves, line)]
    moving = line.index(movers[0]) if movers else len(line)
    above = line[moving + 1 :] or [frame for frame in line[1:] if "odom" in frame]
    if wanted and frame_name(wanted) in above:
        return frame_name(wanted)
    if wanted and (wanted.strip("/") != "tf" or not above):
        choices = ", ".join(topics + above) or "none"
        raise LexcoreError(f"{path} has no poses from {wanted}; it has {choices}")
    return next((frame for frame in above if "odom" in frame), next(iter(above), None))


def _fans(path: Path, scanned: _LaserTopic, tree: Tree, body: str) -> Floats:
    """For each scan, the laser's x and y on the robot, the first beam's angle, and the step."""
    moments, frames = scanned.moments(), np.array(scanned.frames)
    mounts = np.tile(np.eye(4), (len(frames), 1, 1))
    for frame in dict.fromkeys(scanned.frames):
        if tree.joins(frame, body) and (frame in tree.frames or frame.endswith(BODIES)):
            mounts[frames == frame] = tree.place(frame, body, moments[frames == frame])
        else:
            log.warning(
                "%s: no tf places the laser %r; taking it as central, and facing ahead",
                *(path.name, frame),
            )
    upright = mounts[:, 2, 2]
    if (np.abs(upright) < np.cos(np.radians(MAX_TILT))).any():
        raise LexcoreError(f"{path}: the laser is tilted by more than {MAX_TILT}°, the limit")
    mount = planar(mounts)
    start, step = (scanned.angles() * np.sign(upright)[:, np.newaxis]).T  # Upside down, it mirrors.
    return np.column_stack([mount[:, :2].round(5) + 0.0, mount[:, 2] + start, step])
