"""Stops a ROS 2 robot when its velocity commands cease. Run it on the robot's own computer.

    python3 watchdog.py [TOPIC]

It needs only ROS 2, and not lexcore. It listens to TOPIC (by default /cmd_vel), and publishes a
velocity of zero there if the last one was not zero and is 0.4 s old.

In the functions below, `node` is this program's rclpy node.
"""

import sys
import time
from contextlib import suppress
from typing import Any

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.executors import ExternalShutdownException

SILENCE_SECONDS = 0.4
TYPES = {"geometry_msgs/msg/TwistStamped": TwistStamped, "geometry_msgs/msg/Twist": Twist}


def subscribed_message_class(node: Any, topic: str) -> Any:
    """Wait until the robot subscribes to `topic`, and return its class of message."""
    while True:
        for subscriber in node.get_subscriptions_info_by_topic(topic):
            if subscriber.topic_type in TYPES:
                return TYPES[subscriber.topic_type]
        rclpy.spin_once(node, timeout_sec=0.1)


def watch(node: Any, topic: str) -> None:
    """For ever, publish a velocity of zero whenever commands to move have ceased on `topic`."""
    message_class = subscribed_message_class(node, topic)
    publisher = node.create_publisher(message_class, topic, 1)
    last_move_command: float | None = None

    def hear(message: Any) -> None:
        """Note the time of a command to move, or forget it at a command to stand still."""
        nonlocal last_move_command
        is_still = getattr(message, "twist", message) == Twist()
        last_move_command = None if is_still else time.monotonic()

    node.create_subscription(message_class, topic, hear, 10)
    print(f"watching {topic}", flush=True)
    while True:
        rclpy.spin_once(node, timeout_sec=0.02)
        # This repeats until the zero has come round to `hear`.
        if last_move_command is not None and time.monotonic() - last_move_command > SILENCE_SECONDS:
            stop = message_class()
            if message_class is TwistStamped:
                stop.header.stamp = node.get_clock().now().to_msg()
            publisher.publish(stop)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        watch(rclpy.create_node("cmd_vel_watchdog"), sys.argv[1] if sys.argv[1:] else "/cmd_vel")
