"""What games are played on: a world, a network, or recorded scenes.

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
from lexcore.experiments.inputs import Inputs, TrialData, is_path, stand_in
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
        """A population on this stage that has played no game yet."""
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
        }
        given = (n for n, part in (parts | {"population": self.start}).items() if part is not None)
        return tuple(role for role in given if all(each.role != role for each in self.inputs))


def staged(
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
    """
    files: dict[str, Source | None] = {each.role: each for each in stage.inputs}
    worlds = {role: each for role, each in (("world", world), ("later", later)) if each is not None}
    if tables := read_tables(world, later, reading):
        stage = stage._replace(**ScaledWorld.of(tables)._asdict())
        files |= {role: table.source for role, table in zip(worlds, tables, strict=True)}
    else:
        stage, files = stage._replace(**worlds), files | dict.fromkeys(worlds)
    if graph is not None:
        stage = stage._replace(graph=read_graph(graph) if is_path(graph) else graph)
        files["graph"] = source_of(Path(graph)) if is_path(graph) else None
    return stage._replace(inputs=tuple(f._replace(role=role) for role, f in files.items() if f))


def expected(settings: GameSettings, stage: Stage) -> GameSettings:
    """The settings with the run's length, and the sizes that the stage's parts decide."""
    if stage.scenes is not None and stage.start is None:
        settings = replace(settings, channels=stage.scenes.values.shape[1])
    if stage.world is not None or stage.graph is not None:
        settings = stage.newborns(settings).settings
    return with_length(settings)


def unused(settings: GameSettings, stage: Stage) -> Iterator[str]:
    """Notes on the settings that were changed, and have no effect here."""
    yield from _unreached(settings, stage)
    usual = GameSettings(game=settings.game)
    coins = settings.concepts == "prototypes" and not settings.shared_forms
    of_kind = [name for name in settings.concept_type.unused if not (coins and name == "invention")]
    for reason, names in {
        f"in the {settings.game} game": settings.game_type.unused,
        f"with {settings.concepts}": of_kind,
        "with one object": ("topic",) if settings.objects == 1 and stage.world is None else (),
        "outside the naming game": ("stop_early",) if settings.game_type.sensing else (),
        "without noise": () if settings.noise else ("noise_spread",),
        "without fail_at": () if settings.fail_at else ("fail_agents", "fail_channels"),
        "with a given world": ("objects", "channels") if stage.world is not None else (),
        "with a given graph": ("agents", "network") if stage.graph is not None else (),
        **contact.idle_settings(settings, stage.graph, stage.start is not None),
    }.items():
        if changed := [name for name in names if getattr(settings, name) != getattr(usual, name)]:
            yield f"no effect {reason}: {', '.join(changed)}"


def _unreached(settings: GameSettings, stage: Stage) -> Iterator[str]:
    """Notes on the events, such as failing sensors, that are set for after the run's end.

    That is no mistake, since a resumed run may meet them.
    """
    if events := settings.events:
        first = 0
        if stage.start:
            _, first, *_ = stage.start["population/counters"].values.tolist()
        sized = expected(settings, stage)
        end = first + sized.length
        if sized.generations:  # Stored agents are the first of them, and have played their games.
            end = first + sized.generation_length if stage.start else end
            end += (sized.generations - 1) * sized.generation_length
        for event, game in events.items():
            # The last tests on objects held out come after the last game.
            if game > end or (game == end and not settings.holdout):
                yield f"the run ends at game {end:,}, before {event} (after game {game:,})"


def trial_data(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    """What a sweep's trials are given: the stage made of its world, later world and graph.

    Parts that come from Python get a stand-in for a file's checksum. `seed` is not needed here.
    """
    (world,), (graph,) = inputs["world"] or [None], inputs["graph"] or [None]
    (later,) = inputs.get("later") or [None]
    stage = staged(world, graph, reading, later=later)
    files = {each.role: each for each in stage.inputs}
    for role, given in (("world", world), ("later", later)):
        if given is not None and not is_path(given):
            content = np.asarray(getattr(stage, role)).tolist(), stage.channel_names
            files[role] = stand_in(role, content, role)
    if graph is not None and not is_path(graph):
        files["graph"] = stand_in("graph", (len(graph), links_of(graph).tolist()), "graph")

    sources = tuple(files[n] for n in inputs if n in files)
    return on_stage(stage)._replace(sources=sources, from_python=stage.from_python)


def on_stage(stage: Stage) -> TrialData:
    """What the trials of a run on this stage are given.

    Each condition gets the stage, and its settings with the sizes and the length of its run.
    """
    warn_once = cache(logging.getLogger(__name__).warning)

    def prepare(settings: GameSettings) -> tuple[GameSettings, Stage]:
        """Warn of idle settings, compile any own rules, and fill in the sizes and the length."""
        for note in unused(settings, stage):
            warn_once(note)
        own_rules(settings)  # Any mistake shows before the first trial, and forks inherit the code.
        return expected(settings, stage), stage

    return TrialData(prepare, finish=lambda condition, _: with_settled_ends(condition))
