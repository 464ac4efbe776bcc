"""All of lexbridge's contact with rclpy. It has no thread: messages come in during `spin`.

Messages are taken as raw bytes, and decoded as those of a bag are.
"""

import os
import secrets
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from lexcore.errors import LexcoreError

TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
QUEUED_MESSAGES = 200
"""Messages of one topic that are kept while the host is busy."""
MAX_SPIN_SECONDS = 0.25
"""The most time spent on waiting messages, so that a flood cannot hold up the host."""
NO_ROS = (
    "ros:// needs ROS 2 Jazzy or later, whose rclpy does not load ({}). Install ROS "
    "(docs.ros.org), run source /opt/ros/jazzy/setup.bash, and install lexcore in an environment "
    "made by python3 -m venv --system-site-packages"
)


class Node:
    """A ROS 2 node with a context of its own. Making one joins the ROS network."""

    def __init__(self) -> None:
        try:
            import rclpy
            from rclpy.executors import SingleThreadedExecutor
            from rclpy.signals import SignalHandlerOptions
        except ImportError as error:
            raise LexcoreError(NO_ROS.format(str(error).partition("\n")[0])) from None
        try:
            from lexcore.io.logs.ros_messages import decoder
        except ImportError:
            raise LexcoreError("ros:// needs pip install 'lexcore[ros]'") from None

        self._decode = decoder(is_ros1=False)
        self._context = rclpy.Context()
        # With its own handler, Ctrl-C would shut rclpy down before the robot could be stopped.
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = rclpy.create_node(
            f"lexbridge_{os.getpid()}_{secrets.token_hex(2)}",
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._messages = 0
        self._made = time.monotonic()

    @property
    def age(self) -> float:
        """The seconds since the node was made."""
        return time.monotonic() - self._made

    def close(self) -> None:
        """Leave the ROS network."""
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()

    def topics(self) -> list[str]:
        """Return the names of all topics that have been discovered, sorted."""
        return sorted(name for name, _ in self._node.get_topic_names_and_types())

    def published_type(self, topic: str) -> str | None:
        """Return the type of message that is published on a topic, or None if nobody publishes."""
        publishers = self._node.get_publishers_info_by_topic(topic)
        return publishers[0].topic_type if publishers else None

    def subscribed_types(self, topic: str) -> set[str]:
        """Return the types of message that a topic's subscribers expect."""
        return {each.topic_type for each in self._node.get_subscriptions_info_by_topic(topic)}

    def listen(
        self,
        topic: str,
        kind: str,
        take: Callable[[Any], object],
        decode_as: str | None = None,
        latched: bool = False,
    ) -> Callable[[], object]:
        """Call `take` with each message of the type `kind`, and return a function that ends that.

        Messages are decoded as the type `decode_as`, or given as raw bytes if that is None. A
        `latched` topic, such as tf_static, also gives what was published earlier.
        """
        from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

        def hear(data: bytes) -> None:
            """Count a message, and pass it to `take`."""
            self._messages += 1
            take(self._decode(data, decode_as) if decode_as else data)

        # Sensors publish best-effort, and a reliable reader would hear nothing of them.
        quality = QoSProfile(depth=QUEUED_MESSAGES, reliability=ReliabilityPolicy.BEST_EFFORT)
        if latched:
            quality = QoSProfile(depth=QUEUED_MESSAGES, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        subscription = self._node.create_subscription(
            _message_class(kind), topic, hear, quality, raw=True
        )
        return lambda: self._node.destroy_subscription(subscription)

    def velocity_publisher(self, topic: str, kind: str) -> Callable[[float, float, int], None]:
        """Return a function that publishes velocities on `topic`, as the message type `kind`.

        `kind` is `TWIST` or `TWIST_STAMPED`. The function takes metres a second forward, radians a
        second to the left, and a time stamp in nanoseconds.
        """
        message_class = _message_class(kind)
        publisher = self._node.create_publisher(message_class, topic, 1)

        def publish(forward: float, turn: float, stamp: int) -> None:
            """Publish a velocity: `forward` in metres a second, and `turn` in radians a second.

            `stamp` is the time in nanoseconds, which only a TwistStamped carries.
            """
            twist = message = message_class()
            if kind == TWIST_STAMPED:
                message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
                twist = message.twist
            twist.linear.x = float(forward)
            twist.angular.z = float(turn)
            publisher.publish(message)

        return publish

    def spin(self, seconds: float) -> None:
        """Wait up to `seconds` for a message, and hand all that have come to their listeners."""
        deadline = time.monotonic() + seconds + MAX_SPIN_SECONDS
        idle_spins = 0
        # After one message of each topic, rclpy has an idle spin even if more are waiting.
        while idle_spins < 2 and time.monotonic() < deadline:
            before = self._messages
            self._executor.spin_once(timeout_sec=seconds)
            idle_spins = idle_spins + 1 if self._messages == before else 0
            seconds = 0


def _message_class(kind: str) -> Any:
    """Return the Python class of the ROS message type `kind`, such as "nav_msgs/msg/Odometry"."""
    module, _, name = kind.rpartition("/")
    try:
        return getattr(import_module(module.replace("/", ".")), name)
    except ImportError:
        package = kind.partition("/")[0]
        raise LexcoreError(f"this ROS installation lacks the package {package}") from None
