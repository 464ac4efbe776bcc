"""A Result in HDF5."""

import json
from typing import Any

import h5py
import numpy as np

from lexcore._utils.arrays import Quantity
from lexcore.errors import LexcoreError
from lexcore.io.hdf5 import file as hdf5
from lexcore.io.output import PathLike
from lexcore.recording import Source
from lexcore.result import Condition, Result, unit_of


def save_result(result: Result, path: PathLike, force: bool = False) -> None:
    with hdf5.create(path, force) as file:
        write_result(file.create_group("run"), result)


def load_result(path: PathLike) -> Result:
    with hdf5.opened(path) as file:
        if "run" not in file:
            raise LexcoreError(f"{path} holds a recording, not the results of a run")
        return read_result(file["run"])


def write_result(group: h5py.Group, result: Result) -> None:
    """Each measure is one column over the trials of all conditions, beside their `condition`."""
    conditions = result.conditions
    group.attrs.update(
        experiment=result.experiment,
        seed=result.seed,
        inputs=json.dumps([source._asdict() for source in result.inputs]),
        verdict=json.dumps(result.verdict),
        command=json.dumps(result.command),
        version=result.version,
    )
    descriptions = [
        {"settings": dict(c.settings), "measures": list(c.measures)} for c in conditions
    ]
    owners = np.repeat(np.arange(len(conditions)), [each.trials for each in conditions])
    tables = {
        "conditions": Quantity(np.array(list(map(json.dumps, descriptions)), object), "JSON"),
        "condition": Quantity(owners, "1"),
    }
    for name in {name for each in conditions for name in each.measures}:
        columns = [each.measures.get(name, np.full(each.trials, np.nan)) for each in conditions]
        tables[f"measures/{name}"] = Quantity(np.concatenate(columns), unit_of(name))
    for number, each in enumerate(conditions):
        tables |= {f"arrays/{number}/{name}": array for name, array in each.arrays.items()}
    hdf5.write_arrays(group, tables)


def read_result(group: h5py.Group) -> Result:
    descriptions = [json.loads(text) for text in group["conditions"][()]]
    starts = np.searchsorted(group["condition"][()], np.arange(len(descriptions) + 1))
    columns = {name: dataset[()] for name, dataset in group.get("measures", {}).items()}
    arrays = {int(n): hdf5.read_arrays(kept) for n, kept in group.get("arrays", {}).items()}
    conditions = tuple(
        Condition(
            description["settings"],
            {name: columns[name][starts[n] : starts[n + 1]] for name in description["measures"]},
            arrays.get(n, {}),
        )
        for n, description in enumerate(descriptions)
    )
    return Result(
        experiment=group.attrs["experiment"],
        conditions=conditions,
        seed=int(group.attrs["seed"]),
        inputs=tuple(Source(**source) for source in json.loads(group.attrs["inputs"])),
        verdict=tuple(json.loads(group.attrs["verdict"])),
        command=json.loads(group.attrs["command"]),
        version=group.attrs["version"],
    )


def result_facts(group: h5py.Group) -> dict[str, Any]:
    """What was run, and how much of it, without reading its measures or arrays."""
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
