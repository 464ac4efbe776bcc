"""ROS bags: what a laser or sonars sensed, the robot's poses at those moments, and the mounting.

In this file, a `tree` holds the bag's tf transforms between frames, and `body` is the name of the
robot's own frame. A moment is a row of two times in nanoseconds: a message's stamp, and its arrival
at the recorder.

A frame is one of ROS's named coordinate systems, and tf is its record of where each lies in
another. A frame moves if its pose in its parent ever changes, and travels if it also leaves its
place. The `path` that the private functions take only names the bag in messages.
"""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore.errors import LexcoreError, ReadOption
from lexcore.io.logs import scans, sweeps, tf
from lexcore.io.logs.ros_sensors import BODY_FRAMES, Laser, Rangers
from lexcore.io.logs.tf import SECOND, Track, Tree, frame_name
from lexcore.io.output import PathLike
from lexcore.io.settings import ReadSettings
from lexcore.recording import Recording

if TYPE_CHECKING:
    from lexcore.io.logs.ros_messages import Bag

log = logging.getLogger(__name__)

FLIP_Z = np.diag([1.0, -1, -1, 1])
"""A half turn about x, which makes a z axis that points down point up."""


def read_bag(path: PathLike, settings: ReadSettings = ReadSettings()) -> Recording:
    """Read a ROS bag as a Recording, with a row for each scan that could be given a pose.

    `path` is a .bag, .db3 or .mcap file, or a ROS 2 bag's folder. `settings` may choose the scans'
    topic and the source of the poses.

    The Recording has times in seconds, ranges in metres, and poses as x and y in metres and theta
    in radians. Sonars also become channels. A bag without odometry gives all its scans and no
    poses, with a warning. Where a laser's sweep took time, its beams are corrected for the robot's
    motion.
    """
    path = Path(path)
    if not (find_spec("rosbags") and find_spec("mcap")):
        raise LexcoreError(f"reading {path} as a ROS bag needs pip install 'lexcore[ros]'")
    from lexcore.io.logs import ros_messages as ros

    # One pass through the messages of the chosen topics.
    with ros.opened(path) as bag:
        lasers = bag.topics(ros.SCAN) + bag.topics(ros.ECHOES)
        rangers = bag.topics(ros.RANGE)
        sensor_topics = _sensor_topics(
            bag, bag.topics(ros.SCAN), lasers, rangers, settings.scan_topic
        )
        sensor = Laser(path.name) if sensor_topics[0] in lasers else Rangers(path.name)
        pose_topics = bag.topics(ros.ODOMETRY, *ros.POSES)
        if settings.pose_source:
            pose_topic = _topic_named(pose_topics, settings.pose_source)
        else:
            pose_topic = _only_topic(path, bag.topics(ros.ODOMETRY), "odometry", "pose_source")
        tf_topics = _tf_topics(bag.topics(ros.TF, ros.OLD_TF), sensor_topics[0])
        track = Track(f"on {pose_topic}")
        tree = Tree()
        child = world = ""  # The pose topic gives the pose of the frame `child` in `world`.
        # Without poses, one topic's clock serves for all, so that their times can be compared.
        clock_topic = pose_topic or (lasers + rangers)[0]
        stamps = []
        for topic, arrival, message in bag.messages({*sensor_topics, clock_topic, *tf_topics}):
            if topic == clock_topic and not pose_topic:
                stamps.append((tf.stamp_of(message), arrival))
            if topic in sensor_topics:
                sensor.add(topic, arrival, message)
            elif topic == pose_topic:
                track.add(arrival, message)
                child, world = getattr(message, "child", ""), message.frame
            elif topic in tf_topics:
                tree.add(topic, arrival, message)
    if not sensor.frames:
        raise LexcoreError(f"{path}: the scans on {', '.join(sensor_topics)} hold no readings")

    # The pose of the body at each scan.
    moments = sensor.moments()
    child = frame_name(child)
    clock = track.moments if pose_topic else np.array(stamps)
    body = _body_frame(tree, sensor.frames[0], child)
    source, places = None, None
    if settings.pose_source != "none":
        source = pose_topic or _fixed_frame(path, tree, body, settings.pose_source, pose_topics)
    if source:
        places = track.at(moments) if pose_topic else tree.place(body, source, moments)
        places = _body_poses(places, tree, body, child, world or source, moments)
        if not pose_topic:
            movers = sorted(filter(tree.travels, tree.between(body, source)))
            clock = max((tree.track(frame).moments for frame in movers), key=len, default=clock)
        described = source if pose_topic else f"tf ({source} to {body})"
        log.info("%s: scans from %s, poses from %s", path.name, ", ".join(sensor_topics), described)
    elif settings.pose_source != "none":
        lacking = f"{path.name} has no odometry, on a topic or in tf, and so no poses"
        if pose_topics:
            listed = ", ".join(pose_topics)
            log.warning("%s; %s can take %s", lacking, ReadOption("pose_source"), listed)
        else:
            log.warning("%s", lacking)

    # The scans that could be placed.
    rows, sensed_scans, channels = sensor.read(tree, body, places)
    times = _scan_seconds(path, clock, moments)[rows]
    poses = None
    gaps = np.flatnonzero(np.diff(rows) > 1) + 1
    if places is not None:
        poses = tf.planar(places[rows])
        gaps = np.union1d(gaps, scans.jump_rows(path.name, poses, times))
        if isinstance(sensor, Laser) and sensed_scans:
            shares = sweeps.sweep_shares(np.array(sensor.sweep_seconds)[rows], times)
            sensed_scans = sweeps.deskewed_scans(path.name, sensed_scans, poses, gaps, shares)
    metadata = {"format": "ROS bag", "laser": ",".join(sensor_topics), "pose_source": source}
    return Recording(
        times=times,
        poses=poses,
        scans=sensed_scans,
        channels=channels,
        gaps=gaps,
        metadata=metadata,
    )


