"""The protocol of Botoko Ekila and others (arXiv 2401.08461), for the three kinds of concept.

Agents play guessing games about the objects of a table, and are tested on objects that were held
out. The kinds of concept are discrimination trees, Gaussians and prototypes. A *part* of the
protocol is one variation, such as noise or failing sensors, and the first part, "clean", has none.
Each of the `conditions` holds all trials of one kind of concept in one part, and
`condition[name].mean` is a measure's mean over them.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import result_of
from lexcore.experiments.population.play import as_played
from lexcore.experiments.population.stage import read_stage
from lexcore.experiments.population.trial import trial
from lexcore.experiments.population.verdict import had_too_few_games
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.games.rules import CONCEPTS
from lexcore.games.settings import GameSettings, ProtocolSettings
from lexcore.io.read import Input
from lexcore.parallel.ledger import Ledger, keeping
from lexcore.parallel.trials import run_conditions
from lexcore.result import Condition, Result
from lexcore.settings import Trials, Value, configured

log = logging.getLogger(__name__)


def concepts(
    table: Input,
    trials: Trials | int | None = None,
    *,
    ledger: Ledger | None = None,
    **options: Value,
) -> Result:
    """Trees, Gaussian concepts and prototypes, side by side in each part of the protocol.

    Parameters
    ----------
    table : path, DataFrame or array, shape (objects, channels)
        As the `world` of `play`.
    trials : Trials or their number, default 1
    ledger : Ledger, optional
        Where a command keeps the finished trials.
    **options
        `agents` (10), `context` (10), `holdout` (0.25), `games` (a million), and any fields of
        `Trials`.

    Returns
    -------
    Result
        A condition for each part and kind, whose settings name them as `part` and `concepts`.

    Examples
    --------
    >>> run = concepts(np.random.default_rng(0).random((200, 4)), agents=2, games=40)
    >>> [(each.settings["part"], each.settings["concepts"]) for each in run.conditions[2:4]]
    [('clean', 'prototypes'), ('noise 0.01', 'trees')]
    """
    protocol, trials = configured(ProtocolSettings(), trials, options)
    stage = read_stage(table)
    base = stage.newborns(GameSettings.of(protocol.as_dict())).settings
    plan = []
    for part, changes in _parts(base).items():
        try:
            settings = stage.newborns(GameSettings.of(base.as_dict() | changes)).settings
            plan += [(part, replace(settings, concepts=kind)) for kind in CONCEPTS]
        except LexcoreError as obstacle:  # Half of a small table may not fill a context.
            log.warning("left out %r: %s", part, obstacle)
    functions = [partial(trial, settings, stage) for _, settings in plan]
    labels = [{"part": part, **settings.as_dict()} for part, settings in plan]
    with keeping("concepts", ledger) as ledger:
        played = run_conditions(functions, labels, trials, EXPERIMENTS["concepts"].trials, ledger)
    conditions = []
    for (part, settings), condition in zip(plan, played, strict=True):
        actual = as_played(condition, settings).settings
        conditions.append(replace(condition, settings={"part": part, **actual}))
    result = result_of("concepts", conditions, trials, _verdict(conditions))
    inputs = tuple(each._replace(role="inputs") for each in stage.inputs)
    return replace(result, inputs=inputs, from_python=() if inputs else ("inputs",))


def _parts(base: GameSettings) -> dict[str, dict[str, Value]]:
    """Return the parts of the protocol by name, each as the settings that it changes.

    `base` are the clean part's settings, which give the number of games and of sensory channels.
    Noise and offsets are shares of a channel's range. With only one channel, the parts in which
    agents lack or lose channels are left out.
    """
    midway = max(base.length // 2, 1)
    lacking: dict[str, dict[str, Value]] = {
        "each lacks one channel": {"blind": 1},
        "each lacks half": {"blind": base.channels // 2},
        "sensors fail midway": {"fail_at": midway},
    }
    return {
        "clean": {},
        "noise 0.01": {"noise": 0.01},
        "noise 0.03": {"noise": 0.03},
        "offsets of 0.1": {"miscalibration": 0.1},
        **(lacking if base.channels > 1 else {}),
        "world changes midway": {"change_at": midway},
    }


def _too_few(conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield a sentence on how many games are needed, if any of the `conditions` had too few.

    It names each kind of concept whose success was poor after fewer games than it usually needs.
    """
    needs: dict[str | None, int] = {}
    for each in conditions:
        settings = GameSettings.among(each.settings)
        if had_too_few_games(settings, settings.length, each["communicative_success"].mean):
            needs.setdefault(settings.concepts, settings.enough)
    if needs:
        listed = ", ".join(f"{games:,} with {kind}" for kind, games in needs.items())
        yield (
            f"{settings.length:,} games are too few to judge by: a run of this size needs about "
            f"{listed}."
        )


def _verdict(conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield sentences on each kind of concept's success in the clean part, and in its worst part.

    `conditions` has each kind in each part, with the clean part first. Any warning of too few games
    follows, and then the highest chance level.
    """
    for kind in CONCEPTS:
        of_kind = [each for each in conditions if each.settings["concepts"] == kind]
        worst = min(of_kind, key=lambda each: each["communicative_success"].mean)
        clean = of_kind[0]
        yield (
            f"With {kind}, hearers find the topic in {clean['communicative_success'].mean:.1%} "
            f"of clean games, and at worst in {worst['communicative_success'].mean:.1%} "
            f"({worst.settings['part']})."
        )
    yield from _too_few(conditions)
    chance = max(each["chance_success"].mean for each in conditions)
    yield (
        f"Words drawn at random would score {chance:.1%} at most. Prototypes "
        "draw on word forms that all agents know, and tell their partners apart; the others do not."
    )
