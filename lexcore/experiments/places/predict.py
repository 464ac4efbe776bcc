"""A stored run's words for any recording.

A `run` is a result of `learn`, or its path. A `condition` is the part of it that holds one
learner's settings and trained agents, a (or 0) and its partner b (or 1). Words are integers, and
`UNPAIRED` (-1) stands for no word. A view is the vector of features that an agent makes of its
readings at one moment. `reading` has the options that say how a file is read, such as its columns
or its scan topic. `settings` are those with which the words were learned.
"""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Ints
from lexcore._utils.frames import beside
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import is_path
from lexcore.experiments.places.dataset import OwnPerceptions
from lexcore.experiments.places.partners.bodies import read_partner, sensed
from lexcore.experiments.places.partners.pairing import UNPAIRED, pairing, partner_rows
from lexcore.experiments.places.settings import LearnSettings, own_arrays
from lexcore.experiments.places.training import own_options
from lexcore.io.hdf5.results import load_result
from lexcore.io.output import PathLike
from lexcore.io.read import Input, as_recording
from lexcore.io.settings import ReadSettings
from lexcore.learners.base import Agent
from lexcore.perception.dealing import Dealer
from lexcore.perception.outliers import cleaned, unpacked
from lexcore.perception.views.kinds import latest_view, rigs_differ, viewer_for
from lexcore.recording import Recording
from lexcore.result import Condition, Result
from lexcore.settings import unknown, with_functions

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Run = Result | PathLike

ROWS_AT_ONCE = 20_000
"""The rows that are named in one slice, unless that would make too many slices."""
MAX_SLICES = 32
"""Each slice passes once over the whole recording, so their number must not grow with it."""


class _Words(NamedTuple):
    """The two arrays of `Names`, which as a subclass can also hold the recording."""

    a: Ints
    b: Ints


class Names(_Words):
    """Each agent's word for every row."""

    recording = Recording()

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each scan: when and where, both words, then the recording's own columns."""
        import pandas as pd

        drive = self.recording
        columns: dict[str, Any] = {"scan": np.arange(len(self.a))}
        if drive.times is not None:
            columns["time"] = drive.times
        if drive.poses is not None:
            x, y, theta = drive.poses.T
            columns |= {"travel": drive.travel, "x": x, "y": y, "theta": theta}
        for agent, words in self._asdict().items():
            columns[f"word_{agent}"] = pd.arrays.IntegerArray(words, words == UNPAIRED)
        return beside(columns, drive.by_name())


def name(
    run: Run,
    recording: Input | None,
    learner: str | None = None,
    perception: OwnPerceptions = None,
    *,
    partner: Input | None = None,
) -> Names:
    """Give both agents' words for each row, from a run of `learn`. See `lexcore.name`.

    `recording` is what agent a sensed and `partner` what b sensed, and either may be None.
    `learner` says whose words, by default the first's. `perception` is the user's function that
    made the run's views, if there was one.
    """
    run = run if isinstance(run, Result) else load_result(run)
    condition = learned(run, learner)
    own = with_functions(LearnSettings, own_options(perception, None))
    learned_views = condition.settings["view"], condition.settings.get("partner_view")
    if own and "own" not in learned_views:
        raise LexcoreError("these words were learned without a perception of your own")
    settings = LearnSettings.among({**condition.settings, **own})
    first, second = read_for(run, recording, partner)
    _refuse_wider(condition, recording, first)
    names = Names(*_words_of_both(condition, settings, first, second))
    names.recording = first or second or Recording()
    return names


def _words_of_both(
    condition: Condition, settings: LearnSettings, first: Recording | None, second: Recording | None
) -> tuple[Ints, Ints]:
    """Return a's and b's word for each row of `first`, or of `second` if that is None.

    `first` is a's recording and `second` the partner's. An agent who sensed nothing gets
    `UNPAIRED`.
    """
    if first is None:
        if second is None:
            raise LexcoreError("give a recording to name")
        return np.full(len(second), UNPAIRED), _words_of_agent(
            condition, settings, second, 1, own=True
        )
    words_a = _words_of_agent(condition, settings, first, 0)
    if second is not None:
        words_b = np.append(_words_of_agent(condition, settings, second, 1, own=True), UNPAIRED)
        by_place = "views/partner_row" in condition.arrays
        rows = pairing(first, second).rows if by_place else partner_rows(first, second)
        return words_a, words_b[rows]
    if settings.partner_view:
        return words_a, np.full(len(first), UNPAIRED)
    return words_a, _words_of_agent(condition, settings, first, 1)


