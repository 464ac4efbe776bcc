"""lexcore reproduce"""

from typing import Annotated

from cyclopts import App, Parameter

from lexcore.cli.commands.learn import Input
from lexcore.cli.options import FLAT, Output, Picture, Reading, TrialOptions
from lexcore.experiments.places.settings import LearnSettings, MeaningSettings
from lexcore.io.output import spare_inputs
from lexcore.io.settings import ReadSettings
from lexcore.learners.settings import LearnerSettings
from lexcore.settings import Trials

app = App(name="reproduce", help="The papers' tables and figures, beside their own values.")


@app.command(name="table1")
def table1(
    *,
    learner: Annotated[str, Parameter(help="How the agents learn.")] = "imitation",
    spread: Annotated[float, Parameter(help="Of the first weights.")] = LearnerSettings.spread,
    trials: TrialOptions = Trials(),
    output: Output = Output(),
) -> None:
    """Fleischer and Shapiro's simulation, under three models of perceptual error."""
    from lexcore.experiments.papers import fleischer_shapiro, published

    result = fleischer_shapiro.table1(MeaningSettings(learner=learner, spread=spread), trials)
    output.deliver(result, published.comparison(result))


@app.command(name="table2")
def table2(
    input: Input | None = None,
    /,
    *,
    settings: Annotated[LearnSettings, FLAT] = LearnSettings(learner="imitation"),
    reading: Reading = ReadSettings(),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
) -> None:
    """Their robot experiment, on a log or else on a simulated drive."""
    from lexcore.experiments.papers import fleischer_shapiro, published
    from lexcore.io.read import read

    spare_inputs(output.output, input)
    result = fleischer_shapiro.table2(input and read(input, reading), settings, trials)
    output.deliver(result, published.comparison(result))


@app.command(name="figure1")
def figure1(
    *,
    learner: Annotated[
        str | None, Parameter(help="Beside the paper's two (default: infomax).")
    ] = None,
    spread: Annotated[
        tuple[float, ...], Parameter(negative="", help="Of the first weights; may be repeated.")
    ] = (LearnerSettings.spread, 1.0),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: Picture = None,
) -> None:
    """Their Figure 1: information against the number of symbols."""
    from lexcore.experiments.papers import fleischer_shapiro, published

    picture = output.picture_path(picture, "figure1.png")
    learners: list[str] = ["imitation", "negotiation", learner or "infomax"]
    result = fleischer_shapiro.figure1(list(dict.fromkeys(learners)), spread, trials)
    output.deliver(result, published.comparison(result))
    if picture:
        from lexcore.report.plots.lexicon_size import sizes_figure

        output.draw(sizes_figure(result), picture)


@app.command(name="steels")
def steels(
    *, trials: TrialOptions = Trials(), output: Output = Output(), picture: Picture = None
) -> None:
    """Steels' Figures 1 to 3: trees, failure and success."""
    from lexcore.experiments.papers import steels as experiment

    picture = output.picture_path(picture, "steels.png")
    result = experiment.steels(trials)
    output.deliver(result)
    if picture:
        from lexcore.report.plots.games import steels_figure

        output.draw(steels_figure(result.conditions), picture)
