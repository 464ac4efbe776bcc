"""Runs a sweep's plan. Trials are saved as they finish, so that a stopped sweep can resume.

A `SweepPlan` has the experiment, its input files, the fixed settings, and the values of those that
vary. Each combination of these is a *condition*. A `Ledger` keeps finished trials in a *journal*,
which is a file beside the output, and a `Tally` holds their measures in memory.
"""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lexcore._utils import progress
from lexcore._utils.cores import usable_cores
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import TrialData, named_sources, settings_with_functions
from lexcore.io.guard import spare_inputs
from lexcore.io.output import PathLike, check_output
from lexcore.parallel.dask import cluster
from lexcore.parallel.grid import Failed, Finished, Grid
from lexcore.parallel.ledger import Ledger
from lexcore.parallel.tally import Tally
from lexcore.parallel.trials import run_grid
from lexcore.parallel.workers import processes
from lexcore.result import Result
from lexcore.settings import Settings, Value
from lexcore.sweeps.plan import SweepPlan, describe, errors_in, read_plan
from lexcore.sweeps.verdict import MAX_FAILURES, failures, verdict

log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    """A sweep that is ready to run: its trials, and what describes each of its conditions."""

    grid: Grid
    labels: list[dict[str, Value]]
    """Each condition's settings, as they are stored."""
    names: list[str]
    """Each condition's place in the grid, for messages."""
    data: TrialData
    """What the experiment has made of its input files."""
    given: list[Any]
    """What each condition's trials get of that data."""


def sweep(
    plan: PathLike | Mapping[str, Any],
    output: PathLike | None = None,
    *,
    trials: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    force: bool = False,
    command: str = "",
) -> Result:
    """Run one experiment over a grid of settings, on all cores or on a cluster.

    Parameters
    ----------
    plan : path or dict
        A TOML file, or a dict of the same shape.
    output : path, optional
        Trials are saved beside it as they finish, and the same call resumes.
    trials, seed, jobs : int, optional
        They overrule the plan's.
    scheduler : Dask address, cluster or client, optional
    force : bool
        Overwrite the output, and drop the unfinished trials of a plan that has since changed.
    command : str
        The command line to store with the result.

    Returns
    -------
    Result
        With a condition for each combination in the grid.

    Examples
    --------
    >>> result = sweep({"experiment": "naming", "trials": 3, "grid": {"agents": [4, 8]}})
    >>> [(each.settings["agents"], each.trials) for each in result.conditions]
    [(4, 3), (8, 3)]
    """
    parsed = read_plan(plan, trials=trials, seed=seed, jobs=jobs)
    return run_plan(parsed, output, scheduler, force, command)


def run_plan(
    parsed: SweepPlan, output: PathLike | None, scheduler: Any, force: bool, command: str
) -> Result:
    """Run the checked plan `parsed`, and return a result with a condition for each combination.

    The result is saved at the path `output`, unless that is None. `scheduler` is a Dask address,
    cluster or client, or None for this machine's cores. `force` allows the output, and the journal
    of a different plan, to be overwritten. `command` is the command line to store with the result.

    Trials that fail are left out, and it is an error only if all do. If saving fails, the error
    carries the result as its attribute `result`.
    """
    if output is not None:
        if Path(output).exists():  # A large grid's files take a moment to list.
            spare_inputs(output, *parsed.files())
        check_output(output, force)
    prepared = _prepare(parsed)
    with Ledger("sweep", output, force) as ledger:
        tally = _run(prepared, ledger, scheduler, parsed.run.jobs)
        if not tally.finished.any():
            raise LexcoreError(f"every trial failed. {failures(prepared.names, tally)[0]}")
        conditions = tuple(
            map(prepared.data.finish, tally.conditions(prepared.labels), prepared.given)
        )
        result = Result(
            experiment="sweep",
            conditions=conditions,
            seed=parsed.run.seed,
            inputs=prepared.data.sources,
            from_python=(*prepared.data.from_python, *settings_with_functions(conditions)),
            verdict=tuple(verdict(parsed, conditions, prepared.names, tally)),
            command=command,
        )
        try:
            ledger.save(result)
        except (LexcoreError, OSError) as error:
            vars(error)["result"] = result  # So that it can still be shown.
            raise
    return result


def _prepare(plan: SweepPlan) -> Prepared:
    """Check the settings of each condition of `plan`, read its inputs, and return what is to run.

    Each condition gets a function that runs one trial, with its settings and data bound into it.
    Conditions that turn out to have the same settings are kept only once.
    """
    experiment = plan.entry
    points = list(plan.points())
    asked = []
    for point in points:  # All are checked before any file is read.
        with errors_in(describe(point)):
            asked.append(plan.settings(point))
    if experiment.check:
        experiment.function("check")(asked)
    shared: TrialData = experiment.function("data")(plan.inputs, plan.reading, plan.run.seed)
    shared = shared._replace(sources=(*shared.sources, *named_sources(asked)))
    trial = experiment.function("trial")
    distinct: dict[Settings, tuple[dict[str, Any], Any]] = {}
    for number, _ in progress.slices("preparing", len(asked), 1):
        with errors_in(describe(points[number])):
            actual, data = shared.prepare(asked[number])
        distinct.setdefault(actual, (points[number], data))
    if len(distinct) < len(asked):
        log.warning("only %d of the %d conditions differ", len(distinct), len(asked))
    functions = tuple(partial(trial, s, data) for s, (_, data) in distinct.items())
    return Prepared(
        grid=Grid(functions, plan.trials, plan.run.seed, tolerated=(Exception,)),
        labels=[plan.label(settings, point) for settings, (point, _) in distinct.items()],
        names=[describe(point) for point, _ in distinct.values()],
        data=shared,
        given=[data for _, data in distinct.values()],
    )


def _run(prepared: Prepared, ledger: Ledger, scheduler: Any, jobs: int | None) -> Tally:
    """Run the trials of the `prepared` sweep, and return the tally of all their outcomes.

    Those that are already in the journal of `ledger` are not run again, and new ones are added to
    it. They run on the Dask `scheduler`, or in local processes if that is None. `jobs` is the most
    at once, and None means as many as there is room for.
    """
    grid = prepared.grid
    tally, journal = ledger.enter(grid, prepared.labels, prepared.data.sources)
    reported: set[str] = set()

    def note(outcome: Finished | Failed) -> None:
        """Write an `outcome` of finished trials to the journal, or warn of a failed trial.

        Each cause of failure is reported once, and only the first few are.
        """
        if isinstance(outcome, Finished):
            journal(outcome)  # Failures are left out, so that a resumed sweep tries them again.
        elif outcome.cause not in reported and len(reported) < MAX_FAILURES:
            reported.add(outcome.cause)
            log.warning("a trial failed, and the rest go on: %s", outcome.cause)

    if scheduler is None:
        pool = partial(processes, journal=ledger.journal)
        run_grid(grid, tally, pool, jobs or usable_cores(), note)
    else:
        run_grid(grid, tally, partial(cluster, scheduler), jobs or tally.finished.size, note)
    return tally
