"""lexcore replay: check the games that robots played, or play new ones on what they sensed.

`changes` has an option for each rule of the robots' games, such as --game, --agents and --pointing,
and for --trials, --seed and --jobs. Each is None unless it was typed. If none but --jobs was, a
log's games are recomputed from its raw samples, and any difference is an error. Otherwise new games
are played on the objects that the robots saw, with the typed rules in place of the recorded ones. A
plain recording or table always gets new games, and a log of told routes can only be checked.

`reading` has the options that say how a file is read, such as its columns or its scan topic.
`output` has the options -o, --force and --json. Its `run` runs the experiment, prints the result,
stores it if -o names a file, and draws any `picture`. It refuses to write over the input files that
it is given, and hands the experiment a `ledger`, which keeps the trials as they finish.
"""

from pathlib import Path
from typing import Annotated

import lexcore
from lexcore.cli.options import FLAT, Output, Reading
from lexcore.experiments.robots.settings import Changes
from lexcore.io.settings import ReadSettings


def replay(
    file: Path,
    /,
    *,
    changes: Annotated[Changes, FLAT] = Changes(),  # type: ignore[valid-type]
    reading: Reading = ReadSettings(),
    output: Output = Output(),
    picture: Path | None = None,
) -> None:
    """Check a live log's games against its samples. With any setting, play new games on them.

    Parameters
    ----------
    file
        A log of lexbridge play, a recording, or a table with left and right columns. A log is
        checked; with any setting, new games are played, and the rest stay as recorded. A log of
        lexbridge guide is checked too.
    picture
        Draw streams and their crossings into this .png, .svg or .pdf.
    """
    picture = picture and output.picture_path(picture)
    given = changes.as_dict()  # type: ignore[attr-defined]
    output.run(
        "replay",
        lambda ledger: lexcore.replay(file, reading, ledger=ledger, **given),
        [file],
        picture,
    )
