"""A population of agents, and the world or the scenes that they talk about."""

import math
import numbers
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import ArrayLike

from lexcore._ext.engine import Dialogue
from lexcore._utils import progress
from lexcore._utils.arrays import Bools, Quantity
from lexcore.errors import LexcoreError
from lexcore.games import state as states
from lexcore.games.concepts import KINDS, Association, Kind, State, features_of
from lexcore.games.features import Feature, Meaning, meaning_of, spell
from lexcore.games.log import RECORD, Log
from lexcore.games.networks import Graph, links_of, named_links
from lexcore.games.settings import MAX_TREES, Game, GameSettings, Rules
from lexcore.games.trace import Story
from lexcore.games.worlds import NONE, Scene, Scenes, checked_values, random_world
from lexcore.io.output import PathLike
from lexcore.result import Condition, Result
from lexcore.settings import Trials, Value

SAMPLE = 10_000
MAX_SETS = 10_000
SLICE_SECONDS = 0.05
GROUP = "population/"

P = ParamSpec("P")
T = TypeVar("T")


def _in_turn(
    method: Callable[Concatenate["Population", P], T],
) -> Callable[Concatenate["Population", P], T]:
    """Games run without the GIL, so a second thread must wait until they are over."""

    @wraps(method)
    def locked(self: "Population", /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self._lock:
            return method(self, *args, **kwargs)

    return locked


class Population:
    """Agents that play one kind of game. The games do not depend on how they are split into calls.

    Parameters
    ----------
    settings : str or Rules
        A game's name, or settings such as `GameSettings`.
    world : array_like of shape (objects, channels), optional
        Values from 0 to 1, or NaN where an object lacks a channel. By default, a random world.
    graph : networkx.Graph, optional
        Who can talk to whom, with a node for each agent, in place of the named network.
    channel_names : sequence of str, one for each channel, optional
    seed : int or numpy.random.SeedSequence
    **changes
        Fields of `GameSettings`.

    Examples
    --------
    >>> agents = Population("guessing", agents=4, objects=10)
    >>> _ = agents.play(10_000)
    >>> agents.play(1000).measures()["communicative_success"] > 0.9
    True
    """

    def __init__(
        self,
        settings: Game | Rules = "guessing",
        *,
        world: ArrayLike | None = None,
        graph: "Graph | None" = None,
        channel_names: Sequence[str] | None = None,
        seed: int | SeedSequence = 0,
        **changes: Value,
    ) -> None:
        if not isinstance(seed, SeedSequence):
            seed = SeedSequence(Trials(seed=seed).seed)
        for_games, for_world, for_network = seed.generate_state(3, np.uint64).tolist()
        values = None if world is None else checked_values(world, "the world")
        if values is not None:
            changes["objects"], changes["channels"] = values.shape
        if graph is not None:
            changes["agents"] = len(graph)
        given: dict[str, Value] = (
            {"game": settings} if isinstance(settings, str) else settings.as_dict()
        )
        rules = GameSettings.of(given | changes)
        all_meet = graph is None and rules.network == "complete"
        peak_names = (rules.objects or 0) * rules.agents**1.5 / 3  # Roughly, if all meet.
        if not rules.game_type.sensing and all_meet and peak_names > MAX_TREES:
            raise LexcoreError(
                f"these agents would hold over {MAX_TREES:,} names at once; "
                "take fewer agents or objects, or a sparse network"
            )
        if values is None:
            values = random_world(rules.objects or 0, rules.channels, rules.missing, for_world)
        elif rules.missing or (rules.object_turnover and rules.game_type.sensing):
            raise LexcoreError("missing and object_turnover apply only to a generated world")
        names = [f"s{n}" for n in range(rules.channels)] if channel_names is None else channel_names
        if len(names) != rules.channels:
            raise LexcoreError(f"there are {len(names)} names for {rules.channels} channels")
        self.settings, self.channel_names = rules, tuple(names)
        self._lock = threading.RLock()
        links = (
            named_links(rules.network, rules.agents, for_network)
            if graph is None
            else links_of(graph)
        )
        self._become(states.newborn(self.kind, rules.agents, values, links, for_games))

    def __len__(self) -> int:
        return self.settings.agents

    def __repr__(self) -> str:
        return f"Population({len(self):,} agents after {self.games:,} {self.settings.game} games)"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_arrays, (self.settings.as_dict(), self.arrays())

    @property
    def kind(self) -> Kind:
        """The agents' kind of concept."""
        return KINDS[self.settings.game_type.concepts]

    @property
    def games(self) -> int:
        """How many have been played."""
        return self._engine.games

    @_in_turn
    def play(self, games: int, scenes: Scenes | None = None, *, stride: int | None = None) -> Log:
        """Play in the world, or on random `scenes`, each time between random agents.

        Parameters
        ----------
        games : int
        scenes : Scenes, optional
        stride : int, optional
            Games whose number is a multiple of this get a record. By default, about 10,000 do.

        Returns
        -------
        Log

        Examples
        --------
        >>> Population("language").play(100, stride=50).records["game"].tolist()
        [50, 100]
        """
        stride = max(games // SAMPLE, 1) if stride is None else stride
        if not isinstance(games + stride, numbers.Integral) or games < 0 or stride < 1:
            raise LexcoreError(f"games and stride must be counts, not {games} and {stride}")
        return self._play(games, stride, scenes, shuffled=True)

    @_in_turn
    def replay(self, scenes: Scenes) -> Log:
        """Play each scene once, in order, between the agents that it names.

        Parameters
        ----------
        scenes : Scenes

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
        return self._play(len(scenes), 1, scenes, shuffled=False)

    @_in_turn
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
            meant=meaning_of(told.get("meant", ())),
            words=tuple(map(spell, told["words"])),
            expected=meaning_of(told.get("expected", ())),
            uncovered=meaning_of(told.get("uncovered", ())),
            invented=None if told["invented"] == NONE else spell(told["invented"]),
            channel_names=self.channel_names,
        )

    def census(self) -> dict[str, float]:
        """Measures of what the agents know now: their words, and their concepts.

        Returns
        -------
        dict of str to float

        Examples
        --------
        >>> list(Population("guessing").census())
        ['words', 'meanings_per_word', 'features', 'tree_agreement']
        """
        state = self.state()
        words = states.word_census(self.kind, state) if self.settings.game_type.talking else {}
        return words | self.kind.census(state)

    def features(self, agent: int) -> dict[Feature, int]:
        """Each feature in the trees of one `agent`, parents first, with how often it was used.

        Examples
        --------
        >>> agents = Population("discrimination", agents=1, context=2, world=[[0.2], [0.9]])
        >>> _ = agents.play(1)
        >>> [(feature.low, feature.high) for feature in agents.features(0)]
        [(0.0, 0.5), (0.5, 1.0)]
        """
        return features_of(self.state(), self._agent(agent))

    def lexicon(self, agent: int | None = None) -> list[Association]:
        """The associations of one `agent`, or of all.

        Returns
        -------
        list of Association
            Each has a word, a meaning, a score from 0 to 1, and its uses and successes.

        Examples
        --------
        >>> agents = Population("naming")
        >>> _ = agents.play(1000)
        >>> len(agents.lexicon(0)), len({each.word for each in agents.lexicon()})
        (1, 1)
        """
        return self.kind.lexicon(self.state(), agent and self._agent(agent))

    @_in_turn
    def distinctive_sets(
        self, agent: int, percept: ArrayLike, topic: int, most: int = 100
    ) -> list[Meaning]:
        """An agent's smallest distinctive sets, best first. Nothing is learned.

        Parameters
        ----------
        agent : int
        percept : array_like of shape (objects, channels)
        topic : int
            A row of `percept`.
        most : int
            The most sets to return.

        Returns
        -------
        list of tuple of Feature

        Examples
        --------
        >>> agents = Population("discrimination", agents=1, context=2, world=[[0.2], [0.9]])
        >>> _ = agents.play(1)
        >>> agents.distinctive_sets(0, [[0.1], [0.6]], topic=1)
        [(Feature(channel=0, depth=1, place=1),)]
        """
        scenes = Scenes.of([Scene(percept, topic)])
        trees = self._sensing(scenes).concepts
        if not 1 <= most <= MAX_SETS:
            raise LexcoreError(f"most must be between 1 and {MAX_SETS:,}, not {most}")
        sets = trees.distinctive_sets(self._agent(agent), scenes.values.tolist(), topic, most)
        return [meaning_of(codes) for codes in sets]

    @_in_turn
    def change_agents(
        self, add: int = 0, remove: Iterable[int] = (), graph: "Graph | None" = None
    ) -> None:
        """Add and remove agents. Those who stay close ranks, and newborns follow.

        Parameters
        ----------
        add : int
            How many newborns.
        remove : iterable of int
            The agents that leave.
        graph : networkx.Graph, optional
            The network from now on. Newborns on a network need one.

        Examples
        --------
        >>> agents = Population(agents=4)
        >>> agents.change_agents(add=2, remove=[0])
        >>> len(agents)
        5
        """
        kept = _kept(np.arange(len(self)), remove, "agent")
        state = dict(states.with_agents(self.kind, self.state(), kept, add))
        if add < 0:
            raise LexcoreError(f"cannot add {add} agents; name those to remove")
        if graph is not None:
            if len(graph) != kept.sum() + add:
                raise LexcoreError(
                    f"the graph has {len(graph)} nodes for {kept.sum() + add} agents"
                )
            state["links"] = links_of(graph)
        elif len(self._given["links"]) and (add or not len(state["links"])):
            raise LexcoreError(
                "these agents live on a network: give a graph for the new population"
            )
        self._become(state)

    @_in_turn
    def change_objects(self, add: ArrayLike = (), remove: Iterable[int] = ()) -> None:
        """Add objects to the world, and remove others.

        Parameters
        ----------
        add : array_like of shape (new objects, channels)
        remove : iterable of int
            The objects' numbers, which are not reused.

        Examples
        --------
        >>> agents = Population(objects=3, channels=2)
        >>> agents.change_objects(add=[[0.2, 0.9]], remove=[0])
        >>> agents.state()["referents"].tolist()
        [1, 2, 3]
        """
        state = self.state()
        added = checked_values(add, "the new objects", self.settings.channels)
        self._become(states.with_objects(state, _kept(state["referents"], remove, "object"), added))

    def arrays(self) -> dict[str, Quantity]:
        """All that `from_arrays` needs beside the settings."""
        arrays = {GROUP + name: Quantity(values, "1") for name, values in self.state().items()}
        return arrays | {"channel_names": Quantity(np.array(self.channel_names, object), "text")}

    @classmethod
    def from_arrays(
        cls, settings: Mapping[str, Value], arrays: Mapping[str, Quantity]
    ) -> "Population":
        """The population in a Condition's `settings` and `arrays`, ready to go on.

        Examples
        --------
        >>> agents = Population("naming", agents=3)
        >>> Population.from_arrays(agents.settings.as_dict(), agents.arrays())
        Population(3 agents after 0 naming games)
        """
        state = {n.removeprefix(GROUP): a.values for n, a in arrays.items() if n.startswith(GROUP)}
        if not state:
            raise LexcoreError("this run holds no population of Steels' games")
        population = cls.__new__(cls)
        population.settings, population._lock = GameSettings.among(settings), threading.RLock()
        try:
            population.channel_names = tuple(map(str, arrays["channel_names"].values))
            states.check(population.kind, state)
            population._become(state)
        except (KeyError, IndexError, ValueError, TypeError, OverflowError) as error:
            raise LexcoreError(f"the stored population is damaged: {error}") from error
        return population

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write an HDF5 file for `load`. One that exists is replaced only with `force`."""
        from lexcore.io.hdf5.results import save_result

        measures = {name: np.array([value], float) for name, value in self.census().items()}
        condition = Condition(self.settings.as_dict(), measures, self.arrays())
        save_result(Result(experiment="play", conditions=(condition,), seed=0), path, force)

    @classmethod
    def load(cls, path: PathLike) -> "Population":
        """From `save`, or a stored run's first trial. It goes on as an unbroken run would."""
        from lexcore.io.hdf5.results import load_result

        condition = load_result(path).conditions[0]
        return cls.from_arrays(condition.settings, condition.arrays)

    @_in_turn
    def state(self) -> State:
        """A snapshot as plain tables, which `lexcore.games.state` describes."""
        return self._given | self._engine.state()

    def _become(self, state: State) -> None:
        objects, channels = state["world"].shape
        if not objects:
            raise LexcoreError("the world needs at least one object")
        sizes = {"agents": state["counters"][0], "objects": objects, "channels": channels}
        if any(getattr(self.settings, name) != size for name, size in sizes.items()):
            self.settings = replace(self.settings, **sizes)
        self._engine = self.kind.engine(self.settings, state)
        self._given = {"links": state["links"], "world": state["world"]}

    def _play(
        self, games: int, stride: int, scenes: Scenes | None, shuffled: bool, telling: bool = False
    ) -> Log:
        self._check(scenes, shuffled)
        self._engine.take_log()  # An interrupted call leaves its games behind.
        if isinstance(self._engine, Dialogue):
            self._engine.stage(scenes, shuffled, telling)
        for start, stop in [(0, 1)] if telling else _slices(games):
            self._engine.play(stop - start, stride)
        outcomes, bounded, records = self._engine.take_log()
        return Log(self.settings.game, outcomes, bounded, records.view(RECORD).ravel())

    def _check(self, scenes: Scenes | None, shuffled: bool) -> None:
        """The compiled games trust that the world, or the scenes, fit these agents."""
        rules = self.settings
        if scenes is None:
            if rules.game_type.sensing and rules.context > (rules.objects or 0):
                raise LexcoreError(
                    f"a context of {rules.context} is larger than the world of {rules.objects}"
                )
            return
        self._sensing(scenes)
        if not shuffled:
            speakers, hearers = scenes.sides[:, :, 3].T
            self._agent(max(speakers.max(), hearers.max(), 0))
            unpaired = np.where(
                speakers == NONE, hearers != NONE, (hearers == NONE) | (hearers == speakers)
            )
            if rules.game_type.talking and unpaired.any():
                raise LexcoreError("a scene must name two different agents, or none")

    def _sensing(self, scenes: Scenes) -> Dialogue:
        if not isinstance(self._engine, Dialogue):
            raise LexcoreError(f"the {self.settings.game} game has no percepts")
        if (channels := scenes.values.shape[1]) != self.settings.channels:
            raise LexcoreError(
                f"a percept has {channels} channels, and these agents have {self.settings.channels}"
            )
        return self._engine

    def _agent(self, agent: int) -> int:
        if not 0 <= agent < len(self):
            raise LexcoreError(f"there is no agent {agent}: they are numbered 0 to {len(self) - 1}")
        return agent


def _slices(games: int) -> Iterator[tuple[int, int]]:
    """(start, stop), paced by the clock, since a game costs more as the agents know more."""
    start, size = 0, 1
    while start < games:
        progress.report("games", start, games)
        began, stop = time.perf_counter(), min(start + size, games)
        yield start, stop
        growth = SLICE_SECONDS / max(time.perf_counter() - began, SLICE_SECONDS / 4)
        start, size = stop, math.ceil(size * growth)
    progress.report("games", games, games)


def _kept(present: ArrayLike, remove: Iterable[int], what: str) -> Bools:
    leaving = np.array(list(remove))
    if len(strangers := np.setdiff1d(leaving, present)):
        raise LexcoreError(f"there is no {what} {strangers[0]}")
    return ~np.isin(present, leaving)
