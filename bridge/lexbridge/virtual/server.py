"""A virtual robot for other programs, on a pseudo-terminal or a loopback port."""

import os
import select
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from lexbridge.virtual.robot import VirtualRobot
from lexcore.errors import LexcoreError

TICK = 0.005
LEAD = 0.15
"""Out of real time, the robot's seconds that pass at each command. So it waits for a slow host."""

Announce = Callable[[str], object]


def serve_pty(robot: VirtualRobot, announce: Announce) -> None:
    """Serve for ever. `announce` is given the device's name."""
    with _pty() as (ours, name):
        announce(name)
        relay = _Relay(robot)
        while True:
            relay.step(ours, partial(os.read, ours), partial(os.write, ours))


def serve_tcp(robot: VirtualRobot, port: int, announce: Announce) -> None:
    """Serve one host after another, for ever. A pulled cable hangs up on the host."""
    with socket.create_server(("127.0.0.1", port)) as server:
        announce(f"socket://127.0.0.1:{server.getsockname()[1]}")
        relay = _Relay(robot)
        while True:
            while not select.select([server], [], [], TICK)[0]:
                relay.keep_time()
                robot.cable.waiting.clear()
            with server.accept()[0] as host, suppress(ConnectionError):
                host.setblocking(False)
                host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                while robot.cable.plugged:
                    relay.step(host.fileno(), host.recv, host.send)


class _Relay:
    def __init__(self, robot: VirtualRobot) -> None:
        self._cable, self._scene = robot.cable, robot.scene
        self._realtime = robot.settings.realtime is not False
        self._then = time.monotonic()

    def step(
        self, line: int, read: Callable[[int], bytes], write: Callable[[bytearray], int]
    ) -> None:
        ready = select.select([line], [], [], TICK)[0]
        self.keep_time()
        if ready:
            if not (commands := read(4096)):
                raise ConnectionResetError
            self._cable.send(commands)
            self._pass(0.0 if self._realtime else LEAD)
        if self._cable.waiting:
            with suppress(BlockingIOError):
                self._cable.receive(write(self._cable.waiting))

    def keep_time(self) -> None:
        then, self._then = self._then, time.monotonic()
        if self._realtime:
            self._pass(self._then - then)
        elif not self._cable.plugged:  # No command can come.
            self._pass(TICK)

    def _pass(self, seconds: float) -> None:
        self._scene.run_until(self._scene.seconds + seconds)


@contextmanager
def _pty() -> Iterator[tuple[int, str]]:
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
