"""From the settings asked for to each condition's, and from views to two trained agents.

A view is the vector of features that an agent makes of its readings at one moment. `seen` has both
agents' views, and the numbered pairs of them that are of one moment or one place. `drives` has the
recordings that a run learns from, and any partner's recording, which only agent b senses. Settings
are complete once every default that depends on the recordings has been filled in. A learner's
baselines are the other learners that are run beside it, for comparison.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.experiments.places.dataset import OwnPerceptions, PairedViews
from lexcore.experiments.places.partners.bodies import Drives
from lexcore.experiments.places.settings import LearnSettings, MeaningSettings
from lexcore.learners.base import AgentPair, Learner, Split
from lexcore.learners.registry import DEFAULT, EVERY, method
from lexcore.measures.revisits import view_rows
from lexcore.perception.views import kinds
from lexcore.perception.views.kinds import rigs_differ, viewer_for
from lexcore.perception.views.settings import View, ViewSettings
from lexcore.recording import Recording
from lexcore.settings import Option


@dataclass(frozen=True)
class PlaceViewConfig:
    """What recordings need for their default to be place views: wide maps of the free floor."""

    min_beams: int = 60  # Of the laser in each recording.
    min_echo_share: float = 0.8  # Of that laser's readings.
    min_travel_metres: float = 200  # In all of agent a's recordings together.
    min_views: int = 600  # Likewise.


PLACE_VIEWS = PlaceViewConfig()


def own_options(perception: OwnPerceptions, learner: Learner | str | None) -> dict[str, Option]:
    """Turn a call's `perception` and `learner` arguments into settings, by name.

    `perception` is a user's function that makes views, or its name, or a pair with one for each
    agent. `learner` is a name or a function. What is None is left out.
    """
    if isinstance(perception, tuple) and not (len(perception) == 2 and all(perception)):
        raise LexcoreError("give one perception for both agents, or a pair with one for each")
    first, second = perception if isinstance(perception, tuple) else (perception, None)
    given = {"perception": first, "partner_perception": second, "learner": learner}
    return {name: value for name, value in given.items() if value}


def complete(settings: LearnSettings, drives: Drives) -> LearnSettings:
    """Fill in the learner, the view that goes with it, and how each agent gets its readings.

    It returns new settings. Without a partner, they say how the readings are dealt between the
    agents; with one, they say which view the partner has. Views lose their default memory where it
    would give both agents the same odometry, or make one lag. A partner is refused together with a
    setting that divides one recording.
    """
    done = replace(settings, learner=settings.learner or DEFAULT)
    learner = method(done.learner)
    ways = settings.ways_to_two_bodies()
    if ways and drives.partner is not None:
        raise LexcoreError(f"a partner and {ways[0]} do not go together: choose one")
    wide = _suits_place_views(drives, settings) and not learner.by_direction
    with_scans: View = "place" if wide else "sectors"
    if settings.shared_views:
        return kinds.complete(done, drives.recordings[0], learner.view or with_scans)
    done = kinds.complete(done, drives.recordings[0], with_scans)
    if viewer_for(done).by_odometry and settings.memory is None:
        done = replace(done, memory=0.0)  # Its scans would be placed by odometry that both have.
    if drives.partner is None:
        return done if ways else replace(done, deal=drives.dealers[0].fitting_deal)

    # A view that was asked for serves the partner too, if its recording is of the same kind.
    usual = [kinds.complete(ViewSettings(), each, with_scans).view for each in drives.all()]
    view = done.view if usual[0] == usual[1] or done.view == "own" else usual[1]
    done = replace(done, partner_view=settings.partner_view or view)
    a, b = (viewer_for(done.of_agent(agent)) for agent in (0, 1))
    one_pace = a.pace(drives.recordings[0]) == b.pace(drives.partner)
    if (a.fades or b.fades) and not one_pace and settings.memory is None:
        return replace(done, memory=0.0)  # One agent's view would lag behind the other's.
    return done


def baselines(first: LearnSettings, asked: LearnSettings, drives: Drives) -> list[LearnSettings]:
    """Return the complete settings of each baseline of the learner in `first`.

    `first` is the main condition's complete settings, and `asked` are the settings as the user gave
    them. Each baseline has those, with its own learner. But one that must know its sensors'
    directions gets sectors views, or is left out where an agent's view is not made of range scans.
    """
    beside = []
    for name in method(first.learner).baselines:
        settings = replace(asked, learner=name)
        if method(name).by_direction:
            if not all(viewer_for(first.of_agent(agent)).of_scans for agent in (0, 1)):
                continue
            if first.view != "sectors":
                settings = replace(settings, cells=None, width=None, memory=None)
            partner_view: View | None = None if drives.partner is None else "sectors"
            settings = replace(settings, view="sectors", partner_view=partner_view)
        beside.append(complete(settings, drives))
    return beside


def _suits_place_views(drives: Drives, settings: LearnSettings) -> bool:
    """Return whether both agents have like lasers, and enough travel to learn from place views.

    That takes poses and a like laser in every recording of `drives`, no other sensor for agent b in
    `settings`, and the numbers in `PLACE_VIEWS`.
    """
    if settings.partner_body not in (None, "laser") or not all(map(_has_good_laser, drives.all())):
        return False
    views = sum(len(view_rows(each.travel)) for each in drives.recordings)
    metres = sum(each.travel[-1] for each in drives.recordings)
    rigs = np.array(list(map(viewer_for(ViewSettings(view="place")).rig, drives.all())))
    is_long = views >= PLACE_VIEWS.min_views and metres >= PLACE_VIEWS.min_travel_metres
    return is_long and not rigs_differ(rigs, rigs[0]).any()


def _has_good_laser(recording: Recording) -> bool:
    """Whether the recording has poses, and a laser with many beams of which most echo."""
    if recording.poses is None or recording.scans is None:
        return False
    sample = recording.scans.ranges[:: len(recording) // 200 + 1]
    if sample.shape[1] < PLACE_VIEWS.min_beams:
        return False
    return bool(np.isfinite(sample).mean() >= PLACE_VIEWS.min_echo_share)


def as_in_paper(settings: LearnSettings) -> LearnSettings:
    """Return `settings` with the defaults of Fleischer and Shapiro's paper.

    The learner is imitation unless another is named. Both agents get the very same views, unless
    the settings divide the recording between them.
    """
    shared = settings.shared_views or not settings.ways_to_two_bodies()
    return replace(settings, learner=settings.learner or "imitation", shared_views=shared)


def train(
    seen: PairedViews,
    split: Split,
    settings: LearnSettings,
    seed: SeedSequence,
    watcher: Watcher | None = None,
) -> AgentPair:
    """Train two agents by the settings' learner, on the pairs of views that `split` numbers.

    `split` has the pairs to form categories on, to learn words on, and to decide when to stop. The
    result has both agents and their learning curves. `seed` decides all that is random in a trial.
    A `watcher` is a function that is told of the progress, and may stop the work by raising.
    """
    return method(settings.learner).fit(*seen.experiences(split), settings, seed, watcher=watcher)


def refuse_ignored(conditions: Sequence[LearnSettings | MeaningSettings]) -> None:
    """Raise an error if a learner's setting was changed that none of the run's learners uses.

    `conditions` has the settings of each condition of the run, each of which names a learner.
    """
    names = dict.fromkeys(each.learner or DEFAULT for each in conditions)
    unused = set(EVERY).difference(*(method(name).used_settings for name in names))
    for each in conditions:
        for spec in fields(each):
            if spec.name in unused and getattr(each, spec.name) != spec.default:
                raise LexcoreError(
                    f"{spec.name} has no effect on {' or '.join(names)}: leave it out"
                )
