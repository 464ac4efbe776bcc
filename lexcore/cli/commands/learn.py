"""lexcore learn, name and routes"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import lexcore
from lexcore.cli.options import FLAT, Output, Picture, Reading, TrialOptions
from lexcore.experiments.places.settings import LearnSettings
from lexcore.io.settings import ReadSettings
from lexcore.settings import Trials

Run = Annotated[Path, Parameter(help="A run stored by `lexcore learn -o`.")]
Input = Annotated[Path, Parameter(help="A recording, CARMEN log, ROS bag or table.")]


def learn(
    *inputs: Input,
    settings: Annotated[LearnSettings, FLAT] = LearnSettings(),
    reading: Reading = ReadSettings(),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: Picture = None,
) -> None:
    """Two agents learn words for recordings, and are tested on stretches that were held out."""
    picture = output.picture_path(picture)
    recordings = [lexcore.read(path, reading) for path in inputs]
    output.deliver(lexcore.learn(*recordings, settings=settings, trials=trials), picture)


def name(
    run: Run,
    input: Input,
    /,
    *,
    learner: Annotated[str | None, Parameter(help="Whose words (default: the first's).")] = None,
    reading: Reading = ReadSettings(),
) -> None:
    """Name every scan of a recording with a run's words, as CSV on standard output."""
    from lexcore.experiments.places.predict import csv_lines

    result, recording = lexcore.load_result(run), lexcore.read(input, reading)
    print("\n".join(csv_lines(recording, lexcore.name(result, recording, learner))))


def routes(
    run: Run,
    input: Input,
    /,
    *,
    reading: Reading = ReadSettings(),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: Picture = None,
) -> None:
    """Train with a run's settings on the first half of a log, then test on second visits."""
    picture = output.picture_path(picture, "route.png")
    result = lexcore.routes(lexcore.load_result(run), lexcore.read(input, reading), trials)
    output.deliver(result, picture)
