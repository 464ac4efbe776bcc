"""From a user's plain function to machine code, or to one line that says what is in the way."""

import dis
import inspect
import linecache
import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba

import lexcore._utils.jit  # noqa: F401  It makes forks safe while Numba works.
from lexcore._utils.own import Own, is_users, used_by
from lexcore.errors import LexcoreError
from lexcore.games.own.bridges import OFFERS, picker
from lexcore.settings import unknown

OPTIONS = {"error_model": "numpy", "boundscheck": True}
UNSEEDED = re.compile(r"_?random$|numpy\.random")
PLACE = re.compile(r'File "(.+)", line (\d+)')
HEADINGS = ("Failed in ", "Internal error", "During: ")
MAX_REASON = 200
ADVICE = {
    r"Untyped global name ('\w+').*<class '(dict|list|set)'>.*": (
        r"\1 is a \2: write it as a tuple or an array"
    ),
    r"Unknown attribute ('\w+') of type Module\(<module '([\w.]+)'.*": (
        r"It has no \1 of \2: keep to math, NumPy and plain functions of your own"
    ),
}
"""Numba's commonest reasons, as what to do about them."""


def compiled(setting: str, rule: Own, lacking: Collection[str] = ()) -> Any:
    """It has the rule's `address` for as long as it is kept. The game lacks some facts."""
    made = vars(rule).setdefault("compiled", {})
    if (key := (setting, tuple(lacking))) not in made:
        function = getattr(rule.function, "py_func", rule.function)
        if not isinstance(function, FunctionType):
            kind = type(function).__name__
            raise LexcoreError(f"{setting} must be a plain function, made by def, not a {kind}")
        try:
            # Numba takes the values around a function as constants, so they are part of the key.
            made[key] = _compiled(*key, function, rule.checksum())
        except LexcoreError as error:
            raise LexcoreError(f"the {setting} rule {function.__name__}: {error}") from None
    return made[key]


@lru_cache(256)
def _compiled(setting: str, lacking: Collection[str], function: FunctionType, _: str) -> Any:
    offer, taken = OFFERS[setting], _parameters(function)
    facts = [name for name in offer.facts if name not in lacking]
    for name in taken:
        if name in lacking:
            raise LexcoreError(f"this game has no {name!r} to give it, only {', '.join(facts)}")
        if name not in facts:
            raise unknown("parameter", name, facts)
    made: dict[FunctionType, Any] = {}
    rule = _jitted(function, made)
    try:
        rule.get_call_template(tuple(offer.facts[name] for name in taken), {})
    except Exception as error:  # Numba's errors have no common base.
        raise _refusal(error, list(made)) from None
    if not offer.accepts(rule.nopython_signatures[0].return_type):
        raise LexcoreError(f"it must always return {offer.returns} ({_place(function)})")
    return offer.bridge(rule, picker([list(offer.facts).index(name) for name in taken]))


def _parameters(function: FunctionType) -> list[str]:
    """Those that it must be given. One with a default keeps it."""
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    if any(each.kind > each.POSITIONAL_OR_KEYWORD for each in parameters):
        raise LexcoreError(f"list its parameters plainly, without * ({_place(function)})")
    return [each.name for each in parameters if each.default is each.empty]


def _jitted(function: FunctionType, made: dict[FunctionType, Any]) -> Any:
    """With the user's helpers that it calls, which Numba would refuse as they are."""
    if function in made:
        return made[function]
    used = list(used_by(function))
    for value, line in used:
        owner = value if isinstance(value, ModuleType) else getattr(value, "__self__", value)
        if UNSEEDED.match(getattr(owner, "__module__", None) or getattr(owner, "__name__", "")):
            raise LexcoreError(
                "no seed would decide these random numbers; take the parameter `random`, and call "
                f"random.random() or random.integers(n) ({_place(function, line)})"
            )
    scope, cells = dict(function.__globals__), [CellType() for _ in function.__closure__ or ()]
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, tuple(cells))
    made[function] = numba.njit(copy, **OPTIONS)
    helpers = {id(value): _jitted(value, made) for value, _ in used if is_users(value)}
    scope |= {name: helpers[id(value)] for name, value in scope.items() if id(value) in helpers}
    for cell, old in zip(cells, function.__closure__ or (), strict=True):
        cell.cell_contents = helpers.get(id(old.cell_contents), old.cell_contents)
    return made[function]


def _refusal(error: Exception, functions: list[FunctionType]) -> LexcoreError:
    """Numba's first reason, at the first of the user's lines that it names."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    files = {Path(each.__code__.co_filename).name: each for each in functions}
    places = [(Path(file).name, int(line)) for file, line in PLACE.findall(text)]
    places += [(Path(f).name, int(n)) for f, n in re.findall(r"(?:at|from) (.+) \((\d+)", text)]
    ours = [(files[file], line) for file, line in places if file in files]
    for each in functions:  # Numba gives no line for a `with`, or a name that does not exist.
        for step in dis.get_instructions(each):
            named = step.opname == "LOAD_GLOBAL" and f"name {step.argval!r} is not" in text
            if step.positions and (named or ("WITH" in step.opname and "context manager" in text)):
                ours.insert(0, (each, step.positions.lineno or 0))
    lines = [each.strip() for each in text.splitlines() if not each.startswith(HEADINGS)]
    first, second, *_ = [*filter(None, lines), "", ""]
    reason = f"{first} {second.lstrip('> ')}" if first.endswith(":") else first
    reason = re.sub(r"Function\(<[\w -]*function (\w+).*?>\) found for signature: ", "", reason)
    for pattern, advice in ADVICE.items():
        reason = re.sub(pattern, advice, reason)
    reason = reason.partition(". Raised from")[0][:MAX_REASON]
    where = _place(*ours[0]) if ours else _place(functions[0])
    return LexcoreError(f"Numba cannot compile {where}. {reason}")


def _place(function: FunctionType, line: int | None = None) -> str:
    file, line = function.__code__.co_filename, line or function.__code__.co_firstlineno
    name = "its cell" if "ipykernel" in file or "ipython" in file else Path(file).name
    source = linecache.getline(file, line).strip()
    return f"line {line} of {name}, `{source}`" if source else f"line {line} of {name}"
