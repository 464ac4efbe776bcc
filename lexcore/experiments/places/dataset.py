"""Recordings turned into one agent's views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Array, Floats32, Ints
from lexcore.errors import LexcoreError
from lexcore.learners.base import Experience, Split
from lexcore.perception.projection import UNCHANGED, standardised, steady_directions
from lexcore.perception.views import channels as windows
from lexcore.perception.views import kinds
from lexcore.perception.views.settings import ViewSettings
from lexcore.recording import Recording

MIN_VIEWS = 80


@dataclass(frozen=True, eq=False)
class ViewSet:
    """One agent's views of one or more recordings, in order."""

    views: Array
    """(views, features)"""
    shaken: Floats32 | None
    """The same places as another visit might show them, for the kind of view that has such."""
    shape: tuple[int, ...]
    """Of one view, as a picture."""
    channels: tuple[str, ...]
    recordings: tuple[Recording, ...]
    rows: tuple[Ints, ...]
    """The rows of each recording at which the views were taken."""

    def along(self, column: Callable[[Recording], Array]) -> Array:
        """A column of the recordings, at each view."""
        pairs = zip(self.recordings, self.rows, strict=True)
        return np.concatenate([column(recording)[rows] for recording, rows in pairs])

    def experience(self, split: Split) -> Experience:
        """The views, with a projection that is learned from those for categories."""
        views, projection = self.views[split.categories], UNCHANGED
        if self.shaken is not None:
            projection = steady_directions(views, self.shaken[split.categories])
        elif self.channels:
            projection = standardised(views)
        return Experience(self.views, split, projection)


def view_set(
    recordings: Sequence[Recording],
    settings: ViewSettings,
    perception: kinds.Perception | None = None,
) -> ViewSet:
    """`settings` must be complete."""
    rows = [kinds.chosen_rows(recording, settings) for recording in recordings]
    each = list(zip(recordings, rows, strict=True))
    count = sum(map(len, rows))
    _refuse_repeats(recordings)
    if count < MIN_VIEWS:
        posed = all(recording.poses is not None for recording in recordings)
        metres = f" in {sum(r.travel[-1:].sum() for r in recordings):.1f} m" if posed else ""
        raise LexcoreError(
            f"{' + '.join(r.name for r in recordings)} is too short to split into training and "
            f"test: {MIN_VIEWS} views are needed, and it has {count}{metres}"
        )
    from_channels = settings.view in ("window", "row")
    channels = tuple(windows.sensing_channels(recordings[0])) if from_channels else ()

    def pooled(shaken: bool) -> Array:
        parts = [kinds.make_views(r, at, settings, channels, perception, shaken) for r, at in each]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    seen = pooled(shaken=False)
    return ViewSet(
        views=seen.reshape(count, -1),
        shaken=pooled(shaken=True).reshape(count, -1) if settings.view == "place" else None,
        shape=seen.shape[1:],
        channels=channels,
        recordings=tuple(recordings),
        rows=tuple(rows),
    )


def _refuse_repeats(recordings: Sequence[Recording]) -> None:
    contents = [each.source.sha256 if each.source else id(each) for each in recordings]
    for number, recording in enumerate(recordings):
        if contents.index(contents[number]) < number:
            raise LexcoreError(
                f"{recording.name} repeats an earlier input, so the agents would be tested on "
                "views that they were trained on"
            )
