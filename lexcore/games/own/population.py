"""The agents of a user's own game: born in Python, played in compiled code, measured in Python.

A `game` is an instance of the user's subclass of `Game`, which is the `game_class`. It holds the
settings, and has the `METHODS`. A `Table` holds objects of one class as records in one block of
memory, and a `watcher` is a function that is told (task, done, total).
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

FIRST_SLICE, SLICE_SECONDS = 100, 0.05
"""Slices of games grow until they take this long. Between them, Ctrl-C is heard."""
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
    """One trial's agents, their world and their network.

    `links` are rows of (speaker, hearer), in place of the network that the settings name. Only
    `compile` lets fewer agents be `born` than the settings ask for.
    """

    def __init__(
        self, game: Game, seed: SeedSequence, links: Ints | None = None, born: int | None = None
    ) -> None:
        self.game = game
        self._facts = _facts_of(type(game))
        seeds = seed.generate_state(5, np.uint64)
        for_world, for_births, for_network, for_games, self._for_measures = seeds

        # Make the world and the agents in Python, and copy them to where compiled code can work.
        world = self._call("make_world", random=np.random.default_rng(for_world), usual={})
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
        self._slice = FIRST_SLICE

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
        """Call the user's `measures`, which cannot change the agents nor the games that follow."""
        found = self._call(
            "measures",
            Agents(self._tables.agents),
            world=self._tables.world.read_only().object(0),
            random=np.random.default_rng([int(self._for_measures), self.games]),
            usual={},
        )
        if not isinstance(found, Mapping):
            raise LexcoreError('measures must return a dict, such as {"words": 3}')
        return {_checked_name(name): _checked_number(name, value) for name, value in found.items()}

    def arrays(self) -> dict[str, Array]:
        """All that `restore` needs to go on as if the games had never stopped."""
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
        self, method: str, *arguments: Any, during: str = "", usual: Any = None, **offered: Any
    ) -> Any:
        """Call a method of the game with the `arguments`, and those `offered` that it names.

        If the game lacks the method, return `usual`. An error says that `during` or the method
        failed.
        """
        if method not in self._facts:
            return usual
        with _one_line_errors(type(self.game), during or method):
            return getattr(self.game, method)(*arguments, *map(offered.get, self._facts[method]))


def _facts_of(game_class: type[Game]) -> dict[str, list[str]]:
    """For each method that the game has, the optional parameters that it names, in order.

    A parameter that lexcore does not offer is refused.
    """
    facts = {}
    for method, (required, offered) in METHODS.items():
        if (function := inspect.getattr_static(game_class, method, None)) is None:
            continue
        if not inspect.isfunction(function):
            raise LexcoreError(f"{method} must be a plain method, without a decorator")
        names, usual = parameters_of(function), ["self", *required]
        first, facts[method] = names[: len(usual)], names[len(usual) :]
        if first[:1] != ["self"] or len(first) < len(usual) or {*first} & {*offered}:
            raise LexcoreError(
                f"the parameters of {method} must begin with {', '.join(usual)} "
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
    """The settings that compiled code can read: the numbers as a table, and the rest by name."""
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
    """Turn an error in the user's code into one line: that `during` failed, and where."""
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
    """The value of the user's measure of this `name` as a float. All but one number is refused."""
    if value is None:
        return math.nan
    if not isinstance(value, numbers.Real | np.bool_):
        raise LexcoreError(f"the measure {name} must be one number, not a {type(value).__name__}")
    if math.isinf(value):
        raise LexcoreError(f"the measure {name} is infinite; give NaN where it has no value")
    return float(value)
