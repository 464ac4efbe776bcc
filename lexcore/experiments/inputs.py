"""What an experiment is given beside its settings, such as recordings and tables of objects.

Each input has a *role*, which is what it serves as: one of the keys of `ROLES`. `inputs` has a list
of paths, or of objects made in Python, under the name of each role. `reading` has the options that
say how a file is read, such as its columns or its scan topic. A `Source` describes an input file by
its name, its checksum and its role. A `Condition` is one choice of settings, with the measures of
its trials. An `Own` is a user's function as the value of a setting.
"""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from lexcore._utils.own import Own
from lexcore.errors import LexcoreError
from lexcore.io.guard import files_of
from lexcore.io.settings import ReadSettings
from lexcore.recording import Recording, Source
from lexcore.result import Condition, Result
from lexcore.settings import Settings, Trials, named_files


class Role(NamedTuple):
    """One kind of input, such as a partner's recording or a table of objects."""

    reading: tuple[str, ...] = ()
    """The fields of `ReadSettings` that say how its file is read."""
    decides: tuple[str, ...] = ()
    """The settings that follow from it."""


ROLES = {
    "inputs": Role(reading=tuple(ReadSettings().as_dict())),
    "partner": Role(),
    "world": Role(
        reading=("decimal", "columns", "ignore", "sheet"), decides=("objects", "channels")
    ),
    "later": Role(),
    "graph": Role(decides=("agents",)),
}
"""By their keys in a plan. In a command, `inputs` are the arguments, and the rest are options."""

Inputs = Mapping[str, Sequence[Any]]
"""By role: paths or, in Python, the things themselves. Only `inputs` may be several."""


class TrialData(NamedTuple):
    """What an experiment makes of its inputs, for a command and for a sweep alike."""

    prepare: Callable[[Any], tuple[Settings, Any]] = lambda settings: (settings, None)
    """From a condition's settings to those that it really runs with, and its trials' data."""
    sources: tuple[Source, ...] = ()
    from_python: tuple[str, ...] = ()
    finish: Callable[[Condition, Any], Condition] = lambda condition, data: condition
    """Adds to a condition what is made once, after its trials."""


def nothing(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    """Return the `TrialData` of an experiment that takes no inputs. The arguments are unused."""
    return TrialData()


def is_path(given: object) -> bool:
    """Return whether the input `given` is the path of a file, and not an object made in Python."""
    return isinstance(given, str | os.PathLike)


def source_without_file(name: str, content: object, role: str) -> Source:
    """Return a `Source` for an input that has no file, with a checksum of its pickled `content`.

    A resumed sweep can then notice a change. `name` is what to call it, and `role` a key of
    `ROLES`.
    """
    return Source(name, hashlib.sha256(pickle.dumps(content)).hexdigest(), role)


def sources_of(inputs: Inputs, reading: ReadSettings) -> tuple[Source, ...]:
    """Return a `Source`, with a checksum, for each recording among a sweep's `inputs`.

    A file's source notes the options of `reading` that were set. A recording that was made in
    Python gets a checksum of its content.
    """
    from lexcore.io.read import as_recording, source_of

    chosen = {name: value for name, value in reading.as_dict().items() if value is not None}
    sources = []
    for role, given in inputs.items():
        for each in given:
            if is_path(each):
                sources.append(source_of(Path(each))._replace(role=role, reading=chosen))
            else:  # A copy leaves behind what it has cached, which would change its checksum.
                recording = replace(as_recording(each, reading, set()))
                sources.append(source_without_file(recording.name, recording, role))
    return tuple(sources)


def without_file(inputs: Inputs) -> tuple[str, ...]:
    """Return the names of those roles in `inputs` that hold something with no file behind it.

    No command line could repeat a run on such an input, as on a recording that was made in Python.
    """

    def has_file(each: object) -> bool:
        """Return whether the input `each` is a path, or a recording that was read from a file."""
        return is_path(each) or bool(isinstance(each, Recording) and each.source)

    return tuple(role for role, given in inputs.items() if not all(map(has_file, given)))


def only_one(inputs: Inputs) -> Inputs:
    """Return `inputs` unchanged, or refuse them if the role "inputs" has more than one."""
    count = len(inputs["inputs"])
    if count > 1:
        raise LexcoreError(f"this experiment takes one input, not {count}")
    return inputs


def named_sources(conditions: Iterable[Settings]) -> list[Source]:
    """Return a `Source`, with a checksum, for each data file that a setting names.

    `conditions` has the settings of each condition of a run. The files are such as floor plans,
    and each one's role is the name of its setting. Files of users' functions are left out.
    """
    from lexcore.io.read import source_of

    named = dict.fromkeys(
        (name, file)
        for settings in conditions
        for name, file in named_files(settings).items()
        if not isinstance(getattr(settings, name), Own)  # A function has a checksum of its own.
    )
    return [source_of(part)._replace(role=name) for name, file in named for part in files_of(file)]


def settings_with_functions(conditions: Iterable[Condition]) -> tuple[str, ...]:
    """Return the names of the settings that hold a function object, in any of the `conditions`.

    No command line could repeat those. A function that was given as "module:function" does not
    count.
    """
    names = [
        name
        for condition in conditions
        for name, value in condition.settings.items()
        if isinstance(value, Own) and not value.typed
    ]
    return tuple(dict.fromkeys(names))


def result_of(
    experiment: str,
    conditions: Iterable[Condition],
    trials: Trials,
    verdict: Iterable[str] = (),
    recordings: Sequence[Recording] = (),
) -> Result:
    """Return the `Result` of the named `experiment`, which holds its finished `conditions`.

    `trials` gives the seed, and `verdict` has the concluding sentences. `recordings` are the inputs
    that it ran on: the result lists their files, and notes if any was made in Python.
    """
    sources = tuple(each.source for each in recordings if each.source)
    conditions = tuple(conditions)
    lacking = ["inputs"] if len(sources) < len(recordings) else []
    return Result(
        experiment=experiment,
        conditions=conditions,
        seed=trials.seed,
        inputs=sources,
        from_python=(*settings_with_functions(conditions), *lacking),
        verdict=tuple(verdict),
    )
