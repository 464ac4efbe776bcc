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
    """Return a recording's best poses, (rows, 3), or None if it has none.

    A simulator's true poses come first, then those corrected by a map, and then the odometry.
    """
    held = (recording.true_poses, recording.corrected_poses, recording.poses)
    return next((poses for poses in held if poses is not None), None)


class Positions(Mapper):
    """Where the robot of one recording was."""

    _background_poses: Callable[[], Floats] | None = None
    """Waits for the poses of a map that is being made in the background."""

    def scored(self) -> Floats:
        """Return the (rows, 3) poses by which second visits to a place may be judged.

        They are a simulator's true poses, or else a map's. It raises an error if that map cannot be
        trusted.
        """
        truth = self.recording.true_poses
        return self.trusted_poses() if truth is None else truth

    @cached_property
    def for_pictures(self) -> Recording:
        """The recording with poses corrected by its map, for drawing its path and walls.

        It is the recording unchanged if that needs no map, or if no map can be trusted.
        """
        if not _lacks_map(self.recording):
            return self.recording
        get_poses = self._background_poses or self.trusted_poses
        try:
            return replace(self.recording, corrected_poses=get_poses())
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
        with in_background(self.trusted_poses, jobs) as self._background_poses:
            try:
                yield
            finally:
                self._background_poses = None


def _lacks_map(recording: Recording) -> bool:
    """Whether the recording has scans to map, and neither true nor corrected poses yet."""
    known = recording.true_poses is not None or recording.corrected_poses is not None
    return recording.scans is not None and not known


class Deferred(Mapping[str, Quantity]):
    """A mapping of arrays by name, some of which are computed only when they are first needed.

    `ready` has the arrays that exist already. `make` is a function that returns the others, which
    are called `names`. So a run that is only printed needs no map.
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
        """Return the array called `name`, computing the deferred ones first if it is among them."""
        return (self._all if name in self._names else self._ready)[name]

    def __iter__(self) -> Iterator[str]:
        """Iterate over the names of all the arrays. This computes the deferred ones."""
        return iter(self._all)

    def __len__(self) -> int:
        """Return the number of arrays. This computes the deferred ones."""
        return len(self._all)

    def __reduce__(self) -> tuple[type, tuple[dict[str, Quantity]]]:
        """Tell pickle to store this as a plain dict, with the deferred arrays computed."""
        return dict, (self._all,)
