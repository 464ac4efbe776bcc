"""A ROS robot's odometry, as its clock and as the distances that it has driven and turned."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lexcore.io.logs.scans import flat_poses
from lexcore.io.logs.tf import SECOND, frame_name, stamp_of
from lexcore.motion.poses import relative

KEPT_MESSAGES = 1000


@dataclass(frozen=True)
class JumpConfig:
    """The limits beyond which a robot's clock or its odometry is taken to have been reset."""

    max_pause_seconds: float = 60.0  # If the stamps leap by more, the clock has been set.
    max_late_seconds: float = 0.5  # So it has if they go back by more than this.
    usual_interval_seconds: float = 0.05  # This much time is then taken to have passed.
    max_metres_per_second: float = 3.0  # A faster step is no motion, but a reset,
    leeway_metres: float = 0.2  # if it exceeds that speed's distance by this much.


JUMPS = JumpConfig()


class Progress(NamedTuple):
    """The time that has passed, and how far the robot has moved, since its first message."""

    seconds: float
    forward: float
    """Metres, less those driven backward."""
    turn: float
    """Radians to the left."""


class Odometry:
    """The recent history of a robot's odometry messages, each as a `Progress`."""

    def __init__(self) -> None:
        self.history: deque[Progress] = deque(maxlen=KEPT_MESSAGES)
        self.frame = ""
        """The name of the robot's own coordinate frame, whose pose the messages give."""
        self.stamp = 0
        """The latest message's time stamp, in nanoseconds."""
        self._pose = np.zeros(3)

    @property
    def latest(self) -> Progress:
        """The progress at the newest message."""
        return self.history[-1]

    def add(self, message: Any) -> None:
        """Add the step since the last Odometry message. Repeated and late messages are dropped.

        The `message` has a time stamp, and a `pose` of x, y and z in metres and a quaternion. A
        step that is too long to have been driven counts as no motion, and a leap of the clock as a
        usual interval.
        """
        stamp = stamp_of(message)
        pose = flat_poses(message.pose[np.newaxis])[0]
        if stamp == self.stamp or not np.isfinite(pose).all():
            return
        progress = Progress(0.0, 0.0, 0.0)
        if self.history:
            elapsed = (stamp - self.stamp) / SECOND
            if -JUMPS.max_late_seconds < elapsed < 0:  # It was overtaken on the way.
                return
            if not 0 < elapsed < JUMPS.max_pause_seconds:
                elapsed = JUMPS.usual_interval_seconds
            ahead, aside, turn = relative(self._pose, pose).tolist()
            forward = ahead * math.cos(turn / 2) + aside * math.sin(turn / 2)
            longest_step = JUMPS.leeway_metres + JUMPS.max_metres_per_second * elapsed
            if math.hypot(ahead, aside) > longest_step:
                forward = turn = 0.0
            seconds, driven, turned = self.latest
            progress = Progress(seconds + elapsed, driven + forward, turned + turn)
        self.history.append(progress)
        self.stamp = stamp
        self._pose = pose
        self.frame = frame_name(message.child)

    def seconds_of(self, stamp: int) -> float:
        """Convert a message's `stamp`, in nanoseconds, to seconds since the first odometry."""
        return self.latest.seconds + (stamp - self.stamp) / SECOND

    def around(self, seconds: float) -> tuple[Progress, Progress]:
        """Return the progress at the messages just before and after the time `seconds`.

        For a time outside the history, both are the nearest message.
        """
        after = self.latest
        for before in reversed(self.history):
            if before.seconds <= seconds:
                break
            after = before
        return before, after

    def at(self, seconds: float) -> Progress:
        """Return the progress at the time `seconds`, interpolated linearly between two messages."""
        before, after = self.around(seconds)
        if before is after:
            return before
        share = (seconds - before.seconds) / (after.seconds - before.seconds)
        forward = before.forward + share * (after.forward - before.forward)
        turn = before.turn + share * (after.turn - before.turn)
        return Progress(seconds, forward, turn)
