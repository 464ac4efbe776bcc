"""Typed, frozen settings: one definition serves Python, the command line and TOML.

A setting is a field of a dataclass, with a `default` and a line of `help` for the command line. Its
`kind` is its type annotation. An `Own` is a user's function under its name: a string such as
"module:function" that also carries the function.
"""

import difflib
import math
import numbers
import os
import types
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin

from lexcore._utils.own import Own
from lexcore.errors import LexcoreError

Value = bool | int | float | str | None
Option = Value | Callable[..., Any]
"""A keyword's value. Some settings take a function of the user's own."""
T = TypeVar("T")
S = TypeVar("S", bound="Settings")

_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "text"),
}
_SYNONYMS = {"seeds": "trials", "runs": "trials", "repeats": "trials", "rule": "alignment"}
"""Other tools' words. By spelling alone, `seeds=20` would be sent to `seed=20`, a single trial."""


def setting(default: T, help: str, low: float = -math.inf, high: float = math.inf) -> T:
    """A setting with its line of help and, for a number, its inclusive range.

    Parameters
    ----------
    default : bool, int, float or str
    help : str
        What `--help` says of it.
    low, high : float, optional
        Values outside them are refused.

    Examples
    --------
    >>> class Noisy(lexcore.Game):
    ...     noise: float = lexcore.setting(0.1, "The chance of mishearing.", 0, 1)
    >>> Noisy(noise=2)
    Traceback (most recent call last):
    lexcore.errors.LexcoreError: noise must be between 0 and 1, not 2
    """
    return field(default=default, metadata={"help": help, "range": (low, high)})


def own_setting(default: T, help: str) -> T:
    """Return a dataclass field that also takes a user's function, or "module:function".

    `default` is its value if none is given, and `help` is what `--help` says of it.
    """
    return field(default=default, metadata={"help": help, "range": (-math.inf, math.inf), "own": 1})


def file_setting(default: T, help: str) -> T:
    """Return a dataclass field whose value may be the path of a file that the run reads.

    `default` is its value if none is given, and `help` is what `--help` says of it.
    """
    return field(
        default=default, metadata={"help": help, "range": (-math.inf, math.inf), "file": 1}
    )


