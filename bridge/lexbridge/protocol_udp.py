"""udp://HOST[:PORT], as a pyserial port. pyserial finds this module by its name.

HOST is a robot's name as `lexbridge ports` lists it, an IP address, or any name that the system
can look up, such as NAME.local.
"""

import select
import time
from urllib.parse import urlsplit

from serial import SerialException

from lexbridge.ports import BufferedPort
from lexbridge.wifi.channel import Channel
from lexbridge.wifi.keys import known_robots
from lexfirmware import datagrams

JOIN_SECONDS = 15.0
"""How long a robot may stay silent at first. Joining a network takes it several seconds."""
BUSY_SECONDS = 2.0
"""How long to wait for a robot that is busy with another host, which may just have left."""
RETRY_SECONDS = 0.25


class Serial(BufferedPort):
    """The port of a robot on Wi-Fi. Opening it starts a signed session with the robot."""

    def _connect(self) -> None:
        """Open a UDP socket to the robot that the address names, and start a session."""
        address, keys = _address_and_keys(str(self.port))
        self._channel = Channel(address, keys)
        try:
            self._start_session(address[0])
        except BaseException:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        """Close the socket."""
        self._channel.socket.close()

    def _send(self, data: bytes) -> None:
        """Send the host's commands in one signed datagram."""
        self._listen(0)  # After a pause, the robot's ticks that a command quotes would be stale.
        self._channel.send(data)

    def _listen(self, seconds: float) -> None:
        """Wait up to `seconds` for datagrams, and add their payloads to the input buffer."""
        if select.select([self._channel.socket], [], [], seconds)[0]:
            self._waiting += self._channel.receive()

    def _start_session(self, host: str) -> None:
        """Send empty datagrams until the robot grants a session, or raise `SerialException`.

        It gives up after `JOIN_SECONDS`, or after `BUSY_SECONDS` if another host has the robot.
        `host` is the robot's name or IP address, for the error message.
        """
        began = time.monotonic()
        greeted = began - RETRY_SECONDS
        while not self._channel.has_session:
            now = time.monotonic()
            if self._channel.is_busy and now - began > BUSY_SECONDS:
                raise SerialException("the robot is busy; close the other lexbridge that has it")
            if now - began > JOIN_SECONDS:
                raise SerialException(
                    f"no robot with a key of yours answers at {host}. Check that it is switched "
                    "on, and on this computer's network. If its address has changed, try "
                    "udp://NAME.local, or the address that the router shows"
                )
            if now - greeted >= RETRY_SECONDS:
                self._channel.send(b"")
                greeted = now
            self._listen(RETRY_SECONDS)


def _address_and_keys(url: str) -> tuple[tuple[str, int], list[bytes]]:
    """Return the (host, UDP port) of a udp:// address, and the stored keys to sign with.

    If the address names no known robot, all keys are tried: a robot answers only to its own.

    A malformed `url` is refused, and so is any if no robot has been set up for Wi-Fi.
    """
    parts, robots = urlsplit(url), known_robots()
    host = parts.hostname
    if not host or parts.path.strip("/") or parts.query:
        raise SerialException("write udp://HOST or udp://HOST:PORT; see lexbridge ports")
    if not robots:
        raise SerialException("no robot has been set up for Wi-Fi: see lexbridge flash --wifi")
    named = [robot for robot in robots if host in (robot.name, f"{robot.name}.local")]
    likely = named or [robot for robot in robots if robot.address == host]
    port = parts.port or (likely[0].port if likely else datagrams.PORT)
    if named and host == named[0].name:
        host = named[0].address or f"{host}.local"
    return (host, port), [bytes.fromhex(robot.key) for robot in named or robots]
