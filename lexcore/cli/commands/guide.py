"""lexcore guide: one simulated robot tells routes in invented words, and another drives them.

`settings` has the options for the building, the robots and the lesson in which they learn their
words. `trials` has the number of independent trials, their seed, and how many run at once. A trial
is one route. `output` has the options -o, --force and --json. Its `run` runs the experiment, prints
the result, stores it if -o names a file, and draws any `picture`. It refuses to write over the
input files that it is given, and hands the experiment a `ledger`, which keeps the trials as they
finish.
"""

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
    """Two simulated robots learn words. One tells routes in them, and the other drives those.

    The leader drives to a goal and says the way, and the follower must get there by the words
    alone. `routes` is the number of routes, each of which is a trial. `settings` describe the
    building, the robots and their training drives, and `trials` gives the seed and the number of
    jobs. The share that arrives is printed, and stored as `output` says. The first route is drawn
    into `picture`.
    """
    picture = output.picture_path(picture, "guide.png", can_animate=True)
    output.run(
        "guide",
        lambda ledger: lexcore.guide(settings, trials, routes=routes, ledger=ledger),
        [*named_files(settings).values()],
        picture,
    )
