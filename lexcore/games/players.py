"""The part of a `Population` that makes the agents and has them play.

The games themselves run in a compiled engine, which is built from a state: the plain arrays that
`lexcore.games.state` describes. A game is frozen if nobody learns from it. `Speakers`, `Community`
and `Population` build on this class in turn.

`Scenes` are ready-made percepts to play on, in place of the world's objects. A `Log` holds the
outcomes of a stretch of games, and a record of some of them. A `watcher` is a function that is told
(task, done, total) as the games go on.
"""

import math
import numbers
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import wraps
from itertools import pairwise
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
from numpy.random import SeedSequence

from lexcore._ext.dialogue import Dialogue
from lexcore._utils import progress
from lexcore._utils.arrays import Array, Ints
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.games import protocol
from lexcore.games.concepts.birth import first_state
from lexcore.games.concepts.kind import Kind, State
from lexcore.games.concepts.registry import kind_of
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.features import spell
from lexcore.games.groups import group_labels
from lexcore.games.legend import Legend
from lexcore.games.log import RECORD, Log
from lexcore.games.networks import Graph
from lexcore.games.own.rules import OWN, own_rules
from lexcore.games.settings import Game, GameSettings, Rules
from lexcore.games.tables.world import ScaledWorld, read_tables
from lexcore.games.trace import Story
from lexcore.games.worlds import NONE, Scene, Scenes
from lexcore.settings import Option, with_functions

SAMPLE = 10_000  # Games of a call that get a record, by default.
SLICE_SECONDS = 0.05  # Of games in compiled code, between which Ctrl-C is heard.
CHANGEABLE = (
    *(*OWN, "score_step", "noise", "turnover", "invention", "repair", "refine", "any_sense"),
    *("hypotheses", "forget", "search_limit", "games", "stop_early", "all_curves"),
    *("contact", "contact_at", "generations", "bottleneck", "peer_games"),
)
"""Settings that agents can take up at any game. The rest have shaped what they are."""
GIVEN = ("links", "groups", "handovers", "world", "roles", "sensors")
"""The arrays of a state that the engine is given, and does not hand back."""

P = ParamSpec("P")
T = TypeVar("T")
S = TypeVar("S", bound="Players")


