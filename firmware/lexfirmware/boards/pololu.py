"""The Pololu 3pi+ 2040, in its three editions, through its maker's library."""

from pololu_3pi_2040_robot.encoders import Encoders
from pololu_3pi_2040_robot.ir_sensors import BumpSensors, LineSensors
from pololu_3pi_2040_robot.motors import Motors

from lexfirmware.board import ANALOG_FULL
from lexfirmware.boards.mapped import Mapped
from lexfirmware.pins import Pins
from lexfirmware.stock import POLOLU_3PI_CHANNELS
from lexfirmware.wire import FULL_EFFORT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DARKEST = 1024
USED_PINS = tuple(range(8, 24)) + (26,)  # Encoders, motors, infrared sensors and their emitters.


class Pololu3pi(Mapped):
    """A 3pi+ with its own sensors, and any more that `configuration` adds."""

    def __init__(self, configuration: "dict[str, Any]") -> None:
        self._motors = Motors()
        self._encoders = Encoders()
        self._bumpers = BumpSensors()
        self._line = LineSensors()
        backwards = configuration["board"] == "3pi-hyper"  # Its gears turn the other way.
        self._motors.flip_left(backwards)
        self._motors.flip_right(backwards)
        self._encoders.flip(backwards)
        super().__init__(configuration, Pins(USED_PINS), POLOLU_3PI_CHANNELS)

    def read(self, values: list[int]) -> None:
        """Fill `values` with raw integers: encoders, bumpers, line sensors, then added ones."""
        values[0], values[1] = self._encoders.get_counts()
        column = 2
        for sensors in (self._bumpers, self._line):
            for darkness in sensors.read():
                values[column] = darkness * ANALOG_FULL // DARKEST
                column += 1
        super().read(values)

    def drive(self, left: int, right: int) -> None:
        """Set each motor's effort: its signed share of full power, from -1000 to 1000."""
        full = Motors.MAX_SPEED
        self._motors.set_speeds(left * full // FULL_EFFORT, right * full // FULL_EFFORT)
