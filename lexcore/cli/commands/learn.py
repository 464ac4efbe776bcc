"""lexcore learn, name and routes: words for the places in a recording.

Agent a senses the `input`. Agent b senses the `partner` recording or, without one, its own part of
the input. `settings` choose the learner, the agents' views and how the readings are divided.
`trials` has the number of independent trials, their seed, and how many run at once. `reading` has
the options that say how a file is read, such as its columns or its scan topic.

`output` has the options -o, --force and --json. Its `run` runs the experiment, prints the result,
stores it if -o names a file, and draws any `picture`. It refuses to write over the input files that
it is given, and hands the experiment a `ledger`, which keeps the trials as they finish.

A stored `run` holds only the names of a user's functions. So `perception` and `partner_perception`,
which make each agent's views, must be given again as "module:function", as must a user's `learner`
for `routes`.
"""

import csv
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import lexcore
from lexcore._utils.own import Own
from lexcore.cli.options import FLAT, Output, Picture, Reading, TrialOptions
from lexcore.experiments.places.settings import LearnSettings
from lexcore.io.settings import ReadSettings
from lexcore.settings import Trials, as_typed, named_files, with_functions

if TYPE_CHECKING:
    from lexcore.parallel.ledger import Ledger

Run = Annotated[Path, Parameter(help="A run stored by `lexcore learn -o`.")]
Input = Annotated[Path, Parameter(help="A recording, CARMEN log, ROS bag or table.")]
Partner = Annotated[
    Path | None, Parameter(help="What agent b sensed: on the same drive, or from the same start.")
]
Again = Annotated[
    str | None, Parameter(help="The module:function that the run was given. A file never runs it.")
]


def learn(
    *inputs: Input,
    partner: Partner = None,
    settings: Annotated[LearnSettings, FLAT] = LearnSettings(),
    reading: Reading = ReadSettings(),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: Picture = None,
) -> None:
    """Two agents learn words for recordings, and are tested on stretches that were held out.

    Agent a senses the recordings `inputs`, and agent b the recording `partner`, or its own part of
    the inputs if that is None. `reading` says how the files are read, `settings` choose the learner
    and the views, and `trials` says how often to repeat it. How well the agents' words agree is
    printed, stored as `output` says, and drawn into any `picture`.
    """
    from lexcore.experiments.places.learn import learn_from
    from lexcore.experiments.places.partners.bodies import Drives

    picture, settings = output.picture_path(picture), as_typed(settings)
    background = ExitStack()  # The map is still wanted when the result is stored.

    def experiment(ledger: "Ledger") -> lexcore.Result:
        """Read the recordings, learn words from them, and return the result.

        `ledger` records the trials as they finish. If a map will be needed to store or draw the
        result, it is begun in a background process.
        """
        drives = Drives.read(inputs, partner, settings.partner_topic, reading)
        # What is stored or drawn needs a map. To pair a partner, one may be made in any case.
        if (output.output or picture) and drives.partner is None:
            background.enter_context(drives.positions[0].meanwhile(trials.jobs))
        if picture:  # Later, the other cores would be idle during this import.
            import_module("lexcore.report.plots.style")
        return learn_from(drives, settings, trials, ledger)

    with background:
        output.run(
            "learn", experiment, [*inputs, partner, *named_files(settings).values()], picture
        )


def name(
    run: Annotated[Path, Parameter(help="A run stored by `lexcore learn` or `play`, with -o.")],
    input: Input | None = None,
    /,
    *,
    partner: Partner = None,
    learner: Annotated[str | None, Parameter(help="Whose words (default: the first's).")] = None,
    perception: Again = None,
    partner_perception: Again = None,
    reading: Reading = ReadSettings(),
) -> None:
    """Name every scan of a recording, or object of a table, as CSV on standard output.

    Given only a run of play, it prints what each agent says for each object of its world.

    `run` is the stored run whose agents speak. `input` is the file that agent a is to name, and
    `partner` agent b's; `reading` says how they are read. For a run of learn, `learner` chooses
    whose words are used, and `perception` and `partner_perception` name any functions of the user's
    that made the two agents' views.
    """
    from lexcore.experiments.population.name import is_population, name_objects

    result = lexcore.load_result(run)
    perceptions = (perception, partner_perception) if partner_perception else perception
    if is_population(result):
        table = name_objects(
            result, input, reading, learner=learner, partner=partner, perception=perceptions
        )
        csv.writer(sys.stdout, lineterminator="\n").writerows(table.rows())
        return
    from lexcore.experiments.places.predict import csv_lines, name, read_for

    first, other = read_for(result, input, partner, reading)
    names = name(result, first, learner, perceptions, partner=other)
    print("\n".join(csv_lines(first or other or lexcore.Recording(), names)))


def routes(
    run: Run,
    input: Input,
    /,
    *,
    partner: Partner = None,
    learner: Again = None,
    perception: Again = None,
    partner_perception: Again = None,
    reading: Reading = ReadSettings(),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: Picture = None,
) -> None:
    """Train with a run's settings on the first half of a log, then test on the rest.

    The test is whether a place gets the same word on a second visit. `run` is a stored run of
    learn, `input` is agent a's recording and `partner` agent b's, and `reading` says how they are
    read. `learner`, `perception` and `partner_perception` name any functions of the user's that the
    run had. `trials` says how often to repeat it. The result is printed, stored as `output` says,
    and drawn into `picture`.
    """
    from lexcore.experiments.places.predict import read_for

    picture = output.picture_path(picture, "route.png")
    typed = {"learner": learner, "perception": perception, "partner_perception": partner_perception}
    own = with_functions(LearnSettings, {name: text for name, text in typed.items() if text})

    def experiment(ledger: "Ledger") -> lexcore.Result:
        """Train with the stored run's settings on half of the log, and test on the rest.

        It returns the result. `ledger` records the trials as they finish.
        """
        words = lexcore.load_result(run)
        first, other = read_for(words, input, partner, reading)
        return lexcore.routes(words, first or input, trials, partner=other, ledger=ledger, **own)

    functions = [each.file for each in own.values() if isinstance(each, Own)]
    output.run("routes", experiment, [run, input, partner, *functions], picture)
