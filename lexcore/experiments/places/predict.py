"""A stored run's words for any recording."""

import logging
from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Ints
from lexcore.errors import LexcoreError
from lexcore.io.hdf5.results import load_result
from lexcore.io.output import PathLike
from lexcore.io.read import Input, as_recording
from lexcore.learners.base import Agent
from lexcore.perception.views.kinds import Perception, differ, make_views, rig
from lexcore.perception.views.settings import ViewSettings
from lexcore.recording import Recording
from lexcore.result import Condition, Result
from lexcore.settings import unknown

log = logging.getLogger(__name__)

Run = Result | PathLike

ROWS_AT_ONCE, MAX_SLICES = 20_000, 32
"""Each slice passes once over the whole recording, so their number must not grow with it."""


class Names(NamedTuple):
    """Each agent's word for every row."""

    a: Ints
    b: Ints


def name(
    run: Run, recording: Input, learner: str | None = None, perception: Perception | None = None
) -> Names:
    """Each agent's word for every row of a recording, from the first trial of a run.

    Parameters
    ----------
    run : Result of `learn`, or its path
    recording : Recording, path, or (rows, features) array or DataFrame
    learner : str, optional
        Whose words; by default those of the run's first learner.
    perception : function, optional
        The one that the run was given, if any.

    Returns
    -------
    Names, with `a` and `b` of shape (rows,)

    Examples
    --------
    >>> import lexcore
    >>> drive = lexcore.simulate(metres=40)
    >>> lexcore.name(lexcore.learn(drive, trials=1), drive).a.shape == (len(drive),)
    True
    """
    condition, given = learned(run, learner), recording
    recording, settings = as_recording(recording), ViewSettings.among(condition.settings)
    channels = list(condition.arrays["channels"].values)
    agents = [Agent.from_arrays(condition.arrays, f"agents/{who}") for who in "ab"]
    if isinstance(given, np.ndarray) and len(recording.channels) > len(channels) > 0:
        raise LexcoreError(
            f"the run's views have {len(channels)} columns, not {len(recording.channels)}"
        )
    count = len(recording)
    words = np.empty((2, count), np.int64)
    for start, stop in progress.slices("naming", count, max(ROWS_AT_ONCE, count // MAX_SLICES)):
        with progress.part("naming", start, stop, count):
            views = make_views(recording, np.arange(start, stop), settings, channels, perception)
            words[:, start:stop] = [agent.name(views.reshape(len(views), -1)) for agent in agents]
    if count and differ(condition.arrays["rigs"].values, rig(recording, settings)).all():
        log.warning(
            "the range sensor of %s is unlike that with which the words were learned, "
            "so they will not mean the same places",
            recording.name,
        )
    return Names(*words)


def learned(run: Run, learner: str | None = None) -> Condition:
    """The condition of `run` that holds `learner`'s trained agents."""
    run = run if isinstance(run, Result) else load_result(run)
    trained = [each for each in run.conditions if "agents/a/prototypes" in each.arrays]
    if not trained:
        raise LexcoreError(f"this is a run of `{run.experiment}`; give one made by `lexcore learn`")
    for each in trained:
        if learner in (None, each.settings["learner"]):
            return each
    raise unknown("learner", learner, dict.fromkeys(str(c.settings["learner"]) for c in trained))


def csv_lines(recording: Recording, names: Names) -> list[str]:
    """A row for each scan, in file order. Without poses, their cells are empty."""
    places = [",,,"] * len(recording)
    if recording.poses is not None:
        table = np.column_stack([recording.travel, recording.poses]).tolist()
        places = [f"{travel:.6f},{x:.6f},{y:.6f},{theta:.6f}" for travel, x, y, theta in table]
    rows = enumerate(zip(places, names.a.tolist(), names.b.tolist(), strict=True))
    lines = [f"{scan},{place},{a},{b}" for scan, (place, a, b) in rows]
    return ["scan,travel,x,y,theta,word_a,word_b", *lines]
