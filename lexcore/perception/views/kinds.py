"""From a recording to views. Each kind of view is a subclass of `Viewer`, and a row of `KINDS`.

A *view* is an array of numbers for what an agent senses at one moment. A `recording` has a row for
each moment, with any of times, poses, range scans and named channels. `rows` are the numbers of
some of its rows. `settings` name the kind of view, and give its cells across, its width in metres,
and its memory in metres of travel. They are *complete* once the kind and its defaults are filled
in.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lexcore._utils.arrays import Array, Bools, Floats, Floats32, Ints
from lexcore.errors import LexcoreError, OptionName
from lexcore.measures.revisits import view_rows
from lexcore.perception.views import channels, sectors
from lexcore.perception.views.occupancy import occupancy_grids
from lexcore.perception.views.places import place_views
from lexcore.perception.views.settings import DEFAULTS, View, ViewSettings
from lexcore.perception.views.wall_alignment import Fans
from lexcore.recording import Recording, Scans
from lexcore.robot import is_scanner

Perception = Callable[[Recording, Ints], ArrayLike]
"""A perception of one's own: an array of numbers for each of the given rows."""
AnySettings = TypeVar("AnySettings", bound=ViewSettings)

FEW_BEAMS_MEMORY_METRES = 2.0
"""One scan of a few sonars shows too little of a place, so such a robot remembers further back."""
MIN_SECTORS = 3
"""With fewer beams, a robot's other channels tell more."""
MAX_RIG_DISTANCE = 0.15
"""Two results of `Viewer.rig` that lie further apart are of different range sensors.

This is the distance between fans of 180° and 220°, or between two that are turned by 14°.
"""


@dataclass(frozen=True, eq=False)
class Viewer(ABC):
    """Makes one agent's views, under settings that are complete."""

    settings: ViewSettings
    perception: Perception | None = None
    """The user's function, for the view 'own'."""
    channels: tuple[str, ...] = ()
    """The names of the channels in a view. A run keeps them, to name other drives alike."""
    bearings: Floats = field(default_factory=lambda: np.empty(0))
    """Each sector's direction, in radians to the left of ahead. A run keeps these too."""

    of_scans: ClassVar[bool] = False
    """Its views are made from range scans."""
    by_odometry: ClassVar[bool] = False
    """Its memory places earlier scans by the robot's own motion."""
    by_clock: ClassVar[bool] = False
    """Without poses, its metres are seconds."""
    fades: ClassVar[bool] = False
    """Each view fades into the next, so views can be made only at all of `rows` together."""

    @abstractmethod
    def views(self, recording: Recording, rows: Ints) -> Array:
        """Return a view, an array of numbers, for each of the recording's `rows`."""

    def jittered(self, recording: Recording, rows: Ints, views: Array) -> Floats32 | None:
        """Return the `views` that were made at `rows`, as seen from a slightly different pose.

        They have the same shape, and show what varies between visits to one place. A kind of view
        that cannot imagine another pose returns None, as this default does.
        """
        return None

    def fitted(self, recording: Recording) -> Self:
        """Return a viewer that knows the channels or the bearings of `recording`.

        This default needs neither, and returns the viewer unchanged.
        """
        return self

    def rows(self, recording: Recording) -> Ints:
        """Return the numbers of the rows at which to take views for learning.

        There is one for each 0.1 m of travel, so that pauses count for nothing. Without poses,
        there is one for each 0.1 s if this kind can go by the clock, and otherwise every row is
        taken.
        """
        along = self._odometer_or_clock(recording)
        return np.arange(len(recording)) if along is None else view_rows(along)

    def steps(self, recording: Recording, rows: Ints) -> Floats:
        """Return the metres, or seconds, to each of `rows` from the one before.

        They are infinite at a gap, and in a table.
        """
        if (along := self._odometer_or_clock(recording)) is None:
            return np.full(len(rows), np.inf)
        joined = np.diff(recording.stretch[rows], prepend=-1) == 0
        return np.where(joined, np.diff(along[rows], prepend=0), np.inf)

    def pace(self, recording: Recording) -> str:
        """Return the unit by which one view follows another: "m", "s" or "row"."""
        if self._odometer_or_clock(recording) is None:
            return "row"
        return "s" if recording.poses is None else "m"

    def rig(self, recording: Recording) -> Floats:
        """Describe the recording's *rig*, the arrangement of its range sensor, by three numbers.

        The first is 1 for a few beams and 0 for a scanner. The others are the x and y of the mean
        of its beams' unit directions. All are zero if the view uses no range sensor. Views from
        different rigs differ even in the same place.
        """
        if (scans := recording.scans) is None or not self.of_scans:
            return np.zeros(3)
        usual = np.bincount(scans.layout, minlength=1).argmax()
        return np.append(not is_scanner(scans.ranges.shape[1]), Fans.of(scans).facing[usual])

    @property
    def sizes(self) -> tuple[int, float, float]:
        """Cells across, width in metres and memory in metres, with stand-ins for any unset."""
        return self.settings.cells or 1, self.settings.width or 1, self.settings.memory or 0.0

    def _fading(self, recording: Recording, rows: Ints) -> Floats:
        """Return, for each of `rows`, the weight from 0 to 1 that its view gives to the one before.

        That is exp(-step / memory), with both in metres or both in seconds. It is 0 after a gap.
        """
        _, _, memory = self.sizes
        return np.exp(-self.steps(recording, rows) / max(memory, 1e-9))

    def _odometer_or_clock(self, recording: Recording) -> Floats | None:
        """Return the metres of travel up to each row or, without poses, each row's seconds.

        The result is None if there are no poses, and this kind cannot go by the clock or there is
        none.
        """
        measurable = self.by_clock or recording.poses is not None
        return channels.odometer_or_clock(recording) if measurable else None


