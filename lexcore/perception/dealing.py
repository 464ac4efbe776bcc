"""One recording, dealt out between two agents so that no reading reaches both.

Agents who share a reading can agree about anything, noise included. Each hand is a recording with
all the rows, poses and labels of the whole.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Literal

import numpy as np

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.perception.repeats import correlations, originals
from lexcore.perception.views.channels import channel_rows, clock, from_robot, sensing_channels
from lexcore.perception.views.kinds import FEW_BEAMS
from lexcore.recording import Recording, Scans

Deal = Literal["beams", "moments", "columns"]
LATER, SMOOTH = 8, 0.6
"""A table is a stream if the next row differs less than this share of what a later one does."""
RELATED = 1.5
"""Its columns are related if they correlate so much better in step than out of step."""
SAMPLE, MAX_COMPARED = 1000, 100
"""Rows and columns that are looked at."""
MAX_HELD = 100
"""Rows. A value that lasts longer has been read again."""


def fitting_deal(recording: Recording) -> Deal:
    if recording.scans is not None:
        # Without poses the robot may stand still, and then all beams of a scan share its faults.
        timed = recording.poses is None and clock(recording) is not None
        return "beams" if recording.scans.ranges.shape[1] >= FEW_BEAMS and not timed else "moments"
    if recording.poses is not None or from_robot(recording):
        return "moments"
    sensors = _sensors(recording)
    return "moments" if len(sensors) < 2 or _is_stream(recording, list(sensors)) else "columns"


def _sensors(recording: Recording) -> dict[str, list[str]]:
    """Each column that changes, with those that only repeat it."""
    names, copies = sensing_channels(recording), defaultdict(list)
    rows = np.arange(len(recording))[:: len(recording) // SAMPLE + 1]
    firsts = originals(channel_rows(recording, rows, names)) if names else ()
    for name, original in zip(names, firsts, strict=True):
        if original >= 0:
            copies[names[original]].append(name)
    return copies


def _is_stream(recording: Recording, names: list[str]) -> bool:
    """Whether the columns change gradually, and together. Unrelated drifts would share moments."""
    start = np.arange(len(recording) - LATER)[:: len(recording) // SAMPLE + 1]
    now, soon, later = (
        channel_rows(recording, start + n, names[:MAX_COMPARED]) for n in (0, 1, LATER)
    )
    near, far = (np.nansum(np.abs(then - now), axis=0) for then in (soon, later))
    if np.sum(near < SMOOTH * far) <= np.sum(far > 0) / 2:
        return False
    others = ~np.eye(len(far), dtype=bool)
    in_step, *out_of_step = (
        correlations(now, np.roll(now, int(len(start) * share), axis=0))[others].max()
        for share in np.arange(8) * np.sqrt(2) % 1
    )
    return bool(in_step > RELATED * np.median(out_of_step))


def hand(recording: Recording, deal: Deal, agent: int, whole_shape: bool = False) -> Recording:
    """What agent 0 or 1 gets. With `whole_shape`, it has as many beams and columns as the whole."""
    if deal == "columns":
        own = _own_columns(recording, agent)
        channels = {
            name: column if name in own else column._replace(values=np.zeros(len(recording)))
            for name, column in recording.channels.items()
            if whole_shape or name in own
        }
        return replace(recording, scans=None, channels=channels)
    scans = recording.scans
    if deal == "beams":
        if scans is None or (beams := scans.ranges.shape[1]) < 2:
            raise LexcoreError(f"{recording.name} has no beams to deal out")
        every_other = np.arange(agent, beams, 2)
        taken = every_other.take(np.arange(beams) // 2, mode="clip") if whole_shape else every_other
        scans = Scans(scans.ranges[:, taken], scans.layouts[:, taken], scans.layout)
    elif scans is not None:
        ranges = [_taken(beam, _latest_own(beam, agent)) for beam in scans.ranges.T]
        scans = replace(scans, ranges=np.column_stack(ranges))
    groups = _sensors(recording) if len(recording) else {}
    leaders = {name: original for original, copies in groups.items() for name in copies}
    channels = {}
    for name, (values, unit) in recording.channels.items():
        latest = _latest_own(recording.channels[leaders.get(name, name)].values, agent)
        channels[name] = Quantity(_taken(values, latest), unit)
    return replace(recording, scans=scans, channels=channels)


def _own_columns(recording: Recording, agent: int) -> list[str]:
    """Every other column. One that only repeats another goes where that went."""
    if len(sensors := list(_sensors(recording).values())) < 2:
        raise LexcoreError(f"{recording.name} has no two columns that differ: deal moments instead")
    return [name for copies in sensors[agent::2] for name in copies]


def _latest_own(values: Array, agent: int) -> Ints:
    """For each row, that of the agent's latest reading, or -1. A slow sensor repeats a reading."""
    rows: Ints = np.arange(len(values))
    # A reading begins where the value changes, or has lasted twice as long as usual.
    changed = np.append(True, values[1:] != values[:-1])[: len(values)]
    changed[1:] &= ~(np.isnan(values[1:]) & np.isnan(values[:-1]))
    usual = np.median(np.diff(np.flatnonzero(changed), append=len(values))) if len(values) else 1
    age = rows - np.maximum.accumulate(rows * changed)
    read = age % min(int(2 * usual), MAX_HELD) == 0
    # The agents take the readings in turn.
    return np.maximum.accumulate(np.where(read & (np.cumsum(read) % 2 != agent), rows, -1))


def _taken(values: Array, latest: Ints) -> Array:
    return np.where(latest < 0, np.nan, values[latest]).astype(np.result_type(values, np.float32))
