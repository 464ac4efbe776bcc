"""`Game`, the base of a user's own game, and how one is found from its name.

A `game_class` is a user's subclass of `Game`, and a setting's `kind` is its type. An `Own` is a
name, such as "file.py:Class", that also carries the class in its `function`.
"""

import inspect
import os
import re
from dataclasses import Field, dataclass, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, dataclass_transform, get_args, get_origin

from lexcore._utils.own import Own, names_in
from lexcore.errors import LexcoreError
from lexcore.games.network_settings import NetworkSettings
from lexcore.games.own.code import functions_of, refuse_unseeded
from lexcore.games.own.names import SHIPPED
from lexcore.settings import Settings, own_setting, setting

PLAIN_TYPES = (bool, int, float, str)
RESERVED = (
    *("game", "trials", "seed", "jobs", "graph", "resume", "stage", "ledger"),
    *("output", "force", "json", "picture", "help", "version"),
    *("experiment", "settings", "grid", "input", "inputs", "partner", "world", "later", "trial"),
)
"""Names that commands, calls and plans already use, and that a game's settings cannot have."""


@dataclass_transform(kw_only_default=True, frozen_default=True)
@dataclass(frozen=True, kw_only=True)
class Game(NetworkSettings):
    """The base of a game of your own. `docs/how-to/own-games.md` is its manual.

    A subclass lists its settings with their defaults, and has these methods. Each takes only those
    of the parameters in square brackets that it names.

    `newborn(self, [number, world, random])`
        Returns an agent: an object whose attributes are numbers and NumPy arrays.
    `interact(self, speaker, hearer, [world, game, random])`
        Plays one game, and returns whether it succeeded. lexcore compiles it.
    `measures(self, agents, [world, random])`, optional
        Returns a dict of numbers.
    `make_world(self, [random])`, optional
        Returns an object like an agent, which all agents share.

    Examples
    --------
    >>> class Voter(lexcore.Game):
    ...     words: int = 2
    ...
    ...     def newborn(self, random):
    ...         return {"word": random.integers(self.words)}
    ...
    ...     def interact(self, speaker, hearer):
    ...         agreed = hearer.word == speaker.word
    ...         hearer.word = speaker.word
    ...         return agreed
    >>> lexcore.play(Voter, words=5)["communicative_success"].mean
    1.0
    """

    game: str = own_setting("", "The game's name, which lexcore fills in.")
    agents: int = setting(10, "Agents in the population.", 2, 10**6)
    games_per_agent: int = setting(1000, "The length of a run, unless games is given.", 1, 10**9)
    games: int | None = setting(
        None, "Games to play (default: agents × games per agent).", 1, 10**15
    )
    all_curves: bool = setting(True, "Take the measures along every trial, not only the first.")

    def __init_subclass__(cls) -> None:
        """Make the subclass a frozen dataclass, with a field for each of its settings."""
        for method in vars(cls).keys() & {"__init__", "__post_init__"}:
            raise LexcoreError(
                f"{cls.__name__} cannot have {method}: list its settings as `name: int = 3`, "
                "and make or check anything else in make_world"
            )
        kinds = inspect.get_annotations(cls, eval_str=True)
        for name, value in vars(cls).items():
            if name not in kinds and _looks_like_setting(name, value):
                kinds[name] = _kind_of(cls, name, value)
        cls.__annotations__ = kinds
        for name, kind in kinds.items():
            setattr(cls, name, _as_field(cls, name, kind))
        summary = cls.__doc__ or f"The game {cls.__name__}."
        dataclass(frozen=True, kw_only=True)(cls).__doc__ = summary  # Not its long signature.

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the game as its settings, and an `Own` that carries the class itself.

        So a cluster's workers can rebuild it without the user's file.
        """
        carrier = self.game if isinstance(self.game, Own) else Own.of(type(self))
        return _restored, (carrier, self.as_dict())

    @property
    def total_games(self) -> int:
        """The number of the run's last game."""
        return self.games or self.agents * self.games_per_agent


