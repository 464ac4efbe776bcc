"""lexcore demo: one robot tells another the way, in words that they have invented.

`output` is the folder that gets guide.h5 and report.html. `trials` has the number of routes, their
seed, and how many are driven at once. `force` allows files that exist to be overwritten. `json`
prints the figures as JSON in place of the story.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import lexcore
from lexcore.cli.options import Force, Json, TrialOptions, command_line
from lexcore.cli.terminal import wrapped
from lexcore.io.output import check_output
from lexcore.settings import Trials

if TYPE_CHECKING:
    from lexcore.condition import Condition

Folder = Annotated[Path, Parameter(alias="-o", help="The folder to fill.")]

ROUTES = 8
"""Few enough for a first look. Each is driven four times: by the words, and by three controls."""
LESSON_METRES = 300
"""How far the robots drive to learn their words."""


def demo(
    *,
    output: Folder = Path("lexcore-demo"),
    trials: TrialOptions = Trials(),
    force: Force = False,
    json: Json = False,
) -> None:
    """Tell and drive some routes in a simulated office, store the run, and write its report."""
    output.mkdir(parents=True, exist_ok=True)
    run_file, page_file = output / "guide.h5", output / "report.html"
    check_output(run_file, force)
    check_output(page_file, force)

    routes = replace(trials, trials=trials.trials or ROUTES)
    result = lexcore.guide(trials=routes, lesson_metres=LESSON_METRES)
    result = replace(result, command=command_line())
    lexcore.save_result(result, run_file, force)
    title = "One robot tells another the way, in words that they invented"
    lexcore.report_page({"Told routes": result}, title=title).save(page_file, force)

    if json:
        print(dumps(result.rows()))
    else:
        print(wrapped("\n\n".join(_story(result.conditions[0]))))
    last_line = f"\nTo see the routes and the words, open this page in a browser: {page_file}"
    print(last_line, file=sys.stderr if json else sys.stdout)


def _story(told: "Condition") -> Iterator[str]:
    """Yield paragraphs that explain the demo's told routes to someone who knows nothing of lexcore.

    `told` holds each route's measures, and `told[name].mean` is a measure's mean over the routes.
    """
    from lexcore.experiments.guiding import outcomes
    from lexcore.plotting.glossary import percent

    def share(measure: str) -> str:
        """Return the mean of a measure over the routes as a percentage, in text."""
        return percent(told[measure].mean)

    yield (
        "Two simulated robots invented words for places, and one then told the other the way in "
        f"those words. The second robot reached the goal on {share('arrived')} of "
        f"{told.trials:,} route{'' if told.trials == 1 else 's'}."
    )
    yield (
        f"1. They invent words. One robot, the leader, drives {LESSON_METRES} m through an office, "
        "and the other, the follower, drives the same ways. Each has a lidar, which is a spinning "
        "laser that measures distances. The leader makes up words for how places look, and the "
        "follower learns how those places look to its own lidar."
    )
    yield (
        f"2. The leader tells a route. It drives to a new goal, {told['route_metres'].mean:.0f} m "
        f"on average, and says the way in about {told['message_words'].mean:.0f} words. The words "
        "for turns are built in, and all the others are invented. Its first sentence was:"
    )
    yield f"    {outcomes.first_sentence(told)}"
    yield (
        "3. The follower drives by that sentence alone. It starts where the leader did, with no "
        "map, after some furniture has been moved. It turns, and at last stops, where the place "
        f"fits the words. It has reached the goal if it stops within {outcomes.ARRIVED:g} m of it, "
        'says "here", and has touched nothing on the way. '
        f"{outcomes.failures(told)}"
    ).strip()
    yield (
        "4. Was it the words? To find out, lexcore repeats each route with the true turns, but "
        "with each invented word swapped for another. The follower then reached the goal on "
        f"{share('shuffled_arrived')} of the routes. Words are not the only way to tell a route: "
        "when it was given measured distances in their place, it reached the goal on "
        f"{share('distance_arrived')}."
    )
    yield "All of this is simulated. Nothing in lexcore has yet run on a physical robot."
