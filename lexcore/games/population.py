"""A population of agents: what they know, who and what comes and goes, and how they are stored.

An `agent` is a number from 0. A channel is one thing that agents sense of an object, with values
from 0 to 1, and a `Feature` is a range of those values. A `Quantity` is an array of `values` with
its `unit`, and a `Result` is a run as it is stored and reported.

A state is the population as a dict of named arrays. An association ties a word to one meaning,
which is a sense of that word.
"""

import threading
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexcore._utils.arrays import Bools, Quantity
from lexcore.errors import LexcoreError
from lexcore.games import groups, protocol
from lexcore.games import state as states
from lexcore.games.base import with_lock
from lexcore.games.community import Community
from lexcore.games.concepts.dictionary import Definition, dictionary_of
from lexcore.games.concepts.kind import AGENT, Association
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.concepts.trees import features_of
from lexcore.games.features import Feature, Meaning, meaning_of
from lexcore.games.networks import Graph, links_of
from lexcore.games.settings import GameSettings
from lexcore.games.tables.world import columns_of, read_tables
from lexcore.games.worlds import Scene, Scenes, checked_values
from lexcore.io.output import PathLike
from lexcore.result import Condition, Result
from lexcore.settings import Option, Value, with_functions

if TYPE_CHECKING:
    import pandas as pd

MAX_SETS = 10_000  # That `distinctive_sets` returns.
GROUP = "population/"  # The start of the names of a state's arrays in a stored run.
MAX_DICTIONARY_GROUPS = 20


class GroupDefinition(NamedTuple):
    """A `Definition` that holds in one group."""

    word: str
    meaning: str
    agents: int
    uses: int
    group: int