def find_game(given: "str | os.PathLike[str] | type | Game", folder: Path = Path()) -> Own:
    """Find the class of the `given` game, and return it under its name.

    `given` is a class, an instance or text. Text is "category", "file.py", "file.py:Class" or
    "module:Class", with files in `folder`. This runs the file, so never give it a name that a
    stored file holds. A class is refused if it is no `Game`, lacks `newborn` or `interact`, or
    draws random numbers that no seed decides.
    """
    if isinstance(given, Game | type):
        found = Own.of(given if isinstance(given, type) else type(given))
    else:
        found = _game_named(os.fspath(given).strip(), folder)
    game_class = found.function
    if not (isinstance(game_class, type) and issubclass(game_class, Game)):
        raise LexcoreError(f"{found} is no game: write it as `class Name(lexcore.Game):`")
    for method in ("newborn", "interact"):
        if not hasattr(game_class, method):
            raise LexcoreError(f"the game {game_class.__name__} needs a method `{method}`")
    for function in functions_of([game_class]):
        refuse_unseeded(function)
    return found


def class_of(game: Own) -> type[Game]:
    """Return the subclass of `Game` that is carried by `game`, a result of `find_game`."""
    return game.function  # type: ignore[return-value]


def _game_named(text: str, folder: Path) -> Own:
    """Load what `text` names: a game that comes with lexcore, or a class of the user's.

    It is "category", "file.py", "file.py:Class" or "module:Class", with files in `folder`.
    """
    if text in SHIPPED:
        return Own(text, Own.named(SHIPPED[text]).function, typed=True)
    if text.endswith(".py"):
        return _only_game_in(text, folder)
    return Own.named(text, folder)


def _only_game_in(file: str, folder: Path) -> Own:
    """Run a Python `file`, found from `folder`, and return the one game that it must define."""
    names = names_in(file, folder, file)
    games = {
        each.__name__: each
        for each in names.values()
        if isinstance(each, type) and issubclass(each, Game) and each.__module__ == Path(file).stem
    }
    if not games:
        raise LexcoreError(f"{file} has no game: write it as `class Name(lexcore.Game):`")
    if len(games) > 1:
        choices = " or ".join(f"{file}:{name}" for name in games)
        raise LexcoreError(f"{file} has several games: choose {choices}")
    ((name, game_class),) = games.items()
    found = Own(f"{file}:{name}", game_class, typed=True)
    found.file = names["__file__"]
    return found


def _looks_like_setting(name: str, value: object) -> bool:
    """Whether a class attribute is a setting without a type, like `rate = 0.1` but not `RATE`."""
    is_public = name.islower() and not name.startswith("_")
    return is_public and isinstance(value, (*PLAIN_TYPES, Field))


def _kind_of(game_class: type[Game], name: str, value: Any) -> Any:
    """Return the type of the setting `name` of `game_class`, which has no annotation.

    That is the type of an inherited setting of the same name, or else of its default. `value` is
    what the class assigns to it: the default itself, or a field that holds the default.
    """
    inherited = game_class.__dataclass_fields__.get(name)
    if inherited:
        return inherited.type
    return type(value.default if isinstance(value, Field) else value)


def _as_field(game_class: type[Game], name: str, kind: Any) -> Any:
    """Return the dataclass field for the setting `name` of `game_class`, whose type is `kind`.

    A setting that only gives an inherited one a new default keeps its help and its range. A setting
    is refused if its name is reserved or not in lower case, if it has no default, or if its type is
    not a plain one.
    """
    where = f"the setting {name} of {game_class.__name__}"
    if name in RESERVED or name in vars(Settings) or name == "total_games":
        raise LexcoreError(f"{where} needs another name: lexcore uses this one")
    if not re.fullmatch("[a-z][a-z0-9_]*", name):
        raise LexcoreError(f"{where} needs a name in lower case, as commands and plans have")
    if name not in vars(game_class):
        raise LexcoreError(f"{where} needs a default, as in `{name}: int = 3`")
    if not _is_plain(kind):
        raise LexcoreError(f"{where} must be an int, a float, a bool, a str or a Literal")
    default = vars(game_class)[name]
    if isinstance(default, Field):
        if "range" in default.metadata:
            return default
        default = default.default
    inherited = game_class.__dataclass_fields__.get(name)
    if inherited:
        return setting(default, inherited.metadata["help"], *inherited.metadata["range"])
    return setting(default, "")


def _is_plain(kind: Any) -> bool:
    """Whether a setting may have this type: a plain one or a Literal, or either `| None`."""
    if get_origin(kind) in (Union, UnionType):
        first, *others = get_args(kind)
        return _is_plain(first) and others == [NoneType]
    return kind in PLAIN_TYPES or get_origin(kind) is Literal


def _restored(carrier: Own, values: dict[str, Any]) -> Game:
    """Unpickle a game: call the class that `carrier` holds, with the settings' `values`."""
    return class_of(carrier)(**values)


BASE_SETTINGS = tuple(spec.name for spec in fields(Game))
