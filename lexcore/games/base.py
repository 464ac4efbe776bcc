"""The base of a `Population`: its settings, its state, and the compiled engine that plays it.

The engine is a Cython object that holds the agents and runs their games. It is built from a state,
which is a dict of the plain arrays that `lexcore.games.state` describes. The engine of agents that
have sensors is a `Dialogue`, and the naming game has another. `Players`, `Speakers`, `Community`
and `Population` build on this class in turn.

A world has shape (objects, channels), and a channel is one quantity that agents sense, from 0 to 1.
`scenes` are ready-made percepts to play on, and None in their place means that the games are about
the world's objects. A `Log` holds the outcomes of a stretch of games, and a record of some of them.
A game is frozen if nobody learns from it.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
from numpy.random import SeedSequence

from lexcore._ext.dialogue import Dialogue
from lexcore.errors import LexcoreError
from lexcore.games import protocol
from lexcore.games.concepts.birth import first_state
from lexcore.games.concepts.kind import Kind, State
from lexcore.games.concepts.registry import kind_of
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.groups import group_labels
from lexcore.games.legend import Legend
from lexcore.games.log import RECORD, Log
from lexcore.games.networks import Graph
from lexcore.games.own.rules import OWN, own_rules
from lexcore.games.settings import Game, GameSettings, Rules
from lexcore.games.tables.world import ScaledWorld, read_tables
from lexcore.games.worlds import Scenes
from lexcore.settings import Option, with_functions

CHANGEABLE = (
    *(*OWN, "score_step", "noise", "turnover", "invention", "repair", "refine", "any_sense"),
    *("hypotheses", "forget", "search_limit", "games", "stop_early", "all_curves"),
    *("contact", "contact_at", "generations", "bottleneck", "peer_games"),
)
"""Settings that agents can take up at any game. The rest have shaped what they are."""
ENGINE_INPUTS = ("links", "groups", "handovers", "world", "roles", "sensors")
"""The arrays of a state that the engine is given, and does not hand back."""

P = ParamSpec("P")
T = TypeVar("T")
S = TypeVar("S", bound="PopulationBase")


def with_lock(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], T]:
    """Decorate a method so that it holds the population's lock while it runs.

    Games run without the GIL, so a second thread must wait until they are over.
    """

    @wraps(method)
    def locked(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Wait for the lock, call the wrapped method, and return its result."""
        with self._lock:
            return method(self, *args, **kwargs)

    return locked


