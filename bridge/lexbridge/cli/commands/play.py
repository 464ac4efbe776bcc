"""The command `lexbridge play`.

`port` is the first robot's serial device or address. Without a `partner` it plays discrimination
games alone. `settings` holds the game and its rules, `match` how fast the robots turn and sample,
and `arena` the sources of light around virtual robots. The log is written to `output`, over an
existing file only if `force` is set. The games' outcome is then printed, as JSON if `json` is set.
"""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from lexbridge.cli.commands.record import Port
from lexbridge.live.settings import MatchSettings
from lexcore.cli.options import FLAT, Force, Json, Output, command_line
from lexcore.experiments.robots.settings import LiveSettings
from lexcore.sim.settings import ArenaSettings

log = logging.getLogger(__name__)


def play(
    port: Port,
    partner: Annotated[str | None, Parameter(help="The second robot's port.")] = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", help="Store the log here (.h5).")],
    resume: Annotated[
        Path | None, Parameter(help="Go on with the agents and rules of an earlier log.")
    ] = None,
    settings: Annotated[LiveSettings, FLAT] = LiveSettings(),
    match: Annotated[MatchSettings, FLAT] = MatchSettings(),
    arena: Annotated[ArenaSettings, FLAT] = ArenaSettings(),
    force: Force = False,
    json: Json = False,
) -> None:
    """Let robots play language games. Put them face to face first: they turn on the spot."""
    import lexbridge.live.play
    from lexcore.io.hdf5.results import load_result

    ports = [port] if partner is None else [port, partner]
    summary = lexbridge.live.play.play(
        ports, output, settings, match, arena, resume=resume, force=force, command=command_line()
    )
    log.info("wrote %s", summary)
    if summary.games:
        Output(json=json).show(load_result(output))
    elif json:
        print("[]")
