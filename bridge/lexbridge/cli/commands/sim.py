"""The command `lexbridge sim`.

`settings` chooses the virtual robot's sensors, floor plan, noise and faults. It is served until
Ctrl-C.
"""

import logging
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter, validators

from lexbridge.virtual.settings import VirtualSettings
from lexcore.cli.options import FLAT

log = logging.getLogger(__name__)

Tcp = Annotated[
    int | None,
    Parameter(
        help="Serve on this loopback port (0: any), and not on a pseudo-terminal.",
        validator=validators.Number(gte=0, lte=65535),
    ),
]


def sim(
    *,
    tcp: Tcp = None,
    settings: Annotated[VirtualSettings, FLAT] = VirtualSettings(),
) -> None:
    """Serve a virtual robot, in real time unless --no-realtime is given. Prints its PORT."""
    from lexbridge.virtual import server
    from lexbridge.virtual.robot import alone

    def announce(port: str) -> None:
        """Print the device or address at which the robot is served, and log how to try it."""
        print(port, flush=True)
        log.info("try: lexbridge monitor %s    (Ctrl-C ends this robot)", port)

    robot = alone(settings)
    with suppress(KeyboardInterrupt):
        if tcp is None:
            server.serve_pty(robot, announce)
        else:
            server.serve_tcp(robot, tcp, announce)
