"""Wi-Fi for a virtual robot: real UDP on the loopback interface, with losses and delays.

Both ends of the signed link are the real ones. Delays are counted in the robot's own time, so it
need not keep to the clock.
"""

import secrets
import socket
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from lexbridge.wifi.channel import Channel
from lexfirmware import datagrams
from lexfirmware.loop import SerialLine
from lexfirmware.radio import Radio

Packet = tuple[bytes, tuple[str, int]]
"""A datagram, and the address that it comes from or goes to."""
LEAST_DELAY_SHARE = 0.25


class _Path:
    """One direction of the network, in which a datagram never overtakes another.

    The share `loss` of the datagrams is lost, and the others take up to `delay` seconds.
    """

    def __init__(self, loss: float, delay: float, random: np.random.Generator) -> None:
        self._loss = loss
        self._delay = delay
        self._random = random
        self._under_way: deque[tuple[float, Packet]] = deque()

    def enter(self, packet: Packet, now: float) -> None:
        """Send a packet at the time `now`, in seconds. It is lost, or given a random delay."""
        if self._random.random() >= self._loss:
            delay = self._delay * self._random.uniform(LEAST_DELAY_SHARE, 1)
            self._under_way.append((now + delay, packet))

    def leave(self, now: float) -> Packet | None:
        """Remove and return the next packet if it has arrived by `now` seconds, or else None."""
        if self._under_way and self._under_way[0][0] <= now:
            return self._under_way.popleft()[1]
        return None


class Air(SerialLine):
    """A simulated Wi-Fi link between firmware and host, with the same methods as a `Cable`.

    Each way, the share `loss` of the datagrams is lost, and the others take from a quarter of
    `delay` seconds to all of it. `seconds` is the robot's clock.

    `random` decides each datagram's loss and delay.
    """

    plugged = True

    def __init__(
        self, loss: float, delay: float, random: np.random.Generator, seconds: Callable[[], float]
    ) -> None:
        self._to_robot = _Path(loss, delay, random)
        self._to_host = _Path(loss, delay, random)
        self._seconds = seconds
        self._in_range = True
        self._key = secrets.token_bytes(datagrams.KEY_SIZE)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self._channel = Channel(self._socket.getsockname(), [self._key])
        self._waiting = bytearray()
        for each in (self._socket, self._channel.socket):
            weakref.finalize(self, each.close)
        self.restart()

    def restart(self) -> None:
        """Give the board a new radio with no session, as after a reset."""
        self._radio = Radio(self._key, lambda: round(self._seconds() * 1e6))
        self._radio.socket = self

    def plug(self, plugged: bool) -> None:
        """Bring the robot into range if `plugged` is true, and otherwise take it out of range.

        Out of range, all datagrams are lost. Unlike a pulled cable, that shows only as silence.
        """
        self._in_range = plugged

    # The firmware's side.

    def read(self) -> bytes:
        """Put the host's new datagrams on their way, and return the commands that have arrived."""
        with suppress(OSError):
            while True:
                packet = self._socket.recvfrom(datagrams.MAX_SIZE)
                if self._in_range:
                    self._to_robot.enter(packet, self._seconds())
        return self._radio.read()

    def write(self, data: bytes | bytearray) -> int:
        """Give the firmware's bytes to its radio, and return how many were taken."""
        return self._radio.write(data)

    def flush(self) -> None:
        """Have the radio send what it has gathered, and deliver the datagrams that are due."""
        self._radio.flush()
        while packet := self._to_host.leave(self._seconds()):
            self._socket.sendto(*packet)

    # The socket that the firmware's radio sees.

    def recvfrom(self, size: int) -> Packet:
        """Return the next datagram that has reached the robot, with its sender's address.

        It raises `BlockingIOError` if there is none. `size` is there to match a socket, and is not
        used.
        """
        if packet := self._to_robot.leave(self._seconds()):
            return packet
        raise BlockingIOError

    def sendto(self, datagram: bytes, address: tuple[str, int]) -> None:
        """Put a datagram on its way to the host, if the robot is in range."""
        if self._in_range:
            self._to_host.enter((datagram, address), self._seconds())

    # The host's side.

    @property
    def waiting(self) -> bytearray:
        """The robot's bytes that have reached the host, and are not yet received."""
        self._waiting += self._channel.receive()
        return self._waiting

    def send(self, data: bytes) -> None:
        """Send `data`, the host's commands, to the robot in a signed datagram.

        Any datagrams from the robot are read first, because a command must quote a recent reading
        of the robot's clock.
        """
        self._waiting += self._channel.receive()
        self._channel.send(data)

    def receive(self, size: int) -> bytes:
        """Remove and return up to `size` of the robot's bytes."""
        data = bytes(self.waiting[:size])
        del self._waiting[:size]
        return data
