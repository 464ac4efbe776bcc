"""The sensors that a pin map can name. Each `read` gives a raw value for one channel."""

import time

import machine
from machine import Pin

from lexfirmware.board import ANALOG_FULL
from lexfirmware.pins import ESP32
from lexfirmware.wire import MISSING, NO_ECHO

EDGES = Pin.IRQ_RISING | Pin.IRQ_FALLING
_NO_PULSE, _ENDLESS_PULSE = -2, -1  # As from machine.time_pulse_us.


class SensorDriver:
    """The source of one channel's values."""

    def read(self) -> int:
        """Return the sensor's raw integer, or MISSING or NO_ECHO."""
        raise NotImplementedError


class Analog(SensorDriver):
    """A voltage on one of the board's own analog pins."""

    def __init__(self, pin: Pin) -> None:
        self._adc = machine.ADC(pin)
        if ESP32:
            self._adc.atten(machine.ADC.ATTN_11DB)  # Or it saturates at one volt.

    def read(self) -> int:
        """Return the voltage, from 0 to ANALOG_FULL."""
        return self._adc.read_u16()


class Converter(SensorDriver):
    """The input `number`, 0 to 3, of an ADS1015 or ADS1115 converter at an I2C `address`."""

    _RESULT, _CONFIGURATION = 0, 1

    def __init__(self, bus: machine.SoftI2C, address: int, number: int) -> None:
        self._bus = bus
        self._address = address
        # Convert once, against ground, over 4.096 V, at the highest rate, with no comparator.
        self._request = bytes([0xC3 | number << 4, 0xE3])
        self._word = bytearray(2)
        if self.read() == MISSING:
            raise OSError("no ADS1015 answers at address " + hex(address) + ": check its wires")

    def read(self) -> int:
        """Convert once, and return 0 to ANALOG_FULL for 0 to 3.3 V, or MISSING on a failure."""
        bus, word = self._bus, self._word
        try:
            bus.writeto_mem(self._address, self._CONFIGURATION, self._request)
            for _ in range(30):
                bus.readfrom_mem_into(self._address, self._CONFIGURATION, word)
                if word[0] & 0x80:
                    bus.readfrom_mem_into(self._address, self._RESULT, word)
                    steps = word[0] << 8 | word[1] if word[0] < 0x80 else 0
                    return min(steps * 2542 >> 10, ANALOG_FULL)  # Full at 3.3 V, as a pin is.
        except OSError:
            pass  # A loose wire costs a reading, not the recording.
        return MISSING


class Inverted(SensorDriver):
    """An analog sensor whose voltage falls as what it measures rises."""

    def __init__(self, sensor: SensorDriver) -> None:
        self._sensor = sensor

    def read(self) -> int:
        """Return ANALOG_FULL less the sensor's value, or MISSING."""
        value = self._sensor.read()
        return value if value == MISSING else ANALOG_FULL - value


class InterruptEncoder(SensorDriver):
    """A quadrature encoder. Interrupts count every edge of both phases, upward when a leads b."""

    _STEPS = (0, -1, 1, 0, 1, 0, 0, -1, -1, 0, 0, 1, 0, 1, -1, 0)  # By old and new levels.

    def __init__(self, a: Pin, b: Pin) -> None:
        self._a, self._b = a, b
        self._levels = a.value() << 1 | b.value()
        self._count = 0
        a.irq(self._edge, EDGES, hard=True)
        b.irq(self._edge, EDGES, hard=True)

    def _edge(self, _: Pin) -> None:
        """Count one step up or down. This interrupt is called when either pin changes."""
        levels = self._a.value() << 1 | self._b.value()
        self._count += self._STEPS[self._levels << 2 | levels]
        self._levels = levels

    def read(self) -> int:
        """Return the net count of edges since the start."""
        return self._count


class CounterEncoder(SensorDriver):
    """A quadrature encoder on an ESP32's pulse counter `unit`, as its interrupts come too late."""

    def __init__(self, unit: int, a: Pin, b: Pin) -> None:
        if not hasattr(machine, "Encoder"):
            raise OSError("encoders on an ESP32 need a newer MicroPython, with machine.Encoder")
        self._encoder = machine.Encoder(unit, a, b, phases=4)

    def read(self) -> int:
        """Return the net count of edges since the start."""
        return int(self._encoder.value())


class Sonar(SensorDriver):
    """An HC-SR04 that measures up to `reach` metres. Between pings it repeats its reading.

    An echo takes up to 25 ms. Interrupts time it while the loop goes on, except on an ESP32, where
    they would come late, and when the last ping is too old to be of use.
    """

    PERIOD_MS = 100 if ESP32 else 60
    STALE_MS = 250
    LOCKED_MS = 300  # With no echo, the line stays high for up to 200 ms. Some clones then hang.

    def __init__(self, trigger: Pin, echo: Pin, reach: float) -> None:
        self._trigger, self._echo = trigger, echo
        self._longest_us = int(reach * 5831)  # There and back at 343 m/s.
        self._pinged = time.ticks_add(time.ticks_ms(), -self.LOCKED_MS)
        self._listening_ms = 0  # For which pings have had to be left out, as the line was high.
        self._rose = time.ticks_us()
        self._pulse_us = _NO_PULSE
        self._answered = False
        if not ESP32:
            echo.irq(self._edge, EDGES, hard=True)

    def _edge(self, echo: Pin) -> None:
        """Time the echo's pulse in microseconds. This interrupt is called at both its edges."""
        now = time.ticks_us()
        if echo.value():
            self._rose = now
        else:
            self._pulse_us = time.ticks_diff(now, self._rose)
            self._answered = True

    def age_ms(self) -> int:
        """Return the milliseconds since the latest ping."""
        age = time.ticks_diff(time.ticks_ms(), self._pinged)
        return age if age >= 0 else self.LOCKED_MS  # It has rested until the ticks wrapped.

    def read(self) -> int:
        """Return the range in millimetres, NO_ECHO, or MISSING.

        A stale reading is renewed first.
        """
        if self.age_ms() >= self.STALE_MS:
            self.ping(wait=True)
        pulse = self._pulse_us
        if pulse == _NO_PULSE:
            return MISSING
        return pulse * 343 // 2000 if 0 <= pulse <= self._longest_us else NO_ECHO

    def ping(self, wait: bool) -> None:
        """Send a ping, unless it still listens for the last. With `wait`, time the echo here."""
        age, self._pinged = self.age_ms(), time.ticks_ms()
        if self._echo.value():  # Still listening for the last one.
            self._listening_ms = min(self._listening_ms + age, self.LOCKED_MS)
            self._pulse_us = _ENDLESS_PULSE if self._listening_ms < self.LOCKED_MS else _NO_PULSE
            return
        self._listening_ms = 0
        if not self._answered:
            self._pulse_us = _NO_PULSE
        self._answered = False
        self._trigger.value(1)
        time.sleep_us(10)
        self._trigger.value(0)
        if wait:
            self._pulse_us = machine.time_pulse_us(self._echo, 1, self._longest_us)
            self._answered = self._pulse_us != _NO_PULSE
