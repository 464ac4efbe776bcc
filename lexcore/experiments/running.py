"""The trials of a command or a call, prepared by the same `TrialData` as those of a sweep.

A condition holds the measures of all trials under one choice of settings. `trials` has the number
of independent trials, their seed, and how many run at once.
"""

from collections.abc import Sequence
from functools import partial

from lexcore.experiments.inputs import TrialData
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.parallel.ledger import Ledger
from lexcore.parallel.trials import run_conditions
from lexcore.result import Condition
from lexcore.settings import Settings, Trials


def run_experiment(
    name: str,
    data: TrialData,
    asked: Sequence[Settings],
    trials: Trials,
    ledger: Ledger,
    brief: bool = False,
) -> list[Condition]:
    """Run the experiment called `name`, and return a condition for each of the settings `asked`.

    `data.prepare` turns each of those into the settings that really run and the trials' input, and
    `data.finish` completes each condition afterwards. `trials` says how often each is repeated.
    `ledger` records the trials as they finish, so that an interrupted run can resume. `brief`
    trials spend most of their time in Python, and so may run in processes in place of threads.
    """
    experiment = EXPERIMENTS[name]
    prepared = [data.prepare(settings) for settings in asked]
    functions = [partial(experiment.function("trial"), *each) for each in prepared]
    labels = [settings.as_dict() for settings, _ in prepared]
    done = run_conditions(functions, labels, trials, experiment.trials, ledger, brief)
    return [data.finish(each, given) for each, (_, given) in zip(done, prepared, strict=True)]
