"""lexcore sweep: run one experiment for each combination of the settings in a plan.

The result is stored and printed, as JSON if `json` is set. If some trials failed, the others are
still stored, and the command then ends with an error.
"""

import logging
from itertools import chain
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from lexcore.cli.options import Json, Output, command_line
from lexcore.cli.terminal import exit_slowly_for
from lexcore.errors import LexcoreError
from lexcore.io.guard import spare_inputs
from lexcore.io.output import check_distinct

log = logging.getLogger(__name__)


def sweep(
    plan: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    scheduler: str | None = None,
    trials: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    picture: Path | None = None,
    all_measures: Annotated[bool, Parameter(negative="")] = False,
    force: Annotated[bool, Parameter(negative="")] = False,
    json: Json = False,
) -> None:
    """Run a grid of settings from a TOML plan. If it is stopped, the same command resumes it.

    Parameters
    ----------
    plan
        A TOML file: experiment = "NAME", its inputs and trials, then [settings] and [grid].
    output
        Store the run here (.h5). Until it is complete, finished trials are in OUTPUT.trials.
    scheduler
        The address of a Dask scheduler, as in tcp://HOST:8786 (default: this machine's cores).
    trials
        Trials in each condition (default: the plan's, or else the experiment's).
    seed
        The integer that decides everything random (default: the plan's, or else 0).
    jobs
        Trials to run at once (default: all cores, or the whole cluster).
    picture
        Draw the main measure with its confidence bands into this .png, .svg or .pdf.
    all_measures
        Print every measure, and not only the main ones. The output always holds all.
    force
        Overwrite the output, and drop the unfinished trials of a plan that has since changed.
    """
    from lexcore.parallel.dask import NOISY
    from lexcore.sweeps.plan import read_plan
    from lexcore.sweeps.run import run_plan

    if scheduler:
        for name in NOISY:  # For good, since the command's exit would still set them off.
            logging.getLogger(name).setLevel(logging.CRITICAL)
    check_distinct(output, picture)
    printer = Output(force=force, json=json)
    picture = picture and printer.picture_path(picture)
    parsed = read_plan(plan, trials=trials, seed=seed, jobs=jobs)
    exit_slowly_for(chain([parsed.title], parsed.fixed.values(), *parsed.grid.values()))
    if picture:
        spare_inputs(picture, *parsed.files())
    try:
        result = run_plan(parsed, output, scheduler, force, command_line())
    except BaseException as error:
        if hasattr(error, "result"):  # It was interrupted, or could not be saved.
            printer.show(error.result, all_measures=all_measures)
        raise
    log.info("wrote %s", output)
    printer.show(result, picture, all_measures=all_measures)
    failed = sum(sum(each.measures.get("failed", ())) for each in result.conditions)
    if failed:
        raise LexcoreError(f"{failed:,.0f} of the trials failed; the others are in {output}")
