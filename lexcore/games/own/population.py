"""The agents of a user's own game: born in Python, played in compiled code, measured in Python.

A `game` is an instance of the user's subclass of `Game`, which is the `game_class`. It holds the
settings, and has the `METHODS`. A `Table` holds objects of one class as records in one block of
memory, and a `watcher` is a function that is told (task, done, total).

The facts of a method are the optional parameters that it names, such as `world` or `random`.
"""

import inspect
import math
import numbers
import re
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, get_args

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Array, Ints
from lexcore._utils.own import loaded
from lexcore._utils.progress import Watcher, unwatched
from lexcore.condition import STEPS
from lexcore.errors import LexcoreError
from lexcore.games.networks import named_links
from lexcore.games.own.chance import Random
from lexcore.games.own.code import functions_of, parameters_of, place, place_of
from lexcore.games.own.game import BASE_SETTINGS, Game
from lexcore.games.own.loop import FACTS, Tables, compiled_loop, meet
from lexcore.games.own.objects import Unset
from lexcore.games.own.state import Agents, Table
from lexcore.settings import unknown

FIRST_SLICE_GAMES = 100
"""Games are played in slices, between which Ctrl-C can stop them. The first has so many."""
SLICE_SECONDS = 0.05
"""Slices double in size until one takes this long."""
METHODS = {
    "make_world": ((), ("random",)),
    "newborn": ((), ("number", "world", "random")),
    "interact": (("speaker", "hearer"), FACTS),
    "measures": (("agents",), ("world", "random")),
}
"""For each method of a game: the parameters that it must have after `self`, and those it may."""
RESERVED_MEASURES = (*STEPS, "games", "trial", "failed")


class CompiledCodeError(Exception):
    """The user's compiled code raised an error, and compiled code does not know its lines."""


