"""What a sweep found, in plain sentences.

A `plan` has the experiment and the grid of settings that vary, and `plan.entry` lists the
experiment's main measures. Each of the `conditions` is one point of that grid. It holds each
measure's value in each trial, as an array of shape (trials,) with NaN where there is none. A
`tally` has the causes of any failures, and `tally.finished` is a (conditions, trials) mask of the
trials that finished. A `score` is what conditions are compared by: see `Score`.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore.condition import Estimate
from lexcore.measures.tipping import threshold_step
from lexcore.parallel.tally import Tally
from lexcore.plotting.glossary import heading, is_share, percent, term, written
from lexcore.result import Condition
from lexcore.sweeps.plan import SweepPlan

MAX_FAILURES = 5
"""The most causes of failure that are spelt out."""
MAX_OWN_MEASURES = 3
"""The most measures of a user's own game that get a sentence."""
NOT_FINDINGS = ("failed", "chance_success")
"""These measures are no findings."""

Score = tuple[str, ...]
"""The name of a measure, perhaps with that of its chance level."""
OVER_GENERATIONS: tuple[Score, ...] = (("communicative_success", "chance_success"), ("bosdis",))
"""Where a language is handed down, these come first: whether it works, and how it is built."""


def verdict(
    plan: SweepPlan, conditions: Sequence[Condition], names: Sequence[str], tally: Tally
) -> Iterator[str]:
    """Yield the sentences that sum up a finished sweep.

    `names` say where each of the `conditions` lies in the grid, and `tally` which trials finished.
    """
    count, trials = tally.finished.shape
    yield f"A sweep of {plan.title}: {_counted(count, 'condition')} of {_counted(trials, 'trial')}."
    failed = tally.finished.size - int(tally.finished.sum())
    if failed:
        yield f"{failed:,} of {tally.finished.size:,} trials failed, and are left out of the means."
        yield from failures(names, tally)[:MAX_FAILURES]
    scores = _scores_to_report(plan, conditions)
    for score in scores:
        finished = {
            names[n]: Condition({}, {m: each.measures[m][tally.finished[n]] for m in score})
            for n, each in enumerate(conditions)
            if _has(each, score)
        }
        values = {name: _scores(each, *score) for name, each in finished.items()}
        measure, *chance = score
        if chance and is_share(measure):
            yield from _extremes_beside_chance(measure, chance[0], finished)
        else:
            yield from _extremes(score, values)
        yield from _missing_values(measure, values)
    reported = [score[0] for score in scores]
    others = [name for name in plan.entry.headlines if name not in reported]
    yield from _partial_means(others, conditions, tally)
    if list(plan.grid) == ["committed"]:
        yield from _tipping_threshold(conditions)
    yield from _changing_defaults(plan, conditions)


def failures(names: Sequence[str], tally: Tally) -> list[str]:
    """Return a sentence for each cause of failure in each condition, which `names` describe.

    Each names the first trial that this cause ended, counted from 0 within its condition.
    """
    return [
        f"Trial {trial}{f' with {name}' if name else ''} failed: {message}"
        for number, name in enumerate(names)
        for trial, message in tally.causes(number)
    ]


def _scores_to_report(plan: SweepPlan, conditions: Sequence[Condition]) -> list[Score]:
    """Return the scores that get a sentence each, in order. All have a value in some trial.

    Of the scores that the experiment of `plan` lists, it is the first that the most `conditions`
    have. A run of generations has those of `OVER_GENERATIONS` before it. A user's own game gets its
    first few measures instead.
    """
    measures = dict.fromkeys(name for each in conditions for name in each.measures)
    if plan.entry.open_ended:  # Only the user knows which of a game's own measures matters most.
        own = [name for name in measures if name not in NOT_FINDINGS][:MAX_OWN_MEASURES]
        return _with_values([(name,) for name in own], conditions)
    ranked = sorted(
        _with_values(plan.entry.scores, conditions),
        key=lambda score: -sum(_has(each, score) for each in conditions),
    )
    if "teacher_success" not in measures:
        return ranked[:1]
    return list(dict.fromkeys(_with_values(OVER_GENERATIONS, conditions) + ranked[:1]))


def _has(condition: Condition, score: Score) -> bool:
    """Return whether `condition` has all the measures that `score` is made of."""
    return all(name in condition.measures for name in score)


def _with_values(scores: Sequence[Score], conditions: Sequence[Condition]) -> list[Score]:
    """Return those of `scores` that have a value in at least one trial of any condition."""
    return [
        score
        for score in scores
        if any(_has(c, score) and not np.isnan(_scores(c, *score)).all() for c in conditions)
    ]


def _partial_means(
    measures: Sequence[str], conditions: Sequence[Condition], tally: Tally
) -> Iterator[str]:
    """Yield a warning for each of `measures` whose means leave out some finished trials.

    Such a mean flatters, as when only the languages that survived have a value. A condition in
    which no trial has a value shows no mean, and so needs no warning.

    `measures` are names. Each of the `conditions` has their values, and `tally` says which trials
    finished.
    """
    for measure in measures:
        lacking = 0
        for condition, finished in zip(conditions, tally.finished, strict=True):
            if measure in condition.measures:
                is_missing = np.isnan(condition.measures[measure][finished])
                if not is_missing.all():
                    lacking += int(is_missing.sum())
        if lacking:
            left_out = _counted(lacking, "trial")
            yield f"The means of {_named(measure)} leave out {left_out} without a value."


