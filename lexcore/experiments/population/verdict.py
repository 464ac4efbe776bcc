"""What the measures of a run of games mean, in plain sentences.

A `condition` holds all trials of one choice of settings: each measure's value in each trial, and
the first trial's arrays. `condition[name]` is a measure's mean over the trials, with its standard
error. `settings` are that condition's, `mean` has the mean of each measure by name, and `played` is
the number of games played. Successes are shares from 0 to 1. A `population` is the first trial's
agents.

The *topic* is the object that the speaker talks about. `settings.game_type` says whether the game
has a hearer (`talking`), whether agents must tell the topic from other objects (`sensing`, which is
all but the naming game), and whether the hearer is shown the topic (`points_first`).
`settings.enough` is the number of games in which a run of this size usually settles.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lexcore.errors import OptionName
from lexcore.experiments.population import contact, lineage
from lexcore.experiments.population.duplicates import duplicate_sentences, duplicate_share
from lexcore.games.log import Outcome
from lexcore.games.networks import all_linked
from lexcore.games.population import Population
from lexcore.games.settings import GAMES_AN_OBJECT, MAX_CONTEXT, GameSettings
from lexcore.games.trace import ENDINGS
from lexcore.result import Condition


@dataclass(frozen=True)
class VerdictConfig:
    """The thresholds at which a verdict explains a result. Successes are shares from 0 to 1."""

    good_success: float = 0.9  # Any less needs explaining.
    good_continuous_success: float = 0.99  # What Gaussians and prototypes reach with enough games.
    robust_success: float = 0.95  # With less, more games or another kind of concept may help.
    min_late_gain: float = 0.03  # A smaller rise of success in the second half of a run is none.
    min_lead_over_chance: float = 0.02  # A smaller lead of success over its chance level is none.
    usual_channels: int = 24  # A world with more may need more games than `settings.enough`.
    duplicate_failure_share: float = 0.5  # If duplicates cause more, no other cause is sought.
    words_shown: int = 3  # So many of the commonest words are quoted.


CONFIG = VerdictConfig()


def verdict(condition: Condition) -> Iterable[str]:
    """Yield the sentences that explain the measures in `condition`, and any shortfall in them.

    Runs of generations, runs with a committed minority and naming games each get sentences of their
    own. Other games get their success beside chance, and the likely cause if it is low.
    """
    settings = GameSettings.among(condition.settings)
    mean = {name: condition[name].mean for name in condition.measures}
    played = int(condition.arrays["curves/games"].values[-1])
    in_a_world = "same_object" not in mean  # Only games on recorded scenes have that measure.
    if settings.generations:
        yield from lineage.verdict(condition, settings)
        yield from contact.verdict(condition, settings)
        yield from _utterances(settings, mean)
        if settings.game_type.sensing and in_a_world:
            population = Population.from_arrays(condition.settings, condition.arrays)
            yield from duplicate_sentences(population, duplicate_share(population, testing=True))
        return
    yield from contact.verdict(condition, settings)
    if settings.committed is not None:
        yield _tipping(settings, mean, played)
    elif not settings.game_type.sensing:
        yield from _consensus(condition, settings, mean, played)
    else:
        yield from _successes(settings, mean)
        yield from _information(settings, mean, in_a_world)
        yield from _utterances(settings, mean)
        yield from _remarks(condition, settings, played, in_a_world)


def _information(
    settings: GameSettings, mean: Mapping[str, float], in_a_world: bool
) -> Iterable[str]:
    """Yield a sentence on the bits that an utterance carries about its topic, if that is known.

    For games `in_a_world`, as opposed to recorded scenes, a warning follows if too few were
    measured for the number of objects in `settings`. `mean` has each measure's mean by name.
    """
    if not settings.game_type.talking:
        return
    bits = mean["word_referent_mi"]
    if math.isnan(bits):
        return
    yield f"An expression carries {bits:z.2f} bits about the topic, beyond chance."
    measurable_games = settings.length if settings.holdout else settings.length // 10
    measured_games = min(measurable_games, settings.sample)
    if in_a_world and measured_games < GAMES_AN_OBJECT * (settings.objects or 1):
        yield "That reads low: it rests on few games for each object."


def _remarks(
    condition: Condition, settings: GameSettings, played: int, in_a_world: bool
) -> Iterable[str]:
    """Yield the closing sentences: what held the success in `condition` back, and what to try.

    They cover objects that cannot be told apart, too few games `played`, and `settings` that do not
    suit the sensors. The first two apply only to games `in_a_world`, and not on recorded scenes.
    Continuous concepts also get their commonest words quoted.
    """
    talking = settings.game_type.talking
    success = condition["communicative_success" if talking else "discriminative_success"].mean
    population = Population.from_arrays(condition.settings, condition.arrays)
    duplicates = 0.0  # The share of the games in which another object equals the topic.
    if in_a_world:
        duplicates = duplicate_share(population, testing=True)
        yield from duplicate_sentences(population, duplicates)
    has_text = population.scaling and population.scaling.categories
    if has_text and talking and not settings.holdout and not duplicates:
        option = OptionName("holdout").both
        yield f"To test unseen objects and to measure compositionality, give {option}."

    explained = duplicates > CONFIG.duplicate_failure_share * (1 - success)
    if in_a_world and not explained:
        yield from _shortfall(condition, settings, played, success)
    if _trees_have_poor_sensors(settings) and success < CONFIG.robust_success and not explained:
        remedy = OptionName("concepts", "prototypes").both
        yield f"Noisy or unlike sensors cross the trees' sharp edges: try {remedy}."
    if settings.concept_type.continuous:
        yield from _words(population, settings)
    if "bounded_games" in condition.measures and condition["bounded_games"].mean:
        yield (
            f"In {condition['bounded_games'].mean:,.0f} games a search reached its bound "
            "(search_limit), so that the set which it chose may not be the best."
        )


def _successes(settings: GameSettings, mean: Mapping[str, float]) -> Iterable[str]:
    """Yield the opening sentences: how often games succeeded, and which games were measured.

    `mean` has each measure's mean by name. If `settings` choose the guessing game, the hearer is
    not shown the topic, and how often it found that comes first.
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
    """Yield sentences on how often the speaker could tell the topic from the other objects.

    `mean` has each measure's mean. If the `settings` have noise, that alone tells any two objects
    apart. The figure then comes with its chance level in the discrimination game, and is left out
    in others.
    """
    success = mean["discriminative_success"]
    when = "Agents" if settings.holdout else "In the last tenth of the games, agents"
    found = f"{when} singled out the topic in {success:.1%}"
    if not settings.noise:
        yield f"{found}."
    elif not settings.game_type.talking:
        chance = mean["discriminative_chance"]
        yield f"{found}; among copies of it that differ only by noise, they would in {chance:.1%}."
        if success - chance < CONFIG.min_lead_over_chance:
            yield "That is no better than chance: noise alone would do as well."


