"""Recordings turned into views, and two agents trained on a part of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Array, Floats32, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.experiments.places.settings import LearnSettings
from lexcore.learners.agent import Agent, Learner, Lexicons, Perceptions
from lexcore.learners.grounded import grounded
from lexcore.learners.registry import LEARNERS
from lexcore.perception.projection import UNCHANGED, Projection, standardised, steady_directions
from lexcore.perception.som.estimator import SOM
from lexcore.perception.views import channels as windows
from lexcore.perception.views import kinds
from lexcore.recording import Recording
from lexcore.settings import Value

MIN_VIEWS = 80


@dataclass(frozen=True, eq=False)
class Lesson:
    """The views of one or more recordings, in order."""

    views: Array
    """(views, features)"""
    shaken: Floats32 | None
    """The same places as another visit might show them, for the kind of view that has such."""
    shape: tuple[int, ...]
    """Of one view, as a picture."""
    channels: tuple[str, ...]
    recordings: tuple[Recording, ...]
    rows: tuple[Ints, ...]
    """The rows of each recording at which the views were taken."""

    def along(self, column: Callable[[Recording], Array]) -> Array:
        """A column of the recordings, at each view."""
        pairs = zip(self.recordings, self.rows, strict=True)
        return np.concatenate([column(recording)[rows] for recording, rows in pairs])


class Split(NamedTuple):
    """Numbers of views: to form categories on, to learn words on, and to decide when to stop."""

    categories: Ints
    training: Ints
    validation: Ints


class Pupils(NamedTuple):
    a: Agent
    b: Agent
    curves: Mapping[str, Quantity]


def complete(settings: LearnSettings, recording: Recording) -> LearnSettings:
    """Fill in the learner, and the view that goes with it."""
    learner = settings.learner or "grounded"
    with_scans = "place" if learner == "grounded" else "grid"
    return kinds.complete(replace(settings, learner=learner), recording, with_scans)


def choose(
    settings: LearnSettings,
    recording: Recording,
    perception: kinds.Perception | None,
    learner: Learner | None,
) -> LearnSettings:
    """As `complete`, with a user's own functions. Such a learner takes the paper's maps."""
    settings = replace(settings, view="own") if perception else settings
    return complete(replace(settings, learner="imitation") if learner else settings, recording)


def label(settings: LearnSettings, learner: Learner | None) -> dict[str, Value]:
    return settings.as_dict() | (
        {"learner": getattr(learner, "__name__", "own")} if learner else {}
    )


def make_lesson(
    recordings: Sequence[Recording],
    settings: LearnSettings,
    perception: kinds.Perception | None = None,
) -> Lesson:
    """`settings` must be complete."""
    rows = [kinds.chosen_rows(recording, settings) for recording in recordings]
    each = list(zip(recordings, rows, strict=True))
    count = sum(map(len, rows))
    _refuse_repeats(recordings)
    if count < MIN_VIEWS:
        posed = all(recording.poses is not None for recording in recordings)
        metres = f" in {sum(r.travel[-1:].sum() for r in recordings):.1f} m" if posed else ""
        raise LexcoreError(
            f"{' + '.join(r.name for r in recordings)} is too short to split into training and "
            f"test: {MIN_VIEWS} views are needed, and it has {count}{metres}"
        )
    from_channels = settings.view in ("window", "row")
    channels = tuple(windows.sensing_channels(recordings[0])) if from_channels else ()

    def pooled(shaken: bool) -> Array:
        parts = [kinds.make_views(r, at, settings, channels, perception, shaken) for r, at in each]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    seen = pooled(shaken=False)
    return Lesson(
        views=seen.reshape(count, -1),
        shaken=pooled(shaken=True).reshape(count, -1) if settings.view == "place" else None,
        shape=seen.shape[1:],
        channels=channels,
        recordings=tuple(recordings),
        rows=tuple(rows),
    )


def _refuse_repeats(recordings: Sequence[Recording]) -> None:
    contents = [each.source.sha256 if each.source else id(each) for each in recordings]
    for number, recording in enumerate(recordings):
        if contents.index(contents[number]) < number:
            raise LexcoreError(
                f"{recording.name} repeats an earlier input, so the agents would be tested on "
                "views that they were trained on"
            )


def teach(
    lesson: Lesson,
    split: Split,
    settings: LearnSettings,
    seed: SeedSequence,
    learner: Learner | None = None,
) -> Pupils:
    """Train two agents. Each has its own seed and eyes, and only words pass between them."""
    seed_a, seed_b, seed_of_words = seed.spawn(3)
    if settings.learner == "grounded":
        eyes_a, eyes_b = (_projection(lesson, split.categories) for _ in "ab")
        training = lesson.views[split.training]
        a, b, curves = grounded(eyes_a(training), eyes_b(training), settings, seed_of_words)
        return Pupils(
            Agent(eyes_a, a.prototypes, a.words), Agent(eyes_b, b.prototypes, b.words), curves
        )

    first = _mapped(lesson, split.categories, settings, seed_a)
    second = (
        first
        if settings.maps == "identical"
        else _mapped(lesson, split.categories, settings, seed_b)
    )
    agents = _shuffled(first, seed_a), _shuffled(second, seed_b)
    training, validation = lesson.views[split.training], lesson.views[split.validation]
    count = len(first.prototypes)
    own_a, own_b = (
        Perceptions(x.perceive(training), x.perceive(validation), count) for x in agents
    )
    words = Lexicons(
        *(learner or LEARNERS[settings.learner])(own_a, own_b, settings, seed_of_words)
    )
    for lexicon in map(np.asarray, words[:2]):
        if lexicon.shape != (count,) or not np.isin(lexicon, range(settings.symbols)).all():
            raise LexcoreError(
                f"a learner must give each of the {count} categories a symbol "
                f"from 0 to {settings.symbols - 1}"
            )
    return Pupils(
        replace(agents[0], words=np.asarray(words.a, np.int64)),
        replace(agents[1], words=np.asarray(words.b, np.int64)),
        words.curves,
    )


def _projection(lesson: Lesson, chosen: Ints) -> Projection:
    if lesson.shaken is not None:
        return steady_directions(lesson.views[chosen], lesson.shaken[chosen])
    return standardised(lesson.views[chosen]) if lesson.channels else UNCHANGED


def _mapped(lesson: Lesson, chosen: Ints, settings: LearnSettings, seed: SeedSequence) -> Agent:
    """An agent whose categories are the nodes of its own self-organizing map. It has no words."""
    eyes = _projection(lesson, chosen)
    som = SOM(settings.map_rows, settings.map_columns, random_state=seed.spawn(1)[0], n_jobs=1)
    return Agent(eyes, som.fit(eyes(lesson.views[chosen])).cluster_centers_, np.empty(0, np.int64))


def _shuffled(agent: Agent, seed: SeedSequence) -> Agent:
    """So that a category's number means nothing to the partner, even with identical maps."""
    return replace(agent, prototypes=np.random.default_rng(seed).permutation(agent.prototypes))
