"""The compiled loop around a user's `interact`. It is kept in the kernel cache.

The cache's key covers the user's code and the values that it reads, but not the numbers among the
settings, nor the shapes of arrays. So one compilation serves a whole sweep.

A `Table` holds the user's objects of one class, its `owner`, as records in one block of memory. A
`game` of type `Own` is the game's class under its name. `facts` are the names among `FACTS` that
its `interact` takes, and `random` is the trial's generator.

`interact` is the user's method that plays one game between two agents, and returns its success.
"""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
from numba import types
from numba.core.compiler_lock import global_compiler_lock

from lexcore._utils.arrays import Ints
from lexcore._utils.jit import kernel
from lexcore._utils.kernel_cache import keep_newest, key_of
from lexcore._utils.own import Own, is_users
from lexcore.errors import LexcoreError
from lexcore.games.own.bridges import picker
from lexcore.games.own.checks import MARKED, CheckedCompiler
from lexcore.games.own.code import functions_of, place_of
from lexcore.games.own.compiler import jitted, refusal
from lexcore.games.own.objects import finder, object_type
from lexcore.games.own.state import Table

FACTS = ("world", "game", "random")
"""What `interact` may name after the speaker and the hearer."""
OPTIONS = {
    "_nrt": True,  # The user's code may make arrays, whoever calls it.
    "boundscheck": True,
    "error_model": "python",  # Dividing by zero is an error.
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": CheckedCompiler,
}
MAX_CACHED = 200
"""Games on disk. Each edit of a game makes another."""

_INTS = types.int64[::1]
_MEMORY = types.UniTuple(types.Tuple([types.uint8[:, ::1], _INTS]), 4)
SIGNATURE = (_MEMORY, types.UniTuple(_INTS, 3), _INTS, types.int64, types.float64)
"""Of `play_games`. It has only arrays and numbers, so the cache holds nothing of the user's."""


class Tables(NamedTuple):
    """All the objects that a game can reach."""

    settings: Table
    agents: Table
    world: Table
    random: Table


@kernel(forceinline=True)
def meet(random: Any, agents: int, talkers: Ints, starts: Ints, listeners: Ints) -> tuple[int, int]:
    """Draw a speaker among so many `agents` and a neighbour as hearer, and return both numbers.

    Agent `talkers[i]` is heard by `listeners[starts[i]:starts[i + 1]]`. If `talkers` is empty, all
    meet all.
    """
    if len(talkers) == 0:
        speaker, other = random.integers(agents), random.integers(agents - 1)
        return speaker, other + (other >= speaker)
    at = random.integers(len(talkers))
    return talkers[at], listeners[random.integers(starts[at], starts[at + 1])]


def _loop_around(interact: Any, pick: Any, finders: list[Any]) -> Any:
    """Make the function `play_games` around a user's compiled `interact`.

    `pick` chooses the `FACTS` that it takes. `finders` has a function for each of the `Tables`,
    which finds an object in that table's memory.
    """
    settings_at, agent_at, world_at, random_at = finders

    def play_games(
        memory: Any, network: tuple[Ints, Ints, Ints], played: Ints, stop: int, total: float
    ) -> float:
        """Play until `played[0]` is `stop`. Returns `total` plus each game's success.

        `memory` has the bytes and the layout of each of the `Tables`, and `network` is the talkers,
        starts and listeners that `meet` takes. `played[0]` counts the games, and is updated in
        place.
        """
        settings, agents = settings_at(memory[0], 0), memory[1]
        world, random = world_at(memory[2], 0), random_at(memory[3], 0)
        talkers, starts, listeners = network
        for game in range(played[0], stop):
            first, second = meet(random, len(agents[0]), talkers, starts, listeners)
            speaker, hearer = agent_at(agents, first), agent_at(agents, second)
            total += _score(interact(settings, speaker, hearer, *pick((world, game, random))))
            played[0] = game + 1
        return total

    return play_games


def _score(success: Any) -> float:
    """Return what `interact` returned as a float from 0 to 1, or NaN if it returned None.

    This is only a name for compiled code to call. `_compiled_score` gives Numba its body.
    """
    raise NotImplementedError


@numba.extending.overload(_score)
def _compiled_score(success):  # type: ignore[no-untyped-def]
    """Return the body of `_score` for Numba, given the Numba type of what `interact` returns."""
    if isinstance(success, types.NoneType):
        return lambda success: float("nan")

    def score(success):  # type: ignore[no-untyped-def]
        """Return a success as a float, or raise an error unless it is from 0 to 1."""
        if not 0 <= success <= 1:
            raise LexcoreError("the end of interact: it must return a success from 0 to 1")
        return success * 1.0

    return score


