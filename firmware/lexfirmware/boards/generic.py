"""A home-built robot on a Pico or an ESP32: all of it comes from the pin map."""

from lexfirmware.boards.mapped import Mapped
from lexfirmware.pins import Pins
from lexfirmware.wire import FULL_EFFORT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# An effort is the signed share of a motor's full power, in thousandths: from -1000 to 1000.
# A pin map says what is wired to each pin. `pins` hands out each of the board's pins once.

FULL_DUTY = 65535


class Motor:
    """One motor's driver, wired as its pin map's table `spec` says.

    It has two PWM inputs, or one PWM input and one or two direction inputs.
    """

    def __init__(self, spec: "dict[str, Any]", pins: Pins) -> None:
        self._sign = -1 if spec["reverse"] else 1
        if spec["pwm"] is None:
            self._speeds = [pins.pwm(spec["forward"]), pins.pwm(spec["backward"])]
            self._directions = []
        else:
            self._speeds = [pins.pwm(spec["pwm"])]
            self._directions = [
                (pins.output(spec[key]), key == "forward")  # With its level when going forward.
                for key in ("forward", "backward", "direction")
                if spec[key] is not None
            ]

    def drive(self, effort: int) -> None:
        """Set the direction and the PWM duty for an `effort` from -1000 to 1000."""
        forward = effort * self._sign >= 0
        for pin, level in self._directions:
            pin.value(level == forward)
        duty = abs(effort) * FULL_DUTY // FULL_EFFORT
        if self._directions or not effort:
            for speed in self._speeds:
                speed.duty_u16(duty)
        else:
            # Slow decay: between pulses both inputs are high, so the motor's current flows on.
            # With both low it would die away, and a small effort would not turn the wheel.
            self._speeds[0].duty_u16(FULL_DUTY if forward else FULL_DUTY - duty)
            self._speeds[1].duty_u16(FULL_DUTY - duty if forward else FULL_DUTY)


class Generic(Mapped):
    """A board whose motors and sensors are all in `configuration`, the checked pin map."""

    def __init__(self, configuration: "dict[str, Any]") -> None:
        pins, motors = Pins(), configuration["motors"]
        # Motors first, so that they are held still whatever fails later.
        self._motors = [Motor(motors[side], pins) for side in ("left", "right")] if motors else []
        super().__init__(configuration, pins, [])

    def drive(self, left: int, right: int) -> None:
        """Set the motors' efforts, in thousandths of full, if it has motors."""
        if self._motors:
            self._motors[0].drive(left)
            self._motors[1].drive(right)
