"""lexcore sweep"""

import logging
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import lexcore
from lexcore.cli.options import Json, command_line
from lexcore.io.text import printable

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
    force
        Overwrite the output, and drop the unfinished trials of a plan that has since changed.
    """
    result = lexcore.sweep(
        plan,
        output,
        trials=trials,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        force=force,
        command=command_line(),
    )
    log.info("wrote %s", output)
    print(dumps(result.rows()) if json else printable(str(result)))
