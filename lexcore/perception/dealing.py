"""One recording, dealt out between two agents so that no reading reaches both.

Agents who share a reading can agree about anything, noise included. Each hand is a recording with
all the rows, poses and labels of the whole.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.perception.projection import standardised
from lexcore.perception.views.channels import channel_rows, from_robot, sensing_channels
from lexcore.perception.views.kinds import FEW_BEAMS
from lexcore.recording import Recording, Scans

Deal = Literal["beams", "moments", "columns"]
LATER, SMOOTH = 8, 0.6
"""A table is a stream if the next row differs less than this share of what a later one does."""
SAMPLE = 4000
MAX_HELD = 50
"""Rows. A value that lasts longer has been read again."""


def fitting_deal(recording: Recording) -> Deal:
    if recording.scans is not None:
        return "beams" if recording.scans.ranges.shape[1] >= FEW_BEAMS else "moments"
    if recording.poses is not None or from_robot(recording) or len(recording.channels) < 2:
        return "moments"
    start = np.arange(len(recording) - LATER)[:: len(recording) // SAMPLE + 1]
    now, soon, later = (
        channel_rows(recording, start + n, list(recording.channels)) for n in (0, 1, LATER)
    )
    near, far = (np.nansum(np.abs(then - now), axis=0) for then in (soon, later))
    return "moments" if np.sum(near < SMOOTH * far) > np.sum(far > 0) / 2 else "columns"


def hand(recording: Recording, deal: Deal, agent: int, whole_shape: bool = False) -> Recording:
    """What agent 0 or 1 gets. With `whole_shape`, it has as many beams and columns as the whole."""
    if deal == "columns":
        own = own_columns(recording, agent)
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
        ranges = [_every_other_reading(beam, agent) for beam in scans.ranges.T]
        scans = replace(scans, ranges=np.column_stack(ranges))
    channels = {
        name: Quantity(_every_other_reading(values, agent), unit)
        for name, (values, unit) in recording.channels.items()
    }
    return replace(recording, scans=scans, channels=channels)


def own_columns(recording: Recording, agent: int) -> list[str]:
    """Every other column. One that only repeats another, in any unit, goes where that went."""
    names = sensing_channels(recording)
    values = channel_rows(
        recording, np.arange(len(recording))[:: len(recording) // SAMPLE + 1], names
    )
    marks = np.abs(np.cos(np.arange(len(values)) ** 2) @ standardised(values)(values))
    order = np.argsort(marks)
    groups = np.empty(len(names), np.int64)
    groups[order] = np.cumsum(np.diff(marks[order], prepend=-1) > 1e-4)
    turns = {group: turn for turn, group in enumerate(dict.fromkeys(groups[marks > 0]))}
    if len(turns) < 2:  # With one that varies, the other agent must do with those that do not.
        turns = {group: turn for turn, group in enumerate(dict.fromkeys(groups))}
    own = [n for n, group in zip(names, groups, strict=True) if turns.get(group, 0) % 2 == agent]
    return own or names[:1]


def _every_other_reading(values: Array, agent: int) -> Array:
    """Each row holds the agent's latest reading. A slow sensor repeats one over several rows."""
    rows: Ints = np.arange(len(values))
    changed = np.append(True, values[1:] != values[:-1])[: len(values)]
    changed[1:] &= ~(np.isnan(values[1:]) & np.isnan(values[:-1]))
    usual = np.median(np.diff(np.flatnonzero(changed), append=len(values))) if len(values) else 1
    age = rows - np.maximum.accumulate(rows * changed)
    read = age % min(int(2 * usual), MAX_HELD) == 0
    latest = np.maximum.accumulate(np.where(read & (np.cumsum(read) % 2 != agent), rows, -1))
    return np.where(latest < 0, np.nan, values[latest]).astype(np.result_type(values, np.float32))
