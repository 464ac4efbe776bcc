"""lexcore reproduce: repeat a paper's experiment, and print its values beside ours.

Each command's parameters become its options. `settings` has those of the experiment itself.
`trials` has the number of independent trials, their seed, and how many run at once. `reading` has
the options that say how a file is read, such as its columns or its scan topic. `output` has the
options -o, --force and --json. Its `run` runs the experiment, prints the result, stores it if -o
names a file, and draws any `picture`. It refuses to write over the input files that it is given,
and hands the experiment a `ledger`, which keeps the trials as they finish.

`spread` is that of the learners' random first weights. `as_typed` loads any function of the user's
that the settings name, and `named_files` lists the files that they name.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from cyclopts import App, Parameter

import lexcore
from lexcore.cli.commands.learn import Input
from lexcore.cli.help import (
    LEARNING,
    MAIN,
    READING,
    RUNNING,
    THE_REST,
    BySubject,
    Subjects,
    with_example,
)
from lexcore.cli.options import FLAT, Output, Picture, Reading, TrialOptions
from lexcore.experiments.places.settings import LearnSettings, MeaningSettings
from lexcore.games.settings import ProtocolSettings
from lexcore.io.settings import ReadSettings
from lexcore.learners.settings import LearnerSettings
from lexcore.settings import Trials, as_typed, named_files

if TYPE_CHECKING:
    from lexcore.parallel.ledger import Ledger

Function = TypeVar("Function", bound=Callable[..., None])
FEW_OPTIONS = {MAIN: THE_REST, **RUNNING}

app = App(
    name="reproduce",
    help=with_example(
        "Repeat the papers' experiments, and show their values beside ours.",
        "lexcore reproduce table1",
    ),
)


def _experiment(
    summary: str, example: str, options: Subjects = FEW_OPTIONS
) -> Callable[[Function], Function]:
    """Return a decorator that adds a command to `reproduce`, with `summary` atop its help.

    `example` is what follows `reproduce` on a command line, and its first word names the command.
    `options` maps the title of each box of help to the options in it.
    """
    text = with_example(summary, f"lexcore reproduce {example}")
    return app.command(name=example.split()[0], help=text, help_formatter=BySubject(options))


@_experiment(
    "Fleischer and Shapiro's Table 1: words for ten meanings, under errors of perception.",
    "table1 --trials 100",
)
def table1(
    *,
    learner: Annotated[str, Parameter(help="How the agents learn.")] = "imitation",
    spread: Annotated[
        float, Parameter(help="Spread of the first weights.")
    ] = LearnerSettings.spread,
    trials: TrialOptions = Trials(),
    output: Output = Output(),
) -> None:
    """Fleischer and Shapiro's simulation, under three models of perceptual error.

    Two agents learn words for ten abstract meanings, by the method `learner`, from random first
    weights of that `spread`. Their disagreement, the bits that they share and their number of words
    are printed beside the paper's. `trials` says how often to repeat it, and `output` where to
    store it.
    """
    settings = as_typed(MeaningSettings(learner=learner, spread=spread))
    output.run(
        "table1",
        lambda ledger: lexcore.table1(settings, trials, ledger=ledger),
        [*named_files(settings).values()],
    )


@_experiment(
    "Fleischer and Shapiro's Table 2: words for what a robot sees, in a log or in the simulator.",
    "table2 corridor.h5",
    {MAIN: "learner symbols trials output", **LEARNING},
)
def table2(
    input: Input | None = None,
    /,
    *,
    settings: Annotated[LearnSettings, FLAT] = LearnSettings(learner="imitation"),
    reading: Reading = ReadSettings(),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
) -> None:
    """Fleischer and Shapiro's robot experiment, on a log or else on a simulated drive.

    Two agents learn words for what a robot saw. Their disagreement, the bits that they share and
    their number of words are printed beside the paper's. `input` is the recording, read as
    `reading` says, or None for a simulated drive. `settings` choose the learner, the views and the
    number of words. `trials` says how often to repeat it, and `output` where to store it.
    """
    settings = as_typed(settings)

    def run(ledger: "Ledger") -> lexcore.Result:
        """Read the recording, if one was named, and run the trials of Table 2.

        It returns their result. `ledger` records the trials as they finish.
        """
        recording = input and lexcore.read(input, reading)
        return lexcore.table2(recording, settings, trials, ledger=ledger)

    output.run("table2", run, [input, *named_files(settings).values()])


@_experiment(
    "Fleischer and Shapiro's Figure 1: information against the number of words.",
    "figure1 --picture figure1.png",
)
def figure1(
    *,
    learner: str = "infomax",
    spread: Annotated[tuple[float, ...], Parameter(negative="")] = (LearnerSettings.spread, 1.0),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: Picture = None,
) -> None:
    """Fleischer and Shapiro's Figure 1: information against the number of symbols.

    Parameters
    ----------
    learner
        The learner to show beside the paper's two.
    spread
        Spread of the first weights; may be repeated.
    """
    picture = output.picture_path(picture, "figure1.png")
    settings = as_typed(MeaningSettings(learner=learner))
    learners = list(dict.fromkeys(["imitation", "negotiation", settings.learner]))
    output.run(
        "figure1",
        lambda ledger: lexcore.figure1(learners, spread, trials, ledger=ledger),
        [*named_files(settings).values()],
        picture,
    )


@_experiment(
    "Steels' Figures 1 to 3: how trees of features grow, and games come to succeed.",
    "steels --picture steels.png",
)
def steels(
    *, trials: TrialOptions = Trials(), output: Output = Output(), picture: Picture = None
) -> None:
    """Steels' Figures 1 to 3: trees, failure and success.

    It plays the paper's discrimination and language games, prints a sentence on each figure, and
    draws the curves into `picture`. `trials` says how often to repeat it, and `output` where to
    store it.
    """
    picture = output.picture_path(picture, "steels.png")
    output.run("steels", lambda ledger: lexcore.steels(trials, ledger=ledger), [], picture)


@_experiment(
    "The published tests of continuous concepts, for trees, Gaussians and prototypes.",
    "concepts wines.csv --ignore quality",
    {MAIN: "agents context holdout games", **READING, **RUNNING},
)
def concepts(
    table: Annotated[Path, Parameter(help="A table with a row for each object.")],
    /,
    *,
    settings: Annotated[ProtocolSettings, FLAT] = ProtocolSettings(),
    reading: Reading = ReadSettings(),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: Picture = None,
) -> None:
    """The protocol for continuous concepts: trees, gaussian and prototypes side by side.

    Agents with each of these three kinds of concept play guessing games about the objects in
    `table`, with clean, noisy and failing sensors. `reading` says how the table is read, and
    `settings` give the numbers of agents and games, the size of a context and the share of objects
    held out. `trials` says how often to repeat it. The success of each kind is printed, stored as
    `output` says, and drawn into `picture`.
    """
    picture = output.picture_path(picture, "concepts.png")

    def run(ledger: "Ledger") -> lexcore.Result:
        """Read the table of objects, and run the trials on it.

        It returns their result. `ledger` records the trials as they finish.
        """
        objects = lexcore.read(table, reading)
        return lexcore.concepts(objects, trials, ledger=ledger, **settings.as_dict())

    output.run("concepts", run, [table], picture)