def _changing_defaults(plan: SweepPlan, conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield a warning if the `conditions` differ in settings that are not in the grid of `plan`.

    That happens when a default depends on a varied setting, as the number of games does on the
    number of agents.
    """
    also_varied = [
        name
        for name, value in conditions[0].settings.items()
        if name not in plan.grid and any(each.settings[name] != value for each in conditions)
    ]
    if also_varied:
        yield (
            f"The conditions also differ in their default {', '.join(also_varied)}. "
            "What is under [settings] stays the same in all."
        )


def _scores(condition: Condition, measure: str, chance: str | None = None) -> Floats:
    """Return the value of the named `measure` in each trial of `condition`: shape (trials,).

    If `chance` names a second measure, its chance level, that is subtracted trial by trial.
    """
    return condition.measures[measure] - (condition.measures[chance] if chance else 0)


def _named(measure: str) -> str:
    """Return a measure's label in quotation marks, or the bare name of a user's own measure."""
    return f'"{heading(measure)}"' if term(measure).meaning else measure


def _extremes(score: Score, scores: Mapping[str, Floats]) -> Iterator[str]:
    """Yield a sentence on where the mean of `score` is highest and lowest.

    `scores` has each trial's value, under the description of its condition. Any chance level has
    been subtracted, which suits information, whose chance level is the bias of its estimate.
    """
    measure, *chance = score
    subject = _named(measure) + (", less chance," if chance else "")
    known = {name: Estimate.of(each) for name, each in scores.items() if not np.isnan(each).all()}
    low = min(known, key=lambda name: known[name].mean)
    high = max(known, key=lambda name: known[name].mean)
    least, most = written(measure, known[low]), written(measure, known[high])
    if low != high:
        yield f"{subject} is highest with {high} ({most}), and lowest with {low} ({least})."
    elif len(known) > 1:
        yield f"{subject} is {least} in {len(known):,} conditions."
    else:
        yield f"{subject} is {least}{f' with {low}' if low else ''}."


def _extremes_beside_chance(
    measure: str, chance: str, conditions: Mapping[str, Condition]
) -> Iterator[str]:
    """Yield sentences on where the share `measure` is highest and lowest, with its chance levels.

    `chance` names the measure that holds those levels, and `conditions` are by their descriptions.
    They are ranked by the share itself, since a hearer that guesses when in doubt has a higher
    chance level than one that gives up, and is no worse for it. But a high share may also be all
    chance, so another sentence says if a different condition is furthest above its chance level.
    """
    known = {
        name: each
        for name, each in conditions.items()
        if not np.isnan(_scores(each, measure, chance)).all()
    }
    shares = {name: each[measure].mean for name, each in known.items()}
    levels = {name: each[chance].mean for name, each in known.items()}

    def figures(name: str) -> str:
        """Return the share and the chance level of the condition that `name` describes."""
        return (
            f"{written(measure, known[name][measure])}, against {percent(levels[name])} by chance"
        )

    subject = _named(measure)
    low = min(known, key=lambda name: shares[name])
    high = max(known, key=lambda name: shares[name])
    if low != high:
        yield (
            f"{subject} is highest with {high} ({figures(high)}), and lowest with {low} "
            f"({figures(low)})."
        )
    elif len(known) > 1:
        share = written(measure, known[low][measure])
        yield (
            f"{subject} is {share} in {len(known):,} conditions, against at most "
            f"{percent(max(levels.values()))} by chance."
        )
    else:
        yield f"{subject} is {figures(low)}{f', with {low}' if low else ''}."

    furthest = max(known, key=lambda name: shares[name] - levels[name])
    if percent(levels[furthest]) != percent(levels[high]):
        yield (
            f"The margin over chance is widest with {furthest} "
            f"({figures(furthest)}), where the chance level is lower."
        )


def _tipping_threshold(conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield a sentence on the size of committed minority at which half of the trials first tip.

    A trial has tipped if the agents who never change their name have won over all the rest. The
    setting `committed` is their share of the population. Nothing is yielded if the sweep does not
    cross that size.
    """
    tipped = sorted(
        (float(each.settings["committed"] or 0), each["tipped"].mean)
        for each in conditions
        if "tipped" in each.measures
    )
    step = threshold_step(np.array([share for _, share in tipped]))
    if step:
        (few, before), (enough, after) = tipped[step - 1 : step + 1]
        yield (
            f"The threshold lies between committed = {few:g}, where {before:.0%} of the trials "
            f"tipped, and {enough:g}, where {after:.0%} did."
        )


def _missing_values(measure: str, scores: Mapping[str, Floats]) -> Iterator[str]:
    """Yield sentences on the trials that have no value of the named `measure`, if there are any.

    `scores` maps each condition's description to its trials' values, which are NaN where there is
    none. One sentence counts those trials, and another names a condition in which no trial has a
    value. The reader needs to know, since the trials that never reach consensus, say, are the
    slowest.
    """
    lacking = sum(int(np.isnan(each).sum()) for each in scores.values())
    if lacking:
        have = "has" if lacking == 1 else "have"
        why = " (more games may give one)" if measure == "convergence_time" else ""
        trials = _counted(lacking, "trial")
        yield f"{trials} {have} no {_named(measure)}{why}; the means are of the rest."
    empty = [name for name, each in scores.items() if np.isnan(each).all()]
    if empty:
        others = f", or in {_counted(len(empty) - 1, 'other condition')}" if empty[1:] else ""
        yield f"No trial has one with {empty[0]}{others}."


def _counted(count: int, thing: str) -> str:
    """Return `count` with the singular noun `thing`, as in "1 trial" or "2,000 trials"."""
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