def _utterances(settings: GameSettings, mean: Mapping[str, float]) -> Iterable[str]:
    """Yield sentences on the success among all objects of the world, and on compositionality.

    Compositionality is how far utterances are built of words for parts of the meaning. Nothing is
    yielded unless `mean` has these measures, as when objects were held out. `settings` give the
    world's size.
    """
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


def _trees_have_poor_sensors(settings: GameSettings) -> bool:
    """Return whether `settings` pair discrimination trees with noisy, offset or missing sensors.

    Trees cut each channel at sharp boundaries, and suffer from that. The result is False if the
    game allows no other kind of concept that could be suggested.
    """
    unlike = settings.noise or settings.miscalibration or settings.blind or settings.fail_at
    return bool(unlike) and settings.concepts == "trees" and len(settings.game_type.concepts) > 1


def _words(population: Population, settings: GameSettings) -> Iterable[str]:
    """Yield a sentence that quotes the commonest words of `population`, with their meanings.

    With several groups, they are the first group's. If the `settings` let prototypes draw their
    words from forms that all agents know, a second sentence says so.
    """
    by_use = sorted(population.group(0).dictionary(), key=lambda each: -each.uses)
    words = by_use[: CONFIG.words_shown]
    if words:
        whose = " of group 0" if settings.groups > 1 else ""
        yield f"The commonest words{whose}: {'; '.join(f'{w.word} ({w.meaning})' for w in words)}."
    if settings.concepts == "prototypes" and settings.shared_forms:
        who = "agents of a group" if settings.groups > 1 else "agents"
        yield (
            f"Words are drawn from {settings.lexicon_size:,} forms that all {who} know, without "
            f"their meanings; {OptionName('shared_forms', False).both} does without."
        )