def in_turn(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], T]:
    """Decorate a method so that only one thread at a time can be inside the population.

    Games run without the GIL, so a second thread must wait until they are over.
    """

    @wraps(method)
    def locked(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self._lock:
            return method(self, *args, **kwargs)

    return locked


class Players:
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
        if tables := read_tables(world, later):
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
        self._become(state, complete)

    def __len__(self) -> int:
        return self.settings.agents

    @property
    def settings(self) -> GameSettings:
        """The agents' settings. Assign new ones to change the rules from the next game on."""
        return self._settings

    @settings.setter
    def settings(self, new: GameSettings) -> None:
        if not isinstance(new, GameSettings):
            raise LexcoreError("give GameSettings, as from dataclasses.replace(agents.settings)")
        for name, value in self._settings.as_dict().items():
            if name not in CHANGEABLE and getattr(new, name) != value:
                raise LexcoreError(
                    f"a population cannot change its {name}; only {', '.join(CHANGEABLE)}. "
                    "See also change_agents and change_objects"
                )
        with self._lock:
            self._become(self.state(), new)

    @property
    def kind(self) -> Kind:
        """The agents' kind of concept."""
        return kind_of(self.settings)

    @property
    def games(self) -> int:
        """The number of games played so far. Frozen games do not count."""
        return self._engine.games

    @property
    def generation(self) -> int:
        """The agents' generation. The first is 1."""
        return len(self._given["handovers"]) + 1

    @in_turn
    def play(
        self,
        games: int,
        scenes: Scenes | None = None,
        *,
        stride: int | None = None,
        watcher: Watcher | None = None,
    ) -> Log:
        """Play in the world, or on random `scenes`: between the agents that they name, or any.

        Parameters
        ----------
        games : int
        scenes : Scenes, optional
        stride : int, optional
            Games whose number is a multiple of this get a record. By default, about 10,000 do.
        watcher : function (task, done, total), optional
            It is called between slices of the games, in place of a progress bar.

        Returns
        -------
        Log

        Examples
        --------
        >>> Population("language").play(100, stride=50).records["game"].tolist()
        [50, 100]
        """
        return self._play(games, _stride(games, stride), scenes, shuffled=True, watcher=watcher)

    @in_turn
    def test(
        self,
        games: int,
        scenes: Scenes | None = None,
        *,
        stride: int | None = None,
        watcher: Watcher | None = None,
        contact: float | None = None,
    ) -> Log:
        """Play with learning frozen: on `scenes`, or on the objects held out, or else on all.

        These games do not count, and later ones go as they would have without them.

        Parameters
        ----------
        games, scenes, stride, watcher
            As for `play`.
        contact : float, optional
            The share of these games that are between groups: 0 tests the groups within, and 1
            between, even if they have never met. A meeting rule of your own is then set aside.

        Returns
        -------
        Log

        Examples
        --------
        >>> agents = Population(concepts="prototypes", agents=3, holdout=0.25)
        >>> _ = agents.play(20_000)
        >>> agents.test(1000).measures()["communicative_success"] > 0.95, agents.games
        (True, 20000)
        """
        stride = _stride(games, stride)
        engine = self._engine
        self._prepare(scenes, shuffled=True, testing=True)
        if contact is not None:
            self._pair_groups(contact)
        engine.freeze()
        try:
            for start, stop in _slices(0, games, games, watcher):
                engine.play(stop - start, stride)
        finally:
            engine.thaw()
        return self._log(scenes)

    @in_turn
    def replay(self, scenes: Scenes, *, watcher: Watcher | None = None) -> Log:
        """Play each scene once, in order, between the agents that it names.

        Parameters
        ----------
        scenes : Scenes
        watcher
            As for `play`.

        Returns
        -------
        Log
            With a record of every game.

        Examples
        --------
        >>> scenes = Scenes.of([Scene([[0.2], [0.9]], topic=0)] * 3)
        >>> Population("discrimination", agents=1, channels=1).replay(scenes).outcomes[:2].tolist()
        [2, 1]
        """
        return self._play(len(scenes), 1, scenes, shuffled=False, watcher=watcher)

    @in_turn
    def tell(self, scene: Scene | Scenes | None = None) -> Story:
        """Play one game, and tell of it.

        Parameters
        ----------
        scene : Scene or Scenes, optional
            The scene, or those to draw it from. By default, the game is played in the world.

        Returns
        -------
        Story
            It prints as the paper tells a game.

        Examples
        --------
        >>> print(Population("naming").tell())  # doctest: +ELLIPSIS
        NAMING GAME 1
        ...
        failure: the hearer does not know a word
        """
        scenes = Scenes.of([scene]) if isinstance(scene, Scene) else scene
        log = self._play(1, 1, scenes, shuffled=isinstance(scene, Scenes), telling=True)
        told = self._engine.story()
        return Story(
            log=log,
            topic=told["topic"],
            context=tuple(told["context"]),
            pointed=None if told["pointed"] == NONE else told["pointed"],
            guess=None if told["guess"] == NONE else told["guess"],
            meant=self.kind.meaning(told.get("meant", ())),
            words=tuple(map(spell, told["words"])),
            expected=self.kind.meaning(told.get("expected", ())),
            uncovered=self.kind.meaning(told.get("uncovered", ())),
            invented=None if told["invented"] == NONE else spell(told["invented"]),
            channel_names=self.channel_names,
            scaling=self.scaling,
        )

    @in_turn
    def state(self) -> State:
        """A snapshot as plain tables, which `lexcore.games.state` describes."""
        return self._given | self._engine.state()

    def watch(self, marks: Ints, halt_from: int | None = None) -> None:
        """Begin curves, with a point after each game whose number is in `marks`, which must rise.

        From game `halt_from` on, `play` halts at a point where no name can change any more.
        """
        self._engine.watch(marks, halt_from)

    @property
    def halted(self) -> bool:
        """Whether `play` has halted, as `watch` allowed it to."""
        return self._engine.halted

    def watched(self) -> dict[str, Array]:
        """The curves that `watch` began, by name, each with a value for each point so far.

        A success is the share of the games since the point before.
        """
        games, success, discrimination, names, converted = self._engine.curves().T
        game = self.settings.game_type
        curves = {"game": games.astype(np.int64)}
        if game.talking:
            curves["communicative_success"] = success
        if game.sensing:
            curves["discriminative_success"] = discrimination
        else:
            curves["names_held"] = names
        if self.settings.committed is not None:
            curves["converted"] = converted
        return curves

    def _become(self, state: State, settings: GameSettings | None = None) -> None:
        """Build a new engine from `state`, with these `settings` or else the present ones.

        The numbers of agents, objects, channels and groups are taken from the state.
        """
        settings = settings or self.settings
        objects, channels = state["world"].shape
        if not objects:
            raise LexcoreError("the world needs at least one object")
        sizes = {"agents": state["counters"][0], "objects": objects, "channels": channels}
        sizes["groups"] = max(len(group_labels(state["groups"])), 1)
        if any(getattr(settings, name) != size for name, size in sizes.items()):
            settings = replace(settings, **sizes)
        nominal = np.array(list(self.scaling.categories if self.scaling else ()), np.int64)
        self._engine = kind_of(settings).engine(settings, {**state, "nominal": nominal})
        self._settings = settings
        self._referents = state["referents"]
        self._adopted = False  # Whether the engine has the users' own rules.
        self._latest: Log | None = None  # Of the last call that recorded several games.
        self._given = {name: state[name] for name in GIVEN}
        self._arranged: object = None  # What `_arrange` last set the engine up for.

    def _like(self, state: State, settings: GameSettings) -> Self:
        """A new population in this `state`, with the same names and units for the channels."""
        other = type(self).__new__(type(self))
        other.channel_names, other.scaling = self.channel_names, self.scaling
        other._lock = threading.RLock()
        other._become(state, settings)
        return other

    def _pair_groups(self, contact: float) -> None:
        """Make the share `contact` of the next call's games be between groups.

        A meeting rule of the user's is set aside until the call after that.
        """
        if not 0 <= contact <= 1:
            raise LexcoreError(f"contact must be between 0 and 1, not {contact}")
        if contact and self.settings.groups == 1:
            raise LexcoreError("these agents are one group, so no game is between groups")
        self._engine.set_contact(contact)
        if self.settings.meeting != "random":
            self._engine.adopt(own_rules(replace(self.settings, meeting="random")))
            self._adopted = False

    def _play(
        self,
        games: int,
        stride: int,
        scenes: Scenes | None,
        shuffled: bool,
        telling: bool = False,
        watcher: Watcher | None = None,
    ) -> Log:
        """Play so many games with learning, and return their log.

        Games whose number is a multiple of `stride` get a record. Any `scenes` are drawn at random
        if `shuffled`, and otherwise played in order. With `telling`, the engine plays one game and
        keeps its story. Events such as failing sensors take effect on the way.
        """
        self._prepare(scenes, shuffled, telling=telling)
        first = self.games
        planned = self.settings.events.values()
        events = sorted({at - first for at in planned if first < at < first + games})
        for begin, end in pairwise([0, *events, games]):
            if begin:
                self._arrange(scenes, testing=False)
            for start, stop in [(0, 1)] if telling else _slices(begin, end, games, watcher):
                self._engine.play(stop - start, stride)
        return self._log(scenes)

    def _prepare(
        self, scenes: Scenes | None, shuffled: bool, telling: bool = False, testing: bool = False
    ) -> None:
        """Make the engine ready for games on these `scenes` or, given None, in the world.

        Scenes are drawn at random if `shuffled`. With `telling`, the engine keeps each game's
        story. With `testing`, the games are about the objects held out, if there are any.
        """
        if scenes is not None:
            self._check(scenes)
        if not self._adopted:  # Only now, so that agents can be read without their rules.
            self._engine.adopt(own_rules(self.settings))
            self._adopted = True
        self._engine.take_log()  # An interrupted call leaves its games behind.
        self._arrange(scenes, testing)
        if isinstance(self._engine, Dialogue):
            self._engine.stage(scenes, shuffled, telling)

    def _arrange(self, scenes: Scenes | None, testing: bool) -> None:
        """Give the engine the contact, the objects in play and the sensors that hold by now.

        With `testing`, the objects in play are those held out, if there are any.
        """
        settings, roles = self.settings, self._given["roles"]
        self._engine.set_contact(settings.contact_after(self.games))
        events_passed = [self.games >= at for at in settings.events.values()]
        wanted = scenes is None, testing, events_passed
        if isinstance(self._engine, Dialogue) and wanted != self._arranged:
            if scenes is not None and len(roles):
                raise LexcoreError("holdout and change_at apply to a world, and not to scenes")
            present = roles if scenes else protocol.present(settings, roles, self.games, testing)
            noise, offsets = protocol.errors(settings, self._given["sensors"], self.games)
            self._engine.arrange(present, noise, offsets)
            self._arranged = wanted

    def _log(self, scenes: Scenes | None) -> Log:
        """Take the games since the last call out of the engine. They were on `scenes`, if any."""
        outcomes, bounded, records = self._engine.take_log()
        games = records.view(RECORD).ravel()
        sets = self._engine.take_sets() if isinstance(self._engine, Dialogue) else {}
        log = Log(self.settings.game, outcomes, bounded, games, self._legend(scenes), sets)
        if len(records) > 1:
            self._latest = log
        return log

    def _legend(self, scenes: Scenes | None = None) -> Legend:
        """What the numbers in a log stand for. Games on `scenes` have no world to refer to."""
        world = None if scenes else self._given["world"]
        features = self.settings.concepts == "trees"
        return Legend(self.channel_names, self.scaling, features, world, self._referents)

    def _check(self, scenes: Scenes) -> None:
        """Refuse scenes that do not fit these agents, since the compiled games trust them.

        The agents must have sensors for the scenes' channels, and no rule of their own for the
        topic. Any agents that a scene names must exist and, in a game with a hearer, be two
        different ones.
        """
        self._sensing(scenes)
        if self.settings.topic != "random":
            raise LexcoreError("a scene has its topic, so a rule for the topic cannot apply")
        self._agent(max(scenes.last_agent, 0))
        if self.settings.game_type.talking and not scenes.paired:
            raise LexcoreError("a scene must name two different agents, or none")

    def _sensing(self, scenes: Scenes | None) -> Dialogue:
        """The engine, after a check that the agents have sensors for any `scenes`' channels."""
        if not isinstance(self._engine, Dialogue):
            raise LexcoreError(f"the {self.settings.game} game has no percepts")
        if scenes and (channels := scenes.values.shape[1]) != self.settings.channels:
            raise LexcoreError(
                f"a percept has {channels} channels, and these agents have {self.settings.channels}"
            )
        return self._engine

    def _agent(self, agent: int) -> int:
        """Return this agent's number, or refuse it if there is no such agent."""
        if not 0 <= agent < len(self):
            raise LexcoreError(f"there is no agent {agent}: they are numbered 0 to {len(self) - 1}")
        return agent


def _stride(games: int, stride: int | None) -> int:
    """The games from one record to the next: as given, or so that about `SAMPLE` get one."""
    stride = max(games // SAMPLE, 1) if stride is None else stride
    if not isinstance(games + stride, numbers.Integral) or games < 0 or stride < 1:
        raise LexcoreError(f"games and stride must be counts, not {games} and {stride}")
    return stride


def _slices(
    start: int, end: int, games: int, watcher: Watcher | None = None
) -> Iterator[tuple[int, int]]:
    """Cut the games from `start` to `end` into (start, stop) ranges of about `SLICE_SECONDS`.

    The caller plays each range before it asks for the next, which is sized by how long that took.
    Between ranges, `watcher` is told the progress out of `games` in all.
    """
    size = 1
    with progress.shown(watcher) as tell:
        while start < end:
            tell("games", start, games)
            began = time.perf_counter()
            stop = min(start + size, end)
            yield start, stop
            growth = SLICE_SECONDS / max(time.perf_counter() - began, SLICE_SECONDS / 16)
            start = stop
            size = math.ceil(size * growth)
        tell("games", end, games)
