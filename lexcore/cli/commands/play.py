"""lexcore play"""

import logging
import re
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from lexcore.cli.options import FLAT, Output, TrialOptions
from lexcore.errors import LexcoreError
from lexcore.games.settings import Game, GameSettings, PlayOptions
from lexcore.io.output import spare_inputs
from lexcore.io.settings import ReadSettings
from lexcore.settings import Trials

log = logging.getLogger(__name__)

World = Annotated[
    Path | None,
    Parameter(help="A table with a row for each object, in place of a generated world."),
]
GraphFile = Annotated[
    Path | None, Parameter(help="A network with a node for each agent (.graphml, .gml, .gexf).")
]
Resume = Annotated[
    Path | None, Parameter(help="Go on with the agents, world and settings of a stored run.")
]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    Parameter(help="The world's decimal mark, where its numbers leave it open."),
]
Picture = Annotated[
    Path | None, Parameter(help="Draw curves, trees and rival words into this .png, .svg or .pdf.")
]
Trace = Annotated[str, Parameter(help="Tell these games of the first trial, as in 1-3,878.")]


def play(
    game: Annotated[Game, Parameter(help="The game to play.")],
    /,
    *,
    world: World = None,
    decimal: Decimal = None,
    graph: GraphFile = None,
    resume: Resume = None,
    trace: Trace = "",
    options: Annotated[PlayOptions | None, FLAT] = None,
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: Picture = None,
) -> None:
    from lexcore.experiments.population import play as experiment

    options, traced = options or PlayOptions(), _numbers(trace, experiment.MAX_TRACED)
    spare_inputs(output.output, world, graph)
    picture = picture and output.picture_path(picture)
    if resume:
        from lexcore.io.hdf5.results import load_result

        if world or graph or options != PlayOptions(games=options.games) or trials != Trials():
            raise LexcoreError("--resume keeps the stored settings; only --games can be given anew")
        earlier = load_result(resume)
        if earlier.conditions[0].settings.get("game") != game:
            raise LexcoreError(f"{resume} does not hold a run of the {game} game")
        result = experiment.resume(earlier, options.games, traced)
    else:
        reading = ReadSettings(decimal=decimal)
        stage = experiment.table_stage(world, reading) if world else experiment.Stage()
        stage = (experiment.with_graph(stage, graph) if graph else stage)._replace(trace=traced)
        result = experiment.play(GameSettings.of(options.as_dict() | {"game": game}), trials, stage)
    stories = result.conditions[0].arrays["stories"].values if traced else ()
    if output.json:
        for story in stories:
            log.info("%s\n", story)
    output.deliver(result, "\n\n".join([*stories, str(result)]))
    if picture:
        from lexcore.report.plots.games import overview_figure

        output.draw(overview_figure(result.conditions[0]), picture)


def _numbers(ranges: str, most: int) -> list[int]:
    numbers: list[int] = []
    for part in filter(str.strip, ranges.split(",")):
        match = re.fullmatch(r"\s*(\d{1,16})(?:-(\d{1,16}))?\s*", part)
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise LexcoreError(f"--trace takes numbers and ranges, as in 1-3,878, not {part!r}")
        numbers += span[: most + 1]
    return numbers
