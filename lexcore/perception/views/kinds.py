"""From a recording to views, whichever kind the settings and the recording call for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lexcore._utils.arrays import Array, Bools, Floats, Ints
from lexcore.errors import LexcoreError
from lexcore.measures.revisits import view_rows
from lexcore.perception.views import channels as windows
from lexcore.perception.views.occupancy import INCH, occupancy_grids
from lexcore.perception.views.places import place_views
from lexcore.perception.views.settings import ViewSettings
from lexcore.perception.views.wall_alignment import Fans
from lexcore.recording import Recording

Perception = Callable[[Recording, Ints], ArrayLike]
"""A perception of one's own: an array of numbers for each of the given rows."""
AnySettings = TypeVar("AnySettings", bound=ViewSettings)

DEFAULTS: dict[str, tuple[int | None, float | None, float | None]] = {
    "grid": (20, 100 * INCH, 10 * INCH),
    "place": (12, 12.0, 0.0),
    "window": (5, None, 0.5),
    "row": (None, None, None),
    "own": (None, None, None),
}
FEW_BEAMS, FEW_BEAMS_MEMORY = 30, 2.0
"""One scan of a few sonars shows too little of a place, so such a robot remembers further back."""
ANOTHER_RIG = 0.15
"""A difference in `rig`: that between fans of 180° and 220°, or of a turn by 14°."""


def complete(settings: AnySettings, recording: Recording, with_scans: str) -> AnySettings:
    """Fill in what `settings` leave open. A recording with scans gets the view `with_scans`."""
    if recording.scans is not None and recording.poses is not None:
        fitting = with_scans
    else:
        fitting = "window" if windows.from_robot(recording) else "row"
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
    if scans is None or settings.view not in ("grid", "place"):
        return np.zeros(3)
    usual = np.bincount(scans.layout, minlength=1).argmax()
    return np.append(scans.ranges.shape[1] < FEW_BEAMS, Fans.of(scans).facing[usual])


def differ(rigs: Floats, other: Floats) -> Bools:
    return np.asarray(np.linalg.norm(rigs - other, axis=-1) > ANOTHER_RIG)


def chosen_rows(recording: Recording, settings: ViewSettings) -> Ints:
    """The rows to learn from: one for each 0.1 m, so that a robot's pauses count for nothing."""
    if recording.poses is None and settings.view != "window":
        return np.arange(len(recording))
    return view_rows(windows.advance(recording))


def make_views(
    recording: Recording,
    rows: Ints,
    settings: ViewSettings,
    channels: Sequence[str] = (),
    perception: Perception | None = None,
    shaken: bool = False,
) -> Array:
    """A view for each of `rows`, under settings that are complete."""
    cells, width, memory = settings.cells or 1, settings.width or 1, settings.memory or 0.0
    match settings.view:
        case "grid":
            return occupancy_grids(recording, rows, cells=cells, width=width, memory=memory)
        case "place":
            return place_views(recording, rows, cells, width, memory, shaken)
        case "window":
            return windows.channel_windows(recording, rows, channels, cells, memory)
        case "row":
            return windows.channel_rows(recording, rows, channels)
    if perception is None:
        raise LexcoreError("the view 'own' needs its function: pass it as `perception`, in Python")
    views = np.asarray(perception(recording, rows), np.float32)
    if views.shape[:1] != rows.shape or not np.isfinite(views).all():
        raise LexcoreError(f"a perception must give finite numbers for each of {len(rows)} rows")
    return views