def _body_poses(
    places: Floats, tree: Tree, body: str, child: str, world: str, moments: Ints
) -> Floats:
    """Turn the poses of the frame `child` in the frame `world` into those of `body`, with z up.

    `places` are those poses at the scans' `moments`. They and the result are homogeneous matrices
    of shape (moments, 4, 4). They are converted only if tf joins `body` to `child` by links that do
    not travel. A `world` whose name ends in "ned" has z down, and is turned over.
    """
    if tree.joins(body, child) and not any(map(tree.travels, tree.between(body, child))):
        places = places @ tree.place(body, child, moments)
    return FLIP_Z @ places if world.lower().endswith("ned") else places  # North, east and down.


def _scan_seconds(path: Path, clock: Ints, moments: Ints) -> Floats:
    """Return the time of each scan in seconds, shape (scans,), from their `moments`, (scans, 2).

    `clock`, (rows, 2), has the moments of the topic that sets the robot's time, usually the
    odometry. A scan's time is its own stamp, unless that is missing or comes from another
    computer's clock. Then it is the robot's time when the scan arrived or, failing that, the time
    of arrival itself.
    """
    is_stamped = len(clock) and clock[:, 0].any()
    behind = tf.clock_skew(clock, moments) if is_stamped else 0.0
    if behind:
        log.warning(
            "%s: the scans' clock is %.1f s %s the robot's; going by times of arrival",
            *(path.name, abs(behind), "behind" if behind > 0 else "ahead of"),
        )
    if moments[:, 0].all() and not behind:
        return moments[:, 0] / SECOND
    if is_stamped:
        return tf.on_clock_of(clock, moments) / SECOND
    return moments[:, 1] / SECOND


def _topic_named(topics: list[str], name: str) -> str | None:
    """Return the topic that has this `name`, with or without outer slashes, or None."""
    return next((topic for topic in topics if topic.strip("/") == name.strip("/")), None)


def _only_topic(path: Path, topics: list[str], what: str, option: str) -> str | None:
    """Return the only one of `topics`, or None if there is none. Several are refused.

    The error says `what` kind of topic they are, and which `option` chooses one.
    """
    if len(topics) > 1:
        listed = ", ".join(topics)
        raise LexcoreError(
            f"{path} has several {what} topics; choose with ", ReadOption(option), f": {listed}"
        )
    return next(iter(topics), None)


