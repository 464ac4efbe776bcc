"""What the main loop needs of a robot, real or simulated."""

# An effort is the signed share of a motor's full power, in thousandths: from -1000 to 1000.
# A channel's `kind` is a key of KINDS, which gives its unit and scale.

ANALOG_FULL = 65535


class Channel:
    """One number in every sample. Its raw integer times `scale` is a value in `unit`.

    `mount` is where the sensor sits and looks: metres ahead of the axle's middle, metres to the
    left, and radians counter-clockwise from ahead. `reach` is a range sensor's limit in metres.
    """

    def __init__(
        self,
        name: str,
        kind: str,
        mount: "tuple[float, float, float] | None" = None,
        reach: "float | None" = None,
    ) -> None:
        self.name = name
        self.kind = kind
        self.unit, self.scale = KINDS[kind]
        self.mount = mount
        self.reach = reach


KINDS = {
    "light": ("1", 1 / ANALOG_FULL),  # More is brighter.
    "infrared": ("1", 1 / ANALOG_FULL),  # More is brighter.
    "reflectance": ("1", 1 / ANALOG_FULL),  # Of the floor or a bumper. More is darker.
    "analog": ("1", 1 / ANALOG_FULL),
    "range": ("m", 0.001),
    "encoder": ("count", 1.0),  # Rises as the wheel rolls forward.
    "motor": ("1", 0.001),  # The effort in force. The main loop adds this pair itself.
}


def pair(name: str, kind: str, mount: "tuple[float, float, float] | None" = None) -> list[Channel]:
    """Return two channels of a `kind`: NAME_left at `mount`, NAME_right at its mirror image."""
    mirrored = (mount[0], -mount[1], -mount[2]) if mount else None
    return [Channel(name + "_left", kind, mount), Channel(name + "_right", kind, mirrored)]


class Wheels:
    """The wheels' `diameter` and the `track` between them, in metres.

    `counts_per_turn` is an encoder's, and `top_speed` is rough metres a second at full effort.
    """

    def __init__(
        self, diameter: float, track: float, counts_per_turn: "float | None", top_speed: float
    ) -> None:
        self.diameter = diameter
        self.track = track
        self.counts_per_turn = counts_per_turn
        self.top_speed = top_speed


class Lidar:
    """A spinning lidar. The board passes its bytes on unread: parsing would take the whole chip.

    `facts` are for the host: `model`, `mount` and `reach` as for a channel, `upside_down`, and
    `nearest`, the metres within which it sees only the robot itself.
    """

    def __init__(self, facts: "dict[str, object]") -> None:
        self.facts = facts

    def start(self) -> None:
        """Make it scan, and forget the bytes that it has sent so far."""
        raise NotImplementedError

    def stop(self) -> None:
        """Stop it scanning, if it can be stopped."""

    def waiting(self) -> int:
        """Return how many of the lidar's bytes have arrived and are not yet read."""
        raise NotImplementedError

    def read_into(self, chunk: bytearray) -> None:
        """Fill `chunk`. That many bytes must be waiting."""
        raise NotImplementedError


class Board:
    """A robot's sensors and motors. No method may wait for long: the loop has one thread."""

    holds_speed = False  # Whether it keeps each wheel at its effort's share of the top speed.

    def __init__(
        self,
        name: str,
        channels: list[Channel],
        wheels: "Wheels | None" = None,
        has_motors: bool = False,
        has_beacon: bool = False,
        lidar: "Lidar | None" = None,
    ) -> None:
        self.name = name
        self.channels = channels
        self.wheels = wheels
        self.has_motors = has_motors
        self.has_beacon = has_beacon
        self.lidar = lidar

    def read(self, values: list[int]) -> None:
        """Set `values[i]` for each channel i: a raw integer, `wire.MISSING` or `wire.NO_ECHO`."""
        raise NotImplementedError

    def tend(self) -> "int | None":
        """Do what is due between samples, such as pinging sonars.

        Returns the microseconds until it should be called again, or None if there is no such work.
        """
        return None

    def drive(self, left: int, right: int) -> None:
        """Set the `left` and `right` motors' efforts, from -1000 to 1000. Positive is forward."""

    def motors_powered(self) -> bool:
        """Return whether the motors have power. A board that cannot tell says that they do."""
        return True

    def beacon(self, on: bool) -> None:
        """Switch the infrared beacon."""
