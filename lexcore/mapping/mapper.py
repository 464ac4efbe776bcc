"""A recording's map, for all the steps of a run that need it.

Poses are (rows, 3): x and y in metres, and a heading in radians. A *doubt* is a phrase that says
why a map cannot be trusted. A `watcher` is called with (task, done, total) while the map is made.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from lexcore._utils.arrays import Floats
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.recording import Recording

if TYPE_CHECKING:
    from lexcore.mapping.correction import Correction
    from lexcore.mapping.track import Track


class Mapper:
    """Maps one recording, once, when that is first wanted. Until then it loads no kernels."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._correction: Correction | None = None

    def correction(self, watcher: Watcher | None = None) -> "Correction":
        """Return the recording's corrected poses and their checks. Only the first call maps it.

        The result has the `poses`, a `doubt` or None, and their `uncertainty` in metres. A
        recording that cannot be mapped at all, as one without scans, raises an error.
        """
        from lexcore.mapping.correction import correct

        if self._correction is None:
            self._correction = correct(self.recording, watcher)
        return self._correction

    def trusted_poses(self, watcher: Watcher | None = None) -> Floats:
        """Return (rows, 3) corrected poses: those stored, or the map's if it can be trusted.

        A map that cannot be trusted raises an error, which says why.
        """
        if self.recording.corrected_poses is not None:
            return self.recording.corrected_poses
        found = self.correction(watcher)
        if found.doubt:
            raise untrusted(self.recording, found.doubt)
        return found.poses

    def track(self) -> "Track":
        """Return the drive's `Track`: its keyframes, each with the wall points seen from there.

        If the recording has stored corrected poses, the track starts from those, and no map is
        made.
        """
        from lexcore.mapping.correction import mappable_scans, plain_track

        if self.recording.corrected_poses is None:
            return self.correction().track
        corrected = replace(self.recording, poses=self.recording.corrected_poses)
        return plain_track(corrected, mappable_scans(corrected))


def untrusted(recording: Recording, doubt: str | None) -> LexcoreError:
    """Make the error for a recording whose map cannot be trusted, for the reason `doubt`."""
    return LexcoreError(f"the map of {recording.name} cannot be trusted: {doubt}")
