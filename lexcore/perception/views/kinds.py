"""From a recording to views, whichever kind the settings and the recording call for."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lexcore._utils.arrays import Array, Bools, Floats, Ints
from lexcore.errors import LexcoreError
from lexcore.measures.revisits import view_rows
from lexcore.perception.views import channels, sectors
from lexcore.perception.views.occupancy import occupancy_grids
from lexcore.perception.views.places import place_views
from lexcore.perception.views.settings import DEFAULTS, ViewSettings
from lexcore.perception.views.wall_alignment import Fans
from lexcore.recording import Recording, Scans

Perception = Callable[[Recording, Ints], ArrayLike]
"""A perception of one's own: an array of numbers for each of the given rows."""
AnySettings = TypeVar("AnySettings", bound=ViewSettings)

FEW_BEAMS, FEW_BEAMS_MEMORY = 30, 2.0
"""One scan of a few sonars shows too little of a place, so such a robot remembers further back."""
MIN_SECTORS = 3
"""With fewer beams, a robot's other channels tell more."""
PING = 0.055
"""Metres between the pings whose median a sector takes, if a log has any so close."""
LOST_PING = 0.2
"""Metres for which a beam that meets nothing may keep its last echo."""
ANOTHER_RIG = 0.15
"""A difference in `rig`: that between fans of 180° and 220°, or of a turn by 14°."""


class Sensors(NamedTuple):
    """What a view's features stand for. A run keeps them, to name other recordings alike."""

    channels: tuple[str, ...] = ()
    bearings: Floats = np.empty(0)

    @classmethod
    def of(cls, recording: Recording, settings: ViewSettings) -> "Sensors":
        if settings.view in ("window", "row"):
            return cls(channels=tuple(channels.sensing_channels(recording)))
        if settings.view == "sectors":
            return cls(bearings=sectors.bearings_of(_scans(recording)))
        return cls()


def complete(settings: AnySettings, recording: Recording, with_scans: str) -> AnySettings:
    """Fill in what `settings` leave open. Scans with poses get the view `with_scans`."""
    beams = recording.scans.ranges.shape[1] if recording.scans else 0
    if beams and recording.poses is not None and with_scans != "sectors":
        fitting = with_scans
    elif beams >= (MIN_SECTORS if recording.channels else 1):
        fitting = "sectors"
    else:
        fitting = "window" if channels.from_robot(recording) else "row"
    view = settings.view or fitting
    cells, width, memory = DEFAULTS[view]
    if view == "place" and recording.scans and recording.scans.ranges.shape[1] < FEW_BEAMS:
        memory = FEW_BEAMS_MEMORY
    defaults = {"view": view, "cells": cells, "width": width, "memory": memory}
    return replace(settings, **{k: v for k, v in defaults.items() if getattr(settings, k) is None})  # type: ignore[arg-type]


def rig(recording: Recording, settings: ViewSettings) -> Floats:
    """What sets range sensors apart: whether they have few beams, and where on average these point.

    Views from different rigs differ even in the same place. Other kinds of view have zeros.
    """
    scans = recording.scans
    if scans is None or settings.view not in ("sectors", "grid", "place"):
        return np.zeros(3)
    usual = np.bincount(scans.layout, minlength=1).argmax()
    return np.append(scans.ranges.shape[1] < FEW_BEAMS, Fans.of(scans).facing[usual])


def differ(rigs: Floats, other: Floats) -> Bools:
    return np.asarray(np.linalg.norm(rigs - other, axis=-1) > ANOTHER_RIG)


def chosen_rows(recording: Recording, settings: ViewSettings) -> Ints:
    """The rows to learn from: one for each 0.1 m, so that a robot's pauses count for nothing."""
    along = _advance(recording, settings)
    return np.arange(len(recording)) if along is None else view_rows(along)


def steps(recording: Recording, rows: Ints, settings: ViewSettings) -> Floats:
    """The advance to each of `rows` from the one before; infinite after a gap, and in a table."""
    if (along := _advance(recording, settings)) is None:
        return np.full(len(rows), np.inf)
    joined = np.diff(recording.stretch[rows], prepend=-1) == 0
    return np.where(joined, np.diff(along[rows], prepend=0), np.inf)


def pace(recording: Recording, settings: ViewSettings) -> str:
    """The unit by which one view follows another."""
    if _advance(recording, settings) is None:
        return "row"
    return "s" if recording.poses is None else "m"


def view_held(chosen: Ints, rows: Ints) -> Ints:
    """For each of `rows`, the number of the latest view, when these are taken at `chosen`."""
    return np.searchsorted(chosen, rows, side="right") - 1


def make_views(
    recording: Recording,
    rows: Ints,
    settings: ViewSettings,
    sensors: Sensors = Sensors(),
    perception: Perception | None = None,
) -> Array:
    """A view for each of `rows`, under settings that are complete. Sectors need `chosen_rows`."""
    cells, width, memory = settings.cells or 1, settings.width or 1, settings.memory or 0.0
    match settings.view:
        case "sectors":
            fading = np.exp(-steps(recording, rows, settings) / max(memory, 1e-9))
            scans, pings = _scans(recording), _pings(recording, rows)
            return sectors.sector_views(scans, rows, sensors.bearings, width / 2, fading, pings)
        case "grid":
            return occupancy_grids(recording, rows, cells=cells, width=width, memory=memory)
        case "place":
            return place_views(recording, rows, cells, width, memory)
        case "window":
            return channels.channel_windows(recording, rows, sensors.channels, cells, memory)
        case "row":
            return channels.channel_rows(recording, rows, sensors.channels)
    if perception is None:
        raise LexcoreError("the view 'own' needs its function: give it with --perception")
    views = np.asarray(perception(recording, rows), np.float32)
    if views.shape[:1] != rows.shape or not np.isfinite(views).all():
        raise LexcoreError(f"a perception must give finite numbers for each of {len(rows)} rows")
    return views


def shaken_views(
    recording: Recording, rows: Ints, settings: ViewSettings, sensors: Sensors, views: Array
) -> Array:
    """The places of `views` as another visit might show them; empty for kinds that cannot say."""
    if settings.view == "sectors":
        return sectors.shaken(views, sensors.bearings)
    if settings.view == "place":
        cells, width, memory = settings.cells or 1, settings.width or 1, settings.memory or 0.0
        return place_views(recording, rows, cells, width, memory, shaken=True)
    return np.empty(0)


def _advance(recording: Recording, settings: ViewSettings) -> Floats | None:
    remembers = settings.view in ("window", "sectors")
    return channels.advance(recording) if remembers or recording.poses is not None else None


def _scans(recording: Recording) -> Scans:
    if recording.scans is None:
        raise LexcoreError(f"{recording.name} lacks the range scans that this view needs")
    return recording.scans


def _pings(recording: Recording, rows: Ints) -> Ints:
    if (along := channels.advance(recording)) is None:
        return np.column_stack([rows] * 3)
    earlier = np.searchsorted(along, along[rows, np.newaxis] - [PING, 2 * PING, LOST_PING])
    sonars = _scans(recording).ranges.shape[1] < FEW_BEAMS  # A laser's neighbouring beams suffice.
    earlier[:, 2] = (
        np.maximum(earlier[:, 2], np.minimum(earlier[:, 1], rows - 1)) if sonars else rows
    )
    since_gap = np.searchsorted(recording.stretch, recording.stretch[rows])
    return np.maximum(earlier, since_gap[:, np.newaxis])
