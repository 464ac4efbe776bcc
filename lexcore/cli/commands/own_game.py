"""lexcore play, for a game whose options are known only once its file has been read.

`trials` has the number of independent trials, their seed, and how many run at once. `output` has
the options -o, --force and --json. Its `run` runs the experiment, prints the result, stores it if
-o names a file, and draws any `picture`. It refuses to write over the input files that it is given,
and hands the experiment a `ledger`, which keeps the trials as they finish.
"""

import inspect
import shlex
from collections.abc import Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Parameter

from lexcore.cli.help import NETWORK, RUNNING, THE_REST, BySubject, with_example
from lexcore.cli.options import Output, TrialOptions
from lexcore.experiments.registry import OWN_GAME
from lexcore.games.own.game import BASE_SETTINGS, Game, class_of, find_game
from lexcore.games.own.names import SHIPPED
from lexcore.settings import Trials


def program_for(name: str, typed: Sequence[str]) -> App:
    """Return the command `lexcore play NAME`, with an option for each setting of that game.

    `name` is that of a game that comes with lexcore, such as "category", or the path of a user's
    Python file. `typed` are the words after it on the command line. They are not parsed here, but
    --groups among them is refused with its reason.
    """
    found = find_game(name)
    game_class = class_of(found)
    _refuse_groups(name, game_class, typed)

    def play(
        *,
        graph: Path | None = None,
        resume: Path | None = None,
        trials: TrialOptions = Trials(),
        output: Output = Output(),
        picture: Path | None = None,
        **settings: Any,
    ) -> None:
        """Play the game.

        `settings` are the game's own options that were typed. `trials` says how often to repeat the
        run, and `output` where to store the result, which is also printed.

        Parameters
        ----------
        graph
            A network with a node for each agent: GraphML, GML, GEXF or a list of edges.
        resume
            Go on with the agents and settings of a stored run.
        picture
            Draw the curve of each measure into this .png, .svg or .pdf.
        """
        from lexcore.experiments.own.play import play_own

        picture = picture and output.picture_path(picture)
        # The stored run is not listed as an input, since a run may go on in its own file.
        output.run(
            OWN_GAME,
            lambda ledger: play_own(
                found, trials, graph=graph, resume=resume, ledger=ledger, **settings
            ),
            [graph, found.file],
            picture,
        )

    # The parser reads the signature, so the game's settings take the place of **settings there.
    # Unlike a class of settings, they then show which options were typed.
    *common, _ = inspect.signature(play).parameters.values()
    specs = sorted(fields(game_class), key=lambda spec: spec.name in BASE_SETTINGS)
    options = [_option(spec) for spec in specs if spec.name != "game"]
    vars(play)["__signature__"] = inspect.Signature([*options, *common])
    play.__annotations__ |= {option.name: option.annotation for option in options}
    about = inspect.cleandoc(game_class.__doc__ or "")
    app = App(
        name=f"lexcore play {name}",
        help=with_example(about, f"lexcore play {shlex.quote(name)} --trials 10 -o run.h5"),
        help_formatter=BySubject({"The game": THE_REST, **NETWORK, **RUNNING}),
        help_format="plaintext",
        version_flags=(),
        suppress_keyboard_interrupt=False,
    )
    app.default(play)
    return app


def _refuse_groups(name: str, game_class: type[Game], typed: Sequence[str]) -> None:
    """Raise a usage error if --groups is among the `typed` words, since such games have none.

    The parser alone would suggest an unrelated option with a similar spelling. `name` is the game's
    as it was typed. A `game_class` that defines a setting `groups` for itself keeps that option.
    """
    options = {word.partition("=")[0] for word in typed}
    has_setting = any(spec.name == "groups" for spec in fields(game_class))
    if "--groups" not in options or has_setting or options & {"--help", "-h"}:
        return
    subject = f"the {name} game has" if name in SHIPPED else "games of your own have"
    raise CycloptsError(
        msg=f"{subject} no groups; --groups is for discrimination, language, guessing and naming"
    )


def _option(spec: "Field[Any]") -> inspect.Parameter:
    """Return a keyword-only parameter from which Cyclopts makes one command-line option.

    `spec` is the dataclass field of one of a game's settings, and gives the name, the type, the
    default and the line of help.
    """
    kind = Annotated[spec.type, Parameter(help=spec.metadata["help"])]  # type: ignore[name-defined]
    return inspect.Parameter(
        spec.name, inspect.Parameter.KEYWORD_ONLY, default=spec.default, annotation=kind
    )
