"""A virtual robot for other programs, on a pseudo-terminal or a loopback port.

A `VirtualRobot` is the firmware on a simulated body. Its `cable` holds the bytes that pass to and
from the host, and its `scene` keeps the simulation's time, in seconds.
"""

import os
import select
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from lexbridge.virtual.robot import VirtualRobot
from lexcore.errors import LexcoreError

TICK_SECONDS = 0.005
SECONDS_PER_COMMAND = 0.15
"""The robot's time per read of commands, outside real time. So it waits for a slow host."""

Announce = Callable[[str], object]


def serve_pty(robot: VirtualRobot, announce: Announce) -> None:
    """Serve the robot on a pseudo-terminal for ever. `announce` is given the device's name."""
    with _pty() as (ours, name):
        announce(name)
        relay = _Relay(robot)
        while True:
            relay.step(ours, partial(os.read, ours), partial(os.write, ours))


def serve_tcp(robot: VirtualRobot, port: int, announce: Announce) -> None:
    """Serve the robot to one host after another on a loopback TCP `port`, for ever.

    Port 0 is any free one, and `announce` is given the address. A pulled cable hangs up on the
    host.
    """
    with socket.create_server(("127.0.0.1", port)) as server:
        announce(f"socket://127.0.0.1:{server.getsockname()[1]}")
        relay = _Relay(robot)
        while True:
            while not select.select([server], [], [], TICK_SECONDS)[0]:
                relay.keep_time()
                robot.cable.waiting.clear()
            with server.accept()[0] as host, suppress(ConnectionError):
                host.setblocking(False)
                host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                while robot.cable.plugged:
                    relay.step(host.fileno(), host.recv, host.send)


class _Relay:
    """Carries bytes between a host's connection and a robot's cable, and keeps the robot's time."""

    def __init__(self, robot: VirtualRobot) -> None:
        self._cable = robot.cable
        self._scene = robot.scene
        self._realtime = robot.settings.realtime is not False
        self._last_timed = time.monotonic()

    def step(
        self, line: int, read: Callable[[int], bytes], write: Callable[[bytearray], int]
    ) -> None:
        """Pass on any commands that come within `TICK_SECONDS`, and send back the robot's bytes.

        `line` is the file descriptor of the connection to the host. `read(size)` returns bytes from
        it, and `write(data)` returns how many it has sent. A host that has hung up raises
        `ConnectionResetError`.

        The simulation moves on too: by the wall clock in real time, and otherwise by
        `SECONDS_PER_COMMAND` if any commands came, however many.
        """
        ready = select.select([line], [], [], TICK_SECONDS)[0]
        self.keep_time()
        if ready:
            commands = read(4096)
            if not commands:
                raise ConnectionResetError
            self._cable.send(commands)
            self._advance(0.0 if self._realtime else SECONDS_PER_COMMAND)
        if self._cable.waiting:
            with suppress(BlockingIOError):
                self._cable.receive(write(self._cable.waiting))

    def keep_time(self) -> None:
        """In real time, advance the simulation by the wall-clock seconds since the last call.

        Otherwise only commands advance it. But none can come while the cable is out, so it then
        advances by `TICK_SECONDS`.
        """
        previous = self._last_timed
        self._last_timed = time.monotonic()
        if self._realtime:
            self._advance(self._last_timed - previous)
        elif not self._cable.plugged:  # No command can come.
            self._advance(TICK_SECONDS)

    def _advance(self, seconds: float) -> None:
        """Let so many seconds of the simulation pass."""
        self._scene.run_until(self._scene.seconds + seconds)


@contextmanager
def _pty() -> Iterator[tuple[int, str]]:
    """Open a pseudo-terminal, and yield our end's file descriptor and the other end's name."""
    if not hasattr(os, "openpty"):
        raise LexcoreError("this system has no pseudo-terminals: use --tcp 0")
    import tty

    ours, theirs = os.openpty()  # Holding their end too keeps ours usable between hosts.
    try:
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        yield ours, os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)
