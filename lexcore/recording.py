"""What a robot sensed, whatever the source: a table with one row for each moment.

Metres, radians and seconds. A pose is (x, y, theta), with theta counter-clockwise from the x axis.
In the robot's frame x points ahead and y to the left.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.motion.poses import beam_poses


class Source(NamedTuple):
    """The file that something was read from: its name, and the SHA-256 checksum of its bytes."""

    name: str
    sha256: str
    role: str = "inputs"
    """What it was to a run: its "inputs", "partner", "world", "later" or "graph", or the
    setting that named it."""
    reading: Mapping[str, Any] = {}
    """The fields of `ReadSettings` that were set."""


@dataclass(frozen=True, eq=False)
class Scans:
    """Range readings, from one sonar or a laser of a thousand beams.

    Where the beams never move, `Scans.fixed` is shorter.

    Parameters
    ----------
    ranges : array_like, shape (rows, beams)
        Metres. Infinity: the beam met nothing. NaN: this row has no such beam.
    layouts : array_like, shape (layouts, beams, 3)
        Each beam's origin and direction, as a pose in the robot's frame.
    layout : array_like of int, shape (rows,)
        Which of the layouts each row has.

    Examples
    --------
    >>> ahead, left = [[0.1, 0, 0]], [[0, 0.1, np.pi / 2]]
    >>> swivel = lexcore.Scans(ranges=[[2.0], [0.5]], layouts=[ahead, left], layout=[0, 1])
    >>> swivel.ranges.shape, swivel.layouts.shape
    ((2, 1), (2, 1, 3))
    """

    ranges: Floats32
    layouts: Floats
    layout: Ints

    def __post_init__(self) -> None:
        """Convert the fields to arrays, and refuse shapes that do not fit together."""
        _cast(self, ranges=np.float32, layouts=np.float64, layout=np.int32)
        if self.ranges.ndim != 2 or self.layouts.shape[1:] != (self.ranges.shape[1], 3):
            raise LexcoreError(
                f"ranges of shape {self.ranges.shape} do not fit beams of shape "
                f"{self.layouts.shape[1:]}: give (rows, beams) and (beams, 3)"
            )
        known = (self.layout >= 0) & (self.layout < len(self.layouts))
        if self.layout.shape != (len(self.ranges),) or not known.all():
            raise LexcoreError("each scan needs the number of one of the beam layouts")
        if not np.isfinite(self.layouts).all():
            raise LexcoreError("a beam's origin or direction is not a finite number")

    @classmethod
    def fixed(cls, ranges: Array, beams: Array) -> "Scans":
        """Scans whose beams are the same in every row.

        Parameters
        ----------
        ranges : array_like, shape (rows, beams)
        beams : array_like, shape (beams,) or (beams, 3)
            Radians to the left of ahead, from the robot's centre; or whole poses.

        Returns
        -------
        Scans

        Examples
        --------
        >>> lexcore.Scans.fixed(np.ones((100, 3)), np.radians([-45, 0, 45])).layouts.shape
        (1, 3, 3)
        """
        return cls(ranges, beam_poses(beams)[np.newaxis], np.zeros(len(ranges), np.int32))


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Recording:
    """What a robot sensed, whatever the source: a table with a row for each moment, in order.

    Each part is optional. Units are metres, radians and seconds.

    Parameters
    ----------
    times : array_like, shape (rows,)
        As logged: they may stand still or step back.
    poses : array_like, shape (rows, 3)
        Where the robot believed that it was: x, y, and theta counter-clockwise from the x axis.
    corrected_poses : array_like, shape (rows, 3)
        Where it was by a map that can be trusted, such as one from `map`.
    true_poses : array_like, shape (rows, 3)
        Where it was, if a simulator knows.
    scans : Scans
    channels : mapping of str to Quantity, each of shape (rows,)
        NaN is no value. A pair is `NAME_left` and `NAME_right`.
    labels : mapping of str to ndarray of text, each of shape (rows,)
    gaps : array_like of int
        Rising numbers of the rows that do not continue from the row before.
    metadata : mapping
        Anything that JSON can hold. A robot's recording has `lost_frames`.
    source : Source
        The `name` and `sha256` of the file that it was read from.

    Examples
    --------
    >>> light = lexcore.Quantity(np.array([120.0, 80.0]), "lux")
    >>> lexcore.Recording(poses=[[0, 0, 0], [3, 4, 0]], channels={"light": light})
    Recording(frames=2, metres=5.0, gaps=0, channels=['light'])
    """

    times: Floats | None = None
    poses: Floats | None = None
    corrected_poses: Floats | None = None
    true_poses: Floats | None = None
    scans: Scans | None = None
    channels: Mapping[str, Quantity] = field(default_factory=dict)
    labels: Mapping[str, Array] = field(default_factory=dict)
    gaps: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    metadata: Mapping[str, Any] = field(default_factory=dict)
    source: Source | None = None

    def __post_init__(self) -> None:
        """Convert the parts to arrays, and refuse unequal lengths, bad poses or bad gaps."""
        _cast(self, times=np.float64, poses=np.float64, true_poses=np.float64, gaps=np.int64)
        _cast(self, corrected_poses=np.float64)
        for poses in (self.poses, self.corrected_poses, self.true_poses):
            if poses is not None and not (poses.shape[1:] == (3,) and np.isfinite(poses).all()):
                raise LexcoreError("poses must be rows of three finite numbers: x, y, theta")
        lengths = {len(column) for column in self._columns()}
        if len(lengths) > 1:
            raise LexcoreError(f"the parts of a recording differ in length: {sorted(lengths)}")
        if (np.diff(self.gaps, prepend=-1, append=len(self)) <= 0).any():
            raise LexcoreError("gaps must be rising row numbers within the recording")

    def __len__(self) -> int:
        """Return the number of rows."""
        return max((len(column) for column in self._columns()), default=0)

    def __repr__(self) -> str:
        """Show the figures of `summary`."""
        return f"Recording({', '.join(f'{k}={v!r}' for k, v in self.summary().items())})"

    @property
    def name(self) -> str:
        """The name of its file, for messages."""
        return self.source.name if self.source else "the recording"

    @cached_property
    def stretch(self) -> Ints:
        """For each row, the number of gaps up to it: shape (rows,). No view may mix two stretches.

        Examples
        --------
        >>> lexcore.Recording(times=[0, 1, 7, 8], gaps=[2]).stretch
        array([0, 0, 1, 1])
        """
        return np.searchsorted(self.gaps, np.arange(len(self)), side="right")

    @cached_property
    def travel(self) -> Floats:
        """Metres driven up to each row: shape (rows,). A jump over a gap is not travel.

        Examples
        --------
        >>> lexcore.Recording(poses=[[0, 0, 0], [3, 4, 0], [90, 0, 0]], gaps=[2]).travel
        array([0., 5., 5.])
        """
        if self.poses is None:
            raise LexcoreError(f"{self.name} has no poses")
        moves = np.diff(self.poses[:, :2], axis=0, prepend=self.poses[:1, :2])
        steps = np.hypot(*moves.T)
        steps[self.gaps] = 0
        return np.asarray(np.cumsum(steps))

    def summary(self) -> dict[str, Any]:
        """The figures that apply to this recording, as `lexcore info` prints them.

        Returns
        -------
        dict

        Examples
        --------
        >>> lexcore.Recording(times=[0.0, 0.5]).summary()
        {'frames': 2, 'seconds': 0.5, 'gaps': 0}
        """
        facts: dict[str, Any] = {"frames": len(self)}
        if "lost_frames" in self.metadata:
            facts["lost_frames"] = self.metadata["lost_frames"]
        if self.scans is not None:
            facts["scans"], facts["beams"] = self.scans.ranges.shape
        if self.poses is not None and len(self):
            facts["metres"] = float(self.travel[-1])
        if self.times is not None and len(self):
            facts["seconds"] = float(np.ptp(self.times))
        facts["gaps"] = len(self.gaps)
        names = {"channels": list(self.channels), "labels": list(self.labels)}
        return facts | {key: value for key, value in names.items() if value}

    def by_name(self) -> dict[str, Array]:
        """The values of each channel and label.

        Examples
        --------
        >>> lexcore.Recording(channels={"light": lexcore.Quantity(np.ones(2), "lux")}).by_name()
        {'light': array([1., 1.])}
        """
        return {name: each.values for name, each in self.channels.items()} | dict(self.labels)

    def _columns(self) -> list[Array]:
        """Return every array of the recording that has one entry for each row."""
        ranges = self.scans.ranges if self.scans else None
        poses = (self.poses, self.corrected_poses, self.true_poses)
        parts = (self.times, *poses, ranges, *self.labels.values())
        channels = [values for values, _ in self.channels.values()]
        return [part for part in parts if part is not None] + channels


def _cast(frozen: object, **dtypes: type) -> None:
    """Make fields of a `frozen` dataclass contiguous arrays, in place, unless they are None.

    Each keyword names a field, and gives its NumPy type.
    """
    for name, dtype in dtypes.items():
        values = getattr(frozen, name)
        if values is not None:
            object.__setattr__(frozen, name, np.ascontiguousarray(values, dtype))
