"""Pin maps: a TOML file says what is wired where, and reaches the board as checked JSON."""

import math
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import pydantic
from pydantic import AfterValidator, Field, PlainValidator, ValidationError, model_validator

from lexbridge.description import NAME, first_fault
from lexbridge.lidars.registry import MODELS
from lexcore.errors import LexcoreError
from lexcore.io.text import read_text
from lexcore.settings import unknown
from lexfirmware.stock import STOCK
from lexfirmware.wire import MAX_CHANNELS

BOARDS = ("generic", *STOCK)
MAX_BYTES = 1 << 16
MAX_SONARS = 6  # An ESP32 waits for each in turn.
ENCODERS = {"encoder_left", "encoder_right"}


def _checked_pin(value: object) -> int | str:
    """Return `value` if it is a GPIO number or a pin's name, and raise `ValueError` otherwise."""
    if isinstance(value, str) and value.isascii() and value.isidentifier() and len(value) <= 32:
        return value
    if type(value) is int and 0 <= value <= 99:
        return value
    raise ValueError(f'a pin is a GPIO number, as in 26, or a name, as in "GP26"; not {value!r}')


def _checked_name(name: str) -> str:
    """Return `name` if a channel may have it, and raise `ValueError` otherwise."""
    if not re.fullmatch(NAME, name):
        raise ValueError("a name has up to 32 small letters, digits and _, a letter first")
    return name


def _lidar_model(text: str) -> str:
    """Return the standard name of a lidar's model, however it is spelled: "RPLIDAR A1" will do.

    A model that is unknown, or that cannot be wired to a board, is refused.
    """
    name = text.strip().lower().replace(" ", "-").replace("_", "-")
    wired = [known for known, model in MODELS.items() if model.baud]
    if name not in wired:
        raise unknown("lidar", text, wired)
    return name


Pin = Annotated[int | str, PlainValidator(_checked_pin)]


def _metres(low: float, high: float) -> AfterValidator:
    """Return a validator for a length from `low` to `high` metres, whose error names the unit."""

    def check(value: float) -> float:
        """Return the length `value`, in metres, or raise `ValueError` if it is out of range."""
        if not low <= value <= high:
            raise ValueError(f"{value:g} is not between {low:g} and {high:g}; the unit is metres")
        return value

    return AfterValidator(check)


class Table(pydantic.BaseModel):
    """A TOML table of a pin map, with strict types and no unknown keys."""

    model_config = pydantic.ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, table: object) -> object:
        """Refuse anything but a table, and any key that is not one of this class's fields."""
        if not isinstance(table, dict):
            raise ValueError(f"expected a table of {', '.join(cls.model_fields)}")
        for key in table.keys() - cls.model_fields.keys():
            raise unknown("key", key, cls.model_fields)
        return table

    @property
    def pins(self) -> list[int | str]:
        """The pins that this table itself uses."""
        keys: tuple[str, ...] = ("pin", "trigger", "echo", "a", "b", "sda", "scl", "pwm")
        keys += ("direction", "forward", "backward", "beacon", "rx", "tx", "motor")
        values = (getattr(self, key, None) for key in keys)
        return [value for value in values if value is not None]


class Mounted(Table):
    """A sensor `x` metres ahead and `y` to the left, looking `degrees` counter-clockwise."""

    x: Annotated[float, _metres(-1, 1)] = 0.0
    y: Annotated[float, _metres(-1, 1)] = 0.0
    degrees: Annotated[float, Field(ge=-360, le=360)] | None = None

    @model_validator(mode="after")
    def _has_direction(self) -> Self:
        """Refuse a position that is given without a direction."""
        if self.degrees is None and self.model_fields_set & {"x", "y"}:
            raise ValueError("x and y need degrees, the direction in which the sensor looks")
        return self

    def for_board(self) -> dict[str, Any]:
        """Return the table as the firmware reads it, with any `mount` as x, y and radians."""
        mount = None if self.degrees is None else (self.x, self.y, math.radians(self.degrees))
        return self.model_dump(exclude={"x", "y", "degrees"}) | {"mount": mount}


class AnalogSpec(Mounted):
    """An analog sensor, on a `pin` of the board or on an `input` of an ADS1015 converter."""

    kind: Literal["light", "infrared", "reflectance", "analog"]
    pin: Pin | None = None
    input: Annotated[int, Field(ge=0, le=3)] | None = None
    invert: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        """Refuse a sensor that has both a pin and a converter's input, or neither."""
        if (self.pin is None) == (self.input is None):
            raise ValueError("give either a pin, or an input of the [ads1015]")
        return self


