"""Robots in a world, on one simulated clock. Each runs the firmware that real boards run.

`settings` chooses a robot's sensors, floor plan, noise and faults. A `Kit` lists the channels and
wheels that it carries. A `World` is the building or arena in which robots move.
"""

import math
from collections.abc import Callable

import numpy as np

from lexbridge.virtual.air import Air
from lexbridge.virtual.board import KITS, Kit, VirtualBoard
from lexbridge.virtual.lidar import VirtualLidar
from lexbridge.virtual.settings import VirtualSettings
from lexcore.errors import LexcoreError
from lexcore.sim.body import Body, World
from lexcore.sim.building import Building
from lexcore.sim.plans import load_plan
from lexcore.sim.wheels import Wheels
from lexfirmware.loop import LONGEST_WAIT_US, Firmware, SerialLine
from lexfirmware.wire import MASK

BUFFER_BYTES = 1 << 16
BANNER = b"lexcore virtual robot\r\n"
CRASH = (
    b"Traceback (most recent call last):\r\n"
    b'  File "lexbridge/virtual/robot.py", in the fault "crash"\r\n'
    b"OSError: [Errno 5] EIO\r\n"
)


class Cable(SerialLine):
    """A simulated serial line, which damages the share `damage` of the robot's bytes.

    `random` draws the damage. The firmware uses `read` and `write`, and the host `send` and
    `receive`.
    """

    def __init__(self, damage: float, random: np.random.Generator) -> None:
        self.plugged = True
        self.waiting = bytearray()
        """What the host has yet to receive."""
        self._commands = b""
        self._damage = damage
        self._random = random

    def read(self) -> bytes:
        """Return the host's commands that the firmware has not read yet."""
        commands = self._commands
        self._commands = b""
        return commands

    def write(self, data: bytes | bytearray) -> int:
        """Take as many of the firmware's bytes as there is room for, and return their count."""
        waiting = self.waiting
        size = len(data)
        if len(waiting) + size > BUFFER_BYTES:
            size = max(BUFFER_BYTES - len(waiting), 0)
            data = data[:size]
        if self.plugged:
            waiting += self._damaged(data) if self._damage else data
        return size

    def send(self, data: bytes) -> None:
        """Pass the host's commands to the firmware, if the cable is plugged in."""
        if self.plugged:
            self._commands += data

    def receive(self, size: int) -> bytes:
        """Remove and return up to `size` of the robot's bytes."""
        data = bytes(self.waiting[:size])
        del self.waiting[:size]
        return data

    def restart(self) -> None:
        """Send the banner that a board prints when it starts."""
        self.write(BANNER)

    def plug(self, plugged: bool) -> None:
        """Plug the cable in, or pull it out. Either loses the bytes that were waiting."""
        self.plugged = plugged
        self.waiting.clear()

    def _damaged(self, data: bytes | bytearray) -> bytearray:
        """Return a copy in which random bytes have a bit flipped, are dropped, or are doubled."""
        damaged = bytearray(data)
        for at in np.flatnonzero(self._random.random(len(data)) < self._damage)[::-1]:
            flipped = data[at] ^ 1 << int(self._random.integers(8))
            replacements = [[flipped], [], [data[at]] * 2]
            damaged[at : at + 1] = replacements[self._random.integers(3)]
        return damaged