class OwnPopulation:
    """One trial's agents, their world and their network."""

    def __init__(
        self, game: Game, seed: SeedSequence, links: Ints | None = None, born: int | None = None
    ) -> None:
        """Make the world and the agents of this `game`, and compile its loop.

        `seed` decides all of the trial's random numbers. `links` are rows of (speaker, hearer), or
        None for the network that the settings name. `born` is the number of agents to make, or None
        for all that the settings ask for. Only `compile` makes fewer.
        """
        self.game = game
        self._facts = _facts_of(type(game))
        seeds = seed.generate_state(5, np.uint64)
        for_world, for_births, for_network, for_games, self._for_measures = seeds

        # Make the world and the agents in Python, and copy them to where compiled code can work.
        world = self._call("make_world", random=np.random.default_rng(for_world), default={})
        if isinstance(world, Mapping):  # So that all methods reach it as `world.name`.
            world = Table.of([world], 1, "the world").object(0)
        births, count = np.random.default_rng(for_births), born or game.agents
        newborns = (
            self._call("newborn", number=number, world=world, random=births)
            for number in range(count)
        )
        settings, constants = _settings_table(game)
        self._tables = Tables(
            settings=settings,
            agents=Table.of(newborns, count, "an agent"),
            world=Table.of([world], 1, "the world"),  # After the births, which may change it.
            random=Table.of([Random(for_games)], 1, "the generator"),
        )
        self._memory = tuple(table.memory() for table in self._tables)
        self._connect(named_links(game, int(for_network)) if links is None else links)
        self._played = np.zeros(1, np.int64)
        self.successes = 0.0
        """Summed over all games so far. It is NaN if `interact` returns nothing."""

        own = loaded("game", game.game)
        self._loop = compiled_loop(own, self._tables, self._facts["interact"], constants)
        self._slice = FIRST_SLICE_GAMES

    @classmethod
    def compile(cls, game: Game) -> None:
        """Compile the game, or refuse it. One agent is enough to show what agents hold."""
        cls(game, SeedSequence(0), np.empty((0, 2), np.int64), born=1)

    @property
    def games(self) -> int:
        """The games played so far."""
        return int(self._played[0])

    def play_until(self, stop: int, watcher: Watcher = unwatched) -> None:
        """Play until `stop` games have been played in all. `watcher` is told the progress."""
        while self.games < stop:
            watcher("games", self.games, stop)
            end, start = min(self.games + self._slice, stop), time.perf_counter()
            try:
                self.successes = self._loop(
                    self._memory, self._network, self._played, end, self.successes
                )
            except LexcoreError as error:  # A guard's, which names its line.
                raise LexcoreError(f"game {self.games + 1:,} failed at ", error) from None
            except Exception as error:
                raise CompiledCodeError(f"{type(error).__name__}: {error}") from None
            if end < stop and time.perf_counter() - start < SLICE_SECONDS:
                self._slice *= 2

    def interpret_next_game(self) -> None:
        """Play one game in plain Python, only to see whether and where it fails."""
        tables = self._tables
        random, world = tables.random.object(0), tables.world.object(0)
        # As in compiled code, dividing by zero is an error, and the generator may overflow.
        with np.errstate(divide="raise", invalid="raise", over="ignore", under="ignore"):
            pair = map(tables.agents.object, meet(random, self.game.agents, *self._network))
            during = f"game {self.games + 1:,}"
            self._call(
                "interact", *pair, during=during, world=world, game=self.games, random=random
            )

    def measures(self) -> dict[str, float]:
        """Call the user's `measures` method, and return its numbers by name.

        It gets read-only views and a generator of its own, so it cannot change the agents nor the
        games that follow. A game without that method gives an empty dict.
        """
        found = self._call(
            "measures",
            Agents(self._tables.agents),
            world=self._tables.world.read_only().object(0),
            random=np.random.default_rng([int(self._for_measures), self.games]),
            default={},
        )
        if not isinstance(found, Mapping):
            raise LexcoreError('measures must return a dict, such as {"words": 3}')
        return {_checked_name(name): _checked_number(name, value) for name, value in found.items()}

    def arrays(self) -> dict[str, Array]:
        """Return all that `restore` needs to go on as if the games had never stopped.

        The arrays are named "agents/ATTRIBUTE", "world/ATTRIBUTE" and "state/...". The last hold
        the counts of games and successes, the links and the generator. Most are views, not copies.
        """
        state = {"played": self._played, "successes": np.array([self.successes])}
        state |= {"links": self._links, "random": self._tables.random.records["state"]}
        return (
            {f"agents/{name}": values for name, values in self._tables.agents.columns().items()}
            | {f"world/{n}": values[0, ...] for n, values in self._tables.world.columns().items()}
            | {f"state/{name}": values for name, values in state.items()}
        )

    def restore(self, stored: Mapping[str, Array]) -> None:
        """Become the population that `arrays` gave. It must fit this game's agents and world.

        `stored` has those arrays by name. Any whose name, shape or type does not fit is refused.
        """
        mine = self.arrays()
        names = {name for name in stored if name.startswith(("agents/", "world/", "state/"))}
        for name in sorted(names ^ mine.keys()):
            raise LexcoreError(f"cannot resume: only one of the game and the stored run has {name}")
        del mine["state/links"]
        for name, values in mine.items():
            if (values.shape, values.dtype) != (stored[name].shape, stored[name].dtype):
                raise LexcoreError(
                    f"cannot resume: the stored {name} is {stored[name].dtype} of shape "
                    f"{stored[name].shape}, but the game's is {values.dtype} of {values.shape}"
                )
            values[...] = stored[name]
        self.successes = float(stored["state/successes"][0])
        self._connect(stored["state/links"])

    def _connect(self, links: Ints) -> None:
        """Check rows of (speaker, hearer), and make them the network of the compiled games."""
        links = np.asarray(links, np.int64).reshape(-1, 2)
        outside = (links < 0) | (links >= self.game.agents)
        if outside.any() or (np.diff(links[:, 0]) < 0).any():
            raise LexcoreError("the network's links do not fit the agents")
        talkers, starts = np.unique(links[:, 0], return_index=True)
        self._links = links
        self._network = talkers, np.append(starts, len(links)), links[:, 1].copy()

    def _call(
        self, method: str, *arguments: Any, during: str = "", default: Any = None, **offered: Any
    ) -> Any:
        """Call the game's method that is named `method`, and return its result.

        It gets the `arguments`, and then those of the keywords `offered` that it names as
        parameters. If the game lacks the method, `default` is returned. An error in it becomes a
        one-line `LexcoreError`, which says that `during` failed, such as "game 12", or else the
        method.
        """
        if method not in self._facts:
            return default
        with _one_line_errors(type(self.game), during or method):
            return getattr(self.game, method)(*arguments, *map(offered.get, self._facts[method]))


