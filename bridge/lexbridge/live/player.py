"""One robot in a match: it turns on the spot to a heading, and keeps its recent samples.

A `Link` is the connection to the robot's board. `Samples` and `Rows` are batches of its readings,
with `times` in seconds, (rows,), and `values`, (rows, channels). A row is a sample's number in the
robot's recording.

An *effort* is the signed share of a motor's full power, from -1 to 1. Commands carry it in
thousandths. `motion` follows the odometry: its `heading` is the radians turned to the left since
the start, and does not wrap.
"""

from contextlib import suppress

from lexbridge.decoder import Samples
from lexbridge.link import Link, LinkError
from lexbridge.robot import LinkedRobot
from lexbridge.wheels import check_drivable
from lexcore.driving.loop import Driver
from lexcore.driving.turning import SteadyTurn
from lexcore.errors import LexcoreError
from lexcore.io.hdf5.live_games import Rows
from lexfirmware import wire

SILENT_SECONDS = 1.0
"""The match ends if a robot sends no sample for this long."""
MIN_EFFORT_CHANGE = 0.01
"""The least change in a motor's effort that is worth a command and a row in the log."""


class Player:
    """Drives one robot of a match.

    `number` is its place among the robots, from 0, and it turns at `speed` radians a second. Each
    command that it sends is appended to the shared list `commands`, as five integers.
    """

    def __init__(self, link: Link, number: int, speed: float, commands: list[int]) -> None:
        check_drivable(link.description)
        self.link = link
        self.robot = LinkedRobot(link, watch=self._on_samples, min_change=MIN_EFFORT_CHANGE)
        self._driver = Driver(self.robot, f"the robot on {link.name}", SILENT_SECONDS)
        self.motion = self._driver.motion
        self.rows = 0
        """Samples so far: the number of the next row in its recording."""
        self._number = number
        self._speed = speed
        self._commands = commands
        self._collected: list[Samples] | None = None
        self._turn: SteadyTurn | None = None

    def has_turned(self) -> bool:
        """Return whether no turn is under way."""
        return not self._turn

    def start(self, rate: int) -> None:
        """Start the robot's stream, at `rate` samples a second."""
        self.link.start(rate)
        self._log_command(wire.START, 1, rate)

    def turn_to(self, heading: float) -> None:
        """Begin a turn to `heading`, in radians as `motion` counts them. `poll` carries it out."""
        turn = SteadyTurn(self.motion, heading, self._speed)
        if turn.is_needed:
            self._turn = turn

    def beacon(self, on: bool) -> None:
        """Switch the robot's infrared beacon on or off."""
        self.link.beacon(on)
        self._log_command(wire.BEACON, int(on), 0)

    def start_collecting(self) -> None:
        """Begin to collect the robot's samples, for `stop_collecting` to return."""
        self._collected = []

    def stop_collecting(self) -> tuple[tuple[int, int], Rows]:
        """Stop collecting samples, and return those that came since `start_collecting`.

        The result is ((first, end), samples), where the samples are the recording's rows from
        `first` up to but not including `end`.
        """
        samples = Samples.join(self._collected or [])
        self._collected = None
        first = self.rows - len(samples.times)
        return (first, self.rows), Rows(samples.times, samples.values)

    def poll(self) -> None:
        """Take in new samples, and go on with any turn. A stall or a loss of power is an error."""
        efforts = self.link.efforts
        self._driver.step(self._turn)
        if self.link.efforts != efforts:
            self._log_command(wire.DRIVE, *self.link.efforts)
        if not self._turn:
            return
        self.link.check_power()
        if self._driver.stalled or self._turn.is_overdue:
            raise LexcoreError(
                f"the robot on {self.link.name} stalled in mid-turn: free its wheels, and check "
                "its battery and its encoders"
            )
        if self._driver.finished:
            self._turn = None

    def halt(self) -> None:
        """Stop the motors at once, without waiting for an answer that may not come."""
        self._turn = None
        with suppress(LinkError):
            self._driver.stop()
            self._log_command(wire.DRIVE, 0, 0)

    def _on_samples(self, samples: Samples) -> None:
        """Count a batch of `samples` that has arrived, and keep it if they are being collected."""
        self.rows += len(samples.times)
        if self._collected is not None:
            self._collected.append(samples)

    def _log_command(self, command: int, first: int, second: int) -> None:
        """Append a `wire` command and its two arguments to the log, with the robot and its row.

        `first` and `second` are the two motors' efforts in thousandths for DRIVE, the stream's
        number and its samples a second for START, and 1 or 0 and then 0 for BEACON.
        """
        self._commands += self._number, self.rows, command, first, second
