"""A sweep's plan: an experiment, its files, fixed settings, a grid of others, and the trials.

The *grid* lists the values of each setting that varies. A *point* is one value for each of these,
as a dict by name, and gives one *condition* of the sweep.

The *registry* has an entry for each experiment, with its class of settings, its defaults and the
*roles* of its input files, such as "world" or "graph". A `table` is a TOML table, as a dict. An
`Own` is a user's function under its name: a string that also carries the function.
"""

import difflib
import math
import os
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from itertools import chain, product
from pathlib import Path
from typing import Any

from lexcore._utils.own import Own
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import ROLES, Inputs, is_path
from lexcore.experiments.registry import EXPERIMENTS, OWN_GAME, Experiment
from lexcore.games.own.game import class_of, find_game
from lexcore.games.own.names import SHIPPED, is_own_game
from lexcore.io.output import PathLike
from lexcore.io.settings import ReadSettings
from lexcore.io.text import read_text
from lexcore.settings import Settings, Trials, Value, named_files, unknown, with_functions

MAX_BYTES = 10**6
MAX_CONDITIONS = 10_000
MAX_TRIALS = 10**7
SWEEPABLE = [name for name, row in EXPERIMENTS.items() if row.trial and name != OWN_GAME]
SWEEPABLE += SHIPPED
TABLES = ("settings", "grid")
DEFAULT = "default"
"""As a value, it leaves a setting at its default: TOML has no null."""


@dataclass(frozen=True)
class SweepPlan:
    """A plan whose form has been checked. `fixed` and `grid` are its [settings] and [grid]."""

    experiment: str
    entry: Experiment
    """The experiment's entry in the registry, with the settings of a user's game if it is one."""
    inputs: Inputs
    reading: ReadSettings
    fixed: Mapping[str, Any]
    grid: Mapping[str, Collection[Any]]
    run: Trials
    path: Path | None = None
    """The TOML file that the plan was read from, if any."""

    @property
    def trials(self) -> int:
        """The number of trials in each condition."""
        return self.run.trials or self.entry.trials

    @property
    def title(self) -> str:
        """The name by which messages call what is swept: the experiment's, or a user's game's."""
        return str(self.entry.defaults["game"]) if self.entry.open_ended else self.experiment

    def points(self) -> Iterator[dict[str, Any]]:
        """Yield the grid's values for each condition. Its last setting changes fastest."""
        return (dict(zip(self.grid, at, strict=True)) for at in product(*self.grid.values()))

    def settings(self, point: Mapping[str, Any]) -> Settings:
        """Return the experiment's checked settings at one `point` of the grid.

        The point's values and the fixed ones replace the experiment's defaults. A setting that
        names a file gets that file's path beside the plan, if it exists there.
        """
        experiment = self.entry
        values = {**experiment.defaults, **_given_values({**self.fixed, **point})}
        for name in values.keys() & _file_settings(experiment.settings):
            if self.path and is_path(values[name]) and (self.path.parent / values[name]).is_file():
                values[name] = str(self.path.parent / values[name])
        return experiment.settings.of(values)

    def label(self, settings: Settings, point: Mapping[str, Any]) -> dict[str, Value]:
        """Return the dict of settings that is stored with the condition at `point` of the grid.

        It has the experiment's name and all of `settings`, but files keep the names that the plan
        gave them, without its folder.
        """
        typed = _given_values({**self.fixed, **point})
        files = {name: typed[name] for name in typed.keys() & _file_settings(type(settings))}
        return {"experiment": self.experiment} | settings.as_dict() | files

    def files(self) -> list[Path]:
        """Return the paths of all files that the sweep reads, each once.

        They are the plan itself, its inputs, and the files that the settings name at any point.
        """
        given = [self.path, *chain.from_iterable(self.inputs.values())]
        files = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
        for point in self.points():
            with errors_in(describe(point)):
                files += named_files(self.settings(point)).values()
        return list(dict.fromkeys(files))


def read_plan(plan: PathLike | Mapping[str, Any], **overrides: int | None) -> SweepPlan:
    """Read and check a plan, from a TOML file or from a dict of the same shape.

    `overrides` are trials, seed and jobs, which replace the plan's unless they are None. Paths in a
    file are relative to its folder.
    """
    if isinstance(plan, Mapping):
        parsed = _parse(plan, Path())
    else:
        text = read_text(Path(plan), MAX_BYTES, "a plan")
        with errors_in(str(plan)):
            parsed = replace(_parse(_load_toml(text), Path(plan).parent), path=Path(plan))
    given = {name: value for name, value in overrides.items() if value is not None}
    parsed = replace(parsed, run=replace(parsed.run, **given))
    conditions = math.prod(map(len, parsed.grid.values()))
    for count, what, most in (
        (conditions, "conditions", MAX_CONDITIONS),
        (conditions * parsed.trials, "trials in all", MAX_TRIALS),
    ):
        if count > most:
            raise LexcoreError(f"the plan has {count:,} {what}, and the limit is {most:,}")
    return parsed


