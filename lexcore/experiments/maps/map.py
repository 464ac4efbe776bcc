"""Correct a recording's drift, draw its walls, and say whether that can be trusted.

Poses have shape (rows, 3): x and y in metres, and heading in radians. A `mapper` holds one
recording, and corrects its poses once, when that is first wanted. A `condition` holds the map's
measures. A sweep's `inputs` has a list of paths, or of objects made in Python, under the name of
each role. `reading` has the options that say how a file is read, such as its columns or its scan
topic.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Floats, Quantity
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import Inputs, TrialData, result_of, sources_of, without_file
from lexcore.experiments.maps.settings import MapSettings
from lexcore.io.hdf5.file import create
from lexcore.io.hdf5.recordings import POSE_UNIT, write_recording
from lexcore.io.hdf5.results import write_result
from lexcore.io.output import PathLike
from lexcore.io.read import Input, as_recording
from lexcore.io.ros_maps import Occupancy, write_ros_map
from lexcore.io.settings import ReadSettings
from lexcore.mapping.correction import mappable_scans
from lexcore.mapping.grid import walls
from lexcore.mapping.mapper import Mapper, untrusted
from lexcore.motion.poses import apart, cumulative_motion
from lexcore.recording import Recording
from lexcore.result import Condition, Result, Trial
from lexcore.settings import Trials, Value

MIN_CORRECTION_METRES = 0.005
"""A map that moves the poses by less (root mean square) has not measured their drift."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Map(Result):
    """What `map` gives: a `Result`, with the recording that it corrected.

    Parameters
    ----------
    recording : Recording
        Every row of the input. It has `corrected_poses` only if the map can be trusted.
    doubt : str or None
        Why it cannot.

    Examples
    --------
    >>> found = lexcore.map(lexcore.simulate(metres=20))
    >>> found.save("corrected.h5")
    >>> found.doubt, lexcore.read("corrected.h5").corrected_poses.shape[1]
    (None, 3)
    """

    recording: Recording
    doubt: str | None

    @property
    def corrected_poses(self) -> Floats:
        """The pose at each row of the recording by this map, of shape (rows, 3).

        Each is x and y in metres, and the heading in radians. It is an error to ask a map that
        cannot be trusted.
        """
        if self.recording.corrected_poses is None:
            raise untrusted(self.recording, self.doubt)
        return self.recording.corrected_poses

    def save(self, path: PathLike, force: bool = False) -> None:
        """Store it in one HDF5 file, which both `read` and `load_result` open.

        Parameters
        ----------
        path : str or Path
        force : bool
            Overwrite a file that exists.
        """
        with create(path, force) as file:
            write_recording(file.create_group("recording"), [self.recording])
            write_result(file.create_group("run"), self)

    def save_ros_map(self, path: PathLike, force: bool = False) -> None:
        """Store the walls as ROS does, for a robot or for `simulate(plan=path)`.

        Parameters
        ----------
        path : str or Path
            Of the YAML. The image gets the same name, ending in .pgm.
        force : bool
            Overwrite files that exist.
        """
        if self.doubt:
            raise untrusted(self.recording, self.doubt)
        arrays = self.conditions[0].arrays
        cells, cell, origin = (arrays[f"map/{name}"].values for name in Occupancy._fields)
        write_ros_map(Occupancy(cells, cell.item(), tuple(origin.tolist())), path, force)


def map(recording: Input, **options: Value) -> Map:
    """Correct the drift in a recording's poses by its range scans, and draw its walls.

    Parameters
    ----------
    recording : Recording or path
        Of a laser, with or without odometry, or of five or more range sensors with odometry.
    **options
        `cell`: metres across a cell of the drawn map, 0.05 by default.

    Returns
    -------
    Map

    Examples
    --------
    >>> found = lexcore.map(lexcore.simulate(metres=100, body="sonar5"))
    >>> found["error_metres"].mean < 0.25 < found["moved_metres"].mean
    True
    """
    settings = MapSettings.of(options)
    recording = as_recording(recording)
    mapper = Mapper(recording)
    found = mapper.correction()
    drawn = trial(settings, mapper, SeedSequence(0), keep=True)
    measures = {name: np.array([value], float) for name, value in drawn.measures.items()}
    condition = Condition(settings.as_dict(), measures, drawn.arrays)
    verdict = _verdict(recording, found.doubt, found.poses is recording.poses, condition)
    result = result_of("map", [condition], Trials(), [verdict], [recording])
    return Map(
        **{each.name: getattr(result, each.name) for each in fields(result)},
        recording=replace(recording, corrected_poses=None if found.doubt else found.poses),
        doubt=found.doubt,
    )