class RangeSpec(Mounted):
    """An HC-SR04 sonar, which measures up to `reach` metres."""

    kind: Literal["range"]
    trigger: Pin
    echo: Pin
    degrees: Annotated[float, Field(ge=-360, le=360)]
    reach: Annotated[float, _metres(0.1, 6)] = 4.0


class EncoderSpec(Table):
    """A wheel's quadrature encoder, with its two phases on the pins `a` and `b`."""

    kind: Literal["encoder"]
    a: Pin
    b: Pin

    def for_board(self) -> dict[str, Any]:
        """Return the table as the firmware reads it. An encoder has no mount."""
        return self.model_dump() | {"mount": None}


class LidarSpec(Mounted):
    """A spinning lidar on a serial line. Within `nearest` metres it sees only the robot."""

    model: Annotated[str, AfterValidator(_lidar_model)]
    rx: Pin
    # Without a tx, MicroPython takes a default pin and holds it high, though a motor may be on it.
    tx: Pin
    motor: Pin | None = None
    degrees: Annotated[float, Field(ge=-360, le=360)]
    upside_down: bool = False
    nearest: Annotated[float, _metres(0, 1)] = 0.05

    def for_board(self) -> dict[str, Any]:
        """Return the wiring and commands for the board, and the `facts` that it tells the host."""
        model = MODELS[self.model]
        given = super().for_board()
        facts = {key: given[key] for key in ("model", "mount", "upside_down", "nearest")}
        return {
            "facts": facts | {"reach": model.reach},
            "rx": self.rx,
            "tx": self.tx,
            "motor": self.motor,
            "baud": model.baud,
            "start": list(model.start),
            "stop": list(model.stop),
        }


class MotorSpec(Table):
    """The pins of one motor's driver. `reverse` swaps the directions."""

    pwm: Pin | None = None
    direction: Pin | None = None
    forward: Pin | None = None
    backward: Pin | None = None
    reverse: bool = False

    @model_validator(mode="after")
    def _is_a_known_wiring(self) -> Self:
        """Refuse any set of pins but the three ways in which motor drivers are wired."""
        wirings = ({"forward", "backward"}, {"pwm", "direction"}, {"pwm", "forward", "backward"})
        if self.model_fields_set - {"reverse"} not in wirings:
            raise ValueError("give forward and backward, with or without pwm; or pwm and direction")
        return self


class MotorsSpec(Table):
    """The drivers of the two wheels' motors."""

    left: MotorSpec
    right: MotorSpec


class WheelSpec(Table):
    """The wheels' `diameter` and the `track` between them, in metres.

    `counts_per_turn` is an encoder's counts in one turn of its wheel, and `top_speed` is metres a
    second at the motors' full power.
    """

    diameter: Annotated[float, _metres(0.005, 1)]
    track: Annotated[float, _metres(0.01, 2)]
    counts_per_turn: Annotated[float, Field(ge=1, le=1e6)] | None = None
    top_speed: Annotated[float, Field(ge=0.01, le=10)] = 0.5


class ConverterSpec(Table):
    """An ADS1015 analog-to-digital converter, with its I2C pins and address."""

    sda: Pin
    scl: Pin
    address: Annotated[int, Field(ge=0x48, le=0x4B)] = 0x48


SensorSpec = AnalogSpec | RangeSpec | EncoderSpec
KINDS: dict[str, type[SensorSpec]] = {
    kind: model
    for model in get_args(SensorSpec)
    for kind in get_args(model.model_fields["kind"].annotation)
}


def _checked_sensor(table: object) -> SensorSpec:
    """Check one sensor's table, and return it as the class that its `kind` selects."""
    if not isinstance(table, dict):
        raise ValueError('expected a table, as in { kind = "light", pin = 26 }')
    if "kind" not in table:
        raise ValueError(f"a sensor needs a kind: {', '.join(KINDS)}")
    if str(table["kind"]) not in KINDS:
        raise unknown("kind", table["kind"], KINDS)
    return KINDS[table["kind"]].model_validate(table)


