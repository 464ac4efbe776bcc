"""The firmware's board, with a simulated body in place of pins.

A `Channel` is one number in the firmware's samples, and a `Sensor` is its counterpart in the
simulator. Each has a kind, a reach in metres, and a mount: metres ahead, metres to the left, and
radians to the left of ahead. The `body` is the simulated chassis, with the true pose. The `world`
is the building or arena around it, which gives the sensors' exact values. `settings` holds the
noise and faults, and `random` draws them.

An *effort* is the signed share of a motor's full power. The firmware gives it in thousandths, from
-1000 to 1000, and positive for forward.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lexbridge.virtual.settings import VirtualSettings
from lexbridge.virtual.sonars import VirtualSonars, digitiser
from lexcore.sim.bodies import BODIES, SensorType, spread
from lexcore.sim.body import Body, Sensor, World
from lexcore.sim.building import Building
from lexfirmware import wire
from lexfirmware.board import Board, Channel, Wheels, pair
from lexfirmware.stock import STOCK


class Kit(NamedTuple):
    """What a robot carries. Encoders, if it has them, come first."""

    name: str
    channels: list[Channel]
    wheels: Wheels
    has_beacon: bool = False
    cone: float = 0.0
    """The width, in radians, of the cone within which a range sensor reads the least range."""
    lost: float = 0.0
    """The share of its pings that get no echo."""
    has_sonars: bool = False
    """Whether its range sensors work by sound, so that real walls are mirrors to them."""
    has_lidar: bool = False


def _range_pair(name: str, angle: float) -> list[Channel]:
    """Return range channels NAME_left and NAME_right, looking `angle` radians to either side."""
    channels = pair(name, "range", (0.08 * math.cos(angle), 0.08 * math.sin(angle), angle))
    for channel in channels:
        channel.reach = 4.0
    return channels


FULL = Kit(
    "full",
    [
        *pair("encoder", "encoder"),
        Channel("range_front", "range", (0.08, 0.0, 0.0), reach=4.0),
        *_range_pair("range_diagonal", math.pi / 4),
        *_range_pair("range_side", math.pi / 2),
        *pair("light", "light", (0.08, 0.02, math.radians(15))),
        *pair("infrared", "infrared", (0.08, 0.02, math.radians(15))),
    ],
    Wheels(diameter=0.065, track=0.15, counts_per_turn=1200, top_speed=0.6),
    has_beacon=True,
)


def _with_sonars(name: str, sonars: SensorType) -> Kit:
    """Return a kit with encoders, and a sonar on the robot's rim for each angle of `sonars`.

    `sonars` describes a make of sensor: its `angles` and `cone` in radians, its `reach` in metres,
    and the share of echoes `lost`. `name` is the kit's.
    """
    channels = pair("encoder", "encoder")
    for number, angle in enumerate(sonars.angles.tolist(), 1):
        mount = (0.08 * math.cos(angle), 0.08 * math.sin(angle), angle)
        channels.append(Channel(f"sonar_{number}", "range", mount, reach=sonars.reach))
    return Kit(name, channels, FULL.wheels, cone=sonars.cone, lost=sonars.lost, has_sonars=True)


KITS = {"full": FULL} | {name: Kit(name, *parts, has_sonars=True) for name, parts in STOCK.items()}
KITS |= {name: _with_sonars(name, sensor) for name, sensor in BODIES.items() if sensor.cone}
KITS["lidar"] = Kit("lidar", pair("encoder", "encoder"), FULL.wheels, has_lidar=True)


class VirtualBoard(Board):
    """A board whose motors drive a simulated `body`, and whose `kit` senses the `world`.

    `random` decides the sensors' noise, and `seconds` is the robot's clock.
    """

    def __init__(
        self,
        kit: Kit,
        body: Body,
        world: World,
        settings: VirtualSettings,
        random: np.random.Generator,
        seconds: Callable[[], float],
    ) -> None:
        super().__init__(f"virtual {kit.name}", kit.channels, kit.wheels, True, kit.has_beacon)
        self._body = body
        sensing = [channel for channel in kit.channels if channel.kind != "encoder"]
        self._encoders = len(kit.channels) - len(sensing)
        self._counts_per_metre = (kit.wheels.counts_per_turn or 0) / (math.pi * kit.wheels.diameter)
        sensors = [_sensor(channel) for channel in sensing]
        walls_reflect_sound = kit.has_sonars and settings.level("sonar_angle") < 90
        ranging = {n: each for n, each in enumerate(kit.channels) if each.kind == "range"}
        self._sonars = None
        if walls_reflect_sound and ranging and isinstance(world, Building):
            self._sonars = VirtualSonars(
                ranging, kit.lost, body, world, settings, random.spawn(1)[0], seconds
            )
        if (kit.cone or kit.lost) and not self._sonars:
            self._sense = _with_cones(kit, body, world, sensors, random.spawn(1)[0])
        else:
            self._sense = world.senses(body, sensors)
        self._digitiser = digitiser(sensing, settings.noise, random)

    def read(self, values: list[int]) -> None:
        """Set `values` to each channel's raw integer, with noise, from where the body is now."""
        if self._encoders:
            self._body.count(values, self._counts_per_metre)
        self._digitiser.fill(values, self._encoders, self._sense())
        if self._sonars:
            self._sonars.read(values)

    def drive(self, left: int, right: int) -> None:
        """Set the efforts of the `left` and `right` motors, each from -1000 to 1000."""
        self._body.drive(left / wire.FULL_EFFORT, right / wire.FULL_EFFORT)

    def beacon(self, on: bool) -> None:
        """Switch the body's infrared beacon on or off."""
        self._body.beacon = on


def _with_cones(
    kit: Kit, body: Body, world: World, sensors: list[Sensor], random: np.random.Generator
) -> Callable[[], list[float]]:
    """Return a function that reads the `sensors`, with a cone of rays for each range sensor.

    A range is the least of its rays, and is lost with the probability `kit.lost`.
    """
    rays: list[Sensor] = []
    starts = []
    for sensor in sensors:
        x, y, angle = sensor.mount
        starts.append(len(rays))
        offsets = spread(kit.cone if sensor.kind == "range" else 0.0)
        rays += [sensor._replace(mount=(x, y, angle + offset)) for offset in offsets]
    sense = world.senses(body, rays)
    lost = np.array([kit.lost if sensor.kind == "range" else 0.0 for sensor in sensors])

    def ping() -> list[float]:
        """Return one exact value for each sensor. A lost echo is infinity."""
        readings = np.minimum.reduceat(sense(), starts)
        readings[random.random(len(lost)) < lost] = math.inf
        return list(readings.tolist())

    return ping


def _sensor(channel: Channel) -> Sensor:
    """Return the simulator's sensor for one of the firmware's channels.

    Stock robots give no mounts for their bumpers and floor sensors, so they get one here.
    """
    stem, _, place = channel.name.rpartition("_")
    # Steps to the left of the middle. A row of five line sensors is numbered from the left.
    side = 3 - int(place) if place.isdigit() else {"left": 1, "right": -1}.get(place, 0)
    if stem == "bump":
        return Sensor("bump", (0.035, 0.035 * side, 0.0), 0.0)
    kind = "floor" if channel.kind == "reflectance" else channel.kind
    return Sensor(kind, channel.mount or (0.05, 0.015 * side, 0.0), channel.reach or 4.0)
