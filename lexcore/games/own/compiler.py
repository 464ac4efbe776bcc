"""From a user's plain function to machine code, or to one line that says what is in the way.

A `rule` is an `Own`: a user's function under its name. `OFFERS` has, for each setting that takes a
rule, the parameters that the rule may name, and what it must return.
"""

import dis
import re
from collections.abc import Callable, Collection
from functools import lru_cache
from pathlib import Path
from types import CellType, FunctionType
from typing import Any

import numba

import lexcore._utils.jit  # noqa: F401  It makes forks safe while Numba works.
from lexcore._utils.own import Own, used_by
from lexcore.errors import LexcoreError
from lexcore.games.own.bridges import OFFERS, picker
from lexcore.games.own.code import helper_of, parameters_of, place_of, refuse_unseeded
from lexcore.settings import unknown

Jit = Callable[[FunctionType], Any]

OPTIONS = {"error_model": "numpy", "boundscheck": True}
PLACE = re.compile(r'File "(.+)", line (\d+)')
HEADINGS = ("Failed in ", "Internal error", "During: ")
MAX_REASON_CHARACTERS = 200
ADVICE = {
    r"Untyped global name ('\w+').*<class '(dict|list|set)'>.*": (
        r"\1 is a \2: write it as a tuple or an array"
    ),
    r"Unknown attribute ('\w+') of type Module\(<module '([\w.]+)'.*": (
        r"It has no \1 of \2: keep to math, NumPy and plain functions of your own"
    ),
    r"Unknown attribute ('\w+') of type Random": (
        r"The generator has no \1 here: random.random() and random.integers(n) always work"
    ),
    r"Cannot resolve setattr: \((\w+)\)\.(\w+) = .*": r"\1 was made without \2, and cannot gain it",
    r"- Resolution failure.*object_type.*": "These arguments do not fit the method",
    r"compiler re-entrant.*": "A compiled method cannot call itself: write a loop",
    r"The use of yield in a closure.*": "Write the generator expression as a list, in brackets",
    r"'NoneType' object has no attribute 'args'": (
        "An operator such as /= would put fractions into an array of whole numbers"
    ),
}
"""Numba's commonest reasons, as what to do about them."""


def compiled(setting: str, rule: Own, lacking: Collection[str] = ()) -> Any:
    """Compile a user's `rule` for the `setting` "alignment", "topic" or "meeting".

    The result is a C function, whose `address` is valid for as long as the rule is kept. `lacking`
    are the parameters that this game cannot give a rule.

    A `LexcoreError` refuses a rule that is no plain function, names a parameter that is not on
    offer, draws unseeded random numbers, returns the wrong type, or cannot be compiled.
    """
    made = vars(rule).setdefault("compiled", {})  # The rule itself keeps its machine code alive.
    key = (setting, tuple(lacking))
    if key not in made:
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
    """Check a user's `function`, and compile it to the C function for this `setting`.

    `lacking` names the parameters that this game cannot give a rule. The last argument is a
    checksum of the function and the values that it reads, and only keys the cache.
    """
    offer, taken = OFFERS[setting], parameters_of(function)
    facts = [name for name in offer.facts if name not in lacking]
    for name in taken:
        if name in lacking:
            raise LexcoreError(f"this game has no {name!r} to give it, only {', '.join(facts)}")
        if name not in facts:
            raise unknown("parameter", name, facts)
    made: dict[FunctionType, Any] = {}
    rule = jitted(function, made, numba.njit(**OPTIONS))
    try:
        rule.get_call_template(tuple(offer.facts[name] for name in taken), {})
    except Exception as error:  # Numba's errors have no common base.
        raise refusal(error, list(made)) from None
    if not offer.accepts(rule.nopython_signatures[0].return_type):
        raise LexcoreError(f"it must always return {offer.returns} ({place_of(function)})")
    return offer.bridge(rule, picker([list(offer.facts).index(name) for name in taken]))


def jitted(function: FunctionType, made: dict[FunctionType, Any], jit: Jit) -> Any:
    """Apply the Numba decorator `jit` to a copy of `function`, and return the result.

    Numba cannot call plain Python functions. So the user's functions that this one calls get the
    same treatment, and the copy refers to their compiled versions. `made` maps each function that
    has been treated to its result, and is added to.
    """
    if function in made:
        return made[function]
    refuse_unseeded(function)
    scope, cells = dict(function.__globals__), [CellType() for _ in function.__closure__ or ()]
    made[function] = jit(
        FunctionType(function.__code__, scope, None, function.__defaults__, tuple(cells))
    )
    helpers = {}
    for value, _ in used_by(function):
        helper = helper_of(function, value)
        if helper:
            helpers[id(value)] = jitted(helper, made, jit)
    scope |= {name: helpers[id(value)] for name, value in scope.items() if id(value) in helpers}
    for cell, old in zip(cells, function.__closure__ or (), strict=True):
        cell.cell_contents = helpers.get(id(old.cell_contents), old.cell_contents)
    return made[function]


def refusal(
    error: Exception, functions: list[FunctionType], line: int | None = None
) -> LexcoreError:
    """Return a one-line error for Numba's `error` in compiling one of the user's `functions`.

    It gives Numba's first reason, reworded by `ADVICE`, and the first of the user's lines that
    Numba names. Failing that, it names the line of number `line` in the first function's file or,
    given None, that function's first line.
    """
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    found = _lines_at_fault(text, functions)
    where = place_of(*found[0]) if found else place_of(functions[0], line)
    return LexcoreError(f"Numba cannot compile {where}. {_first_reason(text)}")


def _lines_at_fault(text: str, functions: list[FunctionType]) -> list[tuple[FunctionType, int]]:
    """Return the user's lines that Numba's message `text` points to, with the likeliest first.

    Each is a pair: one of the `functions`, which stands for its file, and a line number there.
    """
    files = {Path(each.__code__.co_filename).name: each for each in functions}
    places = [(Path(file).name, int(line)) for file, line in PLACE.findall(text)]
    places += [(Path(f).name, int(n)) for f, n in re.findall(r"(?:at|from) (.+) \((\d+)", text)]
    ours = [(files[file], line) for file, line in places if file in files]
    for each in functions:  # Numba gives no line for a `with`, or a name that does not exist.
        for step in dis.get_instructions(each):
            named = step.opname == "LOAD_GLOBAL" and f"name {step.argval!r} is not" in text
            if step.positions and (named or ("WITH" in step.opname and "context manager" in text)):
                ours.insert(0, (each, step.positions.lineno or 0))
    return ours


def _first_reason(text: str) -> str:
    """Return the first reason in Numba's message `text` as one short line, or `ADVICE` for it."""
    lines = [each.strip() for each in text.splitlines() if not each.startswith(HEADINGS)]
    first, second, *_ = [*filter(None, lines), "", ""]
    reason = f"{first} {second.lstrip('> ')}" if first.endswith(":") else first
    reason = re.sub(r"Function\(<[\w -]*function (\w+).*?>\) found for signature: ", "", reason)
    for pattern, advice in ADVICE.items():
        reason = re.sub(pattern, advice, reason)
    return reason.partition(". Raised from")[0][:MAX_REASON_CHARACTERS]