def _words_of_agent(
    condition: Condition,
    settings: LearnSettings,
    recording: Recording,
    number: int,
    own: bool = False,
) -> Ints:
    """Return the word of agent `number`, 0 or 1, for every row of the recording.

    `own` says that the recording is of that agent's own body, so that none is simulated from it.
    """
    arrays = own_arrays(condition, number)
    agent = Agent.from_arrays(condition.arrays, f"agents/{'ab'[number]}")
    viewer = replace(
        viewer_for(settings.of_agent(number), settings.perception_of(number)),
        channels=tuple(arrays["channels"]),
        bearings=arrays.get("bearings", np.empty(0)),
    )
    outliers = unpacked(arrays.get("outliers", ()))
    by_channel = dict(zip(arrays.get("outlier_channels", ()), outliers, strict=True))
    recording = cleaned(recording, by_channel)
    if own:
        settings = replace(settings, partner_body=None)
    if not (settings.deal == "columns" and viewer.channels):  # Those it knows by their names.
        recording = sensed(Dealer(recording), settings, number)
    count = len(recording)
    if not count:
        return np.empty(0, np.int64)
    if rigs_differ(arrays["rigs"], viewer.rig(recording)).all():
        log.warning(
            "the range sensor of %s is unlike that with which the words were learned, "
            "so they will not mean the same places",
            recording.name,
        )

    def views(rows: Ints) -> Array:
        """Return the agent's views at the numbered `rows`, of shape (rows, features)."""
        return viewer.views(recording, rows).reshape(len(rows), -1)

    if agent.network or viewer.fades:  # A word holds from one view to the next.
        rows = viewer.rows(recording)
        said = agent.name(views(rows), viewer.steps(recording, rows))
        return said[latest_view(rows, np.arange(count))]
    words = np.empty(count, np.int64)
    for start, stop in progress.slices("naming", count, max(ROWS_AT_ONCE, count // MAX_SLICES)):
        words[start:stop] = agent.name(views(np.arange(start, stop)))
    return words


def _channels(condition: Condition, agent: int = 0) -> list[str]:
    """Return the names of the channels that the recording of `agent`, 0 or 1, must have.

    If the words were learned without a partner, one recording serves both agents, and so must have
    the channels of both.
    """
    agents = [agent] if condition.settings.get("partner_view") else [0, 1]
    names = [name for each in agents for name in own_arrays(condition, each)["channels"]]
    return list(dict.fromkeys(names))


def _refuse_wider(condition: Condition, given: object, recording: Recording | None) -> None:
    """Raise an error if the user's input is an array with more columns than the run had.

    `given` is that input as it was passed, and `recording` is what was read from it, or None. An
    array's columns have no names by which to notice that they are others.
    """
    known = _channels(condition)
    if isinstance(given, np.ndarray) and recording and len(recording.channels) > len(known) > 0:
        raise LexcoreError(
            f"the run's views have {len(known)} columns, not {len(recording.channels)}"
        )


def read_for(
    run: Run, given: Input | None, partner: Input | None, reading: ReadSettings = ReadSettings()
) -> tuple[Recording | None, Recording | None]:
    """Read agent a's input `given` and agent b's input `partner`, and return both recordings.

    Each input is a path, a recording, an array or a DataFrame. One that is None gives None. But if
    the run's partner was a topic of a ROS bag, it is read from that topic of the bag `given`.
    """
    condition = learned(run)
    topic = LearnSettings.among(condition.settings).partner_topic
    if partner is None and topic and is_path(given):
        partner = given
        if isinstance(run, Result) and run.inputs and not reading.scan_topic:
            reading = replace(reading, scan_topic=run.inputs[0].reading.get("scan_topic"))
    seen: set[str] = set()
    shared = None if partner is None else seen
    first = None if given is None else as_recording(given, reading, shared, _channels(condition))
    if partner is None:
        return first, None
    return first, read_partner(partner, topic, reading, seen, _channels(condition, 1))


def learned(run: Run, learner: str | None = None) -> Condition:
    """Return the condition of `run` that holds `learner`'s trained agents; by default the first."""
    run = run if isinstance(run, Result) else load_result(run)
    trained = [each for each in run.conditions if "agents/a/prototypes" in each.arrays]
    if not trained:
        raise LexcoreError(f"this is a run of `{run.experiment}`; give one made by `lexcore learn`")
    for each in trained:
        if learner in (None, each.settings["learner"]):
            return each
    raise unknown("learner", learner, dict.fromkeys(str(c.settings["learner"]) for c in trained))


def csv_lines(recording: Recording, names: Names) -> list[str]:
    """Return CSV lines: a header and one for each scan. Cells without a pose or word are empty.

    The columns are the scan's number, the travel, x and y in metres, the heading in radians, and
    each agent's word from `names`.
    """
    places = [",,,"] * len(recording)
    if recording.poses is not None:
        table = np.column_stack([recording.travel, recording.poses]).tolist()
        places = [f"{travel:.6f},{x:.6f},{y:.6f},{theta:.6f}" for travel, x, y, theta in table]
    words = (["" if word == UNPAIRED else word for word in each.tolist()] for each in names)
    rows = enumerate(zip(places, *words, strict=True))
    lines = [f"{scan},{place},{a},{b}" for scan, (place, a, b) in rows]
    return ["scan,travel,x,y,theta,word_a,word_b", *lines]