class Population(Community):
    """Agents that play one kind of game. The games do not depend on how they are split into calls.

    Parameters
    ----------
    settings : str or Rules
        A game's name, or settings such as `GameSettings`.
    world : DataFrame, path or array_like of shape (objects, channels), optional
        A table is scaled, and names the channels. An array has values from 0 to 1. NaN is a channel
        that an object lacks. By default, a random world.
    later : as `world`, optional
        The world from game `change_at` on.
    graph : networkx.Graph, optional
        Who can talk to whom, with a node for each agent, in place of the named network. If it is
        in several pieces, they are the groups. Otherwise each group lives on a copy of it.
    channel_names : sequence of str, one for each channel, optional
    scaling : Scaling, optional
        From a table's own units to those of the world. A table brings its own.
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

    def __repr__(self) -> str:
        return f"Population({len(self):,} agents after {self.games:,} {self.settings.game} games)"

    def __reduce__(self) -> tuple[Any, ...]:
        """Let pickle and `copy` rebuild the population from its settings and its arrays."""
        return self.from_arrays, (self.settings.as_dict(), self.arrays())

    @with_lock
    def census(self) -> dict[str, float]:
        """Return measures of what the agents know now, such as their number of distinct words.

        Returns
        -------
        dict of str to float

        Examples
        --------
        >>> list(Population("guessing").census())
        ['words', 'meanings_per_word', 'features', 'tree_agreement']
        """
        state = self._engine_inputs | self._engine.outline()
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
        return features_of(self.state(), self._checked_agent(agent))

    def lexicon(self, agent: int | None = None) -> list[Association]:
        """Return the word-meaning associations of one `agent` or, given None, of all agents.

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
        if agent is not None:
            self._checked_agent(agent)
        return self.kind.lexicon(self.state(), agent)

    def to_dataframe(self) -> "pd.DataFrame":
        """All lexicons, with a row for each channel of each sense of each agent's words.

        Returns
        -------
        DataFrame
            `agent`, `word`, `sense`, `score`, `uses`, `successes`, `meaning`, `channel` and `unit`.
            In that unit, a feature has `low` and `high`, and a continuous concept a `value`, with
            a `weight`. The naming game has only `agent`, `word`, `object` and `score`. Where
            there are groups, each agent's `group` is added.

        Examples
        --------
        >>> agents = Population("naming", agents=3)
        >>> _ = agents.play(1000)
        >>> agents.to_dataframe()["agent"].tolist()
        [0, 1, 2]
        """
        from lexcore.games.tables.frames import lexicon_frame

        state = self.state()
        agents = state[self.kind.word_table][:, AGENT].tolist()
        frame = lexicon_frame(self.settings, agents, self.kind.lexicon(state, None), self._legend())
        if self.settings.groups > 1:
            frame.insert(1, "group", self.group_numbers[frame["agent"].to_numpy(int)])
        return frame

    def dictionary(self) -> list[Definition | GroupDefinition]:
        """The population's words, best shared first, in the table's own names and units.

        Returns
        -------
        list of Definition
            Each has a word, its meaning as text, the agents that have it among the first hundred,
            and their uses. Groups each have their own language, so there each also has its
            `group`. The first 20 groups take turns, each with its next best word.

        Examples
        --------
        >>> agents = Population(concepts="prototypes", agents=2, context=2, world=[[0.1], [0.9]])
        >>> _ = agents.play(1000)
        >>> sorted({each.meaning for each in agents.dictionary()})
        ['high s0', 'low s0']
        """
        if self.settings.groups == 1:
            return list(dictionary_of(self))
        ranked = [
            (rank, GroupDefinition(*definition, group))
            for group in range(min(self.settings.groups, MAX_DICTIONARY_GROUPS))
            for rank, definition in enumerate(dictionary_of(self.group(group)))
        ]
        return [definition for _, definition in sorted(ranked, key=lambda pair: pair[0])]

    @with_lock
    def distinctive_sets(
        self, agent: int, percept: ArrayLike, topic: int, most: int = 100
    ) -> list[Meaning]:
        """An agent's smallest distinctive sets, best first. Nothing is learned.

        A distinctive set is a set of features that the topic has, and no other object has all of.

        Parameters
        ----------
        agent : int
            Its number, from 0.
        percept : array_like of shape (objects, channels)
            What it senses, from 0 to 1.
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
        trees = self._sensing_engine(scenes).concepts
        if self.settings.concept_type.continuous:
            raise LexcoreError(f"{self.settings.concepts} concepts have no distinctive sets")
        if not 1 <= most <= MAX_SETS:
            raise LexcoreError(f"most must be between 1 and {MAX_SETS:,}, not {most}")
        sets = trees.distinctive_sets(
            self._checked_agent(agent), scenes.values.tolist(), topic, most
        )
        return [meaning_of(codes) for codes in sets]

    @with_lock
    def change_agents(
        self, add: int = 0, remove: Iterable[int] = (), graph: "Graph | None" = None
    ) -> None:
        """Add and remove agents. Those who stay are renumbered in order, and newborns follow.

        Parameters
        ----------
        add : int
            How many newborns.
        remove : iterable of int
            The agents that leave.
        graph : networkx.Graph, optional
            The network from now on, whose pieces are the groups. Newborns on a network need one.
            Without a network, each newborn joins the group that is then the smallest.

        Examples
        --------
        >>> agents = Population(agents=4)
        >>> agents.change_agents(add=2, remove=[0])
        >>> len(agents)
        5
        """
        kept = _kept_flags(np.arange(len(self)), remove, "agent")
        if add < 0:
            raise LexcoreError(f"cannot add {add} agents; name those to remove")
        state = dict(self.state())
        seed = int(state["random"][0]) + len(self)
        sensors = protocol.sensors_of(self.settings, add, seed, self.scaling)
        state = dict(states.with_agents(self.kind, state, kept, add, sensors))
        if graph is not None:
            if len(graph) != kept.sum() + add:
                raise LexcoreError(
                    f"the graph has {len(graph)} nodes for {kept.sum() + add} agents"
                )
            state["links"] = links_of(graph)
            state["groups"] = groups.pieces_of(graph, self.settings)
        elif len(self._engine_inputs["links"]) and (add or not len(state["links"])):
            raise LexcoreError(
                "these agents live on a network: give a graph for the new population"
            )
        self._rebuild_engine(state)

    @with_lock
    def change_objects(self, add: ArrayLike = (), remove: Iterable[int] = ()) -> None:
        """Add objects to the world, and remove others.

        Parameters
        ----------
        add : array_like of shape (new objects, channels)
            From 0 to 1 or, as a DataFrame, with the columns and units of the world's table.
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
        tables = read_tables(add, None)
        if tables:
            add = columns_of(tables, self.channel_names, self.scaling)
            if np.isnan(add).all():
                raise LexcoreError("the new objects have none of the world's columns")
            add = self.scaling.apply(add) if self.scaling else add
        added = checked_values(add, "the new objects", self.settings.channels)
        self._rebuild_engine(
            states.with_objects(state, _kept_flags(state["referents"], remove, "object"), added)
        )

    def arrays(self) -> dict[str, Quantity]:
        """Return the state, the scaling and the channels' names as named arrays, for storage.

        With the settings, they are all that `from_arrays` needs.
        """
        arrays = {GROUP + name: Quantity(values, "1") for name, values in self.state().items()}
        arrays |= self.scaling.arrays() if self.scaling else {}
        return arrays | {"channel_names": Quantity(np.array(self.channel_names, object), "text")}

    @classmethod
    def from_arrays(
        cls, settings: Mapping[str, Value], arrays: Mapping[str, Quantity]
    ) -> "Population":
        """Rebuild a population from stored `settings` and `arrays`, ready to play on.

        `settings` are the fields of `GameSettings` by name, and `arrays` are as the method `arrays`
        returns them. A run's `Condition` holds both. Damaged arrays raise a `LexcoreError`.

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
        population._settings = GameSettings.among(settings)
        population._lock = threading.RLock()
        try:
            population.channel_names = tuple(map(str, arrays["channel_names"].values))
            population.scaling = Scaling.among(arrays, len(population.channel_names))
            state = {**states.no_protocol(len(population.channel_names)), **state}  # For format 1.
            states.check(population.kind, state)
            population._rebuild_engine(state)
        except (KeyError, IndexError, ValueError, TypeError, OverflowError) as error:
            raise LexcoreError(f"the stored population is damaged: {error}") from error
        return population

    def to_result(self) -> Result:
        """Return a `Result` with the agents, their census, and their last `play` or `test`."""
        log = self._latest_log
        found = (log.measures() if log else {}) | self.census()
        if self.settings.groups > 1:
            found |= self.compare_groups()
        measures = {name: np.array([value], float) for name, value in found.items()}
        basis = f" Success is that of their last call, of {len(log):,} games." if log else ""
        if self.settings.groups > 1:
            basis += f" They are in {self.settings.groups:,} groups, each with its own dictionary."
        return Result(
            experiment="play",
            conditions=(Condition(self.settings.as_dict(), measures, self.arrays()),),
            seed=0,
            from_python=("population",),
            verdict=(f"These {len(self):,} agents have played {self.games:,} games.{basis}",),
        )

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write an HDF5 file at `path`, for `load`. Only `force` replaces one that exists."""
        from lexcore.io.hdf5.results import save_result

        save_result(self.to_result(), path, force)

    @classmethod
    def load(cls, path: PathLike | Result, **changes: Option) -> "Population":
        """Load the agents that `save` wrote, or those of a run's first trial.

        `path` is an HDF5 file or a `Result`. The agents go on as they would have in an unbroken
        run. `changes` are new settings. A file holds no code, so give your own rules here again.
        """
        from lexcore.io.hdf5.results import load_result

        condition = (path if isinstance(path, Result) else load_result(path)).conditions[0]
        population = cls.from_arrays(condition.settings, condition.arrays)
        if changes:
            typed = with_functions(GameSettings, changes)
            population.settings = GameSettings.of(population.settings.as_dict() | typed)
        return population


def _kept_flags(present: ArrayLike, remove: Iterable[int], what: str) -> Bools:
    """Return a flag for each number in `present`, which is False for those to `remove`.

    The numbers are those of agents or of objects, and `what` is "agent" or "object" for the error
    that refuses a number that is not present.
    """
    leaving = np.array(list(remove))
    absent = np.setdiff1d(leaving, present)
    if len(absent):
        raise LexcoreError(f"there is no {what} {absent[0]}")
    return ~np.isin(present, leaving)