def _sensor_topics(
    bag: "Bag", plain: list[str], lasers: list[str], rangers: list[str], wanted: str | None
) -> list[str]:
    """Choose the topics to read scans from: one of the `lasers`, or any number of `rangers`.

    `wanted` is the user's choice: a topic, or rangers' topics or prefixes with commas between.
    Without it, the `plain` LaserScan topics come before other lasers, and lasers before rangers.

    The three lists hold the names of the open `bag`'s topics. It is an error if none fits, or if
    several lasers do.
    """
    if not wanted:
        laser = _only_topic(bag.path, plain or lasers, "LaserScan", "scan_topic")
        if not (laser or rangers):
            raise LexcoreError(
                f"{bag.path} has no LaserScan, MultiEchoLaserScan or Range topic; "
                f"it has {bag.listing()}"
            )
        others = [topic for topic in lasers + rangers if topic != laser]
        if laser and others:
            log.info(
                "%s: read %s, not %s (see %s)",
                bag.path.name,
                laser,
                ", ".join(others),
                ReadOption("scan_topic"),
            )
        return [laser] if laser else rangers
    laser = _topic_named(lasers, wanted)
    if laser:
        return [laser]
    chosen: set[str] = set()
    for part in filter(None, map(str.strip, wanted.split(","))):
        whole = _topic_named(rangers, part)
        prefix = part.lstrip("/").rstrip("*")
        fitting = [whole] if whole else [t for t in rangers if t.lstrip("/").startswith(prefix)]
        if not fitting:
            raise LexcoreError(f"{bag.path} has no scans on {part}; it has {bag.listing()}")
        chosen.update(fitting)
    return sorted(chosen) or rangers or lasers[:1]


def _tf_topics(topics: list[str], scan_topic: str) -> list[str]:
    """Return those of the bag's tf `topics` that belong to the robot that publishes `scan_topic`.

    Robots that share a bag have like frames, each in the tf of its own namespace. Other names, such
    as /tf_old, hold transforms that were remapped to be out of use.
    """
    used = [topic for topic in topics if topic.split("/")[-1] in ("tf", "tf_static")]
    spaces = {topic: topic.lstrip("/").rpartition("tf")[0] for topic in used}
    own = [topic for topic in used if scan_topic.lstrip("/").startswith(spaces[topic])]
    return own if any(spaces[topic] for topic in own) else used


def _body_frame(tree: Tree, laser: str, child: str) -> str:
    """Return the name of the robot's own frame.

    `laser` is the sensor's frame. `child` is the frame whose pose the odometry gives, or empty. It
    can be a sensor's, facing any way, so a frame with a usual name, such as base_link, comes first.
    Failing that, it is `child`, or else the outermost frame that the laser is fixed to.
    """
    ancestry = tree.ancestry(laser)
    odometry_frames = [child] if child and tree.joins(laser, child) else []
    near_laser = ancestry if len(ancestry) > 1 else tree.frames
    laser_moves_on_child = any(map(tree.moves, tree.between(laser, child)))
    if laser_moves_on_child:
        candidates = near_laser + odometry_frames
    else:
        candidates = odometry_frames + near_laser
    for frame in candidates:
        if frame.endswith(BODY_FRAMES):
            return frame
    if odometry_frames:
        return child
    return next(filter(tree.moves, ancestry), ancestry[-1])


def _fixed_frame(
    path: Path, tree: Tree, body: str, wanted: str | None, topics: list[str]
) -> str | None:
    """Return the tf frame in which to take the robot's poses, or None if there is none.

    It is the user's `wanted` frame, or else the nearest in which the robot travels. That is usually
    odom, which never jumps as map does. `topics` are the bag's topics of poses, for the error.

    A `wanted` frame that does not lie above the robot's in the tree is refused.
    """
    ancestry = tree.ancestry(body)
    movers = [*filter(tree.travels, ancestry), *filter(tree.moves, ancestry)]
    moving = ancestry.index(movers[0]) if movers else len(ancestry)
    above = ancestry[moving + 1 :] or [frame for frame in ancestry[1:] if "odom" in frame]
    if wanted and frame_name(wanted) in above:
        return frame_name(wanted)
    if wanted and (wanted.strip("/") != "tf" or not above):
        choices = ", ".join(topics + above) or "none"
        raise LexcoreError(f"{path} has no poses from {wanted}; it has {choices}")
    odometry_frames = [frame for frame in above if "odom" in frame]
    return next(iter(odometry_frames or above), None)
