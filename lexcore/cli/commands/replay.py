"""lexcore replay"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from lexcore.cli.options import FLAT, Output, Reading
from lexcore.experiments.robots.settings import Changes
from lexcore.io.output import spare_inputs
from lexcore.io.settings import ReadSettings

Input = Annotated[
    Path,
    Parameter(
        help="A log of lexbridge play, a recording, or a table with left and right columns. A log "
        "is checked; with any setting, new games are played, and the rest stay as recorded."
    ),
]
Picture = Annotated[
    Path | None, Parameter(help="Draw streams and their crossings into this .png, .svg or .pdf.")
]


def replay(
    file: Input,
    /,
    *,
    changes: Annotated[Changes, FLAT] = Changes(),  # type: ignore[valid-type]
    reading: Reading = ReadSettings(),
    output: Output = Output(),
    picture: Picture = None,
) -> None:
    """Check a live log's games against its samples. With any setting, play new games on them."""
    from lexcore.experiments.robots import replay as experiment

    spare_inputs(output.output, file)
    picture = picture and output.picture_path(picture)
    result = experiment.replay(file, reading, **changes.as_dict())  # type: ignore[attr-defined]
    output.deliver(result)
    if picture:
        from lexcore.report.plots.sensor_traces import streams_figure

        output.draw(streams_figure(result.conditions[0]), picture)