class VirtualRobot:
    """The firmware, a simulated board and body, and a cable, as `Scene.add` makes them.

    `scene` is the world and clock that it shares with any other robots. `body` has the robot's true
    pose, which never goes over the cable.
    """

    def __init__(self, scene: "Scene", settings: VirtualSettings, kit: Kit) -> None:
        seed = [settings.seed, len(scene.robots)]
        # Each source of chance has its own generator.
        motors, sensors, line, wheel_errors = np.random.default_rng(seed).spawn(4)
        self.scene = scene
        self.settings = settings
        wheels = Wheels.drawn(kit.wheels.track, settings, wheel_errors)
        wheels = wheels._replace(track=wheels.track / (1 - settings.scrub))
        self.body = Body(
            scene.world, motors, wheels, settings.drift, kit.wheels.top_speed, settings.slippery
        )
        self.cable: Cable | Air = Cable(settings.damage, line)
        if settings.udp or settings.udp_loss or settings.udp_delay:
            self.cable = Air(settings.udp_loss, settings.udp_delay, line, self._seconds)
        self.board = VirtualBoard(kit, self.body, scene.world, settings, sensors, self._seconds)
        self._now_micros = round(scene.seconds * 1e6)
        self._uptime_micros = 0
        if kit.has_lidar:
            if not isinstance(scene.world, Building):
                raise LexcoreError("a virtual lidar needs a floor plan, and the arena has none")
            self.board.lidar = VirtualLidar(
                self.body, scene.world, settings, sensors, self._seconds
            )
        self._firmware: Firmware | None = Firmware(self.board, self.cable, self._ticks)
        replug = None if settings.unplug is None else settings.unplug + settings.away
        faults: list[tuple[float | None, Callable[[], None]]] = [
            (settings.unplug, lambda: self.cable.plug(False)),
            (replug, lambda: self.cable.plug(True)),
            (settings.reset, self.reset),
            (settings.crash, self.crash),
            (settings.jam, self.jam),
        ]
        due = [(when * 1e6, fault) for when, fault in faults if when is not None]
        self._faults = sorted(due, key=lambda fault: fault[0])

    def reset(self) -> None:
        """Start the board afresh: its ticks and encoders count from zero."""
        self._uptime_micros = 0
        self.body.count_afresh()
        self.cable.restart()
        self._firmware = Firmware(self.board, self.cable, self._ticks)

    def crash(self) -> None:
        """End the firmware with a traceback, as an error in a sensor's driver would."""
        if self._firmware:
            self._firmware.halt()
        self._firmware = None
        self.cable.write(CRASH)

    def jam(self) -> None:
        """Block the wheels from now on."""
        self.body.jammed = True

    def run_until(self, microseconds: int) -> None:
        """Step the firmware and the body until `microseconds` have passed since the scene began.

        Any faults that fall due meanwhile, such as a pulled cable, are set off.
        """
        while self._now_micros < microseconds:
            if self._faults and self._now_micros >= self._faults[0][0]:
                _, fault = self._faults.pop(0)
                fault()
            wait = self._firmware.step() if self._firmware else LONGEST_WAIT_US
            self.body.advance(wait / 1e6)
            self._now_micros += wait
            self._uptime_micros = (self._uptime_micros + wait) & MASK

    def _seconds(self) -> float:
        """Return the robot's time, in seconds since the scene began."""
        return self._now_micros / 1e6

    def _ticks(self) -> int:
        """Return the board's clock: microseconds since its last reset, wrapping at 2**30."""
        return self._uptime_micros


class Scene:
    """A world and its virtual robots. Time passes for all of them together.

    Parameters
    ----------
    world : World
        The building or the arena in which the robots move.

    Examples
    --------
    >>> from lexbridge.virtual.robot import Scene
    >>> from lexbridge.virtual.settings import VirtualSettings
    >>> from lexcore.sim.building import Building
    >>> from lexcore.sim.plans import load_plan
    >>> scene = Scene(Building(load_plan("office")))
    >>> robots = [scene.add(VirtualSettings(robot=name)) for name in ("full", "xrp")]
    >>> scene.run_until(0.5)
    >>> len(scene.robots), scene.seconds
    (2, 0.5)
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.robots: list[VirtualRobot] = []
        self.seconds = 0.0

    def add(self, settings: VirtualSettings, kit: Kit | None = None) -> VirtualRobot:
        """Put one more robot in the world.

        Parameters
        ----------
        settings : VirtualSettings
            The robot's sensors, noise and faults.
        kit : Kit, optional
            Takes the place of the sensors that the settings name.

        Returns
        -------
        VirtualRobot
            `Serial(robot=...)` is its port, and `body.pose` is where it truly is.
        """
        kit = kit or KITS[settings.robot]
        if not settings.encoders:
            kit = kit._replace(channels=[each for each in kit.channels if each.kind != "encoder"])
        if settings.cone is not None:
            kit = kit._replace(cone=math.radians(settings.cone))
        if settings.lost is not None:
            kit = kit._replace(lost=settings.lost)
        self.robots.append(VirtualRobot(self, settings, kit))
        return self.robots[-1]

    def run_until(self, seconds: float) -> None:
        """Let time pass. Reading from a robot's port does this too.

        Parameters
        ----------
        seconds : float
            Since the scene began.
        """
        if seconds > self.seconds:
            self.seconds = seconds
            for robot in self.robots:
                robot.run_until(math.ceil(seconds * 1e6))


def alone(settings: VirtualSettings, kit: Kit | None = None) -> VirtualRobot:
    """Return a virtual robot in a new scene of its own, on the floor plan that `settings` names.

    `kit`, if given, takes the place of the sensors that the settings name.
    """
    return Scene(Building(load_plan(settings.plan))).add(settings, kit)
