"""The views for the trials of a command or a sweep. Conditions that see alike share them.

A view is the vector of features that an agent makes of its readings at one moment. A condition is
one choice of settings, with its trials. `drives` has the recordings that a run learns from, and any
partner's recording, which only agent b senses. A `TrialData` has two steps: `prepare` runs before a
condition's trials, and `finish` after them.

A sweep's `inputs` has a list of paths, or of objects made in Python, under the name of each role:
"inputs" and "partner". `reading` has the options that say how a file is read, such as its columns
or its scan topic.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import Inputs, TrialData, sources_of, without_file
from lexcore.experiments.places.dataset import PairedViews, view_maker
from lexcore.experiments.places.partners.bodies import Drives
from lexcore.experiments.places.settings import LearnSettings
from lexcore.experiments.places.stored_arrays import on_a_map
from lexcore.experiments.places.training import complete
from lexcore.io.settings import ReadSettings
from lexcore.result import Condition

MAX_VIEW_BYTES = 2 * 10**9
"""The most memory that the views of all of a sweep's conditions may take together."""


def of_drives(drives: Drives) -> TrialData:
    """Return the steps that run before and after each condition's trials on `drives`.

    The first fills in the defaults of the settings, and makes both agents' views. The second places
    the stored path and walls on the corrected map.
    """
    views = view_maker(drives)

    def prepare(settings: LearnSettings) -> tuple[LearnSettings, PairedViews]:
        """Fill in the settings' defaults, and return them with both agents' paired views."""
        settings = complete(settings, drives)
        return settings, views(settings)

    def finish(condition: Condition, seen: PairedViews) -> Condition:
        """Return the finished `condition` with its path and walls placed on the corrected map.

        `seen` has the paired views that `prepare` made for it. The map is made only if those arrays
        are ever read.
        """
        return on_a_map(condition, seen, drives.for_pictures)

    return TrialData(prepare, finish=finish)


def of_inputs(
    inputs: Inputs,
    reading: ReadSettings,
    seed: int,
    data_of: Callable[[Drives], TrialData] = of_drives,
) -> TrialData:
    """Return the steps that run before and after each condition of a sweep over `inputs`.

    `data_of` is a function that makes those steps from recordings that have been read. It is called
    once for each topic of the partner, since the conditions may differ in that, and so in what is
    read.

    A sweep without a recording is refused, and so is one whose views need more than
    `MAX_VIEW_BYTES`. `seed` is not needed here.
    """
    if not inputs["inputs"]:
        raise LexcoreError('this experiment needs a recording: add inputs = "FILE" at the top')
    (partner,) = inputs.get("partner") or [None]
    made_by: dict[Any, TrialData] = {}

    @cache
    def with_topic(topic: str | None) -> TrialData:
        """Read the recordings, with this bag topic as the partner's, and return their steps."""
        return data_of(Drives.read(inputs["inputs"], partner, topic, reading))

    def prepare(settings: LearnSettings) -> tuple[Any, Any]:
        """Return one condition's `settings` with their defaults filled in, and its views.

        It raises an error if the views of all conditions so far take over `MAX_VIEW_BYTES`.
        """
        data = with_topic(settings.partner_topic)
        actual, views = data.prepare(settings)
        made_by[views] = data
        if sum(each.nbytes for each in made_by) > MAX_VIEW_BYTES:
            raise LexcoreError(
                f"the views of a sweep may take {MAX_VIEW_BYTES / 1e9:g} GB in all; "
                "vary view, cells, width and memory less, or split the plan"
            )
        return actual, views

    def finish(condition: Condition, views: Any) -> Condition:
        """Return `condition` as it is after the `finish` step of the recordings that it used.

        `views` is what `prepare` returned for it, and tells which recordings those were.
        """
        return made_by[views].finish(condition, views)

    return TrialData(prepare, sources_of(inputs, reading), without_file(inputs), finish)