class PopulationBase:
    """Agents, their world and their compiled engine. `Population` describes the arguments."""

    def __init__(
        self,
        settings: Game | Rules = "guessing",
        *,
        world: Any = None,
        later: Any = None,
        graph: "Graph | None" = None,
        channel_names: Sequence[str] | None = None,
        scaling: Scaling | None = None,
        seed: int | SeedSequence = 0,
        **changes: Option,
    ) -> None:
        """Make agents who know nothing yet, and build their engine.

        `settings` is a game's name or its settings, and `changes` override single fields of those.
        `world` is a table, an array of shape (objects, channels), or None for a random world, and
        `later` replaces it from game `change_at` on. `graph` is a NetworkX graph of who can talk to
        whom. `channel_names` default to the table's columns, or else to s0, s1 and so on. `scaling`
        converts between a table's units and 0 to 1. `seed` decides all random choices.
        """
        tables = read_tables(world, later)
        if tables:
            world, later, columns, scaling = ScaledWorld.of(tables)
            channel_names = channel_names or columns
        typed = with_functions(GameSettings, changes)
        complete, state = first_state(settings, typed, world, later, graph, seed, scaling)
        channels = complete.channels
        if channel_names is None:
            channel_names = [f"s{n}" for n in range(channels)]
        if len(channel_names) != channels:
            raise LexcoreError(f"there are {len(channel_names)} names for {channels} channels")
        self.channel_names = tuple(channel_names)
        self.scaling = scaling
        self._lock = threading.RLock()
        self._rebuild_engine(state, complete)

    def __len__(self) -> int:
        """Return the number of agents."""
        return self.settings.agents

    @property
    def settings(self) -> GameSettings:
        """The agents' settings. Assign new ones to change the rules from the next game on."""
        return self._settings

    @settings.setter
    def settings(self, new: GameSettings) -> None:
        """Rebuild the engine with `new` settings, which may differ only in the `CHANGEABLE`."""
        if not isinstance(new, GameSettings):
            raise LexcoreError("give GameSettings, as from dataclasses.replace(agents.settings)")
        for name, value in self._settings.as_dict().items():
            if name not in CHANGEABLE and getattr(new, name) != value:
                raise LexcoreError(
                    f"a population cannot change its {name}; only {', '.join(CHANGEABLE)}. "
                    "See also change_agents and change_objects"
                )
        with self._lock:
            self._rebuild_engine(self.state(), new)

    @property
    def kind(self) -> Kind:
        """The agents' kind of concept: the functions that play, store and read what they know."""
        return kind_of(self.settings)

    @property
    def games(self) -> int:
        """The number of games played so far. Frozen games do not count."""
        return self._engine.games

    @property
    def generation(self) -> int:
        """The agents' generation. The first is 1."""
        return len(self._engine_inputs["handovers"]) + 1

    @with_lock
    def state(self) -> State:
        """Return a snapshot as a dict of arrays, which `lexcore.games.state` describes."""
        return self._engine_inputs | self._engine.state()

    def _rebuild_engine(self, state: State, settings: GameSettings | None = None) -> None:
        """Build a new engine from `state`, with these `settings` or else the present ones.

        The numbers of agents, objects, channels and groups are taken from the state.
        """
        settings = settings or self.settings
        objects, channels = state["world"].shape
        if not objects:
            raise LexcoreError("the world needs at least one object")
        sizes = {
            "agents": state["counters"][0],
            "objects": objects,
            "channels": channels,
            "groups": max(len(group_labels(state["groups"])), 1),
        }
        if any(getattr(settings, name) != size for name, size in sizes.items()):
            settings = replace(settings, **sizes)
        text_channels = list(self.scaling.categories) if self.scaling else []
        nominal = np.array(text_channels, np.int64)
        self._engine = kind_of(settings).engine(settings, {**state, "nominal": nominal})
        self._settings = settings
        self._referents = state["referents"]
        self._has_own_rules = False  # Whether the engine has the users' own rules.
        self._latest_log: Log | None = None  # Of the last call that recorded several games.
        self._engine_inputs = {name: state[name] for name in ENGINE_INPUTS}
        self._applied_schedule: object = None  # What `_apply_schedule` last set the engine up for.

    def _copy_with(self, state: State, settings: GameSettings) -> Self:
        """Return a new population that has this `state` and these `settings`.

        It shares only the names and units of the channels with this one.
        """
        other = type(self).__new__(type(self))
        other.channel_names, other.scaling = self.channel_names, self.scaling
        other._lock = threading.RLock()
        other._rebuild_engine(state, settings)
        return other

    def _prepare_engine(
        self, scenes: Scenes | None, shuffled: bool, telling: bool = False, testing: bool = False
    ) -> None:
        """Make the engine ready for games on these `scenes` or, given None, in the world.

        Scenes are drawn at random if `shuffled`, and are otherwise played in order. With `telling`,
        the engine keeps the details of each game that `tell` prints. With `testing`, the games are
        about the objects held out from learning, if there are any.
        """
        if scenes is not None:
            self._check_scenes(scenes)
        if not self._has_own_rules:  # Only now, so that agents can be read without their rules.
            self._engine.adopt(own_rules(self.settings))
            self._has_own_rules = True
        self._engine.take_log()  # An interrupted call leaves its games behind.
        self._apply_schedule(scenes, testing)
        if isinstance(self._engine, Dialogue):
            self._engine.stage(scenes, shuffled, telling)

    def _apply_schedule(self, scenes: Scenes | None, testing: bool) -> None:
        """Give the engine the conditions that the settings plan for the present game number.

        These are the share of games between groups, the objects in play, and each sensor's noise,
        offset and failure. `scenes` are those about to be played, or None for games in the world.
        With `testing`, the objects in play are those held out from learning, if there are any.
        """
        settings, roles = self.settings, self._engine_inputs["roles"]
        self._engine.set_contact(settings.contact_after(self.games))
        events_passed = [self.games >= at for at in settings.events.values()]
        wanted = scenes is None, testing, events_passed
        if isinstance(self._engine, Dialogue) and wanted != self._applied_schedule:
            if scenes is not None and len(roles):
                raise LexcoreError("holdout and change_at apply to a world, and not to scenes")
            if scenes is None:
                present = protocol.present(settings, roles, self.games, testing)
            else:
                present = np.empty(0, np.int64)
            noise, offsets = protocol.errors(settings, self._engine_inputs["sensors"], self.games)
            self._engine.arrange(present, noise, offsets)
            self._applied_schedule = wanted

    def _take_log(self, scenes: Scenes | None) -> Log:
        """Return the `Log` of the games since the last call, and clear the engine's own copy.

        `scenes` are those that the games were played on, or None for the world. A log with several
        records is also kept for `Population.to_result`.
        """
        outcomes, bounded, records = self._engine.take_log()
        games = records.view(RECORD).ravel()
        sets = self._engine.take_sets() if isinstance(self._engine, Dialogue) else {}
        log = Log(self.settings.game, outcomes, bounded, games, self._legend(scenes), sets)
        if len(records) > 1:
            self._latest_log = log
        return log

    def _legend(self, scenes: Scenes | None = None) -> Legend:
        """Return what the numbers in a log stand for: channel names, units and objects.

        Games on `scenes` have no world to refer to, so their legend has none.
        """
        world = None if scenes else self._engine_inputs["world"]
        features = self.settings.concepts == "trees"
        return Legend(self.channel_names, self.scaling, features, world, self._referents)

    def _check_scenes(self, scenes: Scenes) -> None:
        """Refuse scenes that do not fit these agents, since the compiled games trust them.

        The agents must have sensors for the scenes' channels, and no rule of their own for the
        topic. Any agents that a scene names must exist and, in a game with a hearer, be two
        different ones.
        """
        self._sensing_engine(scenes)
        if self.settings.topic != "random":
            raise LexcoreError("a scene has its topic, so a rule for the topic cannot apply")
        self._checked_agent(max(scenes.last_agent, 0))
        if self.settings.game_type.talking and not scenes.paired:
            raise LexcoreError("a scene must name two different agents, or none")

    def _sensing_engine(self, scenes: Scenes | None) -> Dialogue:
        """Return the engine of agents that have sensors, and refuse those of the naming game.

        If `scenes` are given, they must have as many channels as the agents do.
        """
        if not isinstance(self._engine, Dialogue):
            raise LexcoreError(f"the {self.settings.game} game has no percepts")
        channels = scenes.values.shape[1] if scenes else self.settings.channels
        if channels != self.settings.channels:
            raise LexcoreError(
                f"a percept has {channels} channels, and these agents have {self.settings.channels}"
            )
        return self._engine

    def _checked_agent(self, agent: int) -> int:
        """Return this agent's number, or refuse it if there is no such agent."""
        if not 0 <= agent < len(self):
            raise LexcoreError(f"there is no agent {agent}: they are numbered 0 to {len(self) - 1}")
        return agent
