"""Finding a ROS robot: its odometry, its scans, and where its lidar is mounted.

`node` is this program's connection to the ROS network, and takes in messages only while it spins.
`settings` names the robot's namespace and its topics. Whatever does not come within PATIENCE
seconds is an error that says what to check.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lexbridge.ros.node import Node
from lexbridge.ros.odometry import Odometry
from lexbridge.ros.settings import RosSettings
from lexcore._utils.arrays import Floats
from lexcore.errors import LexcoreError
from lexcore.io.logs.ros_sensors import MAX_TILT
from lexcore.io.logs.tf import Tree, frame_name, stamp_of

SCAN = "sensor_msgs/msg/LaserScan"
ODOMETRY = "nav_msgs/msg/Odometry"
TF = "tf2_msgs/msg/TFMessage"
PATIENCE = 10.0
"""Seconds for which each thing is waited for. Over Wi-Fi, ROS takes a few to find a robot."""


def wait_for(node: Node, found: Callable[[], object]) -> bool:
    """Take in messages until `found()` is true. Returns False if PATIENCE seconds pass first."""
    deadline = time.monotonic() + PATIENCE
    while not found():
        if time.monotonic() > deadline:
            return False
        node.spin(0.02)
    return True


def follow_odometry(node: Node, settings: RosSettings) -> Odometry:
    """Wait for the robot's odometry, and return it. It is updated whenever the node spins."""
    odometry = Odometry()
    topic = settings.topic(settings.odom)
    node.listen(topic, ODOMETRY, odometry.add, ODOMETRY)
    if not wait_for(node, lambda: len(odometry.history) > 1):
        raise _nothing_on(node, topic, "Odometry with time stamps", "odom")
    return odometry


def first_scan(node: Node, settings: RosSettings) -> Any:
    """Wait for a LaserScan message from the robot, and return it."""
    scans: list[Any] = []
    topic = settings.topic(settings.scan)
    unsubscribe = node.listen(topic, SCAN, scans.append, SCAN)
    if not wait_for(node, lambda: scans):
        raise _nothing_on(node, topic, "LaserScan", "scan")
    unsubscribe()
    return scans[0]


def lidar_mount(node: Node, settings: RosSettings, scan: Any, body: str) -> Floats:
    """Return the lidar's 4×4 pose on the robot, from tf, ROS's tree of coordinate frames.

    `scan` is a LaserScan, which names the lidar's frame, and `body` is the robot's own frame.

    The pose is a homogeneous matrix, in metres. A lidar that tf does not place, or that is tilted
    by more than MAX_TILT degrees, is refused.
    """
    laser = frame_name(scan.frame)
    if laser == body:
        return np.eye(4)
    # Robots that share a network have like frames, so the tf of its own namespace comes first.
    own = settings.topic("tf_static")
    wait_for(node, lambda: node.published_type(own) or node.published_type("/tf_static"))
    static = own if node.published_type(own) else "/tf_static"
    tree = Tree()
    unsubscribers = []
    for topic in (static, static.removesuffix("_static")):
        if kind := node.published_type(topic):
            add = partial(tree.add, topic, 0)
            unsubscribers.append(node.listen(topic, kind, add, TF, latched=topic == static))
    if not (unsubscribers and wait_for(node, lambda: tree.joins(laser, body))):
        raise LexcoreError(
            f"no tf tells where the lidar ({laser}) is on the robot ({body}): start its "
            "robot_state_publisher, or a static_transform_publisher"
        )
    for unsubscribe in unsubscribers:
        unsubscribe()

    mount: Floats = tree.place(laser, body, np.array([[stamp_of(scan), 0]]))[0]
    if not abs(mount[2, 2]) > np.cos(np.radians(MAX_TILT)):
        raise LexcoreError(f"the lidar ({laser}) must be fixed, and level within {MAX_TILT}°")
    return mount


def _nothing_on(node: Node, topic: str, what: str, option: str) -> LexcoreError:
    """Return the error for a `topic` on which no message of the type `what` has come.

    `option` is the key in a ros:// address that would choose another topic.
    """
    others = [name for name in node.topics() if name != topic and node.published_type(name)]
    others = [name for name in others if name not in ("/parameter_events", "/rosout")]
    if not others:
        return LexcoreError(
            "ROS finds no robot: start its bringup, and check that both computers have the same "
            "network, ROS_DOMAIN_ID and RMW_IMPLEMENTATION"
        )
    return LexcoreError(
        f"no {what} comes on {topic}: give the robot's namespace as ros://NAMESPACE, or add "
        f"?{option}=TOPIC. These are published: {', '.join(others)}"
    )
