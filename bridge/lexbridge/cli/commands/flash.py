"""Commands that find a board and put the firmware on it."""

import logging
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from lexcore.cli.options import Json

log = logging.getLogger(__name__)


def ports(
    *,
    every: Annotated[
        bool, Parameter(name="--all", negative="", help="Also list unlikely ports.")
    ] = False,
    json: Json = False,
) -> None:
    """List the serial ports that are likely to be robots."""
    from lexbridge.ports import list_ports

    found = [port for port in list_ports() if every or port.board]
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
) -> None:
    """Put the firmware on a MicroPython board. Its own main.py is kept as main_backup.py.

    If the board shows as a USB drive, as a 3pi+ does, eject that drive first.
    """
    from lexbridge.flash import install

    robot = install.flash(port, board, pins, patience)
    print(f"{port} is ready: board {robot.board}, with {', '.join(robot.names)}")
