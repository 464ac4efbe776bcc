"""A run of Steels' games or the naming game, from its start or from a stored one.

A `condition` holds all trials of one choice of settings: each measure's value in each trial, and
the first trial's arrays. `condition[name]` is a measure's mean over the trials, with its standard
error. A `ledger` keeps the trials as they finish, so that an interrupted run does not lose them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lexcore._utils.arrays import Quantity
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import result_of
from lexcore.experiments.population.settling import with_length
from lexcore.experiments.population.stage import Stage, read_stage, trial_data_of
from lexcore.experiments.population.verdict import verdict
from lexcore.experiments.running import run_experiment
from lexcore.games.groups import group_labels
from lexcore.games.networks import Graph
from lexcore.games.own.names import is_own_game
from lexcore.games.population import Population
from lexcore.games.settings import GameSettings
from lexcore.io.output import PathLike
from lexcore.io.read import Input
from lexcore.parallel.ledger import Ledger, keeping
from lexcore.result import Condition, Result
from lexcore.settings import Option, Trials, configured

if TYPE_CHECKING:
    from lexcore.games.own.game import Game

BRIEF_GAMES = 100_000  # A shorter trial spends much of its time outside the kernels.


def play(
    game: "GameSettings | Game | type[Game] | PathLike",
    trials: Trials | int | None = None,
    stage: Stage = Stage(),
    *,
    world: Input | None = None,
    later: Input | None = None,
    graph: "Graph | PathLike | None" = None,
    ledger: Ledger | None = None,
    **options: Option,
) -> Result:
    """A population plays games, and is measured over the last tenth or on objects held out.

    Parameters
    ----------
    game : {"discrimination", "language", "guessing", "naming", "category"}, GameSettings or Game
        A game of your own is a subclass of `Game`, an instance of one, or its "file.py".
    trials : Trials or their number, default 1
    stage : Stage
        Recorded scenes, the channels' names, or the games to trace.
    world : path, DataFrame or array, shape (objects, channels), optional
        A file or a DataFrame is scaled, and names the channels. An array must lie within 0 to 1.
    later : as `world`, optional
        The world from game `change_at` on. Two tables are scaled together, column by column.
    graph : networkx graph or its file, optional
        A node for each agent.
    ledger : Ledger, optional
        Where a command keeps the finished trials.
    **options
        Any fields of `GameSettings` and `Trials`. `alignment`, `topic` and `meeting` may be
        functions of your own. A `Game` takes its own settings, and `resume`: an earlier result to
        go on with, or its path.

    Returns
    -------
    Result
        With one condition, whose arrays hold the first trial's curves, agents and sample games.

    Examples
    --------
    >>> play("naming", agents=5, games=1000, trials=3)["converged"].mean
    1.0
    """
    if is_own_game(game):
        if world is not None or later is not None or stage.from_python:
            raise LexcoreError("this game makes its own world, so it takes only a graph")
        from lexcore.experiments.own.play import play_own  # It brings Numba.

        return play_own(game, trials, graph=graph, ledger=ledger, **options)
    assert isinstance(game, str | GameSettings)
    usual = GameSettings.of({"game": game}) if isinstance(game, str) else game
    settings, trials = configured(usual, trials, options)
    stage = read_stage(world, graph, stage=stage, later=later)
    brief = settings.length < BRIEF_GAMES
    with keeping("play", ledger) as ledger:
        (condition,) = run_experiment(
            "play", trial_data_of(stage), [settings], trials, ledger, brief
        )
    condition = as_played(condition, settings)
    result = result_of("play", [condition], trials, verdict(condition))
    own = (*stage.from_python, *result.from_python)
    return replace(result, inputs=stage.inputs, from_python=own)


def as_played(condition: Condition, settings: GameSettings) -> Condition:
    """Return `condition` labelled with `settings`, corrected to what its first trial really had.

    The numbers of agents, objects, channels and groups are read from the stored agents, since a
    given world or graph decides them. The number of games is filled in too.
    """
    agents, *_ = condition.arrays["population/counters"].values.tolist()
    objects, channels = condition.arrays["population/world"].values.shape
    groups = max(len(group_labels(condition.arrays["population/groups"].values)), 1)
    actual = replace(settings, agents=agents, objects=objects, channels=channels, groups=groups)
    return replace(condition, settings=with_length(actual).as_dict())


def resume(
    earlier: Result,
    games: int | None = None,
    trace: Sequence[int] = (),
    ledger: Ledger | None = None,
    **own: Any,
) -> Result:
    """Play more games with the first trial's agents, just as if they had never stopped.

    `own` are settings that change from here on. Among them, `generations` counts further ones. By
    default, a run of generations gets as many again; given `games`, its last generation plays on.

    `earlier` is the result of a run of `play` in a world, and any other is refused. `games` is the
    number of further games, and `trace` has the numbers of those to tell step by step.

    `ledger` records the trial when it ends, or is None. The return value is the result of the
    further games.
    """
    condition = earlier.conditions[0]
    if earlier.experiment != "play" or "scenes" in earlier.from_python:
        raise LexcoreError("only a run of play in a world, not on robots or scenes, can be resumed")
    settings = Population.from_arrays(condition.settings, condition.arrays).settings
    start = dict(condition.arrays)
    if "learning_time" in condition.measures:
        start["learning_time"] = Quantity(condition.measures["learning_time"][:1], "1")
    stage = Stage(start=start, trace=trace, inputs=earlier.inputs)
    if games and own.get("generations"):
        raise LexcoreError("a resumed run takes more games or more generations, but not both")
    if games:
        settings = replace(settings, games=games, stop_early=None, generations=None)
    return play(settings, Trials(seed=earlier.seed), stage, ledger=ledger, **own)