class PinMap(Table):
    """A whole pin map, with its sensors by the names of their channels."""

    sensors: dict[
        Annotated[str, AfterValidator(_checked_name)],
        Annotated[SensorSpec, PlainValidator(_checked_sensor)],
    ] = {}
    motors: MotorsSpec | None = None
    wheels: WheelSpec | None = None
    ads1015: ConverterSpec | None = None
    lidar: LidarSpec | None = None
    beacon: Pin | None = None

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        """Refuse a pin that is used twice, too many sonars, and parts that lack what they need."""
        motors = (self.motors.left, self.motors.right) if self.motors else ()
        extras = [part for part in (self.ads1015, self.lidar) if part]
        parts = (self, *self.sensors.values(), *motors, *extras)
        analog = [sensor for sensor in self.sensors.values() if isinstance(sensor, AnalogSpec)]
        inputs = [sensor.input for sensor in analog if sensor.pin is None]
        pins = [pin for part in parts for pin in part.pins]
        for what, used in (("pin", pins), ("input", inputs)):
            for name, uses in Counter(used).items():
                if uses > 1:
                    raise ValueError(f"{what} {name} is used {uses} times")
        if inputs and not self.ads1015:
            raise ValueError("a sensor with an input needs an [ads1015] table, with sda and scl")
        if sum(sensor.kind == "range" for sensor in self.sensors.values()) > MAX_SONARS:
            raise ValueError(f"a pin map can have {MAX_SONARS} range sensors at most")
        encoders = {name for name, sensor in self.sensors.items() if sensor.kind == "encoder"}
        if encoders != ENCODERS & self.sensors.keys() or len(encoders) == 1:
            raise ValueError("encoders come as a pair, named encoder_left and encoder_right")
        if encoders and not (self.wheels and self.wheels.counts_per_turn):
            raise ValueError("encoders need [wheels] with diameter, track and counts_per_turn")
        return self


def configuration(board: str, path: Path | None = None) -> dict[str, Any]:
    """Return the configuration that the firmware reads, for a "generic" or stock `board`.

    The pin map at `path`, if there is one, is checked and added to what the board has built in.

    The result has the pin map's tables as plain values, with the `sensors` as a list in the order
    in which they are read. Besides a faulty pin map, it refuses a generic board without one or
    without sensors, channels or motors that the board has already, and too many channels.
    """
    if board not in BOARDS:
        raise unknown("board", board, BOARDS)
    if path is None and board == "generic":
        raise LexcoreError("a generic board needs a pin map: give --pins FILE.toml")
    tables = _read(path) if path else {}
    built_in, wheels = STOCK.get(board, ([], None))
    changes = tables.get("wheels", {})
    if wheels and isinstance(changes, dict):
        tables["wheels"] = vars(wheels) | changes
    try:
        pin_map = PinMap.model_validate(tables)
    except ValidationError as error:
        raise LexcoreError(f"{path}: {first_fault(error)}") from None

    taken = {channel.name for channel in built_in} | {"motor_left", "motor_right"}
    clashes = sorted(taken & pin_map.sensors.keys())
    if clashes:
        raise LexcoreError(f"{path}: the board has its own channel {clashes[0]}; rename yours")
    if built_in and pin_map.motors:
        raise LexcoreError(f"{path}: the {board} has its own motors; remove [motors]")
    if not built_in and not pin_map.sensors:
        raise LexcoreError(f"{path} has no [sensors]; a robot needs one at least, or its encoders")
    if len(taken) + len(pin_map.sensors) > MAX_CHANNELS:
        raise LexcoreError(f"{path}: a robot can have {MAX_CHANNELS} channels at most")

    # A pair's sides are read one straight after the other, and slow sensors last.
    names = sorted(
        pin_map.sensors,
        key=lambda name: (pin_map.sensors[name].kind == "range", _stem(name), name),
    )
    sensors = [{"name": name} | pin_map.sensors[name].for_board() for name in names]
    lidar = pin_map.lidar.for_board() if pin_map.lidar else None
    parts = pin_map.model_dump(exclude={"sensors", "lidar"})
    return parts | {"board": board, "sensors": sensors, "lidar": lidar}


def _stem(name: str) -> str:
    """Return a channel's name without its "_left" or "_right"."""
    return name.removesuffix("_left").removesuffix("_right")


def _read(path: Path) -> dict[str, Any]:
    """Read a pin map's TOML file into dictionaries, which are not yet checked."""
    text = read_text(path, MAX_BYTES, "a pin map")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise LexcoreError(f"{path} is not valid TOML: {error}") from None
