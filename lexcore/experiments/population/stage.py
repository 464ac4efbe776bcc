"""What games are played on: a world, a network, or recorded scenes. Together they are a `Stage`.

A world is a table of objects, with a value on each sensory channel, and a `later` world replaces it
in mid-run. A `graph` says which agents may meet. `reading` has the options that say how a file is
read, such as its columns or its scan topic. A sweep's `inputs` has a list of paths, or of objects
made in Python, under the name of each role: "world", "later" and "graph". A `TrialData` has the
step that prepares each choice of settings for its trials, and the step that finishes their results.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Quantity
from lexcore.experiments.inputs import Inputs, TrialData, is_path, source_without_file
from lexcore.experiments.population import contact
from lexcore.experiments.population.settling import with_length, with_settled_ends
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.networks import Graph, links_of, read_graph
from lexcore.games.own.rules import own_rules
from lexcore.games.population import Population
from lexcore.games.settings import GameSettings
from lexcore.games.tables.world import ScaledWorld, read_tables
from lexcore.games.worlds import Scene, Scenes
from lexcore.io.read import source_of
from lexcore.io.settings import ReadSettings
from lexcore.recording import Source

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Stage(NamedTuple):
    """What a run of games needs beside its settings. All is optional.

    Parameters
    ----------
    world : array_like, shape (objects, channels)
        Values from 0 to 1, or NaN where an object lacks a channel.
    channel_names : sequence of str, one for each channel
    graph : networkx graph
        A node for each agent, who plays only with its neighbours.
    scenes : Scenes
        Recorded percepts, which take the place of a world.
    start : mapping of str to Quantity
        The arrays of a population to go on with.
    trace : sequence of int
        The games to tell. By default, a few from start to end.
    inputs : tuple of Source
        The files that the world and the graph were read from.
    script : sequence of Scene
        One scene for each game, in order, where they are not to be drawn from `scenes`.
    later : array_like, shape (later objects, channels)
        The world from game `change_at` on.
    scaling : Scaling
        From a table's own units to the world's values.

    Examples
    --------
    >>> import lexcore
    >>> fruit = lexcore.Stage([[0.1, 0.9], [0.5, 0.2], [0.9, 0.6]], ["size", "sweetness"])
    >>> run = lexcore.play("guessing", stage=fruit, context=2, games=100)
    >>> run.conditions[0].settings["objects"], run.from_python
    (3, ('world',))
    """

    world: "ArrayLike | None" = None
    channel_names: Sequence[str] | None = None
    graph: "Graph | None" = None
    scenes: Scenes | None = None
    start: Mapping[str, Quantity] | None = None
    trace: Sequence[int] = ()
    inputs: tuple[Source, ...] = ()
    script: Sequence[Scene] = ()
    later: "ArrayLike | None" = None
    scaling: Scaling | None = None

    def newborns(self, settings: GameSettings, seed: int | SeedSequence = 0) -> Population:
        """Return a new population, which knows no words, with this stage's world and network.

        `settings` are the rules of its games, and `seed` decides all that is random in them.
        """
        return Population(
            settings,
            world=self.world,
            later=self.later,
            graph=self.graph,
            channel_names=self.channel_names,
            scaling=self.scaling,
            seed=seed,
        )

    @property
    def from_python(self) -> tuple[str, ...]:
        """The names of the parts, such as "world", that were given in Python and not as files."""
        parts = {
            "world": self.world,
            "later": self.later,
            "graph": self.graph,
            "scenes": self.scenes,
            "population": self.start,
        }
        given = [role for role, part in parts.items() if part is not None]
        from_files = {each.role for each in self.inputs}
        return tuple(role for role in given if role not in from_files)


def read_stage(
    world: Any = None,
    graph: Any = None,
    reading: ReadSettings = ReadSettings(),
    stage: Stage = Stage(),
    later: Any = None,
) -> Stage:
    """Return `stage` with the given `world`, `later` world and `graph` in place of its own.

    Each may be a path, which is read, or an object made in Python; None leaves that part as it is.
    Tables are scaled to values from 0 to 1, and arrays are taken as they are. The files that were
    read are noted in the stage's `inputs`.

    `reading` says how the tables' files are read.
    """
    files: dict[str, Source | None] = {each.role: each for each in stage.inputs}
    worlds = {role: each for role, each in (("world", world), ("later", later)) if each is not None}
    tables = read_tables(world, later, reading)
    if tables:
        stage = stage._replace(**ScaledWorld.of(tables)._asdict())
        files |= {role: table.source for role, table in zip(worlds, tables, strict=True)}
    else:
        stage = stage._replace(**worlds)
        files |= dict.fromkeys(worlds)
    if graph is not None:
        stage = stage._replace(graph=read_graph(graph) if is_path(graph) else graph)
        files["graph"] = source_of(Path(graph)) if is_path(graph) else None
    return stage._replace(inputs=tuple(f._replace(role=role) for role, f in files.items() if f))


def with_actual_sizes(settings: GameSettings, stage: Stage) -> GameSettings:
    """Return `settings` with the number of games filled in, and the sizes that `stage` decides.

    A given world decides the numbers of objects and channels, a graph the number of agents, and
    recorded scenes the number of channels.
    """
    if stage.scenes is not None and stage.start is None:
        settings = replace(settings, channels=stage.scenes.values.shape[1])
    if stage.world is not None or stage.graph is not None:
        settings = stage.newborns(settings).settings
    return with_length(settings)


def _notes_on_unused_settings(settings: GameSettings, stage: Stage) -> Iterator[str]:
    """Yield a warning for each reason why some changed `settings` will have no effect.

    An example is "no effect with a given world: objects". A setting counts as changed if it is not
    the game's default. `stage` has any given world, graph and stored agents. Warnings of events
    that the run will not reach come first.
    """
    yield from _notes_on_unreached_events(settings, stage)
    unused_by_concepts = list(settings.concept_type.unused)
    invents_forms = settings.concepts == "prototypes" and not settings.shared_forms
    if invents_forms:
        unused_by_concepts.remove("invention")

    unused: dict[str, Sequence[str]] = {
        f"in the {settings.game} game": settings.game_type.unused,
        f"with {settings.concepts}": unused_by_concepts,
    }
    if settings.objects == 1 and stage.world is None:
        unused["with one object"] = ("topic",)
    if settings.game_type.sensing:
        unused["outside the naming game"] = ("stop_early",)
    if not settings.noise:
        unused["without noise"] = ("noise_spread",)
    if not settings.fail_at:
        unused["without fail_at"] = ("fail_agents", "fail_channels")
    if stage.world is not None:
        unused["with a given world"] = ("objects", "channels")
    if stage.graph is not None:
        unused["with a given graph"] = ("agents", "network")
    unused |= contact.settings_without_effect(settings, stage.graph, stage.start is not None)

    defaults = GameSettings(game=settings.game)
    for reason, names in unused.items():
        changed = [name for name in names if getattr(settings, name) != getattr(defaults, name)]
        if changed:
            yield f"no effect {reason}: {', '.join(changed)}"


def _notes_on_unreached_events(settings: GameSettings, stage: Stage) -> Iterator[str]:
    """Yield a warning for each event that `settings` schedule for after the run's last game.

    The events are that sensors fail, the world changes, or groups meet. It is no error, since a
    resumed run may reach them. If `stage` has stored agents, their earlier games count too.
    """
    if not settings.events:
        return
    already_played = 0
    if stage.start:
        _, already_played, *_ = stage.start["population/counters"].values.tolist()
    sized = with_actual_sizes(settings, stage)
    end = already_played + sized.length
    if sized.generations:
        if stage.start:  # Stored agents have played their games, so every generation is a new one.
            end = already_played + sized.generation_length
        end += (sized.generations - 1) * sized.generation_length
    for event, game in settings.events.items():
        # The last tests on objects held out come after the last game.
        if game > end or (game == end and not settings.holdout):
            yield f"the run ends at game {end:,}, before {event} (after game {game:,})"


def trial_data(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    """Read a sweep's world, later world and graph, and return what its trials are given.

    `inputs` has at most one of each, and `reading` says how the tables are read. Parts that were
    made in Python get a checksum of their content in place of a file's. `seed` is not needed here.
    """
    (world,) = inputs["world"] or [None]
    (graph,) = inputs["graph"] or [None]
    (later,) = inputs.get("later") or [None]
    stage = read_stage(world, graph, reading, later=later)
    files = {each.role: each for each in stage.inputs}
    for role, given in (("world", world), ("later", later)):
        if given is not None and not is_path(given):
            content = np.asarray(getattr(stage, role)).tolist(), stage.channel_names
            files[role] = source_without_file(role, content, role)
    if graph is not None and not is_path(graph):
        files["graph"] = source_without_file(
            "graph", (len(graph), links_of(graph).tolist()), "graph"
        )

    sources = tuple(files[n] for n in inputs if n in files)
    return trial_data_of(stage)._replace(sources=sources, from_python=stage.from_python)


def trial_data_of(stage: Stage) -> TrialData:
    """Return a `TrialData` that hands `stage` to the trials of every choice of settings.

    Before the trials, it completes the settings: see `prepare`. After them, it extends the curves
    of trials that stopped early to the length of the longest.
    """
    warn_once = cache(logging.getLogger(__name__).warning)

    def prepare(settings: GameSettings) -> tuple[GameSettings, Stage]:
        """Return `settings` with their real sizes and length filled in, and the trials' stage.

        It also compiles any rules of the user's own, and warns of settings that have no effect.
        """
        for note in _notes_on_unused_settings(settings, stage):
            warn_once(note)
        own_rules(settings)  # Any mistake shows before the first trial, and forks inherit the code.
        return with_actual_sizes(settings, stage), stage

    return TrialData(prepare, finish=lambda condition, _: with_settled_ends(condition))
