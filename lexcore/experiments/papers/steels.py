"""The experiments behind Figures 1 to 3 of Steels' paper, which gives curves and no numbers.

The paper is "Constructing and sharing perceptual distinctions". One agent grows discrimination
trees alone, and then a population plays language games with them.
"""

from dataclasses import replace

from lexcore.experiments.inputs import result_of
from lexcore.experiments.population.play import play
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.games.settings import GameSettings
from lexcore.parallel.ledger import Ledger, keeping
from lexcore.result import Result
from lexcore.settings import Settings, Trials, Value, configured

# Of the setting, the paper gives the five objects of its Figure 2, and that objects lack channels.
WORLD = GameSettings(game="language", agents=10, objects=5, context=4, missing=0.2, games=4000)
ALONE = replace(WORLD, game="discrimination", agents=1, objects=30, context=5)
CONDITIONS = (
    replace(ALONE, games=10),
    replace(ALONE, games=500),
    WORLD,
    replace(WORLD, repair=False, refine=False),
)


def steels(
    trials: Trials | int | None = None, *, ledger: Ledger | None = None, **options: Value
) -> Result:
    """One agent early and late, then language games with and without repair after a mismatch.

    Parameters
    ----------
    trials : Trials or their number, default 20
    ledger : Ledger, optional
        Where a command keeps the finished trials.
    **options
        Any fields of `Trials`.

    Returns
    -------
    Result
        With those four conditions, and a sentence on each of the paper's figures.

    Examples
    --------
    >>> [each.settings["games"] for each in steels(trials=1).conditions]
    [10, 500, 4000, 4000]
    """
    _, trials = configured(Settings(), trials, options)
    trials = replace(trials, trials=trials.trials or EXPERIMENTS["steels"].trials)
    with keeping("steels", ledger) as ledger:
        conditions = tuple(
            play(settings, trials, ledger=ledger).conditions[0] for settings in CONDITIONS
        )
    early, late, repaired, literal = conditions
    verdict = (
        f"Figure 1: one agent's trees grow from {early['features'].mean:.0f} features to "
        f"{late['features'].mean:.0f}, and then fail in "
        f"{1 - late['discriminative_success'].mean:.1%} of games.",
        f"Figure 2: failure in discrimination falls to "
        f"{1 - repaired['discriminative_success'].mean:.1%} (the paper: toward 0), and "
        f"communicative success rises to {repaired['communicative_success'].mean:.1%} (the paper: "
        f"toward 1), where random words would score {repaired['chance_success'].mean:.1%}. With no "
        f"repair or refinement by the hearer it is {literal['communicative_success'].mean:.1%}.",
        f"Figure 3: of the distinctions that either of two agents makes, both make "
        f"{repaired['tree_agreement'].mean:.0%}; with no repair or refinement, "
        f"{literal['tree_agreement'].mean:.0%}.",
    )
    return result_of("steels", conditions, trials, verdict)
