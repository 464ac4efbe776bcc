"""Hands out each pin once, so that a slip in a pin map cannot drive a motor's input."""

import sys

from machine import PWM, Pin

ESP32 = sys.platform == "esp32"
PWM_HERTZ = 100  # At 1 kHz a small motor gets too little current in each pulse to start gently.


class Pins:
    """The pins that are in use. The `reserved` ones belong to a stock robot's own parts."""

    def __init__(self, reserved: "tuple[int | str, ...]" = ()) -> None:
        # A pin may have a number and names, but the board has only one object for it.
        self._taken = [Pin(name) for name in reserved]
        self._pwms: list[PWM] = []

    def input(self, name: "int | str", pull: "int | None" = None) -> Pin:
        """Claim a pin as an input. `pull` is Pin.PULL_UP, Pin.PULL_DOWN or None."""
        pin = self.claim(name)
        pin.init(Pin.IN, pull)  # type: ignore[arg-type]  # None is no pull.
        return pin

    def output(self, name: "int | str") -> Pin:
        """Claim a pin as an output, which starts low."""
        pin = self.claim(name)
        pin.init(Pin.OUT, value=0)
        return pin

    def pwm(self, name: "int | str") -> PWM:
        """Claim a pin as a PWM output with no duty. On a Pico, n and n + 16 cannot both be one."""
        pwm = PWM(self.output(name), freq=PWM_HERTZ, duty_u16=0)
        if pwm in self._pwms:
            raise ValueError("pin " + str(name) + " shares its PWM output with another motor pin")
        self._pwms.append(pwm)
        return pwm

    def claim(self, name: "int | str") -> Pin:
        """Return the pin with this number or name. One that is unknown or taken is an error."""
        try:
            pin = Pin(name)
        except ValueError:
            raise ValueError("this board has no pin " + str(name)) from None
        if pin in self._taken:
            raise ValueError("pin " + str(name) + " is already in use")
        self._taken.append(pin)
        return pin
