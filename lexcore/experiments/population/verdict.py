"""What the measures of a run of games mean, in plain sentences.

A `condition` holds all trials of one choice of settings: each measure's value in each trial, and
the first trial's arrays. `condition[name]` is a measure's mean over the trials, with its standard
error. `settings` are that condition's, `mean` has the mean of each measure by name, and `played` is
the number of games played. Successes are shares from 0 to 1. A `population` is the first trial's
agents.
"""

import math
from collections.abc import Iterable, Mapping

from lexcore.errors import OptionName
from lexcore.experiments.population import contact, lineage
from lexcore.experiments.population.twins import twin_share, twins_told
from lexcore.games.log import Outcome
from lexcore.games.networks import all_linked
from lexcore.games.population import Population
from lexcore.games.settings import GAMES_AN_OBJECT, MAX_CONTEXT, GameSettings
from lexcore.games.trace import ENDINGS
from lexcore.result import Condition

SETTLED = 0.9  # Any less success needs explaining.
MASTERED = 0.99  # What continuous concepts reach, given enough games.
RISING = 0.03  # A smaller gain in the second half of a run is none.
ROBUST = 0.95  # Any less under noise is worth another kind of concept.
NARROW = 24  # Channels for which `enough` holds. With more, success may long stay at chance.
TWINS_EXPLAIN = 0.5  # Where twins cause more of the failures, no other cause is sought.
TOLD_WORDS = 3
BEYOND_CHANCE = 0.02  # A smaller lead over the chance level is none.


