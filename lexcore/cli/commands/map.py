"""lexcore map: correct a recording's poses by its range scans, and draw its walls.

`settings` has the size of the drawn map's cells, in metres. `reading` has the options that say how
a file is read, such as its columns or its scan topic. `force` allows files that exist to be
overwritten. `json` prints the figures as JSON. A map that cannot be trusted is still printed, drawn
and stored, but without corrected poses or a ROS map, and the command then fails.
"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import lexcore
from lexcore.cli.options import FLAT, Force, Json, Output, Picture, Reading, command_line
from lexcore.experiments.maps.settings import MapSettings
from lexcore.io.guard import spare_inputs
from lexcore.io.output import check_distinct
from lexcore.io.settings import ReadSettings

log = logging.getLogger(__name__)


def map(
    input: Annotated[Path, Parameter(help="A recording, CARMEN log or ROS bag with range scans.")],
    /,
    *,
    output: Annotated[
        Path | None, Parameter(alias="-o", help="Store it here, with corrected poses (.h5).")
    ] = None,
    picture: Picture = None,
    ros_map: Annotated[
        Path | None, Parameter(help="Also save a ROS map: this .yaml, and a .pgm beside it.")
    ] = None,
    settings: Annotated[MapSettings, FLAT] = MapSettings(),
    reading: Reading = ReadSettings(),
    force: Force = False,
    json: Json = False,
) -> None:
    """Correct a recording's drift and draw its map. It fails if that cannot be trusted.

    `input` is the recording's file, which is read as `reading` says. `output` gets the recording
    with its corrected poses, `picture` an image of the walls, and `ros_map` an occupancy grid for
    ROS, with cells of the size in `settings`. `force` allows those files to be overwritten, and
    `json` prints the figures as JSON.
    """
    from lexcore.io.ros_maps import check_ros_map
    from lexcore.mapping.mapper import untrusted

    printer = Output(output=output, force=force, json=json)
    picture = printer.picture_path(picture, "map.png")
    if ros_map:
        check_ros_map(ros_map, force)
        check_distinct(output, ros_map, ros_map.with_suffix(".pgm"))
    for each in (output, picture, ros_map, ros_map and ros_map.with_suffix(".pgm")):
        spare_inputs(each, input)
    found = lexcore.map(lexcore.read(input, reading), **settings.as_dict())
    try:
        if output:
            replace(found, command=command_line()).save(output, force)
            log.info("wrote %s%s", output, ", without corrected poses" if found.doubt else "")
    except BaseException:
        printer.show(found)  # Its figures are not lost.
        raise
    printer.show(found, picture)
    if found.doubt:
        raise untrusted(found.recording, found.doubt)
    if ros_map:
        found.save_ros_map(ros_map, force)
        log.info("wrote %s and %s", ros_map, ros_map.with_suffix(".pgm"))
