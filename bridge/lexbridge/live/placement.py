"""Telling virtual robots from real ones, and the simulated arena in which virtual ones play.

A port is a serial device's name, an address such as sim://xrp, or an open port. A `Scene` is a
simulated world with the virtual robots in it, all on one clock.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import serial

from lexbridge.protocol_sim import Serial
from lexbridge.virtual.robot import Scene
from lexbridge.virtual.settings import VirtualSettings
from lexcore.environment import Environment, Role
from lexcore.errors import LexcoreError
from lexcore.sim.arena import Arena
from lexcore.sim.settings import ArenaSettings

Port = str | serial.Serial
POLL_SECONDS = 0.1
"""The time between two polls of a virtual robot. Real ones are polled more often, at no cost."""


def virtual_urls(ports: Sequence[Port]) -> list[str]:
    """Return `ports` as a list if all are sim:// addresses, or an empty list if none is.

    A mix of virtual and real robots is an error, and so is a real port that is given twice.
    """
    urls = [port for port in ports if isinstance(port, str) and port.startswith("sim://")]
    if 0 < len(urls) < len(ports):
        raise LexcoreError("a virtual robot and a real one cannot be in the same place")
    if not urls and len(set(ports)) < len(ports):
        raise LexcoreError(f"{ports[0]} is given twice; each robot has a port of its own")
    return urls


def virtual_ports(scene: Scene, urls: Sequence[str], seed: int) -> list[Serial]:
    """Add a robot to `scene` for each sim:// address, and return their open ports.

    `seed` is mixed into each robot's own seed.
    """
    settings = map(VirtualSettings.from_url, urls)
    robots = [scene.add(replace(each, seed=each.seed ^ seed)) for each in settings]
    return [
        Serial(robot=robot, port=url, timeout=POLL_SECONDS)
        for robot, url in zip(robots, urls, strict=True)
    ]


class VirtualArena(Environment):
    """A simulated arena with one virtual robot, and its port, for each of the sim:// `urls`.

    `visit` is a number that gives a resumed run other places than an earlier one with this `seed`.

    `settings` describes the arena's sources of light.
    """

    def __init__(self, urls: Sequence[str], settings: ArenaSettings, seed: int, visit: int) -> None:
        self.arena = Arena(settings, seed, visit)
        self.scene = Scene(self.arena)
        self.ports: Sequence[Port] = virtual_ports(self.scene, urls, seed)  # type: ignore[assignment]

    def place(self, role: Role, random: np.random.Generator) -> None:
        """Put the robots face to face. The arena draws their places from its own seed.

        So `role` and `random`, which other environments use, are ignored.
        """
        self.arena.place()
