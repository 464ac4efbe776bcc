"""What a robot says about itself, checked before anything relies on it."""

import json
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from lexbridge.lidars.registry import MODELS
from lexcore.errors import LexcoreError
from lexcore.io.robot import pairs_among
from lexfirmware import wire

NAME = r"^[a-z][a-z0-9_]{0,31}$"
Name = Annotated[str, Field(pattern=NAME)]
Positive = Annotated[float, Field(gt=0)]


class Model(BaseModel):
    """A frozen record that refuses unknown keys, infinity and NaN."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Channel(Model):
    """One number in every sample. Its raw integer times `scale` is a value in `unit`.

    `mount` is the sensor's pose on the robot: metres ahead, metres to the left, and radians
    counter-clockwise from ahead. `reach` is a range sensor's limit in metres.
    """

    name: Name
    kind: Name
    unit: Annotated[str, Field(pattern=r"^[ -~]{1,16}$")]
    scale: Positive
    mount: tuple[float, float, float] | None
    reach: Positive | None


class WheelGeometry(Model):
    """The two driven wheels of a robot.

    `diameter` and `track`, the distance between the wheels, are in metres. `counts_per_turn` is an
    encoder's counts in one turn of its wheel. `top_speed` is metres a second at the motors' full
    power.
    """

    diameter: Positive
    track: Positive
    counts_per_turn: Positive | None
    top_speed: Positive


def _known_lidar(model: str) -> str:
    """Return the name of a lidar's model, or raise `ValueError` if there is no parser for it."""
    if model not in MODELS:
        raise ValueError(f"this lexbridge cannot read the lidar {model!r}")
    return model


class Lidar(Model):
    """A spinning lidar, whose readings count from `nearest` to `reach` metres.

    `mount` is its pose on the robot: metres ahead, metres to the left, and the radians
    counter-clockwise from ahead at which its own zero points.
    """

    model: Annotated[str, AfterValidator(_known_lidar)]
    mount: tuple[float, float, float]
    reach: Positive
    nearest: Annotated[float, Field(ge=0)]
    upside_down: bool


class Description(Model):
    """The sensors, wheels and abilities that a robot reports in the handshake."""

    protocol: int
    board: Annotated[str, Field(pattern=r"^[ -~]{1,64}$")]
    channels: Annotated[tuple[Channel, ...], Field(min_length=1, max_length=wire.MAX_CHANNELS)]
    wheels: WheelGeometry | None
    has_motors: bool
    has_beacon: bool
    lidar: Lidar | None = Field(default=None, exclude_if=lambda lidar: lidar is None)
    holds_speed: bool = Field(default=False, exclude_if=lambda holds: not holds)
    """Whether the robot controls its wheels' speeds itself. An effort, which is otherwise a signed
    share of a motor's full power from -1 to 1, is then that share of the top speed."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        """Refuse a description in which two channels have one name."""
        if len(set(self.names)) < len(self.names):
            raise ValueError("two channels have the same name")
        return self

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        """Check `payload`, the bytes of JSON that a robot has sent, and return it as a description.

        Bad JSON, another version of the protocol, or a wrong field raises a `LexcoreError`.
        """
        try:
            facts = json.loads(payload)
        except (ValueError, RecursionError):
            raise LexcoreError("the robot's description is not JSON") from None
        if isinstance(facts, dict) and facts.get("protocol") != wire.VERSION:
            raise LexcoreError(
                f"the robot speaks protocol {facts.get('protocol')!r} and this lexbridge speaks "
                f"{wire.VERSION}: run lexbridge flash again"
            )
        try:
            return cls.model_validate(facts)
        except ValidationError as error:
            raise LexcoreError(f"the robot's description is wrong: {first_fault(error)}") from None

    @property
    def names(self) -> list[str]:
        """The channels' names, in the order of a sample's columns."""
        return [channel.name for channel in self.channels]

    @property
    def pairs(self) -> dict[str, tuple[int, int]]:
        """For each NAME with the channels NAME_left and NAME_right, the columns of those two."""
        at = self.names.index
        return {stem: (at(f"{stem}_left"), at(f"{stem}_right")) for stem in pairs_among(self.names)}


def first_fault(error: ValidationError) -> str:
    """Put pydantic's first complaint into one line, such as "wheels.track: this is missing"."""
    fault = error.errors()[0]
    place = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    message = "this is missing" if fault["type"] == "missing" else fault["msg"]
    message = message.removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
