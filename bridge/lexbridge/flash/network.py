"""Setting a board up for Wi-Fi, over its cable. Only the board is given the passphrase.

In this file, `device` is mpremote's connection to the board, which runs the Python that it is sent.
A `KnownRobot` is what this computer stores of a robot on Wi-Fi: its name, its chip's number, its IP
address, its UDP port, and the key that signs its datagrams.
"""

import json
import logging
import re
import secrets
from dataclasses import dataclass, field

from mpremote.transport import TransportExecError
from mpremote.transport_serial import SerialTransport

from lexbridge.wifi.keys import ROBOT_NAME, KnownRobot, known_robots
from lexcore.errors import LexcoreError
from lexfirmware import datagrams

log = logging.getLogger(__name__)

SETTINGS = "lexfirmware/wifi.json"
JOIN_SECONDS = 20


@dataclass(frozen=True)
class Network:
    """The Wi-Fi network that a robot is to join, and the robot's `name` and `port` there."""

    ssid: str
    passphrase: str = field(repr=False)
    name: str | None = None
    port: int = datagrams.PORT

    def __post_init__(self) -> None:
        """Refuse names, passphrases and ports that no network would accept."""
        if not 1 <= len(self.ssid.encode()) <= 32:
            raise LexcoreError("a Wi-Fi network's name has 1 to 32 bytes")
        if self.passphrase and not 8 <= len(self.passphrase.encode()) <= 64:
            raise LexcoreError("a passphrase has 8 to 64 characters, or none on an open network")
        if self.name is not None and not re.fullmatch(ROBOT_NAME, self.name):
            raise LexcoreError(
                "a robot's name has up to 32 small letters, digits and hyphens, a letter first"
            )
        if not 1 <= self.port <= 65535:
            raise LexcoreError(f"a UDP port is from 1 to 65535, not {self.port}")


def new_robot(device: SerialTransport, network: Network) -> KnownRobot:
    """Choose a name and a new key for the board, which has no address yet.

    The name is the one in `network`, or else its earlier one, or else one made of its chip's
    number.

    A board without Wi-Fi is refused, and so is a name that another board has. Nothing is stored
    yet.
    """
    try:
        device.exec("import machine, network; network.WLAN")
    except TransportExecError:
        raise LexcoreError(
            "this board has no Wi-Fi; on a Pico W, install the MicroPython that is made for the W"
        ) from None
    chip = device.eval("machine.unique_id()").hex()
    known = known_robots()
    earlier = next((robot.name for robot in known if robot.chip == chip), None)
    name = network.name or earlier or f"robot-{chip[-6:]}"
    if any(robot.name == name and robot.chip != chip for robot in known):
        raise LexcoreError(f"another board is called {name} already; choose another name")
    key = secrets.token_hex(datagrams.KEY_SIZE)
    return KnownRobot(name=name, chip=chip, address="", port=network.port, key=key)


def settings_file(network: Network, robot: KnownRobot) -> bytes:
    """Return the JSON file that tells the board its network, passphrase, name, port and key."""
    settings = {"network": network.ssid, "passphrase": network.passphrase}
    return json.dumps(
        settings | {"name": robot.name, "port": robot.port, "key": robot.key}, ensure_ascii=False
    ).encode()


def join(device: SerialTransport, network: Network, patience: float) -> str:
    """Have the board join the network, and return its IP address, which is empty if it could not.

    `patience` is the seconds for which the board may be slow to answer, beyond JOIN_SECONDS.
    """
    log.info("joining %s", network.ssid)
    statement = (
        "from lexfirmware.wifi import Station; "
        f"print(Station({SETTINGS!r}).wait_for_address({JOIN_SECONDS}))"
    )
    printed, traceback = device.exec_raw(statement, timeout=JOIN_SECONDS + 2 * patience)
    if traceback:
        raise TransportExecError(printed, traceback.decode())
    # A Wi-Fi driver may print lines of its own.
    addresses = re.findall(r"(?m)^\d+\.\d+\.\d+\.\d+(?=\r?$)", printed.decode(errors="replace"))
    return str(addresses[-1]) if addresses else ""
