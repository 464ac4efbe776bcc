"""The command `lexbridge guide`.

`settings` holds the options for the lesson and the routes, such as their lengths and who drives.
The log is written to `output`, and the outcome of the routes is printed, as JSON if `json` is set.
The first route is drawn into `picture`, by default a PNG beside the log. `force` allows files that
exist to be replaced, but never an input.
"""

import logging
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from lexbridge.guiding.settings import GuidingSettings
from lexbridge.virtual.settings import files_named
from lexcore.cli.options import FLAT, Force, Json, Output, RoutePicture, command_line
from lexcore.io.guard import spare_inputs

log = logging.getLogger(__name__)


def guide(
    leader: Annotated[str, Parameter(help="The port of the robot that tells routes, or sim://.")],
    follower: Annotated[str, Parameter(help="The port of the robot that drives them.")],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", help="Store the log here (.h5).")],
    words: Annotated[
        Path | None, Parameter(help="Use the words of an earlier log, or finish its lesson.")
    ] = None,
    settings: Annotated[GuidingSettings, FLAT] = GuidingSettings(),
    picture: RoutePicture = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Two robots learn words. One then drives a route and tells it, and the other drives it."""
    import lexbridge.guiding.run
    from lexcore.io.hdf5.results import load_result

    picture = Output(output=output, force=force, json=json).picture_path(picture, can_animate=True)
    for each in (output, picture):
        spare_inputs(each, words, *files_named(leader, follower))
    summary = lexbridge.guiding.run.guide(
        leader, follower, output, settings, words=words, force=force, command=command_line()
    )
    log.info("wrote %s", summary)
    if summary.routes:
        Output(force=force, json=json).show(load_result(output), picture)
    elif json:
        print(dumps([]))
