"""One recording, dealt out between two agents so that no reading reaches both.

Agents who share a reading can agree about anything, noise included. Each part is a recording with
all the rows, poses and labels of the whole. There are three ways to deal:

- "beams": each agent gets every other beam of a scanner.
- "moments": the agents take each sensor's readings in turn, and each holds its latest one.
- "columns": each agent gets every other column of a table.

`agent` is 0 or 1. With `whole_shape`, a part keeps the whole's number of beams and columns, and the
partner's are filled with stand-ins.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lexcore._utils.arrays import Array, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.perception.repeats import correlations, originals
from lexcore.perception.views.channels import channel_rows, clock, from_robot, sensing_channels
from lexcore.perception.views.settings import Deal
from lexcore.recording import Recording, Scans
from lexcore.robot import is_scanner


@dataclass(frozen=True)
class DealingConfig:
    """The thresholds that tell a stream of readings from a table of unrelated rows."""

    later_rows: int = 8  # The change to the next row is compared with that over so many rows.
    smooth_share: float = 0.6  # A column is smooth if the first is below this share of the second.
    related_ratio: float = 1.5  # Related columns correlate so much better in step than out of it.
    sampled_rows: int = 1000  # The most rows that are looked at.
    compared_columns: int = 100  # The most columns that are looked at.
    max_held_rows: int = 100  # A value that lasts longer has been read again.


CONFIG = DealingConfig()


@dataclass(frozen=True, eq=False)
class Dealer:
    """Splits the readings of `recording` between agents 0 and 1."""

    recording: Recording

    @cached_property
    def fitting_deal(self) -> Deal:
        """The way to deal that suits this recording: "beams", "moments" or "columns"."""
        recording = self.recording
        if recording.scans is not None:
            # Without poses the robot may stand still, and all beams of a scan share its faults.
            timed = recording.poses is None and clock(recording) is not None
            laser = is_scanner(recording.scans.ranges.shape[1])
            return "beams" if laser and not timed else "moments"
        if recording.poses is not None or from_robot(recording) or len(self._sensors) < 2:
            return "moments"
        return "moments" if _is_stream(recording, list(self._sensors)) else "columns"

    def part(self, deal: Deal, agent: int, whole_shape: bool = False) -> Recording:
        """Return the recording that `agent`, 0 or 1, gets from this way to deal.

        With `whole_shape`, it keeps the number of beams and columns: the partner's beams are
        replaced by its own neighbouring ones, and the partner's columns by zeros.
        """
        ways = {"beams": self._beams, "moments": self._moments, "columns": self._columns}
        return ways[deal](agent, whole_shape)

    def _beams(self, agent: int, whole_shape: bool) -> Recording:
        """Return the recording that `agent`, 0 or 1, gets when each has every other beam.

        With `whole_shape`, each of its beams appears twice, so that their number stays. The
        channels beside the scans are dealt out by moments. Fewer than two beams are refused.
        """
        scans = self.recording.scans
        if scans is None or scans.ranges.shape[1] < 2:
            raise LexcoreError(f"{self.recording.name} has no beams to deal out")
        beams = scans.ranges.shape[1]
        every_other = np.arange(agent, beams, 2)
        taken = every_other.take(np.arange(beams) // 2, mode="clip") if whole_shape else every_other
        scans = Scans(scans.ranges[:, taken], scans.layouts[:, taken], scans.layout)
        return replace(self.recording, scans=scans, channels=self._channels_in_turn(agent))

    def _moments(self, agent: int, whole_shape: bool) -> Recording:
        """Return the part with every other reading of each sensor, for `agent` 0 or 1.

        It has the whole shape in any case, so `whole_shape` makes no difference.
        """
        scans = self.recording.scans
        if scans is not None:
            ranges = [_values_at(beam, _latest_own(beam, agent)) for beam in scans.ranges.T]
            scans = replace(scans, ranges=np.column_stack(ranges))
        return replace(self.recording, scans=scans, channels=self._channels_in_turn(agent))

    def _columns(self, agent: int, whole_shape: bool) -> Recording:
        """Return the recording that `agent`, 0 or 1, gets when each has every other column.

        A column that only repeats another goes to the same agent as that one. With `whole_shape`,
        the other columns stay, and are all zero. The result has no scans.
        """
        recording = self.recording
        if len(self._sensors) < 2:
            raise LexcoreError(
                f"{recording.name} has no two columns that differ: deal moments instead"
            )
        own = {name for copies in list(self._sensors.values())[agent::2] for name in copies}
        channels = {
            name: column if name in own else column._replace(values=np.zeros(len(recording)))
            for name, column in recording.channels.items()
            if whole_shape or name in own
        }
        return replace(recording, scans=None, channels=channels)

    def _channels_in_turn(self, agent: int) -> dict[str, Quantity]:
        """Return each channel with only every other reading, which is held until the agent's next.

        `agent` is 0 or 1. A column that repeats another changes hands when that one does.
        """
        original = {name: first for first, copies in self._sensors.items() for name in copies}
        whole = self.recording.channels
        channels = {}
        for name, (values, unit) in whole.items():
            latest = _latest_own(whole[original.get(name, name)].values, agent)
            channels[name] = Quantity(_values_at(values, latest), unit)
        return channels

    @cached_property
    def _sensors(self) -> dict[str, list[str]]:
        """For each distinct sensor, the name of its first column and the names of all its columns.

        Columns that never change are left out.
        """
        names = sensing_channels(self.recording)
        count = len(self.recording)
        copies: dict[str, list[str]] = {}
        if names and count:
            rows = np.arange(0, count, count // CONFIG.sampled_rows + 1)
            sample = channel_rows(self.recording, rows, names)
            for name, original in zip(names, originals(sample), strict=True):
                if original >= 0:
                    copies.setdefault(names[original], []).append(name)
        return copies


def _is_stream(recording: Recording, names: list[str]) -> bool:
    """Return whether the columns called `names` change gradually from row to row, and together.

    Columns that drift independently do not count: dealt by moments, they would still agree.
    """
    stride = len(recording) // CONFIG.sampled_rows + 1
    start = np.arange(len(recording) - CONFIG.later_rows)[::stride]
    compared = names[: CONFIG.compared_columns]
    now = channel_rows(recording, start, compared)
    soon = channel_rows(recording, start + 1, compared)
    later = channel_rows(recording, start + CONFIG.later_rows, compared)
    near = np.nansum(np.abs(soon - now), axis=0)
    far = np.nansum(np.abs(later - now), axis=0)
    if np.sum(near < CONFIG.smooth_share * far) <= np.sum(far > 0) / 2:
        return False
    # The strongest correlation between two columns, with one of them shifted by 0 or by some rows.
    others = ~np.eye(len(far), dtype=bool)
    in_step, *out_of_step = (
        correlations(now, np.roll(now, int(len(start) * share), axis=0))[others].max()
        for share in np.arange(8) * np.sqrt(2) % 1
    )
    return bool(in_step > CONFIG.related_ratio * np.median(out_of_step))


def _latest_own(values: Array, agent: int) -> Ints:
    """Return, for each row, the row of the latest reading that `agent` (0 or 1) got, or -1.

    `values` is one sensor's (rows,) column. A slow sensor repeats one reading over several rows.
    """
    rows: Ints = np.arange(len(values))
    # A reading begins where the value changes, or has lasted twice as long as usual.
    changed = np.append(True, values[1:] != values[:-1])[: len(values)]
    changed[1:] &= ~(np.isnan(values[1:]) & np.isnan(values[:-1]))
    usual = np.median(np.diff(np.flatnonzero(changed), append=len(values))) if len(values) else 1
    age = rows - np.maximum.accumulate(rows * changed)
    read = age % min(int(2 * usual), CONFIG.max_held_rows) == 0
    # The agents take the readings in turn.
    return np.maximum.accumulate(np.where(read & (np.cumsum(read) % 2 != agent), rows, -1))


def _values_at(values: Array, latest: Ints) -> Array:
    """Return `values` at the rows `latest`, as floats, with NaN wherever that row is -1."""
    return np.where(latest < 0, np.nan, values[latest]).astype(np.result_type(values, np.float32))
