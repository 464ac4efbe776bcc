"""Do a run's words hold on a second visit, and can the agents give each other routes with them?

A view is the vector of features that an agent makes of its readings at one moment. `seen` has both
agents' views, and the numbered pairs of them that are of one moment or one place. `drives` has the
recordings that a run learns from, and any partner's recording, which only agent b senses. A revisit
is a pair of views of one place, facing the same way, on different visits. Poses have shape (rows,
3): x and y in metres, and heading in radians. `travel` is the metres driven up to each row.

A `condition` holds all trials of one choice of settings: each measure's value in each trial, and
the first trial's arrays. `condition[name]` is a measure's mean over the trials, with its standard
error. A sweep's `inputs` has a list of paths, or of objects made in Python, under the name of each
role. `reading` has the options that say how a file is read, such as its columns or its scan topic.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Bools, Floats, Ints, Quantity
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.experiments.inputs import Inputs, TrialData, only_one, result_of
from lexcore.experiments.places.dataset import OwnPerceptions, PairedViews
from lexcore.experiments.places.partners.bodies import Drives
from lexcore.experiments.places.predict import Run, learned
from lexcore.experiments.places.settings import LearnSettings
from lexcore.experiments.places.stored_arrays import walls
from lexcore.experiments.places.training import (
    baselines,
    complete,
    own_options,
    refuse_ignored,
    train,
)
from lexcore.experiments.places.trial_data import of_drives, of_inputs
from lexcore.experiments.places.verdict import two_bodies
from lexcore.experiments.running import run_experiment
from lexcore.io.read import Input
from lexcore.io.settings import ReadSettings
from lexcore.learners.base import Learner, Split, by_step
from lexcore.learners.registry import method
from lexcore.measures.information import mutual_information
from lexcore.measures.revisits import Pairs, first_visits, revisit_pairs, view_rows
from lexcore.measures.route_following import Routes, find_routes
from lexcore.parallel.ledger import Ledger, keeping
from lexcore.recording import Recording
from lexcore.result import Condition, Result, Trial
from lexcore.settings import Option, Settings, Trials, configured

MIN_PAIRS = 50
"""A recording with fewer revisits is refused."""
MIN_ROUTES = 20
"""With fewer routes, the verdict gives no rate of success."""


@dataclass(frozen=True, eq=False)
class Revisits:
    """Where a recording returns to a place. Only the measures see this, never the agents."""

    seen: PairedViews
    poses: Floats
    """(pairs of views, 3): where the robot was at each."""
    training: Ints
    """The numbers of the pairs of views to learn from."""
    unseen: Ints
    """The numbers of those that are held out. The indices in the fields below count among these."""
    pairs: Pairs
    """The two views of each revisit."""
    routes: Routes
    """The routes that can be told, and the places at which a hearer may take them to end."""
    route_chance: float
    """The share of the routes that a random pick would get right."""

    @property
    def nbytes(self) -> int:
        """The bytes of memory that the views take."""
        return self.seen.nbytes


def routes(
    run: Run | LearnSettings,
    recording: Input,
    trials: Trials | int | None = None,
    *,
    partner: Input | None = None,
    perception: OwnPerceptions = None,
    learner: Learner | str | None = None,
    ledger: Ledger | None = None,
    **options: Option,
) -> Result:
    """Train afresh on the first half of the travel, then test on second visits in the rest.

    Beside a learner stand its baselines, on the same views; with shared views, on their own too.

    Parameters
    ----------
    run : Result of `learn`, its path, or LearnSettings
        Gives the settings.
    recording : Recording or path
        A drive that returns to its places. Its drift is corrected first, as by `map`.
    trials, partner, perception, learner, ledger, **options
        As for `learn`. They take the place of the run's.

    Examples
    --------
    >>> import lexcore
    >>> drive = lexcore.simulate(metres=200, spacing=0.1, beams=45)
    >>> found = lexcore.routes(lexcore.LearnSettings(learner="infomax"), drive, trials=1)
    >>> found["route_success"].mean > found["route_chance"].mean
    True
    """
    usual = run if isinstance(run, LearnSettings) else _settings_of(run, partner, options)
    settings, trials = configured(usual, trials, own_options(perception, learner) | options)
    drives = Drives.read([recording], partner, settings.partner_topic)
    chosen = _with_baselines(complete(settings, drives), drives)
    # What a stored run was given may have served its other learners.
    asked = settings if usual is run else LearnSettings.among(options)
    refuse_ignored([replace(asked, learner=each.learner) for each in chosen])
    with keeping("routes", ledger) as ledger:
        conditions = run_experiment("routes", with_revisits(drives), chosen, trials, ledger)
        verdict = [*map(_verdict, conditions), two_bodies(conditions[0], drives)]
        return result_of("routes", conditions, trials, verdict, drives.all())


def _settings_of(run: Run, partner: object, options: Mapping[str, Option]) -> LearnSettings:
    """Return a run's settings. A call that says how the agents get their readings wins.

    `run` is a result of `learn`, or its path. If the call has a `partner`, or `options` that divide
    one recording, the run's own way of dividing it is dropped. A run that had a partner's file is
    refused if the call has neither.
    """
    stored = LearnSettings.among(learned(run).settings)
    if partner is not None or LearnSettings.among(options).ways_to_two_bodies():
        return replace(stored, deal=None, partner_body=None, shared_views=False)
    if stored.partner_view and not stored.partner_topic:
        raise LexcoreError("these words were learned with a partner: give its recording too")
    return stored


def _with_baselines(first: LearnSettings, drives: Drives) -> list[LearnSettings]:
    """Return the settings of each condition of a run: `first`, and then its baselines'.

    `first` has all of its defaults filled in, and so have the others. A baseline is another learner
    that is run for comparison. With shared views, one that prefers another kind of view is run on
    that too.
    """
    each = [first]
    for beside in baselines(first, first, drives):
        each.append(beside)
        view = method(beside.learner).view
        if first.shared_views and view not in (None, first.view):
            unset = replace(beside, view=view, cells=None, width=None, memory=None, perception=None)
            each.append(complete(unset, drives))
    return each


def trial_data(inputs: Inputs, reading: ReadSettings, seed: int) -> TrialData:
    """Read the one recording of a sweep of `routes`, and return how its conditions are prepared.

    The result's `prepare` takes a condition's settings, and returns them with their defaults filled
    in, together with the views and their revisits. `seed` is not used.
    """
    return of_inputs(only_one(inputs), reading, seed, with_revisits)


def with_revisits(drives: Drives) -> TrialData:
    """Return a `TrialData`, whose function `prepare` is called before each condition's trials.

    That takes the condition's settings, fills in their defaults, and returns them with the
    `Revisits` of `drives`.
    """
    views, find = of_drives(drives), revisit_finder(drives)

    def prepare(settings: LearnSettings) -> tuple[Settings, Revisits]:
        """Return the complete settings, and the views under them with their revisits."""
        actual, seen = views.prepare(settings)
        return actual, find(seen)

    return TrialData(prepare)


def revisit_finder(drives: Drives) -> Callable[[PairedViews], Revisits]:
    """Make a function that holds out some paired views, and finds the revisits among them.

    It refuses a recording whose poses cannot show revisits, before any view is made.
    """
    (recording,) = drives.recordings
    poses = drives.positions[0].scored()
    travel = (replace(recording, poses=poses) if recording.poses is None else recording).travel
    rows = view_rows(travel)
    pairs = revisit_pairs(poses[rows], travel[rows])
    _refuse_few(recording, pairs, "")

    @cache
    def find(seen: PairedViews) -> Revisits:
        """Split the pairs of `seen` for training and test, and find the test's revisits and routes.

        It raises an error if the part that is held out has too few revisits.
        """
        rows = seen.a.rows[0][seen.pairs.first[seen.fresh]]
        held_out, pairs = _hold_out(poses[rows], travel[rows])
        _refuse_few(recording, pairs, " in the part that is held out")
        at = rows[held_out]
        stretches = (seen.stretch[seen.fresh] + np.cumsum(~held_out))[held_out]
        ways = find_routes(poses[at], travel[at], stretches, pairs)
        chance = ways.chance() if len(ways.ends) else math.nan
        training, unseen = seen.fresh[~held_out], seen.fresh[held_out]
        paired = poses[seen.a.rows[0][seen.pairs.first]]
        return Revisits(seen, paired, training, unseen, pairs, ways, chance)

    return find


def _hold_out(poses: Floats, travel: Floats) -> tuple[Bools, Pairs]:
    """Choose the views to test on, and return them as a mask, with the revisits among them.

    `poses` and `travel` have an entry for each view. The test is the second half of the travel. If
    that has too few revisits, as on a drive of two laps, it is the half of the places that were
    first reached last. The revisits' indices count among the chosen views.
    """
    reached = first_visits(poses)
    late = travel > travel[-1] / 2
    new = reached > np.median(reached)
    by_time = revisit_pairs(poses[late], travel[late])
    by_place = revisit_pairs(poses[new], travel[new])
    if len(by_time.first) >= max(MIN_PAIRS, len(by_place.first) / 3):
        return late, by_time
    return new, by_place


def _refuse_few(recording: Recording, pairs: Pairs, where: str) -> None:
    """Raise an error if `recording` has fewer than `MIN_PAIRS` revisits in `pairs`.

    `where` is a phrase for the message, such as " in the part that is held out", or is empty.
    """
    if len(pairs.first) < MIN_PAIRS:
        raise LexcoreError(
            f"{recording.name} has too few revisits{where}: {len(pairs.first)} pairs of views "
            f"within 0.3 m and 15° that lie over 10 m of travel apart, and {MIN_PAIRS} are needed"
        )


def trial(
    settings: LearnSettings,
    found: Revisits,
    seed: SeedSequence,
    keep: bool,
    watcher: Watcher | None = None,
) -> Trial:
    """Train two agents, and test them on held-out revisits and routes. `keep` stores arrays too.

    `found` has the views, which of them are for training, and the revisits and routes among the
    rest. The measures are how often a's word on one visit is b's on the other, the bits that those
    words share, and the share of routes whose end b finds from a's words, each with its chance
    level. `seed` decides all that is random in a trial. A `watcher` is a function that is told of
    the progress, and may stop the work by raising.
    """
    a, b, curves = train(found.seen, Split(*[found.training] * 3), settings, seed, watcher)
    seen_a, seen_b = found.seen.perceived(a, b, found.unseen)
    said, heard = a.words[seen_a], b.words[seen_b]
    ways = found.routes
    there, again = said[found.pairs.first], heard[found.pairs.second]
    information = mutual_information(there, again, ordered=True)
    shares = np.bincount(again, minlength=there.max() + 1) / len(again)
    picks = ways.follow(said, heard)
    arrived = ways.arrived(picks)
    measures = {
        "pairs": len(there),
        "revisit_agreement": _true_share(there == again),
        "chance_agreement": float(shares[there].mean()),
        "revisit_bits": information.above_chance,
        "chance_bits": information.chance,
        "routes": len(arrived),
        "route_success": _true_share(arrived),
        "route_chance": found.route_chance,
        "plain_route_success": _true_share(ways.arrived(ways.follow(said, heard, plain=True))),
    }
    if not keep:
        return Trial(measures, curves=by_step(curves))
    breaks = np.diff(found.unseen, prepend=0) > 1
    arrays = {
        "views/place": Quantity(ways.places, "m"),
        "views/stretch": Quantity(np.cumsum(breaks) + found.seen.stretch[found.unseen], "1"),
        "views/word_a": Quantity(said, "1"),
        "views/word_b": Quantity(heard, "1"),
        "routes/told": Quantity(ways.steps[ways.ends], "view"),
        "routes/taken": Quantity(ways.steps[picks], "view"),
        "routes/arrived": Quantity(arrived, "1"),
    }
    return Trial(measures, arrays | walls(found.seen, found.poses), by_step(curves))


def _true_share(flags: Bools) -> float:
    """Return the share of `flags` that are true, or NaN if there are none."""
    return float(flags.mean()) if len(flags) else math.nan


def _verdict(condition: Condition) -> str:
    """Return sentences that tell the user how one learner's words did on revisits and routes."""
    means = {name: condition[name].mean for name in condition.measures}
    on_routes = "No way was driven twice for long enough to give a route."
    if means["routes"] >= MIN_ROUTES:
        on_routes = (
            "Given agent a's words along a route, agent b finds its end to within 1 m on "
            f"{means['route_success']:.0%} of {means['routes']:,.0f} routes "
            f"(by chance, {means['route_chance']:.0%})."
        )
    elif means["routes"]:
        on_routes = f"Too few routes to judge by: {means['routes']:.0f}."
    return (
        f"With the {condition.settings['learner']} learner and {condition.settings['view']} views, "
        f"the agents say the same word on {means['revisit_agreement']:.0%} of "
        f"{means['pairs']:,.0f} second visits to a place, in travel that they were not trained on. "
        f"Those words carry {max(means['revisit_bits'], 0):.2f} bits above chance. {on_routes}"
    )
