"""What games are played on: a world, a network, or recorded scenes."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lexcore._utils.arrays import Quantity
from lexcore.experiments.inputs import Inputs, TrialData, is_path, stand_in
from lexcore.games.networks import Graph, links_of, read_graph
from lexcore.games.population import Population
from lexcore.games.settings import UNUSED, GameSettings
from lexcore.games.worlds import Scene, Scenes
from lexcore.io.read import as_recording, source_of
from lexcore.io.settings import ReadSettings
from lexcore.recording import Recording, Source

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

    @property
    def from_python(self) -> tuple[str, ...]:
        """The roles of the parts that no file holds."""
        parts = {"world": self.world, "graph": self.graph, "scenes": self.scenes}
        given = (n for n, part in (parts | {"population": self.start}).items() if part is not None)
        return tuple(role for role in given if all(each.role != role for each in self.inputs))


def staged(
    world: Any = None,
    graph: Any = None,
    reading: ReadSettings = ReadSettings(),
    stage: Stage = Stage(),
) -> Stage:
    """`stage` with this world and graph, or those in these files. A table's columns are scaled."""
    files: dict[str, Source | None] = {each.role: each for each in stage.inputs}
    if is_path(world) or isinstance(world, Recording) or hasattr(world, "columns"):
        from lexcore.io.tables.table import scaled_columns

        world, names = scaled_columns(table := as_recording(world, reading))
        stage, files["world"] = stage._replace(world=world, channel_names=names), table.source
    elif world is not None:
        stage, files["world"] = stage._replace(world=world), None
    if graph is not None:
        stage = stage._replace(graph=read_graph(graph) if is_path(graph) else graph)
        files["graph"] = source_of(Path(graph)) if is_path(graph) else None
    return stage._replace(inputs=tuple(f._replace(role=role) for role, f in files.items() if f))


def unused(settings: GameSettings, stage: Stage) -> Iterator[str]:
    """Notes on the settings that were changed, and have no effect here."""
    usual = GameSettings(game=settings.game)
    for reason, names in {
        f"in the {settings.game} game": UNUSED.get(settings.game, ()),
        "with a given world": ("objects", "channels") if stage.world is not None else (),
        "with a given graph": ("agents", "network") if stage.graph is not None else (),
    }.items():
        if changed := [name for name in names if getattr(settings, name) != getattr(usual, name)]:
            yield f"no effect {reason}: {', '.join(changed)}"


def trial_data(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    (world,), (graph,) = inputs["world"] or [None], inputs["graph"] or [None]
    stage, warn_once = staged(world, graph, reading), cache(logging.getLogger(__name__).warning)
    files = {each.role: each for each in stage.inputs}
    if world is not None and not is_path(world):
        content = np.asarray(stage.world).tolist(), stage.channel_names
        files["world"] = stand_in("world", content, "world")
    if graph is not None and not is_path(graph):
        files["graph"] = stand_in("graph", (len(graph), links_of(graph).tolist()), "graph")

    def prepare(settings: GameSettings) -> tuple[GameSettings, Stage]:
        for note in unused(settings, stage):
            warn_once(note)
        if files:  # They decide the numbers of objects, channels and agents.
            settings = Population(settings, world=stage.world, graph=stage.graph).settings
        return replace(settings, games=settings.length), stage

    return TrialData(prepare, tuple(files[n] for n in inputs if n in files), stage.from_python)