_loops: dict[str, Callable[..., float]] = {}


def compiled_loop(
    game: Own, tables: Tables, facts: list[str], constants: Mapping[str, Any]
) -> Callable[..., float]:
    """Return the compiled `play_games` for this `game`, from memory or disk if it is there.

    `tables` hold its settings, agents, world and generator. `facts` are those of `FACTS` that its
    `interact` takes, in order. `constants` are the settings that are no numbers, by name, and are
    compiled in.
    """
    kinds = [(table.owner.__name__, table.attributes) for table in tables]
    described = repr([_checksum(game, tables), kinds, constants])
    key = hashlib.sha256(described.encode()).hexdigest()[:20]
    if key not in _loops:
        with global_compiler_lock:  # Another thread may be compiling the same game.
            _loops[key] = _loops.get(key) or _compile(key, tables, facts, constants)
    return _loops[key]


def _checksum(game: Own, tables: Tables) -> list[str]:
    """Return texts that change whenever any code that this `game` can run changes.

    They cover the classes of the settings, the agents and the world in `tables`, the functions that
    those call, and the line numbers. They are worked out once for each loading of the game.
    """
    owners = tuple(table.owner for table in tables[:3])
    known = vars(game).setdefault("checksums", {})
    if owners not in known:
        parts = [Own.of(owner).checksum() for owner in owners]
        for function in functions_of(owners):
            # Messages are compiled in, and they name lines.
            parts.append(f"{place_of(function)} {list(function.__code__.co_lines())}")
            file = Path(function.__code__.co_filename)
            if not is_users(function) and file.is_file():  # `checksum` passes over installed code.
                parts.append(key_of(file))
        known[owners] = parts
    return known[owners]  # type: ignore[no-any-return]


def _compile(
    key: str, tables: Tables, facts: list[str], constants: Mapping[str, Any]
) -> Callable[..., float]:
    """Load `play_games` from the cache on disk, or compile and store it. Faulty code is refused.

    `key` is a hash of the game's code and types. `tables` hold its objects, `facts` are the
    optional parameters that `interact` takes, and `constants` are the settings that are compiled
    in.
    """
    made: dict[FunctionType, Any] = {}

    def jit(function: FunctionType) -> Any:
        """Hand a function to Numba with our checks, under a name that is this game's alone."""
        return numba.njit(_renamed(function, key), **OPTIONS)

    def with_compiled_helpers(function: FunctionType) -> Any:
        """A copy of a user's method in which its helper functions are compiled too."""
        return jitted(function, made, jit).py_func

    settings = object_type(tables.settings, with_compiled_helpers, OPTIONS, constants, frozen=True)
    agent, world, random = (
        object_type(table, with_compiled_helpers, OPTIONS) for table in tables[1:]
    )
    plain = inspect.getattr_static(tables.settings.owner, "interact")
    interact = jitted(plain, made, jit)
    places = [FACTS.index(name) for name in facts]
    finders = [finder(kind) for kind in (settings, agent, world, random)]
    play_games = _loop_around(interact, picker(places), finders)
    loop: Any = kernel()(_renamed(play_games, key))
    cached = loop._cache.load_overload(SIGNATURE, loop.targetctx)
    if cached:
        loop.add_overload(cached)
        return loop  # type: ignore[no-any-return]

    # Compile `interact` by itself first, so that a refusal speaks of the user's code alone.
    offered = (world, types.int64, random)
    try:
        interact.get_call_template((settings, agent, agent, *(offered[at] for at in places)), {})
    except Exception as error:  # Numba's errors have no common base.
        marked = MARKED.search(str(error))
        raise (LexcoreError(marked[1]) if marked else refusal(error, [plain])) from None
    returned = interact.nopython_signatures[0].return_type
    if not isinstance(returned, types.Boolean | types.Integer | types.Float | types.NoneType):
        raise LexcoreError(
            "interact must return its success on every path, as True, False or one number, or "
            f"else never return anything ({place_of(plain)})"
        )
    loop.compile(SIGNATURE)
    keep_newest(loop._cache, "loop.*play_games*", MAX_CACHED)
    return loop  # type: ignore[no-any-return]


def _renamed(function: FunctionType, key: str) -> FunctionType:
    """Give the function a name that ends in `key`, in a module that every process has.

    Machine code from the cache is linked by name, and loading it imports its functions' modules.
    """
    function.__qualname__ += f"_{key}"
    function.__module__ = function.__globals__["__name__"] = __name__
    return function
