"""What the figures of `learn` show and what they do not, in plain sentences."""

import math
from collections.abc import Sequence

import numpy as np

from lexcore._utils.arrays import Array, Ints
from lexcore.measures.revisits import Pairs, nearness, unlikeness
from lexcore.perception.projection import standardised
from lexcore.perception.views import channels as windows
from lexcore.perception.views.kinds import differ, rig
from lexcore.perception.views.settings import ViewSettings
from lexcore.recording import Recording
from lexcore.result import Condition

COLLAPSED_BITS = 0.5
MIN_HELD_OUT = 40
"""Two views for each of twenty words."""
MIN_ORDER = 0.03
"""How far below 0.5 the unlikeness of successive readings must be, however many there are."""


def judge(condition: Condition, noise: bool) -> str:
    name, trials = condition.settings["learner"], condition.trials
    above_chance = condition.measures["symbol_mi"] - condition.measures["chance_mi"]
    bits, used = max(above_chance.mean(), 0), condition["symbols_used"].mean
    agree = f"agree on {1 - condition['disagreement'].mean:.0%} of held-out views"
    if doubt := too_few(condition):
        return doubt
    if bits < COLLAPSED_BITS:
        return (
            f"{name}: the lexicon has collapsed. The agents {agree}, but their words "
            f"({used:.0f} in use) carry only {bits:.2f} bits above chance."
        )
    if noise:
        return (
            f"{name}: the words may name only noise. The agents {agree}, but the readings at one "
            "view are hardly more like those at the next than like any others."
        )
    told = f"{name}: {used:.0f} words carry {bits:.2f} bits above chance, and the agents {agree}."
    if collapsed := np.count_nonzero(above_chance < COLLAPSED_BITS):
        return f"{told} The lexicon collapsed in {collapsed} of {trials} trials."
    return told


def too_few(condition: Condition) -> str | None:
    held_out = int(np.count_nonzero(condition.arrays["views/test"].values))
    if held_out >= MIN_HELD_OUT:
        return None
    return (
        f"{condition.settings['learner']}: only {held_out} views were held out, too few to tell "
        f"what the words carry. That takes {MIN_HELD_OUT}."
    )


def caveat(recordings: Sequence[Recording], settings: ViewSettings) -> str:
    shown = "Both agents see the very same views, and could agree as well about noise."
    rigs = np.array([rig(each, settings) for each in recordings])
    if differ(rigs, rigs[0]).any():
        return f"{shown} The inputs' range sensors differ, so a word may only tell which it was."
    odometry = any("robot" in each.metadata for each in recordings)  # As lexbridge records.
    if not odometry and all(r.scans is not None and r.poses is not None for r in recordings):
        return f"{shown} `lexcore routes` tests whether words hold on a second visit."
    return f"{shown} So this shows that they divide the views alike, not that the division matters."


def senses_only_noise(
    recordings: Sequence[Recording], rows: Sequence[Ints], channels: Sequence[str]
) -> bool:
    """A robot's surroundings last from one view to the next. A table's rows need not."""
    total = count = 0.0
    for recording, at in zip(recordings, rows, strict=True):
        driven = recording.poses is not None or windows.from_robot(recording)
        steps = np.flatnonzero(np.diff(recording.stretch[at]) == 0)
        if driven and len(steps) and (channels or recording.scans):
            readings = _readings(recording, at, channels)
            total += len(steps) * unlikeness(readings, Pairs(steps, steps + 1))
            count += len(steps)
    # For noise each pair's share is uniform, so their mean has a standard error of 1 / √(12 n).
    return count > 0 and 0.5 - total / count < max(MIN_ORDER, 3 / math.sqrt(12 * count))


def _readings(recording: Recording, rows: Ints, channels: Sequence[str]) -> Array:
    if recording.scans and not channels:
        return nearness(recording.scans.ranges[rows])
    values = windows.channel_rows(recording, rows, channels)
    return standardised(values)(values)
