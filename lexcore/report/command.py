"""The command that repeats a run: the one that made it, or one rebuilt from its settings."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from lexcore.experiments.places.settings import LearnSettings, MeaningSettings
from lexcore.games.settings import GameSettings, PlayOptions
from lexcore.learners.registry import METHODS
from lexcore.report.conditions import telling_settings
from lexcore.result import Result
from lexcore.settings import Settings, Value

GRAPHS = ("graph", ".graphml", ".gml", ".gexf")
DECIDED_BY = {"world": ("objects", "channels"), "graph": ("agents",)}
REBUILT = "This run was made in Python, so the command is rebuilt from its settings."


class Repeat(NamedTuple):
    command: str
    note: str = ""
    plan: str = ""
    """A sweep's, which its command only names."""


def repeat(result: Result) -> Repeat:
    if result.conditions and "experiment" in result.conditions[0].settings:
        command = result.command or "lexcore sweep plan.toml -o sweep.h5"
        return Repeat(command, "" if result.command else REBUILT, _plan(result))
    if result.command:
        return Repeat(result.command)
    if not result.conditions or not (commands := _commands(result)):
        return Repeat("", "This run was made in Python, with the settings above.")
    commands[-1] += ["--trials", str(result.conditions[0].trials), "--seed", str(result.seed)]
    note = REBUILT
    if lacking := list(_beyond_commands(result)):
        note += f" It gives other numbers without what only Python had: {'; '.join(lacking)}."
    return Repeat("\n".join(shlex.join(["lexcore", *words]) for words in commands), note)


def _commands(result: Result) -> list[list[str]]:
    first, varied = result.conditions[0].settings, result.varied()
    shared = {name: value for name, value in first.items() if name not in varied}
    files = ["./" * source.name.startswith("-") + source.name for source in result.inputs]
    match result.experiment:
        case "learn":
            return [["learn", *(files or ["INPUT"]), *_flags(shared, LearnSettings)]]
        case "routes":
            files, flags = files or ["INPUT"], _flags(first, LearnSettings)
            learn = ["learn", *files, *flags, "--trials", "1", "-o", "words.h5"]
            return [learn, ["routes", "words.h5", *files]]
        case "table2":
            return [["reproduce", "table2", *files, *_flags(shared, LearnSettings)]]
        case "table1":
            offered = {name: first[name] for name in ("learner", "spread")}
            return [["reproduce", "table1", *_flags(offered, MeaningSettings)]]
        case "figure1":
            spreads = dict.fromkeys(each.settings["spread"] for each in result.conditions)
            third = result.conditions[-1].settings["learner"]
            flags = [word for spread in spreads for word in ("--spread", str(spread))]
            return [["reproduce", "figure1", "--learner", str(third), *flags]]
        case "steels":
            return [["reproduce", "steels"]]
        case "play":
            stage = _stage_files(files)
            named = [word for role, file in stage.items() for word in (f"--{role}", file)]
            flags = _flags(_undecided(first, stage), PlayOptions)
            return [["play", str(first["game"]), *named, *flags]]
    return []


def _plan(result: Result) -> str:
    from lexcore.experiments.registry import EXPERIMENTS
    from lexcore.sweeps.plan import DEFAULT

    first, varied = result.conditions[0].settings, result.varied()
    name = "play" if "game" in first else str(first["experiment"])
    top: dict[str, object] = {"experiment": name}
    files = [source.name for source in result.inputs]
    if name == "play":
        top |= (stage := _stage_files(files))
        first = _undecided(first, stage)
    elif files:
        top["inputs"] = files
    top |= {"trials": result.conditions[0].trials, "seed": result.seed}
    fixed = {
        n: v for n, v in _changed(first, EXPERIMENTS[name].settings).items() if n not in varied
    }
    grid = {
        n: list({DEFAULT if (v := c.settings[n]) is None else v: 0 for c in result.conditions})
        for n in telling_settings(result)
    }
    return "\n\n".join(
        header + "\n".join(f"{n} = {json.dumps(v, ensure_ascii=False)}" for n, v in table.items())
        for header, table in (("", top), ("[settings]\n", fixed), ("[grid]\n", grid))
        if table
    )


def _stage_files(files: Iterable[str]) -> dict[str, str]:
    return {"graph" if file.lower().endswith(GRAPHS) else "world": file for file in files}


def _undecided(settings: Mapping[str, Value], stage: Iterable[str]) -> dict[str, Value]:
    """Without the settings that a world or a graph decides."""
    decided = {name for role in stage for name in DECIDED_BY[role]}
    return {name: value for name, value in settings.items() if name not in decided}


def _changed(values: Mapping[str, Value], kind: type[Settings]) -> dict[str, Value]:
    defaults = {spec.name: spec.default for spec in fields(kind)}
    return {n: values[n] for n, default in defaults.items() if values.get(n, default) != default}


def _flags(values: Mapping[str, Value], kind: type[Settings]) -> list[str]:
    words = []
    for name, value in _changed(values, kind).items():
        flag = name.replace("_", "-")
        words += (
            [f"--{'no-' * (not value)}{flag}"]
            if isinstance(value, bool)
            else [f"--{flag}", str(value)]
        )
    return words


def _beyond_commands(result: Result) -> Iterator[str]:
    settings = result.conditions[0].settings
    if result.experiment in ("learn", "routes") and not result.inputs:
        yield "its data, which INPUT stands for"
    if settings.get("view") == "own":
        yield "its own perception"
    if "learner" in settings and settings["learner"] not in METHODS:
        yield "its own learner"
    if result.experiment == "table1":
        changed = _changed(settings, MeaningSettings).items()
        yield from (f"{n} = {value}" for n, value in changed if n not in ("learner", "spread"))
    if result.experiment == "figure1":
        learners = {str(each.settings["learner"]) for each in result.conditions}
        if not {"imitation", "negotiation"} <= learners or len(learners) > 3:
            yield "its choice of learners"
    if result.experiment == "play":
        yield from _own_stage(result)


def _own_stage(result: Result) -> Iterable[str]:
    """A run does not say what it was handed, but its seed says what it would have generated."""
    from lexcore.games.population import Population
    from lexcore.parallel.grid import trial_seed

    condition = result.conditions[0]
    if "same_object" in condition.measures:
        return ["its scenes"]
    stored = Population.from_arrays(condition.settings, condition.arrays)
    if stored.games != condition.settings["games"]:
        return ["the population that it began with"]
    settings = GameSettings.among(condition.settings)
    ours, theirs = Population(settings, seed=trial_seed(result.seed, 0)).state(), stored.state()
    parts = {"links": "its network"}
    if not (result.inputs or settings.object_turnover):
        parts["world"] = "its world"
    return [
        what for part, what in parts.items() if not np.array_equal(ours[part], theirs[part], True)
    ]