class Sectors(Viewer):
    """Views of how near the nearest thing is in each direction, faded over recent travel."""

    of_scans = by_clock = fades = True

    def views(self, recording: Recording, rows: Ints) -> Array:
        """Return (rows, bearings): the nearness in each sector, 1 / (least metres + 0.6)."""
        _, width, _ = self.sizes
        scans, fading = _scans(recording), self._fading(recording, rows)
        pings = sectors.earlier_pings(recording, rows, scans.ranges.shape[1])
        return sectors.sector_views(scans, rows, self.bearings, width / 2, fading, pings)

    def jittered(self, recording: Recording, rows: Ints, views: Array) -> Floats32:
        """Return the `views`, (views, bearings), as seen after a small turn and a sideways shift.

        They are interpolated from `views` alone, so `recording` and `rows` are not used.
        """
        return sectors.jittered(views, self.bearings)

    def fitted(self, recording: Recording) -> Self:
        """Return a viewer whose sectors lie in the directions of this recording's beams."""
        return replace(self, bearings=sectors.bearings_of(_scans(recording)))


class Grid(Viewer):
    """Occupancy grids around the robot, as in Fleischer and Shapiro's paper."""

    of_scans = by_odometry = True

    def views(self, recording: Recording, rows: Ints) -> Array:
        """Return (rows, cells, cells): 1 where a beam ended, else 0 where one crossed, else 0.5."""
        cells, width, memory = self.sizes
        return occupancy_grids(recording, rows, cells=cells, width=width, memory=memory)


class Place(Viewer):
    """Coarse maps of the free floor, drawn square to the walls."""

    of_scans = by_odometry = True

    def views(self, recording: Recording, rows: Ints) -> Array:
        """Return (rows, cells, cells): the share of each cell that is seen to be free floor."""
        return place_views(recording, rows, *self.sizes)

    def jittered(self, recording: Recording, rows: Ints, views: Array) -> Floats32:
        """Draw the views at `rows` again, from a slightly earlier scan and a jittered pose.

        The result is (rows, cells, cells). The original `views` are not used.
        """
        return place_views(recording, rows, *self.sizes, jittered=True)


class Row(Viewer):
    """Views that are the values of a row's channels."""

    def views(self, recording: Recording, rows: Ints) -> Array:
        """Return (rows, channels): each channel's value, with NaN where it is not finite."""
        return channels.channel_rows(recording, rows, self.channels)

    def fitted(self, recording: Recording) -> Self:
        """Return a viewer of this recording's channels, less those of a robot's own motion."""
        return replace(self, channels=tuple(channels.sensing_channels(recording)))


class Window(Row):
    """Views of each channel's recent past."""

    by_clock = True

    def views(self, recording: Recording, rows: Ints) -> Array:
        """Return (rows, channels, cells): the means of equal parts of each one's recent past."""
        cells, _, memory = self.sizes
        return channels.channel_windows(recording, rows, self.channels, cells, memory)


