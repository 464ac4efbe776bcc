"""Commands that find a board and put the firmware on it.

Each option's meaning is in its `help`. With `json`, a command prints JSON in place of text.
"""

import logging
import sys
from getpass import getpass
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from lexcore.cli.options import Json
from lexcore.errors import LexcoreError
from lexfirmware.datagrams import PORT

log = logging.getLogger(__name__)


def ports(
    *,
    every: Annotated[
        bool, Parameter(name="--all", negative="", help="Also list unlikely ports.")
    ] = False,
    json: Json = False,
) -> None:
    """List the serial ports that are likely to be robots, and the robots set up for Wi-Fi."""
    from lexbridge.ports import ListedPort, list_ports
    from lexbridge.wifi.keys import known_robots

    found = [port for port in list_ports() if every or port.board]
    for robot in known_robots():
        found.append(ListedPort(f"udp://{robot.name}", "set up for Wi-Fi", robot.address))
    if json:
        print(dumps([port._asdict() for port in found]))
        return
    for port in found:
        print(f"{port.device:<16}  {port.board or 'unknown':<40}  {port.product}".rstrip())
    if not found:
        log.info(
            "no board found: check that the cable carries data and that the board runs "
            "MicroPython; --all lists every port, and sim:// is a virtual robot"
        )


def flash(
    port: Annotated[str, Parameter(help="A device, as lexbridge ports lists it, or a URL.")],
    /,
    *,
    board: Annotated[str, Parameter(help="generic, xrp, 3pi, 3pi-turtle or 3pi-hyper.")],
    pins: Annotated[
        Path | None, Parameter(help="A pin map (.toml): a generic board's, or extra sensors.")
    ] = None,
    patience: Annotated[
        float,
        Parameter(help="Seconds to wait for an answer.", validator=validators.Number(gt=0, lt=1e4)),
    ] = 3.0,
    wifi: Annotated[
        str | None, Parameter(help="The Wi-Fi network to join. Its passphrase is asked for.")
    ] = None,
    name: Annotated[str | None, Parameter(help="With --wifi: the NAME in udp://NAME.")] = None,
    udp_port: Annotated[int, Parameter(help="With --wifi: the port to listen on.")] = PORT,
) -> None:
    """Put the firmware on a MicroPython board. Its own main.py is kept as main_backup.py.

    If the board shows as a USB drive, as a 3pi+ does, eject that drive first.
    """
    from lexbridge.flash import install
    from lexbridge.flash.network import Network

    if wifi is None and (name is not None or udp_port != PORT):
        raise LexcoreError("--name and --udp-port need --wifi")
    network = None if wifi is None else Network(wifi, _passphrase(wifi), name, udp_port)
    robot = install.flash(port, board, pins, patience, network)
    parts = [*robot.names, f"the lidar {robot.lidar.model}"] if robot.lidar else robot.names
    print(f"{port} is ready: board {robot.board}, with {', '.join(parts)}")


def _passphrase(network: str) -> str:
    """Ask for the passphrase of a Wi-Fi network, or read it from standard input.

    It is not an option, because other users can see a command line, and shells keep it.
    """
    if sys.stdin.isatty():
        return getpass(f"Passphrase of {network} (none for an open network): ")
    return sys.stdin.readline().rstrip("\r\n")
