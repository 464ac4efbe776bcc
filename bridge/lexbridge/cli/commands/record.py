"""The commands `lexbridge record`, `recover` and `monitor`.

`settings` says for how many seconds the robot is run, at how many samples a second, and what drives
it, if anything. `force` allows an existing `output` to be replaced. A journal is the file of a
robot's raw bytes that grows during a run, and from which the HDF5 recording is made afterwards.
"""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from lexbridge.recorder.settings import SessionSettings
from lexbridge.virtual.settings import files_named
from lexcore.cli.options import FLAT, Force
from lexcore.io.guard import spare_inputs

log = logging.getLogger(__name__)

Port = Annotated[
    str,
    Parameter(help="A serial device, udp://HOST, ros://NAMESPACE, or sim:// for a virtual robot."),
]
Options = Annotated[SessionSettings, FLAT]


def record(
    port: Port,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", help="Store the recording here (.h5).")],
    settings: Options = SessionSettings(),
    force: Force = False,
) -> None:
    """Record a robot's sensors until --seconds have passed, or Ctrl-C. Nothing moves unasked."""
    from lexbridge.recorder import run

    spare_inputs(output, *files_named(port))
    log.info("wrote %s", run.record(port, output, settings, force))


def recover(
    file: Annotated[Path, Parameter(help="The recording that was not finished, or its journal.")],
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o", help="Write it here instead.")] = None,
    force: Force = False,
) -> None:
    """Finish a recording from its journal, after a crash, a power cut or a full disk."""
    from lexbridge.recorder import recovery

    log.info("wrote %s", recovery.recover(file, output, force))


def monitor(port: Port, /, *, settings: Options = SessionSettings()) -> None:
    """Show a robot's live values, rate, distance and losses, and store nothing."""
    from lexbridge.recorder import run

    run.monitor(port, settings)
