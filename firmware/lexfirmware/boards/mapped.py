"""The part of any board that a pin map describes: sensors, a beacon and the wheels' geometry."""

from machine import Pin, SoftI2C

from lexfirmware import sensors
from lexfirmware.board import Board, Channel, Wheels
from lexfirmware.lidar import UartLidar
from lexfirmware.pins import ESP32, Pins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A pin map says what is wired to each pin. `pins` hands out each of the board's pins once.

I2C_WAIT_US = 1000  # For a clock line that is stuck low. The default would hold up the loop.


class Mapped(Board):
    """A board with the parts in `configuration`, the JSON of a checked pin map.

    The `built_in` channels come first, and are a subclass's to read.
    """

    def __init__(
        self, configuration: "dict[str, Any]", pins: Pins, built_in: list[Channel]
    ) -> None:
        wheels, beacon, bus = (configuration[key] for key in ("wheels", "beacon", "ads1015"))
        self._beacon = None if beacon is None else pins.output(beacon)
        if bus:
            self._bus = SoftI2C(pins.claim(bus["scl"]), pins.claim(bus["sda"]), timeout=I2C_WAIT_US)
            self._address = bus["address"]
        specs = configuration["sensors"]
        self._first = len(built_in)
        self._sonars: list[sensors.Sonar] = []  # The one that pinged longest ago comes first.
        self._sensors = [self._sensor(spec, pins) for spec in specs]
        added = [Channel(s["name"], s["kind"], s["mount"], s.get("reach")) for s in specs]
        super().__init__(
            configuration["board"],
            built_in + added,
            Wheels(**wheels) if wheels else None,
            has_motors=bool(built_in or configuration["motors"]),
            has_beacon=beacon is not None,
            lidar=UartLidar(configuration["lidar"], pins) if configuration["lidar"] else None,
        )

    def read(self, values: list[int]) -> None:
        """Put each pin-mapped sensor's raw integer in `values`, after the built-in channels.

        A sonar gives its latest range in millimetres, or `wire.NO_ECHO`. An encoder gives its net
        count of edges, and an analog sensor 0 to 65535. A failed reading is `wire.MISSING`.
        """
        column = self._first
        for sensor in self._sensors:
            values[column] = sensor.read()
            column += 1

    def tend(self) -> "int | None":
        """Ping the sonars that are due, and return the microseconds until the next is, if any.

        An ESP32 waits for the echo, so it pings just one.
        """
        sonars, period = self._sonars, sensors.Sonar.PERIOD_MS
        if not sonars:
            return None
        for _ in range(1 if ESP32 else len(sonars)):
            if sonars[0].age_ms() >= period:
                sonars[0].ping(wait=ESP32)
                sonars.append(sonars.pop(0))
        return 1000 * max(period - sonars[0].age_ms(), 0)

    def beacon(self, on: bool) -> None:
        """Switch the infrared beacon, if there is one."""
        if self._beacon is not None:
            self._beacon.value(on)

    def _sensor(self, spec: "dict[str, Any]", pins: Pins) -> sensors.SensorDriver:
        """Claim the pins in one sensor's table `spec`, and return that sensor's driver."""
        if spec["kind"] == "range":
            echo = pins.input(spec["echo"], Pin.PULL_DOWN)
            self._sonars.append(sensors.Sonar(pins.output(spec["trigger"]), echo, spec["reach"]))
            return self._sonars[-1]
        if spec["kind"] == "encoder":
            a, b = pins.input(spec["a"], Pin.PULL_UP), pins.input(spec["b"], Pin.PULL_UP)
            if ESP32:
                return sensors.CounterEncoder(int(spec["name"] == "encoder_right"), a, b)
            return sensors.InterruptEncoder(a, b)
        sensor = (
            sensors.Converter(self._bus, self._address, spec["input"])
            if spec["pin"] is None
            else sensors.Analog(pins.claim(spec["pin"]))
        )
        return sensors.Inverted(sensor) if spec["invert"] else sensor