def had_too_few_games(settings: GameSettings, played: int, success: float) -> bool:
    """Return whether `success` (0 to 1) is poor, and fewer games were `played` than are needed.

    `settings` give the number needed, and the kind of concept, which decides what counts as poor.
    """
    goal = (
        CONFIG.good_continuous_success if settings.concept_type.continuous else CONFIG.good_success
    )
    return success < goal and played < settings.enough


def _shortfall(
    condition: Condition, settings: GameSettings, played: int, success: float
) -> Iterable[str]:
    """Yield sentences on why the mean `success` (0 to 1) of `condition` is low, if it is.

    The games `played` may be too few for a run with these `settings`, or success may still have
    been rising. Unless they were plainly too few, a poor run also gets the commonest way in which
    its last games failed.
    """
    if had_too_few_games(settings, played, success):
        yield (
            f"{played:,} games are too few to judge by: a run of this size needs about "
            f"{settings.enough:,}."
        )
        return
    gain = _late_gain(condition, settings, played) if success < CONFIG.robust_success else 0.0
    games_for_channels = settings.enough * settings.channels / CONFIG.usual_channels
    if gain > CONFIG.min_late_gain:
        yield (
            f"{played:,} games are too few to judge by: success rose by {100 * gain:.0f} points in "
            f"their second half. Try more with {OptionName('games').both}."
        )
    elif success < CONFIG.good_success and played < games_for_channels:
        yield f"{played:,} games may be too few for {settings.channels:,} channels: try more."
    counts = condition.arrays["outcomes"].values[-1].copy()
    counts[Outcome.SUCCESS] = 0
    if success < CONFIG.good_success and counts.any():
        cause = ENDINGS[Outcome(int(counts.argmax()))].removeprefix("failure: ")
        yield f"Most often a game fails because {cause}."


def _late_gain(condition: Condition, settings: GameSettings, played: int) -> float:
    """Return how much success (0 to 1) rose from the middle fifth of the games to the last fifth.

    It is read from the first trial's curve in `condition`, over the number of games `played`. If
    `settings` give the game no hearer, it is the success in discrimination. With no point in the
    middle fifth, the result is 0.
    """
    name = "communicative_success" if settings.game_type.talking else "discriminative_success"
    success = condition.arrays[f"curves/{name}"].values
    share = condition.arrays["curves/games"].values / played
    middle = success[(share > 0.4) & (share <= 0.6)]
    return float(success[share > 0.8].mean() - middle.mean()) if len(middle) else 0.0


def _tipping(settings: GameSettings, mean: Mapping[str, float], played: int) -> str:
    """Return a sentence on whether a committed minority made all other agents adopt its name.

    Committed agents never change their name, and `settings.committed` is their share of the
    population. `mean` has the share of trials that tipped, the games that it took, and the share of
    the others who were converted at the end of the games `played`.
    """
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
    """Yield sentences on when a naming game's agents all agreed, or on why they did not.

    `mean` has the share of trials that reached consensus, and the games that it took. If some did
    not in the games `played`, the advice rests on the groups and turnover in `settings`, and on
    whether the network stored in `condition` is connected.
    """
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
