"""lexcore demo"""

import sys
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from lexcore.cli.options import Force, Json, TrialOptions, command_line
from lexcore.settings import Trials

Folder = Annotated[Path, Parameter(alias="-o", help="The folder to fill.")]


def demo(
    *,
    output: Folder = Path("lexcore-demo"),
    trials: TrialOptions = Trials(),
    force: Force = False,
    json: Json = False,
) -> None:
    """Simulate a drive through an office, learn words for it, and test them on second visits."""
    from lexcore.report import demo

    learned, followed, page = demo.demo(output, trials, command_line(), force)
    print(dumps(learned.rows()) if json else "\n\n".join([str(learned), *followed.verdict]))
    print(f"\nOpen the report in a browser: {page}", file=sys.stderr if json else sys.stdout)