def verdict(condition: Condition) -> Iterable[str]:
    """The sentences that explain a run's measures, and any shortfall in them.

    Runs of generations, runs with a committed minority and naming games each get sentences of their
    own. Other games get their success beside chance, and the likely cause if it is low.
    """
    settings = GameSettings.among(condition.settings)
    mean = {name: condition[name].mean for name in condition.measures}
    played = int(condition.arrays["curves/games"].values[-1])
    if settings.generations:
        yield from lineage.verdict(condition, settings)
        yield from contact.verdict(condition, settings)
        yield from _utterances(settings, mean)
        if settings.game_type.sensing and "same_object" not in mean:
            population = Population.from_arrays(condition.settings, condition.arrays)
            yield from twins_told(population, twin_share(population, testing=True))
        return
    yield from contact.verdict(condition, settings)
    if settings.committed is not None:
        yield _tipping(settings, mean, played)
        return
    if not settings.game_type.sensing:
        yield from _consensus(condition, settings, mean, played)
        return
    success = mean["discriminative_success"]
    in_a_world = "same_object" not in mean  # Only games on scenes have that measure.
    yield from _successes(settings, mean)
    if settings.game_type.talking:
        success = mean["communicative_success"]
        if not math.isnan(bits := mean["word_referent_mi"]):
            yield f"An expression carries {bits:z.2f} bits about the topic, beyond chance."
            measured = min(settings.length // (1 if settings.holdout else 10), settings.sample)
            if in_a_world and measured < GAMES_AN_OBJECT * (settings.objects or 1):
                yield "That reads low: it rests on few games for each object."
    yield from _utterances(settings, mean)
    population = Population.from_arrays(condition.settings, condition.arrays)
    twins = 0.0  # The share of the games in which the topic has a twin.
    if in_a_world:
        twins = twin_share(population, testing=True)
        yield from twins_told(population, twins)
    has_text = population.scaling and population.scaling.categories
    if has_text and settings.game_type.talking and not settings.holdout and not twins:
        option = OptionName("holdout").both
        yield f"To test unseen objects and to measure compositionality, give {option}."
    explained = twins > TWINS_EXPLAIN * (1 - success)
    if in_a_world and not explained:
        yield from _shortfall(condition, settings, played, success)
    if _edges_hurt(settings) and success < ROBUST and not explained:
        cure = OptionName("concepts", "prototypes").both
        yield f"Noisy or unlike sensors cross the trees' sharp edges: try {cure}."
    if settings.concept_type.continuous:
        yield from _words(population, settings)
    if bounded := mean.get("bounded_games"):
        yield (
            f"In {bounded:,.0f} games a search reached its bound (search_limit), so that the set "
            "which it chose may not be the best."
        )


def _successes(settings: GameSettings, mean: Mapping[str, float]) -> Iterable[str]:
    """Yield the opening sentences: how often games succeeded, and which games were measured.

    `mean` has each measure's mean by name. In the guessing game the hearer is not shown the topic,
    and how often it found that comes first.
    """
    game = settings.game_type
    if game.talking and not game.points_first:
        measured = "In the last tenth of the games"
        if settings.holdout:
            measured = "In games on objects that were held out, with learning frozen"
        yield (
            f"{measured}, the hearer understood and found the topic in "
            f"{mean['communicative_success']:.1%}; with words drawn at random, it would have in "
            f"{mean['chance_success']:.1%}."
        )
        if not settings.noise:  # Noise would tell any two objects apart.
            yield (
                "The speaker could tell the topic from the other objects in "
                f"{mean['discriminative_success']:.1%} of those games."
            )
        return
    if settings.holdout:
        yield "The figures are from games on objects that were held out, with learning frozen."
    yield from _discrimination(settings, mean)
    if game.talking:
        yield (
            f"The hearer accepted the words in {mean['communicative_success']:.1%}; with words "
            f"drawn at random, it would have in {mean['chance_success']:.1%}."
        )


def _discrimination(settings: GameSettings, mean: Mapping[str, float]) -> Iterable[str]:
    """Sentences on how often agents singled out the topic. `mean` has each measure's mean.

    Noise tells any two objects apart, so under noise the figure never stands alone.
    """
    success = mean["discriminative_success"]
    when = "Agents" if settings.holdout else "In the last tenth of the games, agents"
    found = f"{when} singled out the topic in {success:.1%}"
    if not settings.noise:
        yield f"{found}."
    elif not settings.game_type.talking:
        chance = mean["discriminative_chance"]
        yield f"{found}; among copies of it that differ only by noise, they would in {chance:.1%}."
        if success - chance < BEYOND_CHANCE:
            yield "That is no better than chance: noise alone would do as well."


def _utterances(settings: GameSettings, mean: Mapping[str, float]) -> Iterable[str]:
    """Sentences on success among all objects and on compositionality, if they were measured."""
    if "success_among_all" not in mean:
        return
    among = "all objects" if (settings.objects or 0) <= MAX_CONTEXT else f"{MAX_CONTEXT:,} objects"
    yield (
        f"Among {among} of the world, the hearer found the topic in "
        f"{mean['success_among_all']:.1%}; with words drawn at random, it would have in "
        f"{mean['chance_among_all']:.1%}."
    )
    figures = [
        f"{name} {mean[name]:z.2f} (by chance {mean[f'chance_{name}']:z.2f})"
        for name in ("topsim", "posdis", "bosdis")
        if not math.isnan(mean[name])
    ]
    if figures:
        yield f"Compositionality, where 1 is the most: {', '.join(figures)}."


def _edges_hurt(settings: GameSettings) -> bool:
    """Whether trees have noisy or unlike sensors, in a game that allows other concepts."""
    unlike = settings.noise or settings.miscalibration or settings.blind or settings.fail_at
    return bool(unlike) and settings.concepts == "trees" and len(settings.game_type.concepts) > 1


def _words(population: Population, settings: GameSettings) -> Iterable[str]:
    """Sentences on the commonest words of continuous concepts, and on any pool of forms."""
    if words := sorted(population.group(0).dictionary(), key=lambda each: -each.uses)[:TOLD_WORDS]:
        whose = " of group 0" if settings.groups > 1 else ""
        yield f"The commonest words{whose}: {'; '.join(f'{w.word} ({w.meaning})' for w in words)}."
    if settings.concepts == "prototypes" and settings.shared_forms:
        who = "agents of a group" if settings.groups > 1 else "agents"
        yield (
            f"Words are drawn from {settings.lexicon_size:,} forms that all {who} know, without "
            f"their meanings; {OptionName('shared_forms', False).both} does without."
        )


def cut_short(settings: GameSettings, played: int, success: float) -> bool:
    """Whether a poor `success` (0 to 1) came after fewer games `played` than such a run needs."""
    goal = MASTERED if settings.concept_type.continuous else SETTLED
    return success < goal and played < settings.enough


def _shortfall(
    condition: Condition, settings: GameSettings, played: int, success: float
) -> Iterable[str]:
    """Sentences on why `success` (0 to 1) is low, if it is: too few games, or how most failed."""
    if cut_short(settings, played, success):
        yield (
            f"{played:,} games are too few to judge by: a run of this size needs about "
            f"{settings.enough:,}."
        )
        return
    if success < ROBUST and (gain := _late_gain(condition, settings, played)) > RISING:
        yield (
            f"{played:,} games are too few to judge by: success rose by {100 * gain:.0f} points in "
            f"their second half. Try more with {OptionName('games').both}."
        )
    elif success < SETTLED and played < settings.enough * settings.channels / NARROW:
        yield f"{played:,} games may be too few for {settings.channels:,} channels: try more."
    counts = condition.arrays["outcomes"].values[-1].copy()
    counts[Outcome.SUCCESS] = 0
    if success < SETTLED and counts.any():
        cause = ENDINGS[Outcome(int(counts.argmax()))].removeprefix("failure: ")
        yield f"Most often a game fails because {cause}."


def _late_gain(condition: Condition, settings: GameSettings, played: int) -> float:
    """By how much success (0 to 1) rose from the middle of the games `played` to the last fifth."""
    name = "communicative_success" if settings.game_type.talking else "discriminative_success"
    success = condition.arrays[f"curves/{name}"].values
    share = condition.arrays["curves/games"].values / played
    middle = success[(share > 0.4) & (share <= 0.6)]
    return float(success[share > 0.8].mean() - middle.mean()) if len(middle) else 0.0


def _tipping(settings: GameSettings, mean: Mapping[str, float], played: int) -> str:
    """A sentence on whether committed agents won the rest over in the games `played`."""
    who = f"{round((settings.committed or 0) * settings.agents):,} committed agents"
    if not mean["tipped"]:
        return (
            f"{who} of {settings.agents:,} did not tip the rest in {played:,} games. At the end, "
            f"{mean['converted']:.1%} of the others held only their name."
        )
    share = f" in {mean['tipped']:.0%} of the trials," if mean["tipped"] < 1 else ""
    return (
        f"{who} of {settings.agents:,} tipped all the rest{share} after "
        f"{mean['tipping_time']:,.0f} games."
    )


def _consensus(
    condition: Condition, settings: GameSettings, mean: Mapping[str, float], played: int
) -> Iterable[str]:
    """Sentences on when a naming game's agents agreed, or why not in the games `played`."""
    if mean["converged"]:
        yield f"All agents agreed on their names after {mean['convergence_time']:,.0f} games."
    if mean["converged"] == 1:
        return
    share = f" in {1 - mean['converged']:.0%} of the trials" if mean["converged"] else ""
    if settings.groups > 1:
        meeting = settings.contact_after(played - 1)
        advice = "try more, or more contact" if meeting else "the network is in several pieces"
    elif not all_linked(condition.arrays["population/links"].values, settings.agents):
        advice = "the network is in several pieces"
    elif settings.turnover or settings.object_turnover:
        advice = "try more, or less turnover"
    else:
        advice = "try more"
    yield f"No consensus{share} in {played:,} games; {advice}."