class Ranges(Row):
    """Each channel is a range sensor that points in an unknown direction."""

    by_clock = fades = True

    def views(self, recording: Recording, rows: Ints) -> Array:
        """Return (rows, channels): each one's nearness, 1 / (metres + 0.6), faded over travel."""
        _, width, _ = self.sizes
        ranges = channels.channel_ranges(recording, self.channels)
        pings = sectors.earlier_pings(recording, rows, len(self.channels))
        return sectors.beam_views(ranges, rows, width / 2, self._fading(recording, rows), pings)

    def fitted(self, recording: Recording) -> Self:
        """Return a viewer of this recording's channels, which must be ranges in metres.

        It is an error if their median is more than the view's width, as when they are centimetres.
        """
        viewer = super().fitted(recording)
        _, width, _ = self.sizes
        ranges = channels.channel_ranges(recording, viewer.channels)
        echoes = ranges[np.isfinite(ranges) & (ranges > 0)]
        if len(echoes) and (usual := np.median(echoes)) > width:
            raise LexcoreError(
                f"a ranges view is {width:g} m wide, but {recording.name} usually reads "
                f"{usual:g}: give its distances in metres"
            )
        return viewer


class OwnViews(Viewer):
    """Views that the user's own function makes."""

    def views(self, recording: Recording, rows: Ints) -> Array:
        """Return what the user's function gives for `rows`, in single precision.

        It is an error if there is no function, or unless it gives finite numbers for each row.
        """
        if self.perception is None:
            raise LexcoreError(
                "the view 'own' needs its function: give it with ", OptionName("perception")
            )
        views = np.asarray(self.perception(recording, rows), np.float32)
        if views.shape[:1] != rows.shape or not np.isfinite(views).all():
            raise LexcoreError(
                f"a perception must give finite numbers for each of {len(rows)} rows"
            )
        return views


KINDS: dict[View, type[Viewer]] = {
    "sectors": Sectors,
    "ranges": Ranges,
    "grid": Grid,
    "place": Place,
    "window": Window,
    "row": Row,
    "own": OwnViews,
}


def viewer_for(settings: ViewSettings, perception: Perception | None = None) -> Viewer:
    """Make the viewer that complete `settings` name. The view 'own' needs a `perception`."""
    assert settings.view
    return KINDS[settings.view](settings, perception)


def complete(settings: AnySettings, recording: Recording, with_scans: View) -> AnySettings:
    """Return `settings` with the kind of view and its sizes filled in, where they were None.

    `with_scans` is the kind preferred for a `recording` that has both scans and poses. It is taken
    if it is one that uses odometry. Other scans get sectors, unless they have very few beams beside
    channels. What is left gets windows if it is from a robot, and rows if not. Cells, width and
    memory then take the defaults of that kind.
    """
    beams = recording.scans.ranges.shape[1] if recording.scans else 0
    if settings.view:
        view = settings.view
    elif beams and recording.poses is not None and KINDS[with_scans].by_odometry:
        view = with_scans
    elif beams >= (MIN_SECTORS if recording.channels else 1):
        view = "sectors"
    else:
        view = "window" if channels.from_robot(recording) else "row"
    defaults = {"view": view, **DEFAULTS[view]._asdict()}
    if KINDS[view] is Place and beams and not is_scanner(beams):
        defaults["memory"] = FEW_BEAMS_MEMORY_METRES
    return replace(settings, **{k: v for k, v in defaults.items() if getattr(settings, k) is None})


def rigs_differ(rigs: Floats, other: Floats) -> Bools:
    """Return, for each range sensor in `rigs`, whether it is unlike the sensor `other`.

    `rigs` is (sensors, 3) and `other` is (3,). `Viewer.rig` explains the three numbers.
    """
    return np.asarray(np.linalg.norm(rigs - other, axis=-1) > MAX_RIG_DISTANCE)


def latest_view(chosen: Ints, rows: Ints) -> Ints:
    """Return, for each of `rows`, the index of the latest view that was taken at or before it.

    `chosen` has the rising numbers of the rows at which views were taken. A row before the first
    gets -1.
    """
    return np.searchsorted(chosen, rows, side="right") - 1


def _scans(recording: Recording) -> Scans:
    """Return the recording's range scans, or raise an error if it has none."""
    if recording.scans is None:
        raise LexcoreError(f"{recording.name} lacks the range scans that this view needs")
    return recording.scans
