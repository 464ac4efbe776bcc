"""A ROS robot's wheels. They are driven only once the robot has been seen to stop by itself.

If this program dies or the network drops, no last command can stop the robot. Most robots then stop
after half a second, but a TurtleBot 3 drives on for ever.

`node` is this program's connection to the ROS network, and `topic` is the one on which the robot
takes velocities. `odometry` follows the robot's own messages: its `latest` has the seconds that
have passed and the radians turned.
"""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lexbridge.ros.discovery import wait_for
from lexbridge.ros.node import TWIST, TWIST_STAMPED, Node
from lexbridge.ros.odometry import Odometry
from lexcore.errors import LexcoreError

log = logging.getLogger(__name__)

REPEAT_SECONDS = 0.05
STOP_REPEATS = 5
DISCOVERY_SECONDS = 3.2
"""A ROS node announces itself every 3 s. Until then, a watchdog or a rival may be unknown."""
QUIET_SECONDS = 0.7
"""Nobody else may send a command for this long before the test that the robot stops."""
WATCHDOG = Path(__file__).with_name("watchdog.py")


@dataclass(frozen=True)
class StopTestConfig:
    """The thresholds of the test that a robot stops by itself. Seconds are the robot's own."""

    turn_rate: float = 0.3  # Radians a second.
    turning_radians: float = 0.1  # When it has turned this far, the commands cease.
    start_seconds: float = 4.0  # In which it must have turned that far.
    stop_seconds: float = 1.0  # After the last command, by which it must stand still.
    watch_seconds: float = 0.5  # For which it is then watched.
    still_radians: float = 0.03  # The most that it may turn meanwhile.
    silence_seconds: float = 2.0  # On this computer's clock, for which its odometry may pause.


STOP_TEST = StopTestConfig()


class Base:
    """Publishes velocities on `topic`, but only once `prove_that_it_stops` has passed."""

    def __init__(self, node: Node, topic: str, odometry: Odometry) -> None:
        self._node = node
        self._topic = topic
        self._odometry = odometry
        self._publish: Callable[[float, float, int], None] | None = None
        self._is_proven = False
        self._velocity = (0.0, 0.0)
        self._stops_to_send = 0
        self._published = -math.inf

    def steer(self, forward: float, turn: float) -> None:
        """Set the velocity that `repeat` publishes, in metres and leftward radians a second.

        It is ignored until the robot has been shown to stop by itself.
        """
        if self._is_proven and (forward, turn) != self._velocity:
            self._velocity, self._stops_to_send = (forward, turn), STOP_REPEATS
            self._published = -math.inf

    def repeat(self) -> None:
        """Publish the present velocity again, if `REPEAT_SECONDS` have passed since the last time.

        A velocity of zero is published only `STOP_REPEATS` times, so that other programs can drive
        a robot that this one has stopped.
        """
        if time.monotonic() - self._published < REPEAT_SECONDS:
            return
        if any(self._velocity):
            self._send(*self._velocity)
        elif self._stops_to_send:
            self._stops_to_send -= 1
            self._send(0.0, 0.0)

    def stop(self) -> None:
        """Publish a velocity of zero several times, and return when it has had time to arrive."""
        self._velocity = (0.0, 0.0)
        for _ in range(STOP_REPEATS if self._publish else 0):
            self._send(0.0, 0.0)
            time.sleep(REPEAT_SECONDS)

    def prove_that_it_stops(self) -> None:
        """Turn slowly on the spot, fall silent, and see whether the robot goes on turning.

        If it does, it is stopped and an error is raised. It is also an error if nothing listens on
        the topic, another program sends on it, or the robot does not turn. Once the test has
        passed, further calls do nothing.
        """
        if self._is_proven:
            return
        kind = self._velocity_type()
        self._publish = self._publish or self._node.velocity_publisher(self._topic, kind)
        self._check_that_nobody_else_drives(kind)
        log.info("turning a little on the spot, to check that the robot stops by itself")
        try:
            self._start_turning()
            self._listen_for(STOP_TEST.stop_seconds)
            before = self._odometry.latest.turn
            self._listen_for(STOP_TEST.watch_seconds)
            turned_on = abs(self._odometry.latest.turn - before)
        finally:
            self.stop()
        if turned_on > STOP_TEST.still_radians:
            raise LexcoreError(
                "this robot goes on moving when commands stop, so a lost connection would let it "
                f"drive away; it has been stopped. Copy {WATCHDOG} to the robot's own computer, "
                f"and leave this running there: python3 watchdog.py {self._topic}"
            )
        self._is_proven = True

    def _velocity_type(self) -> str:
        """Return the type of message that the robot listens for: TwistStamped or Twist.

        A robot that is sent the wrong one just stands there.
        """
        if not wait_for(self._node, lambda: self._node.subscribed_types(self._topic)):
            raise LexcoreError(
                f"nothing listens on {self._topic}: start the robot, or add ?cmd_vel=TOPIC"
            )
        kinds = self._node.subscribed_types(self._topic)
        for kind in (TWIST_STAMPED, TWIST):
            if kind in kinds:
                return kind
        raise LexcoreError(f"{self._topic} takes {' or '.join(kinds)}, and not a Twist")

    def _check_that_nobody_else_drives(self, kind: str) -> None:
        """Listen for messages of the type `kind` on the topic, and raise an error if any comes.

        Another program's zeros would stop the robot, and so pass the proof in its place.
        """
        heard: list[bytes] = []
        unsubscribe = self._node.listen(self._topic, kind, heard.append)
        # This also takes in any old odometry, which must have no part in the proof.
        until = max(DISCOVERY_SECONDS, self._node.age + QUIET_SECONDS)
        while self._node.age < until and not heard:
            self._node.spin(0.02)
        unsubscribe()
        if heard:
            raise LexcoreError(f"another program is sending on {self._topic}; end it first")

    def _start_turning(self) -> None:
        """Command a slow turn to the left until the odometry shows it, or raise an error."""
        start = self._odometry.latest
        while self._odometry.latest.turn - start.turn < STOP_TEST.turning_radians:
            if self._odometry.latest.seconds - start.seconds > STOP_TEST.start_seconds:
                raise LexcoreError(
                    f"the robot does not turn left when {self._topic} tells it to: check that its "
                    "motors are on, and that it is off its dock"
                )
            self._send(0.0, STOP_TEST.turn_rate)
            self._listen_for(REPEAT_SECONDS)

    def _listen_for(self, seconds: float) -> None:
        """Take in messages for so many of the robot's `seconds`. Silent odometry is an error."""
        latest, heard = self._odometry.latest, time.monotonic()
        end = latest.seconds + seconds
        while latest.seconds < end:
            self._node.spin(0.02)
            if self._odometry.latest is not latest:
                latest, heard = self._odometry.latest, time.monotonic()
            elif time.monotonic() - heard > STOP_TEST.silence_seconds:
                raise LexcoreError("the robot's odometry has stopped coming")

    def _send(self, forward: float, turn: float) -> None:
        """Publish one velocity: `forward` in metres a second, and `turn` in radians a second."""
        if self._publish:
            # The robot judges a command's age by its own clock, which may differ from this one.
            self._publish(forward, turn, self._odometry.stamp)
            self._published = time.monotonic()
