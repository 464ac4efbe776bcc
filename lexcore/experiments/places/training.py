"""From the settings asked for to each condition's, and from views to two trained agents."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
from numpy.random import SeedSequence

from lexcore.errors import LexcoreError
from lexcore.experiments.places.dataset import OwnPerceptions, PairedViews
from lexcore.experiments.places.partners.bodies import Drives
from lexcore.experiments.places.settings import LearnSettings, MeaningSettings
from lexcore.learners.base import AgentPair, Learner, Split
from lexcore.learners.registry import DEFAULT, EVERY, method
from lexcore.measures.revisits import view_rows
from lexcore.perception.dealing import fitting_deal
from lexcore.perception.views import kinds
from lexcore.perception.views.settings import ViewSettings
from lexcore.settings import Option

TWIN_BEAMS, TWIN_ECHOES, TWIN_METRES, TWIN_VIEWS = 60, 0.8, 200, 600


def own_options(perception: OwnPerceptions, learner: Learner | str | None) -> dict[str, Option]:
    """A call's `perception` and `learner`, as settings."""
    if isinstance(perception, tuple) and not (len(perception) == 2 and all(perception)):
        raise LexcoreError("give one perception for both agents, or a pair with one for each")
    first, second = perception if isinstance(perception, tuple) else (perception, None)
    given = {"perception": first, "partner_perception": second, "learner": learner}
    return {name: value for name, value in given.items() if value}


def complete(settings: LearnSettings, drives: Drives) -> LearnSettings:
    """Fill in the learner, the view that goes with it, and how each agent gets its readings."""
    named = replace(settings, learner=settings.learner or DEFAULT)
    learner, ways = method(named.learner), settings.ways_to_two_bodies()
    with_scans = "place" if _twin_lasers(drives, settings) else "sectors"
    if settings.shared_views:
        with_scans = learner.view or with_scans
    done = kinds.complete(named, drives.recordings[0], with_scans)
    if done.view in ("grid", "place") and settings.memory is None and not settings.shared_views:
        done = replace(done, memory=0.0)  # Its scans would be placed by odometry that both have.
    if drives.partner is None:
        return done if ways else replace(done, deal=fitting_deal(drives.recordings[0]))
    if ways:
        raise LexcoreError(f"a partner and {ways[0]} do not go together: choose one")
    # A view that was asked for serves the partner too, if its recording is of the same kind.
    usual = [kinds.complete(ViewSettings(), each, with_scans).view for each in drives.all()]
    view = done.view if usual[0] == usual[1] or done.view == "own" else usual[1]
    done = replace(done, partner_view=settings.partner_view or view)
    paces = {kinds.pace(each, done.of_agent(agent)) for agent, each in enumerate(drives.all())}
    if len(paces) > 1 and "sectors" in (done.view, done.partner_view) and settings.memory is None:
        return replace(done, memory=0.0)  # One agent's view would lag behind the other's.
    return done


def _twin_lasers(drives: Drives, settings: LearnSettings) -> bool:
    """Whether both agents see far and finely, and alike, for long enough to learn a wide view."""
    if settings.partner_body not in (None, "laser"):
        return False
    for each in drives.all():
        if each.poses is None or each.scans is None or each.scans.ranges.shape[1] < TWIN_BEAMS:
            return False
        if np.isfinite(each.scans.ranges[:: len(each) // 200 + 1]).mean() < TWIN_ECHOES:
            return False
    rigs = np.array([kinds.rig(each, ViewSettings(view="place")) for each in drives.all()])
    views = sum(len(view_rows(each.travel)) for each in drives.recordings)
    long = views >= TWIN_VIEWS and sum(each.travel[-1] for each in drives.recordings) >= TWIN_METRES
    return long and not kinds.differ(rigs, rigs[0]).any()


def as_in_paper(settings: LearnSettings) -> LearnSettings:
    """Imitation on shared views, where nothing else was asked for."""
    shared = settings.shared_views or not settings.ways_to_two_bodies()
    return replace(settings, learner=settings.learner or "imitation", shared_views=shared)


def train(
    seen: PairedViews,
    split: Split,
    settings: LearnSettings,
    seed: SeedSequence,
) -> AgentPair:
    return method(settings.learner).fit(*seen.experiences(split), settings, seed)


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