def trial(
    settings: MapSettings,
    mapper: Mapper,
    seed: SeedSequence,
    keep: bool,
    watcher: Watcher | None = None,
) -> Trial:
    """Measure a recording's map and, with `keep`, draw its walls. It does not use `seed`.

    The measures are whether the map can be trusted (1 or 0), the length of the path, its
    uncertainty, and how much the walls conflict. Where the recording has odometry or true poses,
    the RMS distance in metres from each is added. `watcher` is told of the correction's progress.

    `mapper` holds the recording. The walls are an occupancy grid with cells of `settings.cell`
    metres, which is returned among the trial's arrays with the corrected path and the odometry.
    """
    recording, found = mapper.recording, mapper.correction(watcher)
    measures = {
        "trusted": float(not found.doubt),
        "path_metres": float(cumulative_motion(found.poses[found.track.rows], 0.0)[-1]),
        "uncertainty_metres": found.uncertainty,
        "wall_conflict": found.conflict.overall,
        "worst_wall_conflict": found.conflict.worst,
    }
    for name, poses in (("moved_metres", recording.poses), ("error_metres", recording.true_poses)):
        if poses is not None:
            measures[name] = apart(found.poses, poses)
    if not keep:
        return Trial(measures)
    grid = walls(mappable_scans(recording), found.poses, settings.cell)
    rows = found.track.rows
    arrays = {
        "map/cells": Quantity(grid.cells, "0 wall, 205 unknown, 254 free"),
        "map/cell": Quantity(np.array([grid.cell]), "m"),
        "map/origin": Quantity(np.array(grid.origin), POSE_UNIT),
        "map/path": Quantity(found.poses[rows], POSE_UNIT),
    }
    if recording.poses is not None:
        arrays["map/odometry"] = Quantity(recording.poses[rows], POSE_UNIT)
    return Trial(measures, arrays)


def trial_data(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    """Correct the poses of a sweep's one recording, and return the data that its trials share.

    `inputs["inputs"]` must hold just one recording or path, which is read as `reading` says. Every
    condition gets the same `Mapper`, with the correction already made. `seed` is not used.
    """
    if len(given := inputs["inputs"]) != 1:
        raise LexcoreError('this experiment takes one recording: write inputs = "FILE" at the top')
    mapper = Mapper(as_recording(given[0], reading))
    mapper.correction()  # All conditions share it, and only draw it differently.
    sources = sources_of(inputs, reading)
    return TrialData(lambda settings: (settings, mapper), sources, without_file(inputs))


def _verdict(recording: Recording, doubt: str | None, kept: bool, condition: Condition) -> str:
    """Return sentences on whether the map of `recording` can be trusted, and to how many metres.

    `doubt` is why it cannot be, or None. `kept` says that the logged poses needed no correction.
    `condition` has the map's uncertainty and the distance by which it moved the poses, both in
    metres.
    """
    if doubt:
        return f"The map cannot be trusted: {doubt}. Nothing will be scored on it."
    if kept:
        return "The logged poses need no correction, and are kept. The map can be trusted."
    done = "The scans were placed by matching alone."
    error = condition["uncertainty_metres"].mean
    if recording.poses is not None:
        moved = condition["moved_metres"].mean
        if moved < min(MIN_CORRECTION_METRES, error / 10):
            return (
                "The map could correct nothing, so its poses are the odometry's, which may be "
                f"about {error:.2f} m off (root mean square). A drive that passes the same places "
                "twice helps."
            )
        done = (
            f"The odometry was {moved:.2f} m off the corrected path (root mean square), after the "
            "two were turned and shifted to fit each other best."
        )
    return f"{done} The map can be trusted, to about {error:.2f} m."
