"""The XRP, beta or production, through its maker's XRPLib."""

from XRPLib.board import Board as Controller
from XRPLib.encoded_motor import EncodedMotor
from XRPLib.reflectance import Reflectance

from lexfirmware.board import ANALOG_FULL
from lexfirmware.boards.mapped import Mapped
from lexfirmware.pins import Pins
from lexfirmware.sensors import Sonar
from lexfirmware.stock import XRP_CHANNELS, XRP_REACH
from lexfirmware.wire import FULL_EFFORT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOTOR_PINS = tuple(
    "MOTOR_" + side + "_" + part
    for side in "LR"
    for part in ("IN_1", "IN_2", "ENCODER_A", "ENCODER_B")
)


class Xrp(Mapped):
    """An XRP with its own sensors, and any more that `configuration` adds."""

    def __init__(self, configuration: "dict[str, Any]") -> None:
        self._left = EncodedMotor.get_default_encoded_motor(1)
        self._right = EncodedMotor.get_default_encoded_motor(2)
        self._left.set_speed(None)  # Ends XRPLib's own speed control, and stops the motor.
        self._right.set_speed(None)
        self._floor = Reflectance.get_default_reflectance()
        self._controller = Controller.get_default_board()
        pins = Pins(MOTOR_PINS + ("LINE_L", "LINE_R", "BOARD_VIN_MEASURE"))
        # XRPLib's Rangefinder would hold the loop up for 30 ms at each reading.
        self._sonar = Sonar(pins.output("RANGE_TRIGGER"), pins.input("RANGE_ECHO"), XRP_REACH)
        super().__init__(configuration, pins, XRP_CHANNELS)
        self._sonars.append(self._sonar)

    def read(self, values: list[int]) -> None:
        """Fill `values` with raw integers: encoders, floor sensors, sonar, then added ones."""
        values[0] = self._left.get_position_counts()
        values[1] = self._right.get_position_counts()
        values[2] = int(self._floor.get_left() * ANALOG_FULL)
        values[3] = int(self._floor.get_right() * ANALOG_FULL)
        super().read(values)
        values[4] = self._sonar.read()

    def drive(self, left: int, right: int) -> None:
        """Set each motor's effort: its signed share of full power, from -1000 to 1000."""
        self._left.set_effort(left / FULL_EFFORT)
        self._right.set_effort(right / FULL_EFFORT)

    def motors_powered(self) -> bool:
        """Return whether the battery is connected and switched on."""
        return bool(self._controller.are_motors_powered())
