"""Where a robot was, for measures and pictures. Agents never see this.

Poses have shape (rows, 3): x and y in metres, and heading in radians. A `Mapper` corrects one
recording's poses by its range scans, and its `trusted_poses` raises an error if the map cannot be
trusted.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from lexcore._utils.arrays import Floats, Quantity
from lexcore.errors import LexcoreError
from lexcore.mapping.mapper import Mapper
from lexcore.parallel.background import in_background
from lexcore.recording import Recording

log = logging.getLogger(__name__)


def known_poses(recording: Recording) -> Floats | None:
    """Return a recording's best poses: a simulator's truth, corrected ones, or the odometry."""
    held = (recording.true_poses, recording.corrected_poses, recording.poses)
    return next((poses for poses in held if poses is not None), None)


class Positions(Mapper):
    """Where the robot of one recording was."""

    _begun: Callable[[], Floats] | None = None
    """Waits for the poses of a map that is being made in the background."""

    def scored(self) -> Floats:
        """Return poses that revisits may be scored on: the true ones, or a trusted map's."""
        truth = self.recording.true_poses
        return self.trusted_poses() if truth is None else truth

    @cached_property
    def for_pictures(self) -> Recording:
        """The recording with corrected poses, where a map gives any. A picture can do without."""
        if not _lacks_map(self.recording):
            return self.recording
        try:
            return replace(self.recording, corrected_poses=(self._begun or self.trusted_poses)())
        except LexcoreError as error:
            if self.recording.poses is not None:
                log.info("%s; pictures show the odometry", error)
            return self.recording

    @contextmanager
    def meanwhile(self, jobs: int | None) -> Iterator[None]:
        """Begin the map that `for_pictures` will be asked for in this block.

        The map is made in another process, unless `jobs`, the number of processes allowed and by
        default the cores, is 1. A recording that needs no map starts nothing.
        """
        if not _lacks_map(self.recording):
            yield
            return
        with in_background(self.trusted_poses, jobs) as self._begun:
            try:
                yield
            finally:
                self._begun = None


def _lacks_map(recording: Recording) -> bool:
    """Whether the recording has scans to map, and neither true nor corrected poses yet."""
    known = recording.true_poses is not None or recording.corrected_poses is not None
    return recording.scans is not None and not known


class Deferred(Mapping[str, Quantity]):
    """Arrays by name: those `ready`, and those called `names`, which `make` gives when needed.

    So a run that is only printed needs no map.
    """

    def __init__(
        self,
        ready: Mapping[str, Quantity],
        names: tuple[str, ...],
        make: Callable[[], Mapping[str, Quantity]],
    ) -> None:
        self._ready, self._names, self._make = ready, names, make

    @cached_property
    def _all(self) -> dict[str, Quantity]:
        """All of the arrays, including the deferred ones."""
        return {**self._ready, **self._make()}

    def __getitem__(self, name: str) -> Quantity:
        return (self._all if name in self._names else self._ready)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def __reduce__(self) -> tuple[type, tuple[dict[str, Quantity]]]:
        return dict, (self._all,)
