"""A run of a user's own game, from its start or from a stored one.

`trials` has the number of independent trials, their seed, and how many run at once. A `graph` is a
network with a node for each agent, or its file. A `ledger` keeps the trials as they finish, so that
an interrupted run does not lose them. A `condition` holds all trials of one choice of settings:
each measure's value in each trial, and the first trial's arrays. `condition[name]` is a measure's
mean over the trials, with its standard error.
"""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lexcore._utils.own import Own
from lexcore.errors import LexcoreError, OptionName
from lexcore.experiments.inputs import result_of
from lexcore.experiments.own.trial import SUCCESS, Setup, trial_data, with_setup
from lexcore.experiments.registry import OWN_GAME
from lexcore.experiments.running import run_experiment
from lexcore.games.own.game import Game, class_of, find_game
from lexcore.io.hdf5.results import load_result
from lexcore.io.settings import ReadSettings
from lexcore.parallel.grid import joined
from lexcore.parallel.ledger import Ledger, keeping
from lexcore.result import Condition, Result
from lexcore.settings import Trials, configured

log = logging.getLogger(__name__)

BRIEF_GAMES = 1_000_000
"""A shorter trial spends much of its time in Python, on births and measures."""


def play_own(
    game: Any,
    trials: Trials | int | None = None,
    *,
    graph: Any = None,
    resume: Any = None,
    ledger: Ledger | None = None,
    **options: Any,
) -> Result:
    """Run the trials of a user's own game, and return the result. `lexcore.play` calls this.

    `game` is a subclass of `Game`, an instance of one, its name such as "file.py", or the `Own` (a
    name that carries the class) which `find_game` made of that. `options` are its settings and
    those of `Trials`. `trials` may be just their number, and None means one. `graph` says who may
    meet, and None leaves that to the settings. `ledger` records the trials as they finish, and None
    makes a new one.

    The result has one condition, with the game's measures and curves. If `resume` is an earlier
    result, or its path, that run's first trial goes on. A graph or several trials are then refused.
    """
    found = game if isinstance(game, Own) else find_game(game)
    given = game.as_dict() if isinstance(game, Game) else {}
    settings, run = configured(class_of(found).of(given | {"game": found}), trials, options)
    if resume is not None:
        if graph is not None:
            raise LexcoreError("a resumed run keeps its network, so it takes no graph")
        if (run.trials or 1) > 1:
            raise LexcoreError("only the first trial's agents are stored, so only that one goes on")
        earlier = resume if isinstance(resume, Result) else load_result(resume)
        asked = given | options | ({"seed": run.seed} if run.seed else {})
        return _resumed(found, earlier, asked, ledger)
    data = trial_data({"graph": [] if graph is None else [graph]}, ReadSettings(), run.seed)
    with keeping(OWN_GAME, ledger) as ledger:
        brief = settings.total_games < BRIEF_GAMES
        (condition,) = run_experiment(OWN_GAME, data, [settings], run, ledger, brief)
    result = result_of(OWN_GAME, [condition], run, _verdict(condition))
    inputs = () if data.from_python else data.sources
    return replace(result, inputs=inputs, from_python=(*data.from_python, *result.from_python))


def _resumed(
    found: Own, earlier: Result, asked: Mapping[str, Any], ledger: Ledger | None
) -> Result:
    """Play more games with the first trial's agents of the result `earlier`, and return the whole.

    They go on as if they had never stopped, and the curves run from the very first game. `found` is
    the game's name, and carries its class as it is now. `ledger` records the trial when it ends.

    `asked` are the settings that the user gave. `asked["games"]` is the number of further games, by
    default as many again, and no other may differ from the stored ones. A sweep, or a run of
    another game, is refused.
    """
    before, game_class = earlier.conditions[0], class_of(found)
    if len(earlier.conditions) > 1:
        raise LexcoreError("this is a sweep; to give it more games, run its plan again with more")
    if earlier.experiment != OWN_GAME or "state/played" not in before.arrays:
        raise LexcoreError("only a run of play with this game can be resumed, and this is none")
    if _class_name(before.settings["game"]) != _class_name(found):
        raise LexcoreError(f"the stored run is of {before.settings['game']}, not of {found}")
    stored = {**before.settings, "seed": earlier.seed}
    for name in asked.keys() - {"game", "games", "jobs", "trials"}:
        if asked[name] != stored.get(name, asked[name]):
            raise LexcoreError(
                f"a resumed run keeps its stored settings, so {name} stays {stored[name]}; only ",
                OptionName("games"),
                " may be given",
            )
    # A setting that the game has gained since may be given.
    played = int(before.arrays["state/played"].values[0])
    games = played + (asked.get("games") or played)
    settings = game_class.among({**asked, **stored, "game": found, "games": games})

    if before.trials > 1:
        log.warning("only the first of the %d trials goes on: its agents are stored", before.trials)
    start = {name: quantity.values for name, quantity in before.arrays.items()}
    data, run = with_setup(Setup(start["state/links"], start)), Trials(seed=earlier.seed)
    with keeping(OWN_GAME, ledger) as ledger:
        (after,) = run_experiment(OWN_GAME, data, [settings], run, ledger)

    # The result is that of one run from the first game on.
    first_trial = before.curves["trial"] == 0
    curves = joined([{n: each[first_trial] for n, each in before.curves.items()}, after.curves])
    after = replace(after, curves=curves)
    result = result_of(OWN_GAME, [after], run, _verdict(after))
    from_python = [name for name in earlier.from_python if name != "game"]
    return replace(result, inputs=earlier.inputs, from_python=(*from_python, *result.from_python))


def _class_name(game: object) -> str:
    """Return "Class" from a `game`'s name, "file.py:Class". That part stays if the file moves."""
    return str(game).rpartition(":")[2]


def _verdict(condition: Condition) -> Iterator[str]:
    """Yield sentences on the numbers of agents and games in `condition`, and on its success.

    The success is left out if the game reports none, and stands beside its chance level if it has
    one.
    """
    settings = condition.settings
    name = _class_name(settings["game"])
    yield f"{settings['agents']:,} agents played {settings['games']:,} games of {name}."
    if SUCCESS not in condition.measures:
        return
    success = f"Their success at the end was {condition[SUCCESS]}"
    if np.isnan(condition.measures.get("chance_success", np.nan)).all():
        yield f"{success}. To see it beside chance, let the game's measures give chance_success."
    else:
        yield f"{success}, against {condition['chance_success']} by chance."