def describe(point: Mapping[str, Any]) -> str:
    """Return a point of the grid as text for messages, such as "agents = 8, noise = 0.1"."""
    return ", ".join(f"{name} = {value}" for name, value in point.items())


@contextmanager
def errors_in(where: str) -> Iterator[None]:
    """Put `where` before the message of any `LexcoreError` that is raised in the block."""
    try:
        yield
    except LexcoreError as error:
        raise LexcoreError(f"{where}: " if where else "", error) from error


def _load_toml(text: str) -> dict[str, Any]:
    """Parse a plan's TOML `text`. A mistake becomes a message that quotes its line."""
    if not text.strip():
        raise LexcoreError("the file is empty")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    try:
        return tomllib.loads("\n".join(lines))
    except RecursionError:
        raise LexcoreError("its lists are nested too deeply") from None
    except ValueError as error:
        number = str(error).rpartition("at line ")[2].partition(",")[0]
        line = f": {lines[int(number) - 1].strip()[:60]!r}" if number.isdigit() else ""
        raise LexcoreError(
            f'this is not TOML, which has lines like name = "text" or name = [1, 2]. {error}{line}'
        ) from error


def _parse(document: Mapping[str, Any], folder: Path) -> SweepPlan:
    """Check a plan's parsed TOML, `document`, and return it as a `SweepPlan`.

    Its paths and users' functions are looked for in `folder`. Any mistake raises a `LexcoreError`.
    """
    # Sort what was written into the top, the fixed settings and the grid.
    top = _with_plain_keys(document)
    keys = ["experiment", *ROLES, *_field_names(Trials), *TABLES]
    fixed, grid = (_table(top.pop(name, {}), name) for name in TABLES)
    if any(_is_list(table.get(n)) for table in (top, fixed, grid) for n in ("seed", "seeds")):
        raise LexcoreError("each trial has a seed of its own: write trials = N for a list of seeds")
    # In TOML, a line that is added at the end falls into the last table.
    for table in (fixed, grid):
        for name in [name for name in table if name in keys and name not in TABLES]:
            if table is grid and _is_list(grid[name]):
                raise LexcoreError(f"{name} cannot be varied; give it once, at the top of the plan")
            _put_once(top, name, table.pop(name))

    # Refuse what the experiment does not take, or not there.
    name, experiment = _experiment(top, keys, folder)
    del top["experiment"]
    about_reading = [key for role in experiment.takes for key in ROLES[role].reading]
    settings = _field_names(experiment.settings) + about_reading
    for key, value in top.items():
        if key in settings:
            raise LexcoreError(f"put {key} under [settings], or under [grid] to vary it")
        if key in ROLES and key not in experiment.takes:
            takes = ", ".join(experiment.takes) or "no files"
            raise LexcoreError(f"{name} takes {takes}, not {key}")
        if key not in keys:
            is_table = isinstance(value, Mapping)
            raise unknown("table", key, TABLES) if is_table else unknown("key", key, keys)
    _check_names(fixed, grid, settings)
    for key in grid.keys() & about_reading:
        raise LexcoreError(f"{key} cannot be varied; put it under [settings]")
    if experiment.open_ended and "game" in fixed | grid:
        raise LexcoreError("the plan's experiment is the game, so game is no setting here")
    for game in filter(is_own_game, _as_list((fixed | grid).get("game", []))):
        raise LexcoreError(f"to sweep this game, write experiment = {game!r} at the top")
    if "game" in experiment.defaults and "game" in fixed | grid:
        raise LexcoreError('to choose or vary the game, write experiment = "play"')

    # Find the files, and import the user's functions.
    reading = ReadSettings.of(_given_values({key: fixed.pop(key, None) for key in about_reading}))
    inputs = {role: _files(role, top.get(role, []), folder) for role in experiment.takes}
    fixed = with_functions(experiment.settings, fixed, folder)
    grid = {key: _as_list(values) for key, values in grid.items()}
    for key in grid.keys() & {s.name for s in fields(experiment.settings) if "own" in s.metadata}:
        each = (with_functions(experiment.settings, {key: v}, folder)[key] for v in grid[key])
        grid[key] = _with_distinct_names(list(each))
    return SweepPlan(
        name, experiment, inputs, reading, fixed, grid, Trials.among(_given_values(top))
    )


def _experiment(top: Mapping[str, Any], keys: list[str], folder: Path) -> tuple[str, Experiment]:
    """Return the name and the registry's entry of the experiment that a plan asks for.

    `top` is the plan's top level, and `keys` are the names allowed there, for messages. A user's
    game is looked for in `folder`.
    """
    given: Any = top.get("experiment")
    if isinstance(given, str):
        name = given.strip().lower().removeprefix("play ").removeprefix("reproduce ")
        given = name if name in SHIPPED else given.strip().removeprefix("play ")
    if is_own_game(given):
        game = find_game(given, folder)
        defaults = (given.as_dict() if isinstance(given, Settings) else {}) | {"game": game}
        return OWN_GAME, replace(EXPERIMENTS[OWN_GAME], settings=class_of(game), defaults=defaults)
    if isinstance(given, str):
        if name not in SWEEPABLE:
            raise unknown("experiment", name, SWEEPABLE)
        return name, EXPERIMENTS[name]
    for key, value in top.items():
        if isinstance(value, Mapping) and "experiment" in value:
            raise LexcoreError(f"remove the line [{key}]: the plan begins with experiment")
        if key not in keys and difflib.get_close_matches(key, ["experiment"]):
            raise unknown("key", key, keys)
    raise LexcoreError(f'add experiment = "NAME" at the top: {", ".join(SWEEPABLE)}')


