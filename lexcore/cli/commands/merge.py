"""lexcore merge: join two stored populations, store the result and print it.

`force` allows files that exist to be overwritten.
"""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import lexcore
from lexcore.cli.options import Force, Output
from lexcore.errors import LexcoreError
from lexcore.games.settings import USUAL_CONTACT
from lexcore.io.guard import spare_inputs
from lexcore.io.output import check_output

log = logging.getLogger(__name__)


def merge(
    first: Path,
    second: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    contact: float = USUAL_CONTACT,
    force: Force = False,
) -> None:
    """Put two stored populations together, as groups that have met. `play --resume` goes on.

    Parameters
    ----------
    first
        A run of play. Its first trial's agents are taken, and its rules hold for all.
    second
        Another, of the same game, kind of concept and channels. Its words are respelt.
    output
        Store the merged population here (.h5).
    contact
        Share of the games from now on that are between groups.
    """
    check_output(output, force)
    spare_inputs(output, first, second)
    both = _population_in(first).merge(_population_in(second), contact)
    result = both.to_result()
    lexcore.save_result(result, output, force)
    log.info("wrote %s", output)
    Output().show(result)


def _population_in(path: Path) -> "lexcore.Population":
    """Return the first trial's agents from the stored run of `play` in the file `path`.

    Another experiment's run is refused, and so is one that was played on recorded scenes.
    """
    run = lexcore.load_result(path)
    if run.experiment != "play" or "scenes" in run.from_python:
        raise LexcoreError(f"{path} is not a run of play in a world, so it cannot be merged")
    return lexcore.Population.load(run)
