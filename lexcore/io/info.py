"""What a file holds, in a few figures; and a file in another format."""

from pathlib import Path
from typing import Any

from lexcore.errors import LexcoreError
from lexcore.io.guard import spare_inputs
from lexcore.io.output import PathLike, check_output
from lexcore.io.read import kind_of, read
from lexcore.io.settings import ReadSettings


def facts(path: PathLike, settings: ReadSettings = ReadSettings()) -> dict[str, Any]:
    """Summarise a recording or a stored run in a dict that JSON can hold, for `lexcore info`.

    `settings` are the choices for reading the file. Of an HDF5 file, only the small datasets are
    loaded.

    A recording gives its frames, gaps, metres, seconds, channels and metadata, as far as it has
    them. A run gives its experiment, seed, inputs and verdict, its counts of conditions and trials,
    and the names of its measures.
    """
    if kind_of(Path(path)) != "hdf5" or settings.columns or settings.ignore:
        recording = read(path, settings)
        return recording.summary() | dict(recording.metadata)
    from lexcore.io.hdf5 import recordings, results
    from lexcore.io.hdf5.file import opened

    with opened(path) as file:
        found: dict[str, Any] = {}
        if "recording" in file:
            found |= recordings.recording_facts(file["recording"])
        if "live/partner" in file:
            partner = recordings.recording_facts(file["live/partner"])
            found["partner_lost_frames"] = partner["lost_frames"]
        if "run" in file:
            found |= results.result_facts(file["run"])
        version = int(file.attrs["format_version"])
    return found | {"format": "lexcore HDF5", "format_version": version}


def convert(
    source: PathLike, target: PathLike, settings: ReadSettings = ReadSettings(), force: bool = False
) -> None:
    """Write the recording in `source` to an .h5 `target`, or a stored run's results to a .csv one.

    `settings` are the choices for reading the source. `force` allows an existing target to be
    replaced.
    """
    from lexcore.io import tidy_csv
    from lexcore.io.hdf5 import recordings, results

    source = Path(source)
    target = Path(target)
    ending = target.suffix.lower()
    if ending not in (".h5", ".hdf5", ".csv"):
        raise LexcoreError(f"cannot write {target}: end it in .h5 (a recording) or .csv (a run)")
    spare_inputs(target, source)
    check_output(target, force)
    if ending != ".csv":
        recordings.save_recording(read(source, settings), target, force)
    elif kind_of(source) == "hdf5":
        tidy_csv.save_csv(results.load_result(source), target, force)
    else:
        raise LexcoreError(f"only a run's results convert to CSV; {source} can become an .h5 file")
