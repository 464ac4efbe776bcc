"""From the settings asked for to each condition's, and from views to two trained agents."""

from collections.abc import Sequence
from dataclasses import fields, replace

from numpy.random import SeedSequence

from lexcore.errors import LexcoreError
from lexcore.experiments.places.dataset import ViewSet
from lexcore.experiments.places.settings import LearnSettings, MeaningSettings
from lexcore.learners.base import AgentPair, Learner, Split
from lexcore.learners.registry import DEFAULT, EVERY, method
from lexcore.perception.views import kinds
from lexcore.recording import Recording


def with_own(
    settings: LearnSettings, perception: kinds.Perception | None, learner: Learner | str | None
) -> tuple[LearnSettings, Learner | None]:
    """Settings that name a call's perception and learner, and the learner if it is a user's."""
    if perception:
        settings = replace(settings, view="own")
    if callable(learner):
        return replace(settings, learner=getattr(learner, "__name__", "own")), learner
    return replace(settings, learner=learner or settings.learner), None


def complete(
    settings: LearnSettings, recording: Recording, own: Learner | None = None
) -> LearnSettings:
    """Fill in the learner, and the view that goes with it."""
    named = replace(settings, learner=settings.learner or DEFAULT)
    return kinds.complete(named, recording, method(named.learner, own).view)


def train(
    a: ViewSet,
    b: ViewSet,
    split: Split,
    settings: LearnSettings,
    seed: SeedSequence,
    own: Learner | None = None,
) -> AgentPair:
    fit = method(settings.learner, own).fit
    return fit(a.experience(split), b.experience(split), settings, seed)


def refuse_ignored(conditions: Sequence[LearnSettings | MeaningSettings]) -> None:
    """A setting that was changed must matter to at least one of a run's learners."""
    names = dict.fromkeys(each.learner or DEFAULT for each in conditions)
    idle = set(EVERY).difference(*(method(name).heeds for name in names))
    for each in conditions:
        for spec in fields(each):
            if spec.name in idle and getattr(each, spec.name) != spec.default:
                raise LexcoreError(
                    f"{spec.name} has no effect on {' or '.join(names)}: leave it out"
                )
