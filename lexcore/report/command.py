"""The command that repeats a run: the one that made it, or one rebuilt from its settings.

An experiment's `command` is a template, which may have these blanks:

    {NAME}                     a setting of the first condition
    {last[NAME]} {each[NAME]}  that of the last condition; an option for each of its values
    {files}                    the inputs, and how they were read
    {first} {shared}           options for the first condition's other settings, or those of all

A `result` is a whole run. It has a condition for each choice of settings, the files that it read as
`inputs`, and in `from_python` the names of what was given as Python objects. Each input has a role,
such as "world" or "partner", which is also the option that names it in a command. A sweep is a run
over a grid of settings, and its plan is a TOML file that lists them.

An `experiment` is the registry's entry for that kind of run, with its `command`, the class of its
settings and their defaults. It is `open_ended` if it runs a game that the user wrote.
"""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from lexcore.experiments.inputs import ROLES
from lexcore.experiments.registry import EXPERIMENTS, Experiment, experiment_of
from lexcore.games.networks import idle_parameters
from lexcore.plotting.entries import independent_settings
from lexcore.result import Result
from lexcore.settings import Value
from lexcore.sweeps.plan import DEFAULT

REBUILT = "This run was made in Python, so the command is rebuilt from its settings."
MODULE = "MODULE"
WITHOUT_MODULE = ("learner", "perception", "partner_perception")
"""These settings store a function from Python by its name alone."""


class Repeat(NamedTuple):
    """How to repeat a run: the lines to type, and any remark on them."""

    command: str
    note: str = ""
    plan: str = ""
    """The TOML text of a sweep's plan, which its command only names. Other runs have none."""


def repeat(result: Result) -> Repeat:
    """Return the command that repeats the run `result`, with any note on it and any sweep's plan.

    It is the command that made the run or, for a run from Python, one rebuilt from its settings. If
    the experiment has no command, there is only a note.
    """
    experiment = EXPERIMENTS.get(result.swept, experiment_of(result))
    # A floor plan's file is named by its setting, and has no role of its own in a command.
    result = replace(result, inputs=tuple(each for each in result.inputs if each.role in ROLES))
    result = _with_modules(result)
    plan = _plan(result, experiment) if result.swept else ""
    if result.command:
        return Repeat(result.command, "", plan)
    if not (result.conditions and experiment.command):
        return Repeat("", "This run was made in Python, with the settings above.")
    inexpressible: list[str] = []
    if plan:
        command = "sweep plan.toml -o sweep.h5"
    else:
        command, inexpressible = _filled_template(result, experiment)
    note = REBUILT
    if f"{MODULE}:" in command + plan:
        note += f" For {MODULE}, write the file that holds your function."
    lacking = [f"its own {role}" for role in result.from_python] + inexpressible
    if lacking:
        note += f" It gives other numbers without what only Python had: {'; '.join(lacking)}."
    lines = (shlex.join(["lexcore", *shlex.split(line)]) for line in command.split("\0"))
    return Repeat("\n".join(lines), note, plan)


def _with_modules(result: Result) -> Result:
    """Return a copy of the result in which functions given in Python are named as MODULE:function.

    A command can give those, so they are taken out of `from_python`.
    """
    own = {n for n in result.from_python if any(c.settings.get(n) for c in result.conditions)}
    varied = result.varied()

    def typed(name: str, value: Value) -> Value:
        """Return the `value` of the setting `name` as it would be typed in a command.

        A user's own function becomes "MODULE:function", and anything else stays as it is.
        """
        module, _, function = str(value).rpartition(":")
        built_in = value is None or (name in varied and _is_learner(value))
        if module == "own" or (not module and name in WITHOUT_MODULE and not built_in):
            return f"{MODULE}:{function}"
        return value

    conditions = tuple(
        replace(c, settings={n: typed(n, v) if n in own else v for n, v in c.settings.items()})
        for c in result.conditions
    )
    others = tuple(name for name in result.from_python if name not in own)
    return replace(result, conditions=conditions, from_python=others)


def _is_learner(name: Value) -> bool:
    """Return whether `name` is that of a built-in learner."""
    from lexcore.learners.registry import METHODS  # It brings Numba, which few pages need.

    return name in METHODS


