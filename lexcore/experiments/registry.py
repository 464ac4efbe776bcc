"""The experiments that a plan can name, and how each gets the data for its trials."""

import hashlib
import logging
import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.random import SeedSequence

from lexcore.errors import LexcoreError
from lexcore.experiments.papers import abstract_meanings, fleischer_shapiro
from lexcore.experiments.places import learn, routes
from lexcore.experiments.places.dataset import ViewSet, view_set
from lexcore.experiments.places.settings import LearnSettings, MeaningSettings
from lexcore.experiments.places.training import complete
from lexcore.experiments.population import play
from lexcore.games.networks import links_of
from lexcore.games.population import Population
from lexcore.games.settings import Game, GameSettings
from lexcore.io.read import Input, as_recording, source_of
from lexcore.io.settings import ReadSettings
from lexcore.perception.views.settings import ViewSettings
from lexcore.recording import Recording, Source
from lexcore.result import Trial
from lexcore.settings import Settings, Value
from lexcore.sim.simulation import simulate

log = logging.getLogger(__name__)

MAX_VIEW_BYTES = 2 * 10**9


class Inputs(NamedTuple):
    """What a plan gives beside its settings: paths or, in Python, the things themselves."""

    recordings: Sequence[Input] = ()
    world: Any = None
    graph: Any = None
    reading: ReadSettings = ReadSettings()

    def paths(self) -> list[Path]:
        given: list[Any] = [*self.recordings, self.world, self.graph]
        return [Path(each) for each in given if _is_path(each)]


class TrialData(NamedTuple):
    prepare: Callable[[Any], tuple[Settings, Any]]
    """From a condition's settings to those that it really runs with, and its trials' data."""
    sources: tuple[Source, ...] = ()


@dataclass(frozen=True)
class Experiment:
    settings: type[Settings]
    trial: Callable[[Any, Any, SeedSequence, bool], Trial]
    supply: Callable[[Inputs, int], TrialData]
    trials: int
    takes: tuple[str, ...] = ()
    """The keys of a plan that name its files."""
    defaults: Mapping[str, Value] = field(default_factory=dict)


def _nothing(inputs: Inputs, seed: int) -> TrialData:
    return TrialData(lambda settings: (settings, None))


def _pooled(inputs: Inputs, seed: int) -> TrialData:
    return _lessons(*_recordings(inputs))


def _one_or_simulated(inputs: Inputs, seed: int) -> TrialData:
    if inputs.recordings:
        return _lessons(*_recordings(inputs, only_one=True))
    return _lessons([simulate(seed=seed)], ())


def _surveyed(inputs: Inputs, seed: int) -> TrialData:
    recordings, sources = _recordings(inputs, only_one=True)
    lessons, found = _lessons(recordings, sources), routes.find_revisits(recordings[0])

    def prepare(settings: LearnSettings) -> tuple[Settings, Any]:
        actual, lesson = lessons.prepare(settings)
        return actual, (lesson, found)

    return TrialData(prepare, sources)


def _staged(inputs: Inputs, seed: int) -> TrialData:
    world, graph = inputs.world, inputs.graph
    stage, sources = play.Stage(), []
    if world is not None:
        stage = play.with_world(stage, world, inputs.reading)
        content = np.asarray(stage.world).tolist(), stage.channel_names
        sources.append(source_of(Path(world)) if _is_path(world) else _source("world", content))
    if _is_path(graph):
        stage = play.with_graph(stage, graph)
        sources.append(stage.inputs[-1])
    elif graph is not None:
        stage = stage._replace(graph=graph)
        sources.append(_source("graph", (len(graph), links_of(graph).tolist())))
    warn_once = cache(log.warning)

    def prepare(settings: GameSettings) -> tuple[Settings, Any]:
        for note in play.unused(settings, stage):
            warn_once(note)
        if sources:  # They decide the numbers of objects, channels and agents.
            settings = Population(settings, world=stage.world, graph=stage.graph).settings
        return replace(settings, games=settings.length), stage

    return TrialData(prepare, tuple(sources))


_learning = partial(Experiment, LearnSettings, takes=("inputs",))
_simulation = Experiment(
    MeaningSettings, abstract_meanings.trial, _nothing, fleischer_shapiro.SIMULATION_TRIALS
)
_games = Experiment(GameSettings, play.trial, _staged, 1, ("world", "graph"))
EXPERIMENTS = {
    "learn": _learning(learn.trial, _pooled, learn.DEFAULT_TRIALS),
    "routes": _learning(routes.trial, _surveyed, routes.DEFAULT_TRIALS),
    "table2": _learning(
        fleischer_shapiro.table2_trial,
        _one_or_simulated,
        fleischer_shapiro.ROBOT_TRIALS,
        defaults={"learner": "imitation"},
    ),
    "table1": _simulation,
    "simulation": _simulation,
    "play": _games,
    **{game: replace(_games, defaults={"game": game}) for game in get_args(Game)},
}


def _recordings(
    inputs: Inputs, only_one: bool = False
) -> tuple[list[Recording], tuple[Source, ...]]:
    given = inputs.recordings
    if not given:
        raise LexcoreError('this experiment needs a recording: add inputs = "FILE" at the top')
    if only_one and len(given) > 1:
        raise LexcoreError(f"this experiment takes one input, not {len(given)}")
    recordings, sources = [], []
    for each in given:
        recording = as_recording(each, inputs.reading)
        recordings.append(recording)
        # A copy leaves behind what the recording has cached, which would change its checksum.
        known = recording.source if _is_path(each) else None
        sources.append(known or _source(recording.name, replace(recording)))
    return recordings, tuple(sources)


def _lessons(recordings: Sequence[Recording], sources: tuple[Source, ...]) -> TrialData:
    held = 0

    @cache
    def lesson(view: ViewSettings) -> ViewSet:
        nonlocal held
        made = view_set(recordings, LearnSettings.of(view.as_dict()))
        held += made.views.nbytes + np.asarray(made.shaken).nbytes
        if held > MAX_VIEW_BYTES:
            raise LexcoreError(
                f"the views of a sweep may take {MAX_VIEW_BYTES / 1e9:g} GB in all; "
                "vary view, cells, width and memory less, or split the plan"
            )
        return made

    def prepare(settings: LearnSettings) -> tuple[Settings, Any]:
        settings = complete(settings, recordings[0])
        return settings, lesson(ViewSettings.among(settings.as_dict()))

    return TrialData(prepare, sources)


def _is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _source(name: str, content: object) -> Source:
    return Source(name, hashlib.sha256(pickle.dumps(content)).hexdigest())
