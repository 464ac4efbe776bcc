"""A board on a `Link`, as a `lexcore.Robot`: samples are observations, and velocities drive it.

A `Link` is the connection to the board, and `Samples` is a batch of its readings. An `Observation`
is one sample as a time in seconds, a pose by odometry (x and y in metres, and theta in radians),
ranges in metres, and the values of all channels. An *effort* is the signed share of a motor's full
power, from -1 to 1, and positive for forward.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from lexbridge.decoder import Samples
from lexbridge.link import Link
from lexbridge.wheels import SpeedController
from lexcore.io.robot import ObservationReader, spec_of
from lexcore.motion.odometry import advanced
from lexcore.robot import SENSE_SECONDS, Observation, RobotSpec

MAX_STEP_SECONDS = 0.5
"""The most time that counts between two samples: the motors run no longer without the host."""
STAIRS_WARNING = (
    "a robot that drives by itself cannot see stairs or the edge of a table: shut them off"
)


class LinkedRobot:
    """The `Robot` behind a `Link` whose stream has been started.

    Parameters
    ----------
    link : Link
        The open link to the robot's board.
    spec : RobotSpec, optional
        In place of the one that follows from the board's description.
    watch : callable, optional
        Is given each batch of `Samples` as it arrives.
    every_sample : bool
        If false, `sense` gives only the newest of the samples that arrived together.
    min_change : float
        A motor's effort, from -1 to 1, is sent only if it has changed by more than this.

    Examples
    --------
    >>> from lexbridge.link import Link
    >>> from lexbridge.robot import LinkedRobot
    >>> with Link("sim://") as link:
    ...     link.start()
    ...     robot = LinkedRobot(link)
    ...     while (observation := robot.sense()).time < 2:
    ...         robot.command(forward=0.0, turn=1.0)
    >>> round(observation.odometry[2])
    2
    """

    def __init__(
        self,
        link: Link,
        spec: RobotSpec | None = None,
        watch: Callable[[Samples], object] = lambda samples: None,
        every_sample: bool = False,
        min_change: float = 0.0,
    ) -> None:
        description = link.description.model_dump()
        self.link = link
        self.spec = spec or spec_of(description)
        self._reader = ObservationReader(description)
        self._watch = watch
        self._every_sample = every_sample
        self._min_change = min_change
        can_drive = link.description.wheels and link.description.has_motors
        self._controller = SpeedController(link.description) if can_drive else None
        self._feedback_controller = None if link.description.holds_speed else self._controller
        """The controller, unless the robot holds its wheels' speeds by itself."""
        self._waiting: deque[Observation] = deque()
        self._efforts = self.velocity = (0.0, 0.0)
        self._latest = Observation(0.0, (0.0, 0.0, 0.0))

    def sense(self) -> Observation | None:
        """Return the next observation, or None if none comes within 0.1 s. See `lexcore.Robot`."""
        if not self._waiting:
            self._receive()
        return self._waiting.popleft() if self._waiting else None

    def command(self, forward: float, turn: float) -> None:
        """Drive `forward` metres a second, and `turn` radians a second to the left.

        The velocity becomes two motors' efforts, which are sent only if they have changed enough
        and the motors have power. Nothing is done for a robot that cannot drive, or for a command
        to move while newer observations are waiting.
        """
        moving = bool(forward or turn)
        if not self._controller or (moving and self._waiting):
            return  # It answers an old observation, and a newer one will be answered at once.
        self.velocity = (forward, turn)
        left, right = self._controller.efforts(forward, turn)
        if not self.link.powered:
            self._efforts = (0.0, 0.0)
            return
        least = self._min_change if moving else 0.0
        sent_left, sent_right = self._efforts
        if abs(left - sent_left) > least or abs(right - sent_right) > least:
            self._efforts = (left, right)
            self.link.drive(left, right, wait=False)

    def restart(self) -> None:
        """Drop the queued observations, the commanded velocity and the speed controller's state.

        Call this after the robot has been carried, or has been out of reach. Nothing is sent to it.
        """
        self._waiting.clear()
        self._efforts = self.velocity = (0.0, 0.0)
        self._reader.restart()
        if self._controller:
            self._controller.restart()

    def reset_odometry(self) -> None:
        """Restart, and count the pose from zero at the next sample, as a replay from there does."""
        self.restart()
        self._reader = ObservationReader(self.link.description.model_dump())

    def _receive(self) -> None:
        """Poll the link until samples come or `SENSE_SECONDS` pass, and queue them as observations.

        With encoders, each observation also corrects the wheels' speed controller. Without them,
        the pose is dead-reckoned from the commanded velocity.
        """
        link = self.link
        began = link.clock()
        samples = link.poll()
        while not len(samples.times):
            if link.clock() - began > SENSE_SECONDS - 1e-6:
                return
            samples = link.poll()
        count = len(samples.times)
        self._watch(samples)

        times, values, scans = samples.times, samples.values, samples.scans
        for row in range(count) if self._every_sample else (count - 1,):
            time = times.item(row)
            observation = self._reader.read(
                time, values[row], None if scans is None else scans[row]
            )
            elapsed = time - self._latest.time
            if elapsed > MAX_STEP_SECONDS:
                elapsed = MAX_STEP_SECONDS
            if not self.spec.has_odometry:
                forward, turn = self.velocity
                pose = advanced(self._latest.odometry, forward * elapsed, turn * elapsed)
                observation = observation._replace(odometry=pose)
            elif (
                self._feedback_controller
                and (rolled := self._reader.rolled)
                and elapsed < MAX_STEP_SECONDS
            ):
                # After a longer interval, the efforts meanwhile are not known.
                self._feedback_controller.adjust(
                    rolled[0], rolled[1], elapsed, self._delayed_efforts(observation)
                )
            self._latest = observation
            self._waiting.append(observation)

    def _delayed_efforts(self, observation: Observation) -> Sequence[float] | None:
        """Return the left and right efforts, -1 to 1, that were in force at `observation`.

        The board reports them as its last two channels. The result is None if they equal the
        efforts that were sent last, as they do unless the link lags.
        """
        channels = observation.channels
        left, right = self.link.efforts  # In thousandths.
        if -0.5 < 1000 * channels[-2] - left < 0.5 and -0.5 < 1000 * channels[-1] - right < 0.5:
            return None
        return channels[-2:]


def driven_robot(
    link: Link, speed: float, watch: Callable[[Samples], object] = lambda samples: None
) -> LinkedRobot:
    """Return the link's robot, with its top speed limited to `speed` metres a second.

    `watch` is called with each batch of samples as it arrives.
    """
    spec = spec_of(link.description.model_dump())
    return LinkedRobot(link, replace(spec, max_speed=min(speed, spec.max_speed)), watch)
