"""Recordings turned into two agents' views, and which of these belong together.

A view is the vector of features that an agent makes of its readings at one moment. A `viewer` makes
one kind of view, and chooses the rows of a recording at which to take them. `drives` has the
recordings that a run learns from, and any partner's recording, which only agent b senses. Settings
are complete once every default that depends on the recordings has been filled in.

A trained `agent` puts each view in a numbered category, and has a word for each category. A `split`
has three arrays of indices: to form categories on, to learn words on, and to decide when to stop.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints
from lexcore.errors import LexcoreError
from lexcore.experiments.places.partners.bodies import Drives, sensed
from lexcore.experiments.places.partners.pairing import UNPAIRED, Pairing, matched_by_place
from lexcore.experiments.places.settings import LearnSettings
from lexcore.learners.base import Agent, Experience, Split
from lexcore.learners.settings import AgentSettings
from lexcore.measures.revisits import Pairs, first_visits
from lexcore.perception.repeats import first_of_each, fresh_views, row_checksums
from lexcore.perception.stillness import never_moved, sees_no_change
from lexcore.perception.views.kinds import Perception, Viewer, latest_view, viewer_for
from lexcore.perception.views.sectors import mirror_of
from lexcore.recording import Recording

OwnPerception = Perception | str | None
OwnPerceptions = OwnPerception | tuple[OwnPerception, OwnPerception]

MIN_VIEWS = 80
"""The fewest views that can be split into training and test."""
MIN_STILL_VIEWS = 20
"""The fewest that will do for a recording in which nothing ever changes."""
MAX_UNPAIRED_VIEWS = 10
"""A longer jump from one paired view to the next counts as a gap in the drive."""
MAX_CLASSES = 64
"""A column of text with more different values is no label."""
DENSE_STEP = 0.3
"""Metres, or seconds. A view that follows another sooner is a near copy of it."""
RUN_UP_VIEWS = 40
"""Views, and so at least 4 m, after which a thousandth of an earlier belief is left."""
MAX_COMMON_SHARE = 0.2
"""The share of an input's different rows that an earlier one may have too."""


@dataclass(frozen=True, eq=False)
class ViewSet:
    """One agent's views of one or more recordings, in order."""

    viewer: Viewer
    recordings: tuple[Recording, ...]
    rows: tuple[Ints, ...]
    """The rows of each recording at which the views were taken."""
    views: Array
    """(views, features)"""
    shape: tuple[int, ...]
    """The shape of one view before it was flattened, such as (cells, cells)."""
    steps: Floats
    """Metres, or seconds, from the view before; infinite where nothing carries over."""
    jittered: Floats32 | None = None
    """(views, features): each view from a slightly different pose, if this kind has such."""

    @classmethod
    def of(cls, recordings: Sequence[Recording], viewer: Viewer) -> "ViewSet":
        """Make a viewer's views of the recordings, or raise an error if they give too few."""
        rows = tuple(map(viewer.rows, recordings))
        count = sum(map(len, rows))
        _refuse_short(recordings, count)
        viewer = viewer.fitted(recordings[0])
        parts = list(map(viewer.views, recordings, rows))
        jittered = [
            each for each in map(viewer.jittered, recordings, rows, parts) if each is not None
        ]
        return cls(
            viewer,
            tuple(recordings),
            rows,
            views=_concatenated(parts).reshape(count, -1),
            shape=parts[0].shape[1:],
            steps=_concatenated(list(map(viewer.steps, recordings, rows))),
            jittered=_concatenated(jittered).reshape(count, -1) if jittered else None,
        )

    def along(self, column: Callable[[Recording], Array]) -> Array:
        """Return one value for each view, taken from its row of its recording.

        `column` is a function from a recording to an array with an entry for each row, such as its
        travel.
        """
        pairs = zip(self.recordings, self.rows, strict=True)
        return _concatenated([column(recording)[rows] for recording, rows in pairs])

    def origins(self) -> tuple[Ints, Ints]:
        """Return two (views,) arrays: the index of each view's recording, and its row there."""
        return np.repeat(np.arange(len(self.rows)), list(map(len, self.rows))), _concatenated(
            self.rows
        )

    def experience(self, chosen: Ints, split: Split) -> Experience:
        """Bundle the views, and what is known about them, into an `Experience` for a learner.

        `chosen` has the index of this agent's view in each pair. `split` holds numbers of pairs,
        which are turned into indices of views.
        """
        viewer = self.viewer
        own = Split(*(chosen[part] for part in split))
        return Experience(
            self.views,
            own,
            self.jittered,
            mirror=mirror_of(viewer.bearings) if len(viewer.bearings) else None,
            unlike_units=bool(viewer.channels),
            pace=viewer.pace(self.recordings[0]),
            bearings=viewer.bearings,
            dense=bool(np.mean(self.steps < DENSE_STEP) > 0.5),
        )

    def perceived(self, agent: Agent, chosen: Ints) -> Ints:
        """Return the category in which a trained agent puts each of the `chosen` views.

        `chosen` has the numbers of views. An agent with a network carries its belief from view to
        view, so it is also shown the `RUN_UP_VIEWS` views before each.
        """
        if not agent.network:
            return agent.perceive(self.views[chosen])
        # Its words last, so it also passes the views on the way to each.
        so_far = np.cumsum(np.bincount(chosen, minlength=len(self.views) + RUN_UP_VIEWS))
        passed = np.flatnonzero(so_far[RUN_UP_VIEWS:] > np.append(0, so_far)[: len(self.views)])
        return agent.perceive(self.views[passed], self.steps[passed])[passed.searchsorted(chosen)]


