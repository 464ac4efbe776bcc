"""lexcore play: a population plays one of the built-in language games.

`options` has the game's settings, such as --agents and --games, or is None if none was typed.
`trials` has the number of independent trials, their seed, and how many run at once. `output` has
the options -o, --force and --json. Its `run` runs the experiment, prints the result, stores it if
-o names a file, and draws any `picture`. It refuses to write over the input files that it is given,
and hands the experiment a `ledger`, which keeps the trials as they finish.
"""

import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import lexcore
from lexcore.cli.options import FLAT, Output, TrialOptions
from lexcore.errors import LexcoreError
from lexcore.games.own.names import SHIPPED, is_own_game
from lexcore.games.settings import Game, GameSettings, PlayOptions
from lexcore.io.settings import ReadSettings
from lexcore.io.text import printable
from lexcore.settings import Trials, names_a_function, unknown, with_functions

RESUMED = ("contact", "contact_at", "generations", "bottleneck", "peer_games")
"""What a resumed run may change, beside its games and its own rules."""


def play(
    game: str,
    /,
    *,
    world: Path | None = None,
    later: Path | None = None,
    decimal: Literal["point", "comma"] | None = None,
    columns: str | None = None,
    ignore: str | None = None,
    sheet: str | None = None,
    graph: Path | None = None,
    resume: Path | None = None,
    trace: str = "",
    options: Annotated[PlayOptions | None, FLAT] = None,
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: Path | None = None,
) -> None:
    """Language games in a population: Steels', or a game of your own.

    Parameters
    ----------
    game
        discrimination, language, guessing or naming, whose options are below.
        For category, or your own FILE.py, `lexcore play GAME --help` lists the options.
    world
        A table with a row for each object, in place of a generated world.
    later
        A second table, which is the world from --change-at on.
    decimal
        The world's decimal mark, where its numbers leave it open.
    columns
        The only columns of the world that are channels, as in A,B,C.
    ignore
        Columns of the world that are no channels, as in A,B.
    sheet
        The world's sheet, in a workbook (default: the one with most cells).
    graph
        A network with a node for each agent: GraphML, GML, GEXF or a list of edges.
    resume
        Go on with the agents, world and settings of a stored run.
    trace
        Tell these games of the first trial, as in 1-3,878.
    picture
        Draw the curves, the concepts and the words into this .png, .svg or .pdf.
    """
    if is_own_game(game):
        raise LexcoreError(f"name this game before its options, as in `lexcore play {game} ...`")
    if game not in get_args(Game):
        raise unknown("game", game, [*get_args(Game), *SHIPPED, "FILE.py"])
    from lexcore.experiments.population import play as experiment
    from lexcore.experiments.population.stage import read_stage
    from lexcore.experiments.population.tracing import MAX_TRACED
    from lexcore.parallel.ledger import Ledger

    options = options or PlayOptions()
    traced = _game_numbers(trace, MAX_TRACED)
    picture = picture and output.picture_path(picture)
    # The user's own rules and, in a resumed run, the other settings that are to change.
    own: Any = {n: v for n, v in options.as_dict().items() if names_a_function(v)}
    if resume:
        usual = PlayOptions()
        own |= {n: getattr(options, n) for n in RESUMED if getattr(options, n) != getattr(usual, n)}
        kept = PlayOptions(games=options.games, **own), Trials(jobs=trials.jobs)
        if world or later or graph or (options, trials) != kept:
            raise LexcoreError(
                "--resume keeps the stored settings, but for --games, your own rules, "
                "and the options of contact and of generations"
            )
    own = with_functions(GameSettings, own)

    def resume_run(stored: Path, ledger: Ledger) -> lexcore.Result:
        """Play more games with the agents of the run in the file `stored`; return the result.

        `ledger` records the trial when it ends. A run of another kind of game is refused.
        """
        earlier = lexcore.load_result(stored)
        if earlier.conditions[0].settings.get("game") != game:
            raise LexcoreError(f"{stored} does not hold a run of the {game} game")
        return experiment.resume(earlier, options.games, traced, ledger, **own)

    def start_run(ledger: Ledger) -> lexcore.Result:
        """Play with new agents, in the world and network that the options give; return the result.

        `ledger` records the trials as they finish.
        """
        reading = ReadSettings(decimal=decimal, columns=columns, ignore=ignore, sheet=sheet)
        stage = read_stage(world, graph, reading, later=later)._replace(trace=traced)
        settings = GameSettings.of(options.as_dict() | {"game": game} | own)
        return experiment.play(settings, trials, stage, ledger=ledger)

    def play_and_trace(ledger: Ledger) -> lexcore.Result:
        """Start or resume the run, print the games that --trace asks for, and return the result.

        `ledger` records the trials as they finish. With --json, those games go to standard error.
        """
        result = resume_run(resume, ledger) if resume else start_run(ledger)
        if traced:
            stream = sys.stderr if output.json else sys.stdout
            for story in result.conditions[0].arrays["stories"].values:
                print(printable(story), end="\n\n", file=stream)
        return result

    # The stored run is not listed as an input, since a run may go on in its own file.
    rules = [each.file for each in own.values() if names_a_function(each)]
    output.run("play", play_and_trace, [world, later, graph, *rules], picture)


def _game_numbers(ranges: str, most: int) -> list[int]:
    """Return the game numbers in the text `ranges`, such as "1-3,878", or refuse other text.

    Each range is cut to its first `most` + 1 numbers, which bounds memory and still shows that
    there were too many.
    """
    numbers: list[int] = []
    for part in filter(str.strip, ranges.split(",")):
        match = re.fullmatch(r"\s*(\d{1,16})(?:-(\d{1,16}))?\s*", part)
        span = range(0)
        if match:
            first, last = match[1], match[2] or match[1]
            span = range(int(first), int(last) + 1)
        if not span:
            raise LexcoreError(f"--trace takes numbers and ranges, as in 1-3,878, not {part!r}")
        numbers += span[: most + 1]
    return numbers
