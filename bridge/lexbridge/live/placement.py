"""Where robots play: in a room, where their owner moves them, or in the simulated arena."""

import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Protocol

import numpy as np
import serial

from lexbridge.driving.keyboard import terminal_keys
from lexbridge.protocol_sim import Serial
from lexbridge.virtual.robot import Scene
from lexbridge.virtual.settings import VirtualSettings
from lexcore._utils.arrays import Floats
from lexcore.errors import LexcoreError
from lexcore.sim.arena import Arena
from lexcore.sim.settings import ArenaSettings

log = logging.getLogger(__name__)

Port = str | serial.Serial
POLL_SECONDS = 0.1
"""Between two looks at a virtual robot. Real ones are looked at more often, at no cost."""


class Venue(Protocol):
    ports: Sequence[Port]

    def begin(self) -> None:
        """From now on the robots stand face to face."""

    def move(self) -> Callable[[], bool]:
        """Have them put somewhere new. The function says when that is done."""

    def truth(self) -> Floats:
        """(robots, sources): the bearing of each source, as far as anyone knows."""


class Room(Venue):
    def __init__(self, ports: Sequence[Port], moving: bool, stack: ExitStack) -> None:
        if moving and not sys.stdin.isatty():
            raise LexcoreError("--move-every waits for a key, so it needs a terminal")
        self.ports = ports
        self._keys = stack.enter_context(terminal_keys()) if moving else str

    def begin(self) -> None:
        """Their owner has seen to that."""

    def move(self) -> Callable[[], bool]:
        self._keys()
        log.info("put the robots somewhere new, face to face; step back, and press a key")
        return lambda: bool(self._keys())

    def truth(self) -> Floats:
        return np.empty((len(self.ports), 0))


class VirtualArena(Venue):
    """`visit` tells a later run's places from those of an earlier one with the same seed."""

    def __init__(self, urls: Sequence[str], settings: ArenaSettings, seed: int, visit: int) -> None:
        self.arena = Arena(settings, seed, visit)
        self.scene = Scene(self.arena)
        for robot in map(VirtualSettings.from_url, urls):
            self.scene.add(replace(robot, seed=robot.seed ^ seed))
        self.ports = [
            Serial(robot=robot, port=url, timeout=POLL_SECONDS)  # type: ignore[misc]
            for robot, url in zip(self.scene.robots, urls, strict=True)
        ]

    def begin(self) -> None:
        self.arena.place()

    def move(self) -> Callable[[], bool]:
        self.arena.place()
        return lambda: True

    def truth(self) -> Floats:
        return self.arena.bearings()
