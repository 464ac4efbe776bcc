"""A Result in HDF5. A condition is one combination of settings, with all of its trials.

A `Result` is the outcome of a run: its conditions, with the experiment's name, seed, input files
and verdict. A measure has one number for each trial, and a curve has several points for each. A
condition may also keep named arrays, such as its agents' state.
"""

import json
from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from lexcore._utils.arrays import Quantity
from lexcore.condition import unit_of
from lexcore.errors import LexcoreError
from lexcore.io.hdf5 import file as hdf5
from lexcore.io.output import PathLike
from lexcore.recording import Source
from lexcore.result import Condition, Result

FORMAT_1_LEARNERS = (None, "imitation", "negotiation", "infomax", "grounded")


def save_result(result: Result, path: PathLike, force: bool = False) -> None:
    """Store a result in an HDF5 file, which appears whole or not at all.

    Parameters
    ----------
    result : Result
    path : str or Path
    force : bool
        Overwrite a file that exists.

    Examples
    --------
    >>> import lexcore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_result(lexcore.play("naming", agents=3), f"{folder}/run.h5")
    """
    with hdf5.create(path, force) as file:
        write_result(file.create_group("run"), result)


def load_result(path: PathLike) -> Result:
    """Read a stored run, sweep or live log, from this release or any earlier one.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Result

    Examples
    --------
    >>> import lexcore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_result(lexcore.play("naming", agents=3, seed=7), f"{folder}/run.h5")
    ...     load_result(f"{folder}/run.h5").seed
    7
    """
    with hdf5.opened(path) as file:
        if "run" not in file:
            raise LexcoreError(f"{path} holds a recording, not the results of a run")
        return read_result(file["run"])


def write_result(group: h5py.Group, result: Result) -> None:
    """Write `result` into an empty HDF5 `group`.

    Each measure is one column over the trials of all conditions, and the column `condition` says
    whose each trial is. Each curve is one column over the points of all trials, beside
    `curve_condition`.
    """
    conditions = result.conditions
    group.attrs.update(
        experiment=result.experiment,
        seed=result.seed,
        inputs=json.dumps([source._asdict() for source in result.inputs]),
        from_python=json.dumps(result.from_python),
        verdict=json.dumps(result.verdict),
        command=json.dumps(result.command),
        version=result.version,
        unfinished=result.unfinished,
    )
    descriptions = [
        {"settings": dict(c.settings), "measures": list(c.measures), "curves": list(c.curves)}
        for c in conditions
    ]
    owners = np.repeat(np.arange(len(conditions)), [each.trials for each in conditions])
    tables = {
        "conditions": Quantity(np.array(list(map(json.dumps, descriptions)), object), "JSON"),
        "condition": Quantity(owners, "1"),
    }
    for name in {name for each in conditions for name in each.measures}:
        columns = [each.measures.get(name, np.full(each.trials, np.nan)) for each in conditions]
        tables[f"measures/{name}"] = Quantity(np.concatenate(columns), unit_of(name))
    points = [len(each.curves.get("trial", ())) for each in conditions]
    if any(points):
        tables["curve_condition"] = Quantity(np.repeat(np.arange(len(points)), points), "1")
    for name in {name for each in conditions for name in each.curves}:
        pairs = zip(conditions, points, strict=True)
        columns = [each.curves.get(name, np.full(n, np.nan)) for each, n in pairs if n]
        tables[f"curves/{name}"] = Quantity(np.concatenate(columns), unit_of(name))
    for number, each in enumerate(conditions):
        tables |= {f"arrays/{number}/{name}": array for name, array in each.arrays.items()}
    hdf5.write_arrays(group, tables)


def read_result(group: h5py.Group) -> Result:
    """Read the Result in an HDF5 `group`, and split its columns into their conditions again."""
    descriptions = [json.loads(text) for text in group["conditions"][()]]
    trial_starts = np.searchsorted(group["condition"][()], np.arange(len(descriptions) + 1))
    columns = {name: dataset[()] for name, dataset in group.get("measures", {}).items()}
    arrays = {int(n): hdf5.read_arrays(kept) for n, kept in group.get("arrays", {}).items()}
    curves = hdf5.read_arrays(group["curves"]) if "curves" in group else {}
    point_starts = np.searchsorted(
        group.get("curve_condition", [0])[:], range(len(descriptions) + 1)
    )
    conditions = []
    for number, description in enumerate(descriptions):
        trials = slice(trial_starts[number], trial_starts[number + 1])
        points = slice(point_starts[number], point_starts[number + 1])
        measures = {name: columns[name][trials] for name in description["measures"]}
        own_curves = {name: curves[name].values[points] for name in description.get("curves", ())}
        own_arrays = arrays.get(number, {})
        conditions.append(Condition(description["settings"], measures, own_arrays, own_curves))
    result = Result(
        experiment=group.attrs["experiment"],
        conditions=tuple(conditions),
        seed=int(group.attrs["seed"]),
        inputs=tuple(Source(**source) for source in json.loads(group.attrs["inputs"])),
        from_python=tuple(json.loads(group.attrs.get("from_python", "[]"))),
        verdict=tuple(json.loads(group.attrs["verdict"])),
        command=json.loads(group.attrs["command"]),
        version=group.attrs["version"],
        unfinished=bool(group.attrs.get("unfinished")),
    )
    is_format_1 = "from_python" not in group.attrs
    if is_format_1 and conditions:
        return _from_format_1(result)
    return result


def _from_format_1(result: Result) -> Result:
    """Return a `result` that was read from the first file format, with what that lacks filled in.

    Three things are inferred: the role of each input file, such as "world" or "graph"; which parts
    of the run were given as Python objects; and that both agents sensed the very same views.
    """
    first = result.conditions[0]
    inputs = result.inputs
    settings = first.settings
    counters = first.arrays.get("population/counters")
    came_from_python = {
        "inputs": result.experiment in ("learn", "routes") and not inputs,
        "perception": settings.get("view") == "own",
        "learner": settings.get("learner") not in FORMAT_1_LEARNERS,
    }
    if result.experiment in ("play", "sweep") and "game" in settings:
        graphs = ("graph", ".graphml", ".gml", ".gexf")
        roles = ("graph" if each.name.lower().endswith(graphs) else "world" for each in inputs)
        inputs = tuple(each._replace(role=role) for each, role in zip(inputs, roles, strict=True))
        came_from_python["scenes"] = "same_object" in first.measures
        came_from_python["population"] = (
            counters is not None and counters.values[1] != settings["games"]
        )
        came_from_python["world or graph, if it had one"] = not (result.command or result.swept)
    if "view" in settings:  # Its agents always had the very same views.
        shared = (
            replace(c, settings={**c.settings, "shared_views": True}) for c in result.conditions
        )
        result = replace(result, conditions=tuple(shared))
    return replace(
        result,
        inputs=inputs,
        from_python=tuple(role for role in came_from_python if came_from_python[role]),
    )


def result_facts(group: h5py.Group) -> dict[str, Any]:
    """Return what the run in `group` was, and its size, without reading its measures or arrays."""
    return {
        "experiment": group.attrs["experiment"],
        "conditions": len(group["conditions"]),
        "trials": len(group["condition"]),
        "seed": int(group.attrs["seed"]),
        "measures": list(group.get("measures", ())),
        "inputs": json.loads(group.attrs["inputs"]),
        "command": json.loads(group.attrs["command"]),
        "version": group.attrs["version"],
        "verdict": " ".join(json.loads(group.attrs["verdict"])),
    }