def _filled_template(result: Result, experiment: Experiment) -> tuple[str, list[str]]:
    """Fill in the blanks of the `experiment`'s command with the settings and inputs of `result`.

    Returns the command, with NUL characters between its lines, and a phrase for each choice of the
    run that no command can express, such as "epochs = 20".
    """
    settings = [each.settings for each in result.conditions]
    blanks = re.findall(r"\w+", experiment.command)
    first = {
        name: value
        for name, value in _changed_settings(result, experiment).items()
        if name not in blanks
    }
    # As a baseline, `bins` takes views of its own, whatever the command asks for.
    asked = [c for c in result.conditions[1:] if c.settings.get("learner") != "bins"]
    varied = replace(result, conditions=(result.conditions[0], *asked)).varied()
    shared = {name: value for name, value in first.items() if name not in varied}
    files = ["INPUT"] if "inputs" in result.from_python else []
    for source in result.inputs:
        path = shlex.quote(f"./{source.name}" if source.name.startswith("-") else source.name)
        files.append(path if source.role == "inputs" else f"--{source.role} {path}")
    filled = {
        "files": " ".join([*files, _options(_reading_options(result))]),
        "first": _options(first),
        "shared": _options(shared),
        "last": settings[-1],
        "each": {name: " ".join(_each_option(result, name)) for name in settings[0]},
    }
    values = {name: shlex.quote(str(value)) for name, value in settings[0].items()}
    command = experiment.command.replace("\n", "\0").format(**values | filled)
    inexpressible = []
    if "first" not in blanks and "shared" not in blanks:  # The command takes no further settings.
        inexpressible = [f"{name} = {value}" for name, value in shared.items()]
    if experiment.seeded:
        command += f" --trials {result.conditions[0].trials} --seed {result.seed}"
    return command, [*inexpressible, *experiment.beyond_command(result.conditions)]


def _plan(result: Result, experiment: Experiment) -> str:
    """Return the text of the TOML plan that repeats the sweep `result`, of this `experiment`.

    It has the inputs, trials and seed, the fixed settings that are no defaults, and the grid.
    """
    first = result.conditions[0].settings
    top: dict[str, object] = {
        "experiment": first["game"] if experiment.open_ended else result.swept
    }
    for role in experiment.takes:
        if names := [source.name for source in result.inputs if source.role == role]:
            top[role] = names if names[1:] else names[0]
    top |= {"trials": result.conditions[0].trials, "seed": result.seed}
    varied = result.varied()
    fixed = {
        n: v for n, v in _changed_settings(result, experiment).items() if n not in varied
    } | _reading_options(result)
    grid = {
        name: [DEFAULT if value is None else value for value in _values_of(result, name)]
        for name in independent_settings(result)
    }
    tables = []
    for header, table in (("", top), ("[settings]\n", fixed), ("[grid]\n", grid)):
        # JSON writes numbers, strings and lists just as TOML does.
        lines = [f"{name} = {json.dumps(table[name], ensure_ascii=False)}" for name in table]
        if lines:
            tables.append(header + "\n".join(lines))
    return "\n\n".join(tables)


def _values_of(result: Result, name: str) -> list[Value]:
    """Return the distinct values of the setting `name`, in the order of the conditions."""
    return list(dict.fromkeys(each.settings.get(name) for each in result.conditions))


def _each_option(result: Result, name: str) -> list[str]:
    """Return a command-line option for each distinct value of the setting `name`."""
    return [_options({name: value}) for value in _values_of(result, name)]


def _changed_settings(result: Result, experiment: Experiment) -> dict[str, Value]:
    """Return the first condition's settings that a command must state, by their names.

    Those are the ones that differ from the `experiment`'s defaults, unless an input file decides
    them. For a user's own game the defaults are not known, so every setting that is set and has an
    effect is kept.
    """
    values = result.conditions[0].settings
    defaults = experiment.settings.of(experiment.defaults).as_dict()
    if experiment.open_ended:  # The defaults are in the user's file, which may have changed since.
        idle = ("experiment", "game", *idle_parameters(values["network"]))  # type: ignore[arg-type]
        defaults = {name: None for name in values if name not in idle}
    decided = {name for source in result.inputs for name in ROLES[source.role].decides}
    return {n: values[n] for n, v in defaults.items() if values.get(n, v) != v and n not in decided}


def _reading_options(result: Result) -> dict[str, Value]:
    """Return the options with which a run's input files were read, by name."""
    return {n: v for s in result.inputs for n, v in s.reading.items() if n in ROLES[s.role].reading}


def _options(values: Mapping[str, Value]) -> str:
    """Settings as command-line options: {"max_words": 2} gives "--max-words 2".

    True gives the bare flag, and False the flag with "--no-".
    """
    words = []
    for name, value in values.items():
        flag = name.replace("_", "-")
        if value is True:
            words.append(f"--{flag}")
        elif value is False:
            words.append(f"--no-{flag}")
        else:
            words += [f"--{flag}", str(value)]
    return shlex.join(words)