def _check_names(fixed: Mapping[str, Any], grid: Mapping[str, Any], known: list[str]) -> None:
    """Refuse settings that are not `known`, are given twice, or have values of the wrong form.

    `fixed` and `grid` are the plan's [settings] and [grid]. The first may hold no list, the second
    no empty list, and neither a table.
    """
    for name, value in [*fixed.items(), *grid.items()]:
        if name not in known:
            similar_top_level_keys = difflib.get_close_matches(
                name, _field_names(Trials), cutoff=0.8
            )
            raise unknown("setting", name, known + similar_top_level_keys)
        if name in fixed and name in grid:
            raise LexcoreError(f"{name} is under both [settings] and [grid]; keep one")
        if isinstance(value, Mapping):
            raise LexcoreError(f"list the values of {name} under [grid], as in [2, 4, 8]")
        if _is_list(value) and name in fixed:
            raise LexcoreError(f"{name} has a list of values; put it under [grid]")
        if _is_list(value) and not len(value):
            raise LexcoreError(f"the list of {name} under [grid] is empty")


def _files(role: str, given: Any, folder: Path) -> list[Any]:
    """Return the inputs `given` for a `role`, such as "world", with paths put in `folder`.

    `given` is one input or a list of them. Numbers, nested lists, tables and paths with control
    characters are refused, and so are several files for any role but "inputs".
    """
    files = list(given) if isinstance(given, list | tuple) else [given]
    for each in files:
        if is_path(each) and not str(each).isprintable():
            raise LexcoreError(f"{role} holds {each!r}; write a path with / and not with \\")
        if isinstance(each, bool | int | float | list | dict):
            raise LexcoreError(f"{role} must be the name of a file, in quotes")
    if len(files) > 1 and role != "inputs":
        raise LexcoreError(f"{role} must be one file, not {len(files)}")
    # Path's own expanduser raises for "~name".
    return [folder / os.path.expanduser(x) if is_path(x) else x for x in files]  # noqa: PTH111


def _table(table: Any, name: str) -> dict[str, Any]:
    """Return the plan's table called `name` with plain keys, or refuse it if it is no table."""
    if not isinstance(table, Mapping):
        raise LexcoreError(f"{name} must be one table, that begins with the line [{name}]")
    return _with_plain_keys(table)


def _with_plain_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return `table` with its keys spelt as settings are: "--Max-Words" becomes "max_words"."""
    plain: dict[str, Any] = {}
    for key, value in table.items():
        name = str(key).strip().lower().lstrip("-").replace("-", "_")
        _put_once(plain, "inputs" if name == "input" else name, value)
    return plain


def _put_once(table: dict[str, Any], name: str, value: Any) -> None:
    """Set `table[name]` to `value`, or refuse if the name is there already."""
    if name in table:
        raise LexcoreError(f"{name} is given twice")
    table[name] = value


def _given_values(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return `table` without the values "default", and with whole floats, such as 1e6, as ints."""
    given = {}
    for name, value in table.items():
        if isinstance(value, float) and value.is_integer():
            given[name] = int(value)
        elif not (isinstance(value, str) and value == DEFAULT):
            given[name] = value
    return given


def _with_distinct_names(values: list[Any]) -> list[Any]:
    """Return one setting's `values` in the grid, with users' functions renamed where they clash.

    Functions that were passed in Python may share a name, as lambdas do. Each of those gets its
    position in the list, from 1, after its name. Other values are unchanged.
    """
    distinct = []
    for position, value in enumerate(values, 1):
        if isinstance(value, Own) and not value.typed and values.count(value) > 1:
            value = Own(f"{value}_{position}", value.function)
        distinct.append(value)
    return distinct


def _as_list(values: Any) -> Collection[Any]:
    """Return one setting's values in a fixed order. A single value becomes a list of one."""
    if isinstance(values, set | frozenset):  # Its order changes from one process to the next.
        return sorted(values, key=lambda value: (len(str(value)), str(value)))
    return values if _is_list(values) else [values]


def _is_list(value: Any) -> bool:
    """Return whether `value` is a collection of values, and not text or a table."""
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def _file_settings(settings: type[Settings]) -> list[str]:
    """Return the names of the fields of a settings class that may name a file."""
    return [spec.name for spec in fields(settings) if "file" in spec.metadata]


def _field_names(settings: type[Settings]) -> list[str]:
    """Return the names of all fields of a settings class."""
    return [spec.name for spec in fields(settings)]