def _facts_of(game_class: type[Game]) -> dict[str, list[str]]:
    """For each method that the game has, the optional parameters that it names, in order.

    A parameter that lexcore does not offer is refused.
    """
    facts = {}
    for method, (required, offered) in METHODS.items():
        function = inspect.getattr_static(game_class, method, None)
        if function is None:
            continue
        if not inspect.isfunction(function):
            raise LexcoreError(f"{method} must be a plain method, without a decorator")
        names, leading = parameters_of(function), ["self", *required]
        first, facts[method] = names[: len(leading)], names[len(leading) :]
        if first[:1] != ["self"] or len(first) < len(leading) or {*first} & {*offered}:
            raise LexcoreError(
                f"the parameters of {method} must begin with {', '.join(leading)} "
                f"({place_of(function)})"
            )
        for name in facts[method]:
            if name not in offered:
                error = unknown("parameter", name, offered)
                raise LexcoreError(error, f" ({place_of(function)})")
            if name == "world" and not hasattr(game_class, "make_world"):
                raise LexcoreError(f"{method} takes the world, so the game needs a make_world")
    return facts


def _settings_table(game: Game) -> tuple[Table, dict[str, Any]]:
    """Return the settings of `game` that compiled code can read, in two parts.

    Those that are numbers make a `Table` of one record, so they can change without compiling again.
    The rest come in a dict by name, to be compiled in as constants. There, an optional number that
    is None is an `Unset`, which keeps its type.
    """
    hidden = {*BASE_SETTINGS} - {"agents", "games", "games_per_agent"}
    values = {name: value for name, value in game.as_dict().items() if name not in hidden}
    numeric = {name: value for name, value in values.items() if isinstance(value, int | float)}
    table = Table.of([numeric], 1, "the game")._replace(owner=type(game))
    constants: dict[str, Any] = {n: value for n, value in values.items() if n not in numeric}
    for name in [name for name, value in constants.items() if value is None]:
        kind, _ = get_args(game.__dataclass_fields__[name].type)
        if kind in (bool, int, float):
            constants[name] = Unset(kind)
    return table, constants


@contextmanager
def _one_line_errors(game_class: type[Game], during: str) -> Iterator[None]:
    """Turn any error inside this `with` block into a one-line `LexcoreError`.

    The message says that `during` failed, such as "newborn" or "game 12", and names the last line
    of the traceback that lies in the files of `game_class`. Our own errors and `MemoryError` pass
    unchanged.
    """
    try:
        yield
    except (LexcoreError, MemoryError):
        raise
    except Exception as error:
        files = {function.__code__.co_filename for function in functions_of([game_class])}
        frames = [at for at in traceback.extract_tb(error.__traceback__) if at.filename in files]
        where = f" at {place(frames[-1].filename, frames[-1].lineno or 0)}" if frames else ""
        reason = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
        raise LexcoreError(f"{during} failed{where}: {reason}") from error


def _checked_name(name: object) -> str:
    """Return the name of a user's measure, or refuse one that cannot be stored."""
    if not (isinstance(name, str) and re.fullmatch(r"\w+", name)):
        raise LexcoreError(f"a measure's name has only letters, digits and _, unlike {name!r}")
    if name in RESERVED_MEASURES:
        raise LexcoreError(f"the measure {name} needs another name: lexcore uses this one")
    return name


def _checked_number(name: object, value: Any) -> float:
    """Return the `value` of the user's measure called `name` as a float, or NaN for None.

    Anything but a single number is refused, as is infinity.
    """
    if value is None:
        return math.nan
    if not isinstance(value, numbers.Real | np.bool_):
        raise LexcoreError(f"the measure {name} must be one number, not a {type(value).__name__}")
    if math.isinf(value):
        raise LexcoreError(f"the measure {name} is infinite; give NaN where it has no value")
    return float(value)