class Label(NamedTuple):
    """A column of text with a few classes, with which the words are compared."""

    name: str
    classes: Array
    codes: Ints
    """For each pair of views, the index of its class in `classes`."""


@dataclass(frozen=True, eq=False)
class PairedViews:
    """Both agents' views, and which of them belong together."""

    a: ViewSet
    b: ViewSet
    pairs: Pairs
    """Agent a's view `first[n]` and b's view `second[n]` are of one moment, or of one place."""
    fresh: Ints
    """The pairs that are evidence: those that do not only repeat an earlier one."""
    places: Ints | None = None
    """If they were paired by place: for each pair, the first that lies in the same square."""

    def experiences(self, split: Split) -> tuple[Experience, Experience]:
        """Return agent a's and agent b's views, each bundled into the `Experience` for a learner.

        `split` holds the numbers of the pairs to learn from.
        """
        first, second = self.pairs
        return self.a.experience(first, split), self.b.experience(second, split)

    def perceived(
        self, a: Agent, b: Agent, chosen: Ints | slice = slice(None)
    ) -> tuple[Ints, Ints]:
        """Return the categories in which the trained agents `a` and `b` put their own views.

        `chosen` has the numbers of the pairs to use, by default all. Each of the two arrays has a
        category's number for each of those pairs.
        """
        first, second = self.pairs
        return self.a.perceived(a, first[chosen]), self.b.perceived(b, second[chosen])

    @cached_property
    def stretch(self) -> Ints:
        """For each pair, the number of the unbroken stretch of driving in which it lies.

        The number rises at each gap in a recording, and after many unpaired views in a row.
        """
        first = self.pairs.first
        holes = np.cumsum(np.diff(first, prepend=first[0]) > MAX_UNPAIRED_VIEWS)
        return np.asarray(self.a.along(lambda recording: recording.stretch)[first] + holes)

    @cached_property
    def label(self) -> Label | None:
        """The last column of text that has a few classes, or None if there is no such column.

        Agent a's recordings are searched before b's. No agent sees the label.
        """
        for own, chosen in zip((self.a, self.b), self.pairs, strict=True):
            for name in reversed(list(own.recordings[0].labels)):
                if all(name in recording.labels for recording in own.recordings):
                    texts = own.along(lambda recording: recording.labels[name])[chosen]  # noqa: B023
                    classes, codes = np.unique(texts.astype(str), return_inverse=True)
                    if 2 <= len(classes) <= min(MAX_CLASSES, len(codes) // 4):
                        return Label(name, classes, codes)
        return None

    @property
    def nbytes(self) -> int:
        """The bytes of memory that the views take."""
        return sum(x.views.nbytes + np.asarray(x.jittered).nbytes for x in {self.a, self.b})


def view_maker(drives: Drives) -> Callable[[LearnSettings], PairedViews]:
    """Make a function from complete settings to both agents' paired views of `drives`.

    It keeps its results, so settings that differ only in the learner's share one set of views.
    Recordings that repeat each other are refused at once.
    """
    _refuse_repeats(drives.recordings)
    made = cache(partial(_paired_views, drives))
    no_learner = AgentSettings().as_dict() | {"learner": None}
    return lambda settings: made(LearnSettings.of(settings.as_dict() | no_learner))


def _paired_views(drives: Drives, settings: LearnSettings) -> PairedViews:
    """Make both agents' views under complete settings, pair them, and mark the repeats.

    Agent b has a's very views if they are shared, or else views of the partner's recording, or else
    of its own part of a's. The result's `fresh` lists the pairs that are no repeats.
    """
    viewers = [viewer_for(settings.of_agent(n), settings.perception_of(n)) for n in (0, 1)]
    a = ViewSet.of([sensed(each, settings, 0) for each in drives.dealers], viewers[0])
    every = np.arange(len(a.views))
    pairs, places = Pairs(every, every), None
    if settings.shared_views:
        return PairedViews(a, a, pairs, every)
    if drives.partner is None:
        b = ViewSet.of([sensed(each, settings, 1) for each in drives.dealers], viewers[1])
    else:
        b = ViewSet.of(drives.cleaned_partner, viewers[1])
        pairs, places = _with_partner(a, b, drives.pairing)
    is_single = drives.partner is None and len(drives.recordings) == 1
    if is_single and sees_no_change(drives.recordings[0]):
        return PairedViews(a, b, pairs, every[:1])  # Every scan only repeats the first.
    if settings.deal == "moments" or np.isfinite(a.steps).any():
        return PairedViews(a, b, pairs, fresh_views(a.views[pairs.first]), places)
    # A table's rows have no order, and two that are merely alike are two objects of one kind.
    sums_a = _concatenated(list(map(row_checksums, drives.recordings, a.rows)))[pairs.first]
    sums_b = _concatenated(list(map(row_checksums, b.recordings, b.rows)))[pairs.second]
    return PairedViews(a, b, pairs, first_of_each(sums_a * np.uint64(31) + sums_b), places)


def _with_partner(a: ViewSet, b: ViewSet, pairing: Pairing) -> tuple[Pairs, Ints | None]:
    """Pair each view of `a` with the one that `b` had at that moment, or at that place.

    `pairing` has b's row for each of a's or, for two separate drives, both robots' poses on one
    map. Each of b's views is used at most once, and fewer than `MIN_VIEWS` pairs are refused.

    Returns the pairs' indices, and None if they were paired by moment. If by place, the second
    result has for each pair the number of the first pair that lies in the same square of floor.
    """
    (own,), (other,) = a.recordings, b.recordings
    (at,), (partner_at,) = a.rows, b.rows
    rows, poses = pairing.rows, pairing.poses
    if poses:
        second = matched_by_place(poses[0][at], poses[1][partner_at])
    else:
        second = np.where(rows[at] == UNPAIRED, UNPAIRED, latest_view(partner_at, rows[at]))
    views, first = np.unique(second, return_index=True)
    first = np.sort(first[views != UNPAIRED])
    if len(first) < MIN_VIEWS:
        same = "places, facing the same way" if poses else "moments"
        raise LexcoreError(
            f"{own.name} and {other.name} have only {len(first)} views of the same {same}, "
            f"and {MIN_VIEWS} are needed"
        )
    places = first_visits(poses[0][at[first]]) if poses else None
    return Pairs(first, second[first]), places


def _concatenated(parts: Sequence[Array]) -> Array:
    """Join arrays end to end, without copying a single one."""
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _refuse_short(recordings: Sequence[Recording], count: int) -> None:
    """Raise an error if the recordings' `count` views are too few to train and test on.

    `MIN_VIEWS` are needed, or only `MIN_STILL_VIEWS` of a single recording that never changes.
    """
    # Of a scene that never changes, more scans would tell no more, so it gets its verdict at once.
    is_settled = len(recordings) == 1 and MIN_STILL_VIEWS <= count < MIN_VIEWS
    if count < MIN_VIEWS and not (is_settled and sees_no_change(recordings[0])):
        posed = all(recording.poses is not None for recording in recordings)
        metres = f" in {sum(r.travel[-1:].sum() for r in recordings):.1f} m" if posed else ""
        still = "the robot never moved, so " if all(map(never_moved, recordings)) else ""
        raise LexcoreError(
            f"{still}{' + '.join(r.name for r in recordings)} is too short to split into training "
            f"and test: {MIN_VIEWS} views are needed, and it has {count}{metres}"
        )


def _refuse_repeats(recordings: Sequence[Recording]) -> None:
    """Raise an error if one recording repeats much of an earlier one.

    They are compared by their readings, so that a log, its conversion and a part of it are one
    input.
    """
    if len(recordings) < 2:
        return
    earlier = np.empty(0, np.uint64)
    for each in recordings:
        sums = np.unique(row_checksums(each, np.arange(len(each))))
        # Sensors with few values meet the same rows by chance.
        if len(sums) > len(each) / 2 and np.isin(sums, earlier).mean() > MAX_COMMON_SHARE:
            raise LexcoreError(
                f"{each.name} repeats an earlier input, so the agents would be tested on views "
                "that they were trained on"
            )
        earlier = np.append(earlier, sums)
