"""Reading a user's Python code without running it: its functions, and where they stand.

The user's own code is that which is not part of Python or of an installed package. A game's
`random` is the generator that lexcore seeds for each trial.
"""

import inspect
import linecache
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from lexcore._utils.own import is_users, is_users_class, used_by
from lexcore.errors import LexcoreError

UNSEEDED = re.compile(r"_?random$|numpy\.random")
"""The modules whose random numbers no trial's seed decides."""
BASES = ("lexcore.settings", "lexcore.games.own.game", "dataclasses", "reprlib")
"""The modules of the methods that every game inherits, and that are not the user's."""


def helper_of(function: FunctionType, value: Any) -> FunctionType | None:
    """Return `value` as a plain function if it must be compiled with `function`, or else None.

    `value` is anything that `function` refers to by name. It is such a helper if it is a Python
    function that the user wrote, or one from the same module.
    """
    plain = getattr(value, "py_func", value)  # The user may have handed it to Numba already.
    if not isinstance(plain, FunctionType):
        return None
    return plain if is_users(plain) or plain.__globals__ is function.__globals__ else None


def members_of(owner: type) -> dict[str, Any]:
    """Return the methods, properties and constants of the class `owner` by name.

    Those that it inherits are included, except from `object`.
    """
    return {name: each for base in owner.__mro__[-2::-1] for name, each in vars(base).items()}


def functions_of(classes: Iterable[type]) -> list[FunctionType]:
    """The user's methods in these classes, and all of the user's functions that those reach."""
    found: dict[Any, None] = {}
    waiting: list[Any] = list(classes)
    while waiting:
        thing = waiting.pop()
        if thing in found:
            continue
        found[thing] = None
        waiting += _methods(thing) if isinstance(thing, type) else _called_by(thing)
    return [each for each in found if isinstance(each, FunctionType)]


def refuse_unseeded(function: FunctionType) -> None:
    """Refuse a function that uses `np.random` or `random`, which no trial's seed decides."""
    for value, line in used_by(function):
        owner = value if isinstance(value, ModuleType) else getattr(value, "__self__", value)
        if UNSEEDED.match(getattr(owner, "__module__", None) or getattr(owner, "__name__", "")):
            raise LexcoreError(
                "no seed would decide these random numbers; take the parameter `random`, and call "
                f"random.random() or random.integers(n) ({place_of(function, line)})"
            )


def parameters_of(function: FunctionType) -> list[str]:
    """The names of the function's parameters that have no default. One with `*` is refused."""
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    if any(each.kind > each.POSITIONAL_OR_KEYWORD for each in parameters):
        raise LexcoreError(f"list its parameters plainly, without * ({place_of(function)})")
    return [each.name for each in parameters if each.default is each.empty]


def place_of(function: FunctionType, line: int | None = None) -> str:
    """Describe a line of the function's file for a message, as `place` does.

    `line` is its number in the file, from 1. With None, it is the function's first line.
    """
    return place(function.__code__.co_filename, line or function.__code__.co_firstlineno)


def place(file: str, line: int) -> str:
    """Describe line number `line` of a source `file`, as in "line 3 of game.py, `x = 1`".

    Code from a notebook is said to be in "its cell". The text is left out if it cannot be read.
    """
    name = "its cell" if "ipykernel" in file or "ipython" in file else Path(file).name
    linecache.checkcache(file)  # The user may have edited the file since it was last shown.
    source = linecache.getline(file, line).strip()
    return f"line {line} of {name}, `{source}`" if source else f"line {line} of {name}"


def _methods(owner: type) -> Iterator[FunctionType]:
    """The functions behind the methods and properties that the user wrote for this class."""
    for member in members_of(owner).values():
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        is_written = isinstance(function, FunctionType) and not _is_generated(function)
        if is_written and function.__globals__.get("__name__") not in BASES:
            yield function


def _is_generated(function: FunctionType) -> bool:
    """Whether it is one of the methods that a dataclass is given."""
    return "__create_fn__" in function.__code__.co_qualname


def _called_by(function: FunctionType) -> Iterator[Any]:
    """The user's functions and classes that this function refers to."""
    for value, _ in used_by(function):
        helper = helper_of(function, value)
        if helper:
            yield helper
        elif is_users_class(value):
            yield value
