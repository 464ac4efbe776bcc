"""lexcore guide"""

from typing import Annotated

from cyclopts import Parameter

import lexcore
from lexcore.cli.options import FLAT, Output, RoutePicture, TrialOptions
from lexcore.experiments.guiding.settings import GuideSettings
from lexcore.settings import Trials, named_files


def guide(
    *,
    routes: Annotated[
        int | None, Parameter(help="Routes to tell, 100 by default. Each is a trial.")
    ] = None,
    settings: Annotated[GuideSettings, FLAT] = GuideSettings(),
    trials: TrialOptions = Trials(),
    output: Output = Output(),
    picture: RoutePicture = None,
) -> None:
    """Two simulated robots learn words. One tells routes in them, and the other drives those."""
    picture = output.picture_path(picture, "guide.png", can_animate=True)
    output.run(
        "guide",
        lambda ledger: lexcore.guide(settings, trials, routes=routes, ledger=ledger),
        [*named_files(settings).values()],
        picture,
    )