def unknown(what: str, name: object, known: Iterable[str]) -> LexcoreError:
    """Return the error for a `name` that is not among the `known`, and suggest the nearest.

    `what` is the kind of name, such as "setting" or "learner".
    """
    names = list(known)
    nearest = (
        [each for each in names if each == _SYNONYMS.get(str(name))]
        or [each for each in names if each.endswith(f"_{name}")]
        or difflib.get_close_matches(str(name), names, n=1)
    )
    meant = " or ".join(map(repr, nearest))
    hint = f"did you mean {meant}?" if nearest else f"choose from {', '.join(names)}"
    return LexcoreError(f"unknown {what} {name!r}; {hint}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of all settings: frozen dataclasses whose values are checked when they are made.

    Fields are flat: bool, int, float, str, a Literal, or one of those `| None`.

    Examples
    --------
    >>> from dataclasses import replace
    >>> replace(lexcore.Trials(trials=30), seed=1)
    Trials(trials=30, seed=1, jobs=None)
    """

    def __post_init__(self) -> None:
        """Check each value against its field's type and range, and store it as a plain object."""
        for spec in fields(self):
            value = getattr(self, spec.name)
            if "own" in spec.metadata and callable(value):
                value = _as_own(value, spec.type)
            elif "own" not in spec.metadata:
                value = _checked(spec.name, value, spec.type, spec.metadata["range"])
            elif not names_a_function(value):
                value = _checked_built_in(spec.name, value, spec.type, spec.metadata["range"])
            object.__setattr__(self, spec.name, value)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Settings from names that a user typed. A misspelt name is refused.

        Parameters
        ----------
        values : mapping of str to value

        Examples
        --------
        >>> lexcore.Trials.of({"seed": 3})
        Trials(trials=None, seed=3, jobs=None)
        """
        known = [spec.name for spec in fields(cls)]
        for name in values.keys() - known:
            raise unknown("setting", name, known)
        return cls(**values)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """Settings from a mapping that also holds others, such as a stored condition's.

        Parameters
        ----------
        values : mapping of str to value

        Examples
        --------
        >>> lexcore.Trials.among({"seed": 3, "symbols": 12}).seed
        3
        """
        return cls(**{spec.name: values[spec.name] for spec in fields(cls) if spec.name in values})

    def as_dict(self) -> dict[str, Value]:
        """Every setting, by name.

        Examples
        --------
        >>> lexcore.Trials(seed=3).as_dict()
        {'trials': None, 'seed': 3, 'jobs': None}
        """
        return {spec.name: getattr(self, spec.name) for spec in fields(self)}


@dataclass(frozen=True, kw_only=True)
class Trials(Settings):
    """How often an experiment is repeated. Only `trials` and `seed` affect its numbers.

    Examples
    --------
    >>> lexcore.Trials(trials=30, seed=1)
    Trials(trials=30, seed=1, jobs=None)
    """

    trials: int | None = setting(None, "Independent trials (default: the experiment's).", 1, 10**7)
    seed: int = setting(0, "The integer that decides everything random.", 0, 2**63 - 1)
    jobs: int | None = setting(None, "Trials to run at once (default: all cores).", 1, 4096)


def named_files(settings: Settings) -> dict[str, Path]:
    """Return the paths of the files that the values in `settings` refer to, by setting's name.

    These are data files that exist, such as floor plans, and the source files of users' functions.
    """
    files = {}
    for spec in fields(settings):
        value = getattr(settings, spec.name)
        if isinstance(value, Own) and value.file:
            files[spec.name] = Path(value.file)
        elif "file" in spec.metadata and value and Path(value).is_file():
            files[spec.name] = Path(value)
    return files


def names_a_function(value: object) -> bool:
    """Return whether `value` is text of the form "module:function"."""
    return isinstance(value, str) and ":" in value


def with_functions(
    settings: type[Settings], typed: Mapping[str, Any], folder: Path = Path()
) -> dict[str, Any]:
    """Return the values that a user `typed`, with each function that they name loaded as an `Own`.

    `settings` is the class that says which fields take functions, and files are looked for in
    `folder`. This runs code, so never give it what a stored file holds.
    """
    values = dict(typed)
    for spec in fields(settings):
        if spec.name not in typed or "own" not in spec.metadata:
            continue
        value = typed[spec.name]
        if callable(value):
            values[spec.name] = _as_own(value, spec.type)
        elif names_a_function(value):
            values[spec.name] = Own.named(str(value), folder)
    return values


def as_typed(settings: S) -> S:
    """Return a copy of `settings` in which each "module:function" is imported, as an `Own`.

    This runs the user's code, so it is only for settings that were typed on the command line.
    """
    return replace(settings, **with_functions(type(settings), settings.as_dict()))


def configured(
    settings: S, trials: Trials | int | None, options: Mapping[str, Option]
) -> tuple[S, Trials]:
    """Return `settings` and `trials` with the keywords of a Python call, `options`, applied.

    Each keyword is a field of the one or the other, and any other is refused. `trials` says how
    often to repeat the experiment. It may also be just that number, or None for the experiment's
    default.
    """
    run = trials if isinstance(trials, Trials) else Trials(trials=trials)
    own, shared = settings.as_dict(), run.as_dict()
    for name in options.keys() - own - shared.keys():
        raise unknown("setting", name, [*own, *shared])
    options = with_functions(type(settings), options)
    return type(settings).among({**own, **options}), Trials.among({**shared, **options})


def _as_own(function: Callable[..., Any], kind: Any) -> Own:
    """Return a user's `function` as an `Own`, the value of a setting whose annotation is `kind`.

    If `kind` is a Literal of fixed choices, the name is given a colon, which tells it from a
    misspelt choice. If it is `str`, the function's bare name is used.
    """
    if isinstance(function, Own):
        return function
    takes_any_text = (get_args(kind) or [kind])[0] is str
    return Own.of(function, bare=takes_any_text)


def _checked_built_in(name: str, value: Any, kind: Any, bounds: tuple[float, float]) -> Any:
    """Check and return `value` for a setting that takes built-in choices or a user's function.

    The caller has found that it is no function. It must be of type `kind` and within the inclusive
    `bounds`, as for `_checked`, and a list is refused. The error gives the setting's `name`, and
    adds that a function would do, unless it already suggests a spelling.
    """
    if isinstance(value, list | tuple):
        raise LexcoreError(f"{name} takes one value; a sweep's grid compares several")
    try:
        return _checked(name, value, kind, bounds)
    except LexcoreError as error:
        if str(error).endswith("?"):
            raise
        raise LexcoreError(f"{error}, or give your own function, or its module:function") from None


def _checked(name: str, value: Any, kind: Any, bounds: tuple[float, float]) -> Any:
    """Return `value` as a plain Python object of type `kind`, or refuse it.

    A number must lie within the inclusive `bounds`. `name` is the setting's, for the message.
    """
    if get_origin(kind) in (Union, types.UnionType):
        return None if value is None else _checked(name, value, get_args(kind)[0], bounds)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise unknown(name, value, get_args(kind))
        return value
    if kind is str and isinstance(value, os.PathLike):
        return os.fspath(value)
    accepted, description = _KINDS[kind]
    if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
        raise LexcoreError(f"{name} must be {description}, not {value!r}")
    low, high = bounds
    plain = kind(value)
    if kind in (int, float) and not (low <= plain <= high and abs(plain) < math.inf):
        raise LexcoreError(f"{name} must be between {low:,} and {high:,}, not {value}")
    return plain
